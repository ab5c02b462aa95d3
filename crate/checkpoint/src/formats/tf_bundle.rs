//! TensorFlow's bundle: an index table, and data files that it points into.

use std::collections::{BTreeMap, HashMap};

use weightroom_core::Result;
use weightroom_values::DType;
use weightroom_values::checksum::{self, Kind};

use super::slices::{Extents, assemble, place};
use super::tensorflow;
use super::tf_pairing::{self, Pairing};
use super::{keras_config, object_graph};
use crate::bytes::{Cursor, Data, Slice, TextLayout, strings};
use crate::containers::{protobuf, table};
use crate::errors::{damaged, unsupported};
use crate::index::{Index, Variable};
use crate::pile::{Context, Wanted, names};
use crate::{limits, roles, text};

mod header {
    pub const NUM_SHARDS: u64 = 1;
    pub const ENDIANNESS: u64 = 2;
    pub const BIG: u64 = 1;
}

mod entry {
    pub const DTYPE: u64 = 1;
    pub const SHAPE: u64 = 2;
    pub const SHARD_ID: u64 = 3;
    pub const OFFSET: u64 = 4;
    pub const SIZE: u64 = 5;
    pub const CRC32C: u64 = 6;
    pub const SLICES: u64 = 7;
}

#[derive(Default)]
struct Entry {
    dtype: u64,
    shape: Vec<u64>,
    shard: u64,
    offset: u64,
    size: u64,
    crc: u32,
    slices: Vec<Extents>,
}

impl Entry {
    fn parse(cursor: &mut Cursor, end: u64) -> Result<Self> {
        let mut entry = Self::default();
        protobuf::fields(cursor, end, &mut |cursor, field| {
            match field.number {
                entry::DTYPE => entry.dtype = field.value,
                entry::SHAPE => entry.shape = tensorflow::shape(cursor, field)?,
                entry::SHARD_ID => entry.shard = field.value,
                entry::OFFSET => entry.offset = field.value,
                entry::SIZE => entry.size = field.value,
                entry::CRC32C => entry.crc = checksum::unmask(field.value as u32),
                entry::SLICES => entry.slices.push(tensorflow::extents(cursor, field)?),
                _ => {}
            }
            limits::check(entry.slices.len() as u64, limits::SLICES, "the number of slices of one variable")
        })?;
        limits::check(entry.offset.max(entry.size), limits::ELEMENTS * 16, "a tensor's offset or size")?;
        Ok(entry)
    }

    fn data(&self, shard: &Data) -> Data {
        let stored = shard.part(self.offset, self.size);
        match tensorflow::dtype_numbered(self.dtype) {
            DType::String => stored.text(TextLayout::TensorFlow(self.crc)),
            DType::Opaque(_) => stored,
            _ => stored.checked(Kind::Castagnoli, self.crc),
        }
    }
}

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let (mut shard_count, mut entries, mut slices) = (None, Vec::new(), HashMap::new());
    table::entries(context.files, file, true, &mut |key, cursor, end| {
        match key.first() {
            None => protobuf::fields(cursor, end, &mut |_, field| match (field.number, field.value) {
                (header::ENDIANNESS, header::BIG) => Err(unsupported("it was written on a big-endian machine")),
                (header::NUM_SHARDS, count) => {
                    shard_count = Some(count);
                    Ok(())
                }
                _ => Ok(()),
            })?,
            Some(0) => drop(slices.insert(key.to_vec(), Entry::parse(cursor, end)?)),
            Some(_) => entries.push((text::lossy(key), Entry::parse(cursor, end)?)),
        }
        limits::check((entries.len() + slices.len()) as u64, limits::VARIABLES, "the number of variables")
    })?;
    let shard_count = shard_count.ok_or_else(|| damaged("it has no bundle header"))?;
    limits::check(shard_count, limits::SHARDS, "the number of data files")?;
    let stored = entries.iter().map(|(_, entry)| entry).filter(|entry| entry.slices.is_empty()).chain(slices.values());
    let shards = find_shards(context, shard_count, stored.collect())?;

    text::sort(&mut entries, |a, b| (a.1.shard, a.1.offset).cmp(&(b.1.shard, b.1.offset)));
    let mut index = Index::new("tf-bundle");
    for (name, entry) in entries {
        let dtype = tensorflow::dtype_numbered(entry.dtype);
        let parts = entry.slices.iter().map(|extents| {
            let part = slices.get(&slice_key(&name, extents));
            let part = part.filter(|part| part.dtype == entry.dtype && part.slices.is_empty());
            let part = part.ok_or_else(|| damaged(format!("a slice of {name} is not in its index")))?;
            let (start, shape) = place(extents, &entry.shape)?;
            Ok(Slice { start, shape, data: part.data(&shards[&part.shard]) })
        });
        let parts = parts.collect::<Result<Vec<_>>>()?;
        index.push(match parts.is_empty() {
            true => Variable::new(name, dtype, entry.shape.clone(), entry.data(&shards[&entry.shard]))?,
            false => assemble(name, dtype, entry.shape, parts)?,
        })?;
    }
    if let Err(error) = apply_graph(context, &mut index) {
        context.warn(error);
    }
    roles::from_names(&mut index.variables, true);
    index.from_saved_model = names::bundle_prefix(names::file_name(context.path())) == "variables";
    if index.from_saved_model {
        keras_config::find_in_saved_model(context, &mut index);
    }
    index.name = names::bundle_name(context.path());
    Ok(index)
}

