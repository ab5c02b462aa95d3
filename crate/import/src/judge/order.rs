//! Finds out whether a classifier's outputs stand for the data's classes in another order.

use serde::Serialize;
use weightroom_core::dataset::Task;

use super::measure::Trial;
use super::{Judge, output_classes};

/// With more classes, the sample has too few examples of each.
const MAX_CLASSES: usize = 100;
/// An unrelated model also sorts an easy table fairly well, once its outputs may be named freely.
const LEAST_ACCURACY: f64 = 0.7;

/// An order of the classes that fits the model better than the data's own.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct ClassOrder {
    /// For the data's option `classes`.
    pub classes: Vec<String>,
    /// The share of right answers in that order, on a sample of the dev and training sets.
    pub accuracy: f64,
}

impl Judge<'_, '_> {
    /// Every trial has a say, since a wrong order of the classes misleads the ranking too.
    pub fn better_order(&self) -> Option<ClassOrder> {
        let classes = &self.data.classes;
        let are_named = classes.iter().any(|class| class.parse::<usize>().is_err());
        if self.data.task != Task::Classes || !are_named || classes.len() > MAX_CLASSES || self.replaces_head {
            return None;
        }
        let mut best = None;
        let mut to_beat = 0.0;
        for trial in self.trials.iter().filter(|trial| trial.plan.probed_branch.is_none()) {
            let Some((classes, accuracy)) = self.order_of(trial) else { continue };
            let surely = accuracy - 1.0 / (trial.examples() as f64).sqrt();
            if accuracy >= LEAST_ACCURACY && surely > to_beat {
                to_beat = surely;
                best = Some(ClassOrder { classes, accuracy });
            }
        }
        best.filter(|order| order.classes != *classes)
    }

    /// Names each output after the class that it is most often chosen for. `None` unless that names every class once.
    fn order_of(&self, trial: &Trial) -> Option<(Vec<String>, f64)> {
        let classes = &self.data.classes;
        let Trial { plan, graph, objective, .. } = trial;
        let is_named_by_file = self.class_names == &classes[..]
            || output_classes(self.data, &plan.model, graph, self.class_names).is_some();
        if objective.width.max(2) != classes.len() || is_named_by_file {
            return None;
        }
        let targets = self.sample.targets(trial.examples(), None);
        let mut confusion = vec![0_usize; classes.len() * classes.len()];
        for (output, &class) in trial.chosen_outputs().zip(targets.classes()) {
            confusion[output * classes.len() + class as usize] += 1;
        }
        let mut order = Vec::new();
        let mut right = 0;
        for counts in confusion.chunks(classes.len()) {
            let class = (0..classes.len()).max_by_key(|&class| counts[class])?;
            if counts[class] == 0 || order.contains(&classes[class]) {
                return None;
            }
            order.push(classes[class].clone());
            right += counts[class];
        }
        Some((order, right as f64 / targets.classes().len() as f64))
    }
}
