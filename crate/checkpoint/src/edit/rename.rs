//! Renaming, which takes slots and TF2 object paths along.

use std::collections::{HashMap, HashSet};

use serde::{Deserialize, Serialize};
use weightroom_core::{Error, Result};

use super::containers;
use crate::formats::object_graph::{SLOT, VALUE, escape, stem, unescape};
use crate::index::{Index, Variable};
use crate::{limits, text};

pub enum Rule<'a> {
    Exact {
        from: &'a str,
        to: &'a str,
    },
    Prefix {
        from: &'a str,
        to: &'a str,
    },
    /// The host's regular expression, as a function from a name to its replacement.
    Pattern {
        replace: &'a dyn Fn(&str) -> String,
        description: String,
    },
}

/// Which of a variable's two names is meant.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub enum Names {
    /// What the file stores it under.
    #[default]
    Keys,
    /// What the table shows.
    Labels,
}

#[derive(Default, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct RenameOptions {
    /// What the rule is applied to. Default `keys`. A variable whose label changes gets that as its key too.
    pub names: Names,
    /// The keys of the variables that the rule is for. Their slots follow in any case.
    pub only: Option<Vec<String>>,
}

impl Rule<'_> {
    fn apply(&self, name: &str) -> Option<String> {
        let renamed = match self {
            // A TF2 variable can be given with or without the ending of its key, and keeps it.
            Self::Exact { from, to } if name.ends_with(VALUE) && stem(name) == *from => format!("{}{VALUE}", stem(to)),
            Self::Exact { from, to } => (name == *from).then(|| to.to_string())?,
            Self::Prefix { from, to } => format!("{to}{}", name.strip_prefix(from)?),
            Self::Pattern { replace, .. } => replace(name),
        };
        (renamed != name).then_some(renamed)
    }

    /// The same change for an object path, which is written as a key would be.
    fn apply_to_path(&self, path: &mut String) {
        if let Some(renamed) = self.apply(&format!("{path}{VALUE}")).as_deref().and_then(|key| key.strip_suffix(VALUE))
        {
            *path = renamed.into();
        }
    }

    /// What the rule puts before every name, if that is all that it does.
    fn scope(&self) -> Option<&str> {
        if let Self::Prefix { from: "", to } = self { Some(to) } else { None }
    }

    fn description(&self, options: &RenameOptions) -> String {
        match self {
            Self::Prefix { from: "", to } if options.only.is_some() => format!("Put {to} before the selected names"),
            Self::Prefix { from: "", to } => format!("Put {to} before every name"),
            Self::Exact { from, to } | Self::Prefix { from, to } => format!("Renamed {from} to {}", text::quoted(to)),
            Self::Pattern { description, .. } => format!("Renamed {description}"),
        }
    }
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "RenameChange", optional_fields))]
pub struct Change {
    pub from: String,
    pub to: String,
    pub clash: bool,
    /// The keys before and after, where `from` and `to` are labels.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub keys: Option<[String; 2]>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct RenamePreview {
    /// Only the names that change, slots that follow their owner included.
    pub changes: Vec<Change>,
    /// Why `rename` would refuse: a bad pattern, an empty name, two names becoming one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// For each variable, its new name if that changes.
type Renames = Vec<Option<String>>;

/// A slot's name with its owner's replaced, if it holds that between separators.
pub(super) fn follow(slot: &str, owner: &str, renamed: &str) -> Option<String> {
    let (owner, renamed) = (stem(owner), stem(renamed));
    let (at, _) = slot.match_indices(owner).find(|&(at, _)| {
        (at == 0 || slot[..at].ends_with(['/', '.'])) && slot[at + owner.len()..].starts_with(['/', '.'])
    })?;
    Some(format!("{}{renamed}{}", &slot[..at], &slot[at + owner.len()..]))
}

/// A rule at work on one checkpoint.
struct Renaming<'a> {
    variables: &'a [Variable],
    rule: &'a Rule<'a>,
    /// Whether the rule is for each variable.
    chosen: Vec<bool>,
    /// The position of each slot's weight.
    owners: Vec<Option<usize>>,
}

impl<'a> Renaming<'a> {
    fn new(index: &'a Index, rule: &'a Rule, options: &RenameOptions) -> Self {
        let variables = &index.variables;
        let positions = index.positions();
        let only: Option<HashSet<&String>> = options.only.as_ref().map(|names| names.iter().collect());
        let chosen = variables.iter().map(|variable| only.as_ref().is_none_or(|only| only.contains(&variable.name)));
        let owners = variables.iter().map(|variable| positions.get(variable.meaning.owner.as_deref()?).copied());
        Self { variables, rule, chosen: chosen.collect(), owners: owners.collect() }
    }

