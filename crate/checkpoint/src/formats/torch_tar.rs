//! PyTorch's first format: a tar of the storages, the tensors over them, and a pickle that names those tensors.

use std::collections::HashMap;

use weightroom_core::{Error, Result};
use weightroom_values::DType;

use super::torch_objects;
use super::torch_tensors::{Storage, Storages, View, dtype_named, key_text};
use crate::bytes::{Cursor, Data};
use crate::containers::archive::Archive;
use crate::containers::pickle;
use crate::errors::{damaged, incomplete};
use crate::index::Index;
use crate::limits;
use crate::pile::Context;

pub fn is_archive(archive: &Archive) -> bool {
    archive.names().next() == Some("sys_info")
        || ["pickle", "tensors", "storages"].iter().all(|name| archive.get(name).is_some())
}

fn malformed() -> Error {
    damaged("its list of storages or tensors is malformed")
}

pub fn read(context: &mut Context, archive: &Archive) -> Result<Index> {
    let member = |name: &str| archive.get(name).ok_or_else(|| incomplete(format!("its tar has no {name}")));
    let content = pickle::read(&mut Cursor::new(context.files, member("pickle")?))?;
    let (stored, described) = read_storages(&mut Cursor::new(context.files, member("storages")?))?;
    let mut storages = Storages::new(stored);
    storages.tensors = read_tensors(&mut Cursor::new(context.files, member("tensors")?), &described)?;
    let index = torch_objects::index(context, &content, &storages, "")?;
    storages.report_unused(context);
    Ok(index)
}

fn read_count(cursor: &mut Cursor) -> Result<u64> {
    let pickle = pickle::read(cursor)?;
    let count = pickle.count(pickle.root).ok_or_else(malformed)?;
    limits::check(count, limits::VARIABLES, "the number of variables").map(|()| count)
}

/// The bytes of each storage, and a description of each storage and of each view of one.
fn read_storages(cursor: &mut Cursor) -> Result<(HashMap<String, Data>, HashMap<String, Storage>)> {
    let mut stored = HashMap::new();
    let mut described = HashMap::new();
    for _ in 0..read_count(cursor)? {
        let header = pickle::read(cursor)?;
        let &[key, _device, class] = header.items(header.root) else { return Err(malformed()) };
        let key = key_text(&header, key).ok_or_else(malformed)?;
        let dtype: DType = dtype_named(&header, class).ok_or_else(malformed)?;
        let storage = Storage { key: key.clone(), dtype, count: cursor.number(8)?, skipped: 0 };
        stored.insert(key.clone(), cursor.pass_over(storage.bytes())?);
        described.insert(key, storage);
    }
    let views = pickle::read(cursor)?;
    for &view in views.items(views.root) {
        let &[key, root, offset, _count] = views.items(view) else { return Err(malformed()) };
        let root = key_text(&views, root).and_then(|root| described.get(&root)).ok_or_else(malformed)?;
        let view = Storage { skipped: views.count(offset).ok_or_else(malformed)?, ..root.clone() };
        described.insert(key_text(&views, key).ok_or_else(malformed)?, view);
    }
    Ok((stored, described))
}

fn read_tensors(cursor: &mut Cursor, storages: &HashMap<String, Storage>) -> Result<HashMap<String, View>> {
    let mut tensors = HashMap::new();
    for _ in 0..read_count(cursor)? {
        let header = pickle::read(cursor)?;
        let &[key, storage, _class] = header.items(header.root) else { return Err(malformed()) };
        let storage = key_text(&header, storage).and_then(|key| storages.get(&key)).ok_or_else(malformed)?;
        // Only the first four of these eight bytes were ever set.
        let rank = u64::from(cursor.number(8)? as u32);
        limits::check(rank, limits::RANK, "a tensor's rank")?;
        let mut numbers = || (0..rank).map(|_| cursor.number(8)).collect::<Result<Vec<u64>>>();
        let shape = numbers()?;
        let strides = numbers()?;
        let view = View { storage: storage.clone(), dtype: storage.dtype, offset: cursor.number(8)?, shape, strides };
        tensors.insert(key_text(&header, key).ok_or_else(malformed)?, view);
    }
    Ok(tensors)
}
