//! Activations, by name and as layers.

use serde_json::Value;
use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{Along, Clip, Elu, HardSigmoid, LeakyRelu, Prelu, Scale};

use super::masking::note_unused_mask;
use crate::keras::config::{Config, Dialect, function_name, integers};
use crate::keras::store::Key;
use crate::keras::tensor::{Tensor, Translated, permuted};
use crate::keras::translator::{Binding, Call, Translator};
use crate::view::Move;

pub const NEGATE: Kind = Kind::Scale(Scale { factor: Some(-1.0), offset: None });
/// That of Keras 2's and TensorFlow.js's hard sigmoid. Keras 3 has 1/6, as we do.
const STEEP_SLOPE: f64 = 0.2;

/// The layers that compute a function of one value, which is named as [`function_name`] names it.
pub fn steps(name: &str, dialect: Dialect) -> Option<Vec<Kind>> {
    Some(vec![match name {
        "linear" => return Some(Vec::new()),
        "relu" => Kind::Relu,
        "relu6" => Kind::Relu6,
        "leakyrelu" => Kind::LeakyRelu(LeakyRelu { slope: Some(0.2) }),
        "elu" | "celu" => Kind::Elu(Elu::default()),
        "selu" => Kind::Selu,
        "gelu" => Kind::Gelu,
        "gelunew" => Kind::GeluTanh,
        "silu" | "swish" => Kind::Silu,
        "mish" => Kind::Mish,
        "tanh" => Kind::Tanh,
        "sigmoid" => Kind::Sigmoid,
        "hardsigmoid" => {
            Kind::HardSigmoid(HardSigmoid { slope: (dialect != Dialect::Keras3).then_some(STEEP_SLOPE), offset: None })
        }
        "hardsilu" | "hardswish" => Kind::HardSwish,
        "hardtanh" => Kind::Clip(Clip { min: Some(-1.0), max: Some(1.0) }),
        "softplus" => Kind::Softplus,
        "softsign" => Kind::Softsign,
        "exponential" | "exp" => Kind::Exp,
        "logsigmoid" => return Some(vec![NEGATE, Kind::Softplus, NEGATE]),
        _ => return None,
    }])
}

pub fn map_all(to: &mut Translator, kinds: Vec<Kind>, input: &Tensor) -> Translated {
    kinds.into_iter().try_fold(input.clone(), |value, kind| to.map(kind, &value))
}

/// Applies the `activation` option of a layer.
pub fn activate(to: &mut Translator, config: &Config, input: &Tensor) -> Translated {
    let activation = config.get("activation");
    let name = function_name(activation).unwrap_or_else(|| "linear".into());
    let serialised = Config::new(activation);
    if !serialised.is_built_in() && !is_keras_function(activation) {
        return Err("has an activation whose code is not in the file".into());
    }
    match name.as_str() {
        _ if serialised.options.is_object() && serialised.class != "__lambda__" => layer(to, &serialised, input),
        "softmax" | "softmaxv2" => softmax(to, input, -1, false),
        "logsoftmax" | "logsoftmaxv2" => softmax(to, input, -1, true),
        _ => map_all(to, steps(&name, to.dialect).ok_or_else(|| config.unusable("activation"))?, input),
    }
}

/// Keras 3 files some of its own functions under `builtins`, as it does a user's.
fn is_keras_function(activation: &Value) -> bool {
    activation["module"] == "builtins" && !activation["registered_name"].as_str().is_some_and(|name| name.contains('>'))
}

pub fn softmax(to: &mut Translator, input: &Tensor, axis: i32, log: bool) -> Translated {
    let axis = input.axis(axis)?;
    let along = Along { axis: (axis + 1 != input.rank()).then_some(axis as i32) };
    let kind = if log { Kind::LogSoftmax(along) } else { Kind::Softmax(along) };
    Ok(to.apply(kind, &[input])?.with_mask(input.mask))
}

pub fn named(to: &mut Translator, call: &Call) -> Translated {
    activate(to, call.config, call.input()?)
}

pub fn of_layer(to: &mut Translator, call: &Call) -> Translated {
    if call.config.class == "Softmax" {
        note_unused_mask(to, call);
    }
    layer(to, call.config, call.input()?)
}

fn layer(to: &mut Translator, config: &Config, input: &Tensor) -> Translated {
    match config.class {
        "ReLU" => {
            let slope = config.number("negative_slope").unwrap_or(0.0);
            relu(to, input, slope, config.number("threshold").unwrap_or(0.0), config.number("max_value"))
        }
        "ThresholdedReLU" => relu(to, input, 0.0, config.number("theta").unwrap_or(1.0), None),
        "LeakyReLU" => {
            let slope = config.number("negative_slope").or(config.number("alpha")).unwrap_or(0.3);
            to.map(Kind::LeakyRelu(LeakyRelu { slope: Some(slope) }), input)
        }
        "ELU" => to.map(Kind::Elu(Elu { alpha: config.number("alpha").filter(|&alpha| alpha != 1.0) }), input),
        "Softmax" => match integers(config.get("axis")).as_deref() {
            None => softmax(to, input, -1, false),
            Some(&[axis]) => softmax(to, input, axis, false),
            Some(_) => Err(config.unusable("axis")),
        },
        "Activation" => activate(to, config, input),
        class => Err(format!("has the activation {class}, which is not supported")),
    }
}

/// Above the threshold it is the input, up to the maximum. Below, it is `slope * (input - threshold)`.
fn relu(to: &mut Translator, input: &Tensor, slope: f64, threshold: f64, max: Option<f64>) -> Translated {
    let cap = max.map(|max| Kind::Clip(Clip { min: None, max: Some(max) }));
    if threshold == 0.0 {
        let kinds = match (slope, max) {
            (0.0, Some(6.0)) => vec![Kind::Relu6],
            (0.0, _) => [Kind::Relu].into_iter().chain(cap).collect(),
            _ => [Kind::LeakyRelu(LeakyRelu { slope: Some(slope) })].into_iter().chain(cap).collect(),
        };
        return map_all(to, kinds, input);
    }
    let limit = to.constant(&[], &[threshold])?;
    let is_above = to.step(Kind::Greater, &[input.place, limit.place])?;
    let above = map_all(to, cap.into_iter().collect(), input)?;
    let below = to.map(Kind::Scale(Scale { factor: Some(slope), offset: Some(-slope * threshold) }), input)?;
    Ok(Tensor { place: to.step(Kind::Where, &[is_above, above.place, below.place])?, ..input.clone() })
}

pub fn prelu(to: &mut Translator, call: &Call) -> Translated {
    let mut input = call.input()?.clone();
    if input.flattened.is_some() || call.site.is_repeated {
        input = to.as_in_keras(&input)?;
    }
    let mut slopes = input.shape.clone();
    for axis in integers(call.config.get("shared_axes")).unwrap_or_default() {
        slopes[input.axis(axis)?] = 1;
    }
    let is_vector = slopes.iter().filter(|&&length| length > 1).count() <= 1;
    let step = if is_vector { Move::Reshape(vec![count(&slopes)]) } else { Move::Permute(input.order.clone()) };
    let kind = Kind::Prelu(Prelu { shape: Some(permuted(&slopes, &input.order)) });
    let place = to.weighted(call, kind, &[input.place], &[Binding::new("weight", Key::new(&["alpha"], 0), [step])])?;
    Ok(Tensor { place, ..input })
}
