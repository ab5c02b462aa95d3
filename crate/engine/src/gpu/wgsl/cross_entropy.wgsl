// Softmax cross-entropy and its gradient. The batch is small, so one workgroup takes it all and saves a second launch.

struct Info { batch: u32, slot: u32, smallest: f32, labels: array<u32> }

@group(0) @binding(0) var<storage, read> logits: array<f32>;
@group(0) @binding(1) var<storage, read_write> gradient: array<f32>;
@group(0) @binding(2) var<storage, read_write> losses: array<f32>;
@group(0) @binding(3) var<storage, read> info: Info;

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    var total = 0.0;
    for (var example = place.local; example < info.batch; example += GROUP) {
        let start = example * CLASSES;
        let answer = start + info.labels[example];
        var largest = logits[start];
        for (var at = start + 1u; at < start + CLASSES; at++) {
            largest = max(largest, logits[at]);
        }
        var sum = 0.0;
        for (var at = start; at < start + CLASSES; at++) {
            sum += exp(logits[at] - largest);
        }
        // log() need not pass NaN on, so an impossible sum is added as it is.
        total += log(sum) + (largest - logits[answer]) + select(sum, 0.0, sum <= f32(CLASSES) + 1.0);
        for (var at = start; at < start + CLASSES; at++) {
            let slope = (exp(logits[at] - largest) / sum - f32(at == answer)) / f32(info.batch);
            gradient[at] = select(slope, 0.0, abs(slope) < info.smallest);
        }
    }
    total = group_sum(place, total);
    if place.local == 0u {
        losses[info.slot] = total / f32(info.batch);
    }
}
