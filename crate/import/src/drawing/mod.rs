//! A model as the page draws it, with the source's variables behind each layer.
//!
//! A model that can be trained is drawn as the layers that it would have here. Any other is drawn as its file wires it,
//! which needs no understanding of its operators.

mod wiring;

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use weightroom_core::state::Source;
use weightroom_core::{Error, Result};
use weightroom_graph::outline::{Outline, outline};
use weightroom_graph::{Graph, Model, expand};

pub(crate) use self::wiring::{Operation, Wiring};
use crate::{Choices, Described, keras, onnx, tensorflow, torch_modules};

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Drawing {
    /// What it is drawn from, and what it leaves out, in a sentence or two.
    pub basis: String,
    /// Only to draw. Without `model.input`, the shapes are not known and each layer stands for one of the file's.
    pub model: Model,
    pub outline: Outline,
    /// One for each of the model's layers.
    pub layers: Vec<DrawnLayer>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct DrawnLayer {
    /// The shape of one example after it.
    pub output: Vec<usize>,
    pub parameters: u64,
    /// Names in the checkpoint.
    pub variables: Vec<String>,
}

/// Gives `None` for a source that is not of its kind.
type Reader = fn(&Source) -> Result<Option<Wiring>>;

const READERS: [Reader; 4] =
    [onnx::wiring::read, tensorflow::wiring::read, keras::wiring::read, torch_modules::wiring::read];

/// `own` is the model of a run that was saved here. Only small variables need their values.
pub fn draw(source: &Source, own: Option<Model>) -> Result<Drawing> {
    if let Some(model) = own {
        let mut positions = BTreeMap::new();
        positions.extend(source.variables.iter().map(|variable| variable.name.as_str()).zip(0..));
        let graph = expand(&model)?;
        let basis = "Drawn from the layers saved with it.".into();
        return Ok(of_layers(source, model, &graph, &|name| positions.get(name).copied(), basis));
    }
    let described = crate::describe(source, &Choices::default()).ok().flatten();
    let layers = described.as_ref().and_then(|described| of_described(source, described));
    let wiring = READERS.iter().find_map(|read| read(source).transpose()).transpose();
    match (layers, wiring) {
        // Training follows one output, and may leave out a part of the graph.
        (Some(layers), Ok(Some(wiring))) if wiring.count_weights(source) > count_weights(source, &layers) => {
            Ok(wiring.draw(source).unwrap_or(layers))
        }
        (Some(layers), _) => Ok(layers),
        (None, Ok(Some(wiring))) => wiring.draw(source),
        (None, Err(error)) => Err(error),
        (None, Ok(None)) => Err(no_graph()),
    }
}

fn no_graph() -> Error {
    let message = "These files do not say how the layers connect. Open the weights together with their graph, or an \
                   ONNX export of the model.";
    Error::new("no-graph", message)
}

/// Of matrices and kernels. Importing may fold smaller variables into a layer's options.
fn count_weights(source: &Source, drawing: &Drawing) -> usize {
    let mut drawn = BTreeSet::new();
    drawn.extend(drawing.layers.iter().flat_map(|layer| &layer.variables));
    source.variables.iter().filter(|it| it.role == "weight" && it.shape.len() > 1 && drawn.contains(&it.name)).count()
}

fn of_described(source: &Source, described: &Described) -> Option<Drawing> {
    if !described.obstacles.is_empty() {
        return None;
    }
    let graph = expand(&described.model).ok()?;
    let basis = match &described.family {
        Some(family) => format!("The file has no graph. This is how a {family} with these weights is usually wired."),
        None => "Drawn from the file's graph, as the layers that training would use.".into(),
    };
    Some(of_layers(source, described.model.clone(), &graph, &|name| described.fills.get(name)?.variable(), basis))
}

/// `position_of` finds the source's variable for one of ours.
fn of_layers(
    source: &Source,
    mut model: Model,
    graph: &Graph,
    position_of: &dyn Fn(&str) -> Option<usize>,
    basis: String,
) -> Drawing {
    let layer = |at: usize| {
        let specs = graph.variables_of(at);
        let positions = specs.iter().filter_map(|spec| position_of(&spec.name));
        DrawnLayer {
            output: graph.layers[at].output.clone(),
            parameters: specs.iter().filter(|spec| spec.part.is_trained()).map(|spec| spec.count() as u64).sum(),
            variables: positions.map(|position| source.variables[position].name.clone()).collect(),
        }
    };
    model.input = Some(graph.input_shape().into());
    Drawing { basis, outline: outline(&model, graph), layers: (0..graph.layers.len()).map(layer).collect(), model }
}
