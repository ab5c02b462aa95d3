//! Looks rows of a table up by id. An id outside the table gives zeros.

use weightroom_graph::function::Function;

use super::map::Map;
use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// The GPU's threads share out the table's rows in this many lots, so that no two of them write to one row.
const LOTS: usize = 64;

#[derive(Clone, Copy, Debug)]
pub struct Embedding {
    pub tokens: usize,
    pub width: usize,
    /// A row that gets no gradient.
    pub padding: Option<usize>,
}

/// Takes the ids and the gradient.
struct EmbeddingBackward(Embedding);

impl Embedding {
    fn row(&self, id: f32) -> Option<usize> {
        (0.0..self.tokens as f32).contains(&id).then_some(id as usize)
    }
}

impl<B: Device> Operator<B> for Embedding {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let (op, ids) = (*self, inputs[0].clone());
        let output = B::compute(self, &[&ids, &inputs[1]], length(&ids) * op.width);
        Forward::new(output, move |gradient, wanted| {
            let of_table = || B::compute(&EmbeddingBackward(op), &[&ids, &gradient], op.tokens * op.width);
            // Ids that are computed from variables have a slope of zero.
            let of_ids = || B::compute(&Map(Function::Affine { factor: 0.0, offset: 0.0 }), &[&ids], length(&ids));
            vec![wanted[0].then(of_ids), wanted[1].then(of_table)]
        })
    }
}

impl Kernel for Embedding {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        for (&id, output) in inputs[0].iter().zip(outputs[0].chunks_exact_mut(self.width)) {
            if let Some(row) = self.row(id) {
                output.copy_from_slice(&inputs[1][row * self.width..][..self.width]);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "embedding",
            reads: &["ids", "rows"],
            writes: &["output"],
            source: &["
            fn run(at: u32) {
                let id = ids[at / info.width];
                output[at] = 0.0;
                if id >= 0.0 && f32(info.tokens) > id {
                    output[at] = rows[u32(id) * info.width + at % info.width];
                }
            }"],
        };
        Launch::threads(SHADER, lengths[2]).number("tokens", self.tokens).number("width", self.width)
    }
}

impl Kernel for EmbeddingBackward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let op = &self.0;
        for (&id, gradient) in inputs[0].iter().zip(inputs[1].chunks_exact(op.width)) {
            if let Some(row) = op.row(id).filter(|&row| Some(row) != op.padding) {
                simd::add(&mut outputs[0][row * op.width..], gradient);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "embedding backward",
            reads: &["ids", "gradient"],
            writes: &["rows"],
            source: &["
            fn run(thread: u32) {
                let column = thread % info.width;
                let lot = thread / info.width;
                for (var row = lot; row < info.tokens; row += LOTS) {
                    rows[row * info.width + column] = 0.0;
                }
                for (var at = 0u; at < info.positions; at++) {
                    let row = u32(ids[at]);
                    if ids[at] >= 0.0 && info.tokens > row && row % LOTS == lot && row != info.padding {
                        rows[row * info.width + column] += gradient[at * info.width + column];
                    }
                }
            }"],
        };
        let op = &self.0;
        Launch::threads(SHADER, LOTS * op.width)
            .constant("LOTS", LOTS)
            .number("tokens", op.tokens)
            .number("width", op.width)
            .number("positions", lengths[0])
            .number("padding", op.padding.unwrap_or(op.tokens))
    }
}
