//! Pooling of channels-last images that was not fused into a convolution.

use weightroom_graph::op::Pooling;
use weightroom_graph::window::Window;

use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

#[derive(Clone, Copy, Debug)]
pub struct Pool {
    pub window: Window,
    pub channels: usize,
    pub pooling: Pooling,
}

/// Takes the input, the output and the gradient.
struct PoolBackward(Pool);

impl<B: Device> Operator<B> for Pool {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let (input, backward) = (inputs[0].clone(), PoolBackward(*self));
        let output = B::compute(self, &[&input], length(&input) / self.inputs() * self.outputs());
        Forward::unary(output.clone(), move |gradient| {
            B::compute(&backward, &[&input, &output, &gradient], length(&input))
        })
    }
}

impl Pool {
    fn inputs(&self) -> usize {
        self.window.input_pixels() * self.channels
    }

    fn outputs(&self) -> usize {
        self.window.output_pixels() * self.channels
    }

    /// For each output pixel, where its input pixels begin and the share that each has in a mean.
    fn windows(&self) -> Vec<(Vec<usize>, f32)> {
        let window = &self.window;
        let sources =
            |axis: usize, output| (0..window.size[axis]).filter_map(move |tap| window.source(axis, output, tap));
        // A last window that hangs over the padding does not count what hangs over.
        let padded_taps = |axis: usize, output: usize| {
            let room = window.before[axis] + window.input[axis] + window.after[axis] - output * window.stride[axis];
            window.size[axis].min(room.div_ceil(window.dilation[axis]))
        };
        let at = |pixel: usize| {
            let (row, column) = (pixel / window.output[1], pixel % window.output[1]);
            let starts: Vec<usize> = sources(0, row)
                .flat_map(|y| sources(1, column).map(move |x| (y * window.input[1] + x) * self.channels))
                .collect();
            let area =
                if self.pooling == Pooling::Mean { padded_taps(0, row) * padded_taps(1, column) } else { starts.len() };
            (starts, 1.0 / area as f32)
        };
        (0..window.output_pixels()).map(at).collect()
    }

    fn launch(&self, shader: Shader, threads: usize) -> Launch {
        Launch::threads(shader, threads)
            .window(&self.window)
            .constant("BOTTOM", self.window.after[0])
            .constant("RIGHT", self.window.after[1])
            .constant("CHANNELS", self.channels)
            .constant("IS_MAX", (self.pooling == Pooling::Max).into())
            .constant("COUNTS_PADDING", (self.pooling == Pooling::Mean).into())
    }
}

impl Kernel for Pool {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let windows = self.windows();
        for (example, output) in inputs[0].chunks_exact(self.inputs()).zip(outputs[0].chunks_exact_mut(self.outputs()))
        {
            for ((starts, share), pixel) in windows.iter().zip(output.chunks_exact_mut(self.channels)) {
                if self.pooling == Pooling::Max {
                    pixel.copy_from_slice(&example[starts[0]..][..self.channels]);
                    starts[1..].iter().for_each(|&start| simd::keep_larger(pixel, &example[start..]));
                } else {
                    starts.iter().for_each(|&start| simd::add(pixel, &example[start..]));
                    pixel.iter_mut().for_each(|sum| *sum *= share);
                }
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "pool",
            reads: &["input"],
            writes: &["output"],
            source: &[
                SUMMARISE,
                "
            fn run(at: u32) {
                let pixel = at / CHANNELS;
                let plane = pixel / (OUT_ROWS * OUT_COLUMNS) * ROWS * COLUMNS * CHANNELS + at % CHANNELS;
                let window = summarise(plane, pixel / OUT_COLUMNS % OUT_ROWS, pixel % OUT_COLUMNS);
                output[at] = select(window.sum / window.area, input[window.winner], IS_MAX == 1u);
            }",
            ],
        };
        self.launch(SHADER, lengths[1])
    }
}

impl Kernel for PoolBackward {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let op = &self.0;
        let windows = op.windows();
        let mut maxima = vec![0.0; op.channels];
        for (index, gradient) in inputs[2].chunks_exact(op.channels).enumerate() {
            let (starts, share) = &windows[index % windows.len()];
            let example = index / windows.len() * op.inputs();
            maxima.copy_from_slice(&inputs[1][index * op.channels..][..op.channels]);
            for start in starts {
                let sums = &mut outputs[0][example + start..];
                if op.pooling != Pooling::Max {
                    simd::add_scaled(sums, gradient, *share);
                    continue;
                }
                let candidates = inputs[0][example + start..].iter().zip(&mut maxima);
                for ((sum, &gradient), (&value, maximum)) in sums.iter_mut().zip(gradient).zip(candidates) {
                    let wins = value == *maximum;
                    *sum += if wins { gradient } else { 0.0 };
                    // Nothing equals NaN, so a later tie does not win again.
                    *maximum = if wins { f32::NAN } else { *maximum };
                }
            }
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "pool backward",
            reads: &["input", "output", "gradient"],
            writes: &["result"],
            source: &[
                SUMMARISE,
                super::WINDOW_OVER,
                "
            fn run(at: u32) {
                let example = at / (ROWS * COLUMNS * CHANNELS);
                let plane = example * ROWS * COLUMNS * CHANNELS + at % CHANNELS;
                var sum = 0.0;
                for (var tap = 0u; tap < SIZE_Y * SIZE_X; tap++) {
                    let pixel = window_over(at / CHANNELS % (ROWS * COLUMNS), tap);
                    if pixel == NO_WINDOW {
                        continue;
                    }
                    let window = summarise(plane, pixel / OUT_COLUMNS, pixel % OUT_COLUMNS);
                    let value = gradient[(example * OUT_ROWS * OUT_COLUMNS + pixel) * CHANNELS + at % CHANNELS];
                    sum += select(value / window.area, select(0.0, value, window.winner == at), IS_MAX == 1u);
                }
                result[at] = sum;
            }",
            ],
        };
        self.0.launch(SHADER, lengths[0])
    }
}

const SUMMARISE: &str = "
// A window's sum, what a mean divides that by, and the position of its first maximum.
struct Summary { sum: f32, area: f32, winner: u32 }

// `plane` is the first value of an example's channel.
fn summarise(plane: u32, row: u32, column: u32) -> Summary {
    var summary = Summary();
    var best = 0.0;
    var inside = 0u;
    var padded = 0u;
    for (var tap = 0u; tap < SIZE_Y * SIZE_X; tap++) {
        let position = vec2u(row * STRIDE_Y + tap / SIZE_X * DILATION_Y, column * STRIDE_X + tap % SIZE_X * DILATION_X);
        padded += u32(all(position < vec2u(TOP + ROWS + BOTTOM, LEFT + COLUMNS + RIGHT)));
        // Positions in the padding wrap round to huge numbers.
        let pixel = position - vec2u(TOP, LEFT);
        if all(pixel < vec2u(ROWS, COLUMNS)) {
            let at = plane + (pixel.x * COLUMNS + pixel.y) * CHANNELS;
            summary.sum += input[at];
            if inside == 0u || input[at] > best {
                best = input[at];
                summary.winner = at;
            }
            inside++;
        }
    }
    summary.area = f32(select(inside, padded, COUNTS_PADDING == 1u));
    return summary;
}";
