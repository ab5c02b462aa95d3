//! The product of two matrices with few zeros. Each value that is loaded serves a whole tile of sums in registers.

use wide::f32x4;

use super::simd::{load_unchecked, multiply_add};
use crate::LANES;

/// The depth is taken in parts, so that a panel of the right factor stays in the first-level cache.
const DEPTH: usize = 256;

/// The left factor, which may be read transposed.
#[derive(Clone, Copy)]
pub struct Factors<'a> {
    pub values: &'a [f32],
    /// The number of rows, and the distance between two.
    pub rows: (usize, usize),
    /// The same for columns.
    pub columns: (usize, usize),
}

/// `sums += left * right`, adding in the order that the sparse products do. The rows of `sums` and of `right` have
/// `width` values, a whole number of vectors.
pub fn add_product(sums: &mut [f32], left: Factors, right: &[f32], width: usize) {
    let Factors { values, rows, columns } = left;
    assert!((rows.0 - 1) * rows.1 + (columns.0 - 1) * columns.1 < values.len());
    assert!(width.is_multiple_of(LANES) && rows.0 * width <= sums.len() && columns.0 * width <= right.len());
    for start in (0..columns.0).step_by(DEPTH) {
        let left =
            Factors { values: &values[start * columns.1..], rows, columns: (DEPTH.min(columns.0 - start), columns.1) };
        let mut first = 0;
        while first < width {
            // With more than nine sums, V8 runs out of x86's registers and the speed falls by a third.
            let add = match (width - first) / LANES {
                1 => add_panel::<6, 1>,
                2 | 4 => add_panel::<4, 2>,
                _ if rows.0 < 48 && rows.0.is_multiple_of(4) => add_panel::<4, 2>,
                _ => add_panel::<3, 3>,
            };
            // SAFETY: the assertions above, and no panel is wider than what is left of a row.
            first += unsafe { add(sums[first..].as_mut_ptr(), left, right[start * width + first..].as_ptr(), width) };
        }
    }
}

/// Does the first `V` vectors of each row, `R` rows at a time, and returns how many columns that is. It is written with
/// plain loops, since the compiler does not inline `map` over arrays of vectors.
///
/// # Safety
/// Every row and column of `left` must lie inside its values, and there must be at most [`DEPTH`] columns. `sums` must
/// have as many rows, and `right` a row for each column, each `width` apart and at least `V` vectors long.
#[inline(never)]
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
#[allow(clippy::needless_range_loop)]
unsafe fn add_panel<const R: usize, const V: usize>(
    sums: *mut f32,
    left: Factors,
    right: *const f32,
    width: usize,
) -> usize {
    let Factors { values, rows: (rows, down), columns: (depth, across) } = left;
    let mut panel = [std::mem::MaybeUninit::<[f32x4; V]>::uninit(); DEPTH];
    let panel = &mut panel[..depth];
    // SAFETY: the caller's promise. Each of `panel` is written before it is read.
    unsafe {
        for (row, packed) in panel.iter_mut().enumerate() {
            packed.write(right.add(row * width).cast::<[f32x4; V]>().read_unaligned());
        }
        for first in (0..rows).step_by(R) {
            let mut tile = [[f32x4::ZERO; V]; R];
            let mut starts = [values.as_ptr(); R];
            let mut results = [sums; R];
            for i in 0..R {
                // A short tile repeats its last row, which then stores the same sums twice.
                let row = (first + i).min(rows - 1);
                starts[i] = values.as_ptr().add(row * down);
                results[i] = sums.add(row * width);
                for j in 0..V {
                    tile[i][j] = load_unchecked(results[i].add(j * LANES));
                }
            }
            for (column, weights) in panel.iter().enumerate() {
                for i in 0..R {
                    let factor = f32x4::splat(*starts[i].add(column * across));
                    for j in 0..V {
                        tile[i][j] = multiply_add(factor, weights.assume_init_ref()[j], tile[i][j]);
                    }
                }
            }
            for i in 0..R {
                results[i].cast::<[f32x4; V]>().write_unaligned(tile[i]);
            }
        }
    }
    V * LANES
}
