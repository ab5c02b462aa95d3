//! Arrays and tables for a model that says what it expects.

use serde_json::{Value, json};
use weightroom_core::Result;
use weightroom_core::dataset::{Inputs, Task};
use weightroom_data::{Content, File, Files, Loaded, NamedArray, Schema, load};

use crate::arrays::{array, bytes, floats};
use crate::{assert_refused, expected, file, lines, options, rows, saved};

fn integers(name: &str, shape: &[usize], values: impl IntoIterator<Item = i64>) -> NamedArray {
    array(name, "i64", shape, values.into_iter().flat_map(i64::to_le_bytes).collect())
}

fn counted(name: &str, shape: &[usize]) -> NamedArray {
    floats(name, shape, &(0..shape.iter().product()).map(|value: usize| value as f32 - 0.5).collect::<Vec<_>>())
}

fn read(train: File, chosen: Value, known: Option<&Schema>, model: Value) -> Result<Loaded> {
    load(Files { train: vec![train], ..Files::default() }, &options(chosen), known, &expected(model))
}

/// A new run, which must also resume without being told of the model again.
fn npz(arrays: &[NamedArray], chosen: Value, model: Value) -> Result<Loaded> {
    let file = || File { name: "data.npz".into(), content: Content::Arrays(arrays.into()) };
    let loaded = read(file(), chosen, None, model.clone())?;
    let again = read(file(), json!({}), Some(&saved(&loaded)), model).unwrap();
    assert_eq!((&again.dataset, &again.schema), (&loaded.dataset, &loaded.schema));
    Ok(loaded)
}

#[test]
fn three_axes_are_images_unless_a_sequence_is_wanted() {
    let arrays = [counted("x", &[2, 3, 2]), bytes("y", &[2], [0, 1])];
    assert_eq!(npz(&arrays, json!({}), json!({})).unwrap().dataset.shape, [1, 3, 2]);
    for (chosen, model) in [(json!({ "shape": [3, 2] }), json!({})), (json!({}), json!({ "input": [3, 2] }))] {
        let dataset = npz(&arrays, chosen, model).unwrap().dataset;
        assert_eq!((dataset.shape, dataset.scaling.unwrap().mean), (vec![3, 2], vec![4.5, 5.5]));
    }
}

#[test]
fn the_model_says_where_the_channels_are() {
    let arrays = [counted("x", &[2, 2, 2, 2]), counted("y", &[2, 2, 2, 2])];
    let read = |last| {
        let model = json!({ "input": [2, 2, 2], "output": [2, 2, 2], "task": "numbers", "channelsLast": last });
        let loaded = npz(&arrays, json!({}), model).unwrap();
        // An imported model gives its output in its source's layout, so the targets stay as they are.
        assert_eq!(loaded.dataset.train.targets.values()[..3], [-0.5, 0.5, 1.5]);
        rows(&loaded, &loaded.dataset.train)[0][..3].to_vec()
    };
    assert_eq!((read(false), read(true)), (vec![-0.5, 0.5, 1.5], vec![-0.5, 1.5, 3.5]));
}

#[test]
fn tokens_are_never_pixels_and_never_scaled() {
    let arrays = [integers("x", &[2, 256], (0..256).chain(0..256)), bytes("y", &[2], [0, 1])];
    let loaded = npz(&arrays, json!({}), json!({ "input": [256], "tokens": true })).unwrap();
    assert_eq!((&loaded.dataset.shape, &loaded.dataset.scaling), (&vec![256], &None));
    assert_eq!(rows(&loaded, &loaded.dataset.train)[0][255], 255.0);
}

#[test]
fn bytes_are_pixels_unless_nothing_is_to_be_scaled() {
    let arrays = [bytes("x", &[2, 1, 2, 1], [0, 255, 9, 8]), bytes("y", &[2], [0, 1])];
    let inputs = |chosen| {
        npz(&arrays, chosen, json!({ "input": [1, 1, 2], "channelsLast": true })).unwrap().dataset.train.inputs
    };
    assert_eq!(inputs(json!({})), Inputs::Pixels(vec![0, 255, 9, 8]));
    assert_eq!(inputs(json!({ "scaling": "none" })), Inputs::Floats(vec![0.0, 255.0, 9.0, 8.0]));
}