/// The data files that hold anything, by number.
fn find_shards(context: &mut Context, count: u64, entries: Vec<&Entry>) -> Result<BTreeMap<u64, Data>> {
    let mut by_shard: BTreeMap<u64, Vec<&Entry>> = BTreeMap::new();
    entries.into_iter().for_each(|entry| by_shard.entry(entry.shard).or_default().push(entry));
    if by_shard.last_key_value().is_some_and(|(&last, _)| last >= count) {
        return Err(damaged("a variable lies in a data file that its header does not count"));
    }
    let prefix = names::bundle_prefix(names::file_name(context.path()));
    let mut shards = BTreeMap::new();
    for number in 0..count {
        let name = format!("{prefix}.data-{number:05}-of-{count:05}");
        let Some(entries) = by_shard.get(&number) else {
            context.claim_if_present(&name);
            continue;
        };
        shards.insert(number, find_shard(context, &name, entries));
    }
    Ok(shards)
}

/// Checksums tell the right file from one that only has the right name or size.
fn find_shard(context: &mut Context, name: &str, entries: &[&Entry]) -> Data {
    let files = context.files;
    let needed = entries.iter().map(|entry| entry.offset + entry.size).max().unwrap_or(0);
    let judge =
        |shard: &Data| tf_pairing::judge(files, entries.iter().map(|entry| entry.data(shard)), shard.size(), needed);
    let wanted = Wanted { size: Some(needed), fits: Some(&|shard| judge(shard) == Pairing::Proven) };
    let Some(item) = context.candidate(name, wanted).filter(|item| item.failed_download().is_none()) else {
        return context.companion(name, wanted);
    };
    let pairing = judge(&item.data);
    let size = item.data.size();
    if matches!(pairing, Pairing::Proven | Pairing::Plausible) {
        // A writer may align its tensors.
        if size > needed.next_multiple_of(64) {
            context.unlisted(&format!("the end of {name}"), size - needed);
        }
        return context.companion(name, wanted);
    }
    let index_name = names::file_name(context.path());
    let data_name = names::file_name(&item.path);
    context.claim(name, wanted);
    if pairing == Pairing::TooShort {
        context.report(&item.path, tf_pairing::too_short(index_name, size, needed));
        return item.data.clone();
    }
    context.warn(tf_pairing::mismatch(&pairing, index_name, data_name, size, needed));
    if pairing == Pairing::Wrong { Data::missing(name) } else { item.data.clone() }
}

fn apply_graph(context: &Context, index: &mut Index) -> Result<()> {
    let Ok(graph) = index.get(object_graph::KEY) else { return Ok(()) };
    if graph.dtype != DType::String || graph.count() != 1 || graph.damage().is_some() {
        return Ok(());
    }
    let mut strings = strings::read(context.files, &graph.data, 1)?;
    if strings.intact == Some(false) && !cfg!(fuzzing) {
        return Err(damaged("its object graph fails its checksum, so roles come from names alone"));
    }
    object_graph::apply(context.files, &Data::Inline(strings.items.remove(0)), &mut index.variables)
}

fn slice_key(name: &str, extents: &Extents) -> Vec<u8> {
    let mut key = [&[0], name.as_bytes(), &[0, 1]].concat();
    key.extend(if extents.is_empty() { vec![0] } else { vec![1, extents.len() as u8] });
    for number in extents.iter().flat_map(|&(start, length)| [start as i64, length.map_or(-1, |length| length as i64)])
    {
        // An order-preserving signed number: as many leading one bits as it has bytes.
        let bytes = (64 - number.max(0).leading_zeros() as usize) / 7 + 1;
        let encoded = i128::from(number) ^ (((1 << bytes) - 1) << (7 * bytes));
        key.extend(&encoded.to_be_bytes()[16 - bytes..]);
    }
    key
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slice_keys_use_order_preserving_numbers() {
        let key = slice_key("w", &vec![(63, Some(64)), (8192, None), (1 << 20, Some(8191))]);
        assert_eq!(key, b"\0w\0\x01\x01\x03\xbf\xc0\x40\xe0\x20\0\x7f\xf0\x10\0\0\xdf\xff");
    }
}
