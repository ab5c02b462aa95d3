//! Operators that were applied to tensors directly, as in `x / 255` or `keras.ops.mean(x, 1)`.
//!
//! Keras 3 records each as a class of its own, Keras 2 as a TFOpLambda that names a function, and TensorFlow before
//! 2.4 as a TensorFlowOpLayer that holds a graph's node.

use serde_json::Value;
use weightroom_graph::layers::{Clip, LeakyRelu, Power, Reduce, Reshape};
use weightroom_graph::{Fault, Kind};

use super::Rule;
use super::activation::{self, NEGATE, map_all};
use super::indexing;
use super::masking::NOT;
use super::merge::{join, transposed};
use super::normalization::unit_length;
use super::scaling::affine;
use super::shaping::{permute_to, reshape_to};
use crate::keras::config::{Config, Dialect, function_name, integer, integers, numbers, shape_of};
use crate::keras::network::Argument;
use crate::keras::tensor::{Tensor, Translated, example_axis};
use crate::keras::translator::{Call, Translator};

/// The operator's name as [`function_name`] spells it. `None` for a layer.
pub fn name(config: &Config) -> Option<String> {
    // An .h5 file records no modules, but there only a layer says whether it is trainable.
    let is_keras3_operator = match config.entry["module"].as_str() {
        Some(module) => module.starts_with("keras.src.ops") || module.starts_with("keras.ops"),
        None => config.entry["inbound_nodes"][0]["args"].is_array() && config.options["trainable"].is_null(),
    };
    match config.class {
        "TFOpLambda" | "SlicingOpLambda" => function_name(&config.options["function"]),
        "TensorFlowOpLayer" => function_name(&config.options["node_def"]["op"]),
        _ if is_keras3_operator => function_name(&config.entry["class_name"]),
        _ => None,
    }
}

pub fn rule(name: &str) -> Option<Rule> {
    Some(Rule::One(match name {
        _ if arithmetic_kind(name).is_some() => arithmetic,
        _ if function_kinds(name, Dialect::Keras3).is_some() => function,
        "pow" | "power" => power,
        "clip" | "clipbyvalue" => clip,
        "cast" => cast,
        "softmax" | "logsoftmax" => softmax,
        "l2normalize" => normalize,
        "mean" | "reducemean" | "sum" | "reducesum" | "max" | "amax" | "reducemax" => reduce,
        "min" | "amin" | "reducemin" | "any" | "reduceany" | "all" | "reduceall" => reduce,
        "concat" | "concatenate" | "stack" => concatenate,
        "matmul" => matmul,
        "reshape" => reshape,
        "transpose" => transpose,
        "expanddims" => expand_dims,
        "squeeze" => squeeze,
        "broadcastto" => broadcast,
        "zeroslike" | "oneslike" => filled,
        "getitem" => indexing::get_item,
        "split" => return Some(Rule::Several(indexing::split)),
        _ => return None,
    }))
}

/// An operator's name, after marking its config as read. Its rule looks at every setting that it can have.
fn begin(call: &Call) -> String {
    call.config.read_all();
    name(call.config).unwrap_or_default()
}

/// A setting under any of its `names`: in the config, as a keyword, or as the argument at `position`.
pub fn setting<'a>(call: &'a Call, names: &[&str], position: usize) -> &'a Value {
    let named = names
        .iter()
        .flat_map(|&name| [call.config.options.get(name), call.arguments.keywords.get(name).and_then(Argument::plain)]);
    let positional = call.arguments.positional.get(position).and_then(Argument::plain);
    let constant = call.config.options["constants"].get(position.to_string());
    named.chain([positional, constant]).flatten().find(|value| !value.is_null()).unwrap_or(&Value::Null)
}

/// The only tensor. Operators pass on no mask.
pub fn operand(call: &Call) -> Translated {
    call.config.read_all();
    match call.arguments.tensors()[..] {
        [only] => Ok(only.clone().with_mask(None)),
        _ => Err("takes a setting from another tensor, which is not supported".into()),
    }
}

