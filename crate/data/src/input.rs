//! What the caller gives: files, and options for reading them.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weightroom_core::Result;
use weightroom_core::dataset::{Expected, Interpolation, Task};
use weightroom_core::shapes::count;

use crate::{Schema, invalid};

#[derive(Clone, Debug, Default)]
pub struct Files {
    pub train: Vec<File>,
    pub dev: Vec<File>,
    pub test: Vec<File>,
}

#[derive(Clone, Debug)]
pub struct File {
    pub name: String,
    pub content: Content,
}

#[derive(Clone, Debug)]
pub enum Content {
    /// A table or an IDX file, with or without gzip.
    Bytes(Vec<u8>),
    /// The members of a .npz, or the one array of a .npy.
    Arrays(Vec<NamedArray>),
}

#[derive(Clone, Debug, Default)]
pub struct NamedArray {
    pub name: String,
    /// As a checkpoint spells it: `u8`, `f32`, `string`.
    pub dtype: String,
    pub shape: Vec<usize>,
    /// Little-endian, in C order. Empty for `string`.
    pub bytes: Vec<u8>,
    /// Only for `string`.
    pub strings: Vec<String>,
}

/// How to read the files. Options are saved with a run, so resuming needs only the files.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataOptions", optional_fields))]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    /// The column to predict, or several, in any letter case. Without a header, columns are "column 1" and so on.
    /// Default: a column named like "label", "class" or "target", else the last or first one that looks like a label.
    #[cfg_attr(feature = "types", ts(optional, type = "string | string[]"))]
    pub label: Option<Label>,
    /// Columns to leave out. Default: those that only number the rows, such as "id".
    pub ignore: Option<Vec<String>>,
    /// The share of `train` that becomes the dev set when there are no dev files. Default: 0.1.
    pub dev_fraction: Option<f64>,
    /// Likewise for the test set. Default: 0.1, or 0 when there are dev files.
    pub test_fraction: Option<f64>,
    /// Decides which rows those are. Default: 0.
    #[cfg_attr(feature = "types", ts(optional, type = "number"))]
    pub split_seed: Option<u64>,
    /// Fitted on the training set. Default: "standard" for tables, "none" for images, which are already pixel / 255.
    pub scaling: Option<Scaling>,
    /// What to do with an empty feature cell. "mean" fills in the training set's mean. Default: "error".
    pub missing: Option<Missing>,
    /// Whether the table names its columns. Default: worked out.
    pub header: Option<bool>,
    /// Default: worked out from the whole file.
    #[cfg_attr(feature = "types", ts(optional, type = r#""." | ",""#))]
    pub decimal: Option<char>,
    /// Default: worked out. " " stands for any run of spaces.
    #[cfg_attr(feature = "types", ts(optional, type = r#""," | ";" | "\t" | "|" | " ""#))]
    pub delimiter: Option<char>,
    /// One example, as [features], [steps, features] or [channels, rows, columns]. Pictures are resized to it.
    /// Default: the model's, else worked out.
    pub shape: Option<Vec<usize>>,
    /// What the model learns to answer. Default: worked out from the labels and the model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub task: Option<Task>,
    /// Reads a table as a series, in which this many rows predict the next. The split then goes by time.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub window: Option<usize>,
    /// Every class, in the order of the model's outputs. Default: numbers by value, and words by the alphabet.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub classes: Option<Vec<String>>,
    /// How to give a column of categories to the model: "one-hot" has an input for each value, and "number" has one
    /// that counts from 0 in alphabetical order. A list of the values is "number" in that order.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "types", ts(optional, type = r#"Record<string, "one-hot" | "number" | string[]>"#))]
    pub encode: Option<BTreeMap<String, ColumnEncoding>>,
    /// The share of a picture's shorter side that is kept. Default: the model's, else 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub crop_fraction: Option<f64>,
    /// How pictures are resized. Default: the model's, else "bilinear".
    #[serde(skip_serializing_if = "Option::is_none")]
    pub interpolation: Option<Interpolation>,
    /// Stretches pictures to the shape, instead of cutting off their longer side. Default: the model's, else false.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stretch: Option<bool>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "label must be a column's name or a list of names")]
pub enum Label {
    One(String),
    Several(Vec<String>),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged, expecting = "encode takes \"one-hot\", \"number\" or a list of the column's values")]
