//! Follows the calls of a model and of the models inside it, and has each layer's rule add ours.

use std::collections::BTreeMap;

use serde_json::Value;
use weightroom_core::keras::VERSION;
use weightroom_core::model::Normalize;
use weightroom_core::shapes::spell;
use weightroom_graph::layers::Unknown;
use weightroom_graph::{Fault, Kind};

use super::config::{Config, Dialect};
use super::layers::{self, Rule};
use super::network::{Argument, Arguments, Link, Network};
use super::notes::{self, Notes};
use super::store::{Address, Key, Store, has_weights};
use super::tensor::Tensor;
use crate::draft::{Draft, Place};
use crate::view::{Move, View};
use crate::{Choices, Described, Fill, Obstacle};

/// Shared models inside shared models multiply, so a short config can hold any number of calls.
const MAX_CALLS: usize = 20_000;
pub const BROKEN: &str = "has a config whose layers do not connect";

/// What a layer takes over from the models around it.
#[derive(Clone, Debug, Default)]
pub struct Site {
    pub address: Address,
    /// Starts our layers' names, so that a nested model is one block.
    prefix: String,
    is_frozen: bool,
    /// The layer is called more than once.
    pub is_repeated: bool,
    /// It is called with `training=False`.
    pub is_inference: bool,
}

pub struct Call<'a> {
    pub config: &'a Config<'a>,
    pub site: Site,
    pub arguments: Arguments<Tensor>,
}

impl Call<'_> {
    /// The tensors among the positional arguments.
    pub fn inputs(&self) -> Vec<Tensor> {
        self.arguments.positional.iter().flat_map(Argument::tensors).cloned().collect()
    }

    pub fn input(&self) -> Result<&Tensor, Fault> {
        self.arguments.tensors().first().copied().ok_or_else(|| "has no input".into())
    }

    pub fn is_trainable(&self) -> bool {
        !self.site.is_frozen && self.config.is_trainable()
    }

    pub fn keyword(&self, name: &str) -> Option<&Tensor> {
        self.arguments.keywords.get(name)?.tensor()
    }

    pub fn is_set(&self, keyword: &str) -> bool {
        self.arguments.keywords.get(keyword).and_then(Argument::plain) == Some(&Value::Bool(true))
    }
}

/// How one of our layer's variables is made from one of the Keras layer's.
pub struct Binding {
    /// Follows our layer's name.
    pub suffix: String,
    pub key: Key,
    pub view: View,
}

impl Binding {
    pub fn new(suffix: &str, key: Key, moves: impl IntoIterator<Item = Move>) -> Self {
        Self { suffix: suffix.into(), key, view: View(moves.into_iter().collect()) }
    }
}

pub struct Translator<'a> {
    pub dialect: Dialect,
    pub choices: &'a Choices,
    pub store: Store<'a>,
    pub draft: Draft,
    pub notes: Notes,
    pub described: Described,
    /// What the model's first layers do to its input.
    pub normalize: Option<Normalize>,
    /// Some value so far has been read by more than one layer.
    pub has_branched: bool,
    /// The model is a chain whose input has a known size.
    pub is_fixed_chain: bool,
    /// A nested model has been called.
    pub has_nested: bool,
    /// Tensors that have lost their masks since they were made.
    pub unmasked: Vec<Place>,
    /// Layers whose variables are missing or of other shapes.
    pub misfits: Vec<Obstacle>,
    /// The layer that got the variables of each Keras layer, by path and suffix.
    owners: BTreeMap<(String, String), Place>,
    /// The source's first variable of each Keras layer, by the layer's name.
    namesakes: BTreeMap<String, usize>,
    /// The name that the layers being added start with, and whether one of them may have it as it is.
    stem: (String, bool),
    calls: usize,
}

impl<'a> Translator<'a> {
    pub fn new(store: Store<'a>, draft: Draft, dialect: Dialect, choices: &'a Choices) -> Self {
        Self {
            dialect,
            choices,
            store,
            draft,
            notes: Notes::default(),
            described: Described::default(),
            normalize: None,
            has_branched: false,
            is_fixed_chain: false,
            has_nested: false,
            unmasked: Vec::new(),
            misfits: Vec::new(),
            owners: BTreeMap::new(),
            namesakes: BTreeMap::new(),
            stem: ("input".into(), false),
            calls: 0,
        }
    }

    pub fn obstruct(&mut self, name: &str, fault: impl Into<String>) {
        let obstacle = Obstacle { name: name.into(), fault: fault.into() };
        if !self.described.obstacles.contains(&obstacle) {
            self.described.obstacles.push(obstacle);
        }
    }

    /// Keras 3.16's recurrent layers and their wrappers use a mask, but do not pass it on. Earlier versions do.
    pub fn recurrent_layers_keep_masks(&self) -> bool {
        !self.store.source.metadata.get(VERSION).is_some_and(|version| version.starts_with("3.16."))
    }

