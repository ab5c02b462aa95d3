//! Seeded property tests.

use proptest::collection::{btree_map, vec};
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::RngSeed;
use weightroom_import::Hints;

use crate::exports::{arrays, exported};
use crate::planted::Planted;
use crate::source_of;

fn config(cases: u32) -> ProptestConfig {
    ProptestConfig { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() }
}

fn stacks() -> impl Strategy<Value = String> {
    let convs =
        vec(select(vec!["conv:2:3:same relu", "conv:3:2 bn tanh", "conv:4:3:1:2 relu bn", "conv:2:1 bn"]), 0..3);
    let dense = vec(select(vec!["dense:4 relu", "dense:5 bn sigmoid", "bn dense:3 relu"]), 0..3);
    (convs, dense).prop_map(|(convs, dense)| [convs, vec!["flatten"], dense, vec!["dense:3"]].concat().join(" "))
}

fn names() -> impl Strategy<Value = String> {
    let scopes = select(vec!["", "fc1.", "bn/", "weights/", "layers/batch_normalization/", "é/"]);
    let leaves =
        ["weight", "bias", "W1", "mean", "std", "running_mean", "running_var", "Variable", "vars/0", "vars/3", ""];
    (scopes, select(leaves.to_vec())).prop_map(|(scope, leaf)| format!("{scope}{leaf}"))
}

proptest! {
    #![proptest_config(config(40))]

    #[test]
    fn any_chain_comes_in_with_its_logits_and_goes_back_bit_for_bit(stack in stacks(), channels in 1..4usize) {
        let planted = Planted::new(&[channels, 5, 4], &stack);
        let source = planted.scoped();
        let imported = planted.import_with(&source, Hints { model: Some(&planted.model), ..Hints::default() }).unwrap();
        planted.assert_same_logits(&imported);
        prop_assert_eq!(exported(&imported, 0), arrays(&source));
    }
}

#[test]
fn any_names_and_shapes_are_imported_or_refused() {
    let data = [Planted::new(&[2], "dense:2"), Planted::new(&[2, 2, 2], "flatten dense:2")];
    let shapes =
        select(vec![0, 1, 1, 1, 2, 2, 4]).prop_flat_map(|rank| vec(select(vec![0, 1, 1, 2, 2, 2, 2, 2, 8]), rank));
    let formats = select(vec!["pytorch", "tf-bundle", "keras"]);
    proptest!(config(2000), |(variables in btree_map(names(), shapes, 0..6), format in formats, set in 0..2usize)| {
        let variables: Vec<_> = variables.iter().map(|(name, shape)| (name.as_str(), &shape[..])).collect();
        let source = source_of(format, &variables);
        match data[set].import(&source) {
            Ok(imported) => {
                prop_assert_eq!(exported(&imported, 0), arrays(&source));
            }
            Err(error) => prop_assert!(["unsupported-model", "data-mismatch", "too-few-outputs"].contains(&error.code), "{error}"),
        }
    });
}
