//! PyTorch optimizer state, which numbers its parameters and need not name them.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use super::positions::{self, Owners};
use super::{link, named_slots, names};
use crate::index::{Role, Variable};
use crate::text;

pub struct Parameter {
    pub slots: Vec<usize>,
    pub name: Option<String>,
}

/// What the pickle records. Variables are given by position.
#[derive(Default)]
pub struct TorchEvidence {
    /// For each variable, the name of the dict or module that holds it.
    pub holders: Vec<String>,
    /// A pickled module says which are parameters and which are buffers.
    pub declared: Vec<(usize, Role)>,
    pub in_optimizer: Vec<Range<usize>>,
    /// For each optimizer, its groups of parameters.
    pub optimizers: Vec<Vec<Vec<Parameter>>>,
}

/// Optimizers times variables; past this, owners stay unsettled.
const BUDGET: usize = 20_000_000;

fn word(variable: &Variable) -> String {
    variable.name.rsplit('.').next().unwrap_or_default().into()
}

pub fn of_pytorch(variables: &mut [Variable], evidence: &TorchEvidence) {
    evidence.in_optimizer.iter().cloned().flatten().for_each(|at| variables[at].meaning.role = Role::Optimizer);
    names::assign(variables, false);
    evidence.declared.iter().for_each(|&(at, role)| variables[at].meaning.role = role);
    let models = models(variables, &evidence.holders);
    let mut spent = 0;
    for groups in &evidence.optimizers {
        spent += (groups.len() + 1) * (variables.len() + models.len());
        let owners = if spent < BUDGET { owners(variables, groups, &models, &evidence.holders) } else { Vec::new() };
        for (number, parameter) in groups.iter().flatten().enumerate() {
            for &slot in &parameter.slots {
                link(variables, slot, owners.get(number).copied().flatten(), &word(&variables[slot]), "");
            }
        }
    }
    from_names(variables);
    named_slots::assign(variables);
    names::assign(variables, false);
    evidence.declared.iter().for_each(|&(at, role)| variables[at].meaning.role = role);
}

/// The parameters of each `state_dict`, in order. A tied weight counts once, as it does for an optimizer.
fn models(variables: &[Variable], holders: &[String]) -> Vec<Vec<usize>> {
    let (mut models, mut numbers, mut seen) = (Vec::<Vec<usize>>::new(), HashMap::new(), HashSet::new());
    for (at, variable) in variables.iter().enumerate().filter(|(_, variable)| variable.role() == Role::Weight) {
        let number = *numbers.entry(&holders[at]).or_insert(models.len());
        models.resize(models.len().max(number + 1), Vec::new());
        if variable.count() == 0 || seen.insert((number, &variable.data)) {
            models[number].push(at);
        }
    }
    // A moving average of the model has all its shapes, and no optimizer.
    let is_average = |model: &Vec<usize>| {
        holders[model[0]].to_lowercase().split(['.', '_']).any(|word| matches!(word, "ema" | "swa" | "averaged"))
    };
    if !models.iter().all(is_average) {
        models.retain(|model| !is_average(model));
    }
    models
}

fn shape_of<'a>(parameter: &Parameter, variables: &'a [Variable]) -> Option<&'a [u64]> {
    // Step counts are scalars, and factored statistics have other shapes than their weight.
    let full = |variable: &&Variable| {
        !matches!(word(variable).as_str(), "step" | "mu_product" | "eta" | "mu" | "row_var" | "col_var")
    };
    parameter
        .slots
        .iter()
        .map(|&at| &variables[at])
        .filter(full)
        .max_by_key(|slot| slot.count())
        .map(|slot| slot.shape.as_slice())
}

