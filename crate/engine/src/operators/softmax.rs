//! Softmax and its logarithm, over each row.

use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

#[derive(Clone, Copy, Debug)]
pub struct Softmax {
    pub width: usize,
    pub log: bool,
}

/// Takes the output and its gradient.
struct SoftmaxBackward(Softmax);

impl Softmax {
    fn launch(&self, shader: Shader, values: usize) -> Launch {
        Launch::threads(shader, values / self.width).constant("LOG", self.log.into()).number("width", self.width)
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
            output.iter_mut().zip(input).for_each(|(output, value)| *output = (value - largest).exp());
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
            source: &["
            fn run(row: u32) {
                let start = row * info.width;
                let end = start + info.width;
                var largest = input[start];
                for (var at = start; at < end; at++) {
                    largest = max(largest, input[at]);
                }
                var sum = 0.0;
                for (var at = start; at < end; at++) {
                    sum += decayed(input[at] - largest);
                }
                for (var at = start; at < end; at++) {
                    output[at] = select(decayed(input[at] - largest) / sum, input[at] - largest - log(sum), LOG == 1u);
                }
            }"],
        };
        self.launch(SHADER, lengths[0])
    }
}

impl Kernel for SoftmaxBackward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let Softmax { width, log } = self.0;
        let rows = inputs[0].chunks_exact(width).zip(inputs[1].chunks_exact(width));
        for ((values, gradient), result) in rows.zip(outputs[0].chunks_exact_mut(width)) {
            let total = if log { simd::sum(gradient) } else { simd::dot(values, gradient) };
            for ((result, value), gradient) in result.iter_mut().zip(values).zip(gradient) {
                *result = if log { gradient - value.exp() * total } else { value * (gradient - total) };
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "softmax backward",
            reads: &["output", "gradient"],
            writes: &["result"],
            source: &["
            fn run(row: u32) {
                let start = row * info.width;
                var total = 0.0;
                for (var at = start; at < start + info.width; at++) {
                    total += gradient[at] * select(output[at], 1.0, LOG == 1u);
                }
                for (var at = start; at < start + info.width; at++) {
                    let of_log = gradient[at] - decayed(output[at]) * total;
                    result[at] = select(output[at] * (gradient[at] - total), of_log, LOG == 1u);
                }
            }"],
        };
        self.0.launch(SHADER, lengths[0])
    }
}