    fn apply(&self, names: &[&str]) -> Renames {
        let own = |at: usize| self.rule.apply(names[at]).filter(|_| self.chosen[at]);
        let direct: Renames = (0..names.len()).map(own).collect();
        let name = |at: usize| {
            let followed = self.followed(at, names, &direct);
            match self.rule {
                Rule::Prefix { .. } => direct[at].clone().or(followed),
                _ => followed.or_else(|| direct[at].clone()),
            }
        };
        (0..names.len()).map(name).collect()
    }

    fn followed(&self, slot: usize, names: &[&str], renames: &Renames) -> Option<String> {
        let owner = self.owners[slot]?;
        follow(names[slot], names[owner], renames[owner].as_deref()?)
    }

    /// The new keys, and the new labels where those are not to be made from the keys.
    fn plan(&self, names: Names) -> (Renames, Renames) {
        let keys: Vec<&str> = self.variables.iter().map(|variable| variable.name.as_str()).collect();
        let labels: Vec<&str> = self.variables.iter().map(Variable::label).collect();
        if self.rule.scope().is_some() {
            return (self.apply(&keys), self.apply(&labels));
        }
        if names == Names::Keys {
            return (self.apply(&keys), vec![None; keys.len()]);
        }
        let new_labels = self.apply(&labels);
        let key_for = |(label, key): (&Option<String>, &&str)| match label.as_deref()? {
            label if key.ends_with(VALUE) && !label.is_empty() => {
                Some(text::joined(label.split('/').map(escape), "/") + VALUE)
            }
            label => Some(label.to_string()),
        };
        let direct: Renames = new_labels.iter().zip(&keys).map(key_for).collect();
        // An optimizer finds a slot by its weight's key or by its own place in a list, and never by its label.
        let key = |at: usize| match self.owners[at] {
            Some(owner) if labels[at] != keys[at] && direct[owner].is_some() => self.followed(at, &keys, &direct),
            _ => direct[at].clone(),
        };
        ((0..keys.len()).map(key).collect(), new_labels)
    }
}

/// Refuses names that are empty or too long, or that two variables would have.
fn check(before: &[&str], after: &Renames) -> (Vec<bool>, Result<()>) {
    let mut sources: HashMap<&str, Vec<&str>> = HashMap::new();
    for (old, new) in before.iter().zip(after) {
        sources.entry(new.as_deref().unwrap_or(old)).or_default().push(old);
    }
    let clashes = after.iter().map(|name| name.as_ref().is_some_and(|name| sources[name.as_str()].len() > 1));
    let outcome = before.iter().zip(after).try_for_each(|(from, to)| {
        let Some(to) = to else { return Ok(()) };
        if to.is_empty() || to.len() as u64 > limits::NAME_BYTES {
            let message = format!("{from} would get an empty or overlong name. Choose another replacement.");
            return Err(Error::new("invalid-name", message));
        }
        if sources[to.as_str()].len() > 1 {
            let names = text::some_of(&sources[to.as_str()]);
            let message = format!("These would all be called {to}: {names}. Choose a rule that keeps them apart.");
            return Err(Error::new("name-collision", message));
        }
        Ok(())
    });
    (clashes.collect(), outcome)
}

pub(super) fn check_names(variables: &[Variable], names: &Renames) -> Result<()> {
    check(&variables.iter().map(|variable| variable.name.as_str()).collect::<Vec<_>>(), names).1
}

/// The changes to the names that `names` means.
fn changes(variables: &[Variable], keys: &Renames, labels: &Renames, names: Names) -> (Vec<Change>, Result<()>) {
    let by_label = names == Names::Labels;
    let before: Vec<&str> = variables.iter().map(|it| if by_label { it.label() } else { &it.name }).collect();
    let after = if by_label { labels } else { keys };
    let (clashes, outcome) = check(&before, after);
    let change = |at: usize| {
        let key = &variables[at].name;
        let keys = by_label.then(|| [key.clone(), keys[at].as_ref().unwrap_or(key).clone()]);
        Some(Change { from: before[at].into(), to: after[at].clone()?, clash: clashes[at], keys })
    };
    ((0..variables.len()).filter_map(change).collect(), outcome.and_then(|()| check_names(variables, keys)))
}

