//! The squared norms of a block's gradient, which clipping needs.

use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{GROUP, Launch, Shader};

/// Squares are first summed over chunks of this many values, which gives a GPU a workgroup for each.
const CHUNK: usize = 4096;

/// Writes those of the block's two variables to `at` and the place after it. The second variable begins at `split`.
pub fn write_squared<B: Device>(gradient: &Tensor<B>, split: usize, norms: &mut Tensor<B>, at: usize) {
    let first_chunks = split.div_ceil(CHUNK);
    let chunks = first_chunks + (length(gradient) - split).div_ceil(CHUNK);
    let squares = B::compute(&Squares { split }, &[gradient], chunks);
    B::launch(&Totals { split: first_chunks, at }, &[&squares], &mut [norms]);
}

/// Gives a sum for each chunk of the first variable, and then for each of the second.
struct Squares {
    split: usize,
}

/// Sums the values before `split`, and the rest.
struct Totals {
    split: usize,
    at: usize,
}

impl Kernel for Squares {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (first, second) = inputs[0].split_at(self.split);
        for (chunk, sum) in first.chunks(CHUNK).chain(second.chunks(CHUNK)).zip(outputs[0].iter_mut()) {
            *sum = simd::dot(chunk, chunk);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "squares",
            reads: &["gradient"],
            writes: &["squares"],
            source: &["
            fn run(chunk: u32, local: u32) {
                let first_chunks = (info.split + CHUNK - 1u) / CHUNK;
                let is_second = chunk >= first_chunks;
                let start = select(chunk * CHUNK, info.split + (chunk - first_chunks) * CHUNK, is_second);
                let end = min(start + CHUNK, select(info.split, info.length, is_second));
                var sum = 0.0;
                for (var at = start + local; at < end; at += GROUP) {
                    sum += gradient[at] * gradient[at];
                }
                sum = group_sum(local, sum);
                if local == 0u {
                    squares[chunk] = sum;
                }
            }"],
        };
        Launch::groups(SHADER, lengths[1])
            .thread_work(8 * CHUNK / GROUP)
            .constant("CHUNK", CHUNK)
            .number("split", self.split)
            .number("length", lengths[0])
    }
}

impl Kernel for Totals {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (first, second) = inputs[0].split_at(self.split);
        outputs[0][self.at] = simd::sum(first);
        outputs[0][self.at + 1] = simd::sum(second);
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader { name: "squared norms", reads: &["squares"], writes: &["norms"], source: &["
            fn run(part: u32, local: u32) {
                var sum = 0.0;
                for (var at = part * info.split + local; at < select(info.split, info.length, part == 1u); at += GROUP) {
                    sum += squares[at];
                }
                sum = group_sum(local, sum);
                if local == 0u {
                    norms[info.at + part] = sum;
                }
            }"] };
        Launch::groups(SHADER, 2).number("split", self.split).number("length", lengths[0]).number("at", self.at)
    }
}
