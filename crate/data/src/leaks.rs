//! Finds inputs of a table that are the label under another name.

use weightroom_core::dataset::{Dataset, Inputs, Task};

use crate::text::list;

/// With fewer examples of each class, an input can follow the label by chance.
const EXAMPLES_A_CLASS: usize = 10;

/// A warning, if any input in `names` follows from the training label alone.
pub fn note(dataset: &Dataset, names: &[String]) -> Option<String> {
    let Inputs::Floats(inputs) = &dataset.train.inputs else { return None };
    if dataset.shape != [names.len()] || dataset.train.count < EXAMPLES_A_CLASS * dataset.classes.len() {
        return None;
    }
    let targets = &dataset.train.targets;
    let follows_the_label = |input: usize| {
        let values = || inputs.iter().copied().skip(input).step_by(names.len());
        let varies = || values().any(|value| value != inputs[input]);
        match dataset.task {
            Task::Classes => is_fixed_by_class(values(), targets.classes(), dataset.classes.len()) && varies(),
            Task::Numbers | Task::Labels => values().eq(targets.values().iter().copied()) && varies(),
            Task::Input => false,
        }
    };
    let leaks: Vec<&String> =
        (0..names.len()).filter(|&input| follows_the_label(input)).map(|input| &names[input]).collect();
    let remedy = "Leave it out unless new examples will have it too.";
    (!leaks.is_empty()).then(|| format!("What follows from the label alone gives it away: {}. {remedy}", list(&leaks)))
}

fn is_fixed_by_class(values: impl Iterator<Item = f32>, labels: &[u32], classes: usize) -> bool {
    let mut firsts = vec![None; classes];
    values.zip(labels).all(|(value, &class)| *firsts[class as usize].get_or_insert(value) == value)
}
