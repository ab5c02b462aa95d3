//! The layers that each class of `torch.nn` stands for.

use weightroom_core::shapes::count;
use weightroom_graph::layers::{
    AdaptivePool, Along, Batchnorm, Clip, Conv, Dense, Dropout, Elu, Embedding, GlobalPool, Groupnorm, HardSigmoid,
    Layernorm, LeakyRelu, Pad, Pool, Prelu, Reshape, Resize, Scale,
};
use weightroom_graph::resampling::{Alignment, Interpolation, PadMode};
use weightroom_graph::window::{Axes, Extent, Padding};
use weightroom_graph::{Fault, Kind};

use super::module::Module;

/// A module, and what is known of the example that it gets.
pub struct Call<'a> {
    pub module: &'a Module,
    pub class: &'a str,
    pub shape: Option<&'a [usize]>,
    pub rank: Option<usize>,
    pub has_weight: bool,
    pub has_bias: bool,
}

type Kinds = Result<Vec<Kind>, Fault>;

pub fn translate(call: &Call) -> Kinds {
    let module = call.module;
    Ok(vec![match call.class {
        "Linear" => return linear(call),
        "Conv1d" | "Conv2d" | "ConvTranspose1d" | "ConvTranspose2d" => return convolution(call),
        "Embedding" => embedding(module)?,

        "MaxPool1d" | "MaxPool2d" | "AvgPool1d" | "AvgPool2d" => return pool(call),
        "AdaptiveAvgPool1d" | "AdaptiveAvgPool2d" | "AdaptiveMaxPool1d" | "AdaptiveMaxPool2d" => adaptive_pool(call)?,

        "BatchNorm1d" | "BatchNorm2d" | "SyncBatchNorm" => batch_norm(call)?,
        "LayerNorm" => Kind::Layernorm(layer_norm(call)?),
        "RMSNorm" => Kind::Rmsnorm(Layernorm { bias: None, ..layer_norm(call)? }),
        "GroupNorm" => group_norm(call, module.require("num_groups")?),
        "InstanceNorm1d" | "InstanceNorm2d" if module.get("track_running_stats") == Some(true) => {
            return Err(module.unusable("track_running_stats"));
        }
        "InstanceNorm1d" | "InstanceNorm2d" => group_norm(call, module.require("num_features")?),

        "Dropout" | "Dropout1d" | "Dropout2d" => dropout(call)?,
        "Identity" => return Ok(Vec::new()),
        "Flatten" => return flatten(call),
        "Unflatten" => unflatten(call)?,
        "Upsample" | "UpsamplingNearest2d" | "UpsamplingBilinear2d" => upsample(call)?,
        "ZeroPad1d" | "ZeroPad2d" | "ConstantPad1d" | "ConstantPad2d" => pad(module, PadMode::Constant)?,
        "ReflectionPad1d" | "ReflectionPad2d" => pad(module, PadMode::Reflect)?,
        "ReplicationPad1d" | "ReplicationPad2d" => pad(module, PadMode::Edge)?,
        "CircularPad1d" | "CircularPad2d" => pad(module, PadMode::Wrap)?,

        "Softmax" | "Softmax2d" => Kind::Softmax(along(call)?),
        "LogSoftmax" => Kind::LogSoftmax(along(call)?),
        "PReLU" => Kind::Prelu(Prelu { shape: (module.get("num_parameters") == Some(1)).then(|| vec![1]) }),
        _ => activation(module, call.class)?,
    }])
}

