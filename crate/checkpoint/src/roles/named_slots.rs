//! Optimizer state that is filed under its weight's name: Optax's, and that of distributed PyTorch, burn and Paddle.

use std::collections::HashMap;

use super::{make_optimizer_state, make_slot};
use crate::index::{Role, SlotKind, Variable};

/// A slot as its name describes it.
struct Named<'a> {
    word: &'a str,
    optimizer: &'static str,
    kind: Option<SlotKind>,
    /// How its weight's name ends; empty if the name does not say.
    owner: &'a str,
}

/// Changes only variables that still count as weights.
pub fn assign(variables: &mut [Variable]) {
    let names: Vec<String> = variables.iter().map(|variable| variable.name.clone()).collect();
    let is_open = |variable: &Variable| matches!(variable.role(), Role::Weight | Role::Counter);
    let mut slots = Vec::new();
    for (position, name) in names.iter().enumerate() {
        if !is_open(&variables[position]) {
            continue;
        }
        let named = optax(name).or_else(|| distributed(name)).or_else(|| burn_or_paddle(name));
        if let Some(named) = named {
            variables[position].meaning.role = Role::Slot;
            slots.push((position, named));
        } else if is_in_optax_state(name) {
            make_optimizer_state(&mut variables[position]);
        } else if name.ends_with("_pow_acc_0") {
            // PaddlePaddle's powers of Adam's betas.
            variables[position].meaning.role = Role::Optimizer;
        }
    }
    if slots.is_empty() {
        return;
    }
    let owners = by_ending(variables, &names);
    for (position, Named { word, optimizer, kind, owner }) in slots {
        let fits = |&owner: &usize| word == "step" || variables[owner].shape == variables[position].shape;
        let owner = owners.get(owner).copied().flatten().filter(fits).map(|owner| names[owner].clone());
        let slot = make_slot(&mut variables[position], owner, word, optimizer);
        slot.kind = kind.unwrap_or(slot.kind);
    }
}

/// Each weight under its name less up to two scopes. Two weights with one ending settle nothing.
fn by_ending<'a>(variables: &[Variable], names: &'a [String]) -> HashMap<&'a str, Option<usize>> {
    let mut levels = [HashMap::new(), HashMap::new(), HashMap::new()];
    for (position, name) in names.iter().enumerate().filter(|(position, _)| variables[*position].role() == Role::Weight)
    {
        let endings = std::iter::successors(Some(name.as_str()), |name| Some(name.split_once(['/', '.'])?.1));
        for (level, ending) in levels.iter_mut().zip(endings) {
            level.entry(ending).and_modify(|known| *known = None).or_insert(Some(position));
        }
    }
    // A match that drops fewer scopes wins.
    levels.into_iter().rev().flatten().collect()
}

fn is_in_optax_state(name: &str) -> bool {
    name.split('/').any(|part| part == "opt_state")
}

/// `opt_state/0/mu/<weight>`.
fn optax(name: &str) -> Option<Named<'_>> {
    let words = [
        ("/mu/", "Adam", SlotKind::FirstMoment),
        ("/nu/", "Adam", SlotKind::SecondMoment),
        ("/trace/", "Momentum", SlotKind::Momentum),
    ];
    words.into_iter().filter(|_| is_in_optax_state(name)).find_map(|(word, optimizer, kind)| {
        Some(Named { word: word.trim_matches('/'), optimizer, kind: Some(kind), owner: name.split_once(word)?.1 })
    })
}

/// `optimizer.state.<weight>.exp_avg`.
fn distributed(name: &str) -> Option<Named<'_>> {
    let (path, word) = name.rsplit_once('.')?;
    let owner = path.strip_prefix("state.").or_else(|| Some(path.split_once(".state.")?.1))?;
    let words = ["exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "square_avg", "step"];
    words.contains(&word).then_some(Named { word, optimizer: "", kind: None, owner })
}

/// Both keep their optimizers in files of their own, under names that the model's file does not have.
fn burn_or_paddle(name: &str) -> Option<Named<'_>> {
    let words = [
        (".moment_1", SlotKind::FirstMoment),
        (".moment_2", SlotKind::SecondMoment),
        ("_moment1_0", SlotKind::FirstMoment),
        ("_moment2_0", SlotKind::SecondMoment),
    ];
    let (word, kind) = words.into_iter().find(|(word, _)| name.ends_with(word))?;
    Some(Named { word: &word[1..], optimizer: "Adam", kind: Some(kind), owner: "" })
}
