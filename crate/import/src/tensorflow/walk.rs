//! Follows the nodes that one output of a graph needs.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use super::call::Call;
use super::graph::{Graph, Node, Port};
use super::layers;
use super::operators::OPERATORS;
use super::patterns::Pattern;
use super::proto::dtype;
use super::training::Training;
use crate::trace::{Element, Learning, Trace, Traced, Value, guess_learning};

/// What following one node counts for, against the walk's budget.
const NODE_WORK: usize = 256;
const LOOPING: [&str; 8] = ["While", "StatelessWhile", "Enter", "Exit", "NextIteration", "LoopCond", "Merge", "Switch"];

pub struct Walker<'a> {
    graph: &'a Graph<'a>,
    training: &'a Training<'a>,
    /// In running order, each with the layer that ends there.
    nodes: BTreeMap<usize, Option<Pattern>>,
    /// The tensors that would be fed. The first is the model's input.
    pub feeds: Vec<Port>,
    output: Port,
}

fn gives_examples(node: &Node) -> bool {
    node.is_feed() && node.number.is_none()
}

impl<'a> Walker<'a> {
    pub fn new(graph: &'a Graph<'a>, training: &'a Training<'a>, output: Port) -> Self {
        let mut nodes = BTreeMap::new();
        let mut feeds = BTreeSet::new();
        let mut pending = vec![output];
        while let Some(port) = pending.pop() {
            let node = graph.at(port);
            if gives_examples(node) {
                feeds.insert((!node.uses_examples, port));
            } else if let Entry::Vacant(entry) = nodes.entry(port.node) {
                let pattern = Pattern::at(graph, training, port.node);
                match &pattern {
                    Some(pattern) => pending.extend(pattern.inputs()),
                    None if !node.is_feed() => pending.extend(&node.inputs),
                    None => {}
                }
                entry.insert(pattern);
            }
        }
        Self { graph, training, nodes, feeds: feeds.into_iter().map(|(_, port)| port).collect(), output }
    }

    pub fn walk(&self, trace: &mut Trace, example: Value) -> Option<Value> {
        let (&main, others) = self.feeds.split_first()?;
        let input = self.graph.at(main);
        for &other in others {
            let fault = format!(
                "is a second input, beside \"{}\", and only models with one can be trained",
                self.graph.name(main)
            );
            trace.obstruct(&self.graph.name(other), fault.into());
        }
        // A tensor that an obstacle keeps us from is absent.
        let mut values = BTreeMap::new();
        match dtype(input.noted_type(main.output)) {
            Ok(_) => drop(values.insert(main, example)),
            Err(fault) => trace.obstruct(&input.name, fault),
        }
        for (&position, pattern) in &self.nodes {
            let node = &self.graph.nodes[position];
            if let Err(fault) = trace.spend(NODE_WORK + 8 * node.inputs.len()) {
                trace.obstruct(&node.name, fault);
                break;
            }
            trace.scope =
                node.name.rsplit_once('/').map_or("", |(scope, _)| scope).replace("StatefulPartitionedCall/", "");
            let outputs = self.node(trace, position, pattern.as_ref(), &values).unwrap_or_else(|fault| {
                // The many nodes of a loop are one obstacle.
                let loop_name =
                    node.name.find("while").map(|at| node.name[..at + "while".len()].trim_start_matches("gradients/"));
                match loop_name.or(LOOPING.contains(&node.op).then_some(&node.name)) {
                    Some(name) => trace.obstruct(name, "is a loop, or a branch that depends on the input".into()),
                    None => trace.obstruct(&node.name, fault),
                }
                Vec::from_iter(stand_in(trace, node, &values))
            });
            values.extend(
                outputs.into_iter().enumerate().map(|(output, value)| (Port { node: position, output }, value)),
            );
        }
        values.remove(&self.output)
    }

    /// Its outputs, or none if an earlier obstacle keeps us from an input.
    fn node(
        &self,
        trace: &mut Trace,
        position: usize,
        pattern: Option<&Pattern>,
        values: &BTreeMap<Port, Value>,
    ) -> Traced<Vec<Value>> {
        let node = &self.graph.nodes[position];
        if let Some(pattern) = pattern {
            if !pattern.inputs().iter().all(|input| values.contains_key(input)) {
                return Ok(Vec::new());
            }
            return Ok(vec![layers::pattern(trace, &node.name, pattern, &|port| values[&port].clone())?]);
        }
        if node.is_variable() || node.is_feed() || node.op == "Const" {
            return Ok(vec![self.leaf(trace, position)?]);
        }
        let Some((_, operator)) = OPERATORS.iter().find(|(names, _)| names.contains(&node.op)) else {
            return Err(format!("uses the operator {}, which cannot be trained here", node.op).into());
        };
        let Some(inputs) = node.inputs.iter().map(|input| values.get(input).cloned()).collect() else {
            return Ok(Vec::new());
        };
        let mut call = Call { trace, node, inputs, more: Vec::new() };
        let first = operator(&mut call)?;
        Ok([first].into_iter().chain(call.more).collect())
    }

    fn leaf(&self, trace: &mut Trace, position: usize) -> Traced {
        let node = &self.graph.nodes[position];
        let element = Element::of(dtype(node.noted_type(0))?);
        if let Some(number) = node.number.filter(|_| node.op != "Const") {
            return trace.cast(&number.into(), element);
        }
        if node.is_variable() {
            let index =
                self.training.position(self.graph, position).ok_or("is a variable that the checkpoint lacks")?;
            let value = trace.variable(index, self.training.learning(self.graph, position))?;
            let declared = node.attribute("shape").and_then(|shape| shape.shape.as_ref()?.lengths());
            if declared.is_some_and(|declared| {
                !declared.is_empty() && !declared.into_iter().eq(value.shape().into_iter().map(Some))
            }) {
                return Err("has another shape in the checkpoint than in the graph, or is split into parts".into());
            }
            return Ok(value);
        }
        let tensor = node.attribute("value").and_then(|value| value.tensor.as_ref());
        match (self.graph.holder(node), tensor) {
            (Some(index), _) if element == Element::Real => {
                let guess = guess_learning(&trace.source.variables[index]);
                let is_statistic = node.name.contains("moving_");
                trace.variable(
                    index,
                    if node.was_variable && !is_statistic && !trace.source.variables[index].shape.is_empty() {
                        Learning::Learns
                    } else {
                        guess
                    },
                )
            }
            (_, Some(tensor)) => Ok(tensor.constant(trace)?.into()),
            (Some(index), None) => {
                let value = trace.variable(index, Learning::Fixed)?;
                let value = trace.setting(&value)?.into();
                trace.cast(&value, element)
            }
            (None, None) => Err("has no values among the weights. Open all of the model's files together".into()),
        }
    }
}

/// An `unknown` layer for a node that cannot be followed, if the file notes its shape.
fn stand_in(trace: &mut Trace, node: &Node, values: &BTreeMap<Port, Value>) -> Option<Value> {
    let mut shape = node.noted_shape(0)?;
    *shape.first_mut()? = Some(trace.batch_size);
    let inputs: Vec<Value> = node.inputs.iter().filter_map(|input| values.get(input).cloned()).collect();
    trace.unknown(&node.name, node.op, &inputs, &shape.into_iter().collect::<Option<Vec<usize>>>()?).ok()
}