fn operands(call: &Call) -> Result<[Argument<Tensor>; 2], Fault> {
    let positional = call.arguments.positional.iter().flat_map(Argument::leaves);
    let named = ["x1", "x2", "y", "b", "bias"].iter().filter_map(|name| call.arguments.keywords.get(*name));
    let mut operands: Vec<Argument<Tensor>> = positional.chain(named).cloned().collect();
    for position in [0, 1] {
        if let Some(constant) = call.config.options["constants"].get(position.to_string()) {
            operands.insert(position.min(operands.len()), Argument::Plain(constant.clone()));
        }
    }
    operands.try_into().map_err(|_| "needs two operands".into())
}

/// The layer that combines two operands, and whether it takes them the other way round.
fn arithmetic_kind(name: &str) -> Option<(Kind, bool)> {
    let kind = match name {
        "add" | "addv2" | "biasadd" => Kind::Add,
        "subtract" | "sub" => Kind::Subtract,
        "multiply" | "mul" | "logicaland" => Kind::Multiply,
        "divide" | "truedivide" | "truediv" | "realdiv" => Kind::Divide,
        "maximum" | "logicalor" => Kind::Maximum,
        "minimum" => Kind::Minimum,
        "equal" | "eq" | "notequal" | "ne" => Kind::Equal,
        "greater" | "less" => Kind::Greater,
        _ => return None,
    };
    Some((kind, name == "less"))
}

fn arithmetic(to: &mut Translator, call: &Call) -> Translated {
    let name = begin(call);
    let (kind, is_swapped) = arithmetic_kind(&name).ok_or("is not arithmetic")?;
    let mut operands = operands(call)?;
    if is_swapped {
        operands.reverse();
    }
    if let Some(scaled) = as_scaling(to, &kind, &operands) {
        return scaled;
    }
    let tensors = both_as_tensors(to, call, operands)?;
    let result = to.zip(kind, &tensors)?;
    if matches!(name.as_str(), "notequal" | "ne") { to.map(NOT, &result) } else { Ok(result) }
}

/// Arithmetic with a number, or with one for each feature.
fn as_scaling(to: &mut Translator, kind: &Kind, operands: &[Argument<Tensor>; 2]) -> Option<Translated> {
    let (tensor, constant, is_tensor_first) = match operands {
        [Argument::Tensor(tensor), Argument::Plain(constant)] => (tensor, constant, true),
        [Argument::Plain(constant), Argument::Tensor(tensor)] => (tensor, constant, false),
        _ => return None,
    };
    let values = numbers(constant).filter(|_| shape_of(constant).len() <= 1)?;
    let (factors, offsets) = match (kind, is_tensor_first) {
        (Kind::Add, _) => (vec![1.0], values),
        (Kind::Subtract, true) => (vec![1.0], values.iter().map(|value| -value).collect()),
        (Kind::Subtract, false) => (vec![-1.0], values),
        (Kind::Multiply, _) => (values, vec![0.0]),
        (Kind::Divide, true) => (values.iter().map(|value| value.recip()).collect(), vec![0.0]),
        _ => return None,
    };
    let scaled = affine(to, tensor, &factors, &offsets, tensor.rank().checked_sub(1));
    Some(scaled.map(|scaled| scaled.with_mask(None)))
}

fn both_as_tensors(to: &mut Translator, call: &Call, operands: [Argument<Tensor>; 2]) -> Result<Vec<Tensor>, Fault> {
    let rank = call.input()?.rank();
    let as_tensor = |operand: Argument<Tensor>| match operand {
        Argument::Tensor(tensor) if tensor.rank() == rank => Ok(tensor),
        Argument::Plain(constant) => to.literal(&constant, rank),
        _ => Err("broadcasts across the examples of a batch".into()),
    };
    operands.into_iter().map(as_tensor).collect()
}

