//! An ONNX graph's nodes, to draw. A branch or a loop is one node.

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::state::{DescriptionKind, Source};

use super::proto::Model;
use super::stored::Stored;
use super::walk;
use crate::drawing::{Operation, Wiring};
use crate::trace;

pub fn read(source: &Source) -> Result<Option<Wiring>> {
    let Some(description) = source.descriptions.iter().find(|it| it.kind == DescriptionKind::Onnx) else {
        return Ok(None);
    };
    let Model { graph, .. } = trace::decode(description)?;
    let stored = Stored::new(source, &graph);
    let mut operations = vec![Operation { is_input: true, ..Operation::default() }];
    // The operation that gives each tensor.
    let mut givers: BTreeMap<&str, usize> = BTreeMap::new();
    givers.extend(graph.input.iter().filter(|it| stored.position(&it.name).is_none()).map(|it| (&it.name[..], 0)));
    for tensor in &graph.initializer {
        givers.remove(&tensor.name[..]);
    }
    for node in &graph.node {
        let outputs: Vec<&str> = node.output.iter().map(String::as_str).collect();
        // With what its branches read from around them.
        let (_, names) = walk::needed(std::slice::from_ref(node), &outputs);
        let is_constant = node.op_type == "Constant";
        let held = names.iter().filter(|name| is_constant || !outputs.contains(name));
        let variables = held.filter_map(|name| stored.position(name));
        // With dots, as in the weights' names, so that both fall into the same blocks.
        let scope = walk::scope_of(node);
        operations.push(Operation {
            name: if scope.is_empty() { walk::label(node).into() } else { format!("{scope}.{}", node.op_type) },
            operator: node.op_type.clone(),
            inputs: names.iter().filter_map(|name| givers.get(name).copied()).collect(),
            variables: variables.filter(|&at| !is_constant || !source.variables[at].shape.is_empty()).collect(),
            is_input: false,
        });
        givers.extend(outputs.into_iter().filter(|name| !name.is_empty()).map(|name| (name, operations.len() - 1)));
    }
    let outputs = graph.output.iter().filter_map(|output| givers.get(&output.name[..]).copied()).collect();
    Ok(Some(Wiring { operations, outputs }))
}
