// A batch's means and variances, which the running ones move towards. A workgroup takes one channel.

struct Info { pixels: u32, momentum: f32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read_write> statistics: array<f32>;
@group(0) @binding(2) var<storage, read_write> running: array<f32>;
@group(0) @binding(3) var<storage, read> info: Info;

// This thread's part of the deviations from `centre`, and of their squares.
fn deviations(place: Place, channel: u32, centre: f32) -> vec2f {
    var sums = vec2f();
    for (var first = place.local; first < info.pixels; first += GROUP * RUN) {
        var run = vec2f();
        for (var pixel = first; pixel < min(first + GROUP * RUN, info.pixels); pixel += GROUP) {
            let deviation = input[pixel * CHANNELS + channel] - centre;
            run += vec2f(deviation, deviation * deviation);
        }
        sums += run;
    }
    return sums;
}

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let channel = min(group_index(place), CHANNELS - 1u);
    let pixels = f32(info.pixels);
    let estimate = group_sum(place, deviations(place, channel, 0.0).x) / pixels;
    let sums = deviations(place, channel, estimate);
    let mean = estimate + group_sum(place, sums.x) / pixels;
    let squares = group_sum(place, sums.y);
    if place.local == 0u && group_index(place) < CHANNELS {
        statistics[channel] = mean;
        statistics[CHANNELS + channel] = squares / pixels;
        running[channel] += info.momentum * (mean - running[channel]);
        running[CHANNELS + channel] += info.momentum * (squares / (pixels - 1.0) - running[CHANNELS + channel]);
    }
}
