//! A model that its file describes meets the data.

use serde_json::{Value, json};
use weightroom_core::dataset::{Inputs, Targets};
use weightroom_core::model::Normalize;
use weightroom_core::state::Source;
use weightroom_graph::objective::{Ending, Loss};
use weightroom_graph::{Kind, Layer, expand};
use weightroom_import::{Basis, Choices, Described, Fill, Hints, LossBasis, describe, import};

use crate::exports::{arrays, export_file, exported, initialise};
use crate::files::open;
use crate::planted::{Planted, dataset, forward};
use crate::{IMAGE, assert_refused, assumption, has_warning, source_of};

const STACK: &str = "conv:4:3:same:2 gelu flatten dense:4";

fn layer(class: &str, config: Value) -> Value {
    json!({ "class_name": class, "config": config })
}

fn dense(name: &str, units: usize, activation: &str) -> Value {
    layer("Dense", json!({ "name": name, "units": units, "activation": activation }))
}

fn keras(source: Source, input: Value, layers: &[Value], loss: Option<&str>) -> Source {
    let input = layer("InputLayer", json!({ "name": "pixels", "batch_shape": input }));
    let config = layer("Sequential", json!({ "layers": ([&[input], layers].concat()) }));
    let metadata = [("model_config", config), ("training_config", json!({ "loss": loss }))];
    Source {
        format: "keras".into(),
        metadata: metadata.map(|(key, value)| (key.into(), value.to_string())).into(),
        ..source
    }
}

fn convnet(planted: &Planted, loss: Option<&str>) -> Source {
    let conv = json!({ "name": "l0", "filters": 4, "kernel_size": [3, 3], "strides": [2, 2], "padding": "same", "activation": "gelu", "trainable": false });
    let layers = [layer("Conv2D", conv), layer("Flatten", json!({ "name": "flat" })), dense("l3", 4, "softmax")];
    keras(planted.scoped(), json!([null, 6, 6, 3]), &layers, loss)
}

fn new_head() -> Hints<'static> {
    Hints { new_head: true, ..Hints::default() }
}

#[test]
fn only_the_scaling_is_guessed_and_the_softmax_goes_into_the_loss() {
    let planted = Planted::scaled(IMAGE, STACK, Some(Normalize { mean: vec![0.0], std: vec![1.0 / 255.0] }));
    let source = convnet(&planted, Some("sparse_categorical_crossentropy"));
    let imported = planted.assert_recovered(&source);
    assert_eq!((imported.report.basis, imported.report.loss_basis), (Basis::Config, LossBasis::Recorded));
    assert_eq!((imported.model.ending, &imported.frozen[..]), (Some(Ending::Softmax), &["l0".to_string()][..]));
    assert_eq!(
        (imported.report.assumptions.len(), assumption(&imported, "Input scaling")),
        (1, "pixels from 0 to 255")
    );
    assert_eq!(exported(&imported, 0), arrays(&source));
}

#[test]
fn the_description_goes_back_until_the_layers_change() {
    let planted = Planted::new(IMAGE, STACK);
    let mut imported = planted.import(&convnet(&planted, None)).unwrap();
    let has_config = |imported: &_| {
        open(vec![(export_file(imported, 0), "back.safetensors".into())]).metadata.contains_key("model_config")
    };
    imported.model.set_loss(Loss::Mse);
    assert!(has_config(&imported));
    imported.model.layers.insert(1, Kind::Relu.into());
    assert!(!has_config(&imported));
}

#[test]
fn a_new_head_takes_the_loss_that_its_data_calls_for() {
    let planted = Planted::new(IMAGE, STACK);
    let source = convnet(&planted, Some("sparse_categorical_crossentropy"));
    let mut numbers = Planted::new(IMAGE, "flatten dense:2").with_numbers(1.0);
    numbers.data.target_scaling = Some(Normalize { mean: vec![3.0], std: vec![2.0] });
    assert_refused(numbers.import(&source), "data-mismatch", &["newHead"]);

    let mut imported = numbers.import_with(&source, new_head()).unwrap();
    assert_eq!(imported.model.layers.last(), Some(&Layer::named("l3", Kind::dense(2))));
    assert_eq!((imported.model.loss, imported.model.ending), (Some(Loss::Mse), None));
    assert_eq!(imported.model.denormalize, numbers.data.target_scaling);
    assert!(has_warning(&imported, "records the loss cross-entropy"));
    initialise(&mut imported);
    assert_eq!(exported(&imported, 0)["l3/kernel"].shape, [36, 2]);
}

