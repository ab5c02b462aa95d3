//! Reads training data: CSV and TSV tables, IDX files and NumPy arrays.
//!
//! Files become [`Parts`] (in `table` or `arrays`), which are numbered by class, split, and summarised.

mod arrays;
mod classes;
mod gzip;
mod input;
mod schema;
mod sets;
mod summary;
mod table;
mod text;

use std::borrow::Cow;

use weightroom_core::dataset::{self, Dataset, Expected, Inputs, Targets, Task};
use weightroom_core::{Error, Result};

pub use input::{Content, File, Files, Missing, NamedArray, Options, Scaling};
pub use schema::Schema;
pub use summary::Summary;

use classes::Labels;
use schema::TableSchema;
use summary::Given;

/// MNIST's last 5,000 training images are its dev set.
const MNIST_DEV: usize = 5_000;

#[derive(Clone, Debug)]
pub struct Loaded {
    pub dataset: Dataset,
    pub schema: Schema,
    pub summary: Summary,
    /// Of the examples as parsed, so that a messy copy of a table has that of the clean one.
    pub fingerprint: String,
}

struct Examples {
    inputs: Inputs,
    labels: Vec<u32>,
}

/// Examples as the files give them. Their labels are ids in `labels`.
struct Parts {
    /// Train, dev and test; `None` where no file gave one.
    sets: [Option<Examples>; 3],
    shape: Vec<usize>,
    labels: Labels,
    label_source: String,
    table: Option<TableSchema>,
    notes: Vec<String>,
}

/// `known` is the schema of a saved run: its options fill in those not given, and its columns and classes keep their
/// order.
pub fn load(mut files: Files, options: &Options, known: Option<&Schema>, _expected: &Expected) -> Result<Loaded> {
    let options = known.map_or_else(|| options.clone(), |known| options.or(&known.options));
    options.validate()?;
    if files.train.is_empty() {
        return Err(invalid("There is no training file. Give a CSV, TSV, IDX or .npz file."));
    }
    let name = files.train.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", ");
    for file in [&mut files.train, &mut files.dev, &mut files.test].into_iter().flatten() {
        unpack(file)?;
    }
    let lists = [files.train, files.dev, files.test];
    let is_table = |file: &&File| matches!(file.content, Content::Bytes(_));
    let mut parts = match (lists.iter().flatten().find(is_table), lists.iter().flatten().find(|file| !is_table(file))) {
        (Some(table), Some(arrays)) => {
            return Err(invalid(format!(
                "{} holds arrays, but {} does not. Give only tables, or only IDX and NumPy files.",
                arrays.name, table.name
            )));
        }
        (Some(_), None) => table::read(lists, &options, known.and_then(|known| known.table.as_ref()))?,
        (None, _) => arrays::read(lists, &options)?,
    };
    let classes = classes::number(&mut parts, known.map_or(&[], |known| &known.classes))?;
    let given = Given { dev: parts.sets[sets::DEV].is_some(), test: parts.sets[sets::TEST].is_some() };
    sets::split(&mut parts, &options, classes.len());
    finish(name, parts, given, classes, options)
}

/// From MNIST's training images and labels and its test images and labels, with or without gzip.
pub fn mnist(idx_files: [&[u8]; 4]) -> Result<Loaded> {
    let names = ["train-images", "train-labels", "test-images", "test-labels"];
    let mut files = Vec::new();
    for (name, bytes) in names.into_iter().zip(idx_files) {
        let array = arrays::idx::read(name, gzip::inflate(name, bytes)?.into_owned())?;
        files.push(File { name: name.into(), content: Content::Arrays(vec![array]) });
    }
    let mut parts = arrays::read([files, Vec::new(), Vec::new()], &Options::default())?;
    let classes = classes::number(&mut parts, &[])?;
    parts.sets[sets::DEV] = parts.sets[sets::TRAIN].as_mut().map(|train| sets::split_off_last(train, MNIST_DEV));
    parts.label_source = "digit".into();
    parts.notes = vec!["The dev set is the last 5,000 of MNIST's training images.".into()];
    finish("MNIST".into(), parts, Given { dev: true, test: true }, classes, Options::default())
}

impl Loaded {
    /// Puts the classes in the order of `classes`, which must include every class that has examples.
    pub fn renumber(&mut self, classes: &[String]) {
        let position = |name: &String| classes.iter().position(|class| class == name).unwrap_or_default() as u32;
        let positions: Vec<u32> = self.dataset.classes.iter().map(position).collect();
        for set in [&mut self.dataset.train, &mut self.dataset.dev, &mut self.dataset.test] {
            let Targets::Classes(labels) = &mut set.targets else { continue };
            labels.iter_mut().for_each(|label| *label = positions[*label as usize]);
        }
        self.dataset.classes = classes.to_vec();
        self.schema.classes = classes.to_vec();
        self.summary.classes = summary::count_classes(&self.dataset);
    }
}

/// Takes off gzip, and turns an IDX file into its array.
fn unpack(file: &mut File) -> Result<()> {
    let Content::Bytes(bytes) = &mut file.content else { return Ok(()) };
    if let Cow::Owned(inflated) = gzip::inflate(&file.name, bytes)? {
        *bytes = inflated;
    }
    if arrays::idx::recognise(bytes) {
        file.content = Content::Arrays(vec![arrays::idx::read(&file.name, std::mem::take(bytes))?]);
    }
    Ok(())
}

fn finish(name: String, parts: Parts, given: Given, classes: Vec<String>, options: Options) -> Result<Loaded> {
    let [train, dev, test] = parts.sets;
    let train =
        train.filter(|train| !train.labels.is_empty()).ok_or_else(|| invalid(format!("{name} has no examples.")))?;
    let [dev, test] = [dev, test].map(|set| set.unwrap_or_else(|| sets::select(&train, &[])));
    let [train, dev, test] = [train, dev, test].map(|set| dataset::Examples {
        count: set.labels.len(),
        inputs: set.inputs,
        targets: Targets::Classes(set.labels),
    });
    let mut dataset = Dataset {
        shape: parts.shape,
        task: Task::Classes,
        target_shape: Vec::new(),
        classes: classes.clone(),
        scaling: None,
        target_scaling: None,
        train,
        dev,
        test,
    };
    sets::fill_missing(&mut dataset);
    let schema = Schema { options, table: parts.table, classes };
    let summary = Summary { given, ..Summary::new(name, &dataset, &schema, parts.label_source, parts.notes) };
    dataset.scaling = summary.normalize();
    Ok(Loaded { fingerprint: sets::fingerprint(&dataset), dataset, schema, summary })
}

fn invalid(message: impl Into<String>) -> Error {
    Error::new("invalid-data", message)
}

fn ambiguous(message: impl Into<String>) -> Error {
    Error::new("ambiguous-data", message)
}
