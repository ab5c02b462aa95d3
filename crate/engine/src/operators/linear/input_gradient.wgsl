// The gradient of a linear layer's input. A thread takes four channels of one pixel, and visits each window over it.

const BLOCKS = (CHANNELS + 3u) / 4u;
const SPAN_Y = (SIZE_Y - 1u) * DILATION_Y + 1u;
const SPAN_X = (SIZE_X - 1u) * DILATION_X + 1u;

fn run(thread: u32) {
    let first = thread % BLOCKS * 4u;
    let pixel = thread / BLOCKS;
    let example = pixel / (ROWS * COLUMNS);
    let channels = min(first + vec4u(0, 1, 2, 3), vec4u(CHANNELS - 1u));
    let y = pixel / COLUMNS % ROWS + TOP;
    let x = pixel % COLUMNS + LEFT;

    var total = vec4f();
    for (var row = (max(y + STRIDE_Y, SPAN_Y) - SPAN_Y) / STRIDE_Y; row <= min(y / STRIDE_Y, OUT_ROWS - 1u); row++) {
        for (var column = (max(x + STRIDE_X, SPAN_X) - SPAN_X) / STRIDE_X; column <= min(x / STRIDE_X, OUT_COLUMNS - 1u); column++) {
            let down = y - row * STRIDE_Y;
            let right = x - column * STRIDE_X;
            if down % DILATION_Y + right % DILATION_X > 0u {
                continue;
            }
            let window = ((example * OUT_ROWS + row) * OUT_COLUMNS + column) * VECTORS;
            let taps = ((down / DILATION_Y * SIZE_X + right / DILATION_X) * CHANNELS + channels) * VECTORS;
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
