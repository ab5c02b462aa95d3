//! The containers of `torch.save` and `torch.jit.save`: a zip, the folder that it unzips to, and before those a run of
//! pickles followed by the storages.

use std::collections::HashMap;

use weightroom_core::Result;

use super::torch_tensors::{Storage, Storages, key_text};
use super::{constants, torch_objects};
use crate::bytes::{Absence, Cursor, Data, Files};
use crate::containers::archive::Archive;
use crate::containers::pickle::{self, Object, Pickle};
use crate::containers::zip;
use crate::errors::{damaged, unsupported};
use crate::index::Index;
use crate::limits;
use crate::pile::{Context, Wanted, names};

/// The metadata key that says which of PyTorch's other savers wrote a file.
pub const CONTAINER: &str = "torch_container";

const LEGACY_MAGIC: i128 = 0x1950_a86a_20f9_469c_fc6c;
const CONTENT: &str = "data.pkl";
const CONSTANTS: &str = "constants.pkl";

/// Members that hold no values of the model.
pub fn is_bookkeeping(name: &str) -> bool {
    let files = ["version", "byteorder", ".format_version", ".storage_alignment", "bytecode.pkl", "traced_inputs.pkl"];
    let folders = [".data/", "code/", "traced_inputs/"];
    files.contains(&name) || folders.iter().any(|folder| name.starts_with(folder))
}

/// The folder that holds `data.pkl`, with its slash.
fn folder(archive: &Archive) -> Option<&str> {
    let mut folders = archive.names().filter_map(|name| name.strip_suffix(CONTENT));
    let folder = folders.find(|folder| folder.is_empty() || folder.find('/') == Some(folder.len() - 1))?;
    // Any project's folder may have a file of that name.
    let has_version = ["version", ".data/version"].iter().any(|name| archive.get(&format!("{folder}{name}")).is_some());
    (has_version || archive.truncated).then_some(folder)
}

pub fn is_archive(archive: &Archive) -> bool {
    folder(archive).is_some()
}

pub fn read_archive(context: &mut Context, archive: &Archive) -> Result<Index> {
    read_members(context, archive, folder(archive).unwrap_or_default(), "")
}

/// What `torch.save` wrote into a part of another file, with `name` before its names.
pub fn read_embedded(context: &mut Context, data: &Data, name: &str) -> Result<Index> {
    if let Some(absence) = data.absence() {
        return Err(absence.error());
    }
    if context.files.head(data, 4)? != zip::LOCAL {
        return Err(unsupported("a part of it is not as torch.save writes one"));
    }
    let archive = zip::read(context.files, data)?;
    let folder = folder(&archive).ok_or_else(|| damaged(format!("a part of it has no {CONTENT}")))?;
    read_members(context, &archive, folder, name)
}

fn read_pickle(files: &Files, member: &Data) -> Result<Pickle> {
    if files.intact(member, limits::HEADER_BYTES)? == Some(false) {
        return Err(damaged("its header fails its checksum"));
    }
    pickle::read(&mut Cursor::new(files, member))
}

fn read_members(context: &mut Context, archive: &Archive, folder: &str, name: &str) -> Result<Index> {
    let member = |name: &str| archive.get(&format!("{folder}{name}"));
    let storages_in = |inner: &str| {
        let prefix = format!("{folder}{inner}/");
        let members = archive.members.iter();
        let stored =
            members.filter_map(|member| Some((member.name.strip_prefix(&prefix)?.into(), member.data.clone())));
        let mut storages = Storages::new(stored.collect());
        storages.big_endian = is_big_endian(context.files, member("byteorder"));
        storages.absence = archive.truncated.then_some(Absence::CutOff);
        storages
    };
    let storages = storages_in("data");
    let constant_storages = storages_in("constants");

    let content = read_pickle(context.files, member(CONTENT).ok_or_else(|| damaged(format!("it has no {CONTENT}")))?)?;
    let mut index = torch_objects::index(context, &content, &storages, name)?;
    if let Some(constants) = member(CONSTANTS) {
        let constants = read_pickle(context.files, constants)?;
        add_constants(context, &constants, &constant_storages, &mut index)?;
        index.metadata.insert(CONTAINER.into(), "torchscript".into());
    }
    storages.report_unused(context);
    constant_storages.report_unused(context);
    for other in archive.members.iter().filter(|member| !names::is_hidden(&member.name)) {
        let name = other.name.strip_prefix(folder).unwrap_or(&other.name);
        if !is_read(name) && !is_bookkeeping(name) {
            context.unlisted(name, other.data.size());
        }
    }
    Ok(index)
}

