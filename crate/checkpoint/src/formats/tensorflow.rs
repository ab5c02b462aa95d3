//! What TensorFlow's two formats share: the table, dtype numbers, shapes and slices.

use std::ops::ControlFlow;

use weightroom_core::Result;
use weightroom_values::DType;

use super::repeated::Encoding;
use super::slices::Extents;
use super::{Sample, tf_bundle, tf_v1};
use crate::bytes::{Cursor, Data};
use crate::containers::protobuf::Field;
use crate::containers::table;
use crate::errors::damaged;
use crate::index::Index;
use crate::limits;
use crate::pile::Context;

const DTYPES: [(u64, DType); 16] = [
    (1, DType::F32),
    (2, DType::F64),
    (3, DType::I32),
    (4, DType::U8),
    (5, DType::I16),
    (6, DType::I8),
    (7, DType::String),
    (8, DType::C64),
    (9, DType::I64),
    (10, DType::Bool),
    (14, DType::Bf16),
    (17, DType::U16),
    (18, DType::C128),
    (19, DType::F16),
    (22, DType::U32),
    (23, DType::U64),
];

const SHAPE_DIM: u64 = 2;
const SLICE_EXTENT: u64 = 1;

/// The fields of a `TensorProto`.
pub mod tensor {
    pub const DTYPE: u64 = 1;
    pub const SHAPE: u64 = 2;
    pub const CONTENT: u64 = 4;
    pub const FLOAT_VAL: u64 = 5;
    pub const DOUBLE_VAL: u64 = 6;
    pub const INT_VAL: u64 = 7;
    pub const STRING_VAL: u64 = 8;
    pub const SCOMPLEX_VAL: u64 = 9;
    pub const INT64_VAL: u64 = 10;
    pub const BOOL_VAL: u64 = 11;
    pub const DCOMPLEX_VAL: u64 = 12;
    pub const HALF_VAL: u64 = 13;
    pub const UINT32_VAL: u64 = 16;
    pub const UINT64_VAL: u64 = 17;
    pub const FLOAT8_VAL: u64 = 18;
}

/// How a field of a `TensorProto` holds values, if it does.
pub fn encoding(field: u64) -> Option<Encoding> {
    use tensor::*;
    match field {
        CONTENT | FLOAT_VAL | DOUBLE_VAL | SCOMPLEX_VAL | DCOMPLEX_VAL | FLOAT8_VAL => Some(Encoding::Raw),
        INT_VAL | INT64_VAL | BOOL_VAL | HALF_VAL | UINT32_VAL | UINT64_VAL => Some(Encoding::Varints),
        STRING_VAL => Some(Encoding::Strings),
        _ => None,
    }
}

pub fn dtype_numbered(number: u64) -> DType {
    match number {
        // The quantised types are plain integers.
        11 => DType::I8,
        12 => DType::U8,
        13 => DType::I32,
        15 => DType::I16,
        16 => DType::U16,
        21 => DType::opaque("variant"),
        24 => DType::F8E5M2,
        25 => DType::F8E4M3,
        _ => DTYPES
            .iter()
            .find(|entry| entry.0 == number)
            .map_or_else(|| DType::opaque(&format!("tf_{number}")), |entry| entry.1),
    }
}

/// Only for the types that TensorFlow restores.
pub fn number_of(dtype: DType) -> Option<u64> {
    DTYPES.iter().find(|entry| entry.1 == dtype).map(|entry| entry.0)
}

pub fn recognises(file: &Sample) -> bool {
    let Sample { files, data, head, .. } = file;
    // Reaching the end of a large compressed member would mean inflating all of it.
    let can_reach_end = || data.size() < 16 << 20 || files.locate(data).is_ok_and(|span| span.is_some());
    starts_as_table(head) || (can_reach_end() && files.tail(data, 8).is_ok_and(|tail| tail == table::MAGIC))
}

/// The empty key and the start of a bundle's or a V1 file's header, which is all that a truncated table has.
fn starts_as_table(head: &[u8]) -> bool {
    let Some(rest) = head.strip_prefix(&[0, 0]) else { return false };
    let value = &rest[rest.iter().position(|&byte| byte < 0x80).map_or(rest.len(), |last| last + 1)..];
    let inner = value.iter().skip(1).position(|&byte| byte < 0x80).and_then(|last| value.get(last + 2..));
    matches!(
        (value.first(), inner),
        (Some(0x08), Some([0x1a, 0x02, 0x08, ..]))
            | (Some(0x0a), Some([0x0a, _, 0x0a, ..] | [0x0a, 0x80..=0xff, _, 0x0a, ..]))
    )
}

/// The value under the empty key tells the formats apart: in V1 its first field is a message.
pub fn read(context: &mut Context, file: &Data) -> Result<Index> {
    let mut is_v1 = None;
    table::entries_while(context.files, file, false, &mut |key, cursor, _| {
        is_v1 = Some(key.is_empty() && cursor.byte()? == 0x0a);
        Ok(ControlFlow::Break(()))
    })?;
    match is_v1 {
        Some(true) => tf_v1::read(context, file),
        Some(false) => tf_bundle::read(context, file),
        None => Err(damaged("its table is empty")),
    }
}

/// The first two numbers of each message in a repeated field.
fn axes(cursor: &mut Cursor, message: Field, number: u64) -> Result<Vec<[Option<u64>; 2]>> {
    let mut axes = Vec::new();
    message.fields(cursor, &mut |cursor, axis| {
        if axis.number == number {
            let mut numbers = [None; 2];
            axis.fields(cursor, &mut |_, field| {
                if let 1 | 2 = field.number {
                    numbers[field.number as usize - 1] = Some(field.value);
                }
                Ok(())
            })?;
            axes.push(numbers);
        }
        limits::check(axes.len() as u64, limits::RANK, "a tensor's rank")
    })?;
    Ok(axes)
}

pub fn shape(cursor: &mut Cursor, message: Field) -> Result<Vec<u64>> {
    Ok(axes(cursor, message, SHAPE_DIM)?.into_iter().map(|[size, _]| size.unwrap_or(0)).collect())
}

pub fn extents(cursor: &mut Cursor, message: Field) -> Result<Extents> {
    Ok(axes(cursor, message, SLICE_EXTENT)?.into_iter().map(|[start, length]| (start.unwrap_or(0), length)).collect())
}
