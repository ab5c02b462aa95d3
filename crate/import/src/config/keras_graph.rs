//! Lists the layers of a Keras or TensorFlow.js model in order, and refuses one that branches.

use std::collections::BTreeMap;

use serde_json::Value;
use weightroom_core::{Error, Result};

use crate::in_the_way;
use crate::names::without_counter;

const MERGES: [&str; 8] = ["Add", "Subtract", "Multiply", "Average", "Maximum", "Minimum", "Concatenate", "Dot"];
const WEIGHTLESS_OBSTACLES: [&str; 6] = ["LeakyReLU", "ELU", "UpSampling2D", "Cropping2D", "Resizing", "Permute"];

pub struct Node<'a> {
    pub class: &'a str,
    pub name: &'a str,
    pub settings: &'a Value,
    /// Keras 3 keeps the input's shape here.
    pub build: &'a Value,
    /// Where Keras 3 stores its variables, such as `layers/dense_1`.
    pub path: String,
    pub trainable: bool,
}

impl<'a> Node<'a> {
    fn new(layer: &'a Value, path: String, trainable: bool) -> Self {
        let (settings, class) = (&layer["config"], layer["class_name"].as_str().unwrap_or("an unknown layer"));
        let name = settings["name"].as_str().or(layer["name"].as_str()).unwrap_or(class);
        Self {
            class,
            name,
            settings,
            build: &layer["build_config"],
            path,
            trainable: trainable && settings["trainable"] != false,
        }
    }

    /// The oldest Sequential configs are the list itself.
    fn layers(&self) -> Option<&'a Vec<Value>> {
        self.settings["layers"].as_array().or(self.settings.as_array())
    }
}

/// `None` for a subclassed model, whose config lists no layers.
pub fn nodes(model: &Value) -> Result<Option<Vec<Node<'_>>>> {
    let root = Node::new(model.get("model_config").unwrap_or(model), String::new(), true);
    let mut nodes = Vec::new();
    root.layers().map(|_| add_layers(&root, &mut nodes).map(|()| nodes)).transpose()
}

/// A file of weights alone still lists its layers, under their classes or default names: `layers/add_1`.
pub fn check_listed(layers: &Value) -> Result<()> {
    for name in layers.as_array().into_iter().flatten().filter_map(Value::as_str) {
        let stem = without_counter(name.rsplit('/').next().unwrap_or_default());
        let is_it = |class: &&str| snake_case(class) == stem;
        if let Some(class) = MERGES.into_iter().find(is_it) {
            return Err(joins_branches(name, class));
        }
        if let Some(class) = WEIGHTLESS_OBSTACLES.into_iter().find(is_it) {
            return Err(in_the_way(name, &format!("is a layer of type {class}")));
        }
    }
    Ok(())
}

fn joins_branches(name: &str, class: &str) -> Error {
    in_the_way(name, &format!("({class}) joins two branches, as a residual connection does"))
}

fn add_layers<'a>(model: &Node<'a>, nodes: &mut Vec<Node<'a>>) -> Result<()> {
    let layers = model.layers().map_or(&[][..], Vec::as_slice);
    if let Some(merge) =
        layers.iter().map(|layer| Node::new(layer, String::new(), true)).find(|node| MERGES.contains(&node.class))
    {
        return Err(joins_branches(merge.name, merge.class));
    }
    let mut counts: BTreeMap<String, usize> = BTreeMap::new();
    let mut previous = None;
    for layer in layers {
        let mut node = Node::new(layer, String::new(), model.trainable);
        let class = snake_case(node.class);
        let count = counts.entry(class.clone()).or_default();
        let folder = if model.path.is_empty() { String::new() } else { format!("{}/", model.path) };
        node.path =
            if *count == 0 { format!("{folder}layers/{class}") } else { format!("{folder}layers/{class}_{count}") };
        *count += 1;

        if let Some(calls) = layer.get("inbound_nodes") {
            let mut sources = Vec::new();
            add_sources(calls, &mut sources);
            if sources != Vec::from_iter(previous) {
                return Err(in_the_way(node.name, "is used twice, or starts a second branch or input"));
            }
        }
        previous = Some(node.name);
        match node.layers() {
            Some(_) => add_layers(&node, nodes)?,
            None => nodes.push(node),
        }
    }
    let mut outputs = Vec::new();
    add_sources(&model.settings["output_layers"], &mut outputs);
    match outputs[..] {
        [first, _, ..] => Err(in_the_way(first, "is one of several outputs")),
        _ => Ok(()),
    }
}

/// Every version refers to a tensor as [layer, call, output, ...], at some depth.
fn add_sources<'a>(value: &'a Value, sources: &mut Vec<&'a str>) {
    match value {
        Value::Array(items) => match &items[..] {
            [Value::String(layer), Value::Number(_), Value::Number(_), ..] => sources.push(layer),
            _ => items.iter().for_each(|item| add_sources(item, sources)),
        },
        Value::Object(fields) => fields.values().for_each(|field| add_sources(field, sources)),
        _ => {}
    }
}

/// As Keras does it: `Conv2D` is `conv2d`, and `BatchNormalization` is `batch_normalization`.
fn snake_case(class: &str) -> String {
    let mut name = String::new();
    for (letter, before) in class.chars().zip(" ".chars().chain(class.chars())) {
        name.extend((letter.is_ascii_uppercase() && before.is_ascii_lowercase()).then_some('_'));
        name.push(letter.to_ascii_lowercase());
    }
    name
}
