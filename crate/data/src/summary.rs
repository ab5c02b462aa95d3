//! What the preview shows, including the fitted scaling.

use std::collections::BTreeSet;

use serde::Serialize;
use weightroom_core::dataset::{Dataset, Examples, Inputs, PictureRecipe, Task};
use weightroom_core::shapes::count;

use crate::scaling::Fitted;
use crate::text::{first_few, list, short_number};
use crate::{Encoding, Scaling, Schema, pictures};

pub const PREVIEW_EXAMPLES: usize = 12;

/// What was understood of a data set.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataSummary", optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    /// "MNIST", or the names of the training files or their folder.
    pub name: String,
    pub source: Source,
    /// Of one example: [features], [steps, features] or [channels, rows, columns].
    pub shape: Vec<usize>,
    pub task: Task,
    /// [] for one class an example, [positions] for one a position, else the shape of an example's targets.
    pub target_shape: Vec<usize>,
    /// The classes or yes-or-no labels in the order of the model's outputs, with how often each occurs in each set.
    pub classes: Vec<Class>,
    pub sizes: Sizes,
    /// Whether each set came from the files, and not from the split.
    pub given: Given,
    /// The label columns, or the array or file that holds the labels, as one text.
    pub label: String,
    /// The same as a list.
    pub labels: Vec<String>,
    /// Every column of a table, in file order. Empty for other data.
    pub columns: Vec<Column>,
    /// One for each input of a table, or each channel of an image. A text column gives one for each of its values.
    pub features: Vec<Feature>,
    /// One for each number to predict.
    pub targets: Vec<Feature>,
    pub scaling: Scaling,
    /// The rows in an example, if a table is read as a series.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<usize>,
    /// How pictures were resized.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub picture: Option<PictureRecipe>,
    /// The first training examples, unscaled. Images are channels first, as pixel / 255.
    pub preview: Vec<Example>,
    /// Of the examples in `preview`. It is `shape`, except that large pictures are shown smaller.
    pub preview_shape: Vec<usize>,
    /// The pictures that could not be used.
    pub skipped: Vec<Skipped>,
    /// Each decision that was made for the user, as a sentence.
    pub notes: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataSource"))]
