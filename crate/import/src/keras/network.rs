//! How the layers of one Sequential or functional model connect, in the notation of any version.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::config::{Config, Dialect, whole, wholes};

/// One result of one call.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Link {
    pub node: usize,
    pub output: usize,
}

#[derive(Clone, Debug)]
pub enum Argument<T> {
    Tensor(T),
    /// Holds a tensor at some depth.
    List(Vec<Argument<T>>),
    Plain(Value),
}

impl<T> Argument<T> {
    /// The tensors and plain values in it.
    pub fn leaves(&self) -> Vec<&Self> {
        match self {
            Self::List(items) => items.iter().flat_map(Self::leaves).collect(),
            _ => vec![self],
        }
    }

    pub fn tensor(&self) -> Option<&T> {
        if let Self::Tensor(tensor) = self { Some(tensor) } else { None }
    }

    pub fn plain(&self) -> Option<&Value> {
        if let Self::Plain(value) = self { Some(value) } else { None }
    }

    pub fn tensors(&self) -> Vec<&T> {
        self.leaves().into_iter().filter_map(Self::tensor).collect()
    }

    fn map<U>(&self, convert: &impl Fn(&T) -> Option<U>) -> Option<Argument<U>> {
        Some(match self {
            Self::Tensor(tensor) => Argument::Tensor(convert(tensor)?),
            Self::List(items) => Argument::List(items.iter().map(|item| item.map(convert)).collect::<Option<_>>()?),
            Self::Plain(value) => Argument::Plain(value.clone()),
        })
    }
}

#[derive(Clone, Debug)]
pub struct Arguments<T> {
    pub positional: Vec<Argument<T>>,
    pub keywords: BTreeMap<String, Argument<T>>,
}

impl<T> Arguments<T> {
    pub fn only(tensor: T) -> Self {
        Self { positional: vec![Argument::Tensor(tensor)], keywords: BTreeMap::new() }
    }

    pub fn tensors(&self) -> Vec<&T> {
        self.positional.iter().chain(self.keywords.values()).flat_map(Argument::tensors).collect()
    }

    /// `None` if any tensor cannot be converted.
    pub fn map<U>(&self, convert: impl Fn(&T) -> Option<U>) -> Option<Arguments<U>> {
        let keyword = |(key, argument): (&String, &Argument<T>)| Some((key.clone(), argument.map(&convert)?));
        Some(Arguments {
            positional: self.positional.iter().map(|argument| argument.map(&convert)).collect::<Option<_>>()?,
            keywords: self.keywords.iter().map(keyword).collect::<Option<_>>()?,
        })
    }
}

/// One call of a layer.
pub struct Node {
    /// A position in the model's layers.
    pub layer: usize,
    /// `None` for an input of the model.
    pub arguments: Option<Arguments<Link>>,
}

#[derive(Default)]
pub struct Network {
    pub nodes: Vec<Node>,
    pub inputs: Vec<Link>,
    pub outputs: Vec<Link>,
    /// Of one example, where the config records them in full.
    pub shapes: BTreeMap<Link, Vec<usize>>,
}

impl Network {
    /// `None` if the config refers to a call that it does not hold.
    pub fn new(model: &Config, dialect: Dialect) -> Option<Self> {
        let layers = model.layers()?;
        if model.options["output_layers"].is_null() {
            return Some(Self::sequential(layers));
        }
        Linker::new(model, layers, dialect).link(model)
    }

    fn sequential(layers: &[Value]) -> Self {
        let mut nodes = vec![Node { layer: 0, arguments: None }];
        for (layer, _) in layers.iter().enumerate().filter(|(_, entry)| entry["class_name"] != "InputLayer") {
            nodes.push(Node { layer, arguments: Some(Arguments::only(Link { node: nodes.len() - 1, output: 0 })) });
        }
        let outputs = vec![Link { node: nodes.len() - 1, output: 0 }];
        Self { nodes, inputs: vec![Link { node: 0, output: 0 }], outputs, shapes: BTreeMap::new() }
    }

    pub fn sources(&self, node: usize) -> Vec<Link> {
        self.nodes[node].arguments.iter().flat_map(Arguments::tensors).copied().collect()
    }

    /// The nodes that `outputs` need, each after its sources, and each branch in one piece. `None` if they loop.
    pub fn running_order(&self, outputs: &[Link]) -> Option<Vec<usize>> {
        let mut order = Vec::new();
        let mut entered = BTreeSet::new();
        let mut finished = BTreeSet::new();
        let mut waiting: Vec<usize> = outputs.iter().rev().map(|link| link.node).collect();
        while let Some(&node) = waiting.last() {
            let sources = self.sources(node).into_iter().map(|link| link.node);
            let unfinished: Vec<usize> = sources.filter(|source| !finished.contains(source)).collect();
            if unfinished.is_empty() {
                waiting.pop();
                if finished.insert(node) {
                    order.push(node);
                }
            } else if entered.insert(node) {
                waiting.extend(unfinished.iter().rev());
            } else {
                return None;
            }
        }
        Some(order)
    }

