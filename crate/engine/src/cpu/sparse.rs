//! Products of a sparse vector and a dense matrix.
//!
//! Most of what training multiplies is zero: background pixels, ReLU's outputs, and three quarters of a gradient that
//! came through max-pooling. WebAssembly's vectors hold only four values, so skipping those is what lets it
//! keep up with native code.

use std::ops::Range;

use wide::f32x4;

use super::simd::{load, load_unchecked, multiply_add, store};
use crate::LANES;

/// The most vectors that one pass keeps in registers.
const BLOCK: usize = 8;

/// A factor, and where the values that it multiplies begin.
#[derive(Clone, Copy, Debug, Default)]
pub struct Term {
    pub offset: u32,
    pub factor: f32,
}

/// Lists of terms, in one allocation.
#[derive(Clone, Debug)]
pub struct Lists {
    terms: Vec<Term>,
    ranges: Vec<Range<usize>>,
    /// No term's offset is above this, which is what makes the unchecked loads safe.
    largest_offset: usize,
}

/// Calls `visit` with the position of each value that is not zero.
#[inline(always)]
fn for_each_nonzero(values: &[f32], mut visit: impl FnMut(usize)) {
    let (blocks, rest) = values.as_chunks::<64>();
    for (index, block) in blocks.iter().enumerate() {
        let mut mask = 0u64;
        for at in (0..64).step_by(LANES) {
            mask |= u64::from(load(block, at).simd_ne(f32x4::ZERO).to_bitmask()) << at;
        }
        while mask != 0 {
            visit(index * 64 + mask.trailing_zeros() as usize);
            mask &= mask - 1;
        }
    }
    let mut mask = rest.iter().enumerate().fold(0u64, |mask, (at, &value)| mask | u64::from(value != 0.0) << at);
    while mask != 0 {
        visit(blocks.len() * 64 + mask.trailing_zeros() as usize);
        mask &= mask - 1;
    }
}

impl Lists {
    /// A list for each row of a matrix, whose offsets are the column times `step`.
    pub fn of_rows(matrix: &[f32], columns: usize, step: usize) -> Self {
        let mut terms = Vec::with_capacity(matrix.len());
        let mut ranges = Vec::with_capacity(matrix.len() / columns);
        let spare = terms.spare_capacity_mut();
        let mut count = 0;
        for row in matrix.chunks_exact(columns) {
            let start = count;
            for_each_nonzero(row, |column| {
                spare[count].write(Term { offset: (column * step) as u32, factor: row[column] });
                count += 1;
            });
            ranges.push(start..count);
        }
        // SAFETY: the first `count` terms were written above.
        unsafe { terms.set_len(count) };
        Self { terms, ranges, largest_offset: (columns - 1) * step }
    }

    /// A list for each column, whose offsets are the row times `step`.
    pub fn of_columns(matrix: &[f32], columns: usize, step: usize) -> Self {
        let rows = matrix.len() / columns;
        // Lists that lie a power of two apart would compete for the same few sets of the cache.
        let room = rows | 1;
        let mut terms = vec![Term::default(); columns * room];
        let mut ranges: Vec<_> = (0..columns).map(|column| column * room..column * room).collect();
        for (row, values) in matrix.chunks_exact(columns).enumerate() {
            for_each_nonzero(values, |column| {
                terms[ranges[column].end] = Term { offset: (row * step) as u32, factor: values[column] };
                ranges[column].end += 1;
            });
        }
        Self { terms, ranges, largest_offset: (rows - 1) * step }
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = List<'_>> {
        self.ranges.iter().map(|range| List { terms: &self.terms[range.clone()], largest_offset: self.largest_offset })
    }
}

#[derive(Clone, Copy)]
pub struct List<'a> {
    terms: &'a [Term],
    largest_offset: usize,
}

