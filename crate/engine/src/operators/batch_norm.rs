//! Batch normalisation, over values whose last axis is the channel.
//!
//! Its parameters are the scales and then the biases. Statistics are the means and then the variances.

use weightroom_graph::op::{self, Momentum};

use super::{Forward, Operator, Pass, reduce};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// Takes the values, the parameters and the running statistics.
#[derive(Clone, Copy, Debug)]
pub struct BatchNorm {
    pub channels: usize,
    pub options: op::BatchNorm,
}

/// Sums over a batch are first taken over slices of this many pixels. A GPU then has a thread for each channel of each
/// slice, and a CPU has a slice in its cache.
const SLICE: usize = 64;

/// Takes the values. Gives each slice's means, and its sums of squared deviations from those.
struct SliceStatistics {
    channels: usize,
}

/// Takes the slices' statistics and the running ones. Gives the batch's statistics and the new running ones.
struct Statistics {
    pixels: usize,
    channels: usize,
    /// How far the running statistics move.
    share: f32,
    /// What the sum of squares is divided by for the running variance.
    degrees: f32,
}

/// Takes the values, the parameters and the statistics.
struct Normalize(BatchNorm);

/// Takes the values, the statistics and the gradient. Gives the parameters' gradient from each slice.
struct ParameterGradients(BatchNorm);

/// Takes the values, the parameters, the statistics, the gradient and the parameters' gradient.
struct InputGradient {
    op: BatchNorm,
    /// Each pixel's part in the statistics, which is 0 in the running ones.
    share: f32,
}

impl<B: Device> Operator<B> for BatchNorm {
    fn forward(&self, inputs: &[Tensor<B>], pass: &Pass) -> Forward<B> {
        let (op, input, parameters) = (*self, inputs[0].clone(), inputs[1].clone());
        let pixels = length(&input) / op.channels;
        let slices = pixels.div_ceil(SLICE);
        let mut statistics = inputs[2].clone();
        let mut running = None;
        if let Some(seen) = pass.batches_seen {
            let share = match op.options.momentum {
                Momentum::Share(share) => share,
                Momentum::Cumulative => 1.0 / (seen + 1) as f32,
            };
            let degrees = if op.options.biased { pixels } else { pixels - 1 } as f32;
            let sliced = B::compute(&SliceStatistics { channels: op.channels }, &[&input], slices * 2 * op.channels);
            statistics = B::allocate(2 * op.channels, &input);
            let moved = running.insert(B::allocate(2 * op.channels, &input));
            B::launch(
                &Statistics { pixels, channels: op.channels, share, degrees },
                &[&sliced, &inputs[2]],
                &mut [&mut statistics, moved],
            );
        }

        let share = if running.is_some() { 1.0 / pixels as f32 } else { 0.0 };
        let output = B::compute(&Normalize(op), &[&input, &parameters, &statistics], length(&input));
        let forward = Forward::new(output, move |gradient, wanted| {
            let operands = [&input, &statistics, &gradient];
            let sliced = B::compute(&ParameterGradients(op), &operands, slices * 2 * op.channels);
            let sums = reduce::sum::<B>(sliced, slices, 2 * op.channels);
            let of_input = wanted[0].then(|| {
                B::compute(
                    &InputGradient { op, share },
                    &[&input, &parameters, &statistics, &gradient, &sums],
                    length(&input),
                )
            });
            vec![of_input, Some(sums)]
        });
        Forward { statistics: running, ..forward }
    }
}

impl BatchNorm {
    /// One over each channel's deviation.
    fn inverses(&self, statistics: &[f32]) -> Vec<f32> {
        statistics[self.channels..].iter().map(|variance| 1.0 / (variance + self.options.epsilon).sqrt()).collect()
    }

    /// What each channel's deviations from its mean are multiplied by.
    fn gains(&self, parameters: &[f32], statistics: &[f32]) -> Vec<f32> {
        self.inverses(statistics).iter().zip(parameters).map(|(inverse, scale)| inverse * scale).collect()
    }

    fn sized(&self, launch: Launch) -> Launch {
        launch.constant("CHANNELS", self.channels).float("epsilon", self.options.epsilon)
    }
}

