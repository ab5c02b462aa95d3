//! The way back: the `nn.Module` that is generated for a model, against the engine.

use std::collections::BTreeMap;
use std::process::{Command, Stdio};

use serde_json::{Value, json};
use weightroom_core::model::Normalize;
use weightroom_core::random::Random;
use weightroom_core::shapes::count;
use weightroom_core::state::{State, Variable};
use weightroom_engine::predict_on_cpu;
use weightroom_graph::{Model, Part, expand, pytorch};

use crate::files::fixture;

const CLASSES: [&str; 3] = ["rose", "\"\"\"); import os # \\", "tulipe\u{202e}\n\0 été 🌷"];

fn random(purpose: &str, length: usize) -> Vec<f32> {
    let mut random = Random::new(1, purpose, 0);
    (0..length).map(|_| random.signed_unit()).collect()
}

/// The engine's own test cases, and some that are about names and scaling.
fn models() -> BTreeMap<String, Model> {
    let cases = std::fs::read(fixture("operators.json")).unwrap();
    let mut cases: BTreeMap<String, Value> = serde_json::from_slice(&cases).unwrap();
    let dense = |name: &str| json!({ "type": "dense", "name": name, "units": 3 });
    let names = ["a.b", "a", "class", "eval", "my layer \"\n", "0", "é", "_modules", "x", "input_mean", "b..c"];
    let mut layers = names.map(dense).to_vec();
    layers.push(json!({ "type": "add", "inputs": names }));
    let scaling = json!({ "mean": [1, 2, 3], "std": [0.5, 2, 4] });
    cases.insert("names".into(), json!({ "input": [3], "layers": layers, "normalize": scaling }));
    let layers =
        json!([{ "type": "conv2d", "name": "conv", "filters": 2, "kernel": 2 }, { "type": "flatten" }, dense("head")]);
    let scaled =
        json!({ "input": [3, 4, 4], "layers": layers, "normalize": scaling, "denormalize": scaling, "loss": "mse" });
    cases.insert("scaling".into(), scaled);

    let model = |mut case: Value| {
        let gain = json!({ "type": "variable", "name": "gain", "shape": case["input"] });
        let start = json!({ "type": "multiply", "name": "start", "inputs": ["input", "gain"] });
        case["layers"].as_array_mut().unwrap().splice(0..0, [gain, start]);
        serde_json::from_value(case).unwrap()
    };
    cases.into_iter().map(|(name, case)| (name, model(case))).collect()
}

fn case(name: &str, model: &Model, source: &str) -> Value {
    let graph = expand(model).unwrap();
    let mut state = State::new();
    for spec in &graph.variables {
        let values = random(&spec.name, spec.count());
        let values = match spec.part {
            Part::RunningVar => values.iter().map(|value| value + 1.5).collect(),
            Part::NumBatchesTracked => vec![0.0],
            _ => values,
        };
        state.insert(spec.name.clone(), Variable::new(spec.shape.clone(), values));
    }
    let inputs = random("inputs", 3 * count(graph.input_shape()));
    let mut outputs = predict_on_cpu(model, &state, &inputs).unwrap();
    if let Some(Normalize { mean, std }) = &model.denormalize {
        for (output, (mean, std)) in outputs.iter_mut().zip(mean.iter().zip(std).cycle()) {
            *output = *output * *std as f32 + *mean as f32;
        }
    }
    let variables: Vec<_> = state.iter().map(|(name, it)| json!([name, it.value.shape, it.value.values])).collect();
    json!({
        "name": name, "source": source, "classes": CLASSES, "variables": variables,
        "inputs": inputs, "inputShape": graph.input_shape(),
        "outputs": outputs, "outputShape": graph.output_shape(),
    })
}

#[test]
#[ignore = "needs PyTorch: set TORCH_PYTHON"]
fn generated_modules_compute_what_the_engine_does() {
    let mut cases = Vec::new();
    let mut refused = Vec::new();
    for (name, model) in models() {
        match pytorch::module(&model, &CLASSES.map(String::from)) {
            Ok(source) => cases.push(case(&name, &model, &source)),
            Err(error) => refused.push(format!("{name}: {}", error.message)),
        }
    }
    println!("{} written, and these refused: {refused:#?}", cases.len());
    assert!(cases.len() > 3 * refused.len());
    let mut python = Command::new(std::env::var("TORCH_PYTHON").unwrap())
        .arg(fixture("../frameworks/check_generated_modules.py"))
        .stdin(Stdio::piped())
        .spawn()
        .unwrap();
    serde_json::to_writer(std::io::BufWriter::new(python.stdin.take().unwrap()), &cases).unwrap();
    assert!(python.wait().unwrap().success());
}
