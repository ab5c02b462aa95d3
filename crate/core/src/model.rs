//! What the data reader and a model both know of each other.

use serde::{Deserialize, Serialize};

/// `(x - mean) / std`, with one value for all, or one for each channel or feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Normalize {
    pub mean: Vec<f64>,
    pub std: Vec<f64>,
}

impl Normalize {
    /// The mean and the deviation of channel or feature `index`.
    pub fn at(&self, index: usize) -> (f64, f64) {
        (self.mean[index % self.mean.len()], self.std[index % self.std.len()])
    }
}
