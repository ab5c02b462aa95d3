//! Layers that rearrange, pad, crop or resize.

use weightroom_core::shapes::count;
use weightroom_graph::layers::{Pad, Reshape, Resize, Take};
use weightroom_graph::resampling::{Alignment, Interpolation};
use weightroom_graph::window::Axes;
use weightroom_graph::{Fault, Kind};

use super::convolution::Spatial;
use super::merge::join;
use crate::keras::config::Config;
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Call, Translator};

/// TimeDistributed repeats its layer for each step, unless the layer treats the steps alike anyway.
const MAX_UNROLLED_STEPS: usize = 256;
const STEP_BY_STEP: [&str; 7] = ["Dense", "Activation", "ReLU", "LeakyReLU", "ELU", "Rescaling", "Embedding"];

pub fn flatten(to: &mut Translator, call: &Call) -> Translated {
    let input = call.input()?;
    if call.config.is_channels_first() && input.rank() > 1 {
        // Keras then moves the channels to the end first.
        let axes: Vec<usize> = (1..input.rank()).chain([0]).collect();
        return to.flatten(&input.permuted(&axes));
    }
    to.flatten(input)
}

pub fn reshape(to: &mut Translator, call: &Call) -> Translated {
    reshape_to(to, call.input()?, &call.config.integers("target_shape")?)
}

/// One of `lengths` may be -1.
pub fn reshape_to(to: &mut Translator, input: &Tensor, lengths: &[i32]) -> Translated {
    let known: Vec<usize> = lengths.iter().filter_map(|&length| length.try_into().ok()).collect();
    let rest = count(&input.shape) / count(&known).max(1);
    let shape: Vec<usize> = lengths.iter().map(|&length| length.try_into().unwrap_or(rest)).collect();
    to.reshape(input, &shape)
}

pub fn permute(_: &mut Translator, call: &Call) -> Translated {
    permute_to(call.input()?, &call.config.integers("dims")?)
}

/// `axes` leave out the batch, but count it.
pub fn permute_to(input: &Tensor, axes: &[i32]) -> Translated {
    let axes: Vec<usize> = axes.iter().map(|&axis| input.axis(axis)).collect::<Result<_, _>>()?;
    if axes.len() != input.rank() || !(0..input.rank()).all(|axis| axes.contains(&axis)) {
        return Err("does not list each axis of its input once".into());
    }
    Ok(input.permuted(&axes))
}

pub fn repeat(to: &mut Translator, call: &Call) -> Translated {
    let input = call.input()?;
    input.expect_rank(1)?;
    let shape = vec![call.config.whole("n")? as i32, input.features() as i32];
    to.apply(Kind::Repeat(Reshape { shape }), &[input])
}

pub fn pad_or_crop(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let (key, sign) = if call.config.class.starts_with("Cropping") { ("cropping", -1) } else { ("padding", 1) };
    let given: Vec<i32> = call.config.integers(key)?.into_iter().map(|amount| amount * sign).collect();
    let mut amounts = match (spatial.axes, &given[..]) {
        (Axes::One, &[both]) => vec![[both, both]],
        (Axes::One, &[before, after]) => vec![[before, after]],
        (Axes::Two, &[all]) => vec![[all, all]; 2],
        (Axes::Two, &[rows, columns]) => vec![[rows, rows], [columns, columns]],
        (Axes::Two, &[top, bottom, left, right]) => vec![[top, bottom], [left, right]],
        _ => return Err(call.config.unusable(key)),
    };
    if spatial.channels_last.is_some() {
        amounts.push([0, 0]);
    }
    let place = to.step(Kind::Pad(Pad { amounts, ..Pad::default() }), &[spatial.input.place])?;
    Ok(spatial.output(to, place))
}

pub fn centre_crop(to: &mut Translator, call: &Call) -> Translated {
    let spatial = Spatial::new(to, call)?;
    let wanted = [call.config.whole("height")?, call.config.whole("width")?];
    let mut amounts = Vec::new();
    for (&length, wanted) in to.draft.shape(spatial.input.place)[1..].iter().zip(wanted) {
        let spare = length.checked_sub(wanted).ok_or("crops to more than the size of its input")? as i32;
        amounts.push([-(spare / 2), spare / 2 - spare]);
    }
    let place = to.step(Kind::Pad(Pad { amounts, ..Pad::default() }), &[spatial.input.place])?;
    Ok(spatial.output(to, place))
}

pub fn resize(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let spatial = Spatial::new(to, call)?;
    let is_resizing = config.class == "Resizing";
    let mut resize = match config.get("interpolation").as_str() {
        None | Some("nearest") if !is_resizing => Resize::default(),
        Some("nearest") => Resize {
            interpolation: Some(Interpolation::ClosestLater),
            alignment: Some(Alignment::HalfPixel),
            ..Resize::default()
        },
        None | Some("bilinear") => Resize { interpolation: Some(Interpolation::Linear), ..Resize::default() },
        Some(_) => return Err(config.unusable("interpolation")),
    };
    if is_resizing {
        // It matters only with pad_to_aspect_ratio, which is an obstacle.
        config.get("fill_mode");
        let size = vec![config.whole("height")?, config.whole("width")?];
        if to.draft.shape(spatial.input.place)[1..] == size {
            return Ok(spatial.input);
        }
        resize.size = Some(size);
    } else {
        let [rows, columns] = config.required_extent("size")?.pair(spatial.axes, 1)?.map(|factor| factor as f64);
        resize.scales = Some(spatial.pick(vec![columns, 1.0], vec![rows, columns]));
    }
    let place = to.step(Kind::Resize(resize), &[spatial.input.place])?;
    Ok(spatial.output(to, place))
}

pub fn time_distributed(to: &mut Translator, call: &Call) -> Translated {
    let input = call.input()?;
    let [steps, _, ..] = input.shape[..] else { return Err("needs a sequence whose steps have values".into()) };
    let inner = Config::new(call.config.get("layer"));
    let output = match inner.class {
        class if STEP_BY_STEP.contains(&class) => to.call_wrapped(call, input.clone(), false)?,
        "Dropout" if inner.options["noise_shape"].is_null() => to.call_wrapped(call, input.clone(), false)?,
        "Flatten" if !inner.is_channels_first() => to.reshape(input, &[steps, count(&input.shape[1..])])?,
        _ => unrolled(to, call, input)?,
    };
    Ok(output.with_mask(input.mask.filter(|_| to.recurrent_layers_keep_masks())))
}

fn unrolled(to: &mut Translator, call: &Call, sequence: &Tensor) -> Result<Tensor, Fault> {
    let steps = sequence.shape[0];
    if steps > MAX_UNROLLED_STEPS {
        return Err(format!("repeats its layer for {steps} steps, and the most is {MAX_UNROLLED_STEPS}"));
    }
    if call.config.options["layer"].to_string().contains("BatchNormalization") && call.is_trainable() {
        to.notes.add(call.config.name, "holds a batch norm, which here takes its statistics from one step at a time");
    }
    let sequence = to.as_in_keras(sequence)?;
    let mut results = Vec::new();
    for step in 0..steps {
        let take = Kind::Take(Take { axis: 0, positions: vec![step as i32], drop_axis: Some(true) });
        let input = to.apply(take, &[&sequence])?;
        let output = to.call_wrapped(call, input, true)?;
        results.push(to.reshape(&output, &[&[1], &output.shape[..]].concat())?);
    }
    join(to, &results, 1)
}
