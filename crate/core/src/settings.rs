//! How a model is trained. Defaults are PyTorch's.

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum OptimizerName {
    Sgd,
    Adam,
    Adamw,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Optimizer {
    pub name: OptimizerName,
    pub learning_rate: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub momentum: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub weight_decay: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub betas: Option<[f64; 2]>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub epsilon: Option<f64>,
}

impl Optimizer {
    pub fn new(name: OptimizerName, learning_rate: f64) -> Self {
        Self { name, learning_rate, momentum: None, weight_decay: None, betas: None, epsilon: None }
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

    pub fn epsilon(&self) -> f64 {
        self.epsilon.unwrap_or(1e-8)
    }

    /// PyTorch's names for the slots that have their weight's shape. Adam also has a scalar `step`.
    pub fn moments(&self) -> &'static [&'static str] {
        match self.name {
            OptimizerName::Sgd if self.momentum() == 0.0 => &[],
            OptimizerName::Sgd => &["momentum_buffer"],
            OptimizerName::Adam | OptimizerName::Adamw => &["exp_avg", "exp_avg_sq"],
        }
    }
}

/// Scales the learning rate by the number of steps taken since the schedule was set.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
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
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Settings {
    pub optimizer: Optimizer,
    pub schedule: Schedule,
    pub batch_size: usize,
    pub seed: u64,
    pub shuffle: bool,
    /// Each training image moves by up to this many pixels along each axis.
    pub shift: usize,
    /// Steps between evaluations of the dev set; 0 for none.
    pub dev_every: u64,
    /// Training stops after this many dev evaluations with no new best loss; 0 for never.
    pub patience: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            optimizer: Optimizer::new(OptimizerName::Adam, 1e-3),
            schedule: Schedule::Constant,
            batch_size: 64,
            seed: 0,
            shuffle: true,
            shift: 0,
            dev_every: 0,
            patience: 0,
        }
    }
}

pub const MAX_SHIFT: usize = 16;

impl Settings {
    pub fn validate(&self) -> Result<()> {
        let optimizer = &self.optimizer;
        let positive = |value: f64| value > 0.0 && value.is_finite();
        let fraction = |value: f64| (0.0..1.0).contains(&value);
        let schedule_works = match self.schedule {
            Schedule::Constant => true,
            Schedule::Step { every, factor } => every > 0 && positive(factor),
            Schedule::Cosine { steps, warmup } => steps > warmup,
        };
        let rules = [
            (positive(optimizer.learning_rate), "The learning rate (learningRate) must be a finite number above 0."),
            (fraction(optimizer.momentum()), "The momentum must be from 0 up to, but not including, 1."),
            (
                optimizer.weight_decay() == 0.0 || positive(optimizer.weight_decay()),
                "The weight decay (weightDecay) must be a finite number, 0 or more.",
            ),
            (optimizer.betas().into_iter().all(fraction), "Adam's betas must be from 0 up to, but not including, 1."),
            (positive(optimizer.epsilon()), "Adam's epsilon must be a finite number above 0."),
            (self.batch_size > 0, "The batch size (batchSize) must be 1 or more."),
            (self.shift <= MAX_SHIFT, "The shift must be 16 pixels or fewer."),
            (schedule_works, "The schedule needs a positive interval and factor, or more steps than its warmup."),
            (
                self.patience == 0 || self.dev_every > 0,
                "Stopping early (patience) needs dev evaluations: set devEvery.",
            ),
        ];
        match rules.into_iter().find(|(holds, _)| !holds) {
            Some((_, message)) => Err(Error::new("invalid-setting", message)),
            None => Ok(()),
        }
    }
}
