// A convolution's input as a matrix, with a row for each window of the batch and a column for each tap.

// Where four taps of a window lie in the input. Those in the padding do not exist.
fn patch_of(window: u32, first_tap: u32) -> Four {
    // With whole vectors of channels, the four are all in one pixel.
    let taps = first_tap + select(vec4u(0, 1, 2, 3), vec4u(), CHANNELS % 4u == 0u);
    let pixels = taps / CHANNELS;
    // Positions in the padding wrap round to huge numbers.
    let ys = window / OUT_COLUMNS % OUT_ROWS * STRIDE_Y + pixels / SIZE_X * DILATION_Y - TOP;
    let xs = window % OUT_COLUMNS * STRIDE_X + pixels % SIZE_X * DILATION_X - LEFT;
    let exists = (taps < vec4(TAPS)) & (ys < vec4(ROWS)) & (xs < vec4(COLUMNS));
    let positions = ((window / (OUT_ROWS * OUT_COLUMNS) * ROWS + ys) * COLUMNS + xs) * CHANNELS + taps % CHANNELS;
    return four_where(exists, positions);
}

// The depth of the input's gradient is each filter at each pixel of the kernel. These give the vector of the sums'
// gradient that reaches an input pixel at a depth, or NO_WINDOW, and that of the weights which it came through.

fn sums_vector(pixel: u32, depth: u32) -> u32 {
    let window = window_over(pixel % (ROWS * COLUMNS), depth / 4u / VECTORS);
    let vector = (pixel / (ROWS * COLUMNS) * OUT_ROWS * OUT_COLUMNS + window) * VECTORS + depth / 4u % VECTORS;
    return select(vector, NO_WINDOW, window == NO_WINDOW);
}

fn weights_vector(channel: u32, depth: u32) -> u32 {
    return (depth / 4u / VECTORS * CHANNELS + channel) * VECTORS + depth / 4u % VECTORS;
}
