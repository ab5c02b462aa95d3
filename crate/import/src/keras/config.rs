//! One layer's entry in a Keras config. It remembers which options were read, so that the rest can be reported.

use std::cell::RefCell;
use std::collections::BTreeSet;

use serde_json::Value;
use weightroom_graph::Fault;
use weightroom_graph::window::Extent;

/// The library that wrote a config. They differ in a few formulas.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Keras2,
    Keras3,
    Tfjs,
}

pub struct Config<'a> {
    pub class: &'a str,
    pub name: &'a str,
    /// The whole entry, of which `options` is a part.
    pub entry: &'a Value,
    pub options: &'a Value,
    read: RefCell<BTreeSet<String>>,
}

impl<'a> Config<'a> {
    pub fn new(entry: &'a Value) -> Self {
        let class = entry["class_name"].as_str().unwrap_or("unknown");
        let options = &entry["config"];
        let name = entry["name"].as_str().or(options["name"].as_str()).unwrap_or(class);
        Self { class, name, entry, options, read: RefCell::default() }
    }

    /// The entries of a model's layers. The oldest Sequential configs are the list itself.
    pub fn layers(&self) -> Option<&'a [Value]> {
        let layers = self.options["layers"].as_array().or(self.options.as_array())?;
        layers.iter().all(|layer| layer["class_name"].is_string()).then_some(layers.as_slice())
    }

    /// False for a user's class, which may have the name of one of Keras's.
    pub fn is_built_in(&self) -> bool {
        match self.entry.get("module") {
            Some(Value::String(module)) => {
                matches!(module.split('.').next(), Some("keras" | "tf_keras" | "tensorflow"))
            }
            Some(_) => self.entry["registered_name"].is_null(),
            None => true,
        }
    }

    pub fn is_trainable(&self) -> bool {
        self.options["trainable"] != false
    }

    pub fn get(&self, key: &str) -> &'a Value {
        self.read.borrow_mut().insert(key.into());
        &self.options[key]
    }

    /// For a layer whose options do not matter, or are accounted for as a whole.
    pub fn read_all(&self) {
        self.read.borrow_mut().extend(self.options.as_object().into_iter().flatten().map(|(key, _)| key.clone()));
    }

    /// The options that nothing has asked for.
    pub fn unread(&self) -> Vec<(&'a str, &'a Value)> {
        let options = self.options.as_object().into_iter().flatten().map(|(key, value)| (key.as_str(), value));
        options.filter(|(key, _)| !self.read.borrow().contains(*key)).collect()
    }

    pub fn flag(&self, key: &str) -> bool {
        self.get(key) == true
    }

    /// For our options that are true by default, and left out then.
    pub fn only_if_false(&self, key: &str) -> Option<bool> {
        self.get(key).as_bool().filter(|&value| !value)
    }

    pub fn number(&self, key: &str) -> Option<f64> {
        self.get(key).as_f64()
    }

    pub fn whole(&self, key: &str) -> Result<usize, Fault> {
        whole(self.get(key)).ok_or_else(|| self.unusable(key))
    }

    /// One number for each of one or two axes. `None` if the option is not set.
    pub fn extent(&self, key: &str) -> Result<Option<Extent>, Fault> {
        let value = self.get(key);
        if value.is_null() {
            return Ok(None);
        }
        match wholes(value).as_deref() {
            Some(&[all]) => Ok(Some(all.into())),
            Some(&[rows, columns]) => Ok(Some([rows, columns].into())),
            _ => Err(self.unusable(key)),
        }
    }

    pub fn required_extent(&self, key: &str) -> Result<Extent, Fault> {
        self.extent(key)?.ok_or_else(|| self.unusable(key))
    }

    pub fn integers(&self, key: &str) -> Result<Vec<i32>, Fault> {
        integers(self.get(key)).ok_or_else(|| self.unusable(key))
    }

    pub fn is_channels_first(&self) -> bool {
        self.get("data_format") == "channels_first"
    }

    pub fn unusable(&self, key: &str) -> Fault {
        match &self.options[key] {
            Value::Null => format!("lacks the option {key}"),
            value => format!("has {key} = {}, which is not supported", abridged(value)),
        }
    }
}

pub fn abridged(value: &Value) -> String {
    const LONGEST: usize = 60;
    let text = value.to_string();
    match text.char_indices().nth(LONGEST) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text,
    }
}

/// The values in lists of any depth, or the value itself.
fn leaves(value: &Value) -> Vec<&Value> {
    match value {
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        _ => vec![value],
    }
}

pub fn integer(value: &Value) -> Option<i32> {
    let number = value.as_f64().filter(|number| number.fract() == 0.0)?;
    (number.abs() <= f64::from(i32::MAX)).then_some(number as i32)
}

pub fn whole(value: &Value) -> Option<usize> {
    integer(value)?.try_into().ok()
}

pub fn integers(value: &Value) -> Option<Vec<i32>> {
    leaves(value).into_iter().map(integer).collect()
}

pub fn wholes(value: &Value) -> Option<Vec<usize>> {
    leaves(value).into_iter().map(whole).collect()
}

/// At least one. A boolean counts as 0 or 1.
pub fn numbers(value: &Value) -> Option<Vec<f64>> {
    let number = |leaf: &Value| leaf.as_f64().or(leaf.as_bool().map(f64::from));
    leaves(value).into_iter().map(number).collect::<Option<Vec<_>>>().filter(|numbers| !numbers.is_empty())
}

/// The shape of nested lists.
pub fn shape_of(value: &Value) -> Vec<usize> {
    let lists = std::iter::successors(value.as_array(), |items| items.first()?.as_array());
    lists.map(Vec::len).collect()
}

/// Replaces the tagged forms of Python's tuples, arrays and slices by plain JSON, and an ellipsis by "...".
pub fn untag(value: &mut Value) {
    match value["class_name"].as_str() {
        Some("__tuple__" | "TensorShape") if value["items"].is_array() => *value = value["items"].take(),
        Some("__tuple__" | "__numpy__" | "__tensor__") => *value = value["config"]["value"].clone(),
        Some("__slice__") => *value = value["config"].clone(),
        Some("__ellipsis__") => *value = "...".into(),
        _ => {}
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(untag),
        Value::Object(fields) => fields.values_mut().for_each(untag),
        _ => {}
    }
}

/// The name of a function or class, as a string or as a serialised object, in lower case and without underscores.
pub fn function_name(value: &Value) -> Option<String> {
    let name = value.as_str().or(value["config"].as_str()).or(value["class_name"].as_str())?;
    Some(name.rsplit('.').next()?.replace('_', "").to_lowercase())
}
