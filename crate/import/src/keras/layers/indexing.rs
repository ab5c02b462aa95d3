//! Python's indexing of a tensor, as in `x[:, -1, :4]`, and splitting.

use serde_json::Value;
use weightroom_graph::layers::{Slice, Take};
use weightroom_graph::{Fault, Kind};

use super::operators::{operand, setting};
use crate::keras::config::{Dialect, abridged, integer, integers};
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Call, Translator};

/// What an index does to one axis.
#[derive(Clone, PartialEq)]
enum Index {
    Position(i32),
    Range { start: Option<i32>, end: Option<i32>, step: Option<i32> },
    NewAxis,
    Ellipsis,
}

const ALL: Index = Index::Range { start: None, end: None, step: None };

fn index(value: &Value) -> Result<Index, Fault> {
    let bound = |key: &str| integer(&value[key]);
    match value {
        Value::Null => Some(Index::NewAxis),
        Value::String(text) if text == "..." => Some(Index::Ellipsis),
        Value::Object(fields) if fields.contains_key("stop") => {
            Some(Index::Range { start: bound("start"), end: bound("stop"), step: bound("step") })
        }
        _ => integer(value).map(Index::Position),
    }
    .ok_or_else(|| format!("has the index {}, which is not supported", abridged(value)))
}

/// One index for each axis of one example, and one for each new axis.
fn indices(key: &Value, rank: usize) -> Result<Vec<Index>, Fault> {
    let items = key.as_array().map_or(std::slice::from_ref(key), Vec::as_slice);
    let mut indices: Vec<Index> = items.iter().map(index).collect::<Result<_, _>>()?;
    let given = indices.iter().filter(|index| !matches!(index, Index::NewAxis | Index::Ellipsis)).count();
    let rest = vec![ALL; (rank + 1).checked_sub(given).ok_or("has more indices than its input has axes")?];
    match indices.iter().position(|index| *index == Index::Ellipsis) {
        Some(position) => drop(indices.splice(position..=position, rest)),
        None => indices.extend(rest),
    }
    match indices.split_first() {
        Some((&ALL, example)) if !example.contains(&Index::Ellipsis) => Ok(example.to_vec()),
        _ => Err("picks among the examples of a batch".into()),
    }
}

fn slice(to: &mut Translator, input: &Tensor, axis: usize, range: Slice) -> Translated {
    let input = if input.flattened.is_some() { to.as_in_keras(input)? } else { input.clone() };
    let place = to.step(Kind::Slice(Slice { axis: input.our_axis(axis) as i32, ..range }), &[input.place])?;
    Ok(to.tensor_in(place, &input.order))
}

pub fn get_item(to: &mut Translator, call: &Call) -> Translated {
    let mut value = operand(call)?;
    let mut axis = 0;
    for index in indices(setting(call, &["slice_spec", "key"], 1), value.rank())? {
        match index {
            Index::Position(position) => {
                let take = Take { axis: axis as i32, positions: vec![position], drop_axis: Some(true) };
                value = to.apply(Kind::Take(take), &[&value])?;
                continue;
            }
            ALL | Index::Ellipsis => {}
            Index::Range { start, end, step } => value = slice(to, &value, axis, Slice { axis: 0, start, end, step })?,
            Index::NewAxis => {
                let mut shape = value.shape.clone();
                shape.insert(axis, 1);
                value = to.reshape(&value, &shape)?;
            }
        }
        axis += 1;
    }
    Ok(value)
}

/// Into equal parts, or else at the listed positions in Keras 3, and into the listed sizes in TensorFlow.
pub fn split(to: &mut Translator, call: &Call) -> Result<Vec<Tensor>, Fault> {
    let input = operand(call)?;
    let axis = input.axis(integer(setting(call, &["axis"], 2)).unwrap_or(0))?;
    let length = input.shape[axis] as i32;
    let sections = setting(call, &["indices_or_sections", "num_or_size_splits"], 1);
    let listed = integers(sections).filter(|numbers| numbers.iter().all(|number| (1..=length).contains(number)));
    let ends: Vec<i32> = match (listed.as_deref(), sections.is_array()) {
        (Some(&[parts]), false) if length % parts == 0 => (1..=parts).map(|part| part * (length / parts)).collect(),
        (Some(positions), true) if to.dialect == Dialect::Keras3 => [positions, &[length]].concat(),
        (Some(sizes), true) => {
            let end = |total: &mut i32, size: &i32| {
                *total = total.saturating_add(*size);
                Some(*total)
            };
            sizes.iter().scan(0, end).collect()
        }
        _ => return Err(format!("splits into {}, which is not supported", abridged(sections))),
    };
    let starts = [0].into_iter().chain(ends.iter().copied());
    let part =
        |(start, &end)| slice(to, &input, axis, Slice { axis: 0, start: Some(start), end: Some(end), step: None });
    starts.zip(&ends).map(part).collect()
}