fn function_kinds(name: &str, dialect: Dialect) -> Option<Vec<Kind>> {
    let power = |exponent: f64| Kind::Power(Power { exponent });
    Some(vec![match name {
        "identity" | "converttotensor" | "copy" => return Some(Vec::new()),
        "negative" | "neg" => NEGATE,
        "logicalnot" => NOT,
        "abs" | "absolute" => Kind::Abs,
        "square" => power(2.0),
        "sqrt" => power(0.5),
        "rsqrt" => power(-0.5),
        "reciprocal" => power(-1.0),
        "log" => Kind::Log,
        "erf" => Kind::Erf,
        "sin" => Kind::Sin,
        "cos" => Kind::Cos,
        "floor" => Kind::Floor,
        "stopgradient" => Kind::Detach,
        _ => return activation::steps(name, dialect),
    }])
}

fn function(to: &mut Translator, call: &Call) -> Translated {
    let name = begin(call);
    let mut kinds = function_kinds(&name, to.dialect).ok_or("is not a function")?;
    let slope = setting(call, &["negative_slope", "alpha"], 1).as_f64();
    let slope = slope.or(call.config.options["node_def"]["attr"]["alpha"]["f"].as_f64());
    match &mut kinds[..] {
        [Kind::LeakyRelu(LeakyRelu { slope: usual })] => *usual = slope.or(*usual),
        [Kind::Elu(_)] if name == "celu" && slope.is_some_and(|alpha| alpha != 1.0) => {
            return Err("is a CELU whose alpha is not 1, which is not supported".into());
        }
        [Kind::Elu(options)] => options.alpha = slope,
        [kind @ Kind::Gelu] if setting(call, &["approximate"], 1) == true => *kind = Kind::GeluTanh,
        _ => {}
    }
    map_all(to, kinds, &operand(call)?)
}

fn power(to: &mut Translator, call: &Call) -> Translated {
    let input = operand(call)?;
    let [Argument::Tensor(_), Argument::Plain(exponent)] = operands(call)? else {
        return Err("has an exponent that is not a number".into());
    };
    to.map(Kind::Power(Power { exponent: exponent.as_f64().ok_or("has several exponents")? }), &input)
}

fn clip(to: &mut Translator, call: &Call) -> Translated {
    let bound = |value: &Value| match value {
        Value::Null => Ok(None),
        _ => value.as_f64().map(Some).ok_or("has a bound that is not one number"),
    };
    let min = bound(setting(call, &["x_min", "clip_value_min"], 1))?;
    let max = bound(setting(call, &["x_max", "clip_value_max"], 2))?;
    to.map(Kind::Clip(Clip { min, max }), &operand(call)?)
}

/// Every value is a float here, so only a cast to a float leaves it alone for certain.
fn cast(_: &mut Translator, call: &Call) -> Translated {
    let keyword = call.arguments.keywords.get("dtype").and_then(Argument::plain);
    let dtype = keyword.unwrap_or(&call.config.options["dtype"]).as_str().unwrap_or_default();
    if !dtype.contains("float") || call.config.class == "TensorFlowOpLayer" {
        return Err("casts to a type that is not a float, which is not supported".into());
    }
    operand(call)
}

fn axis_or(call: &Call, default: i32) -> i32 {
    integer(setting(call, &["axis"], 1)).unwrap_or(default)
}

fn softmax(to: &mut Translator, call: &Call) -> Translated {
    activation::softmax(to, &operand(call)?, axis_or(call, -1), begin(call) == "logsoftmax")
}

fn axes(call: &Call, input: &Tensor) -> Result<Vec<usize>, Fault> {
    // With no axis, an operator takes in the batch too.
    integers(setting(call, &["axis"], 1)).unwrap_or(vec![0]).into_iter().map(|axis| input.axis(axis)).collect()
}

fn normalize(to: &mut Translator, call: &Call) -> Translated {
    let input = operand(call)?;
    unit_length(to, &input, &axes(call, &input)?)
}

