// Takes a linear layer's gradient back through its pooling and ReLU, to whole vectors for each window.

const CELL_ROWS = OUT_ROWS / POOL;
const CELL_COLUMNS = OUT_COLUMNS / POOL;

fn run(thread: u32) {
    let vector = thread % VECTORS;
    let window = thread / VECTORS;
    let example = window / (OUT_ROWS * OUT_COLUMNS);
    let row = window / OUT_COLUMNS % OUT_ROWS;
    let column = window % OUT_COLUMNS;
    var result = vec4f();
    if row / POOL < CELL_ROWS && column / POOL < CELL_COLUMNS {
        let cell = (example * CELL_ROWS + row / POOL) * CELL_COLUMNS + column / POOL;
        for (var lane = 0u; lane < min(4u, FILTERS - vector * 4u); lane++) {
            let at = cell * FILTERS + vector * 4u + lane;
            if (POOL == 1u || winners[at] == row % POOL * POOL + column % POOL) && (RELU == 0u || output[at] > 0.0) {
                result[lane] = gradient[at];
            }
        }
    }
    sums[thread] = result;
}
