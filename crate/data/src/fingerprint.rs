//! Tells whether two data sets are the same. Saved runs hold these numbers, so none of this can change.

use weightroom_core::dataset::{Dataset, Inputs, Targets, Task};
use weightroom_core::shapes::count;

use crate::text::value_key;

pub fn mix(hash: u64, word: u64) -> u64 {
    (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29)
}

pub fn mix_bytes(hash: u64, bytes: &[u8]) -> u64 {
    let (words, rest) = bytes.as_chunks();
    words.iter().map(|&word| u64::from_le_bytes(word)).chain(rest.iter().map(|&byte| byte.into())).fold(hash, mix)
}

fn mix_floats(hash: u64, values: &[f32]) -> u64 {
    // Adding zero makes -0 into 0.
    values.iter().map(|value| (value + 0.0).to_bits().into()).fold(hash, mix)
}

/// Covers each example's values and class name, whatever number the class has.
pub fn of_examples(dataset: &Dataset) -> String {
    of_targets_and(dataset, |hash, _, inputs| match inputs {
        Inputs::Pixels(bytes) => mix_bytes(hash, bytes),
        Inputs::Floats(values) => mix_floats(hash, values),
    })
}

/// Covers the targets of each set, and what `mix_inputs` adds for that set.
pub fn of_targets_and(dataset: &Dataset, mix_inputs: impl Fn(u64, usize, &Inputs) -> u64) -> String {
    let classes: Vec<u64> = dataset.classes.iter().map(|class| mix_bytes(1, value_key(class).as_bytes())).collect();
    let mut hash = count(&dataset.shape) as u64;
    for (index, set) in [&dataset.train, &dataset.dev, &dataset.test].into_iter().enumerate() {
        hash = mix(hash, set.count as u64);
        hash = match &set.targets {
            Targets::Classes(labels) => labels.iter().map(|&class| classes[class as usize]).fold(hash, mix),
            Targets::Values(_) if dataset.task == Task::Input => hash,
            Targets::Values(values) => mix_floats(hash, values),
        };
        hash = mix_inputs(hash, index, &set.inputs);
    }
    format!("{hash:016x}")
}
