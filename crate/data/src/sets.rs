//! The train, dev and test sets: which a file is, and splitting one into three.

use weightroom_core::dataset::{Dataset, Examples, Inputs, Targets};
use weightroom_core::random::Random;

use crate::Options;
use crate::parts::Parts;
use crate::summary::Given;
use crate::text::words;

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

/// Moves training examples to the sets that no file gave. Returns the set of each, if they were drawn at random.
pub fn split(parts: &mut Parts, options: &Options) -> Vec<usize> {
    let Some(mut all) = parts.sets[TRAIN].take() else { return Vec::new() };
    if parts.schema.table.as_ref().is_some_and(|table| table.window.is_some()) {
        let total = all.count;
        for (set, size) in wanted_sizes(total, parts.given, options).into_iter().rev() {
            let size = size.min(all.count.saturating_sub(1));
            let place = if all.count == total { "the last" } else { "the preceding" };
            parts.notes.push(format!("The {} set is {place} {size} of the {total} windows.", NAMES[set]));
            parts.sets[set] = Some(split_off_last(&mut all, size));
        }
        parts.sets[TRAIN] = Some(all);
        return Vec::new();
    }
    let classes = if parts.target_shape.is_empty() { all.targets.classes() } else { &[] };
    let homes = draw(all.count, classes, parts.given, options, &mut parts.notes);
    let rows_of = |set| (0..all.count).filter(|&row| homes[row] == set).collect::<Vec<_>>();
    for (set, _) in wanted_sizes(all.count, parts.given, options) {
        parts.sets[set] = Some(select(&all, &rows_of(set)));
    }
    let rows = rows_of(TRAIN);
    parts.sets[TRAIN] = Some(if rows.len() == all.count { all } else { select(&all, &rows) });
    homes
}

/// The sets that are to come out of `total` training examples, with their sizes.
fn wanted_sizes(total: usize, given: Given, options: &Options) -> Vec<(usize, usize)> {
    let dev = options.dev_fraction.unwrap_or(DEFAULT_FRACTION);
    let test = options.test_fraction.unwrap_or(if given.dev { 0.0 } else { DEFAULT_FRACTION });
    let mut sizes = Vec::new();
    for (set, fraction, is_given) in [(DEV, dev, given.dev), (TEST, test, given.test)] {
        if !is_given && fraction > 0.0 {
            sizes.push((set, ((total as f64 * fraction).round() as usize).max(1)));
        }
    }
    sizes
}

/// The set of each of `total` training examples, drawn at random. The last example of a class stays in training.
/// `classes` is empty where examples have none.
fn draw(total: usize, classes: &[u32], given: Given, options: &Options, notes: &mut Vec<String>) -> Vec<usize> {
    let class_of = |row: usize| classes.get(row).map_or(0, |&class| class as usize);
    let mut left = vec![0usize; (0..total).map(class_of).max().map_or(0, |last| last + 1)];
    (0..total).for_each(|row| left[class_of(row)] += 1);
    let seed = options.split_seed.unwrap_or_default();
    let mut spare = Random::new(seed, "split", 0).permutation(total as u32).into_iter().filter(|&row| {
        let left = &mut left[class_of(row as usize)];
        *left -= 1;
        *left > 0
    });
    let mut homes = vec![TRAIN; total];
    for (set, size) in wanted_sizes(total, given, options) {
        let rows: Vec<u32> = spare.by_ref().take(size).collect();
        rows.iter().for_each(|&row| homes[row as usize] = set);
        notes.push(format!("The {} set is {} of the {total} examples, drawn by seed {seed}.", NAMES[set], rows.len()));
    }
    homes
}

pub fn select(examples: &Examples, rows: &[usize]) -> Examples {
    fn pick<T: Copy>(values: &[T], total: usize, rows: &[usize]) -> Vec<T> {
        let width = values.len() / total.max(1);
        let mut picked = Vec::with_capacity(rows.len() * width);
        rows.iter().for_each(|row| picked.extend_from_slice(&values[row * width..][..width]));
        picked
    }
    let total = examples.count;
    let inputs = match &examples.inputs {
        Inputs::Pixels(bytes) => Inputs::Pixels(pick(bytes, total, rows)),
        Inputs::Floats(values) => Inputs::Floats(pick(values, total, rows)),
    };
    let targets = match &examples.targets {
        Targets::Classes(classes) => Targets::Classes(pick(classes, total, rows)),
        Targets::Values(values) => Targets::Values(pick(values, total, rows)),
    };
    Examples { inputs, targets, count: rows.len() }
}

pub fn split_off_last(examples: &mut Examples, size: usize) -> Examples {
    fn cut<T>(values: &mut Vec<T>, total: usize, kept: usize) -> Vec<T> {
        values.split_off(values.len() / total.max(1) * kept)
    }
    let total = examples.count;
    let kept = total.saturating_sub(size);
    let inputs = match &mut examples.inputs {
        Inputs::Pixels(bytes) => Inputs::Pixels(cut(bytes, total, kept)),
        Inputs::Floats(values) => Inputs::Floats(cut(values, total, kept)),
    };
    let targets = match &mut examples.targets {
        Targets::Classes(classes) => Targets::Classes(cut(classes, total, kept)),
        Targets::Values(values) => Targets::Values(cut(values, total, kept)),
    };
    examples.count = kept;
    Examples { inputs, targets, count: total - kept }
}

/// Adds `more` to a set. Both come from one reader, so they hold the same kinds of values.
pub fn append(set: &mut Option<Examples>, more: Examples) {
    let Some(all) = set else {
        *set = Some(more);
        return;
    };
    match (&mut all.inputs, more.inputs) {
        (Inputs::Pixels(all), Inputs::Pixels(more)) => all.extend(more),
        (Inputs::Floats(all), Inputs::Floats(more)) => all.extend(more),
        _ => unreachable!("one reader gives one kind of inputs"),
    }
    match &mut all.targets {
        Targets::Classes(all) => all.extend(more.targets.classes()),
        Targets::Values(all) => all.extend(more.targets.values()),
    }
    all.count += more.count;
}

/// Replaces the NaN of each missing cell with the training set's mean of that input, and returns the means. A row has
/// `width` inputs.
pub fn fill_missing(dataset: &mut Dataset, width: usize) -> Vec<f32> {
    let Inputs::Floats(train) = &dataset.train.inputs else { return Vec::new() };
    let mut sums = vec![0.0; width];
    let mut counts = vec![0usize; width];
    for (input, &value) in (0..width).cycle().zip(train).filter(|(_, value)| !value.is_nan()) {
        sums[input] += f64::from(value);
        counts[input] += 1;
    }
    let means: Vec<f32> = sums.iter().zip(counts).map(|(sum, count)| (sum / count.max(1) as f64) as f32).collect();
    for set in [&mut dataset.train, &mut dataset.dev, &mut dataset.test] {
        if let Inputs::Floats(values) = &mut set.inputs {
            fill(values, &means);
        }
    }
    means
}

/// Replaces each NaN in rows of `means.len()` values.
pub fn fill(values: &mut [f32], means: &[f32]) {
    for (value, mean) in values.iter_mut().zip(means.iter().cycle()).filter(|(value, _)| value.is_nan()) {
        *value = *mean;
    }
}
