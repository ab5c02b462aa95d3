//! safetensors, with the metadata keys that training runs and packed checkpoints add.

use std::collections::HashMap;

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use weightroom_core::metadata::{self, Checksums, MEANINGS, PACKED, PACKED_VERSION};
use weightroom_core::{Error, Result};
use weightroom_values::DType;
use weightroom_values::checksum::{self, Kind};

use crate::bytes::{Data, TextLayout, little_endian};
use crate::containers::json;
use crate::errors::{FETCH_AGAIN, damaged, incomplete};
use crate::index::{Index, Meaning, PlainValue, Variable};
use crate::open::Context;
use crate::{limits, roles, text};

pub const METADATA: &str = "__metadata__";

/// What a checkpoint has that safetensors has no place for.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Packed {
    pub version: u32,
    pub format: String,
    pub values: Vec<PlainValue>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub nesting: Option<String>,
    pub disguised: Vec<Disguised>,
}

/// A variable that is stored as plain bytes under the name `key`.
#[derive(Serialize, Deserialize)]
pub struct Disguised {
    pub key: String,
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<u64>,
}

#[derive(Deserialize)]
struct Entry {
    dtype: DType,
    shape: Vec<u64>,
    data_offsets: [u64; 2],
}

#[derive(Default)]
struct Header {
    entries: Vec<(String, Entry)>,
    metadata: Value,
}

impl<'de> Visitor<'de> for Header {
    type Value = Self;

    fn expecting(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.write_str("an object of tensors")
    }

    fn visit_map<A: MapAccess<'de>>(mut self, mut map: A) -> std::result::Result<Self, A::Error> {
        while let Some(name) = map.next_key::<String>()? {
            if name == METADATA {
                self.metadata = map.next_value()?;
            } else {
                self.entries.push((name, map.next_value()?));
            }
        }
        Ok(self)
    }
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let length = little_endian(&context.files.bytes(file, 0, 8)?);
    limits::check(length, limits::HEADER_BYTES, "the size of its header")?;
    if 8 + length > file.size() {
        return Err(incomplete(format!("it ends within its header, after {} of {} bytes", file.size(), 8 + length)));
    }
    let bytes = context.files.header(&file.part(8, length))?;
    json::check_size(&bytes)?;
    let header = serde_json::Deserializer::from_slice(&bytes).deserialize_map(Header::default());
    let Header { mut entries, metadata } =
        header.map_err(|error| damaged(format!("its header is not valid ({error})")))?;
    text::sort(&mut entries, |a, b| a.1.data_offsets.cmp(&b.1.data_offsets));

    let (mut index, body) = (Index::new("safetensors"), file.after(8 + length));
    let (mut next, mut tiled) = (0, true);
    for (name, Entry { dtype, shape, data_offsets: [start, end] }) in entries {
        let size = end.checked_sub(start).ok_or_else(|| damaged(format!("{name} ends before it starts")))?;
        limits::check(end, limits::ELEMENTS * 16, "a tensor's offset")?;
        if start < next && size > 0 {
            return Err(damaged(format!("{name} overlaps the tensor before it")));
        }
        (tiled, next) = (tiled && start <= next, next.max(end));
        // The spellings are ours in upper case, but no string or quantised type is part of the format.
        let dtype =
            Some(DType::parse(dtype.name())).filter(|dtype| dtype.width() > 0).unwrap_or(DType::opaque(dtype.name()));
        index.push(Variable::new(name, dtype, shape, body.part(start, size))?)?;
    }
    if !tiled || next < body.size() {
        context.warn(damaged("it has bytes that belong to no tensor, so the safetensors library refuses it"));
    } else if next == body.size() {
        index.original = Some(file.clone());
    }
    index
        .metadata
        .extend(metadata.as_object().into_iter().flatten().map(|(key, value)| (key.clone(), json::plain(value))));
    roles::from_names(&mut index.variables, false);
    match metadata::check_version(&index.metadata) {
        Ok(()) => attach_checksums(&mut index).unwrap_or_else(|error| context.warn(error)),
        Err(newer) => context.warn(newer),
    }
    unpack(&mut index)?;
    Ok(index)
}

fn attach_checksums(index: &mut Index) -> Result<()> {
    let Some(stored) = index.metadata.get(metadata::CHECKSUM) else { return Ok(()) };
    let failure = || Error::new("checksum", format!("The description of this training run is damaged. {FETCH_AGAIN}"));
    let checksums: Checksums = serde_json::from_slice(stored.as_bytes()).map_err(|_| failure())?;
    for variable in &mut index.variables {
        if let Some(&crc) = checksums.variables.get(&variable.name) {
            variable.data = variable.data.clone().checked(Kind::Castagnoli, crc);
        }
    }
    let described = [metadata::MODEL, metadata::RUN].map(|key| index.metadata.get(key).map_or("", String::as_str));
    let holds = checksum::of(Kind::Castagnoli, described.concat().as_bytes()) == checksums.metadata;
    if holds && index.variables.iter().all(|variable| variable.data.has_checksum()) { Ok(()) } else { Err(failure()) }
}

fn unpack(index: &mut Index) -> Result<()> {
    if let Some(stored) = index.metadata.remove(PACKED) {
        if json::parse(stored.as_bytes())?["version"].as_u64().is_none_or(|version| version > PACKED_VERSION.into()) {
            let message = "This checkpoint was stored by a newer Weightroom. Reload the page while online to update.";
            return Err(Error::new("newer-version", message));
        }
        let packed: Packed = serde_json::from_slice(stored.as_bytes()).map_err(json::failure)?;
        let mut disguised: HashMap<_, _> = packed.disguised.into_iter().map(|item| (item.key.clone(), item)).collect();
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
        (index.format, index.values, index.nesting) = (packed.format, packed.values, packed.nesting);
        index.original = None;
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
