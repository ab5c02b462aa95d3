//! Fills a model that the user wrote or edited.

use std::mem::discriminant;
use std::rc::Rc;

use weightroom_core::Result;
use weightroom_core::shapes::{count, spell};
use weightroom_core::state::Source;
use weightroom_graph::{Graph, Kind, Layer, Model, Part, expand};

use crate::described::{Described, Fill};
use crate::judge::Judge;
use crate::layout::Convention;
use crate::objective::LossBasis;
use crate::origin::whole_layers;
use crate::plan::{Fills, Plan, neutral};
use crate::{guess, stated, unsupported, wrong_data};

/// Layers are matched by name. If no name matches, they are matched in order.
pub fn choose(
    model: &Model,
    convention: Option<Convention>,
    described: Option<&Described>,
    judge: &mut Judge,
    warnings: &mut Vec<String>,
) -> Result<Plan> {
    let (data, source) = (judge.data, judge.source);
    let stated_input = described.and_then(|described| described.model.input.clone()).filter(|_| data.shape.is_empty());
    let input = model.input.clone().or(stated_input).unwrap_or_else(|| data.shape.clone());
    if count(&input) != count(&data.shape) && !data.shape.is_empty() {
        return Err(wrong_data(&format!("{} inputs", spell(&input)), data));
    }
    let mut model = Model { input: Some(input), ..model.clone() };
    if let Some(described) = described {
        model.channels_last = model.channels_last.or(described.model.channels_last);
    }
    let graph = expand(&model)?;

    let mut plans = match described {
        Some(described) if described.obstacles.is_empty() => vec![from_description(&model, &graph, described, source)],
        _ => match (guess::fill(&model, &graph, source, data, warnings), described) {
            (Err(_), Some(described)) => vec![from_description(&model, &graph, described, source)],
            (plans, _) => plans?,
        },
    };
    for plan in &mut plans {
        keep_whole_layers(plan, &graph, source);
        let recorded = described.and_then(|described| described.model.loss).filter(|_| model.loss.is_none());
        plan.model.loss = model.loss.or(recorded);
        judge.set_loss(plan)?;
        if model.loss.is_some() {
            plan.loss_basis = LossBasis::Given;
        }
    }
    let most = plans.iter().map(|plan| plan.fills.len()).max().unwrap_or_default();
    plans.retain(|plan| plan.fills.len() == most && most > 0);
    if plans.iter().any(|plan| plan.convention.channels_last != plans[0].convention.channels_last) {
        plans.iter_mut().for_each(|plan| plan.assume("Flatten order", plan.convention.flatten_order()));
    }
    let Some(first) = plans.first() else {
        return Err(unsupported(
            "No layer of the given model has the shape of one in the checkpoint. Leave the model out to have it worked out.",
        ));
    };
    warn_of_gaps(first, &graph, described, source, warnings);
    let is_wanted = |plan: &Plan| Some(plan.convention) == convention;
    if plans.iter().any(is_wanted) {
        // The others are scored too, so that the report can offer them.
        plans.iter().try_for_each(|plan| judge.score_fully(plan))?;
        plans.retain(is_wanted);
    }
    judge.pick(plans)
}

/// Whether `model` has the layers that the file describes, after any that only fit the data's shape to them.
pub fn is_as_described(model: &Model, described: &Described) -> bool {
    let mut theirs = described.model.clone();
    theirs.set_loss(model.loss());
    let adapts = |layer: &Layer| matches!(layer.kind, Kind::Flatten | Kind::Permute(_) | Kind::Reshape(_));
    let is_whole = !theirs.layers.is_empty() && described.obstacles.is_empty();
    is_whole
        && whole_layers(model).strip_suffix(&whole_layers(&theirs)[..]).is_some_and(|added| added.iter().all(adapts))
}

fn from_description(model: &Model, graph: &Graph, described: &Described, source: &Source) -> Plan {
    let shares_a_name = graph.variables.iter().any(|spec| described.fills.contains_key(&spec.name));
    let fills = if shares_a_name { described.fills.clone() } else { in_order(model, graph, described) };
    stated::plan_of(model.clone(), fills, graph, source)
}

/// The description's fills, under the names of the model's layers of the same kinds.
fn in_order(model: &Model, graph: &Graph, described: &Described) -> Fills {
    let mut ours = model.layers.iter().enumerate().filter(|(at, _)| !graph.variables_of(*at).is_empty());
    let mut fills = Fills::new();
    for theirs in &described.model.layers {
        let prefix = format!("{}.", theirs.name().unwrap_or_default());
        let own = described.fills.iter().filter_map(|(name, fill)| Some((name.strip_prefix(&prefix)?, fill)));
        let own: Vec<_> = own.collect();
        if own.is_empty() {
            continue;
        }
        let Some((_, layer)) = ours.find(|(_, layer)| discriminant(&layer.kind) == discriminant(&theirs.kind)) else {
            break;
        };
        for (suffix, fill) in own {
            fills.insert(format!("{}.{suffix}", layer.name().unwrap_or_default()), fill.clone());
        }
    }
    fills
}

/// A layer keeps the source's values only if all of them fit. A part that the source's layer lacks changes nothing.
fn keep_whole_layers(plan: &mut Plan, graph: &Graph, source: &Source) {
    let mut fills = Fills::new();
    for layer in graph.variables.chunk_by(|a, b| a.layer == b.layer) {
        let found: Vec<_> = layer.iter().filter_map(|spec| Some((spec, plan.fills.get(&spec.name)?))).collect();
        let named = found.iter().map(|(spec, fill)| (spec.name.clone(), (*fill).clone()));
        let lacks_kernel = layer.iter().any(|spec| spec.shape.len() > 1 && !plan.fills.contains_key(&spec.name));
        if found.is_empty() || lacks_kernel || !found.iter().all(|(spec, fill)| fill.fits(source, &spec.shape)) {
            plan.replaced.extend(named);
            continue;
        }
        fills.extend(named);
        for spec in layer.iter().filter(|spec| spec.part != Part::NumBatchesTracked) {
            fills.entry(spec.name.clone()).or_insert_with(|| Fill::Values(vec![neutral(spec.part); spec.count()]));
        }
    }
    plan.fills = Rc::new(fills);
}

fn warn_of_gaps(
    plan: &Plan,
    graph: &Graph,
    described: Option<&Described>,
    source: &Source,
    warnings: &mut Vec<String>,
) {
    let is_in = |fills: &Fills, variable: usize| fills.values().any(|fill| fill.variable() == Some(variable));
    for (at, variable) in source.variables.iter().enumerate() {
        let is_the_models = described.map_or(variable.role == "weight", |described| is_in(&described.fills, at));
        if is_the_models && !variable.shape.is_empty() && !is_in(&plan.fills, at) {
            warnings.push(format!("The given model has no place for \"{}\".", variable.name));
        }
    }
    for layer in graph.variables.chunk_by(|a, b| a.layer == b.layer) {
        if !plan.fills.contains_key(&layer[0].name) {
            let name = &layer[0].layer;
            warnings.push(format!("The checkpoint has nothing that fits \"{name}\", so that layer starts afresh."));
        }
    }
}
