//! What the caller gives: files, and options for reading them.

use serde::{Deserialize, Serialize};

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
