//! Convolutions of 3x3 windows by Winograd's F(4x4, 3x3), as Lavin and Gray describe it in "Fast Algorithms for
//! Convolutional Neural Networks". A tile of 4x4 outputs takes 36 products for each channel and filter instead of 144.
//!
//! The tiles and the weights are transformed, multiplied as 36 independent matrices, and transformed back. That rounds
//! about ten times as much as the plain sums do.

use std::array::from_fn;
use std::ops::Range;

use wide::f32x4;

use super::Linear;
use crate::LANES;
use crate::cpu::simd::{self, load, store};
use crate::cpu::tiled::{self, Factors};

/// The side of a tile of outputs, and of the inputs under it.
const TILE: usize = 4;
const SPAN: usize = 6;
/// Channels and filters are taken in blocks, and tiles in lots, that fit the second-level cache together.
const BLOCK: usize = 64;
const LOT: usize = 64;
/// With fewer channels or filters, the transforms cost more than they save.
const NARROWEST: usize = 16;

/// It depends on the layer alone, so that an example's result does not depend on its batch.
pub fn suits(op: &Linear) -> bool {
    let window = op.used_windows();
    let is_plain = [window.size, window.stride, window.dilation] == [[3, 3], [1, 1], [1, 1]];
    let is_wide = [op.channels, op.filters].iter().all(|&width| width >= NARROWEST && width.is_multiple_of(LANES));
    let tiles: usize = window.output.iter().map(|length| length.div_ceil(TILE)).product();
    let halves_the_products = 2 * tiles * SPAN * SPAN <= 9 * window.output_pixels();
    is_plain && is_wide && op.pool <= 2 && halves_the_products
}

/// Bᵀ
#[inline(always)]
fn of_inputs([a, b, c, d, e, f]: [f32x4; SPAN]) -> [f32x4; SPAN] {
    let [near_even, near_odd] = [e - 4.0 * c, d - 4.0 * b];
    let [far_even, far_odd] = [e - c, 2.0 * (d - b)];
    let [first, last] = [4.0 * (a - c) + far_even, 4.0 * (b - d) + (f - d)];
    [first, near_even + near_odd, near_even - near_odd, far_even + far_odd, far_even - far_odd, last]
}

/// G
#[inline(always)]
fn of_weights([a, b, c]: [f32x4; 3]) -> [f32x4; SPAN] {
    let [near_even, near_odd] = [(a + c) * (-1.0 / 6.0), b * (-1.0 / 6.0)];
    let [far_even, far_odd] = [(a * 0.25 + c) * (1.0 / 6.0), b * (1.0 / 12.0)];
    [a * 0.25, near_even + near_odd, near_even - near_odd, far_even + far_odd, far_even - far_odd, c]
}

/// Gᵀ
#[inline(always)]
fn to_weights([a, b, c, d, e, f]: [f32x4; SPAN]) -> [f32x4; 3] {
    let [near, far] = [(b + c) * (1.0 / 6.0), (d + e) * (1.0 / 6.0)];
    [(a + far) * 0.25 - near, (c - b + (d - e) * 0.5) * (1.0 / 6.0), far - near + f]
}

/// A
#[inline(always)]
fn of_outputs([a, b, c, d]: [f32x4; TILE]) -> [f32x4; SPAN] {
    let [near_even, near_odd] = [a + c, b + d];
    let [far_even, far_odd] = [a + 4.0 * c, 2.0 * b + 8.0 * d];
    [a, near_even + near_odd, near_even - near_odd, far_even + far_odd, far_even - far_odd, d]
}

/// Aᵀ
#[inline(always)]
fn to_outputs([a, b, c, d, e, f]: [f32x4; SPAN]) -> [f32x4; TILE] {
    let [near_even, near_odd] = [b + c, b - c];
    let [far_even, far_odd] = [d + e, d - e];
    [a + near_even + far_even, near_odd + 2.0 * far_odd, near_even + 4.0 * far_even, near_odd + 8.0 * far_odd + f]
}

/// Applies `line` along each row of a square, and then along each column. Positions count row by row.
#[inline(always)]
fn transform<const FROM: usize, const TO: usize>(
    line: impl Fn([f32x4; FROM]) -> [f32x4; TO],
    read: impl Fn(usize) -> f32x4,
    mut write: impl FnMut(usize, f32x4),
) {
    let mut rows = [[f32x4::ZERO; TO]; FROM];
    for (index, row) in rows.iter_mut().enumerate() {
        *row = line(from_fn(|column| read(index * FROM + column)));
    }
    #[expect(clippy::needless_range_loop, reason = "it indexes each row, and not the rows")]
    for column in 0..TO {
        for (row, value) in line(from_fn(|row| rows[row][column])).into_iter().enumerate() {
            write(row * TO + column, value);
        }
    }
}

/// A matrix for each of the 36 positions of a transformed tile.
#[derive(Default)]
struct Planes {
    values: Vec<f32>,
    rows: usize,
    width: usize,
    pitch: usize,
}

