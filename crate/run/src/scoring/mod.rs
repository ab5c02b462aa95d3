//! Scores a model's outputs against their targets, a batch at a time.

mod classes;
mod labels;
mod numbers;

use serde::{Deserialize, Deserializer, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::dataset::{Dataset, Targets, Task};
use weightroom_graph::objective::{Objective, Outputs};

pub use classes::{Verdict, probabilities, verdict};
pub use labels::LabelCounts;
pub use numbers::Regression;

/// How many mistakes or rows an analysis lists.
const WORST_KEPT: usize = 24;

#[skip_serializing_none]
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Score {
    /// In the targets' own units.
    pub loss: f64,
    /// The share of right answers. NaN for a model that gives numbers.
    #[serde(deserialize_with = "nan_if_null")]
    pub accuracy: f64,
    /// For a model that gives numbers: the mean absolute error.
    pub mae: Option<f64>,
    /// The root of the mean squared error.
    pub rmse: Option<f64>,
    /// One less the squared error over that of always answering the mean, averaged over the columns.
    pub r2: Option<f64>,
}

/// JSON writes NaN as null.
fn nan_if_null<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    Ok(Option::deserialize(deserializer)?.unwrap_or(f64::NAN))
}

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Analysis {
    #[serde(flatten)]
    pub score: Score,
    /// `confusion[label][predicted]` is a count. Empty unless the targets are at most 1,000 classes.
    pub confusion: Vec<Vec<u32>>,
    /// The most confident wrong answers, worst first. Empty unless each example has one class.
    pub mistakes: Vec<Verdict>,
    /// For yes-or-no labels, one for each.
    pub labels: Option<Vec<LabelCounts>>,
    pub regression: Option<Regression>,
}

/// One example's input, which the page draws. It crosses as a typed array, so it is added after the rest.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(type = "Float32Array"))]
pub struct ExampleInput;

enum Tally {
    Classes(classes::Tally),
    Labels(labels::Tally),
    Numbers(numbers::Tally),
}

pub struct Scorer {
    objective: Objective,
    tally: Tally,
    total_loss: f64,
    terms: usize,
}

impl Scorer {
    /// `examples` is how many will be added.
    pub fn new(objective: Objective, data: &Dataset, examples: usize) -> Self {
        let names = if data.classes.len() == objective.values() { &data.classes[..] } else { &[] };
        let tally = match objective.loss.outputs() {
            _ if data.task == Task::Classes => Tally::Classes(classes::Tally::new(&objective)),
            Outputs::Classes => Tally::Classes(classes::Tally::new(&objective)),
            Outputs::YesOrNo => Tally::Labels(labels::Tally::new(names)),
            Outputs::Numbers => Tally::Numbers(numbers::Tally::new(names, objective.values(), examples)),
        };
        Self { objective, tally, total_loss: 0.0, terms: 0 }
    }

    /// The next examples' outputs and targets, both in the targets' own units.
    pub fn add(&mut self, outputs: &[f32], targets: &Targets) {
        let Objective { loss, positions, width, classes_first } = self.objective;
        let reordered: Vec<f32>;
        let mut outputs = outputs;
        if classes_first {
            let source = |at: usize| at - at % (positions * width) + at % width * positions + at / width % positions;
            reordered = (0..outputs.len()).map(|at| outputs[source(at)]).collect();
            outputs = &reordered;
        }

        if let Some(of_output) = loss.of_each_output() {
            let terms =
                outputs.iter().zip(targets.values()).map(|(&output, &target)| f64::from(of_output(output, target)[0]));
            self.total_loss += terms.sum::<f64>();
            self.terms += outputs.len();
        } else {
            self.total_loss += classes::total_cross_entropy(outputs, width, targets);
            self.terms += outputs.len() / width;
        }
        match &mut self.tally {
            Tally::Classes(tally) => tally.add(outputs, targets),
            Tally::Labels(tally) => tally.add(outputs, targets.values()),
            Tally::Numbers(tally) => tally.add(outputs, targets.values()),
        }
    }

    pub fn finish(self) -> Analysis {
        let mut analysis = match self.tally {
            Tally::Classes(tally) => tally.finish(),
            Tally::Labels(tally) => tally.finish(),
            Tally::Numbers(tally) => tally.finish(),
        };
        analysis.score.loss = self.total_loss / self.terms as f64;
        analysis
    }
}

/// Keeps the [`WORST_KEPT`] items that are worst by `badness`, worst first.
fn keep_worst<T>(items: &mut Vec<T>, badness: impl Fn(&T) -> f64) {
    items.sort_by(|a, b| badness(b).total_cmp(&badness(a)));
    items.truncate(WORST_KEPT);
}
