//! What a checkpoint carries besides its variables: descriptions of its model, and other files.

use serde::{Deserialize, Serialize};
use weightroom_core::Result;

use crate::bytes::{Data, Files};
use crate::errors::{damaged, explain};
use crate::limits;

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

/// How the variables are wired into a model, in the source's own terms.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Description {
    pub kind: DescriptionKind,
    /// The name of the file that it came from.
    pub name: String,
    pub data: Data,
}

/// A file that a model needs and that holds no variables, such as a vocabulary in a `.keras` archive.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Attachment {
    /// Its path in the archive.
    pub name: String,
    pub data: Data,
}

impl Description {
    pub fn read(&self, files: &Files) -> Result<Vec<u8>> {
        read_whole(files, &self.data).map_err(|error| explain(&self.name, error))
    }
}

impl Attachment {
    pub fn read(&self, files: &Files) -> Result<Vec<u8>> {
        read_whole(files, &self.data).map_err(|error| explain(&self.name, error))
    }
}

fn read_whole(files: &Files, data: &Data) -> Result<Vec<u8>> {
    limits::check(data.size(), limits::DECODED_BYTES, "the size of what describes its model")?;
    let bytes = files.bytes(data, 0, data.size())?;
    if files.intact(data, 0)? == Some(false) {
        return Err(damaged("it fails its checksum"));
    }
    Ok(bytes)
}
