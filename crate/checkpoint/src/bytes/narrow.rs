//! Values that need widening before anything can compute with them.

use serde::{Deserialize, Serialize};
use weightroom_values::{DType, decode};

/// A float of six bits, from the Open Compute Project's microscaling formats. It has no infinity and no NaN.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Float6 {
    E2M3,
    E3M2,
}

impl Float6 {
    pub fn of(dtype: DType) -> Option<Self> {
        match dtype.name() {
            "f6_e2m3" => Some(Self::E2M3),
            "f6_e3m2" => Some(Self::E3M2),
            _ => None,
        }
    }

    /// Four values fill three bytes. safetensors does not say in what order, so this is ONNX's: the lowest bits first.
    pub fn unpack(self, [low, middle, high]: [u8; 3]) -> [f32; 4] {
        let group = u32::from_le_bytes([low, middle, high, 0]);
        [0, 6, 12, 18].map(|shift| self.value(group >> shift & 0x3f))
    }

    fn value(self, bits: u32) -> f32 {
        let (mantissa_bits, smallest) = match self {
            Self::E2M3 => (3, 0.125),
            Self::E3M2 => (2, 0.0625),
        };
        let exponent = (bits & 0x1f) >> mantissa_bits;
        let mantissa = bits & ((1 << mantissa_bits) - 1);
        let steps = if exponent == 0 { mantissa } else { (mantissa + (1 << mantissa_bits)) << (exponent - 1) };
        let magnitude = steps as f32 * smallest;
        if bits & 0x20 == 0 { magnitude } else { -magnitude }
    }
}

/// Writes f32s to `out`. `integers` start at element `first` of a tensor in which each `run` elements take the next of
/// `zero_points`, which are the bits of f32s.
pub fn shift(from: DType, integers: &[u8], first: u64, run: u64, zero_points: &[u32], out: &mut [u8]) {
    let mut places = out.as_chunks_mut::<4>().0.iter_mut();
    let mut position = first;
    decode::blocks(from, integers, &mut |values| {
        for (value, place) in values.iter().zip(&mut places) {
            let zero_point = f32::from_bits(zero_points[(position / run % zero_points.len() as u64) as usize]);
            *place = (*value as f32 - zero_point).to_le_bytes();
            position += 1;
        }
    });
}
