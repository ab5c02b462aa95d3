//! Finds a Keras model's configuration when it is not in the file of weights.

use serde_json::{Value, json};
use weightroom_core::Result;
use weightroom_core::keras::{self, BACKEND, MODEL_CONFIG, TRAINING_CONFIG, VERSION};

use crate::bytes::{Cursor, Data, Files};
use crate::containers::protobuf::Field;
use crate::containers::{hdf5, json};
use crate::index::Index;
use crate::pile::{Context, names};

/// A folder with more JSON files than this is searched only under the usual names.
const CANDIDATES: usize = 16;
const LARGEST: u64 = 16 << 20;

/// Where each file keeps the root object's JSON, as protobuf field numbers: `nodes.metadata`, and before
/// TensorFlow 2.5 `meta_graphs.object_graph_def.nodes.user_object.metadata`.
const SAVED_MODEL_PLACES: [(&str, &[u64]); 2] =
    [("../keras_metadata.pb", &[1, 5]), ("../saved_model.pb", &[2, 7, 1, 4, 3])];

pub fn record(index: &mut Index, config: &Value, text: String) {
    index.metadata.insert(MODEL_CONFIG.into(), text);
    if let Some(training) = config.get("compile_config").filter(|training| training.get("optimizer").is_some()) {
        index.metadata.insert(TRAINING_CONFIG.into(), training.to_string());
    }
}

/// What `to_json` gave, also if that text was then passed through `json.dump`.
pub fn parse(files: &Files, data: &Data) -> Option<Value> {
    if data.size() > LARGEST {
        return None;
    }
    let mut config = json::parse(&files.header(data).ok()?).ok()?;
    if let Value::String(text) = &config {
        config = json::parse(text.as_bytes()).ok()?;
    }
    (config["class_name"].is_string() && !config["config"].is_null()).then_some(config)
}

/// Takes the JSON file beside the weights that has their layers: one with a usual name, or else the only one.
pub fn find_beside(context: &mut Context, contents: &hdf5::Contents, index: &mut Index) {
    let own = format!("{}.json", names::stem(&names::plain(context.path())));
    let usual = [own.as_str(), "model.json", "config.json"];
    let others: Vec<&str> = context.neighbours().filter(|name| names::plain(name).ends_with(".json")).collect();
    let fitting = |name: &&str| {
        let config = parse(context.files, context.peek(name)?).filter(|config| has_layers(config, contents))?;
        Some((name.to_string(), config))
    };
    let found = usual.iter().find_map(fitting).or_else(|| {
        let searched = if others.len() <= CANDIDATES { others.as_slice() } else { &[] };
        let mut all: Vec<_> = searched.iter().filter_map(fitting).collect();
        all.pop().filter(|_| all.is_empty())
    });
    if let Some((name, config)) = found {
        context.attach(&name);
        record(index, &config, config.to_string());
    }
}

/// Keras 2 files each layer's weights under its name, and Keras 3 under its class.
fn has_layers(config: &Value, contents: &hdf5::Contents) -> bool {
    // Before Keras 2.2, a Sequential's configuration was the list itself.
    let layers = json::items(config["config"].get("layers").unwrap_or(&config["config"]));
    let names: Vec<&str> = layers.iter().filter_map(|layer| layer["config"]["name"].as_str()).collect();
    let classes: Vec<String> =
        layers.iter().filter_map(|layer| layer["class_name"].as_str()).map(keras::snake_case).collect();
    let groups = contents.variables.iter().filter_map(|variable| variable.name.split_once('/'));
    let fits: Vec<bool> = groups
        .filter(|(group, _)| !matches!(*group, "optimizer" | "metrics" | "vars" | super::keras::TOP_LEVEL))
        .map(|(group, rest)| match group {
            "layers" | "_layer_checkpoint_dependencies" => {
                let class = keras::split_counter(rest.split('/').next().unwrap_or_default()).0;
                classes.iter().any(|known| known == class)
            }
            _ => names.iter().any(|name| name.split('/').next() == Some(group)),
        })
        .collect();
    !fits.is_empty() && !fits.contains(&false)
}

/// Adds what Keras recorded of the model whose `variables/` folder is being read.
pub fn find_in_saved_model(context: &mut Context, index: &mut Index) {
    for (name, path) in SAVED_MODEL_PLACES {
        let Some(data) = context.peek(name) else { continue };
        let Ok(Some(root)) = root_metadata(context.files, data, path) else { continue };
        context.attach(name);
        let described = json!({ "class_name": root["class_name"], "config": root["config"] });
        let config = [&root[MODEL_CONFIG], &described].into_iter().find(|config| !config["config"].is_null());
        if let Some(config) = config {
            index.metadata.insert(MODEL_CONFIG.into(), config.to_string());
        }
        for key in [TRAINING_CONFIG, VERSION, BACKEND].into_iter().filter(|key| !root[key].is_null()) {
            index.metadata.insert(key.into(), json::plain(&root[key]));
        }
        return;
    }
}

/// The first object with metadata is the model, if it is one: only a model records Keras's version.
fn root_metadata(files: &Files, data: &Data, path: &[u64]) -> Result<Option<Value>> {
    let mut first = None;
    Field::whole(data).each_at(&mut Cursor::new(files, data), path, &mut |cursor, field| {
        if first.is_none() {
            first = Some(json::parse(field.bytes(cursor)?)?);
        }
        Ok(())
    })?;
    let mut root = first.filter(|root| root[VERSION].is_string());
    root.iter_mut().for_each(untag);
    Ok(root)
}

/// A SavedModel tags the tuples and shapes that an HDF5 file writes as plain lists.
fn untag(value: &mut Value) {
    if matches!(value["class_name"].as_str(), Some("__tuple__" | "TensorShape")) {
        *value = value["items"].take();
    }
    match value {
        Value::Array(items) => items.iter_mut().for_each(untag),
        Value::Object(fields) => fields.values_mut().for_each(untag),
        _ => {}
    }
}
