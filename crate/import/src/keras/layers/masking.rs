//! The masks that mark the padding of a sequence, and travel with it from layer to layer.

use weightroom_graph::layers::{Reduce, Scale};
use weightroom_graph::{Fault, Kind};

use crate::draft::Place;
use crate::keras::config::Dialect;
use crate::keras::network::Argument;
use crate::keras::tensor::{Tensor, Translated, reshape};
use crate::keras::translator::{Call, Translator};

/// Swaps zeros and ones.
pub const NOT: Kind = Kind::Scale(Scale { factor: Some(-1.0), offset: Some(1.0) });

/// The mask that the call names, or else the one that came with `input`.
pub fn mask_of(to: &mut Translator, call: &Call, input: &Tensor) -> Result<Option<Place>, Fault> {
    named_mask(to, call, "mask", input)
}

pub fn named_mask(to: &mut Translator, call: &Call, keyword: &str, input: &Tensor) -> Result<Option<Place>, Fault> {
    // Keras 3 may record that there was no mask. That holds unless a mask crosses the border of a nested model.
    let is_complete = to.dialect == Dialect::Keras3 && !to.has_nested;
    match call.arguments.keywords.get(keyword) {
        Some(Argument::Tensor(mask)) => Ok(Some(to.as_in_keras(mask)?.place)),
        Some(Argument::Plain(_)) if is_complete => Ok(None),
        _ => Ok(input.mask),
    }
}

/// The tensor's mask, with a last axis of length 1.
pub fn spread(to: &mut Translator, tensor: &Tensor) -> Translated {
    let mask = to.tensor(tensor.mask.ok_or("has no mask")?);
    to.apply(reshape(&[&mask.shape[..], &[1]].concat()), &[&mask])
}

/// Sets the masked steps to zero.
pub fn clear_masked(to: &mut Translator, tensor: Tensor) -> Translated {
    let Some(mask) = tensor.mask else { return Ok(tensor) };
    let weights = spread(to, &tensor)?;
    Ok(to.zip(Kind::Multiply, &[tensor, weights])?.with_mask(Some(mask)))
}

pub fn masking(to: &mut Translator, call: &Call) -> Translated {
    let input = call.input()?;
    let padding = to.constant(&[], &[call.config.number("mask_value").unwrap_or(0.0)])?;
    let is_padding = to.apply(Kind::Equal, &[input, &padding])?;
    let differs = to.map(NOT, &is_padding)?;
    let mask = to.apply(Kind::ReduceMax(Reduce { axes: vec![-1], keep_axes: None }), &[&differs])?;
    clear_masked(to, input.clone().with_mask(Some(mask.place)))
}

/// The mask after a merge. Keras 2 keeps a step that every mask keeps. Keras 3 keeps one that any input keeps, and an
/// input without a mask keeps all.
pub fn merged_mask(to: &mut Translator, inputs: &[Tensor]) -> Result<Option<Place>, Fault> {
    let mut masks: Vec<Place> = inputs.iter().filter_map(|input| input.mask).collect();
    let is_keras3 = to.dialect == Dialect::Keras3;
    if is_keras3 && masks.len() < inputs.len() {
        return Ok(None);
    }
    masks.dedup();
    match masks[..] {
        [] | [_] => Ok(masks.pop()),
        _ => to.step(if is_keras3 { Kind::Maximum } else { Kind::Minimum }, &masks).map(Some),
    }
}

/// For a layer whose Keras version looks at the mask, where ours does not.
pub fn note_unused_mask(to: &mut Translator, call: &Call) {
    if call.inputs().iter().any(|input| input.mask.is_some()) || call.keyword("mask").is_some() {
        to.notes
            .add(call.config.name, "leaves out the steps that are masked as padding. Here it treats them as any other");
    }
}