pub enum ColumnEncoding {
    Sorted(Encoding),
    /// One number: the position in this list.
    Listed(Vec<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataEncoding"))]
#[serde(rename_all = "kebab-case")]
pub enum Encoding {
    OneHot,
    Number,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataScaling"))]
#[serde(rename_all = "lowercase")]
pub enum Scaling {
    Standard,
    Minmax,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataMissing"))]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    Error,
    Drop,
    Mean,
}

impl From<&str> for Label {
    fn from(name: &str) -> Self {
        Self::One(name.into())
    }
}

impl Options {
    /// Empty if the label is to be worked out.
    pub(crate) fn labels(&self) -> &[String] {
        match &self.label {
            None => &[],
            Some(Label::One(name)) => std::slice::from_ref(name),
            Some(Label::Several(names)) => names,
        }
    }

    fn or(&self, saved: &Self) -> Self {
        let given = self.clone();
        let mut saved = saved.clone();
        if given.label.is_some() && saved.label.is_some() && given.label != saved.label {
            // They describe another label.
            saved.task = None;
            saved.classes = None;
        }
        Self {
            label: given.label.or(saved.label),
            ignore: given.ignore.or(saved.ignore),
            dev_fraction: given.dev_fraction.or(saved.dev_fraction),
            test_fraction: given.test_fraction.or(saved.test_fraction),
            split_seed: given.split_seed.or(saved.split_seed),
            scaling: given.scaling.or(saved.scaling),
            missing: given.missing.or(saved.missing),
            header: given.header.or(saved.header),
            decimal: given.decimal.or(saved.decimal),
            delimiter: given.delimiter.or(saved.delimiter),
            shape: given.shape.or(saved.shape),
            task: given.task.or(saved.task),
            window: given.window.or(saved.window),
            classes: given.classes.or(saved.classes),
            encode: given.encode.or(saved.encode),
            crop_fraction: given.crop_fraction.or(saved.crop_fraction),
            interpolation: given.interpolation.or(saved.interpolation),
            stretch: given.stretch.or(saved.stretch),
        }
    }

    fn validate(&self) -> Result<()> {
        let [dev, test] = [self.dev_fraction, self.test_fraction].map(Option::unwrap_or_default);
        if !(dev >= 0.0 && test >= 0.0 && dev + test < 1.0) {
            return Err(invalid("devFraction and testFraction must be 0 or more, and add up to less than 1."));
        }
        if self.decimal.is_some_and(|mark| !".,".contains(mark)) {
            return Err(invalid("The decimal mark (decimal) must be \".\" or \",\"."));
        }
        if self.delimiter.is_some_and(|mark| !",;\t| ".contains(mark)) {
            return Err(invalid("The delimiter must be a comma, a semicolon, a tab, \"|\" or a space."));
        }
        if self.shape.as_ref().is_some_and(|shape| shape.is_empty() || shape.contains(&0)) {
            return Err(invalid(
                "The shape of an example must be [features], [steps, features] or [channels, rows, columns].",
            ));
        }
        if self.window == Some(0) {
            return Err(invalid("A window must have one row or more (window)."));
        }
        Ok(())
    }
}

/// All that decides how files are read.
#[derive(Clone)]
pub(crate) struct Request<'a> {
    /// The caller's, then the saved run's.
    pub options: Options,
    pub known: Option<&'a Schema>,
    pub expected: &'a Expected,
}

impl<'a> Request<'a> {
    pub fn new(options: &Options, known: Option<&'a Schema>, expected: &'a Expected) -> Result<Self> {
        let options = known.map_or_else(|| options.clone(), |known| options.or(&known.options));
        options.validate()?;
        Ok(Self { options, known, expected })
    }

    /// The task, unless it is to be worked out. `resumed` is the saved run's schema, if it is of this kind of data.
    pub fn task(&self, resumed: Option<&Schema>) -> Option<Task> {
        self.options.task.or(resumed.map(|known| known.task)).or(self.expected.task)
    }

    /// How many values the model gives for one example.
    pub fn outputs(&self) -> Option<usize> {
        self.expected.output.as_deref().map(count)
    }

    /// Whether the model's output has the shape of its input, as an autoencoder's does.
    pub fn gives_its_input(&self) -> bool {
        self.expected.output.is_some() && self.expected.output == self.expected.input
    }

    pub fn scales_nothing(&self) -> bool {
        self.options.scaling == Some(Scaling::None)
    }
}
