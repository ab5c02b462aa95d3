//! Small loops that several kernels share.

use wide::{f32x4, u32x4};

use crate::LANES;

#[inline(always)]
pub fn load(values: &[f32], at: usize) -> f32x4 {
    f32x4::from(<[f32; LANES]>::try_from(&values[at..at + LANES]).expect("a slice of four"))
}

/// # Safety
/// Four floats must be readable at `pointer`.
#[inline(always)]
pub unsafe fn load_unchecked(pointer: *const f32) -> f32x4 {
    // SAFETY: the caller's promise.
    unsafe { pointer.cast::<f32x4>().read_unaligned() }
}

#[inline(always)]
pub fn store(values: &mut [f32], at: usize, vector: f32x4) {
    values[at..at + LANES].copy_from_slice(vector.as_array());
}

/// Unlike `max`, lets NaN through, so that a diverged run is noticed.
#[inline(always)]
pub fn rectify(vector: f32x4) -> f32x4 {
    vector.simd_lt(f32x4::ZERO).select(f32x4::ZERO, vector)
}

pub fn rectify_all(values: &mut [f32]) {
    for value in values {
        *value = if *value < 0.0 { 0.0 } else { *value };
    }
}

pub fn keep_where_positive(values: &mut [f32], signs: &[f32]) {
    for (value, &sign) in values.iter_mut().zip(signs) {
        *value = if sign > 0.0 { *value } else { 0.0 };
    }
}

#[inline(always)]
pub fn add(sums: &mut [f32], values: &[f32]) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += value);
}

/// Each matrix comes with the distance between its rows.
pub fn transpose([rows, columns]: [usize; 2], from: (&[f32], usize), to: (&mut [f32], usize)) {
    let [whole_rows, whole_columns] = [rows, columns].map(|length| length - length % LANES);
    // Taking this many rows together writes whole cache lines.
    const BAND: usize = 16;
    for band in (0..whole_rows).step_by(BAND) {
        for column in (0..whole_columns).step_by(LANES) {
            let vector = |row: usize| load(from.0, row * from.1 + column);
            for row in (band..whole_rows.min(band + BAND)).step_by(LANES) {
                let block = f32x4::transpose([vector(row), vector(row + 1), vector(row + 2), vector(row + 3)]);
                for (i, vector) in block.into_iter().enumerate() {
                    store(to.0, (column + i) * to.1 + row, vector);
                }
            }
        }
    }
    for row in 0..rows {
        for column in if row < whole_rows { whole_columns } else { 0 }..columns {
            to.0[column * to.1 + row] = from.0[row * from.1 + column];
        }
    }
}

/// Copies the first `columns` of each row. Each matrix comes with the distance between its rows.
pub fn copy_rows(columns: usize, from: (&[f32], usize), to: (&mut [f32], usize)) {
    for (from, to) in from.0.chunks_exact(from.1).zip(to.0.chunks_exact_mut(to.1)) {
        to[..columns].copy_from_slice(&from[..columns]);
    }
}

/// For values from -87 to 88, and NaN. It is good to 2e-7, and twice as fast as `f32x4::exp`, which takes any value.
#[inline(always)]
pub fn exp(x: f32x4) -> f32x4 {
    // Adding this leaves the nearest whole number, plus the bias of an exponent, in the lowest bits.
    const ROUNDER: f32 = 12_582_912.0 + 127.0;
    let shifted = x * std::f32::consts::LOG2_E + ROUNDER;
    let doublings = shifted - ROUNDER;
    // ln 2 is split in two, so that the first product is exact.
    let rest = x - doublings * (355.0 / 512.0) + doublings * 2.121_944_4e-4;
    let square = rest * rest;
    let high = (rest * (1.0 / 120.0) + 1.0 / 24.0) + square * (1.0 / 720.0);
    let series = (rest + square * ((rest * (1.0 / 6.0) + 0.5) + square * high)) + 1.0;
    series * bytemuck::cast::<u32x4, f32x4>(bytemuck::cast::<f32x4, u32x4>(shifted) << 23)
}

