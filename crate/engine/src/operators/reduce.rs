//! Sums and maxima over one axis.

use weightroom_graph::function::Arithmetic;

use super::strided::{Axis, Strided};
use super::zip::Broadcast;
use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// A longer axis is reduced in rounds, which keeps the rounding small and a GPU busy.
pub const SLICE: usize = 256;

/// Over the middle axis of [any, `length`, `inner`].
#[derive(Clone, Copy, Debug)]
pub struct Reduce {
    pub length: usize,
    pub inner: usize,
    pub is_max: bool,
}

pub fn sum<B: Device>(input: Tensor<B>, length: usize, inner: usize) -> Tensor<B> {
    Reduce { length, inner, is_max: false }.apply::<B>(input)
}

impl Reduce {
    fn apply<B: Device>(mut self, mut value: Tensor<B>) -> Tensor<B> {
        while self.length > 1 {
            let slices = self.length.div_ceil(SLICE);
            value = B::compute(&self, &[&value], length(&value) / self.length * slices);
            self.length = slices;
        }
        value
    }
}

impl<B: Device> Operator<B> for Reduce {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let Self { length: middle, inner, is_max } = *self;
        let output = self.apply::<B>(inputs[0].clone());
        let outer = length(&output) / inner;
        if !is_max {
            let axes = [(outer, inner), (middle, 0), (inner, 1)].map(|(length, stride)| Axis { length, stride });
            let repeated = Strided(axes.into());
            return Forward::unary(output, move |gradient| B::compute(&repeated, &[&gradient], outer * middle * inner));
        }
        let (input, maxima) = (inputs[0].clone(), output.clone());
        Forward::unary(output, move |gradient| {
            let across = Broadcast::new(&[outer, middle, inner], &[outer, 1, inner]);
            let winners = across.apply::<B>(Arithmetic::Equal, &input, &maxima);
            let ties = sum::<B>(winners.clone(), middle, inner);
            let shares =
                Broadcast::new(&[outer * inner], &[outer * inner]).apply::<B>(Arithmetic::Divide, &gradient, &ties);
            across.apply::<B>(Arithmetic::Multiply, &winners, &shares)
        })
    }
}

/// One round, which leaves a value for each slice of the axis.
impl Kernel for Reduce {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let slices =
            inputs[0].chunks_exact(self.length * self.inner).flat_map(|block| block.chunks(SLICE * self.inner));
        for (slice, result) in slices.zip(outputs[0].chunks_exact_mut(self.inner)) {
            if self.inner == 1 {
                result[0] = if self.is_max { simd::largest(slice) } else { simd::sum(slice) };
                continue;
            }
            result.copy_from_slice(&slice[..self.inner]);
            for row in slice.chunks_exact(self.inner).skip(1) {
                if self.is_max {
                    simd::keep_larger(result, row);
                } else {
                    simd::add(result, row);
                }
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "reduce",
            reads: &["input"],
            writes: &["output"],
            source: &["
            fn run(at: u32) {
                let slices = (info.length + SLICE - 1u) / SLICE;
                let first = at / info.inner % slices * SLICE;
                let start = at / info.inner / slices * info.length * info.inner + at % info.inner;
                var result = input[start + first * info.inner];
                for (var row = first + 1u; row < min(first + SLICE, info.length); row++) {
                    let value = input[start + row * info.inner];
                    result = select(result + value, select(result, value, value > result), IS_MAX == 1u);
                }
                output[at] = result;
            }"],
        };
        Launch::threads(SHADER, lengths[1])
            .thread_work(8 * self.length.min(SLICE))
            .constant("SLICE", SLICE)
            .constant("IS_MAX", self.is_max.into())
            .number("length", self.length)
            .number("inner", self.inner)
    }
}
