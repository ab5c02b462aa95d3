//! Keras files: the .keras archive, and HDF5 from Keras 2 and 3 or from anything else.

use weightroom_core::Result;

use crate::bytes::Data;
use crate::containers::zip::Archive;
use crate::containers::{hdf5, json};
use crate::errors::{incomplete, unsupported};
use crate::index::Index;
use crate::open::Context;
use crate::{roles, text};

pub const WEIGHTS: &str = "model.weights.h5";
pub const CONFIG: &str = "config.json";

// Keras 2's groups.
pub const MODEL: &str = "model_weights";
pub const OPTIMIZER: &str = "optimizer_weights";
/// The weights of the model itself, which no list of layers names.
pub const TOP_LEVEL: &str = "top_level_model_weights";

pub fn read_hdf5(context: &mut Context, file: &Data) -> Result<Index> {
    read_weights(context, file, Index::new("hdf5"))
}

pub fn read_archive(context: &mut Context, archive: &Archive) -> Result<Index> {
    let member = |name: &str| archive.members.iter().find(|member| member.name == name).map(|member| &member.data);
    let weights = member(WEIGHTS).ok_or_else(|| match archive.truncated {
        true => incomplete("it ends before its weights begin"),
        false => unsupported(format!("it is a Keras archive without {WEIGHTS}")),
    })?;
    let mut index = Index::new("keras");
    for (name, data) in ["metadata.json", CONFIG].into_iter().filter_map(|name| Some((name, member(name)?))) {
        match context.files.header(data).and_then(|bytes| Ok((json::parse(&bytes)?, bytes))) {
            Ok((config, bytes)) if name == CONFIG => {
                index.metadata.insert("model_config".into(), text::lossy(&bytes));
                let training = config.get("compile_config").filter(|training| training.get("optimizer").is_some());
                index.metadata.extend(training.map(|training| ("training_config".into(), training.to_string())));
            }
            Ok((about, _)) => {
                let about = about.as_object().into_iter().flatten();
                index.metadata.extend(about.map(|(key, value)| (key.clone(), json::plain(value))));
            }
            Err(error) => context.warn(error),
        }
    }
    read_weights(context, weights, index)
}

fn read_weights(context: &mut Context, file: &Data, mut index: Index) -> Result<Index> {
    let mut contents = hdf5::read(context.files, file)?;
    if let Some(loss) = contents.loss.take() {
        context.warn(loss);
    }
    for (key, texts) in &contents.attributes {
        if let Some(name) = key.strip_prefix('@').filter(|name| !name.starts_with("layer_names")) {
            index.metadata.insert(name.into(), texts.join(", "));
        }
    }
    index.variables = std::mem::take(&mut contents.variables);
    text::sort(&mut index.variables, |a, b| text::natural(&a.name, &b.name));
    let config = index.metadata.get("model_config").and_then(|text| json::parse(text.as_bytes()).ok());
    if config.is_none() {
        index.metadata.extend(layer_list(&contents).map(|layers| ("keras_layers".into(), layers)));
    }
    roles::of_keras(&mut index.variables, &contents, &config.unwrap_or_default());
    Ok(index)
}

/// As a JSON array. Layers without weights are in it too, and are all that a weights file says of its model.
fn layer_list(contents: &hdf5::Contents) -> Option<String> {
    let groups = contents.attributes.keys().filter_map(|key| key.strip_suffix("/vars@name"));
    let mut layers: Vec<&str> = groups.collect();
    text::sort(&mut layers, |a, b| text::natural(a, b));
    layers.extend(contents.attribute("", "layer_names").iter().map(String::as_str));
    (!layers.is_empty()).then(|| format!("[{}]", text::joined(layers.into_iter().map(text::quoted), ",")))
}
