// The gradient of a linear layer's input. A thread takes four channels of one pixel, and visits each window over it.

@group(0) @binding(0) var<storage, read> sums: array<vec4f>;
@group(0) @binding(1) var<storage, read> parameters: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;
@group(0) @binding(3) var<storage, read> batch: u32;

const BLOCKS = (CHANNELS + 3u) / 4u;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let first = thread_index(place) % BLOCKS * 4u;
    let pixel = thread_index(place) / BLOCKS;
    let example = pixel / (ROWS * COLUMNS);
    if example >= batch {
        return;
    }
    let channels = min(first + vec4u(0, 1, 2, 3), vec4u(CHANNELS - 1u));
    let y = pixel / COLUMNS % ROWS + TOP;
    let x = pixel % COLUMNS + LEFT;

    var total = vec4f();
    for (var row = (max(y + STRIDE, SIZE) - SIZE) / STRIDE; row <= min(y / STRIDE, OUT_ROWS - 1u); row++) {
        for (var column = (max(x + STRIDE, SIZE) - SIZE) / STRIDE; column <= min(x / STRIDE, OUT_COLUMNS - 1u); column++) {
            let window = ((example * OUT_ROWS + row) * OUT_COLUMNS + column) * VECTORS;
            let taps = (((y - row * STRIDE) * SIZE + x - column * STRIDE) * CHANNELS + channels) * VECTORS;
            for (var vector = 0u; vector < VECTORS; vector++) {
                let at = taps + vector;
                let weights = mat4x4f(parameters[at.x], parameters[at.y], parameters[at.z], parameters[at.w]);
                total += sums[window + vector] * weights;
            }
        }
    }
    for (var lane = 0u; lane < min(4u, CHANNELS - first); lane++) {
        result[pixel * CHANNELS + first + lane] = total[lane];
    }
}
