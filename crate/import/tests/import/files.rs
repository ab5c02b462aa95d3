//! Opens files as the page does.

use std::fs;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::Value;
use weightroom_checkpoint::bytes::Memory;
use weightroom_checkpoint::open::{self, Input};
use weightroom_checkpoint::{Variable, view};
use weightroom_core::state::{Description, Source, SourceVariable};
use weightroom_values::decode;

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").join(path)
}

pub fn expectations(folder: &str) -> Value {
    serde_json::from_slice(&fs::read(fixture(folder).join("expected.json")).unwrap()).unwrap()
}

pub fn open_fixture(folder: &str) -> Source {
    let names: Vec<String> = serde_json::from_value(expectations(folder)["files"].clone()).unwrap();
    open(names.into_iter().map(|name| (fs::read(fixture(folder).join(&name)).unwrap(), name)).collect())
}

fn spelt(value: impl Serialize) -> String {
    serde_json::to_value(value).unwrap().as_str().unwrap().into()
}

/// The first checkpoint in these files, each of which comes with its name.
pub fn open(files: Vec<(Vec<u8>, String)>) -> Source {
    let (contents, names): (Vec<_>, Vec<_>) = files.into_iter().unzip();
    let files = Memory(contents).files();
    let opened = open::open(&files, (0..).zip(names).map(|(id, path)| Input { id, path }).collect());
    let Some(index) = opened.checkpoints.first() else { panic!("{:?}", opened.unopened) };
    let read = |variable: &Variable| {
        let mut exact = Vec::new();
        let mut numbers = Vec::new();
        if variable.dtype.width() > 0 {
            view::read(&files, index, &variable.name, &mut |_, chunk| {
                exact.extend(chunk);
                Ok(())
            })
            .unwrap();
            decode::blocks(variable.dtype, &exact, &mut |block| numbers.extend_from_slice(block));
        }
        let meaning = variable.meaning.clone();
        SourceVariable {
            name: variable.name.clone(),
            dtype: variable.dtype.to_string(),
            role: spelt(meaning.role),
            owner: meaning.owner,
            slot: meaning.slot.map(|slot| spelt(slot.kind)),
            label: meaning.label,
            paths: meaning.paths,
            shape: variable.shape.iter().map(|&length| length as usize).collect(),
            scalar: numbers.first().copied().filter(|_| numbers.len() == 1),
            values: numbers.into_iter().map(|number: f64| number as f32).collect(),
            exact,
        }
    };
    let description = |it: &weightroom_checkpoint::Description| Description {
        kind: serde_json::from_value(spelt(it.kind).into()).unwrap(),
        name: it.name.clone(),
        bytes: it.read(&files).unwrap(),
    };
    Source {
        name: index.name.clone(),
        format: index.format.clone(),
        metadata: index.metadata.clone(),
        variables: index.variables.iter().map(read).collect(),
        values: index.values.iter().map(|it| (it.name.clone(), it.value.clone())).collect(),
        value_order: index.values.iter().map(|it| it.name.clone()).collect(),
        descriptions: index.descriptions.iter().map(description).collect(),
        nesting: index.nesting.clone(),
    }
}
