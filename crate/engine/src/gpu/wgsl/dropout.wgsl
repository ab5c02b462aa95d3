// Dropout. The hash is that of Dropout::keeps, so both devices drop the same values.

struct Info { count: u32, key: u32, threshold: u32, scale: f32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> output: array<f32>;
@group(0) @binding(2) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    var bits = at * 0x9e3779b9u + info.key;
    bits = (bits ^ (bits >> 16u)) * 0x7feb352du;
    bits = (bits ^ (bits >> 15u)) * 0x846ca68bu;
    output[at] = input[at] * select(0.0, info.scale, (bits ^ (bits >> 16u)) >= info.threshold);
}
