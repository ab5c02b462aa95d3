// Takes a linear layer's gradient back through its pooling and ReLU, to whole vectors for each window.

fn run(thread: u32) {
    let first = thread % VECTORS * 4u;
    let window = thread / VECTORS;
    // Counted through the batch. Each image has whole cells.
    let row = window / OUT_COLUMNS;
    let column = window % OUT_COLUMNS;
    let cell = row / POOL * (OUT_COLUMNS / POOL) + column / POOL;
    var result = vec4f();
    for (var lane = 0u; lane < min(4u, FILTERS - first); lane++) {
        let at = cell * FILTERS + first + lane;
        if (POOL == 1u || winners[at] == row % POOL * POOL + column % POOL) && (RELU == 0u || output[at] > 0.0) {
            result[lane] = gradient[at];
        }
    }
    sums[thread] = result;
}
