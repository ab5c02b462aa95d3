//! The Python for each kind of layer. Those without variables are written here, as expressions.

use super::python::{Call, extent, float, joined, tuple};
use super::{INPUTS, Lines, Operand, Script, Step, modules, windows};
use crate::layers::{Constant, Dropout, GlobalPool, HardSigmoid, Pad, Reduce, Resize, Scale, Slice, Take};
use crate::resampling::{Alignment, Interpolation, PadMode, Resampling};
use crate::window::Axes::{One, Two};
use crate::{Fault, Kind};

impl Operand<'_> {
    /// With axes of length 1 after the batch, so that it broadcasts as one example would.
    pub(super) fn with_rank(&self, rank: usize) -> String {
        match rank.saturating_sub(self.shape.len()) {
            0 => self.text.clone(),
            missing => format!("{}[:{}]", self.text, ", None".repeat(missing)),
        }
    }

    /// PyTorch's number for an axis of one example.
    fn dim(&self, axis: i32) -> usize {
        axis.rem_euclid(self.shape.len().max(1) as i32) as usize + 1
    }

    /// Indexes one dimension, and takes all of those before it.
    fn index(&self, axis: i32, index: &str) -> String {
        format!("{}[{}{index}]", self.text, ":, ".repeat(self.dim(axis)))
    }
}

