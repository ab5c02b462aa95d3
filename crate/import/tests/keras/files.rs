//! Opens files as the page does.

use std::fs;
use std::path::{Path, PathBuf};

use weightroom_checkpoint::bytes::Memory;
use weightroom_checkpoint::open::{self, Input};
use weightroom_checkpoint::{Variable, view};
use weightroom_core::state::{Description, DescriptionKind, Source, SourceVariable};
use weightroom_values::decode;

pub fn fixture(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").canonicalize().unwrap().join(path)
}

fn files_in(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| files_in(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

/// The one checkpoint in these files and folders.
pub fn open(paths: impl IntoIterator<Item = PathBuf>) -> Source {
    let paths: Vec<PathBuf> = paths.into_iter().flat_map(files_in).collect();
    let files = Memory(paths.iter().map(|path| fs::read(path).unwrap()).collect()).files();
    let inputs = (0..)
        .zip(&paths)
        .map(|(id, path)| Input { id, path: path.to_str().unwrap().trim_start_matches('/').into() })
        .collect();
    let opened = open::open(&files, inputs);
    let [index] = &opened.checkpoints[..] else { panic!("{paths:?} gave {} checkpoints", opened.checkpoints.len()) };

    let read = |variable: &Variable| {
        let mut values = Vec::new();
        if variable.dtype.bytes(1).is_some() {
            let mut visit = |_, chunk: &[u8]| {
                decode::blocks(variable.dtype, chunk, &mut |block| values.extend(block.iter().map(|&it| it as f32)));
                Ok(())
            };
            view::read(&files, index, &variable.name, &mut visit).unwrap();
        }
        SourceVariable {
            name: variable.name.clone(),
            dtype: variable.dtype.to_string(),
            role: serde_json::to_value(variable.meaning.role).unwrap().as_str().unwrap().into(),
            label: variable.meaning.label.clone(),
            paths: variable.meaning.paths.clone(),
            shape: variable.shape.iter().map(|&length| length as usize).collect(),
            values,
            ..SourceVariable::default()
        }
    };
    let hub_config = |file: &weightroom_checkpoint::Description| Description {
        kind: DescriptionKind::Config,
        name: file.name.clone(),
        bytes: file.read(&files).unwrap(),
    };
    Source {
        format: index.format.clone(),
        metadata: index.metadata.clone(),
        variables: index.variables.iter().map(read).collect(),
        descriptions: index.descriptions.iter().map(hub_config).collect(),
        ..Source::default()
    }
}
