//! Follows a list of nodes: the main graph, a branch of an If, or the body of a function.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::call::Call;
use super::operators::OPERATORS;
use super::proto::{Attribute, Function, Graph, Model, Node, ValueInfo};
use super::stored::Stored;
use crate::trace::{Fault, Trace, Traced, Value, position};

/// Of functions and branches within each other.
const MAX_DEPTH: usize = 24;
/// What following one node counts for, against the walk's budget.
const NODE_WORK: usize = 256;

type Attributes<'a> = Vec<(&'a str, &'a Attribute)>;

/// The tensors that a list of nodes can name.
#[derive(Default)]
pub struct Scope<'a> {
    /// `None` for a tensor that an obstacle keeps us from.
    pub values: BTreeMap<&'a str, Option<Value>>,
    /// The items of each sequence. Among `values` it counts as out of reach, so that only SequenceAt can read it.
    sequences: BTreeMap<&'a str, Vec<Value>>,
    /// Those of the node that called the function.
    attributes: Attributes<'a>,
    depth: usize,
}

pub struct Walker<'a> {
    pub model: &'a Model,
    pub opset: i64,
    pub stored: Stored<'a>,
    /// The shapes that the file notes for its tensors.
    pub notes: BTreeMap<&'a str, &'a ValueInfo>,
}

/// The nodes that `outputs` are computed from, in order, and the names that they read.
pub fn needed<'a>(nodes: &'a [Node], outputs: &[&'a str]) -> (Vec<&'a Node>, BTreeSet<&'a str>) {
    fn add_inputs<'a>(node: &'a Node, names: &mut BTreeSet<&'a str>) {
        names.extend(node.input.iter().map(String::as_str).filter(|name| !name.is_empty()));
        for graph in node.attribute.iter().filter_map(|attribute| attribute.g.as_ref()) {
            graph.node.iter().for_each(|inner| add_inputs(inner, names));
            names.extend(graph.output.iter().map(|output| &output.name[..]));
        }
    }
    let mut names = BTreeSet::new();
    names.extend(outputs);
    let mut kept = Vec::new();
    for node in nodes.iter().rev() {
        if node.output.iter().any(|output| names.contains(&output[..])) {
            add_inputs(node, &mut names);
            kept.push(node);
        }
    }
    kept.reverse();
    (kept, names)
}

pub fn label(node: &Node) -> &str {
    node.output.first().filter(|_| node.name.is_empty()).unwrap_or(&node.name)
}

/// The module that a node belongs to: `/layer1/layer1.0/conv/Conv` gives `layer1.0.conv`.
pub fn scope_of(node: &Node) -> String {
    let Some((path, _)) = node.name.rsplit_once('/') else { return String::new() };
    let Some(modules) = path.strip_prefix('/') else {
        return path.trim_start_matches("StatefulPartitionedCall/").into();
    };
    let modules: Vec<&str> = modules.split('/').collect();
    let is_repeated =
        |index: usize| modules.get(index + 1).is_some_and(|next| next.starts_with(&format!("{}.", modules[index])));
    Vec::from_iter((0..modules.len()).filter(|&index| !is_repeated(index)).map(|index| modules[index])).join(".")
}