impl Planes {
    /// The values are left as they were.
    fn reshape(&mut self, rows: usize, width: usize) {
        // A cache line between the planes keeps them from competing for the same few sets of the cache.
        let pitch = rows * width + 16;
        if self.values.len() < SPAN * SPAN * pitch {
            self.values = vec![0.0; SPAN * SPAN * pitch];
        }
        (self.rows, self.width, self.pitch) = (rows, width, pitch);
    }

    fn plane(&self, position: usize) -> &[f32] {
        &self.values[position * self.pitch..][..self.rows * self.width]
    }

    /// For each position, adds the product of `left`'s matrix, or its transpose, and `right`'s.
    fn multiply(&mut self, left: &Self, transposed: bool, right: &Self, is_first: bool) {
        let (down, across) = ((left.rows, left.width), (left.width, 1));
        let (rows, columns) = if transposed { (across, down) } else { (down, across) };
        self.reshape(rows.0, right.width);
        for position in 0..SPAN * SPAN {
            let sums = &mut self.values[position * self.pitch..][..self.rows * self.width];
            if is_first {
                sums.fill(0.0);
            }
            let left = Factors { values: left.plane(position), rows, columns };
            tiled::add_product(sums, left, right.plane(position), right.width);
        }
    }

    /// A row for each of some tiles, from `AREA` pixels of `SIDE` by `SIDE`.
    #[inline(never)]
    fn fill_with_tiles<const SIDE: usize, const AREA: usize>(
        &mut self,
        line: impl Fn([f32x4; SIDE]) -> [f32x4; SPAN],
        images: &Images,
        tiles: &[Tile],
        channels: Range<usize>,
    ) {
        self.reshape(tiles.len(), channels.len());
        let (values, width, pitch) = (&mut self.values[..], self.width, self.pitch);
        for (row, tile) in tiles.iter().enumerate() {
            let pixels: [&[f32]; AREA] = from_fn(|at| images.pixel(tile, [at / SIDE, at % SIDE], channels.clone()));
            for at in (0..width).step_by(LANES) {
                let write = |position: usize, value| store(values, position * pitch + row * width + at, value);
                transform(&line, |pixel| load(pixels[pixel], at), write);
            }
        }
    }

    /// A row for each of some channels.
    #[inline(never)]
    fn fill_with_weights(&mut self, op: &Linear, parameters: &[f32], channels: Range<usize>, filters: Range<usize>) {
        self.reshape(channels.len(), filters.len());
        let (values, width, pitch) = (&mut self.values[..], self.width, self.pitch);
        for (row, channel) in channels.enumerate() {
            for at in (0..width).step_by(LANES) {
                let read =
                    |tap: usize| load(parameters, (tap * op.channels + channel) * op.filters + filters.start + at);
                transform(of_weights, read, |position, value| {
                    store(values, position * pitch + row * width + at, value)
                });
            }
        }
    }

    /// The reverse, for a gradient.
    #[inline(never)]
    fn add_to_weights(&self, op: &Linear, parameters: &mut [f32], channels: Range<usize>, filters: Range<usize>) {
        for (row, channel) in channels.enumerate() {
            for at in (0..self.width).step_by(LANES) {
                let read = |position: usize| load(&self.values, position * self.pitch + row * self.width + at);
                transform(to_weights, read, |tap, value| {
                    let to = (tap * op.channels + channel) * op.filters + filters.start + at;
                    store(parameters, to, load(parameters, to) + value);
                });
            }
        }
    }
}

struct Tile {
    example: usize,
    /// Of its first output.
    corner: [usize; 2],
}

fn tiles(op: &Linear, examples: usize) -> Vec<Tile> {
    let [down, across] = op.used_windows().output.map(|length| length.div_ceil(TILE));
    let tile =
        |at: usize| Tile { example: at / across / down, corner: [at / across % down * TILE, at % across * TILE] };
    (0..examples * down * across).map(tile).collect()
}

fn blocks(length: usize) -> impl Iterator<Item = Range<usize>> {
    (0..length).step_by(BLOCK).map(move |start| start..length.min(start + BLOCK))
}

/// A batch of channels-last images, with zeros all round them.
struct Images<'a> {
    values: &'a [f32],
    size: [usize; 2],
    channels: usize,
    /// How far above and to the left of its first output a tile begins.
    before: [usize; 2],
}

impl<'a> Images<'a> {
    fn inputs(op: &Linear, values: &'a [f32]) -> Self {
        Self { values, size: op.window.input, channels: op.channels, before: op.window.before }
    }

    #[inline(never)]
    fn pixel(&self, tile: &Tile, within: [usize; 2], channels: Range<usize>) -> &[f32] {
        // Positions in the padding wrap round to huge numbers.
        let [y, x] = [0, 1].map(|axis| (tile.corner[axis] + within[axis]).wrapping_sub(self.before[axis]));
        if y >= self.size[0] || x >= self.size[1] {
            return &[0.0; BLOCK];
        }
        &self.values[((tile.example * self.size[0] + y) * self.size[1] + x) * self.channels..][channels]
    }
}

