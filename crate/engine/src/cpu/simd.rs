//! Small loops that several kernels share.

use wide::f32x4;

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
    for row in (0..whole_rows).step_by(LANES) {
        for column in (0..whole_columns).step_by(LANES) {
            let block = f32x4::transpose(std::array::from_fn(|i| load(from.0, (row + i) * from.1 + column)));
            for (i, vector) in block.into_iter().enumerate() {
                store(to.0, (column + i) * to.1 + row, vector);
            }
        }
    }
    for row in 0..rows {
        for column in if row < whole_rows { whole_columns } else { 0 }..columns {
            to.0[column * to.1 + row] = from.0[row * from.1 + column];
        }
    }
}

/// `sums += factor * values`.
#[inline(always)]
pub fn add_scaled(sums: &mut [f32], values: &[f32], factor: f32) {
    sums.iter_mut().zip(values).for_each(|(sum, value)| *sum += factor * value);
}

/// `sums += left * right`, value by value.
#[inline(always)]
pub fn add_products(sums: &mut [f32], left: &[f32], right: &[f32]) {
    sums.iter_mut().zip(left).zip(right).for_each(|((sum, left), right)| *sum += left * right);
}

/// The sum of `term` of each pair. Short runs in f32 keep the speed, and their total in f64 keeps the precision.
#[inline(always)]
pub fn sum_pairs(left: &[f32], right: &[f32], term: impl Fn(f32, f32) -> f32) -> f32 {
    const RUN: usize = 256;
    let mut total = 0.0f64;
    for (left, right) in left.chunks(RUN).zip(right.chunks(RUN)) {
        let mut sums = [0.0; LANES];
        for (left, right) in left.chunks(LANES).zip(right.chunks(LANES)) {
            sums.iter_mut().zip(left).zip(right).for_each(|((sum, &left), &right)| *sum += term(left, right));
        }
        total += f64::from(sums.iter().sum::<f32>());
    }
    total as f32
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

/// Sums over pixels, for each channel. `add_pixel` adds the pixel that begins at the given position. Short runs in f32 keep
/// the speed of SIMD, and their total in f64 keeps the precision.
pub fn channel_sums(channels: usize, values: usize, add_pixel: impl Fn(&mut [f32], usize)) -> Vec<f32> {
    const RUN: usize = 64;
    let mut totals = vec![0.0f64; channels];
    let mut sums = vec![0.0; channels];
    for start in (0..values).step_by(RUN * channels) {
        (start..values.min(start + RUN * channels)).step_by(channels).for_each(|at| add_pixel(&mut sums, at));
        totals.iter_mut().zip(&mut sums).for_each(|(total, sum)| *total += f64::from(std::mem::take(sum)));
    }
    totals.into_iter().map(|total| total as f32).collect()
}
