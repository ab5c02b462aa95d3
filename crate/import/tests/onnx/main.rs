//! The front ends for ONNX and TensorFlow graphs.

mod build;
mod case;
mod fixtures;
mod graphs;
mod properties;

use std::collections::BTreeSet;

use weightroom_import::{Described, onnx, tensorflow};

fn types(described: &Described) -> String {
    Vec::from_iter(described.model.layers.iter().map(|layer| layer.kind.type_name())).join(" ")
}

#[test]
fn the_docs_list_exactly_the_operators_that_are_followed() {
    let docs = include_str!("../../../../docs/operators.md");
    for (heading, followed) in [("ONNX", onnx::operators()), ("TensorFlow", tensorflow::operators())] {
        let section = docs.split("\n## ").find(|section| section.starts_with(&format!("{heading} operators"))).unwrap();
        let rows = section.lines().filter(|line| line.starts_with('|'));
        let listed: BTreeSet<&str> = rows.flat_map(|row| row.split('`').skip(1).step_by(2)).collect();
        assert_eq!(listed, BTreeSet::from_iter(followed), "{heading}");
    }
}
