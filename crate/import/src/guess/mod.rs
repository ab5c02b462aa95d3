//! Finds the model when the file has only weights.
//!
//! The `inventory` groups variables into layers, and `skeleton` orders them by their shapes. The `search` then settles
//! what shapes leave open, on the data. Only chains are guessed; `branches` looks for signs that a model is not one.

mod branches;
mod choice;
mod geometry;
mod inventory;
mod obstacles;
mod recurrent;
mod search;
mod sequence;
mod skeleton;
mod unit;
mod wording;

use std::rc::Rc;

use serde_json::Value;
use weightroom_core::Result;
use weightroom_core::dataset::Dataset;
use weightroom_core::keras::MODEL_CONFIG;
use weightroom_core::state::Source;
use weightroom_graph::{Graph, Kind, Layer, Model};

use crate::described::Obstacle;
use crate::judge::Judge;
use crate::layout::Convention;
use crate::names::Name;
use crate::plan::Plan;
use crate::wrong_data;
use inventory::Inventory;
use search::{Candidate, Space};
use sequence::Sequence;
use skeleton::Skeleton;
use unit::{Unit, UnitKind};

/// Adding a branch that a model was not trained with nearly always harms it, so a small gain is telling.
const CLEAR_LEAD: f64 = 1.0;
/// Below this skill, the best candidate may only be the least wrong.
const POOR: f64 = 0.4;
const RESIDUAL: &str = "starts a residual branch: the weights work better with its input added back later (if the \
                        model has no such branch, give its layers as the model option)";
const LIKE_RESIDUAL: &str = "starts one of several blocks that are shaped as those of a residual network are, and this \
                             data does not show that they work as a plain chain (if they do, give the layers as the model \
                             option, or the data that the model was trained on)";
/// Of matching a given model's layers by their order, and of flattening against the framework's habit.
const BY_ORDER_RARITY: f64 = 1.0;
const OTHER_FLATTEN_RARITY: f64 = 3.0;

/// Refuses weights that form no chain, whatever the data.
pub fn check(source: &Source) -> Result<()> {
    let chain = |may_be_embedding| skeleton::likeliest(&Inventory::new(source, may_be_embedding, &mut Vec::new())?);
    chain(false).or_else(|error| chain(true).map_err(|_| error)).map(drop)
}

pub fn takes_tokens(source: &Source) -> bool {
    let names: Vec<Name> = source.variables.iter().map(Name::of).collect();
    let mut arrays = inventory::model_variables(source, &names);
    arrays.retain(|&at| inventory::is_array(source, at));
    Sequence::take(source, &names, &mut arrays, false).embedding.is_some()
}

pub fn choose(judge: &mut Judge, warnings: &mut Vec<String>) -> Result<Plan> {
    let config = judge.source.metadata.get(MODEL_CONFIG).and_then(|config| serde_json::from_str::<Value>(config).ok());
    if config.is_some_and(|config| config["config"]["layers"].is_array() || config["config"].is_array()) {
        warnings.push("The file's description of its layers does not match its variables, so it was not used.".into());
    }
    let inventory = inventory_for(judge, warnings)?;
    let space = Space::new(&inventory, input_shape(&inventory, judge.data)?, judge)?;
    let commonest = space.commonest(judge)?;
    let mut plan = commonest.plan.clone();
    if judge.can_score(&plan) {
        let best = space.search(&commonest, judge)?;
        // With its classes in the wrong order, a chain does so badly that any change to it looks like a gain.
        if judge.better_order().is_none() {
            probe_branches(&space, &best, &commonest, judge, warnings)?;
        }
        if judge.could_be_luck(&best.plan) {
            plan = judge.least_unlikely(&plan);
        } else {
            score_other_activations(&space, &best, judge)?;
            plan = best.plan;
        }
    }
    if !judge.confirms(&plan) && plan.is_same_as(&commonest.plan) {
        let rescaled =
            space.rescalings(&commonest.choice).into_iter().filter_map(|choice| space.candidate(choice, judge));
        let mut plans: Vec<Plan> = rescaled.map(|candidate| candidate.plan).collect();
        plan = plans.swap_remove(judge.closest_to_statistics(&plans)?);
    }
    judge.settle(&plan)?;

    let is_poor = judge.skill(&plan).is_none_or(|skill| skill < POOR);
    if let Some(layer) = branches::likely_branch(&plan).filter(|_| is_poor && judge.better_order().is_none()) {
        return Err(obstacles::refusal(judge.source, &[Obstacle { name: layer.into(), fault: LIKE_RESIDUAL.into() }]));
    }
    if is_poor && judge.confirms(&plan) {
        warnings.push(format!(
            "Even the best candidate fits this data poorly. If the model did better in its own framework, one of the \
             assumptions is wrong. {}",
            inventory.framework.how_to_describe()
        ));
    }
    warn_of_tying(&inventory, warnings);
    if plan.model.layers.iter().any(|layer| layer.kind == Kind::Relu) {
        plan.assume("Leaky ReLU", "not used; a slope as small as PyTorch's default of 0.01 looks like ReLU");
    }
    Ok(plan)
}

/// An embedding that is not called one looks like a dense layer, but for the data.
fn inventory_for<'a>(judge: &Judge<'a, '_>, warnings: &mut Vec<String>) -> Result<Inventory<'a>> {
    let data = judge.data;
    let inventory = Inventory::new(judge.source, false, warnings)?;
    let takes_data = |inventory: &Inventory| skeleton::skeletons(inventory, &data.shape, data).is_ok();
    if data.shape.len() != 1 || takes_data(&inventory) || judge.largest_token().is_none() {
        return Ok(inventory);
    }
    Ok(Inventory::new(judge.source, true, &mut Vec::new()).ok().filter(takes_data).unwrap_or(inventory))
}

