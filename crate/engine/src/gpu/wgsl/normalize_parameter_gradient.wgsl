// The gradients of batch normalisation's scales and biases. A workgroup takes one channel.

struct Info { pixels: u32, epsilon: f32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read> statistics: array<f32>;
@group(0) @binding(2) var<storage, read> gradient: array<f32>;
@group(0) @binding(3) var<storage, read_write> sums: array<f32>;
@group(0) @binding(4) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let channel = min(group_index(place), CHANNELS - 1u);
    let mean = statistics[channel];
    var sum = vec2f();
    for (var first = place.local; first < info.pixels; first += GROUP * RUN) {
        var run = vec2f();
        for (var pixel = first; pixel < min(first + GROUP * RUN, info.pixels); pixel += GROUP) {
            let at = pixel * CHANNELS + channel;
            run += gradient[at] * vec2f(input[at] - mean, 1.0);
        }
        sum += run;
    }
    let scale = group_sum(place, sum.x);
    let bias = group_sum(place, sum.y);
    if place.local == 0u && group_index(place) < CHANNELS {
        sums[channel] = scale / sqrt(statistics[CHANNELS + channel] + info.epsilon);
        sums[CHANNELS + channel] = bias;
    }
}
