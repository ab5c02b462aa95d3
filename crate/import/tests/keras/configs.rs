//! What a Keras config becomes, and what is said about the rest of it.

use serde_json::{Value, json};
use weightroom_core::model::Normalize;
use weightroom_core::state::Source;
use weightroom_graph::expand;
use weightroom_graph::objective::Loss;
use weightroom_import::view::{Move, View};
use weightroom_import::{Choices, Fill, describe};

use crate::files::{fixture, open};
use crate::{assert_obstacles, assert_warns, described, layers_of, source_of, with_input};

const CHAIN_VARIABLES: [(&str, &[usize]); 8] = [
    ("conv/kernel", &[3, 3, 3, 4]),
    ("conv/bias", &[4]),
    ("norm/gamma", &[4]),
    ("norm/beta", &[4]),
    ("norm/moving_mean", &[4]),
    ("norm/moving_variance", &[4]),
    ("head/kernel", &[36, 5]),
    ("head/bias", &[5]),
];

fn layer(class: &str, name: &str, mut config: Value) -> Value {
    config["name"] = name.into();
    json!({ "class_name": class, "config": config })
}

fn input(shape: Value) -> Value {
    layer("InputLayer", "in", json!({ "batch_shape": shape }))
}

fn chain() -> Vec<Value> {
    let conv =
        json!({ "filters": 4, "kernel_size": [3, 3], "strides": [2, 2], "activation": "gelu", "trainable": false });
    vec![
        input(json!([null, 6, 6, 3])),
        layer("Rescaling", "scale", json!({ "scale": 0.5, "offset": -1 })),
        layer("ZeroPadding2D", "pad", json!({ "padding": [[1, 1], [1, 1]] })),
        layer("Conv2D", "conv", conv),
        layer("BatchNormalization", "norm", json!({ "axis": -1, "epsilon": 0.25, "momentum": 0.9 })),
        layer("Flatten", "flatten", json!({})),
        layer("Dense", "head", json!({ "units": 5, "activation": "softmax" })),
    ]
}

fn with_config(config: Value, variables: &[(&str, &[usize])]) -> Source {
    Source { metadata: [("model_config".into(), config.to_string())].into(), ..source_of(variables) }
}

fn sequential(layers: Vec<Value>, variables: &[(&str, &[usize])]) -> Source {
    with_config(layer("Sequential", "model", json!({ "layers": layers })), variables)
}

fn called(mut layer: Value, sources: &[&str]) -> Value {
    let tensors: Vec<Value> = sources.iter().map(|source| json!([source, 0, 0, {}])).collect();
    layer["inbound_nodes"] = json!([tensors]);
    layer
}

fn functional(layers: Vec<Value>, inputs: &[&str], outputs: &[&str]) -> Value {
    let ends = |names: &[&str]| -> Vec<Value> { names.iter().map(|name| json!([name, 0, 0])).collect() };
    layer(
        "Functional",
        "model",
        json!({ "layers": layers, "input_layers": ends(inputs), "output_layers": ends(outputs) }),
    )
}

#[test]
fn a_chain_reads_as_a_person_would_write_it() {
    let chain = described(&sequential(chain(), &CHAIN_VARIABLES));
    let expected = json!([
        { "type": "conv2d", "name": "conv", "filters": 4, "kernel": 3, "stride": 2, "padding": 1 },
        { "type": "gelu" },
        { "type": "batchnorm", "name": "norm", "epsilon": 0.25, "momentum": 0.1, "biased": true },
        { "type": "flatten" },
        { "type": "dense", "name": "head", "units": 5 },
        { "type": "softmax" },
    ]);
    assert_eq!(layers_of(&chain), expected);
    assert_eq!((chain.model.input, chain.model.channels_last), (Some(vec![3, 6, 6]), Some(true)));
    assert_eq!(chain.model.normalize, Some(Normalize { mean: vec![2.0], std: vec![2.0] }));
    assert_eq!(chain.frozen, ["conv"]);
    assert_eq!(chain.warnings, [""; 0]);
    let moves = vec![Move::Reshape(vec![3, 3, 4, 5]), Move::Permute(vec![3, 2, 0, 1]), Move::Reshape(vec![5, 36])];
    assert_eq!(chain.fills["head.weight"], Fill::Source { variable: 6, view: View(moves) });
}

