//! Edits. Each makes a new index and copies no values.

mod average;
mod bare;
mod cast;
pub(crate) mod containers;
mod merge;
mod rename;

use std::collections::{HashMap, HashSet};

use weightroom_core::{Result, metadata};

pub use self::average::{AverageOptions, average, difference};
pub use self::bare::{StateDict, bare_state_dict, state_dicts};
pub(crate) use self::bare::{members, model_prefixes};
pub use self::cast::{CastOptions, CastPreview, cast, cast_target, cast_with, preview_cast};
pub use self::merge::{Keep, MergeOptions, MergePreview, merge, preview_merge};
pub(crate) use self::rename::renamed;
pub use self::rename::{Names, RenameOptions, RenamePreview, Rule, preview_rename, rename, rename_with};
use crate::formats::object_graph::SAVE_COUNTER;
use crate::index::{Index, Variable};
use crate::{DType, text};

/// Refuses a name that no variable has.
fn known<'a>(index: &Index, names: &'a [String]) -> Result<HashSet<&'a str>> {
    let positions = index.positions();
    match names.iter().find(|name| !positions.contains_key(name.as_str())) {
        Some(name) => Err(index.unknown(name)),
        None => Ok(names.iter().map(String::as_str).collect()),
    }
}

pub fn select(index: &Index, names: &[String]) -> Result<Index> {
    let wanted = known(index, names)?;
    let kept = index.variables.iter().filter(|variable| wanted.contains(variable.name.as_str())).cloned().collect();
    let of = text::counted(index.variables.len() as u64, "variable");
    Ok(edited(index, kept, format!("Selected {} of {of}", text::grouped(wanted.len() as u64))))
}

/// Slots go with their weight.
pub fn remove(index: &Index, names: &[String]) -> Result<Index> {
    let unwanted = known(index, names)?;
    let stays = |variable: &&Variable| {
        let mut names = [&variable.name].into_iter().chain(&variable.meaning.owner);
        !names.any(|name| unwanted.contains(name.as_str()))
    };
    let kept: Vec<Variable> = index.variables.iter().filter(stays).cloned().collect();
    let mut description = format!("Removed {}", text::counted(unwanted.len() as u64, "variable"));
    let slots = index.variables.len() - kept.len() - unwanted.len();
    if slots > 0 {
        description += &format!(" and {}", text::counted(slots as u64, "optimizer slot"));
    }
    Ok(edited(index, kept, description))
}

pub fn strip(index: &Index) -> Index {
    let kept = index.variables.iter().filter(|variable| !variable.role().is_optimizer_state()).cloned().collect();
    let mut stripped = edited(index, kept, "Stripped optimizer state".into());
    stripped.values.retain(|value| !value.name.contains("param_groups."));
    stripped
}

/// `source` with other variables, less whatever no longer holds.
fn edited(source: &Index, mut variables: Vec<Variable>, description: String) -> Index {
    let present: HashSet<String> = variables.iter().map(|variable| variable.name.clone()).collect();
    for meaning in variables.iter_mut().map(|variable| &mut variable.meaning) {
        if let Some(owner) = meaning.owner.take_if(|owner| !present.contains(owner)) {
            meaning.note = Some(format!("Its weight, {owner}, has been left out."));
            meaning.orphaned = true;
        }
    }
    let mut kept = source.metadata.clone();
    kept.retain(|key, _| key != metadata::RUN && key != metadata::CHECKSUM);
    if kept.contains_key(metadata::MODEL) && !model_fits(source, &variables) {
        kept.retain(|key, _| key != metadata::MODEL && key != metadata::FORMAT);
    }
    let counter =
        source.get(SAVE_COUNTER).ok().filter(|counter| counter.dtype == DType::I64 && counter.shape.is_empty());
    let problems =
        source.problems.iter().filter(|problem| problem.variable.as_ref().is_none_or(|name| present.contains(name)));
    Index {
        name: source.name.clone(),
        format: source.format.clone(),
        metadata: kept,
        variables,
        values: source.values.clone(),
        nesting: source.nesting.clone(),
        module_versions: source.module_versions.clone(),
        descriptions: source.descriptions.clone(),
        attachments: source.attachments.clone(),
        from_saved_model: source.from_saved_model,
        source_weights: Some(source.roster()),
        files: source.files.clone(),
        problems: problems.cloned().collect(),
        edits: source.edits.iter().cloned().chain([description]).collect(),
        save_counter: counter
            .filter(|counter| counter.damage().is_none())
            .map(|counter| counter.data.clone())
            .or(source.save_counter.clone()),
        original: None,
    }
}

/// Whether a run's model still has all its variables, in their shapes.
fn model_fits(run: &Index, variables: &[Variable]) -> bool {
    let shapes: HashMap<&str, &[u64]> =
        variables.iter().map(|variable| (variable.name.as_str(), &variable.shape[..])).collect();
    let mut needed = run.variables.iter().filter(|variable| !variable.name.starts_with("optimizer."));
    needed.all(|variable| shapes.get(variable.name.as_str()) == Some(&&variable.shape[..]))
}
