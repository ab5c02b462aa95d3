//! Gives a model its variables: those that it had where they still fit, and new ones elsewhere.

use std::collections::BTreeMap;

use serde::Serialize;
use weightroom_core::settings::Settings;
use weightroom_core::state::{State, Variable};
use weightroom_graph::{Graph, VariableSpec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Kept,
    New,
    Reshaped,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "VariableChange"))]
pub struct Change {
    pub name: String,
    pub layer: String,
    pub shape: Vec<usize>,
    pub fate: Fate,
}

fn shapes(graph: &Graph) -> BTreeMap<&str, &[usize]> {
    graph.variables.iter().map(|spec| (spec.name.as_str(), spec.shape.as_slice())).collect()
}

/// What becomes of each variable when `old` gives way to `new`.
pub fn changes(old: &Graph, new: &Graph) -> Vec<Change> {
    let (before, after) = (shapes(old), shapes(new));
    let change = |spec: &VariableSpec, fate| Change {
        name: spec.name.clone(),
        layer: spec.layer.clone(),
        shape: spec.shape.clone(),
        fate,
    };
    let fate = |spec: &VariableSpec| match before.get(spec.name.as_str()) {
        Some(&shape) if shape == spec.shape => Fate::Kept,
        Some(_) => Fate::Reshaped,
        None => Fate::New,
    };
    let present = new.variables.iter().map(|spec| change(spec, fate(spec)));
    let removed = old.variables.iter().filter(|spec| !after.contains_key(spec.name.as_str()));
    present.chain(removed.map(|spec| change(spec, Fate::Removed))).collect()
}

/// Leaves `state` with exactly the graph's variables, each with all of the optimizer's slots or none. Returns the layers
/// that got new values.
pub fn fit(graph: &Graph, state: &mut State, settings: &Settings) -> Vec<String> {
    let slots = settings.optimizer.moments();
    let mut old = std::mem::take(state);
    let mut new_layers: Vec<String> = Vec::new();
    for spec in &graph.variables {
        let kept = old.remove(&spec.name).filter(|variable| variable.value.shape == spec.shape);
        if kept.is_none() && spec.part.is_trained() && new_layers.last() != Some(&spec.layer) {
            new_layers.push(spec.layer.clone());
        }
        let mut variable =
            kept.unwrap_or_else(|| Variable::new(spec.shape.clone(), spec.initial_values(settings.seed)));
        if spec.part.is_trained() {
            variable.moments.retain(|slot, _| slots.contains(&slot.as_str()));
            if variable.moments.len() < slots.len() {
                variable.moments.clear();
            }
            if variable.moments.is_empty() || !settings.optimizer.counts_steps() {
                variable.steps = 0;
            }
        }
        state.insert(spec.name.clone(), variable);
    }
    new_layers
}

pub fn checksum(variable: &Variable) -> u32 {
    crc32c::crc32c(bytemuck::cast_slice(&variable.value.values))
}

/// The first variable that holds NaN or an infinity, itself or in a slot.
pub fn first_not_finite(state: &State) -> Option<&str> {
    let finite = |values: &Vec<f32>| values.iter().fold(true, |finite, value| finite & value.is_finite());
    let broken = |variable: &Variable| !finite(&variable.value.values) || !variable.moments.values().all(finite);
    state.iter().find(|(_, variable)| broken(variable)).map(|(name, _)| name.as_str())
}