#[test]
fn one_sigmoid_output_stays_one_until_there_are_more_classes() {
    let planted = Planted::new(&[5], "dense:1");
    let source = keras(planted.scoped(), json!([null, 5]), &[dense("l0", 1, "sigmoid")], Some("binary_crossentropy"));
    for hints in [Hints::default(), new_head()] {
        let model = planted.import_with(&source, hints).unwrap().model;
        assert_eq!(expand(&model).unwrap().output_shape(), [1]);
        assert_eq!((model.loss, model.ending), (Some(Loss::BinaryCrossEntropy), Some(Ending::Sigmoid)));
    }
    let three = Planted::new(&[5], "dense:3");
    assert_refused(three.import(&source), "too-few-outputs", &["3 classes", "only 2"]);
    let model = three.import_with(&source, new_head()).unwrap().model;
    assert_eq!((model.loss(), model.ending), (Loss::CrossEntropy, Some(Ending::Softmax)));
}

#[test]
fn images_are_flattened_for_a_flat_model_in_the_order_that_fits() {
    let planted = Planted::new(IMAGE, "flatten dense:4");
    planted.assert_recovered(&keras(planted.scoped(), json!([null, 108]), &[dense("l1", 4, "linear")], None));
    let other = Planted::new(&[1, 6, 6], STACK);
    assert_refused(other.import(&convnet(&Planted::new(IMAGE, STACK), None)), "data-mismatch", &["3x6x6", "1x6x6"]);
}

#[test]
fn a_given_model_takes_the_described_weights_by_name_or_in_order() {
    let planted = Planted::new(IMAGE, STACK);
    let source = convnet(&planted, None);
    let mut model = planted.model.clone();
    for _ in 0..2 {
        let imported = planted.import_with(&source, Hints { model: Some(&model), ..Hints::default() }).unwrap();
        planted.assert_same_logits(&imported);
        assert_eq!(exported(&imported, 0), arrays(&source));
        model.layers.iter_mut().filter_map(|layer| layer.name.as_mut()).for_each(|name| name.push('x'));
    }
}

#[test]
fn a_model_needs_no_examples() {
    let planted = Planted::new(IMAGE, STACK);
    let nothing = dataset(&[], Inputs::Floats(Vec::new()), Targets::Classes(Vec::new()), &[], 2);
    let imported = import(&convnet(&planted, None), &nothing, Hints::default(), &mut forward).unwrap();
    planted.assert_same_logits(&imported);
    assert_eq!(imported.report.warnings, [""; 0]);
}

#[test]
fn a_model_too_large_to_train_whole_starts_partly_frozen() {
    let variables: [(&str, &[usize]); 2] = [("a/kernel", &[5, 3_400_000]), ("b/kernel", &[3_400_000, 4])];
    let mut layers = [dense("a", 3_400_000, "relu"), dense("b", 4, "linear")];
    layers.iter_mut().for_each(|layer| layer["config"]["use_bias"] = false.into());
    let source = keras(source_of("keras", &variables), json!([null, 5]), &layers, None);
    let nothing = dataset(&[], Inputs::Floats(Vec::new()), Targets::Classes(Vec::new()), &[], 2);
    let imported = import(&source, &nothing, Hints::default(), &mut forward).unwrap();
    assert!(imported.frozen == ["a"] && has_warning(&imported, "up to \"a\" start frozen"));
}

#[test]
fn a_description_crosses_as_json_with_its_infinities() {
    let planted = Planted::new(IMAGE, STACK);
    let mut described = describe(&convnet(&planted, None), &Choices::default()).unwrap().unwrap();
    described.fills.insert("mask.values".into(), Fill::Values(vec![0.1, f32::NEG_INFINITY]));
    let text = serde_json::to_string(&described).unwrap();
    assert_eq!(serde_json::from_str::<Described>(&text).unwrap().fills, described.fills);

    let from_text = |_: &Source, _: &Choices| Ok(serde_json::from_str(&text).ok());
    let imported = planted.import_with(&planted.scoped(), Hints { describe: &from_text, ..Hints::default() }).unwrap();
    assert_eq!(imported.report.basis, Basis::Config);
    planted.assert_same_logits(&imported);
}
