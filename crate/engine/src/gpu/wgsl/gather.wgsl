// Makes a channels-last batch from stored channels-first examples, shifted and normalised.

struct Pick { example: u32, down: i32, right: i32 }
struct Info { count: u32, picks: array<Pick> }

@group(0) @binding(0) var<storage, read> stored: array<u32>;
@group(0) @binding(1) var<storage, read> affine: array<f32>;
@group(0) @binding(2) var<storage, read_write> batch: array<f32>;
@group(0) @binding(3) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    let pick = info.picks[at / (ROWS * COLUMNS * CHANNELS)];
    let channel = at % CHANNELS;
    let row = at / (COLUMNS * CHANNELS) % ROWS - u32(pick.down);
    let column = at / CHANNELS % COLUMNS - u32(pick.right);
    var value = 0.0;
    if row < ROWS && column < COLUMNS {
        let source = ((pick.example * CHANNELS + channel) * ROWS + row) * COLUMNS + column;
        if BYTES == 1u {
            value = f32((stored[source / 4u] >> (source % 4u * 8u)) & 255u) * (1.0 / 255.0);
        } else {
            value = bitcast<f32>(stored[source]);
        }
    }
    batch[at] = (value + affine[CHANNELS + channel]) * affine[channel];
}
