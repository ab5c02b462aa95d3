//! Renaming, which takes slots and TF2 object paths along.

use std::collections::HashMap;

use serde::Serialize;
use weightroom_core::{Error, Result};

use crate::formats::object_graph::{SLOT, VALUE, stem, unescape};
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

    fn description(&self) -> String {
        match self {
            Self::Prefix { from: "", to } => format!("Put {to} before every name"),
            Self::Exact { from, to } | Self::Prefix { from, to } => format!("Renamed {from} to {}", text::quoted(to)),
            Self::Pattern { description, .. } => format!("Renamed {description}"),
        }
    }
}

#[derive(Debug, Serialize)]
pub struct Change {
    pub from: String,
    pub to: String,
    pub clash: bool,
}

#[derive(Debug, Serialize)]
pub struct RenamePreview {
    pub changes: Vec<Change>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub error: Option<String>,
}

/// A slot's name with its owner's replaced, if it holds that between separators.
pub(super) fn follow(slot: &str, owner: &str, renamed: &str) -> Option<String> {
    let (owner, renamed) = (stem(owner), stem(renamed));
    let (at, _) = slot.match_indices(owner).find(|&(at, _)| {
        (at == 0 || slot[..at].ends_with(['/', '.'])) && slot[at + owner.len()..].starts_with(['/', '.'])
    })?;
    Some(format!("{}{renamed}{}", &slot[..at], &slot[at + owner.len()..]))
}

/// For each variable, its new name if that changes.
fn new_names(index: &Index, rule: &Rule) -> Vec<Option<String>> {
    let (positions, direct) =
        (index.positions(), index.variables.iter().map(|variable| rule.apply(&variable.name)).collect::<Vec<_>>());
    let name = |(variable, own): (&Variable, &Option<String>)| {
        let followed = || {
            let owner = variable.meaning.owner.as_deref()?;
            follow(&variable.name, owner, direct[*positions.get(owner)?].as_deref()?)
        };
        match rule {
            Rule::Prefix { .. } => own.clone().or_else(followed),
            _ => followed().or_else(|| own.clone()),
        }
    };
    index.variables.iter().zip(&direct).map(name).collect()
}

fn changes(index: &Index, names: &[Option<String>]) -> (Vec<Change>, Result<()>) {
    let mut sources: HashMap<&str, Vec<&str>> = HashMap::new();
    for (variable, name) in index.variables.iter().zip(names) {
        sources.entry(name.as_ref().unwrap_or(&variable.name)).or_default().push(&variable.name);
    }
    let changed =
        index.variables.iter().zip(names).filter_map(|(variable, name)| Some((variable.name.clone(), name.clone()?)));
    let changes: Vec<Change> =
        changed.map(|(from, to)| Change { clash: sources[to.as_str()].len() > 1, from, to }).collect();
    let refusal = changes.iter().find_map(|Change { from, to, clash }| match () {
        () if to.is_empty() || to.len() as u64 > limits::NAME_BYTES => Some(Error::new(
            "invalid-name",
            format!("{from} would get an empty or overlong name. Choose another replacement."),
        )),
        () if *clash => {
            let names = text::some_of(&sources[to.as_str()]);
            Some(Error::new(
                "name-collision",
                format!("These would all be called {to}: {names}. Choose a rule that keeps them apart."),
            ))
        }
        () => None,
    });
    (changes, refusal.map_or(Ok(()), Err))
}

pub fn preview_rename(index: &Index, rule: &Rule) -> RenamePreview {
    let (changes, outcome) = changes(index, &new_names(index, rule));
    RenamePreview { changes, error: outcome.err().map(|error| error.message) }
}

pub fn rename(index: &Index, rule: &Rule) -> Result<Index> {
    let names = new_names(index, rule);
    changes(index, &names).1?;
    let mut variables = renamed(&index.variables, &names);
    for (variable, old) in variables.iter_mut().zip(&index.variables) {
        let (key, meaning) = (stem(&variable.name), &mut variable.meaning);
        let aliases = meaning.paths.iter_mut().zip(&old.meaning.paths).filter(|(_, path)| *path != stem(&old.name));
        aliases.for_each(|(path, _)| rule.apply_to_path(path));
        meaning.slot.iter_mut().flat_map(|slot| &mut slot.holders).for_each(|path| rule.apply_to_path(path));
        if meaning.label.as_ref().is_some_and(|label| old.meaning.paths.iter().any(|path| unescape(path) == *label)) {
            let moved = old
                .meaning
                .paths
                .iter()
                .zip(&meaning.paths)
                .find(|(path, _)| Some(unescape(path)) == old.meaning.label);
            meaning.label = Some(unescape(moved.map_or(key, |(_, path)| path)));
        }
    }
    Ok(super::edited(index, variables, rule.description()))
}

/// The variables under their new names, with owners, own paths and labels to match.
pub(super) fn renamed(variables: &[Variable], names: &[Option<String>]) -> Vec<Variable> {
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