#[test]
fn a_model_that_begins_by_reshaping_takes_images_as_they_are() {
    let layers = vec![
        input(json!([null, 16])),
        layer("Reshape", "image", json!({ "target_shape": [4, 4, 1] })),
        layer("GlobalMaxPooling2D", "pool", json!({})),
    ];
    let source = sequential(layers, &[]);
    assert_eq!(layers_of(&described(&source))[0], json!({ "type": "reshape", "shape": [1, 4, 4] }));
    let for_images = with_input(&source, &[1, 4, 4]);
    assert_eq!(layers_of(&for_images), json!([{ "type": "maxpool2d", "size": 4 }, { "type": "flatten" }]));
    assert_eq!(for_images.model.input, Some(vec![1, 4, 4]));
}

#[test]
fn the_data_settles_open_lengths_and_no_others() {
    let pool = |class: &str, shape: Value| sequential(vec![input(shape), layer(class, "pool", json!({}))], &[]);
    let series = pool("GlobalAveragePooling1D", json!([null, null, 3]));
    assert_eq!(described(&series).model.input, None);
    assert_eq!(with_input(&series, &[9, 5]).model.input, Some(vec![9, 3]));
    let images = pool("GlobalAveragePooling2D", json!([null, null, null, 3]));
    assert!(described(&images).takes_any_size);
    assert_eq!(with_input(&images, &[3, 8, 9]).model.input, Some(vec![3, 8, 9]));
}

#[test]
fn every_obstacle_is_named_at_once() {
    let mut layers = chain();
    let mut custom = layer("Dense", "mine", json!({}));
    custom["module"] = "my_layers".into();
    let culprits = [
        layer("Activation", "sparse", json!({ "activation": "sparsemax" })),
        layer("Conv3D", "volume", json!({})),
        layer("LSTM", "memory", json!({ "time_major": true })),
        layer("TFOpLambda", "sort", json!({ "function": "sort" })),
        custom,
    ];
    layers.splice(5..5, culprits);
    let expected = [
        ("sparse", "sparsemax"),
        ("volume", "Conv3D"),
        ("memory", "time_major"),
        ("sort", "operator sort"),
        ("mine", "code is not in the file"),
    ];
    assert_obstacles(&described(&sequential(layers, &CHAIN_VARIABLES)), &expected);
}

#[test]
fn what_is_left_out_is_said() {
    let mut layers = chain();
    layers[3]["config"]["kernel_regularizer"] = layer("L2", "l2", json!({}));
    layers[4]["config"]["an_option_of_next_year"] = 3.into();
    layers[6]["config"]["kernel_regularizer"] = layer("L2", "l2", json!({}));
    layers[6]["config"]["dtype"] = "mixed_float16".into();
    layers.insert(1, layer("RandomFlip", "flip", json!({ "mode": "horizontal" })));
    let described = described(&sequential(layers, &CHAIN_VARIABLES));
    let both = "\"conv\" has the option kernel_regularizer, which is not applied here. The same goes for \"head\".";
    assert_warns(&described, &["\"flip\" (RandomFlip)", both, "an_option_of_next_year", "mixed_float16"]);
    assert_eq!(described.warnings.len(), 4);
    assert!(described.model.normalize.is_some());
}

#[test]
fn dropout_keeps_its_shape_and_a_recurrent_layer_says_what_it_lacks() {
    let options = json!({
        "units": 2, "use_bias": false, "kernel_initializer": "ones",
        "dropout": 0.25, "recurrent_dropout": 0.5, "stateful": true,
    });
    let layers = vec![
        input(json!([null, 5, 3])),
        layer("SpatialDropout1D", "drop", json!({ "rate": 0.5 })),
        layer("SimpleRNN", "rnn", options),
    ];
    let described =
        described(&sequential(layers, &[("rnn/cell/kernel", &[3, 2]), ("rnn/cell/recurrent_kernel", &[2, 2])]));
    let expected = json!([
        { "type": "dropout", "rate": 0.5, "shared": [0] },
        { "type": "dropout", "rate": 0.25, "shared": [0] },
        { "type": "rnn", "name": "rnn", "units": 2, "bias": false },
    ]);
    assert_eq!(layers_of(&described), expected);
    assert_warns(&described, &["recurrent_dropout", "stateful"]);
}

#[test]
fn a_lambda_needs_a_stand_in() {
    let mut layers = chain();
    layers[1] = layer("Lambda", "lambda_1", json!({ "function": ["4wEAAAA=", null, null], "function_type": "lambda" }));
    let source = sequential(layers, &CHAIN_VARIABLES);
    assert_obstacles(&described(&source), &[("lambda_1", "never run")]);
    assert_eq!(described(&source).needs_stand_in, ["lambda_1"]);

    let choices = Choices { stand_ins: [("lambda_1".into(), [0.5, -1.0])].into(), ..Choices::default() };
    let settled = describe(&source, &choices).unwrap().unwrap();
    assert_eq!(settled.model, described(&sequential(chain(), &CHAIN_VARIABLES)).model);
    assert_eq!(settled.warnings, ["\"lambda_1\" is taken to multiply by 0.5 and add -1, as you said."]);
}

