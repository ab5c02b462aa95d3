//! TensorFlow Lite's sparse tensors. Each axis, and each axis of a block, is a level that is dense or compressed.

use weightroom_core::{Error, Result};

use crate::bytes::gather::c_strides;
use crate::containers::flatbuffer::{Reader, Table};
use crate::errors::damaged;
use crate::limits;

mod sparsity {
    pub const TRAVERSAL_ORDER: u64 = 0;
    pub const BLOCK_MAP: u64 = 1;
    pub const DIM_METADATA: u64 = 2;
}

mod dimension {
    pub const FORMAT: u64 = 0;
    pub const DENSE_SIZE: u64 = 1;
    /// Each is a union: a field with its type, and then one with its value.
    pub const SEGMENTS: u64 = 2;
    pub const INDICES: u64 = 4;
}

const DENSE: u64 = 0;

fn malformed() -> Error {
    damaged("a sparse tensor in it is malformed")
}

/// Where each stored value lies in the flattened tensor. `shape` has passed the limits.
pub fn positions(reader: &mut Reader, table: Table, shape: &[u64]) -> Result<Vec<u64>> {
    let order = reader.numbers(table, sparsity::TRAVERSAL_ORDER, 4)?;
    let blocked_axes = reader.numbers(table, sparsity::BLOCK_MAP, 4)?;
    let levels = reader.tables(table, sparsity::DIM_METADATA)?;
    if order.len() != levels.len() || levels.len() != shape.len() + blocked_axes.len() || levels.len() > 2 * shape.len()
    {
        return Err(malformed());
    }
    // The axes of a block are numbered after the tensor's own. A step along a blocked axis passes a whole block.
    let mut strides = c_strides(shape);
    for (block_axis, axis) in (shape.len() as u64..).zip(blocked_axes) {
        let level = order.iter().position(|&traversed| traversed == block_axis).ok_or_else(malformed)?;
        let size = reader.number(levels[level], dimension::DENSE_SIZE, 4)?;
        let stride = strides.get_mut(axis as usize).ok_or_else(malformed)?;
        let within_block = *stride;
        *stride = stride.saturating_mul(size);
        strides.push(within_block);
    }
    let mut positions = vec![0];
    for (level, axis) in levels.into_iter().zip(order) {
        positions = descend(reader, level, &positions, *strides.get(axis as usize).ok_or_else(malformed)?)?;
    }
    Ok(positions)
}

fn descend(reader: &mut Reader, level: Table, parents: &[u64], stride: u64) -> Result<Vec<u64>> {
    let child = |parent: u64, index: u64| parent.saturating_add(index.saturating_mul(stride));
    if reader.number(level, dimension::FORMAT, 1)? == DENSE {
        let size = reader.number(level, dimension::DENSE_SIZE, 4)?;
        limits::check(parents.len() as u64 * size, limits::OBJECTS, "the number of values in a sparse tensor")?;
        reader.spend(parents.len() as u64 * size)?;
        return Ok(parents.iter().flat_map(|&parent| (0..size).map(move |index| child(parent, index))).collect());
    }
    let segments = index_vector(reader, level, dimension::SEGMENTS)?;
    let indices = index_vector(reader, level, dimension::INDICES)?;
    let mut children = Vec::new();
    for (&parent, segment) in parents.iter().zip(segments.windows(2)) {
        let own = indices.get(segment[0] as usize..segment[1] as usize).ok_or_else(malformed)?;
        children.extend(own.iter().map(|&index| child(parent, index)));
    }
    Ok(children)
}

fn index_vector(reader: &mut Reader, level: Table, field: u64) -> Result<Vec<u64>> {
    const VALUES: u64 = 0;
    let width = match reader.number(level, field, 1)? {
        1 => 4,
        2 => 2,
        3 => 1,
        _ => return Err(malformed()),
    };
    let vector = reader.table(level, field + 1)?.ok_or_else(malformed)?;
    reader.numbers(vector, VALUES, width)
}
