//! A pickled `nn.Module`: its tensors as its `state_dict` would list them, its class and its plain attributes.

use serde_json::{Map, Value, json};
use weightroom_core::Result;
use weightroom_values::decode;

use super::torch_objects::{Walk, below, numpy_scalar};
use super::torch_tensors::Storage;
use crate::containers::pickle::{Call, Id, Object, Pickle};
use crate::index::Role;
use crate::limits;

/// The most numbers, strings and lists in one attribute of a module.
const ATTRIBUTE_ITEMS: usize = 100;
/// Where a quantised layer keeps its weight and its bias.
const PACKED: &str = "_packed_params";

/// What a quantised convolution is pickled as, in place of a dictionary.
#[rustfmt::skip]
const CONVOLUTION_STATE: [&str; 15] = [
    "in_channels", "out_channels", "kernel_size", "stride", "padding", "dilation", "transposed", "output_padding",
    "groups", "padding_mode", "weight", "bias", "scale", "zero_point", "training",
];

type State = Vec<(String, Id)>;

impl Walk<'_, '_> {
    /// A module's attributes, or nothing for any other object.
    pub(super) fn module_state(&mut self, call: &Call) -> Result<Option<State>> {
        let pickle = self.pickle;
        let items = call.state.map_or(&[][..], |state| pickle.items(state));
        let class = self.class(call);
        if class.contains(".quantized.") && class.contains("Conv") && items.len() == CONVOLUTION_STATE.len() {
            return Ok(Some(CONVOLUTION_STATE.into_iter().map(String::from).zip(items.iter().copied()).collect()));
        }
        // `torch.fx` passes a module's attributes as an argument.
        let argument = pickle.items(call.arguments).first().copied().filter(|_| class.starts_with("torch.fx."));
        let state = self.entries(argument.or(call.state))?;
        Ok(state.iter().any(|(key, _)| key == "_modules").then_some(state))
    }

    pub(super) fn outermost_module(&mut self, call: &Call, state: State, name: &str) -> Result<()> {
        if self.holder.is_some() {
            return self.module(call, state, name);
        }
        self.holder = Some(name.into());
        self.module(call, state, name)?;
        self.holder = None;
        let modules = Value::Array(std::mem::take(&mut self.modules));
        self.index.metadata.entry("torch_modules".into()).or_insert_with(|| modules.to_string());
        Ok(())
    }

    fn module(&mut self, call: &Call, state: State, name: &str) -> Result<()> {
        let pickle = self.pickle;
        let field = |key: &str| state.iter().find(|entry| entry.0 == key).map(|entry| entry.1);
        let unsaved = field("_non_persistent_buffers_set").map_or(&[][..], |set| pickle.items(set));
        for (group, role) in [("_parameters", Role::Weight), ("_buffers", Role::Buffer)] {
            for (key, tensor) in self.entries(field(group))? {
                self.spend(unsaved.len(), "")?;
                if unsaved.iter().any(|&id| pickle.text(id) == Some(&key)) {
                    self.pass_over(tensor, &below(name, &key));
                } else {
                    self.declare(tensor, name, &key, role)?;
                }
            }
        }
        let class = self.class(call);
        let is_quantised = field(PACKED).is_some() || class.contains(".quantized.");
        let mut attributes = Map::new();
        for (key, id) in &state {
            match key.as_str() {
                PACKED | "param" | "_packed_weight" | "weight" | "bias" if is_quantised => {
                    self.declare(*id, name, key, Role::Weight)?;
                }
                "scale" | "zero_point" if is_quantised => self.visit(*id, &below(name, key), name)?,
                _ => self.pass_over(*id, &below(name, key)),
            }
            let mut room = ATTRIBUTE_ITEMS;
            if !key.starts_with('_')
                && let Some(value) = attribute(pickle, *id, &mut room)
            {
                attributes.insert(key.clone(), value);
            }
            self.spend(8 * (ATTRIBUTE_ITEMS - room), "")?;
        }
        self.modules.push(json!({ "name": name, "class": class, "attributes": attributes }));
        for (key, child) in self.entries(field("_modules"))? {
            self.child(child, &below(name, &key), name)?;
        }
        Ok(())
    }

    /// A child that is pickled in a way of its own is still searched for tensors.
    fn child(&mut self, id: Id, name: &str, parent: &str) -> Result<()> {
        let Some(call) = self.pickle.call(id).filter(|_| !self.active.contains(&id)) else { return Ok(()) };
        let Some(state) = self.module_state(call)? else {
            let class = self.class(call);
            self.modules.push(json!({ "name": name, "class": class, "attributes": {} }));
            return self.visit(id, name, parent);
        };
        self.active.push(id);
        limits::check(self.active.len() as u64, limits::NESTING, "the nesting of its modules")?;
        self.spend(100, name)?;
        self.module(call, state, name)?;
        self.active.pop();
        Ok(())
    }

    fn declare(&mut self, id: Id, module: &str, key: &str, role: Role) -> Result<()> {
        if matches!(self.pickle.get(id), Object::None) {
            return Ok(());
        }
        let first = self.index.variables.len();
        self.visit(id, &below(module, key), module)?;
        self.evidence.declared.extend((first..self.index.variables.len()).map(|position| (position, role)));
        Ok(())
    }

    /// For what a `state_dict` leaves out. If that is a tensor, the report of unused storages then has its name.
    fn pass_over(&self, id: Id, name: &str) {
        let first_argument = self.pickle.call(id).and_then(|call| self.pickle.items(call.arguments).first());
        if let Some(storage) = first_argument.and_then(|&argument| Storage::parse(self.pickle, argument)) {
            self.storages.name_unused(&storage.key, &format!("{name} (not part of the state_dict)"));
        }
    }
}

/// A plain value as JSON, if it has no more than `room` parts. A function or a dtype gives its name.
pub fn attribute(pickle: &Pickle, id: Id, room: &mut usize) -> Option<Value> {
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
