// Comes before every shader, after its constants.

// Unlike max(), lets NaN through, so that a diverged run is noticed.
fn rectify(values: vec4f) -> vec4f {
    return select(values, vec4f(), values < vec4f());
}

// Long sums are taken in runs of this many. An image's background is many equal values, which all round the same way.
const RUN = 8u;

var<workgroup> addends: array<f32, GROUP>;

// The sum over the workgroup, in a fixed order. Every thread must call it.
fn group_sum(local: u32, value: f32) -> f32 {
    workgroupBarrier();
    addends[local] = value;
    workgroupBarrier();
    var sum = 0.0;
    for (var first = 0u; first < GROUP; first += RUN) {
        var part = 0.0;
        for (var i = first; i < first + RUN; i++) {
            part += addends[i];
        }
        sum += part;
    }
    return sum;
}

// exp() of a value of zero or less. A masked score can be hugely negative, which some drivers turn into NaN.
fn decayed(x: f32) -> f32 {
    return select(exp(x), 0.0, x < -87.0);
}
