// Adds up the slices of a parameter gradient.

struct Info { count: u32, slices: u32 }

@group(0) @binding(0) var<storage, read> slices: array<vec4f>;
@group(0) @binding(1) var<storage, read_write> total: array<vec4f>;
@group(0) @binding(2) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    var sum = vec4f();
    for (var first = 0u; first < info.slices; first += RUN) {
        var run = vec4f();
        for (var slice = first; slice < min(first + RUN, info.slices); slice++) {
            run += slices[slice * info.count + at];
        }
        sum += run;
    }
    total[at] = sum;
}
