//! Layers that join branches. Shapes are broadcast as NumPy does it.

use super::activation::Along;
use super::exactly;
use crate::Fault;
use crate::builder::{Builder, Built};
use crate::function::Arithmetic;
use crate::graph::NodeId;

fn several(inputs: &[NodeId]) -> Result<&[NodeId], Fault> {
    if inputs.len() < 2 {
        return Err("joins two or more layers. Name them in its inputs.".into());
    }
    Ok(inputs)
}

pub(super) fn fold(to: &mut Builder, inputs: &[NodeId], arithmetic: Arithmetic) -> Built {
    let inputs = several(inputs)?;
    inputs[1..].iter().try_fold(inputs[0], |total, &input| to.zip(arithmetic, total, input))
}

pub(super) fn pair(to: &mut Builder, inputs: &[NodeId], arithmetic: Arithmetic) -> Built {
    let [left, right] = exactly(inputs)?;
    to.zip(arithmetic, left, right)
}

pub(super) fn average(to: &mut Builder, inputs: &[NodeId]) -> Built {
    let sum = fold(to, inputs, Arithmetic::Add)?;
    to.scale(sum, 1.0 / inputs.len() as f32)
}

pub(super) fn choose(to: &mut Builder, inputs: &[NodeId]) -> Built {
    let [condition, then, otherwise] = exactly(inputs)?;
    to.choose(condition, then, otherwise)
}

pub(super) fn concat(to: &mut Builder, inputs: &[NodeId], along: &Along) -> Built {
    let inputs = several(inputs)?;
    let axis = to.axis(inputs[0], along.axis.unwrap_or(0))?;
    to.concat(inputs, axis)
}

pub(super) fn matmul(to: &mut Builder, inputs: &[NodeId]) -> Built {
    let [left, right] = exactly(inputs)?;
    to.matmul(left, right)
}
