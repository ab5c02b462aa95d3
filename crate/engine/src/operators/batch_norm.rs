//! Batch normalisation, over values whose last axis is the channel.
//!
//! Its parameters are the scales and then the biases. Statistics are the means and then the variances.

use weightroom_graph::op::{self, Momentum};

use super::{Forward, Operator, Pass};
use crate::cpu::simd::{self, channel_sums};
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// Takes the values, the parameters and the running statistics.
#[derive(Clone, Copy, Debug)]
pub struct BatchNorm {
    pub channels: usize,
    pub options: op::BatchNorm,
}

/// Takes the values and the running statistics. Gives the batch's statistics and the new running ones.
struct Statistics {
    channels: usize,
    /// How far the running statistics move.
    share: f32,
    /// What the sum of squares is divided by for the running variance.
    degrees: f32,
}

/// Takes the values, the parameters and the statistics.
struct Normalize(BatchNorm);

/// Takes the values, the statistics and the gradient.
struct ParameterGradient(BatchNorm);

/// Takes the values, the parameters, the statistics, the gradient and the parameters' gradient.
struct InputGradient {
    op: BatchNorm,
    /// Each pixel's part in the statistics, which is 0 in the running ones.
    share: f32,
}

impl<B: Device> Operator<B> for BatchNorm {
    fn forward(&self, inputs: &[Tensor<B>], pass: &Pass) -> Forward<B> {
        let (op, input, parameters) = (*self, inputs[0].clone(), inputs[1].clone());
        let pixels = (length(&input) / op.channels) as f32;
        let mut statistics = inputs[2].clone();
        let mut running = None;
        if let Some(seen) = pass.batches_seen {
            let share = match op.options.momentum {
                Momentum::Share(share) => share,
                Momentum::Cumulative => 1.0 / (seen + 1) as f32,
            };
            let degrees = if op.options.biased { pixels } else { pixels - 1.0 };
            statistics = B::allocate(2 * op.channels, &input);
            let moved = running.insert(B::allocate(2 * op.channels, &input));
            B::launch(
                &Statistics { channels: op.channels, share, degrees },
                &[&input, &inputs[2]],
                &mut [&mut statistics, moved],
            );
        }

        let share = if running.is_some() { 1.0 / pixels } else { 0.0 };
        let output = B::compute(&Normalize(op), &[&input, &parameters, &statistics], length(&input));
        let forward = Forward::new(output, move |gradient, wanted| {
            let sums = B::compute(&ParameterGradient(op), &[&input, &statistics, &gradient], 2 * op.channels);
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

impl Kernel for Statistics {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (channels, input, running) = (self.channels, inputs[0], inputs[1]);
        let pixels = (input.len() / channels) as f32;
        let mut means = channel_sums(channels, input.len(), |sums, at| simd::add(sums, &input[at..]));
        means.iter_mut().for_each(|mean| *mean /= pixels);
        let squares = channel_sums(channels, input.len(), |sums, at| {
            for ((sum, value), mean) in sums.iter_mut().zip(&input[at..]).zip(&means) {
                *sum += (value - mean) * (value - mean);
            }
        });
        let moved = |at: usize, towards: f32| running[at] + self.share * (towards - running[at]);
        for channel in 0..channels {
            outputs[0][channel] = means[channel];
            outputs[0][channels + channel] = squares[channel] / pixels;
            outputs[1][channel] = moved(channel, means[channel]);
            outputs[1][channels + channel] = moved(channels + channel, squares[channel] / self.degrees);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "batch statistics",
            reads: &["input", "running"],
            writes: &["statistics", "moved"],
            source: &["
            // This thread's part of the deviations from `centre`, and of their squares.
            fn deviations(local: u32, channel: u32, centre: f32) -> vec2f {
                var sums = vec2f();
                for (var first = local; first < info.pixels; first += GROUP * RUN) {
                    var part = vec2f();
                    for (var pixel = first; pixel < min(first + GROUP * RUN, info.pixels); pixel += GROUP) {
                        let deviation = input[pixel * CHANNELS + channel] - centre;
                        part += vec2f(deviation, deviation * deviation);
                    }
                    sums += part;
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
            .number("pixels", lengths[0] / self.channels)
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

impl Kernel for ParameterGradient {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (channels, input, means, gradient) = (self.0.channels, inputs[0], inputs[1], inputs[2]);
        let biases = channel_sums(channels, input.len(), |sums, at| simd::add(sums, &gradient[at..]));
        let scales = channel_sums(channels, input.len(), |sums, at| {
            for (((sum, value), mean), gradient) in sums.iter_mut().zip(&input[at..]).zip(means).zip(&gradient[at..]) {
                *sum += gradient * (value - mean);
            }
        });
        outputs[0][..channels].copy_from_slice(&self.0.gains(&scales, inputs[1]));
        outputs[0][channels..].copy_from_slice(&biases);
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "normalize parameter gradient",
            reads: &["input", "statistics", "gradient"],
            writes: &["sums"],
            source: &["
            fn run(channel: u32, local: u32) {
                let mean = statistics[channel];
                var sum = vec2f();
                for (var first = local; first < info.pixels; first += GROUP * RUN) {
                    var part = vec2f();
                    for (var pixel = first; pixel < min(first + GROUP * RUN, info.pixels); pixel += GROUP) {
                        let at = pixel * CHANNELS + channel;
                        part += gradient[at] * vec2f(input[at] - mean, 1.0);
                    }
                    sum += part;
                }
                let scale = group_sum(local, sum.x);
                let bias = group_sum(local, sum.y);
                if local == 0u {
                    sums[channel] = scale / sqrt(statistics[CHANNELS + channel] + info.epsilon);
                    sums[CHANNELS + channel] = bias;
                }
            }"],
        };
        self.0.sized(Launch::groups(SHADER, self.0.channels)).number("pixels", lengths[0] / self.0.channels)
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
