// A convolution with its bias, ReLU and max-pooling. A thread takes four filters over four windows at a time: those of
// one pooling cell, or else four neighbours. Neighbouring threads read neighbouring weights.

const CELL_ROWS = OUT_ROWS / POOL;
const CELL_COLUMNS = OUT_COLUMNS / POOL;
const LAST_ROW = (OUT_ROWS - 1u) * STRIDE_Y + (SIZE_Y - 1u) * DILATION_Y;
const LAST_COLUMN = (OUT_COLUMNS - 1u) * STRIDE_X + (SIZE_X - 1u) * DILATION_X;
const PADDED = TOP + LEFT > 0u || LAST_ROW >= ROWS || LAST_COLUMN >= COLUMNS;

// A column of the result for each window, given as its cell and its position within that cell.
fn convolve(cells: vec4u, within: vec4u, vector: u32) -> mat4x4f {
    let examples = cells / (CELL_ROWS * CELL_COLUMNS);
    let tops = (cells / CELL_COLUMNS % CELL_ROWS * POOL + within / POOL) * STRIDE_Y - TOP;
    let lefts = (cells % CELL_COLUMNS * POOL + within % POOL) * STRIDE_X - LEFT;
    let biases = parameters[TAPS * VECTORS + vector];
    var sums = mat4x4f(biases, biases, biases, biases);
    var tap = vector;
    for (var down = 0u; down < SIZE_Y * DILATION_Y; down += DILATION_Y) {
        for (var right = 0u; right < SIZE_X * DILATION_X; right += DILATION_X) {
            // Positions in the padding wrap round to huge numbers.
            let inside = vec4(!PADDED) | ((tops + down < vec4(ROWS)) & (lefts + right < vec4(COLUMNS)));
            let starts = select(vec4u(), ((examples * ROWS + tops + down) * COLUMNS + lefts + right) * CHANNELS, inside);
            for (var channel = 0u; channel < CHANNELS; channel++) {
                let at = starts + channel;
                let values = select(vec4f(), vec4f(input[at.x], input[at.y], input[at.z], input[at.w]), inside);
                let weights = parameters[tap];
                sums += mat4x4f(weights * values.x, weights * values.y, weights * values.z, weights * values.w);
                tap += VECTORS;
            }
        }
    }
    return sums;
}

fn finish(cell: u32, vector: u32, sums: vec4f, winner: vec4u) {
    let values = select(sums, rectify(sums), RELU == 1u);
    for (var lane = 0u; lane < min(4u, FILTERS - vector * 4u); lane++) {
        let at = cell * FILTERS + vector * 4u + lane;
        output[at] = values[lane];
        if POOL > 1u {
            winners[at] = winner[lane];
        }
    }
}

fn run(thread: u32) {
    let vector = thread % VECTORS;
    let cell = thread / VECTORS * select(1u, 4u, POOL == 1u);
    let cells = info.batch * CELL_ROWS * CELL_COLUMNS;
    if POOL == 1u {
        let sums = convolve(min(cell + vec4u(0, 1, 2, 3), vec4u(cells - 1u)), vec4u(), vector);
        for (var i = 0u; i < min(4u, cells - cell); i++) {
            finish(cell + i, vector, sums[i], vec4u());
        }
        return;
    }
    var best = vec4f();
    var winner = vec4u();
    for (var first = 0u; first < POOL * POOL; first += 4u) {
        let sums = convolve(vec4u(cell), min(first + vec4u(0, 1, 2, 3), vec4u(POOL * POOL - 1u)), vector);
        for (var i = 0u; i < min(4u, POOL * POOL - first); i++) {
            let wins = (sums[i] > best) | vec4(first + i == 0u);
            best = select(best, sums[i], wins);
            winner = select(winner, vec4u(first + i), wins);
        }
    }
    finish(cell, vector, best, winner);
}
