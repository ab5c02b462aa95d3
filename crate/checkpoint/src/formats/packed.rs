//! A packed checkpoint: safetensors, with all that the format has no place for in its metadata.

use std::collections::{BTreeMap, HashMap};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use weightroom_core::metadata::{MEANINGS, PACKED, PACKED_VERSION};
use weightroom_core::{Error, Result};
use weightroom_values::DType;

use crate::bytes::{Data, Files, TextLayout};
use crate::containers::json;
use crate::description::{Attachment, Description, DescriptionKind};
use crate::errors::damaged;
use crate::index::{Index, Meaning, PlainValue, Roster, Variable};

#[derive(Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Packed {
    pub version: u32,
    pub format: String,
    pub values: Vec<PlainValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nesting: Option<String>,
    pub disguised: Vec<Disguised>,
    /// The first description. Most checkpoints have no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<PackedDescription>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub descriptions: Vec<PackedDescription>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub attachments: Vec<PackedAttachment>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub module_versions: BTreeMap<String, String>,
    /// The names of two variables that are one tensor, the earlier first. The file has the values under both.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub ties: Vec<[String; 2]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub source_weights: Option<Roster>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub from_saved_model: bool,
}

/// A variable that is stored as plain bytes under the name `key`.
#[derive(Serialize, Deserialize)]
pub struct Disguised {
    pub key: String,
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<u64>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedDescription {
    pub kind: DescriptionKind,
    pub name: String,
    #[serde(default)]
    pub base64: String,
    /// In place of `base64`, the name of a U8 tensor that holds the bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub struct PackedAttachment {
    pub name: String,
    #[serde(default)]
    pub base64: String,
    /// In place of `base64`, the name of a U8 tensor that holds the bytes.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub key: Option<String>,
}

/// All the files that go into the header have this much room between them, since its size has a limit.
const ROOM_IN_HEADER: u64 = 16 << 20;

impl Packed {
    /// A description or an attachment that is too large for the header is added to `tensors`.
    pub fn of(files: &Files, index: &Index, disguised: Vec<Disguised>, tensors: &mut Vec<Variable>) -> Result<Self> {
        let mut room = ROOM_IN_HEADER;
        let mut store = |data: &Data, read: &dyn Fn() -> Result<Vec<u8>>| -> Result<(String, Option<String>)> {
            if data.size() <= room {
                room -= data.size();
                return Ok((BASE64_STANDARD.encode(read()?), None));
            }
            let mut key = format!("weightroom.file.{}", tensors.len());
            while tensors.iter().any(|tensor| tensor.name == key) {
                key.push('_');
            }
            tensors.push(Variable::new(key.clone(), DType::U8, vec![data.size()], data.clone())?);
            Ok((String::new(), Some(key)))
        };
        let mut descriptions = Vec::new();
        for description in &index.descriptions {
            let (base64, key) = store(&description.data, &|| description.read(files))?;
            descriptions.push(PackedDescription {
                kind: description.kind,
                name: description.name.clone(),
                base64,
                key,
            });
        }
        let mut attachments = Vec::new();
        for attachment in &index.attachments {
            let (base64, key) = store(&attachment.data, &|| attachment.read(files))?;
            attachments.push(PackedAttachment { name: attachment.name.clone(), base64, key });
        }
        Ok(Self {
            version: PACKED_VERSION,
            format: index.format.clone(),
            values: index.values.clone(),
            nesting: index.nesting.clone(),
            disguised,
            description: (!descriptions.is_empty()).then(|| descriptions.remove(0)),
            descriptions,
            attachments,
            module_versions: index.module_versions.clone(),
            ties: Vec::new(),
            source_weights: index.source_weights,
            from_saved_model: index.from_saved_model,
        })
    }

    fn restore(self, index: &mut Index) -> Result<()> {
        let mut disguised: HashMap<_, _> = self.disguised.into_iter().map(|item| (item.key.clone(), item)).collect();
        for variable in &mut index.variables {
            if let Some(Disguised { name, dtype, shape, .. }) = disguised.remove(&variable.name) {
                let data = variable.data.clone();
                let data = if dtype == DType::String { data.text(TextLayout::Prefixed) } else { data };
                *variable = Variable::new(name, dtype, shape, data)?;
                if matches!(dtype, DType::Quantised(_)) && dtype.bytes(variable.count()).is_none() {
                    return Err(damaged(format!("{} does not fill whole blocks", variable.name)));
                }
            }
        }
        for PackedDescription { kind, name, base64, key } in self.description.into_iter().chain(self.descriptions) {
            let data = take_file(index, &base64, key)?;
            index.descriptions.push(Description { kind, name, data });
        }
        for PackedAttachment { name, base64, key } in self.attachments {
            let data = take_file(index, &base64, key)?;
            index.attachments.push(Attachment { name, data });
        }
        tie(index, &self.ties);
        index.source_weights = self.source_weights;
        index.from_saved_model = self.from_saved_model;
        index.format = self.format;
        index.values = self.values;
        index.nesting = self.nesting;
        index.module_versions = self.module_versions;
        index.original = None;
        Ok(())
    }
}

fn tie(index: &mut Index, ties: &[[String; 2]]) {
    let positions = index.positions();
    let pair =
        |[first, second]: &[String; 2]| Some((*positions.get(first.as_str())?, *positions.get(second.as_str())?));
    let pairs: Vec<(usize, usize)> = ties.iter().filter_map(pair).collect();
    for (first, second) in pairs {
        let Ok([first, second]) = index.variables.get_disjoint_mut([first, second]) else { continue };
        if first.dtype == second.dtype && first.data.size() == second.data.size() {
            second.data = first.data.clone();
        }
    }
}

fn take_file(index: &mut Index, base64: &str, key: Option<String>) -> Result<Data> {
    if let Some(key) = key {
        let position = index.variables.iter().rposition(|variable| variable.name == key);
        let position = position.ok_or_else(|| damaged("a file that was packed in it is missing"))?;
        return Ok(index.variables.remove(position).data);
    }
    BASE64_STANDARD.decode(base64).map(Data::Inline).map_err(|_| damaged("a file packed in it is not valid Base64"))
}

/// Turns a safetensors file back into the checkpoint that was packed, if one was.
pub fn unpack(index: &mut Index) -> Result<()> {
    if let Some(stored) = index.metadata.remove(PACKED) {
        if json::parse(stored.as_bytes())?["version"].as_u64().is_none_or(|version| version > PACKED_VERSION.into()) {
            let message = "This checkpoint was stored by a newer Weightroom. Reload the page while online to update.";
            return Err(Error::new("newer-version", message));
        }
        let packed: Packed = serde_json::from_slice(stored.as_bytes()).map_err(json::failure)?;
        packed.restore(index)?;
    }
    if let Some(stored) = index.metadata.remove(MEANINGS) {
        json::check_size(stored.as_bytes())?;
        let mut meanings: HashMap<String, Meaning> =
            serde_json::from_slice(stored.as_bytes()).map_err(json::failure)?;
        for variable in &mut index.variables {
            if let Some(meaning) = meanings.remove(&variable.name) {
                variable.meaning = meaning;
            }
        }
    }
    Ok(())
}
