//! Loads files through the crate's public interface.

mod arrays;
mod bad_cells;
mod columns;
mod faults;
mod first_release;
mod messy;
mod models;
mod pictures;
mod predict;
mod properties;
mod series;
mod sets;
mod tasks;

use serde_json::Value;
use weightroom_core::dataset::{Examples, Expected};
use weightroom_core::{Error, Result};
use weightroom_data::{Content, File, Files, Loaded, Options, Schema, load};

const PLANTS: &str = "\
height,leaf width,weight,soil,species
2.5,1.25,1690.5,sand,fern
8.0,0.5,3345,clay,moss
-4.75,0.125,912.25,sand,ivy
3.5,1.5,2210,clay,fern
7.25,0.75,1005.5,clay,moss
6.5,2.0,2750,sand,ivy
";

fn file(name: &str, bytes: impl Into<Vec<u8>>) -> File {
    File { name: name.into(), content: Content::Bytes(bytes.into()) }
}

/// Keeps every example in the training set, in file order.
fn unsplit() -> Options {
    Options { dev_fraction: Some(0.0), test_fraction: Some(0.0), ..Options::default() }
}

fn load_train(train: Vec<File>, options: &Options) -> Result<Loaded> {
    load(Files { train, ..Files::default() }, options, None, &Expected::default())
}

fn table(bytes: impl Into<Vec<u8>>) -> Result<Loaded> {
    table_with(bytes, &unsplit())
}

fn table_with(bytes: impl Into<Vec<u8>>, options: &Options) -> Result<Loaded> {
    load_train(vec![file("plants.csv", bytes)], options)
}

/// Reads a table as resuming the run of `first` does, through the schema's saved form.
fn resume(first: &Loaded, text: &str) -> Loaded {
    let files = Files { train: vec![file("copy.csv", text)], ..Files::default() };
    load(files, &Options::default(), Some(&saved(first)), &Expected::default()).unwrap()
}

fn saved(loaded: &Loaded) -> Schema {
    serde_json::from_str(&serde_json::to_string(&loaded.schema).unwrap()).unwrap()
}

/// From JSON, as the page gives them. Every example stays in training unless they say otherwise.
fn options(mut json: Value) -> Options {
    for fraction in ["devFraction", "testFraction"] {
        json.as_object_mut().unwrap().entry(fraction).or_insert(0.into());
    }
    serde_json::from_value(json).unwrap()
}

fn expected(json: Value) -> Expected {
    serde_json::from_value(json).unwrap()
}

/// A header, and a line for each number below `count`.
fn lines(header: &str, count: usize, line: impl Fn(usize) -> String) -> String {
    (0..count).fold(format!("{header}\n"), |text, row| text + &line(row) + "\n")
}

fn with_dev(train: &str, dev: &str) -> Result<Loaded> {
    let files = Files { train: vec![file("train.csv", train)], dev: vec![file("dev.csv", dev)], test: Vec::new() };
    load(files, &Options::default(), None, &Expected::default())
}

/// One list of values for each example.
fn rows(loaded: &Loaded, set: &Examples) -> Vec<Vec<f32>> {
    let width: usize = loaded.dataset.shape.iter().product();
    (0..set.count).map(|row| set.inputs.floats(row * width..(row + 1) * width)).collect()
}

fn map_lines(text: &str, change: impl Fn(&str) -> String) -> String {
    text.lines().map(|line| change(line) + "\n").collect()
}

fn has_note(loaded: &Loaded, part: &str) -> bool {
    loaded.summary.notes.iter().any(|note| note.contains(part))
}

#[track_caller]
fn assert_refused(outcome: Result<Loaded>, code: &str, parts: &[&str]) {
    let Error { code: found, message } = outcome.map(|loaded| loaded.summary).unwrap_err();
    assert_eq!(found, code, "{message}");
    for part in parts {
        assert!(message.contains(part), "{message:?} lacks {part:?}");
    }
}
