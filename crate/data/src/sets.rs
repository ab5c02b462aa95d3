//! The train, dev and test sets: which a file is, splitting one into three, and their fingerprint.

use weightroom_core::dataset::{Dataset, Inputs};
use weightroom_core::random::Random;
use weightroom_core::shapes::count;

use crate::text::{value_key, words};
use crate::{Examples, Options, Parts};

pub const TRAIN: usize = 0;
pub const DEV: usize = 1;
pub const TEST: usize = 2;
pub const NAMES: [&str; 3] = ["training", "dev", "test"];
const DEFAULT_FRACTION: f64 = 0.1;

/// The set that the last part of a name speaks of, as `t10k-images` and `x_val` do.
pub fn named_in(name: &str) -> Option<usize> {
    words(name.rsplit('/').next()?).iter().rev().find_map(|word| match word.trim_matches(['x', 'y']) {
        "train" | "training" => Some(TRAIN),
        "dev" | "val" | "valid" | "validation" | "eval" => Some(DEV),
        "test" | "testing" | "t10k" => Some(TEST),
        _ => None,
    })
}

/// Sorts what was given as train, dev and test by the sets that its names speak of. Names count only where one list
/// mixes sets, and a list that was given is never added to.
pub fn route<T>(lists: [Vec<(String, Option<usize>, T)>; 3], notes: &mut Vec<String>) -> [Vec<T>; 3] {
    let given = lists.each_ref().map(|list| !list.is_empty());
    let mut sets = [const { Vec::new() }; 3];
    for (list, items) in lists.into_iter().enumerate() {
        let has = |set: usize| items.iter().any(|(_, named, _)| named.unwrap_or(list) == set);
        let own = [list, TEST, DEV, TRAIN].into_iter().find(|&set| has(set)).unwrap_or(list);
        for (name, named, item) in items {
            match named.unwrap_or(list) {
                set if set == own || (list == TRAIN && own != TRAIN) => sets[list].push(item),
                set if list == TRAIN && !given[set] => {
                    notes.push(format!("By its name, {name} is the {} set.", NAMES[set]));
                    sets[set].push(item);
                }
                _ => notes.push(format!("{name} is left out of the {} set, because of its name.", NAMES[list])),
            }
        }
    }
    sets
}

/// Moves random training examples to the sets that no file gave, but never the last example of a class.
pub fn split(parts: &mut Parts, options: &Options, classes: usize) {
    let Some(all) = parts.sets[TRAIN].take() else { return };
    let fractions = [
        (DEV, options.dev_fraction.unwrap_or(DEFAULT_FRACTION)),
        (TEST, options.test_fraction.unwrap_or(if parts.sets[DEV].is_none() { DEFAULT_FRACTION } else { 0.0 })),
    ];
    let (total, seed) = (all.labels.len(), options.split_seed.unwrap_or_default());
    let mut left = vec![0usize; classes];
    all.labels.iter().for_each(|&class| left[class as usize] += 1);
    let mut spare = Random::new(seed, "split", 0).permutation(total as u32).into_iter().filter(|&row| {
        let left = &mut left[all.labels[row as usize] as usize];
        *left -= 1;
        *left > 0
    });
    let mut homes = vec![TRAIN; total];
    let rows_of = |homes: &[usize], set| (0..total).filter(|&row| homes[row] == set).collect::<Vec<_>>();
    for (set, fraction) in fractions {
        if parts.sets[set].is_none() && fraction > 0.0 {
            let size = ((total as f64 * fraction).round() as usize).max(1);
            spare.by_ref().take(size).for_each(|row| homes[row as usize] = set);
            let rows = rows_of(&homes, set);
            let name = NAMES[set];
            parts
                .notes
                .push(format!("The {name} set is {} of the {total} examples, drawn by seed {seed}.", rows.len()));
            parts.sets[set] = Some(select(&all, &rows));
        }
    }
    let rows = rows_of(&homes, TRAIN);
    parts.sets[TRAIN] = Some(if rows.len() == total { all } else { select(&all, &rows) });
}

pub fn select(examples: &Examples, rows: &[usize]) -> Examples {
    fn pick<T: Copy>(values: &[T], total: usize, rows: &[usize]) -> Vec<T> {
        let width = values.len() / total.max(1);
        let mut picked = Vec::with_capacity(rows.len() * width);
        rows.iter().for_each(|row| picked.extend_from_slice(&values[row * width..][..width]));
        picked
    }
    let total = examples.labels.len();
    let inputs = match &examples.inputs {
        Inputs::Pixels(bytes) => Inputs::Pixels(pick(bytes, total, rows)),
        Inputs::Floats(values) => Inputs::Floats(pick(values, total, rows)),
    };
    Examples { inputs, labels: pick(&examples.labels, total, rows) }
}

pub fn split_off_last(examples: &mut Examples, size: usize) -> Examples {
    let total = examples.labels.len();
    let kept = total.saturating_sub(size);
    let inputs = match &mut examples.inputs {
        Inputs::Pixels(bytes) => Inputs::Pixels(bytes.split_off(bytes.len() / total.max(1) * kept)),
        Inputs::Floats(values) => Inputs::Floats(values.split_off(values.len() / total.max(1) * kept)),
    };
    Examples { inputs, labels: examples.labels.split_off(kept) }
}

/// Replaces the NaN of each missing cell with the training set's mean of that input.
pub fn fill_missing(dataset: &mut Dataset) {
    let width = count(&dataset.shape);
    let Inputs::Floats(train) = &dataset.train.inputs else { return };
    let mut sums = vec![(0.0, 0usize); width];
    for (at, &value) in (0..width).cycle().zip(train).filter(|(_, value)| !value.is_nan()) {
        sums[at] = (sums[at].0 + f64::from(value), sums[at].1 + 1);
    }
    for set in [&mut dataset.train, &mut dataset.dev, &mut dataset.test] {
        let Inputs::Floats(values) = &mut set.inputs else { continue };
        for ((sum, seen), value) in sums.iter().cycle().zip(values).filter(|(_, value)| value.is_nan()) {
            *value = (sum / (*seen).max(1) as f64) as f32;
        }
    }
}

/// Covers each example's values and class name, whatever number the class has. Saved runs hold it, so it must not
/// change.
pub fn fingerprint(dataset: &Dataset) -> String {
    let mix = |hash: u64, word: u64| (hash ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(29);
    let mix_bytes = |hash: u64, bytes: &[u8]| {
        let (words, rest) = bytes.as_chunks();
        words.iter().map(|&word| u64::from_le_bytes(word)).chain(rest.iter().map(|&byte| byte.into())).fold(hash, mix)
    };
    let classes: Vec<u64> = dataset.classes.iter().map(|class| mix_bytes(1, value_key(class).as_bytes())).collect();
    let mut hash = count(&dataset.shape) as u64;
    for set in [&dataset.train, &dataset.dev, &dataset.test] {
        hash = mix(hash, set.count as u64);
        hash = set.targets.classes().iter().map(|&class| classes[class as usize]).fold(hash, mix);
        hash = match &set.inputs {
            Inputs::Pixels(bytes) => mix_bytes(hash, bytes),
            // Adding zero makes -0 into 0.
            Inputs::Floats(values) => values.iter().map(|value| (value + 0.0).to_bits().into()).fold(hash, mix),
        };
    }
    format!("{hash:016x}")
}
