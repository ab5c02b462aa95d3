//! Finds the model inside a PyTorch training checkpoint, and takes it out under the names that `load_state_dict` wants.

use std::collections::HashSet;

use serde::Serialize;
use weightroom_core::Result;

use super::containers;
use super::rename::renamed;
use crate::errors::invalid;
use crate::index::{Index, Role, Variable};
use crate::text;

/// What people call the dictionary of a model, the likeliest first.
const MODEL_KEYS: [&str; 8] =
    ["state_dict", "model_state_dict", "model_state", "model", "module", "net", "network", "weights"];
/// `DataParallel` and its like put this before every name.
const PARALLEL: &str = "module.";
/// These wrap any module of a model: `torch.compile`, FSDP and activation checkpointing.
const WRAPPERS: [&str; 3] = ["_orig_mod", "_fsdp_wrapped_module", "_checkpoint_wrapped_module"];
const MOST_MODELS: usize = 8;

/// One way to a bare `state_dict`.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct StateDict {
    /// What its names start with, such as "state_dict.model.".
    pub prefix: String,
    /// How many variables it has.
    pub count: usize,
}

/// The model's own variables under `prefix`. Plain counters such as `epoch` stand beside a model and not in it.
pub(crate) fn members<'a>(variables: &'a [Variable], prefix: &'a str) -> impl Iterator<Item = &'a Variable> {
    variables.iter().filter(move |variable| {
        let Some(key) = variable.name.strip_prefix(prefix) else { return false };
        match variable.role() {
            Role::Weight | Role::Buffer => true,
            Role::Slot | Role::Optimizer => false,
            Role::Counter | Role::Metadata => !prefix.is_empty() || key.contains('.'),
        }
    })
}

fn weights(variables: &[Variable]) -> impl Iterator<Item = &Variable> {
    variables.iter().filter(|variable| variable.role() == Role::Weight)
}

fn weight_bytes(variables: &[Variable], prefix: &str) -> u64 {
    let below = weights(variables).filter(|variable| variable.name.starts_with(prefix));
    below.map(|variable| variable.data.size()).fold(0, u64::saturating_add)
}

/// The last key of a prefix, without any scope that a merge put before it.
fn last_key(prefix: &str) -> &str {
    prefix.trim_end_matches('.').rsplit(['.', '/']).next().unwrap_or_default()
}

/// The prefixes of the dictionaries that hold weights, the likeliest to be the model first.
pub(crate) fn model_prefixes(index: &Index, variables: &[Variable]) -> Vec<String> {
    let recorded = containers::tensor_dictionaries(index);
    // Published models have a child called `model` too, but no optimizer beside it.
    let is_training = variables.iter().any(|variable| variable.role().is_optimizer_state());
    let holder = |name: &str| {
        let prefixes = || name.match_indices('.').map(|(at, _)| &name[..=at]);
        let is_called_model = |prefix: &&str| {
            let key = last_key(prefix);
            key.ends_with("state_dict") || (is_training && key == "model")
        };
        let known = prefixes().rfind(|prefix| recorded.contains(*prefix));
        known.or_else(|| prefixes().take(2).find(is_called_model)).unwrap_or_default().to_string()
    };
    let mut seen = HashSet::new();
    let holders = weights(variables).map(|weight| holder(&weight.name)).filter(|prefix| seen.insert(prefix.clone()));
    let rank = |prefix: &str| {
        let is_average = prefix.to_lowercase().split(['.', '_', '/']).any(|word| word == "ema");
        let called = MODEL_KEYS.iter().position(|key| *key == last_key(prefix)).unwrap_or(MODEL_KEYS.len());
        (is_average, called, u64::MAX - weight_bytes(variables, prefix))
    };
    let mut ranked: Vec<_> = holders.take(MOST_MODELS * 8).map(|prefix| (rank(&prefix), prefix)).collect();
    text::sort(&mut ranked, |a, b| a.0.cmp(&b.0));
    let mut prefixes: Vec<String> = ranked.into_iter().map(|(_, prefix)| prefix).take(MOST_MODELS).collect();
    // Everything starts with "", so it stands for a model only where there is no other.
    if prefixes.len() > 1 {
        prefixes.retain(|prefix| !prefix.is_empty());
    }
    prefixes
}

