//! How the learning rate changes during a run.

use serde::{Deserialize, Serialize};

/// Scales the learning rate by the number of steps taken since the schedule was set.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Schedule {
    Constant,
    /// Multiplies the rate by `factor` after each `every` steps.
    Step {
        every: u64,
        factor: f64,
    },
    /// Falls a little at each step, by `factor` over `every` steps.
    Exponential {
        every: u64,
        factor: f64,
    },
    /// Rises in a line for `warmup` steps, falls along a half cosine until `steps`, and stays at its floor.
    Cosine {
        steps: u64,
        #[serde(default)]
        #[cfg_attr(feature = "types", ts(as = "Option<u64>", optional))]
        warmup: u64,
        /// The share of the rate that it falls to. It never goes below 0.001.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "types", ts(optional))]
        floor: Option<f64>,
    },
    /// Falls as `(1 - step / steps) ^ power`, and stays at its floor. A power of 1 is a straight line.
    Polynomial {
        steps: u64,
        power: f64,
        /// The share of the rate that it falls to. Default: 0.001.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[cfg_attr(feature = "types", ts(optional))]
        floor: Option<f64>,
    },
    /// From each of the rising `boundaries` on, the rate is scaled by the factor at the same position.
    Piecewise {
        boundaries: Vec<u64>,
        factors: Vec<f64>,
    },
    /// Divides the rate by `1 + decay * step / every`. A `staircase` rounds `step / every` down.
    InverseTime {
        every: u64,
        decay: f64,
        #[serde(default)]
        #[cfg_attr(feature = "types", ts(as = "Option<bool>", optional))]
        staircase: bool,
    },
}

/// Above zero, so that training past the end of a schedule still moves.
pub const FLOOR: f64 = 1e-3;

impl Schedule {
    pub fn factor(&self, step: u64) -> f64 {
        match *self {
            Self::Constant => 1.0,
            Self::Step { every, factor } => factor.powf((step / every) as f64),
            Self::Exponential { every, factor } => factor.powf(step as f64 / every as f64),
            Self::Cosine { warmup, .. } if step < warmup => (step + 1) as f64 / warmup as f64,
            Self::Cosine { steps, warmup, floor } => {
                let progress = (step.min(steps) - warmup) as f64 / (steps - warmup) as f64;
                above(floor, 0.5 + 0.5 * (std::f64::consts::PI * progress).cos()).max(FLOOR)
            }
            Self::Polynomial { steps, power, floor } => {
                let left = 1.0 - step.min(steps) as f64 / steps as f64;
                above(floor, left.powf(power)).max(floor.filter(|&floor| floor > 0.0).unwrap_or(FLOOR))
            }
            Self::Piecewise { ref boundaries, ref factors } => {
                let passed = boundaries.iter().zip(factors).take_while(|&(&boundary, _)| boundary <= step);
                passed.last().map_or(1.0, |(_, &factor)| factor)
            }
            Self::InverseTime { every, decay, staircase } => {
                let periods = if staircase { (step / every) as f64 } else { step as f64 / every as f64 };
                1.0 / (1.0 + decay * periods)
            }
        }
    }

    pub fn is_valid(&self) -> bool {
        let is_positive = |value: f64| value > 0.0 && value.is_finite();
        let is_share = |floor: Option<f64>| floor.is_none_or(|floor| (0.0..=1.0).contains(&floor));
        match *self {
            Self::Constant => true,
            Self::Step { every, factor } | Self::Exponential { every, factor } => every > 0 && is_positive(factor),
            Self::Cosine { steps, warmup, floor } => steps > warmup && is_share(floor),
            Self::Polynomial { steps, power, floor } => steps > 0 && is_positive(power) && is_share(floor),
            Self::Piecewise { ref boundaries, ref factors } => {
                boundaries.len() == factors.len() && boundaries.is_sorted() && factors.iter().copied().all(is_positive)
            }
            Self::InverseTime { every, decay, .. } => every > 0 && is_positive(decay),
        }
    }
}

/// Squeezes a `share` from 0 to 1 into the room above the floor.
fn above(floor: Option<f64>, share: f64) -> f64 {
    floor.map_or(share, |floor| floor + (1.0 - floor) * share)
}
