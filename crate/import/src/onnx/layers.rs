//! Convolutions, pooling, products, norms and reductions.

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::op::{Pooling, Reduction};

use super::call::Call;
use crate::trace::{Affine, Ends, Statistics, Summary, Traced, Value, Window};

const EPSILON: f64 = 1e-5;

/// With the padding that `pads` gives.
fn padded_window(call: &Call, kernel: &[usize]) -> Traced<Window> {
    let size = call.sizes("kernel_shape")?.unwrap_or_else(|| kernel.to_vec());
    let ones = || vec![1; size.len()];
    let pads = call.sizes("pads")?.unwrap_or_else(|| vec![0; 2 * size.len()]);
    let (before, after) = pads.split_at(pads.len() / 2);
    let window = Window {
        stride: call.sizes("strides")?.unwrap_or_else(ones),
        dilation: call.sizes("dilations")?.unwrap_or_else(ones),
        ends: Ends::Given(before.iter().zip(after).map(|(&before, &after)| [before, after]).collect()),
        size,
    };
    window.check(&call.input(0)?)?;
    Ok(window)
}

fn window(call: &Call, kernel: &[usize]) -> Traced<Window> {
    let mut window = padded_window(call, kernel)?;
    match call.text("auto_pad", "NOTSET") {
        "NOTSET" | "VALID" | "" => {}
        "SAME_UPPER" => window.ends = Ends::Same,
        "SAME_LOWER" => {
            let ends = |(axis, &length): (usize, &usize)| {
                let last_start = length.saturating_sub(1) / window.stride[axis] * window.stride[axis];
                let total = (last_start + window.span(axis)).saturating_sub(length);
                [total.div_ceil(2), total / 2]
            };
            window.ends = Ends::Given(call.input(0)?.shape()[2..].iter().enumerate().map(ends).collect());
        }
        other => return call.refuse("padding", other),
    }
    Ok(window)
}

fn kernel_of(weight: &Value) -> Vec<usize> {
    weight.shape().into_iter().skip(2).collect()
}

pub fn conv(call: &mut Call) -> Traced {
    let (weight, bias) = (call.input(1)?, call.optional(2));
    let window = window(call, &kernel_of(&weight))?;
    call.trace.convolve(&call.input(0)?, (&weight, bias.as_ref()), &window, call.count("group", 1)?, None)
}

pub fn conv_transpose(call: &mut Call) -> Traced {
    let (value, weight, bias) = (call.input(0)?, call.input(1)?, call.optional(2));
    let mut window = padded_window(call, &kernel_of(&weight))?;
    let lengths = &value.shape()[2..];
    let mut extra = call.sizes("output_padding")?.unwrap_or_else(|| vec![0; lengths.len()]);
    let auto_pad = call.text("auto_pad", "NOTSET");
    let same = || lengths.iter().zip(&window.stride).map(|(length, &stride)| length.saturating_mul(stride)).collect();
    if let Some(output) = call.sizes("output_shape")?.or_else(|| auto_pad.starts_with("SAME").then(same)) {
        let output = output.get(output.len().wrapping_sub(lengths.len())..).filter(|_| extra.len() == lengths.len());
        let mut ends = Vec::new();
        for (axis, &wanted) in output.ok_or("has an output shape that does not fit its input")?.iter().enumerate() {
            let full = window.spread(axis, lengths[axis]).saturating_add(extra[axis]);
            let cut = full.saturating_sub(wanted);
            extra[axis] += wanted.saturating_sub(full);
            ends.push(if auto_pad == "SAME_UPPER" { [cut / 2, cut.div_ceil(2)] } else { [cut.div_ceil(2), cut / 2] });
        }
        window.ends = Ends::Given(ends);
    }
    call.trace.convolve(&value, (&weight, bias.as_ref()), &window, call.count("group", 1)?, Some(&extra))
}

fn pool(call: &mut Call, pooling: Pooling) -> Traced {
    let window = window(call, &[])?;
    call.trace.pool(&call.input(0)?, &window, pooling, call.flag("ceil_mode"))
}

pub fn max_pool(call: &mut Call) -> Traced {
    pool(call, Pooling::Max)
}

pub fn average_pool(call: &mut Call) -> Traced {
    pool(call, if call.flag("count_include_pad") { Pooling::Mean } else { Pooling::MeanInside })
}

pub fn global_pool(call: &mut Call, reduction: Reduction) -> Traced {
    let value = call.input(0)?;
    call.trace.reduce(&value, &Vec::from_iter(2..value.rank()), reduction, true)
}

