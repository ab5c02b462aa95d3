//! Our keys in a safetensors file's `__metadata__`. docs/storage.md describes their values.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::{Error, Result};

pub const FORMAT_VERSION: u32 = 2;

pub const FORMAT: &str = "weightroom.format";
/// The graph crate's `Model`, as JSON.
pub const MODEL: &str = "weightroom.model";
/// Everything besides the variables that resuming needs, as JSON.
pub const RUN: &str = "weightroom.run";
/// [`Checksums`], as JSON.
pub const CHECKSUM: &str = "weightroom.checksum";

/// A JSON object that gives each variable's role, owner and object paths.
pub const MEANINGS: &str = "weightroom.variables";
/// What else a checkpoint of another format has that safetensors has no place for, as JSON.
pub const PACKED: &str = "weightroom.packed";
pub const PACKED_VERSION: u32 = 1;

/// Plain CRC-32C values.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checksums {
    /// Of the text under [`MODEL`] followed by the text under [`RUN`].
    pub metadata: u32,
    /// Of each variable's bytes.
    pub variables: BTreeMap<String, u32>,
}

/// Refuses metadata that a later release wrote. Metadata with no version passes.
pub fn check_version(metadata: &BTreeMap<String, String>) -> Result<()> {
    match metadata.get(FORMAT) {
        Some(version) if !version.parse().is_ok_and(|number: u32| number <= FORMAT_VERSION) => Err(Error::new(
            "newer-version",
            format!(
                "This checkpoint has format version {version}, from a newer Weightroom; this one reads up to version \
                 {FORMAT_VERSION}. Update Weightroom (reload the page while online) to continue its training."
            ),
        )),
        _ => Ok(()),
    }
}
