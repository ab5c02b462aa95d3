//! Freezing layers and changing the layer stack, on a run as plain data.

use std::collections::BTreeMap;

use serde::Serialize;
use weightroom_core::model::{Layer, Model};
use weightroom_core::shapes::{self, count};
use weightroom_core::{Error, Result};

use crate::run::{Run, Saved};
use crate::variables::{self, Change, Fate};

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LayerInfo {
    pub output: Vec<usize>,
    pub parameters: usize,
    pub frozen: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct LayerPlan {
    pub layers: Vec<LayerInfo>,
    pub variables: Vec<Change>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct FrozenCheck {
    pub name: String,
    pub identical: bool,
}

pub fn describe(model: &Model, run: &Run) -> Result<Vec<LayerInfo>> {
    let info = |(layer, shape): (&Layer, shapes::LayerShape)| LayerInfo {
        parameters: shape.variables.iter().filter(|spec| spec.part.is_trained()).map(|spec| count(&spec.shape)).sum(),
        output: shape.output,
        frozen: layer.name().is_some_and(|name| !run.learns(name)),
    };
    Ok(model.layers.iter().zip(shapes::infer(model)?).map(info).collect())
}

/// Exactly `layers` are frozen afterwards.
pub fn freeze(saved: &mut Saved, layers: &[String]) -> Result<()> {
    let specs = variables::specs(&saved.model)?;
    let mut frozen = BTreeMap::new();
    for name in layers {
        let own = specs.iter().filter(|(layer, _)| layer == name);
        let now: BTreeMap<_, _> =
            own.map(|(_, spec)| (spec.name.clone(), variables::checksum(&saved.state[&spec.name]))).collect();
        if now.is_empty() {
            let known: Vec<&str> = saved.model.layers.iter().filter_map(Layer::name).collect();
            let message = format!("There is no layer \"{name}\" to freeze. The model has {}.", known.join(", "));
            return Err(Error::new("unknown-layer", message));
        }
        frozen.insert(name.clone(), saved.run.frozen.get(name).cloned().unwrap_or(now));
    }
    saved.run.frozen = frozen;
    Ok(())
}

pub fn check_frozen(saved: &Saved) -> Vec<FrozenCheck> {
    let check = |(name, &checksum): (&String, &u32)| FrozenCheck {
        name: name.clone(),
        identical: saved.state.get(name).map(variables::checksum) == Some(checksum),
    };
    saved.run.frozen.values().flatten().map(check).collect()
}

/// Makes `run` fit `new`: a layer stays frozen only if all its variables survive.
pub fn plan(old: &Model, new: &Model, run: &mut Run) -> Result<LayerPlan> {
    let variables = variables::changes(old, new)?;
    for change in variables.iter().filter(|change| change.fate != Fate::Kept) {
        run.frozen.remove(&change.layer);
    }
    Ok(LayerPlan { layers: describe(new, run)?, variables })
}

pub fn set_model(saved: &mut Saved, model: Model) -> Result<()> {
    if model == saved.model {
        return Ok(());
    }
    plan(&saved.model, &model, &mut saved.run)?;
    let new_layers;
    (saved.state, new_layers) = variables::fit(&model, std::mem::take(&mut saved.state), &saved.run.settings)?;
    // An edit that only adds an activation or removes a layer leaves the newest layers the newest.
    saved.run.new_layers.retain(|name| model.layers.iter().any(|layer| layer.name() == Some(name)));
    if !new_layers.is_empty() {
        saved.run.new_layers = new_layers;
    }
    saved.run.history.forget_best();
    saved.model = model;
    Ok(())
}
