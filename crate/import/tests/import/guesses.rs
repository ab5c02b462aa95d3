//! Files that hold only weights.

use weightroom_core::model::{Layer, Normalize};
use weightroom_import::{Basis, Hints};

use crate::planted::Planted;
use crate::{CNN, IMAGE, MLP, has_warning, variable};

#[test]
fn padding_stride_pooling_and_activation_are_found() {
    let stacks = [
        CNN,
        "conv:4:3:1:2 relu flatten dense:4",
        "conv:4:3 tanh avg flatten dense:4",
        "conv:4:3:1 relu conv:4:3 relu max flatten dense:4",
        "conv:4:3 relu conv:4:3:1 relu max flatten dense:4",
        "conv:4:3:1 bn relu max flatten dense:4",
        "conv:4:3:1 relu bn max flatten dense:4",
    ];
    for stack in stacks {
        let planted = Planted::new(IMAGE, stack);
        let imported = planted.assert_recovered(&planted.pytorch());
        assert_eq!(imported.report.basis, Basis::Guessed);
        assert_eq!(imported.report.warnings, [""; 0], "{stack}");
    }
}

#[test]
fn tensorflow_layouts_are_converted_whatever_the_names() {
    for stack in [CNN, "conv:4:3:same:2 bn:0.001 relu flatten dense:4", "flatten dense:6 relu dense:4"] {
        let planted = Planted::new(IMAGE, stack);
        planted.assert_recovered(&planted.scoped());
        planted.assert_recovered(&planted.bare());
    }
}

#[test]
fn square_layers_are_ordered_by_loss_when_names_mislead() {
    let planted = Planted::new(&[5], "dense:8 relu dense:8 relu dense:8 relu dense:4");
    let names = |layer: &str| ["l0", "l4", "l2", "l6"].iter().position(|name| *name == layer).unwrap();
    let imported = planted.assert_recovered(&planted.tensorflow(|_, layer, word| format!("d{}/{word}", names(layer))));
    assert!(imported.model.layers.iter().filter_map(Layer::name).eq(["d0", "d2", "d1", "d3"]));
}

#[test]
fn hand_written_layers_may_be_out_by_in_with_columns_of_biases() {
    let planted = Planted::new(&[5], MLP);
    let mut source = planted.pytorch();
    source.format = "tf-bundle".into();
    for (at, variable) in source.variables.iter_mut().enumerate() {
        variable.name = format!("{}{}", ["weights/W", "biases/b"][at % 2], at / 2 + 1);
        variable.shape.resize(2, 1);
    }
    planted.assert_recovered(&source);
}

#[test]
fn saved_metrics_are_no_part_of_the_model() {
    let planted = Planted::new(&[5], MLP);
    let mut source = planted.scoped();
    source.variables.push(variable("metrics/auc/vars/0", &[200], vec![1.0; 200]));
    planted.assert_recovered(&source);
}

#[test]
fn the_input_scaling_is_found() {
    let spreads = Planted::new(IMAGE, CNN).data.spreads();
    let (mean, std) = spreads.iter().map(|spread| (spread.mean, spread.std)).unzip();
    let scalings = [
        (Normalize { mean, std }, "standardised"),
        (Normalize { mean: vec![0.0], std: vec![1.0 / 255.0] }, "0 to 255"),
    ];
    for (normalize, title) in scalings {
        let planted = Planted::scaled(IMAGE, CNN, Some(normalize));
        let report = planted.assert_recovered(&planted.pytorch()).report;
        assert!(report.assumptions.iter().any(|it| it.topic == "Input scaling" && it.choice.contains(title)));
        assert!(report.candidates.len() > 2 && report.candidates[1..].is_sorted_by_key(|rival| rival.loss));
    }
}

#[test]
fn near_chance_keeps_the_commonest_choices_and_warns() {
    let mut planted = Planted::new(IMAGE, "conv:4:3 tanh avg flatten dense:4");
    planted.data.train.labels.reverse();
    planted.data.dev.labels.reverse();
    let imported = planted.import(&planted.pytorch()).unwrap();
    assert!(imported.report.near_chance && has_warning(&imported, "near chance"));
    assert!(imported.model.layers.iter().map(Layer::kind).eq(["conv2d", "relu", "maxpool2d", "flatten", "dense"]));
    assert_eq!(imported.model.normalize, None);
}

#[test]
fn a_given_model_overrides_the_guess() {
    let planted = Planted::new(IMAGE, CNN);
    let mut model = planted.model.clone();
    model.layers[1] = Layer::Gelu;
    model.layers.insert(6, Layer::dense("extra", 8));
    let imported = planted.import_with(&planted.scoped(), Hints { model: Some(&model), new_head: false }).unwrap();
    assert_eq!((imported.report.basis, &imported.model), (Basis::Given, &model));
    assert_eq!(imported.state, planted.state);
    assert!(has_warning(&imported, "\"extra\""));
}
