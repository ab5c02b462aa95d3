//! Convolutions: plain, grouped, depthwise, separable and transposed, over a series or an image.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::{count, spell};

use super::positive;
use crate::Fault;
use crate::builder::{Builder, Built};
use crate::graph::NodeId;
use crate::limits::MAX_ACTIVATION;
use crate::op::Op;
use crate::resampling::Resampling;
use crate::variable::{Initial, Part};
use crate::window::{Axes, Extent, Padding, Sliding};

/// Its weight is [filters, channels / groups, ...kernel], or [channels, filters / groups, ...kernel] if transposed.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Conv {
    pub filters: usize,
    pub kernel: Extent,
    pub stride: Option<Extent>,
    /// Default: true.
    pub bias: Option<bool>,
    pub padding: Option<Padding>,
    pub dilation: Option<Extent>,
    pub groups: Option<usize>,
    /// Only for a transposed convolution: added to the end of its output.
    pub output_padding: Option<Extent>,
    /// The channels are the last axis, as in a sequence of [steps, features], and not the first.
    pub channels_last: Option<bool>,
}

/// Filters each channel on its own, with a weight of [channels * multiplier, 1, ...kernel]. In a separable convolution
/// that is `depthwise.weight`, and `pointwise.weight` and `pointwise.bias` then mix the channels.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Depthwise {
    /// Only for a separable convolution, which needs it.
    pub filters: Option<usize>,
    pub kernel: Extent,
    /// Filters for each channel. Default: 1.
    pub multiplier: Option<usize>,
    pub stride: Option<Extent>,
    /// Default: true.
    pub bias: Option<bool>,
    pub padding: Option<Padding>,
    pub dilation: Option<Extent>,
    /// The channels are the last axis, as in a sequence of [steps, features], and not the first.
    pub channels_last: Option<bool>,
}

/// Gives `work` the input as [channels, rows, columns], and puts its result back in the input's form.
pub(super) fn as_image(
    to: &mut Builder,
    input: NodeId,
    axes: Axes,
    channels_last: Option<bool>,
    work: impl FnOnce(&mut Builder, NodeId) -> Built,
) -> Built {
    let shape = to.shape(input);
    let last = match (axes, shape.len()) {
        (Axes::One, 2) => 1,
        (Axes::Two, 3) => 2,
        (Axes::Two, 1) => {
            return Err(format!("needs an image, but gets {} flat values. Move it before flatten.", shape[0]));
        }
        (Axes::Two, _) => return Err(format!("needs an image, but gets {} values. Reshape them.", spell(&shape))),
        (Axes::One, _) => {
            return Err(format!("needs a series of two axes, but gets {} values. Reshape them.", spell(&shape)));
        }
    };
    let channel_axis = if channels_last == Some(true) { last } else { 0 };
    let mut value = to.move_axis(input, channel_axis, 0)?;
    if let [channels, length] = to.shape(value)[..] {
        value = to.reshape(value, &[channels, 1, length])?;
    }
    value = work(to, value)?;
    if let (Axes::One, &[channels, _, length]) = (axes, &to.shape(value)[..]) {
        value = to.reshape(value, &[channels, length])?;
    }
    to.move_axis(value, 0, channel_axis)
}

