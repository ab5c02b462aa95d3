//! Dense and convolution layers on the GPU.

use burn_wgpu::{CubeBackend, CubeTensor};

use super::launch::{GROUP, Launch, Shader, empty, shader};
use super::{examples, windowed};
use crate::ops::{LANES, Linear};
use crate::{Gradients, LinearTrace, Wanted};

/// Rows, windows or taps that one thread works on, so that it uses each vector it loads four times.
const BLOCK: usize = 4;
/// A convolution has few weights and many windows. Its gradient is summed in slices to reach about this many threads.
const WIDE_GRID: usize = 32_768;

fn launch(shader: Shader, op: &Linear) -> Launch {
    windowed(shader, &op.window, op.channels)
        .with("FILTERS", op.filters)
        .with("VECTORS", op.width() / LANES)
        .with("TAPS", op.taps())
        .with("POOL", op.pool)
        .with("RELU", op.relu.into())
        .with("BIAS", op.bias.into())
}

pub fn forward(op: &Linear, input: CubeTensor, parameters: CubeTensor) -> LinearTrace<CubeBackend> {
    let (batch, vectors) = (examples(&input), op.width() / LANES);
    let output = empty(&input, batch, op.outputs());
    if op.is_dense() {
        let across = vectors.next_power_of_two().min(16);
        let threads = batch.div_ceil(BLOCK) * vectors.div_ceil(across) * GROUP;
        launch(shader!("dense"), op).with("ACROSS", across).run(
            threads,
            &[&input, &parameters, &output],
            &[batch as u32],
        );
        return LinearTrace { input, parameters, output, notes: None };
    }
    let pooled = op.pool > 1;
    let winners = if pooled { empty(&input, batch, op.outputs()) } else { empty(&input, 1, 1) };
    let cells = batch * op.outputs() / op.filters;
    let threads = if pooled { cells } else { cells.div_ceil(BLOCK) } * vectors;
    launch(shader!("convolution"), op).run(threads, &[&input, &parameters, &output, &winners], &[batch as u32]);
    LinearTrace { input, parameters, output, notes: pooled.then_some(winners) }
}

pub fn backward(
    op: &Linear,
    trace: LinearTrace<CubeBackend>,
    gradient: CubeTensor,
    wanted: Wanted,
) -> Gradients<CubeTensor> {
    let (batch, vectors) = (examples(&gradient), op.width() / LANES);
    let windows = batch * op.window.output[0] * op.window.output[1];
    let info = [batch as u32];

    let mut sums = gradient.clone();
    if op.relu || op.pool > 1 || op.width() != op.filters {
        sums = empty(&gradient, windows, op.width());
        let winners = trace.notes.as_ref().unwrap_or(&trace.output);
        launch(shader!("sum_gradient"), op).run(windows * vectors, &[&gradient, &trace.output, winners, &sums], &info);
    }

    let input_gradient = || {
        let result = empty(&sums, batch, op.inputs());
        let threads = batch * op.window.input[0] * op.window.input[1] * op.channels.div_ceil(BLOCK);
        launch(shader!("input_gradient"), op).run(threads, &[&sums, &trace.parameters, &result], &info);
        result
    };
    let parameter_gradient = || {
        let threads = (op.taps() + 1).div_ceil(BLOCK) * vectors;
        let rows = batch * op.window.output[0];
        let most = if op.is_dense() { 1 } else { (WIDE_GRID / threads).clamp(1, 256) };
        let rows_per_slice = rows.div_ceil(most);
        let slices = rows.div_ceil(rows_per_slice);
        let partial = empty(&sums, slices, op.parameters());
        let info = [rows as u32, rows_per_slice as u32];
        launch(shader!("parameter_gradient"), op).run(threads * slices, &[&trace.input, &sums, &partial], &info);
        if slices == 1 {
            return partial;
        }
        let (result, count) = (empty(&sums, 1, op.parameters()), op.parameters() / LANES);
        Launch::new(shader!("sum_slices"), &[]).run(count, &[&partial, &result], &[count as u32, slices as u32]);
        result
    };
    Gradients { input: wanted.input.then(input_gradient), parameters: wanted.parameters.then(parameter_gradient) }
}
