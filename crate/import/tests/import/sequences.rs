//! Bare weights of chains that read sequences.

use weightroom_core::dataset::{Inputs, Targets};
use weightroom_import::{Choices, Hints, describe, expected, import};

use crate::exports::{arrays, exported};
use crate::files::{expectations, open_fixture};
use crate::planted::{Planted, dataset, forward};
use crate::{assert_refused, assumption};

#[test]
fn embeddings_recurrent_layers_and_how_their_steps_are_summed_up_are_found() {
    let cases: [(&[usize], &str, &str); 7] = [
        (&[6], "embedding:20:4 mean dense:6 relu dense:3", "the mean"),
        (&[6], "embedding:20:4 flatten dense:3", "flattened"),
        (&[6], "embedding:20:4 lstm:5 dense:3", "the last state"),
        (&[6], "embedding:20:4 gru:5:all dense:20", "every step"),
        (&[6, 3], "lstm:5:all:both gru:4 dense:3", "the last state"),
        (&[6, 3], "gru:5:all mean dense:3", "the mean"),
        (&[6, 3], "rnn:5 dense:3", "the last state"),
    ];
    for (input, stack, summary) in cases {
        let planted = Planted::new(input, stack);
        let source = planted.pytorch();
        let imported = planted.assert_recovered(&source);
        assert!(assumption(&imported, "Sequence").contains(summary), "{stack}");
        assert_eq!(exported(&imported, 0), arrays(&source));
    }
}

#[test]
fn an_embedding_tells_the_reader_to_expect_tokens_and_other_data_is_refused() {
    let planted = Planted::new(&[6], "embedding:20:4 lstm:5 dense:3");
    assert!(expected(&planted.pytorch(), &Choices::default(), &describe).tokens);
    let series = Planted::new(&[6, 3], "rnn:5 dense:3");
    assert!(!expected(&series.pytorch(), &Choices::default(), &describe).tokens);
    assert_refused(series.import(&planted.pytorch()), "data-mismatch", &["token ids below 20"]);
}

#[test]
fn keras_weights_give_the_outputs_that_keras_gave() {
    let source = open_fixture("foreign/keras3-recurrent-weights");
    let expected = expectations("foreign/keras3-recurrent-weights");
    let [inputs, outputs]: [Vec<f32>; 2] =
        ["inputs", "outputs"].map(|key| serde_json::from_value(expected[key].clone()).unwrap());
    let data = dataset(&[5], Inputs::Floats(inputs.clone()), Targets::Values(outputs.clone()), &[2], 0);
    let imported = import(&source, &data, Hints::default(), &mut forward).unwrap();
    let ours = forward(&imported.model, &imported.state, &inputs).unwrap();
    assert!(ours.iter().zip(&outputs).all(|(ours, theirs)| (ours - theirs).abs() < 1e-5), "{:?}", imported.model);
    assert_eq!(exported(&imported, 0), arrays(&source));
}
