//! A dense layer, as three sparse products.

use super::simd;
use super::sparse::Lists;
use crate::ops::{LANES, Linear};
use crate::{Gradients, Wanted};

/// The output, and the inputs that are not zero.
pub fn forward(op: &Linear, input: &[f32], parameters: &[f32]) -> (Vec<f32>, Lists) {
    let (weights, biases) = parameters.split_at(op.channels * op.width());
    let inputs = Lists::of_rows(input, op.channels, op.width());
    let mut output = products(&inputs, weights, biases, op.filters);
    if op.relu {
        simd::rectify_all(&mut output);
    }
    (output, inputs)
}

pub fn backward(
    op: &Linear,
    inputs: &Lists,
    parameters: &[f32],
    gradient: &[f32],
    wanted: Wanted,
) -> Gradients<Vec<f32>> {
    Gradients {
        input: wanted.input.then(|| input_gradient(op, parameters, gradient)),
        parameters: wanted.parameters.then(|| parameter_gradient(op, inputs, gradient)),
    }
}

/// `rows * matrix + start`, cut to `kept` columns. `matrix` is as wide as `start`.
fn products(rows: &Lists, matrix: &[f32], start: &[f32], kept: usize) -> Vec<f32> {
    let mut output = Vec::with_capacity(rows.iter().len() * kept + LANES);
    for (row, list) in rows.iter().enumerate() {
        output.extend_from_slice(start);
        list.add_rows(&mut output[row * kept..], matrix);
        output.truncate((row + 1) * kept);
    }
    output
}

fn input_gradient(op: &Linear, parameters: &[f32], gradient: &[f32]) -> Vec<f32> {
    let width = op.channels.next_multiple_of(LANES);
    let mut transposed = vec![0.0; op.filters * width];
    simd::transpose([op.channels, op.filters], (parameters, op.width()), (&mut transposed, width));
    products(&Lists::of_rows(gradient, op.filters, width), &transposed, &vec![0.0; width], op.channels)
}

fn parameter_gradient(op: &Linear, inputs: &Lists, gradient: &[f32]) -> Vec<f32> {
    let mut sums = vec![0.0; op.parameters()];
    let (weights, biases) = sums.split_at_mut(op.channels * op.width());
    let mut padded = vec![0.0; op.width()];
    for (list, row) in inputs.iter().zip(gradient.chunks_exact(op.filters)) {
        padded[..op.filters].copy_from_slice(row);
        list.add_to_rows(weights, &padded);
        if op.bias {
            simd::add(biases, &padded);
        }
    }
    sums
}
