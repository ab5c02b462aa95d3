//! Writes a TensorFlow.js manifest and its one weight file.

use serde_json::{Value, json};
use weightroom_core::Result;

use super::writer::Writer;
use crate::DType;
use crate::containers::json;
use crate::index::{Index, Variable};

pub fn dtype_name(dtype: DType) -> Option<&'static str> {
    Some(match dtype {
        DType::F32 => "float32",
        DType::I32 => "int32",
        DType::Bool => "bool",
        DType::C64 => "complex64",
        _ => return None,
    })
}

/// The layers, if they came from TensorFlow.js. It cannot read Keras's own description, nor use a graph without more.
pub fn topology(index: &Index) -> Option<Value> {
    let described = index.metadata.get("model_config").filter(|_| index.format == "tfjs")?;
    json::parse(described.as_bytes()).ok().filter(|topology| topology.get("node").is_none())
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
    let weights = Value::from_iter(variables.iter().map(weight));
    let mut manifest = json!({ "weightsManifest": [{ "paths": paths, "weights": weights }] });
    if let Some(topology) = topology(index) {
        manifest["format"] = "layers-model".into();
        manifest["modelTopology"] = topology;
        if let Some(Ok(training)) = index.metadata.get("training_config").map(|text| json::parse(text.as_bytes())) {
            manifest["trainingConfig"] = training;
        }
    }
    writer.whole(&format!("{name}.json"), manifest.to_string().as_bytes())?;
    paths.iter().try_for_each(|path| writer.begin(path, size))?;
    variables.iter().try_for_each(|variable| writer.tensor(variable, &variable.data, None))
}