pub fn write(to: &mut Script, step: &Step) -> Lines {
    let x = step.inputs.first().map_or("", |input| input.text.as_str());
    let function = |name: &str| Call::new(name, [x]);
    let aligned: Vec<String> = step.inputs.iter().map(|input| input.with_rank(step.output.len())).collect();
    let nested = |name: &str| aligned.iter().cloned().reduce(|left, right| format!("{name}({left}, {right})"));
    let line = match &step.layer.kind {
        Kind::Dense(dense) => return modules::dense(to, step, dense),
        Kind::Conv1d(conv) => return windows::convolution(to, step, One, conv),
        Kind::Conv2d(conv) => return windows::convolution(to, step, Two, conv),
        Kind::ConvTranspose1d(conv) => return windows::transposed(to, step, One, conv),
        Kind::ConvTranspose2d(conv) => return windows::transposed(to, step, Two, conv),
        Kind::Depthwise1d(conv) | Kind::Separable1d(conv) => return windows::depthwise(to, step, One, conv),
        Kind::Depthwise2d(conv) | Kind::Separable2d(conv) => return windows::depthwise(to, step, Two, conv),

        Kind::Maxpool1d(pool) | Kind::Avgpool1d(pool) => return windows::pool(step, One, pool),
        Kind::Maxpool2d(pool) | Kind::Avgpool2d(pool) => return windows::pool(step, Two, pool),
        Kind::GlobalAvgpool(pool) => global_pool(step.input(), "mean", pool),
        Kind::GlobalMaxpool(pool) => global_pool(step.input(), "amax", pool),
        Kind::AdaptiveAvgpool(_) => {
            format!("F.adaptive_avg_pool{}d({x}, {})", step.output.len() - 1, extent(&step.output[1..]))
        }
        Kind::ReduceSum(options) => reduce(step.input(), "sum", options),
        Kind::ReduceMean(options) => reduce(step.input(), "mean", options),
        Kind::ReduceMax(options) => reduce(step.input(), "amax", options),

        Kind::Batchnorm(norm) => return modules::batch_norm(to, step, norm),
        Kind::Layernorm(norm) | Kind::Rmsnorm(norm) => return modules::layer_norm(to, step, norm),
        Kind::Groupnorm(norm) => return modules::group_norm(to, step, norm),
        Kind::Dropout(options) => dropout(step.input(), options),

        Kind::Embedding(table) => return modules::embedding(to, step, table),
        Kind::Rnn(cell) => return modules::recurrent(to, step, "nn.RNN", cell),
        Kind::Gru(cell) => return modules::recurrent(to, step, "nn.GRU", cell),
        Kind::Lstm(cell) => return modules::recurrent(to, step, "nn.LSTM", cell),
        Kind::Attention(attention) => return modules::attention(to, step, attention),

        Kind::Relu => format!("F.relu({x})"),
        Kind::Relu6 => format!("F.relu6({x})"),
        Kind::LeakyRelu(options) => {
            function("F.leaky_relu").keyword("negative_slope", options.slope.map(float)).to_string()
        }
        Kind::Prelu(prelu) => return modules::prelu(to, step, prelu),
        Kind::Elu(options) => function("F.elu").keyword("alpha", options.alpha.map(float)).to_string(),
        Kind::Selu => format!("F.selu({x})"),
        Kind::Gelu => format!("F.gelu({x})"),
        Kind::GeluTanh => format!("F.gelu({x}, approximate=\"tanh\")"),
        Kind::Silu => format!("F.silu({x})"),
        Kind::Mish => format!("F.mish({x})"),
        Kind::Tanh => format!("{x}.tanh()"),
        Kind::Sigmoid => format!("{x}.sigmoid()"),
        Kind::HardSigmoid(HardSigmoid { slope: None, offset: None }) => format!("F.hardsigmoid({x})"),
        Kind::HardSigmoid(HardSigmoid { slope, offset }) => {
            format!("({x} * {} + {}).clamp(0, 1)", float(slope.unwrap_or(1.0 / 6.0)), float(offset.unwrap_or(0.5)))
        }
        Kind::HardSwish => format!("F.hardswish({x})"),
        Kind::Softplus => format!("F.softplus({x})"),
        Kind::Softsign => format!("F.softsign({x})"),
        Kind::Softmax(along) => format!("{x}.softmax({})", step.input().dim(along.axis.unwrap_or(-1))),
        Kind::LogSoftmax(along) => format!("{x}.log_softmax({})", step.input().dim(along.axis.unwrap_or(-1))),

        Kind::Scale(Scale { factor, offset }) => {
            let factor = factor.map_or_else(String::new, |factor| format!(" * {}", float(factor)));
            format!("{x}{factor}{}", offset.map_or_else(String::new, |offset| format!(" + {}", float(offset))))
        }
        Kind::Clip(clip) if clip.min.is_none() && clip.max.is_none() => x.into(),
        Kind::Clip(clip) => {
            function("torch.clamp").keyword("min", clip.min.map(float)).keyword("max", clip.max.map(float)).to_string()
        }
        Kind::Power(power) => format!("{x}.pow({})", float(power.exponent)),
        Kind::Exp => format!("{x}.exp()"),
        Kind::Log => format!("{x}.log()"),
        Kind::Abs => format!("{x}.abs()"),
        Kind::Erf => format!("{x}.erf()"),
        Kind::Sin => format!("{x}.sin()"),
        Kind::Cos => format!("{x}.cos()"),
        Kind::Floor => format!("{x}.floor()"),
        Kind::Detach => format!("{x}.detach()"),
        Kind::Identity => x.into(),

        Kind::Add => aligned.join(" + "),
        Kind::Subtract => aligned.join(" - "),
        Kind::Multiply => aligned.join(" * "),
        Kind::Divide => aligned.join(" / "),
        Kind::Average => format!("({}) / {}", aligned.join(" + "), aligned.len()),
        Kind::Maximum => nested("torch.maximum").unwrap_or_default(),
        Kind::Minimum => nested("torch.minimum").unwrap_or_default(),
        Kind::Equal => format!("({}).float()", aligned.join(" == ")),
        Kind::Greater => format!("({}).float()", aligned.join(" > ")),
        Kind::Where => format!("torch.where({} != 0, {}, {})", aligned[0], aligned[1], aligned[2]),
        Kind::Concat(along) => {
            format!("torch.cat([{}], {})", joined(&aligned), step.input().dim(along.axis.unwrap_or(0)))
        }
        Kind::Matmul => aligned.join(" @ "),

        Kind::Flatten if !step.input().shape.is_empty() => format!("{x}.flatten(1)"),
        Kind::Flatten | Kind::Reshape(_) => format!("{x}.reshape({})", with_batch(step.output)),
        Kind::Repeat(_) => format!("{}.expand({})", aligned[0], with_batch(step.output)),
        Kind::Permute(permute) => {
            format!("{x}.permute({})", joined([0].into_iter().chain(permute.order.iter().map(|axis| axis + 1))))
        }
        Kind::Slice(options) => slice(step.input(), options),
        Kind::Take(options) => take(step.input(), options),
        Kind::Pad(options) => return Ok(pad(step.input(), options)),
        Kind::Resize(options) => resize(step, options)?,

        Kind::Variable(table) => return modules::table(to, step, table),
        Kind::Constant(options) => constant(options),
        Kind::Unknown(_) => return Err("is another framework's operator".into()),
    };
    Ok(vec![line])
}

fn with_batch(shape: &[usize]) -> String {
    joined(["-1".into()].into_iter().chain(shape.iter().map(usize::to_string)))
}

fn reduce(input: &Operand, method: &str, options: &Reduce) -> String {
    let mut dims: Vec<usize> = options.axes.iter().map(|&axis| input.dim(axis)).collect();
    dims.sort_unstable();
    dims.dedup();
    if dims.is_empty() {
        return input.text.clone();
    }
    let call = Call::new(format!("{}.{method}", input.text), [extent(&dims)]);
    call.flag("keepdim", options.keep_axes == Some(true), false).to_string()
}

fn global_pool(input: &Operand, method: &str, pool: &GlobalPool) -> String {
    let rank = input.shape.len() as i32;
    let axes = if pool.channels_last == Some(true) { 0..rank - 1 } else { 1..rank };
    reduce(input, method, &Reduce { axes: axes.collect(), keep_axes: pool.keep_axes })
}

