//! The header of a safetensors file, which both the exporter and the trainer write.

use std::collections::BTreeMap;

use serde_json::json;

pub struct Entry<'a> {
    pub name: &'a str,
    /// As safetensors spells it: `F32`, `BF16`.
    pub dtype: &'a str,
    pub shape: &'a [u64],
    pub bytes: u64,
}

/// Everything before the data, for tensors that follow one another in the order given.
pub fn header<'a>(entries: impl IntoIterator<Item = Entry<'a>>, metadata: &BTreeMap<String, String>) -> Vec<u8> {
    let mut fields = Vec::new();
    if !metadata.is_empty() {
        fields.push(format!("\"__metadata__\":{}", json!(metadata)));
    }
    let mut start = 0;
    for Entry { name, dtype, shape, bytes } in entries {
        let description = json!({ "dtype": dtype, "shape": shape, "data_offsets": [start, start + bytes] });
        fields.push(format!("{}:{description}", json!(name)));
        start += bytes;
    }
    let mut text = format!("{{{}}}", fields.join(",")).into_bytes();
    text.resize(text.len().next_multiple_of(8), b' ');
    [&(text.len() as u64).to_le_bytes(), text.as_slice()].concat()
}
