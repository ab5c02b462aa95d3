//! Labelled examples, ready to train on.

use crate::model::Normalize;

/// One example after another, each channels first.
#[derive(Clone, Debug, PartialEq)]
pub enum Inputs {
    /// The model sees `byte / 255`.
    Pixels(Vec<u8>),
    Floats(Vec<f32>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Examples {
    pub inputs: Inputs,
    /// Positions in [`Dataset::classes`].
    pub labels: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    /// `[features]` or `[channels, rows, columns]`.
    pub shape: Vec<usize>,
    pub classes: Vec<String>,
    /// Feature scaling fitted on `train`. A new model takes it as its `normalize`; it is not applied to the examples.
    pub scaling: Option<Normalize>,
    /// Never empty. The other two may be.
    pub train: Examples,
    pub dev: Examples,
    pub test: Examples,
}
