//! Roles and readable names from TF2 object paths.

use std::collections::{HashMap, HashSet};

use super::{link, make_optimizer_state, make_slot, optimizer_in};
use crate::formats::object_graph::{self, SLOT, VALUE, stem, unescape};
use crate::index::{Role, Variable};
use crate::text;

const TRAINABLE: &str = "/_trainable_variables/";

pub fn assign(variables: &mut [Variable]) {
    let keyed: Vec<usize> = (0..variables.len()).filter(|&at| variables[at].name.ends_with(VALUE)).collect();
    let mut at_path = HashMap::new();
    for &at in &keyed {
        let Variable { name, meaning, .. } = &mut variables[at];
        if meaning.paths.is_empty() && !name.contains(SLOT) {
            meaning.paths.push(stem(name).into());
        }
        at_path.extend(meaning.paths.iter().map(|path| (path.clone(), at)));
    }
    for &at in &keyed {
        slot_by_key(variables, at, &at_path);
    }
    let optimizers = optimizers(variables, &keyed);
    let mut by_full_name: HashMap<String, Option<usize>> = HashMap::new();
    for &at in &keyed {
        if let Some(name) = &variables[at].meaning.full_name {
            by_full_name.entry(name.clone()).and_modify(|only| *only = None).or_insert(Some(at));
        }
    }
    for &at in &keyed {
        let meaning = &variables[at].meaning;
        let inside = |path: &String| path.match_indices('/').any(|(end, _)| optimizers.contains(&path[..end]));
        let is_weight = meaning.paths.iter().any(|path| path.contains(TRAINABLE) || !inside(path));
        if meaning.role == Role::Weight && !is_weight && !meaning.paths.is_empty() {
            listed_state(variables, at, &at_path, &by_full_name);
        }
    }
    for &at in &keyed {
        let meaning = &variables[at].meaning;
        let telling =
            |name: &&String| name.contains('/') && by_full_name[*name].is_some() && meaning.role != Role::Slot;
        let outside =
            meaning.paths.iter().find(|path| !path.contains(TRAINABLE)).filter(|_| meaning.role == Role::Weight);
        let path = outside.map_or(stem(&variables[at].name), String::as_str).replace(SLOT, "/");
        variables[at].meaning.label =
            Some(meaning.full_name.as_ref().filter(telling).cloned().unwrap_or_else(|| unescape(&path)));
    }
    let labels: HashMap<_, _> =
        keyed.iter().map(|&at| (variables[at].name.clone(), variables[at].label().to_string())).collect();
    for &at in &keyed {
        let meaning = &mut variables[at].meaning;
        if let Some((owner, slot)) =
            meaning.owner.as_ref().and_then(|owner| labels.get(owner)).zip(meaning.slot.as_ref())
        {
            meaning.label = Some(format!("{owner}/{}", slot.name));
        }
    }
}

/// Without a graph, the key still says whose slot this is.
fn slot_by_key(variables: &mut [Variable], at: usize, at_path: &HashMap<String, usize>) {
    let name = variables[at].name.clone();
    let Some((owner, rest)) = stem(&name).split_once(SLOT).filter(|_| variables[at].role() != Role::Slot) else {
        return;
    };
    let (holder, word) = rest.rsplit_once('/').unwrap_or(("optimizer", rest));
    let owner = at_path.get(owner).map(|&owner| variables[owner].name.clone());
    make_slot(&mut variables[at], owner, &unescape(word), "").holders = vec![unescape(holder)];
}

/// The paths of the objects that are optimizers: those that hold slots, or count iterations beside a rate.
fn optimizers(variables: &[Variable], keyed: &[usize]) -> HashSet<String> {
    let mut found = HashSet::new();
    for meaning in keyed.iter().map(|&at| &variables[at].meaning) {
        found.extend(meaning.slot.iter().flat_map(|slot| &slot.holders).cloned());
        for (parent, child) in meaning.paths.iter().filter_map(|path| path.rsplit_once('/')) {
            let is_listed = parent.strip_suffix("/_variables").filter(|holder| holder.contains("optimizer"));
            let has_iterations =
                matches!(child, "_iterations" | "beta1_power") || (child == "iter" && parent.contains("opt"));
            found.extend(is_listed.or(has_iterations.then_some(parent)).map(String::from));
        }
    }
    found
}

/// Newer optimizers keep numbered lists and no slot references.
fn listed_state(
    variables: &mut [Variable],
    at: usize,
    at_path: &HashMap<String, usize>,
    by_full_name: &HashMap<String, Option<usize>>,
) {
    let variable = &variables[at];
    let full_name = variable.meaning.full_name.clone().unwrap_or_default();
    let fits = |owner: &usize| *owner != at && variables[*owner].shape == variable.shape;
    // Keras 3: item i of `_momentums` belongs to item i of `_trainable_variables`.
    let by_list = variable.meaning.paths.iter().find_map(|path| {
        let (list, number) = path.rsplit_once('/').filter(|(_, number)| text::is_number(number))?;
        let (optimizer, list) = list.rsplit_once('/').filter(|(_, list)| *list != "_variables")?;
        let owner = at_path.get(&format!("{optimizer}{TRAINABLE}{number}")).copied().filter(fits);
        Some((owner, object_graph::unescape(list.trim_start_matches('_'))))
    });
    // Keras 2: the recorded name is `Adam/m/<the owner's>`, or `m/<the owner's>`.
    let by_name = full_name.match_indices('/').take(3).find_map(|(end, _)| {
        let owner = by_full_name.get(&full_name[end + 1..])?.filter(fits)?;
        Some((Some(owner), full_name[..end].rsplit('/').next()?.to_string()))
    });
    let optimizer = optimizer_in(&text::joined(full_name.split('/').take(2), "/"));
    match by_list.clone().filter(|found| found.0.is_some()).or(by_name).or(by_list) {
        Some((owner, name)) => link(variables, at, owner, &name, optimizer),
        None => make_optimizer_state(&mut variables[at]),
    }
}
