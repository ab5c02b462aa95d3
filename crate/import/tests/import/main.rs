//! Imports planted models: random weights, written as a framework would, with data that those weights label.

mod descriptions;
mod drawings;
mod exports;
mod files;
mod guesses;
mod optimizers;
mod planted;
mod properties;
mod refusals;
mod sequences;
mod version_1;

use weightroom_core::state::{Source, SourceVariable};
use weightroom_core::{Error, Result};
use weightroom_import::Imported;

const CNN: &str = "conv:4:3:1 relu max flatten dense:8 relu dense:4";
const MLP: &str = "dense:8 relu dense:6 relu dense:4";
const IMAGE: &[usize] = &[3, 6, 6];

fn variable(name: &str, shape: &[usize], values: Vec<f32>) -> SourceVariable {
    let scalar = shape.is_empty().then(|| values[0].into());
    let (name, dtype, role) = (name.into(), "f32".into(), "weight".into());
    SourceVariable { name, dtype, role, shape: shape.into(), values, scalar, ..SourceVariable::default() }
}

/// Every value is 0.5.
fn source_of(format: &str, variables: &[(&str, &[usize])]) -> Source {
    let variables = variables.iter().map(|(name, shape)| variable(name, shape, vec![0.5; shape.iter().product()]));
    Source { format: format.into(), variables: variables.collect(), ..Source::default() }
}

fn has_warning(imported: &Imported, part: &str) -> bool {
    imported.report.warnings.iter().any(|warning| warning.contains(part))
}

#[track_caller]
fn assumption<'a>(imported: &'a Imported, topic: &str) -> &'a str {
    &imported.report.assumptions.iter().find(|assumption| assumption.topic == topic).unwrap().choice
}

#[track_caller]
fn assert_refused(outcome: Result<Imported>, code: &str, parts: &[&str]) {
    let Error { code: found, message } = outcome.map(|imported| imported.model).unwrap_err();
    assert_eq!(found, code, "{message}");
    for part in parts {
        assert!(message.contains(part), "{message:?} lacks {part:?}");
    }
}
