//! Writes a TensorFlow.js manifest and its one weight file.

use serde_json::{Value, json};
use weightroom_core::Result;
use weightroom_core::keras::{MODEL_CONFIG, TRAINING_CONFIG};

use super::writer::Writer;
use crate::containers::json;
use crate::errors::explain;
use crate::index::{Index, Variable};
use crate::{DType, Description, DescriptionKind};

pub fn dtype_name(dtype: DType) -> Option<&'static str> {
    Some(match dtype {
        DType::F32 => "float32",
        DType::I32 => "int32",
        DType::Bool => "bool",
        DType::C64 => "complex64",
        _ => return None,
    })
}

/// What makes a model of the weights.
pub enum Topology<'a> {
    Layers(Value),
    /// The whole of the source's `model.json`.
    Graph(&'a Description),
}

impl<'a> Topology<'a> {
    /// Only what came from TensorFlow.js, which cannot read Keras's own description, and only if the weights fit it.
    pub fn of(index: &'a Index, variables: &[Variable]) -> Option<Self> {
        if index.format != "tfjs" || index.has_other_weights(variables) {
            return None;
        }
        if let Some(graph) = index.description(DescriptionKind::TfjsGraph) {
            return Some(Self::Graph(graph));
        }
        let described = json::parse(index.metadata.get(MODEL_CONFIG)?.as_bytes()).ok()?;
        described.get("node").is_none().then_some(Self::Layers(described))
    }
}

pub fn write(writer: &mut Writer, name: &str, index: &Index, variables: &[Variable]) -> Result<()> {
    let weight = |variable: &Variable| {
        let mut entry = json!({ "name": variable.name, "shape": variable.shape, "dtype": dtype_name(variable.dtype) });
        if variable.role().is_optimizer_state() {
            entry["group"] = "optimizer".into();
        }
        entry
    };
    let size = variables.iter().map(|variable| variable.data.size()).fold(0, u64::saturating_add);
    // An empty file would look like a failed download.
    let paths = Vec::from_iter((size > 0).then(|| format!("{name}.weights.bin")));
    let mut model = json!({});
    match Topology::of(index, variables) {
        Some(Topology::Layers(topology)) => {
            model = json!({ "format": "layers-model", "modelTopology": topology });
            if let Some(Ok(training)) = index.metadata.get(TRAINING_CONFIG).map(|text| json::parse(text.as_bytes())) {
                model["trainingConfig"] = training;
            }
        }
        Some(Topology::Graph(graph)) => {
            let source = json::parse(&graph.read(writer.files)?).map_err(|error| explain(&graph.name, error))?;
            if source.is_object() {
                model = source;
            }
        }
        None => {}
    }
    model["weightsManifest"] = json!([{ "paths": paths, "weights": Value::from_iter(variables.iter().map(weight)) }]);
    writer.whole(&format!("{name}.json"), model.to_string().as_bytes())?;
    paths.iter().try_for_each(|path| writer.begin(path, size))?;
    variables.iter().try_for_each(|variable| writer.tensor(variable, &variable.data, None))
}
