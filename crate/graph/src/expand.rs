//! Validates a model by following one example through it, layer by layer.

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::dataset::feature_axis;
use weightroom_core::model::Normalize;
use weightroom_core::shapes::count;

use crate::builder::Builder;
use crate::graph::{Graph, LayerNodes, Node};
use crate::limits::{MAX_ACTIVATION, MAX_AXES, MAX_LAYERS, MAX_VALUES};
use crate::model::{INPUT, Layer, Model};
use crate::op::Op;
use crate::variable::VariableSpec;
use crate::{Fault, invalid};

/// The model's operators, or the first reason that it cannot work. `model.input` must be set.
pub fn expand(model: &Model) -> Result<Graph> {
    let mut expansion = Expansion::new(model.input.as_deref().unwrap_or_default())?;
    if !(1..=MAX_LAYERS).contains(&model.layers.len()) {
        return Err(invalid(format!("A model needs 1 to {MAX_LAYERS} layers; this has {}.", model.layers.len())));
    }
    for (index, layer) in model.layers.iter().enumerate() {
        expansion.push(layer).map_err(|fault| invalid(format!("{} {fault}", layer.label(index))))?;
    }
    let graph = expansion.graph;
    if let Some(normalize) = &model.normalize {
        let input = graph.input_shape();
        check_scaling("normalize", normalize, input[feature_axis(input)])?;
    }
    if let Some(denormalize) = &model.denormalize {
        let output = graph.output_shape();
        check_scaling("denormalize", denormalize, output.get(feature_axis(output)).copied().unwrap_or(1))?;
    }
    Ok(graph)
}

/// A graph that grows by one layer at a time, so that an importer can see each shape as it goes.
#[derive(Clone, Debug)]
pub struct Expansion {
    graph: Graph,
    /// The position of each layer that has a name.
    positions: BTreeMap<String, usize>,
}

impl Expansion {
    pub fn new(input: &[usize]) -> Result<Self> {
        if !(1..=MAX_AXES).contains(&input.len()) || !(1..=MAX_ACTIVATION).contains(&count(input)) {
            return Err(invalid(format!(
                "The input must be a shape such as [features], [steps, features] or [channels, rows, columns], with \
                 up to {MAX_ACTIVATION} values, not {input:?}."
            )));
        }
        let input = Node { op: Op::Input, inputs: Vec::new(), shape: input.to_vec(), per_example: true };
        let graph = Graph { nodes: vec![input], variables: Vec::new(), layers: Vec::new() };
        Ok(Self { graph, positions: BTreeMap::new() })
    }

    pub fn graph(&self) -> &Graph {
        &self.graph
    }

    /// If the layer is refused, nothing changes.
    pub fn push(&mut self, layer: &Layer) -> std::result::Result<&LayerNodes, Fault> {
        let (nodes, variables) = (self.graph.nodes.len(), self.graph.variables.len());
        let expanded = self.expand_layer(layer).inspect_err(|_| {
            self.graph.nodes.truncate(nodes);
            self.graph.variables.truncate(variables);
        })?;
        let position = self.graph.layers.len();
        if let Some(name) = layer.name() {
            self.positions.insert(name.into(), position);
        }
        self.graph.layers.push(expanded);
        Ok(&self.graph.layers[position])
    }

    fn expand_layer(&mut self, layer: &Layer) -> std::result::Result<LayerNodes, Fault> {
        self.check_name(layer)?;
        let sources = self.sources(layer)?;
        let results: Vec<_> = self.graph.layers.iter().map(|layer| layer.result).collect();
        let inputs: Vec<_> = sources.iter().map(|source| source.map_or(0, |position| results[position])).collect();
        let (first_node, first_variable) = (self.graph.nodes.len(), self.graph.variables.len());

        let output_of = |name: &str| Some(results[*self.positions.get(name)?]);
        let mut builder = Builder { graph: &mut self.graph, layer, output_of: &output_of };
        let result = layer.kind.expand(&mut builder, &inputs)?;

        let graph = &self.graph;
        if graph.variables.iter().map(VariableSpec::count).fold(0, usize::saturating_add) > MAX_VALUES {
            return Err(format!("takes the model past {MAX_VALUES} values, too many for a tab. Shrink it."));
        }
        Ok(LayerNodes {
            sources,
            input: inputs.first().map_or_else(Vec::new, |&input| graph.nodes[input].shape.clone()),
            output: graph.nodes[result].shape.clone(),
            result,
            nodes: first_node..graph.nodes.len(),
            variables: first_variable..graph.variables.len(),
        })
    }

    fn check_name(&self, layer: &Layer) -> std::result::Result<(), Fault> {
        match layer.name() {
            _ if self.graph.layers.len() >= MAX_LAYERS => Err(format!("takes the model past {MAX_LAYERS} layers.")),
            Some(name) if !name.is_empty() && self.positions.contains_key(name) => {
                Err("has the name of an earlier layer. Rename one.".into())
            }
            Some(name) if name == "optimizer" || name.starts_with("optimizer.") => {
                Err("has a name that is kept for the optimizer's state. Rename it.".into())
            }
            _ => Ok(()),
        }
    }

    fn sources(&self, layer: &Layer) -> std::result::Result<Vec<Option<usize>>, Fault> {
        let source = |name: &String| match self.positions.get(name) {
            Some(&position) => Ok(Some(position)),
            None if name == INPUT => Ok(None),
            None => Err(format!("reads \"{name}\", but no earlier layer has that name. Choose another input.")),
        };
        match &layer.inputs {
            Some(names) => names.iter().map(source).collect(),
            None if layer.kind.is_source() => Ok(Vec::new()),
            None => Ok(vec![self.graph.layers.len().checked_sub(1)]),
        }
    }
}

fn check_scaling(field: &str, Normalize { mean, std }: &Normalize, features: usize) -> Result<()> {
    if [mean, std].iter().any(|values| values.len() != 1 && values.len() != features) {
        return Err(invalid(format!("{field} needs one mean and one std, or one for each of {features} values.")));
    }
    let is_usable = |value: f64| (value as f32).is_finite();
    let is_usable_std = |&value: &f64| value > 0.0 && is_usable(value) && is_usable(1.0 / value);
    if !mean.iter().all(|&value| is_usable(value)) || !std.iter().all(is_usable_std) {
        return Err(invalid(format!("{field} needs finite means and a positive std.")));
    }
    Ok(())
}
