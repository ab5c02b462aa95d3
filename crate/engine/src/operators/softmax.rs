//! Softmax and its logarithm, over each row.

use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader, TEAMS};

#[derive(Clone, Copy, Debug)]
pub struct Softmax {
    pub width: usize,
    pub log: bool,
}

/// Takes the output and its gradient.
struct SoftmaxBackward(Softmax);

impl Softmax {
    fn launch(&self, shader: Shader, values: usize) -> Launch {
        Launch::teams(shader, values / self.width, self.width).constant("LOG", self.log.into())
    }
}

impl<B: Device> Operator<B> for Softmax {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let backward = SoftmaxBackward(*self);
        let output = B::compute(self, &[&inputs[0]], length(&inputs[0]));
        Forward::unary(output.clone(), move |gradient| B::compute(&backward, &[&output, &gradient], length(&output)))
    }
}

impl Kernel for Softmax {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        for (input, output) in inputs[0].chunks_exact(self.width).zip(outputs[0].chunks_exact_mut(self.width)) {
            let largest = simd::largest(input);
            output.copy_from_slice(input);
            simd::decay(output, largest);
            let sum = simd::sum(output);
            if self.log {
                let log_sum = sum.ln();
                output.iter_mut().zip(input).for_each(|(output, value)| *output = value - largest - log_sum);
            } else {
                output.iter_mut().for_each(|output| *output /= sum);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "softmax",
            reads: &["input"],
            writes: &["output"],
            source: &[
                TEAMS,
                "
            fn run(group: u32, local: u32) {
                let share = share_of(group, local);
                var largest = LOWEST;
                for (var at = share.first; at < share.end; at += TEAM) {
                    largest = max(largest, input[at]);
                }
                largest = team_max(local, largest);
                var sum = 0.0;
                for (var at = share.first; at < share.end; at += TEAM) {
                    sum += decayed(input[at] - largest);
                }
                sum = team_sum(local, sum);
                for (var at = share.first; at < share.end; at += TEAM) {
                    output[at] = select(decayed(input[at] - largest) / sum, input[at] - largest - log(sum), LOG == 1u);
                }
            }",
            ],
        };
        self.launch(SHADER, lengths[0])
    }
}

impl Kernel for SoftmaxBackward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let Softmax { width, log } = self.0;
        let rows = inputs[0].chunks_exact(width).zip(inputs[1].chunks_exact(width));
        for ((values, gradient), result) in rows.zip(outputs[0].chunks_exact_mut(width)) {
            let triples = result.iter_mut().zip(values).zip(gradient);
            if log {
                let total = simd::sum(gradient);
                triples.for_each(|((result, value), gradient)| *result = gradient - value.exp() * total);
            } else {
                let total = simd::dot(values, gradient);
                triples.for_each(|((result, value), gradient)| *result = value * (gradient - total));
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "softmax backward",
            reads: &["output", "gradient"],
            writes: &["result"],
            source: &[
                TEAMS,
                "
            fn run(group: u32, local: u32) {
                let share = share_of(group, local);
                var total = 0.0;
                for (var at = share.first; at < share.end; at += TEAM) {
                    total += gradient[at] * select(output[at], 1.0, LOG == 1u);
                }
                total = team_sum(local, total);
                for (var at = share.first; at < share.end; at += TEAM) {
                    let of_log = gradient[at] - decayed(output[at]) * total;
                    result[at] = select(output[at] * (gradient[at] - total), of_log, LOG == 1u);
                }
            }",
            ],
        };
        self.0.launch(SHADER, lengths[0])
    }
}
