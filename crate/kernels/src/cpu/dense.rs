//! A dense layer, as three sparse products.

use std::borrow::Cow;

use super::simd;
use super::sparse::Lists;
use crate::ops::{LANES, Linear};
use crate::{Gradients, Wanted};

pub fn forward(op: &Linear, input: &[f32], parameters: &[f32]) -> Vec<f32> {
    let (weights, biases) = parameters.split_at(op.channels * op.width());
    let mut output = products(input, op.channels, weights, biases, op.filters);
    if op.relu {
        simd::rectify_all(&mut output);
    }
    output
}

pub fn backward(
    op: &Linear,
    input: &[f32],
    parameters: &[f32],
    gradient: &[f32],
    wanted: Wanted,
) -> Gradients<Vec<f32>> {
    Gradients {
        input: wanted.input.then(|| input_gradient(op, parameters, gradient)),
        parameters: wanted.parameters.then(|| parameter_gradient(op, input, gradient)),
    }
}

/// `rows * matrix + start`, cut to `kept` columns. `matrix` is as wide as `start`.
fn products(rows: &[f32], columns: usize, matrix: &[f32], start: &[f32], kept: usize) -> Vec<f32> {
    let lists = Lists::of_rows(rows, columns, start.len());
    let mut output = Vec::with_capacity(rows.len() / columns * kept + LANES);
    for row in 0..rows.len() / columns {
        output.extend_from_slice(start);
        lists.list(row).add_rows(&mut output[row * kept..], matrix);
        output.truncate((row + 1) * kept);
    }
    output
}

fn input_gradient(op: &Linear, parameters: &[f32], gradient: &[f32]) -> Vec<f32> {
    let width = op.channels.next_multiple_of(LANES);
    let mut transposed = vec![0.0; op.filters * width];
    simd::transpose([op.channels, op.filters], (parameters, op.width()), (&mut transposed, width));
    products(gradient, op.filters, &transposed, &vec![0.0; width], op.channels)
}

fn parameter_gradient(op: &Linear, input: &[f32], gradient: &[f32]) -> Vec<f32> {
    let width = op.width();
    let gradient = widen(gradient, op.filters, width);
    let lists = Lists::of_columns(input, op.channels, width);
    let mut sums = vec![0.0; op.parameters()];
    let (weights, biases) = sums.split_at_mut(op.channels * width);
    for (feature, row) in weights.chunks_exact_mut(width).enumerate() {
        lists.list(feature).add_rows(row, &gradient);
    }
    if op.bias {
        gradient.chunks_exact(width).for_each(|row| simd::add(biases, row));
    }
    sums
}

fn widen(matrix: &[f32], columns: usize, width: usize) -> Cow<'_, [f32]> {
    if columns == width {
        return matrix.into();
    }
    let mut wide = vec![0.0; matrix.len() / columns * width];
    for (to, from) in wide.chunks_exact_mut(width).zip(matrix.chunks_exact(columns)) {
        to[..columns].copy_from_slice(from);
    }
    wide.into()
}
