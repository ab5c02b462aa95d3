//! Loss, accuracy and mistakes, from logits.

use serde::Serialize;

const MISTAKES_KEPT: usize = 24;
/// Past this, a confusion matrix is too large to make or to look at.
const MAX_CONFUSION_CLASSES: usize = 1_000;

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Score {
    pub loss: f64,
    pub accuracy: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Mistake {
    pub index: usize,
    pub label: usize,
    pub predicted: usize,
    pub confidence: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Analysis {
    pub loss: f64,
    pub accuracy: f64,
    /// Empty for more than [`MAX_CONFUSION_CLASSES`] outputs.
    pub confusion: Vec<Vec<u32>>,
    pub mistakes: Vec<Mistake>,
}

/// The first of the largest logits, and the logarithm of the softmax's denominator.
fn summarise(row: &[f32]) -> (usize, f64) {
    let best = (1..row.len()).fold(0, |best, index| if row[index] > row[best] { index } else { best });
    let sum: f32 = row.iter().map(|logit| (logit - row[best]).exp()).sum();
    (best, f64::from(row[best]) + f64::from(sum).ln())
}

pub fn probabilities(row: &[f32]) -> Vec<f32> {
    let (_, normaliser) = summarise(row);
    row.iter().map(|&logit| (f64::from(logit) - normaliser).exp() as f32).collect()
}

/// `labels` must not be empty.
pub fn analyse(logits: &[f32], labels: &[u32]) -> Analysis {
    let classes = logits.len() / labels.len();
    let side = if classes > MAX_CONFUSION_CLASSES { 0 } else { classes };
    let mut confusion = vec![vec![0; side]; side];
    let mut mistakes = Vec::new();
    let mut loss = 0.0;
    for (index, (row, &label)) in logits.chunks_exact(classes).zip(labels).enumerate() {
        let ((predicted, normaliser), label) = (summarise(row), label as usize);
        loss += normaliser - f64::from(row[label]);
        if let Some(counts) = confusion.get_mut(label) {
            counts[predicted] += 1;
        }
        if predicted != label {
            let confidence = (f64::from(row[predicted]) - normaliser).exp();
            mistakes.push(Mistake { index, label, predicted, confidence });
        }
    }
    let accuracy = (labels.len() - mistakes.len()) as f64 / labels.len() as f64;
    mistakes.sort_by(|a, b| b.confidence.total_cmp(&a.confidence));
    mistakes.truncate(MISTAKES_KEPT);
    Analysis { loss: loss / labels.len() as f64, accuracy, confusion, mistakes }
}

impl Analysis {
    pub fn score(&self) -> Score {
        Score { loss: self.loss, accuracy: self.accuracy }
    }
}
