//! What a run remembers of the checkpoint that it was imported from. It is saved, so fields can be added but not changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weightroom_core::model::Layer;
use weightroom_core::shapes::{Part, count};
use weightroom_core::state::{Source, SourceVariable};

use crate::inventory::Inventory;
use crate::layout::{Convention, Image};
use crate::names::Framework;
use crate::optimizer::{Carried, beta_of_power, counts_steps, moment_name, slots};
use crate::plan::{Binding, Plan};

/// Variables outside the model are kept in the run up to this size.
const MAX_KEPT_VALUES: usize = 4096;
const KEPT_METADATA: [&str; 4] = ["keras_version", "backend", "model_config", "training_config"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Origin {
    pub(crate) framework: Framework,
    pub(crate) convention: Convention,
    /// What the names of new layers start with.
    pub(crate) prefix: String,
    /// The layers whose inputs were reordered.
    pub(crate) pinned: BTreeMap<String, Image>,
    /// By our names.
    pub(crate) variables: BTreeMap<String, Mapped>,
    /// Counters, and small variables outside the model.
    pub(crate) others: Vec<Other>,
    /// The step at which it was imported.
    pub(crate) step: u64,
    /// The source's momentum is ours times minus the learning rate.
    pub(crate) velocity: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) packaging: Option<Packaging>,
}

/// What the source's file had around its variables.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Packaging {
    pub format: String,
    /// The variables' names. Keras 2 and TensorFlow.js load by this order.
    pub order: Vec<String>,
    pub metadata: BTreeMap<String, String>,
    pub nesting: Option<String>,
    /// The layers that the configuration in `metadata` describes. Empty if those were not used.
    pub described: Vec<Layer>,
}

impl Packaging {
    pub fn new(source: &Source, described: &[Layer]) -> Self {
        let kept = source.metadata.iter().filter(|(key, _)| KEPT_METADATA.contains(&key.as_str()));
        Self {
            format: source.format.clone(),
            order: source.variables.iter().map(|variable| variable.name.clone()).collect(),
            metadata: kept.map(|(key, value)| (key.clone(), value.clone())).collect(),
            nesting: source.nesting.clone(),
            described: described.into(),
        }
    }
}

/// A variable as the source has it, without its values.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Stored {
    pub name: String,
    pub dtype: String,
    pub shape: Vec<usize>,
    pub role: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub slot: Option<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub paths: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Mapped {
    pub stored: Stored,
    /// By our slot names, with `step` for the count.
    pub slots: BTreeMap<String, Stored>,
    pub single_logit: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Other {
    pub stored: Stored,
    pub values: Vec<f64>,
    pub counts_steps: bool,
    /// It is multiplied by this at each step.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub beta: Option<f64>,
}

impl From<&SourceVariable> for Stored {
    fn from(variable: &SourceVariable) -> Self {
        let SourceVariable { name, dtype, shape, role, slot, paths, .. } = variable;
        Self {
            name: name.clone(),
            dtype: dtype.clone(),
            shape: shape.clone(),
            role: role.clone(),
            slot: slot.clone(),
            paths: paths.clone(),
        }
    }
}

impl Origin {
    pub fn framework_title(&self) -> &'static str {
        self.framework.title()
    }

    pub(crate) fn new(
        inventory: &Inventory,
        plan: &Plan,
        bindings: &[Binding],
        carried: &Carried,
        warnings: &mut Vec<String>,
    ) -> Self {
        let source = inventory.source;
        let mut origin = Self {
            framework: inventory.framework,
            convention: plan.convention,
            prefix: inventory.prefix.clone(),
            step: carried.step,
            velocity: carried.factor != 1.0,
            ..Self::default()
        };
        for binding in bindings {
            let Some(variable) = binding.variable.map(|at| &source.variables[at]) else { continue };
            let named = |slot: &SourceVariable| {
                let name = moment_name(slot).or(slot.slot.as_deref().filter(|kind| *kind == "step"))?;
                Some((name.to_string(), slot.into()))
            };
            let slots = slots(source, variable).filter(|_| carried.optimizer.is_some()).filter_map(named).collect();
            origin.variables.insert(
                binding.name.clone(),
                Mapped { stored: variable.into(), slots, single_logit: binding.single_logit },
            );
            origin
                .pinned
                .extend(binding.layout.inputs.or(binding.layout.outputs).map(|image| (binding.layer.clone(), image)));
        }
        if origin.variables.values().any(|mapped| mapped.stored.dtype == "f64") {
            warnings
                .push("The weights are f64, and are trained as f32. An export gives them back rounded to that.".into());
        }
        let single = bindings.iter().find(|binding| binding.single_logit && binding.part == Part::Weight);
        warnings.extend(single.map(|Binding { layer, .. }| {
            format!("\"{layer}\" has one output, taken as the logit of the second class. Here it has two, and an export gives their difference.")
        }));

        let in_model = |at: usize| {
            inventory.loose.contains(&at)
                || inventory.units.iter().any(|unit| unit.parts.iter().any(|part| part.1 == at))
        };
        for (_, variable) in source.variables.iter().enumerate().filter(|(at, it)| it.role != "slot" && !in_model(*at))
        {
            let values: Vec<f64> =
                variable.scalar.map_or_else(|| variable.values.iter().map(|&it| it.into()).collect(), |it| vec![it]);
            if values.len() == count(&variable.shape)
                && values.len() <= MAX_KEPT_VALUES
                && values.iter().all(|it| it.is_finite())
            {
                let beta =
                    beta_of_power(variable).zip(carried.optimizer).map(|(index, optimizer)| optimizer.betas()[index]);
                origin.others.push(Other {
                    stored: variable.into(),
                    values,
                    counts_steps: counts_steps(variable),
                    beta,
                });
            }
        }
        origin
    }
}
