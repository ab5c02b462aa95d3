//! What a variable is for, in words, and how it is best drawn.

use serde::Serialize;
use weightroom_core::Result;

use super::model::Layouts;
use crate::formats::object_graph::{self, stem};
use crate::index::{Index, Role, Slot, SlotKind, Variable};
use crate::text;

const TO_RESUME: &str = "needed to continue training, not to predict";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Description {
    /// What the variable is for, in a sentence or two.
    pub explanation: String,
    /// What a weight does, such as "64 filters of 7×7 over 3 channels", where its name and shape tell.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub job: Option<String>,
    /// The names of its slots.
    pub slots: Vec<String>,
    /// The axes that a heatmap or grid shows first. Absent for a scalar; a vector has only `columnAxis`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub row_axis: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column_axis: Option<usize>,
    /// Present when `tiles` has pictures to give: convolution kernels, or 784-long rows as 28x28 images.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tiles: Option<Pictures>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Pictures {
    #[cfg_attr(feature = "types", ts(type = r#""kernels" | "images""#))]
    pub kind: &'static str,
    pub count: u64,
    pub height: u64,
    pub width: u64,
    /// The axes within one picture.
    #[serde(skip)]
    pub axes: std::ops::Range<usize>,
}

pub fn describe(index: &Index, name: &str) -> Result<Description> {
    let variable = index.get(name)?;
    let slots = index.variables.iter().filter(|slot| slot.meaning.owner.as_deref() == Some(name));
    let (row_axis, column_axis) = usual_axes(&variable.shape);
    let slots = slots.map(|slot| slot.name.clone()).collect();
    Ok(Description {
        explanation: explanation(variable),
        job: Layouts::new(index).job(variable),
        slots,
        row_axis,
        column_axis,
        tiles: pictures(index, variable),
    })
}

/// The two longest axes, in their own order.
pub fn usual_axes(shape: &[u64]) -> (Option<usize>, Option<usize>) {
    match text::order_by(shape.len(), &|a, b| shape[b].cmp(&shape[a]))[..] {
        [] => (None, None),
        [only] => (None, Some(only)),
        [first, second, ..] => (Some(first.min(second)), Some(first.max(second))),
    }
}

pub fn pictures(index: &Index, variable: &Variable) -> Option<Pictures> {
    let small = |height: u64, width: u64| height <= 32 && width <= 32 && height * width > 1;
    let tensorflow = matches!(index.format.as_str(), "tf-bundle" | "tf-v1" | "keras" | "hdf5" | "tfjs");
    let (kind, axes, height, width) = match variable.shape[..] {
        _ if variable.count() == 0 || variable.elements().is_err() => return None,
        [784] | [784, _] => ("images", 0..1, 28, 28),
        [_, 784] => ("images", 1..2, 28, 28),
        [a, b, c, d] => {
            // Kernels are nearly always square and smaller than the channel counts; the framework settles the rest.
            let channels_last = match (a == b && a <= 11, c == d && c <= 11) {
                (first, last) if first != last => first,
                _ => tensorflow || variable.name.contains("kernel"),
            };
            let (axes, height, width) = if channels_last { (0..2, a, b) } else { (2..4, c, d) };
            small(height, width).then_some(("kernels", axes, height, width))?
        }
        _ => return None,
    };
    Some(Pictures { kind, count: variable.count() / (height * width), height, width, axes })
}

fn is_average(slot: &Slot) -> bool {
    slot.name.starts_with("ExponentialMovingAverage") || slot.name.contains("moving_average")
}

/// A word or two for the table.
pub fn kind(variable: &Variable) -> &'static str {
    match (variable.role(), &variable.meaning.slot) {
        (Role::Weight, _) => "weight",
        (Role::Buffer, _) => "buffer",
        (Role::Optimizer, _) => "optimizer",
        (Role::Counter, _) => "counter",
        (Role::Metadata, _) => "metadata",
        (Role::Slot, Some(slot)) if is_average(slot) => "moving average",
        (Role::Slot, slot) => match slot.as_ref().map(|slot| slot.kind).unwrap_or_default() {
            SlotKind::FirstMoment => "1st moment",
            SlotKind::SecondMoment => "2nd moment",
            SlotKind::Momentum => "momentum",
            SlotKind::Step => "step count",
            SlotKind::Other => "slot",
        },
    }
}

