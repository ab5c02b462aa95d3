//! Keras files: the .keras archive, and HDF5 from Keras 2 and 3 or from anything else.

use weightroom_core::Result;
use weightroom_core::keras::MODEL_CONFIG;

use super::keras_config;
use crate::bytes::Data;
use crate::containers::archive::{Archive, Member};
use crate::containers::{hdf5, json};
use crate::description::Attachment;
use crate::errors::{incomplete, unsupported};
use crate::index::Index;
use crate::pile::{Context, names};
use crate::{roles, text};

pub const WEIGHTS: &str = "model.weights.h5";
pub const CONFIG: &str = "config.json";
pub const ABOUT: &str = "metadata.json";

// Keras 2's groups.
pub const MODEL: &str = "model_weights";
pub const OPTIMIZER: &str = "optimizer_weights";
/// The weights of the model itself, which no list of layers names.
pub const TOP_LEVEL: &str = "top_level_model_weights";

pub fn read_hdf5(context: &mut Context, file: &Data) -> Result<Index> {
    let has_config = || context.peek(CONFIG).is_some_and(|data| keras_config::parse(context.files, data).is_some());
    if names::file_name(context.path()) != WEIGHTS || !has_config() {
        return read_weights(context, file, Index::new("hdf5"));
    }
    let unzipped =
        context.folder_as_archive(&|name| [WEIGHTS, CONFIG, ABOUT].contains(&name) || name.starts_with("assets/"));
    let mut index = read_archive(context, &unzipped)?;
    index.name = names::folder_name(context.path()).into();
    Ok(index)
}

pub fn is_archive(archive: &Archive) -> bool {
    archive.get(WEIGHTS).is_some() || archive.names().take(2).eq([ABOUT, CONFIG])
}

pub fn read_archive(context: &mut Context, archive: &Archive) -> Result<Index> {
    let mut index = Index::new("keras");
    let mut weights = None;
    for Member { name, data } in archive.members.iter().filter(|member| !member.name.ends_with('/')) {
        match name.as_str() {
            WEIGHTS => weights = Some(data),
            CONFIG | ABOUT => read_json(context, name, data, &mut index).unwrap_or_else(|error| context.warn(error)),
            _ => index.attachments.push(Attachment { name: name.clone(), data: data.clone() }),
        }
    }
    let weights = weights.ok_or_else(|| match archive.truncated {
        true => incomplete("it ends before its weights begin"),
        false => unsupported(format!("it is a Keras archive without {WEIGHTS}")),
    })?;
    read_weights(context, weights, index)
}

fn read_json(context: &Context, name: &str, data: &Data, index: &mut Index) -> Result<()> {
    let bytes = context.files.header(data)?;
    let document = json::parse(&bytes)?;
    if name == CONFIG {
        keras_config::record(index, &document, text::lossy(&bytes));
    } else {
        let entries = document.as_object().into_iter().flatten();
        index.metadata.extend(entries.map(|(key, value)| (key.clone(), json::plain(value))));
    }
    Ok(())
}

fn read_weights(context: &mut Context, file: &Data, mut index: Index) -> Result<Index> {
    let mut contents = hdf5::read(context.files, file)?;
    if let Some(loss) = contents.loss.take() {
        context.warn(loss);
    }
    for (name, bytes) in &contents.arrays {
        context.unlisted(&format!("the attribute {name}"), *bytes);
    }
    for (key, texts) in &contents.attributes {
        if let Some(name) = key.strip_prefix('@').filter(|name| !name.starts_with("layer_names")) {
            index.metadata.insert(name.into(), texts.join(", "));
        }
    }
    if !index.metadata.contains_key(MODEL_CONFIG) {
        keras_config::find_beside(context, &contents, &mut index);
    }
    index.variables = std::mem::take(&mut contents.variables);
    text::sort(&mut index.variables, |a, b| text::natural(&a.name, &b.name));
    let config = index.metadata.get(MODEL_CONFIG).and_then(|text| json::parse(text.as_bytes()).ok());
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
