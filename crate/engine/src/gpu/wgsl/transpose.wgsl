// Transposes each example, a matrix of ROWS by COLUMNS.

struct Info { count: u32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    let within = at % (ROWS * COLUMNS);
    output[at] = input[at - within + within % ROWS * COLUMNS + within / ROWS];
}
