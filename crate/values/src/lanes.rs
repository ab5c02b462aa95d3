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

/// What the functions above give, from one pass.
pub struct Survey {
    /// Of the distances from the centre. It is not finite if a value is not, and the other figures are then void.
    pub sum: f64,
    pub squares: f64,
    pub zeros: u64,
    pub min: f64,
    pub max: f64,
}

/// `min` and `max` span zero too.
pub fn survey(values: &[f64], centre: f64) -> Survey {
    let centres = f64x2::splat(centre);
    let [mut sum, mut squares, mut zeros, mut min, mut max] = [f64x2::ZERO; 5];
    let is_zero = |pair: f64x2| pair.simd_eq(f64x2::ZERO) & f64x2::ONE;
    let (groups, rest) = values.as_chunks();
    for values in groups {
        let [a, b, c, d] = group(values);
        zeros += (is_zero(a) + is_zero(b)) + (is_zero(c) + is_zero(d));
        min = min.fast_min(a.fast_min(b).fast_min(c.fast_min(d)));
        max = max.fast_max(a.fast_max(b).fast_max(c.fast_max(d)));
        let [a, b, c, d] = [a - centres, b - centres, c - centres, d - centres];
        sum += (a + b) + (c + d);
        squares += (a * a + b * b) + (c * c + d * d);
    }
    let mut survey = Survey {
        sum: sum.reduce_add(),
        squares: squares.reduce_add(),
        zeros: zeros.reduce_add() as u64,
        min: min.to_array().into_iter().fold(0.0, f64::min),
        max: max.to_array().into_iter().fold(0.0, f64::max),
    };
    for &value in rest {
        survey.sum += value - centre;
        survey.squares += (value - centre) * (value - centre);
        survey.zeros += u64::from(value == 0.0);
        survey.min = survey.min.min(value);
        survey.max = survey.max.max(value);
    }
    survey
}

/// The sum of the squares, and that of the products with `factors`, which may be the longer.
pub fn squares_and_dot(values: &[f64], factors: &[f64]) -> (f64, f64) {
    let (groups, rest) = values.as_chunks();
    let (factor_groups, last_factors) = factors[..values.len()].as_chunks();
    let [mut squares, mut products] = [f64x2::ZERO; 2];
    for at in 0..groups.len().min(factor_groups.len()) {
        let [a, b, c, d] = group(&groups[at]);
        let [e, f, g, h] = group(&factor_groups[at]);
        squares += (a * a + b * b) + (c * c + d * d);
        products += (a * e + b * f) + (c * g + d * h);
    }
    let mut totals = (squares.reduce_add(), products.reduce_add());
    for (value, factor) in rest.iter().zip(last_factors) {
        totals = (totals.0 + value * value, totals.1 + value * factor);
    }
    totals
}

/// Adds each value times `factor` to its place in `sums`, and its square to its place in `squares`.
pub fn accumulate(values: &[f64], factor: f64, sums: &mut [f64], squares: &mut [f64]) {
    let (groups, rest) = values.as_chunks();
    let (sum_groups, last_sums) = sums[..values.len()].as_chunks_mut();
    let (square_groups, last_squares) = squares[..values.len()].as_chunks_mut();
    let factors = f64x2::splat(factor);
    for at in 0..groups.len().min(sum_groups.len()).min(square_groups.len()) {
        let [a, b, c, d] = group(&groups[at]);
        add_to(&mut sum_groups[at], [a * factors, b * factors, c * factors, d * factors]);
        add_to(&mut square_groups[at], [a * a, b * b, c * c, d * d]);
    }
    for ((value, sum), square) in rest.iter().zip(last_sums).zip(last_squares) {
        *sum += value * factor;
        *square += value * value;
    }
}

#[inline(always)]
fn add_to(totals: &mut [f64; GROUP], [e, f, g, h]: Group) {
    let [a, b, c, d] = group(totals);
    let (pairs, _) = totals.as_chunks_mut();
    pairs[0] = (a + e).to_array();
    pairs[1] = (b + f).to_array();
    pairs[2] = (c + g).to_array();
    pairs[3] = (d + h).to_array();
}
