//! The front ends for Keras configs, pickled PyTorch modules and well-known families.

mod configs;
mod families;
mod files;
mod generated;
mod modules;
mod mutations;
mod training;

use serde_json::Value;
use weightroom_core::state::{Source, SourceVariable};
use weightroom_import::{Choices, Described, describe};

/// Its variables are listed but not read.
fn source_of(variables: &[(&str, &[usize])]) -> Source {
    let variable = |&(name, shape): &(&str, &[usize])| SourceVariable {
        name: name.into(),
        dtype: "f32".into(),
        role: "weight".into(),
        shape: shape.into(),
        ..SourceVariable::default()
    };
    Source { variables: variables.iter().map(variable).collect(), ..Source::default() }
}

fn described(source: &Source) -> Described {
    describe(source, &Choices::default()).unwrap().expect("a description")
}

fn with_input(source: &Source, input: &[usize]) -> Described {
    describe(source, &Choices { input: Some(input.into()), ..Choices::default() }).unwrap().expect("a description")
}

/// As a run saves them.
#[track_caller]
fn layers_of(described: &Described) -> Value {
    assert_eq!(described.obstacles, []);
    serde_json::to_value(&described.model.layers).unwrap()
}

#[track_caller]
fn assert_warns(described: &Described, parts: &[&str]) {
    let warnings = described.warnings.join("\n");
    for part in parts {
        assert!(warnings.contains(part), "{warnings:?} lacks {part:?}");
    }
}

/// Each of `expected` is an obstacle's name and a part of its fault.
#[track_caller]
fn assert_obstacles(described: &Described, expected: &[(&str, &str)]) {
    let found = &described.obstacles;
    assert_eq!(found.len(), expected.len(), "{found:?}");
    for (obstacle, (name, fault)) in found.iter().zip(expected) {
        assert!(obstacle.name == *name && obstacle.fault.contains(fault), "{obstacle:?} is not {name}: {fault}");
    }
}
