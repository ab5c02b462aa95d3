//! Batch, layer and group normalisation.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::{count, spell};

use super::positive;
use crate::Fault;
use crate::builder::{Builder, Built};
use crate::function::Arithmetic;
use crate::graph::NodeId;
use crate::op::{self, Momentum, Op};
use crate::variable::{Initial, Part};

pub const BATCHNORM_EPSILON: f64 = 1e-5;
pub const BATCHNORM_MOMENTUM: f64 = 0.1;
const ONES: Initial = Initial::Constant(1.0);
const ZEROS: Initial = Initial::Constant(0.0);

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Batchnorm {
    /// Default: 1e-5.
    pub epsilon: Option<f64>,
    /// The share of the running statistics that each batch replaces. Default: 0.1.
    pub momentum: Option<f64>,
    /// The running statistics are the mean of all batches so far, as with PyTorch's `momentum=None`.
    pub cumulative: Option<bool>,
    /// The running variance follows the batch's own, as in Keras, and not the unbiased estimate, as in PyTorch.
    pub biased: Option<bool>,
    /// Whether it has a weight. Default: true.
    pub scale: Option<bool>,
    /// Default: true.
    pub bias: Option<bool>,
    /// The axis of the channels, where -1 is the last. Default: 0.
    pub axis: Option<i32>,
}

fn checked_epsilon(epsilon: Option<f64>) -> Result<f32, Fault> {
    let epsilon = epsilon.unwrap_or(BATCHNORM_EPSILON) as f32;
    if epsilon > 0.0 && epsilon.is_finite() { Ok(epsilon) } else { Err("needs a positive epsilon.".into()) }
}

impl Batchnorm {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let share = self.momentum.unwrap_or(BATCHNORM_MOMENTUM);
        if !(0.0..=1.0).contains(&share) {
            return Err("needs a momentum from 0 to 1.".into());
        }
        let op = op::BatchNorm {
            axis: to.axis(input, self.axis.unwrap_or(0))?,
            epsilon: checked_epsilon(self.epsilon)?,
            momentum: if self.cumulative == Some(true) { Momentum::Cumulative } else { Momentum::Share(share as f32) },
            biased: self.biased == Some(true),
        };
        let channels = [to.shape(input)[op.axis]];
        let mut optional = |present: Option<bool>, part: Part, neutral: f32| match present {
            Some(false) => to.filled(&channels, neutral),
            _ => to.part(part, &channels, Initial::Constant(neutral)),
        };
        let scale = optional(self.scale, Part::Weight, 1.0)?;
        let bias = optional(self.bias, Part::Bias, 0.0)?;
        let mean = to.part(Part::RunningMean, &channels, ZEROS)?;
        let variance = to.part(Part::RunningVar, &channels, ONES)?;
        let batches = to.part(Part::NumBatchesTracked, &[], ZEROS)?;
        to.keeping_shape(Op::BatchNorm(op), &[input, scale, bias, mean, variance, batches])
    }
}

/// Normalises each position over the last axes. RMS norm takes no mean off, and has no bias by default.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Layernorm {
    /// How many of the last axes are normalised together. Default: 1.
    pub axes: Option<usize>,
    /// Default: 1e-5.
    pub epsilon: Option<f64>,
    /// Whether it has a weight. Default: true.
    pub scale: Option<bool>,
    pub bias: Option<bool>,
}

impl Layernorm {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        self.normalize(to, input, true)
    }

    pub(super) fn expand_rms(&self, to: &mut Builder, input: NodeId) -> Built {
        self.normalize(to, input, false)
    }

    fn normalize(&self, to: &mut Builder, input: NodeId, centred: bool) -> Built {
        let shape = to.shape(input);
        let axes = positive("axes", self.axes.unwrap_or(1))?;
        let Some(first) = shape.len().checked_sub(axes) else {
            return Err(format!("normalises {axes} axes, but gets {} values. Use fewer axes.", spell(&shape)));
        };
        let (positions, normalized) = shape.split_at(first);
        let rows = to.reshape(input, &[positions, &[count(normalized)]].concat())?;
        let rows = to.keeping_shape(Op::Standardize { epsilon: checked_epsilon(self.epsilon)?, centred }, &[rows])?;
        let value = to.reshape(rows, &shape)?;
        let affine = Affine { scale: self.scale != Some(false), bias: self.bias.unwrap_or(centred) };
        affine.apply(to, value, normalized, normalized)
    }
}

/// Normalises each group of channels, which come first, over all its positions. A group for each channel is instance
/// norm.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Groupnorm {
    pub groups: usize,
    /// Default: 1e-5.
    pub epsilon: Option<f64>,
    /// Whether it has a weight. Default: true.
    pub scale: Option<bool>,
    /// Default: true.
    pub bias: Option<bool>,
}

impl Groupnorm {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let shape = to.shape(input);
        let channels = shape[to.axis(input, 0)?];
        let groups = positive("groups", self.groups)?;
        if !channels.is_multiple_of(groups) {
            return Err(format!("cannot share {channels} channels among {groups} groups. Change groups."));
        }
        let rows = to.reshape(input, &[groups, count(&shape) / groups])?;
        let standardize = Op::Standardize { epsilon: checked_epsilon(self.epsilon)?, centred: true };
        let rows = to.keeping_shape(standardize, &[rows])?;
        let value = to.reshape(rows, &shape)?;
        let mut spread = vec![1; shape.len()];
        spread[0] = channels;
        Affine { scale: self.scale != Some(false), bias: self.bias != Some(false) }.apply(
            to,
            value,
            &[channels],
            &spread,
        )
    }
}

/// Which of a weight and a bias follow the normalisation.
struct Affine {
    scale: bool,
    bias: bool,
}

impl Affine {
    /// The variables have the shape `stored`, and meet the value as `spread`.
    fn apply(&self, to: &mut Builder, mut value: NodeId, stored: &[usize], spread: &[usize]) -> Built {
        let parts =
            [(self.scale, Part::Weight, ONES, Arithmetic::Multiply), (self.bias, Part::Bias, ZEROS, Arithmetic::Add)];
        for (is_present, part, initial, arithmetic) in parts {
            if is_present {
                let variable = to.part(part, stored, initial)?;
                let variable = to.reshape(variable, spread)?;
                value = to.zip(arithmetic, value, variable)?;
            }
        }
        Ok(value)
    }
}
