// A batch's means and variances, which the running ones move towards. A workgroup takes one channel.

struct Info { pixels: u32, momentum: f32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> statistics: array<f32>;
@group(0) @binding(2) var<storage, read_write> running: array<f32>;
@group(0) @binding(3) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let channel = min(group_index(place), CHANNELS - 1u);
    let pixels = f32(info.pixels);
    var sum = 0.0;
    for (var pixel = place.local; pixel < info.pixels; pixel += GROUP) {
        sum += input[pixel * CHANNELS + channel];
    }
    let mean = group_sum(place, sum) / pixels;
    var squares = 0.0;
    for (var pixel = place.local; pixel < info.pixels; pixel += GROUP) {
        let deviation = input[pixel * CHANNELS + channel] - mean;
        squares += deviation * deviation;
    }
    squares = group_sum(place, squares);
    if place.local == 0u && group_index(place) < CHANNELS {
        statistics[channel] = mean;
        statistics[CHANNELS + channel] = squares / pixels;
        running[channel] += info.momentum * (mean - running[channel]);
        running[CHANNELS + channel] += info.momentum * (squares / (pixels - 1.0) - running[CHANNELS + channel]);
    }
}
