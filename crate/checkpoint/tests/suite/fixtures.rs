//! tests/fixtures/checkpoints and tests/fixtures/formats, and small files made on the spot.

use std::path::{Path, PathBuf};

use proptest::test_runner::{Config, RngSeed};
use serde_json::{Value, json};
use weightroom_checkpoint::{Index, Problem};

use crate::disk::{Disk, Folder};

/// Between them, these use every parser.
pub const ONE_OF_EACH: [&str; 17] = [
    "gguf-quantised",
    "keras2-full-h5",
    "keras3-archive",
    "keras3-weights-h5",
    "npy-fortran",
    "npz-compressed",
    "onnx-external-data",
    "onnx-initializers",
    "pytorch-legacy-training",
    "pytorch-legacy-views",
    "pytorch-views",
    "safetensors-every-dtype",
    "safetensors-sharded",
    "tf1-partitioned",
    "tf1-v1-single-file",
    "tf2-size-sharded",
    "tfjs-layers-adam",
];

pub fn seeded(cases: u32) -> Config {
    Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() }
}

/// The cases of formats that can also be written, and of those that are only read.
const ROOTS: [&str; 2] = ["checkpoints", "formats"];

fn root(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../tests/fixtures").join(name)
}

fn cases_in(name: &str) -> Vec<String> {
    let entries = root(name).read_dir().unwrap().map(Result::unwrap);
    let folders = entries.filter(|entry| entry.path().join("expected.json").exists());
    let mut cases: Vec<String> = folders.map(|entry| entry.file_name().into_string().unwrap()).collect();
    cases.sort();
    cases
}

pub fn cases() -> Vec<String> {
    cases_in(ROOTS[0])
}

/// The cases of tests/fixtures/formats.
pub fn further_cases() -> Vec<String> {
    cases_in(ROOTS[1])
}

fn read(case: &str, path: &str) -> Vec<u8> {
    let folder = ROOTS.iter().map(|name| root(name).join(case)).find(|folder| folder.exists()).unwrap();
    std::fs::read(folder.join(path)).unwrap()
}

pub fn expected(case: &str) -> Value {
    serde_json::from_slice(&read(case, "expected.json")).unwrap()
}

pub fn folder(case: &str) -> Folder {
    let paths: Vec<String> = serde_json::from_value(expected(case)["files"].take()).unwrap();
    paths.into_iter().map(|path| (path.clone(), read(case, &path))).collect()
}

/// Without the files that hold no values and name none.
pub fn essential(case: &str) -> Folder {
    folder(case).into_iter().filter(|(path, _)| !path.ends_with("checkpoint") && !path.ends_with(".meta")).collect()
}

pub fn open(case: &str) -> Disk {
    Disk::open(folder(case))
}

/// The checkpoints come in the order of `cases`.
pub fn open_together(cases: &[&str]) -> Disk {
    let inside = |(at, case): (usize, &&str)| {
        let folder = "z".repeat(at + 1);
        essential(case).into_iter().map(move |(path, bytes)| (format!("{folder}/{path}"), bytes))
    };
    Disk::open(cases.iter().enumerate().flat_map(inside).collect())
}

pub fn file(path: &str, bytes: impl Into<Vec<u8>>) -> Folder {
    vec![(path.into(), bytes.into())]
}

pub fn safetensors(header: &Value, data: &[u8]) -> Vec<u8> {
    let header = header.to_string();
    [&(header.len() as u64).to_le_bytes(), header.as_bytes(), data].concat()
}

/// A safetensors file of f32 tensors.
pub fn floats(path: &str, tensors: &[(&str, &[u64], &[f32])]) -> Folder {
    let (mut header, mut data) = (json!({}), Vec::new());
    for (name, shape, values) in tensors {
        let start = data.len();
        data.extend(values.iter().flat_map(|value| value.to_le_bytes()));
        header[name] = json!({ "dtype": "F32", "shape": shape, "data_offsets": [start, data.len()] });
    }
    file(path, safetensors(&header, &data))
}

pub fn names(index: &Index) -> Vec<&str> {
    let mut names: Vec<&str> = index.variables.iter().map(|variable| variable.name.as_str()).collect();
    names.sort();
    names
}

impl Disk {
    pub fn first(&self) -> &Index {
        self.opened.checkpoints.first().unwrap_or_else(|| panic!("nothing opened: {:?}", self.opened.unopened))
    }

    pub fn problems(&self) -> Vec<&Problem> {
        self.opened.checkpoints.iter().flat_map(|index| &index.problems).chain(&self.opened.unopened).collect()
    }
}
