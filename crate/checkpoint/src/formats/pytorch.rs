//! The two containers of `torch.save`: a zip, and before that a run of pickles followed by the storages.

use std::collections::HashMap;

use weightroom_core::Result;

use super::torch_objects;
use super::torch_tensors::{Storage, Storages, key_text};
use crate::bytes::{Absence, Cursor, Data};
use crate::containers::pickle::{self, Object};
use crate::containers::zip::Archive;
use crate::errors::{damaged, unsupported};
use crate::index::Index;
use crate::limits;
use crate::open::Context;

const LEGACY_MAGIC: i128 = 0x1950_a86a_20f9_469c_fc6c;

/// The folder that holds `data.pkl`, with its slash.
pub fn folder(archive: &Archive) -> Option<&str> {
    let mut folders = archive.members.iter().filter_map(|member| member.name.strip_suffix("data.pkl"));
    folders.find(|folder| folder.ends_with('/') && folder.matches('/').count() == 1)
}

pub fn read_archive(context: &mut Context, archive: &Archive, folder: &str) -> Result<Index> {
    let members = archive.members.iter().filter_map(|member| Some((member.name.strip_prefix(folder)?, &member.data)));
    let members: HashMap<&str, &Data> = members.collect();
    let pickled = Data::Inline(context.files.header(members["data.pkl"])?);
    let pickle = pickle::read(&mut Cursor::new(context.files, &pickled))?;
    let big_endian =
        members.get("byteorder").is_some_and(|data| context.files.head(data, 3).is_ok_and(|order| order == b"big"));
    let find = |key: &str| match members.get(format!("data/{key}").as_str()) {
        Some(&data) => Ok(data.clone()),
        None if archive.truncated => Ok(Data::Absent { why: Absence::CutOff, size: u64::MAX }),
        None => Err(damaged(format!("the storage {key} is not in the archive"))),
    };
    torch_objects::index(context, &pickle, Storages { big_endian, find: &find })
}

pub fn read_legacy(context: &mut Context, file: &Data) -> Result<Index> {
    let mut cursor = Cursor::new(context.files, file);
    let magic = pickle::read(&mut cursor)?;
    if !matches!(magic.get(magic.root), Object::Int(LEGACY_MAGIC)) {
        return Err(unsupported("it is a Python pickle that torch.save did not write"));
    }
    let mut next = || pickle::read(&mut cursor);
    let (_version, _system, content, keys) = (next()?, next()?, next()?, next()?);
    let described = content.ids().filter_map(|id| Storage::parse(&content, id));
    let sizes: HashMap<String, u64> = described.map(|storage| (storage.key.clone(), storage.bytes())).collect();

    let (mut storages, mut offset) = (HashMap::new(), cursor.position());
    for &key in keys.items(keys.root) {
        let key = key_text(&keys, key).unwrap_or_default();
        let size = *sizes.get(&key).ok_or_else(|| damaged("it lists a storage that nothing uses"))?;
        limits::check(size.max(offset), limits::ELEMENTS * 16, "the size of its storages")?;
        // Each follows its element count, which the pickle has already given.
        storages.insert(key, file.part(offset + 8, size));
        offset += 8 + size;
    }
    let find =
        |key: &str| storages.get(key).cloned().ok_or_else(|| damaged(format!("the storage {key} is not in the file")));
    torch_objects::index(context, &content, Storages { big_endian: false, find: &find })
}
