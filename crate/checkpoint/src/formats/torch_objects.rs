//! Walks what a pickle holds: nested containers, modules, optimizer state and plain values.

use std::collections::{HashMap, HashSet};

use serde_json::Value;
use weightroom_core::Result;
use weightroom_values::decode;

use super::torch_modules::attribute;
use super::torch_nesting;
use super::torch_tensors::{Storage, Storages, View, key_text};
use crate::bytes::Data;
use crate::containers::pickle::numpy::{Array, Element};
use crate::containers::pickle::{Call, Id, Object, Pickle};
use crate::errors::unsupported;
use crate::index::{Index, PlainValue, Variable};
use crate::pile::{Context, names};
use crate::roles::{self, Parameter, TorchEvidence};
use crate::{DType, limits, text};

const GROUPS: &str = "param_groups.";
/// Room for all the indices or names of a group's parameters.
const GROUP_ITEMS: usize = 100_000;
/// A longer list of plain values is shown as one.
const SHORT_LIST: usize = 8;
/// Fewer bytes than this that belong to no array are not worth a notice.
const FEW_BYTES: u64 = 1024;
/// A list of this many floats may well be weights.
const MANY_FLOATS: usize = 10_000;

/// All that the pickle holds, with `name` before its names.
pub fn index(context: &mut Context, pickle: &Pickle, storages: &Storages, name: &str) -> Result<Index> {
    let mut walk = Walk {
        context,
        pickle,
        storages,
        index: Index::new("pytorch"),
        evidence: TorchEvidence::default(),
        active: Vec::new(),
        holder: None,
        modules: Vec::new(),
        used_bytes: HashSet::new(),
        steps: 0,
        text_bytes: 0,
    };
    walk.visit(pickle.root, name, "")?;
    for id in pickle.ids().filter(|id| !walk.used_bytes.contains(id)) {
        if let Object::Bytes(data) | Object::Latin1(data) = pickle.get(id)
            && data.size() >= FEW_BYTES
        {
            walk.context.unlisted("bytes in its pickle", data.size());
        }
    }
    roles::of_pytorch(&mut walk.index.variables, &walk.evidence);
    torch_nesting::record(pickle, &mut walk.index);
    Ok(walk.index)
}

/// `torch_modules` and `torch_rebuild` have the rest of its methods.
pub(super) struct Walk<'a, 'b> {
    pub context: &'a mut Context<'b>,
    pub pickle: &'a Pickle,
    pub storages: &'a Storages,
    pub index: Index,
    pub evidence: TorchEvidence,
    /// The containers being visited, to stop at cycles.
    pub active: Vec<Id>,
    /// The name of the outermost module being visited.
    pub holder: Option<String>,
    /// That module and those inside it, parents first.
    pub modules: Vec<Value>,
    /// The objects that hold the values of an array, or the source of a class.
    pub used_bytes: HashSet<Id>,
    steps: u64,
    text_bytes: u64,
}

pub fn below(name: &str, key: &str) -> String {
    if name.is_empty() { key.into() } else { format!("{name}.{key}") }
}

