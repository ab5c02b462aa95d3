//! Writes the kind of Keras file that the variables' names belong in.

use std::collections::HashMap;

use serde_json::json;
use weightroom_core::Result;
use weightroom_core::keras::{MODEL_CONFIG, TRAINING_CONFIG};

use super::hdf5::{self, Attributes};
use super::writer::Writer;
use super::zip;
use crate::formats::keras::{CONFIG, MODEL, OPTIMIZER, TOP_LEVEL, WEIGHTS};
use crate::index::{Index, Variable};
use crate::{DType, text};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    /// Keras 3's names, with the model's configuration.
    Archive,
    /// Keras 3's names alone.
    Weights,
    /// Keras 2's names, which attributes list in order.
    Listed,
    /// Names that Keras would not look for.
    Plain,
}

impl Kind {
    pub fn of(index: &Index, variables: &[Variable]) -> Self {
        let any = |test: fn(&str) -> bool| variables.iter().any(|variable| test(&variable.name));
        let is_numbered = |name: &str| {
            let mut parts = name.rsplit('/');
            parts.next().is_some_and(text::is_number) && parts.next() == Some("vars")
        };
        let is_listed =
            |name: &str| name.split_once('/').is_some_and(|(root, rest)| root == MODEL || rest.ends_with(":0"));
        if any(is_numbered) {
            if has_fitting_config(index, variables) { Self::Archive } else { Self::Weights }
        } else if any(is_listed) {
            Self::Listed
        } else {
            Self::Plain
        }
    }

    pub fn extension(self) -> &'static str {
        match self {
            Self::Archive => ".keras",
            Self::Weights => ".weights.h5",
            Self::Listed | Self::Plain => ".h5",
        }
    }
}

fn has_fitting_config(index: &Index, variables: &[Variable]) -> bool {
    index.metadata.contains_key(MODEL_CONFIG) && !index.has_other_weights(variables)
}

/// Only Keras 3's own files can have it.
pub fn has_bf16(variables: &[Variable]) -> bool {
    variables.iter().any(|variable| variable.dtype == DType::Bf16)
}

/// Whether the file describes the model too, so that `load_model` opens it.
pub fn keeps_config(index: &Index, variables: &[Variable]) -> bool {
    match Kind::of(index, variables) {
        Kind::Archive => true,
        Kind::Listed => {
            let is_whole_model = variables.iter().any(|variable| inside(&variable.name, MODEL).is_some());
            is_whole_model && has_fitting_config(index, variables) && !has_bf16(variables)
        }
        Kind::Weights | Kind::Plain => false,
    }
}

pub fn write(writer: &mut Writer, name: &str, index: &Index, variables: &[Variable]) -> Result<()> {
    let kind = Kind::of(index, variables);
    let file = format!("{name}{}", kind.extension());
    if kind != Kind::Archive {
        let attributes = if kind == Kind::Listed { listing(index, variables) } else { Attributes::default() };
        return hdf5::write(writer, &file, variables, attributes);
    }
    writer.begin_zip(&file)?;
    let about = json!({ "keras_version": index.metadata.get("keras_version").map_or("3", String::as_str) }).to_string();
    writer.whole("metadata.json", about.as_bytes())?;
    writer.whole(CONFIG, index.metadata[MODEL_CONFIG].as_bytes())?;
    for attachment in index.attachments.iter().filter(|attachment| !zip::leaves_its_folder(&attachment.name)) {
        writer.whole(&attachment.name, &attachment.read(writer.files)?)?;
    }
    hdf5::write(writer, WEIGHTS, variables, Attributes::default())
}

fn inside<'a>(path: &'a str, group: &str) -> Option<&'a str> {
    path.strip_prefix(group)?.strip_prefix('/')
}

/// A layer and its weight. A layer's name may hold slashes, which shows where its weight's name repeats it.
fn split_layer(path: &str) -> Option<(&str, &str)> {
    let splits = path.rmatch_indices('/').map(|(at, _)| (&path[..at], &path[at + 1..]));
    let mut repeated = splits.filter(|(layer, rest)| inside(rest, layer).is_some());
    repeated.next().or(path.split_once('/'))
}

/// Keras 2 loads layers, and each one's weights, in the order of these attributes.
fn listing(index: &Index, variables: &[Variable]) -> Attributes {
    let names = || variables.iter().map(|variable| variable.name.as_str());
    let root = if names().any(|name| inside(name, MODEL).is_some()) { MODEL } else { "" };
    let (mut layers, mut weights, mut state) = (Vec::new(), HashMap::<&str, Vec<&str>>::new(), Vec::new());
    for name in names() {
        let path = if root.is_empty() { Some(name) } else { inside(name, root) };
        if let Some(weight) = inside(name, OPTIMIZER) {
            state.push(weight);
        } else if let Some((layer, weight)) = path.and_then(split_layer) {
            layers.extend((!weights.contains_key(layer)).then_some(layer));
            weights.entry(layer).or_default().push(weight);
        }
    }
    let mut attributes = Attributes::default();
    for layer in &layers {
        attributes.list(format!("{root}/{layer}").trim_start_matches('/'), "weight_names", &weights[layer]);
    }
    layers.retain(|layer| *layer != TOP_LEVEL);
    attributes.list(root, "layer_names", &layers);
    attributes.list(OPTIMIZER, "weight_names", &state);
    for key in ["keras_version", "backend"] {
        let Some(text) = index.metadata.get(key) else { continue };
        attributes.text("", key, text);
        if root == MODEL {
            attributes.text(root, key, text);
        }
    }
    if has_fitting_config(index, variables) {
        for key in [MODEL_CONFIG, TRAINING_CONFIG] {
            index.metadata.get(key).into_iter().for_each(|text| attributes.text("", key, text));
        }
    }
    attributes
}
