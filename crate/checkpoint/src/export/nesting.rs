//! Puts variables back into the containers that a PyTorch file had them in.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::containers::json;
use crate::edit::containers;
use crate::formats::torch_nesting::{PLAIN_CALLS, entries, is_torch_constant, key_name};
use crate::formats::torch_objects::below;
use crate::index::{Index, Variable};
use crate::limits;

/// What is pickled.
pub enum Node {
    Plain(Value),
    Float(f64),
    /// Such as `torch.qint8`.
    Global(String),
    /// By its position among the variables.
    Tensor(usize),
    List(Vec<Node>),
    Tuple(Vec<Node>),
    /// A function, and its arguments.
    Call(&'static str, Vec<Node>),
    Dict(Dict),
}

#[derive(Default)]
pub struct Dict {
    pub entries: Vec<(Node, Node)>,
    pub ordered: bool,
    /// A `state_dict`'s `_metadata`: each module's version, by the module's name.
    pub metadata: Vec<(Node, Node)>,
}

pub struct Nested {
    pub root: Node,
    /// For the dotted name of each dictionary that has tensors, Python's subscripts that lead to it: `["model"]`.
    pub subscripts: HashMap<String, String>,
    /// Objects that `weights_only` would not load.
    pub left_out: Vec<String>,
    /// Plain values that the parts of a merge disagree about.
    pub disputed: Vec<String>,
    /// The classes of objects that have become plain dictionaries.
    pub flattened: Vec<String>,
}

pub fn flat(index: &Index, variables: &[Variable]) -> Node {
    let entry = |(at, variable): (usize, &Variable)| (Node::Plain(variable.name.clone().into()), Node::Tensor(at));
    let metadata = Builder::new(index, &[]).metadata("");
    Node::Dict(Dict { entries: variables.iter().enumerate().map(entry).collect(), ordered: false, metadata })
}

/// Nothing if the source was flat, or if the variables no longer belong in any of its containers.
pub fn nest(index: &Index, variables: &[Variable]) -> Option<Nested> {
    let recorded = containers::recorded(index)?;
    let mut builder = Builder::new(index, variables);
    // A file of one tensor gives it the file's name.
    let name = match variables {
        [only] if recorded.get("tensor").is_some() => &only.name,
        _ => "",
    };
    let root = builder.node(&recorded, name, "")?;
    let Builder { unplaced, at_home, subscripts, left_out, disputed, flattened, .. } = builder;
    (unplaced.is_empty() && at_home > 0).then_some(Nested { root, subscripts, left_out, disputed, flattened })
}

struct Builder<'a> {
    variables: &'a [Variable],
    unplaced: HashMap<&'a str, usize>,
    /// The variables whose names start with each dotted scope.
    below: HashMap<&'a str, Vec<usize>>,
    /// Each module's whole name and its version, by each dotted scope that it is or is inside.
    versions: HashMap<String, Vec<(String, Value)>>,
    /// How many have gone where the source had tensors.
    at_home: usize,
    subscripts: HashMap<String, String>,
    left_out: Vec<String>,
    disputed: Vec<String>,
    flattened: Vec<String>,
}

/// The dotted scopes that a name is inside, starting with "".
fn scopes_of(name: &str) -> impl Iterator<Item = &str> {
    let ends = name.match_indices('.').take(limits::NESTING as usize).filter(|(end, _)| *end > 0);
    [""].into_iter().chain(ends.map(|(end, _)| &name[..end]))
}

/// What follows `scope` and its dot in `name`.
fn key_within<'a>(scope: &str, name: &'a str) -> &'a str {
    if scope.is_empty() { name } else { name.get(scope.len() + 1..).unwrap_or_default() }
}

impl<'a> Builder<'a> {
    fn new(index: &Index, variables: &'a [Variable]) -> Self {
        let mut below: HashMap<&str, Vec<usize>> = HashMap::new();
        for (at, variable) in variables.iter().enumerate() {
            scopes_of(&variable.name).for_each(|scope| below.entry(scope).or_default().push(at));
        }
        let mut versions: HashMap<String, Vec<(String, Value)>> = HashMap::new();
        for module in containers::versions(index) {
            for scope in scopes_of(&format!("{}.", module.0)) {
                versions.entry(scope.into()).or_default().push(module.clone());
            }
        }
        Self {
            variables,
            unplaced: variables.iter().map(|variable| variable.name.as_str()).zip(0..).collect(),
            below,
            versions,
            at_home: 0,
            subscripts: HashMap::new(),
            left_out: Vec::new(),
            disputed: Vec::new(),
            flattened: Vec::new(),
        }
    }

