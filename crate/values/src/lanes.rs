//! Sums and extremes in SIMD. It is spelled out because the viewer is linked for size, which vectorises nothing.

use wide::f64x2;

/// Independent accumulators, so that one addition does not wait for the last.
type Group = [f64x2; 4];
const GROUP: usize = 8;

#[inline(always)]
fn group([a, b, c, d, e, f, g, h]: &[f64; GROUP]) -> Group {
    [f64x2::from_array([*a, *b]), f64x2::from_array([*c, *d]), f64x2::from_array([*e, *f]), f64x2::from_array([*g, *h])]
}

/// The last group is filled up with `padding`, which must not change the result.
#[inline(always)]
fn fold(values: &[f64], start: f64, padding: f64, step: impl Fn(f64x2, f64x2) -> f64x2) -> impl Iterator<Item = f64> {
    let step = |[a, b, c, d]: Group, [e, f, g, h]: Group| [step(a, e), step(b, f), step(c, g), step(d, h)];
    let ((groups, rest), mut last) = (values.as_chunks(), [padding; GROUP]);
    last[..rest.len()].copy_from_slice(rest);
    let mut lanes = step([f64x2::splat(start); 4], group(&last));
    for values in groups {
        lanes = step(lanes, group(values));
    }
    lanes.into_iter().flat_map(f64x2::to_array)
}

pub fn sum(values: &[f64]) -> f64 {
    fold(values, 0.0, 0.0, |total, value| total + value).sum()
}

/// The sum of the squared distances from `centre`.
pub fn squares(values: &[f64], centre: f64) -> f64 {
    let centres = f64x2::splat(centre);
    fold(values, 0.0, centre, |total, value| total + (value - centres) * (value - centres)).sum()
}

pub fn zeros(values: &[f64]) -> u64 {
    fold(values, 0.0, 1.0, |total, value| total + (value.simd_eq(f64x2::ZERO) & f64x2::ONE)).sum::<f64>() as u64
}

/// Widens a range to hold `values`, none of which is NaN.
pub fn range(values: &[f64], (min, max): (f64, f64)) -> (f64, f64) {
    (
        fold(values, min, min, f64x2::fast_min).fold(min, f64::min),
        fold(values, max, max, f64x2::fast_max).fold(max, f64::max),
    )
}

/// The sum of the products. `factors` may be the longer.
pub fn dot(values: &[f64], factors: &[f64]) -> f64 {
    let (groups, rest) = values.as_chunks();
    let (factor_groups, last_factors) = factors[..values.len()].as_chunks();
    let mut totals = [f64x2::ZERO; 4];
    for (values, factors) in groups.iter().zip(factor_groups) {
        let ([a, b, c, d], [e, f, g, h]) = (group(values), group(factors));
        totals = [totals[0] + a * e, totals[1] + b * f, totals[2] + c * g, totals[3] + d * h];
    }
    let last: f64 = rest.iter().zip(last_factors).map(|(value, factor)| value * factor).sum();
    (totals[0] + totals[1] + totals[2] + totals[3]).reduce_add() + last
}

/// Adds each value times `factor` to its place in `sums`, and its square to its place in `squares`.
pub fn accumulate(values: &[f64], factor: f64, sums: &mut [f64], squares: &mut [f64]) {
    let (pairs, rest) = values.as_chunks::<2>();
    let (sum_pairs, last_sum) = sums[..values.len()].as_chunks_mut();
    let (square_pairs, last_square) = squares[..values.len()].as_chunks_mut();
    let factors = f64x2::splat(factor);
    for at in 0..pairs.len().min(sum_pairs.len()).min(square_pairs.len()) {
        let pair = f64x2::from_array(pairs[at]);
        sum_pairs[at] = (f64x2::from_array(sum_pairs[at]) + pair * factors).to_array();
        square_pairs[at] = (f64x2::from_array(square_pairs[at]) + pair * pair).to_array();
    }
    if let ([value], [sum], [square]) = (rest, last_sum, last_square) {
        *sum += value * factor;
        *square += value * value;
    }
}
