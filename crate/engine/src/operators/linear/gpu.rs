//! Dense and convolution layers on the GPU, as three tiled products.

use burn_wgpu::{CubeBackend, CubeTensor};

use super::{Linear, LinearGradients, LinearTrace, Wanted};
use crate::LANES;
use crate::device::{Device, length};
use crate::gpu::run;
use crate::launch::{Launch, Shader};
use crate::operators::product::{DEPTH, Layers, PRODUCT, Product};
use crate::operators::{WINDOW_OVER, reduce};

/// A convolution has few weights and many windows. Its gradient is summed in slices of the windows, which together have
/// up to this many values,
const SLICED_VALUES: usize = 1 << 21;
/// and each at least this many windows.
const SHORTEST_SLICE: usize = 256;

const DENSE: &str = include_str!("dense.wgsl");
const CONVOLUTION: &str = include_str!("convolution.wgsl");

const FORWARD: &str = "
fn left_values(layer: u32, window: u32, tap: u32) -> vec4f {
    let four = patch_of(min(window, info.rows - 1u), tap);
    return select(vec4f(), input_at(four.at), four.exists);
}

fn right_values(layer: u32, tap: u32, column: u32) -> vec4f {
    if tap >= info.taps || column >= info.columns {
        return vec4f();
    }
    return parameters[tap * info.vectors + column / 4u];
}

fn finish(layer: u32, window: u32, column: u32, sums: vec4f) {
    let values = sums + parameters[info.taps * info.vectors + column / 4u];
    set_output(window * info.columns + column, select(values, rectify(values), info.relu == 1u), info.columns - column);
}";

const INPUT_GRADIENT: &str = "
fn left_values(layer: u32, pixel: u32, depth: u32) -> vec4f {
    let vector = sums_vector(pixel, depth);
    if pixel >= info.rows || depth >= info.depth || vector == NO_WINDOW {
        return vec4f();
    }
    return sums[vector];
}

fn right_values(layer: u32, channel: u32, depth: u32) -> vec4f {
    if channel >= info.columns || depth >= info.depth {
        return vec4f();
    }
    return parameters[weights_vector(channel, depth)];
}

fn finish(layer: u32, pixel: u32, channel: u32, values: vec4f) {
    set_result(pixel * info.columns + channel, values, info.columns - channel);
}";

/// The bias is the tap after the last, and its input is always 1.
const PARAMETER_GRADIENT: &str = "
fn left_values(slice: u32, window: u32, tap: u32) -> vec4f {
    if window >= info.depth {
        return vec4f();
    }
    let four = patch_of(window, tap);
    let absent = select(vec4f(), vec4f(f32(info.bias)), tap + vec4u(0, 1, 2, 3) == vec4(info.taps));
    return select(absent, input_at(four.at), four.exists);
}

fn right_values(slice: u32, window: u32, column: u32) -> vec4f {
    if window >= info.depth || column >= info.columns {
        return vec4f();
    }
    return sums[window * info.vectors + column / 4u];
}

fn finish(slice: u32, tap: u32, column: u32, values: vec4f) {
    slices[(slice * info.rows + tap) * info.vectors + column / 4u] = values;
}";

/// Each of the three products, for a dense layer and for a convolution.
const OF_OUTPUT: [Shader; 2] = {
    let (reads, writes) = (&["input", "parameters: vec4f"], &["output"]);
    [
        Shader { name: "dense", reads, writes, source: &[PRODUCT, DENSE, FORWARD] },
        Shader { name: "convolution", reads, writes, source: &[PRODUCT, WINDOW_OVER, CONVOLUTION, FORWARD] },
    ]
};
const OF_INPUT: [Shader; 2] = {
    let (reads, writes) = (&["sums: vec4f", "parameters: vec4f"], &["result"]);
    [
        Shader { name: "dense input", reads, writes, source: &[PRODUCT, DENSE, INPUT_GRADIENT] },
        Shader {
            name: "convolution input",
            reads,
            writes,
            source: &[PRODUCT, WINDOW_OVER, CONVOLUTION, INPUT_GRADIENT],
        },
    ]
};
const OF_PARAMETERS: [Shader; 2] = {
    let (reads, writes) = (&["input", "sums: vec4f"], &["slices: vec4f"]);
    [
        Shader { name: "dense parameters", reads, writes, source: &[PRODUCT, DENSE, PARAMETER_GRADIENT] },
        Shader {
            name: "convolution parameters",
            reads,
            writes,
            source: &[PRODUCT, WINDOW_OVER, CONVOLUTION, PARAMETER_GRADIENT],
        },
    ]
};

