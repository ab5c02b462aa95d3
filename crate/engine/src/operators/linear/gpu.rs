//! Dense and convolution layers on the GPU.

use burn_wgpu::{CubeBackend, CubeTensor};

use super::{Linear, LinearGradients, LinearTrace, Wanted};
use crate::LANES;
use crate::device::{Device, length};
use crate::gpu::run;
use crate::launch::{Launch, Shader};

/// Rows, windows or taps that one thread works on, so that it uses each vector it loads four times.
const BLOCK: usize = 4;
/// A convolution has few weights and many windows. Its gradient is summed in slices to reach about this many threads.
const WIDE_GRID: usize = 32_768;
/// A dense layer's gradient is sliced too, once a slice would have this many rows.
const DENSE_SLICE: usize = 256;

const DENSE: Shader = Shader {
    name: "dense",
    reads: &["input", "parameters: vec4f"],
    writes: &["output"],
    source: &[include_str!("dense.wgsl")],
};
const CONVOLUTION: Shader = Shader {
    name: "convolution",
    reads: &["input", "parameters: vec4f"],
    writes: &["output", "winners: u32"],
    source: &[include_str!("convolution.wgsl")],
};
const SUM_GRADIENT: Shader = Shader {
    name: "linear sum gradient",
    reads: &["gradient", "output", "winners: u32"],
    writes: &["sums: vec4f"],
    source: &[include_str!("sum_gradient.wgsl")],
};
const INPUT_GRADIENT: Shader = Shader {
    name: "linear input gradient",
    reads: &["sums: vec4f", "parameters: vec4f"],
    writes: &["result"],
    source: &[include_str!("input_gradient.wgsl")],
};
const PARAMETER_GRADIENT: Shader = Shader {
    name: "linear parameter gradient",
    reads: &["input", "sums: vec4f"],
    writes: &["slices: vec4f"],
    source: &[include_str!("parameter_gradient.wgsl")],
};
const SUM_SLICES: Shader = Shader {
    name: "sum slices",
    reads: &["slices: vec4f"],
    writes: &["total: vec4f"],
    source: &[include_str!("sum_slices.wgsl")],
};

fn sized(launch: Launch, op: &Linear) -> Launch {
    launch
        .window(&op.window)
        .constant("CHANNELS", op.channels)
        .constant("FILTERS", op.filters)
        .constant("VECTORS", op.width() / LANES)
        .constant("TAPS", op.taps())
        .constant("POOL", op.pool)
        .constant("RELU", op.relu.into())
        .constant("BIAS", op.bias.into())
}

pub fn forward(op: &Linear, input: CubeTensor, parameters: CubeTensor) -> LinearTrace<CubeBackend> {
    let (batch, vectors) = (length(&input) / op.inputs(), op.width() / LANES);
    let output = CubeBackend::allocate(batch * op.outputs(), &input);
    if op.is_dense() {
        let across = vectors.next_power_of_two().min(16);
        let launch = sized(Launch::groups(DENSE, batch.div_ceil(BLOCK) * vectors.div_ceil(across)), op);
        run(launch.constant("ACROSS", across).number("batch", batch), &[&input, &parameters, &output]);
        return LinearTrace { input, parameters, output, notes: None };
    }
    let pooled = op.pool > 1;
    let winners = CubeBackend::allocate(if pooled { length(&output) } else { 1 }, &input);
    let cells = batch * op.outputs() / op.filters;
    let threads = if pooled { cells } else { cells.div_ceil(BLOCK) } * vectors;
    run(
        sized(Launch::threads(CONVOLUTION, threads), op).number("batch", batch),
        &[&input, &parameters, &output, &winners],
    );
    LinearTrace { input, parameters, output, notes: pooled.then_some(winners) }
}

pub fn backward(
    op: &Linear,
    trace: LinearTrace<CubeBackend>,
    gradient: CubeTensor,
    wanted: Wanted,
) -> LinearGradients<CubeTensor> {
    let batch = length(&gradient) / op.outputs();
    let mut sums = gradient.clone();
    if op.relu || op.pool > 1 || op.width() != op.filters {
        sums = CubeBackend::allocate(batch * op.window.output_pixels() * op.width(), &gradient);
        let winners = trace.notes.as_ref().unwrap_or(&trace.output);
        run(
            sized(Launch::threads(SUM_GRADIENT, length(&sums) / LANES), op),
            &[&gradient, &trace.output, winners, &sums],
        );
    }
    let input_gradient = || {
        let result = CubeBackend::allocate(batch * op.inputs(), &sums);
        let threads = batch * op.window.input_pixels() * op.channels.div_ceil(BLOCK);
        run(sized(Launch::threads(INPUT_GRADIENT, threads), op), &[&sums, &trace.parameters, &result]);
        result
    };
    LinearGradients {
        input: wanted.input.then(input_gradient),
        parameters: wanted.parameters.then(|| parameter_gradient(op, batch, &trace.input, &sums)),
    }
}

fn parameter_gradient(op: &Linear, batch: usize, input: &CubeTensor, sums: &CubeTensor) -> CubeTensor {
    let threads = (op.taps() + 1).div_ceil(BLOCK) * op.width() / LANES;
    let rows = batch * op.window.output[0];
    let most_slices = if op.is_dense() { rows.div_ceil(DENSE_SLICE) } else { 256 };
    let rows_per_slice = rows.div_ceil((WIDE_GRID / threads).clamp(1, most_slices));
    let slices = rows.div_ceil(rows_per_slice);
    let partial = CubeBackend::allocate(slices * op.parameters(), sums);
    let launch = sized(Launch::threads(PARAMETER_GRADIENT, threads * slices), op);
    run(launch.number("rows", rows).number("rows_per_slice", rows_per_slice), &[input, sums, &partial]);
    if slices == 1 {
        return partial;
    }
    let total = CubeBackend::allocate(op.parameters(), sums);
    run(Launch::threads(SUM_SLICES, op.parameters() / LANES).number("slices", slices), &[&partial, &total]);
    total
}
