//! The range, mean and deviation of a dataset's inputs.

use crate::dataset::{Dataset, Inputs, feature_axis};
use crate::shapes::count;

/// `std` is the population's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub std: f64,
}

impl Spread {
    /// From values and how often each occurs.
    pub fn of(values: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let (mut min, mut max, mut sum, mut total) = (f64::INFINITY, f64::NEG_INFINITY, 0.0, 0.0);
        for (value, times) in values.clone() {
            (min, max, sum, total) = (min.min(value), max.max(value), sum + value * times, total + times);
        }
        let mean = sum / total;
        let squares: f64 = values.map(|(value, times)| (value - mean).powi(2) * times).sum();
        Self { min, max, mean, std: (squares / total).sqrt() }
    }

    /// Of one channel or feature of `values`, which are whole examples of `shape`.
    pub fn of_channel(values: &[f32], shape: &[usize], channel: usize) -> Self {
        Self::of(runs(values, shape, channel).flatten().map(|&value| (value.into(), 1.0)))
    }

    /// Likewise for bytes, which a model sees divided by 255.
    fn of_pixels(bytes: &[u8], shape: &[usize], channel: usize) -> Self {
        // Several tallies, because a run of equal pixels would make each count wait for the one before.
        let mut tallies = [[0u32; 256]; 8];
        for plane in runs(bytes, shape, channel) {
            for (at, &byte) in plane.iter().enumerate() {
                tallies[at % 8][usize::from(byte)] += 1;
            }
        }
        let times = |byte: usize| tallies.iter().map(|tally| f64::from(tally[byte])).sum();
        Self::of((0..256).map(|byte| (byte as f64 / 255.0, times(byte))).filter(|&(_, times)| times > 0.0))
    }
}

/// The stretches of `values` that belong to one index of the feature axis.
fn runs<'a, T>(values: &'a [T], shape: &[usize], channel: usize) -> impl Iterator<Item = &'a [T]> + Clone + use<'a, T> {
    let axis = feature_axis(shape);
    values.chunks(count(&shape[axis + 1..])).skip(channel).step_by(shape[axis])
}

impl Dataset {
    /// Over the training set, for each feature or channel.
    pub fn spreads(&self) -> Vec<Spread> {
        let spread = |channel: usize| match &self.train.inputs {
            Inputs::Floats(values) => Spread::of_channel(values, &self.shape, channel),
            Inputs::Pixels(bytes) => Spread::of_pixels(bytes, &self.shape, channel),
        };
        (0..self.shape[feature_axis(&self.shape)]).map(spread).collect()
    }
}
