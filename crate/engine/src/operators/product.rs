//! Launches the one tiled product that dense layers, convolutions, their gradients and `MatMul` share on a GPU.

use crate::LANES;
use crate::launch::{GROUP, Launch, Shader};

/// It says what a shader must add.
pub const PRODUCT: &str = include_str!("product.wgsl");

/// How much of the depth a workgroup loads at a time. A software adapter clears a workgroup's memory value by value, so
/// more would make it compile and run far slower.
pub const DEPTH: usize = 8;

/// Several products of the same size in one launch.
#[derive(Clone, Copy)]
pub enum Layers {
    /// Each has its own factors.
    Stack(usize),
    /// Each sums this much of the depth, a multiple of [`DEPTH`].
    #[cfg_attr(not(feature = "webgpu"), allow(dead_code))]
    Slices(usize),
}

/// [`rows`, `depth`] times [`depth`, `columns`].
pub struct Product {
    pub rows: usize,
    pub depth: usize,
    pub columns: usize,
    /// For each factor, whether its neighbouring values lie along the depth.
    pub by_depth: [bool; 2],
    pub layers: Layers,
}

/// A workgroup's share of a product. For each value that it loads, one of 64x64 does 32 multiply-adds, one of 32x32 does
/// 16, and one of 64x16 does 12.8. With 8 columns or fewer there are no more than 8 to do.
#[derive(Clone, Copy)]
struct Tile {
    /// Threads side by side.
    across: usize,
    /// Each thread has this many blocks of 4x4 sums in both directions.
    blocks: usize,
}

impl Tile {
    fn size(&self) -> [usize; 2] {
        [GROUP / self.across, self.across].map(|threads| threads * self.blocks * LANES)
    }
}

impl Product {
    fn layer_count(&self) -> usize {
        match self.layers {
            Layers::Stack(count) => count,
            Layers::Slices(depth) => self.depth.div_ceil(depth),
        }
    }

    fn tiles(&self, tile: Tile) -> [usize; 2] {
        let [rows, columns] = tile.size();
        [self.rows.div_ceil(rows), self.columns.div_ceil(columns)]
    }

    fn groups(&self, tile: Tile) -> usize {
        let [down, across] = self.tiles(tile);
        down * across * self.layer_count()
    }

    /// The tile does not change the order of any sum.
    fn tile(&self) -> Tile {
        if self.rows > 32 && self.columns > 32 {
            return Tile { across: 8, blocks: 2 };
        }
        let narrowest = if self.rows <= 32 { 8 } else { 2 };
        Tile { across: self.columns.div_ceil(LANES).next_power_of_two().clamp(narrowest, 8), blocks: 1 }
    }

    pub fn launch(&self, shader: Shader) -> Launch {
        let tile = self.tile();
        let [tiles_down, tiles_across] = self.tiles(tile);
        let (layer_step, layer_depth) = match self.layers {
            Layers::Stack(_) => (0, self.depth),
            Layers::Slices(depth) => (depth, depth),
        };
        Launch::groups(shader, self.groups(tile))
            .thread_work((tile.blocks * LANES).pow(2) * layer_depth)
            .constant("ACROSS", tile.across)
            .constant("BLOCKS", tile.blocks)
            .constant("DEPTH", DEPTH)
            .constant("LEFT_BY_DEPTH", self.by_depth[0].into())
            .constant("RIGHT_BY_DEPTH", self.by_depth[1].into())
            .number("rows", self.rows)
            .number("depth", self.depth)
            .number("columns", self.columns)
            .number("tiles_down", tiles_down)
            .number("tiles_across", tiles_across)
            .number("layer_step", layer_step)
            .number("layer_depth", layer_depth)
    }
}
