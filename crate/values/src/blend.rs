//! Weighted sums of tensors, kept in f64 until they are written.

use crate::{DType, convert, decode};

pub struct Blend(Vec<f64>);

impl Blend {
    pub fn new(count: usize) -> Self {
        Self(vec![0.0; count])
    }

    /// `bytes` has as many elements as the blend.
    pub fn add(&mut self, dtype: DType, bytes: &[u8], weight: f64) {
        let mut sums = self.0.chunks_mut(decode::BLOCK);
        decode::blocks(dtype, bytes, &mut |values| {
            for (sum, value) in sums.next().unwrap_or_default().iter_mut().zip(values) {
                *sum += weight * *value;
            }
        });
    }

    /// Divides, and rounds once to `to`.
    pub fn finish(mut self, divisor: f64, to: DType, out: &mut [u8]) {
        self.0.iter_mut().for_each(|sum| *sum /= divisor);
        convert::encode(&self.0, to, out);
    }
}