    /// Adds a layer that has no variables.
    pub fn step(&mut self, kind: Kind, inputs: &[Place]) -> Result<Place, Fault> {
        let (stem, is_free) = &self.stem;
        let is_main = *is_free && !self.draft.is_taken(stem) && !matches!(kind, Kind::Permute(_) | Kind::Constant(_));
        let name = if is_main { stem.clone() } else { format!("{stem}.{}", kind.type_name()) };
        self.draft.push(&name, kind, inputs, None)
    }

    /// Adds a layer that has variables. Bindings for variables that it does not have are ignored.
    pub fn weighted(
        &mut self,
        call: &Call,
        kind: Kind,
        inputs: &[Place],
        bindings: &[Binding],
    ) -> Result<Place, Fault> {
        let address = &call.site.address;
        let role = bindings.first().map_or("", |binding| binding.key.names[0]);
        let identity = (address.path.clone(), role.to_string());
        let name = self.stem.0.clone();
        if let Some(&owner) = self.owners.get(&identity) {
            return self.draft.push(&name, kind, inputs, Some(owner));
        }
        let name = if self.draft.is_taken(&name) { address.path.trim_end_matches('/') } else { &name };
        let place = self.draft.push(name, kind, inputs, None)?;
        self.owners.insert(identity, place);
        if !call.is_trainable() {
            self.described.frozen.push(self.draft.name(place).into());
        }
        let mut used = Vec::new();
        for binding in bindings {
            match self.bind(place, address, binding) {
                Ok(variable) => used.extend(variable),
                Err(fault) => self.misfits.push(Obstacle { name: call.config.name.into(), fault }),
            }
        }
        if let Some(&variable) = used.first() {
            self.note_if_shared(call.config.name, variable);
        }
        used.into_iter().for_each(|variable| self.store.take(variable));
        Ok(place)
    }

    /// An .h5 file stores a layer that two nested models share as two layers with one name and the same values.
    fn note_if_shared(&mut self, layer: &str, variable: usize) {
        let first = *self.namesakes.entry(layer.into()).or_insert(variable);
        let values = |variable: usize| &self.store.source.variables[variable].values;
        let is_varied = values(variable).windows(2).any(|pair| pair[0] != pair[1]);
        if first != variable && is_varied && values(first) == values(variable) {
            let note = "seems to be shared by two nested models. The file has a copy for each, and they train apart, \
                        as they would after Keras's load_model";
            self.notes.add(layer, note);
        }
    }

    /// Returns the position of the source's variable, if the layer needs one.
    fn bind(&mut self, place: Place, address: &Address, binding: &Binding) -> Result<Option<usize>, Fault> {
        let name = format!("{}.{}", self.draft.name(place), binding.suffix);
        let Some(spec) = self.draft.variables(place).iter().find(|spec| spec.name == name) else { return Ok(None) };
        let wanted = binding.key.names[0];
        let variable = self.store.find(address, binding.key).ok_or_else(|| format!("has no {wanted} in this file"))?;
        let shape = &self.store.source.variables[variable].shape;
        if binding.view.shape(shape).as_ref() != Some(&spec.shape) {
            return Err(format!("has a {} {wanted} in this file, which does not fit its config", spell(shape)));
        }
        self.described.fills.insert(name, Fill::Source { variable, view: binding.view.clone() });
        Ok(Some(variable))
    }

    /// Gives the model's `outputs`. A tensor is `None` if it comes after an obstacle.
    pub fn run(
        &mut self,
        model: &Config,
        network: &Network,
        site: &Site,
        inputs: &[Option<Tensor>],
        outputs: &[Link],
    ) -> Vec<Option<Tensor>> {
        let Some(order) = network.running_order(outputs) else {
            self.obstruct(model.name, BROKEN);
            return Vec::new();
        };
        let mut readers: BTreeMap<usize, Vec<Link>> = BTreeMap::new();
        for link in order.iter().flat_map(|&node| network.sources(node)).chain(outputs.iter().copied()) {
            readers.entry(link.node).or_default().push(link);
        }
        let entries = model.layers().unwrap_or_default();
        let addresses = site.address.of_layers(entries);
        let given = network.inputs.iter().copied().zip(inputs.iter().cloned());
        let mut tensors: BTreeMap<Link, Tensor> = given.filter_map(|(link, tensor)| Some((link, tensor?))).collect();

        for node in order {
            let layer = network.nodes[node].layer;
            if let Some(arguments) = &network.nodes[node].arguments {
                let config = Config::new(&entries[layer]);
                let is_repeated = entries[layer]["inbound_nodes"].as_array().is_some_and(|calls| calls.len() > 1);
                let site = Site {
                    address: addresses[layer].clone(),
                    is_frozen: site.is_frozen || !model.is_trainable(),
                    is_repeated: site.is_repeated || is_repeated,
                    is_inference: self.training(&config, arguments).map_or(site.is_inference, |training| !training),
                    prefix: site.prefix.clone(),
                };
                let wanted: Vec<usize> = readers[&node].iter().map(|link| link.output).collect();
                let arguments = arguments.map(|link| tensors.get(link).map(|tensor| self.current(tensor)));
                let first = arguments.as_ref().and_then(|arguments| arguments.tensors().first().copied().cloned());
                let link = Link { node, output: 0 };
                match self.call(&config, site, arguments, &wanted) {
                    Ok(results) => {
                        let results = results.into_iter().enumerate();
                        tensors.extend(results.filter_map(|(output, tensor)| Some((Link { node, output }, tensor?))));
                    }
                    Err(fault) => {
                        self.obstruct(config.name, fault);
                        // Nothing reads an output, so there any shape will do for the drawing.
                        let last = first.as_ref().filter(|_| outputs.contains(&link)).map(|input| &input.shape);
                        let shape = network.shapes.get(&link).or(last);
                        let unknown =
                            first.as_ref().zip(shape).and_then(|(input, shape)| self.unknown(&config, input, shape));
                        tensors.extend(unknown.map(|tensor| (link, tensor)));
                    }
                }
            }
            self.has_branched |= readers[&node].len() > 1;
        }
        outputs.iter().map(|link| tensors.get(link).cloned()).collect()
    }

