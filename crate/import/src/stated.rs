//! Fits the model that a file describes to the data. All that is left to rank is what the training code did to it.

use std::collections::BTreeMap;
use std::rc::Rc;

use weightroom_core::Result;
use weightroom_core::dataset::Dataset;
use weightroom_core::shapes::count;
use weightroom_core::state::Source;
use weightroom_graph::layers::{Permute, Reshape};
use weightroom_graph::{Graph, INPUT, Kind, Layer, Model, expand, head};

use crate::described::{Choices, Described, Fill};
use crate::judge::Judge;
use crate::layout::{Convention, layouts};
use crate::names::{Framework, Name, common_prefix};
use crate::plan::{Fills, Plan, without_ones};
use crate::view::Move;
use crate::{Describe, scaling, spell_input, wrong_data};

/// Of flattening an image in the order that does not go with the framework.
const OTHER_FLATTEN_RARITY: f64 = 3.0;

/// The source's description, with the data's shape for any length that it leaves open.
pub fn describe_for(
    source: &Source,
    data: &Dataset,
    choices: &Choices,
    describe: &Describe,
) -> Result<Option<Described>> {
    if data.shape.is_empty() {
        return describe(source, choices);
    }
    let is_usable =
        |outcome: &Result<Option<Described>>| matches!(outcome, Ok(Some(described)) if described.obstacles.is_empty());
    let with_data = describe(source, &Choices { input: Some(data.shape.clone()), ..choices.clone() });
    if is_usable(&with_data) {
        return with_data;
    }
    // What only the data's shape brings about is the data's fault, and is reported as that.
    let alone = describe(source, choices);
    let has_input = matches!(&alone, Ok(Some(described)) if described.model.input.is_some());
    if is_usable(&alone) && has_input { alone } else { with_data }
}

pub fn choose(described: &Described, judge: &mut Judge, warnings: &mut Vec<String>) -> Result<Plan> {
    if let Some(refusal) = described.refusal() {
        return Err(refusal);
    }
    warnings.extend_from_slice(&described.warnings);
    let mut plans = Vec::new();
    for plan in for_inputs_of(judge.data, described, judge.source)? {
        let graph = expand(&plan.model)?;
        if plans.is_empty() {
            warn_of_gaps(&plan, &graph, warnings);
        }
        let is_open = judge.scales_inputs && !described.states_scaling && graph.vocabulary().is_none();
        // A family's scaling is that of its training code, and no part of the model.
        let inner = described.model.normalize.as_ref().filter(|_| judge.scales_inputs || described.family.is_none());
        for scaling in scaling::candidates(judge, inner, is_open) {
            let mut scaled = plan.clone();
            scaling.apply(&mut scaled);
            if judge.set_loss(&mut scaled).is_ok() {
                plans.push(scaled);
            }
        }
    }
    if plans.is_empty() {
        return Err(wrong_data("inputs that it scales one by one", judge.data));
    }
    plans.sort_by(|a, b| a.rarity.total_cmp(&b.rarity));
    judge.pick(plans)
}

fn warn_of_gaps(plan: &Plan, graph: &Graph, warnings: &mut Vec<String>) {
    for spec in graph.variables.iter().filter(|spec| spec.part.is_trained() && !plan.fills.contains_key(&spec.name)) {
        warnings.push(format!("The file has no values for \"{}\", so it starts afresh.", spec.name));
    }
}

