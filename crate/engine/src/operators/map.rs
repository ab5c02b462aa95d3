//! A function of each value.

use std::f32::consts::FRAC_1_SQRT_2;

use weightroom_graph::function::Function;
use wide::f32x4;

use super::{Forward, Operator, Pass};
use crate::cpu::simd::{self, constant, each, exp};
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

#[derive(Clone, Copy, Debug)]
pub struct Map(pub Function);

/// Takes what [`apply_slope`] does.
struct MapBackward(Function);

impl<B: Device> Operator<B> for Map {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let function = self.0;
        let output = B::compute(self, &[&inputs[0]], length(&inputs[0]));
        let kept = if slope_follows_from_value(function) { output.clone() } else { inputs[0].clone() };
        Forward::unary(output, move |gradient| B::compute(&MapBackward(function), &[&kept, &gradient], length(&kept)))
    }
}

impl Kernel for Map {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let output = &mut *outputs[0];
        output.copy_from_slice(inputs[0]);
        apply(self.0, output);
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "map",
            reads: &["input"],
            writes: &["output"],
            source: &[EVALUATE, "fn run(at: u32) { output[at] = evaluate(KIND, info.options, input[at]).x; }"],
        };
        let (kind, options) = encode(self.0);
        Launch::threads(SHADER, lengths[0]).constant("KIND", kind).floats("options", options)
    }
}

impl Kernel for MapBackward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let output = &mut *outputs[0];
        output.copy_from_slice(inputs[1]);
        apply_slope(self.0, inputs[0], output);
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "map backward",
            reads: &["kept", "gradient"],
            writes: &["output"],
            source: &[
                EVALUATE,
                "
            fn run(at: u32) {
                let value = kept[at];
                switch KIND {
                    case 1u { output[at] = gradient[at] * (1.0 - value * value); }
                    case 2u { output[at] = gradient[at] * (value * (1.0 - value)); }
                    default { output[at] = gradient[at] * evaluate(KIND, info.options, value).y; }
                }
            }",
            ],
        };
        let (kind, options) = encode(self.0);
        Launch::threads(SHADER, lengths[0]).constant("KIND", kind).floats("options", options)
    }
}

/// Replaces each of `values` with the function of it. The commonest functions have loops of their own.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
pub fn apply(function: Function, values: &mut [f32]) {
    match function {
        Function::Relu => simd::rectify_all(values),
        Function::Tanh => each(values, None, |x, _| tanh(x)),
        Function::Sigmoid => each(values, None, |x, _| sigmoid(x)),
        Function::Affine { factor, offset } => values.iter_mut().for_each(|x| *x = factor * *x + offset),
        Function::Silu => each(values, None, |x, _| x * sigmoid(x)),
        Function::Clip { min, max } => each(values, None, |x, _| clip(x, min, max)[0]),
        Function::HardSigmoid { slope, offset } => each(values, None, |x, _| hard_sigmoid(x, slope, offset)[0]),
        _ => each(values, None, |x, _| evaluate(function, x)[0]),
    }
}

/// Whether the function's slope follows from its value, which is quicker, and which the next operator keeps anyway.
pub fn slope_follows_from_value(function: Function) -> bool {
    matches!(function, Function::Relu | Function::Tanh | Function::Sigmoid | Function::Affine { .. })
}

/// Multiplies each of `gradient` by the function's slope. `kept` is its values if the slope follows from those, and
/// otherwise its inputs.
pub fn apply_slope(function: Function, kept: &[f32], gradient: &mut [f32]) {
    match function {
        Function::Relu => simd::keep_where_positive(gradient, kept),
        Function::Tanh => gradient.iter_mut().zip(kept).for_each(|(gradient, y)| *gradient *= 1.0 - y * y),
        Function::Sigmoid => gradient.iter_mut().zip(kept).for_each(|(gradient, y)| *gradient *= y * (1.0 - y)),
        Function::Affine { factor, .. } => gradient.iter_mut().for_each(|gradient| *gradient *= factor),
        Function::Clip { min, max } => each(gradient, Some(kept), |gradient, x| gradient * clip(x, min, max)[1]),
        Function::HardSigmoid { slope, offset } => {
            each(gradient, Some(kept), |gradient, x| gradient * hard_sigmoid(x, slope, offset)[1]);
        }
        _ => each(gradient, Some(kept), |gradient, x| gradient * evaluate(function, x)[1]),
    }
}

const ZERO: f32x4 = f32x4::ZERO;
const ONE: f32x4 = f32x4::ONE;

