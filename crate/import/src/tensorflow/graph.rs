//! A TensorFlow graph as it runs in training, without the nodes that only pass a tensor on.

use std::collections::BTreeMap;

use weightroom_core::state::Source;

use super::inline::{CHOICE, Operation, attribute};
use super::proto::{Attribute, AttributeEntry, List, dtype};
use crate::trace::{Element, Learning, guess_learning};

const PASSING: [&str; 7] =
    ["Identity", "ReadVariableOp", "Snapshot", "CheckNumerics", "EnsureShape", "PreventGradient", "Print"];
const VARIABLES: [&str; 3] = ["Variable", "VariableV2", "VarHandleOp"];
/// How the names of the operators that give examples start.
const FEEDS: [&str; 3] = ["Placeholder", "IteratorGetNext", "QueueDequeue"];
/// They read only a tensor's shape.
const MEASURING: [&str; 6] = ["Shape", "ShapeN", "Size", "Rank", "ZerosLike", "OnesLike"];
/// Words in the name of a flag that is false in training.
const NOT_TRAINING: [&str; 4] = ["test", "infer", "eval", "predict"];

/// One output of a node.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Port {
    pub node: usize,
    pub output: usize,
}

#[derive(Default)]
pub struct Node<'a> {
    pub name: String,
    pub op: &'a str,
    /// Earlier nodes.
    pub inputs: Vec<Port>,
    pub attributes: &'a [AttributeEntry],
    /// Its value, if it is one number that the file gives.
    pub number: Option<f64>,
    /// It comes from a placeholder, so any `number` is only a default.
    pub is_fed: bool,
    /// It is read as TensorFlow 1 reads a variable, which freezing leaves in place.
    pub was_variable: bool,
    pub uses_examples: bool,
    pub uses_weights: bool,
    /// The nodes that read it.
    pub readers: Vec<usize>,
}

/// Its nodes are in running order. The first stands for any that the file names but lacks.
pub struct Graph<'a> {
    pub nodes: Vec<Node<'a>>,
    /// Positions in the source's variables.
    pub stored: BTreeMap<&'a str, usize>,
    pub source: &'a Source,
    /// What a flag such as `is_training` is set to.
    is_training: bool,
}

