//! What training aims at: the loss, and how the model's outputs meet the data's targets.

use serde::{Deserialize, Serialize};
use weightroom_core::dataset::{Dataset, Task, feature_axis};
use weightroom_core::shapes::{count, spell};
use weightroom_core::{Error, Result};

use crate::layers::{Along, Kind};
use crate::{Graph, Model, head, invalid};

/// Each is a mean over examples, positions and outputs, with PyTorch's definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Loss {
    CrossEntropy,
    BinaryCrossEntropy,
    Mse,
    Mae,
    Huber,
}

/// What a loss takes the model's outputs for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Outputs {
    /// Logits of classes that exclude each other.
    Classes,
    /// Logits of separate yes-or-no answers.
    YesOrNo,
    Numbers,
}

impl Loss {
    pub fn outputs(self) -> Outputs {
        match self {
            Self::CrossEntropy => Outputs::Classes,
            Self::BinaryCrossEntropy => Outputs::YesOrNo,
            Self::Mse | Self::Mae | Self::Huber => Outputs::Numbers,
        }
    }

    /// The loss of one output against its target, and its slope. `None` for cross-entropy, which takes a position's
    /// outputs together.
    pub fn of_each_output(self) -> Option<fn(f32, f32) -> [f32; 2]> {
        fn sign(value: f32) -> f32 {
            f32::from(value > 0.0) - f32::from(value < 0.0)
        }
        Some(match self {
            Self::CrossEntropy => return None,
            Self::BinaryCrossEntropy => |logit, target| {
                let value = logit.max(0.0) - logit * target + (-logit.abs()).exp().ln_1p();
                [value, 1.0 / (1.0 + (-logit).exp()) - target]
            },
            Self::Mse => |output, target| [(output - target).powi(2), 2.0 * (output - target)],
            Self::Mae => |output, target| [(output - target).abs(), sign(output - target)],
            Self::Huber => |output, target| match output - target {
                error if error.abs() < 1.0 => [0.5 * error * error, error],
                error => [error.abs() - 0.5, sign(error)],
            },
        })
    }

    /// What the data's targets and the model's last layer call for.
    pub fn implied(data: &Dataset, output: &[usize], ending: Option<Ending>) -> Self {
        let has_one_logit = count(output) == count(&data.target_shape) && data.classes.len() <= 2;
        match data.task {
            Task::Classes if has_one_logit => Self::BinaryCrossEntropy,
            Task::Classes => Self::CrossEntropy,
            Task::Labels => Self::BinaryCrossEntropy,
            Task::Numbers if matches!(ending, Some(Ending::Softmax | Ending::LogSoftmax)) => Self::CrossEntropy,
            Task::Numbers | Task::Input => Self::Mse,
        }
    }

    pub fn name(self) -> String {
        serde_json::to_value(self).expect("plain data").as_str().expect("a name").into()
    }
}

/// A last layer that a loss can include.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Ending {
    Softmax,
    LogSoftmax,
    Sigmoid,
}

impl Ending {
    /// That of the model's last layer, if it reads the layer before it, along the last axis.
    pub fn of(model: &Model) -> Option<Self> {
        let last = model.layers.last().filter(|last| last.inputs.is_none() && model.layers.len() > 1)?;
        match last.kind {
            Kind::Softmax(Along { axis: None | Some(-1) }) => Some(Self::Softmax),
            Kind::LogSoftmax(Along { axis: None | Some(-1) }) => Some(Self::LogSoftmax),
            Kind::Sigmoid => Some(Self::Sigmoid),
            _ => None,
        }
    }

    pub fn kind(self) -> Kind {
        match self {
            Self::Softmax => Kind::Softmax(Along::default()),
            Self::LogSoftmax => Kind::LogSoftmax(Along::default()),
            Self::Sigmoid => Kind::Sigmoid,
        }
    }

    /// Whether `loss` takes the logits before this layer. Cross-entropy does so for a sigmoid too, which ranks the
    /// classes as a softmax does.
    pub fn folds_into(self, loss: Loss) -> bool {
        match loss.outputs() {
            Outputs::Classes => true,
            Outputs::YesOrNo => self == Self::Sigmoid,
            Outputs::Numbers => false,
        }
    }
}

impl Model {
    pub fn loss(&self) -> Loss {
        self.loss.unwrap_or(Loss::CrossEntropy)
    }

