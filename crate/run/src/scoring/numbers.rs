//! Errors of a model that gives numbers, beside those of always answering the mean.

use serde::Serialize;

use super::{Analysis, ExampleInput, Score, keep_worst};

/// About how many points the plot of predicted against true gets for each column.
const POINTS: usize = 400;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Regression {
    /// One for each target column. Outputs without names, such as an image's pixels, are one column.
    pub columns: Vec<ColumnErrors>,
    /// A sample, spread over the set.
    pub points: Vec<PredictedPoint>,
    /// The examples with the largest errors, worst first.
    pub worst: Vec<WorstRow>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct ColumnErrors {
    pub name: String,
    pub mae: f64,
    pub rmse: f64,
    pub r2: f64,
    /// Of always answering the mean of this set's targets.
    pub baseline_mae: f64,
    pub baseline_rmse: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct PredictedPoint {
    pub column: usize,
    pub target: f32,
    pub predicted: f32,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct WorstRow {
    /// Its place in its set.
    pub index: usize,
    pub targets: Vec<f32>,
    pub predicted: Vec<f32>,
    pub input: ExampleInput,
}

pub struct Tally {
    names: Vec<String>,
    /// Outputs for one example.
    width: usize,
    targets: Vec<f32>,
    outputs: Vec<f32>,
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

impl Tally {
    pub fn new(names: &[String], width: usize, examples: usize) -> Self {
        let names = if names.is_empty() { vec!["all outputs".into()] } else { names.to_vec() };
        Self {
            names,
            width,
            targets: Vec::with_capacity(examples * width),
            outputs: Vec::with_capacity(examples * width),
        }
    }

    pub fn add(&mut self, outputs: &[f32], targets: &[f32]) {
        self.outputs.extend(outputs);
        self.targets.extend(targets);
    }

    fn error(&self, at: usize) -> f64 {
        f64::from(self.outputs[at]) - f64::from(self.targets[at])
    }

    fn column(&self, column: usize) -> ColumnErrors {
        let places = || (column..self.targets.len()).step_by(self.names.len());
        let centre = mean(places().map(|at| self.targets[at].into()));
        let deviation = |at: usize| f64::from(self.targets[at]) - centre;
        let squared = mean(places().map(|at| self.error(at).powi(2)));
        let variance = mean(places().map(|at| deviation(at).powi(2)));
        ColumnErrors {
            name: self.names[column].clone(),
            mae: mean(places().map(|at| self.error(at).abs())),
            rmse: squared.sqrt(),
            // Where every target is the same, scikit-learn gives 1 for no error and otherwise 0.
            r2: if variance > 0.0 { 1.0 - squared / variance } else { f64::from(squared == 0.0) },
            baseline_mae: mean(places().map(|at| deviation(at).abs())),
            baseline_rmse: variance.sqrt(),
        }
    }

    fn points(&self) -> Vec<PredictedPoint> {
        let columns = self.names.len();
        let rows = self.targets.len() / columns;
        // An odd step does not keep to one column of an image.
        let sampled = (0..rows).step_by(rows.div_ceil(POINTS) | 1).flat_map(|row| row * columns..(row + 1) * columns);
        sampled
            .map(|at| PredictedPoint { column: at % columns, target: self.targets[at], predicted: self.outputs[at] })
            .collect()
    }

    /// Each column's errors count against its own spread, so that large units do not decide alone.
    fn worst(&self, columns: &[ColumnErrors]) -> Vec<WorstRow> {
        let places = |index: usize| index * self.width..(index + 1) * self.width;
        let relative = |at: usize| (self.error(at) / columns[at % columns.len()].baseline_rmse.max(1e-30)).powi(2);
        let examples = 0..self.targets.len() / self.width;
        let mut ranked: Vec<(usize, f64)> = examples.map(|index| (index, places(index).map(relative).sum())).collect();
        keep_worst(&mut ranked, |&(_, badness)| badness);
        let row = |(index, _): (usize, f64)| WorstRow {
            index,
            targets: self.targets[places(index)].into(),
            predicted: self.outputs[places(index)].into(),
            input: ExampleInput,
        };
        ranked.into_iter().map(row).collect()
    }

    pub fn finish(self) -> Analysis {
        let columns: Vec<ColumnErrors> = (0..self.names.len()).map(|column| self.column(column)).collect();
        let over_columns = |figure: fn(&ColumnErrors) -> f64| mean(columns.iter().map(figure));
        let score = Score {
            accuracy: f64::NAN,
            mae: Some(over_columns(|column| column.mae)),
            rmse: Some(over_columns(|column| column.rmse.powi(2)).sqrt()),
            r2: Some(over_columns(|column| column.r2)),
            ..Score::default()
        };
        let regression = Regression { points: self.points(), worst: self.worst(&columns), columns };
        Analysis { score, regression: Some(regression), ..Analysis::default() }
    }
}
