//! Walks what a PyTorch pickle holds: nested containers, modules, optimizer state and plain values.

use std::collections::HashMap;

use serde_json::{Map, Value, json};
use weightroom_core::Result;
use weightroom_values::decode;

use super::torch_nesting;
use super::torch_tensors::{Storage, Storages, key_text};
use crate::containers::pickle::{Call, Id, Object, Pickle};
use crate::errors::unsupported;
use crate::index::{Index, PlainValue, Role, Variable};
use crate::open::{Context, names};
use crate::roles::{self, Parameter, TorchEvidence};
use crate::{DType, limits, text};

const GROUPS: &str = "param_groups.";
/// Room for all the indices or names of a group's parameters.
const GROUP_ITEMS: usize = 100_000;
const VALUES_KEPT: usize = 10_000;
/// The most numbers, strings and lists in one attribute of a module.
const ATTRIBUTE_ITEMS: usize = 100;
/// A longer list of plain values is shown as one.
const SHORT_LIST: usize = 8;

pub fn index(context: &mut Context, pickle: &Pickle, storages: Storages) -> Result<Index> {
    let (index, evidence, active) = (Index::new("pytorch"), TorchEvidence::default(), Vec::new());
    let mut walk = Walk {
        context,
        pickle,
        storages,
        index,
        evidence,
        active,
        holder: None,
        modules: Vec::new(),
        steps: 0,
        text_bytes: 0,
    };
    walk.visit(pickle.root, "", "")?;
    roles::of_pytorch(&mut walk.index.variables, &walk.evidence);
    torch_nesting::record(pickle, &mut walk.index);
    Ok(walk.index)
}

struct Walk<'a, 'b> {
    context: &'a mut Context<'b>,
    pickle: &'a Pickle,
    storages: Storages<'a>,
    index: Index,
    evidence: TorchEvidence,
    /// The containers being visited, to stop at cycles.
    active: Vec<Id>,
    /// The name of the outermost module being visited.
    holder: Option<String>,
    /// That module and those inside it, parents first.
    modules: Vec<Value>,
    steps: u64,
    text_bytes: u64,
}

pub fn below(name: &str, key: &str) -> String {
    if name.is_empty() { key.into() } else { format!("{name}.{key}") }
}

impl Walk<'_, '_> {
    /// Shared containers can describe far more than the file holds, so every step is counted.
    fn spend(&mut self, steps: usize, name: &str) -> Result<()> {
        self.steps += steps as u64;
        self.text_bytes += name.len() as u64;
        limits::check(name.len() as u64, limits::NAME_BYTES, "the length of a name")?;
        limits::check(self.text_bytes, limits::TEXT_BYTES, "the total length of its names")?;
        limits::check(self.steps, limits::OBJECTS, "the number of objects in its pickle")
    }

    fn entries(&mut self, dict: Option<Id>) -> Result<Vec<(String, Id)>> {
        let pairs = dict.map(|dict| self.pickle.pairs(dict)).unwrap_or_default();
        let mut entries = Vec::new();
        for (position, (key, value)) in pairs.into_iter().enumerate() {
            let key = key_text(self.pickle, key).unwrap_or_else(|| position.to_string());
            self.spend(1, &key)?;
            entries.push((key, value));
        }
        Ok(entries)
    }

    /// `parent` names the container, which for a `state_dict` is the model that the tensor belongs to.
    fn visit(&mut self, id: Id, name: &str, parent: &str) -> Result<()> {
        self.spend(1, name)?;
        limits::check(self.active.len() as u64, limits::NESTING, "the nesting of its objects")?;
        if self.active.contains(&id) {
            return Ok(());
        }
        self.active.push(id);
        match self.pickle.get(id) {
            Object::List(items) | Object::Tuple(items) => self.list(items, name)?,
            Object::Dict(_) => self.dict(id, name)?,
            Object::Call(call) => self.call(id, call, name, parent)?,
            Object::Persistent(_) => {
                if let Some(storage) = Storage::parse(self.pickle, id) {
                    self.add(self.storages.whole(name, &storage)?, parent)?;
                }
            }
            _ => self.value(name, self.plain(id)),
        }
        self.active.pop();
        Ok(())
    }

    fn plain(&self, id: Id) -> Option<String> {
        match self.pickle.text(id) {
            Some(text) => Some(text.chars().take(2000).collect()),
            None => key_text(self.pickle, id),
        }
    }

    /// A `state_dict` knows a parameter by a number, and a pickled optimizer by the tensor itself.
    fn identity(&self, id: Id) -> String {
        self.plain(id).unwrap_or_else(|| format!("object {id}"))
    }

    fn value(&mut self, name: &str, value: Option<String>) {
        let values = &mut self.index.values;
        let is_setting = name.contains(GROUPS);
        match value {
            Some(value) if values.len() < VALUES_KEPT || (is_setting && values.len() < 2 * VALUES_KEPT) => {
                values.push(PlainValue { name: name.into(), value })
            }
            Some(_) if values.len() == VALUES_KEPT => {
                values.push(PlainValue { name: "...".into(), value: "Further values are not shown.".into() });
            }
            _ => {}
        }
    }