/// The layer for an activation that has no variables.
pub fn activation(module: &Module, class: &str) -> Result<Kind, Fault> {
    Ok(match class {
        "ReLU" => Kind::Relu,
        "ReLU6" => Kind::Relu6,
        "LeakyReLU" => Kind::LeakyRelu(LeakyRelu { slope: module.get("negative_slope") }),
        "ELU" => Kind::Elu(Elu { alpha: module.get("alpha") }),
        "SELU" => Kind::Selu,
        "GELU" if module.get("approximate") == Some("tanh") => Kind::GeluTanh,
        "GELU" => Kind::Gelu,
        "SiLU" => Kind::Silu,
        "Mish" => Kind::Mish,
        "Tanh" => Kind::Tanh,
        "Sigmoid" => Kind::Sigmoid,
        "Hardsigmoid" => Kind::HardSigmoid(HardSigmoid::default()),
        "Hardswish" => Kind::HardSwish,
        "Hardtanh" => Kind::Clip(Clip { min: module.get("min_val"), max: module.get("max_val") }),
        "Softplus" if module.get("beta").is_some_and(|beta: f64| beta != 1.0) => return Err(module.unusable("beta")),
        "Softplus" if module.get("threshold").is_some_and(|limit: f64| limit < 20.0) => {
            return Err(module.unusable("threshold"));
        }
        "Softplus" => Kind::Softplus,
        "Softsign" => Kind::Softsign,
        _ => return Err(format!("is a layer of type {class}, which is not supported")),
    })
}

impl Call<'_> {
    fn axes(&self) -> Axes {
        if self.class.ends_with("1d") { Axes::One } else { Axes::Two }
    }

    fn scale(&self) -> Option<bool> {
        (!self.has_weight).then_some(false)
    }

    fn bias(&self) -> Option<bool> {
        (!self.has_bias).then_some(false)
    }
}

fn linear(call: &Call) -> Kinds {
    let mut dense = Dense { units: call.module.require("out_features")?, bias: call.bias(), last_axis: None };
    let features: Option<usize> = call.module.get("in_features");
    let mut kinds = Vec::new();
    match call.shape {
        // PyTorch code often flattens before it calls the model.
        Some(shape @ [_, .., last]) if features != Some(*last) && features.is_none_or(|it| it == count(shape)) => {
            kinds.push(Kind::Flatten);
        }
        _ => dense.last_axis = call.rank.is_some_and(|rank| rank > 2).then_some(true),
    }
    kinds.push(Kind::Dense(dense));
    Ok(kinds)
}

fn convolution(call: &Call) -> Kinds {
    let module = call.module;
    let mut conv = Conv {
        filters: module.require("out_channels")?,
        kernel: module.extent("kernel_size")?,
        stride: module.extent_unless("stride", 1.into())?,
        bias: call.bias(),
        padding: module.padding()?,
        dilation: module.extent_unless("dilation", 1.into())?,
        groups: module.get("groups").filter(|&groups| groups != 1),
        output_padding: module.extent_unless("output_padding", 0.into())?,
        channels_last: None,
    };
    let mode = match module.get("padding_mode") {
        None | Some("zeros") => None,
        Some("reflect") => Some(PadMode::Reflect),
        Some("replicate") => Some(PadMode::Edge),
        Some("circular") => Some(PadMode::Wrap),
        Some(_) => return Err(module.unusable("padding_mode")),
    };
    let mut kinds = Vec::new();
    if mode.is_some() {
        kinds.push(Kind::Pad(Pad { amounts: padding_amounts(&conv, call.axes())?, mode, value: None }));
        conv.padding = None;
    }
    kinds.push(match call.class {
        "Conv1d" => Kind::Conv1d(conv),
        "Conv2d" => Kind::Conv2d(conv),
        "ConvTranspose1d" => Kind::ConvTranspose1d(conv),
        _ => Kind::ConvTranspose2d(conv),
    });
    Ok(kinds)
}

fn padding_amounts(conv: &Conv, axes: Axes) -> Result<Vec<[i32; 2]>, Fault> {
    let size = conv.kernel.pair(axes, 1)?;
    let dilation = conv.dilation.unwrap_or_default().pair(axes, 1)?;
    let totals = match conv.padding {
        Some(Padding::Each(each)) => each.pair(axes, 0)?.map(|amount| amount * 2),
        Some(_) => [0, 1].map(|axis| size[axis].saturating_sub(1).saturating_mul(dilation[axis])),
        None => [0, 0],
    };
    let totals = if axes == Axes::One { &totals[1..] } else { &totals };
    Ok(totals.iter().map(|total| [(total / 2) as i32, total.div_ceil(2) as i32]).collect())
}

