// An activation function, or its gradient.

struct Info { count: u32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read> gradient: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;
@group(0) @binding(3) var<storage, read> info: Info;

// Some drivers turn an overflow inside exp() or tanh() into NaN.
fn limit(x: f32, bound: f32) -> f32 {
    return select(x, sign(x) * bound, abs(x) > bound);
}

// The value, then the slope. KIND counts ReLU, tanh, sigmoid, GELU.
fn activate(x: f32) -> vec2f {
    if KIND == 0u {
        return vec2f(rectify(vec4f(x)).x, f32(x > 0.0));
    }
    if KIND == 1u {
        let y = 1.0 - 2.0 / (exp(2.0 * limit(x, 20.0)) + 1.0);
        return vec2f(y, 1.0 - y * y);
    }
    if KIND == 2u {
        let y = 1.0 / (1.0 + exp(-limit(x, 80.0)));
        return vec2f(y, y * (1.0 - y));
    }
    // WGSL has no erf(). This is formula 7.1.26 of Abramowitz and Stegun, good to 1.5e-7.
    let z = abs(limit(x, 12.0)) * 0.70710678;
    let t = 1.0 / (1.0 + 0.3275911 * z);
    let bell = exp(-z * z);
    let tail = 0.5 * bell * t * (0.254829592 + t * (-0.284496736 + t * (1.421413741 + t * (-1.453152027 + t * 1.061405429))));
    let below = select(1.0 - tail, tail, x < 0.0);
    return vec2f(x * below, below + x * bell * 0.39894228);
}

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    let activated = activate(input[at]);
    if BACKWARD == 1u {
        result[at] = gradient[at] * activated.y;
    } else {
        result[at] = activated.x;
    }
}