const POOL: Shader = Shader {
    name: "linear pool",
    reads: &["sums"],
    writes: &["output", "winners: u32"],
    source: &["
fn run(at: u32) {
    let cell = at / FILTERS;
    let corner = (cell / (OUT_COLUMNS / POOL) * OUT_COLUMNS + cell % (OUT_COLUMNS / POOL)) * POOL;
    var best = 0.0;
    var winner = 0u;
    for (var within = 0u; within < POOL * POOL; within++) {
        let value = sums[(corner + within / POOL * OUT_COLUMNS + within % POOL) * FILTERS + at % FILTERS];
        if within == 0u || value > best {
            best = value;
            winner = within;
        }
    }
    output[at] = best;
    winners[at] = winner;
}"],
};

const SUM_GRADIENT: Shader = Shader {
    name: "linear sum gradient",
    reads: &["gradient", "output", "winners: u32"],
    writes: &["sums: vec4f"],
    source: &[include_str!("sum_gradient.wgsl")],
};

fn sized(launch: Launch, op: &Linear) -> Launch {
    launch
        .window(&op.used_windows())
        .constant("CHANNELS", op.channels)
        .constant("FILTERS", op.filters)
        .constant("VECTORS", op.width() / LANES)
        .constant("TAPS", op.taps())
        .constant("POOL", op.pool)
        .constant("RELU", op.relu.into())
}

fn launch(product: &Product, [dense, convolution]: [Shader; 2], op: &Linear) -> Launch {
    let launch = if op.is_dense() { product.launch(dense) } else { sized(product.launch(convolution), op) };
    launch
        .number("taps", op.taps())
        .number("vectors", op.width() / LANES)
        .number("relu", op.relu.into())
        .number("bias", op.bias.into())
}

pub fn forward(op: &Linear, input: CubeTensor, parameters: CubeTensor) -> LinearTrace<CubeBackend> {
    let batch = length(&input) / op.inputs();
    let rows = batch * op.used_windows().output_pixels();
    let sums = CubeBackend::allocate(rows * op.filters, &input);
    let product =
        Product { rows, depth: op.taps(), columns: op.filters, by_depth: [true, false], layers: Layers::Stack(1) };
    let launch = launch(&product, OF_OUTPUT, op).matrix("input", op.channels).matrix("output", op.filters);
    run(launch, &[&input, &parameters, &sums]);
    if op.pool == 1 {
        return LinearTrace { input, parameters, output: sums, notes: None };
    }
    let output = CubeBackend::allocate(batch * op.outputs(), &input);
    let winners = CubeBackend::allocate(length(&output), &input);
    run(sized(Launch::threads(POOL, length(&output)), op), &[&sums, &output, &winners]);
    LinearTrace { input, parameters, output, notes: Some(winners) }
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
        sums = CubeBackend::allocate(batch * op.used_windows().output_pixels() * op.width(), &gradient);
        let winners = trace.notes.as_ref().unwrap_or(&trace.output);
        let launch = sized(Launch::threads(SUM_GRADIENT, length(&sums) / LANES), op);
        run(launch, &[&gradient, &trace.output, winners, &sums]);
    }
    LinearGradients {
        input: wanted.input.then(|| input_gradient(op, batch, &trace.parameters, &sums)),
        parameters: wanted.parameters.then(|| parameter_gradient(op, &trace.input, &sums)),
    }
}

fn input_gradient(op: &Linear, batch: usize, parameters: &CubeTensor, sums: &CubeTensor) -> CubeTensor {
    let result = CubeBackend::allocate(batch * op.inputs(), sums);
    let product = Product {
        rows: batch * op.window.input_pixels(),
        depth: op.window.taps() * op.width(),
        columns: op.channels,
        by_depth: [true, true],
        layers: Layers::Stack(1),
    };
    run(launch(&product, OF_INPUT, op).matrix("result", op.channels), &[sums, parameters, &result]);
    result
}

fn parameter_gradient(op: &Linear, input: &CubeTensor, sums: &CubeTensor) -> CubeTensor {
    let windows = length(sums) / op.width();
    let most_slices = (SLICED_VALUES / op.parameters()).clamp(1, reduce::SLICE);
    let slice_depth = windows.div_ceil(most_slices).max(SHORTEST_SLICE).next_multiple_of(DEPTH);
    let slices = windows.div_ceil(slice_depth);
    let partial = CubeBackend::allocate(slices * op.parameters(), sums);
    let product = Product {
        rows: op.taps() + 1,
        depth: windows,
        columns: op.width(),
        by_depth: [false, false],
        layers: Layers::Slices(slice_depth),
    };
    run(launch(&product, OF_PARAMETERS, op).matrix("input", op.channels), &[input, sums, &partial]);
    reduce::sum::<CubeBackend>(partial, slices, op.parameters())
}
