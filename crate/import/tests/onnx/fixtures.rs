//! Files that PyTorch, TensorFlow and tf2onnx wrote.

use std::path::{Path, PathBuf};

use serde_json::json;
use weightroom_core::optimizer::{Optimizer, OptimizerName};
use weightroom_graph::objective::Loss;
use weightroom_import::{Choices, Described, describe};

use crate::{case, types};

pub const CASES: [&str; 18] = [
    "onnx-chain-opset-11",
    "onnx-activations-dynamo",
    "onnx-batch-norms-unfolded",
    "onnx-norms-opset-14",
    "onnx-resampling-opset-20",
    "onnx-shuffle-block-dynamo",
    "onnx-stacked-lstm-dynamo-unfolded",
    "onnx-encoder-decoder-opset-20",
    "onnx-tied-language-model-unfolded",
    "onnx-transformer-decoder-opset-20",
    "onnx-class-token-dynamo-23",
    "onnx-shared-weights-unfolded",
    "onnx-tf2onnx-keras-chain",
    "onnx-tf2onnx-keras-recurrent",
    "tf1-tutorial-old",
    "tf1-batch-norms",
    "frozen-image-to-image",
    "tfjs-keras-chain",
];

pub fn folder(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures/graphs").join(name)
}

fn described(name: &str) -> Described {
    case::described(&folder(name), &case::source_of(&folder(name))).unwrap()
}

#[test]
fn each_trains_as_it_did_in_its_framework() {
    let failure = |name: &&str| match case::check(&folder(name)).err()? {
        case::Failure::Refused(reason) | case::Failure::Wrong(reason) => Some(format!("{name}: {reason}")),
    };
    assert_eq!(Vec::from_iter(CASES.iter().filter_map(failure)), [""; 0]);
}

#[test]
fn large_variables_need_not_be_read() {
    for name in CASES {
        let mut source = case::source_of(&folder(name));
        source
            .variables
            .iter_mut()
            .filter(|variable| variable.values.len() > 40)
            .for_each(|large| large.values.clear());
        let unread = describe(&source, &Choices::default()).unwrap().unwrap();
        assert_eq!(unread.obstacles, [], "{name}");
        assert_eq!(unread.model.layers.last(), described(name).model.layers.last(), "{name}");
    }
}

#[test]
fn a_pytorch_chain_is_a_plain_chain() {
    let layers = json!([
        { "type": "conv2d", "name": "0", "filters": 4, "kernel": 3 },
        { "type": "relu" },
        { "type": "maxpool2d", "size": 2 },
        { "type": "flatten" },
        { "type": "dense", "name": "4", "units": 8 },
        { "type": "gelu" },
        { "type": "dense", "name": "6", "units": 3 },
    ]);
    assert_eq!(json!(described("onnx-chain-opset-11").model), json!({ "layers": layers, "input": [1, 8, 8] }));
}

#[test]
fn a_chain_with_its_channels_last_needs_no_permutes() {
    for name in ["onnx-tf2onnx-keras-chain", "tfjs-keras-chain"] {
        let described = described(name);
        assert_eq!(
            types(&described),
            "scale conv2d relu maxpool2d conv2d gelu flatten dense relu dense softmax",
            "{name}"
        );
        assert_eq!(json!(described.model.layers.last()), json!({ "type": "softmax" }));
        assert!(described.model.layers.iter().all(|layer| layer.inputs.is_none()));
        assert_eq!((described.model.input, described.model.channels_last), (Some(vec![3, 8, 8]), Some(true)));
    }
}

#[test]
fn a_meta_graph_gives_its_loss_and_optimizer_and_says_what_it_lacks() {
    let described = described("tf1-tutorial-old");
    assert_eq!(types(&described), "reshape conv2d relu maxpool2d flatten dense relu dropout dense");
    assert_eq!(described.model.loss, Some(Loss::CrossEntropy));
    assert_eq!(described.optimizer, Some(Optimizer::new(OptimizerName::Sgd, 0.05)));
    assert!(matches!(&described.warnings[..], [only] if only.contains("rate of dropout")), "{:?}", described.warnings);
}

#[test]
fn a_weight_that_is_used_twice_is_one_variable() {
    let model = described("onnx-tied-language-model-unfolded").model;
    assert_eq!(json!(model.layers.last().unwrap().tied), json!({ "weight": "embedding.weight" }));
    let model = described("onnx-shared-weights-unfolded").model;
    assert_eq!(model.layers.iter().filter(|layer| layer.shares.as_deref() == Some("twice")).count(), 1);
}
