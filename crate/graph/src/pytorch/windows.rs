//! Convolutions and pooling. PyTorch pads both ends alike, so other padding is a step of its own.

use super::python::{Call, extent, tuple};
use super::{Lines, Script, Step, helpers};
use crate::layers::{Conv, Depthwise, Pool};
use crate::op::{Op, Pooling};
use crate::window::{Axes, Sliding, Window};

/// A layer's window, and its input with the channels first.
struct Spatial {
    axes: Axes,
    window: Window,
    input: String,
    /// Of the input, with the channels first.
    shape: Vec<usize>,
    is_channels_last: bool,
}

impl Spatial {
    fn new(step: &Step, axes: Axes, channels_last: Option<bool>) -> Self {
        let window = step.nodes.iter().find_map(|node| match node.op {
            Op::Convolution { window, .. } | Op::Pool { window, .. } => Some(window),
            _ => None,
        });
        let is_channels_last = channels_last == Some(true);
        let mut input = step.input().text.clone();
        let mut shape = step.input().shape.to_vec();
        if is_channels_last {
            input += ".movedim(-1, 1)";
            shape.rotate_right(1);
        }
        Self { axes, window: window.expect("the layer slides a window"), input, shape, is_channels_last }
    }

    /// Leaves out the single row of a series.
    fn used<'a>(&self, pair: &'a [usize; 2]) -> &'a [usize] {
        if self.axes == Axes::One { &pair[1..] } else { pair }
    }

    /// `Conv` becomes `Conv1d` or `Conv2d`.
    fn named(&self, stem: &str) -> String {
        format!("{stem}{}", if self.axes == Axes::One { "1d" } else { "2d" })
    }

    /// `F.pad` lists the last axis first.
    fn pad(&self, input: &str) -> Call {
        let ends = self.used(&self.window.before).iter().zip(self.used(&self.window.after));
        let amounts: Vec<usize> = ends.rev().flat_map(|(&before, &after)| [before, after]).collect();
        Call::new("F.pad", [input, &tuple(&amounts)])
    }

    fn finish(&self, mut lines: Vec<String>) -> Lines {
        if self.is_channels_last {
            lines.push("x.movedim(1, -1)".into());
        }
        Ok(lines)
    }

    /// The module of a convolution, and its argument.
    fn convolution(&self, filters: usize, groups: usize, bias: bool) -> (Call, String) {
        let Window { size, stride, dilation, before, after, .. } = &self.window;
        let is_even = before == after;
        let module =
            Call::new(self.named("nn.Conv"), [self.shape[0].to_string(), filters.to_string(), extent(self.used(size))])
                .extent("stride", self.used(stride), 1)
                .extent("padding", if is_even { self.used(before) } else { &[] }, 0)
                .extent("dilation", self.used(dilation), 1)
                .extent("groups", &[groups], 1)
                .flag("bias", bias, true);
        (module, if is_even { self.input.clone() } else { self.pad(&self.input).to_string() })
    }
}

pub fn convolution(to: &mut Script, step: &Step, axes: Axes, conv: &Conv) -> Lines {
    let spatial = Spatial::new(step, axes, conv.channels_last);
    let (module, input) = spatial.convolution(conv.filters, conv.groups.unwrap_or(1), conv.bias != Some(false));
    spatial.finish(vec![to.call(step, module, &[], &input)?])
}

/// With `filters`, it is a separable convolution.
pub fn depthwise(to: &mut Script, step: &Step, axes: Axes, conv: &Depthwise) -> Lines {
    let spatial = Spatial::new(step, axes, conv.channels_last);
    let channels = spatial.shape[0];
    let filtered = channels * conv.multiplier.unwrap_or(1);
    let bias = conv.bias != Some(false);
    let (mut module, input) = spatial.convolution(filtered, channels, bias && conv.filters.is_none());
    if let Some(filters) = conv.filters {
        to.helpers.insert(helpers::SEPARABLE);
        let pointwise = Call::new(spatial.named("nn.Conv"), [filtered, filters, 1]).flag("bias", bias, true);
        module = Call::new("Separable", [module, pointwise]);
    }
    spatial.finish(vec![to.call(step, module, &[], &input)?])
}

