//! Operators that work value by value.

use weightroom_graph::Kind;
use weightroom_graph::layers::{Elu, HardSigmoid, LeakyRelu};

use super::call::Call;
use super::operators::Operator;
use super::proto::dtype;
use crate::trace::{Element, Traced, unless};

const SELU_ALPHA: f64 = 1.673_263_2;
const SELU_GAMMA: f64 = 1.050_701;

pub fn map(call: &mut Call, kind: Kind) -> Traced {
    call.trace.map(kind, &call.input(0)?)
}

pub fn fold(call: &mut Call, kind: Kind) -> Traced {
    let inputs = call.all_inputs()?;
    inputs[1..].iter().try_fold(inputs[0].clone(), |total, input| call.trace.zip(kind.clone(), &total, input))
}

pub fn mean(call: &mut Call) -> Traced {
    let sum = fold(call, Kind::Add)?;
    call.trace.scale(&sum, 1.0 / call.inputs.len() as f64, 0.0)
}

pub fn less(call: &mut Call) -> Traced {
    call.trace.zip(Kind::Greater, &call.input(1)?, &call.input(0)?)
}

pub fn negated(call: &mut Call, operator: Operator) -> Traced {
    let opposite = operator(call)?;
    call.trace.not(&opposite)
}

pub fn cast(call: &mut Call) -> Traced {
    call.trace.cast(&call.input(0)?, Element::of(dtype(call.int("to", 0))?))
}

pub fn clip(call: &mut Call) -> Traced {
    let min = call.number(1, "min", f64::NEG_INFINITY)?;
    let max = call.number(2, "max", f64::INFINITY)?;
    call.trace.clip(&call.input(0)?, min, max)
}

pub fn modulo(call: &mut Call) -> Traced {
    call.trace.remainder(&call.input(0)?, &call.input(1)?, call.flag("fmod"))
}

pub fn leaky_relu(call: &mut Call) -> Traced {
    map(call, Kind::LeakyRelu(LeakyRelu { slope: unless(0.01, call.float("alpha", 0.01)) }))
}

pub fn elu(call: &mut Call) -> Traced {
    map(call, Kind::Elu(Elu { alpha: unless(1.0, call.float("alpha", 1.0)) }))
}

pub fn selu(call: &mut Call) -> Traced {
    let (alpha, gamma) = (call.float("alpha", SELU_ALPHA), call.float("gamma", SELU_GAMMA));
    if (alpha - SELU_ALPHA).abs().max((gamma - SELU_GAMMA).abs()) < 1e-6 {
        return map(call, Kind::Selu);
    }
    let bent = map(call, Kind::Elu(Elu { alpha: Some(alpha) }))?;
    call.trace.scale(&bent, gamma, 0.0)
}

pub fn celu(call: &mut Call) -> Traced {
    let alpha = call.float("alpha", 1.0);
    let shrunk = call.trace.scale(&call.input(0)?, 1.0 / alpha, 0.0)?;
    let bent = call.trace.map(Kind::Elu(Elu::default()), &shrunk)?;
    call.trace.scale(&bent, alpha, 0.0)
}

pub fn gelu(call: &mut Call) -> Traced {
    map(call, if call.text("approximate", "none") == "tanh" { Kind::GeluTanh } else { Kind::Gelu })
}

pub fn hard_sigmoid(call: &mut Call) -> Traced {
    let slope = Some(call.float("alpha", 0.2)).filter(|slope| (slope - 1.0 / 6.0).abs() > 1e-7);
    map(call, Kind::HardSigmoid(HardSigmoid { slope, offset: unless(0.5, call.float("beta", 0.5)) }))
}

pub fn swish(call: &mut Call) -> Traced {
    let input = call.input(0)?;
    let scaled = call.trace.scale(&input, call.float("alpha", 1.0), 0.0)?;
    let gate = call.trace.map(Kind::Sigmoid, &scaled)?;
    call.trace.zip(Kind::Multiply, &input, &gate)
}
