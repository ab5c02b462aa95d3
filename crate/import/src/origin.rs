//! What a run remembers of the checkpoint that it was imported from. It is saved, so fields can be added but not changed.

use std::collections::{BTreeMap, BTreeSet};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};
use weightroom_core::keras::METADATA_KEYS;
use weightroom_core::schedule::Schedule;
use weightroom_core::shapes::count;
use weightroom_core::state::{DescriptionKind, Source, SourceVariable};
use weightroom_graph::{Graph, Layer, Model};
use weightroom_values::DType;

use crate::described::Fill;
use crate::export::{encode, stored_type};
use crate::layout::{Convention, Image, layouts};
use crate::names::Framework;
use crate::optimizer::{Carried, MomentumUnit, beta_of_power, counts_steps};
use crate::plan::Plan;
use crate::view::View;

/// Variables that the model does not use are kept in the run up to this size in all, since every snapshot has them.
const MAX_KEPT_BYTES: usize = 8 << 20;
/// The same for a graph that goes back with the variables.
const MAX_DESCRIPTION_BYTES: usize = 16 << 20;
/// f32 holds whole numbers up to this.
const MAX_EXACT_INTEGER: f32 = 16_777_216.0;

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
    /// Counters, and variables that the model does not use.
    pub(crate) others: Vec<Other>,
    /// The source's variables of which the model uses only a part, by their names, as f32 in Base64.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) partly_used: BTreeMap<String, String>,
    /// The checksums of our variables that the source does not store. They go back only if they have changed.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub(crate) unstored: BTreeMap<String, u32>,
    /// The step at which it was imported.
    pub(crate) step: u64,
    /// The source's momentum is ours times minus the learning rate.
    pub(crate) velocity: bool,
    /// The source's momentum is ours times the learning rate.
    pub(crate) descent: bool,
    /// The source's own, which began at step 0.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(crate) schedule: Option<Schedule>,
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
    /// The layers that `graph` or the configuration in `metadata` describes. Empty if those were not used.
    pub described: Vec<Layer>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub graph: Option<PackedDescription>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct PackedDescription {
    pub kind: DescriptionKind,
    pub name: String,
    pub base64: String,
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
    /// How ours is made of it. Format version 1 has none, and goes by the origin's convention.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub view: Option<View>,
    /// Only in format version 1, which trained the source's one logit as two.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub single_logit: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(crate) struct Other {
    pub stored: Stored,
    /// Unless it has `bytes`.
    pub values: Vec<f64>,
    /// In Base64, for a variable that never changes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<String>,
    /// For a slot.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub owner: Option<String>,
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

/// With any ending that the loss has taken over, so that a change of loss is no change of layers.
pub(crate) fn whole_layers(model: &Model) -> Vec<Layer> {
    model.layers.iter().cloned().chain(model.ending.map(|ending| ending.kind().into())).collect()
}

pub(crate) fn checksum(values: &[f32]) -> u32 {
    values.iter().fold(0, |sum, value| crc32c::crc32c_append(sum, &value.to_le_bytes()))
}

impl Packaging {
    /// `described` is the model, if it is the one that the source describes.
    fn new(source: &Source, described: Option<&Model>, warnings: &mut Vec<String>) -> Self {
        let kept = source.metadata.iter().filter(|(key, _)| METADATA_KEYS.contains(&key.as_str()));
        let goes_back =
            |kind| described.is_some() && matches!(kind, DescriptionKind::Onnx | DescriptionKind::TensorflowGraph);
        let mut graph = source.descriptions.iter().find(|description| goes_back(description.kind));
        if let Some(large) = graph.take_if(|graph| graph.bytes.len() > MAX_DESCRIPTION_BYTES) {
            let limit = MAX_DESCRIPTION_BYTES >> 20;
            warnings.push(format!("The graph in {} is over {limit} MiB without its weights, so only those go back under the source's names.", large.name));
        }
        Self {
            format: source.format.clone(),
            order: source.variables.iter().map(|variable| variable.name.clone()).collect(),
            metadata: kept.map(|(key, value)| (key.clone(), value.clone())).collect(),
            nesting: source.nesting.clone(),
            described: described.map(whole_layers).unwrap_or_default(),
            graph: graph.map(|graph| PackedDescription {
                kind: graph.kind,
                name: graph.name.clone(),
                base64: BASE64_STANDARD.encode(&graph.bytes),
            }),
        }
    }
}

impl Origin {
    pub fn framework_title(&self) -> &'static str {
        self.framework.title()
    }

    /// The source's `ModelProto` without its weights, if that still describes `model`.
    pub fn onnx_graph(&self, model: &Model) -> Option<Vec<u8>> {
        let packaging = self.packaging.as_ref().filter(|packaging| packaging.described == whole_layers(model))?;
        let graph = packaging.graph.as_ref().filter(|graph| graph.kind == DescriptionKind::Onnx)?;
        BASE64_STANDARD.decode(&graph.base64).ok()
    }

    /// With `bytes` in place of the source's graph.
    pub fn with_graph(&self, bytes: &[u8]) -> Self {
        let mut origin = self.clone();
        if let Some(graph) = origin.packaging.as_mut().and_then(|packaging| packaging.graph.as_mut()) {
            graph.base64 = BASE64_STANDARD.encode(bytes);
        }
        origin
    }

    /// Whether the source has a variable of this name in another layout than ours.
    pub(crate) fn lays_out(&self, name: &str) -> bool {
        let moves = |mapped: &Mapped| match &mapped.view {
            Some(view) => !view.only_reshapes(),
            None => self.convention != Convention::default(),
        };
        self.variables.get(name).is_some_and(|mapped| mapped.stored.name == name && moves(mapped))
    }

    pub(crate) fn momentum_unit(&self) -> MomentumUnit {
        match (self.velocity, self.descent) {
            (true, _) => MomentumUnit::Velocity,
            (false, true) => MomentumUnit::Descent,
            (false, false) => MomentumUnit::Gradient,
        }
    }

    pub(crate) fn new(
        source: &Source,
        plan: &Plan,
        graph: &Graph,
        carried: &Carried,
        is_as_described: bool,
        warnings: &mut Vec<String>,
    ) -> Self {
        let mut origin = Self {
            framework: Framework::of(source),
            convention: plan.convention,
            prefix: plan.prefix.clone(),
            step: carried.step,
            velocity: carried.unit == MomentumUnit::Velocity,
            descent: carried.unit == MomentumUnit::Descent,
            schedule: carried.settings.schedule.clone(),
            packaging: Some(Packaging::new(source, is_as_described.then_some(&plan.model), warnings)),
            ..Self::default()
        };
        // How many values of each of the source's variables the model has.
        let mut used: BTreeMap<usize, usize> = BTreeMap::new();
        for (index, layout) in layouts(&plan.model, graph, plan.convention, &BTreeMap::new()).into_iter().enumerate() {
            for spec in graph.variables_of(index) {
                match plan.fills.get(&spec.name).or(plan.replaced.get(&spec.name)) {
                    Some(Fill::Source { variable, view }) => {
                        let stored = &source.variables[*variable];
                        let slots = carried.slots.get(variable).into_iter().flatten();
                        let slots =
                            slots.map(|(&name, &slot)| (name.into(), (&source.variables[slot]).into())).collect();
                        let mapped =
                            Mapped { stored: stored.into(), slots, view: Some(view.clone()), single_logit: false };
                        origin.variables.insert(spec.name.clone(), mapped);
                        origin.pinned.extend(layout.image().map(|image| (spec.layer.clone(), image)));
                        *used.entry(*variable).or_default() +=
                            view.shape(&stored.shape).as_deref().map_or(stored.values.len(), count);
                    }
                    Some(Fill::Values(values)) => {
                        origin.unstored.insert(spec.name.clone(), checksum(values));
                    }
                    None => {}
                }
            }
        }
        if origin.variables.values().any(|mapped| mapped.stored.dtype == "f64") {
            warnings
                .push("The weights are f64, and are trained as f32. An export gives them back rounded to that.".into());
        }
        origin.keep_the_rest(source, &used, carried, warnings);
        origin
    }

    /// Keeps what the run does not hold: parts of variables first, then whole ones, and slots only if all of them fit.
    fn keep_the_rest(
        &mut self,
        source: &Source,
        used: &BTreeMap<usize, usize>,
        carried: &Carried,
        warnings: &mut Vec<String>,
    ) {
        let mut room = MAX_KEPT_BYTES;
        for (variable, _) in
            used.iter().map(|(&at, used)| (&source.variables[at], used)).filter(|(it, used)| **used < count(&it.shape))
        {
            let Some(left) = room.checked_sub(4 * variable.values.len()) else {
                warnings.push(format!(
                    "The model uses only a part of \"{}\". The rest is too large to keep, and goes back as zeros.",
                    variable.name
                ));
                continue;
            };
            room = left;
            let bytes: Vec<u8> = variable.values.iter().flat_map(|value| value.to_le_bytes()).collect();
            self.partly_used.insert(variable.name.clone(), BASE64_STANDARD.encode(bytes));
        }

        let live: BTreeSet<usize> =
            carried.slots.values().flat_map(BTreeMap::values).chain(used.keys()).copied().collect();
        // Text such as TensorFlow's object graph is written anew by an export.
        let is_rewritten = |variable: &SourceVariable| variable.role == "metadata" && variable.dtype == "string";
        let rest =
            source.variables.iter().enumerate().filter(|(at, variable)| !live.contains(at) && !is_rewritten(variable));
        let (slots, mut rest): (Vec<_>, Vec<_>) =
            rest.map(|(_, variable)| variable).partition(|variable| variable.role == "slot");
        let size =
            |variable: &SourceVariable| count(&variable.shape).saturating_mul(stored_type(&variable.dtype).width());
        rest.sort_by_key(|variable| size(variable));

        let mut lost: Vec<&str> = Vec::new();
        for group in rest.chunks(1).chain([&slots[..]]) {
            let left = room.checked_sub(group.iter().map(|variable| size(variable)).fold(0, usize::saturating_add));
            let others = left
                .and_then(|_| group.iter().map(|variable| Other::new(variable, carried)).collect::<Option<Vec<_>>>());
            match left.zip(others) {
                Some((left, others)) => {
                    room = left;
                    self.others.extend(others);
                }
                None => lost.extend(group.iter().map(|variable| variable.name.as_str())),
            }
        }
        if let Some(first) = lost.first() {
            warnings.push(format!(
                "{} of the source's variables, such as \"{first}\", are not used here and will be missing when the model \
                 goes back under the source's names. Only plain numbers are kept, up to {} MiB in all.",
                lost.len(),
                MAX_KEPT_BYTES >> 20
            ));
        }
    }
}

