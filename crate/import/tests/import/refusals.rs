//! What cannot be trained is refused by name.

use weightroom_graph::{Kind, Layer};
use weightroom_import::{Choices, Hints, obstacles};

use crate::planted::Planted;
use crate::{CNN, IMAGE, MLP, assert_refused, has_warning, source_of};

#[test]
fn variables_show_the_layer_in_the_way() {
    let planted = Planted::new(&[5], MLP);
    let cases: [(&str, &[usize], &str, &str); 6] = [
        ("reader.weight_ih_l0", &[16, 4], "\"reader", "recurrent"),
        ("net.lstm.cell.weight", &[16, 4], "\"net.lstm\"", "LSTM"),
        ("attn.weight", &[9, 5], "\"attn\"", "attention"),
        ("wave.weight", &[4, 4, 3], "\"wave\"", "1D"),
        ("norm.weight", &[4], "\"norm\"", "layer norm"),
        ("side.weight", &[7, 5], "\"side\"", "branch"),
    ];
    for (name, shape, layer, fault) in cases {
        let source = source_of("pytorch", &[("fc.weight", &[4, 5]), ("fc.bias", &[4]), (name, shape)]);
        assert_refused(planted.import(&source), "unsupported-model", &[layer, fault]);
    }
}

#[test]
fn weights_that_are_absent_or_not_finite() {
    let planted = Planted::new(&[5], MLP);
    assert_refused(planted.import(&source_of("npz", &[("losses", &[9])])), "unsupported-model", &["no dense"]);
    let mut source = planted.pytorch();
    source.variables[2].values[0] = f32::NAN;
    assert_refused(planted.import(&source), "unsupported-model", &["\"l2.weight\"", "NaN"]);
}

#[test]
fn data_of_another_shape() {
    let (table, images) = (Planted::new(&[5], MLP), Planted::new(IMAGE, CNN));
    assert_refused(images.import(&table.pytorch()), "data-mismatch", &["5 features", "3x6x6"]);
    assert_refused(table.import(&images.pytorch()), "data-mismatch", &["3-channel images", "5 features"]);
}

#[test]
fn more_classes_than_outputs_need_a_new_head() {
    let mut planted = Planted::new(&[5], MLP);
    planted.data.classes.push("4".into());
    assert_refused(planted.import(&planted.pytorch()), "too-few-outputs", &["5 classes", "newHead"]);
    let imported = planted.import_with(&planted.pytorch(), Hints { new_head: true, ..Hints::default() }).unwrap();
    assert_eq!(imported.model.layers.last(), Some(&Layer::named("l4", Kind::dense(5))));
    assert!(imported.state.keys().eq(["l0.bias", "l0.weight", "l2.bias", "l2.weight"]));
    assert!(has_warning(&imported, "\"l4\", starts afresh"));
}

#[test]
fn a_new_head_starts_afresh_even_at_the_same_width() {
    let planted = Planted::new(&[5], &MLP.replace("relu", "tanh"));
    let imported = planted.import_with(&planted.pytorch(), Hints { new_head: true, ..Hints::default() }).unwrap();
    assert_eq!(imported.model.layers, planted.model.layers);
    assert!(imported.state.keys().eq(["l0.bias", "l0.weight", "l2.bias", "l2.weight"]));
}

#[test]
fn every_obstacle_is_named_at_once_without_data_or_values() {
    let unread = |variables: &[(&str, &[usize])]| {
        let mut source = source_of("pytorch", variables);
        source.variables.iter_mut().for_each(|variable| variable.values.clear());
        obstacles(&source, &Choices::default())
    };
    let error =
        unread(&[("wave.weight", &[4, 4, 3]), ("a.weight", &[4]), ("b.weight", &[4]), ("fc.weight", &[4, 5])]).unwrap();
    for part in ["\"wave\" has a 4x4x3 weight", "\"a\" scales", "likewise \"b\"", "torch.onnx.export"] {
        assert!(error.message.contains(part), "{error}");
    }
    let transposed =
        unread(&[("0.weight", &[9, 6, 4, 4]), ("0.bias", &[6]), ("2.weight", &[6, 1, 4, 4]), ("2.bias", &[1])]);
    assert!(transposed.unwrap().message.contains("transposed"));
    assert_eq!(unread(&[("0.weight", &[8, 5]), ("0.bias", &[8]), ("2.weight", &[4, 8])]), None);
    assert_eq!(unread(&[("0.weight", &[99, 5]), ("2.weight", &[4, 5]), ("2.bias", &[4])]), None);
}
