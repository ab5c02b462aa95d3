//! The smooth activations, four values at a time. burn's own call a scalar function for each value.

use std::f32::consts::FRAC_1_SQRT_2;

use wide::f32x4;

use super::simd::{self, load, store};
use crate::ops::{Activation, LANES};

const ONE: f32x4 = f32x4::ONE;

/// Unlike `min` and `max`, lets NaN through, so that a diverged run is noticed.
#[inline(always)]
fn limited(x: f32x4, bound: f32) -> f32x4 {
    x.abs().simd_gt(f32x4::splat(bound)).select(f32x4::splat(bound).copysign(x), x)
}

// Each of these gives the value and the slope, by the formulas of activation.wgsl.

#[inline(always)]
fn tanh(x: f32x4) -> [f32x4; 2] {
    let y = ONE - 2.0 / ((2.0 * limited(x, 20.0)).exp() + ONE);
    [y, ONE - y * y]
}

#[inline(always)]
fn sigmoid(x: f32x4) -> [f32x4; 2] {
    // Past this the slope's products would be subnormal, which some processors are very slow with.
    let y = ONE / (ONE + (-limited(x, 40.0)).exp());
    [y, y * (ONE - y)]
}

#[inline(always)]
fn gelu(x: f32x4) -> [f32x4; 2] {
    let z = limited(x, 9.0).abs() * FRAC_1_SQRT_2;
    let t = ONE / (ONE + 0.327_591_1 * z);
    let bell = x.abs().simd_gt(f32x4::splat(9.0)).select(f32x4::ZERO, (-z * z).exp());
    let terms = [1.061_405_4, -1.453_152, 1.421_413_7, -0.284_496_74, 0.254_829_6];
    let tail = 0.5 * bell * terms.into_iter().fold(f32x4::ZERO, |sum, term: f32| (sum + term) * t);
    let below = x.simd_lt(f32x4::ZERO).select(tail, ONE - tail);
    [x * below, below + x * bell * 0.398_942_3]
}

/// Replaces each of `values` with `change` of it and of its like in `others`.
#[inline(always)]
fn each(values: &mut [f32], others: Option<&[f32]>, change: impl Fn(f32x4, f32x4) -> f32x4) {
    let whole = values.len() - values.len() % LANES;
    for at in (0..whole).step_by(LANES) {
        let value = load(values, at);
        store(values, at, change(value, others.map_or(value, |others| load(others, at))));
    }
    for at in whole..values.len() {
        let value = f32x4::splat(values[at]);
        values[at] = change(value, others.map_or(value, |others| f32x4::splat(others[at]))).to_array()[0];
    }
}

pub fn forward(op: Activation, values: &mut [f32]) {
    match op {
        Activation::Relu => simd::rectify_all(values),
        Activation::Tanh => each(values, None, |x, _| tanh(x)[0]),
        Activation::Sigmoid => each(values, None, |x, _| sigmoid(x)[0]),
        Activation::Gelu => each(values, None, |x, _| gelu(x)[0]),
    }
}

pub fn backward(op: Activation, input: &[f32], gradient: &mut [f32]) {
    match op {
        Activation::Relu => simd::keep_where_positive(gradient, input),
        Activation::Tanh => each(gradient, Some(input), |gradient, x| gradient * tanh(x)[1]),
        Activation::Sigmoid => each(gradient, Some(input), |gradient, x| gradient * sigmoid(x)[1]),
        Activation::Gelu => each(gradient, Some(input), |gradient, x| gradient * gelu(x)[1]),
    }
}
