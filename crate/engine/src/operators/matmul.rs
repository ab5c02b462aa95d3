//! Products of two stacks of matrices, as in attention.

use super::{Forward, Operator, Pass};
use crate::LANES;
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

    /// The distance between rows and between columns, in each factor.
    fn strides(&self) -> [[usize; 2]; 2] {
        let shapes = [[self.rows, self.inner], [self.inner, self.columns]];
        [0, 1].map(|side| if self.transposed[side] { [1, shapes[side][0]] } else { [shapes[side][1], 1] })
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
}

impl Kernel for MatMul {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let Self { rows, inner, columns, .. } = *self;
        let [left_strides, right_strides] = self.strides();
        // The tiled product wants rows of whole vectors.
        let width = columns.next_multiple_of(LANES);
        let mut padded = vec![0.0; inner * width];
        let mut sums = vec![0.0; rows * width];
        let pairs = inputs[0].chunks_exact(rows * inner).zip(inputs[1].chunks_exact(inner * columns));
        for ((left, right), output) in pairs.zip(outputs[0].chunks_exact_mut(rows * columns)) {
            for (row, values) in padded.chunks_exact_mut(width).enumerate() {
                for (column, value) in values[..columns].iter_mut().enumerate() {
                    *value = right[row * right_strides[0] + column * right_strides[1]];
                }
            }
            sums.fill(0.0);
            let left = Factors { values: left, rows: (rows, left_strides[0]), columns: (inner, left_strides[1]) };
            tiled::add_product(&mut sums, left, &padded, width);
            for (to, from) in output.chunks_exact_mut(columns).zip(sums.chunks_exact(width)) {
                to.copy_from_slice(&from[..columns]);
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "matmul",
            reads: &["left", "right"],
            writes: &["output"],
            source: &["
            fn run(at: u32) {
                let stack = at / (info.rows * info.columns) * info.inner;
                let row = stack * info.rows + at / info.columns % info.rows * info.left_down;
                let column = stack * info.columns + at % info.columns * info.right_across;
                var sum = 0.0;
                for (var i = 0u; i < info.inner; i++) {
                    sum += left[row + i * info.left_across] * right[column + i * info.right_down];
                }
                output[at] = sum;
            }"],
        };
        let [left, right] = self.strides();
        Launch::threads(SHADER, lengths[2])
            .number("rows", self.rows)
            .number("inner", self.inner)
            .number("columns", self.columns)
            .number("left_down", left[0])
            .number("left_across", left[1])
            .number("right_down", right[0])
            .number("right_across", right[1])
    }
}