fn embedding(module: &Module) -> Result<Kind, Fault> {
    if module.get::<f64>("max_norm").is_some() {
        return Err(module.unusable("max_norm"));
    }
    if module.get("scale_grad_by_freq") == Some(true) {
        return Err(module.unusable("scale_grad_by_freq"));
    }
    Ok(Kind::Embedding(Embedding {
        tokens: module.require("num_embeddings")?,
        width: module.require("embedding_dim")?,
        padding_token: module.get("padding_idx"),
    }))
}

fn pool_kind(call: &Call, pool: Pool) -> Kind {
    match (call.class.contains("Max"), call.axes()) {
        (true, Axes::One) => Kind::Maxpool1d(pool),
        (true, Axes::Two) => Kind::Maxpool2d(pool),
        (false, Axes::One) => Kind::Avgpool1d(pool),
        (false, Axes::Two) => Kind::Avgpool2d(pool),
    }
}

fn pool(call: &Call) -> Kinds {
    let module = call.module;
    if module.get("return_indices") == Some(true) {
        return Err(module.unusable("return_indices"));
    }
    let size = module.extent("kernel_size")?;
    let mut pool = Pool {
        size,
        stride: module.extent_unless("stride", size)?,
        padding: module.padding()?,
        dilation: module.extent_unless("dilation", 1.into())?,
        ceil: module.get("ceil_mode").filter(|&ceil| ceil),
        ..Pool::default()
    };
    let Some(divisor) = module.get::<f64>("divisor_override") else {
        pool.count_padding = module.get("count_include_pad").filter(|&counts: &bool| !counts && pool.padding.is_some());
        // Both say the same for such a window, and saved runs have it as padding.
        if pool == (Pool { size: Extent::All(2), ceil: Some(true), ..Pool::default() }) {
            pool = Pool { ceil: None, padding: Some(Padding::Same), ..pool };
        }
        return Ok(vec![pool_kind(call, pool)]);
    };
    if pool.ceil.is_some() {
        return Err("has both divisor_override and ceil_mode, which is not supported".into());
    }
    let factor = count(&size.pair(call.axes(), 1)?) as f64 / divisor;
    Ok(vec![pool_kind(call, pool), Kind::Scale(Scale { factor: Some(factor), offset: None })])
}

fn adaptive_pool(call: &Call) -> Result<Kind, Fault> {
    let size = call.module.extent("output_size")?;
    let is_max = call.class.contains("Max");
    let global = GlobalPool { keep_axes: Some(true), channels_last: None };
    match (size, call.shape) {
        // A saved run of such a chain has this layer, and must read the same as a new import.
        (Extent::All(1), Some(&[_, rows, columns])) if rows == columns => {
            Ok(pool_kind(call, Pool { size: rows.into(), ..Pool::default() }))
        }
        (Extent::All(1), _) if is_max => Ok(Kind::GlobalMaxpool(global)),
        (Extent::All(1), _) => Ok(Kind::GlobalAvgpool(global)),
        _ if is_max => Err(call.module.unusable("output_size")),
        _ => Ok(Kind::AdaptiveAvgpool(AdaptivePool { size })),
    }
}

fn batch_norm(call: &Call) -> Result<Kind, Fault> {
    let module = call.module;
    if module.get("track_running_stats") == Some(false) {
        return Err(module.unusable("track_running_stats"));
    }
    Ok(Kind::Batchnorm(Batchnorm {
        epsilon: module.get("eps"),
        momentum: module.get("momentum"),
        cumulative: module.attributes.get("momentum").is_some_and(|momentum| momentum.is_null()).then_some(true),
        scale: call.scale(),
        bias: call.bias(),
        ..Batchnorm::default()
    }))
}

fn layer_norm(call: &Call) -> Result<Layernorm, Fault> {
    let axes = Some(call.module.list("normalized_shape")?.len()).filter(|&axes| axes != 1);
    let epsilon = call.module.get("eps").or(Some(f32::EPSILON.into()));
    Ok(Layernorm { axes, epsilon, scale: call.scale(), bias: call.bias() })
}

fn group_norm(call: &Call, groups: usize) -> Kind {
    Kind::Groupnorm(Groupnorm { groups, epsilon: call.module.get("eps"), scale: call.scale(), bias: call.bias() })
}

