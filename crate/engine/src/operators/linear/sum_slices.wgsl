// Adds up the slices of a parameter gradient.

fn run(at: u32) {
    var sum = vec4f();
    for (var first = 0u; first < info.slices; first += RUN) {
        var part = vec4f();
        for (var slice = first; slice < min(first + RUN, info.slices); slice++) {
            part += slices[slice * info.count + at];
        }
        sum += part;
    }
    total[at] = sum;
}
