//! GGUF, the format of llama.cpp.

use weightroom_core::Result;
use weightroom_values::{DType, Quantised, decode};

use crate::bytes::{Cursor, Data};
use crate::errors::{damaged, unsupported};
use crate::index::{Index, Variable};
use crate::pile::Context;
use crate::{limits, roles, text};

pub const MAGIC: &[u8] = b"GGUF";
const ITEMS_SHOWN: u64 = 16;

pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let (mut cursor, mut index) = (Cursor::new(context.files, file), Index::new("gguf"));
    cursor.skip(4)?;
    match cursor.number(4)? {
        2 | 3 => {}
        0x0200_0000 | 0x0300_0000 => return Err(unsupported("it is a big-endian GGUF file")),
        version => return Err(unsupported(format!("it has GGUF version {version}, not 2 or 3"))),
    }
    let (tensors, keys) = (cursor.number(8)?, cursor.number(8)?);
    limits::check(tensors.max(keys), limits::VARIABLES, "the number of tensors or metadata keys")?;
    for _ in 0..keys {
        let (key, kind) = (string(&mut cursor)?, cursor.number(4)?);
        index.metadata.insert(key, value(&mut cursor, kind, 0)?);
    }
    let mut listed = Vec::new();
    for _ in 0..tensors {
        let (name, rank) = (string(&mut cursor)?, cursor.number(4)?);
        limits::check(rank, limits::RANK, "a tensor's rank")?;
        let mut shape = (0..rank).map(|_| cursor.number(8)).collect::<Result<Vec<_>>>()?;
        shape.reverse();
        listed.push((name, shape, dtype(cursor.number(4)? as u32), cursor.number(8)?));
    }
    let alignment = index.metadata.get("general.alignment").map_or(Some(32), |text| text.parse::<u32>().ok());
    let alignment =
        alignment.filter(|&alignment| alignment > 0).ok_or_else(|| damaged("its alignment is not valid"))?;
    let body = file.after(cursor.position().next_multiple_of(alignment.into()));

    let mut offsets: Vec<u64> = listed.iter().map(|tensor| tensor.3).collect();
    text::sort(&mut offsets, u64::cmp);
    for (name, shape, dtype, offset) in listed {
        let size = match (dtype.bytes(Variable::count_of(&shape)?), dtype) {
            (Some(size), _) => size,
            (None, DType::Opaque(_)) => {
                let next = offsets.get(offsets.partition_point(|&other| other <= offset));
                next.map_or(body.size(), |&next| next.min(body.size())).saturating_sub(offset)
            }
            (None, _) => return Err(damaged(format!("{name} does not fill whole {dtype} blocks"))),
        };
        index.push(Variable::new(name, dtype, shape, body.part(offset, size))?)?;
    }
    let padded = |variable: &Variable| variable.data.size().saturating_add(u64::from(alignment) - 1);
    let used = index.variables.iter().map(padded).fold(0, u64::saturating_add);
    context.unlisted("space between or after its tensors", body.size().saturating_sub(used));
    roles::from_names(&mut index.variables, false);
    Ok(index)
}

fn dtype(number: u32) -> DType {
    match number {
        0 => DType::F32,
        1 => DType::F16,
        24 => DType::I8,
        25 => DType::I16,
        26 => DType::I32,
        27 => DType::I64,
        28 => DType::F64,
        30 => DType::Bf16,
        _ => Quantised::numbered(number).map_or_else(|| DType::opaque(&format!("ggml_{number}")), DType::Quantised),
    }
}

fn string(cursor: &mut Cursor) -> Result<String> {
    let length = cursor.number(8)?;
    limits::check(cursor.position().saturating_add(length), limits::HEADER_BYTES, "the size of its header")?;
    cursor.text(length)
}

fn scalar_type(kind: u64) -> Option<DType> {
    use DType::*;
    let types = [U8, I8, U16, I16, U32, I32, F32, Bool, String, String, U64, I64, F64];
    types.get(kind as usize).copied().filter(|dtype| *dtype != String)
}

/// A metadata value as text. Of a long array, such as a vocabulary, only the start.
fn value(cursor: &mut Cursor, kind: u64, depth: u64) -> Result<String> {
    limits::check(depth, limits::NESTING, "the nesting of its metadata")?;
    limits::check(cursor.position(), limits::HEADER_BYTES, "the size of its header")?;
    match (kind, scalar_type(kind)) {
        (_, Some(dtype)) => Ok(decode::text(dtype, cursor.take(dtype.width() as u64)?)),
        (8, _) => string(cursor),
        (9, _) => {
            let (kind, count) = (cursor.number(4)?, cursor.number(8)?);
            limits::check(count, limits::HEADER_BYTES, "the length of a metadata array")?;
            let shown = count.min(ITEMS_SHOWN);
            let mut items = (0..shown).map(|_| value(cursor, kind, depth + 1)).collect::<Result<Vec<_>>>()?;
            match scalar_type(kind) {
                Some(dtype) => cursor.skip((count - shown) * dtype.width() as u64)?,
                None => (shown..count).try_for_each(|_| value(cursor, kind, depth + 1).map(drop))?,
            }
            items.extend((count > shown).then(|| format!("... {} in all", text::grouped(count))));
            Ok(format!("[{}]", items.join(", ")))
        }
        _ => Err(damaged(format!("its metadata has the unknown type {kind}"))),
    }
}
