//! Works out whether labels that are numbers stand for classes or for a quantity.

use std::collections::BTreeMap;

use weightroom_core::dataset::Task;

use crate::classes::{FEW_CLASSES, MAX_CLASSES, look_like_classes};

/// Many classes have at least this many examples each, on average.
const EXAMPLES_A_CLASS: usize = 5;

/// How often each value occurs.
#[derive(Default)]
pub struct Tally {
    /// By a value's bits. It stops growing at more values than there can be classes.
    counts: BTreeMap<u64, usize>,
    total: usize,
    fractions: usize,
}

impl FromIterator<f64> for Tally {
    fn from_iter<Values: IntoIterator<Item = f64>>(values: Values) -> Self {
        let mut tally = Self::default();
        for value in values {
            if tally.counts.len() <= MAX_CLASSES {
                // Adding zero makes -0 into 0.
                *tally.counts.entry((value + 0.0).to_bits()).or_default() += 1;
            }
            tally.total += 1;
            tally.fractions += usize::from(value.fract() != 0.0);
        }
        tally
    }
}

impl Tally {
    pub fn distinct(&self) -> usize {
        self.counts.len()
    }

    /// `outputs` is the model's number of them. `hints_at_classes` is for a column named "class" or an array of
    /// integers.
    pub fn task(&self, outputs: Option<usize>, hints_at_classes: bool) -> Task {
        match outputs {
            Some(1) if self.distinct() <= 2 && self.fractions == 0 => Task::Labels,
            Some(1) => Task::Numbers,
            Some(_) if self.fractions == 0 => Task::Classes,
            _ if self.are_classes(hints_at_classes) => Task::Classes,
            _ => Task::Numbers,
        }
    }

    fn are_classes(&self, is_hinted: bool) -> bool {
        let distinct = self.distinct();
        if self.fractions > 0 {
            // A stray fraction among a few classes is a slip, which reading them as classes reports.
            return distinct <= FEW_CLASSES && self.fractions * 50 <= self.total;
        }
        let values = || self.counts.keys().map(|&bits| f64::from_bits(bits));
        let min = values().fold(f64::INFINITY, f64::min);
        let span = values().fold(f64::NEG_INFINITY, f64::max) - min + 1.0;
        let has_gaps = span > 2.0 * distinct as f64;
        if distinct <= FEW_CLASSES {
            let seldom_repeat = self.total >= 8 && distinct * 2 > self.total;
            return is_hinted || !(seldom_repeat && has_gaps);
        }
        if distinct > MAX_CLASSES || !look_like_classes(distinct, self.total) {
            return false;
        }
        let are_counted_off = (min == 0.0 || min == 1.0) && !has_gaps;
        let usual = self.total / distinct;
        if is_hinted {
            return are_counted_off || usual >= EXAMPLES_A_CLASS;
        }
        // A quantity thins out towards its ends. One that does not, such as an age, runs on from some number without
        // gaps, where classes are counted off from 0 or 1, or are codes with gaps.
        let rarest = self.counts.values().copied().min().unwrap_or_default();
        let are_balanced = usual >= EXAMPLES_A_CLASS && rarest >= 2 && rarest * 10 >= usual;
        are_balanced && (are_counted_off || has_gaps)
    }
}

/// Says what was worked out for `label`, which is quoted.
pub fn note(label: &str, task: Task) -> String {
    let reading = match task {
        Task::Classes => "classes",
        Task::Labels => "yes-or-no labels",
        Task::Numbers => "numbers to predict",
        Task::Input => "the input itself",
    };
    format!("The values of {label} are taken for {reading}. If that is wrong, choose the task.")
}
