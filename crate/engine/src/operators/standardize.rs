//! Gives each row a mean square of 1: the heart of layer, group and RMS norm.

use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader, TEAMS};

#[derive(Clone, Copy, Debug)]
pub struct Standardize {
    pub width: usize,
    pub epsilon: f32,
    /// Takes the row's mean off first.
    pub centred: bool,
}

/// Takes the output, what each row was multiplied by, and the gradient.
struct StandardizeBackward(Standardize);

impl Standardize {
    /// What a row's sum is multiplied by to give the mean that is taken off.
    fn centring(&self) -> f32 {
        if self.centred { 1.0 / self.width as f32 } else { 0.0 }
    }

    fn launch(&self, shader: Shader, values: usize) -> Launch {
        Launch::teams(shader, values / self.width, self.width)
            .float("centring", self.centring())
            .float("epsilon", self.epsilon)
    }
}

impl<B: Device> Operator<B> for Standardize {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let (input, backward) = (&inputs[0], StandardizeBackward(*self));
        let mut output = B::allocate(length(input), input);
        let mut gains = B::allocate(length(input) / self.width, input);
        B::launch(self, &[input], &mut [&mut output, &mut gains]);
        Forward::unary(output.clone(), move |gradient| {
            B::compute(&backward, &[&output, &gains, &gradient], length(&output))
        })
    }
}

impl Kernel for Standardize {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let [output, gains] = outputs else { unreachable!("two outputs") };
        let rows = inputs[0].chunks_exact(self.width).zip(output.chunks_exact_mut(self.width));
        for ((input, output), gain) in rows.zip(gains.iter_mut()) {
            let mean = simd::sum(input) * self.centring();
            output.iter_mut().zip(input).for_each(|(output, value)| *output = value - mean);
            *gain = 1.0 / (simd::dot(output, output) / self.width as f32 + self.epsilon).sqrt();
            output.iter_mut().for_each(|output| *output *= *gain);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "standardize",
            reads: &["input"],
            writes: &["output", "gains"],
            source: &[
                TEAMS,
                "
            fn run(group: u32, local: u32) {
                let share = share_of(group, local);
                var sum = 0.0;
                for (var at = share.first; at < share.end; at += TEAM) {
                    sum += input[at];
                }
                let mean = team_sum(local, sum) * info.centring;
                var squares = 0.0;
                for (var at = share.first; at < share.end; at += TEAM) {
                    squares += (input[at] - mean) * (input[at] - mean);
                }
                let gain = 1.0 / sqrt(team_sum(local, squares) / f32(info.width) + info.epsilon);
                if local % TEAM == 0u && share.row < info.rows {
                    gains[share.row] = gain;
                }
                for (var at = share.first; at < share.end; at += TEAM) {
                    output[at] = (input[at] - mean) * gain;
                }
            }",
            ],
        };
        self.launch(SHADER, lengths[0])
    }
}

impl Kernel for StandardizeBackward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let width = self.0.width;
        let rows = inputs[0].chunks_exact(width).zip(inputs[1]).zip(inputs[2].chunks_exact(width));
        for (((values, gain), gradient), result) in rows.zip(outputs[0].chunks_exact_mut(width)) {
            let through_mean = simd::sum(gradient) * self.0.centring();
            let through_gain = simd::dot(gradient, values) / width as f32;
            for ((result, value), gradient) in result.iter_mut().zip(values).zip(gradient) {
                *result = gain * (gradient - through_mean - value * through_gain);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "standardize backward",
            reads: &["output", "gains", "gradient"],
            writes: &["result"],
            source: &[
                TEAMS,
                "
            fn run(group: u32, local: u32) {
                let share = share_of(group, local);
                var sums = vec2f();
                for (var at = share.first; at < share.end; at += TEAM) {
                    sums += gradient[at] * vec2f(1.0, output[at]);
                }
                let through_mean = team_sum(local, sums.x) * info.centring;
                let through_gain = team_sum(local, sums.y) / f32(info.width);
                for (var at = share.first; at < share.end; at += TEAM) {
                    result[at] = gains[share.row] * (gradient[at] - through_mean - output[at] * through_gain);
                }
            }",
            ],
        };
        self.0.launch(SHADER, lengths[0])
    }
}
