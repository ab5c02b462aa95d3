//! Pickled PyTorch modules.

use serde_json::{Value, json};
use weightroom_core::state::Source;
use weightroom_import::{Choices, describe};

use crate::{assert_obstacles, described, layers_of, source_of, with_input};

fn sequential(modules: &[(&str, Value)], variables: &[(&str, &[usize])]) -> Source {
    let mut all = vec![json!({ "name": "", "class": "torch.nn.modules.container.Sequential" })];
    for (position, (class, attributes)) in modules.iter().enumerate() {
        let class = if class.contains('.') { class.to_string() } else { format!("torch.nn.modules.{class}") };
        all.push(json!({ "name": position.to_string(), "class": class, "attributes": attributes }));
    }
    Source { metadata: [("torch_modules".into(), json!(all).to_string())].into(), ..source_of(variables) }
}

#[test]
fn a_first_dense_layer_gives_the_input() {
    let modules = [("Linear", json!({ "in_features": 12, "out_features": 4 })), ("LogSoftmax", json!({ "dim": 1 }))];
    let source = sequential(&modules, &[("0.weight", &[4, 12])]);
    let flat = described(&source);
    assert_eq!(
        layers_of(&flat),
        json!([{ "type": "dense", "name": "0", "units": 4, "bias": false }, { "type": "logsoftmax" }])
    );
    assert_eq!(flat.model.input, Some(vec![12]));
    assert_eq!(layers_of(&with_input(&source, &[3, 2, 2]))[0], json!({ "type": "flatten" }));
    assert_eq!(with_input(&source, &[7]).model.input, Some(vec![12]));
}

#[test]
fn options_are_applied() {
    let modules = [
        ("BatchNorm2d", json!({ "eps": 0.001, "momentum": null })),
        ("Dropout2d", json!({ "p": 0.25 })),
        ("AvgPool2d", json!({ "kernel_size": 2, "stride": 2, "padding": 0, "divisor_override": 1 })),
        ("AdaptiveAvgPool2d", json!({ "output_size": [1, 1] })),
    ];
    let source = sequential(&modules, &[("0.running_mean", &[3]), ("0.running_var", &[3])]);
    let expected = json!([
        { "type": "batchnorm", "name": "0", "epsilon": 0.001, "cumulative": true, "scale": false, "bias": false },
        { "type": "dropout", "rate": 0.25, "shared": [1, 2] },
        { "type": "avgpool2d", "size": 2 },
        { "type": "scale", "factor": 4.0 },
        { "type": "avgpool2d", "size": 3 },
    ]);
    assert_eq!(layers_of(&with_input(&source, &[3, 6, 6])), expected);
    assert_eq!(described(&source).model.input, None);
}

#[test]
fn every_obstacle_is_named_at_once() {
    let modules = [("Conv3d", json!({})), ("ReLU", json!({})), ("Upsample", json!({ "mode": "bicubic" }))];
    assert_obstacles(&described(&sequential(&modules, &[])), &[("0", "Conv3d"), ("2", "bicubic")]);
}

#[test]
fn a_class_of_the_user_s_own_leaves_the_order_open() {
    let source = sequential(&[("__main__.Block", json!({})), ("ReLU", json!({}))], &[]);
    assert!(describe(&source, &Choices::default()).unwrap().is_none());
}