pub fn preview_rename(index: &Index, rule: &Rule, options: &RenameOptions) -> RenamePreview {
    let (keys, labels) = Renaming::new(index, rule, options).plan(options.names);
    let (changes, outcome) = changes(&index.variables, &keys, &labels, options.names);
    RenamePreview { changes, error: outcome.err().map(|error| error.message) }
}

pub fn rename(index: &Index, rule: &Rule) -> Result<Index> {
    rename_with(index, rule, &RenameOptions::default())
}

pub fn rename_with(index: &Index, rule: &Rule, options: &RenameOptions) -> Result<Index> {
    let renaming = Renaming::new(index, rule, options);
    let (keys, labels) = renaming.plan(options.names);
    changes(&index.variables, &keys, &labels, options.names).1?;
    let mut variables = renamed(&index.variables, &keys);
    for (at, variable) in variables.iter_mut().enumerate() {
        let old = &index.variables[at];
        if renaming.chosen[at] {
            move_paths(variable, old, rule);
        }
        if let Some(label) = labels[at].as_ref().filter(|_| old.meaning.label.is_some()) {
            relabel(variable, old, label, rule);
        }
    }
    let mut result = super::edited(index, variables, rule.description(options));
    result.module_versions = containers::moved_versions(index, &index.variables, &keys);
    if let Some(scope) = rule.scope().filter(|_| options.only.is_none()) {
        result.nesting = containers::scoped(index, scope);
        result.values.iter_mut().for_each(|value| value.name.insert_str(0, scope));
    }
    Ok(result)
}

/// Applies the rule to a TF2 variable's other paths, and to a label that was one of them.
fn move_paths(variable: &mut Variable, old: &Variable, rule: &Rule) {
    let meaning = &mut variable.meaning;
    let aliases = meaning.paths.iter_mut().zip(&old.meaning.paths).filter(|(_, path)| *path != stem(&old.name));
    aliases.for_each(|(path, _)| rule.apply_to_path(path));
    meaning.slot.iter_mut().flat_map(|slot| &mut slot.holders).for_each(|path| rule.apply_to_path(path));
    if meaning.label.as_ref().is_some_and(|label| old.meaning.paths.iter().any(|path| unescape(path) == *label)) {
        let mut paths = old.meaning.paths.iter().zip(&meaning.paths);
        let moved = paths.find(|(path, _)| Some(unescape(path)) == old.meaning.label);
        meaning.label = Some(unescape(moved.map_or(stem(&variable.name), |(_, path)| path)));
    }
}

fn relabel(variable: &mut Variable, old: &Variable, label: &str, rule: &Rule) {
    let meaning = &mut variable.meaning;
    meaning.label = Some(label.into());
    // A label that is the variable's own name in TensorFlow says nothing of where its objects keep it.
    if old.meaning.full_name == old.meaning.label && variable.name.ends_with(VALUE) {
        meaning.full_name = Some(label.into());
        let own = stem(&old.name).to_string();
        if rule.scope().is_none() && old.meaning.paths.contains(&own) && !meaning.paths.contains(&own) {
            meaning.paths.push(own);
        }
    }
    let mut seen = HashSet::new();
    meaning.paths.retain(|path| seen.insert(path.clone()));
}

/// The variables under their new names, with owners, own paths and labels to match.
pub(crate) fn renamed(variables: &[Variable], names: &[Option<String>]) -> Vec<Variable> {
    let moved: HashMap<&str, &String> =
        variables.iter().zip(names).filter_map(|(old, name)| Some((old.name.as_str(), name.as_ref()?))).collect();
    let mut variables = variables.to_vec();
    for (variable, name) in variables.iter_mut().zip(names) {
        let meaning = &mut variable.meaning;
        if let Some(&owner) = meaning.owner.as_deref().and_then(|owner| moved.get(owner)) {
            meaning.owner = Some(owner.clone());
        }
        let Some(name) = name else { continue };
        meaning
            .paths
            .iter_mut()
            .filter(|path| *path == stem(&variable.name))
            .for_each(|path| *path = stem(name).into());
        meaning.label = name.ends_with(VALUE).then(|| unescape(&stem(name).replace(SLOT, "/")));
        meaning.full_name = meaning.full_name.take().filter(|_| meaning.role.is_optimizer_state());
        variable.name = name.clone();
    }
    variables
}
