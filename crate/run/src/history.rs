//! A run's curves, in bounded space.

use serde::{Deserialize, Serialize};

use crate::scoring::Score;

const MAX_POINTS: usize = 512;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct DevPoint {
    pub step: u64,
    /// Of the run, when it was scored.
    #[serde(default)]
    pub revision: u32,
    #[serde(flatten)]
    pub score: Score,
}

/// The mean training loss of the steps up to `step`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct TrainPoint {
    pub step: u64,
    pub loss: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct History {
    /// The step before the first one recorded.
    start: u64,
    /// Each of `train` is the mean loss of this many steps.
    stride: u64,
    train: Vec<f32>,
    /// The sum and the number of the losses since the last of `train`.
    pending: (f64, u64),
    pub dev: Vec<DevPoint>,
    pub best: Option<DevPoint>,
    /// Scheduled dev evaluations since `best`.
    pub since_best: usize,
}

impl History {
    pub fn new(start: u64) -> Self {
        Self { start, stride: 1, train: Vec::new(), pending: (0.0, 0), dev: Vec::new(), best: None, since_best: 0 }
    }

    pub fn add_loss(&mut self, loss: f32) {
        self.pending = (self.pending.0 + f64::from(loss), self.pending.1 + 1);
        if self.pending.1 >= self.stride {
            let (sum, steps) = std::mem::take(&mut self.pending);
            self.train.push((sum / steps as f64) as f32);
        }
        if self.train.len() >= MAX_POINTS {
            self.train = self.train.chunks_exact(2).map(|pair| pair[0] / 2.0 + pair[1] / 2.0).collect();
            self.stride *= 2;
        }
    }

    /// Returns whether this is a new best.
    pub fn add_dev(&mut self, point: DevPoint) -> bool {
        if self.dev.len() >= MAX_POINTS {
            self.dev = self.dev.iter().copied().step_by(2).collect();
        }
        self.dev.pop_if(|last| last.step == point.step);
        self.dev.push(point);
        let improved = self.best.is_none_or(|best| point.score.loss < best.score.loss);
        if improved {
            (self.best, self.since_best) = (Some(point), 0);
        }
        improved
    }

    /// For when the model or the data has changed, and earlier scores are no longer the mark.
    pub fn forget_best(&mut self) {
        (self.best, self.since_best) = (None, 0);
    }

    pub fn train(&self) -> Vec<TrainPoint> {
        self.train.iter().zip(1..).map(|(&loss, i)| TrainPoint { step: self.start + i * self.stride, loss }).collect()
    }
}
