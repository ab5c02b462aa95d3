//! How far apart two streams of values are.

use crate::{DType, decode, lanes};

/// Doubles cannot tell larger 64-bit integers apart.
const EXACT: f64 = 9e15;

#[derive(Default)]
pub struct Distance {
    pub bytes_differ: bool,
    pub largest: f64,
    /// Values that are NaN or infinite on one side only.
    pub unlike: u64,
    /// Sums of squares: of the differences, and of each side.
    squares: f64,
    norms: [f64; 2],
}

/// In words, since WebAssembly's `memcmp` takes a byte at a time.
fn equal(a: &[u8], b: &[u8]) -> bool {
    let ((a_words, a_rest), (b_words, b_rest)) = (a.as_chunks(), b.as_chunks());
    let mut words = a_words.iter().zip(b_words);
    a.len() == b.len() && a_rest == b_rest && words.all(|(a, b)| u64::from_ne_bytes(*a) == u64::from_ne_bytes(*b))
}

impl Distance {
    /// Takes the same number of elements from each side.
    pub fn add(&mut self, dtypes: [DType; 2], chunks: [&[u8]; 2]) {
        let dtypes = dtypes.map(DType::component);
        let widths = dtypes.map(DType::width);
        let [mut left, mut right] = chunks.map(|chunk| vec![0.0; decode::BLOCK.min(chunk.len())]);
        for (a, b) in chunks[0].chunks(decode::BLOCK * widths[0]).zip(chunks[1].chunks(decode::BLOCK * widths[1])) {
            self.bytes_differ = self.bytes_differ || !equal(a, b);
            let (left, right) = (&mut left[..a.len() / widths[0]], &mut right[..b.len() / widths[1]]);
            decode::numbers(dtypes[0], a, left);
            decode::numbers(dtypes[1], b, right);
            if !self.add_ordinary(left, right) {
                let integer = |side: usize, at: usize| {
                    decode::integer(dtypes[side], &[a, b][side][at * widths[side]..][..widths[side]])
                };
                (0..left.len()).for_each(|at| self.add_pair(left[at], right[at], integer(0, at).zip(integer(1, at))));
            }
        }
    }

    /// The quick way, which declines a block with anything huge or not finite.
    fn add_ordinary(&mut self, left: &mut [f64], right: &[f64]) -> bool {
        let norms = [lanes::squares(left, 0.0), lanes::squares(right, 0.0)];
        let is_ordinary = norms[0] + norms[1] < EXACT * EXACT;
        if is_ordinary {
            left.iter_mut().zip(right).for_each(|(a, b)| *a -= b);
            let (min, max) = lanes::range(left, (0.0, self.largest));
            self.largest = max.max(min.abs());
            self.squares += lanes::squares(left, 0.0);
            self.norms = [self.norms[0] + norms[0], self.norms[1] + norms[1]];
        }
        is_ordinary
    }

    fn add_pair(&mut self, a: f64, b: f64, integers: Option<(i128, i128)>) {
        if a.is_finite() && b.is_finite() {
            let difference = integers.map_or((a - b).abs(), |(a, b)| a.abs_diff(b) as f64);
            self.largest = self.largest.max(difference);
            self.squares += difference * difference;
            self.norms = [self.norms[0] + a * a, self.norms[1] + b * b];
        } else if a != b && !(a.is_nan() && b.is_nan()) {
            (self.unlike, self.largest) = (self.unlike + 1, f64::INFINITY);
        }
    }

    /// The norm of the difference over the larger of the two norms.
    pub fn relative(&self) -> Option<f64> {
        let relative = if self.squares == 0.0 { 0.0 } else { (self.squares / self.norms[0].max(self.norms[1])).sqrt() };
        relative.is_finite().then_some(relative)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn between(dtype: DType, a: &[u8], b: &[u8]) -> (f64, u64, bool) {
        let mut distance = Distance::default();
        distance.add([dtype; 2], [a, b]);
        (distance.largest, distance.unlike, distance.bytes_differ)
    }

    #[test]
    fn large_integers_and_special_values_are_told_apart() {
        assert_eq!(between(DType::I64, &i64::MAX.to_le_bytes(), &(i64::MAX - 1).to_le_bytes()), (1.0, 0, true));
        let [nan, one, three] = [f32::NAN, 1.0, 3.0].map(f32::to_le_bytes);
        assert_eq!(between(DType::F32, &[nan, one].concat(), &[nan, three].concat()), (2.0, 0, true));
        assert_eq!(between(DType::F32, &nan, &one), (f64::INFINITY, 1, true));
        assert_eq!(between(DType::F32, &nan, &nan), (0.0, 0, false));
    }
}
