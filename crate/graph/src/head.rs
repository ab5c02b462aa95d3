//! A model's head: the last layer that has variables, which decides how many outputs it gives.

use weightroom_core::Result;
use weightroom_core::shapes::count;

use crate::layers::Kind;
use crate::{Graph, Layer, Model, expand, invalid};

/// The position of the head. A norm or an activation with variables may come after it.
pub fn find(model: &Model) -> Option<usize> {
    model.layers.iter().rposition(|layer| width(&mut layer.kind.clone()).is_some())
}

fn width(kind: &mut Kind) -> Option<&mut usize> {
    match kind {
        Kind::Dense(dense) => Some(&mut dense.units),
        Kind::Conv1d(conv) | Kind::Conv2d(conv) | Kind::ConvTranspose1d(conv) | Kind::ConvTranspose2d(conv) => {
            Some(&mut conv.filters)
        }
        _ => None,
    }
}

/// Gives the head `outputs` units or filters and variables of its own, and returns its name. The caller must forget
/// the old values, which still fit if the width has not changed.
pub fn replace(model: &mut Model, outputs: usize) -> Result<String> {
    let no_head = || invalid("The model has no dense or convolution layer to replace. Add one at its end.");
    let position = find(model).ok_or_else(no_head)?;
    let before = expand(model)?;
    let name = model.layers[position].name.clone().unwrap_or_else(|| unused_name(model, "head"));
    let head = &mut model.layers[position];
    let old_width = std::mem::replace(width(&mut head.kind).ok_or_else(no_head)?, outputs);
    *head = Layer { name: Some(name.clone()), shares: None, tied: None, ..head.clone() };
    loosen_reshapes(&mut model.layers, &before, position, old_width);
    Ok(name)
}

/// A traced graph writes the old number of outputs into the reshapes that follow its head.
fn loosen_reshapes(layers: &mut [Layer], before: &Graph, head: usize, old_width: usize) {
    let head_values = count(&before.layers[head].output);
    for (layer, nodes) in layers.iter_mut().zip(&before.layers).skip(head + 1) {
        if let Kind::Reshape(reshape) = &mut layer.kind
            && count(&nodes.output) == head_values
            && !reshape.shape.contains(&-1)
            && let Some(length) = reshape.shape.iter_mut().rfind(|length| **length as usize == old_width)
        {
            *length = -1;
        }
    }
}

/// `stem`, with a number if a layer has that name.
pub fn unused_name(model: &Model, stem: &str) -> String {
    let numbered = (2..).map(|number| format!("{stem}{number}"));
    let is_free = |name: &String| model.layers.iter().all(|layer| layer.name() != Some(name));
    [stem.to_string()].into_iter().chain(numbered).find(is_free).expect("a free name")
}

/// Whether nothing but a change of shape follows the head.
pub fn is_last(model: &Model) -> bool {
    let only_moves = |layer: &Layer| matches!(layer.kind, Kind::Flatten | Kind::Reshape(_) | Kind::Permute(_));
    find(model).is_some_and(|head| model.layers[head + 1..].iter().all(only_moves))
}