/// Without data, only a chain that starts with a dense layer shows what it takes.
fn input_shape(inventory: &Inventory, data: &Dataset) -> Result<Vec<usize>> {
    if !data.shape.is_empty() {
        return Ok(data.shape.clone());
    }
    match skeleton::likeliest(inventory)?.entrance(inventory) {
        (first, inputs) if first.kind == UnitKind::Dense && inventory.sequence.wanted().is_none() => Ok(vec![inputs]),
        _ => Err(wrong_data("inputs of a size that its weights do not show", data)),
    }
}

/// Refuses a model that works clearly better with a residual branch.
fn probe_branches(
    space: &Space,
    best: &Candidate,
    start: &Candidate,
    judge: &mut Judge,
    warnings: &mut Vec<String>,
) -> Result<()> {
    // A missing branch distorts the other choices, so the common ones are probed too.
    let common = space.common_shapes(&start.choice).into_iter().filter_map(|choice| space.candidate(choice, judge));
    let bases = [best.plan.clone()].into_iter().chain(common.map(|candidate| candidate.plan));
    let probes = bases.flat_map(|plan| branches::with_skips(&plan)).take(judge.field_size(&best.plan));
    let plans: Vec<Plan> = [best.plan.clone()].into_iter().chain(probes).collect();
    let winner = &plans[judge.race(&plans)?];
    let Some(layer) = winner.probed_branch.as_ref().filter(|_| judge.confirms(winner)) else { return Ok(()) };
    if judge.lead(winner, &best.plan) > CLEAR_LEAD {
        return Err(obstacles::refusal(judge.source, &[Obstacle { name: layer.clone(), fault: RESIDUAL.into() }]));
    }
    warnings.push(format!(
        "The weights work slightly better with a residual branch around \"{layer}\". If the model has one, this chain \
         of layers is only an approximation of it."
    ));
    Ok(())
}

/// A rare activation leaves a race early even if it fits as well, and the report has to know whether it does.
fn score_other_activations(space: &Space, best: &Candidate, judge: &mut Judge) -> Result<()> {
    for choice in space.activations(&best.choice) {
        let Some(rival) = space.candidate(choice, judge) else { continue };
        if !judge.is_exhausted() && judge.may_be_close(&rival.plan, &best.plan) {
            judge.score_fully(&rival.plan)?;
        }
    }
    Ok(())
}

/// A `state_dict` lists a tied weight twice.
fn warn_of_tying(inventory: &Inventory, warnings: &mut Vec<String>) {
    let variables = &inventory.source.variables;
    let Some(table) = inventory.sequence.embedding.as_ref().map(|embedding| &variables[embedding.variable]) else {
        return;
    };
    if let Some(twin) = inventory.units.iter().find(|unit| variables[unit.parts[0].1].values == table.values) {
        warnings.push(format!(
            "\"{}\" has the values of \"{}\". If the model ties them, tie them in its layers too: here they learn apart.",
            twin.name, table.name
        ));
    }
}

/// The ways to fill a given model with bare weights. Layers are matched by name, or in order if no name matches.
pub fn fill(
    model: &Model,
    graph: &Graph,
    source: &Source,
    data: &Dataset,
    warnings: &mut Vec<String>,
) -> Result<Vec<Plan>> {
    let inventory = Inventory::new(source, graph.vocabulary().is_some(), warnings)?;
    let skeletons = match skeleton::skeletons(&inventory, graph.input_shape(), data) {
        // The model may say what shapes could not, or take only a part of the checkpoint.
        Err(error)
            if inventory.loose.is_empty()
                && (error.code == "unsupported-model" || inventory.sequence.wanted().is_some()) =>
        {
            let convention =
                if inventory.framework.is_like_pytorch() { Convention::default() } else { Convention::TENSORFLOW };
            vec![Skeleton { stem: Rc::default(), units: inventory.units.as_slice().into(), convention, rarity: 0.0 }]
        }
        found => found?,
    };
    let mut plans: Vec<Plan> = Vec::new();
    for Skeleton { units, convention, rarity, .. } in skeletons {
        for (units, by_order) in [(units.clone(), 0.0), (in_order(&units, model), BY_ORDER_RARITY)] {
            for (convention, flipped) in [(convention, 0.0), (convention.with_other_flatten(), OTHER_FLATTEN_RARITY)] {
                let mut fills = unit::fills(model, graph, &units, convention, source);
                fills.extend(inventory.sequence.fills());
                // Two ways to say the same thing are one candidate.
                if plans.iter().all(|plan| *plan.fills != fills) {
                    let rarity = rarity + by_order + flipped;
                    let prefix = inventory.prefix.clone();
                    plans.push(Plan {
                        model: model.clone(),
                        fills: Rc::new(fills),
                        convention,
                        prefix,
                        rarity,
                        ..Plan::default()
                    });
                }
            }
        }
    }
    Ok(plans)
}

/// `units` under the names of the model's layers of the same kinds. Unchanged if the model has some of their names.
fn in_order(units: &Rc<[Unit]>, model: &Model) -> Rc<[Unit]> {
    let of_units = || model.layers.iter().filter(|layer| UnitKind::of(layer).is_some());
    let is_complete = of_units().map(UnitKind::of).eq(units.iter().map(|unit| Some(unit.kind)));
    if !is_complete && of_units().any(|layer| units.iter().any(|unit| Some(unit.name.as_str()) == layer.name())) {
        return units.clone();
    }
    let mut layers = of_units();
    let rename = |unit: &Unit| {
        let layer = layers.find(|layer| UnitKind::of(layer) == Some(unit.kind));
        Unit { name: layer.and_then(Layer::name).unwrap_or_default().into(), ..unit.clone() }
    };
    units.iter().map(rename).collect()
}