/// Transforms each block of channels of a lot of tiles.
fn transform_inputs(inputs: &mut Vec<Planes>, images: &Images, lot: &[Tile]) {
    inputs.resize_with(images.channels.div_ceil(BLOCK), Planes::default);
    for (planes, channels) in inputs.iter_mut().zip(blocks(images.channels)) {
        planes.fill_with_tiles::<SPAN, { SPAN * SPAN }>(of_inputs, images, lot, channels);
    }
}

/// `winners` is empty without pooling.
pub fn forward(op: &Linear, input: &[f32], parameters: &[f32], output: &mut [f32], winners: &mut [f32]) {
    let mut inputs = Vec::new();
    let [mut weights, mut sums] = from_fn(|_| Planes::default());
    let is_one_block = op.channels <= BLOCK && op.filters <= BLOCK;
    for (index, lot) in tiles(op, input.len() / op.inputs()).chunks(LOT).enumerate() {
        transform_inputs(&mut inputs, &Images::inputs(op, input), lot);
        for filters in blocks(op.filters) {
            for (inputs, channels) in inputs.iter().zip(blocks(op.channels)) {
                if index == 0 || !is_one_block {
                    weights.fill_with_weights(op, parameters, channels.clone(), filters.clone());
                }
                sums.multiply(inputs, false, &weights, channels.start == 0);
            }
            let biases = &parameters[op.taps() * op.filters..];
            finish(op, &sums, lot, filters, biases, [output, winners]);
        }
    }
}

/// Transforms sums back, and applies the bias, ReLU and pooling.
#[inline(never)]
fn finish(op: &Linear, sums: &Planes, lot: &[Tile], filters: Range<usize>, biases: &[f32], results: [&mut [f32]; 2]) {
    let [output, winners] = results;
    let [rows, columns] = op.cells();
    for (index, tile) in lot.iter().enumerate() {
        let [top, left] = tile.corner.map(|start| start / op.pool);
        let [height, width] = [rows - top, columns - left].map(|room| room.min(TILE / op.pool));
        for filter in filters.clone().step_by(LANES) {
            let start = index * sums.width + filter - filters.start;
            let bias = load(biases, filter);
            let mut values = [f32x4::ZERO; TILE * TILE];
            let read = |position: usize| load(&sums.values, position * sums.pitch + start);
            transform(to_outputs, read, |position, value| values[position] = value + bias);
            for down in 0..height {
                for right in 0..width {
                    let at = ((tile.example * rows + top + down) * columns + left + right) * op.filters + filter;
                    let corner = (down * TILE + right) * op.pool;
                    let mut best = values[corner];
                    if op.pool == 2 {
                        let mut winner = f32x4::ZERO;
                        for (within, offset) in [(1, 1), (2, TILE), (3, TILE + 1)] {
                            let wins = values[corner + offset].simd_gt(best);
                            best = wins.select(values[corner + offset], best);
                            winner = wins.select(f32x4::splat(f32::from_bits(within)), winner);
                        }
                        store(winners, at, winner);
                    }
                    store(output, at, if op.relu { simd::rectify(best) } else { best });
                }
            }
        }
    }
}

/// A gradient that came through pooling is mostly zeros, and skipping those is faster.
pub fn suits_backward(op: &Linear) -> bool {
    suits(op) && op.pool == 1 && op.window.before.iter().all(|&padding| padding <= 2)
}

/// It is a convolution of the gradient with the weights turned round.
pub fn input_gradient(op: &Linear, parameters: &[f32], gradient: &[f32], result: &mut [f32]) {
    let mut reversed = Linear { channels: op.filters, filters: op.channels, relu: false, ..*op };
    reversed.window.input = op.window.output;
    reversed.window.output = op.window.input;
    reversed.window.before = op.window.before.map(|padding| 2 - padding);
    let mut turned = vec![0.0; reversed.parameters()];
    let size = op.channels * op.filters;
    for (from, to) in parameters[..9 * size].chunks_exact(size).rev().zip(turned.chunks_exact_mut(size)) {
        simd::transpose([op.channels, op.filters], (from, op.filters), (to, op.channels));
    }
    forward(&reversed, gradient, &turned, result, &mut []);
}

/// Adds to `result`, but for its row of biases.
pub fn weight_gradient(op: &Linear, input: &[f32], gradient: &[f32], result: &mut [f32]) {
    let gradients = Images { values: gradient, size: op.window.output, channels: op.filters, before: [0, 0] };
    let mut inputs = Vec::new();
    let [mut outputs, mut sums] = from_fn(|_| Planes::default());
    for lot in tiles(op, input.len() / op.inputs()).chunks(LOT) {
        transform_inputs(&mut inputs, &Images::inputs(op, input), lot);
        for filters in blocks(op.filters) {
            outputs.fill_with_tiles::<TILE, { TILE * TILE }>(of_outputs, &gradients, lot, filters.clone());
            for (inputs, channels) in inputs.iter().zip(blocks(op.channels)) {
                sums.multiply(inputs, true, &outputs, true);
                sums.add_to_weights(op, result, channels, filters.clone());
            }
        }
    }
}
