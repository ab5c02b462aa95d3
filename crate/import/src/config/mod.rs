//! Builds the model from the file's own description of its layers.

mod keras;
mod keras_graph;
mod torch;

use serde_json::Value;
use weightroom_core::Result;
use weightroom_core::model::{Layer, Model, Normalize, Pool};
use weightroom_core::shapes::{Part, count, infer, spell};
use weightroom_core::state::Source;

use crate::inventory::Inventory;
use crate::judge::Judge;
use crate::layout::Convention;
use crate::plan::{Kind, Plan, Probe, Unit};
use crate::scaling::{self, compose};
use crate::{in_the_way, wrong_data};

/// The size of a pool that covers its whole input, until the input is known.
const GLOBAL: Pool = Pool { size: 0, stride: None, padding: None };

#[derive(Default)]
pub struct Config {
    layers: Vec<Layer>,
    /// For each layer that has variables, the scopes that the file may keep them under.
    scopes: Vec<Vec<String>>,
    /// Channels first. `None` if it is not stated.
    input: Option<Vec<usize>>,
    /// What the model's first layers do to its input. `None` stands for the stored scaling.
    scalings: Vec<Option<Normalize>>,
    /// A softmax that has come, and after which nothing else may.
    softmax: Option<String>,
    warnings: Vec<String>,
    pub convention: Convention,
    pub frozen: Vec<String>,
    /// Set by `bind`.
    pub units: Vec<Unit>,
}

/// `None` if the file does not describe its layers.
pub fn read(source: &Source) -> Result<Option<Config>> {
    match (json(source, "model_config"), json(source, "torch_modules")) {
        (Some(config), _) => keras::read(&config),
        (_, Some(modules)) => torch::read(&modules),
        _ => keras_graph::check_listed(&json(source, "keras_layers").unwrap_or_default()).map(|()| None),
    }
}

pub fn json(source: &Source, key: &str) -> Option<Value> {
    serde_json::from_str(source.metadata.get(key)?).ok()
}

/// A number, or a list of equal numbers.
fn square(value: &Value) -> Option<usize> {
    match value {
        Value::Array(all) => square(all.first()?).filter(|&first| all.iter().all(|other| square(other) == Some(first))),
        _ => value.as_u64().and_then(|number| number.try_into().ok()),
    }
}

impl Config {
    fn push(&mut self, layer: Layer) -> Result<()> {
        if let Some(name) = &self.softmax {
            return Err(in_the_way(name, "has a softmax that is not at the end of the model"));
        }
        self.layers.push(layer);
        Ok(())
    }

