//! The variables that a graph needs, and the values that new ones start with.

use serde::Serialize;
use weightroom_core::random::Random;
use weightroom_core::shapes::count;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Part {
    Weight,
    Bias,
    RunningMean,
    RunningVar,
    NumBatchesTracked,
    /// A table that never changes, such as a mask.
    Fixed,
}

impl Part {
    pub fn is_trained(self) -> bool {
        matches!(self, Self::Weight | Self::Bias)
    }

    /// PyTorch's name for it, in a layer that has only one.
    pub fn suffix(self) -> &'static str {
        match self {
            Self::Weight => "weight",
            Self::Bias => "bias",
            Self::RunningMean => "running_mean",
            Self::RunningVar => "running_var",
            Self::NumBatchesTracked => "num_batches_tracked",
            Self::Fixed => "values",
        }
    }

    pub fn name_in(self, layer: &str) -> String {
        format!("{layer}.{}", self.suffix())
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Initial {
    Constant(f32),
    /// Uniform within one over the root of this many inputs, as PyTorch's layers start.
    FanIn(usize),
    /// Normal, with this deviation.
    Normal(f32),
}

/// A variable in PyTorch's layout.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct VariableSpec {
    pub name: String,
    /// The layer that owns it, and so freezes it.
    pub layer: String,
    pub part: Part,
    pub shape: Vec<usize>,
    #[serde(skip)]
    pub initial: Initial,
}

impl VariableSpec {
    pub fn count(&self) -> usize {
        count(&self.shape)
    }

    /// They depend only on the seed and on the variable's name and shape.
    pub fn initial_values(&self, seed: u64) -> Vec<f32> {
        let mut random = Random::new(seed, &self.name, 0);
        match self.initial {
            Initial::Constant(value) => vec![value; self.count()],
            Initial::FanIn(inputs) => {
                let bound = 1.0 / (inputs as f32).sqrt();
                (0..self.count()).map(|_| random.signed_unit() * bound).collect()
            }
            Initial::Normal(deviation) => (0..self.count()).map(|_| random.normal() * deviation).collect(),
        }
    }
}
