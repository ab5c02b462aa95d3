//! All that a checkpoint of a run holds.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};
use weightroom_core::dataset::Expected;
use weightroom_core::random::Random;
use weightroom_core::settings::Settings;
use weightroom_core::state::State;
use weightroom_core::{Error, Result};
use weightroom_data::Schema;
use weightroom_graph::Model;
use weightroom_import::Origin;

use crate::history::{DevPoint, History};
use crate::other_data::DataFile;

#[derive(Clone, Debug)]
pub struct Saved {
    pub model: Model,
    pub run: Run,
    pub state: State,
}

/// The value of `weightroom.run`. Stored files depend on these fields: a new one needs a default.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Run {
    pub step: u64,
    /// Changes with the layers, the loss, restored values and the data. Scores compare only within one revision.
    #[serde(default)]
    pub revision: u32,
    /// The step at which this revision began.
    #[serde(default)]
    pub revised_at: u64,
    pub position: Position,
    pub settings: Settings,
    /// The step at which the schedule was set.
    pub schedule_start: u64,
    /// For each frozen layer, the checksums that its variables had when it was frozen.
    pub frozen: BTreeMap<String, BTreeMap<String, u32>>,
    /// Layers that the last edit initialised, and those of earlier edits that had not trained by then.
    pub new_layers: Vec<String>,
    /// Those of `new_layers` that still have their initial values.
    #[serde(default)]
    pub untrained: BTreeSet<String>,
    pub history: History,
    pub data: DataRecord,
    /// How to give the variables back their names and layouts, if they came from another framework.
    pub origin: Option<Origin>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub import: Option<ImportRecord>,
}

/// What was found out when the model was imported. Its scores are those of that step and revision, on that data.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ImportRecord {
    pub step: u64,
    pub revision: u32,
    /// The name of the data.
    pub data: String,
    /// The import's `Report` as JSON. It is only ever shown.
    pub report: String,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Position {
    pub epoch: u64,
    /// Examples of this epoch that have been used.
    pub offset: usize,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct DataRecord {
    pub name: String,
    /// Empty for a model that has never had data.
    pub fingerprint: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub files: Vec<DataFile>,
    /// `None` for MNIST, which comes with the site, and where there is no data.
    pub schema: Option<Schema>,
    /// What the reader was told, so that the same files are read in the same way again.
    #[serde(default)]
    pub expected: Expected,
    /// The names of the outputs, for a model that has never had data.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub classes: Vec<String>,
}

impl DataRecord {
    pub fn exists(&self) -> bool {
        !self.fingerprint.is_empty()
    }

    /// The names of the model's outputs, where they are known.
    pub fn output_names(&self) -> Vec<String> {
        match &self.schema {
            Some(schema) => schema.classes.clone(),
            None if self.exists() => (0..10).map(|digit| digit.to_string()).collect(),
            None => self.classes.clone(),
        }
    }
}

/// Fields of [`Settings`] to change, by their names in JSON.
pub type SettingsPatch = Map<String, Value>;

impl Run {
    pub fn new(step: u64, data: DataRecord) -> Self {
        Self {
            step,
            revision: 0,
            revised_at: step,
            position: Position::default(),
            settings: Settings::default(),
            schedule_start: step,
            frozen: BTreeMap::new(),
            new_layers: Vec::new(),
            untrained: BTreeSet::new(),
            history: History::new(step),
            data,
            origin: None,
            import: None,
        }
    }

    /// Changes the settings one by one, so that an error can name the setting. Other fields of `patch` are ignored.
    pub fn configure(&mut self, patch: &SettingsPatch) -> Result<()> {
        let mut settings = self.settings.clone();
        let mut fields = serde_json::to_value(&settings).expect("plain data");
        for (name, value) in patch.iter().filter(|(_, value)| !value.is_null()) {
            let Some(field) = fields.get_mut(name) else { continue };
            *field = match value.as_i64() {
                Some(seed) if name == "seed" => seed.rem_euclid(1 << 53).into(),
                _ => value.clone(),
            };
            let what = format!("The setting {name}");
            settings =
                Settings::deserialize(&fields).map_err(|error| Error::unreadable("invalid-setting", &what, error))?;
        }
        if settings.schedule != self.settings.schedule {
            self.schedule_start = self.step;
        }
        self.settings = settings;
        Ok(())
    }

    /// The schedule's factor on the rates of the next step.
    pub fn schedule_factor(&self) -> f64 {
        self.settings.schedule.factor(self.step.saturating_sub(self.schedule_start))
    }

    pub fn learns(&self, layer: &str) -> bool {
        !self.frozen.contains_key(layer)
    }

    /// The newest dev evaluation of this revision. Version 1 marks an edit only by having no best score.
    pub fn latest_dev(&self) -> Option<DevPoint> {
        self.history.best.and(self.history.dev.last().copied()).filter(|point| point.revision == self.revision)
    }

    /// Begins a new revision. `change` tells it from any other that could have followed this one.
    pub fn revise(&mut self, change: &str) {
        self.revision = Random::new(self.revision.into(), change, self.step).next_u32().max(1);
        self.revised_at = self.step;
        self.history.forget_best();
    }

    /// Notes that `layers` have just been initialised.
    pub fn add_new_layers(&mut self, layers: Vec<String>) {
        if layers.is_empty() {
            return;
        }
        self.new_layers.retain(|layer| self.untrained.contains(layer) && !layers.contains(layer));
        self.untrained.extend(layers.iter().cloned());
        self.new_layers.extend(layers);
    }
}