pub fn gemm(call: &mut Call) -> Traced {
    let mut operand = |index: usize, flag: &'static str| {
        let value = call.input(index)?;
        if call.flag(flag) { call.trace.move_axis(&value, -1, -2) } else { Ok(value) }
    };
    let (left, right) = (operand(0, "transA")?, operand(1, "transB")?);
    let product = call.trace.matmul(&left, &right)?;
    let product = call.trace.scale(&product, call.float("alpha", 1.0), 0.0)?;
    let beta = call.float("beta", 1.0);
    let Some(bias) = call.optional(2) else { return Ok(product) };
    let bias = call.trace.scale(&bias, beta, 0.0)?;
    call.trace.add_bias(&product, &bias)
}

pub fn softmax(call: &mut Call, log: bool) -> Traced {
    let value = call.input(0)?;
    if call.opset >= 13 {
        return call.trace.softmax(&value, call.axis(-1)?, log);
    }
    // It used to span every axis from `axis` on.
    let (shape, axis) = (value.shape(), call.axis(1)?);
    let rows = call.trace.reshape(&value, &[&shape[..axis], &[count(&shape[axis..])]].concat())?;
    let rows = call.trace.softmax(&rows, axis, log)?;
    call.trace.reshape(&rows, &shape)
}

/// The rate is kept even in a graph that was exported for inference, since the model was made to train with it.
pub fn dropout(call: &mut Call) -> Traced {
    let rate = call.number(1, "ratio", 0.5)?;
    call.trace.dropout(&call.input(0)?, rate)
}

pub fn batch_norm(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let (scale, bias, mean, variance) = (call.input(1)?, call.input(2)?, call.input(3)?, call.input(4)?);
    let affine = Affine { scale: Some(&scale), bias: Some(&bias) };
    let decay = call.float("momentum", if call.from_tensorflow { 0.99 } else { 0.9 });
    // Where it is 0, the statistics have another shape, which is refused.
    call.attribute("spatial");
    if call.flag("training_mode") && !call.trace.depends_on_input(&value) {
        return call.trace.norm_by_own(&value, value.axis(1)?, affine, call.float("epsilon", EPSILON));
    }

    let running = Statistics { mean: &mean, variance: &variance, decay, biased: call.from_tensorflow };
    call.trace.batch_norm(&value, value.axis(1)?, affine, &running, call.float("epsilon", EPSILON))
}

pub fn layer_norm(call: &mut Call, centred: bool) -> Traced {
    let (scale, bias) = (call.optional(1), call.optional(2));
    let affine = Affine { scale: scale.as_ref(), bias: bias.as_ref() };
    call.trace.layer_norm(&call.input(0)?, call.axis(-1)?, affine, call.float("epsilon", EPSILON), centred)
}

fn norm_of_groups(call: &mut Call, groups: usize) -> Traced {
    let (scale, bias) = (call.input(1)?, call.input(2)?);
    let affine = Affine { scale: Some(&scale), bias: Some(&bias) };
    call.trace.group_norm(&call.input(0)?, groups, affine, call.float("epsilon", EPSILON))
}

pub fn group_norm(call: &mut Call) -> Traced {
    norm_of_groups(call, call.count("num_groups", 0)?)
}

pub fn instance_norm(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    norm_of_groups(call, value.shape()[value.axis(1)?])
}

pub fn lp_norm(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let summary = if call.int("p", 2) == 1 { Summary::L1 } else { Summary::L2 };
    let norm = call.trace.summarise(&value, &[call.axis(-1)?], summary, true)?;
    // A vector of zeros stays as it is.
    let norm = call.trace.clip(&norm, f32::MIN_POSITIVE.into(), f64::INFINITY)?;
    call.trace.zip(Kind::Divide, &value, &norm)
}

pub fn local_response_norm(call: &mut Call) -> Traced {
    let size = call.count("size", 1)?.max(1);
    let line = [call.float("alpha", 1e-4) / size as f64, call.float("bias", 1.0)];
    call.trace.local_response_norm(&call.input(0)?, 1, size, line, call.float("beta", 0.75))
}

pub fn reduce(call: &mut Call, summary: Summary) -> Traced {
    let value = call.input(0)?;
    let mut axes = call.integers(1, "axes")?.unwrap_or_default();
    if !call.flag("noop_with_empty_axes") && axes.is_empty() {
        axes = (0..value.rank() as i64).collect();
    }
    let axes = axes.into_iter().map(|axis| value.axis(axis)).collect::<Traced<Vec<usize>>>()?;
    call.trace.summarise(&value, &axes, summary, call.int("keepdims", 1) != 0)
}

pub fn cumulative_sum(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let axis = value.axis(call.number(1, "axis", 0.0)? as i64)?;
    call.trace.running_sum(&value, axis, call.flag("exclusive"), call.flag("reverse"))
}
