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

/// `left * right + sum`, in one instruction where the browser has relaxed SIMD. Other browsers get a multiplication and
/// an addition in its place: see crate/bindgen/src/fusing.rs.
///
/// A function that this is inlined into must enable `relaxed-simd`, or each use becomes a call.
#[inline(always)]
pub fn multiply_add(left: f32x4, right: f32x4, sum: f32x4) -> f32x4 {
    #[cfg(target_arch = "wasm32")]
    return bytemuck::cast(std::arch::wasm32::f32x4_relaxed_madd(
        bytemuck::cast(left),
        bytemuck::cast(right),
        bytemuck::cast(sum),
    ));
    #[cfg(not(target_arch = "wasm32"))]
    return left * right + sum;
}

/// Unlike `max`, lets NaN through, so that a diverged run is noticed.
#[inline(always)]
pub fn rectify(vector: f32x4) -> f32x4 {
    vector.simd_lt(f32x4::ZERO).select(f32x4::ZERO, vector)
}

/// Unlike `min` and `max`, lets NaN through.
#[inline(always)]
pub fn clamp(vector: f32x4, low: f32x4, high: f32x4) -> f32x4 {
    // wasm's instructions keep their first operand if either is NaN, which other targets' do not.
    if cfg!(target_arch = "wasm32") {
        return vector.fast_max(low).fast_min(high);
    }
    let raised = vector.simd_lt(low).select(low, vector);
    high.simd_lt(raised).select(high, raised)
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

/// A constant for a hot loop. V8 takes five instructions to build a vector that it knows, and builds it at every use.
#[inline(always)]
pub fn constant(value: &'static f32) -> f32x4 {
    // SAFETY: it is a reference.
    f32x4::splat(unsafe { std::ptr::read_volatile(value) })
}

/// For values from -87 to 88, and NaN. It is good to 2e-7, and much faster than `f32x4::exp`, which takes any value.
#[inline(always)]
pub fn exp(x: f32x4) -> f32x4 {
    // Adding this leaves the nearest whole number, plus the bias of an exponent, in the lowest bits.
    let rounder = constant(&(12_582_912.0 + 127.0));
    let shifted = multiply_add(x, constant(&std::f32::consts::LOG2_E), rounder);
    let doublings = shifted - rounder;
    // ln 2 is split in two, so that the first product is exact.
    let rest = multiply_add(doublings, constant(&(-355.0 / 512.0)), x);
    let rest = multiply_add(doublings, constant(&2.121_944_4e-4), rest);

    let one = constant(&1.0);
    let square = rest * rest;
    let high = multiply_add(rest, constant(&(1.0 / 120.0)), constant(&(1.0 / 24.0)));
    let high = multiply_add(square, constant(&(1.0 / 720.0)), high);
    let low = multiply_add(rest, constant(&(1.0 / 6.0)), constant(&0.5));
    let series = multiply_add(square, multiply_add(square, high, low), rest) + one;
    series * bytemuck::cast::<u32x4, f32x4>(bytemuck::cast::<f32x4, u32x4>(shifted) << 23)
}

/// Replaces each value with the exponential of how far it is from `largest`.
#[cfg_attr(target_arch = "wasm32", target_feature(enable = "relaxed-simd"))]
pub fn decay(values: &mut [f32], largest: f32) {
    each(values, None, |value, _| {
        let below = value - largest;
        // Smaller results would make denormal numbers, which x86 is very slow at.
        exp(below) & !below.simd_lt(constant(&-60.0))
    });
}

/// Replaces each of `values` with `change` of it and of its like in `others`.
#[inline(always)]
pub fn each(values: &mut [f32], others: Option<&[f32]>, change: impl Fn(f32x4, f32x4) -> f32x4) {
    let (vectors, rest) = values.as_chunks_mut::<LANES>();
    for (index, vector) in vectors.iter_mut().enumerate() {
        let value = f32x4::from(*vector);
        *vector = change(value, others.map_or(value, |others| load(others, index * LANES))).to_array();
    }
    if !rest.is_empty() {
        let value = padded(rest);
        let changed = change(value, others.map_or(value, |others| padded(&others[vectors.len() * LANES..])));
        rest.iter_mut().zip(changed.to_array()).for_each(|(value, changed)| *value = changed);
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

/// It may pass over a NaN.
pub fn largest(values: &[f32]) -> f32 {
    let (vectors, rest) = values.as_chunks::<LANES>();
    let lanes = vectors.iter().fold(f32x4::splat(values[0]), |largest, &vector| largest.fast_max(vector.into()));
    let larger = |largest: f32, &value: &f32| if value > largest { value } else { largest };
    lanes.as_array().iter().chain(rest).fold(values[0], larger)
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
