//! Layers that rearrange or select values.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::count;

use crate::builder::{Builder, Built};
use crate::graph::NodeId;

pub(super) fn flatten(to: &mut Builder, input: NodeId) -> Built {
    let length = count(&to.shape(input));
    to.reshape(input, &[length])
}

/// A reshape gives the same values another shape. A repeat copies axes of length 1 until they have that shape.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Reshape {
    /// Of one example. In a reshape, one length may be -1 for whatever is left.
    pub shape: Vec<i32>,
}

impl Reshape {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let known: Vec<usize> = self.shape.iter().filter_map(|&length| length.try_into().ok()).collect();
        if known.contains(&0) || self.shape.iter().any(|&length| length < -1) || known.len() + 1 < self.shape.len() {
            return Err("needs lengths of 1 or more, of which one may be -1. Change its shape.".into());
        }
        let rest = count(&to.shape(input)) / count(&known);
        let shape: Vec<usize> = self.shape.iter().map(|&length| length.try_into().unwrap_or(rest)).collect();
        to.reshape(input, &shape)
    }

    pub(super) fn expand_repeat(&self, to: &mut Builder, input: NodeId) -> Built {
        let shape: Result<Vec<usize>, _> = self.shape.iter().map(|&length| length.try_into()).collect();
        to.repeat(input, &shape.map_err(|_| "needs lengths of 1 or more. Change its shape.")?)
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Permute {
    /// Axis `i` of the result is axis `order[i]` of the input.
    pub order: Vec<usize>,
}

/// Takes a range along one axis, as Python's `start:end:step` does.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Slice {
    pub axis: i32,
    pub start: Option<i32>,
    pub end: Option<i32>,
    pub step: Option<i32>,
}

impl Slice {
    /// The positions that it takes of an axis of `length`. `None` if the step is 0.
    pub fn positions(&self, length: usize) -> Option<Vec<usize>> {
        let length = length as i64;
        let step = i64::from(self.step.unwrap_or(1));
        let (lowest, highest) = if step > 0 { (0, length) } else { (-1, length - 1) };
        let bound = |given: i32| {
            let position = if given < 0 { i64::from(given) + length } else { i64::from(given) };
            position.clamp(lowest, highest)
        };
        let stride = usize::try_from(step.abs()).ok().filter(|&stride| stride > 0)?;
        let positions: Vec<i64> = if step > 0 {
            (self.start.map_or(lowest, bound)..self.end.map_or(highest, bound)).step_by(stride).collect()
        } else {
            (self.end.map_or(lowest, bound) + 1..=self.start.map_or(highest, bound)).rev().step_by(stride).collect()
        };
        Some(positions.into_iter().map(|position| position as usize).collect())
    }

    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let axis = to.axis(input, self.axis)?;
        let positions = self.positions(to.shape(input)[axis]).ok_or("has step 0. Use another step.")?;
        to.pick(input, axis, positions)
    }
}

/// Takes the listed positions along one axis.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Take {
    pub axis: i32,
    /// -1 is the last.
    pub positions: Vec<i32>,
    /// With one position, the axis itself goes, as when the last step of a sequence is taken.
    pub drop_axis: Option<bool>,
}

impl Take {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let axis = to.axis(input, self.axis)?;
        let mut shape = to.shape(input);
        let length = shape.remove(axis) as i32;
        if let Some(position) = self.positions.iter().find(|position| !(-length..length).contains(position)) {
            return Err(format!("takes position {position} of an axis of length {length}. Choose another."));
        }
        let taken = to.pick(input, axis, self.positions.iter().map(|position| position.rem_euclid(length) as usize))?;
        if self.drop_axis == Some(true) { to.reshape(taken, &shape) } else { Ok(taken) }
    }
}