impl<'a> Node<'a> {
    pub fn attribute(&self, name: &str) -> Option<&'a Attribute> {
        attribute(self.attributes, name)
    }

    pub fn list(&self, name: &str) -> Option<&'a List> {
        self.attribute(name)?.list.as_deref()
    }

    pub fn is_variable(&self) -> bool {
        VARIABLES.contains(&self.op)
    }

    pub fn is_feed(&self) -> bool {
        FEEDS.iter().any(|feed| self.op.starts_with(feed))
    }

    pub fn is_gradient(&self) -> bool {
        self.name.split('/').any(|scope| scope.starts_with("gradients") || scope == "gradient_tape")
    }

    /// The shape that the file notes for an output.
    pub fn noted_shape(&self, output: usize) -> Option<Vec<Option<usize>>> {
        let listed = ["_output_shapes", "output_shapes"].iter().find_map(|name| self.list(name)?.shape.get(output));
        listed.or_else(|| self.attribute("shape")?.shape.as_ref())?.lengths()
    }

    /// The number of a feed's element type.
    pub fn noted_type(&self, output: usize) -> i32 {
        let listed = ["output_types", "component_types"].iter().find_map(|name| self.list(name)?.r#type.get(output));
        listed.copied().or_else(|| Some(self.attribute("dtype")?.r#type)).unwrap_or(0)
    }
}

/// What an operation has become.
#[derive(Clone)]
enum Fate {
    Node(usize),
    /// Each output is another's. `None` is on the side of a branch that is not taken.
    Passing(Vec<Option<Port>>),
    NotTaken,
}

fn parse(input: &str) -> (&str, usize) {
    let input = input.trim_start_matches('^');
    input.rsplit_once(':').and_then(|(name, output)| Some((name, output.parse().ok()?))).unwrap_or((input, 0))
}

impl<'a> Graph<'a> {
    pub fn new(operations: &[Operation<'a>], source: &'a Source) -> Self {
        let mut stored = BTreeMap::new();
        stored.extend(source.variables.iter().map(|variable| &variable.name[..]).zip(0..));
        let missing = Node { name: "a node that the graph lacks".into(), op: "Missing", ..Node::default() };
        // A frozen graph has lost what training needs to update its batch norms.
        let is_training = operations.iter().any(|operation| VARIABLES.contains(&operation.op));
        let mut graph = Self { nodes: vec![missing], stored, source, is_training };

        let mut positions = BTreeMap::new();
        positions.extend(operations.iter().map(|operation| &operation.name[..]).zip(0..));
        let mut fates: Vec<Option<Fate>> = vec![None; operations.len()];
        for position in running_order(operations, &positions) {
            let port = |input: &String| {
                let (name, output) = parse(input);
                let output = if input.starts_with('^') { None } else { Some(output) };
                match (positions.get(name).and_then(|&position| fates[position].as_ref()), output) {
                    (Some(Fate::NotTaken), _) => None,
                    (Some(Fate::Node(node)), Some(output)) => Some(Port { node: *node, output }),
                    (Some(Fate::Passing(ports)), Some(output)) if output < ports.len() => ports[output],
                    _ => Some(Port { node: 0, output: 0 }),
                }
            };
            let operation = &operations[position];
            let (after, read): (Vec<&String>, Vec<&String>) =
                operation.inputs.iter().partition(|input| input.starts_with('^'));
            let is_taken = after.into_iter().all(|input| port(input).is_some());
            let inputs: Vec<Option<Port>> = read.into_iter().map(port).collect();
            fates[position] = Some(if is_taken { graph.add(operation, &inputs) } else { Fate::NotTaken });
        }
        graph
    }

    pub fn at(&self, port: Port) -> &Node<'a> {
        &self.nodes[port.node]
    }

    /// As TensorFlow spells it.
    pub fn name(&self, port: Port) -> String {
        match port.output {
            0 => self.at(port).name.clone(),
            output => format!("{}:{output}", self.at(port).name),
        }
    }

    /// The inputs of the node at `port`, if it is one of `ops` and has that many.
    pub fn inputs_of<const N: usize>(&self, port: Port, ops: &[&str]) -> Option<[Port; N]> {
        let node = self.at(port);
        node.inputs[..].try_into().ok().filter(|_| ops.contains(&node.op))
    }

    fn add(&mut self, operation: &Operation<'a>, inputs: &[Option<Port>]) -> Fate {
        let live: Vec<Port> = inputs.iter().flatten().copied().collect();
        let holds = |condition: Port| self.nodes[condition.node].number.map(|number| number != 0.0);
        let passing = |port: Port| Fate::Passing(vec![Some(port)]);
        match (operation.op, &live[..]) {
            ("Merge" | "RefMerge", &[only]) => return passing(only),
            _ if live.len() < inputs.len() => return Fate::NotTaken,
            ("IdentityN", _) => return Fate::Passing(inputs.to_vec()),
            (op, &[first, ..]) if PASSING.contains(&op) => {
                let read = &mut self.nodes[first.node];
                read.was_variable |= operation.name.strip_suffix("/read") == Some(&read.name);
                return passing(first);
            }
            ("PlaceholderWithDefault", &[default]) if self.at(default).uses_examples => return passing(default),
            ("Switch" | "RefSwitch", &[data, condition]) => {
                if let Some(holds) = holds(condition) {
                    return Fate::Passing(vec![(!holds).then_some(data), holds.then_some(data)]);
                }
            }
            (CHOICE, &[condition, then, otherwise]) => {
                if let Some(holds) = holds(condition) {
                    return passing(if holds { then } else { otherwise });
                }
            }
            _ => {}
        }

        let op = if operation.op == CHOICE { "If" } else { operation.op };
        let mut node = Node {
            name: operation.name.clone(),
            op,
            inputs: live,
            attributes: operation.attributes,
            ..Node::default()
        };
        node.number = self.number(&node);
        let reads = |property: fn(&Node) -> bool| {
            !MEASURING.contains(&op) && node.inputs.iter().any(|&input| property(self.at(input)))
        };
        let gives_examples =
            node.is_feed() && node.number.is_none() && node.noted_shape(0).is_none_or(|shape| !shape.is_empty());
        let is_fed = node.is_feed() || reads(|input| input.is_fed);
        let uses_examples = gives_examples || reads(|input| input.uses_examples);
        let uses_weights = node.is_variable() || self.is_frozen_weight(&node) || reads(|input| input.uses_weights);
        let position = self.nodes.len();
        for input in &node.inputs {
            self.nodes[input.node].readers.push(position);
        }
        self.nodes.push(Node { is_fed, uses_examples, uses_weights, ..node });
        Fate::Node(position)
    }

    /// The source's variable that holds a constant's values. A .meta file holds its own.
    pub fn holder(&self, node: &Node) -> Option<usize> {
        self.stored.get(&node.name[..]).copied().filter(|_| node.op == "Const" && !self.is_training)
    }

    fn is_frozen_weight(&self, node: &Node) -> bool {
        let variable = self.holder(node).map(|index| &self.source.variables[index]);
        variable.is_some_and(|variable| variable.shape.len() > 1 || guess_learning(variable) == Learning::Learns)
    }

    /// Enough arithmetic for conditions, rates and the settings of an optimizer.
    fn number(&self, node: &Node) -> Option<f64> {
        let is_truth = dtype(node.noted_type(0)).is_ok_and(|dtype| Element::of(dtype) == Element::Truth);
        let is_single = node.noted_shape(0).is_none_or(|shape| shape.is_empty());
        if is_truth && is_single && (node.is_feed() || node.is_variable()) {
            let name = node.name.to_lowercase();
            return Some(f64::from(self.is_training != NOT_TRAINING.iter().any(|word| name.contains(word))));
        }
        if node.op == "Const" {
            if let Some(variable) = self.holder(node).map(|index| &self.source.variables[index]) {
                return variable.values.first().map(|&value| value.into()).filter(|_| variable.shape.is_empty());
            }
            let tensor =
                node.attribute("value")?.tensor.as_ref().filter(|tensor| tensor.tensor_shape.dim.is_empty())?;
            return Some(tensor.listed().ok()?.first().copied().unwrap_or(0.0));
        }
        let operands: Option<Vec<f64>> = node.inputs.iter().map(|&input| self.at(input).number).collect();
        let is_real =
            |name: &str| node.attribute(name).is_some_and(|it| dtype(it.r#type).is_ok_and(|dtype| dtype.is_float()));
        Some(match (node.op, &operands?[..]) {
            ("PlaceholderWithDefault" | "Squeeze", &[x]) => x,
            ("Cast", &[x]) if is_real("DstT") || x == 0.0 || x == 1.0 => x,
            ("LogicalNot", &[x]) => 1.0 - x,
            ("Add" | "AddV2", &[x, y]) => x + y,
            ("Sub", &[x, y]) => x - y,
            ("Mul" | "LogicalAnd", &[x, y]) => x * y,
            ("RealDiv", &[x, y]) => x / y,
            ("Equal", &[x, y]) => f64::from(x == y),
            ("Less", &[x, y]) => f64::from(x < y),
            ("Greater", &[x, y]) => f64::from(x > y),
            _ => return None,
        })
    }
}

/// Positions in `operations`, each after those that it reads, except around a loop.
fn running_order(operations: &[Operation], positions: &BTreeMap<&str, usize>) -> Vec<usize> {
    let mut order = Vec::new();
    let mut is_seen = vec![false; operations.len()];
    let mut pending: Vec<(usize, usize)> = Vec::new();
    for start in 0..operations.len() {
        if !std::mem::replace(&mut is_seen[start], true) {
            pending.push((start, 0));
        }
        while let Some((position, next_input)) = pending.pop() {
            let Some(input) = operations[position].inputs.get(next_input) else {
                order.push(position);
                continue;
            };
            pending.push((position, next_input + 1));
            if let Some(&earlier) = positions.get(parse(input).0)
                && !std::mem::replace(&mut is_seen[earlier], true)
            {
                pending.push((earlier, 0));
            }
        }
    }
    order
}
