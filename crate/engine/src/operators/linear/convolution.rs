//! A convolution's forward pass, with bias, ReLU and max-pooling applied while the sums are still in registers.

use wide::f32x4;

use super::Linear;
use super::image::PaddedImage;
use crate::LANES;
use crate::cpu::simd;

/// Windows in one pass. With [`TILE`] filters that is eight sums, which x86's sixteen registers hold with room to work.
const SITES: usize = 4;
const TILE: usize = 2 * LANES;

type Tile = [f32x4; 2];

/// [`TILE`] filters, packed in the order that they are read.
struct Panel {
    weights: Vec<Tile>,
    biases: Tile,
    first: usize,
    filters: usize,
}

impl Panel {
    fn new(op: &Linear, parameters: &[f32], first: usize) -> Self {
        let filters = TILE.min(op.filters - first);
        let pack = |row: &[f32]| {
            let mut tile = [0.0; TILE];
            tile[..filters].copy_from_slice(&row[first..first + filters]);
            bytemuck::cast(tile)
        };
        let mut weights: Vec<Tile> = parameters.chunks_exact(op.width()).map(pack).collect();
        let biases = weights.pop().expect("the row of biases");
        Self { weights, biases, first, filters }
    }

    /// # Safety
    /// Each site plus each tap must lie inside `image`.
    #[inline(always)]
    unsafe fn sums(&self, image: &[f32], taps: &[usize], sites: &[usize; SITES]) -> [Tile; SITES] {
        let mut sums = [self.biases; SITES];
        for (&tap, weights) in taps.iter().zip(&self.weights) {
            for (sum, &site) in sums.iter_mut().zip(sites) {
                // SAFETY: the caller's promise.
                let value = f32x4::splat(unsafe { *image.as_ptr().add(site).add(tap) });
                sum[0] = simd::multiply_add(value, weights[0], sum[0]);
                sum[1] = simd::multiply_add(value, weights[1], sum[1]);
            }
        }
        sums
    }

    #[inline(always)]
    fn store(&self, pixel: &mut [f32], tile: Tile) {
        let values: [f32; TILE] = bytemuck::cast(tile);
        if self.filters == TILE {
            pixel[self.first..self.first + TILE].copy_from_slice(&values);
        } else {
            pixel[self.first..].iter_mut().zip(values).for_each(|(to, from)| *to = from);
        }
    }
}

/// Groups of [`SITES`] windows. A short group repeats its last window.
fn groups(sites: &[usize]) -> impl Iterator<Item = [usize; SITES]> {
    sites.chunks(SITES).map(|group| std::array::from_fn(|i| group[i.min(group.len() - 1)]))
}

/// `winners` is empty without pooling.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
pub fn forward(op: &Linear, input: &[f32], parameters: &[f32], output: &mut [f32], winners: &mut [f32]) {
    let mut image = PaddedImage::new(op);
    let runs = image.runs(op);
    let taps: Vec<usize> = runs.starts.iter().flat_map(|&start| start..start + runs.length).collect();
    let sites = image.sites(op);
    assert!(sites.iter().all(|site| site + taps[taps.len() - 1] < image.values.len()));
    let area = op.pool * op.pool;
    let grouped: Vec<_> =
        if area == 1 { groups(&sites).collect() } else { sites.chunks(area).flat_map(groups).collect() };
    let panels: Vec<_> = (0..op.filters).step_by(TILE).map(|first| Panel::new(op, parameters, first)).collect();

    for (index, example) in input.chunks_exact(op.inputs()).enumerate() {
        image.fill(example);
        let range = index * op.outputs()..(index + 1) * op.outputs();
        for panel in &panels {
            // SAFETY: `grouped` holds only sites that the assertion above covers.
            let sums = |group: &[usize; SITES]| unsafe { panel.sums(&image.values, &taps, group) };
            let output = &mut output[range.clone()];
            if area > 1 {
                pooled(op, panel, &grouped, sums, output, &mut winners[range.clone()]);
            } else {
                plain(op, panel, &grouped, sums, output);
            }
        }
    }
}

#[inline(always)]
fn activate(op: &Linear, tile: Tile) -> Tile {
    if op.relu { tile.map(simd::rectify) } else { tile }
}

#[inline(never)]
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
fn plain(
    op: &Linear,
    panel: &Panel,
    groups: &[[usize; SITES]],
    sums: impl Fn(&[usize; SITES]) -> [Tile; SITES],
    output: &mut [f32],
) {
    for (group, pixels) in groups.iter().zip(output.chunks_mut(SITES * op.filters)) {
        for (tile, pixel) in sums(group).into_iter().zip(pixels.chunks_exact_mut(op.filters)) {
            panel.store(pixel, activate(op, tile));
        }
    }
}

#[inline(never)]
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
fn pooled(
    op: &Linear,
    panel: &Panel,
    groups: &[[usize; SITES]],
    sums: impl Fn(&[usize; SITES]) -> [Tile; SITES],
    output: &mut [f32],
    winners: &mut [f32],
) {
    let pixels = output.chunks_exact_mut(op.filters).zip(winners.chunks_exact_mut(op.filters));
    for (cell, (pixel, pixel_winners)) in groups.chunks_exact((op.pool * op.pool).div_ceil(SITES)).zip(pixels) {
        let mut best = [f32x4::ZERO; 2];
        let mut winner = [f32x4::ZERO; 2];
        for (index, group) in cell.iter().enumerate() {
            let sums = sums(group);
            if index == 0 {
                best = sums[0];
            }
            for (within, tile) in sums.into_iter().enumerate() {
                let position = f32x4::splat(f32::from_bits((index * SITES + within) as u32));
                for half in 0..2 {
                    let wins = tile[half].simd_gt(best[half]);
                    best[half] = wins.select(tile[half], best[half]);
                    winner[half] = wins.select(position, winner[half]);
                }
            }
        }
        panel.store(pixel, activate(op, best));
        panel.store(pixel_winners, winner);
    }
}