    /// Finds each layer's variables. `None`, with a warning, if the variables are not those that were described.
    pub fn bind(mut self, inventory: &Inventory, warnings: &mut Vec<String>) -> Option<Self> {
        let mut unused = inventory.units.clone();
        for (layer, scopes) in self.layers.iter_mut().filter(|layer| layer.name().is_some()).zip(&self.scopes) {
            let find = |test: &dyn Fn(&str) -> bool| {
                unused.iter().position(|unit| Some(unit.kind) == Kind::of(layer) && test(&unit.scope))
            };
            let is_positional = inventory.names.iter().any(|name| name.position.is_some());
            let name = &scopes[scopes.len() - 1];
            let found = find(&|scope| scope == scopes[0]).or_else(|| {
                let by_name = find(&|scope| {
                    scope.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with(['/', '.']))
                });
                by_name.or_else(|| find(&|scope| scope.split('/').any(|part| part == name))).filter(|_| !is_positional)
            });
            let Some(found) = found else { break };
            if let Layer::Dense { bias, .. } | Layer::Conv2d { bias, .. } = layer {
                *bias = unused[found].part(Part::Bias).is_none().then_some(false);
            }
            self.units.push(Unit { name: layer.name().unwrap_or_default().into(), ..unused.remove(found) });
        }
        let needs_stored = self.scalings.contains(&None) && inventory.stored_scaling.is_none();
        if self.units.len() < self.scopes.len() || !unused.is_empty() || !inventory.loose.is_empty() || needs_stored {
            warnings
                .push("The file's description of its layers does not match its variables, so it was not used.".into());
            return None;
        }
        warnings.append(&mut self.warnings);
        Some(self)
    }

    /// All that is left to rank is what the training code did to the inputs.
    pub fn choose(&self, inventory: &Inventory, judge: &mut Judge) -> Result<Plan> {
        let data = judge.data;
        let model = self.model(&data.shape);
        let stated = self.input.as_deref().map_or("inputs of another shape".into(), |shape| match shape {
            [features] => format!("{features} features"),
            _ => format!("{} images (channels first)", spell(shape)),
        });
        let own = self.scalings.iter().filter_map(|scaling| scaling.as_ref().or(inventory.stored_scaling.as_ref()));
        let inner = own.cloned().reduce(|first, second| compose(&first, &second));
        let flattened_outside =
            self.input.as_ref().is_some_and(|input| input.len() == 1) && data.shape.len() == 3 && data.shape[0] > 1;
        let flipped = Convention { channels_last: !self.convention.channels_last, ..self.convention };

        let mut plans = Vec::new();
        for scaling in scaling::candidates(data, inner.as_ref()) {
            for (convention, rare) in
                [(self.convention, 0.0), (flipped, 3.0)].into_iter().take(1 + usize::from(flattened_outside))
            {
                let mut model = Model { normalize: scaling.normalize.clone(), ..model.clone() };
                flatten_for_scaling(&mut model);
                let (units, rarity) = (self.units.as_slice().into(), scaling.rarity + rare);
                plans.push(Plan { model, units, convention, scaling: scaling.title, probe: Probe::None, rarity });
            }
        }
        plans.retain(|plan| plan.bind(inventory.source).is_ok_and(|bindings| plan.is_filled_by(&bindings)));
        let shapes_agree =
            self.input.as_ref().is_none_or(|input| input.len() != 3 || data.shape.len() != 3 || *input == data.shape);
        if plans.is_empty() || !shapes_agree {
            // A fault that the model has on its own input is not the data's.
            self.input.as_ref().map(|input| infer(&self.model(input))).transpose()?;
            return Err(wrong_data(&stated, data));
        }
        judge.pick(plans)
    }

    /// The layers as they apply to examples of `shape`.
    fn model(&self, shape: &[usize]) -> Model {
        let mut model = Model { layers: Vec::new(), input: Some(shape.to_vec()), normalize: None };
        match &self.input {
            Some(input) if input.len() == 3 && shape == [count(input)] && input[0] == 1 => {
                model.input = Some(input.clone())
            }
            Some(input) if input.len() == 1 && shape.len() == 3 => model.layers.push(Layer::Flatten),
            _ => {}
        }
        for mut layer in self.layers.iter().cloned() {
            let current = infer(&model).ok().and_then(|mut shapes| shapes.pop()).map(|last| last.output);
            let current = current.or(model.input.clone()).unwrap_or_default();
            match (&mut layer, &current[..]) {
                (Layer::Maxpool2d(pool) | Layer::Avgpool2d(pool), &[_, rows, columns])
                    if *pool == GLOBAL && rows == columns =>
                {
                    pool.size = rows
                }
                (Layer::Flatten, [_]) => continue,
                // PyTorch code often flattens before it calls the model.
                (Layer::Dense { .. }, [_, _, _]) if self.input.is_none() => model.layers.push(Layer::Flatten),
                _ => {}
            }
            model.layers.push(layer);
        }
        if let Some(Layer::Dense { units, .. }) = model.layers.iter_mut().rfind(|layer| layer.name().is_some()) {
            *units = 2.max(*units);
        }
        model
    }

    /// The loss includes a softmax, so a final sigmoid goes.
    fn finish(mut self) -> Self {
        if self.layers.pop_if(|layer| *layer == Layer::Sigmoid).is_some()
            && !matches!(self.layers.last(), Some(Layer::Dense { units: 1, .. }))
        {
            self.warnings.push("The model ends in a sigmoid for each class. Here its logits are trained with softmax cross-entropy instead.".into());
        }
        self
    }
}

/// A scaling for each pixel needs the input to be flat already.
fn flatten_for_scaling(model: &mut Model) {
    let inputs = count(model.input.as_deref().unwrap_or_default());
    let is_per_value = model.normalize.as_ref().is_some_and(|normalize| normalize.mean.len() == inputs);
    if is_per_value
        && model.layers.first() == Some(&Layer::Flatten)
        && model.input.as_ref().is_some_and(|input| input[0] == 1)
    {
        model.layers.remove(0);
        model.input = Some(vec![inputs]);
    }
}
