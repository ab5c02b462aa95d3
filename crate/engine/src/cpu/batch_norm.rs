//! Batch normalisation, over values whose last axis is the channel.

use super::simd;
use crate::ops::BatchNorm;
use crate::{BatchNormTrace, Gradients, Wanted};

/// Sums over pixels, for each channel. `add` adds the pixel that begins at the given position. Short runs in f32 keep
/// the speed of SIMD, and their total in f64 keeps the precision.
fn channel_sums(channels: usize, values: usize, add: impl Fn(&mut [f32], usize)) -> Vec<f32> {
    const RUN: usize = 64;
    let mut totals = vec![0.0f64; channels];
    let mut sums = vec![0.0; channels];
    for start in (0..values).step_by(RUN * channels) {
        (start..values.min(start + RUN * channels)).step_by(channels).for_each(|at| add(&mut sums, at));
        totals.iter_mut().zip(&mut sums).for_each(|(total, sum)| *total += f64::from(std::mem::take(sum)));
    }
    totals.into_iter().map(|total| total as f32).collect()
}

pub fn statistics(op: &BatchNorm, input: &[f32], running: &mut [f32]) -> Vec<f32> {
    let pixels = (input.len() / op.channels) as f32;
    let mut means = channel_sums(op.channels, input.len(), |sums, at| simd::add(sums, &input[at..]));
    means.iter_mut().for_each(|mean| *mean /= pixels);
    let squares = channel_sums(op.channels, input.len(), |sums, at| {
        for ((sum, value), mean) in sums.iter_mut().zip(&input[at..]).zip(&means) {
            *sum += (value - mean) * (value - mean);
        }
    });
    let unbiased = squares.iter().map(|square| square / (pixels - 1.0));
    for (old, new) in running.iter_mut().zip(means.iter().copied().chain(unbiased)) {
        *old += op.momentum * (new - *old);
    }
    means.extend(squares.iter().map(|square| square / pixels));
    means
}

/// The means, one over the deviations, and the scales over the deviations.
fn factors<'a>(op: &BatchNorm, trace: &BatchNormTrace<&'a [f32]>) -> (&'a [f32], Vec<f32>, Vec<f32>) {
    let (means, variances) = trace.statistics.split_at(op.channels);
    let inverses: Vec<f32> = variances.iter().map(|variance| 1.0 / (variance + op.epsilon).sqrt()).collect();
    let gains = inverses.iter().zip(trace.parameters).map(|(inverse, scale)| inverse * scale).collect();
    (means, inverses, gains)
}

pub fn forward(op: &BatchNorm, trace: &BatchNormTrace<&[f32]>) -> Vec<f32> {
    let (means, _, gains) = factors(op, trace);
    let mut output = trace.input.to_vec();
    for pixel in output.chunks_exact_mut(op.channels) {
        for (((value, mean), gain), bias) in
            pixel.iter_mut().zip(means).zip(&gains).zip(&trace.parameters[op.channels..])
        {
            *value = (*value - mean) * gain + bias;
        }
    }
    output
}

pub fn backward(
    op: &BatchNorm,
    trace: &BatchNormTrace<&[f32]>,
    gradient: &[f32],
    wanted: Wanted,
) -> Gradients<Vec<f32>> {
    let (channels, input) = (op.channels, trace.input);
    let (means, inverses, gains) = factors(op, trace);
    let biases = channel_sums(channels, input.len(), |sums, at| simd::add(sums, &gradient[at..]));
    let mut scales = channel_sums(channels, input.len(), |sums, at| {
        for (((sum, value), mean), gradient) in sums.iter_mut().zip(&input[at..]).zip(means).zip(&gradient[at..]) {
            *sum += gradient * (value - mean);
        }
    });
    scales.iter_mut().zip(&inverses).for_each(|(sum, inverse)| *sum *= inverse);

    let input_gradient = || {
        let share = if trace.from_batch { channels as f32 / input.len() as f32 } else { 0.0 };
        let slopes: Vec<f32> = scales.iter().zip(&inverses).map(|(sum, inverse)| sum * inverse * share).collect();
        let mut result = gradient.to_vec();
        for (pixel, values) in result.chunks_exact_mut(channels).zip(input.chunks_exact(channels)) {
            let terms = means.iter().zip(&slopes).zip(biases.iter().zip(&gains));
            for ((result, value), ((mean, slope), (bias, gain))) in pixel.iter_mut().zip(values).zip(terms) {
                *result = gain * (*result - bias * share - (value - mean) * slope);
            }
        }
        result
    };
    Gradients {
        input: wanted.input.then(input_gradient),
        parameters: wanted.parameters.then(|| [scales.as_slice(), &biases].concat()),
    }
}
