//! A training run as plain data: all that a checkpoint holds.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weightroom_core::dataset::Dataset;
use weightroom_core::model::{Layer, Model, layer_label};
use weightroom_core::settings::{Optimizer, Schedule, Settings};
use weightroom_core::shapes::{self, MAX_VALUES, count, spell};
use weightroom_core::state::State;
use weightroom_core::{Error, Result};
use weightroom_data::Schema;
use weightroom_import::Origin;

use crate::batches::{self, Position};
use crate::history::History;

/// Activations and their gradients for one batch, in values. Twice this many floats still fit in wasm's memory.
const MAX_BATCH_VALUES: usize = 150_000_000;

/// The value of `weightroom.run`. Stored files depend on these fields: a new one needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub step: u64,
    pub position: Position,
    pub settings: Settings,
    /// The step at which the schedule was set.
    pub schedule_start: u64,
    /// For each frozen layer, the checksums that its variables had when it was frozen.
    pub frozen: BTreeMap<String, BTreeMap<String, u32>>,
    /// Layers that the last edit initialised.
    pub new_layers: Vec<String>,
    pub history: History,
    pub data: DataRecord,
    /// How to give the variables back their names and layouts, if they came from another framework.
    pub origin: Option<Origin>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct DataRecord {
    pub name: String,
    pub fingerprint: String,
    /// `None` for MNIST, which comes with the site.
    pub schema: Option<Schema>,
}

/// Settings to change; the others stay.
#[derive(Clone, Copy, Debug, Default)]
pub struct SettingsPatch {
    pub optimizer: Option<Optimizer>,
    pub schedule: Option<Schedule>,
    pub batch_size: Option<usize>,
    pub seed: Option<u64>,
    pub shuffle: Option<bool>,
    pub shift: Option<usize>,
    pub dev_every: Option<u64>,
    pub patience: Option<usize>,
}

impl Run {
    pub fn new(step: u64, data: DataRecord) -> Self {
        Self {
            step,
            position: Position::default(),
            settings: Settings::default(),
            schedule_start: step,
            frozen: BTreeMap::new(),
            new_layers: Vec::new(),
            history: History::new(step),
            data,
            origin: None,
        }
    }

    pub fn configure(&mut self, patch: &SettingsPatch) {
        let old = self.settings;
        self.settings = Settings {
            optimizer: patch.optimizer.unwrap_or(old.optimizer),
            schedule: patch.schedule.unwrap_or(old.schedule),
            batch_size: patch.batch_size.unwrap_or(old.batch_size),
            seed: patch.seed.unwrap_or(old.seed),
            shuffle: patch.shuffle.unwrap_or(old.shuffle),
            shift: patch.shift.unwrap_or(old.shift),
            dev_every: patch.dev_every.unwrap_or(old.dev_every),
            patience: patch.patience.unwrap_or(old.patience),
        };
        if self.settings.schedule != old.schedule {
            self.schedule_start = self.step;
        }
    }

    /// The rate of the next step.
    pub fn learning_rate(&self) -> f64 {
        let since = self.step.saturating_sub(self.schedule_start);
        self.settings.optimizer.learning_rate * self.settings.schedule.factor(since)
    }

    pub fn learns(&self, layer: &str) -> bool {
        !self.frozen.contains_key(layer)
    }
}

#[derive(Clone, Debug)]
pub struct Saved {
    pub model: Model,
    pub run: Run,
    pub state: State,
}

/// Refuses whatever would make a step impossible, before burn sees it.
pub fn validate(model: &Model, run: &Run, data: &Dataset) -> Result<()> {
    run.settings.validate()?;
    let input = model.input.as_deref().unwrap_or_default();
    let both_images = input.len() == 3 && data.shape.len() == 3;
    if count(input) != count(&data.shape) || (both_images && input != data.shape) {
        let (wanted, given) = (spell(input), spell(&data.shape));
        let message = format!("The model takes inputs of {wanted}, but the data has {given}. Give data that fits it.");
        return Err(Error::new("data-mismatch", message));
    }
    let shapes = shapes::infer_classifier(model, data.classes.len())?;
    let refuse = |message: String| Err(Error::new("invalid-setting", message));
    if run.settings.shift > 0 && input.len() != 3 {
        return refuse("Only images can be shifted, and this model's input is flat. Set shift to 0.".into());
    }

    let batch = batches::batch_size(&run.settings, data.train.labels.len());
    let mut total = 0usize;
    for (index, (layer, shape)) in model.layers.iter().zip(&shapes).enumerate() {
        let label = layer_label(index, layer.kind(), layer.name());
        let values = batch.saturating_mul(count(&shape.output).max(count(&shape.input)));
        total = total.saturating_add(values);
        if values > 2 * MAX_VALUES || total > MAX_BATCH_VALUES {
            return refuse(format!("{label} needs too much memory with a batch of {batch}. Use a smaller batch size."));
        }
        if matches!(layer, Layer::Batchnorm { name, .. } if run.learns(name)) && values == shape.input[0] {
            return refuse(format!("{label} cannot learn from one value at a time. Use a batch size of 2 or more."));
        }
    }
    Ok(())
}
