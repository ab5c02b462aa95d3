//! Operators that move values.

use weightroom_core::shapes::count;
use weightroom_graph::layers::Resize;
use weightroom_graph::resampling::{Alignment, Interpolation, PadMode};

use super::call::Call;
use crate::trace::{Blocks, Span, Traced, Value, check_shape, lengths, unless};

pub fn concat(call: &mut Call) -> Traced {
    let at = if call.node.op == "Concat" { 0 } else { call.inputs.len().saturating_sub(1) };
    let axis = call.number(at)? as i64;
    call.inputs.remove(at);
    call.trace.concat(&call.inputs, call.input(0)?.axis(axis)?)
}

pub fn pack(call: &mut Call) -> Traced {
    let axis = call.int("axis", 0);
    let parts = call.inputs.iter().map(|part| call.trace.unsqueeze(part, &[axis])).collect::<Traced<Vec<Value>>>()?;
    call.trace.concat(&parts, parts.first().ok_or("joins nothing")?.axis(axis)?)
}

pub fn unpack(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let axis = value.axis(call.int("axis", 0))?;
    call.trace.spend(value.shape()[axis].saturating_mul(16))?;
    let parts =
        (0..value.shape()[axis]).map(|index| call.trace.index(&value, axis, index as i64)).collect::<Traced<_>>()?;
    call.several(parts)
}

pub fn split(call: &mut Call) -> Traced {
    let is_even = call.node.op == "Split";
    let value = call.input(usize::from(is_even))?;
    let axis = value.axis(call.number(if is_even { 0 } else { 2 })? as i64)?;
    let length = value.shape()[axis] as i64;
    let parts = call.int("num_split", 1).clamp(1, 1 << 16);
    let mut sizes = if is_even { vec![length / parts; parts as usize] } else { call.integers(1)? };
    if let Some(open) = sizes.iter().position(|&size| size == -1) {
        sizes[open] = sizes.iter().fold(length - 1, |rest, &size| rest.saturating_sub(size));
    }
    let parts = call.trace.split(&value, axis, &lengths(&sizes)?)?;
    call.several(parts)
}

pub fn slice(call: &mut Call) -> Traced {
    let mut value = call.input(0)?;
    for (axis, (start, size)) in call.integers(1)?.into_iter().zip(call.integers(2)?).enumerate() {
        let span = Span { start: Some(start), end: (size >= 0).then(|| start.saturating_add(size)), step: 1 };
        value = call.trace.slice(&value, value.axis(axis as i64)?, span)?;
    }
    Ok(value)
}

/// Python's indexing. Each mask has a bit for each index.
pub fn strided_slice(call: &mut Call) -> Traced {
    let mut value = call.input(0)?;
    let (starts, ends, steps) = (call.integers(1)?, call.integers(2)?, call.integers(3)?);
    if starts.len() > 32 || ends.len() != starts.len() || steps.len() != starts.len() {
        return Err("has starts, ends and steps of different lengths".into());
    }
    let masks =
        ["begin_mask", "end_mask", "ellipsis_mask", "new_axis_mask", "shrink_axis_mask"].map(|name| call.int(name, 0));
    let flags = |index: usize| masks.map(|mask| mask >> index & 1 == 1);
    let mut axis = 0;
    for index in 0..starts.len() {
        let [has_no_start, has_no_end, is_ellipsis, is_new, is_single] = flags(index);
        if is_ellipsis {
            let later = (index + 1..starts.len()).filter(|&later| !flags(later)[3]).count();
            axis = value.rank().saturating_sub(later) as i64;
        } else if is_new {
            value = call.trace.unsqueeze(&value, &[axis])?;
            axis += 1;
        } else if is_single {
            value = call.trace.index(&value, value.axis(axis)?, starts[index])?;
        } else {
            let span = Span {
                start: (!has_no_start).then_some(starts[index]),
                end: (!has_no_end).then_some(ends[index]),
                step: steps[index],
            };
            value = call.trace.slice(&value, value.axis(axis)?, span)?;
            axis += 1;
        }
    }
    Ok(value)
}

pub fn reverse(call: &mut Call) -> Traced {
    let backwards = Span { start: None, end: None, step: -1 };
    call.axes(1)?.into_iter().try_fold(call.input(0)?, |value, axis| call.trace.slice(&value, axis, backwards))
}

pub fn gather(call: &mut Call) -> Traced {
    if call.int("batch_dims", 0) != 0 {
        return call.refuse("batch_dims");
    }
    let table = call.input(0)?;
    let axis = if call.inputs.len() > 2 { call.number(2)? as i64 } else { 0 };
    call.trace.gather(&table, &call.input(1)?, table.axis(axis)?)
}

