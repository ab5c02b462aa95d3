//! Layers that join branches.

use weightroom_graph::layers::{Along, Scale};
use weightroom_graph::{Fault, Kind};

use super::masking::{merged_mask, note_unused_mask};
use super::normalization::unit_length;
use crate::keras::config::Dialect;
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Call, Translator};

pub fn by_value(to: &mut Translator, call: &Call) -> Translated {
    let kind = match call.config.class {
        "Add" => Kind::Add,
        "Subtract" => Kind::Subtract,
        "Multiply" => Kind::Multiply,
        "Average" => Kind::Average,
        "Maximum" => Kind::Maximum,
        _ => Kind::Minimum,
    };
    if to.dialect == Dialect::Keras3 && matches!(kind, Kind::Multiply | Kind::Maximum | Kind::Minimum) {
        note_unused_mask(to, call);
    }
    let inputs = tensors_only(call)?;
    let mask = merged_mask(to, &inputs)?;
    let merged = if let [only] = &inputs[..] { only.clone() } else { to.zip(kind, &inputs)? };
    Ok(merged.with_mask(mask))
}

fn tensors_only(call: &Call) -> Result<Vec<Tensor>, Fault> {
    let leaves = call.arguments.positional.iter().flat_map(|argument| argument.leaves());
    let tensors: Option<Vec<Tensor>> = leaves.map(|leaf| leaf.tensor().cloned()).collect();
    tensors.ok_or_else(|| "takes a constant among its inputs, which is not supported".into())
}

pub fn scaled_sum(to: &mut Translator, call: &Call) -> Translated {
    let [first, second] = &call.inputs()[..] else { return Err("needs two inputs".into()) };
    let factor = call.config.number("scale").ok_or_else(|| call.config.unusable("scale"))?;
    let scaled = to.map(Kind::Scale(Scale { factor: Some(factor), offset: None }), second)?;
    to.zip(Kind::Add, &[first.clone(), scaled])
}

pub fn concatenate(to: &mut Translator, call: &Call) -> Translated {
    let [axis] = call.config.integers("axis")?[..] else { return Err(call.config.unusable("axis")) };
    let inputs = tensors_only(call)?;
    let joined = join(to, &inputs, axis)?;
    if inputs.iter().all(|input| input.mask.is_none()) {
        return Ok(joined);
    }
    let axis = joined.axis(axis)?;
    if axis + 1 == joined.rank() {
        return Ok(joined.with_mask(merged_mask(to, &inputs)?));
    }
    let mut masks = Vec::new();
    for input in &inputs {
        masks.push(match input.mask {
            Some(mask) => to.tensor(mask),
            None => to.constant(&input.shape[..input.rank() - 1], &[1.0])?,
        });
    }
    Ok(joined.with_mask(Some(join(to, &masks, axis as i32 + 1)?.place)))
}

/// `axis` counts the batch.
pub fn join(to: &mut Translator, inputs: &[Tensor], axis: i32) -> Translated {
    let first = inputs.first().ok_or("has no inputs")?;
    if inputs.len() == 1 {
        return Ok(first.clone());
    }
    let axis = first.axis(axis)?;
    inputs.iter().try_for_each(|input| input.expect_rank(first.rank()))?;
    let (places, order) = to.align(inputs)?;
    let ours = to.tensor_in(places[0], &order).our_axis(axis);
    let place = to.step(Kind::Concat(Along { axis: (ours != 0).then_some(ours as i32) }), &places)?;
    Ok(to.tensor_in(place, &order))
}

pub fn dot(to: &mut Translator, call: &Call) -> Translated {
    let [left, right] = &tensors_only(call)?[..] else { return Err("needs two inputs".into()) };
    let axes = match call.config.integers("axes")?[..] {
        [both] => [both, both],
        [first, second] => [first, second],
        _ => return Err(call.config.unusable("axes")),
    };
    let mut matrices = Vec::new();
    let mut shape = Vec::new();
    for (input, axis) in [left, right].into_iter().zip(axes) {
        let axis = input.axis(axis)?;
        let mut rows = if call.config.flag("normalize") { unit_length(to, input, &[axis])? } else { input.clone() };
        rows = match input.shape[..] {
            [length] => to.reshape(&rows, &[1, length])?,
            [_, _] if axis == 0 => transposed(&rows),
            [_, _] => rows,
            _ => return Err("multiplies values of more than two axes, which is not supported".into()),
        };
        if input.rank() == 2 {
            shape.push(rows.shape[0]);
        }
        matrices.push(rows);
    }
    let product = to.apply(Kind::Matmul, &[&matrices[0], &transposed(&matrices[1])])?;
    to.reshape(&product, if shape.is_empty() { &[1] } else { &shape })
}

/// Swaps the last two axes of a tensor that has at least two.
pub fn transposed(tensor: &Tensor) -> Tensor {
    let mut axes: Vec<usize> = (0..tensor.rank()).collect();
    axes.swap(tensor.rank() - 2, tensor.rank() - 1);
    tensor.permuted(&axes)
}
