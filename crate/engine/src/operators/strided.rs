//! Copies that reorder axes or repeat values.

use weightroom_core::shapes::{count, strides};

use super::reduce;
use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// Axis `i` of each result is axis `order[i]` of an input of `shape`.
#[derive(Clone, Debug)]
pub struct Transpose {
    pub shape: Vec<usize>,
    pub order: Vec<usize>,
}

impl Transpose {
    fn apply<B: Device>(&self, input: &Tensor<B>) -> Tensor<B> {
        let (size, strides) = (count(&self.shape), strides(&self.shape));
        let mut axes = vec![Axis { length: length(input) / size, stride: size }];
        axes.extend(self.order.iter().map(|&axis| Axis { length: self.shape[axis], stride: strides[axis] }));
        B::compute(&Strided(axes), &[input], length(input))
    }

    fn inverse(&self) -> Self {
        let mut order = vec![0; self.order.len()];
        self.order.iter().enumerate().for_each(|(position, &axis)| order[axis] = position);
        Self { shape: self.order.iter().map(|&axis| self.shape[axis]).collect(), order }
    }
}

impl<B: Device> Operator<B> for Transpose {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let inverse = self.inverse();
        Forward::unary(self.apply::<B>(&inputs[0]), move |gradient| inverse.apply::<B>(&gradient))
    }
}

/// Gives each example its own copy of a value that the batch shares.
#[derive(Clone, Copy, Debug)]
pub struct Spread;

impl<B: Device> Operator<B> for Spread {
    fn forward(&self, inputs: &[Tensor<B>], pass: &Pass) -> Forward<B> {
        let (examples, size) = (pass.examples, length(&inputs[0]));
        let axes = vec![Axis { length: examples, stride: 0 }, Axis { length: size, stride: 1 }];
        let output = B::compute(&Strided(axes), &[&inputs[0]], examples * size);
        Forward::unary(output, move |gradient| reduce::sum::<B>(gradient, examples, size))
    }
}

/// An axis of the output, and how far apart its values lie in the input.
#[derive(Clone, Copy)]
pub struct Axis {
    pub length: usize,
    pub stride: usize,
}

pub struct Strided(pub Vec<Axis>);

impl Kernel for Strided {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        copy(&self.0, inputs[0], outputs[0]);
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "strided",
            reads: &["input"],
            writes: &["output"],
            source: &["
            fn run(at: u32) {
                var rest = at;
                var source = 0u;
                for (var axis = 0u; axis < info.axes; axis++) {
                    source += rest % info.table[2u * axis] * info.table[2u * axis + 1u];
                    rest /= info.table[2u * axis];
                }
                output[at] = input[source];
            }"],
        };
        let innermost_first = self.0.iter().rev().flat_map(|axis| [axis.length as u32, axis.stride as u32]);
        Launch::threads(SHADER, lengths[1]).number("axes", self.0.len()).table(innermost_first)
    }
}

fn copy(axes: &[Axis], from: &[f32], to: &mut [f32]) {
    match *axes {
        [] => to[0] = from[0],
        [Axis { stride: 1, .. }] => to.copy_from_slice(&from[..to.len()]),
        [Axis { stride, .. }] => to.iter_mut().enumerate().for_each(|(at, value)| *value = from[at * stride]),
        [Axis { length: rows, stride: 1 }, columns] => {
            simd::transpose([columns.length, rows], (from, columns.stride), (to, columns.length));
        }
        [outer, ref inner @ ..] => {
            for (at, to) in to.chunks_exact_mut(to.len() / outer.length).enumerate() {
                copy(inner, &from[at * outer.stride..], to);
            }
        }
    }
}
