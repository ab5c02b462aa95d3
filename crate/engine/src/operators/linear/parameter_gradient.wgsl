// The gradient of a linear layer's parameters. A thread takes four taps by four filters, over one slice of the batch's
// rows of windows. The bias is the tap after the last, and its input is always 1.

const BLOCKS = (TAPS + 4u) / 4u;

fn run(thread: u32) {
    let vector = thread % VECTORS;
    let first = thread / VECTORS % BLOCKS * 4u;
    let slice = thread / (VECTORS * BLOCKS);
    let start = slice * info.rows_per_slice;
    let taps = first + vec4u(0, 1, 2, 3);
    let downs = taps / (SIZE_X * CHANNELS) * DILATION_Y - TOP;
    let rights = taps / CHANNELS % SIZE_X * DILATION_X - LEFT;
    let outside = select(vec4f(), vec4f(f32(BIAS)), taps == vec4(TAPS));

    var total = mat4x4f();
    for (var row = start; row < min(start + info.rows_per_slice, info.rows); row++) {
        // Positions in the padding wrap round to huge numbers.
        let ys = row % OUT_ROWS * STRIDE_Y + downs;
        let on_image = (ys < vec4(ROWS)) & (taps < vec4(TAPS));
        let starts = (row / OUT_ROWS * ROWS + ys) * (COLUMNS * CHANNELS) + taps % CHANNELS;
        for (var column = 0u; column < OUT_COLUMNS; column++) {
            let xs = column * STRIDE_X + rights;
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
