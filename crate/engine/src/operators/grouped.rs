//! A convolution whose channels form separate groups, such as a depthwise one. Images are channels last, and the
//! weight is [taps, channels of a group, filters].

use weightroom_graph::window::Window;

use super::reduce;
use super::{Forward, Operator, Pass};
use crate::cpu::simd;
use crate::device::{Device, Kernel, Tensor, length};
use crate::launch::{Launch, Shader};

#[derive(Clone, Copy, Debug)]
pub struct Grouped {
    pub window: Window,
    pub channels: usize,
    pub filters: usize,
    pub groups: usize,
}

/// Takes the gradient and the weight.
struct InputGradient(Grouped);

/// Takes the input and the gradient. It gives a weight's gradient for each example, which keeps a GPU busy.
struct WeightGradients(Grouped);

impl<B: Device> Operator<B> for Grouped {
    fn forward(&self, inputs: &[Tensor<B>], _: &Pass) -> Forward<B> {
        let (op, input, weight) = (*self, inputs[0].clone(), inputs[1].clone());
        let examples = op.examples(length(&input));
        let output = B::compute(self, &[&input, &weight], examples * op.window.output_pixels() * op.filters);
        Forward::new(output, move |gradient, wanted| {
            let of_input = || B::compute(&InputGradient(op), &[&gradient, &weight], length(&input));
            let of_weight = || {
                let each = B::compute(&WeightGradients(op), &[&input, &gradient], examples * length(&weight));
                reduce::sum::<B>(each, examples, length(&weight))
            };
            vec![wanted[0].then(of_input), wanted[1].then(of_weight)]
        })
    }

    fn work(&self) -> usize {
        self.window.taps() * self.channels / self.groups
    }

    fn room(&self, outputs: usize) -> usize {
        outputs.max(self.window.taps() * self.weights_per_tap())
    }
}

/// Where one tap of one window lies in the input, the weight and the output.
struct Meeting {
    example: usize,
    input: usize,
    weight: usize,
    output: usize,
}

impl Grouped {
    fn examples(&self, inputs: usize) -> usize {
        inputs / (self.window.input_pixels() * self.channels)
    }

    fn is_depthwise(&self) -> bool {
        self.channels == self.groups && self.filters == self.groups
    }

    fn weights_per_tap(&self) -> usize {
        self.channels / self.groups * self.filters
    }

    #[inline(always)]
    fn for_each_meeting(&self, examples: usize, mut visit: impl FnMut(Meeting)) {
        let window = &self.window;
        for line in 0..examples * window.output[0] {
            let (example, row) = (line / window.output[0], line % window.output[0]);
            for down in 0..window.size[0] {
                let Some(y) = window.source(0, row, down) else { continue };
                for column in 0..window.output[1] {
                    for right in 0..window.size[1] {
                        let Some(x) = window.source(1, column, right) else { continue };
                        visit(Meeting {
                            example,
                            input: ((example * window.input[0] + y) * window.input[1] + x) * self.channels,
                            weight: (down * window.size[1] + right) * self.weights_per_tap(),
                            output: (line * window.output[1] + column) * self.filters,
                        });
                    }
                }
            }
        }
    }

    /// For each channel at a meeting: where its value, its group's weights and its group's outputs begin.
    #[inline(always)]
    fn channels_at(&self, at: &Meeting) -> impl Iterator<Item = [usize; 3]> {
        let (channels, filters) = (self.channels / self.groups, self.filters / self.groups);
        (0..self.groups).flat_map(move |group| {
            let (input, weight, output) =
                (at.input + group * channels, at.weight + group * filters, at.output + group * filters);
            (0..channels).map(move |channel| [input + channel, weight + channel * self.filters, output])
        })
    }

    /// Each thread sums so many `terms`, and loads both factors of each.
    fn launch(&self, shader: Shader, threads: usize, terms: usize) -> Launch {
        Launch::threads(shader, threads)
            .thread_work(16 * terms)
            .window(&self.window)
            .constant("CHANNELS", self.channels)
            .constant("FILTERS", self.filters)
            .constant("GROUP_CHANNELS", self.channels / self.groups)
            .constant("GROUP_FILTERS", self.filters / self.groups)
    }
}

impl Kernel for Grouped {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (values, weights, sums) = (inputs[0], inputs[1], &mut *outputs[0]);
        let filters = self.filters / self.groups;
        let is_depthwise = self.is_depthwise();
        self.for_each_meeting(self.examples(values.len()), |at| {
            if is_depthwise {
                return simd::add_products(
                    &mut sums[at.output..][..self.filters],
                    &values[at.input..],
                    &weights[at.weight..],
                );
            }
            for [input, weight, output] in self.channels_at(&at) {
                simd::add_scaled(&mut sums[output..][..filters], &weights[weight..], values[input]);
            }
        });
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "grouped",
            reads: &["input", "weights"],
            writes: &["output"],
            source: &[
                READ,
                "
            fn run(at: u32) {
                let column = at % FILTERS;
                var sum = 0.0;
                for (var row = 0u; row < SIZE_Y * SIZE_X * GROUP_CHANNELS; row++) {
                    sum += value_under(at / FILTERS, row, column) * weights[row * FILTERS + column];
                }
                output[at] = sum;
            }",
            ],
        };
        self.launch(SHADER, lengths[2], self.window.taps() * self.channels / self.groups)
    }
}

