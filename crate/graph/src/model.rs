//! The description of a model, as it is saved and as the page edits it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::model::Normalize;

use crate::layers::Kind;
use crate::objective::{Ending, Loss};

/// What a layer's `inputs` call the model's own input.
pub const INPUT: &str = "input";

#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Model {
    /// In running order. The last one gives the model's output.
    pub layers: Vec<Layer>,
    /// One example. Images are channels first, and sequences are [steps, features]. Default: the data's shape.
    pub input: Option<Vec<usize>>,
    /// Applied to the input: one value for all, or one for each channel of an image or feature of anything else.
    pub normalize: Option<Normalize>,
    /// The last layer gives `(target - mean) / std`. Predictions are turned back into the target's own units.
    pub denormalize: Option<Normalize>,
    /// Default: what the data's targets and the last layer imply.
    pub loss: Option<Loss>,
    /// The source's final softmax or sigmoid, which the loss now includes. An ONNX export puts it back.
    pub ending: Option<Ending>,
    /// The source takes images as [rows, columns, channels]. Arrays and ONNX exports then do too.
    pub channels_last: Option<bool>,
}

#[skip_serializing_none]
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Layer {
    #[serde(flatten)]
    pub kind: Kind,
    /// Needed by a layer that has variables, or that another layer names.
    pub name: Option<String>,
    /// The names of earlier layers, or "input" for the model's input. Default: the layer before.
    pub inputs: Option<Vec<String>>,
    /// The name of an earlier layer whose variables this one uses, as when one layer is called twice.
    pub shares: Option<String>,
    /// Single variables that come from elsewhere, such as `{ weight: "embedding.weight" }`. Each is the name of an
    /// earlier layer's variable, or of an earlier layer that computes it from variables alone.
    pub tied: Option<BTreeMap<String, String>>,
}

impl From<Kind> for Layer {
    fn from(kind: Kind) -> Self {
        Self { kind, name: None, inputs: None, shares: None, tied: None }
    }
}

impl Layer {
    pub fn named(name: &str, kind: Kind) -> Self {
        Self { name: Some(name.into()), ..kind.into() }
    }

    pub fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }

    /// How a message refers to this layer, which stands at `index`.
    pub fn label(&self, index: usize) -> String {
        Self::label_of(index, &self.kind.type_name(), self.name())
    }

    /// The same for a layer that could not be read.
    pub fn label_of(index: usize, type_name: &str, name: Option<&str>) -> String {
        match name.filter(|name| !name.is_empty()) {
            Some(name) => format!("Layer \"{name}\" ({type_name})"),
            None => format!("Layer {} ({type_name})", index + 1),
        }
    }
}