impl<'a> Walk<'a, '_> {
    /// Shared containers can describe far more than the file holds, so every step is counted.
    pub fn spend(&mut self, steps: usize, name: &str) -> Result<()> {
        self.steps += steps as u64;
        self.text_bytes += name.len() as u64;
        limits::check(name.len() as u64, limits::NAME_BYTES, "the length of a name")?;
        limits::check(self.text_bytes, limits::TEXT_BYTES, "the total length of its names")?;
        limits::check(self.steps, limits::OBJECTS, "the number of objects in its pickle")
    }

    /// The same for values that had to be copied out of the pickle.
    pub fn spend_memory(&mut self, data: &Data) -> Result<()> {
        if let Data::Inline(bytes) = data {
            self.text_bytes += bytes.len() as u64;
        }
        self.spend(0, "")
    }

    pub fn entries(&mut self, dict: Option<Id>) -> Result<Vec<(String, Id)>> {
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
    pub fn visit(&mut self, id: Id, name: &str, parent: &str) -> Result<()> {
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
            Object::Persistent(key) => {
                let described = key_text(self.pickle, *key).and_then(|key| self.storages.tensors.get(&key)).cloned();
                if let Some(view) = described.or_else(|| Storage::parse(self.pickle, id).map(View::whole)) {
                    self.add(self.storages.variable(name, view)?, parent)?;
                }
            }
            Object::Bytes(data) | Object::Latin1(data) => {
                self.value(name, Some(format!("<{} of bytes>", text::size(data.size()))));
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
        let Some(value) = value else { return };
        // An optimizer's settings come after its state, and must not be crowded out by it.
        if name.contains(GROUPS) && (limits::VALUES + 1..2 * limits::VALUES).contains(&self.index.values.len()) {
            self.index.values.push(PlainValue { name: name.into(), value });
        } else {
            self.index.push_value(name, &value);
        }
    }

    pub fn add(&mut self, mut variable: Variable, parent: &str) -> Result<()> {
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
            let shown: Vec<String> = items[..SHORT_LIST].iter().filter_map(|&item| self.plain(item)).collect();
            self.value(name, Some(text::abridged_list(&shown, items.len() as u64)));
            if items.len() >= MANY_FLOATS && matches!(self.pickle.get(items[0]), Object::Float(_)) {
                self.context.unlisted(&format!("the list {name}"), 8 * items.len() as u64);
            }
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
    pub fn class(&mut self, call: &Call) -> &'a str {
        let pickle = self.pickle;
        let id = match pickle.get(call.callee) {
            Object::Persistent(description) => {
                // The class, its file and its source, after a tag in all but the first format.
                let last_three = pickle.items(*description).last_chunk();
                self.used_bytes.extend(last_three.map(|&[_, _, source]| source));
                last_three.map(|&[class, _, _]| class)
            }
            _ => Some(call.callee),
        };
        id.and_then(|id| pickle.text(id)).filter(|name| name.len() < 1024).unwrap_or("object")
    }

    fn call(&mut self, id: Id, call: &Call, name: &str, parent: &str) -> Result<()> {
        let pickle = self.pickle;
        if let Some(array) = Array::parse(pickle, call) {
            return self.array(array, name, parent);
        }
        if let Some((dtype, bytes)) = numpy_scalar(pickle, call) {
            self.value(name, Some(decode::text(dtype, &bytes)));
            return Ok(());
        }
        let class = self.class(call);
        let mut function = class.rsplit('.').next().unwrap_or_default();
        let mut arguments = pickle.items(call.arguments);
        if let ("_rebuild_from_type" | "_rebuild_from_type_v2", &[inner, _, inner_arguments, ..]) =
            (function, arguments)
        {
            function = pickle.text(inner).and_then(|name| name.rsplit('.').next()).unwrap_or_default();
            arguments = pickle.items(inner_arguments);
        }
        let state_items = call.state.map_or(&[][..], |state| pickle.items(state));
        match (function, arguments) {
            ("_rebuild_tensor" | "_rebuild_tensor_v2" | "_rebuild_tensor_v3", _) => {
                let variable = self.dense_tensor(name, function, arguments)?;
                self.add(variable, parent)
            }
            ("_rebuild_qtensor", _) => {
                let variable = self.quantised_tensor(name, arguments)?;
                self.add(variable, parent)
            }
            // Before PyTorch 0.4, a parameter's tensor could be the first item of its state.
            ("Parameter" | "Variable", _) if class.starts_with("torch.") && !state_items.is_empty() => {
                self.visit(state_items[0], name, parent)
            }
            (
                "_rebuild_parameter" | "_rebuild_parameter_with_state" | "Parameter" | "restore_type_tag",
                &[inner, ..],
            )
            | ("_rebuild_device_tensor_from_numpy" | "_rebuild_device_tensor_from_cpu_tensor", &[inner, ..]) => {
                self.visit(inner, name, parent)
            }
            ("OptimizedModule", &[compiled, ..]) => self.visit(compiled, &below(name, "_orig_mod"), parent),
            ("Size" | "set" | "frozenset" | "build_tensorlist" | "build_intlist", _) => {
                self.list(pickle.items(id), name)
            }
            _ if function.starts_with("_rebuild_") && class.starts_with("torch.") => {
                self.context
                    .warn_about(name, unsupported(format!("it is not a dense tensor with values ({function})")));
                Ok(())
            }
            ("dtype", _) if let Some(element) = Element::parse(pickle, id) => {
                self.value(name, Some(element.code));
                Ok(())
            }
            _ => self.object(id, call, name, parent),
        }
    }

    /// An instance of a class that has no meaning here, which may still hold tensors.
    fn object(&mut self, id: Id, call: &Call, name: &str, parent: &str) -> Result<()> {
        if let Some(state) = self.module_state(call)? {
            return self.outermost_module(call, state, name);
        }
        let class = self.class(call);
        // What is set on an OrderedDict afterwards is `_metadata`, which is not content.
        if class.ends_with(".OrderedDict") || !call.pairs.is_empty() {
            self.dict(id, name)
        } else if !call.items.is_empty() {
            self.list(&call.items, name)
        } else if let Some(state) = call.state {
            // A random generator is made from its bit generator, which has a state of its own.
            if class.starts_with("numpy.random.") {
                self.list(self.pickle.items(call.arguments), &below(name, "source"))?;
            }
            self.visit(self.without_type_name(class, state), name, parent)
        } else {
            self.value(name, Some(format!("<{class}>")));
            self.list(self.pickle.items(call.arguments), name)
        }
    }

    /// An object of TorchScript's, such as a quantised layer's weight and bias, is pickled with its type's name.
    fn without_type_name(&self, class: &str, state: Id) -> Id {
        match self.pickle.items(state) {
            &[content, _type_name] if class.ends_with(".ScriptObject") => content,
            _ => state,
        }
    }
}

/// A NumPy scalar, such as a best accuracy, is a dtype and its bytes.
pub fn numpy_scalar(pickle: &Pickle, call: &Call) -> Option<(DType, Vec<u8>)> {
    pickle.text(call.callee).filter(|function| function.starts_with("numpy.") && function.ends_with(".scalar"))?;
    let &[dtype, bytes] = pickle.items(call.arguments).first_chunk()?;
    let Element { code, width, .. } = Element::parse(pickle, dtype).filter(|element| element.width <= 16)?;
    let dtype = match code.get(1..2)? {
        "b" if width == 1 => DType::Bool,
        letter => DType::parse(&format!("{letter}{}", width * 8)),
    };
    match pickle.bytes(bytes, width)? {
        (_, Data::Inline(bytes)) if dtype.width() > 0 => Some((dtype, bytes)),
        _ => None,
    }
}