    fn add(&mut self, mut variable: Variable, parent: &str) -> Result<()> {
        if variable.name.is_empty() {
            variable.name = names::stem(self.context.path()).into();
        }
        self.evidence.holders.push(self.holder.clone().unwrap_or_else(|| parent.into()));
        self.index.push(variable)
    }

    fn list(&mut self, items: &[Id], name: &str) -> Result<()> {
        self.spend(items.len(), "")?;
        let is_plain =
            |&item: &Id| matches!(self.pickle.get(item), Object::Int(_) | Object::Float(_) | Object::Text(_));
        let lists_parameters = name.contains(GROUPS) && (name.ends_with(".params") || name.ends_with(".param_names"));
        if lists_parameters && items.len() <= GROUP_ITEMS && items.iter().all(is_plain) {
            let all: Value = items.iter().filter_map(|&item| attribute(self.pickle, item, &mut 1)).collect();
            let all = all.to_string();
            self.text_bytes += all.len() as u64;
            self.value(name, Some(all));
            return Ok(());
        }
        if items.len() > SHORT_LIST && items.iter().all(is_plain) {
            let shown = text::joined(items[..SHORT_LIST].iter().filter_map(|&item| self.plain(item)), ", ");
            self.value(name, Some(format!("[{shown}, ... {} in all]", items.len())));
            return Ok(());
        }
        items.iter().enumerate().try_for_each(|(at, &item)| self.visit(item, &below(name, &at.to_string()), name))
    }

    fn dict(&mut self, id: Id, name: &str) -> Result<()> {
        let entries = self.entries(Some(id))?;
        let groups = entries.iter().find(|(key, _)| key == "param_groups").map(|&(_, groups)| groups);
        let (first, mut slots) = (self.index.variables.len(), HashMap::new());
        for (key, value) in entries {
            let inner = below(name, &key);
            if groups.is_none() || key != "state" {
                self.visit(value, &inner, name)?;
                continue;
            }
            for ((parameter, state), (key, _)) in self.entries(Some(value))?.into_iter().zip(self.pickle.pairs(value)) {
                let start = self.index.variables.len();
                self.visit(state, &below(&inner, &parameter), &inner)?;
                slots.insert(self.identity(key), (start..self.index.variables.len()).collect::<Vec<_>>());
            }
        }
        let Some(groups) = groups else { return Ok(()) };
        self.evidence.in_optimizer.push(first..self.index.variables.len());
        let mut optimizer = Vec::new();
        for &group in self.pickle.items(groups) {
            let fields = self.entries(Some(group))?;
            let list =
                |key| fields.iter().find(|field| field.0 == key).map_or(&[][..], |field| self.pickle.items(field.1));
            let (numbers, names) = (list("params"), list("param_names"));
            let parameters = numbers.iter().enumerate().map(|(at, &number)| Parameter {
                slots: slots.remove(&self.identity(number)).unwrap_or_default(),
                name: names.get(at).and_then(|&name| self.plain(name)),
            });
            optimizer.push(parameters.collect());
            self.spend(numbers.len(), "")?;
        }
        self.evidence.optimizers.push(optimizer);
        Ok(())
    }

    /// Old files name a module's class through a persistent id that also holds its source.
    fn class(&self, call: &Call) -> &str {
        let id = match self.pickle.get(call.callee) {
            Object::Persistent(description) => self.pickle.items(*description).get(1).copied(),
            _ => Some(call.callee),
        };
        id.and_then(|id| self.pickle.text(id)).filter(|name| name.len() < 1024).unwrap_or("object")
    }

    fn call(&mut self, id: Id, call: &Call, name: &str, parent: &str) -> Result<()> {
        let (pickle, class) = (self.pickle, self.class(call).to_string());
        let (mut function, mut arguments) =
            (class.rsplit('.').next().unwrap_or_default(), pickle.items(call.arguments));
        if let ("_rebuild_from_type" | "_rebuild_from_type_v2", &[inner, _, inner_arguments, ..]) =
            (function, arguments)
        {
            function = pickle.text(inner).and_then(|name| name.rsplit('.').next()).unwrap_or_default();
            arguments = pickle.items(inner_arguments);
        }
        match (function, arguments) {
            ("_rebuild_tensor" | "_rebuild_tensor_v2" | "_rebuild_tensor_v3" | "_rebuild_qtensor", _) => {
                self.add(self.storages.tensor(name, pickle, function, arguments)?, parent)
            }
            ("_rebuild_parameter" | "_rebuild_parameter_with_state" | "Parameter", &[tensor, ..]) => {
                self.visit(tensor, name, parent)
            }
            ("Size" | "set" | "frozenset", _) => self.list(pickle.items(id), name),
            _ if function.starts_with("_rebuild_") => {
                self.context
                    .warn_about(name, unsupported(format!("it is not a dense tensor with values ({function})")));
                Ok(())
            }
            _ if self.is_module(call)? => {
                self.holder = Some(name.into());
                self.module(call, name)?;
                self.holder = None;
                let modules = Value::Array(std::mem::take(&mut self.modules));
                self.index.metadata.entry("torch_modules".into()).or_insert_with(|| modules.to_string());
                Ok(())
            }
            // What is set on an OrderedDict afterwards is `_metadata`, which is not content.
            _ if function == "OrderedDict" || !call.pairs.is_empty() => self.dict(id, name),
            _ if !call.items.is_empty() => self.list(&call.items, name),
            _ => match call.state.filter(|_| !class.starts_with("numpy.")) {
                Some(state) => self.visit(state, name, parent),
                None if class.starts_with("numpy.") => {
                    let scalar = numpy_scalar(pickle, call).map(|(dtype, bytes)| decode::text(dtype, &bytes));
                    self.value(name, scalar.or(Some("<a NumPy object, which is not listed as a tensor>".into())));
                    Ok(())
                }
                None => {
                    self.value(name, Some(format!("<{class}>")));
                    self.list(arguments, name)
                }
            },
        }
    }

