//! Records the containers and plain values around a PyTorch file's tensors, so that an export can rebuild them.
//! docs/storage.md describes the JSON.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};
use weightroom_values::decode;

use super::torch_objects::{below, numpy_scalar};
use super::torch_tensors::{Storage, key_text};
use crate::containers::json;
use crate::containers::pickle::{Call, Id, Object, Pickle};
use crate::index::{Index, TorchTraits, Variable};
use crate::{DType, limits};

/// Deeper objects are left out. Each level takes three of the JSON parser's 128.
const DEPTH: usize = 32;
/// Past this much text, a file is exported flat.
pub const MOST_BYTES: usize = 8 << 20;

pub const ORDERED_DICT: &str = "collections.OrderedDict";
/// What is made from plain values, and loads with `weights_only`. Protocol 2 has the old name for `builtins`.
pub const PLAIN_CALLS: [&str; 10] = [
    "torch.Size",
    "torch.device",
    "collections.Counter",
    "_codecs.encode",
    "builtins.set",
    "builtins.complex",
    "builtins.bytearray",
    "__builtin__.set",
    "__builtin__.complex",
    "__builtin__.bytearray",
];

/// A dtype or a scheme of quantisation, such as `torch.qint8`.
pub fn is_torch_constant(global: &str) -> bool {
    const STEMS: [&str; 9] = ["float", "bfloat", "int", "uint", "qint", "quint", "complex", "bool", "per_"];
    global.strip_prefix("torch.").is_some_and(|name| {
        let is_word = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        is_word && STEMS.iter().any(|stem| name.starts_with(stem))
    })
}

/// The entries of a recorded dictionary.
pub fn entries(node: &Value) -> &[Value] {
    json::items(&node["dict"])
}

/// What a recorded key adds to the names below it.
pub fn key_name(key: &Value) -> String {
    match key {
        Value::Null => "None".into(),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        _ => key["f64"].as_u64().map_or_else(|| json::plain(key), |bits| format!("{:?}", f64::from_bits(bits))),
    }
}

/// Fills in the nesting, the module versions and each tensor's traits. A flat `state_dict` has no nesting.
pub fn record(pickle: &Pickle, index: &mut Index) {
    let tensors: HashMap<&str, usize> = index.variables.iter().map(|it| it.name.as_str()).zip(0..).collect();
    let scopes = tensors.keys().flat_map(|name| name.match_indices('.').take(DEPTH).map(|(at, _)| &name[..at]));
    let mut recorder = Recorder {
        pickle,
        scopes: scopes.collect(),
        tensors: &tensors,
        room: MOST_BYTES,
        module_versions: BTreeMap::new(),
        found: Vec::new(),
    };
    let root = if is_tensor(pickle, pickle.root) && tensors.len() == 1 {
        recorder.found.push((0, pickle.root));
        Some(json!({ "tensor": true }))
    } else {
        recorder.node(pickle.root, "", 0)
    };
    let Recorder { module_versions, found, .. } = recorder;
    let is_flat = |root: &Value| {
        let is_module = root.get("object").is_some() && index.metadata.contains_key("torch_modules");
        is_module || (root["dict"] == json!([]) && root.get("object").is_none())
    };
    let root = root.unwrap_or_else(|| json!({ "tooLarge": true }));
    index.nesting = match root.to_string() {
        _ if is_flat(&root) => None,
        text if text.len() > MOST_BYTES => Some(json!({ "tooLarge": true }).to_string()),
        text => Some(text),
    };
    index.module_versions = module_versions;
    note_traits(pickle, &mut index.variables, &found);
}

/// The last part of the name of what a call calls, and its arguments.
fn called(pickle: &Pickle, id: Id) -> Option<(&str, &[Id])> {
    let Object::Call(call) = pickle.get(id) else { return None };
    Some((pickle.text(call.callee)?.rsplit('.').next()?, pickle.items(call.arguments)))
}

fn is_tensor(pickle: &Pickle, id: Id) -> bool {
    called(pickle, id).is_some_and(|(function, _)| function.starts_with("_rebuild_"))
}

/// `found` has the position of a variable with the object that it came from.
fn note_traits(pickle: &Pickle, variables: &mut [Variable], found: &[(usize, Id)]) {
    /// Where `_rebuild_tensor_v2` and `_rebuild_parameter` take it.
    const TENSOR_REQUIRES_GRAD: usize = 4;
    const PARAMETER_REQUIRES_GRAD: usize = 1;
    let is_true = |id: Option<&Id>| id.is_some_and(|&id| matches!(pickle.get(id), Object::Bool(true)));
    let mut first_users: HashMap<String, usize> = HashMap::new();
    for &(position, id) in found {
        let Some((function, mut arguments)) = called(pickle, id) else { continue };
        let mut traits = TorchTraits { parameter: function.starts_with("_rebuild_parameter"), ..Default::default() };
        if traits.parameter {
            traits.requires_grad = is_true(arguments.get(PARAMETER_REQUIRES_GRAD));
            arguments = arguments.first().and_then(|&tensor| called(pickle, tensor)).unwrap_or_default().1;
        } else {
            traits.requires_grad = is_true(arguments.get(TENSOR_REQUIRES_GRAD));
        }
        let is_flagged = |flag| arguments.last().is_some_and(|&flags| is_true(pickle.entry(flags, flag).as_ref()));
        traits.conjugated = is_flagged("conj");
        traits.negated = is_flagged("neg");
        if let Some(storage) = arguments.first().and_then(|&storage| Storage::parse(pickle, storage)) {
            let first = &variables[*first_users.entry(storage.key).or_insert(position)];
            traits.view = first.data != variables[position].data || first.shape != variables[position].shape;
        }
        variables[position].meaning.torch = traits;
    }
}

