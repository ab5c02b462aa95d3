// The gradient of batch normalisation's input. `share` is each pixel's part in the statistics: 0 for running ones.

struct Info { count: u32, epsilon: f32, share: f32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read> parameters: array<f32>;
@group(0) @binding(2) var<storage, read> statistics: array<f32>;
@group(0) @binding(3) var<storage, read> gradient: array<f32>;
@group(0) @binding(4) var<storage, read> sums: array<f32>;
@group(0) @binding(5) var<storage, read_write> result: array<f32>;
@group(0) @binding(6) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    let channel = at % CHANNELS;
    let inverse = 1.0 / sqrt(statistics[CHANNELS + channel] + info.epsilon);
    let through_statistics = sums[CHANNELS + channel] + (input[at] - statistics[channel]) * inverse * sums[channel];
    result[at] = parameters[channel] * inverse * (gradient[at] - info.share * through_statistics);
}
