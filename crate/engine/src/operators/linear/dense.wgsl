// A dense layer with its bias and ReLU. A workgroup makes four rows by ACROSS vectors of the output. A small batch has
// too few outputs to fill a GPU, so the threads also share out the features and add their sums at the end.

const SHARES = GROUP / ACROSS;
const TILES = (VECTORS + ACROSS - 1u) / ACROSS;

var<workgroup> shares: array<array<vec4f, GROUP>, 4>;

fn run(group: u32, local: u32) {
    let first_row = group / TILES * 4u;
    let vector = group % TILES * ACROSS + local % ACROSS;
    let share = local / ACROSS;
    let starts = min(first_row + vec4u(0, 1, 2, 3), vec4u(info.batch - 1u)) * CHANNELS;

    var sums = mat4x4f();
    for (var feature = share; feature < CHANNELS && vector < VECTORS; feature += SHARES) {
        let weights = parameters[feature * VECTORS + vector];
        let at = starts + feature;
        sums += mat4x4f(weights * input[at.x], weights * input[at.y], weights * input[at.z], weights * input[at.w]);
    }
    shares[0][local] = sums[0];
    shares[1][local] = sums[1];
    shares[2][local] = sums[2];
    shares[3][local] = sums[3];
    workgroupBarrier();

    // The first four shares finish a row each.
    let row = first_row + share;
    if share >= 4u || row >= info.batch || vector >= VECTORS {
        return;
    }
    var sum = parameters[CHANNELS * VECTORS + vector];
    for (var i = 0u; i < SHARES; i++) {
        sum += shares[share][i * ACROSS + local % ACROSS];
    }
    if RELU == 1u {
        sum = rectify(sum);
    }
    for (var lane = 0u; lane < min(4u, FILTERS - vector * 4u); lane++) {
        output[row * FILTERS + vector * 4u + lane] = sum[lane];
    }
}