fn dropout(input: &Operand, Dropout { rate, shared }: &Dropout) -> String {
    let x = &input.text;
    let rate = float(*rate);
    let Some(shared) = shared else { return format!("F.dropout({x}, {rate}, self.training)") };
    let is_shared = |axis: usize| shared.iter().any(|&given| input.dim(given) == axis + 1);
    let lengths = (0..input.shape.len()).map(|axis| if is_shared(axis) { 1 } else { input.shape[axis] });
    format!("{x} * F.dropout({x}.new_ones(len({x}), {}), {rate}, self.training)", joined(lengths))
}

fn slice(input: &Operand, slice: &Slice) -> String {
    let bound = |bound: Option<i32>| bound.map_or_else(String::new, |bound| bound.to_string());
    let range = format!("{}:{}", bound(slice.start), bound(slice.end));
    match slice.step {
        None | Some(1) => input.index(slice.axis, &range),
        Some(step @ 2..) => input.index(slice.axis, &format!("{range}:{step}")),
        Some(-1) if range == ":" => format!("{}.flip({})", input.text, input.dim(slice.axis)),
        // PyTorch's slices cannot go backwards.
        Some(_) => {
            let positions = slice.positions(input.shape[input.dim(slice.axis) - 1]).unwrap_or_default();
            input.index(slice.axis, &format!("[{}]", joined(positions)))
        }
    }
}

fn take(input: &Operand, take: &Take) -> String {
    let positions = joined(&take.positions);
    input.index(take.axis, &if take.drop_axis == Some(true) { positions } else { format!("[{positions}]") })
}

fn pad(input: &Operand, pad: &Pad) -> Vec<String> {
    let amounts: Vec<i32> = pad.amounts.iter().rev().flatten().copied().collect();
    let call = Call::new("F.pad", [input.text.clone(), tuple(&amounts)]);
    let mode = pad.mode.unwrap_or_default();
    let first = input.shape.len() - pad.amounts.len();
    let lengths = &input.shape[first..];
    let fits = |(ends, &length): (&[i32; 2], &usize)| ends.iter().all(|&end| (0..length as i32).contains(&end));
    let is_usual = first == 1 && (1..=3).contains(&lengths.len()) && pad.amounts.iter().zip(lengths).all(fits);
    let name = match mode {
        PadMode::Constant => return vec![call.keyword("value", pad.value.map(float)).to_string()],
        PadMode::Reflect if is_usual => "\"reflect\"",
        PadMode::Edge if is_usual => "\"replicate\"",
        PadMode::Wrap if is_usual => "\"circular\"",
        // What F.pad cannot do is written as a list of positions for each axis.
        _ => {
            let current = Operand { text: "x".into(), ..input.clone() };
            let pick = |(axis, &[before, after]): (usize, &[i32; 2])| {
                let taps = Resampling::padding(input.shape[axis], before.into(), after.into(), mode).0;
                current.index(axis as i32, &format!("[{}]", joined(taps.iter().flatten().map(|tap| tap.source))))
            };
            return [input.text.clone()].into_iter().chain((first..).zip(&pad.amounts).map(pick)).collect();
        }
    };
    vec![call.keyword("mode", Some(name)).to_string()]
}

fn resize(step: &Step, resize: &Resize) -> Result<String, Fault> {
    let input = step.input();
    let spatial = &step.output[1.min(step.output.len())..];
    if !(1..=2).contains(&spatial.len()) || step.output[0] != input.shape[0] {
        return Err("resizes the first axis, which PyTorch takes for the channels".into());
    }
    let linear = if spatial.len() == 1 { "\"linear\"" } else { "\"bilinear\"" };
    let mode = match (resize.interpolation.unwrap_or_default(), resize.alignment) {
        (Interpolation::Nearest, None | Some(Alignment::Start)) => None,
        (Interpolation::ClosestLater, None | Some(Alignment::HalfPixel)) => Some("\"nearest-exact\""),
        (Interpolation::Linear, None | Some(Alignment::HalfPixel | Alignment::Corners)) => Some(linear),
        _ => return Err("has an interpolation and an alignment that F.interpolate lacks".into()),
    };
    let scales = resize.scales.as_ref().map(|scales| {
        let all = [vec![1.0; spatial.len()], scales.clone()].concat();
        tuple(&all[scales.len()..].iter().map(|&scale| float(scale)).collect::<Vec<_>>())
    });
    let call = Call::new("F.interpolate", [&input.text])
        .keyword("size", scales.is_none().then(|| tuple(spatial)))
        .keyword("scale_factor", scales)
        .keyword("mode", mode)
        .flag("align_corners", resize.alignment == Some(Alignment::Corners), false);
    Ok(call.to_string())
}

fn constant(Constant { shape, values }: &Constant) -> String {
    let lengths = joined([format!("len({INPUTS})")].into_iter().chain(shape.iter().map(usize::to_string)));
    let numbers = joined(values.iter().map(|value| format!("{value:?}")));
    let tensor = format!("torch.tensor([{numbers}], device={INPUTS}.device)");
    match values.len() {
        1 => format!("{tensor}.expand({lengths})"),
        _ => format!("{tensor}.view({}).expand({lengths})", joined(shape)),
    }
}