pub fn transposed(to: &mut Script, step: &Step, axes: Axes, conv: &Conv) -> Lines {
    let spatial = Spatial::new(step, axes, conv.channels_last);
    let [stride, dilation] = [conv.stride, conv.dilation].map(Option::unwrap_or_default);
    let sliding = Sliding { axes, size: conv.kernel, stride, dilation, padding: conv.padding, ceil: false };
    let [size, stride, dilation] = sliding.steps()?;
    let span = [0, 1].map(|axis| (size[axis] - 1) * dilation[axis] + 1);
    let [cut, _] = sliding.padding(span, |axis| span[axis].saturating_sub(stride[axis]))?;
    let input = if let [_, rows, columns] = spatial.shape[..] { [rows, columns] } else { [1, spatial.shape[1]] };
    let output = spatial.window.output;

    // Where PyTorch's padding would cut too much from the end, it cuts nothing, and a slice follows.
    let whole = [0, 1].map(|axis| (input[axis] - 1) * stride[axis] + span[axis]);
    let is_extra_allowed = |axis: usize, extra: usize| extra < stride[axis].max(dilation[axis]);
    let even_extra = |axis: usize| (output[axis] + 2 * cut[axis]).checked_sub(whole[axis]);
    let is_even = (0..2).all(|axis| even_extra(axis).is_some_and(|extra| is_extra_allowed(axis, extra)));
    let padding = if is_even { cut } else { [0, 0] };
    let extra = [0, 1].map(|axis| (output[axis] + cut[axis] + padding[axis]).saturating_sub(whole[axis]));
    if !(0..2).all(|axis| is_extra_allowed(axis, extra[axis])) {
        return Err("has an outputPadding as large as its stride".into());
    }

    let lengths = [spatial.shape[0].to_string(), conv.filters.to_string(), extent(spatial.used(&size))];
    let module = Call::new(spatial.named("nn.ConvTranspose"), lengths)
        .extent("stride", spatial.used(&stride), 1)
        .extent("padding", spatial.used(&padding), 0)
        .extent("output_padding", spatial.used(&extra), 0)
        .extent("groups", &[conv.groups.unwrap_or(1)], 1)
        .flag("bias", conv.bias != Some(false), true)
        .extent("dilation", spatial.used(&dilation), 1);
    let mut line = to.call(step, module, &[], &spatial.input)?;
    if !is_even {
        let ranges = spatial.used(&cut).iter().zip(spatial.used(&output));
        let ranges: String = ranges.map(|(start, length)| format!(", {start}:{}", start + length)).collect();
        line += &format!("[...{ranges}]");
    }
    spatial.finish(vec![line])
}

pub fn pool(step: &Step, axes: Axes, pool: &Pool) -> Lines {
    let spatial = Spatial::new(step, axes, pool.channels_last);
    let pooling =
        step.nodes.iter().find_map(|node| if let Op::Pool { pooling, .. } = node.op { Some(pooling) } else { None });
    let pooling = pooling.expect("the layer pools");
    let Window { size, stride, dilation, before, after, .. } = &spatial.window;
    if pooling != Pooling::Max && *dilation != [1, 1] {
        return Err("averages with dilation".into());
    }
    let ceil = pool.ceil == Some(true);
    let function = spatial.named(if pooling == Pooling::Max { "F.max_pool" } else { "F.avg_pool" });
    let apply = |input: String| {
        Call::new(&function, [input, extent(spatial.used(size))])
            .keyword("stride", (stride != size).then(|| extent(spatial.used(stride))))
            .extent("dilation", spatial.used(dilation), 1)
            .flag("ceil_mode", ceil, false)
    };
    let input = &spatial.input;
    if before == after && (0..2).all(|axis| before[axis] <= size[axis] / 2) {
        let counts_padding = pooling != Pooling::MeanInside || *before == [0, 0];
        let call = apply(input.clone()).extent("padding", spatial.used(before), 0);
        return spatial.finish(vec![call.flag("count_include_pad", counts_padding, true).to_string()]);
    }
    let padded = spatial.pad(input);
    let mut line = match pooling {
        Pooling::Max => apply(padded.keyword("value", Some("-torch.inf")).to_string()).to_string(),
        Pooling::Mean => apply(padded.to_string()).to_string(),
        Pooling::MeanInside => {
            let inside = spatial.pad(&format!("torch.ones_like({input})"));
            format!("{} / {}", apply(padded.to_string()), apply(inside.to_string()))
        }
    };
    if ceil {
        // PyTorch would also keep a window that starts in the padding, since it takes that for input.
        let ranges: String = spatial.used(&spatial.window.output).iter().map(|length| format!(", :{length}")).collect();
        line = format!("({line})[...{ranges}]");
    }
    spatial.finish(vec![line])
}