impl<'a> Walker<'a> {
    /// The graph's tensors called `outputs`.
    pub fn graph(
        &self,
        trace: &mut Trace,
        graph: &'a Graph,
        outputs: &[&'a str],
        scope: &mut Scope<'a>,
    ) -> Vec<Option<Value>> {
        let (_, names) = needed(&graph.node, outputs);
        for tensor in graph.initializer.iter().filter(|tensor| names.contains(&tensor.name[..])) {
            let value =
                trace.spend(tensor.raw_data.len() / 8).and_then(|()| self.stored.tensor(trace, &tensor.name, tensor));
            scope.values.insert(&tensor.name, value.map_err(|fault| trace.obstruct(&tensor.name, fault)).ok());
        }
        self.nodes(trace, &graph.node, outputs, scope)
    }

    fn nodes(
        &self,
        trace: &mut Trace,
        nodes: &'a [Node],
        outputs: &[&'a str],
        scope: &mut Scope<'a>,
    ) -> Vec<Option<Value>> {
        let (kept, names) = needed(nodes, outputs);
        for node in kept {
            if let Err(fault) = trace.spend(NODE_WORK + 8 * (node.input.len() + node.attribute.len())) {
                trace.obstruct(label(node), fault);
                break;
            }
            let mut values = self.node(trace, node, scope).unwrap_or_else(|fault| {
                trace.obstruct(label(node), fault);
                node.output.iter().map(|output| self.stand_in(trace, node, output, scope)).collect()
            });
            if let Some(lacking) = node.output.iter().skip(values.len()).find(|output| names.contains(&output[..])) {
                trace.obstruct(
                    label(node),
                    format!("has an output, \"{lacking}\", that cannot be computed here").into(),
                );
            }
            values.resize(node.output.len(), None);
            scope.values.extend(node.output.iter().map(String::as_str).zip(values));
        }
        outputs.iter().map(|output| scope.values.get(output).cloned().flatten()).collect()
    }

    fn node(&self, trace: &mut Trace, node: &'a Node, scope: &mut Scope<'a>) -> Traced<Vec<Option<Value>>> {
        let is_standard = matches!(&node.domain[..], "" | "ai.onnx");
        if let (true, "SequenceAt", [sequence, index]) = (is_standard, &node.op_type[..], &node.input[..]) {
            let (Some(items), Some(Some(index))) = (scope.sequences.get(&sequence[..]), scope.values.get(&index[..]))
            else {
                return Ok(vec![None]);
            };
            return Ok(vec![Some(items[position(trace.number(index)? as i64, items.len())?].clone())]);
        }
        let operator = OPERATORS.iter().find(|(name, _)| is_standard && *name == node.op_type);
        let is_called = |function: &&Function| {
            function.name == node.op_type && function.domain == node.domain && function.overload == node.overload
        };
        trace.spend(if operator.is_none() { self.model.functions.len() } else { 0 })?;
        let function = operator.map_or_else(|| self.model.functions.iter().find(is_called), |_| None);
        let is_branch = is_standard && node.op_type == "If";
        if operator.is_none() && function.is_none() && !is_branch {
            return Err(format!("uses the operator {}, which cannot be trained here", node.op_type).into());
        }

        let mut inputs = Vec::new();
        for name in &node.input {
            match scope.values.get(&name[..]) {
                _ if name.is_empty() => inputs.push(None),
                Some(Some(value)) => inputs.push(Some(value.clone())),
                // A function's input may have been left out.
                None if scope.depth > 0 => inputs.push(None),
                None => return Err(format!("reads \"{name}\", which nothing before it gives").into()),
                Some(None) => return Ok(node.output.iter().map(|_| None).collect()),
            }
        }
        let attributes = resolved(node, &scope.attributes);
        if scope.depth == 0 {
            trace.scope = scope_of(node);
        }
        // An exporter stores equal weights once and copies them, but a separate file of weights has each.
        if let ("Identity", [copy], 0) = (&node.op_type[..], &node.output[..], scope.depth)
            && copy.contains('.')
            && self.stored.position(copy).is_some()
        {
            return Ok(vec![Some(self.stored.variable(trace, copy)?)]);
        }
        if let Some(value) = self.weights_in_constant(trace, node, scope) {
            return Ok(vec![Some(value?)]);
        }
        let Some((_, operator)) = operator else {
            if scope.depth >= MAX_DEPTH {
                return Err("nests functions or branches too deeply".into());
            }
            return match function {
                Some(function) => self.function(trace, function, inputs, attributes, scope.depth),
                None => self.branch(trace, inputs.first().and_then(Option::as_ref), &attributes, scope),
            };
        };

        let from_tensorflow = self.model.producer_name.contains("2onnx") && !self.model.producer_name.contains("skl");
        let consulted = RefCell::default();
        let mut call =
            Call { trace, node, opset: self.opset, from_tensorflow, inputs, attributes, consulted, more: Vec::new() };
        let first = operator(&mut call)?;
        if let Some(name) = call.unconsulted() {
            return call.refuse("attribute", name);
        }
        let outputs = [first].into_iter().chain(call.more);
        if let ("SplitToSequence", [sequence]) = (&node.op_type[..], &node.output[..]) {
            scope.sequences.insert(sequence, outputs.collect());
            return Ok(vec![None]);
        }
        Ok(outputs.map(Some).collect())
    }

    /// Some converters keep weights in Constant nodes. PyTorch keeps only true constants there.
    fn weights_in_constant(&self, trace: &mut Trace, node: &Node, scope: &Scope) -> Option<Traced> {
        let (name, tensor) = (node.output.first()?, node.attribute.first()?.t.as_ref()?);
        let is_weight = node.op_type == "Constant" && self.model.producer_name != "pytorch" && scope.depth == 0;
        (is_weight && self.stored.has(name, tensor)).then(|| self.stored.tensor(trace, name, tensor))
    }

    fn function(
        &self,
        trace: &mut Trace,
        function: &'a Function,
        inputs: Vec<Option<Value>>,
        mut attributes: Attributes<'a>,
        depth: usize,
    ) -> Traced<Vec<Option<Value>>> {
        trace.spend(8 * (function.node.len() + function.attribute_proto.len()))?;
        attributes.extend(function.attribute_proto.iter().map(|default| (&default.name[..], default)));
        let mut scope = Scope { attributes, depth: depth + 1, ..Scope::default() };
        scope.values.extend(function.input.iter().map(String::as_str).zip(inputs).filter(|(_, value)| value.is_some()));
        let outputs: Vec<&str> = function.output.iter().map(String::as_str).collect();
        Ok(self.nodes(trace, &function.node, &outputs, &mut scope))
    }

    fn branch(
        &self,
        trace: &mut Trace,
        condition: Option<&Value>,
        attributes: &Attributes<'a>,
        scope: &mut Scope<'a>,
    ) -> Traced<Vec<Option<Value>>> {
        let holds =
            condition.and_then(|condition| trace.uniform(condition)).ok_or("is a branch that depends on the input")?;
        let wanted = if holds == 0.0 { "else_branch" } else { "then_branch" };
        let graph = attributes.iter().find(|(name, _)| *name == wanted).and_then(|(_, attribute)| attribute.g.as_ref());
        let graph = graph.ok_or_else(|| Fault::from("lacks a branch"))?;
        trace.spend(8 * (graph.node.len() + graph.initializer.len()))?;
        let outputs: Vec<&str> = graph.output.iter().map(|output| &output.name[..]).collect();
        scope.depth += 1;
        let values = self.graph(trace, graph, &outputs, scope);
        scope.depth -= 1;
        Ok(values)
    }

    /// An `unknown` layer for the output of a node that cannot be followed, if the file notes its shape.
    fn stand_in(&self, trace: &mut Trace, node: &Node, output: &str, scope: &Scope) -> Option<Value> {
        let (_, dimensions) = self.notes.get(output)?.dimensions()?.split_first()?;
        let mut shape = vec![trace.batch_size];
        for dimension in dimensions {
            shape.push(dimension.length()?);
        }
        let inputs: Vec<Value> = node.input.iter().filter_map(|name| scope.values.get(&name[..])?.clone()).collect();
        trace.unknown(label(node), &node.op_type, &inputs, &shape).ok()
    }
}

/// The node's attributes, with those that refer to the calling node's looked up.
fn resolved<'a>(node: &'a Node, outer: &Attributes<'a>) -> Attributes<'a> {
    let resolve = |attribute: &'a Attribute| match &attribute.ref_attr_name[..] {
        "" => Some((&attribute.name[..], attribute)),
        wanted => {
            outer.iter().take(64).find(|(name, _)| *name == wanted).map(|&(_, found)| (&attribute.name[..], found))
        }
    };
    node.attribute.iter().filter_map(resolve).collect()
}
