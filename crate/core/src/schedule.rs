//! How the learning rate changes during a run.

use serde::{Deserialize, Serialize};

/// Scales the learning rate by the number of steps taken since the schedule was set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Schedule {
    Constant,
    Step {
        every: u64,
        factor: f64,
    },
    /// Rises in a line for `warmup` steps, falls along a half cosine until `steps`, and stays at [`COSINE_FLOOR`].
    Cosine {
        steps: u64,
        #[serde(default)]
        #[cfg_attr(feature = "types", ts(as = "Option<u64>", optional))]
        warmup: u64,
    },
}

/// Above zero, so that training past the end of the schedule still moves.
pub const COSINE_FLOOR: f64 = 1e-3;

impl Schedule {
    pub fn factor(&self, step: u64) -> f64 {
        match *self {
            Self::Constant => 1.0,
            Self::Step { every, factor } => factor.powf((step / every) as f64),
            Self::Cosine { warmup, .. } if step < warmup => (step + 1) as f64 / warmup as f64,
            Self::Cosine { steps, warmup } => {
                let progress = (step.min(steps) - warmup) as f64 / (steps - warmup) as f64;
                (0.5 + 0.5 * (std::f64::consts::PI * progress).cos()).max(COSINE_FLOOR)
            }
        }
    }

    pub fn is_valid(&self) -> bool {
        match *self {
            Self::Constant => true,
            Self::Step { every, factor } => every > 0 && factor > 0.0 && factor.is_finite(),
            Self::Cosine { steps, warmup } => steps > warmup,
        }
    }
}
