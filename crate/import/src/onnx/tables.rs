//! Operators that make constants, or that are followed only as far as exporters use them to build masks and sizes.

use weightroom_core::shapes::{count, strides};

use super::call::Call;
use crate::trace::{Constant, Element, Span, Traced, Value, check_shape, lengths, position};

pub fn constant(call: &mut Call) -> Traced {
    if let Some(tensor) = call.attribute("value").and_then(|value| value.t.as_ref()) {
        call.trace.spend(count(&tensor.shape()?))?;
        return Ok(tensor.constant()?.into());
    }
    let list = |values: Vec<f64>, element| Constant::new(vec![values.len()], values, element);
    let constant = if let Some(value) = call.attribute("value_float") {
        Constant::new(Vec::new(), vec![value.f.into()], Element::Real)
    } else if let Some(value) = call.attribute("value_int") {
        Constant::new(Vec::new(), vec![value.i as f64], Element::Whole)
    } else if let Some(value) = call.attribute("value_floats") {
        list(value.floats.iter().map(|&number| number.into()).collect(), Element::Real)
    } else if let Some(value) = call.attribute("value_ints") {
        list(value.ints.iter().map(|&number| number as f64).collect(), Element::Whole)
    } else {
        return Err("is a constant of text, or a sparse one".into());
    };
    call.trace.spend(constant.values.len())?;
    Ok(constant.into())
}

pub fn constant_of_shape(call: &mut Call) -> Traced {
    let shape = lengths(&call.required_integers(0, "shape")?)?;
    let value = match call.attribute("value").and_then(|value| value.t.as_ref()) {
        Some(tensor) => call.trace.reshape(&tensor.constant()?.into(), &[])?,
        None => 0.0.into(),
    };
    call.trace.expand(&value, &shape)
}

pub fn shape(call: &mut Call) -> Traced {
    let span = Span { start: Some(call.int("start", 0)), end: Some(call.int("end", i64::MAX)), step: 1 };
    call.trace.slice(&Constant::list(&call.input(0)?.shape()).into(), 0, span)
}

pub fn size(call: &mut Call) -> Traced {
    call.trace.reshape(&Constant::list(&[count(&call.input(0)?.shape())]).into(), &[])
}

pub fn triangle(call: &mut Call) -> Traced {
    let diagonal = call.number(1, "k", 0.0)?;
    let kept = if call.int("upper", 1) == 0 { f64::NEG_INFINITY..=diagonal } else { diagonal..=f64::INFINITY };
    call.trace.band(&call.input(0)?, kept)
}

fn fixed(call: &mut Call, index: usize) -> Traced<Constant> {
    let fault = || format!("uses {} on values that are not constants, which cannot be trained here", call.node.op_type);
    let constant = call.trace.constant(&call.input(index)?).ok_or_else(fault)?;
    call.trace.spend(constant.values.len())?;
    Ok(constant)
}

pub fn gather_elements(call: &mut Call) -> Traced {
    let (data, axis) = (fixed(call, 0)?, call.axis(0)?);
    // RoBERTa picks its token types from a row of zeros.
    if let Some(number) = data.uniform() {
        return call
            .trace
            .expand(&Constant::new(Vec::new(), vec![number], data.element).into(), &call.input(1)?.shape());
    }
    let indices = fixed(call, 1)?;
    let rank = data.shape.len();
    if indices.shape.len() != rank || (0..rank).any(|other| other != axis && indices.shape[other] > data.shape[other]) {
        return Err("has indices that do not fit its data".into());
    }
    let (data_strides, index_strides) = (strides(&data.shape), strides(&indices.shape));
    let mut values = Vec::new();
    for (at, index) in indices.integers().into_iter().enumerate() {
        let picked = position(index, data.shape[axis])?;
        let along =
            |other: usize| if other == axis { picked } else { at / index_strides[other] % indices.shape[other] };
        values.push(data.values[(0..rank).map(|other| along(other) * data_strides[other]).sum::<usize>()]);
    }
    Ok(Constant::new(indices.shape, values, data.element).into())
}

/// Which of the blocks of `data` each row of `indices` names, and how many leading axes a row covers.
fn blocks_named(data: &[usize], indices: &Constant) -> Traced<(Vec<usize>, usize)> {
    let depth = indices.shape.last().copied().filter(|depth| (1..=data.len()).contains(depth));
    let depth = depth.ok_or("has indices that do not fit its data")?;
    let block = |row: &[i64]| {
        row.iter().zip(data).try_fold(0, |block, (&index, &length)| Ok(block * length + position(index, length)?))
    };
    Ok((indices.integers().chunks(depth).map(block).collect::<Traced<_>>()?, depth))
}

pub fn gather_nd(call: &mut Call) -> Traced {
    let (data, indices) = (call.input(0)?, fixed(call, 1)?);
    if call.flag("batch_dims") {
        return call.refuse("option", "batch_dims");
    }
    let shape = data.shape();
    let (blocks, depth) = blocks_named(&shape, &indices)?;
    let rows = call.trace.reshape(&data, &[&[count(&shape[..depth])], &shape[depth..]].concat())?;
    let taken = call.trace.take(&rows, 0, &blocks)?;
    call.trace.reshape(&taken, &[&indices.shape[..indices.shape.len() - 1], &shape[depth..]].concat())
}

pub fn scatter_nd(call: &mut Call) -> Traced {
    let (data, indices, updates) = (fixed(call, 0)?, fixed(call, 1)?, fixed(call, 2)?);
    let reduction = call.text("reduction", "none");
    if reduction != "none" {
        return call.refuse("reduction", reduction);
    }
    let (blocks, depth) = blocks_named(&data.shape, &indices)?;
    let width = count(&data.shape[depth..]);
    check_shape(&[blocks.len(), width])?;
    if updates.values.len() != blocks.len() * width {
        return Err("has updates that do not fit its indices".into());
    }
    let mut values = data.values.to_vec();
    for (row, block) in blocks.into_iter().enumerate() {
        values[block * width..][..width].copy_from_slice(&updates.values[row * width..][..width]);
    }
    Ok(Value::from(Constant::new(data.shape, values, data.element)))
}