#[test]
fn a_scaling_of_one_branch_stays_in_it() {
    let layers = vec![
        input(json!([null, 4])),
        called(layer("Rescaling", "half", json!({ "scale": 0.5 })), &["in"]),
        called(layer("Add", "sum", json!({})), &["half", "in"]),
    ];
    let described = described(&with_config(functional(layers, &["in"], &["sum"]), &[]));
    let expected = json!([
        { "type": "scale", "name": "half", "factor": 0.5 },
        { "type": "add", "name": "sum", "inputs": ["half", "input"] },
    ]);
    assert_eq!(layers_of(&described), expected);
    assert_eq!(described.model.normalize, None);
}

#[test]
fn only_the_chosen_output_counts() {
    let layers = vec![
        input(json!([null, 4])),
        layer("InputLayer", "extra", json!({ "batch_shape": [null, 4] })),
        called(layer("Add", "both", json!({})), &["in", "extra"]),
        called(layer("Dense", "price", json!({ "units": 1, "use_bias": false })), &["in"]),
    ];
    let mut source =
        with_config(functional(layers, &["in", "extra"], &["both", "price"]), &[("price/kernel", &[4, 1])]);
    source.metadata.insert("training_config".into(), json!({ "loss": { "both": "mse", "price": "mae" } }).to_string());
    assert_obstacles(&described(&source), &[("extra", "second input")]);
    assert_eq!(described(&source).outputs, ["both", "price"]);

    let choose = |output: &str| describe(&source, &Choices { output: Some(output.into()), ..Choices::default() });
    let price = choose("price").unwrap().unwrap();
    assert_eq!(layers_of(&price), json!([{ "type": "dense", "name": "price", "units": 1, "bias": false }]));
    assert_eq!(price.model.loss, Some(Loss::Mae));
    assert_warns(&price, &["Only \"price\""]);
    assert!(choose("cost").unwrap_err().message.contains("both, price"));
}

#[test]
fn the_loss_is_applied_or_named() {
    let object = |class: &str, config: Value| json!({ "class_name": class, "config": config });
    let cases = [
        (json!("sparse_categorical_crossentropy"), Some(Loss::CrossEntropy), None),
        (object("function", json!("mean_squared_error")), Some(Loss::Mse), None),
        (object("Huber", json!({ "delta": 1.0, "reduction": "auto" })), Some(Loss::Huber), None),
        (object("Huber", json!({ "delta": 2.5 })), Some(Loss::Huber), Some("delta = 2.5")),
        (
            object("CategoricalCrossentropy", json!({ "label_smoothing": 0.1 })),
            Some(Loss::CrossEntropy),
            Some("smoothing"),
        ),
        (json!("binary_crossentropy"), Some(Loss::CrossEntropy), Some("ends in a softmax")),
        (json!(["kl_divergence"]), None, Some("kl_divergence")),
    ];
    for (recorded, loss, warning) in cases {
        let mut source = sequential(chain(), &CHAIN_VARIABLES);
        source.metadata.insert("training_config".into(), json!({ "loss": recorded }).to_string());
        let described = described(&source);
        assert_eq!(
            (described.model.loss, described.warnings.len()),
            (loss, usize::from(warning.is_some())),
            "{recorded}"
        );
        assert_warns(&described, warning.as_slice());
    }
}

