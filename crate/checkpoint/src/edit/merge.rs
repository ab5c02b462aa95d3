//! Joining checkpoints. A name that several have is a collision until the caller says what to keep.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::{Deserialize, Serialize};
use weightroom_core::keras::MODEL_CONFIG;
use weightroom_core::{Error, Result, metadata};

use super::containers;
use super::rename::{Rule, follow, rename, renamed};
use crate::errors::invalid;
use crate::formats::object_graph::{self, SAVE_COUNTER, VALUE};
use crate::index::{Index, Role, Variable};
use crate::{DType, text};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Keep {
    Part(usize),
    /// "both".
    All(String),
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct MergeOptions {
    /// For collisions that `keep` does not settle. Default `error`.
    #[cfg_attr(feature = "types", ts(optional, type = r#""error" | "first" | "last""#))]
    pub on_collision: Option<String>,
    /// For each part, text to put before all its names, such as "a/".
    #[cfg_attr(feature = "types", ts(type = "(string | undefined)[]"))]
    pub scopes: Vec<Option<String>>,
    /// For a colliding name, the index of the part whose variable stays, or `both` to scope each with `a/`, `b/`...
    #[cfg_attr(feature = "types", ts(type = r#"Record<string, number | "both">"#))]
    pub keep: HashMap<String, Keep>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "MergeSource"))]
pub struct Source {
    pub part: usize,
    /// Before any scope.
    pub name: String,
    #[cfg_attr(feature = "types", ts(type = "string"))]
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub role: Role,
    #[serde(skip)]
    position: usize,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "MergeRow"))]
