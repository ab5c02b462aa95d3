//! Code that runs an ONNX export. Users' text enters it only as JSON strings, which both languages read.

use serde_json::json;
use weightroom_core::shapes::count;
use weightroom_graph::objective::Outputs;

use super::Ports;

#[derive(Clone, Copy)]
pub enum Element {
    Float32,
    Float64,
    Uint8,
    Int32,
    Int64,
}

impl Element {
    /// The name that NumPy and ONNX Runtime Web share, and JavaScript's array.
    fn names(self) -> (&'static str, &'static str) {
        match self {
            Self::Float32 => ("float32", "Float32Array"),
            Self::Float64 => ("float64", "Float64Array"),
            Self::Uint8 => ("uint8", "Uint8Array"),
            Self::Int32 => ("int32", "Int32Array"),
            Self::Int64 => ("int64", "BigInt64Array"),
        }
    }
}

/// How a file's graph is called.
pub struct Signature {
    pub input: String,
    pub element: Element,
    /// Of a batch.
    pub shape: Vec<usize>,
    pub output: String,
}

impl Ports {
    fn names_its_answer(&self) -> bool {
        self.answers == Outputs::Classes && !self.outputs.is_empty()
    }
}

pub fn python(ports: &Ports, signature: &Signature, file_name: &str) -> String {
    let (dtype, _) = signature.element.names();
    let mut lines = vec![
        "import json".to_string(),
        "import numpy as np".into(),
        "import onnxruntime".into(),
        String::new(),
        format!("session = onnxruntime.InferenceSession({})", json!(file_name)),
        "metadata = session.get_modelmeta().custom_metadata_map".into(),
    ];
    if !ports.features.is_empty() {
        lines.push("print(json.loads(metadata[\"features\"]))  # The inputs, in order.".into());
    }
    lines.push(format!("x = np.zeros({:?}, np.{dtype})  # Put your examples here.", signature.shape));
    lines.push(format!("outputs = session.run(None, {{{}: x}})[0]", json!(signature.input)));
    if ports.names_its_answer() {
        lines.push("classes = np.array(json.loads(metadata[\"classes\"]))".into());
        lines.push("print(classes[outputs[..., : len(classes)].argmax(-1)])".into());
    } else {
        lines.push("print(outputs)".into());
    }
    lines.join("\n")
}

pub fn javascript(ports: &Ports, signature: &Signature, file_name: &str) -> String {
    let (dtype, array) = signature.element.names();
    let mut lines = vec![
        "import * as ort from \"onnxruntime-web\";".to_string(),
        String::new(),
        format!("const session = await ort.InferenceSession.create({});", json!(file_name)),
        format!("const x = new {array}({}); // Put your example here.", count(&signature.shape)),
        format!(
            "const feeds = {{ {}: new ort.Tensor(\"{dtype}\", x, {:?}) }};",
            json!(signature.input),
            signature.shape
        ),
        format!("const output = (await session.run(feeds))[{}];", json!(signature.output)),
    ];
    if ports.names_its_answer() {
        lines.push(format!("const classes = {};", json!(ports.outputs)));
        lines.push("const scores = output.data.slice(0, classes.length);".into());
        lines.push("console.log(classes[scores.indexOf(Math.max(...scores))]);".into());
    } else {
        lines.push("console.log(output.data);".into());
    }
    lines.join("\n")
}