/// `prefix` with the wrappers that all its weights have next.
fn past_wrappers(variables: &[Variable], mut prefix: String) -> String {
    let Some(first) = weights(variables).find(|weight| weight.name.starts_with(&prefix)) else { return prefix };
    loop {
        let Some((key, _)) = first.name[prefix.len()..].split_once('.') else { return prefix };
        let longer = format!("{prefix}{key}.");
        let is_wrapper = WRAPPERS.contains(&key) || format!("{key}.") == PARALLEL;
        let mut below = weights(variables).filter(|weight| weight.name.starts_with(&prefix));
        if !is_wrapper || !below.all(|weight| weight.name.starts_with(&longer)) {
            return prefix;
        }
        prefix = longer;
    }
}

/// A Lightning module keeps the network as one attribute, perhaps beside losses and metrics.
fn network_inside(index: &Index, prefix: &str) -> Option<String> {
    let is_lightning = index.values.iter().any(|value| value.name.ends_with("pytorch-lightning_version"));
    let whole = weight_bytes(&index.variables, prefix);
    let candidates = ["model", "net", "network"].map(|key| format!("{prefix}{key}."));
    candidates.into_iter().find(|inner| {
        let share = weight_bytes(&index.variables, inner);
        let is_all = share == whole && share > 0 && inner.ends_with("state_dict.model.");
        is_all || (is_lightning && share > whole / 2)
    })
}

fn without_wrappers(name: &str) -> String {
    text::joined(name.split('.').filter(|key| !WRAPPERS.contains(key)), ".")
}

/// The models that can be taken out, the likeliest first. Empty if the checkpoint is one already.
pub fn state_dicts(index: &Index) -> Vec<StateDict> {
    if !matches!(index.format.as_str(), "pytorch" | "safetensors" | "merged") {
        return Vec::new();
    }
    let variables = &index.variables;
    let mut prefixes = Vec::new();
    for prefix in model_prefixes(index, variables) {
        let prefix = past_wrappers(variables, prefix);
        if let Some(inner) = network_inside(index, &prefix) {
            prefixes.push(past_wrappers(variables, inner));
        }
        prefixes.push(prefix);
    }
    let is_wrapped = || variables.iter().any(|variable| variable.name.split('.').any(|key| WRAPPERS.contains(&key)));
    prefixes.retain(|prefix| !prefix.is_empty() || is_wrapped());
    prefixes.into_iter().map(|prefix| StateDict { count: members(variables, &prefix).count(), prefix }).collect()
}

/// The model under `prefix`, or the likeliest, and nothing else.
pub fn bare_state_dict(index: &Index, prefix: Option<&str>) -> Result<Index> {
    let likeliest = || state_dicts(index).into_iter().next().map(|found| found.prefix).unwrap_or_default();
    let prefix = prefix.map_or_else(likeliest, String::from);
    let kept: Vec<Variable> = members(&index.variables, &prefix).cloned().collect();
    if kept.is_empty() {
        let prefix = text::quoted(&prefix);
        return Err(invalid(format!("No weight's name starts with {prefix}. Use a prefix from summary.stateDicts.")));
    }
    let bare = |name: &str| Some(without_wrappers(name.strip_prefix(&prefix)?));
    let names: Vec<Option<String>> = kept.iter().map(|variable| bare(&variable.name)).collect();
    super::rename::check_names(&kept, &names)?;
    let description = match prefix.as_str() {
        "" => "Took the bare state_dict".into(),
        _ => format!("Took the bare state_dict out of {}", prefix.trim_end_matches('.')),
    };
    let mut result = super::edited(index, renamed(&kept, &names), description);
    result.module_versions = containers::moved_versions(index, &kept, &names);
    result.nesting = containers::inside(index, &prefix, &bare);
    result.values.retain_mut(|value| bare(&value.name).map(|name| value.name = name).is_some());
    if prefix.is_empty() && result.nesting.is_none() {
        result.values.clear();
    }
    result.metadata.remove("torch_modules");
    result.source_weights = None;
    Ok(result)
}