/// The value and the slope, by the same formulas as [`EVALUATE`].
#[inline(never)]
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
fn evaluate(function: Function, x: f32x4) -> [f32x4; 2] {
    let splat = f32x4::splat;
    let lanes = |scalar: &dyn Fn(f32) -> f32| f32x4::from(x.to_array().map(scalar));
    let is_positive = x.simd_gt(ZERO);
    match function {
        Function::Relu => [x.simd_lt(ZERO).select(ZERO, x), is_positive.select(ONE, ZERO)],
        Function::Tanh => {
            let y = tanh(x);
            [y, ONE - y * y]
        }
        Function::Sigmoid => {
            let y = sigmoid(x);
            [y, y * (ONE - y)]
        }
        Function::Gelu => {
            let [below, density] = normal(x);
            [x * below, below + x * density]
        }
        Function::GeluTanh => {
            let near = limited(x, &20.0);
            let y = tanh(0.797_884_6 * (near + 0.044_715 * near * near * near));
            let inner_slope = 0.797_884_6 * (ONE + 0.134_145 * near * near);
            [0.5 * x * (ONE + y), 0.5 * (ONE + y + near * (ONE - y * y) * inner_slope)]
        }
        Function::Silu => {
            let y = sigmoid(x);
            [x * y, y * (ONE + x * (ONE - y))]
        }
        Function::Softplus => [lanes(&|x| x.max(0.0) + (-x.abs()).exp().ln_1p()), sigmoid(x)],
        Function::LeakyRelu { slope } => [is_positive.select(x, slope * x), is_positive.select(ONE, splat(slope))],
        Function::Elu { alpha, scale } => {
            let grown = exp(limited(x, &40.0));
            [scale * is_positive.select(x, alpha * (grown - ONE)), scale * is_positive.select(ONE, alpha * grown)]
        }
        Function::HardSigmoid { slope, offset } => hard_sigmoid(x, slope, offset),
        Function::Clip { min, max } => clip(x, min, max),
        Function::Affine { factor, offset } => [factor * x + offset, splat(factor)],
        Function::Power { exponent: 2.0 } => [x * x, 2.0 * x],
        Function::Power { exponent } => [lanes(&|x| x.powf(exponent)), exponent * lanes(&|x| x.powf(exponent - 1.0))],
        Function::Exp => [lanes(&f32::exp); 2],
        Function::Log => [lanes(&f32::ln), ONE / x],
        Function::Abs => [x.abs(), is_positive.select(ONE, ZERO) - x.simd_lt(ZERO).select(ONE, ZERO)],
        Function::Erf => {
            let [below, density] = normal(x / FRAC_1_SQRT_2);
            [2.0 * below - ONE, 2.0 / FRAC_1_SQRT_2 * density]
        }
        Function::Sin => [lanes(&f32::sin), lanes(&f32::cos)],
        Function::Cos => [lanes(&f32::cos), -lanes(&f32::sin)],
        Function::Floor => [x.floor(), ZERO],
        Function::Detach => [x, ZERO],
    }
}

#[inline(always)]
fn limited(x: f32x4, bound: &'static f32) -> f32x4 {
    let high = constant(bound);
    simd::clamp(x, -high, high)
}

#[inline(always)]
fn clip(x: f32x4, min: f32, max: f32) -> [f32x4; 2] {
    let [min, max] = [min, max].map(f32x4::splat);
    [simd::clamp(x, min, max), (x.simd_gt(min) & x.simd_lt(max)).select(ONE, ZERO)]
}

#[inline(always)]
fn hard_sigmoid(x: f32x4, slope: f32, offset: f32) -> [f32x4; 2] {
    let [y, inside] = clip(slope * x + offset, 0.0, 1.0);
    [y, slope * inside]
}

#[inline(always)]
fn tanh(x: f32x4) -> f32x4 {
    let one = constant(&1.0);
    one - constant(&2.0) / (exp(limited(x + x, &40.0)) + one)
}

#[inline(always)]
fn sigmoid(x: f32x4) -> f32x4 {
    // Past this the slope's products would be subnormal, which some processors are very slow with.
    constant(&1.0) / (constant(&1.0) + exp(limited(-x, &40.0)))
}

/// The standard normal's distribution and density, by formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7.
#[inline(always)]
fn normal(x: f32x4) -> [f32x4; 2] {
    let z = limited(x, &9.0).abs() * FRAC_1_SQRT_2;
    let t = ONE / (ONE + 0.327_591_1 * z);
    let bell = x.abs().simd_gt(f32x4::splat(9.0)).select(ZERO, exp(-z * z));
    let terms = [1.061_405_4, -1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6];
    let tail = 0.5 * bell * terms.into_iter().fold(ZERO, |sum, term: f32| (sum + term) * t);
    [x.simd_lt(ZERO).select(tail, ONE - tail), bell * 0.398_942_3]
}