fn explanation(variable: &Variable) -> String {
    let mentions = |words: &[&str]| {
        [stem(&variable.name), variable.label()].iter().any(|name| words.iter().any(|word| name.contains(word)))
    };
    let sentence = match variable.role() {
        Role::Slot => {
            return of_slot(&variable.meaning.slot.clone().unwrap_or_default(), variable.meaning.owner.is_some());
        }
        Role::Weight if variable.name.contains("_trainable_variables/") => {
            "A trained weight: the one to predict with. Keras 3 files it under the optimizer, but it is the model's."
        }
        Role::Weight => "A trained weight: the one to predict with.",
        Role::Buffer if mentions(&["moving_mean", "running_mean"]) => {
            "Batch normalisation's running mean of its inputs: not trained by gradients, but needed to predict."
        }
        Role::Buffer if mentions(&["moving_variance", "running_var"]) => {
            "Batch normalisation's running variance of its inputs: not trained by gradients, but needed to predict."
        }
        Role::Buffer if mentions(&["num_batches_tracked"]) => {
            "How many batches this batch normalisation has seen. It does not affect predictions, but load_state_dict expects it."
        }
        Role::Buffer if mentions(&["metrics/"]) => {
            "The running total of a metric such as accuracy. It does not affect predictions."
        }
        Role::Buffer => {
            "Model state that gradients do not train. Keep it with the weights: predictions may depend on it."
        }
        Role::Optimizer if mentions(&["beta1_power", "beta2_power"]) => {
            return format!(
                "Adam's decay rate raised to the number of steps, which corrects its early estimates: {TO_RESUME}."
            );
        }
        Role::Optimizer if mentions(&["iter"]) => {
            return format!("How many updates the optimizer has made: {TO_RESUME}.");
        }
        Role::Optimizer if mentions(&["learning_rate"]) => {
            return format!("The optimizer's learning rate: {TO_RESUME}.");
        }
        Role::Optimizer => {
            return format!("A value that the optimizer keeps for all the weights together: {TO_RESUME}.");
        }
        Role::Counter if mentions(&["save_counter"]) => {
            "How many times tf.train.Checkpoint has saved, which numbers its files. A TF2 export keeps it by itself."
        }
        Role::Counter => "How far training had come. Schedules and logs continue from it; predictions do not use it.",
        Role::Metadata if variable.name.ends_with(object_graph::KEY) => {
            "TensorFlow's object graph, which tf.train.Checkpoint follows to match values to objects. A TF2 export rebuilds it."
        }
        Role::Metadata => "A record that was stored beside the weights. It is not part of the model.",
    };
    sentence.into()
}

fn of_slot(slot: &Slot, has_owner: bool) -> String {
    let whose = if matches!(slot.optimizer.as_str(), "" | "Momentum") { "The optimizer" } else { &slot.optimizer };
    let weight = if has_owner { "this weight" } else { "a weight" };
    let what = match slot.kind {
        _ if is_average(slot) => {
            return format!(
                "A moving average of {weight} over training. Some models predict with it in the weight's place."
            );
        }
        SlotKind::FirstMoment => format!("running mean of {weight}'s gradient"),
        SlotKind::SecondMoment => format!("running mean of {weight}'s squared gradient"),
        SlotKind::Momentum => format!("momentum, a decaying sum of {weight}'s gradients"),
        SlotKind::Step => format!("count of the updates to {weight}"),
        SlotKind::Other if slot.optimizer == "Adagrad" || slot.name == "sum" => {
            format!("sum of {weight}'s squared gradients")
        }
        SlotKind::Other if matches!(slot.name.as_str(), "vhat" | "max_exp_avg_sq" | "velocity_hats") => {
            format!("largest second moment so far for {weight} (AMSGrad)")
        }
        SlotKind::Other if slot.name.starts_with("RMSProp_") => {
            format!("momentum or, if it is centered, mean gradient of {weight}")
        }
        SlotKind::Other => format!("state for {weight}"),
    };
    format!("{whose}'s {what}: {TO_RESUME}.")
}
