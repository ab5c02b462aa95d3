//! Validates a model by following one example through it, and lists its variables.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::model::{Layer, Model, Normalize, Padding, Pool, layer_label};
use crate::{Error, Result};

pub const MAX_LAYERS: usize = 256;
/// Weights, gradients, two slots and a snapshot of this many values fit in wasm's memory, and one of them in the
/// 128 MiB that WebGPU guarantees for a buffer binding.
pub const MAX_VALUES: usize = 30_000_000;

/// A square window that slides over an image. Pairs are (rows, columns).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub size: usize,
    pub stride: usize,
    /// Padding above and to the left; `output` implies the rest.
    pub before: [usize; 2],
    pub input: [usize; 2],
    pub output: [usize; 2],
}

impl Window {
    /// `None` if the window does not fit the padded input.
    pub fn new(input: [usize; 2], size: usize, stride: usize, padding: Option<Padding>) -> Option<Self> {
        let axis = |length: usize| match padding.unwrap_or(Padding::Each(0)) {
            Padding::Same => {
                let output = length.div_ceil(stride);
                Some((((output - 1) * stride).checked_add(size)?.saturating_sub(length) / 2, output))
            }
            Padding::Each(each) => {
                Some((each, each.checked_mul(2)?.checked_add(length)?.checked_sub(size)? / stride + 1))
            }
        };
        let (rows, columns) = (axis(input[0])?, axis(input[1])?);
        Some(Self { size, stride, before: [rows.0, columns.0], input, output: [rows.1, columns.1] })
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Weight,
    Bias,
    RunningMean,
    RunningVar,
    NumBatchesTracked,
}

impl Part {
    pub fn is_trained(self) -> bool {
        matches!(self, Self::Weight | Self::Bias)
    }

