//! Numbers, yes-or-no labels and the input itself as targets, and the user's say over classes and columns.

use serde_json::json;
use weightroom_core::dataset::Task;

use crate::{PLANTS, assert_refused, has_note, lines, options, resume, rows, table, table_with};

#[test]
fn whole_numbers_are_classes_or_a_quantity() {
    let task = |name: &str, count, label: fn(usize) -> usize| {
        table(lines(&format!("x,{name}"), count, |row| format!("{row}.5,{}", label(row)))).unwrap().dataset.task
    };
    assert_eq!(task("target", 442, |row| 25 + row * 37 % 214), Task::Numbers);
    assert_eq!(task("label", 442, |row| 25 + row * 37 % 214), Task::Numbers);
    assert_eq!(task("y", 2000, |row| 18 + row % 70), Task::Numbers);
    assert_eq!(task("price", 12, |row| 1000 + row * 137), Task::Numbers);
    assert_eq!(task("target", 2000, |row| row % 100), Task::Classes);
    assert_eq!(task("target", 2000, |row| 100 * (row % 30)), Task::Classes);
    assert_eq!(task("label", 100, |row| row % 50), Task::Classes);
}

#[test]
fn numbers_keep_their_units_and_have_a_scaling() {
    let text = "rooms,area,price\n2,50.5,100.5\n3,70,300.5\n2,55,100.5\n3,80,300.5\n";
    let loaded = table(text).unwrap();
    assert_eq!((loaded.dataset.task, &loaded.dataset.target_shape), (Task::Numbers, &vec![1]));
    assert_eq!(loaded.dataset.train.targets.values(), [100.5, 300.5, 100.5, 300.5]);
    let scaling = loaded.dataset.target_scaling.clone().unwrap();
    assert_eq!((scaling.mean, scaling.std), (vec![200.5], vec![100.0]));
    assert_eq!((loaded.summary.preview[1].label.as_str(), loaded.summary.classes.len()), ("300.5", 0));
    assert_ne!(resume(&loaded, &text.replace("80,300.5", "80,300")).fingerprint, loaded.fingerprint);
    assert_eq!(table_with(text, &options(json!({ "scaling": "none" }))).unwrap().dataset.target_scaling, None);
}

#[test]
fn several_columns_of_numbers() {
    let loaded = table_with(PLANTS, &options(json!({ "label": ["weight", "Height"] }))).unwrap();
    assert_eq!(loaded.dataset.classes, ["weight", "height"]);
    assert_eq!(loaded.dataset.train.targets.values()[..4], [1690.5, 2.5, 3345.0, 8.0]);
    assert_eq!(resume(&loaded, PLANTS).dataset, loaded.dataset);
    let words = table_with(PLANTS, &options(json!({ "label": ["weight", "soil"] })));
    assert_refused(words, "invalid-data", &["row 2, column 4", "\"sand\" is not a number"]);
}

#[test]
fn the_task_can_be_chosen() {
    let text = lines("x,label", 30, |row| format!("{row}.5,{}", row % 3 + 1));
    let read = |task| table_with(text.as_str(), &options(json!({ "task": task }))).unwrap().dataset;
    assert_eq!(read("numbers").train.targets.values()[..3], [1.0, 2.0, 3.0]);
    assert_eq!(read("labels").train.targets.values()[..6], [1.0, 0.0, 0.0, 0.0, 1.0, 0.0]);
    let own = read("input");
    assert_eq!((own.train.targets.values()[1], own.target_shape, own.classes), (1.5, vec![1], vec!["x".into()]));
    assert_eq!(own.target_scaling, own.scaling);
}

