//! Statistics of a stream of values, in one pass and constant memory.

use crate::histogram::{Bins, Histogram};
use crate::lanes;

/// Past this size, sums of squares could overflow, so the moments are kept scaled down.
const HUGE: f64 = 1e120;
const SHRINK: f64 = 1e-190;

#[derive(Default)]
pub struct Tally {
    pub count: u64,
    pub zeros: u64,
    pub nan: u64,
    pub inf: u64,
    pub first_nan: Option<u64>,
    pub first_inf: Option<u64>,
    finite: u64,
    min: f64,
    max: f64,
    mean: f64,
    /// The sum of squared distances from the mean.
    squares: f64,
    shrunk: bool,
    bins: Bins,
}

/// Over the finite values.
pub struct Moments {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub std: f64,
    pub histogram: Histogram,
}

impl Tally {
    /// Takes the next block of values, and may overwrite it.
    pub fn add(&mut self, block: &mut [f64]) {
        let mut total = lanes::sum(block);
        let kept = if total.is_finite() { block.len() } else { self.keep_finite(block) };
        self.count += block.len() as u64;
        let (filtered, values) = (kept < block.len(), &mut block[..kept]);
        if values.is_empty() {
            return;
        }
        let range = if self.finite == 0 { (values[0], values[0]) } else { (self.min, self.max) };
        (self.min, self.max) = lanes::range(values, range);
        self.zeros += lanes::zeros(values);
        self.bins.add(values, self.min, self.max);

        if !self.shrunk && self.max.max(-self.min) > HUGE {
            (self.shrunk, self.mean, self.squares) = (true, self.mean * SHRINK, self.squares * SHRINK * SHRINK);
        }
        if self.shrunk {
            values.iter_mut().for_each(|value| *value *= SHRINK);
        }
        if filtered || self.shrunk {
            total = lanes::sum(values);
        }
        self.merge(values, total / kept as f64);
    }

    /// Chan's update, which stays accurate when the mean is far from zero.
    fn merge(&mut self, values: &[f64], mean: f64) {
        let (before, added) = (self.finite as f64, values.len() as f64);
        let (shift, share) = (mean - self.mean, added / (before + added));
        self.squares += lanes::squares(values, mean) + shift * shift * before * share;
        self.mean += shift * share;
        self.finite += values.len() as u64;
    }

    /// Counts what is not finite, moves the rest to the front, and returns how many those are.
    fn keep_finite(&mut self, block: &mut [f64]) -> usize {
        let mut kept = 0;
        for position in 0..block.len() {
            let value = block[position];
            let (count, first) = match value {
                _ if value.is_nan() => (&mut self.nan, &mut self.first_nan),
                _ if value.is_infinite() => (&mut self.inf, &mut self.first_inf),
                _ => {
                    block[kept] = value;
                    kept += 1;
                    continue;
                }
            };
            *count += 1;
            first.get_or_insert(self.count + position as u64);
        }
        kept
    }

    /// Like [`add`](Self::add), for a caller that only wants NaN and infinities counted.
    pub fn add_specials(&mut self, block: &mut [f64]) {
        if !lanes::sum(block).is_finite() {
            self.keep_finite(block);
        }
        self.count += block.len() as u64;
    }

    pub fn take_moments(&mut self) -> Option<Moments> {
        let (min, max, scale) = (self.min, self.max, if self.shrunk { SHRINK } else { 1.0 });
        (self.finite > 0).then(|| Moments {
            min,
            max,
            mean: (self.mean / scale).clamp(min, max),
            std: if min == max { 0.0 } else { (self.squares / self.finite as f64).sqrt() / scale },
            histogram: std::mem::take(&mut self.bins).finish(min, max),
        })
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    fn tally(values: &[f64], block: usize) -> Tally {
        let mut tally = Tally::default();
        values.to_vec().chunks_mut(block).for_each(|block| tally.add(block));
        tally
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn agrees_with_two_passes(values in prop::collection::vec(-1e3..1e3f64, 2..200), offset in -1e6..1e6, block in 1..50usize) {
            let values: Vec<f64> = values.iter().map(|value| value + offset).collect();
            let moments = tally(&values, block).take_moments().unwrap();
            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
            prop_assert!((moments.mean - mean).abs() < 1e-6 && (moments.std - variance.sqrt()).abs() < 1e-6);
            let Histogram { start, end, counts } = moments.histogram;
            let width = (end - start) / counts.len() as f64;
            for (bin, &count) in counts.iter().enumerate() {
                let range = start + bin as f64 * width..start + (bin + 1) as f64 * width;
                prop_assert_eq!(values.iter().filter(|value| range.contains(value)).count() as u64, count);
            }
        }

        #[test]
        fn any_doubles_give_finite_figures(values in prop::collection::vec(prop::num::f64::ANY, 1..60), block in 1..9usize) {
            let mut tally = tally(&values, block);
            prop_assert_eq!(tally.first_nan, values.iter().position(|value| value.is_nan()).map(|at| at as u64));
            if let Some(moments) = tally.take_moments() {
                prop_assert!(moments.mean.is_finite() && moments.std.is_finite());
                prop_assert_eq!(moments.histogram.counts.iter().sum::<u64>() + tally.nan + tally.inf, tally.count);
            }
        }
    }
}