#[test]
fn whole_labels_are_output_numbers() {
    let dataset = npz(&[counted("x", &[2, 3]), bytes("y", &[2], [7, 2])], json!({}), json!({ "output": [9] }));
    let dataset = dataset.unwrap().dataset;
    assert_eq!((dataset.classes.len(), dataset.train.targets.classes()), (9, &[7, 2][..]));
    let one_hot =
        npz(&[counted("x", &[2, 3]), bytes("y", &[2, 2], [0, 1, 1, 0])], json!({}), json!({ "output": [10] }));
    assert_eq!(one_hot.unwrap().dataset.train.targets.classes(), [1, 0]);
}

#[test]
fn a_class_for_each_position() {
    let model = json!({ "input": [3], "output": [3, 5], "tokens": true });
    let read = |labels: [i64; 6]| {
        npz(&[integers("x", &[2, 3], 0..6), integers("y", &[2, 3], labels)], json!({}), model.clone())
    };
    let dataset = read([1, 0, 0, 0, 0, 1]).unwrap().dataset;
    assert_eq!((dataset.task, dataset.target_shape, dataset.classes.len()), (Task::Classes, vec![3], 5));
    assert_eq!(dataset.train.targets.classes(), [1, 0, 0, 0, 0, 1]);
    assert_refused(read([1, 2, 3, 4, 5, 0]), "invalid-data", &["y in data.npz, example 1, value 1: 5"]);
}

#[test]
fn the_task_follows_from_the_labels_and_the_outputs() {
    let task = |labels: NamedArray, model| {
        let dataset = npz(&[counted("x", &[2, 3]), labels], json!({}), model).unwrap().dataset;
        (dataset.task, dataset.target_shape)
    };
    assert_eq!(task(floats("y", &[2], &[0.0, 0.5]), json!({})), (Task::Numbers, vec![1]));
    assert_eq!(task(floats("y", &[2, 1], &[0.0, 1.0]), json!({})), (Task::Classes, vec![]));
    assert_eq!(task(floats("y", &[2, 1], &[0.0, 1.0]), json!({ "output": [1] })), (Task::Labels, vec![1]));
    assert_eq!(task(floats("y", &[2, 2], &[1.0, 1.0, 0.0, 1.0]), json!({})), (Task::Labels, vec![2]));
    assert_eq!(task(floats("y", &[2, 2], &[1.0, 0.0, 0.0, 1.0]), json!({ "task": "labels" })), (Task::Labels, vec![2]));
    assert_eq!(task(counted("y", &[2, 3]), json!({})), (Task::Input, vec![3]));
}

#[test]
fn an_autoencoder_needs_no_labels() {
    let arrays = [bytes("x", &[2, 1, 2], [0, 51, 102, 255])];
    assert_refused(npz(&arrays, json!({}), json!({})), "invalid-data", &["(task)"]);
    let dataset = npz(&arrays, json!({ "task": "input" }), json!({})).unwrap().dataset;
    assert_eq!((dataset.train.targets.values(), dataset.target_shape), (&[0.0, 0.2, 0.4, 1.0][..], vec![1, 1, 2]));
}

#[test]
fn a_table_takes_its_labels_and_window_from_the_model() {
    let text = lines("a,b,c,d", 12, |row| format!("{row}.5,{row}.25,-{row}.5,0.{row}"));
    let read = |model| read(file("data.csv", text.as_str()), json!({}), None, model).unwrap().summary;
    assert_eq!(read(json!({ "input": [2], "output": [2] })).labels, ["c", "d"]);
    assert_eq!(read(json!({ "input": [4], "output": [4] })).task, Task::Input);
    let series = read(json!({ "input": [5, 4], "output": [4] }));
    assert_eq!((series.window, series.target_shape), (Some(5), vec![4]));
}