pub struct Row {
    pub name: String,
    /// More than one is a collision.
    pub sources: Vec<Source>,
    /// The part that the result takes it from; absent while unresolved.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "types", ts(optional, type = r#"number | "both""#))]
    pub kept: Option<Keep>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct MergePreview {
    /// Collisions first.
    pub rows: Vec<Row>,
    pub collisions: usize,
    /// `merge` rejects until this is 0.
    pub unresolved: usize,
}

/// The parts under their scopes, and a row for each name in order of appearance.
fn plan(parts: &[Index], options: &MergeOptions) -> Result<(Vec<Index>, Vec<Row>)> {
    let usual = options.on_collision.as_deref().unwrap_or("error");
    if parts.is_empty() || !matches!(usual, "error" | "first" | "last") {
        return Err(invalid("Give merge at least one checkpoint, and for onCollision one of error, first and last."));
    }
    let scope = |part: usize| options.scopes.get(part).and_then(Option::as_deref).filter(|scope| !scope.is_empty());
    let scoped = |(part, index): (usize, &Index)| {
        scope(part).map_or(Ok(index.clone()), |to| rename(index, &Rule::Prefix { from: "", to }))
    };
    let scoped = parts.iter().enumerate().map(scoped).collect::<Result<Vec<_>>>()?;
    let (mut rows, mut numbers) = (Vec::<Row>::new(), HashMap::new());
    for (part, index) in scoped.iter().enumerate() {
        for (position, Variable { name, dtype, shape, meaning, .. }) in index.variables.iter().enumerate() {
            let number = *numbers.entry(name.as_str()).or_insert(rows.len());
            if number == rows.len() {
                rows.push(Row { name: name.clone(), sources: Vec::new(), kept: None });
            } else if name == object_graph::KEY || name == SAVE_COUNTER {
                // Every TF2 checkpoint has these two, and an export makes its own.
                continue;
            }
            let name = parts[part].variables[position].name.clone();
            rows[number].sources.push(Source {
                part,
                name,
                dtype: *dtype,
                shape: shape.clone(),
                role: meaning.role,
                position,
            });
        }
    }
    for row in &mut rows {
        let (first, last) = (&row.sources[0], &row.sources[row.sources.len() - 1]);
        let offered = |keep: &&Keep| match keep {
            Keep::Part(part) => row.sources.iter().any(|source| source.part == *part),
            Keep::All(word) => word == "both",
        };
        // A slot goes with the choice made for its weight, where that has one name in every part.
        let owner = |source: &Source| scoped[source.part].variables[source.position].meaning.owner.as_ref();
        let of_owner = owner(first).filter(|_| owner(first) == owner(last)).and_then(|owner| options.keep.get(owner));
        row.kept = match options.keep.get(&row.name).filter(offered).or(of_owner.filter(offered)) {
            _ if row.sources.len() == 1 => Some(Keep::Part(first.part)),
            Some(keep) => Some(keep.clone()),
            None if usual == "error" => None,
            None => Some(Keep::Part(if usual == "first" { first.part } else { last.part })),
        };
    }
    Ok((scoped, rows))
}

pub fn preview_merge(parts: &[Index], options: &MergeOptions) -> Result<MergePreview> {
    let (mut rows, others): (Vec<Row>, Vec<Row>) =
        plan(parts, options)?.1.into_iter().partition(|row| row.sources.len() > 1);
    let (collisions, unresolved) = (rows.len(), rows.iter().filter(|row| row.kept.is_none()).count());
    rows.extend(others);
    Ok(MergePreview { rows, collisions, unresolved })
}

fn collision(names: &[&str]) -> Error {
    let (count, names) = (text::counted(names.len() as u64, "name"), text::some_of(names));
    Error::new(
        "name-collision",
        format!("{count} would collide: {names}. Keep one side, or put a checkpoint under a scope."),
    )
}

pub fn merge(parts: &[Index], options: &MergeOptions) -> Result<Index> {
    let (scoped, rows) = plan(parts, options)?;
    let unresolved: Vec<&str> = rows.iter().filter(|row| row.kept.is_none()).map(|row| row.name.as_str()).collect();
    if !unresolved.is_empty() {
        return Err(collision(&unresolved));
    }
    let doubled: HashSet<&str> =
        rows.iter().filter(|row| matches!(row.kept, Some(Keep::All(_)))).map(|row| row.name.as_str()).collect();
    let sides: Vec<Vec<Variable>> =
        scoped.iter().enumerate().map(|(part, index)| set_apart(index, part, &doubled)).collect();
    let (mut variables, mut seen) = (Vec::new(), HashSet::new());
    for row in &rows {
        let side = |source: &Source| &sides[source.part][source.position];
        for source in
            row.sources.iter().filter(|source| !matches!(row.kept, Some(Keep::Part(part)) if part != source.part))
        {
            let mut variable = side(source).clone();
            // New values for a TF2 variable take its place in the object graph, unless they bring a place of their own.
            let replaced = row
                .sources
                .iter()
                .map(side)
                .find(|other| other.name == variable.name && other.meaning.full_name.is_some());
            if let Some(other) =
                replaced.filter(|_| variable.name.ends_with(VALUE) && variable.meaning.full_name.is_none())
            {
                variable.meaning = other.meaning.clone();
            }
            if !seen.insert(variable.name.clone()) {
                return Err(collision(&[&variable.name]));
            }
            variables.push(variable);
        }
    }
    let mut joined = together(&scoped);
    joined.save_counter = scoped.iter().find_map(|index| index.save_counter.clone());
    // A run's model stays only if the result has the variables that it needs.
    if let Some(run) = scoped.iter().find(|index| index.metadata.contains_key(metadata::MODEL)) {
        joined.variables = run.variables.clone();
    }
    let names = text::joined(parts.iter().map(|index| &index.name), ", ");
    Ok(super::edited(&joined, variables, format!("Merged {names}")))
}

/// One part's variables, with those that are kept from every side under `a/`, `b/` and so on.
fn set_apart(index: &Index, part: usize, doubled: &HashSet<&str>) -> Vec<Variable> {
    let scope = if part < 26 { format!("{}/", char::from(b'a' + part as u8)) } else { format!("part{part}/") };
    let name = |variable: &Variable| match variable.meaning.owner.as_deref().filter(|owner| doubled.contains(owner)) {
        _ if doubled.contains(variable.name.as_str()) => Some(format!("{scope}{}", variable.name)),
        Some(owner) => follow(&variable.name, owner, &format!("{scope}{owner}")),
        None => None,
    };
    renamed(&index.variables, &index.variables.iter().map(name).collect::<Vec<_>>())
}

/// All but the variables. Metadata and plain values stay where no two parts disagree.
fn together(parts: &[Index]) -> Index {
    let format = &parts[0].format;
    let mut joined = Index::new(if parts.iter().all(|part| part.format == *format) { format } else { "merged" });
    joined.name = if parts.len() == 1 { parts[0].name.clone() } else { "merged".into() };
    let (mut metadata, mut values, mut files) = (BTreeMap::new(), HashMap::new(), HashSet::new());
    for part in parts {
        for (key, value) in &part.metadata {
            metadata.entry(key).or_insert(Some(value)).take_if(|earlier| *earlier != value);
        }
        for value in &part.values {
            values.entry(&value.name).or_insert(Some(value)).take_if(|earlier| *earlier != value);
        }
        joined.files.extend(part.files.iter().filter(|file| files.insert(file.id)).cloned());
        joined.problems.extend(part.problems.iter().cloned());
        joined.from_saved_model |= part.from_saved_model;
    }
    joined.metadata.extend(metadata.into_iter().filter_map(|(key, value)| Some((key.clone(), value?.clone()))));
    joined.nesting = containers::merged(parts);
    joined.module_versions = containers::from_versions(parts.iter().flat_map(containers::versions).collect());
    let described =
        || parts.iter().filter(|part| !part.descriptions.is_empty() || part.metadata.contains_key(MODEL_CONFIG));
    if let Some(first) = described().next() {
        joined.source_weights = Some(first.roster());
        joined.attachments = first.attachments.clone();
        // Two files of one model have equal names and shapes. For two models there is no one graph.
        if described().all(|part| part.roster() == first.roster()) {
            joined.descriptions = first.descriptions.clone();
        }
    }
    joined.values =
        parts.iter().flat_map(|part| &part.values).filter_map(|value| values.remove(&value.name)?.cloned()).collect();
    joined
}
