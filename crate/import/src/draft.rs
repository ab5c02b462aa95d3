//! A model under construction, whose layers refer to each other by place and know their shapes.

use std::collections::BTreeSet;

use weightroom_core::Result;
use weightroom_graph::{Expansion, Fault, INPUT, Kind, Layer, VariableSpec};

/// Where a value comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    Input,
    Layer(usize),
}

struct Entry {
    /// It has a name and lists its inputs, whether the finished model needs those or not.
    layer: Layer,
    inputs: Vec<Place>,
    shares: Option<Place>,
}

pub struct Draft {
    expansion: Expansion,
    entries: Vec<Entry>,
    names: BTreeSet<String>,
}

impl Draft {
    pub fn new(input: &[usize]) -> Result<Self> {
        Ok(Self { expansion: Expansion::new(input)?, entries: Vec::new(), names: BTreeSet::from([INPUT.into()]) })
    }

    pub fn is_taken(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// The layer gets a number after `name` if that is taken. With `shares`, it uses that layer's variables.
    pub fn push(
        &mut self,
        name: &str,
        kind: Kind,
        inputs: &[Place],
        shares: Option<Place>,
    ) -> std::result::Result<Place, Fault> {
        let name = self.unused_name(name);
        let layer = Layer {
            inputs: Some(inputs.iter().map(|&input| self.name(input).into()).collect()),
            shares: shares.map(|owner| self.name(owner).into()),
            ..Layer::named(&name, kind)
        };
        self.expansion.push(&layer)?;
        self.names.insert(name);
        self.entries.push(Entry { layer, inputs: inputs.to_vec(), shares });
        Ok(Place::Layer(self.entries.len() - 1))
    }

    fn unused_name(&self, wanted: &str) -> String {
        let is_reserved = wanted.is_empty() || wanted.split('.').next() == Some("optimizer");
        let stem = if is_reserved { format!("layer_{wanted}") } else { wanted.into() };
        let numbered = (2..).map(|number| format!("{stem}_{number}"));
        [stem.clone()].into_iter().chain(numbered).find(|name| !self.is_taken(name)).expect("a free name")
    }

    pub fn name(&self, place: Place) -> &str {
        match place {
            Place::Input => INPUT,
            Place::Layer(position) => self.entries[position].layer.name().unwrap_or_default(),
        }
    }

    pub fn shape(&self, place: Place) -> &[usize] {
        match place {
            Place::Input => self.expansion.graph().input_shape(),
            Place::Layer(position) => &self.expansion.graph().layers[position].output,
        }
    }

    /// The variables that the layer owns.
    pub fn variables(&self, place: Place) -> &[VariableSpec] {
        match place {
            Place::Input => &[],
            Place::Layer(position) => self.expansion.graph().variables_of(position),
        }
    }

    /// The kind of a layer that has one input, and that input.
    pub fn step(&self, place: Place) -> Option<(&Kind, Place)> {
        let Place::Layer(position) = place else { return None };
        let entry = &self.entries[position];
        let [input] = entry.inputs[..] else { return None };
        Some((&entry.layer.kind, input))
    }

    /// The layers that `output` needs. As in a chain that a person wrote, a layer has no name and no list of inputs
    /// where it can do without.
    pub fn finish(&self, output: Place) -> Vec<Layer> {
        let kept = self.needed_for(output);
        let mut layers = Vec::new();
        let mut named = BTreeSet::new();
        let mut previous = Place::Input;
        for &position in &kept {
            let Entry { layer, inputs, .. } = &self.entries[position];
            let mut layer = layer.clone();
            if inputs.is_empty() || inputs[..] == [previous] {
                layer.inputs = None;
            }
            named.extend(layer.inputs.iter().flatten().cloned());
            previous = Place::Layer(position);
            layers.push(layer);
        }
        for (layer, &position) in layers.iter_mut().zip(&kept) {
            let needs_name = layer.name().is_some_and(|name| named.contains(name))
                || layer.inputs.is_some()
                || layer.shares.is_some()
                || matches!(layer.kind, Kind::Unknown(_))
                || !self.variables(Place::Layer(position)).is_empty();
            if !needs_name {
                layer.name = None;
            }
        }
        layers
    }

    fn needed_for(&self, output: Place) -> BTreeSet<usize> {
        let mut needed = BTreeSet::new();
        let mut waiting = vec![output];
        while let Some(place) = waiting.pop() {
            if let Place::Layer(position) = place
                && needed.insert(position)
            {
                let entry = &self.entries[position];
                waiting.extend(entry.inputs.iter().chain(&entry.shares));
            }
        }
        needed
    }
}
