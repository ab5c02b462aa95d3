// One optimizer step: SGD with no moment or one, Adam with two. Update in ops.rs explains the fields.

struct Info {
    count: u32,
    split: u32,
    rates: array<f32, 2>,
    corrections: array<f32, 2>,
    first: f32,
    second: f32,
    epsilon: f32,
    decay: f32,
    shrink: f32,
}

@group(0) @binding(0) var<storage, read> gradients: array<f32>;
@group(0) @binding(1) var<storage, read_write> means: array<f32>;
@group(0) @binding(2) var<storage, read_write> squares: array<f32>;
@group(0) @binding(3) var<storage, read_write> parameters: array<f32>;
@group(0) @binding(4) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    let part = u32(at >= info.split);
    let weight = parameters[at];
    var direction = gradients[at] + info.decay * weight;
    if MOMENTS == 1u {
        direction += info.first * means[at];
        means[at] = direction;
    } else if MOMENTS == 2u {
        let mean = means[at] + info.first * (direction - means[at]);
        let square = squares[at] + info.second * (direction * direction - squares[at]);
        means[at] = mean;
        squares[at] = square;
        direction = mean / (sqrt(square) * info.corrections[part] + info.epsilon);
    }
    parameters[at] = weight * info.shrink - info.rates[part] * direction;
}