    /// PyTorch's name for this part of `layer`.
    pub fn name_in(self, layer: &str) -> String {
        let suffix = match self {
            Self::Weight => "weight",
            Self::Bias => "bias",
            Self::RunningMean => "running_mean",
            Self::RunningVar => "running_var",
            Self::NumBatchesTracked => "num_batches_tracked",
        };
        format!("{layer}.{suffix}")
    }
}

/// A variable that a layer needs, in PyTorch's layout.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct VariableSpec {
    pub name: String,
    pub part: Part,
    pub shape: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LayerShape {
    pub input: Vec<usize>,
    pub output: Vec<usize>,
    #[serde(skip)]
    pub window: Option<Window>,
    pub variables: Vec<VariableSpec>,
}

/// The number of values in `shape`, saturating.
pub fn count(shape: &[usize]) -> usize {
    shape.iter().fold(1, |total, &length| total.saturating_mul(length))
}

/// `1x28x28`.
pub fn spell(shape: &[usize]) -> String {
    match shape {
        [] => "scalar".into(),
        _ => shape.iter().map(usize::to_string).collect::<Vec<_>>().join("x"),
    }
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new("invalid-model", message)
}

/// One entry for each layer, or the first reason that the model cannot work. `model.input` must be set.
pub fn infer(model: &Model) -> Result<Vec<LayerShape>> {
    let input = model.input.as_deref().unwrap_or_default();
    if !matches!(input.len(), 1 | 3) || !(1..=MAX_VALUES).contains(&count(input)) {
        return Err(invalid(format!("The input must be [features] or [channels, rows, columns], not {input:?}.")));
    }
    if !(1..=MAX_LAYERS).contains(&model.layers.len()) {
        return Err(invalid(format!("A model needs 1 to {MAX_LAYERS} layers; this has {}.", model.layers.len())));
    }
    if let Some(normalize) = &model.normalize {
        check_normalize(normalize, input[0])?;
    }

    let mut shapes: Vec<LayerShape> = Vec::new();
    let mut names = BTreeSet::new();
    let mut values = 0usize;
    for (index, layer) in model.layers.iter().enumerate() {
        let refuse = |reason: &str| invalid(format!("{} {reason}", layer_label(index, layer.kind(), layer.name())));
        match layer.name() {
            Some("") => return Err(refuse("needs a name.")),
            Some(name) if !names.insert(name) => return Err(refuse("has the name of an earlier layer. Rename one.")),
            Some(name) if name == "optimizer" || name.starts_with("optimizer.") => {
                return Err(refuse("has a name that is kept for the optimizer's state. Rename it."));
            }
            _ => {}
        }
        let shape = follow(layer, shapes.last().map_or(input, |last| &last.output)).map_err(|why| refuse(&why))?;
        values = shape.variables.iter().fold(values, |total, variable| total.saturating_add(count(&variable.shape)));
        if values > MAX_VALUES || count(&shape.output) > MAX_VALUES {
            return Err(refuse(&format!("takes the model past {MAX_VALUES} values, too many for a tab. Shrink it.")));
        }
        shapes.push(shape);
    }
    Ok(shapes)
}

/// As [`infer`], and also requires something to train and a score for each of `classes`.
pub fn infer_classifier(model: &Model, classes: usize) -> Result<Vec<LayerShape>> {
    let shapes = infer(model)?;
    let Some((index, layer)) = model.layers.iter().enumerate().rfind(|(_, layer)| layer.name().is_some()) else {
        return Err(invalid("The model has nothing to train. Add a dense or conv2d layer."));
    };
    let label = layer_label(index, layer.kind(), layer.name());
    match shapes[shapes.len() - 1].output.as_slice() {
        [outputs] if *outputs >= classes => Ok(shapes),
        [outputs] => Err(invalid(format!(
            "{label} gives {outputs} outputs, but the data has {classes} classes. End with a dense layer of {classes} units."
        ))),
        image => Err(invalid(format!(
            "{label} leaves the model with a {} image as its output. End with flatten and a dense layer of {classes} units.",
            spell(image)
        ))),
    }
}

fn check_normalize(Normalize { mean, std }: &Normalize, channels: usize) -> Result<()> {
    if [mean, std].iter().any(|values| values.len() != 1 && values.len() != channels) {
        return Err(invalid(format!("normalize needs one mean and one std, or one for each of {channels} inputs.")));
    }
    let usable = |value: f64| (value as f32).is_finite();
    if !mean.iter().all(|&value| usable(value)) || !std.iter().all(|&v| v > 0.0 && usable(v) && usable(1.0 / v)) {
        return Err(invalid("normalize needs finite means and a positive std."));
    }
    Ok(())
}

fn follow(layer: &Layer, input: &[usize]) -> std::result::Result<LayerShape, String> {
    let mut shape = LayerShape { input: input.to_vec(), output: input.to_vec(), window: None, variables: Vec::new() };
    let mut parts = Vec::new();
    match layer {
        Layer::Dense { units, bias, .. } => {
            let [features] = *input else {
                return Err(format!("gets a {} image. Put a flatten layer before it.", spell(input)));
            };
            shape.output = vec![positive("units", *units)?];
            parts.push((Part::Weight, vec![*units, features]));
            parts.extend(bias.unwrap_or(true).then(|| (Part::Bias, vec![*units])));
        }
        Layer::Conv2d { filters, kernel, stride, bias, padding, .. } => {
            let window = slide(input, positive("kernel", *kernel)?, stride.unwrap_or(1), *padding)?;
            shape.output = vec![positive("filters", *filters)?, window.output[0], window.output[1]];
            shape.window = Some(window);
            parts.push((Part::Weight, vec![*filters, input[0], *kernel, *kernel]));
            parts.extend(bias.unwrap_or(true).then(|| (Part::Bias, vec![*filters])));
        }
        Layer::Batchnorm { epsilon, momentum, .. } => {
            if epsilon.is_some_and(|epsilon| !(epsilon as f32 > 0.0 && epsilon.is_finite())) {
                return Err("needs a positive epsilon.".into());
            }
            if momentum.is_some_and(|momentum| !(0.0..=1.0).contains(&momentum)) {
                return Err("needs a momentum from 0 to 1.".into());
            }
            parts.extend([Part::Weight, Part::Bias, Part::RunningMean, Part::RunningVar].map(|p| (p, vec![input[0]])));
            parts.push((Part::NumBatchesTracked, Vec::new()));
        }
        Layer::Maxpool2d(Pool { size, stride, padding }) | Layer::Avgpool2d(Pool { size, stride, padding }) => {
            if matches!(padding, Some(Padding::Each(each)) if *each > size / 2) {
                return Err("has more padding than half its size. Use less.".into());
            }
            let window = slide(input, positive("size", *size)?, stride.unwrap_or(*size), *padding)?;
            shape.output = vec![input[0], window.output[0], window.output[1]];
            shape.window = Some(window);
        }
        Layer::Dropout { rate } if !(0.0..1.0).contains(rate) => {
            return Err(format!("has a rate of {rate}. Use a rate from 0 up to, but not including, 1."));
        }
        Layer::Flatten => shape.output = vec![count(input)],
        Layer::Dropout { .. } | Layer::Relu | Layer::Tanh | Layer::Sigmoid | Layer::Gelu => {}
    }
    let name = layer.name().unwrap_or_default();
    shape.variables =
        parts.into_iter().map(|(part, shape)| VariableSpec { name: part.name_in(name), part, shape }).collect();
    Ok(shape)
}

fn positive(field: &str, value: usize) -> std::result::Result<usize, String> {
    if value == 0 { Err(format!("has {field} 0. Use 1 or more.")) } else { Ok(value) }
}

fn slide(input: &[usize], size: usize, stride: usize, padding: Option<Padding>) -> std::result::Result<Window, String> {
    let [_, rows, columns] = *input else {
        return Err(format!("needs an image, but gets {} flat values. Move it before flatten.", count(input)));
    };
    if stride > MAX_VALUES || matches!(padding, Some(Padding::Each(each)) if each > 1024) {
        return Err("has a stride or padding far larger than its input. Use less.".into());
    }
    Window::new([rows, columns], size, positive("stride", stride)?, padding).ok_or_else(|| {
        format!("has a {size}x{size} window, larger than its {rows}x{columns} input. Use a smaller one, or padding.")
    })
}
