//! The product of two matrices with few zeros. Each value that is loaded serves a whole tile of sums in registers.

use wide::f32x4;

use super::simd::{load, store};
use crate::LANES;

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
    let mut first = 0;
    while first < width {
        // SAFETY: the assertion above.
        first += unsafe {
            // With more than nine sums, V8 runs out of x86's registers and the speed falls by a third.
            let add = match (width - first) / LANES {
                1 => add_panel::<6, 1>,
                2 | 4 => add_panel::<4, 2>,
                _ => add_panel::<3, 3>,
            };
            add(&mut sums[first..], left, &right[first..], width)
        };
    }
}

/// Does the first `V` vectors of each row, `R` rows at a time, and returns how many columns that is.
///
/// # Safety
/// Every row and column of `left` must lie inside its values.
#[inline(never)]
unsafe fn add_panel<const R: usize, const V: usize>(
    sums: &mut [f32],
    left: Factors,
    right: &[f32],
    width: usize,
) -> usize {
    let vectors =
        |matrix: &[f32], row: usize| -> [f32x4; V] { std::array::from_fn(|i| load(matrix, row * width + i * LANES)) };
    let panel: Vec<[f32x4; V]> = (0..left.columns.0).map(|row| vectors(right, row)).collect();
    for first in (0..left.rows.0).step_by(R) {
        // A short tile repeats its last row, which then stores the same sums twice.
        let rows: [usize; R] = std::array::from_fn(|i| (first + i).min(left.rows.0 - 1));
        let starts = rows.map(|row| row * left.rows.1);
        let mut tile = rows.map(|row| vectors(sums, row));
        for (column, weights) in panel.iter().enumerate() {
            for (row_sums, start) in tile.iter_mut().zip(starts) {
                // SAFETY: the caller's promise.
                let factor = f32x4::splat(unsafe { *left.values.as_ptr().add(start).add(column * left.columns.1) });
                for (sum, &weight) in row_sums.iter_mut().zip(weights) {
                    *sum += factor * weight;
                }
            }
        }
        for (row, row_sums) in rows.into_iter().zip(tile) {
            row_sums.into_iter().enumerate().for_each(|(i, sum)| store(sums, row * width + i * LANES, sum));
        }
    }
    V * LANES
}