    pub fn is_chain(&self) -> bool {
        self.outputs.len() == 1 && (0..self.nodes.len()).all(|node| self.sources(node).len() <= 1)
    }
}

/// A tensor as a config refers to it.
#[derive(Clone, Debug)]
struct Reference {
    layer: String,
    call: usize,
    output: usize,
    shape: Option<Vec<usize>>,
}

fn reference(value: &Value) -> Option<Reference> {
    let tensor = value.get("config").filter(|_| value["class_name"] == "__keras_tensor__");
    let history = tensor.map_or(value, |tensor| &tensor["keras_history"]);
    let [Value::String(layer), call, output, ..] = &history.as_array()?[..] else { return None };
    let shape = tensor.and_then(|tensor| wholes(&json!(tensor["shape"].as_array()?.get(1..)?)));
    Some(Reference { layer: layer.clone(), call: whole(call)?, output: whole(output)?, shape })
}

fn argument(value: &Value) -> Argument<Reference> {
    if let Some(reference) = reference(value) {
        return Argument::Tensor(reference);
    }
    if value[0] == "_CONSTANT_VALUE" {
        return Argument::Plain(value[2].clone());
    }
    let items: Vec<_> = match value {
        Value::Array(items) => items.iter().map(argument).collect(),
        Value::Object(fields) => fields.values().map(argument).collect(),
        _ => Vec::new(),
    };
    if items.iter().all(|item| item.plain().is_some()) { Argument::Plain(value.clone()) } else { Argument::List(items) }
}

/// Keras 3 writes `{ args, kwargs }`. Keras 2 writes the first argument, with the others inside each of its tensors.
fn arguments(call: &Value) -> Arguments<Reference> {
    let (positional, keywords) = match call["args"].as_array() {
        Some(positional) => (positional.iter().map(argument).collect(), call["kwargs"].as_object()),
        None => (vec![argument(call)], call[3].as_object().or(call[0][3].as_object())),
    };
    let keywords = keywords.into_iter().flat_map(Map::iter).map(|(key, value)| (key.clone(), argument(value)));
    Arguments { positional, keywords: keywords.collect() }
}

/// Turns references by name into links.
struct Linker<'a> {
    dialect: Dialect,
    calls: Vec<(usize, Option<Arguments<Reference>>)>,
    layers: BTreeMap<&'a str, Calls>,
}

/// The calls of one layer.
struct Calls {
    first_node: usize,
    count: usize,
    /// The lowest number by which the config refers to one.
    lowest: usize,
    is_functional: bool,
}

impl<'a> Linker<'a> {
    fn new(model: &Config, layers: &'a [Value], dialect: Dialect) -> Self {
        let mut linker = Self { dialect, calls: Vec::new(), layers: BTreeMap::new() };
        for (position, entry) in layers.iter().enumerate() {
            let first_node = linker.calls.len();
            if entry["class_name"] == "InputLayer" {
                linker.calls.push((position, None));
            }
            for call in entry["inbound_nodes"].as_array().into_iter().flatten() {
                linker.calls.push((position, Some(arguments(call))));
            }
            let count = linker.calls.len() - first_node;
            let is_functional = !entry["config"]["output_layers"].is_null();
            linker
                .layers
                .insert(Config::new(entry).name, Calls { first_node, count, lowest: usize::MAX, is_functional });
        }
        let outputs = argument(&model.options["output_layers"]);
        let inner = linker.calls.iter().flat_map(|(_, arguments)| arguments).flat_map(Arguments::tensors);
        for reference in inner.chain(outputs.tensors()) {
            if let Some(calls) = linker.layers.get_mut(reference.layer.as_str()) {
                calls.lowest = calls.lowest.min(reference.call);
            }
        }
        linker
    }

    /// A nested model may count the call that defined it, so that its real calls start at 1. Keras 3 does so only in
    /// the list of outputs.
    fn resolve(&self, reference: &Reference, is_output: bool) -> Option<Link> {
        let calls = self.layers.get(reference.layer.as_str())?;
        let first = match self.dialect {
            Dialect::Keras3 if calls.count == 1 => reference.call,
            Dialect::Keras3 => usize::from(is_output && calls.is_functional),
            _ => calls.lowest.min(reference.call),
        };
        let call = reference.call.checked_sub(first).filter(|&call| call < calls.count)?;
        Some(Link { node: calls.first_node + call, output: reference.output })
    }

    fn link(&self, model: &Config) -> Option<Network> {
        let ends = |key: &str| -> Option<Vec<Link>> {
            argument(&model.options[key]).tensors().into_iter().map(|end| self.resolve(end, true)).collect()
        };
        let mut network =
            Network { inputs: ends("input_layers")?, outputs: ends("output_layers")?, ..Network::default() };
        for (layer, arguments) in &self.calls {
            let mut linked = None;
            if let Some(arguments) = arguments {
                linked = Some(arguments.map(|reference| self.resolve(reference, false))?);
                for reference in arguments.tensors() {
                    network.shapes.extend(self.resolve(reference, false).zip(reference.shape.clone()));
                }
            }
            network.nodes.push(Node { layer: *layer, arguments: linked });
        }
        (!network.outputs.is_empty()).then_some(network)
    }
}
