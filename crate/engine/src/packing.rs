//! Moves values between one or two variables in PyTorch's layout and the one tensor that a kernel reads.

use crate::cpu::simd;
use crate::operators::linear::Linear;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Packing {
    /// One variable of this many values, as it is.
    Plain(usize),
    /// Two vectors of this length, one after the other.
    Pair(usize),
    /// A weight [filters, channels, pixels] as [pixels, channels, width], and a bias as one more row.
    Linear { filters: usize, channels: usize, pixels: usize, width: usize },
}

impl Packing {
    /// `pixels` is the area of a kernel, or of the image that was flattened for a dense layer.
    pub fn linear(op: &Linear, pixels: usize) -> Self {
        // With one pixel the two axes can change places, and one large transposition is faster than many thin ones.
        let pixels = if pixels == 1 { op.taps() } else { pixels };
        Self::Linear { filters: op.filters, channels: op.taps() / pixels, pixels, width: op.width() }
    }

    /// Where the second variable begins.
    pub fn split(&self) -> usize {
        match *self {
            Self::Plain(length) | Self::Pair(length) => length,
            Self::Linear { channels, pixels, width, .. } => channels * pixels * width,
        }
    }

    pub fn length(&self) -> usize {
        match *self {
            Self::Plain(length) => length,
            Self::Pair(length) => 2 * length,
            Self::Linear { width, .. } => self.split() + width,
        }
    }

    /// A variable that is absent becomes zeros.
    pub fn pack(&self, [first, second]: [Option<&[f32]>; 2]) -> Vec<f32> {
        let mut packed = vec![0.0; self.length()];
        match (*self, first) {
            (_, None) => {}
            (Self::Linear { filters, channels, pixels, width }, Some(weight)) => {
                for channel in 0..channels {
                    let from = (&weight[channel * pixels..], channels * pixels);
                    simd::transpose([filters, pixels], from, (&mut packed[channel * width..], channels * width));
                }
            }
            (_, Some(first)) => packed[..first.len()].copy_from_slice(first),
        }
        if let Some(second) = second {
            packed[self.split()..][..second.len()].copy_from_slice(second);
        }
        packed
    }

    pub fn unpack(&self, mut packed: Vec<f32>) -> [Vec<f32>; 2] {
        let Self::Linear { filters, channels, pixels, width } = *self else {
            let second = packed.split_off(self.split());
            return [packed, second];
        };
        let mut weight = vec![0.0; filters * channels * pixels];
        for channel in 0..channels {
            let to = (&mut weight[channel * pixels..], channels * pixels);
            simd::transpose([pixels, filters], (&packed[channel * width..], channels * width), to);
        }
        [weight, packed[self.split()..][..filters].to_vec()]
    }
}