/// The model as it applies to the data's examples. There are two ways to flatten a colour image.
fn for_inputs_of(data: &Dataset, described: &Described, source: &Source) -> Result<Vec<Plan>> {
    let mut model = described.model.clone();
    let misfit = |input: &Option<Vec<usize>>| {
        wrong_data(&input.as_deref().map_or("inputs of another shape".into(), spell_input), data)
    };
    if model.input.is_some() {
        // A fault that the model has on its own input is not the data's.
        expand(&model)?;
    }
    let may_resize =
        described.takes_any_size && model.input.as_ref().is_some_and(|input| input.len() == data.shape.len());
    if model.input.is_none() || may_resize {
        model.input = Some(data.shape.clone());
    }
    let graph = expand(&model).map_err(|_| misfit(&described.model.input))?;
    let input = graph.input_shape();
    let plan = plan_of(model, described.fills.clone(), &graph, source);

    let is_per_value = plan.model.normalize.as_ref().is_some_and(|it| it.mean.len().max(it.std.len()) > 1);
    match (input, &data.shape[..]) {
        (_, []) => Ok(vec![plan]),
        _ if input == data.shape => Ok(vec![plan]),
        _ if count(input) != count(&data.shape) => Err(misfit(&plan.model.input)),
        (&[_], &[channels, _, _]) if channels > 1 && !is_per_value => {
            let channels_first = adapted(&plan, data, vec![Kind::Flatten]);
            let channels_last =
                adapted(&plan, data, vec![Kind::Permute(Permute { order: vec![1, 2, 0] }), Kind::Flatten]);
            let mut plans = [(channels_first, "channel, row, column"), (channels_last, "row, column, channel")];
            plans[usize::from(Framework::of(source).is_like_pytorch())].0.rarity = OTHER_FLATTEN_RARITY;
            plans.iter_mut().for_each(|(plan, order)| plan.assume("Flatten order", *order));
            Ok(plans.map(|(plan, _)| plan).into())
        }
        (&[_], &[1, _, _] | &[_, _]) if is_per_value => Ok(vec![plan]),
        (&[_], &[1, _, _] | &[_, _]) => Ok(vec![adapted(&plan, data, vec![Kind::Flatten])]),
        (&[rows, columns], &[1, _, _]) if !is_per_value && data.shape[1..] == *input => {
            let reshape = Kind::Reshape(Reshape { shape: vec![rows as i32, columns as i32] });
            let flattens_first = plan.model.layers[0].kind == Kind::Flatten && readers_of_input(&graph) == 1;
            Ok(vec![adapted(&plan, data, if flattens_first { Vec::new() } else { vec![reshape] })])
        }
        (&[1, _, _] | &[_, _], &[_]) => Ok(vec![plan]),
        _ if without_ones(input) == without_ones(&data.shape) => Ok(vec![plan]),
        _ => Err(misfit(&plan.model.input)),
    }
}

fn readers_of_input(graph: &Graph) -> usize {
    graph.layers.iter().filter(|layer| layer.sources.contains(&None)).count()
}

/// `plan`, taking the data's shape, and bringing that to its own with `adapters`.
fn adapted(plan: &Plan, data: &Dataset, adapters: Vec<Kind>) -> Plan {
    let mut plan = plan.clone();
    let model = &mut plan.model;
    let mut adapters: Vec<Layer> = adapters.into_iter().map(Layer::from).collect();
    if let Some(last) = adapters.last_mut() {
        let name = head::unused_name(model, "inputs");
        for read in model.layers.iter_mut().flat_map(|layer| layer.inputs.iter_mut().flatten()) {
            if read == INPUT {
                read.clone_from(&name);
                last.name = Some(name.clone());
            }
        }
    }
    model.layers.splice(0..0, adapters);
    model.input = Some(data.shape.clone());
    plan
}

/// With the conventions that the fills show, which new layers will follow.
pub fn plan_of(model: Model, fills: Fills, graph: &Graph, source: &Source) -> Plan {
    let is_like_pytorch = Framework::of(source).is_like_pytorch();
    let mut convention = if is_like_pytorch { Convention::default() } else { Convention::TENSORFLOW };
    let would_reorder = layouts(&model, graph, convention, &BTreeMap::new());
    let reordered = (0..model.layers.len()).filter(|&layer| would_reorder[layer].inputs.is_some());
    for spec in reordered.flat_map(|layer| graph.variables_of(layer).first()) {
        if let Some(Fill::Source { view, .. }) = fills.get(&spec.name) {
            convention.channels_last &= view.0.iter().any(|step| matches!(step, Move::Reshape(_)));
        }
    }

    let stored = |(ours, fill): (&String, &Fill)| Some((ours.clone(), source.variables.get(fill.variable()?)?));
    let stored: Vec<_> = fills.iter().filter_map(stored).collect();
    let prefix = if is_like_pytorch {
        stored.iter().find_map(|(ours, stored)| stored.name.strip_suffix(ours)).unwrap_or_default().into()
    } else {
        let scopes: Vec<String> = stored.iter().map(|(_, stored)| Name::parse(&stored.name).scope).collect();
        common_prefix(&scopes.iter().map(String::as_str).collect::<Vec<_>>()).into()
    };
    Plan { model, fills: Rc::new(fills), convention, prefix, ..Plan::default() }
}