/// The function's case in [`EVALUATE`], and its options.
pub fn encode(function: Function) -> (usize, [f32; 2]) {
    const NONE: [f32; 2] = [0.0; 2];
    match function {
        Function::Relu => (0, NONE),
        Function::Tanh => (1, NONE),
        Function::Sigmoid => (2, NONE),
        Function::Gelu => (3, NONE),
        Function::GeluTanh => (4, NONE),
        Function::Silu => (5, NONE),
        Function::Softplus => (6, NONE),
        Function::LeakyRelu { slope } => (7, [slope, 0.0]),
        Function::Elu { alpha, scale } => (8, [alpha, scale]),
        Function::HardSigmoid { slope, offset } => (9, [slope, offset]),
        Function::Clip { min, max } => (10, [min, max]),
        Function::Affine { factor, offset } => (11, [factor, offset]),
        Function::Power { exponent } => (12, [exponent, 0.0]),
        Function::Exp => (13, NONE),
        Function::Log => (14, NONE),
        Function::Abs => (15, NONE),
        Function::Erf => (16, NONE),
        Function::Sin => (17, NONE),
        Function::Cos => (18, NONE),
        Function::Floor => (19, NONE),
        Function::Detach => (20, NONE),
    }
}

pub const EVALUATE: &str = "
// Some drivers turn an overflow inside exp() or tanh() into NaN.
fn limited(x: f32, bound: f32) -> f32 {
    return select(x, sign(x) * bound, abs(x) > bound);
}

fn clipped(x: f32, low: f32, high: f32) -> vec2f {
    let raised = select(x, low, x < low);
    return vec2f(select(raised, high, raised > high), f32(x > low && high > x));
}

fn safe_tanh(x: f32) -> f32 {
    return 1.0 - 2.0 / (exp(2.0 * limited(x, 20.0)) + 1.0);
}

fn sigmoid(x: f32) -> f32 {
    return 1.0 / (1.0 + exp(-limited(x, 80.0)));
}

fn normal(x: f32) -> vec2f {
    let z = abs(limited(x, 12.0)) * 0.70710678;
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let bell = exp(-z * z);
    let terms = 0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429)));
    let tail = 0.5 * bell * t * terms;
    return vec2f(select(1.0 - tail, tail, x < 0.0), bell * 0.39894228);
}

// pow() is not defined for a base of zero or less.
fn power(x: f32, exponent: f32) -> f32 {
    if exponent == 0.0 { return 1.0; }
    if x == 0.0 && exponent > 0.0 { return 0.0; }
    if exponent != floor(exponent) { return pow(x, exponent); }
    return pow(abs(x), exponent) * select(1.0, sign(x), exponent % 2.0 != 0.0);
}

// The value, then the slope.
fn evaluate(kind: u32, options: array<f32, 2>, x: f32) -> vec2f {
    let a = options[0];
    let b = options[1];
    switch kind {
        case 0u { return vec2f(rectify(vec4f(x)).x, f32(x > 0.0)); }
        case 1u { let y = safe_tanh(x); return vec2f(y, 1.0 - y * y); }
        case 2u { let y = sigmoid(x); return vec2f(y, y * (1.0 - y)); }
        case 3u { let n = normal(x); return vec2f(x * n.x, n.x + x * n.y); }
        case 4u {
            let near = limited(x, 20.0);
            let y = safe_tanh(0.7978846 * (near + 0.044715 * near * near * near));
            let inner_slope = 0.7978846 * (1.0 + 0.134145 * near * near);
            return 0.5 * vec2f(x * (1.0 + y), 1.0 + y + near * (1.0 - y * y) * inner_slope);
        }
        case 5u { let y = sigmoid(x); return vec2f(x * y, y * (1.0 + x * (1.0 - y))); }
        case 6u { return vec2f(rectify(vec4f(x)).x + log(1.0 + exp(-abs(limited(x, 80.0)))), sigmoid(x)); }
        case 7u { return select(vec2f(a * x, a), vec2f(x, 1.0), x > 0.0); }
        case 8u { let grown = exp(limited(x, 40.0)); return b * select(a * vec2f(grown - 1.0, grown), vec2f(x, 1.0), x > 0.0); }
        case 9u { return clipped(a * x + b, 0.0, 1.0) * vec2f(1.0, a); }
        case 10u { return clipped(x, a, b); }
        case 11u { return vec2f(a * x + b, a); }
        case 12u { return vec2f(power(x, a), a * power(x, a - 1.0)); }
        case 13u { return vec2f(exp(x)); }
        case 14u { return vec2f(log(x), 1.0 / x); }
        case 15u { return vec2f(abs(x), sign(x)); }
        case 16u { let n = normal(x * 1.41421356); return vec2f(2.0 * n.x - 1.0, 2.82842712 * n.y); }
        case 17u { return vec2f(sin(x), cos(x)); }
        case 18u { return vec2f(cos(x), -sin(x)); }
        case 19u { return vec2f(floor(x), 0.0); }
        default { return vec2f(x, 0.0); }
    }
}";
