//! Files that describe their layers.

use serde_json::{Value, json};
use weightroom_core::model::{Layer, Normalize};
use weightroom_core::state::Source;
use weightroom_import::Basis;

use crate::planted::Planted;
use crate::{IMAGE, assert_refused, has_warning};

const STACK: &str = "conv:4:3:same:2 gelu bn:0.25 flatten dense:4";

fn layer(class: &str, config: Value) -> Value {
    json!({ "class_name": class, "config": config })
}

fn keras_layers() -> Vec<Value> {
    let conv = json!({
        "name": "l0", "filters": 4, "kernel_size": [3, 3], "strides": [2, 2], "padding": "same", "activation": "gelu",
        "trainable": false,
    });
    vec![
        layer("InputLayer", json!({ "batch_shape": [null, 6, 6, 3] })),
        layer("Rescaling", json!({ "scale": 1.0 / 127.5, "offset": -1 })),
        layer("Conv2D", conv),
        layer("BatchNormalization", json!({ "name": "l2", "axis": -1, "epsilon": 0.25, "momentum": 0.9 })),
        layer("Flatten", json!({})),
        layer("Dense", json!({ "name": "l4", "units": 4, "activation": "softmax" })),
    ]
}

fn planted() -> Planted {
    Planted::scaled(IMAGE, STACK, Some(Normalize { mean: vec![0.5], std: vec![0.5] }))
}

fn keras(planted: &Planted, layers: Vec<Value>) -> Source {
    let config = layer("Sequential", json!({ "layers": layers })).to_string();
    Source { format: "keras".into(), metadata: [("model_config".into(), config)].into(), ..planted.scoped() }
}

#[test]
fn a_keras_config_gives_every_setting() {
    let planted = planted();
    let imported = planted.assert_recovered(&keras(&planted, keras_layers()));
    assert_eq!(imported.report.basis, Basis::Config);
    assert_eq!(
        imported.model.layers[2],
        Layer::Batchnorm { name: "l2".into(), epsilon: Some(0.25), momentum: Some(0.1) }
    );
    assert_eq!(imported.frozen, ["l0"]);
}

#[test]
fn a_layer_in_the_way_is_named() {
    let planted = planted();
    let obstacles = [
        ("LSTM", json!({}), "LSTM"),
        ("Add", json!({}), "residual"),
        ("LeakyReLU", json!({}), "LeakyReLU"),
        ("ReLU", json!({ "max_value": 6 }), "maximum"),
        ("Activation", json!({ "activation": "swish" }), "swish"),
        ("Softmax", json!({}), "not at the end"),
        ("MaxPooling2D", json!({ "pool_size": [2, 1] }), "not square"),
        ("Conv2D", json!({ "dilation_rate": [2, 2] }), "dilated"),
    ];
    for (class, mut config, fault) in obstacles {
        config["name"] = "culprit".into();
        let mut layers = keras_layers();
        layers.insert(4, layer(class, config));
        assert_refused(planted.import(&keras(&planted, layers)), "unsupported-model", &["\"culprit\"", fault]);
    }
}

#[test]
fn the_layers_that_a_weights_file_lists_are_checked() {
    let planted = Planted::new(&[5], "dense:4");
    let listing = |layer: &str| {
        let layers = json!(["layers/dense", layer]).to_string();
        planted.import(&Source { metadata: [("keras_layers".into(), layers)].into(), ..planted.scoped() })
    };
    assert_refused(listing("layers/add_2"), "unsupported-model", &["\"layers/add_2\"", "residual"]);
    assert_refused(listing("leaky_re_lu"), "unsupported-model", &["\"leaky_re_lu\"", "LeakyReLU"]);
    assert!(listing("layers/average_pooling2d").is_ok());
}

#[test]
fn what_is_left_out_is_said() {
    let planted = planted();
    let mut layers = keras_layers();
    layers[2]["config"]["kernel_regularizer"] = layer("L2", json!({}));
    layers.insert(1, layer("RandomFlip", json!({ "name": "flip" })));
    let imported = planted.assert_recovered(&keras(&planted, layers));
    assert!(has_warning(&imported, "\"flip\"") && has_warning(&imported, "regularizer"));
}

#[test]
fn data_of_another_shape_is_refused() {
    let source = keras(&planted(), keras_layers());
    let other = Planted::new(&[1, 6, 6], STACK);
    assert_refused(other.import(&source), "data-mismatch", &["3x6x6", "1x6x6"]);
}

#[test]
fn a_pickled_sequential_gives_its_layers() {
    let planted = Planted::new(&[5], "dense:6 gelu dense:4");
    let module = |name, class, attributes| json!({ "name": name, "class": format!("torch.nn.{class}"), "attributes": attributes });
    let modules = json!([
        module("", "Sequential", json!({})),
        module("l0", "Linear", json!({ "out_features": 6 })),
        module("l1", "GELU", json!({})),
        module("l2", "Linear", json!({ "out_features": 4 })),
    ]);
    let source = Source { metadata: [("torch_modules".into(), modules.to_string())].into(), ..planted.pytorch() };
    assert_eq!(planted.assert_recovered(&source).report.basis, Basis::Config);
}
