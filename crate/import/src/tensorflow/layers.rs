//! Convolutions, pooling, products, norms and reductions.

use weightroom_graph::Kind;
use weightroom_graph::layers::{Dropout, Elu, LeakyRelu};
use weightroom_graph::op::Pooling;

use super::call::Call;
use super::graph::Port;
use super::patterns::{self, Pattern};
use crate::trace::{Affine, Ends, Statistics, Summary, Trace, Traced, Value, Window, lengths};

/// Keras's and `tf.layers`'s, for a graph that no longer has the nodes that would say.
const USUAL_DECAY: f64 = 0.99;

/// The rows and columns of a list that has an entry for each axis of an image. The others must be `idle`.
fn spatial<T: Copy + PartialEq>(call: &Call, list: &[T], idle: T) -> Traced<Vec<T>> {
    match (list, call.has_channels_first()) {
        ([], _) => Ok(vec![idle; 2]),
        (&[batch, rows, columns, channels], false) | (&[batch, channels, rows, columns], true)
            if [batch, channels] == [idle; 2] =>
        {
            Ok(vec![rows, columns])
        }
        _ => call.refuse("a window along the batch or the channels"),
    }
}

fn window(call: &Call, size: Vec<usize>) -> Traced<Window> {
    let ends = match call.text("padding") {
        "SAME" => Ends::Same,
        _ => Ends::Given(spatial(call, lengths(call.ints("explicit_paddings"))?.as_chunks().0, [0, 0])?),
    };
    let stride = spatial(call, &lengths(call.ints("strides"))?, 1)?;
    Ok(Window { size, stride, dilation: spatial(call, &lengths(call.ints("dilations"))?, 1)?, ends })
}

pub fn conv(call: &mut Call, is_depthwise: bool) -> Traced {
    let mut kernel = call.input(1)?;
    let [rows, columns, mut inputs, filters] = kernel.shape()[..] else {
        return Err("needs a kernel of four axes".into());
    };
    if is_depthwise {
        kernel = call.trace.reshape(&kernel, &[rows, columns, 1, inputs * filters])?;
        inputs = 1;
    }
    let weight = call.trace.transpose(&kernel, &[3, 2, 0, 1])?;
    let window = window(call, vec![rows, columns])?;
    let result = call.on_image(&call.input(0)?, &|trace, image| {
        trace.convolve(image, (&weight, None), &window, image.shape()[1] / inputs.max(1), None)
    })?;
    with_fused(call, result)
}

/// It is written as the gradient of the convolution that would undo it.
pub fn conv_transpose(call: &mut Call) -> Traced {
    let mut wanted = call.sizes(0)?;
    if wanted.len() == 4 {
        wanted = wanted[if call.has_channels_first() { 2..4 } else { 1..3 }].to_vec();
    }
    let weight = call.trace.transpose(&call.input(1)?, &[3, 2, 0, 1])?;
    let forward = window(call, weight.shape()[2..].to_vec())?;
    call.on_image(&call.input(2)?, &|trace, image| {
        forward.check(image)?;
        let (mut ends, mut extra) = (Vec::new(), Vec::new());
        for (axis, (&length, &wanted)) in image.shape()[2..].iter().zip(&wanted).enumerate() {
            let full = forward.spread(axis, length);
            let cut = full.saturating_sub(wanted);
            let before = if let Ends::Given(given) = &forward.ends { given[axis][0] } else { cut / 2 };
            ends.push([before, cut.saturating_sub(before)]);
            extra.push((wanted + before).saturating_sub(full));
        }
        trace.convolve(image, (&weight, None), &Window { ends: Ends::Given(ends), ..forward.clone() }, 1, Some(&extra))
    })
}

pub fn pool(call: &mut Call, pooling: Pooling) -> Traced {
    let window = window(call, spatial(call, &lengths(call.ints("ksize"))?, 1)?)?;
    call.on_image(&call.input(0)?, &|trace, image| trace.pool(image, &window, pooling, false))
}

pub fn matmul(call: &mut Call) -> Traced {
    let mut operand = |index: usize, flags: [&str; 2]| {
        let value = call.input(index)?;
        if flags.iter().any(|flag| call.flag(flag)) { call.trace.move_axis(&value, -1, -2) } else { Ok(value) }
    };
    let (left, right) = (operand(0, ["transpose_a", "adj_x"])?, operand(1, ["transpose_b", "adj_y"])?);
    let product = call.trace.matmul(&left, &right)?;
    with_fused(call, product)
}

