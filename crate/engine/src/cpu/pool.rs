//! Pooling that was not fused into a convolution.

use super::simd;
use crate::ops::{Pooling, Reduction};

/// For each output pixel, where its input pixels begin and the share that each has in a mean.
fn windows(op: &Pooling) -> Vec<(Vec<usize>, f32)> {
    let window = &op.window;
    let span = |axis: usize, position: usize| {
        let start = position * window.stride;
        start.saturating_sub(window.before[axis])..(start + window.size - window.before[axis]).min(window.input[axis])
    };
    let at = |pixel: usize| {
        let columns = span(1, pixel % window.output[1]);
        let starts: Vec<usize> = span(0, pixel / window.output[1])
            .flat_map(|row| columns.clone().map(move |column| (row * window.input[1] + column) * op.channels))
            .collect();
        let area = if op.reduction == Reduction::Mean { window.size * window.size } else { starts.len() };
        (starts, 1.0 / area as f32)
    };
    (0..window.output[0] * window.output[1]).map(at).collect()
}

pub fn forward(op: &Pooling, input: &[f32]) -> Vec<f32> {
    let windows = windows(op);
    let mut output = vec![0.0; input.len() / op.inputs() * op.outputs()];
    for (example, output) in input.chunks_exact(op.inputs()).zip(output.chunks_exact_mut(op.outputs())) {
        for ((starts, share), pixel) in windows.iter().zip(output.chunks_exact_mut(op.channels)) {
            if op.reduction != Reduction::Max {
                starts.iter().for_each(|&start| simd::add(pixel, &example[start..]));
                pixel.iter_mut().for_each(|sum| *sum *= share);
                continue;
            }
            pixel.iter_mut().zip(&example[starts[0]..]).for_each(|(best, &value)| *best = value);
            for &start in &starts[1..] {
                for (best, &value) in pixel.iter_mut().zip(&example[start..]) {
                    *best = if value > *best { value } else { *best };
                }
            }
        }
    }
    output
}

pub fn backward(op: &Pooling, input: &[f32], gradient: &[f32]) -> Vec<f32> {
    let windows = windows(op);
    let mut result = vec![0.0; input.len()];
    let mut maxima = if op.reduction == Reduction::Max { forward(op, input) } else { Vec::new() };
    for (index, pixel) in gradient.chunks_exact(op.channels).enumerate() {
        let (starts, share) = &windows[index % windows.len()];
        let example = index / windows.len() * op.inputs();
        for start in starts {
            let sums = result[example + start..].iter_mut().zip(pixel);
            if op.reduction != Reduction::Max {
                sums.for_each(|(sum, gradient)| *sum += gradient * share);
                continue;
            }
            let candidates = input[example + start..].iter().zip(&mut maxima[index * op.channels..]);
            for ((sum, &gradient), (&value, maximum)) in sums.zip(candidates) {
                let wins = value == *maximum;
                *sum += if wins { gradient } else { 0.0 };
                // Nothing equals NaN, so a later tie does not win again.
                *maximum = if wins { f32::NAN } else { *maximum };
            }
        }
    }
    result
}