/// Expands `$body` with the constant `$name` set to `$count`, from 1 to [`BLOCK`].
macro_rules! with_constant {
    ($name:ident = $count:expr, $body:expr) => {
        with_constant!($name, $count, $body, 1 2 3 4 5 6 7 8)
    };
    ($name:ident, $count:expr, $body:expr, $($value:literal)*) => {
        match $count {
            $($value => { const $name: usize = $value; $body })*
            _ => unreachable!("a block has 1 to 8 vectors"),
        }
    };
}

impl<'a> List<'a> {
    /// # Safety
    /// No term's offset may be above `largest_offset`.
    #[inline(always)]
    pub unsafe fn new(terms: &'a [Term], largest_offset: usize) -> Self {
        Self { terms, largest_offset }
    }

    /// `sums[i] += factor * source[offset + i]` for each term. `sums` is a whole number of vectors.
    #[inline(always)]
    pub fn add_rows(self, sums: &mut [f32], source: &[f32]) {
        assert!(self.largest_offset + sums.len() <= source.len());
        for (index, block) in sums.chunks_mut(BLOCK * LANES).enumerate() {
            let source = source[index * BLOCK * LANES..].as_ptr();
            // SAFETY: by the assertion, the block's last vector lies inside `source` at every offset.
            with_constant!(N = block.len() / LANES, unsafe { self.add::<N>(block, source, |i| i * LANES) });
        }
    }

    /// `sums[offset + i] += factor * row[i]` for each term. `row` is a whole number of vectors.
    #[inline(always)]
    pub fn add_to_rows(self, sums: &mut [f32], row: &[f32]) {
        assert!(self.largest_offset + row.len() <= sums.len());
        for (index, block) in row.chunks(BLOCK * LANES).enumerate() {
            let sums = sums[index * BLOCK * LANES..].as_mut_ptr();
            with_constant!(N = block.len() / LANES, {
                let registers: [f32x4; N] = std::array::from_fn(|i| load(block, i * LANES));
                for term in self.terms {
                    let factor = f32x4::splat(term.factor);
                    for (i, register) in registers.into_iter().enumerate() {
                        // SAFETY: by the assertion, the block's last vector lies inside `sums` at every offset.
                        unsafe {
                            let sum = sums.add(term.offset as usize).add(i * LANES);
                            sum.cast::<f32x4>().write_unaligned(multiply_add(factor, register, load_unchecked(sum)));
                        }
                    }
                }
            });
        }
    }

    /// As [`add_rows`](Self::add_rows), but vector `i` of `sums` reads from `offset + starts[i]`.
    #[inline(always)]
    pub fn add_scattered(self, sums: &mut [f32], source: &[f32], starts: &[usize]) {
        for (block, starts) in sums.chunks_mut(BLOCK * LANES).zip(starts.chunks(BLOCK)) {
            assert!(starts.iter().all(|start| self.largest_offset + start + LANES <= source.len()));
            with_constant!(N = starts.len(), {
                let starts: [usize; N] = std::array::from_fn(|i| starts[i]);
                // SAFETY: by the assertion, each vector lies inside `source` at every offset.
                unsafe { self.add::<N>(block, source.as_ptr(), |i| starts[i]) }
            });
        }
    }

    /// # Safety
    /// A vector must be readable at `source + offset + start(i)` for each term and each `i` below `N`.
    #[inline(always)]
    unsafe fn add<const N: usize>(self, sums: &mut [f32], source: *const f32, start: impl Fn(usize) -> usize) {
        let sums = &mut sums[..N * LANES];
        let mut registers: [f32x4; N] = std::array::from_fn(|i| load(sums, i * LANES));
        for term in self.terms {
            let factor = f32x4::splat(term.factor);
            for (i, register) in registers.iter_mut().enumerate() {
                // SAFETY: the caller's promise.
                let values = unsafe { load_unchecked(source.add(term.offset as usize).add(start(i))) };
                *register = multiply_add(factor, values, *register);
            }
        }
        for (i, register) in registers.into_iter().enumerate() {
            store(sums, i * LANES, register);
        }
    }
}
