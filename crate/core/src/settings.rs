//! How a model is trained.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::optimizer::{Clipping, LayerSettings, Optimizer, OptimizerName};
use crate::schedule::Schedule;
use crate::{Error, Result};

pub const MAX_SHIFT: usize = 16;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(default, rename_all = "camelCase")]
pub struct Settings {
    /// Default: Adam at 0.001.
    pub optimizer: Optimizer,
    /// Default: constant.
    pub schedule: Schedule,
    /// Default: none.
    pub clipping: Clipping,
    /// A rate or a decay of its own, by the name of a layer or of one variable.
    pub layer_settings: BTreeMap<String, LayerSettings>,
    /// Default: 64.
    pub batch_size: usize,
    /// Default: 0.
    pub seed: u64,
    /// Default: true. False is file order.
    pub shuffle: bool,
    /// Each training image moves by up to this many pixels along each axis. Default: 0.
    pub shift: usize,
    /// Half of the training images are mirrored left to right. Default: false.
    pub flip: bool,
    /// Each training image loses up to this share of its width and height, and is enlarged again. Default: 0.
    pub crop: f64,
    /// Steps between evaluations of the dev set. Default: 0, for none.
    pub dev_every: u64,
    /// Training stops after this many dev evaluations with no new best loss. Default: 0, for never.
    pub patience: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            optimizer: Optimizer::new(OptimizerName::Adam, 1e-3),
            schedule: Schedule::Constant,
            clipping: Clipping::None,
            layer_settings: BTreeMap::new(),
            batch_size: 64,
            seed: 0,
            shuffle: true,
            shift: 0,
            flip: false,
            crop: 0.0,
            dev_every: 0,
            patience: 0,
        }
    }
}

impl Settings {
    pub fn augments(&self) -> bool {
        self.shift > 0 || self.flip || self.crop > 0.0
    }

    /// The learning rate, before the schedule, and the weight decay of a variable of `layer`.
    pub fn rate_and_decay(&self, layer: &str, variable: &str) -> (f64, f64) {
        let own = || [variable, layer].into_iter().filter_map(|name| self.layer_settings.get(name));
        let rate = own().find_map(|own| own.learning_rate).unwrap_or(self.optimizer.learning_rate);
        let decay = own().find_map(|own| own.weight_decay).unwrap_or(self.optimizer.weight_decay());
        (rate, decay)
    }

    pub fn validate(&self) -> Result<()> {
        let optimizer = &self.optimizer;
        let positive = |value: f64| value > 0.0 && value.is_finite();
        let not_negative = |value: f64| value == 0.0 || positive(value);
        let fraction = |value: f64| (0.0..1.0).contains(&value);
        let of_layers = self.layer_settings.values().flat_map(|own| [own.learning_rate, own.weight_decay]);
        let can_look_ahead = optimizer.name == OptimizerName::Sgd && optimizer.momentum() > 0.0;
        let rules = [
            (positive(optimizer.learning_rate), "The learning rate (learningRate) must be a finite number above 0."),
            (fraction(optimizer.momentum()), "The momentum must be from 0 up to, but not including, 1."),
            (optimizer.nesterov != Some(true) || can_look_ahead, "nesterov needs SGD with a momentum above 0."),
            (
                not_negative(optimizer.weight_decay()),
                "The weight decay (weightDecay) must be a finite number, 0 or more.",
            ),
            (optimizer.betas().into_iter().all(fraction), "Adam's betas must be from 0 up to, but not including, 1."),
            (fraction(optimizer.alpha()), "RMSprop's alpha must be from 0 up to, but not including, 1."),
            (positive(optimizer.epsilon()), "The optimizer's epsilon must be a finite number above 0."),
            (self.clipping.limit().is_none_or(positive), "The limit of clipping must be a finite number above 0."),
            (of_layers.flatten().all(not_negative), "A layer's own rate and decay must be finite numbers, 0 or more."),
            (self.batch_size > 0, "The batch size (batchSize) must be 1 or more."),
            (self.shift <= MAX_SHIFT, "The shift must be 16 pixels or fewer."),
            ((0.0..=0.5).contains(&self.crop), "The crop must be from 0 to 0.5."),
            (
                self.schedule.is_valid(),
                "The schedule needs a positive interval and factor, or more steps than its warmup.",
            ),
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