    fn current(&self, tensor: &Tensor) -> Tensor {
        tensor.clone().with_mask(tensor.mask.filter(|_| !self.unmasked.contains(&tensor.place)))
    }

    /// The `training` that a call fixes. Keras 3 records the default here, and overrides it when it trains.
    fn training(&mut self, config: &Config, arguments: &Arguments<Link>) -> Option<bool> {
        let training = arguments.keywords.get("training")?.plain()?.as_bool()?;
        let is_affected =
            config.layers().is_some() || ["Dropout", "BatchNorm"].iter().any(|it| config.class.contains(it));
        if training && is_affected {
            self.notes
                .add(config.name, "is called with training=True. Here it is in training mode only while it trains");
        }
        (self.dialect != Dialect::Keras3).then_some(training)
    }

    fn unknown(&mut self, config: &Config, input: &Tensor, shape: &[usize]) -> Option<Tensor> {
        let kind = Kind::Unknown(Unknown { operator: config.class.into(), shape: shape.to_vec() });
        let input = self.as_in_keras(input).ok()?;
        let place = self.draft.push(config.name, kind, &[input.place], None).ok()?;
        Some(self.tensor(place))
    }

    /// Translates one call, of which the `wanted` outputs are read. Without `arguments`, it only looks for obstacles.
    pub fn call(
        &mut self,
        config: &Config,
        site: Site,
        arguments: Option<Arguments<Tensor>>,
        wanted: &[usize],
    ) -> Result<Vec<Option<Tensor>>, Fault> {
        self.calls += 1;
        if self.calls > MAX_CALLS {
            return Err(format!("takes the model past {MAX_CALLS} calls of layers"));
        }
        if config.layers().is_some() {
            return self.nested(config, site, arguments, wanted);
        }
        let rule = layers::rule(self, config)?;
        notes::check_options(config)?;
        let Some(arguments) = arguments else { return Ok(Vec::new()) };

        self.stem = (format!("{}{}", site.prefix, config.name), !has_weights(config));
        let call = Call { config, site, arguments };
        let results = match rule {
            Rule::One(translate) => vec![translate(self, &call)?],
            Rule::Several(translate) => translate(self, &call)?,
        };
        if wanted.iter().any(|&output| output >= results.len()) {
            return Err("gives a further output, such as attention scores, which cannot be used here".into());
        }
        self.notes.add_unread(config.name, config);
        Ok(results.into_iter().map(Some).collect())
    }

    fn nested(
        &mut self,
        model: &Config,
        mut site: Site,
        arguments: Option<Arguments<Tensor>>,
        wanted: &[usize],
    ) -> Result<Vec<Option<Tensor>>, Fault> {
        let network = Network::new(model, self.dialect).ok_or(BROKEN)?;
        let outputs: Vec<Link> =
            wanted.iter().map(|&output| network.outputs.get(output).copied()).collect::<Option<_>>().ok_or(BROKEN)?;
        self.has_nested = true;
        if !network.is_chain() {
            site.prefix = format!("{}{}.", site.prefix, model.name.replace('.', "_"));
            self.is_fixed_chain = false;
        }
        let inputs: Vec<_> = arguments.iter().flat_map(Arguments::tensors).cloned().map(Some).collect();
        let mut results = vec![None; network.outputs.len()];
        for (&output, tensor) in wanted.iter().zip(self.run(model, &network, &site, &inputs, &outputs)) {
            results[output] = tensor;
        }
        Ok(results)
    }

    /// Translates the layer inside a wrapper, under the wrapper's name.
    pub fn call_wrapped(&mut self, wrapper: &Call, input: Tensor, is_repeated: bool) -> Result<Tensor, Fault> {
        let mut inner = Config::new(wrapper.config.get("layer"));
        if inner.layers().is_none() {
            inner.name = wrapper.config.name;
        }
        let site = Site {
            address: wrapper.site.address.of_wrapped(),
            is_frozen: !wrapper.is_trainable(),
            is_repeated: wrapper.site.is_repeated || is_repeated,
            ..wrapper.site.clone()
        };
        let results = self.call(&inner, site, Some(Arguments::only(input)), &[0])?;
        results.into_iter().next().flatten().ok_or_else(|| "wraps a model that cannot be trained here".into())
    }
}