pub fn band(call: &mut Call) -> Traced {
    let [below, above] =
        [call.number(1)?, call.number(2)?].map(|width| if width < 0.0 { f64::INFINITY } else { width });
    call.trace.band(&call.input(0)?, -below..=above)
}

pub fn pad(call: &mut Call) -> Traced {
    let amounts = call.integers(1)?;
    let fill = if call.inputs.len() > 2 { call.number(2)? } else { 0.0 };
    let mode = match call.text("mode") {
        "REFLECT" => PadMode::Reflect,
        "SYMMETRIC" => PadMode::Symmetric,
        _ => PadMode::Constant,
    };
    call.trace.pad(&call.input(0)?, amounts.as_chunks().0, mode, fill)
}

pub fn resize(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let (&[batch, _, _, channels], &[rows, columns]) = (&value.shape()[..], &call.sizes(1)?[..]) else {
        return Err("needs a batch of images and a size".into());
    };
    let alignment = match (call.flag("align_corners"), call.flag("half_pixel_centers")) {
        (true, _) => Alignment::Corners,
        (_, true) => Alignment::HalfPixel,
        _ => Alignment::Start,
    };
    let (interpolation, usual) = match (call.node.op, alignment) {
        ("ResizeBilinear", _) => (Some(Interpolation::Linear), Alignment::HalfPixel),
        (_, Alignment::Start) => (None, Alignment::Start),
        _ => (Some(Interpolation::ClosestLater), Alignment::HalfPixel),
    };
    let size = Some(vec![batch, rows, columns, channels]);
    call.trace.resize(&value, &Resize { scales: None, size, interpolation, alignment: unless(usual, alignment) })
}

pub fn trade_depth(call: &mut Call) -> Traced {
    let blocks = Blocks { size: lengths(&[call.int("block_size", 0)])?[0], channels_first: false };
    let spreads = call.node.op == "DepthToSpace";
    call.on_image(&call.input(0)?, &|trace, image| match spreads {
        true => trace.depth_to_space(image, blocks),
        false => trace.space_to_depth(image, blocks),
    })
}

/// The blocks of a dilated convolution, and the padding or cropping of every axis, with `sign` for which.
fn blocks_and_ends(call: &mut Call, sign: i64) -> Traced<(Vec<usize>, Vec<[i64; 2]>)> {
    let (blocks, ends) = (call.sizes(1)?, call.sizes(2)?);
    let rank = call.input(0)?.rank();
    check_shape(&blocks)?;
    if blocks.len() >= rank || blocks.contains(&0) || ends.len() != 2 * blocks.len() {
        return Err("has blocks that do not fit its input".into());
    }
    let mut amounts = vec![[0, 0]];
    amounts.extend(ends.as_chunks().0.iter().map(|ends: &[usize; 2]| ends.map(|end| sign * end as i64)));
    amounts.resize(rank, [0, 0]);
    Ok((blocks, amounts))
}

pub fn space_to_batch(call: &mut Call) -> Traced {
    let (blocks, amounts) = blocks_and_ends(call, 1)?;
    let padded = call.trace.pad(&call.input(0)?, &amounts, PadMode::Constant, 0.0)?;
    let (mut shape, axes) = (padded.shape(), blocks.len());
    let mut split = vec![shape[0]];
    for (length, &block) in shape[1..].iter_mut().zip(&blocks) {
        *length /= block;
        split.extend([*length, block]);
    }
    split.push(count(&shape[axes + 1..]));
    shape[0] = shape[0].saturating_mul(count(&blocks));
    let order: Vec<usize> =
        (1..=axes).map(|axis| 2 * axis).chain([0]).chain((0..=axes).map(|axis| 2 * axis + 1)).collect();
    let split = call.trace.reshape(&padded, &split)?;
    let moved = call.trace.transpose(&split, &order)?;
    call.trace.reshape(&moved, &shape)
}

pub fn batch_to_space(call: &mut Call) -> Traced {
    let (blocks, amounts) = blocks_and_ends(call, -1)?;
    let value = call.input(0)?;
    let (mut shape, axes) = (value.shape(), blocks.len());
    shape[0] /= count(&blocks);
    let split = call.trace.reshape(&value, &[&blocks[..], &shape[..=axes], &[count(&shape[axes + 1..])]].concat())?;
    let pairs = (0..axes).flat_map(|axis| [axes + 1 + axis, axis]);
    let moved = call.trace.transpose(&split, &Vec::from_iter([axes].into_iter().chain(pairs).chain([2 * axes + 1])))?;
    shape[1..].iter_mut().zip(&blocks).for_each(|(length, &block)| *length = length.saturating_mul(block));
    let joined = call.trace.reshape(&moved, &shape)?;
    call.trace.pad(&joined, &amounts, PadMode::Constant, 0.0)
}
