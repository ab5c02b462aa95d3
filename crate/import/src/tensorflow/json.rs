//! The graph of a TensorFlow.js model, which is a `GraphDef` in protobuf's JSON form.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use super::proto::{Attribute, AttributeEntry, DTYPES, Dimension, Graph, List, Node, Shape};

/// It has no values: every constant is among the weights. `None` if it is not such a graph.
pub fn graph(bytes: &[u8]) -> Option<Graph> {
    let document: Value = serde_json::from_slice(bytes).ok()?;
    let nodes = document["modelTopology"]["node"].as_array()?;
    Some(Graph { node: nodes.iter().map(node).collect::<Option<_>>()?, ..Graph::default() })
}

fn node(node: &Value) -> Option<Node> {
    let entry = |(key, value): (&String, &Value)| AttributeEntry { key: key.clone(), value: attribute(value) };
    Some(Node {
        name: node["name"].as_str()?.into(),
        op: node["op"].as_str()?.into(),
        input: each(&node["input"], |input| input.as_str().unwrap_or_default().into()),
        attr: node["attr"].as_object().into_iter().flatten().map(entry).collect(),
    })
}

fn attribute(value: &Value) -> Attribute {
    let list = |list: &Value| List {
        s: each(&list["s"], bytes),
        i: each(&list["i"], integer),
        r#type: each(&list["type"], dtype),
        shape: each(&list["shape"], shape),
    };
    Attribute {
        list: value.get("list").map(|items| Box::new(list(items))),
        s: bytes(&value["s"]),
        i: integer(&value["i"]),
        f: value["f"].as_f64().unwrap_or(0.0) as f32,
        b: value["b"] == true,
        r#type: dtype(&value["type"]),
        shape: value.get("shape").map(shape),
        ..Attribute::default()
    }
}

fn each<T>(list: &Value, item: fn(&Value) -> T) -> Vec<T> {
    list.as_array().into_iter().flatten().map(item).collect()
}

/// The first converters wrote a list of numbers.
fn bytes(value: &Value) -> Vec<u8> {
    match value.as_str() {
        Some(text) => BASE64_STANDARD.decode(text).unwrap_or_default(),
        None => each(value, |byte| integer(byte) as u8),
    }
}

/// A 64-bit integer is written as text.
fn integer(value: &Value) -> i64 {
    value.as_i64().or_else(|| value.as_str()?.parse().ok()).unwrap_or(0)
}

fn dtype(value: &Value) -> i32 {
    DTYPES.iter().find(|(_, name, _)| value == name).map_or(integer(value) as i32, |&(number, ..)| number)
}

fn shape(value: &Value) -> Shape {
    let dim = each(&value["dim"], |dimension| Dimension { size: integer(&dimension["size"]) });
    Shape { dim, unknown_rank: value["unknownRank"] == true }
}
