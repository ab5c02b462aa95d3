//! JSON documents within the limits.

use serde_json::Value;
use weightroom_core::{Error, Result};

use crate::errors::{damaged, incomplete};
use crate::limits;

/// Refuses a document whose tree would take far more memory than its text.
pub fn check_size(bytes: &[u8]) -> Result<()> {
    let items = bytes.iter().filter(|byte| matches!(byte, b',' | b'[' | b'{')).count();
    limits::check(items as u64, limits::OBJECTS, "the number of items in its JSON")
}

pub fn parse(bytes: &[u8]) -> Result<Value> {
    check_size(bytes)?;
    serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(bytes)).map_err(failure)
}

pub fn failure(error: serde_json::Error) -> Error {
    if error.is_eof() {
        incomplete("its JSON stops short")
    } else {
        damaged(format!("its JSON is not valid ({error})"))
    }
}

/// A string as itself, anything else as JSON.
pub fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

/// The items of an array, and none for anything else.
pub fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}
