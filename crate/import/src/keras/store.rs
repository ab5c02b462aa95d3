//! Finds a layer's variables, under any of the ways in which Keras's files name them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;
use weightroom_core::keras::{snake_case, split_counter, with_counter};
use weightroom_core::state::{Source, SourceVariable};

use super::config::Config;

/// A layer's place within nested models.
#[derive(Clone, Debug, Default)]
pub struct Address {
    /// By class and count, as in a .keras file: `layers/dense_1/`.
    pub path: String,
    /// In a SavedModel's object graph: `layer_with_weights-2/`.
    object: String,
    /// The names of the models around it, and its own.
    names: Vec<String>,
}

impl Address {
    /// The addresses of a model's layers.
    pub fn of_layers(&self, layers: &[Value]) -> Vec<Self> {
        let mut counts: BTreeMap<String, u64> = BTreeMap::new();
        let mut with_weights = 0;
        let mut addresses = Vec::new();
        for layer in layers.iter().map(Config::new) {
            let class = snake_case(layer.class.rsplit('>').next().unwrap_or_default());
            let count = counts.entry(class.clone()).or_default();
            addresses.push(Self {
                path: format!("{}layers/{}/", self.path, with_counter(&class, *count)),
                object: format!("{}layer_with_weights-{with_weights}/", self.object),
                names: [&self.names[..], &[layer.name.into()]].concat(),
            });
            *count += 1;
            with_weights += usize::from(has_weights(&layer));
        }
        addresses
    }

    /// That of the layer inside a wrapper, such as TimeDistributed.
    pub fn of_wrapped(&self) -> Self {
        Self { path: format!("{}layer/", self.path), object: format!("{}layer/", self.object), ..self.clone() }
    }
}

/// Keras gives a layer an initializer for each kind of variable that it has.
pub fn has_weights(layer: &Config) -> bool {
    let mut keys = layer.options.as_object().into_iter().flat_map(|options| options.keys());
    let wrapped = ["layer", "cell"].iter().filter_map(|key| layer.options.get(key));
    let mut inner = layer.layers().into_iter().flatten().chain(wrapped);
    keys.any(|key| key.ends_with("_initializer"))
        || layer.class == "Normalization" && layer.options["mean"].is_null()
        || layer.options["use_scale"] == true
        || inner.any(|entry| has_weights(&Config::new(entry)))
}

/// One of a layer's variables.
#[derive(Clone, Copy, Debug)]
pub struct Key {
    /// A word in the name of the inner layer that has it, such as `query` or `backward`. Empty if there is none.
    pub part: &'static str,
    /// Its names in different versions.
    pub names: &'static [&'static str],
    /// Among the variables of that layer.
    pub position: usize,
}

impl Key {
    pub fn new(names: &'static [&'static str], position: usize) -> Self {
        Self { part: "", names, position }
    }

    pub fn of(self, part: &'static str) -> Self {
        Self { part, ..self }
    }

    /// Whether `rest`, which follows a layer's own name, leads to this variable by name.
    fn matches(&self, rest: &str) -> bool {
        let (inner, name) = rest.rsplit_once('/').unwrap_or(("", rest));
        self.names.contains(&name) && self.is_in(inner)
    }

    fn is_in(&self, inner: &str) -> bool {
        let starts_with_part = |name: &str| {
            let name = name.trim_start_matches('_');
            name.strip_prefix("attention_").unwrap_or(name).starts_with(self.part)
        };
        inner.split('/').any(starts_with_part)
    }
}

struct Entry<'a> {
    /// A position in the source's variables.
    index: usize,
    /// With one spelling for what versions and systems spell differently.
    name: String,
    objects: &'a [String],
}

pub struct Store<'a> {
    pub source: &'a Source,
    entries: Vec<Entry<'a>>,
    /// Positions in the source's variables.
    taken: BTreeSet<usize>,
}

impl<'a> Store<'a> {
    pub fn new(source: &'a Source) -> Self {
        let entry = |(index, variable): (usize, &'a SourceVariable)| {
            let is_object = !variable.paths.is_empty();
            let name = variable.label.as_ref().filter(|_| is_object).unwrap_or(&variable.name);
            let name = name.replace('\\', "/").replace("_layer_checkpoint_dependencies/", "layers/");
            let name = name.strip_prefix("model_weights/").unwrap_or(&name);
            Entry { index, name: name.strip_suffix(":0").unwrap_or(name).into(), objects: &variable.paths }
        };
        let is_state = |variable: &SourceVariable| !["slot", "optimizer", "metadata"].contains(&variable.role.as_str());
        let entries = source.variables.iter().enumerate().filter(|(_, variable)| is_state(variable)).map(entry);
        Self { source, entries: entries.collect(), taken: BTreeSet::new() }
    }

    pub fn is_untouched(&self) -> bool {
        self.taken.is_empty()
    }

    /// Keeps another layer from finding this variable by a name that is only similar.
    pub fn take(&mut self, variable: usize) {
        self.taken.insert(variable);
    }

    /// A position in the source's variables.
    pub fn find(&self, address: &Address, key: Key) -> Option<usize> {
        let by_position = |entry: &Entry| {
            let rest = entry.name.strip_prefix(&address.path)?;
            let inner = rest.strip_suffix(&format!("vars/{}", key.position))?;
            key.is_in(inner).then_some(inner.len())
        };
        let by_object = |entry: &Entry| {
            let rests = entry.objects.iter().filter_map(|path| path.strip_prefix(&address.object));
            rests.filter(|rest| key.matches(rest)).map(str::len).min()
        };
        let (own, group) = (address.names.last()?, format!("{}/", address.names.first()?));
        let by_name = |within: &str, is_exact: bool| {
            self.nearest(|entry| {
                name_distance(&entry.name, own, key, is_exact).filter(|_| entry.name.starts_with(within))
            })
        };
        // An .h5 file groups variables by the outermost layer. Other files have no such groups.
        self.nearest(by_position)
            .or_else(|| by_name(&group, true))
            .or_else(|| by_name(&group, false))
            .or_else(|| by_name("", true))
            .or_else(|| self.nearest(by_object))
            .or_else(|| by_name("", false))
    }

    /// The variable at the least distance, unless another is as near.
    fn nearest<D: Ord>(&self, distance: impl Fn(&Entry) -> Option<D>) -> Option<usize> {
        let free = self.entries.iter().filter(|entry| !self.taken.contains(&entry.index));
        let mut found: Vec<(D, usize)> = free.filter_map(|entry| Some((distance(entry)?, entry.index))).collect();
        found.sort();
        match &found[..] {
            [first, second, ..] if first.0 == second.0 => None,
            _ => found.first().map(|first| first.1),
        }
    }
}

/// A variable has its layer's `own` name somewhere in its scope. TensorFlow 1 adds a counter to a scope that it has
/// used before, which `is_exact` rules out. The distance is the number of scopes after that name, and then before it.
fn name_distance(name: &str, own: &str, key: Key, is_exact: bool) -> Option<(usize, usize)> {
    if !name.contains(own.split('/').next()?) {
        return None;
    }
    let scopes: Vec<&str> = name.split('/').collect();
    let wanted: Vec<&str> = own.split('/').collect();
    let is_own = |found: &[&str]| match is_exact {
        true => found == wanted,
        false => split_counter(found[0]).0 == wanted[0] && found[1..] == wanted[1..],
    };
    let start = scopes[..scopes.len() - 1].windows(wanted.len()).rposition(is_own)?;
    let rest = &scopes[start + wanted.len()..];
    key.matches(&rest.join("/")).then_some((rest.len(), start))
}
