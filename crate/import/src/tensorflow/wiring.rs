//! A TensorFlow graph's nodes, to draw. Its outputs lie before the loss, which leaves out gradients and the optimizer.

use weightroom_core::Result;
use weightroom_core::state::Source;

use super::graph::{Graph, Node};
use super::{decode, inline};
use crate::drawing::{Operation, Wiring};

pub fn read(source: &Source) -> Result<Option<Wiring>> {
    let Some(meta) = source.descriptions.iter().find_map(decode).transpose()? else { return Ok(None) };
    let Some(operations) = inline::operations(&meta.graph_def) else { return Ok(None) };
    let graph = Graph::new(&operations, source);
    let operation = |node: &Node| {
        let variable = if node.is_variable() { graph.stored.get(&node.name[..]).copied() } else { graph.holder(node) };
        Operation {
            name: node.name.clone(),
            operator: node.op.into(),
            inputs: node.inputs.iter().map(|input| input.node).collect(),
            variables: variable.into_iter().filter(|_| node.uses_weights).collect(),
            is_input: node.is_feed() && node.uses_examples,
        }
    };
    let outputs = graph.outputs().iter().map(|output| output.port.node).collect();
    Ok(Some(Wiring { operations: graph.nodes.iter().map(operation).collect(), outputs }))
}
