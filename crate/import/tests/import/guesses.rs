//! Files that hold only weights.

use std::cell::RefCell;

use weightroom_core::model::Normalize;
use weightroom_graph::objective::Loss;
use weightroom_graph::{Kind, Layer};
use weightroom_import::{Basis, Hints, LossBasis, import};

use crate::planted::{Planted, forward};
use crate::{CNN, IMAGE, MLP, assert_refused, assumption, has_warning, variable};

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
        assert!(imported.report.warnings.iter().all(|warning| warning.starts_with("A rival")), "{stack}");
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
    let planted = Planted::new(IMAGE, "conv:4:3 tanh avg flatten dense:4").with_unrelated_labels();
    let imported = planted.import(&planted.pytorch()).unwrap();
    assert!(imported.report.near_chance && has_warning(&imported, "near chance"));
    assert!(has_warning(&imported, "torch.onnx.export"));
    assert!(imported.model.layers.iter().map(|layer| layer.kind.type_name()).eq([
        "conv2d",
        "relu",
        "maxpool2d",
        "flatten",
        "dense"
    ]));
    assert_eq!(imported.model.normalize, None);
}

#[test]
fn a_given_model_overrides_the_guess() {
    let planted = Planted::new(IMAGE, CNN);
    let mut model = planted.model.clone();
    model.layers[1] = Kind::Gelu.into();
    model.layers.insert(6, Layer::named("extra", Kind::dense(8)));
    let imported = planted.import_with(&planted.scoped(), Hints { model: Some(&model), ..Hints::default() }).unwrap();
    assert_eq!((imported.report.basis, &imported.model), (Basis::Given, &model));
    assert_eq!(imported.state, planted.state);
    assert!(has_warning(&imported, "\"extra\""));
}

#[test]
fn rarer_activations_are_found() {
    for activation in ["leaky:0.2", "leaky:0.3", "elu", "selu", "silu"] {
        let planted = Planted::new(&[5], &MLP.replace("relu", activation));
        planted.assert_recovered(&planted.pytorch());
    }
}

#[test]
fn a_leak_too_small_to_show_is_named_as_an_assumption() {
    for (activation, is_named) in [("leaky:0.01", true), ("tanh", false)] {
        let planted = Planted::new(&[5], &MLP.replace("relu", activation));
        let assumptions = planted.import(&planted.pytorch()).unwrap().report.assumptions;
        assert_eq!(assumptions.iter().any(|assumption| assumption.choice.contains("0.01")), is_named);
    }
}

#[test]
fn a_rival_that_fits_about_as_well_is_named_and_a_clear_winner_stands_alone() {
    let planted = Planted::new(&[5], &MLP.replace("relu", "leaky:0.05"));
    let imported = planted.import(&planted.pytorch()).unwrap();
    assert!(
        has_warning(&imported, "about as well") && has_warning(&imported, "leaky ReLU (0.1)"),
        "{:?}",
        imported.report.warnings
    );

    let planted = Planted::new(&[5], &MLP.replace("relu", "tanh"));
    let imported = planted.import_with(&planted.pytorch(), Hints { scale_inputs: false, ..Hints::default() }).unwrap();
    assert_eq!(imported.report.warnings, [""; 0]);
}

