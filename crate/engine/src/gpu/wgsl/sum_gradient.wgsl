// Takes a linear layer's gradient back through its pooling and ReLU, to whole vectors for each window.

@group(0) @binding(0) var<storage, read> gradient: array<f32>;
@group(0) @binding(1) var<storage, read> output: array<f32>;
@group(0) @binding(2) var<storage, read> winners: array<u32>;
@group(0) @binding(3) var<storage, read_write> sums: array<vec4f>;
@group(0) @binding(4) var<storage, read> batch: u32;

const CELL_ROWS = OUT_ROWS / POOL;
const CELL_COLUMNS = OUT_COLUMNS / POOL;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let vector = thread_index(place) % VECTORS;
    let window = thread_index(place) / VECTORS;
    let example = window / (OUT_ROWS * OUT_COLUMNS);
    if example >= batch {
        return;
    }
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
    sums[thread_index(place)] = result;
}
