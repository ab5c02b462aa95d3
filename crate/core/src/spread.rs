//! The range, mean and deviation of a dataset's inputs.

use std::ops::Range;

use crate::dataset::{Dataset, Inputs};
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

    /// Of one channel of `values`, which are whole examples of `shape`.
    pub fn of_channel(values: &[f32], shape: &[usize], channel: usize) -> Self {
        let planes = values.chunks(count(&shape[1..])).skip(channel).step_by(shape[0]);
        Self::of(planes.flatten().map(|&value| (value.into(), 1.0)))
    }
}

impl Inputs {
    /// As a model sees them. `range` counts values, not examples.
    pub fn floats(&self, range: Range<usize>) -> Vec<f32> {
        match self {
            Self::Pixels(bytes) => bytes[range].iter().map(|&byte| f32::from(byte) / 255.0).collect(),
            Self::Floats(values) => values[range].to_vec(),
        }
    }
}

impl Dataset {
    /// Over the training set, for each feature or channel.
    pub fn spreads(&self) -> Vec<Spread> {
        let spread = |channel: usize| match &self.train.inputs {
            Inputs::Floats(values) => Spread::of_channel(values, &self.shape, channel),
            Inputs::Pixels(bytes) => {
                // Several tallies, because a run of equal pixels would make each count wait for the one before.
                let mut tallies = [[0u32; 256]; 8];
                for plane in bytes.chunks(count(&self.shape[1..])).skip(channel).step_by(self.shape[0]) {
                    plane.iter().enumerate().for_each(|(at, &byte)| tallies[at % 8][usize::from(byte)] += 1);
                }
                let times = |byte: usize| tallies.iter().map(|tally| f64::from(tally[byte])).sum();
                Spread::of((0..256).map(|byte| (byte as f64 / 255.0, times(byte))).filter(|pair| pair.1 > 0.0))
            }
        };
        (0..self.shape[0]).map(spread).collect()
    }
}
