//! Records the containers and plain values around a PyTorch file's tensors, so that an export can rebuild them.
//! docs/storage.md describes the JSON.

use std::collections::HashSet;

use serde_json::{Value, json};
use weightroom_values::decode;

use super::torch_objects::{below, numpy_scalar};
use super::torch_tensors::key_text;
use crate::containers::pickle::{Id, Object, Pickle};
use crate::index::Variable;
use crate::limits;

/// Deeper objects are left out. Each level takes three of the JSON parser's 128.
const DEPTH: usize = 32;
/// Past this much text, a file is exported flat.
pub const MOST_BYTES: usize = 1 << 20;

/// Nothing for a file that is already flat, such as a `state_dict`.
pub fn record(pickle: &Pickle, variables: &[Variable]) -> Option<String> {
    let tensors: HashSet<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
    let is_tensor = |&(key, _): &(Id, Id)| pickle.text(key).is_some_and(|name| tensors.contains(name));
    if !matches!(pickle.get(pickle.root), Object::List(_) | Object::Tuple(_))
        && pickle.pairs(pickle.root).iter().all(is_tensor)
    {
        return None;
    }
    let scopes = tensors.iter().flat_map(|name| name.match_indices('.').take(DEPTH).map(|(at, _)| &name[..at]));
    let mut recorder = Recorder { pickle, scopes: scopes.collect(), tensors: &tensors, room: MOST_BYTES };
    Some(recorder.node(pickle.root, "", 0)?.to_string()).filter(|text| text.len() <= MOST_BYTES)
}

struct Recorder<'a> {
    pickle: &'a Pickle,
    tensors: &'a HashSet<&'a str>,
    /// The names of all that has a tensor below it.
    scopes: HashSet<&'a str>,
    room: usize,
}

fn float(number: f64) -> Value {
    // JSON has no infinity, and a best loss often starts as one.
    json!({ "f64": number.to_bits() })
}

impl Recorder<'_> {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.room = self.room.checked_sub(bytes + 1)?;
        Some(())
    }

    fn node(&mut self, id: Id, name: &str, depth: usize) -> Option<Value> {
        let pickle = self.pickle;
        self.spend(pickle.text(id).map_or(0, str::len))?;
        Some(match pickle.get(id) {
            _ if self.tensors.contains(name) => json!({ "tensor": true }),
            _ if depth == DEPTH || name.len() as u64 > limits::NAME_BYTES => json!({}),
            Object::None => Value::Null,
            Object::Bool(flag) => (*flag).into(),
            Object::Int(number) => i64::try_from(*number).map_or(json!({}), Value::from),
            Object::Float(number) => float(*number),
            Object::Text(text) => text.as_ref().into(),
            Object::List(items) | Object::Tuple(items) => {
                let item = |(at, &item): (usize, &Id)| self.node(item, &below(name, &at.to_string()), depth + 1);
                items.iter().enumerate().map(item).collect::<Option<_>>()?
            }
            Object::Dict(_) => self.dict(id, name, depth)?,
            Object::Call(call)
                if !call.pairs.is_empty() || pickle.text(call.callee) == Some("collections.OrderedDict") =>
            {
                self.dict(id, name, depth)?
            }
            // A pickled module becomes its `state_dict`.
            Object::Call(_) if self.scopes.contains(name) => json!({ "dict": [], "tensors": true }),
            Object::Call(call) => {
                numpy_scalar(pickle, call).filter(|it| !it.0.is_complex()).map_or(json!({}), |(dtype, bytes)| {
                    let mut number = [0.0];
                    decode::numbers(dtype, &bytes, &mut number);
                    decode::integer(dtype, &bytes).map_or(float(number[0]), |whole| (whole as i64).into())
                })
            }
            _ => json!({}),
        })
    }

    fn dict(&mut self, id: Id, name: &str, depth: usize) -> Option<Value> {
        let (mut entries, mut has_tensors) = (Vec::new(), false);
        for (key, value) in self.pickle.pairs(id) {
            self.spend(0)?;
            let Some(text) = key_text(self.pickle, key) else { continue };
            let inner = below(name, &text);
            // These are found again by their names.
            if self.tensors.contains(inner.as_str()) && self.pickle.text(key).is_some() {
                has_tensors = true;
            } else {
                entries.push(json!([self.node(key, "", depth)?, self.node(value, &inner, depth + 1)?]));
            }
        }
        Some(json!({ "dict": entries, "tensors": has_tensors }))
    }
}
