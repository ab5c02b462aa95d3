//! Writes a model's variables under the names, types and layouts of the checkpoint that it came from.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::Result;
use weightroom_core::model::{Layer, Model};
use weightroom_core::settings::Optimizer;
use weightroom_core::shapes::{Part, VariableSpec, count, infer};
use weightroom_core::state::State;

use crate::layout::{Layout, layouts};
use crate::names::{Framework, Name, TF2_ENDING, without_counter};
use crate::origin::{Mapped, Origin, Stored};
use crate::packed::Packed;
use crate::plan::{Kind, neutral};

/// A safetensors file. Slots and counters are brought up to `step`.
pub fn export(origin: &Origin, model: &Model, state: &State, optimizer: &Optimizer, step: u64) -> Result<Vec<u8>> {
    let shapes = infer(model)?;
    let layouts = layouts(model, &shapes, origin.convention, &origin.pinned);
    let head = model.layers.iter().rposition(|layer| layer.name().is_some());
    let mut namer = Namer::new(origin);
    let (mut file, mut scopes) = (Packed::new(origin.packaging.as_ref()), Vec::new());
    for (index, layer) in model.layers.iter().enumerate() {
        let mut scope = None;
        for spec in &shapes[index].variables {
            let Some(variable) = state.get(&spec.name) else { continue };
            let old = origin.variables.get(&spec.name);
            let sibling = shapes[index].variables.iter().find_map(|other| origin.variables.get(&other.name));
            let is_idle = variable.value.values.iter().all(|&value| value == neutral(spec.part));
            let is_counter = spec.part == Part::NumBatchesTracked;
            if old.is_none()
                && ((is_counter && (sibling.is_some() || origin.framework != Framework::Pytorch))
                    || (is_idle && sibling.is_some()))
            {
                continue;
            }
            let mapped = old.cloned().unwrap_or_else(|| {
                let scope = scope.get_or_insert_with(|| {
                    sibling.map_or_else(|| namer.scope(layer), |it| Name::parse(&it.stored.name).scope)
                });
                namer.variable(scope, layer, spec)
            });
            let single_logit = mapped.single_logit && head == Some(index) && spec.shape[0] == 2;
            let arrange = |values: &[f32], factor: f64, fold: fn(f32, f32) -> f32| {
                let (first, second) = values.split_at(if single_logit { values.len() / 2 } else { 0 });
                let folded =
                    second.iter().enumerate().map(|(at, &value)| first.get(at).map_or(value, |&it| fold(it, value)));
                arrange(
                    folded.map(|value| f64::from(value) * factor),
                    &spec.shape,
                    single_logit,
                    layouts[index],
                    &mapped.stored,
                )
            };
            let (shape, values) = match is_counter {
                true => (Vec::new(), vec![variable.steps as f64]),
                false => arrange(&variable.value.values, 1.0, |first, second| second - first),
            };
            file.add(&mapped.stored, None, &shape, &values);
            scopes.push(Name::parse(&mapped.stored.name).scope);
            for (name, slot) in &mapped.slots {
                let factor = if origin.velocity { -optimizer.learning_rate } else { 1.0 };
                let (shape, values) = match variable.moments.get(name) {
                    _ if name == "step" => (slot.shape.clone(), vec![variable.steps as f64]),
                    Some(moment) => arrange(moment, factor, |_, second| second),
                    None => (shape.clone(), vec![0.0; values.len()]),
                };
                file.add(slot, Some(&mapped.stored.name), &shape, &values);
            }
        }
    }
    let steps = step.saturating_sub(origin.step) as f64;
    for other in &origin.others {
        let advance = |value: &f64| {
            (value + if other.counts_steps { steps } else { 0.0 }) * other.beta.map_or(1.0, |it| it.powf(steps))
        };
        file.add(&other.stored, None, &other.stored.shape, &other.values.iter().map(advance).collect::<Vec<_>>());
    }
    let weights = |names: &mut dyn Iterator<Item = &String>| {
        names.filter(|name| name.ends_with(".weight")).cloned().collect::<Vec<_>>()
    };
    if namer.is_positional && weights(&mut state.keys()) != weights(&mut origin.variables.keys()) {
        file.move_scopes(&counted_in_order(scopes));
    }
    Ok(file.finish(model))
}

/// Keras 3 finds a layer of a list by its class and its count, as in `layers/dense_2`, so an edit moves the later ones.
fn counted_in_order(mut scopes: Vec<String>) -> BTreeMap<String, String> {
    scopes.dedup();
    scopes.retain(|scope| scope.rsplit('/').nth(1) == Some("layers"));
    let counted = |(at, scope): (usize, &String)| {
        let class = without_counter(scope);
        match scopes[..at].iter().filter(|earlier| without_counter(earlier) == class).count() {
            0 => (scope.clone(), class.into()),
            count => (scope.clone(), format!("{class}_{count}")),
        }
    };
    scopes.iter().enumerate().map(counted).collect()
}

