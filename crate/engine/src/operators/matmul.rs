//! Products of two stacks of matrices, as in attention.

use super::product::{Layers, PRODUCT, Product};
use super::{Forward, Operator, Pass};
use crate::LANES;
use crate::cpu::simd;
use crate::cpu::tiled::{self, Factors};
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

/// [any, `rows`, `inner`] times [any, `inner`, `columns`].
#[derive(Clone, Copy, Debug)]
pub struct MatMul {
    pub rows: usize,
    pub inner: usize,
    pub columns: usize,
    /// Whether each factor is stored transposed.
    pub transposed: [bool; 2],
}

impl MatMul {
    fn apply<B: Device>(&self, left: &Tensor<B>, right: &Tensor<B>) -> Tensor<B> {
        B::compute(self, &[left, right], length(left) / self.inner * self.columns)
    }
}

impl<B: Device> Operator<B> for MatMul {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let Self { rows, inner, columns, transposed } = *self;
        assert_eq!(transposed, [false; 2], "only the backward pass transposes");
        let (left, right) = (inputs[0].clone(), inputs[1].clone());
        Forward::new(self.apply::<B>(&left, &right), move |gradient, wanted| {
            let of_left = Self { rows, inner: columns, columns: inner, transposed: [false, true] };
            let of_right = Self { rows: inner, inner: rows, columns, transposed: [true, false] };
            vec![
                wanted[0].then(|| of_left.apply::<B>(&gradient, &right)),
                wanted[1].then(|| of_right.apply::<B>(&left, &gradient)),
            ]
        })
    }

    fn work(&self) -> usize {
        self.inner
    }
}

impl Kernel for MatMul {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let Self { rows, inner, columns, transposed } = *self;
        let [down, across] = if transposed[0] { [1, rows] } else { [inner, 1] };
        // The tiled product wants rows of whole vectors.
        let width = columns.next_multiple_of(LANES);
        let mut padded = vec![0.0; inner * width];
        let mut sums = vec![0.0; rows * width];
        let pairs = inputs[0].chunks_exact(rows * inner).zip(inputs[1].chunks_exact(inner * columns));
        for ((left, mut right), output) in pairs.zip(outputs[0].chunks_exact_mut(rows * columns)) {
            if transposed[1] {
                simd::transpose([columns, inner], (right, inner), (&mut padded, width));
                right = &padded;
            } else if width > columns {
                simd::copy_rows(columns, (right, columns), (&mut padded, width));
                right = &padded;
            }
            let left = Factors { values: left, rows: (rows, down), columns: (inner, across) };
            if width == columns {
                tiled::add_product(output, left, right, width);
            } else {
                sums.fill(0.0);
                tiled::add_product(&mut sums, left, right, width);
                simd::copy_rows(columns, (&sums, width), (output, columns));
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        let Self { rows, inner, columns, transposed } = *self;
        let by_depth = [!transposed[0], transposed[1]];
        let layers = Layers::Stack(lengths[2] / (rows * columns));
        Product { rows, depth: inner, columns, by_depth, layers }
            .launch(SHADER)
            .matrix("left", if by_depth[0] { inner } else { rows })
            .matrix("right", if by_depth[1] { inner } else { columns })
            .matrix("output", columns)
    }
}

const SHADER: Shader = Shader {
    name: "matmul",
    reads: &["left", "right"],
    writes: &["output"],
    source: &[
        PRODUCT,
        "
fn locate(layer: u32, line: u32, first: u32, across: u32, by_depth: u32) -> Four {
    let size = select(vec2u(info.depth, across), vec2u(across, info.depth), by_depth == 1u);
    let along = first + vec4u(0, 1, 2, 3);
    return four_where(vec4(line < size.x) & (along < vec4(size.y)), (layer * size.x + line) * size.y + along);
}

fn left_values(layer: u32, line: u32, first: u32) -> vec4f {
    let four = locate(layer, line, first, info.rows, LEFT_BY_DEPTH);
    return select(vec4f(), left_at(four.at), four.exists);
}

fn right_values(layer: u32, line: u32, first: u32) -> vec4f {
    let four = locate(layer, line, first, info.columns, RIGHT_BY_DEPTH);
    return select(vec4f(), right_at(four.at), four.exists);
}

fn finish(layer: u32, row: u32, column: u32, sums: vec4f) {
    set_output((layer * info.rows + row) * info.columns + column, sums, info.columns - column);
}",
    ],
};
