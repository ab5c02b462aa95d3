//! Runs the model without training it: for scores, for predictions, and for a frozen base's features.

use weightroom_core::dataset::Inputs;
use weightroom_core::shapes::count;
use weightroom_core::{Error, Result};
use weightroom_engine::{Batch, Device, Pick, Stage};
use weightroom_run::file::Bytes;
use weightroom_run::scoring::{self, Analysis, Scorer, Verdict};
use weightroom_run::validate::token_fault;

use super::{Trainer, no_data};
use crate::examples::Split;

impl<B: Device, K: Bytes> Trainer<B, K> {
    /// One example as the model is given it.
    pub fn input(&self, split: Split, index: usize) -> Vec<f32> {
        let length = count(self.graph().input_shape());
        self.sets
            .as_ref()
            .map_or_else(Vec::new, |sets| sets.of(split).inputs.floats(index * length..(index + 1) * length))
    }

    pub fn size_of(&self, split: Split) -> usize {
        self.sets.as_ref().map_or(0, |sets| sets.of(split).count)
    }

    /// `None` if features are not kept. The picks must be plain.
    pub(super) async fn features(&mut self, split: Split, picks: &[Pick]) -> Result<Option<Vec<f32>>> {
        let (Some(features), Some(sets)) = (&self.loaded.features, &self.sets) else { return Ok(None) };
        let missing = features.missing(split, picks);
        let computed = self.reach(Stage::Features, sets.inputs(split), &missing, sets.of(split).count).await?;
        Ok(self.loaded.features.as_mut().map(|features| {
            features.insert(split, &missing, &computed);
            features.of(split, picks)
        }))
    }

    /// The outputs for some of the first `total` examples of a set, in the targets' own units.
    async fn outputs(&mut self, split: Split, examples: std::ops::Range<usize>, total: usize) -> Result<Vec<f32>> {
        let picks = Pick::all(examples);
        let mut outputs = match self.features(split, &picks).await? {
            Some(features) => self.loaded.network.outputs(Batch::Features(features)).await?,
            None => {
                let inputs = self.sets.as_ref().ok_or_else(no_data)?.inputs(split);
                self.reach(Stage::Outputs, inputs, &picks, total).await?
            }
        };
        self.loaded.targeting.unscale(&mut outputs);
        Ok(outputs)
    }

    pub async fn analyse(&mut self, split: Split) -> Result<Analysis> {
        let (data, total) = (self.data().ok_or_else(no_data)?, self.size_of(split));
        if total == 0 {
            let name = if split == Split::Dev { "dev" } else { "test" };
            let message = format!("This data has no {name} set. Give {name} files, or a {name}Fraction above 0.");
            return Err(Error::new("no-examples", message));
        }
        let mut scorer = Scorer::new(self.loaded.targeting.objective, data, total);
        let at_once = self.loaded.network.examples_per_read();
        for start in (0..total).step_by(at_once) {
            let examples = start..total.min(start + at_once);
            let outputs = self.outputs(split, examples.clone(), total).await?;
            let set = self.sets.as_ref().ok_or_else(no_data)?.of(split);
            scorer.add(&outputs, &self.loaded.targeting.of_examples(&set.targets, examples));
        }
        Ok(scorer.finish())
    }

    /// What a classifier makes of the first few hundred examples of a set. Empty for any other model.
    pub async fn verdicts(&mut self, split: Split) -> Result<Vec<Verdict>> {
        const EXAMPLES: usize = 256;
        let set = self.sets.as_ref().ok_or_else(no_data)?.of(split);
        let most = if self.loaded.targeting.objective.positions == 1 { EXAMPLES } else { 0 };
        let labels: Vec<u32> =
            set.targets.classes().iter().copied().take(most.min(self.loaded.network.examples_per_read())).collect();
        if labels.is_empty() {
            return Ok(Vec::new());
        }
        let outputs = self.outputs(split, 0..labels.len(), labels.len()).await?;
        let rows = outputs.chunks_exact(outputs.len() / labels.len()).zip(labels);
        Ok(rows.enumerate().map(|(index, (row, label))| scoring::verdict(index, label as usize, row)).collect())
    }

    /// Logits, or numbers in the targets' own units.
    pub async fn predict(&self, inputs: Vec<f32>) -> Result<Vec<f32>> {
        let length = count(self.graph().input_shape());
        let refuse = |message: String| Err(Error::new("invalid-argument", message));
        if !inputs.len().is_multiple_of(length) {
            return refuse(format!(
                "Each input has {length} values, but {} were given. Give whole inputs.",
                inputs.len()
            ));
        }
        if let Some(at) = inputs.iter().position(|value| !value.is_finite()) {
            return refuse(format!(
                "Value {} of input {} is not a finite number. Replace it.",
                at % length,
                at / length
            ));
        }
        if let Some(fault) = token_fault(self.graph(), &inputs) {
            return refuse(format!("{fault} Replace it."));
        }
        let picks = Pick::all(0..inputs.len() / length);
        let inputs = Inputs::Floats(inputs);
        let stored = B::store(&inputs, self.device());
        let mut outputs = self.reach(Stage::Outputs, (&inputs, &stored), &picks, picks.len()).await?;
        self.loaded.targeting.unscale(&mut outputs);
        Ok(outputs)
    }
}
