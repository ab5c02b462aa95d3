//! The examples that plans are ranked on.

use std::ops::Range;

use weightroom_core::dataset::{Dataset, Examples};
use weightroom_core::random::Random;
use weightroom_core::shapes::count;

const MAX_EXAMPLES: usize = 5_000;
/// A smaller dev set is topped up with training examples.
pub const MIN_EXAMPLES: usize = 1_000;

/// Dev examples and then training ones, each shuffled, since files are often sorted by class.
pub struct Sample {
    rows: Vec<usize>,
    classes: Vec<u32>,
    /// How many are dev examples.
    pub dev: usize,
}

impl Sample {
    pub fn new(data: &Dataset) -> Self {
        let shuffled = |set: &Examples, limit| {
            let order = Random::new(0, "import", 0).permutation(set.labels.len() as u32);
            order.into_iter().take(limit).map(|row| (row as usize, set.labels[row as usize])).collect::<Vec<_>>()
        };
        let dev = shuffled(&data.dev, MAX_EXAMPLES);
        let train = shuffled(&data.train, MIN_EXAMPLES.saturating_sub(dev.len()));
        let (rows, classes) = dev.iter().chain(&train).copied().unzip();
        Self { rows, classes, dev: dev.len() }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn inputs(&self, data: &Dataset, range: Range<usize>) -> Vec<f32> {
        let width = count(&data.shape);
        let example = |at: usize| {
            let set = if at < self.dev { &data.dev } else { &data.train };
            set.inputs.floats(self.rows[at] * width..(self.rows[at] + 1) * width)
        };
        range.map(example).collect::<Vec<_>>().concat()
    }

    /// Of the first `examples`, as positions among a model's `outputs`.
    pub fn labels(&self, data: &Dataset, outputs: usize, examples: usize) -> Vec<usize> {
        let numbers = numbers(data, outputs);
        let output = |&class: &u32| numbers.as_ref().map_or(class as usize, |numbers| numbers[class as usize]);
        self.classes[..examples].iter().map(output).collect()
    }

    /// The loss of guessing the first `examples` from how common each class is.
    pub fn entropy(&self, examples: usize) -> f64 {
        let classes = &self.classes[..examples];
        let mut counts = vec![0.0; classes.iter().max().map_or(0, |&last| last as usize + 1)];
        classes.iter().for_each(|&class| counts[class as usize] += 1.0 / examples as f64);
        counts.into_iter().filter(|&share| share > 0.0).map(|share: f64| -share * share.ln()).sum()
    }
}

fn numbers(data: &Dataset, outputs: usize) -> Option<Vec<usize>> {
    let number =
        |class: &String| class.parse().ok().filter(|&number: &usize| number < outputs && number.to_string() == *class);
    data.classes.iter().map(number).collect()
}

/// Labels 3 and 7 mean outputs 3 and 7 to a model that has them. `None` where the data's numbering holds.
pub fn numbered_classes(data: &Dataset, outputs: usize) -> Option<Vec<String>> {
    let differs = numbers(data, outputs).is_some_and(|numbers| !numbers.into_iter().eq(0..outputs));
    differs.then(|| (0..outputs).map(|number| number.to_string()).collect())
}
