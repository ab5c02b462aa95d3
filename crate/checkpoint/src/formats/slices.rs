//! Variables that are stored in boxes, as TensorFlow's partitions and PyTorch's distributed chunks are.

use weightroom_core::Result;
use weightroom_values::DType;

use crate::bytes::{Data, Slice};
use crate::errors::damaged;
use crate::index::Variable;
use crate::limits;

/// For each axis a start and a length; no length means the whole axis.
pub type Extents = Vec<(u64, Option<u64>)>;

/// The corner and shape of a slice that lies within `whole`.
pub fn place(extents: &Extents, whole: &[u64]) -> Result<(Vec<u64>, Vec<u64>)> {
    let placed = extents.iter().zip(whole).map(|(&(start, length), &size)| {
        let length = length.unwrap_or(size);
        start.checked_add(length).filter(|&end| end <= size).map(|_| (start, length))
    });
    let placed: Option<(Vec<u64>, Vec<u64>)> = placed.collect();
    placed.filter(|_| extents.len() == whole.len()).ok_or_else(|| damaged("a slice lies outside its variable"))
}

/// A variable from slices that cover it exactly once.
pub fn assemble(name: String, dtype: DType, shape: Vec<u64>, mut slices: Vec<Slice>) -> Result<Variable> {
    limits::check(slices.len() as u64, limits::SLICES, "the number of slices of one variable")?;
    let count = |slice: &Slice| slice.shape.iter().product::<u64>();
    let overlap = |a: &Slice, b: &Slice| {
        let end = |slice: &Slice, axis: usize| slice.start[axis] + slice.shape[axis];
        (0..shape.len()).all(|axis| a.start[axis].max(b.start[axis]) < end(a, axis).min(end(b, axis)))
    };
    let whole = Variable::count_of(&shape)?;
    let disjoint = slices.iter().enumerate().all(|(at, a)| !slices[..at].iter().any(|b| overlap(a, b)));
    let sized = slices.iter().all(|slice| dtype.bytes(count(slice)).is_none_or(|bytes| bytes == slice.data.size()));
    if !disjoint || !sized || slices.iter().map(count).sum::<u64>() != whole {
        return Err(damaged(format!("the slices of {name} do not add up to it")));
    }
    let data = match slices.len() {
        1 => slices.remove(0).data,
        _ => Data::Sliced { width: dtype.width() as u8, shape: shape.clone(), slices },
    };
    Variable::new(name, dtype, shape, data)
}
