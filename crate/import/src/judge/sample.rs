//! The examples that plans are ranked on.

use std::ops::Range;

use weightroom_core::dataset::{Dataset, Examples, Targets, Task};
use weightroom_core::random::Random;
use weightroom_core::shapes::count;
use weightroom_graph::objective::Objective;
use weightroom_graph::{Graph, Model};

const MAX_EXAMPLES: usize = 5_000;
/// A smaller dev set is topped up with training examples.
pub const MIN_EXAMPLES: usize = 1_000;

/// Dev examples and then training ones, each shuffled, since files are often sorted by class.
pub struct Sample<'a> {
    data: &'a Dataset,
    rows: Vec<(&'a Examples, usize)>,
    /// How many are dev examples.
    pub dev: usize,
}

impl<'a> Sample<'a> {
    pub fn new(data: &'a Dataset) -> Self {
        let shuffled = |set: &'a Examples, limit: usize| {
            let order = Random::new(0, "import", 0).permutation(set.count as u32);
            order.into_iter().take(limit).map(move |row| (set, row as usize))
        };
        let mut rows: Vec<_> = shuffled(&data.dev, MAX_EXAMPLES).collect();
        let dev = rows.len();
        rows.extend(shuffled(&data.train, MIN_EXAMPLES.saturating_sub(dev)));
        Self { data, rows, dev }
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    pub fn inputs(&self, range: Range<usize>) -> Vec<f32> {
        let width = count(&self.data.shape);
        self.rows[range].iter().flat_map(|(set, row)| set.inputs.floats(row * width..(row + 1) * width)).collect()
    }

    /// Of the first `examples`. Classes are positions among the model's `output_classes`, if it has its own.
    pub fn targets(&self, examples: usize, output_classes: Option<&[String]>) -> Targets {
        let width = count(&self.data.target_shape);
        let rows = self.rows[..examples].iter().map(|&(set, row)| (&set.targets, row * width..(row + 1) * width));
        if self.data.task != Task::Classes {
            return Targets::Values(rows.flat_map(|(targets, range)| &targets.values()[range]).copied().collect());
        }
        let output = |(class, name): (usize, &String)| {
            output_classes.and_then(|outputs| outputs.iter().position(|output| output == name)).unwrap_or(class) as u32
        };
        let outputs: Vec<u32> = self.data.classes.iter().enumerate().map(output).collect();
        let classes = rows.flat_map(|(targets, range)| &targets.classes()[range]);
        Targets::Classes(classes.map(|&class| outputs[class as usize]).collect())
    }

    /// The largest input, if all are whole numbers from zero up, as token ids are.
    pub fn largest_token(&self) -> Option<usize> {
        let mut largest = 0;
        for example in 0..self.len() {
            for value in self.inputs(example..example + 1) {
                if value < 0.0 || value.fract() != 0.0 {
                    return None;
                }
                largest = largest.max(value as usize);
            }
        }
        Some(largest)
    }
}

/// The classes that the model's outputs stand for, where the data's are among them in another order: by the `names`
/// that the file gives, or by number, since labels 3 and 7 mean outputs 3 and 7 to a model that has them.
pub fn output_classes(data: &Dataset, model: &Model, graph: &Graph, names: &[String]) -> Option<Vec<String>> {
    if data.task != Task::Classes || data.classes.is_empty() {
        return None;
    }
    let width = Objective::new(model, graph, data).ok()?.width;
    let is_numbered =
        |class: &String| class.parse().is_ok_and(|number: usize| number < width && number.to_string() == *class);
    let outputs: Vec<String> = if names.len() == width && data.classes.iter().all(|class| names.contains(class)) {
        names.to_vec()
    } else if data.classes.iter().all(is_numbered) {
        (0..width).map(|number| number.to_string()).collect()
    } else {
        return None;
    };
    (outputs != data.classes).then_some(outputs)
}
