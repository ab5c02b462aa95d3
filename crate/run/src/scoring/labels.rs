//! Counts of right and wrong answers, for separate yes-or-no labels.

use serde::Serialize;

use super::{Analysis, Score};

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct LabelCounts {
    pub name: String,
    pub true_positives: u64,
    pub false_positives: u64,
    pub false_negatives: u64,
    pub true_negatives: u64,
}

pub struct Tally(Vec<LabelCounts>);

impl Tally {
    /// Outputs without names, such as an image's pixels, are counted together.
    pub fn new(names: &[String]) -> Self {
        let names = if names.is_empty() { &["all outputs".into()] } else { names };
        Self(names.iter().map(|name| LabelCounts { name: name.clone(), ..LabelCounts::default() }).collect())
    }

    pub fn add(&mut self, logits: &[f32], targets: &[f32]) {
        let labels = self.0.len();
        for (at, (&logit, &target)) in logits.iter().zip(targets).enumerate() {
            let counts = &mut self.0[at % labels];
            match (logit > 0.0, target > 0.5) {
                (true, true) => counts.true_positives += 1,
                (true, false) => counts.false_positives += 1,
                (false, true) => counts.false_negatives += 1,
                (false, false) => counts.true_negatives += 1,
            }
        }
    }

    pub fn finish(self) -> Analysis {
        let right: u64 = self.0.iter().map(|counts| counts.true_positives + counts.true_negatives).sum();
        let wrong: u64 = self.0.iter().map(|counts| counts.false_positives + counts.false_negatives).sum();
        let score = Score { accuracy: right as f64 / (right + wrong) as f64, ..Score::default() };
        Analysis { score, labels: Some(self.0), ..Analysis::default() }
    }
}
