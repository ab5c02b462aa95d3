//! safetensors, with the metadata keys that training runs and packed checkpoints add.

use serde::de::{MapAccess, Visitor};
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use weightroom_core::metadata::{self, Checksums};
use weightroom_core::{Error, Result};
use weightroom_values::DType;
use weightroom_values::checksum::{self, Kind};

use super::packed::unpack;
use crate::bytes::{Data, little_endian};
use crate::containers::json;
use crate::errors::{FETCH_AGAIN, damaged, incomplete};
use crate::index::{Index, Variable};
use crate::pile::Context;
use crate::{limits, roles, text};

pub const METADATA: &str = "__metadata__";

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

/// The length of a header that is not absurd, and then its first brace.
pub fn starts(head: &[u8]) -> bool {
    matches!(head, [_, _, _, _, _, _, _, 0, b'{', ..])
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
