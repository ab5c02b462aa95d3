//! Compares what reaches a model's batch norms with their running statistics. That needs no targets.

use weightroom_core::Result;
use weightroom_core::shapes::count;
use weightroom_core::state::State;
use weightroom_graph::layers::{Along, BATCHNORM_EPSILON, Reduce};
use weightroom_graph::{Graph, INPUT, Kind, Layer, Model, Part, expand};

/// Running statistics differ from those of the data by about this much even in the true model.
const STATISTICS_FLOOR: f64 = 0.01;
/// A cost above this shows inputs unlike those that the statistics came from, such as the untouched ones of a new model.
pub const FAMILIAR: f64 = -0.5;
/// The earliest batch norms tell the most.
const MAX_WATCHED: usize = 24;

/// A model that gives, for each example, its plan's outputs and then the means and the mean squares of the channels
/// that reach each batch norm.
pub struct Watched {
    pub model: Model,
    /// How many of each example's values are the plan's outputs.
    pub outputs: usize,
    norms: Vec<Norm>,
}

struct Norm {
    name: String,
    channels: usize,
    epsilon: f64,
}

/// The positions of the batch norms that have statistics of their own.
fn norms<'a>(model: &'a Model, graph: &'a Graph) -> impl Iterator<Item = usize> {
    (0..model.layers.len())
        .filter(|&at| matches!(model.layers[at].kind, Kind::Batchnorm(_)) && !graph.variables_of(at).is_empty())
}

/// The model as far as its first batch norm, if it has one.
pub fn up_to_first_norm(model: &Model, graph: &Graph) -> Option<Model> {
    let layers = model.layers[..=norms(model, graph).next()?].to_vec();
    Some(Model { layers, input: model.input.clone(), normalize: model.normalize.clone(), ..Model::default() })
}

impl Watched {
    pub fn new(model: &Model, graph: &Graph) -> Self {
        let outputs = count(graph.output_shape());
        let plain = Model { denormalize: None, loss: None, ending: None, ..model.clone() };
        // The added layers may take the model past a limit.
        Self::with_norms(&plain, graph, outputs).unwrap_or(Self { model: plain, outputs, norms: Vec::new() })
    }

    fn with_norms(plain: &Model, graph: &Graph, outputs: usize) -> Result<Self> {
        let mut watched = Self { model: plain.clone(), outputs, norms: Vec::new() };
        let last = plain.layers.len() - 1;
        let mut parts = Vec::new();
        for at in norms(plain, graph).take(MAX_WATCHED) {
            let Kind::Batchnorm(options) = &plain.layers[at].kind else { continue };
            let shape = &graph.layers[at].input;
            let channel_axis = options.axis.unwrap_or(0).rem_euclid(shape.len() as i32);
            let input = graph.layers[at].sources[0].map_or(INPUT.into(), |source| watched.name_of(source));
            let squares = watched.add(Kind::Multiply, vec![input.clone(), input.clone()]);
            for values in [input, squares] {
                let axes: Vec<i32> = (0..shape.len() as i32).filter(|&axis| axis != channel_axis).collect();
                let is_flat = axes.is_empty();
                let mean = Kind::ReduceMean(Reduce { axes, keep_axes: None });
                parts.push(if is_flat { values } else { watched.add(mean, vec![values]) });
            }
            watched.norms.push(Norm {
                name: watched.model.layers[at].name.clone().unwrap_or_default(),
                channels: shape[channel_axis as usize],
                epsilon: options.epsilon.unwrap_or(BATCHNORM_EPSILON),
            });
        }
        if !parts.is_empty() {
            let output = watched.name_of(last);
            parts.insert(0, watched.add(Kind::Flatten, vec![output]));
            watched.add(Kind::Concat(Along { axis: Some(0) }), parts);
            expand(&watched.model)?;
        }
        Ok(watched)
    }

    fn name_of(&mut self, layer: usize) -> String {
        self.model.layers[layer].name.get_or_insert_with(|| format!("watched {layer}")).clone()
    }

    fn add(&mut self, kind: Kind, inputs: Vec<String>) -> String {
        self.model.layers.push(Layer { inputs: Some(inputs), ..kind.into() });
        self.name_of(self.model.layers.len() - 1)
    }

    /// How many values follow each example's outputs.
    pub fn moments(&self) -> usize {
        self.norms.iter().map(|norm| 2 * norm.channels).sum()
    }

    /// How far the moments, averaged over the examples, are from the running statistics, as a logarithm. 0 without any.
    pub fn cost(&self, mut moments: &[f64], state: &State) -> f64 {
        let mut total = 0.0;
        for Norm { name, channels, epsilon } in &self.norms {
            let (own, later) = moments.split_at(2 * channels);
            moments = later;
            let running = |part: Part, channel: usize| f64::from(state[&part.name_in(name)].value.values[channel]);
            let distance = |channel: usize| {
                let mean = own[channel];
                let variance = (own[channels + channel] - mean * mean).max(0.0) + epsilon;
                let running_variance = running(Part::RunningVar, channel) + epsilon;
                let shift = (mean - running(Part::RunningMean, channel)).powi(2) / running_variance;
                // The logarithm keeps one dead channel from outweighing the rest.
                (shift + (variance / running_variance).ln().powi(2) / 2.0).ln_1p()
            };
            total += ((0..*channels).map(distance).sum::<f64>() / *channels as f64 + STATISTICS_FLOOR).ln();
        }
        total / (self.norms.len().max(1) as f64).sqrt()
    }
}