#[test]
fn variables_are_found_under_each_version_s_names() {
    let dense =
        |name: &str| layer("Dense", name, json!({ "units": 2, "use_bias": false, "kernel_initializer": "ones" }));
    let inner = layer("Sequential", "base", json!({ "layers": [dense("dense")] }));
    let spellings = [
        ["layers/sequential/layers/dense/vars/0", "layers/dense/vars/0"],
        [
            "_layer_checkpoint_dependencies\\sequential\\_layer_checkpoint_dependencies\\dense/vars/0",
            "_layer_checkpoint_dependencies/dense/vars/0",
        ],
        ["model_weights/base/dense/kernel:0", "model_weights/dense/dense/kernel:0"],
        ["base/dense_3/kernel:0", "dense/dense_4/kernel:0"],
        ["layer_with_weights-0/layer_with_weights-0/kernel", "layer_with_weights-1/kernel"],
    ];
    for [first, second] in spellings {
        let layers = vec![input(json!([null, 2])), inner.clone(), dense("dense")];
        let mut source = sequential(layers, &[(second, &[2, 2]), (first, &[2, 2])]);
        for variable in source.variables.iter_mut().filter(|variable| variable.name.starts_with("layer_with")) {
            variable.paths = vec![variable.name.clone()];
        }
        let described = described(&source);
        let specs = expand(&described.model).unwrap().variables;
        let position =
            |name: &String| if let Fill::Source { variable, .. } = described.fills[name] { variable } else { 9 };
        assert_eq!([position(&specs[0].name), position(&specs[1].name)], [1, 0], "{first}");
    }
}

#[test]
fn real_files_of_every_format_are_read_whole() {
    for case in ["keras3-archive", "keras2-full-h5", "tfjs-layers", "tfjs-layers-adam", "mnist-keras-cnn"] {
        let source = open([fixture("checkpoints").join(case)]);
        let described = described(&source);
        assert_eq!(described.obstacles, [], "{case}");
        let stored = source.variables.iter().filter(|variable| ["weight", "buffer"].contains(&variable.role.as_str()));
        assert_eq!(described.fills.len(), stored.count(), "{case}");
    }
}

#[test]
fn a_chain_whose_variables_do_not_fit_is_left_to_be_guessed() {
    assert!(describe(&sequential(chain(), &CHAIN_VARIABLES[..6]), &Choices::default()).unwrap().is_none());
    let mut source = open([fixture("foreign/keras3-residual")]);
    source.variables.retain(|variable| variable.name != "layers/dense/vars/0");
    let obstacles = described(&source).obstacles;
    assert!(matches!(&obstacles[..], [only] if only.fault.contains("has no kernel")), "{obstacles:?}");
}

#[test]
fn a_model_ends_before_an_unknown_last_layer() {
    let mut layers = chain();
    layers.push(layer("CRF", "crf", json!({})));
    let cut = described(&sequential(layers, &CHAIN_VARIABLES));
    assert_eq!(layers_of(&cut), layers_of(&described(&sequential(chain(), &CHAIN_VARIABLES))));
    assert_warns(&cut, &["\"crf\" is a layer of type CRF"]);
}

#[test]
fn the_layers_that_a_weights_file_lists_are_checked() {
    let listing = |layer: &str| Source {
        metadata: [("keras_layers".into(), json!(["layers/dense", layer]).to_string())].into(),
        ..source_of(&[])
    };
    assert_obstacles(&described(&listing("layers/add_2")), &[("layers/add_2", "model.save")]);
    assert!(describe(&listing("layers/average_pooling2d"), &Choices::default()).unwrap().is_none());
}

#[test]
fn loops_and_endless_nesting_are_refused() {
    let layers = vec![input(json!([null, 2])), called(layer("Add", "sum", json!({})), &["in", "sum"])];
    assert_obstacles(
        &described(&with_config(functional(layers, &["in"], &["sum"]), &[])),
        &[("model", "do not connect")],
    );

    let mut model = layer("Identity", "model", json!({}));
    for _ in 0..36 {
        model["inbound_nodes"] = json!([[["in", 0, 0, {}]], [["model", 0, 0, {}]]]);
        let start = layer("InputLayer", "in", json!({ "batch_input_shape": [null, 2] }));
        model = functional(vec![start, model], &["in"], &[]);
        model["config"]["output_layers"] = json!([["model", 1, 0]]);
    }
    assert_obstacles(&described(&with_config(model, &[])), &[("model", "calls of layers")]);
}

#[test]
fn a_layer_that_two_nested_models_share_is_named() {
    let dense = layer("Dense", "shared", json!({ "units": 2, "use_bias": false }));
    let tower = |name| layer("Sequential", name, json!({ "layers": [dense] }));
    let layers = vec![input(json!([null, 2])), tower("left"), tower("right")];
    let mut source = sequential(layers, &[("left/shared/kernel", &[2, 2]), ("right/shared/kernel", &[2, 2])]);
    source.variables[0].values = vec![1.0, 2.0, 3.0, 4.0];
    source.variables[1].values = vec![4.0, 3.0, 2.0, 1.0];
    assert_eq!(described(&source).warnings, Vec::<String>::new());

    source.variables[1].values.reverse();
    assert_warns(&described(&source), &["\"shared\" seems to be shared"]);
}
