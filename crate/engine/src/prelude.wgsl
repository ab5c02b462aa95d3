// Comes before every shader, after its constants.

const LOWEST = -3.4028234e38f;

// Unlike max(), lets NaN through, so that a diverged run is noticed.
fn rectify(values: vec4f) -> vec4f {
    return select(values, vec4f(), values < vec4f());
}

// Long sums are taken in runs of this many. An image's background is many equal values, which all round the same way.
const RUN = 8u;

var<workgroup> published: array<f32, GROUP>;

// Shows a value to the other threads of the workgroup. Every thread must call it.
fn publish(local: u32, value: f32) {
    workgroupBarrier();
    published[local] = value;
    workgroupBarrier();
}

fn sum_published(start: u32, count: u32) -> f32 {
    var sum = 0.0;
    for (var first = 0u; first < count; first += RUN) {
        var part = 0.0;
        for (var i = first; i < min(first + RUN, count); i++) {
            part += published[start + i];
        }
        sum += part;
    }
    return sum;
}

// The sum over the workgroup, in a fixed order. Every thread must call it.
fn group_sum(local: u32, value: f32) -> f32 {
    publish(local, value);
    return sum_published(0u, GROUP);
}

// exp() of a value of zero or less. A masked score can be hugely negative, which some drivers turn into NaN.
fn decayed(x: f32) -> f32 {
    return select(exp(x), 0.0, x < -87.0);
}
