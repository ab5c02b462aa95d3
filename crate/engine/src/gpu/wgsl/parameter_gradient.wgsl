// The gradient of a linear layer's parameters. A thread takes four taps by four filters, over one slice of the batch's
// rows of windows. The bias is the tap after the last, and its input is always 1.

struct Info { rows: u32, rows_per_slice: u32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read> sums: array<vec4f>;
@group(0) @binding(2) var<storage, read_write> slices: array<vec4f>;
@group(0) @binding(3) var<storage, read> info: Info;

const BLOCKS = (TAPS + 4u) / 4u;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let vector = thread_index(place) % VECTORS;
    let first = thread_index(place) / VECTORS % BLOCKS * 4u;
    let slice = thread_index(place) / (VECTORS * BLOCKS);
    let start = slice * info.rows_per_slice;
    if start >= info.rows {
        return;
    }
    let taps = first + vec4u(0, 1, 2, 3);
    let downs = taps / (SIZE * CHANNELS) - TOP;
    let rights = taps / CHANNELS % SIZE - LEFT;
    let outside = select(vec4f(), vec4f(f32(BIAS)), taps == vec4(TAPS));

    var total = mat4x4f();
    for (var row = start; row < min(start + info.rows_per_slice, info.rows); row++) {
        // Positions in the padding wrap round to huge numbers.
        let ys = row % OUT_ROWS * STRIDE + downs;
        let on_image = (ys < vec4(ROWS)) & (taps < vec4(TAPS));
        let starts = (row / OUT_ROWS * ROWS + ys) * (COLUMNS * CHANNELS) + taps % CHANNELS;
        for (var column = 0u; column < OUT_COLUMNS; column++) {
            let xs = column * STRIDE + rights;
            let inside = on_image & (xs < vec4(COLUMNS));
            let at = select(vec4u(), starts + xs * CHANNELS, inside);
            let values = select(outside, vec4f(input[at.x], input[at.y], input[at.z], input[at.w]), inside);
            let sum = sums[(row * OUT_COLUMNS + column) * VECTORS + vector];
            total += mat4x4f(sum * values.x, sum * values.y, sum * values.z, sum * values.w);
        }
    }
    for (var i = 0u; i < min(4u, TAPS + 1u - first); i++) {
        slices[(slice * (TAPS + 1u) + first + i) * VECTORS + vector] = total[i];
    }
}
