//! A model's variables and optimizer slots as plain data, under PyTorch's names and layouts.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Array {
    pub shape: Vec<usize>,
    /// In C order.
    pub values: Vec<f32>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Variable {
    pub value: Array,
    /// By PyTorch's slot name (such as `exp_avg`), each in the layout of `value`. A slot that is absent is zeros.
    pub moments: BTreeMap<String, Vec<f32>>,
    /// Updates so far: Adam's `step` for a weight, and the exact value of a `num_batches_tracked`.
    pub steps: u64,
}

impl Variable {
    pub fn new(shape: Vec<usize>, values: Vec<f32>) -> Self {
        Self { value: Array { shape, values }, ..Self::default() }
    }
}

/// Weights and buffers by name, such as `conv1.weight`.
pub type State = BTreeMap<String, Variable>;

pub fn slot_name(variable: &str, slot: &str) -> String {
    format!("optimizer.{variable}.{slot}")
}

/// A numeric variable of any checkpoint, under the name and layout that it has there.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct SourceVariable {
    pub name: String,
    pub dtype: String,
    pub role: String,
    pub owner: Option<String>,
    /// For a slot: `first-moment`, `second-moment`, `momentum`, `step` or `other`.
    pub slot: Option<String>,
    /// A readable name, where `name` is not one.
    pub label: Option<String>,
    /// Every TF2 object path that reaches the variable.
    pub paths: Vec<String>,
    pub shape: Vec<usize>,
    /// Converted from `dtype`. Empty when the variable was listed but not read.
    pub values: Vec<f32>,
    /// The stored little-endian bytes, where f32 cannot hold the dtype and they are at most 4 MiB. Otherwise empty.
    pub exact: Vec<u8>,
    /// The value of a one-element variable in full precision, for step counts.
    pub scalar: Option<f64>,
}

/// A checkpoint of any format, in the order that its reader lists it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Source {
    pub name: String,
    pub format: String,
    pub metadata: BTreeMap<String, String>,
    pub variables: Vec<SourceVariable>,
    /// Python numbers and booleans stored beside the tensors, as text.
    pub values: BTreeMap<String, String>,
    /// The names of `values`, in the order of the file.
    pub value_order: Vec<String>,
    pub descriptions: Vec<Description>,
    /// The containers of a PyTorch file, which only an export has a use for.
    pub nesting: Option<String>,
}

/// What a checkpoint's files say about its model, besides the variables.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Description {
    pub kind: DescriptionKind,
    /// Of the file that it came from.
    pub name: String,
    pub bytes: Vec<u8>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub enum DescriptionKind {
    /// A `ModelProto` without the values of the main graph's floating-point initializers. All else is inside it,
    /// even if the source kept it in external files.
    Onnx,
    /// The `MetaGraphDef` of a `.meta` file.
    TensorflowMeta,
    /// A frozen `GraphDef` without the values of its floating-point `Const` nodes of more than one element.
    TensorflowGraph,
    /// The `model.json` of a TensorFlow.js graph model.
    TfjsGraph,
    /// A `config.json` or a `preprocessor_config.json` from beside the weights.
    Config,
}