impl Conv {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId, axes: Axes) -> Built {
        if self.output_padding.is_some() {
            return Err("has outputPadding, which only a transposed convolution takes. Remove it.".into());
        }
        as_image(to, input, axes, self.channels_last, |to, image| self.convolve(to, image, axes, ""))
    }

    pub(super) fn expand_transposed(&self, to: &mut Builder, input: NodeId, axes: Axes) -> Built {
        as_image(to, input, axes, self.channels_last, |to, image| self.convolve_transposed(to, image, axes))
    }

    fn sliding(&self, axes: Axes) -> Result<Sliding, Fault> {
        if self.kernel.pair(axes, 1)?.contains(&0) {
            return Err("has kernel 0. Use 1 or more.".into());
        }
        let [stride, dilation] = [self.stride, self.dilation].map(|extent| extent.unwrap_or_default());
        Ok(Sliding { axes, size: self.kernel, stride, dilation, padding: self.padding, ceil: false })
    }

    fn checked_groups(&self, channels: usize) -> Result<usize, Fault> {
        let groups = positive("groups", self.groups.unwrap_or(1))?;
        let filters = positive("filters", self.filters)?;
        if !channels.is_multiple_of(groups) || !filters.is_multiple_of(groups) {
            return Err(format!(
                "cannot share {channels} channels and {filters} filters among {groups} groups. Change groups."
            ));
        }
        Ok(groups)
    }

    /// The weight, whose first two axes are `leading`, as four axes; and the bias.
    fn variables(
        &self,
        to: &mut Builder,
        prefix: &str,
        leading: [usize; 2],
        axes: Axes,
    ) -> Result<(NodeId, Option<NodeId>), Fault> {
        let size = self.kernel.pair(axes, 1)?;
        let stored_size = if axes == Axes::One { &size[1..] } else { &size[..] };
        let shape = [&leading[..], stored_size].concat();
        let initial = Initial::FanIn(count(&shape[1..]));
        let weight = to.variable(&format!("{prefix}weight"), Part::Weight, &shape, initial)?;
        let mut bias = None;
        if self.bias != Some(false) {
            bias = Some(to.variable(&format!("{prefix}bias"), Part::Bias, &[self.filters], initial)?);
        }
        Ok((to.reshape(weight, &[leading, size].concat())?, bias))
    }

    fn convolve(&self, to: &mut Builder, image: NodeId, axes: Axes, prefix: &str) -> Built {
        let shape = to.shape(image);
        let window = self.sliding(axes)?.over([shape[1], shape[2]])?;
        let groups = self.checked_groups(shape[0])?;
        let (weight, bias) = self.variables(to, prefix, [self.filters, shape[0] / groups], axes)?;
        let inputs: Vec<NodeId> = [image, weight].into_iter().chain(bias).collect();
        to.add(Op::Convolution { window, groups }, &inputs, vec![self.filters, window.output[0], window.output[1]])
    }

    /// Spreads the input's pixels a stride apart, and convolves them with the mirrored kernel.
    fn convolve_transposed(&self, to: &mut Builder, image: NodeId, axes: Axes) -> Built {
        let sliding = self.sliding(axes)?;
        let [size, stride, dilation] = sliding.steps()?;
        let span = [0, 1].map(|axis| (size[axis] - 1) * dilation[axis] + 1);
        let [cut_before, cut_after] = sliding.padding(span, |axis| span[axis].saturating_sub(stride[axis]))?;
        let mut extra = self.output_padding.unwrap_or(0.into()).pair(axes, 0)?;
        if self.padding == Some(Padding::Same) && self.output_padding.is_none() {
            extra = [0, 1].map(|axis| stride[axis].saturating_sub(span[axis]));
        }

        let shape = to.shape(image);
        let mut spread = image;
        for axis in [0, 1] {
            let last = (shape[axis + 1] as i64 - 1) * stride[axis] as i64;
            let start = cut_before[axis] as i64 - (span[axis] as i64 - 1);
            let end = last + span[axis] as i64 - cut_after[axis] as i64 + extra[axis].min(MAX_ACTIVATION) as i64;
            if end - start > MAX_ACTIVATION as i64 / 16 {
                return Err("has a stride far larger than its input. Use less.".into());
            }
            let source = |position: i64| {
                let is_pixel = (0..=last).contains(&position) && position % stride[axis] as i64 == 0;
                is_pixel.then_some(position as usize / stride[axis])
            };
            spread = to.resample(spread, axis + 1, Resampling::picking((start..end).map(source)))?;
        }

        let groups = self.checked_groups(shape[0])?;
        let (channels, filters) = (shape[0] / groups, self.filters / groups);
        let (mut weight, bias) = self.variables(to, "", [shape[0], filters], axes)?;
        let taps = size[0] * size[1];
        weight = to.reshape(weight, &[groups, channels, filters, taps])?;
        weight = to.pick(weight, 3, (0..taps).rev())?;
        weight = to.permute(weight, &[0, 2, 1, 3])?;
        weight = to.reshape(weight, &[self.filters, channels, size[0], size[1]])?;

        let spread_shape = to.shape(spread);
        let window = Sliding { stride: 1.into(), padding: None, ..sliding }.over([spread_shape[1], spread_shape[2]])?;
        let inputs: Vec<NodeId> = [spread, weight].into_iter().chain(bias).collect();
        to.add(Op::Convolution { window, groups }, &inputs, vec![self.filters, window.output[0], window.output[1]])
    }
}

impl Depthwise {
    pub(super) fn expand(&self, to: &mut Builder, input: NodeId, axes: Axes) -> Built {
        if self.filters.is_some() {
            return Err("has filters, which only a separable convolution takes. Use multiplier.".into());
        }
        as_image(to, input, axes, self.channels_last, |to, image| {
            self.as_conv(to.shape(image)[0])?.convolve(to, image, axes, "")
        })
    }

    pub(super) fn expand_separable(&self, to: &mut Builder, input: NodeId, axes: Axes) -> Built {
        let filters = self.filters.ok_or("needs filters. Say how many channels it gives.")?;
        as_image(to, input, axes, self.channels_last, |to, image| {
            let depthwise = Conv { bias: Some(false), ..self.as_conv(to.shape(image)[0])? };
            let filtered = depthwise.convolve(to, image, axes, "depthwise.")?;
            Conv { filters, bias: self.bias, ..Conv::default() }.convolve(to, filtered, axes, "pointwise.")
        })
    }

    fn as_conv(&self, channels: usize) -> Result<Conv, Fault> {
        let Self { kernel, stride, bias, padding, dilation, .. } = *self;
        let filters = channels.saturating_mul(positive("multiplier", self.multiplier.unwrap_or(1))?);
        Ok(Conv { filters, kernel, stride, bias, padding, dilation, groups: Some(channels), ..Conv::default() })
    }
}