    fn is_module(&mut self, call: &Call) -> Result<bool> {
        Ok(self.entries(call.state)?.iter().any(|(key, _)| key == "_modules"))
    }

    /// Lists a module's tensors as its `state_dict` would, and records its class and plain attributes.
    fn module(&mut self, call: &Call, name: &str) -> Result<()> {
        let state = self.entries(call.state)?;
        let field = |key: &str| state.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
        let pickle = self.pickle;
        let unsaved = field("_non_persistent_buffers_set").map_or(&[][..], |set| pickle.items(set));
        for (key, role) in [("_parameters", Role::Weight), ("_buffers", Role::Buffer)] {
            for (key, tensor) in self.entries(field(key))? {
                self.spend(unsaved.len(), "")?;
                if !matches!(pickle.get(tensor), Object::None)
                    && !unsaved.iter().any(|&id| pickle.text(id) == Some(&key))
                {
                    let first = self.index.variables.len();
                    self.visit(tensor, &below(name, &key), name)?;
                    self.evidence.declared.extend((first..self.index.variables.len()).map(|position| (position, role)));
                }
            }
        }
        let mut attributes = Map::new();
        for (key, id) in state.iter().filter(|(key, _)| !key.starts_with('_')) {
            let mut room = ATTRIBUTE_ITEMS;
            if let Some(value) = attribute(pickle, *id, &mut room) {
                attributes.insert(key.clone(), value);
            }
            self.spend(SHORT_LIST * (ATTRIBUTE_ITEMS - room), "")?;
        }
        self.modules.push(json!({ "name": name, "class": self.class(call), "attributes": attributes }));
        for (key, id) in self.entries(field("_modules"))? {
            if let (Object::Call(child), false) = (pickle.get(id), self.active.contains(&id)) {
                self.active.push(id);
                limits::check(self.active.len() as u64, limits::NESTING, "the nesting of its modules")?;
                self.spend(100, &below(name, &key))?;
                self.module(child, &below(name, &key))?;
                self.active.pop();
            }
        }
        Ok(())
    }
}

/// A plain value as JSON, if it has no more than `room` parts. A function or a dtype gives its name.
fn attribute(pickle: &Pickle, id: Id, room: &mut usize) -> Option<Value> {
    *room = room.checked_sub(1)?;
    let mut list = |items: &[Id]| items.iter().map(|&item| attribute(pickle, item, room)).collect();
    match pickle.get(id) {
        Object::None => Some(Value::Null),
        Object::Bool(flag) => Some((*flag).into()),
        Object::Int(number) => i64::try_from(*number).ok().map(Value::from),
        Object::Float(number) if number.is_finite() => Some((*number).into()),
        // JSON would make these null, which stands for None.
        Object::Float(number) => Some(number.to_string().into()),
        Object::Text(text) | Object::Global(text) if text.len() <= 256 => Some(text.as_ref().into()),
        Object::List(items) | Object::Tuple(items) => list(items),
        Object::Call(call) if pickle.text(call.callee) == Some("torch.Size") => list(pickle.items(id)),
        Object::Call(call) => {
            let (dtype, bytes) = numpy_scalar(pickle, call)?;
            serde_json::from_slice(decode::text(dtype, &bytes).as_bytes()).ok()
        }
        _ => None,
    }
}

/// A NumPy scalar, such as a best accuracy, is a dtype and its bytes as Latin-1 text.
pub fn numpy_scalar(pickle: &Pickle, call: &Call) -> Option<(DType, Vec<u8>)> {
    let first_argument = |id: Id| match pickle.get(id) {
        Object::Call(call) => pickle.text(*pickle.items(call.arguments).first()?).filter(|text| text.len() <= 16),
        _ => None,
    };
    pickle.text(call.callee).filter(|function| function.starts_with("numpy.") && function.ends_with(".scalar"))?;
    let &[dtype, bytes] = pickle.items(call.arguments).first_chunk()?;
    let bytes: Vec<u8> = first_argument(bytes)?.chars().map(|letter| letter as u8).collect();
    let dtype = DType::parse(&format!("{}{}", first_argument(dtype)?.get(..1)?, bytes.len() * 8));
    (dtype.width() > 0).then_some((dtype, bytes))
}