#[test]
fn an_activation_that_a_keras_file_lists_is_the_commonest() {
    let planted = Planted::new(&[5], MLP).with_unrelated_labels();
    let mut source = planted.scoped();
    source.metadata.insert("keras_layers".into(), r#"["layers/dense", "layers/elu_1"]"#.into());
    assert_eq!(assumption(&planted.import(&source).unwrap(), "Activation"), "ELU");
}

#[test]
fn relu_is_not_kept_at_an_absurd_loss() {
    let planted = Planted::new(&[5], "dense:8 sigmoid dense:4").with_unrelated_labels();
    let mut source = planted.pytorch();
    for (variable, factor) in source.variables.iter_mut().zip([3000.0, 3000.0, 0.03, 0.03]) {
        variable.values.iter_mut().for_each(|value| *value *= factor);
    }
    let report = planted.import(&source).unwrap().report;
    assert!(report.near_chance && report.candidates[0].loss < 2.5, "{}", report.candidates[0].loss);
}

#[test]
fn one_output_stays_one_with_binary_cross_entropy() {
    let planted = Planted::new(&[5], "dense:8 tanh dense:1");
    let imported = planted.assert_recovered(&planted.pytorch());
    assert_eq!((imported.model.loss, imported.report.loss_basis), (Some(Loss::BinaryCrossEntropy), LossBasis::Assumed));
    assert!(imported.report.candidates[0].accuracy.unwrap() > 0.85);
}

#[test]
fn numbers_as_outputs_are_guessed_with_their_scaling() {
    let planted = Planted::new(&[5], "dense:8 tanh dense:2").with_numbers(1.0);
    let imported = planted.assert_recovered(&planted.scoped());
    assert_eq!((imported.model.loss, imported.report.candidates[0].accuracy), (Some(Loss::Mse), None));
    assert!(assumption(&imported, "Loss").contains("numbers"));
    let given = planted.import_with(&planted.scoped(), Hints { loss: Some(Loss::Huber), ..Hints::default() }).unwrap();
    assert_eq!((given.model.loss, given.report.loss_basis), (Some(Loss::Huber), LossBasis::Given));

    let mut planted = Planted::new(&[5], "dense:8 relu dense:1").with_numbers(100.0);
    planted.data.target_scaling = Some(Normalize { mean: vec![0.0], std: vec![100.0] });
    assert_eq!(planted.assert_recovered(&planted.pytorch()).model.denormalize, planted.data.target_scaling);
}

#[test]
fn nothing_is_scaled_if_the_caller_says_so() {
    let planted = Planted::scaled(IMAGE, CNN, Some(Normalize { mean: vec![0.0], std: vec![1.0 / 255.0] }));
    let imported = planted.import_with(&planted.pytorch(), Hints { scale_inputs: false, ..Hints::default() }).unwrap();
    assert_eq!(imported.model.normalize, None);
}

#[test]
fn batch_norm_statistics_give_the_scaling_where_labels_cannot() {
    let scaling = Normalize { mean: vec![0.5], std: vec![0.5] };
    let mut planted = Planted::scaled(IMAGE, "conv:8:3:1 bn relu max flatten dense:4", Some(scaling));
    planted.data.classes.extend(["4".into(), "5".into()]);
    let imported = planted.import_with(&planted.pytorch(), Hints { new_head: true, ..Hints::default() }).unwrap();
    assert_eq!(assumption(&imported, "Input scaling"), "from -1 to 1");
    assert!(has_warning(&imported, "no assumption about its layers could be tested"));
}

/// Five pairs of convolutions, with a stride where the channels grow.
fn deep_stack(has_branches: bool) -> String {
    let mut words: Vec<String> = ["conv:4:3:1", "bn", "named:relu"].map(String::from).into();
    for (channels, stride) in [(4, 1), (4, 1), (8, 2), (8, 1), (8, 1)] {
        let start = words.len() - 1;
        words.extend([
            format!("conv:{channels}:3:1:{stride}"),
            "bn".into(),
            "relu".into(),
            format!("conv:{channels}:3:1"),
            "bn".into(),
        ]);
        if has_branches && stride == 1 {
            words.push(format!("skip:l{start}"));
        }
        words.push("named:relu".into());
    }
    words.join(" ") + " avg:3 flatten dense:4"
}

#[test]
fn a_deep_chain_is_accepted_only_if_the_data_confirms_it() {
    let plain = Planted::new(IMAGE, &deep_stack(false)).with_few_examples();
    plain.assert_recovered(&plain.pytorch());
    let residual = Planted::new(IMAGE, &deep_stack(true)).with_few_examples();
    assert_refused(residual.import(&residual.pytorch()), "unsupported-model", &["residual", "torch.onnx.export"]);
    let unrelated = plain.with_unrelated_labels();
    assert_refused(unrelated.import(&unrelated.pytorch()), "unsupported-model", &["residual", "does not show"]);
}

#[test]
fn progress_rises_to_one_and_a_failing_pass_ends_the_search() {
    let planted = Planted::new(IMAGE, CNN);
    let shares = RefCell::new(Vec::new());
    let progress = |share: f64| shares.borrow_mut().push(share);
    planted.import_with(&planted.pytorch(), Hints { progress: Some(&progress), ..Hints::default() }).unwrap();
    let shares = shares.into_inner();
    assert!(shares.len() > 10 && shares.is_sorted() && shares.last() == Some(&1.0));

    let mut passes = 0;
    let outcome = import(&planted.pytorch(), &planted.data, Hints::default(), &mut |model, state, inputs| {
        passes += 1;
        if passes < 5 { forward(model, state, inputs) } else { Err(weightroom_core::Error::new("cancelled", "")) }
    });
    assert_refused(outcome, "cancelled", &[]);
    assert_eq!(passes, 5);
}

#[test]
fn the_work_of_a_search_is_bounded() {
    // 36 million multiplications for one example, and outputs that tell no candidate from another.
    let names: Vec<String> = (0..5).map(|layer| format!("conv{layer}.weight")).collect();
    let mut variables: Vec<(&str, &[usize])> = names.iter().map(|name| (name.as_str(), &[32, 32, 3, 3][..])).collect();
    variables[0].1 = &[32, 3, 3, 3];
    variables.push(("fc.weight", &[4, 32 * 32 * 32]));
    let planted = Planted::new(&[3, 32, 32], "flatten dense:4");
    let mut examples = 0;
    import(&crate::source_of("pytorch", &variables), &planted.data, Hints::default(), &mut |_, _, inputs| {
        let count = inputs.len() / (3 * 32 * 32);
        examples += count;
        Ok(vec![0.0; 4 * count])
    })
    .unwrap();
    assert!(examples > 0 && examples * 36_000_000 <= 80_000_000_000, "{examples}");
}
