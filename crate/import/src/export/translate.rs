//! Brings a checkpoint that has the origin's names and layouts to ours, so that it can be restored.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::metadata::MODEL;
use weightroom_core::state::{Source, SourceVariable, slot_name};
use weightroom_graph::{Model, VariableSpec, expand};

use super::placement::Placements;
use crate::optimizer::{self, STEP, divided};
use crate::origin::Origin;
use crate::view::View;

/// Renames and lays out as ours the variables that have the names and shapes of the origin's, with their slots. The
/// others stay as they are, and so does a run's own checkpoint.
pub fn translate(origin: &Origin, model: &Model, source: &Source) -> Source {
    let Some(graph) = expand(model).ok().filter(|_| !source.metadata.contains_key(MODEL)) else {
        return source.clone();
    };
    let positions: BTreeMap<&str, usize> =
        source.variables.iter().map(|variable| variable.name.as_str()).zip(0..).collect();
    let recorded = optimizer::read(source, None, false);
    let slots = recorded.slots(source);

    let mut variables = Vec::new();
    let mut translated = BTreeSet::new();
    for placement in
        Placements::new(origin, model, &graph, &|spec, _| origin.unstored.contains_key(&spec.name)).placements
    {
        let Some(&at) = positions.get(placement.stored.name.as_str()) else { continue };
        let stored = &source.variables[at];
        if stored.shape != placement.stored.shape {
            continue;
        }
        translated.insert(at);
        for (spec, view) in &placement.parts {
            let mut variable = as_ours(stored, spec, view, spec.name.clone());
            if placement.single_logit {
                variable.values.splice(0..0, vec![0.0; variable.values.len()]);
            }
            variables.push(variable);
            for (&name, &slot) in slots.get(&at).into_iter().flatten().filter(|_| !placement.single_logit) {
                translated.insert(slot);
                let slot = &source.variables[slot];
                let mut ours = if name == STEP { slot.clone() } else { as_ours(slot, spec, view, String::new()) };
                ours.values = divided(ours.values, recorded.factor(name));
                variables.push(SourceVariable {
                    name: slot_name(&spec.name, name),
                    owner: Some(spec.name.clone()),
                    ..ours
                });
            }
            // Only PyTorch counts the updates of each weight.
            if slots.get(&at).is_some_and(|own| !own.contains_key(STEP)) && !placement.single_logit {
                variables.push(count_of(spec, recorded.updates()));
            }
        }
    }

    let names: BTreeSet<String> = variables.iter().map(|variable| variable.name.clone()).collect();
    for (at, variable) in source.variables.iter().enumerate() {
        // A slot that was not translated is in the source's layout, and must not pass for ours.
        let is_stray_slot = variable
            .owner
            .as_deref()
            .and_then(|owner| positions.get(owner))
            .is_some_and(|owner| translated.contains(owner));
        if !translated.contains(&at) && !is_stray_slot && !names.contains(&variable.name) {
            variables.push(variable.clone());
        }
    }
    Source {
        name: source.name.clone(),
        format: source.format.clone(),
        metadata: source.metadata.clone(),
        variables,
        ..Source::default()
    }
}

fn as_ours(stored: &SourceVariable, spec: &VariableSpec, view: &View, name: String) -> SourceVariable {
    SourceVariable {
        name,
        dtype: stored.dtype.clone(),
        role: stored.role.clone(),
        slot: stored.slot.clone(),
        shape: spec.shape.clone(),
        values: view.apply(&stored.shape, &stored.values).unwrap_or_default(),
        scalar: stored.scalar,
        ..SourceVariable::default()
    }
}

fn count_of(spec: &VariableSpec, updates: u64) -> SourceVariable {
    SourceVariable {
        name: slot_name(&spec.name, STEP),
        dtype: "f32".into(),
        role: "slot".into(),
        slot: Some(STEP.into()),
        owner: Some(spec.name.clone()),
        values: vec![updates as f32],
        scalar: Some(updates as f64),
        ..SourceVariable::default()
    }
}
