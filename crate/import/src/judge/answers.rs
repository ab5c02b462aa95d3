//! A plan's outputs beside the targets, and how well they agree under any loss.

use weightroom_core::dataset::Targets;
use weightroom_graph::objective::{Loss, Objective, Outputs};

/// Stands in for the loss of outputs that are not finite.
pub const WORST_LOSS: f64 = 1e9;

pub struct Answers<'a> {
    pub objective: Objective,
    /// A row for each position of each example.
    pub outputs: &'a [f32],
    pub targets: &'a Targets,
}

impl Answers<'_> {
    /// What output `at` of a row should be. A single output stands for the second class.
    fn target(&self, row: usize, at: usize) -> f32 {
        match self.targets {
            Targets::Values(values) => values[row * self.objective.width + at],
            Targets::Classes(classes) if self.objective.width == 1 => classes[row] as f32,
            Targets::Classes(classes) => f32::from(classes[row] as usize == at),
        }
    }

    fn rows(&self) -> impl Iterator<Item = (usize, &[f32])> {
        self.outputs.chunks(self.objective.width).enumerate()
    }

    /// Of each example, with the outputs multiplied by `scale`.
    pub fn losses(&self, loss: Loss, scale: f32) -> Vec<f64> {
        let of_rows: Vec<f64> = self.rows().map(|(row, outputs)| self.loss_of(loss, row, outputs, scale)).collect();
        of_rows.chunks(self.objective.positions).map(mean).collect()
    }

    fn loss_of(&self, loss: Loss, row: usize, outputs: &[f32], scale: f32) -> f64 {
        let pairs = || outputs.iter().enumerate().map(|(at, output)| (output * scale, self.target(row, at)));
        let averaged = |term: fn(f32, f32) -> f32| {
            pairs().map(|(output, target)| term(output, target)).sum::<f32>() / outputs.len() as f32
        };
        let value = match loss {
            Loss::CrossEntropy => {
                let top = pairs().map(|(logit, _)| logit).fold(f32::MIN, f32::max);
                let log_total = pairs().map(|(logit, _)| (logit - top).exp()).sum::<f32>().ln();
                pairs().map(|(logit, target)| target * (log_total + (top - logit))).sum()
            }
            Loss::BinaryCrossEntropy => {
                averaged(|logit, target| logit.max(0.0) - logit * target + (-logit.abs()).exp().ln_1p())
            }
            Loss::Mse => averaged(|output, target| (output - target).powi(2)),
            Loss::Mae => averaged(|output, target| (output - target).abs()),
            Loss::Huber => averaged(|output, target| {
                let error = (output - target).abs();
                if error < 1.0 { error * error / 2.0 } else { error - 0.5 }
            }),
        };
        f64::from(value).min(WORST_LOSS)
    }

    /// The loss of always answering with the targets' mean.
    pub fn chance(&self, loss: Loss) -> f64 {
        let rows = self.rows().count();
        let constant = |at: usize| {
            let mean = ((0..rows).map(|row| f64::from(self.target(row, at))).sum::<f64>() / rows as f64) as f32;
            let share = mean.clamp(1e-6, 1.0 - 1e-6);
            match loss.outputs() {
                Outputs::Classes => share.ln(),
                Outputs::YesOrNo => (share / (1.0 - share)).ln(),
                Outputs::Numbers => mean,
            }
        };
        let outputs: Vec<f32> = (0..self.objective.width).map(constant).collect();
        (0..rows).map(|row| self.loss_of(loss, row, &outputs, 1.0)).sum::<f64>() / rows as f64
    }

    /// The share of right answers. `None` for numbers.
    pub fn accuracy(&self) -> Option<f64> {
        let is_right = |(row, outputs): (usize, &[f32])| match self.targets {
            Targets::Classes(classes) if outputs.len() > 1 => {
                f64::from(outputs.iter().all(|&output| output <= outputs[classes[row] as usize]))
            }
            _ => {
                let agreeing = (0..outputs.len()).filter(|&at| (outputs[at] > 0.0) == (self.target(row, at) > 0.5));
                agreeing.count() as f64 / outputs.len() as f64
            }
        };
        let has_answers =
            matches!(self.targets, Targets::Classes(_)) || self.objective.loss.outputs() == Outputs::YesOrNo;
        has_answers.then(|| mean(&self.rows().map(is_right).collect::<Vec<_>>()))
    }
}

pub fn mean(values: &[f64]) -> f64 {
    values.iter().sum::<f64>() / values.len() as f64
}
