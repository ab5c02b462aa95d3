//! Gives a model its variables: those that it had where they still fit, and new ones elsewhere.

use serde::Serialize;
use weightroom_core::Result;
use weightroom_core::model::Model;
use weightroom_core::random::Random;
use weightroom_core::settings::{OptimizerName, Settings};
use weightroom_core::shapes::{self, Part, VariableSpec, count};
use weightroom_core::state::{State, Variable};

/// Each variable in model order, with the name of its layer.
pub fn specs(model: &Model) -> Result<Vec<(&str, VariableSpec)>> {
    let layers = model.layers.iter().zip(shapes::infer(model)?);
    let named = layers.filter_map(|(layer, shape)| Some((layer.name()?, shape.variables)));
    Ok(named.flat_map(|(layer, specs)| specs.into_iter().map(move |spec| (layer, spec))).collect())
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Fate {
    Kept,
    New,
    Reshaped,
    Removed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Change {
    pub name: String,
    pub layer: String,
    pub shape: Vec<usize>,
    pub fate: Fate,
}

/// What becomes of each variable when `old` gives way to `new`.
pub fn changes(old: &Model, new: &Model) -> Result<Vec<Change>> {
    let (old, new) = (specs(old)?, specs(new)?);
    let change = |(layer, spec): &(&str, VariableSpec), fate| Change {
        name: spec.name.clone(),
        layer: (*layer).into(),
        shape: spec.shape.clone(),
        fate,
    };
    let fate = |spec: &VariableSpec| match old.iter().find(|(_, old)| old.name == spec.name) {
        Some((_, old)) if old.shape == spec.shape => Fate::Kept,
        Some(_) => Fate::Reshaped,
        None => Fate::New,
    };
    let removed = old.iter().filter(|(_, old)| new.iter().all(|(_, new)| new.name != old.name));
    let present = new.iter().map(|entry| change(entry, fate(&entry.1)));
    Ok(present.chain(removed.map(|entry| change(entry, Fate::Removed))).collect())
}

/// Exactly the model's variables, each with exactly the optimizer's slots. Also returns the layers that got new values.
pub fn fit(model: &Model, mut old: State, settings: &Settings) -> Result<(State, Vec<String>)> {
    let slots = settings.optimizer.moments();
    let mut state = State::new();
    let mut new_layers: Vec<String> = Vec::new();
    let mut fan_in = None;
    for (layer, spec) in specs(model)? {
        if spec.part == Part::Weight {
            fan_in = (spec.shape.len() > 1).then(|| count(&spec.shape[1..]));
        }
        let kept = old.remove(&spec.name).filter(|variable| variable.value.shape == spec.shape);
        if kept.is_none() && spec.part.is_trained() && new_layers.last().is_none_or(|last| last != layer) {
            new_layers.push(layer.into());
        }
        let mut variable = kept.unwrap_or_else(|| initialise(&spec, fan_in, settings.seed));
        if spec.part.is_trained() {
            variable.moments.retain(|slot, _| slots.contains(&slot.as_str()));
            if variable.moments.len() < slots.len() {
                variable.moments = slots.iter().map(|&slot| (slot.into(), vec![0.0; count(&spec.shape)])).collect();
                variable.steps = 0;
            }
            if settings.optimizer.name == OptimizerName::Sgd {
                variable.steps = 0;
            }
        }
        state.insert(spec.name, variable);
    }
    Ok((state, new_layers))
}

/// As PyTorch does. The values depend only on the seed and the variable's name and shape.
fn initialise(spec: &VariableSpec, fan_in: Option<usize>, seed: u64) -> Variable {
    let length = count(&spec.shape);
    let values = match (fan_in, spec.part) {
        (Some(fan_in), _) => {
            let (mut random, bound) = (Random::new(seed, &spec.name, 0), 1.0 / (fan_in as f32).sqrt());
            (0..length).map(|_| random.signed_unit() * bound).collect()
        }
        (None, Part::Weight | Part::RunningVar) => vec![1.0; length],
        (None, _) => vec![0.0; length],
    };
    Variable::new(spec.shape.clone(), values)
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
