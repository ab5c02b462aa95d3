// Batch normalisation by given statistics.

struct Info { count: u32, epsilon: f32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read> parameters: array<f32>;
@group(0) @binding(2) var<storage, read> statistics: array<f32>;
@group(0) @binding(3) var<storage, read_write> output: array<f32>;
@group(0) @binding(4) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    let channel = at % CHANNELS;
    let gain = parameters[channel] / sqrt(statistics[CHANNELS + channel] + info.epsilon);
    output[at] = (input[at] - statistics[channel]) * gain + parameters[CHANNELS + channel];
}
