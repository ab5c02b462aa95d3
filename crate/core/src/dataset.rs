//! Examples with their targets, ready to train on, and what a model expects of them.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::model::Normalize;

/// One example after another, each in the order of [`Dataset::shape`].
#[derive(Clone, Debug, PartialEq)]
pub enum Inputs {
    /// The model sees `byte / 255`.
    Pixels(Vec<u8>),
    /// Token ids are floats too.
    Floats(Vec<f32>),
}

/// One example after another, each in the order of [`Dataset::target_shape`].
#[derive(Clone, Debug, PartialEq)]
pub enum Targets {
    /// Positions in [`Dataset::classes`].
    Classes(Vec<u32>),
    /// In the label's own units.
    Values(Vec<f32>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Examples {
    pub inputs: Inputs,
    pub targets: Targets,
    pub count: usize,
}

/// What a model learns to answer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "DataTask"))]
#[serde(rename_all = "lowercase")]
pub enum Task {
    /// One of several classes, for each example or each position.
    #[default]
    Classes,
    /// Independent yes-or-no outputs, as values of 0 or 1.
    Labels,
    /// Quantities.
    Numbers,
    /// The input itself, as values.
    Input,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Dataset {
    /// Of one example: `[features]`, `[steps, features]`, `[channels, rows, columns]`, or whatever a model expects.
    pub shape: Vec<usize>,
    pub task: Task,
    /// `[]` for one class an example, `[positions]` for one a position, else the shape of an example's values.
    pub target_shape: Vec<usize>,
    /// The names of the classes, or of the columns that hold the labels or numbers. Empty where values have no names.
    pub classes: Vec<String>,
    /// Fitted on `train`, with a value for each index of [`feature_axis`]. A new model takes it as its `normalize`;
    /// it is not applied to the examples.
    pub scaling: Option<Normalize>,
    /// Likewise for the values of [`Task::Numbers`] and [`Task::Input`], along the feature axis of `target_shape`.
    pub target_scaling: Option<Normalize>,
    /// Never empty. The other two may be.
    pub train: Examples,
    pub dev: Examples,
    pub test: Examples,
}

/// What a model tells the reader before the data is read.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(default, rename_all = "camelCase")]
pub struct Expected {
    /// Of one example: images channels first, sequences as `[steps, features]` and tokens as `[steps]`.
    pub input: Option<Vec<usize>>,
    /// The source takes images as rows, columns, channels.
    pub channels_last: bool,
    /// Of one example, as the model's last layer gives it. It is left out where the head will be replaced.
    pub output: Option<Vec<usize>>,
    /// Known when the loss is.
    pub task: Option<Task>,
    /// The inputs are token ids, which are never scaled.
    pub tokens: bool,
    pub picture: Option<PictureRecipe>,
}

/// How a picture of any size becomes an input.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct PictureRecipe {
    /// Rows and columns.
    pub size: [usize; 2],
    /// The picture is resized to `size / cropFraction`, and its middle is kept.
    pub crop_fraction: f64,
    pub interpolation: Interpolation,
    /// Whether resizing stretches the picture, as Keras does, instead of keeping its proportions.
    #[serde(default)]
    pub stretch: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Interpolation {
    Nearest,
    #[default]
    Bilinear,
    Bicubic,
}

/// The axis along which scaling varies: the features of a sequence, and otherwise the first.
pub fn feature_axis(shape: &[usize]) -> usize {
    usize::from(shape.len() == 2)
}

impl Inputs {
    /// As a model sees them. `range` counts values, not examples.
    pub fn floats(&self, range: Range<usize>) -> Vec<f32> {
        match self {
            Self::Pixels(bytes) => bytes[range].iter().map(|&byte| f32::from(byte) / 255.0).collect(),
            Self::Floats(values) => values[range].to_vec(),
        }
    }
}

impl Targets {
    /// Empty for values.
    pub fn classes(&self) -> &[u32] {
        match self {
            Self::Classes(classes) => classes,
            Self::Values(_) => &[],
        }
    }

    /// Empty for classes.
    pub fn values(&self) -> &[f32] {
        match self {
            Self::Classes(_) => &[],
            Self::Values(values) => values,
        }
    }
}

impl Dataset {
    /// The memory that the inputs of all three sets take.
    pub fn input_bytes(&self) -> usize {
        let of = |set: &Examples| match &set.inputs {
            Inputs::Pixels(bytes) => bytes.len(),
            Inputs::Floats(values) => size_of_val(&values[..]),
        };
        of(&self.train) + of(&self.dev) + of(&self.test)
    }
}