/// The source's shape and order for `values`, which have our `shape`.
fn arrange(
    values: impl Iterator<Item = f64>,
    shape: &[usize],
    single_logit: bool,
    layout: Layout,
    stored: &Stored,
) -> (Vec<usize>, Vec<f64>) {
    let mut shape = shape.to_vec();
    shape[0] = if single_logit { 1 } else { shape[0] };
    let mut arranged = vec![0.0; count(&shape)];
    layout.positions(&shape).zip(values).for_each(|(position, value)| arranged[position] = value);
    let mut source_shape = layout.source_shape(&shape);
    // A bias may be a row or a column.
    if let [length] = shape[..]
        && stored.shape.len() > 1
    {
        let axis = stored.shape.iter().position(|&old| old > 1).unwrap_or_default();
        source_shape = (0..stored.shape.len()).map(|at| if at == axis { length } else { 1 }).collect();
    }
    (source_shape, arranged)
}

/// Names new variables as the source names its own.
struct Namer<'a> {
    origin: &'a Origin,
    scopes: BTreeSet<String>,
    /// Keras 3 files name a layer by its class, and a variable by its position.
    is_positional: bool,
    ending: &'static str,
}

impl<'a> Namer<'a> {
    fn new(origin: &'a Origin) -> Self {
        let names = || origin.variables.values().map(|mapped| mapped.stored.name.as_str());
        Self {
            origin,
            scopes: names().map(|name| Name::parse(name).scope).collect(),
            is_positional: names().any(|name| Name::parse(name).position.is_some()),
            ending: [TF2_ENDING, ":0"]
                .into_iter()
                .find(|ending| names().any(|name| name.ends_with(ending)))
                .unwrap_or_default(),
        }
    }

    fn scope(&mut self, layer: &Layer) -> String {
        let name = match Kind::of(layer).filter(|_| self.is_positional) {
            Some(Kind::Norm) => "batch_normalization",
            Some(_) => layer.kind(),
            None => layer.name().unwrap_or_default(),
        };
        // Under "weights/" go only weights.
        let prefix = if self.origin.prefix == "weights/" { "" } else { &self.origin.prefix };
        let numbered = (1..).map(|number| format!("{prefix}{name}_{number}"));
        [format!("{prefix}{name}")]
            .into_iter()
            .chain(numbered)
            .find(|scope| self.scopes.insert(scope.clone()))
            .unwrap_or_default()
    }

    fn variable(&self, scope: &str, layer: &Layer, spec: &VariableSpec) -> Mapped {
        let leaves = match layer {
            Layer::Batchnorm { .. } => ["gamma", "beta", "moving_mean", "moving_variance"],
            _ => ["kernel", "bias", "", ""],
        };
        let position =
            [Part::Weight, Part::Bias, Part::RunningMean].iter().position(|&part| part == spec.part).unwrap_or(3);
        let name = match self.origin.framework {
            Framework::Pytorch => spec.part.name_in(scope),
            _ if self.is_positional => format!("{scope}/vars/{position}"),
            _ => format!("{scope}/{}{}", leaves[position], self.ending),
        };
        let like = |ending: &str| {
            self.origin.variables.iter().find(|(ours, _)| ours.ends_with(ending)).map(|(_, mapped)| mapped)
        };
        let model = like(if spec.part == Part::Bias { ".bias" } else { ".weight" }).cloned().unwrap_or_default();
        let stored = Stored {
            dtype: if spec.part == Part::NumBatchesTracked { "i64".into() } else { model.stored.dtype.clone() },
            shape: if spec.part == Part::Bias && matches!(layer, Layer::Dense { .. }) {
                model.stored.shape.clone()
            } else {
                Vec::new()
            },
            role: if spec.part.is_trained() { "weight" } else { "buffer" }.into(),
            name,
            ..Stored::default()
        };
        // A slot can be named only where its name is made from its weight's, and needs no place in an object graph.
        let slot = |(ours, slot): (String, Stored)| {
            let ending = slot.name.strip_prefix(&model.stored.name).filter(|_| spec.part.is_trained())?;
            Some((ours, Stored { name: format!("{}{ending}", stored.name), ..slot.clone() }))
        };
        Mapped { slots: model.slots.clone().into_iter().filter_map(slot).collect(), stored, single_logit: false }
    }
}