impl Other {
    /// `None` if its values are not known exactly.
    fn new(variable: &SourceVariable, carried: &Carried) -> Option<Self> {
        let beta =
            beta_of_power(variable).zip(carried.settings.optimizer).map(|(index, optimizer)| optimizer.betas()[index]);
        let counts_steps = counts_steps(variable);
        let mut other =
            Self { stored: variable.into(), owner: variable.owner.clone(), counts_steps, beta, ..Self::default() };
        match variable.scalar.filter(|scalar| scalar.is_finite() && (counts_steps || beta.is_some())) {
            Some(scalar) => other.values.push(scalar),
            None => other.bytes = Some(BASE64_STANDARD.encode(exact_bytes(variable)?)),
        }
        Some(other)
    }
}

fn exact_bytes(variable: &SourceVariable) -> Option<Vec<u8>> {
    let dtype = stored_type(&variable.dtype);
    let length = count(&variable.shape);
    if dtype == DType::parse(&variable.dtype) && variable.exact.len() == length * dtype.width() {
        return Some(variable.exact.clone());
    }
    let mut bytes = Vec::new();
    let is_exact = |value: &f32| dtype != DType::F64 && (dtype.is_float() || value.abs() < MAX_EXACT_INTEGER);
    match variable.scalar {
        Some(scalar) if length == 1 => encode([scalar].into_iter(), dtype, &mut bytes),
        _ if variable.values.len() == length && variable.values.iter().all(is_exact) => {
            encode(variable.values.iter().map(|&value| value.into()), dtype, &mut bytes);
        }
        _ => return None,
    }
    Some(bytes)
}
