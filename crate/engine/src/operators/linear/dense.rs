//! A dense layer, as three products. Each skips zeros if its left factor has enough of them.

use super::Linear;
use super::{LinearGradients, Wanted};
use crate::LANES;
use crate::cpu::simd;
use crate::cpu::sparse::Lists;
use crate::cpu::tiled::{self, Factors};

/// Both kinds of product give the same sums, so a few rows are enough to choose by.
const SAMPLED_ROWS: usize = 4;

/// The values that are not zero, unless they are so many that a tiled product is faster.
fn sparse(matrix: &[f32], columns: usize, step: usize) -> Option<Lists> {
    let sample = &matrix[..matrix.len().min(SAMPLED_ROWS * columns)];
    let zeros: u32 = sample.iter().map(|&value| u32::from(value == 0.0)).sum();
    (zeros as usize * 3 > sample.len()).then(|| Lists::of_rows(matrix, columns, step))
}

/// The output, and the inputs that are not zero if those were used.
pub fn forward(op: &Linear, input: &[f32], parameters: &[f32]) -> (Vec<f32>, Option<Lists>) {
    let (weights, biases) = parameters.split_at(op.channels * op.width());
    let (mut output, inputs) = product(input, weights, biases, op.filters);
    if op.relu {
        simd::rectify_all(&mut output);
    }
    (output, inputs)
}

pub fn backward(
    op: &Linear,
    input: (&[f32], Option<&Lists>),
    parameters: &[f32],
    gradient: &[f32],
    wanted: Wanted,
) -> LinearGradients<Vec<f32>> {
    LinearGradients {
        input: wanted.input.then(|| input_gradient(op, parameters, gradient)),
        parameters: wanted.parameters.then(|| parameter_gradient(op, input, gradient)),
    }
}

/// `left * right + start`, cut to `kept` columns. `right` is as wide as `start`.
fn product(left: &[f32], right: &[f32], start: &[f32], kept: usize) -> (Vec<f32>, Option<Lists>) {
    let (width, columns) = (start.len(), right.len() / start.len());
    let rows = left.len() / columns;
    let Some(lists) = sparse(left, columns, width) else {
        let mut output = start.repeat(rows);
        tiled::add_product(
            &mut output,
            Factors { values: left, rows: (rows, columns), columns: (columns, 1) },
            right,
            width,
        );
        if kept < width {
            (1..rows).for_each(|row| output.copy_within(row * width..row * width + kept, row * kept));
            output.truncate(rows * kept);
        }
        return (output, None);
    };
    let mut output = Vec::with_capacity(rows * kept + LANES);
    for (row, list) in lists.iter().enumerate() {
        output.extend_from_slice(start);
        list.add_rows(&mut output[row * kept..], right);
        output.truncate((row + 1) * kept);
    }
    (output, Some(lists))
}

fn input_gradient(op: &Linear, parameters: &[f32], gradient: &[f32]) -> Vec<f32> {
    let width = op.channels.next_multiple_of(LANES);
    let mut transposed = vec![0.0; op.filters * width];
    simd::transpose([op.channels, op.filters], (parameters, op.width()), (&mut transposed, width));
    product(gradient, &transposed, &vec![0.0; width], op.channels).0
}

fn parameter_gradient(op: &Linear, (input, lists): (&[f32], Option<&Lists>), gradient: &[f32]) -> Vec<f32> {
    let (width, examples) = (op.width(), gradient.len() / op.filters);
    let mut sums = vec![0.0; op.parameters()];
    let (weights, biases) = sums.split_at_mut(op.channels * width);
    let mut padded = vec![0.0; examples * width];
    for (to, row) in padded.chunks_exact_mut(width).zip(gradient.chunks_exact(op.filters)) {
        to[..op.filters].copy_from_slice(row);
        if op.bias {
            simd::add(biases, to);
        }
    }
    match lists {
        Some(lists) => {
            lists.iter().zip(padded.chunks_exact(width)).for_each(|(list, row)| list.add_to_rows(weights, row))
        }
        None => {
            let transposed = Factors { values: input, rows: (op.channels, 1), columns: (examples, op.channels) };
            tiled::add_product(weights, transposed, &padded, width);
        }
    }
    sums
}