/// `index` is that of the bias among the inputs.
pub fn add_bias(call: &mut Call, value: &Value, index: usize) -> Traced {
    let spare_axes = if call.has_channels_first() { value.rank() as i64 - 2 } else { 0 };
    let bias = call.trace.unsqueeze(&call.input(index)?, &Vec::from_iter(1..=spare_axes))?;
    call.trace.add_bias(value, &bias)
}

/// The bias and the activation that TensorFlow.js's converter folds into a product.
fn with_fused(call: &mut Call, mut value: Value) -> Traced {
    for name in call.node.list("fused_ops").into_iter().flat_map(|list| &list.s) {
        value = match &name.to_ascii_lowercase()[..] {
            b"biasadd" => add_bias(call, &value, 2)?,
            b"prelu" => call.trace.prelu(&value, &call.input(call.inputs.len() - 1)?)?,
            b"noop" => value,
            b"relu" => call.trace.map(Kind::Relu, &value)?,
            b"relu6" => call.trace.map(Kind::Relu6, &value)?,
            b"elu" => call.trace.map(Kind::Elu(Elu::default()), &value)?,
            b"sigmoid" => call.trace.map(Kind::Sigmoid, &value)?,
            b"tanh" => call.trace.map(Kind::Tanh, &value)?,
            b"leakyrelu" => {
                let slope = Some(call.float("leakyrelu_alpha", 0.2));
                call.trace.map(Kind::LeakyRelu(LeakyRelu { slope }), &value)?
            }
            _ => return call.refuse(&format!("a fused {}", String::from_utf8_lossy(name))),
        };
    }
    Ok(value)
}

pub fn softmax(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    call.trace.softmax(&value, value.axis(-1)?, call.node.op == "LogSoftmax")
}

pub fn reduce(call: &mut Call, summary: Summary) -> Traced {
    let axes = call.axes(1)?;
    call.trace.summarise(&call.input(0)?, &axes, summary, call.flag("keep_dims"))
}

pub fn cumulative_sum(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let axis = value.axis(call.number(1)? as i64)?;
    call.trace.running_sum(&value, axis, call.flag("exclusive"), call.flag("reverse"))
}

pub fn local_response_norm(call: &mut Call) -> Traced {
    let size = 2 * call.int("depth_radius", 5).clamp(0, 1 << 20) as usize + 1;
    let line = [call.float("alpha", 1.0), call.float("bias", 1.0)];
    call.trace.local_response_norm(&call.input(0)?, -1, size, line, call.float("beta", 0.5))
}

/// `value` gives each of the pattern's inputs.
pub fn pattern(trace: &mut Trace, name: &str, pattern: &Pattern, value: &dyn Fn(Port) -> Value) -> Traced {
    match pattern {
        Pattern::Dropout(dropout) => self::dropout(trace, name, dropout, value),
        Pattern::BatchNorm(norm) => batch_norm(trace, norm, value),
    }
}

fn dropout(trace: &mut Trace, name: &str, dropout: &patterns::Dropout, value: &dyn Fn(Port) -> Value) -> Traced {
    let input = value(dropout.input);
    if lengths(&trace.integers(&value(dropout.noise))?)? != input.shape() {
        trace.warn(format!("\"{name}\" drops whole channels or steps. Here it drops single values."));
    }
    let Some(rate) = dropout.rate else {
        trace.warn("The rate of dropout was fed at each step, so the file lacks it. It is 0 until you set it.");
        return trace.map(Kind::Dropout(Dropout::default()), &input);
    };
    trace.dropout(&input, rate)
}

fn batch_norm(trace: &mut Trace, norm: &patterns::BatchNorm, value: &dyn Fn(Port) -> Value) -> Traced {
    let input = value(norm.input);
    let (scale, bias) = (norm.scale.map(value), norm.bias.map(value));
    let affine = Affine { scale: scale.as_ref(), bias: bias.as_ref() };
    let axis = input.axis(if norm.channels_first { 1 } else { -1 })?;
    let Some([mean, variance]) = norm.running.map(|running| running.map(value)) else {
        return trace.norm_by_own(&input, axis, affine, norm.epsilon);
    };
    if norm.is_held {
        return trace.norm_by(&input, axis, affine, [&mean, &variance], norm.epsilon);
    }
    let decay = norm.rate.map_or(USUAL_DECAY, |rate| 1.0 - rate);
    let running = Statistics { mean: &mean, variance: &variance, decay, biased: !norm.is_fused };
    trace.batch_norm(&input, axis, affine, &running, norm.epsilon)
}