#[test]
fn yes_or_no_columns() {
    let text = "x,ripe,sweet\n0.5,yes,1\n1.5,No,1\n2.5,TRUE,0\n";
    let loaded = table_with(text, &options(json!({ "label": ["ripe", "sweet"] }))).unwrap();
    assert_eq!((loaded.dataset.task, &loaded.dataset.target_scaling), (Task::Labels, &None));
    assert_eq!(loaded.dataset.train.targets.values(), [1.0, 1.0, 0.0, 1.0, 1.0, 0.0]);
    assert_eq!(loaded.summary.preview[1].label, "sweet");
    assert_eq!(table_with(text, &options(json!({ "task": "labels" }))).unwrap().fingerprint, loaded.fingerprint);
    let unclear =
        table_with(text.replace("No", "maybe"), &options(json!({ "label": ["ripe", "sweet"], "task": "labels" })));
    assert_refused(unclear, "invalid-data", &["row 3, column 2", "\"maybe\""]);
}

#[test]
fn two_classes_can_be_one_output() {
    let read = |more| table_with(PLANTS, &options(more)).unwrap();
    let loaded = read(json!({ "label": "soil", "task": "labels" }));
    assert_eq!(loaded.dataset.classes, ["sand"]);
    assert_eq!(loaded.dataset.train.targets.values(), [1.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    assert_eq!(resume(&loaded, PLANTS).dataset, loaded.dataset);
    assert_eq!(
        read(json!({ "label": "soil", "task": "labels", "classes": ["sand", "clay"] })).dataset.classes,
        ["clay"]
    );
}

#[test]
fn a_cell_can_list_tags() {
    let text = "x,label\n0.5,drama|comedy\n1.5,\n2.5,Drama\n";
    let loaded = table_with(text, &options(json!({ "task": "labels" }))).unwrap();
    assert_eq!(loaded.dataset.classes, ["comedy", "drama"]);
    assert_eq!(loaded.dataset.train.targets.values(), [1.0, 1.0, 0.0, 0.0, 0.0, 1.0]);
    assert_eq!(resume(&loaded, text).dataset, loaded.dataset);
}

#[test]
fn the_order_of_the_classes_can_be_chosen() {
    let read = |text: &str, classes| table_with(text, &options(json!({ "classes": classes })));
    let loaded = read(PLANTS, json!(["moss", "oak", "IVY", "fern"])).unwrap();
    assert_eq!(loaded.dataset.train.targets.classes(), [3, 0, 2, 3, 0, 2]);
    assert_eq!(loaded.fingerprint, table(PLANTS).unwrap().fingerprint);
    assert_refused(read(PLANTS, json!(["moss", "fern"])), "invalid-data", &["row 4", "\"ivy\" is not among"]);
    assert_refused(read(PLANTS, json!(["moss", "Moss"])), "invalid-data", &["twice"]);
    let named = read("x,label\n0.5,1\n1.5,0\n", json!(["cat", "dog"])).unwrap();
    assert_eq!(named.summary.preview[0].label, "dog");
}

#[test]
fn a_text_column_can_be_one_number() {
    let read = |how| table_with(PLANTS, &options(json!({ "label": "soil", "encode": { "Species": how } })));
    let last_inputs = |how| {
        let loaded = read(how).unwrap();
        assert_eq!(resume(&loaded, PLANTS).dataset, loaded.dataset);
        rows(&loaded, &loaded.dataset.train).iter().map(|row| row[3]).collect::<Vec<_>>()
    };
    assert_eq!(last_inputs(json!("number")), [0.0, 2.0, 1.0].repeat(2));
    assert_eq!(last_inputs(json!(["moss", "ivy", "fern"])), [2.0, 0.0, 1.0].repeat(2));
    assert_refused(read(json!(["moss", "fern"])), "invalid-data", &["row 4, column 5", "\"ivy\"", "(encode)"]);
    let both = table_with(PLANTS, &options(json!({ "encode": { "soil": "one-hot" } }))).unwrap();
    assert!(both.dataset.shape == [5] && has_note(&both, "0 or 1 for each of \"clay\", \"sand\""));
}

#[test]
fn a_first_column_of_ages_is_not_taken_for_the_label() {
    let text = lines("age,bmi,progression", 442, |row| format!("{},{row}.5,{}", 19 + row % 60, 25 + row * 37 % 300));
    assert_eq!(table(text).unwrap().summary.label, "progression");
}
