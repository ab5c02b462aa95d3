//! Layers that pad, crop or resize the last axes.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::spell;

use crate::Fault;
use crate::builder::{Builder, Built};
use crate::function::{Arithmetic, Function};
use crate::graph::NodeId;
use crate::resampling::{Alignment, Interpolation, PadMode, Resampling};

/// A resampling lists each position of its axis, so this bounds its memory.
const MAX_LENGTH: f64 = 2e6;

pub(super) fn checked_length(length: f64) -> Result<usize, Fault> {
    if !(1.0..=MAX_LENGTH).contains(&length) {
        return Err(format!("would give an axis of length {length}. Keep it from 1 to {MAX_LENGTH}."));
    }
    Ok(length as usize)
}

/// The first of the last `count` axes of `input`.
fn first_of_last(to: &Builder, input: NodeId, count: usize) -> Result<usize, Fault> {
    let shape = to.shape(input);
    let fault = || format!("works on {count} axes, but gets {} values. Give fewer.", spell(&shape));
    shape.len().checked_sub(count).ok_or_else(fault)
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Pad {
    /// [before, after] for each of the last axes. A negative amount crops.
    pub amounts: Vec<[i32; 2]>,
    /// Default: "constant".
    pub mode: Option<PadMode>,
    /// The constant. Default: 0.
    pub value: Option<f64>,
}

impl Pad {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let padded = self.pad(to, input)?;
        let value = self.value.unwrap_or(0.0) as f32;
        if value == 0.0 {
            return Ok(padded);
        }
        let ones = to.filled(&to.shape(input), 1.0)?;
        let inside = self.pad(to, ones)?;
        let border = to.map(Function::Affine { factor: -value, offset: value }, inside)?;
        to.zip(Arithmetic::Add, padded, border)
    }

    fn pad(&self, to: &mut Builder, mut value: NodeId) -> Built {
        let first = first_of_last(to, value, self.amounts.len())?;
        for (axis, &[before, after]) in (first..).zip(&self.amounts) {
            let length = to.shape(value)[axis];
            checked_length(length as f64 + f64::from(before) + f64::from(after))?;
            let padding = Resampling::padding(length, before.into(), after.into(), self.mode.unwrap_or_default());
            value = to.resample(value, axis, padding)?;
        }
        Ok(value)
    }
}

/// Give `scales` or `size`, with one number for each of the last axes.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Resize {
    pub scales: Option<Vec<f64>>,
    pub size: Option<Vec<usize>>,
    /// Default: "nearest".
    pub interpolation: Option<Interpolation>,
    /// Default: "start" for "nearest", and otherwise "half-pixel", as in PyTorch.
    pub alignment: Option<Alignment>,
}

impl Resize {
    pub(super) fn expand(&self, to: &mut Builder, mut value: NodeId) -> Built {
        let axes = match (&self.scales, &self.size) {
            (Some(scales), None) => scales.len(),
            (None, Some(size)) => size.len(),
            _ => return Err("needs either scales or a size. Give one of them.".into()),
        };
        let interpolation = self.interpolation.unwrap_or_default();
        let usual = if interpolation == Interpolation::Nearest { Alignment::Start } else { Alignment::HalfPixel };
        let first = first_of_last(to, value, axes)?;
        for index in 0..axes {
            let input = to.shape(value)[first + index];
            let (output, scale) = match (&self.scales, &self.size) {
                (Some(scales), _) => ((input as f64 * scales[index]).floor(), scales[index]),
                (_, Some(size)) => (size[index] as f64, size[index] as f64 / input as f64),
                _ => unreachable!("one of them is given"),
            };
            let alignment = self.alignment.unwrap_or(usual);
            let resizing = Resampling::resizing(input, checked_length(output)?, scale, interpolation, alignment);
            value = to.resample(value, first + index, resizing)?;
        }
        Ok(value)
    }
}