fn reduce(to: &mut Translator, call: &Call) -> Translated {
    let input = operand(call)?;
    if !setting(call, &["initial"], 3).is_null() {
        return Err("has an initial value, which is not supported".into());
    }
    let axes = axes(call, &input)?.into_iter().map(|axis| axis as i32).collect();
    let keeps =
        setting(call, &["keepdims"], 2) == true || call.config.options["node_def"]["attr"]["keep_dims"]["b"] == true;
    let options = Reduce { axes, keep_axes: keeps.then_some(true) };
    match begin(call).trim_start_matches("reduce") {
        "mean" => to.apply(Kind::ReduceMean(options), &[&input]),
        "sum" => to.apply(Kind::ReduceSum(options), &[&input]),
        "max" | "amax" | "any" => to.apply(Kind::ReduceMax(options), &[&input]),
        _ => {
            let negated = to.map(NEGATE, &input)?;
            let largest = to.apply(Kind::ReduceMax(options), &[&negated])?;
            to.map(NEGATE, &largest)
        }
    }
}

fn with_new_axis(to: &mut Translator, input: &Tensor, axis: i32) -> Translated {
    let mut shape = input.shape.clone();
    shape.insert(example_axis(axis, input.rank() + 1)?, 1);
    to.reshape(input, &shape)
}

fn concatenate(to: &mut Translator, call: &Call) -> Translated {
    let axis = axis_or(call, 0);
    let mut inputs = call.inputs();
    if call.arguments.positional.first().is_none_or(|list| list.leaves().len() != inputs.len()) {
        return Err("takes a constant among its inputs, which is not supported".into());
    }
    if begin(call) == "stack" {
        inputs = inputs.iter().map(|input| with_new_axis(to, input, axis)).collect::<Result<_, _>>()?;
    }
    Ok(join(to, &inputs, axis)?.with_mask(None))
}

fn matmul(to: &mut Translator, call: &Call) -> Translated {
    begin(call);
    let mut matrices = both_as_tensors(to, call, operands(call)?)?;
    for (matrix, keywords) in matrices.iter_mut().zip([["transpose_a", "adjoint_a"], ["transpose_b", "adjoint_b"]]) {
        if matrix.rank() < 2 {
            return Err("multiplies across the examples of a batch".into());
        }
        if keywords.iter().any(|keyword| call.is_set(keyword)) {
            *matrix = transposed(matrix);
        }
    }
    to.apply(Kind::Matmul, &[&matrices[0], &matrices[1]])
}

/// The lengths after the batch's.
fn example_shape(call: &Call) -> Result<Vec<i32>, Fault> {
    let lengths = setting(call, &["newshape", "shape"], 1).as_array().and_then(|lengths| lengths.get(1..));
    lengths.and_then(|lengths| integers(&lengths.into())).ok_or_else(|| "has a shape that is not fixed".into())
}

fn reshape(to: &mut Translator, call: &Call) -> Translated {
    reshape_to(to, &operand(call)?, &example_shape(call)?)
}

fn broadcast(to: &mut Translator, call: &Call) -> Translated {
    to.apply(Kind::Repeat(Reshape { shape: example_shape(call)? }), &[&operand(call)?])
}

fn filled(to: &mut Translator, call: &Call) -> Translated {
    to.constant(&operand(call)?.shape, &[f64::from(begin(call) == "oneslike")])
}

fn transpose(_: &mut Translator, call: &Call) -> Translated {
    match integers(setting(call, &["axes", "perm"], 1)).as_deref() {
        Some([0, axes @ ..]) => permute_to(&operand(call)?, axes),
        _ => Err("moves the axis of the batch".into()),
    }
}

fn expand_dims(to: &mut Translator, call: &Call) -> Translated {
    with_new_axis(to, &operand(call)?, axis_or(call, 0))
}

fn squeeze(to: &mut Translator, call: &Call) -> Translated {
    let input = operand(call)?;
    let all = setting(call, &["axis"], 1).is_null();
    let axes = if all { Vec::new() } else { axes(call, &input)? };
    let is_dropped = |axis: usize| if all { input.shape[axis] == 1 } else { axes.contains(&axis) };
    let shape: Vec<usize> = (0..input.rank()).filter(|&axis| !is_dropped(axis)).map(|axis| input.shape[axis]).collect();
    to.reshape(&input, &shape)
}