    /// Sets the loss, and moves a final softmax or sigmoid into it, or back out of it.
    pub fn set_loss(&mut self, loss: Loss) {
        self.loss = Some(loss).filter(|&loss| loss != Loss::CrossEntropy);
        if let Some(ending) = self.ending.take() {
            self.layers.push(ending.kind().into());
        }
        self.ending = Ending::of(self).filter(|ending| ending.folds_into(loss));
        if self.ending.is_some() {
            self.layers.pop();
        }
        // A softmax over an image's channels cannot be folded. Its logarithm serves as logits, and avoids a second one.
        if let Some(last) = self.layers.last_mut().filter(|_| loss == Loss::CrossEntropy && self.ending.is_none())
            && let Kind::Softmax(Along { axis: Some(0) }) = last.kind
        {
            last.kind = Kind::LogSoftmax(Along { axis: Some(0) });
        }
    }
}

/// A loss, and the form in which it gets its targets.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Objective {
    pub loss: Loss,
    /// Answers in one example: 1, or one for each step or pixel.
    pub positions: usize,
    /// Outputs at each position.
    pub width: usize,
    /// The output is [width, positions], as an image's classes are, and not [positions, width].
    pub classes_first: bool,
}

impl Objective {
    /// For a model that has no data yet.
    pub fn without_data(model: &Model, graph: &Graph) -> Self {
        let output = graph.output_shape();
        let width = output.last().copied().unwrap_or(1);
        Self { loss: model.loss(), positions: count(output) / width, width, classes_first: false }
    }

    /// Refuses a model whose outputs do not fit the targets.
    pub fn new(model: &Model, graph: &Graph, data: &Dataset) -> Result<Self> {
        let mut objective = Self::without_data(model, graph);
        let output = graph.output_shape();
        let head = head::find(model).unwrap_or(model.layers.len() - 1);
        let label = model.layers[head].label(head);
        let targets = &data.target_shape;

        if data.task != Task::Classes {
            if without_ones(output) != without_ones(targets) {
                let [given, wanted] = [output, targets].map(spell);
                let remedy = format!("End with a layer that gives {wanted}, or replace the last one (newHead).");
                return Err(invalid(format!(
                    "{label} leaves the model with {given} outputs, but the targets are {wanted}. {remedy}"
                )));
            }
            return Ok(objective);
        }

        let classes = data.classes.len();
        if objective.loss.outputs() == Outputs::Numbers && objective.width < classes {
            let message = format!(
                "The loss {} needs numbers as targets, but the data has classes. Read its labels as numbers, or use cross-entropy.",
                objective.loss.name()
            );
            return Err(Error::new("invalid-setting", message));
        }
        let fits = |positions: &[usize]| without_ones(positions) == without_ones(targets);
        let is_one_logit = objective.loss == Loss::BinaryCrossEntropy && fits(output);
        if is_one_logit && classes <= 2 {
            return Ok(Self { positions: count(targets), width: 1, ..objective });
        }
        match output {
            [positions @ .., _] if fits(positions) => {}
            [width, positions @ ..] if fits(positions) && !targets.is_empty() => {
                objective = Self { positions: count(targets), width: *width, classes_first: true, ..objective };
            }
            _ if targets.is_empty() => {
                let what = if output.len() == 3 { "image" } else { "sequence" };
                return Err(invalid(format!(
                    "{label} leaves the model with a {} {what} as its output. End with flatten and a dense layer of {classes} units.",
                    spell(output)
                )));
            }
            _ => {
                let [given, wanted] = [output, targets].map(spell);
                return Err(invalid(format!(
                    "{label} leaves the model with {given} outputs, but the data has a class at each of {wanted} positions. Give {classes} outputs at each."
                )));
            }
        }
        if objective.width < classes {
            let outputs = objective.width;
            return Err(invalid(format!(
                "{label} gives {outputs} outputs, but the data has {classes} classes. End with a dense layer of {classes} units."
            )));
        }
        Ok(objective)
    }

    /// Outputs for one example.
    pub fn values(&self) -> usize {
        self.positions * self.width
    }
}

/// The mean and the deviation that take each of one example's outputs to its target's own units. Empty if the targets
/// are not scaled.
pub fn output_scaling(model: &Model, graph: &Graph) -> Vec<(f64, f64)> {
    let Some(denormalize) = &model.denormalize else { return Vec::new() };
    let output = graph.output_shape();
    let run = count(output.get(feature_axis(output) + 1..).unwrap_or_default());
    (0..count(output)).map(|at| denormalize.at(at / run)).collect()
}

fn without_ones(shape: &[usize]) -> Vec<usize> {
    shape.iter().copied().filter(|&length| length != 1).collect()
}
