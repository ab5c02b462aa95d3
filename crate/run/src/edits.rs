//! Freezing layers and changing the model, on a run as plain data.

use std::collections::BTreeMap;

use serde::Serialize;
use weightroom_core::dataset::{Dataset, Task};
use weightroom_core::shapes::count;
use weightroom_core::{Error, Result};
use weightroom_graph::objective::{Loss, Outputs};
use weightroom_graph::outline::{Outline, outline};
use weightroom_graph::{Graph, Model, expand, head};

use crate::status::{LayerInfo, layer_infos};
use crate::variables::{self, Change, Fate};
use crate::{Run, Saved};

/// What a new list of layers does to each variable.
#[derive(Clone, Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct LayerPlan {
    pub layers: Vec<LayerInfo>,
    pub variables: Vec<Change>,
    pub outline: Outline,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct FrozenCheck {
    pub name: String,
    pub identical: bool,
}

/// Exactly `layers` are frozen afterwards. A layer that has a name but no variables has nothing to freeze.
pub fn freeze(saved: &mut Saved, layers: &[String]) -> Result<()> {
    let graph = expand(&saved.model)?;
    let mut frozen = BTreeMap::new();
    for name in layers {
        let Some(position) = saved.model.layers.iter().position(|layer| layer.name() == Some(name)) else {
            return Err(unknown_layer(&graph, name, "freeze"));
        };
        let specs = graph.variables_of(position);
        let present =
            || specs.iter().map(|spec| (spec.name.clone(), variables::checksum(&saved.state[&spec.name]))).collect();
        if !specs.is_empty() {
            frozen.insert(name.clone(), saved.run.frozen.get(name).cloned().unwrap_or_else(present));
        }
    }
    saved.run.frozen = frozen;
    Ok(())
}

pub(crate) fn unknown_layer(graph: &Graph, name: &str, purpose: &str) -> Error {
    const LISTED: usize = 20;
    let mut known: Vec<&str> = graph.variables.iter().map(|spec| spec.layer.as_str()).collect();
    known.dedup();
    let more = if known.len() > LISTED { format!(" and {} more", known.len() - LISTED) } else { String::new() };
    known.truncate(LISTED);
    Error::new(
        "unknown-layer",
        format!("There is no layer \"{name}\" to {purpose}. The model has {}{more}.", known.join(", ")),
    )
}

pub fn check_frozen(saved: &Saved) -> Vec<FrozenCheck> {
    let check = |(name, &checksum): (&String, &u32)| FrozenCheck {
        name: name.clone(),
        identical: saved.state.get(name).map(variables::checksum) == Some(checksum),
    };
    saved.run.frozen.values().flatten().map(check).collect()
}

/// Makes `run` fit `new`. A layer stays frozen only if all its variables survive, and one that goes takes its own rate
/// with it.
pub fn plan(old: &Model, new: &Model, run: &mut Run) -> Result<LayerPlan> {
    let graph = expand(new)?;
    let variables = variables::changes(&expand(old)?, &graph);
    for change in variables.iter().filter(|change| change.fate != Fate::Kept) {
        run.frozen.remove(&change.layer);
    }
    let survives = |name: &String| graph.variables.iter().any(|spec| spec.layer == *name || spec.name == *name);
    for change in variables.iter().filter(|change| change.fate == Fate::Removed) {
        for name in [&change.name, &change.layer].into_iter().filter(|name| !survives(name)) {
            run.settings.layer_settings.remove(name);
        }
    }
    run.new_layers.retain(survives);
    run.untrained.retain(survives);
    Ok(LayerPlan {
        layers: layer_infos(new, &graph, |layer| run.learns(layer)),
        variables,
        outline: outline(new, &graph),
    })
}

pub fn set_model(saved: &mut Saved, model: Model) -> Result<()> {
    if model != saved.model {
        rebuild(saved, model)?;
    }
    Ok(())
}

fn rebuild(saved: &mut Saved, model: Model) -> Result<()> {
    plan(&saved.model, &model, &mut saved.run)?;
    let new_layers = variables::fit(&expand(&model)?, &mut saved.state, &saved.run.settings);
    saved.run.add_new_layers(new_layers);
    saved.run.revise(&serde_json::to_string(&model).expect("plain data"));
    saved.model = model;
    Ok(())
}

/// Gives the model a fresh last layer that fits `data`, with `loss` or else the one that the data implies.
pub fn replace_head(saved: &mut Saved, data: &Dataset, loss: Option<Loss>) -> Result<()> {
    let mut model = saved.model.clone();
    let suits_data =
        |loss: &Loss| loss.outputs() == Outputs::Numbers && matches!(data.task, Task::Numbers | Task::Input);
    let loss = loss.or(model.loss.filter(suits_data));
    model.ending = None;
    model.denormalize = None;
    let name = head::replace(&mut model, head_width(data, loss))?;
    aim(&mut model, data, loss)?;
    for spec in expand(&model)?.variables.iter().filter(|spec| spec.layer == name) {
        saved.state.remove(&spec.name);
    }
    saved.run.frozen.remove(&name);
    rebuild(saved, model)
}

/// How many outputs a new last layer needs for `data`.
pub fn head_width(data: &Dataset, loss: Option<Loss>) -> usize {
    match data.task {
        Task::Classes if loss == Some(Loss::BinaryCrossEntropy) && data.classes.len() == 2 => 1,
        Task::Classes => data.classes.len(),
        Task::Labels | Task::Numbers | Task::Input => count(&data.target_shape),
    }
}

/// Gives a model whose last layer is new its loss, and the scaling of the data's targets.
pub fn aim(model: &mut Model, data: &Dataset, loss: Option<Loss>) -> Result<()> {
    let ending = weightroom_graph::objective::Ending::of(model);
    let loss = loss.unwrap_or(Loss::implied(data, expand(model)?.output_shape(), ending));
    model.set_loss(loss);
    // A last activation bounds the outputs, and scaled targets could lie outside those bounds.
    let ends_freely = head::is_last(model);
    if loss.outputs() == Outputs::Numbers && ends_freely && model.denormalize.is_none() {
        model.denormalize = data.target_scaling.clone();
    }
    Ok(())
}

pub fn set_loss(saved: &mut Saved, loss: Loss) -> Result<()> {
    let mut model = saved.model.clone();
    model.set_loss(loss);
    if loss.outputs() != Outputs::Numbers {
        model.denormalize = None;
    }
    set_model(saved, model)
}
