//! The rule that turns gradients into updates. Definitions and defaults are PyTorch's.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum OptimizerName {
    Sgd,
    Adam,
    Adamw,
    Rmsprop,
}

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Optimizer {
    pub name: OptimizerName,
    pub learning_rate: f64,
    /// For SGD and RMSprop. Default: 0.
    pub momentum: Option<f64>,
    /// SGD's momentum looks one step ahead.
    pub nesterov: Option<bool>,
    /// Default: 0.01 for AdamW, else 0.
    pub weight_decay: Option<f64>,
    /// For Adam and AdamW. Default: [0.9, 0.999].
    pub betas: Option<[f64; 2]>,
    /// The share of RMSprop's mean square that each step keeps. Default: 0.99.
    pub alpha: Option<f64>,
    /// Default: 1e-8.
    pub epsilon: Option<f64>,
    /// RMSprop adds epsilon under the square root, as Keras and TensorFlow do.
    pub epsilon_under_root: Option<bool>,
}

impl Optimizer {
    pub fn new(name: OptimizerName, learning_rate: f64) -> Self {
        Self {
            name,
            learning_rate,
            momentum: None,
            nesterov: None,
            weight_decay: None,
            betas: None,
            alpha: None,
            epsilon: None,
            epsilon_under_root: None,
        }
    }

    pub fn momentum(&self) -> f64 {
        self.momentum.unwrap_or(0.0)
    }

    pub fn weight_decay(&self) -> f64 {
        self.weight_decay.unwrap_or(if self.name == OptimizerName::Adamw { 0.01 } else { 0.0 })
    }

    pub fn betas(&self) -> [f64; 2] {
        self.betas.unwrap_or([0.9, 0.999])
    }

    pub fn alpha(&self) -> f64 {
        self.alpha.unwrap_or(0.99)
    }

    pub fn epsilon(&self) -> f64 {
        self.epsilon.unwrap_or(1e-8)
    }

    /// PyTorch's names for the slots that have their weight's shape.
    pub fn moments(&self) -> &'static [&'static str] {
        let has_momentum = self.momentum() != 0.0;
        match self.name {
            OptimizerName::Sgd if has_momentum => &["momentum_buffer"],
            OptimizerName::Sgd => &[],
            OptimizerName::Adam | OptimizerName::Adamw => &["exp_avg", "exp_avg_sq"],
            OptimizerName::Rmsprop if has_momentum => &["square_avg", "momentum_buffer"],
            OptimizerName::Rmsprop => &["square_avg"],
        }
    }

    /// Whether each weight also has a scalar slot, `step`.
    pub fn counts_steps(&self) -> bool {
        self.name != OptimizerName::Sgd
    }
}

/// Limits the gradients before the optimizer sees them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Clipping {
    #[default]
    None,
    /// Scales all gradients together, so that their joint norm is at most `limit`.
    GlobalNorm { limit: f64 },
    /// Scales each variable's gradient, so that its own norm is at most `limit`.
    Norm { limit: f64 },
    /// Keeps each value from `-limit` to `limit`.
    Value { limit: f64 },
}

impl Clipping {
    pub fn limit(self) -> Option<f64> {
        match self {
            Self::None => None,
            Self::GlobalNorm { limit } | Self::Norm { limit } | Self::Value { limit } => Some(limit),
        }
    }
}

/// What one layer or variable uses in place of the optimizer's own settings. The schedule scales its rate too.
#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct LayerSettings {
    pub learning_rate: Option<f64>,
    pub weight_decay: Option<f64>,
}