impl Kernel for InputGradient {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (op, gradient, weights, sums) = (&self.0, inputs[0], inputs[1], &mut *outputs[0]);
        let filters = op.filters / op.groups;
        let is_depthwise = op.is_depthwise();
        op.for_each_meeting(op.examples(sums.len()), |at| {
            if is_depthwise {
                return simd::add_products(
                    &mut sums[at.input..][..op.channels],
                    &gradient[at.output..],
                    &weights[at.weight..],
                );
            }
            for [input, weight, output] in op.channels_at(&at) {
                sums[input] += simd::dot(&gradient[output..][..filters], &weights[weight..][..filters]);
            }
        });
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "grouped input gradient",
            reads: &["gradient", "weights"],
            writes: &["result"],
            source: &[
                super::WINDOW_OVER,
                "
            fn run(at: u32) {
                let example = at / (ROWS * COLUMNS * CHANNELS);
                let first = at % CHANNELS / GROUP_CHANNELS * GROUP_FILTERS;
                var sum = 0.0;
                for (var tap = 0u; tap < SIZE_Y * SIZE_X; tap++) {
                    let pixel = window_over(at / CHANNELS % (ROWS * COLUMNS), tap);
                    if pixel == NO_WINDOW {
                        continue;
                    }
                    let outputs = (example * OUT_ROWS * OUT_COLUMNS + pixel) * FILTERS;
                    let row = (tap * GROUP_CHANNELS + at % GROUP_CHANNELS) * FILTERS;
                    for (var column = first; column < first + GROUP_FILTERS; column++) {
                        sum += gradient[outputs + column] * weights[row + column];
                    }
                }
                result[at] = sum;
            }",
            ],
        };
        self.0.launch(SHADER, lengths[2], self.0.window.taps() * self.0.filters / self.0.groups)
    }
}

impl Kernel for WeightGradients {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let (op, values, gradient) = (&self.0, inputs[0], inputs[1]);
        let (filters, weights) = (op.filters / op.groups, op.window.taps() * op.weights_per_tap());
        let is_depthwise = op.is_depthwise();
        op.for_each_meeting(op.examples(values.len()), |at| {
            let sums = &mut outputs[0][at.example * weights..];
            if is_depthwise {
                return simd::add_products(
                    &mut sums[at.weight..][..op.filters],
                    &gradient[at.output..],
                    &values[at.input..],
                );
            }
            for [input, weight, output] in op.channels_at(&at) {
                simd::add_scaled(&mut sums[weight..][..filters], &gradient[output..], values[input]);
            }
        });
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        const SHADER: Shader = Shader {
            name: "grouped weight gradients",
            reads: &["input", "gradient"],
            writes: &["result"],
            source: &[
                READ,
                "
            const WEIGHT_ROWS = SIZE_Y * SIZE_X * GROUP_CHANNELS;
            const PIXELS = OUT_ROWS * OUT_COLUMNS;

            fn run(at: u32) {
                let column = at % FILTERS;
                let first = at / (WEIGHT_ROWS * FILTERS) * PIXELS;
                var sum = 0.0;
                for (var pixel = first; pixel < first + PIXELS; pixel++) {
                    sum += value_under(pixel, at / FILTERS % WEIGHT_ROWS, column) * gradient[pixel * FILTERS + column];
                }
                result[at] = sum;
            }",
            ],
        };
        self.0.launch(SHADER, lengths[2], self.0.window.output_pixels())
    }
}

const READ: &str = "
// The input that the weight at `row` and `column` multiplies for an output pixel, counted through the batch.
fn value_under(pixel: u32, row: u32, column: u32) -> f32 {
    let tap = row / GROUP_CHANNELS;
    // Positions in the padding wrap round to huge numbers.
    let y = pixel / OUT_COLUMNS % OUT_ROWS * STRIDE_Y + tap / SIZE_X * DILATION_Y - TOP;
    let x = pixel % OUT_COLUMNS * STRIDE_X + tap % SIZE_X * DILATION_X - LEFT;
    if y >= ROWS || x >= COLUMNS {
        return 0.0;
    }
    let channel = column / GROUP_FILTERS * GROUP_CHANNELS + row % GROUP_CHANNELS;
    return input[((pixel / (OUT_ROWS * OUT_COLUMNS) * ROWS + y) * COLUMNS + x) * CHANNELS + channel];
}";
