//! What the page shows of a run.

use serde::Serialize;
use serde_with::skip_serializing_none;
use weightroom_core::settings::Settings;
use weightroom_graph::objective::{Loss, Outputs};
use weightroom_graph::{Graph, Model, VariableSpec};
use weightroom_import::Origin;

use crate::Run;
use crate::history::{DevPoint, TrainPoint};
use crate::scoring::Score;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct LayerInfo {
    /// The shape of one example after this layer.
    pub output: Vec<usize>,
    /// The weights and biases that it owns.
    pub parameters: usize,
    pub frozen: bool,
}

pub fn layer_infos(model: &Model, graph: &Graph, learns: impl Fn(&str) -> bool) -> Vec<LayerInfo> {
    let info = |position: usize| LayerInfo {
        output: graph.layers[position].output.clone(),
        parameters: graph
            .variables_of(position)
            .iter()
            .filter(|spec| spec.part.is_trained())
            .map(VariableSpec::count)
            .sum(),
        frozen: model.layers[position].name().is_some_and(|name| !learns(name)),
    };
    (0..model.layers.len()).map(info).collect()
}

/// Points are joined in pairs as a run grows.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "History"))]
pub struct Curves {
    pub train: Vec<TrainPoint>,
    pub dev: Vec<DevPoint>,
}

/// What changes as a run trains.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct RunProgress {
    pub step: u64,
    /// Changes with the layers, the loss, restored values and the data. Scores compare only within one revision.
    pub revision: u32,
    /// The step at which this revision began.
    pub revised_at: u64,
    pub steps_per_epoch: usize,
    /// The rate of the next step, with the schedule applied.
    pub learning_rate: f64,
    pub settings: Settings,
    /// Layers that the last edit initialised, and those of earlier edits that had not trained by then.
    pub new_layers: Vec<String>,
    /// Those of `newLayers` that have not trained yet.
    pub untrained_layers: Vec<String>,
    pub history: Curves,
    /// The newest dev evaluation of this revision.
    pub latest: Option<DevPoint>,
    /// The dev score of the model exactly as it is now, if that has been measured.
    pub score: Option<Score>,
    /// The dev evaluation of this revision with the lowest loss.
    pub best: Option<DevPoint>,
    /// Whether what the frozen first layers make of each example is computed only once.
    pub caches_features: bool,
}

/// What changes only with an edit.
#[skip_serializing_none]
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct RunStructure {
    /// One for each of the model's layers.
    pub layers: Vec<LayerInfo>,
    pub outline: weightroom_graph::outline::Outline,
    pub loss: Loss,
    pub outputs: Outputs,
    /// The names of the outputs, where they are known.
    pub classes: Vec<String>,
    /// False for a trainer that was given `data: null`.
    pub has_data: bool,
    /// The framework that the model came from, if `sourceCheckpoint` can give it back.
    pub imported_from: Option<&'static str>,
}

impl RunProgress {
    pub fn new(run: &Run, steps_per_epoch: usize, caches_features: bool) -> Self {
        let latest = run.latest_dev();
        Self {
            step: run.step,
            revision: run.revision,
            revised_at: run.revised_at,
            steps_per_epoch,
            learning_rate: run.settings.optimizer.learning_rate * run.schedule_factor(),
            settings: run.settings.clone(),
            new_layers: run.new_layers.clone(),
            untrained_layers: run.untrained.iter().cloned().collect(),
            history: Curves { train: run.history.train(), dev: run.history.dev.clone() },
            latest,
            score: latest.filter(|point| point.step == run.step).map(|point| point.score),
            best: run.history.best,
            caches_features,
        }
    }
}

impl RunStructure {
    pub fn new(model: &Model, graph: &Graph, run: &Run, has_data: bool) -> Self {
        Self {
            layers: layer_infos(model, graph, |layer| run.learns(layer)),
            outline: weightroom_graph::outline::outline(model, graph),
            loss: model.loss(),
            outputs: model.loss().outputs(),
            classes: run.data.output_names(),
            has_data,
            imported_from: run.origin.as_ref().map(Origin::framework_title),
        }
    }
}

/// How a few steps of training ended.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Advance {
    pub step: u64,
    pub loss: f32,
    /// The dev set was evaluated at this step, and had its lowest loss so far.
    pub improved: bool,
    pub out_of_patience: bool,
}

/// A quick look at a classifier, on the first few hundred examples of the test set, or else of the dev set.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Glimpse {
    /// NaN if there is nothing to look at.
    pub accuracy: f64,
    pub examples: Vec<crate::scoring::Verdict>,
}

/// One training step of a model that is mostly one kind of kernel, on both devices.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct KernelMeasurement {
    pub name: String,
    /// The distance between the two devices' results, as a share of the size of the CPU's.
    pub gap: f64,
    pub agrees: bool,
    pub cpu_milliseconds: f64,
    pub gpu_milliseconds: f64,
}