#[serde(rename_all = "lowercase")]
pub enum Source {
    Table,
    Arrays,
    Pictures,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataClass"))]
pub struct Class {
    pub name: String,
    pub train: usize,
    pub dev: usize,
    pub test: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataSizes"))]
pub struct Sizes {
    pub train: usize,
    pub dev: usize,
    pub test: usize,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataGiven"))]
pub struct Given {
    pub dev: bool,
    pub test: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataColumn", optional_fields))]
pub struct Column {
    pub name: String,
    #[serde(rename = "use")]
    pub used_as: ColumnUse,
    /// Set for a column of categories that the model is given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub encoding: Option<Encoding>,
    /// Those categories, in the order of their inputs or numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub categories: Option<Vec<String>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataColumnUse"))]
#[serde(rename_all = "lowercase")]
pub enum ColumnUse {
    Label,
    Feature,
    /// It puts the rows of a series in order.
    Time,
    Ignored,
}

/// Over the training set. A new model computes `(x - offset) / scale`, and saves both as its `normalize`.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataFeature"))]
pub struct Feature {
    pub name: String,
    pub min: f64,
    pub max: f64,
    pub mean: f64,
    pub std: f64,
    pub offset: f64,
    pub scale: f64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataExample"))]
pub struct Example {
    /// The class, the labels that hold, or the numbers. Empty where the input is the target.
    pub label: String,
    pub values: Vec<f32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "SkippedFile"))]
pub struct Skipped {
    pub file: String,
    pub reason: String,
}

/// What a summary says that the examples and the schema do not.
pub struct Description {
    pub name: String,
    pub given: Given,
    pub labels: Vec<String>,
    pub notes: Vec<String>,
    pub skipped: Vec<Skipped>,
}

impl Summary {
    pub(crate) fn new(description: Description, dataset: &Dataset, schema: &Schema, fitted: Fitted) -> Self {
        let Description { name, given, labels, mut notes, skipped } = description;
        let Fitted { scaling, features, targets } = fitted;
        let all = features.iter().chain(&targets);
        let constant: Vec<_> = all.filter(|feature| feature.min == feature.max).map(|feature| &feature.name).collect();
        if !constant.is_empty() {
            notes.push(format!("Nothing can be learnt from what is constant in training: {}.", list(&constant)));
        }
        // Several files can give the same note.
        let mut said = BTreeSet::new();
        notes.retain(|note| said.insert(note.clone()));
        let source = match (&schema.table, schema.picture) {
            (Some(_), _) => Source::Table,
            (None, Some(_)) => Source::Pictures,
            (None, None) => Source::Arrays,
        };
        let preview_shape =
            if source == Source::Pictures { pictures::thumbnail_shape(&dataset.shape) } else { dataset.shape.clone() };
        let example =
            |row| Example { label: label(dataset, schema, row), values: values(dataset, row, &preview_shape) };
        Self {
            name,
            source,
            shape: dataset.shape.clone(),
            task: dataset.task,
            target_shape: dataset.target_shape.clone(),
            classes: count_classes(dataset),
            sizes: Sizes { train: dataset.train.count, dev: dataset.dev.count, test: dataset.test.count },
            given,
            label: labels.join(", "),
            labels,
            columns: columns(schema),
            features,
            targets,
            scaling,
            window: schema.table.as_ref().and_then(|table| table.window),
            picture: schema.picture,
            preview: (0..dataset.train.count.min(PREVIEW_EXAMPLES)).map(example).collect(),
            preview_shape,
            skipped,
            notes,
        }
    }
}

pub fn count_classes(dataset: &Dataset) -> Vec<Class> {
    count_among(dataset, [&dataset.train, &dataset.dev, &dataset.test])
}

/// How often each of the data set's classes occurs in `sets`.
pub fn count_among(dataset: &Dataset, sets: [&Examples; 3]) -> Vec<Class> {
    let outputs = dataset.classes.len();
    if outputs == 0 || matches!(dataset.task, Task::Numbers | Task::Input) {
        return Vec::new();
    }
    let tally = |set: &Examples| {
        let mut counts = vec![0; outputs];
        for &class in set.targets.classes() {
            counts[class as usize] += 1;
        }
        for (index, &value) in set.targets.values().iter().enumerate() {
            counts[index % outputs] += usize::from(value >= 0.5);
        }
        counts
    };
    let [train, dev, test] = sets.map(tally);
    let class = |index: usize| Class {
        name: dataset.classes[index].clone(),
        train: train[index],
        dev: dev[index],
        test: test[index],
    };
    (0..outputs).map(class).collect()
}

fn columns(schema: &Schema) -> Vec<Column> {
    let Some(table) = &schema.table else { return Vec::new() };
    let unused =
        |name: &String| Column { name: name.clone(), used_as: ColumnUse::Ignored, encoding: None, categories: None };
    let mut columns: Vec<_> = table.columns.iter().map(unused).collect();
    for feature in &table.features {
        columns[feature.column].used_as = ColumnUse::Feature;
        if !feature.categories.is_empty() {
            columns[feature.column].encoding = Some(feature.encoding.unwrap_or(Encoding::OneHot));
            columns[feature.column].categories = Some(feature.categories.clone());
        }
    }
    for label in table.labels() {
        columns[label].used_as = ColumnUse::Label;
    }
    if let Some(time) = table.time {
        columns[time].used_as = ColumnUse::Time;
    }
    columns
}

fn label(dataset: &Dataset, schema: &Schema, row: usize) -> String {
    let width = count(&dataset.target_shape);
    let targets = &dataset.train.targets;
    let range = row * width..(row + 1) * width;
    match dataset.task {
        Task::Input => String::new(),
        _ if dataset.target_shape.len() > 2 => String::new(),
        Task::Classes => {
            first_few(targets.classes()[range].iter().map(|&class| dataset.classes[class as usize].clone()))
        }
        Task::Labels if dataset.classes.len() == width => holding(schema, &targets.values()[range]),
        Task::Labels | Task::Numbers => first_few(targets.values()[range].iter().map(|&value| short_number(value))),
    }
}

/// The yes-or-no labels whose chance is a half or more.
pub fn holding(schema: &Schema, chances: &[f32]) -> String {
    let named = schema.classes.iter().zip(chances);
    let names: Vec<&str> = named.filter(|(_, chance)| **chance >= 0.5).map(|(name, _)| name.as_str()).collect();
    match (&schema.negative, names.is_empty(), chances.len()) {
        (Some(negative), true, _) => negative.clone(),
        (None, true, 1) => "no".into(),
        (None, false, 1) => "yes".into(),
        (None, true, _) => "none".into(),
        (_, false, _) => names.join(", "),
    }
}

fn values(dataset: &Dataset, row: usize, shape: &[usize]) -> Vec<f32> {
    let width = count(&dataset.shape);
    let range = row * width..(row + 1) * width;
    match &dataset.train.inputs {
        Inputs::Pixels(bytes) if shape != dataset.shape => pictures::thumbnail(&bytes[range], &dataset.shape, shape),
        inputs => inputs.floats(range),
    }
}
