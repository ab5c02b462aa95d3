//! A dense layer, as three products. Each skips zeros if its left factor has enough of them. Results start as zeros.

use std::borrow::Cow;

use super::Linear;
use crate::LANES;
use crate::cpu::simd;
use crate::cpu::sparse::Lists;
use crate::cpu::tiled::{self, Factors};

/// Both kinds of product give the same sums, so a few rows are enough to choose by.
const SAMPLED_ROWS: usize = 4;
/// From this width, listing the inputs again by column costs less than adding to the weights' gradient in memory.
const WIDE: usize = 64;

/// Whether skipping zeros is faster than a tiled product.
fn is_sparse(matrix: &[f32], columns: usize) -> bool {
    let sample = &matrix[..matrix.len().min(SAMPLED_ROWS * columns)];
    let zeros: u32 = sample.iter().map(|&value| u32::from(value == 0.0)).sum();
    zeros as usize * 5 > sample.len() * 3
}

#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
fn add_sparse_product(sums: &mut [f32], left: &Lists, right: &[f32], width: usize) {
    for (list, row) in left.iter().zip(sums.chunks_exact_mut(width)) {
        list.add_rows(row, right);
    }
}

/// Returns the inputs that are not zero, if those were used.
pub fn forward(op: &Linear, input: &[f32], parameters: &[f32], output: &mut [f32]) -> Option<Lists> {
    let (weights, biases) = parameters.split_at(op.channels * op.width());
    let nonzero = product(input, weights, biases, output);
    if op.relu {
        simd::rectify_all(output);
    }
    nonzero
}

/// `left * right + start`. `right` is as wide as `start`, which is the width of `result` in whole vectors.
fn product(left: &[f32], right: &[f32], start: &[f32], result: &mut [f32]) -> Option<Lists> {
    let width = start.len();
    let depth = right.len() / width;
    let rows = left.len() / depth;
    let kept = result.len() / rows;
    let mut padded = vec![0.0; if kept < width { rows * width } else { 0 }];
    let sums = if kept < width { &mut padded } else { &mut *result };
    sums.chunks_exact_mut(width).for_each(|row| row.copy_from_slice(start));

    let nonzero = is_sparse(left, depth).then(|| Lists::of_rows(left, depth, width));
    match &nonzero {
        Some(lists) => add_sparse_product(sums, lists, right, width),
        None => {
            tiled::add_product(sums, Factors { values: left, rows: (rows, depth), columns: (depth, 1) }, right, width)
        }
    }
    if kept < width {
        simd::copy_rows(kept, (&padded, width), (result, kept));
    }
    nonzero
}

pub fn input_gradient(op: &Linear, parameters: &[f32], gradient: &[f32], result: &mut [f32]) {
    let width = op.channels.next_multiple_of(LANES);
    let mut transposed = vec![0.0; op.filters * width];
    simd::transpose([op.channels, op.filters], (parameters, op.width()), (&mut transposed, width));
    product(gradient, &transposed, &vec![0.0; width], result);
}

#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
pub fn weight_gradient(op: &Linear, (input, nonzero): (&[f32], Option<&Lists>), gradient: &[f32], result: &mut [f32]) {
    let (width, examples) = (op.width(), gradient.len() / op.filters);
    let mut padded = Vec::new();
    if op.filters < width {
        padded.resize(examples * width, 0.0);
        simd::copy_rows(op.filters, (gradient, op.filters), (&mut padded, width));
    }
    let gradient = if op.filters < width { &padded } else { gradient };
    if !is_sparse(input, op.channels) {
        let transposed = Factors { values: input, rows: (op.channels, 1), columns: (examples, op.channels) };
        return tiled::add_product(result, transposed, gradient, width);
    }
    if width >= WIDE {
        return add_sparse_product(result, &Lists::of_columns(input, op.channels, width), gradient, width);
    }
    let lists = nonzero.map_or_else(|| Cow::Owned(Lists::of_rows(input, op.channels, width)), Cow::Borrowed);
    for (list, row) in lists.iter().zip(gradient.chunks_exact(width)) {
        list.add_to_rows(result, row);
    }
}
