// As convolution.wgsl, for one pixel. No size is compiled in, so all dense layers share a few pipelines.

const NO_WINDOW = 0xffffffffu;

fn patch_of(window: u32, first_tap: u32) -> Four {
    let taps = first_tap + vec4u(0, 1, 2, 3);
    return four_where(taps < vec4(info.taps), window * info.taps + taps);
}

fn sums_vector(pixel: u32, depth: u32) -> u32 {
    return pixel * info.vectors + depth / 4u;
}

fn weights_vector(channel: u32, depth: u32) -> u32 {
    return channel * info.vectors + depth / 4u;
}