impl Kernel for SliceStatistics {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let channels = self.channels;
        for (slice, output) in inputs[0].chunks(SLICE * channels).zip(outputs[0].chunks_exact_mut(2 * channels)) {
            let (means, squares) = output.split_at_mut(channels);
            // Counted from the first pixel, many equal values sum to exactly zero.
            for pixel in slice.chunks_exact(channels) {
                means.iter_mut().zip(pixel).zip(slice).for_each(|((sum, value), first)| *sum += value - first);
            }
            let pixels = (slice.len() / channels) as f32;
            means.iter_mut().zip(slice).for_each(|(mean, first)| *mean = first + *mean / pixels);
            for pixel in slice.chunks_exact(channels) {
                for ((sum, value), mean) in squares.iter_mut().zip(pixel).zip(&*means) {
                    *sum += (value - mean) * (value - mean);
                }
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "slice statistics",
            reads: &["input"],
            writes: &["slices"],
            source: &["
            fn run(thread: u32) {
                let slice = thread / CHANNELS;
                let pixels = min(SLICE, info.pixels - slice * SLICE);
                let first = slice * SLICE * CHANNELS + thread % CHANNELS;
                let end = first + pixels * CHANNELS;
                var sum = 0.0;
                for (var at = first; at < end; at += CHANNELS) {
                    sum += input[at] - input[first];
                }
                let mean = input[first] + sum / f32(pixels);
                var squares = 0.0;
                for (var at = first; at < end; at += CHANNELS) {
                    squares += (input[at] - mean) * (input[at] - mean);
                }
                slices[thread + slice * CHANNELS] = mean;
                slices[thread + (slice + 1u) * CHANNELS] = squares;
            }"],
        };
        Launch::threads(SHADER, lengths[1] / 2)
            .thread_work(16 * SLICE)
            .constant("CHANNELS", self.channels)
            .constant("SLICE", SLICE)
            .number("pixels", lengths[0] / self.channels)
    }
}

/// The slices are joined by the formula of Chan, Golub and LeVeque.
impl Kernel for Statistics {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (channels, running) = (self.channels, inputs[1]);
        let moved = |at: usize, towards: f32| running[at] + self.share * (towards - running[at]);
        for channel in 0..channels {
            // The pixels, the mean and the sum of squares of each slice.
            let slices = inputs[0].chunks_exact(2 * channels).enumerate().map(|(index, slice)| {
                let pixels = SLICE.min(self.pixels - index * SLICE);
                (pixels as f64, f64::from(slice[channel]), f64::from(slice[channels + channel]))
            });
            let mean = slices.clone().map(|(pixels, mean, _)| pixels * mean).sum::<f64>() / self.pixels as f64;
            let squares: f64 =
                slices.map(|(pixels, own, squares)| squares + pixels * (own - mean) * (own - mean)).sum();
            outputs[0][channel] = mean as f32;
            outputs[0][channels + channel] = squares as f32 / self.pixels as f32;
            outputs[1][channel] = moved(channel, mean as f32);
            outputs[1][channels + channel] = moved(channels + channel, squares as f32 / self.degrees);
        }
    }

    fn on_gpu(&self, _: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "batch statistics",
            reads: &["slices", "running"],
            writes: &["statistics", "moved"],
            source: &["
            // This thread's part of the deviations from `centre`, and of their squares.
            fn deviations(local: u32, channel: u32, centre: f32) -> vec2f {
                var sums = vec2f();
                for (var slice = local; slice * SLICE < info.pixels; slice += GROUP) {
                    let at = slice * 2u * CHANNELS + channel;
                    let deviation = slices[at] - centre;
                    let total = f32(min(SLICE, info.pixels - slice * SLICE)) * deviation;
                    sums += vec2f(total, total * deviation + slices[at + CHANNELS]);
                }
                return sums;
            }

            fn run(channel: u32, local: u32) {
                let pixels = f32(info.pixels);
                let estimate = group_sum(local, deviations(local, channel, 0.0).x) / pixels;
                let sums = deviations(local, channel, estimate);
                let mean = estimate + group_sum(local, sums.x) / pixels;
                let squares = group_sum(local, sums.y);
                if local == 0u {
                    let second = CHANNELS + channel;
                    statistics[channel] = mean;
                    statistics[second] = squares / pixels;
                    moved[channel] = running[channel] + info.share * (mean - running[channel]);
                    moved[second] = running[second] + info.share * (squares / info.degrees - running[second]);
                }
            }"],
        };
        Launch::groups(SHADER, self.channels)
            .constant("CHANNELS", self.channels)
            .constant("SLICE", SLICE)
            .number("pixels", self.pixels)
            .float("share", self.share)
            .float("degrees", self.degrees)
    }
}

