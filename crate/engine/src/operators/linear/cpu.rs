//! Dense and convolution layers on the CPU, as jobs over slices of the batch that any number of threads can share.
//!
//! Each slice has its own range of every output. The parameters' gradient is summed for each slice, and the slices are
//! added in order. Where they are cut depends on the layer and the batch alone, so the bits do not depend on threads.

use weightroom_graph::window::Window;

use super::{Linear, LinearGradients, Wanted, convolution, convolution_backward, dense, winograd};
use crate::cpu::helpers;
use crate::cpu::simd;
use crate::cpu::sparse::Lists;

/// A gradient has at most this many slices, each of at least this many windows.
const MOST_SLICES: usize = 8;
const SHORTEST_SLICE: usize = 512;
/// A thread is woken only for this many multiply-adds, and this many for each value that must be copied to or from it.
const LEAST_SHARE: u64 = 2_000_000;
const LEAST_WORK_PER_VALUE: u64 = 12;
/// Each helper holds two copies of a layer's parameters, so a larger layer is not shared.
const MOST_SHARED_PARAMETERS: usize = 1 << 22;

/// Whatever else the forward pass leaves for the backward pass.
#[derive(Clone, Debug)]
pub struct Notes {
    /// With fused pooling, the bits of a `u32` for each output: the position of its maximum within its cell.
    winners: Vec<f32>,
    /// The inputs of a dense layer that are not zero, if they are few.
    nonzero: Option<Lists>,
}

/// It takes the parameters, the input, the output's gradient and the winners. Forward it gives the output and the
/// winners, and backward the input's gradient and each slice's gradient of the parameters. What is not needed is empty.
#[derive(Clone, Copy)]
pub struct Job {
    op: Linear,
    is_backward: bool,
    examples_per_slice: usize,
}

pub type JobInputs<'a> = [&'a [f32]; 4];
pub type JobOutputs<'a> = [&'a mut [f32]; 2];

pub fn forward(op: &Linear, input: &[f32], parameters: &[f32]) -> (Vec<f32>, Notes) {
    let mut output = vec![0.0; input.len() / op.inputs() * op.outputs()];
    let mut winners = vec![0.0; if op.pool > 1 { output.len() } else { 0 }];
    let job = Job { op: *op, is_backward: false, examples_per_slice: 1 };
    let mut nonzero = None;
    job.share([parameters, input, &[], &[]], [&mut output, &mut winners], &mut nonzero);
    (output, Notes { winners, nonzero })
}

pub fn backward(
    op: &Linear,
    [parameters, input, gradient]: [&[f32]; 3],
    Notes { winners, mut nonzero }: Notes,
    wanted: Wanted,
) -> LinearGradients<Vec<f32>> {
    let examples = input.len() / op.inputs();
    let most_slices = (examples * op.window.output_pixels() / SHORTEST_SLICE).clamp(1, MOST_SLICES);
    // A power of two divides evenly among the commonest numbers of cores.
    let job = Job { op: *op, is_backward: true, examples_per_slice: examples.div_ceil(1 << most_slices.ilog2()) };
    let slices = examples.div_ceil(job.examples_per_slice);
    if slices > 1 {
        nonzero = None;
    }
    let mut of_input = vec![0.0; if wanted.input { input.len() } else { 0 }];
    let mut of_parameters = vec![0.0; if wanted.parameters { slices * op.parameters() } else { 0 }];
    job.share([parameters, input, gradient, &winners], [&mut of_input, &mut of_parameters], &mut nonzero);
    if let Some((total, rest)) = of_parameters.split_at_mut_checked(op.parameters()) {
        rest.chunks_exact(op.parameters()).for_each(|slice| simd::add(total, slice));
        of_parameters.truncate(op.parameters());
        of_parameters.shrink_to_fit();
    }
    LinearGradients { input: wanted.input.then_some(of_input), parameters: wanted.parameters.then_some(of_parameters) }
}

/// Part number `index`, of `length` values or what is left.
fn part(values: &[f32], length: usize, index: usize) -> &[f32] {
    values.chunks(length).nth(index).unwrap_or_default()
}

impl Job {
    fn worthwhile_threads(&self, inputs: &JobInputs, outputs: &JobOutputs) -> usize {
        let op = &self.op;
        let examples = inputs[1].len() / op.inputs();
        let work = (examples * op.window.output_pixels()) as u64 * op.parameters() as u64;
        let copied = inputs.iter().map(|input| input.len()).sum::<usize>() + outputs[0].len() + outputs[1].len();
        if work < LEAST_WORK_PER_VALUE * copied as u64 || op.parameters() > MOST_SHARED_PARAMETERS {
            return 1;
        }
        examples.div_ceil(self.examples_per_slice).min((work / LEAST_SHARE) as usize).max(1)
    }