/// Replaces each value with the exponential of how far it is from `largest`.
pub fn decay(values: &mut [f32], largest: f32) {
    // Smaller results would make denormal numbers, which x86 is very slow at.
    let decayed = |below: f32x4| below.simd_lt(f32x4::splat(-60.0)).select(f32x4::ZERO, exp(below));
    each(values, None, |value, _| decayed(value - largest));
}

/// Replaces each of `values` with `change` of it and of its like in `others`.
#[inline(always)]
pub fn each(values: &mut [f32], others: Option<&[f32]>, change: impl Fn(f32x4, f32x4) -> f32x4) {
    let read =
        |values: &[f32], at: usize| if at + LANES <= values.len() { load(values, at) } else { padded(&values[at..]) };
    for at in (0..values.len()).step_by(LANES) {
        let value = read(values, at);
        let changed = change(value, others.map_or(value, |others| read(others, at)));
        if at + LANES <= values.len() {
            store(values, at, changed);
        } else {
            values[at..].iter_mut().zip(changed.to_array()).for_each(|(value, changed)| *value = changed);
        }
    }
}

/// `sums += factor * values`.
#[inline(always)]
pub fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// `products = left * right`, value by value.
#[inline(never)]
pub fn multiply(products: &mut [f32], left: &[f32], right: &[f32]) {
    products.iter_mut().zip(left).zip(right).for_each(|((product, left), right)| *product = left * right);
}

/// `sums += left * right`, value by value.
#[inline(always)]
pub fn add_products(sums: &mut [f32], left: &[f32], right: &[f32]) {
    sums.iter_mut().zip(left).zip(right).for_each(|((sum, left), right)| *sum += left * right);
}

/// The sum of `term` of each pair, which must be zero for two zeros. Short runs in f32 keep the speed, and their total
/// in f64 keeps the precision.
#[inline(always)]
pub fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f32x4, f32x4) -> f32x4) -> f32 {
    const RUN: usize = 256;
    let mut total = 0.0f64;
    for (left, right) in left.chunks(RUN).zip(right.chunks(RUN)) {
        let ((lefts, left_rest), (rights, right_rest)) = (left.as_chunks::<LANES>(), right.as_chunks::<LANES>());
        let mut sums = f32x4::ZERO;
        for (&left, &right) in lefts.iter().zip(rights) {
            sums += term(left.into(), right.into());
        }
        if !left_rest.is_empty() {
            sums += term(padded(left_rest), padded(right_rest));
        }
        total += f64::from(sums.to_array().iter().sum::<f32>());
    }
    total as f32
}

/// From fewer than four values.
#[inline(always)]
fn padded(values: &[f32]) -> f32x4 {
    let at = |lane: usize| values.get(lane).copied().unwrap_or_default();
    f32x4::from([at(0), at(1), at(2), 0.0])
}

pub fn sum(values: &[f32]) -> f32 {
    sum_pairs(values, values, |value, _| value)
}

pub fn dot(left: &[f32], right: &[f32]) -> f32 {
    sum_pairs(left, right, |left, right| left * right)
}

/// Unlike `max`, keeps a NaN that comes first.
pub fn largest(values: &[f32]) -> f32 {
    values.iter().fold(values[0], |largest, &value| if value > largest { value } else { largest })
}

#[inline(always)]
pub fn keep_larger(best: &mut [f32], values: &[f32]) {
    best.iter_mut().zip(values).for_each(|(best, &value)| *best = if value > *best { value } else { *best });
}

/// Sums each column of a matrix that is as wide as `sums`. Short runs in f32 keep the speed of SIMD, and their total in
/// f64 keeps the precision.
pub fn sum_rows(matrix: &[f32], sums: &mut [f32]) {
    const RUN: usize = 64;
    let mut totals = vec![0.0f64; sums.len()];
    for run in matrix.chunks(RUN * sums.len()) {
        sums.fill(0.0);
        run.chunks_exact(sums.len()).for_each(|row| add(sums, row));
        totals.iter_mut().zip(&*sums).for_each(|(total, &sum)| *total += f64::from(sum));
    }
    sums.iter_mut().zip(totals).for_each(|(sum, total)| *sum = total as f32);
}
