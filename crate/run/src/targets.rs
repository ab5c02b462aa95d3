//! Moves between the data's targets and what a model gives.

use weightroom_core::dataset::Targets;
use weightroom_graph::objective::{Loss, Objective, output_scaling};
use weightroom_graph::{Graph, Model};

#[derive(Clone, Debug)]
pub struct Targeting {
    pub objective: Objective,
    /// The mean and the deviation of each of one example's outputs. Empty if the targets are not scaled.
    scaling: Vec<(f64, f64)>,
}

impl Targeting {
    pub fn new(objective: Objective, model: &Model, graph: &Graph) -> Self {
        Self { objective, scaling: output_scaling(model, graph) }
    }

    /// The targets of `examples` in their own units. Classes become values unless the loss takes classes.
    pub fn of_examples(&self, targets: &Targets, examples: impl Iterator<Item = usize>) -> Targets {
        let Objective { loss, positions, width, .. } = self.objective;
        match targets {
            Targets::Values(values) => {
                let length = self.objective.values();
                Targets::Values(examples.flat_map(|example| &values[example * length..][..length]).copied().collect())
            }
            Targets::Classes(classes) => {
                let chosen = examples.flat_map(|example| &classes[example * positions..][..positions]).copied();
                match width {
                    _ if loss == Loss::CrossEntropy => Targets::Classes(chosen.collect()),
                    1 => Targets::Values(chosen.map(|class| class as f32).collect()),
                    _ => Targets::Values(
                        chosen.flat_map(|class| (0..width as u32).map(move |at| f32::from(at == class))).collect(),
                    ),
                }
            }
        }
    }

    /// Scales targets as the model gives them.
    pub fn scale(&self, targets: &mut Targets) {
        if let Targets::Values(values) = targets {
            for (value, (mean, std)) in values.iter_mut().zip(self.scaling.iter().cycle()) {
                *value = ((f64::from(*value) - mean) / std) as f32;
            }
        }
    }

    /// Puts the model's outputs in the targets' own units.
    pub fn unscale(&self, outputs: &mut [f32]) {
        for (value, (mean, std)) in outputs.iter_mut().zip(self.scaling.iter().cycle()) {
            *value = (f64::from(*value) * std + mean) as f32;
        }
    }
}