    fn node(&mut self, recorded: &Value, name: &str, subscripts: &str) -> Option<Node> {
        if subscripts.len() as u64 > 2 * limits::NAME_BYTES {
            return None;
        }
        let fields = match recorded {
            Value::Array(items) => return Some(Node::List(self.items(items, name, subscripts))),
            Value::Object(fields) => fields,
            plain => return Some(Node::Plain(plain.clone())),
        };
        // A stored checkpoint can say anything here, so only what is known to be harmless is named in the pickle.
        let global = recorded["global"].as_str().filter(|global| is_torch_constant(global));
        let function = PLAIN_CALLS.into_iter().find(|function| recorded["call"] == *function);
        if fields.contains_key("dict") {
            self.dict(recorded, name, subscripts)
        } else if fields.contains_key("tensor") {
            let position = self.unplaced.remove(name)?;
            self.at_home += 1;
            Some(Node::Tensor(position))
        } else if let Some(items) = fields.get("tuple") {
            Some(Node::Tuple(self.items(json::items(items), name, subscripts)))
        } else if let Some(bits) = recorded["f64"].as_u64() {
            Some(Node::Float(f64::from_bits(bits)))
        } else if let Some(global) = global {
            Some(Node::Global(global.into()))
        } else if let Some(function) = function {
            let left_out = self.left_out.len();
            let arguments = self.items(json::items(&recorded["arguments"]), name, subscripts);
            (self.left_out.len() == left_out).then_some(Node::Call(function, arguments))
        } else {
            let list = if fields.contains_key("disputed") { &mut self.disputed } else { &mut self.left_out };
            list.push(name.chars().take(100).collect());
            None
        }
    }

    /// What is left out leaves `None` in its place, so that the rest keep theirs.
    fn items(&mut self, items: &[Value], name: &str, subscripts: &str) -> Vec<Node> {
        let item = |(at, item): (usize, &Value)| {
            let found = self.node(item, &below(name, &at.to_string()), &format!("{subscripts}[{at}]"));
            found.unwrap_or(Node::Plain(Value::Null))
        };
        items.iter().enumerate().map(item).collect()
    }

    fn metadata(&mut self, name: &str) -> Vec<(Node, Node)> {
        let modules = self.versions.remove(name).unwrap_or_default();
        let entry = |(module, recorded): &(String, Value)| {
            Some((Node::Plain(key_within(name, module).into()), self.node(recorded, "_metadata", "")?))
        };
        modules.iter().filter_map(entry).collect()
    }

    /// Inner containers take their variables first, and this one takes what is left below its name.
    fn dict(&mut self, recorded: &Value, name: &str, subscripts: &str) -> Option<Node> {
        let unplaced = self.unplaced.len();
        let mut listed = Vec::new();
        let mut keys = HashSet::new();
        for entry in entries(recorded) {
            let text = key_name(&entry[0]);
            let inner = below(name, &text);
            let subscript = if entry[0].is_string() { entry[0].to_string() } else { text.clone() };
            let Some(key) = self.node(&entry[0], &inner, "") else { continue };
            if let Some(value) = self.node(&entry[1], &inner, &format!("{subscripts}[{subscript}]")) {
                listed.push((entry[2].as_u64(), (key, value)));
                keys.insert(text);
            }
        }
        let mut tensors = Vec::new();
        for at in self.below.remove(name).unwrap_or_default() {
            let variable = &self.variables[at];
            let key = key_within(name, &variable.name);
            if !keys.contains(key) && self.unplaced.remove(variable.name.as_str()).is_some() {
                tensors.push((Node::Plain(key.into()), Node::Tensor(at)));
            }
        }
        let had_tensors = recorded["tensors"] == true;
        // An optimizer refuses a parameter's state that has lost its tensors, and starts afresh if there is none.
        if had_tensors && self.unplaced.len() == unplaced {
            return None;
        }
        let mut dict = Dict { ordered: recorded["ordered"] == true, ..Dict::default() };
        if !tensors.is_empty() {
            self.subscripts.insert(name.into(), subscripts.into());
        }
        if had_tensors {
            self.at_home += tensors.len();
            dict.metadata = self.metadata(name);
        }
        if let Some(class) = recorded["object"].as_str() {
            self.flattened.push(class.into());
        }
        let mut tensors = tensors.into_iter();
        for (position, entry) in listed {
            let before = position.unwrap_or(0).saturating_sub(dict.entries.len() as u64);
            dict.entries.extend(tensors.by_ref().take(before as usize));
            dict.entries.push(entry);
        }
        dict.entries.extend(tensors);
        Some(Node::Dict(dict))
    }
}
