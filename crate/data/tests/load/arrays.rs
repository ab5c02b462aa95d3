//! IDX files, and the arrays of a .npz.

use weightroom_core::Result;
use weightroom_core::dataset::Inputs;
use weightroom_data::{Content, File, Loaded, NamedArray};

use crate::{PLANTS, assert_refused, file, load_train, rows, unsplit};

pub fn idx(code: u8, shape: &[u32], values: &[u8]) -> Vec<u8> {
    let lengths = shape.iter().flat_map(|length| length.to_be_bytes());
    [0, 0, code, shape.len() as u8].into_iter().chain(lengths).chain(values.iter().copied()).collect()
}

pub fn array(name: &str, dtype: &str, shape: &[usize], bytes: Vec<u8>) -> NamedArray {
    NamedArray { name: name.into(), dtype: dtype.into(), shape: shape.into(), bytes, strings: Vec::new() }
}

pub fn bytes(name: &str, shape: &[usize], values: impl IntoIterator<Item = u8>) -> NamedArray {
    array(name, "u8", shape, values.into_iter().collect())
}

pub fn floats(name: &str, shape: &[usize], values: &[f32]) -> NamedArray {
    array(name, "f32", shape, values.iter().flat_map(|value| value.to_le_bytes()).collect())
}

fn npz(arrays: impl Into<Vec<NamedArray>>) -> Result<Loaded> {
    load_train(vec![File { name: "data.npz".into(), content: Content::Arrays(arrays.into()) }], &unsplit())
}

#[test]
fn four_idx_files_in_any_order() {
    let files = vec![
        file("t10k-labels-idx1-ubyte", idx(8, &[1], &[1])),
        file("train-images-idx3-ubyte", idx(8, &[2, 1, 3], &[1, 2, 3, 4, 5, 6])),
        file("t10k-images-idx3-ubyte", idx(8, &[1, 1, 3], &[7, 8, 9])),
        file("train-labels-idx1-ubyte", idx(8, &[2], &[1, 0])),
    ];
    let dataset = load_train(files, &unsplit()).unwrap().dataset;
    assert_eq!(dataset.shape, [1, 1, 3]);
    assert_eq!(
        (dataset.train.inputs, dataset.train.targets.classes().to_vec()),
        (Inputs::Pixels(vec![1, 2, 3, 4, 5, 6]), vec![1, 0])
    );
    assert_eq!(
        (dataset.test.inputs, dataset.test.targets.classes().to_vec()),
        (Inputs::Pixels(vec![7, 8, 9]), vec![1])
    );
}

#[test]
fn wide_idx_values_are_big_endian() {
    let values = [1.5f32, -2.0, 3.0, 0.25].map(f32::to_be_bytes).concat();
    let files = vec![file("a", idx(0x0d, &[2, 2], &values)), file("b", idx(0x0b, &[2], &[0, 1, 0, 0]))];
    let loaded = load_train(files, &unsplit()).unwrap();
    assert_eq!(rows(&loaded, &loaded.dataset.train), [[1.5, -2.0], [3.0, 0.25]]);
    assert_eq!(loaded.dataset.train.targets.classes(), [1, 0]);
}

#[test]
fn idx_files_that_do_not_fit() {
    let images = || file("images", idx(8, &[2, 1, 2], &[1, 2, 3, 4]));
    let refused = |files, parts: &[&str]| assert_refused(load_train(files, &unsplit()), "invalid-data", parts);
    refused(vec![images()], &["images", "add the missing file"]);
    refused(vec![images(), file("labels", idx(8, &[3], &[0, 1, 0]))], &["images has 2 examples", "labels"]);
    refused(vec![file("images", idx(8, &[u32::MAX; 3], &[1]))], &["images is cut short"]);
    refused(vec![images(), file("plants.csv", PLANTS)], &["images holds arrays", "plants.csv"]);
}

#[test]
fn an_archive_as_keras_ships_it() {
    let dataset = npz([
        bytes("x_test", &[1, 2, 2], 8..12),
        bytes("x_train", &[2, 2, 2], 0..8),
        bytes("y_train", &[2], [0, 1]),
        bytes("y_test", &[1], [1]),
    ]);
    let dataset = dataset.unwrap().dataset;
    assert_eq!(dataset.shape, [1, 2, 2]);
    assert_eq!(dataset.train.inputs, Inputs::Pixels((0..8).collect()));
    assert_eq!(dataset.test.inputs, Inputs::Pixels((8..12).collect()));
}

#[test]
fn colour_comes_first() {
    let dataset = npz([bytes("images", &[2, 2, 1, 3], 0..12), bytes("labels", &[2, 1], [0, 1])]).unwrap().dataset;
    assert_eq!(dataset.shape, [3, 2, 1]);
    assert_eq!(dataset.train.inputs, Inputs::Pixels(vec![0, 3, 1, 4, 2, 5, 6, 9, 7, 10, 8, 11]));
    let planes = npz([bytes("images", &[2, 3, 2, 2], 0..24), bytes("labels", &[2], [0, 1])]).unwrap().dataset;
    assert_eq!((planes.shape, planes.train.inputs), (vec![3, 2, 2], Inputs::Pixels((0..24).collect())));
}

#[test]
fn labels_can_be_one_hot_or_text() {
    let inputs = || floats("arr_0", &[2, 3], &[0.5; 6]);
    assert_eq!(npz([inputs(), bytes("arr_1", &[2, 2], [0, 1, 1, 0])]).unwrap().dataset.train.targets.classes(), [1, 0]);
    let names = NamedArray { strings: vec!["dog".into(), "cat".into()], ..array("y", "string", &[2], Vec::new()) };
    let dataset = npz([inputs(), names]).unwrap().dataset;
    assert_eq!(
        (dataset.classes, dataset.train.targets.classes().to_vec()),
        (vec!["cat".into(), "dog".into()], vec![1, 0])
    );
}

#[test]
fn unnamed_one_hot_labels_can_be_wider_than_the_inputs() {
    let loaded = npz([floats("arr_0", &[3, 2], &[0.5; 6]), bytes("arr_1", &[3, 3], [0, 1, 0, 1, 0, 0, 0, 0, 1])]);
    assert_eq!(loaded.unwrap().dataset.train.targets.classes(), [1, 0, 2]);
}

#[test]
fn bad_arrays_are_named() {
    let labels = || bytes("y", &[2], [0, 1]);
    let refused = |arrays: Vec<NamedArray>, parts: &[&str]| assert_refused(npz(arrays), "invalid-data", parts);
    refused(vec![floats("x", &[2, 2], &[0.0, 0.0, 0.0, f32::NAN]), labels()], &["x in data.npz, example 1, value 1"]);
    refused(vec![bytes("x", &[2, 2], 0..4), floats("y", &[2], &[0.5, f32::NAN])], &["y in data.npz, example 1"]);
    refused(vec![bytes("x", &[2, 1, 1, 1, 1], 0..2), labels()], &["not a row of features or an image"]);
    let other_shape = [bytes("x_test", &[1, 3], 0..3), bytes("y_test", &[1], [0])];
    refused([[bytes("x", &[2, 2], 0..4), labels()], other_shape].concat(), &["x_test in data.npz", "same shape"]);
}