struct Recorder<'a> {
    pickle: &'a Pickle,
    tensors: &'a HashMap<&'a str, usize>,
    /// The names of all that has a tensor below it.
    scopes: HashSet<&'a str>,
    room: usize,
    module_versions: BTreeMap<String, String>,
    found: Vec<(usize, Id)>,
}

/// Stands for the name of what no tensor can be inside, such as a key.
const NAMELESS: &str = "\0";

fn float(number: f64) -> Value {
    // JSON has no infinity, and a best loss often starts as one.
    json!({ "f64": number.to_bits() })
}

fn integer(number: i128) -> Value {
    let signed = i64::try_from(number).map(Value::from);
    signed.or(u64::try_from(number).map(Value::from)).unwrap_or(json!({}))
}

impl Recorder<'_> {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.room = self.room.checked_sub(bytes + 1)?;
        Some(())
    }

    /// Nothing once there is no more room.
    fn node(&mut self, id: Id, name: &str, depth: usize) -> Option<Value> {
        let pickle = self.pickle;
        self.spend(pickle.text(id).map_or(0, str::len))?;
        if let Some(&position) = self.tensors.get(name) {
            self.found.push((position, id));
            return Some(json!({ "tensor": true }));
        }
        Some(match pickle.get(id) {
            _ if depth == DEPTH || name.len() as u64 > limits::NAME_BYTES => json!({}),
            Object::None => Value::Null,
            Object::Bool(flag) => (*flag).into(),
            Object::Int(number) => integer(*number),
            Object::Float(number) => float(*number),
            Object::Text(text) => text.as_ref().into(),
            Object::Global(global) if is_torch_constant(global) => json!({ "global": global }),
            Object::List(items) => self.items(items, name, depth)?,
            Object::Tuple(items) => json!({ "tuple": self.items(items, name, depth)? }),
            Object::Dict(_) => self.dict(id, name, depth)?,
            Object::Call(call) => self.call(id, call, name, depth)?,
            _ => json!({}),
        })
    }

    fn items(&mut self, items: &[Id], name: &str, depth: usize) -> Option<Value> {
        let item = |(at, &item): (usize, &Id)| self.node(item, &below(name, &at.to_string()), depth + 1);
        items.iter().enumerate().map(item).collect()
    }

    fn call(&mut self, id: Id, call: &Call, name: &str, depth: usize) -> Option<Value> {
        let pickle = self.pickle;
        let class = pickle.text(call.callee).filter(|class| class.len() < 256).unwrap_or("object");
        let has_tensors = self.scopes.contains(name) || (depth == 0 && !self.tensors.is_empty());
        if class == ORDERED_DICT || !call.pairs.is_empty() {
            let mut dict = self.dict(id, name, depth)?;
            let mark = if class == ORDERED_DICT { ("ordered", true.into()) } else { ("object", class.into()) };
            dict[mark.0] = mark.1;
            if let Some(metadata) = call.state.and_then(|state| pickle.entry(state, "_metadata")) {
                let versions = self.node(metadata, NAMELESS, depth + 1)?;
                self.module_versions.insert(name.into(), versions.to_string());
            }
            return Some(dict);
        }
        if has_tensors {
            // A pickled module becomes its `state_dict`.
            return Some(json!({ "dict": [], "tensors": true, "object": class }));
        }
        if PLAIN_CALLS.contains(&class) {
            return Some(json!({ "call": class, "arguments": self.items(pickle.items(call.arguments), name, depth)? }));
        }
        let Some((dtype, bytes)) = numpy_scalar(pickle, call).filter(|(dtype, _)| !dtype.is_complex()) else {
            return Some(json!({}));
        };
        let mut number = [0.0];
        decode::numbers(dtype, &bytes, &mut number);
        if dtype == DType::Bool {
            return Some((number[0] != 0.0).into());
        }
        Some(decode::integer(dtype, &bytes).map_or(float(number[0]), integer))
    }

    fn dict(&mut self, id: Id, name: &str, depth: usize) -> Option<Value> {
        let mut entries = Vec::new();
        let mut has_tensors = false;
        for (position, (key, value)) in self.pickle.pairs(id).into_iter().enumerate() {
            self.spend(0)?;
            let inner = below(name, &key_text(self.pickle, key).unwrap_or_else(|| position.to_string()));
            // These are found again by their names.
            if let Some(&variable) = self.tensors.get(inner.as_str()).filter(|_| self.pickle.text(key).is_some()) {
                has_tensors = true;
                self.found.push((variable, value));
                continue;
            }
            let mut entry = vec![self.node(key, NAMELESS, depth + 1)?, self.node(value, &inner, depth + 1)?];
            if has_tensors {
                entry.push(position.into());
            }
            entries.push(entry);
        }
        Some(json!({ "dict": entries, "tensors": has_tensors }))
    }
}
