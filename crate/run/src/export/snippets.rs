//! Code that runs an ONNX export. Users' text enters it only as JSON strings, which both languages read.

use serde_json::json;
use weightroom_core::shapes::count;
use weightroom_graph::objective::Outputs;

use super::Ports;

impl Ports {
    fn names_its_answer(&self) -> bool {
        self.answers == Outputs::Classes && !self.outputs.is_empty()
    }

    fn batch_shape(&self) -> String {
        format!("{:?}", [&[1], &self.input[..]].concat())
    }
}

pub fn python(ports: &Ports, file_name: &str) -> String {
    let dtype = if ports.takes_tokens { "int64" } else { "float32" };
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
    lines.push(format!("x = np.zeros({}, np.{dtype})  # Put your examples here.", ports.batch_shape()));
    lines.push("outputs = session.run(None, {\"input\": x})[0]".into());
    if ports.names_its_answer() {
        lines.push("classes = np.array(json.loads(metadata[\"classes\"]))".into());
        lines.push("print(classes[outputs[..., : len(classes)].argmax(-1)])".into());
    } else {
        lines.push("print(outputs)".into());
    }
    lines.join("\n")
}

pub fn javascript(ports: &Ports, file_name: &str) -> String {
    let (dtype, array) = if ports.takes_tokens { ("int64", "BigInt64Array") } else { ("float32", "Float32Array") };
    let mut lines = vec![
        "import * as ort from \"onnxruntime-web\";".to_string(),
        String::new(),
        format!("const session = await ort.InferenceSession.create({});", json!(file_name)),
        format!("const x = new {array}({}); // Put your example here.", count(&ports.input)),
        format!(
            "const {{ output }} = await session.run({{ input: new ort.Tensor(\"{dtype}\", x, {}) }});",
            ports.batch_shape()
        ),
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
