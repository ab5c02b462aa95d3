//! Reads training data: CSV and TSV tables, IDX files, NumPy arrays and folders of pictures.
//!
//! Files become `Parts` (in `table`, `arrays` or `pictures`), which are numbered by class, split, and summarised.
//! `predict` reads new examples in the same way, from what a run saved of its data.

mod arrays;
mod classes;
mod fingerprint;
mod gzip;
mod input;
mod leaks;
mod parts;
mod pictures;
mod predict;
mod scaling;
mod schema;
mod sets;
mod summary;
mod table;
mod task;
mod text;
mod yes_no;

use std::borrow::Cow;

use weightroom_core::dataset::{Dataset, Expected, Targets};
use weightroom_core::{Error, Result};

pub use input::{ColumnEncoding, Content, Encoding, File, Files, Label, Missing, NamedArray, Options, Scaling};
pub use pictures::{Picture, PictureReader, Resizer};
pub use predict::{Answer, Encoder, InputField, InputForm, Predictions, Rows};
pub use schema::Schema;
pub use summary::{Skipped, Source, Summary};

use input::Request;

/// MNIST's last 5,000 training images are its dev set.
const MNIST_DEV: usize = 5_000;
/// The examples and a copy of them have to fit in wasm's 4 GiB.
const MAX_BYTES: usize = 1 << 30;

#[derive(Clone, Debug)]
pub struct Loaded {
    pub dataset: Dataset,
    pub schema: Schema,
    pub summary: Summary,
    /// Of the examples as parsed, so that a messy copy of a table has that of the clean one.
    pub fingerprint: String,
}

/// Reads tables or arrays; pictures go through [`PictureReader`]. `known` is the schema of a saved run: its options
/// fill in those not given, and its task, columns and classes stay as they were.
pub fn load(files: Files, options: &Options, known: Option<&Schema>, expected: &Expected) -> Result<Loaded> {
    let request = Request::new(options, known, expected)?;
    if files.train.is_empty() {
        return Err(invalid("There is no training file. Give a CSV, TSV, IDX or .npz file, or a folder of pictures."));
    }
    let name = files.train.iter().map(|file| file.name.as_str()).collect::<Vec<_>>().join(", ");
    let mut lists = [files.train, files.dev, files.test];
    for file in lists.iter_mut().flatten() {
        unpack(file)?;
    }
    let is_table = |file: &&File| matches!(file.content, Content::Bytes(_));
    let first_table = lists.iter().flatten().find(is_table);
    let first_arrays = lists.iter().flatten().find(|file| !is_table(file));
    let mut parts = match (first_table, first_arrays) {
        (Some(table), Some(arrays)) => {
            return Err(invalid(format!(
                "{} holds arrays, but {} does not. Give only tables, or only IDX and NumPy files.",
                arrays.name, table.name
            )));
        }
        (Some(_), None) => table::read(lists, &request)?,
        (None, _) => arrays::read(lists, &request)?,
    };
    parts.name_outputs(&request)?;
    sets::split(&mut parts, &request.options);
    parts.finish(name, request)
}

/// From MNIST's training images and labels and its test images and labels, with or without gzip.
pub fn mnist(idx_files: [&[u8]; 4]) -> Result<Loaded> {
    let names = ["train-images", "train-labels", "test-images", "test-labels"];
    let mut files = Vec::new();
    for (name, bytes) in names.into_iter().zip(idx_files) {
        let array = arrays::idx::read(name, gzip::inflate(name, bytes)?.into_owned())?;
        files.push(File { name: name.into(), content: Content::Arrays(vec![array]) });
    }
    let expected = Expected::default();
    let request = Request::new(&Options::default(), None, &expected)?;
    let mut parts = arrays::read([files, Vec::new(), Vec::new()], &request)?;
    parts.name_outputs(&request)?;
    parts.sets[sets::DEV] = parts.sets[sets::TRAIN].as_mut().map(|train| sets::split_off_last(train, MNIST_DEV));
    parts.given.dev = true;
    parts.label_names = vec!["digit".into()];
    parts.notes = vec!["The dev set is the last 5,000 of MNIST's training images.".into()];
    parts.finish("MNIST".into(), request)
}

impl Loaded {
    /// Puts the classes in the order of `classes`, which must include every class that has examples.
    pub fn renumber(&mut self, classes: &[String]) {
        let position = |name: &String| classes.iter().position(|class| class == name).unwrap_or_default() as u32;
        let positions: Vec<u32> = self.dataset.classes.iter().map(position).collect();
        for set in [&mut self.dataset.train, &mut self.dataset.dev, &mut self.dataset.test] {
            let Targets::Classes(labels) = &mut set.targets else { return };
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

fn invalid(message: impl Into<String>) -> Error {
    Error::new("invalid-data", message)
}

fn ambiguous(message: impl Into<String>) -> Error {
    Error::new("ambiguous-data", message)
}
