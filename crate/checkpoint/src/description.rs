//! What a checkpoint carries besides its variables: descriptions of its model, and other files.

use serde::{Deserialize, Serialize};
use weightroom_core::Result;
pub use weightroom_core::state::DescriptionKind;

use crate::bytes::{Data, Files};
use crate::errors::{damaged, explain};
use crate::limits;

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
