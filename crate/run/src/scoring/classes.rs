//! Accuracy, confusion and mistakes, for classes that exclude each other.

use serde::Serialize;
use weightroom_core::dataset::Targets;
use weightroom_graph::objective::Objective;

use super::{Analysis, ExampleInput, Score, keep_worst};

/// Past this, a confusion matrix is too large to make or to look at.
const MAX_CONFUSION_CLASSES: usize = 1_000;

/// What the model made of one example.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Verdict {
    /// Its place in its set.
    pub index: usize,
    pub label: usize,
    pub predicted: usize,
    pub confidence: f64,
    pub input: ExampleInput,
}

fn first_largest(row: &[f32]) -> usize {
    (1..row.len()).fold(0, |best, index| if row[index] > row[best] { index } else { best })
}

/// The logarithm of the softmax's denominator.
fn normaliser(row: &[f32]) -> f64 {
    let largest = row[first_largest(row)];
    let sum: f32 = row.iter().map(|logit| (logit - largest).exp()).sum();
    f64::from(largest) + f64::from(sum).ln()
}

pub fn probabilities(row: &[f32]) -> Vec<f32> {
    let normaliser = normaliser(row);
    row.iter().map(|&logit| (f64::from(logit) - normaliser).exp() as f32).collect()
}

/// A single logit is that of the second of two classes.
pub fn verdict(index: usize, label: usize, row: &[f32]) -> Verdict {
    if let [logit] = *row {
        return verdict(index, label, &[0.0, logit]);
    }
    let predicted = first_largest(row);
    let confidence = (f64::from(row[predicted]) - normaliser(row)).exp();
    Verdict { index, label, predicted, confidence, input: ExampleInput }
}

pub fn total_cross_entropy(logits: &[f32], width: usize, targets: &Targets) -> f64 {
    let of_position = |(position, row): (usize, &[f32])| {
        let normaliser = normaliser(row);
        let surprise = |class: usize| normaliser - f64::from(row[class]);
        match targets {
            Targets::Classes(classes) => surprise(classes[position] as usize),
            Targets::Values(shares) => {
                (0..width).map(|class| f64::from(shares[position * width + class]) * surprise(class)).sum()
            }
        }
    };
    logits.chunks_exact(width).enumerate().map(of_position).sum()
}

pub struct Tally {
    width: usize,
    keeps_mistakes: bool,
    confusion: Vec<Vec<u32>>,
    mistakes: Vec<Verdict>,
    answers: usize,
    right: usize,
}

impl Tally {
    pub fn new(objective: &Objective) -> Self {
        let side = if objective.width > MAX_CONFUSION_CLASSES { 0 } else { objective.width.max(2) };
        let confusion = vec![vec![0; side]; side];
        Self {
            width: objective.width,
            keeps_mistakes: objective.positions == 1,
            confusion,
            mistakes: Vec::new(),
            answers: 0,
            right: 0,
        }
    }

    pub fn add(&mut self, outputs: &[f32], targets: &Targets) {
        for (position, row) in outputs.chunks_exact(self.width).enumerate() {
            let label = match targets {
                Targets::Classes(classes) => classes[position] as usize,
                Targets::Values(values) if self.width == 1 => usize::from(values[position] > 0.5),
                Targets::Values(values) => first_largest(&values[position * self.width..][..self.width]),
            };
            let verdict = verdict(self.answers, label, row);
            self.answers += 1;
            if let Some(counts) = self.confusion.get_mut(label) {
                counts[verdict.predicted] += 1;
            }
            if verdict.predicted == label {
                self.right += 1;
            } else if self.keeps_mistakes {
                self.mistakes.push(verdict);
            }
        }
        keep_worst(&mut self.mistakes, |mistake| mistake.confidence);
    }

    pub fn finish(self) -> Analysis {
        let score = Score { accuracy: self.right as f64 / self.answers as f64, ..Score::default() };
        Analysis { score, confusion: self.confusion, mistakes: self.mistakes, ..Analysis::default() }
    }
}
