//! An exact histogram in one pass: bins lie on a power-of-two grid, and merge when the range grows.

use serde::Serialize;
use wide::f64x2;

const FINE_BINS: usize = 512;
const SHOWN_BINS: f64 = 80.0;
/// Neighbouring values count into separate copies, so that equal ones do not wait for each other.
const COPIES: usize = 4;

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Histogram {
    pub start: f64,
    pub end: f64,
    pub counts: Vec<u64>,
}

#[derive(Default)]
pub struct Bins {
    /// Bin `i` holds the values whose `floor(value / width)` is `first + i`.
    width: f64,
    first: f64,
    counts: Vec<[u64; COPIES]>,
}

impl Bins {
    /// `min` and `max` cover `values`, which are finite, and all earlier ones.
    pub fn add(&mut self, values: &[f64], min: f64, max: f64) {
        self.cover(min, max, FINE_BINS as f64);
        let Ok(counts) = <&mut [_; FINE_BINS]>::try_from(self.counts.as_mut_slice()) else { return };
        // Adding 2^52 leaves a small whole number in the low bits, which is cheaper than a saturating conversion.
        let [scale, first, shift] = [self.width.recip(), self.first, 2f64.powi(52)].map(f64x2::splat);
        let bins = |pair: f64x2| {
            let [left, right] = ((pair * scale).floor() - first + shift).to_array();
            (left.to_bits() as usize % FINE_BINS, right.to_bits() as usize % FINE_BINS)
        };
        let (groups, rest) = values.as_chunks::<COPIES>();
        for &[a, b, c, d] in groups {
            let ((a, b), (c, d)) = (bins(f64x2::from_array([a, b])), bins(f64x2::from_array([c, d])));
            counts[a][0] += 1;
            counts[b][1] += 1;
            counts[c][2] += 1;
            counts[d][3] += 1;
        }
        rest.iter().for_each(|&value| counts[bins(f64x2::splat(value)).0][0] += 1);
    }

    /// Widens the bins until at most `limit` of them span `min` to `max`.
    fn cover(&mut self, min: f64, max: f64, limit: f64) {
        let position = |value: f64, width: f64| (value * width.recip()).floor();
        // Finer bins than this would not tell two doubles apart.
        let finest = (min.abs().max(max.abs()) * f64::EPSILON).max(1e-300);
        let mut width = self.width.max(f64::from_bits(finest.to_bits() >> 52 << 52));
        while position(max, width) - position(min, width) >= limit {
            width *= 2.0;
        }
        let first = position(min, width);
        if (width, first) == (self.width, self.first) {
            return;
        }
        let mut counts = vec![[0; COPIES]; FINE_BINS];
        for (bin, copies) in self.counts.iter().enumerate().filter(|(_, copies)| **copies != [0; COPIES]) {
            let target = position(((self.first + bin as f64) * self.width).max(min), width) - first;
            counts[(target as usize).min(FINE_BINS - 1)][0] += copies.iter().sum::<u64>();
        }
        *self = Self { width, first, counts };
    }

    pub fn finish(mut self, min: f64, max: f64) -> Histogram {
        self.cover(min, max, SHOWN_BINS);
        let mut counts: Vec<u64> = self.counts.iter().map(|copies| copies.iter().sum()).collect();
        counts.truncate(counts.iter().rposition(|&count| count > 0).map_or(1, |last| last + 1));
        let edge = |bin: usize| ((self.first + bin as f64) * self.width).clamp(f64::MIN, f64::MAX);
        let (start, end) = if min == max { (min, max) } else { (edge(0), edge(counts.len())) };
        Histogram { start, end, counts }
    }
}