fn dropout(call: &Call) -> Result<Kind, Fault> {
    let rank = call.rank.unwrap_or(if call.axes() == Axes::One { 2 } else { 3 });
    let drops_channels = call.class != "Dropout" && rank > 1;
    let shared = drops_channels.then(|| (1..rank as i32).collect());
    Ok(Kind::Dropout(Dropout { rate: call.module.require("p")?, shared }))
}

/// An axis of one example, from one that counts the batch.
fn example_axis(module: &Module, key: &str, default: i32) -> Result<i32, Fault> {
    match module.get(key).unwrap_or(default) {
        0 => Err("works across the examples of a batch".into()),
        axis @ 1.. => Ok(axis - 1),
        axis => Ok(axis),
    }
}

fn along(call: &Call) -> Result<Along, Fault> {
    // Without a dim, PyTorch takes the batch's axis for a sequence, and otherwise the one after it.
    let axis = example_axis(call.module, "dim", if call.rank == Some(2) { 0 } else { 1 })?;
    let is_last = axis == -1 || axis + 1 == call.rank.unwrap_or(1) as i32;
    Ok(Along { axis: (!is_last).then_some(axis) })
}

/// The example's shape, and the position in it of an axis that may count from the end.
fn shape_and_axis(call: &Call, axis: i32) -> Option<(Vec<i32>, usize)> {
    let shape: Vec<i32> = call.shape?.iter().map(|&length| length as i32).collect();
    let position = if axis < 0 { shape.len() as i32 + axis } else { axis };
    let position = usize::try_from(position).ok().filter(|&position| position < shape.len())?;
    Some((shape, position))
}

fn flatten(call: &Call) -> Kinds {
    let first = example_axis(call.module, "start_dim", 1)?;
    let last = example_axis(call.module, "end_dim", -1)?;
    if (first, last) == (0, -1) {
        return Ok(if call.rank == Some(1) { Vec::new() } else { vec![Kind::Flatten] });
    }
    // Until the data is known, the shape is only a stand-in.
    let mut joined = vec![-1];
    if let (Some((shape, first)), Some((_, last))) = (shape_and_axis(call, first), shape_and_axis(call, last)) {
        joined = [&shape[..first], &joined, &shape[last + 1..]].concat();
    }
    Ok(vec![Kind::Reshape(Reshape { shape: joined })])
}

fn unflatten(call: &Call) -> Result<Kind, Fault> {
    let mut parts = call.module.list("unflattened_size")?;
    if let Some((shape, axis)) = shape_and_axis(call, example_axis(call.module, "dim", 1)?) {
        parts = [&shape[..axis], &parts, &shape[axis + 1..]].concat();
    }
    Ok(Kind::Reshape(Reshape { shape: parts }))
}

fn upsample(call: &Call) -> Result<Kind, Fault> {
    let module = call.module;
    let axes = call.rank.unwrap_or(3).saturating_sub(1);
    let (interpolation, alignment) = match module.get("mode") {
        Some("nearest") => (None, None),
        Some("nearest-exact") => (Some(Interpolation::ClosestLater), Some(Alignment::HalfPixel)),
        Some("linear" | "bilinear") => {
            (Some(Interpolation::Linear), (module.get("align_corners") == Some(true)).then_some(Alignment::Corners))
        }
        _ => return Err(module.unusable("mode")),
    };
    if module.get("recompute_scale_factor") == Some(true) {
        return Err(module.unusable("recompute_scale_factor"));
    }
    let scales = module.get("scale_factor").or_else(|| Some(vec![module.get("scale_factor")?; axes]));
    let size = module.get("size").or_else(|| Some(vec![module.get("size")?; axes]));
    Ok(Kind::Resize(Resize { scales, size, interpolation, alignment }))
}

/// PyTorch lists the last axis first.
fn pad(module: &Module, mode: PadMode) -> Result<Kind, Fault> {
    let amounts = module.list("padding")?.as_chunks().0.iter().rev().copied().collect();
    let value = module.get("value").filter(|&value: &f64| value != 0.0);
    Ok(Kind::Pad(Pad { amounts, mode: (mode != PadMode::Constant).then_some(mode), value }))
}
