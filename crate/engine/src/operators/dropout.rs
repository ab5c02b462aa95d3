//! Dropout. Both devices use one hash, so they drop the same values. Saved runs depend on it.

use weightroom_core::random::Random;

use super::{Forward, Operator, Pass};
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

#[derive(Clone, Copy, Debug)]
pub struct Dropout {
    pub rate: f64,
    /// The layer's, so that two dropouts differ.
    pub position: usize,
}

/// It is its own backward pass.
#[derive(Clone, Copy)]
struct Mask {
    key: u32,
    threshold: u32,
    scale: f32,
}

impl<B: Device> Operator<B> for Dropout {
    fn forward(&self, inputs: &[Tensor<B>], pass: &Pass) -> Forward<B> {
        let Some(key) = pass.key else { return Forward::unary(inputs[0].clone(), |gradient| gradient) };
        let mask = Mask {
            key: Random::new(key, "layer", self.position as u64).next_u32(),
            threshold: (self.rate * f64::from(u32::MAX)) as u32,
            scale: (1.0 / (1.0 - self.rate)) as f32,
        };
        let apply = move |values: Tensor<B>| B::compute(&mask, &[&values], length(&values));
        Forward::unary(apply(inputs[0].clone()), apply)
    }
}

impl Mask {
    fn keeps(&self, index: u32) -> bool {
        let mut bits = index.wrapping_mul(0x9e37_79b9).wrapping_add(self.key);
        bits = (bits ^ (bits >> 16)).wrapping_mul(0x7feb_352d);
        bits = (bits ^ (bits >> 15)).wrapping_mul(0x846c_a68b);
        bits ^ (bits >> 16) >= self.threshold
    }
}

impl Kernel for Mask {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        for (index, (output, value)) in outputs[0].iter_mut().zip(inputs[0]).enumerate() {
            *output = value * if self.keeps(index as u32) { self.scale } else { 0.0 };
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "dropout",
            reads: &["input"],
            writes: &["output"],
            source: &["
            fn run(at: u32) {
                var bits = at * 0x9e3779b9u + info.key;
                bits = (bits ^ (bits >> 16u)) * 0x7feb352du;
                bits = (bits ^ (bits >> 15u)) * 0x846ca68bu;
                output[at] = input[at] * select(0.0, info.scale, (bits ^ (bits >> 16u)) >= info.threshold);
            }"],
        };
        Launch::threads(SHADER, lengths[0])
            .number("key", self.key as usize)
            .number("threshold", self.threshold as usize)
            .float("scale", self.scale)
    }
}
