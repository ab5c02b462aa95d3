//! Puts the bodies of functions in place of the nodes that call them.

use std::collections::BTreeMap;

use super::proto::{self, Attribute, AttributeEntry, Function};

/// Of nodes and their inputs.
const MAX_SIZE: usize = 2_000_000;
/// Of a node's name. It also bounds how deeply functions can call each other.
const MAX_NAME: usize = 1024;
/// Our stand-in for one output of an If. It takes the condition, and that output of each branch.
pub const CHOICE: &str = "Choice";
/// Outputs that a function's body calls by name, and that are not their node's first.
const LATER_OUTPUTS: [(&str, usize); 8] = [
    ("batch_mean", 1),
    ("batch_variance", 2),
    ("reserve_space_1", 3),
    ("reserve_space_2", 4),
    ("reserve_space_3", 5),
    ("backprop", 1),
    ("indices", 1),
    ("argmax", 1),
];

#[derive(Clone)]
pub struct Operation<'a> {
    pub name: String,
    pub op: &'a str,
    /// As `node`, `node:output`, or `^node` for one that only has to run first.
    pub inputs: Vec<String>,
    pub attributes: &'a [AttributeEntry],
}

pub fn attribute<'a>(attributes: &'a [AttributeEntry], name: &str) -> Option<&'a Attribute> {
    attributes.iter().take(64).find(|entry| entry.key == name).map(|entry| &entry.value)
}

/// `None` if that makes too large a graph.
pub fn operations(graph: &proto::Graph) -> Option<Vec<Operation<'_>>> {
    let mut functions = BTreeMap::new();
    functions.extend(graph.library.function.iter().map(|function| (&function.signature.name[..], function)));
    let mut all: Vec<Operation> =
        graph.node.iter().map(|node| operation(node, node.name.clone(), node.input.clone())).collect();
    let mut size = 0;
    let mut next = 0;
    while let Some(call) = all.get(next).cloned() {
        size += 1 + call.inputs.len() + call.inputs.iter().map(String::len).sum::<usize>() / 64;
        if size.max(all.len()) > MAX_SIZE || call.name.len() > MAX_NAME {
            return None;
        }
        let called = |name: &str| functions.get(&attribute(call.attributes, name)?.func.as_ref()?.name[..]).copied();
        let outputs = match (call.op, called("f"), called("then_branch").zip(called("else_branch"))) {
            ("PartitionedCall" | "StatefulPartitionedCall", Some(body), _) => {
                Some(expand(body, &call.name, &call.inputs, &mut all))
            }
            ("If" | "StatelessIf", _, Some(branches)) if !call.inputs.is_empty() => {
                Some(expand_branches(&call, branches, &mut all))
            }
            _ => None,
        };
        if let Some(inputs) = outputs {
            all[next] = Operation { op: "IdentityN", inputs, ..call };
        }
        next += 1;
    }
    Some(all)
}

fn operation(node: &proto::Node, name: String, inputs: Vec<String>) -> Operation<'_> {
    Operation { name, op: &node.op, inputs, attributes: &node.attr }
}

fn expand_branches<'a>(
    call: &Operation,
    (then, otherwise): (&'a Function, &'a Function),
    all: &mut Vec<Operation<'a>>,
) -> Vec<String> {
    let then = expand(then, &format!("{}/then", call.name), &call.inputs[1..], all);
    let otherwise = expand(otherwise, &format!("{}/else", call.name), &call.inputs[1..], all);
    let mut outputs = Vec::new();
    for (index, (then, otherwise)) in then.into_iter().zip(otherwise).enumerate() {
        let name = format!("{}/output_{index}", call.name);
        outputs.push(name.clone());
        all.push(Operation {
            name,
            op: CHOICE,
            inputs: vec![call.inputs[0].clone(), then, otherwise],
            attributes: &[],
        });
    }
    outputs
}

/// Adds the function's nodes under `scope`, and gives the names of its outputs.
fn expand<'a>(function: &'a Function, scope: &str, arguments: &[String], all: &mut Vec<Operation<'a>>) -> Vec<String> {
    let mut given = BTreeMap::new();
    given.extend(function.signature.input_arg.iter().map(|parameter| &parameter.name[..]).zip(arguments));
    let renamed = |input: &str| match input.split(':').collect::<Vec<_>>()[..] {
        [node, output, index] => {
            let first = LATER_OUTPUTS.iter().find(|(name, _)| *name == output).map_or(0, |&(_, first)| first);
            format!("{scope}/{node}:{}", first + usize::from(index.parse::<u16>().unwrap_or(0)))
        }
        _ => given.get(input).map_or_else(String::new, |argument| argument.to_string()),
    };
    for node in &function.node_def {
        let inputs = node.input.iter().filter(|input| !input.starts_with('^')).map(|input| renamed(input)).collect();
        all.push(operation(node, format!("{scope}/{}", node.name), inputs));
    }
    let mut returned = BTreeMap::new();
    returned.extend(function.ret.iter().map(|output| (&output.key[..], &output.value[..])));
    let outputs = function.signature.output_arg.iter();
    outputs.map(|output| renamed(returned.get(&output.name[..]).unwrap_or(&""))).collect()
}
