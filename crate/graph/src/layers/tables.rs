//! Layers that stand for values and compute nothing.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

use crate::builder::{Builder, Built};
use crate::graph::NodeId;
use crate::op::Op;
use crate::variable::{Initial, Part};

/// A variable on its own, such as learned positions. It reads no other layer, and is the same for every example.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Table {
    pub shape: Vec<usize>,
    /// It never learns, and its variable is called `values` and not `weight`.
    pub fixed: Option<bool>,
}

impl Table {
    pub(super) fn expand(&self, to: &mut Builder) -> Built {
        match self.fixed {
            Some(true) => to.part(Part::Fixed, &self.shape, Initial::Constant(0.0)),
            _ => to.part(Part::Weight, &self.shape, Initial::Normal(0.02)),
        }
    }
}

/// A few numbers that are part of the model's description. It reads no other layer.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Constant {
    pub shape: Vec<usize>,
    /// One for each place, or one for all.
    pub values: Vec<f32>,
}

impl Constant {
    pub(super) fn expand(&self, to: &mut Builder) -> Built {
        if !self.values.iter().all(|value| value.is_finite()) {
            return Err("holds NaN or an infinity. Use finite numbers.".into());
        }
        match self.values[..] {
            [all] => to.filled(&self.shape, all),
            _ => to.constant(&self.shape, self.values.clone()),
        }
    }
}

/// Another framework's operator that has no counterpart here. A model that needs it can be drawn, but not run.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Unknown {
    pub operator: String,
    /// Of its output.
    pub shape: Vec<usize>,
}

impl Unknown {
    pub(super) fn expand(&self, to: &mut Builder, inputs: &[NodeId]) -> Built {
        to.add(Op::Unknown(self.operator.clone()), inputs, self.shape.clone())
    }
}
