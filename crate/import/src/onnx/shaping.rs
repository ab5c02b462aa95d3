//! Operators that move values.

use weightroom_core::shapes::count;
use weightroom_graph::layers::Resize;
use weightroom_graph::resampling::{Alignment, Interpolation, PadMode};

use super::call::Call;
use crate::trace::{Blocks, Span, Traced, Value, lengths, unless};

fn axes_of(value: &Value, axes: Option<Vec<i64>>, default_count: usize) -> Traced<Vec<usize>> {
    axes.unwrap_or_else(|| (0..default_count as i64).collect()).into_iter().map(|axis| value.axis(axis)).collect()
}

pub fn reshape(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let mut wanted = call.required_integers(1, "shape")?;
    if !call.flag("allowzero") {
        for (length, old) in wanted.iter_mut().zip(value.shape()).filter(|(length, _)| **length == 0) {
            *length = old as i64;
        }
    }
    call.trace.reshape_to_fit(&value, &wanted)
}

pub fn flatten(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let shape = value.shape();
    let axis = if call.int("axis", 1) == shape.len() as i64 { shape.len() } else { call.axis(1)? };
    call.trace.reshape(&value, &[count(&shape[..axis]), count(&shape[axis..])])
}

pub fn squeeze(call: &mut Call) -> Traced {
    let axes = call.integers(1, "axes")?;
    call.trace.squeeze(&call.input(0)?, axes.as_deref())
}

pub fn unsqueeze(call: &mut Call) -> Traced {
    let axes = call.required_integers(1, "axes")?;
    call.trace.unsqueeze(&call.input(0)?, &axes)
}

pub fn transpose(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let order = call.sizes("perm")?.unwrap_or_else(|| (0..value.rank()).rev().collect());
    call.trace.transpose(&value, &order)
}

pub fn expand(call: &mut Call) -> Traced {
    let shape = lengths(&call.required_integers(1, "shape")?)?;
    call.trace.expand(&call.input(0)?, &shape)
}

pub fn tile(call: &mut Call) -> Traced {
    let repeats = lengths(&call.required_integers(1, "repeats")?)?;
    call.trace.tile(&call.input(0)?, &repeats)
}

pub fn slice(call: &mut Call) -> Traced {
    let mut value = call.input(0)?;
    let starts = call.required_integers(1, "starts")?;
    let ends = call.required_integers(2, "ends")?;
    let axes = axes_of(&value, call.integers(3, "axes")?, starts.len())?;
    let steps = call.integers(4, "steps")?.unwrap_or_else(|| vec![1; starts.len()]);
    if [ends.len(), axes.len(), steps.len()] != [starts.len(); 3] {
        return Err("has starts, ends, axes and steps of different lengths".into());
    }
    for (index, &axis) in axes.iter().enumerate() {
        value = call.trace.slice(
            &value,
            axis,
            Span { start: Some(starts[index]), end: Some(ends[index]), step: steps[index] },
        )?;
    }
    Ok(value)
}

pub fn split(call: &mut Call) -> Traced {
    let (value, axis) = (call.input(0)?, call.axis(0)?);
    let length = value.shape()[axis];
    let parts = call.node.output.len();
    call.attribute("num_outputs");
    let sizes = match call.integers(1, "split")? {
        Some(sizes) => lengths(&sizes)?,
        None => {
            let size = length.div_ceil(parts);
            (0..parts).map(|part| length.saturating_sub(part * size).min(size)).collect()
        }
    };
    let parts = call.trace.split(&value, axis, &sizes)?;
    call.several(parts)
}

/// Its outputs are the items of the sequence.
pub fn split_to_sequence(call: &mut Call) -> Traced {
    let (value, axis) = (call.input(0)?, call.axis(0)?);
    let length = value.shape()[axis];
    call.trace.spend(length)?;
    let drops_axis = call.int("keepdims", 1) == 0 && call.optional(1).is_none();
    let mut sizes = lengths(&call.integers(1, "split")?.unwrap_or_else(|| vec![1]))?;
    if let (&[size @ 1..=usize::MAX], 0) = (&sizes[..], call.optional(1).map_or(0, |sizes| sizes.rank())) {
        sizes = (0..length).step_by(size).map(|start| size.min(length - start)).collect();
    }
    let mut parts = call.trace.split(&value, axis, &sizes)?;
    if drops_axis {
        parts = parts.iter().map(|part| call.trace.squeeze(part, Some(&[axis as i64]))).collect::<Traced<_>>()?;
    }
    call.several(parts)
}

pub fn pad(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let pads = call.required_integers(1, "pads")?;
    let fill = call.number(2, "value", 0.0)?;
    let axes = axes_of(&value, call.integers(3, "axes")?, value.rank())?;
    if pads.len() != 2 * axes.len() {
        return Err("has padding that does not fit its input".into());
    }
    let mut amounts = vec![[0, 0]; value.rank()];
    for (index, &axis) in axes.iter().enumerate() {
        amounts[axis] = [pads[index], pads[axes.len() + index]];
    }
    let mode = match call.text("mode", "constant") {
        "constant" => PadMode::Constant,
        "reflect" => PadMode::Reflect,
        "edge" => PadMode::Edge,
        "wrap" => PadMode::Wrap,
        other => return call.refuse("mode", other),
    };
    call.trace.pad(&value, &amounts, mode, fill)
}

