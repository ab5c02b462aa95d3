//! Two values side by side.

use super::{Forward, Operator, Pass};
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// Both inputs have equally many rows, of these widths.
#[derive(Clone, Copy, Debug)]
pub struct Concat(pub [usize; 2]);

impl<B: Device> Operator<B> for Concat {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let [first, second] = self.0;
        let output = B::compute(self, &[&inputs[0], &inputs[1]], length(&inputs[0]) + length(&inputs[1]));
        Forward::new(output, move |gradient, wanted| {
            let parts =
                [(0, first), (first, second)].map(|(start, width)| Columns { of: first + second, start, width });
            parts.iter().zip(wanted).map(|(part, wanted)| wanted.then(|| part.take::<B>(&gradient))).collect()
        })
    }
}

impl Kernel for Concat {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let [first, second] = self.0;
        let pairs = inputs[0].chunks_exact(first).zip(inputs[1].chunks_exact(second));
        for ((left, right), row) in pairs.zip(outputs[0].chunks_exact_mut(first + second)) {
            row[..first].copy_from_slice(left);
            row[first..].copy_from_slice(right);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "concat",
            reads: &["left", "right"],
            writes: &["output"],
            source: &["
            fn run(at: u32) {
                let row = at / (info.first + info.second);
                let column = at % (info.first + info.second);
                if column < info.first {
                    output[at] = left[row * info.first + column];
                } else {
                    output[at] = right[row * info.second + column - info.first];
                }
            }"],
        };
        Launch::threads(SHADER, lengths[2]).number("first", self.0[0]).number("second", self.0[1])
    }
}

/// `width` columns from `start`, of rows that are `of` wide.
pub struct Columns {
    pub of: usize,
    pub start: usize,
    pub width: usize,
}

impl Columns {
    pub fn take<B: Device>(&self, input: &Tensor<B>) -> Tensor<B> {
        if self.width == self.of {
            return input.clone();
        }
        B::compute(self, &[input], length(input) / self.of * self.width)
    }
}

impl Kernel for Columns {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        for (row, output) in inputs[0].chunks_exact(self.of).zip(outputs[0].chunks_exact_mut(self.width)) {
            output.copy_from_slice(&row[self.start..][..self.width]);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "columns",
            reads: &["input"],
            writes: &["output"],
            source: &[
                "fn run(at: u32) { output[at] = input[at / info.width * info.whole + info.start + at % info.width]; }",
            ],
        };
        Launch::threads(SHADER, lengths[1])
            .number("whole", self.of)
            .number("start", self.start)
            .number("width", self.width)
    }
}