/// For each parameter of one optimizer, across its groups.
fn owners(variables: &[Variable], groups: &[Vec<Parameter>], models: &[Vec<usize>], holders: &[String]) -> Owners {
    let parameters: Vec<&Parameter> = groups.iter().flatten().collect();
    let wanted: Vec<_> = parameters.iter().map(|parameter| shape_of(parameter, variables)).collect();
    let by_name = |model: &Vec<usize>| {
        let prefix = holders[model[0]].len();
        let named: HashMap<&str, usize> = model
            .iter()
            .filter_map(|&at| Some((variables[at].name.get(prefix..)?.trim_start_matches('.'), at)))
            .collect();
        let owner = |(parameter, shape): (&&Parameter, &Option<&[u64]>)| {
            let owner = *named.get(parameter.name.as_deref()?)?;
            shape.is_none_or(|shape| variables[owner].shape == shape).then_some(Some(owner))
        };
        parameters.iter().zip(&wanted).map(owner).collect::<Option<Owners>>()
    };
    let named: Vec<Owners> = models.iter().filter_map(by_name).collect();
    let by_position = |model: &Vec<usize>| in_groups(&wanted, groups, model, variables);
    // A model with exactly these parameters is the one; otherwise any that could hold them; otherwise several together.
    let exact =
        || models.iter().filter(|model| model.len() == wanted.len()).filter_map(by_position).collect::<Vec<_>>();
    positions::agreed(&named)
        .or_else(|| positions::agreed(&exact()))
        .or_else(|| positions::agreed(&models.iter().filter_map(by_position).collect::<Vec<_>>()))
        .or_else(|| by_position(&models.concat()))
        .unwrap_or_else(|| positions::by_shape(&wanted, &models.concat(), variables))
}

/// Each group follows the model's order by itself, and no two share a parameter.
fn in_groups(
    wanted: &[Option<&[u64]>],
    groups: &[Vec<Parameter>],
    model: &[usize],
    variables: &[Variable],
) -> Option<Owners> {
    let mut owners: Owners = vec![None; wanted.len()];
    (model.len() >= wanted.len()).then_some(())?;
    for _round in 0..groups.len().min(3) {
        let mut start = 0;
        for group in groups {
            let range = start..start + group.len();
            let taken: HashSet<usize> = owners[..start].iter().chain(&owners[range.end..]).flatten().copied().collect();
            let free: Vec<usize> = model.iter().copied().filter(|at| !taken.contains(at)).collect();
            owners[range.clone()].copy_from_slice(&positions::in_order(&wanted[range.clone()], &free, variables)?);
            start = range.end;
        }
    }
    Some(owners)
}

/// `state.<number>.<slot>` after a conversion to another format, where the model's order can no longer be trusted.
pub fn from_names(variables: &mut [Variable]) {
    const WORDS: [&str; 7] =
        ["exp_avg", "exp_avg_sq", "max_exp_avg_sq", "momentum_buffer", "square_avg", "sum", "step"];
    let mut parameters: HashMap<&str, Parameter> = HashMap::new();
    for (at, variable) in variables.iter().enumerate().filter(|(_, variable)| variable.role() != Role::Slot) {
        let Some((parameter, _)) = variable.name.rsplit_once('.').filter(|(_, word)| WORDS.contains(word)) else {
            continue;
        };
        if parameter.rsplit_once('.').is_some_and(|(list, number)| list.ends_with("state") && text::is_number(number)) {
            parameters.entry(parameter).or_insert(Parameter { slots: Vec::new(), name: None }).slots.push(at);
        }
    }
    let parameters: Vec<Parameter> = parameters.into_values().collect();
    parameters.iter().flat_map(|parameter| &parameter.slots).for_each(|&at| variables[at].meaning.role = Role::Slot);
    if !parameters.is_empty() {
        let weights: Vec<usize> = (0..variables.len()).filter(|&at| variables[at].role() == Role::Weight).collect();
        let wanted: Vec<_> = parameters.iter().map(|parameter| shape_of(parameter, variables)).collect();
        for (parameter, owner) in parameters.iter().zip(positions::by_shape(&wanted, &weights, variables)) {
            parameter.slots.iter().for_each(|&slot| link(variables, slot, owner, &word(&variables[slot]), ""));
        }
    }
}