    /// `nonzero` is that of the whole input, so it is used only by a thread that works alone.
    fn share(&self, inputs: JobInputs, outputs: JobOutputs, nonzero: &mut Option<Lists>) {
        let Some((helpers, threads)) = helpers::up_to(self.worthwhile_threads(&inputs, &outputs)) else {
            return self.run(inputs, outputs, nonzero);
        };
        let op = &self.op;
        let slices = (inputs[1].len() / op.inputs()).div_ceil(self.examples_per_slice).div_ceil(threads);
        let [of_inputs, of_outputs] = [op.inputs(), op.outputs()].map(|each| slices * self.examples_per_slice * each);
        let lengths = if self.is_backward { [of_inputs, slices * op.parameters()] } else { [of_outputs; 2] };
        let [first, second] = outputs;
        let (mut firsts, mut seconds) = (first.chunks_mut(lengths[0]), second.chunks_mut(lengths[1]));
        let shares = inputs[1].chunks(of_inputs).enumerate().map(|(index, input)| {
            let inputs = [inputs[0], input, part(inputs[2], of_outputs, index), part(inputs[3], of_outputs, index)];
            (inputs, [firsts.next().unwrap_or_default(), seconds.next().unwrap_or_default()])
        });
        helpers::run_shares(&*helpers, self, shares.collect());
    }

    pub fn run(&self, inputs: JobInputs, outputs: JobOutputs, nonzero: &mut Option<Lists>) {
        let op = &self.op;
        let [parameters, input, gradient, winners] = inputs;
        if !self.is_backward {
            let [output, winners] = outputs;
            if op.is_dense() {
                *nonzero = dense::forward(op, input, parameters, output);
            } else if winograd::suits(op) {
                winograd::forward(op, input, parameters, output, winners);
            } else {
                convolution::forward(op, input, parameters, output, winners);
            }
            return;
        }
        let [of_input, of_parameters] = outputs;
        if !of_input.is_empty() {
            input_gradient(op, parameters, [gradient, winners], of_input);
        }
        let [inputs, outputs] = [op.inputs(), op.outputs()].map(|each| self.examples_per_slice * each);
        for (index, result) in of_parameters.chunks_exact_mut(op.parameters()).enumerate() {
            let slice = [part(input, inputs, index), part(gradient, outputs, index), part(winners, outputs, index)];
            parameter_gradient(op, slice, nonzero.as_ref(), result);
        }
    }

    pub const WORDS: usize = 21;

    /// For a helper, which has a memory of its own.
    pub fn to_words(self) -> [usize; Self::WORDS] {
        let Linear { window, channels, filters, bias, relu, pool } = self.op;
        let Window { size, stride, dilation, before, after, input, output } = window;
        let mut words = [0; Self::WORDS];
        let (pairs, rest) = words.split_at_mut(14);
        pairs.copy_from_slice([size, stride, dilation, before, after, input, output].as_flattened());
        let is_backward = self.is_backward.into();
        rest.copy_from_slice(&[
            channels,
            filters,
            bias.into(),
            relu.into(),
            pool,
            is_backward,
            self.examples_per_slice,
        ]);
        words
    }

    pub fn from_words(words: [usize; Self::WORDS]) -> Self {
        let [size, stride, dilation, before, after, input, output] =
            std::array::from_fn(|pair| [words[2 * pair], words[2 * pair + 1]]);
        let [.., channels, filters, bias, relu, pool, is_backward, examples_per_slice] = words;
        let window = Window { size, stride, dilation, before, after, input, output };
        let op = Linear { window, channels, filters, bias: bias == 1, relu: relu == 1, pool };
        Self { op, is_backward: is_backward == 1, examples_per_slice }
    }
}

fn input_gradient(op: &Linear, parameters: &[f32], [gradient, winners]: [&[f32]; 2], result: &mut [f32]) {
    if op.is_dense() {
        dense::input_gradient(op, parameters, gradient, result);
    } else if winograd::suits_backward(op) {
        winograd::input_gradient(op, parameters, gradient, result);
    } else {
        convolution_backward::input_gradient(op, parameters, [gradient, winners], result);
    }
}

fn parameter_gradient(op: &Linear, slice: [&[f32]; 3], nonzero: Option<&Lists>, result: &mut [f32]) {
    let [input, gradient, winners] = slice;
    let (weights, biases) = result.split_at_mut(op.taps() * op.width());
    if op.is_dense() {
        dense::weight_gradient(op, (input, nonzero), gradient, weights);
    } else if winograd::suits_backward(op) {
        winograd::weight_gradient(op, input, gradient, weights);
    } else {
        convolution_backward::weight_gradient(op, input, [gradient, winners], weights);
    }
    if op.bias {
        simd::sum_rows(gradient, &mut biases[..op.filters]);
    }
}
