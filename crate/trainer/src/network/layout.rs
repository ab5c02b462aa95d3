//! Moves values between two variables in PyTorch's layout and the one tensor that a kernel reads.

use weightroom_engine::ops::Linear;

/// PyTorch has the first variable as [filters, channels, pixels]; the tensor has it as [pixels, channels, width]. The
/// second variable follows as one more row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Layout {
    filters: usize,
    channels: usize,
    pixels: usize,
    width: usize,
}

impl Layout {
    /// `pixels` is the area of a kernel, or of the image that was flattened for a dense layer.
    pub fn linear(op: &Linear, pixels: usize) -> Self {
        Self { filters: op.filters, channels: op.taps() / pixels, pixels, width: op.width() }
    }

    pub fn two_vectors(length: usize) -> Self {
        Self { filters: length, channels: 1, pixels: 1, width: length }
    }

    /// Where the second variable begins.
    pub fn split(&self) -> usize {
        self.channels * self.pixels * self.width
    }

    fn for_each_place(&self, mut visit: impl FnMut(usize, usize)) {
        let mut index = 0;
        for filter in 0..self.filters {
            for channel in 0..self.channels {
                for pixel in 0..self.pixels {
                    visit(index, (pixel * self.channels + channel) * self.width + filter);
                    index += 1;
                }
            }
        }
    }

    /// A variable that is absent becomes zeros.
    pub fn pack(&self, [first, second]: [Option<&[f32]>; 2]) -> Vec<f32> {
        let mut packed = vec![0.0; self.split() + self.width];
        if let Some(first) = first {
            self.for_each_place(|index, place| packed[place] = first[index]);
        }
        if let Some(second) = second {
            packed[self.split()..][..self.filters].copy_from_slice(second);
        }
        packed
    }

    pub fn unpack(&self, packed: &[f32]) -> [Vec<f32>; 2] {
        let mut first = vec![0.0; self.filters * self.channels * self.pixels];
        self.for_each_place(|index, place| first[index] = packed[place]);
        [first, packed[self.split()..][..self.filters].to_vec()]
    }
}
