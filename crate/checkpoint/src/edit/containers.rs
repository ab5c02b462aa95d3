//! Keeps a PyTorch file's recorded containers and module versions in step with edits to its names.
//! docs/storage.md describes their JSON.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde_json::{Value, json};

use crate::containers::json;
use crate::formats::torch_nesting::{MOST_BYTES, entries, key_name};
use crate::formats::torch_objects::below;
use crate::index::{Index, Variable};

pub(crate) fn recorded(index: &Index) -> Option<Value> {
    json::parse(index.nesting.as_ref().filter(|text| text.len() <= MOST_BYTES)?.as_bytes()).ok()
}

/// Visits each dictionary with its dotted name.
fn dictionaries<'a>(node: &'a Value, name: &str, visit: &mut dyn FnMut(&str, &'a Value)) {
    if node.get("dict").is_some() {
        visit(name, node);
    }
    for entry in entries(node) {
        dictionaries(&entry[1], &below(name, &key_name(&entry[0])), visit);
    }
    for (at, item) in json::items(node.get("tuple").unwrap_or(node)).iter().enumerate() {
        dictionaries(item, &below(name, &at.to_string()), visit);
    }
}

/// The names of the dictionaries that held tensors, each with a dot after it.
pub(super) fn tensor_dictionaries(index: &Index) -> HashSet<String> {
    let mut found = HashSet::new();
    dictionaries(&recorded(index).unwrap_or_default(), "", &mut |name, node| {
        if node["tensors"] == true {
            found.insert(format!("{name}."));
        }
    });
    found
}

/// What the dictionary of the names under `prefix` has besides tensors, as a quantised model's does.
pub(super) fn inside(index: &Index, prefix: &str, rename: &dyn Fn(&str) -> Option<String>) -> Option<String> {
    let mut kept = Vec::new();
    dictionaries(&recorded(index)?, "", &mut |name, node| {
        if node["tensors"] == true && prefix.starts_with(&below(name, "")) {
            let renamed = |entry: &Value| Some(json!([rename(&below(name, &key_name(&entry[0])))?, entry[1]]));
            kept = entries(node).iter().filter_map(renamed).collect();
        }
    });
    // Beside a model with no prefix, an undotted key is the training loop's.
    kept.retain(|entry: &Value| !prefix.is_empty() || key_name(&entry[0]).contains('.'));
    (!kept.is_empty()).then(|| json!({ "dict": kept, "tensors": true }).to_string())
}

/// With `scope` before each outermost key, which puts it before every name.
pub(super) fn scoped(index: &Index, scope: &str) -> Option<String> {
    let mut root = recorded(index)?;
    for entry in root.get_mut("dict")?.as_array_mut()? {
        let key = entry.get_mut(0)?;
        *key = format!("{scope}{}", key_name(key)).into();
    }
    Some(root.to_string())
}

/// The containers of all the parts. A plain value that two of them disagree about is marked as such.
pub(super) fn merged(parts: &[Index]) -> Option<String> {
    let joined = parts.iter().filter_map(recorded).reduce(|first, second| join(first, &second))?;
    Some(joined.to_string())
}

fn join(mut first: Value, second: &Value) -> Value {
    if first == *second {
        return first;
    }
    if let (Some(Value::Array(ours)), Some(Value::Array(theirs))) = (first.get_mut("dict"), second.get("dict")) {
        let places: HashMap<String, usize> = ours.iter().map(|entry| entry[0].to_string()).zip(0..).collect();
        for entry in theirs {
            match places.get(&entry[0].to_string()).and_then(|&at| ours[at].get_mut(1)) {
                Some(value) => *value = join(value.take(), &entry[1]),
                None => ours.push(entry.clone()),
            }
        }
        if second["tensors"] == true {
            first["tensors"] = true.into();
        }
        return first;
    }
    match (first, second) {
        (Value::Array(ours), Value::Array(theirs))
            if ours.len() == theirs.len() && ours.iter().all(Value::is_object) =>
        {
            ours.into_iter().zip(theirs).map(|(ours, theirs)| join(ours, theirs)).collect()
        }
        _ => json!({ "disputed": true }),
    }
}

/// The `_metadata` of every `state_dict`: each module's whole dotted name, with what is recorded for it.
pub(crate) fn versions(index: &Index) -> Vec<(String, Value)> {
    let mut modules = Vec::new();
    for (name, recorded) in &index.module_versions {
        for entry in entries(&json::parse(recorded.as_bytes()).unwrap_or_default()) {
            let module = key_name(&entry[0]);
            modules.push((if module.is_empty() { name.clone() } else { below(name, &module) }, entry[1].clone()));
        }
    }
    modules
}

/// The inverse of [`versions`]. Of two modules with one name, the first stays.
pub(super) fn from_versions(modules: Vec<(String, Value)>) -> BTreeMap<String, String> {
    let mut seen = HashSet::new();
    let distinct = modules.into_iter().filter(|(name, _)| seen.insert(name.clone()));
    let entries: Vec<Value> = distinct.map(|(name, recorded)| json!([name, recorded])).collect();
    let mut versions = BTreeMap::new();
    if !entries.is_empty() {
        versions.insert(String::new(), json!({ "dict": entries }).to_string());
    }
    versions
}

/// The modules around a variable, the innermost first, ending with "".
fn modules_around(name: &str) -> impl Iterator<Item = &str> {
    name.rmatch_indices('.').map(|(at, _)| &name[..at]).chain([""])
}

/// Each module goes where its variables go. Counting from the inside, a wrapper that is dropped or added moves no other.
pub(super) fn moved_versions(
    index: &Index,
    variables: &[Variable],
    names: &[Option<String>],
) -> BTreeMap<String, String> {
    if index.module_versions.is_empty() {
        return BTreeMap::new();
    }
    let versions = versions(index);
    let known: HashMap<&str, &Value> = versions.iter().map(|(name, recorded)| (name.as_str(), recorded)).collect();
    let mut seen = HashSet::new();
    let mut moved = Vec::new();
    let (unchanged, changed): (Vec<_>, Vec<_>) = variables.iter().zip(names).partition(|(_, name)| name.is_none());
    for (variable, name) in unchanged.into_iter().chain(changed) {
        let name = name.as_deref().unwrap_or(&variable.name);
        for (before, after) in modules_around(&variable.name).zip(modules_around(name)) {
            if let Some(&recorded) = known.get(before).filter(|_| seen.insert(after)) {
                moved.push((after.to_string(), recorded.clone()));
            }
        }
    }
    from_versions(moved)
}
