//! Integers that stand for real numbers through a scale and a zero point, as in PyTorch and TensorFlow Lite.

use crate::{DType, decode};

/// Writes f32s to `out`. `integers` start at element `first` of a tensor in which each `run` elements take the next of
/// `channels`: the bits of an f64 scale, and a zero point.
pub fn dequantise(from: DType, integers: &[u8], first: u64, run: u64, channels: &[(u64, i64)], out: &mut [u8]) {
    let mut places = out.as_chunks_mut::<4>().0.iter_mut();
    let mut position = first;
    decode::blocks(from, integers, &mut |values| {
        for (value, place) in values.iter().zip(&mut places) {
            let (scale, zero_point) = channels[(position / run % channels.len() as u64) as usize];
            *place = (((value - zero_point as f64) * f64::from_bits(scale)) as f32).to_le_bytes();
            position += 1;
        }
    });
}
