//! Skims a file's graph for the names and the operators in it. The import crate, which loads later, reads it whole.

use std::collections::HashMap;

use serde_json::Value;
use weightroom_core::keras::MODEL_CONFIG;
use weightroom_core::{Result, metadata};

use crate::bytes::{Cursor, Files};
use crate::containers::json;
use crate::containers::protobuf::Field;
use crate::description::{Description, DescriptionKind};
use crate::index::{Index, Variable};

/// Where a protobuf graph has its nodes, and a node the names of variables and its operator.
struct Schema {
    nodes: &'static [u64],
    name: u64,
    operator: u64,
}

/// `ModelProto.graph.node`, with `input` and `op_type`.
const ONNX: Schema = Schema { nodes: &[7, 1], name: 1, operator: 4 };
/// `GraphDef.node`, with `name` and `op`.
const GRAPH_DEF: Schema = Schema { nodes: &[1], name: 1, operator: 2 };
/// The same within `MetaGraphDef.graph_def`.
const META_GRAPH: Schema = Schema { nodes: &[2, 1], ..GRAPH_DEF };

#[derive(Default)]
pub struct Graph {
    /// Follows "From", as in "the graph in model.onnx".
    pub source: String,
    /// In lower case.
    pub operators: Vec<String>,
    /// It may hold a loss and gradients after the model itself.
    has_training: bool,
    /// The place of each layer or variable that it names.
    places: HashMap<String, usize>,
}

/// Nothing if there is no graph, or if it cannot be read: the names are then all there is to go by.
pub fn read(files: &Files, index: &Index) -> Option<Graph> {
    for (key, source) in [(metadata::MODEL, "the layers saved with it"), (MODEL_CONFIG, "its Keras configuration")] {
        if let Some(document) = index.metadata.get(key) {
            let mut graph = Graph { source: source.into(), ..Graph::default() };
            graph.add_json(&json::parse(document.as_bytes()).ok()?);
            return Some(graph);
        }
    }
    index.descriptions.iter().find_map(|description| {
        let mut graph = Graph { source: format!("the graph in {}", description.name), ..Graph::default() };
        graph.has_training = description.kind == DescriptionKind::TensorflowMeta;
        match description.kind {
            DescriptionKind::Onnx => graph.add_protobuf(files, description, &ONNX).ok()?,
            DescriptionKind::TensorflowMeta => graph.add_protobuf(files, description, &META_GRAPH).ok()?,
            DescriptionKind::TensorflowGraph => graph.add_protobuf(files, description, &GRAPH_DEF).ok()?,
            DescriptionKind::TfjsGraph => graph.add_json(&json::parse(&description.read(files).ok()?).ok()?),
            _ => return None,
        }
        Some(graph)
    })
}

impl Graph {
    fn add_name(&mut self, name: &str) {
        let place = self.places.len();
        // A partitioned variable is in the graph only as its parts.
        self.places.entry(name.trim_end_matches("/part_0").into()).or_insert(place);
    }

    fn add_protobuf(&mut self, files: &Files, description: &Description, schema: &Schema) -> Result<()> {
        let data = &description.data;
        Field::whole(data).each_at(&mut Cursor::new(files, data), schema.nodes, &mut |cursor, node| {
            node.fields(cursor, &mut |cursor, field| {
                if field.number == schema.name {
                    self.add_name(&field.text(cursor)?);
                } else if field.number == schema.operator {
                    self.operators.push(field.text(cursor)?.to_ascii_lowercase());
                }
                Ok(())
            })
        })
    }

    /// Keras's layers, ours, or the nodes of a TensorFlow.js graph. All three are listed in running order.
    fn add_json(&mut self, value: &Value) {
        json::items(value).iter().for_each(|item| self.add_json(item));
        let Some(fields) = value.as_object() else { return };
        let operators = ["class_name", "activation", "type", "op"].iter().filter_map(|key| value[key].as_str());
        self.operators.extend(operators.map(str::to_ascii_lowercase));
        let names = match value["op"].is_string() {
            true => json::items(&value["input"]),
            false => std::slice::from_ref(&value["name"]),
        };
        names.iter().filter_map(Value::as_str).for_each(|name| self.add_name(name));
        fields.values().for_each(|field| self.add_json(field));
    }

    /// Whether a product follows a softmax, which is how attention looks when it is spelt out.
    pub fn has_inner_softmax(&self) -> bool {
        let mut following = self.operators.iter().skip_while(|operator| *operator != "softmax");
        !self.has_training && following.any(|operator| operator.contains("matmul"))
    }

    /// Whether a softmax comes after the last product.
    pub fn ends_in_softmax(&self) -> bool {
        let is_product = |operator: &&String| ["matmul", "gemm"].iter().any(|word| operator.contains(word));
        let mut last = self.operators.iter().rev().take_while(|operator| self.has_training || !is_product(operator));
        last.any(|operator| operator.contains("softmax"))
    }

    /// Where the graph names the variable, or else the innermost layer that it belongs to.
    pub fn place_of(&self, variable: &Variable) -> Option<usize> {
        let name = variable.name.as_str();
        let modules = name.rmatch_indices('.').map(|(end, _)| &name[..end]);
        let scopes = variable.label().rsplit('/').skip(1);
        let mut candidates = [name, variable.label()].into_iter().chain(modules).chain(scopes);
        candidates.find_map(|candidate| self.places.get(candidate).copied())
    }
}
