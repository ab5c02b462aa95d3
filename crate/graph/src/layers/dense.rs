//! The fully connected layer.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::spell;

use super::positive;
use crate::builder::{Builder, Built};
use crate::graph::NodeId;
use crate::variable::{Initial, Part};

/// Works on the last axis. Its weight is [units, inputs].
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Dense {
    pub units: usize,
    /// Default: true.
    pub bias: Option<bool>,
    /// Accepts an input of three or more axes, which is otherwise taken for an image that was not flattened.
    pub last_axis: Option<bool>,
}

impl Dense {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let shape = to.shape(input);
        if shape.len() > 2 && self.last_axis != Some(true) {
            return Err(format!("gets a {} image. Put a flatten layer before it.", spell(&shape)));
        }
        project(to, input, "", positive("units", self.units)?, self.bias.unwrap_or(true))
    }
}

/// A dense map whose variables are `<prefix>weight` and `<prefix>bias`.
pub(super) fn project(to: &mut Builder, input: NodeId, prefix: &str, units: usize, bias: bool) -> Built {
    let features = to.shape(input)[to.axis(input, -1)?];
    let initial = Initial::FanIn(features);
    let weight = to.variable(&format!("{prefix}weight"), Part::Weight, &[units, features], initial)?;
    let bias = bias.then(|| to.variable(&format!("{prefix}bias"), Part::Bias, &[units], initial)).transpose()?;
    to.dense(input, weight, bias)
}