/// Also Upsample, which is Resize as it was before operator set 11.
pub fn resize(call: &mut Call) -> Traced {
    let value = call.input(0)?;
    let shape = value.shape();
    let is_old = call.opset < 11;
    let axes = axes_of(&value, call.attribute("axes").map(|axes| axes.ints.clone()), shape.len())?;
    let mut given = |index: usize| -> Traced<Option<Vec<f64>>> {
        let Some(operand) = call.optional(index).filter(|operand| count(&operand.shape()) > 0) else { return Ok(None) };
        let numbers = call.trace.setting(&operand)?.values;
        if numbers.len() == axes.len() {
            Ok(Some(numbers.to_vec()))
        } else {
            Err("needs a scale or a size for each axis".into())
        }
    };
    let mut scales = given(if is_old { 1 } else { 2 })?.map(|given| spread(vec![1.0; shape.len()], &axes, given));
    let sizes = given(3)?.map(|given| given.into_iter().map(|length| length as usize).collect());
    let size = sizes.map(|given| spread(shape.clone(), &axes, given));
    if let Some(attribute) = call.attribute("scales") {
        scales = Some(attribute.floats.iter().map(|&scale| scale.into()).collect());
    }

    let interpolation = match (
        call.text("mode", "nearest"),
        call.text("nearest_mode", if is_old { "floor" } else { "round_prefer_floor" }),
    ) {
        ("linear", _) => Interpolation::Linear,
        ("nearest", "floor") => Interpolation::Nearest,
        ("nearest", "ceil") => Interpolation::NearestAfter,
        ("nearest", "round_prefer_floor") => Interpolation::ClosestEarlier,
        ("nearest", "round_prefer_ceil") => Interpolation::ClosestLater,
        ("nearest", other) | (other, _) => return call.refuse("mode", other),
    };
    let exact_lengths: Vec<f64> = match (&scales, &size) {
        (Some(scales), None) => scales.iter().zip(&shape).map(|(scale, &length)| scale * length as f64).collect(),
        (None, Some(size)) => size.iter().map(|&length| length as f64).collect(),
        _ => return Err("needs either scales or sizes".into()),
    };
    let is_whole = exact_lengths.iter().all(|length| length.fract() == 0.0);
    let shrinks_to = |limit: f64| exact_lengths.iter().zip(&shape).any(|(&new, &old)| new < (old as f64).min(limit));
    let (interpolation, alignment) =
        match call.text("coordinate_transformation_mode", if is_old { "asymmetric" } else { "half_pixel" }) {
            "asymmetric" => (interpolation, Alignment::Start),
            "half_pixel" => (interpolation, Alignment::HalfPixel),
            "half_pixel_symmetric" if is_whole => (interpolation, Alignment::HalfPixel),
            "pytorch_half_pixel" if !shrinks_to(2.0) => (interpolation, Alignment::HalfPixel),
            "align_corners" if is_whole => (interpolation, Alignment::Corners),
            "tf_half_pixel_for_nn" if interpolation == Interpolation::Nearest => {
                (Interpolation::ClosestLater, Alignment::HalfPixel)
            }
            other => return call.refuse("coordinate transformation", other),
        };
    let policy = call.text("keep_aspect_ratio_policy", "stretch");
    if policy != "stretch" && size.is_some() {
        return call.refuse("aspect ratio policy", policy);
    }
    // Leaving out what lies outside is the same as repeating the edge, when there are only two taps.
    call.attribute("exclude_outside");
    if call.flag("antialias") && shrinks_to(f64::INFINITY) {
        return call.refuse("option", "antialias");
    }
    let usual = if interpolation == Interpolation::Nearest { Alignment::Start } else { Alignment::HalfPixel };
    let interpolation = unless(Interpolation::Nearest, interpolation);
    call.trace.resize(&value, &Resize { scales, size, interpolation, alignment: unless(usual, alignment) })
}

fn spread<T>(mut all: Vec<T>, axes: &[usize], given: Vec<T>) -> Vec<T> {
    for (&axis, number) in axes.iter().zip(given) {
        all[axis] = number;
    }
    all
}

fn blocks(call: &Call) -> Traced<Blocks> {
    Ok(Blocks { size: call.count("blocksize", 0)?, channels_first: call.text("mode", "DCR") == "CRD" })
}

pub fn depth_to_space(call: &mut Call) -> Traced {
    call.trace.depth_to_space(&call.input(0)?, blocks(call)?)
}

pub fn space_to_depth(call: &mut Call) -> Traced {
    call.trace.space_to_depth(&call.input(0)?, blocks(call)?)
}
