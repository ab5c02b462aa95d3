//! What cannot be trained is refused by name.

use weightroom_core::model::Layer;
use weightroom_import::Hints;

use crate::planted::Planted;
use crate::{CNN, IMAGE, MLP, assert_refused, has_warning, source_of};

#[test]
fn variables_show_the_layer_in_the_way() {
    let planted = Planted::new(&[5], MLP);
    let obstacles: [(&str, &[usize], &str, &str); 6] = [
        ("reader.weight_ih_l0", &[16, 4], "\"reader", "recurrent"),
        ("net.lstm.cell.weight", &[16, 4], "\"net.lstm\"", "LSTM"),
        ("embedding.weight", &[9, 5], "\"embedding\"", "embedding"),
        ("wave.weight", &[4, 4, 3], "\"wave\"", "1D"),
        ("norm.weight", &[4], "\"norm\"", "layer norm"),
        ("side.weight", &[7, 5], "\"side\"", "branch"),
    ];
    for (name, shape, layer, fault) in obstacles {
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
    let imported = planted.import_with(&planted.pytorch(), Hints { model: None, new_head: true }).unwrap();
    assert_eq!(imported.model.layers.last(), Some(&Layer::dense("l4", 5)));
    assert!(imported.state.keys().eq(["l0.bias", "l0.weight", "l2.bias", "l2.weight"]));
    assert!(has_warning(&imported, "\"l4\", starts afresh"));
}