fn is_read(name: &str) -> bool {
    [CONTENT, CONSTANTS].contains(&name) || name.starts_with("data/") || name.starts_with("constants/")
}

pub fn is_big_endian(files: &Files, byteorder: Option<&Data>) -> bool {
    byteorder.is_some_and(|data| files.head(data, 3).is_ok_and(|order| order == b"big"))
}

/// Freezing or tracing moves tensors into TorchScript's code, which calls them `CONSTANTS.c0` and so on.
fn add_constants(context: &mut Context, constants: &Pickle, storages: &Storages, index: &mut Index) -> Result<()> {
    for mut variable in torch_objects::index(context, constants, storages, "CONSTANTS")?.variables {
        variable.name = variable.name.replacen('.', ".c", 1);
        constants::add(context.files, index, variable)?;
    }
    Ok(())
}

/// `content` is the file being read, and its storages are files below its folder.
pub fn read_unzipped(context: &mut Context, content: &Pickle) -> Result<Index> {
    let is_whole = names::file_name(context.path()) == CONTENT && context.peek("version").is_some();
    let is_constants = names::file_name(context.path()) == CONSTANTS && context.peek(CONTENT).is_some();
    let keys: Vec<String> = content.ids().filter_map(|id| Some(Storage::parse(content, id)?.key)).collect();
    let mut index =
        if is_constants || (is_whole && keys.iter().all(|key| context.peek(&format!("data/{key}")).is_some())) {
            let archive = context.folder_as_archive(&|name| is_read(name) || is_bookkeeping(name));
            read_members(context, &archive, "", "")?
        } else {
            let mut stored = HashMap::new();
            for key in keys {
                // `torch.package` keeps the storages of all its pickles in one place.
                let packaged = format!("../.data/{key}.storage");
                let path = if context.peek(&packaged).is_some() { packaged } else { format!("data/{key}") };
                stored.entry(key).or_insert_with(|| context.companion(&path, Wanted::default()));
            }
            let mut storages = Storages::new(stored);
            storages.big_endian = is_big_endian(context.files, context.peek("byteorder"));
            torch_objects::index(context, content, &storages, "")?
        };
    index.name = names::folder_name(context.path()).into();
    Ok(index)
}

pub fn is_legacy_magic(first: &Pickle) -> bool {
    matches!(first.get(first.root), Object::Int(LEGACY_MAGIC))
}

/// From after the magic number.
pub fn read_legacy(context: &mut Context, cursor: &mut Cursor) -> Result<Index> {
    let (content, storages) = legacy_parts(cursor)?;
    let index = torch_objects::index(context, &content, &storages, "")?;
    storages.report_unused(context);
    context.unlisted("what follows its last storage", cursor.data.size() - cursor.position());
    Ok(index)
}

/// Reads from after the magic number, and leaves the cursor after the storages or at the end of the file.
pub fn legacy_parts(cursor: &mut Cursor) -> Result<(Pickle, Storages)> {
    let _version = pickle::read(cursor)?;
    let _system = pickle::read(cursor)?;
    let content = pickle::read(cursor)?;
    let keys = pickle::read(cursor)?;
    let described = content.ids().filter_map(|id| Storage::parse(&content, id));
    let sizes: HashMap<String, u64> = described.map(|storage| (storage.key.clone(), storage.bytes())).collect();

    let mut stored = HashMap::new();
    let mut offset = cursor.position();
    for &key in keys.items(keys.root) {
        let key = key_text(&keys, key).unwrap_or_default();
        let size = *sizes.get(&key).ok_or_else(|| damaged("it lists a storage that nothing uses"))?;
        limits::check(size.max(offset), limits::ELEMENTS * 16, "the size of its storages")?;
        // Each follows its element count, which the pickle has already given.
        stored.insert(key, cursor.data.part(offset + 8, size));
        offset += 8 + size;
    }
    cursor.seek(offset.min(cursor.data.size()))?;
    Ok((content, Storages::new(stored)))
}
