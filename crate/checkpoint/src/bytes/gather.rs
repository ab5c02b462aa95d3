//! Copies boxes of elements out of strided storage, with few reads and bounded memory.

use weightroom_core::Result;

use super::{CHUNK, Data, Files, Slice};
use crate::errors::damaged;

/// Skipping less than this is slower than reading through it.
const GAP: u64 = 512 << 10;

/// One axis of a box: its length, and its stride in elements at the source and at the target.
#[derive(Clone, Copy)]
pub struct Axis {
    pub count: u64,
    pub source: u64,
    pub target: u64,
}

pub fn c_strides(shape: &[u64]) -> Vec<u64> {
    (0..shape.len()).map(|axis| shape[axis + 1..].iter().product()).collect()
}

pub fn unravel(position: u64, shape: &[u64]) -> Vec<u64> {
    c_strides(shape).iter().zip(shape).map(|(stride, length)| position / stride.max(&1) % length.max(&1)).collect()
}

pub fn dot(index: &[u64], strides: &[u64]) -> u64 {
    index.iter().zip(strides).map(|(position, stride)| position * stride).sum()
}

/// Copies the box that starts at element `first` of `data` to the start of `out`.
pub fn gather(files: &Files, data: &Data, width: usize, first: u64, axes: &[Axis], out: &mut [u8]) -> Result<()> {
    if axes.iter().any(|axis| axis.count == 0) {
        return Ok(());
    }
    let mut axes: Vec<Axis> = axes.iter().copied().filter(|axis| axis.count > 1).collect();
    let bytes = |elements: u64| elements * width as u64;
    let extent = 1 + axes.iter().map(|axis| (axis.count - 1) * axis.source).sum::<u64>();
    if let Some(outer) = (0..axes.len()).max_by_key(|&axis| axes[axis].source) {
        let Axis { count, source, target } = axes[outer];
        let gap = source.saturating_sub(extent - (count - 1) * source);
        if bytes(extent) > CHUNK || bytes(gap) > GAP {
            let half = count / 2;
            axes[outer].count = half;
            gather(files, data, width, first, &axes, out)?;
            axes[outer].count = count - half;
            return gather(files, data, width, first + half * source, &axes, &mut out[bytes(half * target) as usize..]);
        }
    }
    copy(&files.bytes(data, bytes(first), bytes(extent))?, width, &axes, out);
    Ok(())
}

fn copy(source: &[u8], width: usize, axes: &[Axis], out: &mut [u8]) {
    let run = match axes {
        [] => width,
        [Axis { count, source: 1, target: 1 }] => width * *count as usize,
        [axis, inner @ ..] => {
            let (from, to) = (axis.source as usize * width, axis.target as usize * width);
            return (0..axis.count as usize)
                .for_each(|at| copy(&source[at * from..], width, inner, &mut out[at * to..]));
        }
    };
    out[..run].copy_from_slice(&source[..run]);
}

type VisitBox<'a> = dyn FnMut(&[u64], &[u64], &mut [u8]) -> Result<()> + 'a;

/// Cuts a range of a C-order tensor into boxes, and visits each with its corner, its shape and its part of `out`.
fn boxes(shape: &[u64], width: usize, offset: u64, mut out: &mut [u8], visit: &mut VisitBox) -> Result<()> {
    if width == 0 {
        return Err(damaged("strings were read as numbers"));
    }
    let (strides, mut position) = (c_strides(shape), offset / width as u64);
    while out.len() >= width {
        let (left, corner) = ((out.len() / width) as u64, unravel(position, shape));
        let mut counts = shape.to_vec();
        for axis in 0..shape.len() {
            if strides[axis] <= left && position.is_multiple_of(strides[axis]) {
                counts[axis] = (shape[axis] - corner[axis]).min(left / strides[axis]);
                break;
            }
            counts[axis] = 1;
        }
        let count: u64 = counts.iter().product();
        let (now, later) = out.split_at_mut(count as usize * width);
        visit(&corner, &counts, now)?;
        (position, out) = (position + count, later);
    }
    Ok(())
}

fn axes(counts: &[u64], sources: &[u64], targets: &[u64]) -> Vec<Axis> {
    (0..counts.len()).map(|axis| Axis { count: counts[axis], source: sources[axis], target: targets[axis] }).collect()
}

pub fn strided(
    files: &Files,
    data: &Data,
    width: usize,
    shape: &[u64],
    strides: &[u64],
    offset: u64,
    out: &mut [u8],
) -> Result<()> {
    let targets = c_strides(shape);
    boxes(shape, width, offset, out, &mut |corner, counts, out| {
        gather(files, data, width, dot(corner, strides), &axes(counts, strides, &targets), out)
    })
}

pub fn sliced(files: &Files, slices: &[Slice], width: usize, shape: &[u64], offset: u64, out: &mut [u8]) -> Result<()> {
    let targets = c_strides(shape);
    boxes(shape, width, offset, out, &mut |corner, counts, out| {
        for slice in slices {
            let (mut common, mut in_slice, mut in_box) = (Vec::new(), Vec::new(), Vec::new());
            for axis in 0..shape.len() {
                let from = corner[axis].max(slice.start[axis]);
                let to = (corner[axis] + counts[axis]).min(slice.start[axis] + slice.shape[axis]);
                common.push(to.saturating_sub(from));
                in_slice.push(from - slice.start[axis]);
                in_box.push(from - corner[axis]);
            }
            if !common.contains(&0) {
                let (sources, out) = (c_strides(&slice.shape), &mut out[dot(&in_box, &targets) as usize * width..]);
                gather(files, &slice.data, width, dot(&in_slice, &sources), &axes(&common, &sources, &targets), out)?;
            }
        }
        Ok(())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::bytes::Memory;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn any_range_of_any_view_reads_as_indexing_does(
            axes in prop::collection::vec((1..5u64, prop_oneof![0..7u64, Just(700_000), Just(3_000_000)]), 0..4),
            ends: [prop::sample::Index; 2],
        ) {
            let (shape, strides): (Vec<u64>, Vec<u64>) = axes.into_iter().unzip();
            let count = shape.iter().product::<u64>();
            let sources: Vec<usize> = (0..count).map(|at| dot(&unravel(at, &shape), &strides) as usize).collect();
            let mut storage = vec![0; sources.iter().max().unwrap() + 1];
            sources.iter().for_each(|&source| storage[source] = (source % 251) as u8 + 1);
            let expected: Vec<u8> = sources.iter().map(|&source| storage[source]).collect();
            let view = Data::Strided { of: Box::new(Data::Inline(storage)), width: 1, shape, strides };
            let [a, b] = ends.map(|end| end.index(count as usize + 1));
            let read = Memory::default().files().bytes(&view, a.min(b) as u64, a.abs_diff(b) as u64).unwrap();
            prop_assert_eq!(&read[..], &expected[a.min(b)..a.max(b)]);
        }
    }
}
