//! Graphs as the page draws them, whether they can be trained or not.

use weightroom_import::drawing::{Drawing, draw};

use crate::files::open_fixture;
use crate::source_of;

/// Each layer's words, what it reads, and its variables.
fn lines(drawing: &Drawing) -> Vec<String> {
    let layers = drawing.outline.lines.iter().zip(&drawing.layers);
    layers
        .map(|(line, layer)| format!("{} {:?} {}", line.words, line.sources, layer.variables.join(" ")).trim().into())
        .collect()
}

fn drawn(folder: &str) -> Drawing {
    draw(&open_fixture(folder), None).unwrap()
}

#[test]
fn a_model_that_trains_is_drawn_as_its_layers_with_the_sources_variables() {
    let source = open_fixture("checkpoints/tf1-estimator-folder");
    let drawing = draw(&source, None).unwrap();
    let mut variables: Vec<&String> = drawing.layers.iter().flat_map(|layer| &layer.variables).collect();
    variables.sort();
    let weights = || source.variables.iter().filter(|variable| variable.role == "weight");
    assert_eq!(variables, weights().map(|weight| &weight.name).collect::<Vec<_>>());
    let parameters: u64 = drawing.layers.iter().map(|layer| layer.parameters).sum();
    assert_eq!(parameters as usize, weights().map(|weight| weight.values.len()).sum::<usize>());
    assert!(drawing.model.input.is_some());
}

#[test]
fn an_unknown_operator_is_drawn_and_arithmetic_on_shapes_and_weights_is_not() {
    let drawing = drawn("untrainable/onnx-unknown-operator");
    let expected =
        ["Conv [-1] stem.weight", "Mystery [0, -1]", "Add [0, 1]", "Reshape [2]", "Gemm [3] head.weight head.bias"];
    assert_eq!(lines(&drawing), expected);
    assert_eq!(drawing.model.layers[4].name(), Some("head"));
    assert_eq!((drawing.layers[4].parameters, drawing.model.input), (10, None));
}

#[test]
fn operators_fall_into_the_blocks_of_the_modules_that_they_came_from() {
    let blocks = drawn("graphs/onnx-transformer-decoder-opset-20").outline.blocks;
    assert_eq!(blocks.iter().map(|block| &block.title).collect::<Vec<_>>(), ["encoder", "decoder", "fc"]);
}

#[test]
fn a_tensorflow_graph_is_drawn_without_its_loss_and_optimizer() {
    assert_eq!(lines(&drawn("untrainable/tf1-conv3d")), ["Conv3D [-1] stem", "Reshape [0]", "MatMul [1] head"]);
}

#[test]
fn a_keras_model_with_two_inputs_is_drawn() {
    let expected = [
        "Conv3D [-1] layers/conv3d/vars/0 layers/conv3d/vars/1",
        "Flatten [0]",
        "Concatenate [1, -1]",
        "Dense [2] layers/dense/vars/0 layers/dense/vars/1",
    ];
    assert_eq!(lines(&drawn("untrainable/keras-two-inputs")), expected);
}

#[test]
fn a_pickled_sequential_is_drawn_with_a_class_of_the_users_as_one_step() {
    let mut source = source_of("pytorch", &[("0.weight", &[2, 3]), ("1.inner.weight", &[2, 2])]);
    let classes = [
        ("", "torch.nn.modules.container.Sequential"),
        ("0", "torch.nn.modules.linear.Linear"),
        ("1", "__main__.Gate"),
        ("1.inner", "torch.nn.modules.linear.Linear"),
    ];
    let modules = classes.map(|(name, class)| serde_json::json!({ "name": name, "class": class }));
    source.metadata.insert("torch_modules".into(), serde_json::to_string(&modules).unwrap());
    assert_eq!(lines(&draw(&source, None).unwrap()), ["Linear [-1] 0.weight", "Gate [0] 1.inner.weight"]);
}

#[test]
fn bare_weights_have_no_graph() {
    assert_eq!(draw(&source_of("safetensors", &[("fc.weight", &[2, 3])]), None).unwrap_err().code, "no-graph");
}
