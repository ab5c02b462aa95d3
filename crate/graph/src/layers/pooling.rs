//! Layers that summarise a window, or whole axes.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::spell;

use super::convolution::as_image;
use super::resizing::checked_length;
use crate::builder::{Builder, Built};
use crate::graph::NodeId;
use crate::op::{Op, Pooling, Reduction};
use crate::resampling::Resampling;
use crate::window::{Axes, Extent, Padding, Sliding};

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Pool {
    pub size: Extent,
    /// Default: `size`.
    pub stride: Option<Extent>,
    pub padding: Option<Padding>,
    pub dilation: Option<Extent>,
    /// Also keeps a last window that hangs over the end, as PyTorch's `ceil_mode` does.
    pub ceil: Option<bool>,
    /// Whether an average counts the padding as zeros. Default: true, as in PyTorch, except for "same" padding.
    pub count_padding: Option<bool>,
    /// The channels are the last axis, as in a sequence of [steps, features], and not the first.
    pub channels_last: Option<bool>,
}

impl Pool {
    pub(super) fn averaging(&self) -> Pooling {
        let counts_padding = self.count_padding.unwrap_or(self.padding != Some(Padding::Same));
        if counts_padding { Pooling::Mean } else { Pooling::MeanInside }
    }

    pub fn sliding(&self, axes: Axes) -> Sliding {
        Sliding {
            axes,
            size: self.size,
            stride: self.stride.unwrap_or(self.size),
            dilation: self.dilation.unwrap_or_default(),
            padding: self.padding,
            ceil: self.ceil == Some(true),
        }
    }

    pub(super) fn expand(&self, to: &mut Builder, input: NodeId, axes: Axes, pooling: Pooling) -> Built {
        as_image(to, input, axes, self.channels_last, |to, image| {
            let shape = to.shape(image);
            let window = self.sliding(axes).over([shape[1], shape[2]])?;
            let sees_input =
                |axis: usize, output| (0..window.size[axis]).any(|tap| window.source(axis, output, tap).is_some());
            if !(0..2).all(|axis| (0..window.output[axis]).all(|output| sees_input(axis, output))) {
                return Err("has so much padding that a window holds nothing else. Use less.".into());
            }
            to.add(Op::Pool { window, pooling }, &[image], vec![shape[0], window.output[0], window.output[1]])
        })
    }
}

/// Leaves one value for each channel.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct GlobalPool {
    /// The pooled axes stay, with a length of 1.
    pub keep_axes: Option<bool>,
    /// The channels are the last axis, as in a sequence of [steps, features], and not the first.
    pub channels_last: Option<bool>,
}

impl GlobalPool {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId, reduction: Reduction) -> Built {
        let shape = to.shape(input);
        if shape.len() < 2 {
            return Err(format!(
                "needs an image or a series, but gets {} values. Move it before flatten.",
                spell(&shape)
            ));
        }
        let channel_axis = if self.channels_last == Some(true) { shape.len() - 1 } else { 0 };
        let axes: Vec<usize> = (0..shape.len()).filter(|&axis| axis != channel_axis).collect();
        to.reduce(input, &axes, reduction, self.keep_axes == Some(true))
    }
}

/// Averages an image or a series, channels first, down to a given size.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct AdaptivePool {
    pub size: Extent,
}

impl AdaptivePool {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId) -> Built {
        let axes = if to.shape(input).len() == 2 { Axes::One } else { Axes::Two };
        let size = self.size.pair(axes, 1)?;
        as_image(to, input, axes, None, |to, mut image| {
            for axis in [1, 2] {
                let averaging = Resampling::averaging(to.shape(image)[axis], checked_length(size[axis - 1] as f64)?);
                image = to.resample(image, axis, averaging)?;
            }
            Ok(image)
        })
    }
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Reduce {
    /// Of one example. -1 is the last.
    pub axes: Vec<i32>,
    /// The reduced axes stay, with a length of 1.
    pub keep_axes: Option<bool>,
}

impl Reduce {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId, reduction: Reduction) -> Built {
        let axes: Vec<usize> = self.axes.iter().map(|&axis| to.axis(input, axis)).collect::<Result<_, _>>()?;
        to.reduce(input, &axes, reduction, self.keep_axes == Some(true))
    }
}
