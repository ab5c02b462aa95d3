//! Activations and other functions of one input that have options, or are made of several operators.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::count;

use crate::builder::{Builder, Built};
use crate::function::{Arithmetic, Function};
use crate::graph::NodeId;
use crate::op::Op;
use crate::variable::{Initial, Part};

pub const SELU: Function = Function::Elu { alpha: 1.673_263_2, scale: 1.050_701 };

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LeakyRelu {
    /// Below zero. Default: 0.01.
    pub slope: Option<f64>,
}

impl LeakyRelu {
    pub(super) fn function(&self) -> Function {
        Function::LeakyRelu { slope: self.slope.unwrap_or(0.01) as f32 }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Elu {
    /// Default: 1.
    pub alpha: Option<f64>,
}

impl Elu {
    pub(super) fn function(&self) -> Function {
        Function::Elu { alpha: self.alpha.unwrap_or(1.0) as f32, scale: 1.0 }
    }
}

/// `slope * x + offset`, kept from 0 to 1.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct HardSigmoid {
    /// Default: 1/6.
    pub slope: Option<f64>,
    /// Default: 0.5.
    pub offset: Option<f64>,
}

impl HardSigmoid {
    pub(super) fn function(&self) -> Function {
        Function::HardSigmoid {
            slope: self.slope.unwrap_or(1.0 / 6.0) as f32,
            offset: self.offset.unwrap_or(0.5) as f32,
        }
    }
}

/// `factor * x + offset`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Scale {
    /// Default: 1.
    pub factor: Option<f64>,
    /// Default: 0.
    pub offset: Option<f64>,
}

impl Scale {
    pub(super) fn function(&self) -> Function {
        Function::Affine { factor: self.factor.unwrap_or(1.0) as f32, offset: self.offset.unwrap_or(0.0) as f32 }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Clip {
    pub min: Option<f64>,
    pub max: Option<f64>,
}

impl Clip {
    pub(super) fn function(&self) -> Function {
        Function::Clip {
            min: self.min.map_or(f32::MIN, |min| min as f32),
            max: self.max.map_or(f32::MAX, |max| max as f32),
        }
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Power {
    pub exponent: f64,
}

impl Power {
    pub(super) fn function(&self) -> Function {
        Function::Power { exponent: self.exponent as f32 }
    }
}

/// A leaky ReLU whose slopes learn.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Prelu {
    /// The shape of the slopes, which is broadcast against the input. Default: one slope for each channel, which is
    /// the first axis. The weight is stored flat, unless the slopes differ along more than one axis.
    pub shape: Option<Vec<usize>>,
}

impl Prelu {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let for_each_channel = || {
            let lengths = to.shape(input).into_iter().enumerate();
            lengths.map(|(axis, length)| if axis == 0 { length } else { 1 }).collect()
        };
        let spread: Vec<usize> = self.shape.clone().unwrap_or_else(for_each_channel);
        let is_vector = spread.iter().filter(|&&length| length > 1).count() <= 1;
        let stored = if is_vector { vec![count(&spread)] } else { spread.clone() };
        let slopes = to.part(Part::Weight, &stored, Initial::Constant(0.25))?;
        let slopes = to.reshape(slopes, &spread)?;
        to.zip(Arithmetic::Prelu, input, slopes)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Along {
    /// An axis of one example, where -1 is the last. Default: the last for a softmax, and the first, which holds an
    /// image's channels, for a concatenation.
    pub axis: Option<i32>,
}

impl Along {
    pub(super) fn softmax(&self, to: &mut Builder, input: NodeId, log: bool) -> Built {
        let axis = to.axis(input, self.axis.unwrap_or(-1))?;
        let last = to.axis(input, -1)?;
        let rows = to.move_axis(input, axis, last)?;
        let rows = to.keeping_shape(Op::Softmax { log }, &[rows])?;
        to.move_axis(rows, last, axis)
    }
}

/// The input, times what `functions` make of it in turn.
pub(super) fn gated(to: &mut Builder, input: NodeId, functions: &[Function]) -> Built {
    let gate = functions.iter().try_fold(input, |value, &function| to.map(function, value))?;
    to.zip(Arithmetic::Multiply, input, gate)
}

pub(super) fn softsign(to: &mut Builder, input: NodeId) -> Built {
    let one_more = Function::Affine { factor: 1.0, offset: 1.0 };
    gated(to, input, &[Function::Abs, one_more, Function::Power { exponent: -1.0 }])
}