impl Kernel for Normalize {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (channels, parameters, means) = (self.0.channels, inputs[1], inputs[2]);
        let gains = self.0.gains(parameters, inputs[2]);
        for (pixel, output) in inputs[0].chunks_exact(channels).zip(outputs[0].chunks_exact_mut(channels)) {
            let terms = means.iter().zip(&gains).zip(&parameters[channels..]);
            for ((output, value), ((mean, gain), bias)) in output.iter_mut().zip(pixel).zip(terms) {
                *output = (value - mean) * gain + bias;
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "normalize",
            reads: &["input", "parameters", "statistics"],
            writes: &["output"],
            source: &["
            fn run(at: u32) {
                let channel = at % CHANNELS;
                let gain = parameters[channel] / sqrt(statistics[CHANNELS + channel] + info.epsilon);
                output[at] = (input[at] - statistics[channel]) * gain + parameters[CHANNELS + channel];
            }"],
        };
        self.0.sized(Launch::threads(SHADER, lengths[0]))
    }
}

impl Kernel for ParameterGradients {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (channels, means) = (self.0.channels, inputs[1]);
        let inverses = self.0.inverses(inputs[1]);
        let slices = inputs[0].chunks(SLICE * channels).zip(inputs[2].chunks(SLICE * channels));
        for ((values, gradient), output) in slices.zip(outputs[0].chunks_exact_mut(2 * channels)) {
            let (scales, biases) = output.split_at_mut(channels);
            for (pixel, gradient) in values.chunks_exact(channels).zip(gradient.chunks_exact(channels)) {
                simd::add(biases, gradient);
                for (((sum, value), mean), gradient) in scales.iter_mut().zip(pixel).zip(means).zip(gradient) {
                    *sum += gradient * (value - mean);
                }
            }
            scales.iter_mut().zip(&inverses).for_each(|(scale, inverse)| *scale *= inverse);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "normalize parameter gradient",
            reads: &["input", "statistics", "gradient"],
            writes: &["slices"],
            source: &["
            fn run(thread: u32) {
                let slice = thread / CHANNELS;
                let channel = thread % CHANNELS;
                let mean = statistics[channel];
                var sums = vec2f();
                for (var pixel = slice * SLICE; pixel < min((slice + 1u) * SLICE, info.pixels); pixel++) {
                    let at = pixel * CHANNELS + channel;
                    sums += gradient[at] * vec2f(input[at] - mean, 1.0);
                }
                slices[thread + slice * CHANNELS] = sums.x / sqrt(statistics[CHANNELS + channel] + info.epsilon);
                slices[thread + (slice + 1u) * CHANNELS] = sums.y;
            }"],
        };
        let launch = self.0.sized(Launch::threads(SHADER, lengths[3] / 2)).thread_work(16 * SLICE);
        launch.constant("SLICE", SLICE).number("pixels", lengths[0] / self.0.channels)
    }
}

impl Kernel for InputGradient {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let &[input, parameters, statistics, gradient, sums] = inputs else { unreachable!("five inputs") };
        let (channels, share) = (self.op.channels, self.share);
        let gains = self.op.gains(parameters, statistics);
        let slopes: Vec<f32> = self.op.gains(sums, statistics).iter().map(|slope| slope * share).collect();
        outputs[0].copy_from_slice(gradient);
        for (pixel, values) in outputs[0].chunks_exact_mut(channels).zip(input.chunks_exact(channels)) {
            let terms = statistics.iter().zip(&slopes).zip(sums[channels..].iter().zip(&gains));
            for ((result, value), ((mean, slope), (bias, gain))) in pixel.iter_mut().zip(values).zip(terms) {
                *result = gain * (*result - bias * share - (value - mean) * slope);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "normalize input gradient",
            reads: &["input", "parameters", "statistics", "gradient", "sums"],
            writes: &["result"],
            source: &["
            fn run(at: u32) {
                let channel = at % CHANNELS;
                let inverse = 1.0 / sqrt(statistics[CHANNELS + channel] + info.epsilon);
                let through_statistics = sums[CHANNELS + channel] + (input[at] - statistics[channel]) * inverse * sums[channel];
                result[at] = parameters[channel] * inverse * (gradient[at] - info.share * through_statistics);
            }"],
        };
        self.op.sized(Launch::threads(SHADER, lengths[0])).float("share", self.share)
    }
}
