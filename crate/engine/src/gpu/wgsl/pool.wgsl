// Pooling that was not fused into a convolution, or its gradient. A thread makes one value.

struct Info { count: u32 }

@group(0) @binding(0) var<storage, read> input: array<f32>;
@group(0) @binding(1) var<storage, read> gradient: array<f32>;
@group(0) @binding(2) var<storage, read_write> result: array<f32>;
@group(0) @binding(3) var<storage, read> info: Info;

// The values of REDUCTION.
const MAX = 0u;
const MEAN = 1u;

// The part of a window that lies on the image, as (row, column) from and up to.
struct Span { start: vec2u, end: vec2u }

fn span(window: vec2u) -> Span {
    let before = vec2u(TOP, LEFT);
    return Span(max(window * STRIDE, before) - before, min(window * STRIDE + SIZE - before, vec2u(ROWS, COLUMNS)));
}

fn area(part: Span) -> f32 {
    return f32(select((part.end.x - part.start.x) * (part.end.y - part.start.y), SIZE * SIZE, REDUCTION == MEAN));
}

// The sum of a window, and the position of its first maximum. `plane` is the first value of an example's channel.
struct Reduced { sum: f32, winner: u32 }

fn reduce(plane: u32, part: Span) -> Reduced {
    var reduced = Reduced(0.0, plane + (part.start.x * COLUMNS + part.start.y) * CHANNELS);
    var best = input[reduced.winner];
    for (var row = part.start.x; row < part.end.x; row++) {
        for (var column = part.start.y; column < part.end.y; column++) {
            let at = plane + (row * COLUMNS + column) * CHANNELS;
            let value = input[at];
            reduced.sum += value;
            if value > best {
                best = value;
                reduced.winner = at;
            }
        }
    }
    return reduced;
}

fn forward(at: u32) -> f32 {
    let pixel = at / CHANNELS;
    let part = span(vec2u(pixel / OUT_COLUMNS % OUT_ROWS, pixel % OUT_COLUMNS));
    let reduced = reduce(pixel / (OUT_ROWS * OUT_COLUMNS) * ROWS * COLUMNS * CHANNELS + at % CHANNELS, part);
    return select(reduced.sum / area(part), input[reduced.winner], REDUCTION == MAX);
}

fn backward(at: u32) -> f32 {
    let example = at / (ROWS * COLUMNS * CHANNELS);
    let plane = example * ROWS * COLUMNS * CHANNELS + at % CHANNELS;
    let position = vec2u(at / (COLUMNS * CHANNELS) % ROWS + TOP, at / CHANNELS % COLUMNS + LEFT);
    let first = (max(position + STRIDE, vec2u(SIZE)) - SIZE) / STRIDE;
    let last = min(position / STRIDE, vec2u(OUT_ROWS - 1u, OUT_COLUMNS - 1u));
    var sum = 0.0;
    for (var row = first.x; row <= last.x; row++) {
        for (var column = first.y; column <= last.y; column++) {
            let part = span(vec2u(row, column));
            let value = gradient[((example * OUT_ROWS + row) * OUT_COLUMNS + column) * CHANNELS + at % CHANNELS];
            if REDUCTION != MAX {
                sum += value / area(part);
            } else if reduce(plane, part).winner == at {
                sum += value;
            }
        }
    }
    return sum;
}

@compute @workgroup_size(GROUP)
fn main(place: Place) {
    let at = thread_index(place);
    if at >= info.count {
        return;
    }
    if BACKWARD == 1u {
        result[at] = backward(at);
    } else {
        result[at] = forward(at);
    }
}
