//! Puts variables back into the containers that a PyTorch file had them in.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use crate::containers::json;
use crate::formats::torch_nesting::MOST_BYTES;
use crate::formats::torch_objects::below;
use crate::index::{Index, Role, Variable};
use crate::limits;

/// What is pickled.
pub enum Node {
    Plain(Value),
    Float(f64),
    /// By its position among the variables.
    Tensor(usize),
    List(Vec<Node>),
    Dict(Vec<(Node, Node)>),
}

pub struct Nested {
    pub root: Node,
    /// Python's subscripts that lead to the dictionary of the first weight, such as `["model"]`.
    pub model: Option<String>,
    /// Objects that `weights_only` would not load.
    pub left_out: Vec<String>,
}

pub fn flat(variables: &[Variable]) -> Node {
    Node::Dict(
        variables.iter().enumerate().map(|(at, it)| (Node::Plain(it.name.clone().into()), Node::Tensor(at))).collect(),
    )
}

/// Nothing if the source was flat, or if the variables no longer belong in any of its containers.
pub fn nest(index: &Index, variables: &[Variable]) -> Option<Nested> {
    let recorded = json::parse(index.nesting.as_ref().filter(|text| text.len() <= MOST_BYTES)?.as_bytes()).ok()?;
    let unplaced = variables.iter().enumerate().map(|(at, variable)| (variable.name.as_str(), at)).collect();
    let mut below: HashMap<&str, Vec<usize>> = HashMap::from([("", (0..variables.len()).collect())]);
    for (at, Variable { name, .. }) in variables.iter().enumerate() {
        let scopes = name.match_indices('.').take(limits::NESTING as usize).filter(|(end, _)| *end > 0);
        scopes.for_each(|(end, _)| below.entry(&name[..end]).or_default().push(at));
    }
    let mut builder = Builder { variables, unplaced, below, at_home: 0, model: None, left_out: Vec::new() };
    let root = builder.node(&recorded, "", "")?;
    let Builder { unplaced, at_home, model, left_out, .. } = builder;
    (unplaced.is_empty() && at_home > 0).then(|| Nested { root, model: model.map(|found| found.1), left_out })
}

struct Builder<'a> {
    variables: &'a [Variable],
    unplaced: HashMap<&'a str, usize>,
    /// The variables whose names start with each dotted scope.
    below: HashMap<&'a str, Vec<usize>>,
    /// How many have gone where the source had tensors.
    at_home: usize,
    model: Option<(usize, String)>,
    left_out: Vec<String>,
}

impl Builder<'_> {
    fn node(&mut self, recorded: &Value, name: &str, subscripts: &str) -> Option<Node> {
        match recorded {
            _ if subscripts.len() as u64 > 2 * limits::NAME_BYTES => None,
            Value::Array(items) => {
                let item = |(at, item): (usize, &Value)| {
                    let found = self.node(item, &below(name, &at.to_string()), &format!("{subscripts}[{at}]"));
                    found.unwrap_or(Node::Plain(Value::Null))
                };
                Some(Node::List(items.iter().enumerate().map(item).collect()))
            }
            Value::Object(fields) if fields.contains_key("dict") => self.dict(recorded, name, subscripts),
            Value::Object(fields) if fields.contains_key("tensor") => {
                let position = self.unplaced.remove(name)?;
                self.at_home += 1;
                Some(Node::Tensor(position))
            }
            Value::Object(_) => {
                let float = recorded["f64"].as_u64().map(|bits| Node::Float(f64::from_bits(bits)));
                self.left_out.extend(float.is_none().then(|| name.chars().take(100).collect()));
                float
            }
            plain => Some(Node::Plain(plain.clone())),
        }
    }

    /// Inner containers take their variables first, and this one takes what is left below its name.
    fn dict(&mut self, recorded: &Value, name: &str, subscripts: &str) -> Option<Node> {
        let (mut entries, mut keys, unplaced) = (Vec::new(), HashSet::new(), self.unplaced.len());
        for entry in json::items(&recorded["dict"]) {
            let key = match &entry[0] {
                key @ (Value::String(_) | Value::Number(_)) => key,
                _ => continue,
            };
            let text = json::plain(key);
            if let Some(value) = self.node(&entry[1], &below(name, &text), &format!("{subscripts}[{key}]")) {
                entries.push((Node::Plain(key.clone()), value));
                keys.insert(text);
            }
        }
        let had_tensors = recorded["tensors"] == true;
        for at in self.below.remove(name).unwrap_or_default() {
            let variable = &self.variables[at];
            let key = &variable.name[if name.is_empty() { 0 } else { name.len() + 1 }..];
            if keys.contains(key) || self.unplaced.remove(variable.name.as_str()).is_none() {
                continue;
            }
            self.at_home += usize::from(had_tensors);
            if variable.role() == Role::Weight && self.model.as_ref().is_none_or(|first| at < first.0) {
                self.model = Some((at, subscripts.into()));
            }
            entries.push((Node::Plain(key.into()), Node::Tensor(at)));
        }
        // An optimizer refuses a parameter's state that has lost its tensors, and starts afresh if there is none.
        (!had_tensors || self.unplaced.len() < unplaced).then_some(Node::Dict(entries))
    }
}
