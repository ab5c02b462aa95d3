//! What the caller gives: files, and options for reading them.

use serde::{Deserialize, Serialize};
use weightroom_core::Result;

use crate::invalid;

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

/// `DataOptions` in web/api/trainer/data-types.ts describes each field.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Options {
    pub label: Option<String>,
    pub ignore: Option<Vec<String>>,
    pub dev_fraction: Option<f64>,
    pub test_fraction: Option<f64>,
    pub split_seed: Option<u64>,
    pub scaling: Option<Scaling>,
    pub missing: Option<Missing>,
    pub header: Option<bool>,
    pub decimal: Option<char>,
    pub delimiter: Option<char>,
    pub shape: Option<Vec<usize>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scaling {
    Standard,
    Minmax,
    None,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Missing {
    Error,
    Drop,
    Mean,
}

impl Options {
    pub(crate) fn or(&self, saved: &Self) -> Self {
        let (given, saved) = (self.clone(), saved.clone());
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
        }
    }

    pub(crate) fn validate(&self) -> Result<()> {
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
        if self.shape.as_ref().is_some_and(|shape| !matches!(shape.len(), 1 | 3) || shape.contains(&0)) {
            return Err(invalid("The shape of an example must be [features] or [channels, rows, columns]."));
        }
        Ok(())
    }
}
