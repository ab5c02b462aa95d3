//! Examples as the files give them, and the last steps from there to a data set.

use weightroom_core::Result;
use weightroom_core::dataset::{Dataset, Examples, Inputs, Targets, Task};
use weightroom_core::shapes::count;

use crate::classes::{Labels, Order};
use crate::input::Request;
use crate::sets::{DEV, TEST, TRAIN};
use crate::summary::{Description, Given, Skipped};
use crate::{Loaded, MAX_BYTES, Missing, Schema, Summary, fingerprint, invalid, leaks, scaling, sets, yes_no};

#[derive(Default)]
pub struct Parts {
    /// Train, dev and test; `None` where no file gave one.
    pub sets: [Option<Examples>; 3],
    pub given: Given,
    pub shape: Vec<usize>,
    pub target_shape: Vec<usize>,
    /// While this is set, the targets are ids in it and `schema.classes` is not yet known.
    pub labels: Option<Labels>,
    /// The columns or the array that hold the labels.
    pub label_names: Vec<String>,
    pub schema: Schema,
    pub notes: Vec<String>,
    pub skipped: Vec<Skipped>,
}

impl Parts {
    /// Turns labels as they were written into class numbers, or into yes-or-no values.
    pub fn name_outputs(&mut self, request: &Request) -> Result<()> {
        self.given = Given { dev: self.sets[DEV].is_some(), test: self.sets[TEST].is_some() };
        let Some(labels) = self.labels.take() else { return Ok(()) };
        let order = Order::of(request);
        if self.schema.task == Task::Labels && yes_no::are_tags(&labels) {
            return yes_no::from_tags(self, &labels, &order);
        }
        let trained = self.sets[TRAIN].as_ref().map_or(&[][..], |train| train.targets.classes());
        let numbering = labels.number(trained, &order, &mut self.notes)?;
        for set in self.sets.iter_mut().flatten() {
            if let Targets::Classes(ids) = &mut set.targets {
                ids.iter_mut().for_each(|id| *id = numbering.class_of[*id as usize]);
            }
        }
        self.schema.classes = numbering.classes;
        if self.schema.task == Task::Labels {
            yes_no::from_classes(self, request)?;
        }
        Ok(())
    }

    pub fn finish(self, name: String, request: Request) -> Result<Loaded> {
        let Self { sets: [train, dev, test], mut schema, mut notes, .. } = self;
        let no_examples = || invalid(format!("{name} has no examples."));
        let train = train.filter(|train| train.count > 0).ok_or_else(no_examples)?;
        let [dev, test] = [dev, test].map(|set| set.unwrap_or_else(|| sets::select(&train, &[])));
        let mut dataset = Dataset {
            shape: self.shape,
            task: schema.task,
            target_shape: self.target_shape,
            classes: schema.classes.clone(),
            scaling: None,
            target_scaling: None,
            train,
            dev,
            test,
        };
        if let Some(table) = schema.table.as_mut().filter(|_| request.options.missing == Some(Missing::Mean)) {
            table.fill = sets::fill_missing(&mut dataset, table.width());
        }
        if dataset.task == Task::Input {
            copy_inputs(&name, &mut dataset)?;
            dataset.classes = if dataset.shape.len() == 1 { schema.input_names() } else { Vec::new() };
            schema.classes = dataset.classes.clone();
        }
        notes.extend(leaks::note(&dataset, &schema.input_names()));
        schema.options = request.options;
        let fitted = scaling::fit(&mut dataset, &schema, request.expected.tokens);
        let description =
            Description { name, given: self.given, labels: self.label_names, notes, skipped: self.skipped };
        let summary = Summary::new(description, &dataset, &schema, fitted);
        Ok(Loaded { fingerprint: fingerprint::of_examples(&dataset), dataset, schema, summary })
    }
}

/// Makes each example its own target.
fn copy_inputs(name: &str, dataset: &mut Dataset) -> Result<()> {
    let width = count(&dataset.shape);
    let examples = dataset.train.count + dataset.dev.count + dataset.test.count;
    if examples.saturating_mul(width) > MAX_BYTES / size_of::<f32>() {
        return Err(invalid(format!(
            "As their own targets, the {examples} examples of {name} take over 1 GiB. Use fewer or smaller ones."
        )));
    }
    for set in [&mut dataset.train, &mut dataset.dev, &mut dataset.test] {
        set.targets = Targets::Values(set.inputs.floats(0..set.count * width));
    }
    dataset.target_shape = dataset.shape.clone();
    Ok(())
}

/// A set with nothing in it yet.
pub fn no_examples(has_pixels: bool, has_classes: bool) -> Examples {
    Examples {
        inputs: if has_pixels { Inputs::Pixels(Vec::new()) } else { Inputs::Floats(Vec::new()) },
        targets: if has_classes { Targets::Classes(Vec::new()) } else { Targets::Values(Vec::new()) },
        count: 0,
    }
}
