//! Runs that the first release saved hold these schemas and fingerprints, and resume on them.

use weightroom_core::dataset::{Expected, Task};
use weightroom_data::{Files, Options, Schema, load};

use crate::{PLANTS, file, lines, table_with};

const OPTIONS: &str = r#""options":{"label":null,"ignore":null,"devFraction":null,"testFraction":null,"splitSeed":null,"scaling":null,"missing":null,"header":null,"decimal":null,"delimiter":null,"shape":null}"#;
const PLANTS_TABLE: &str = r#""table":{"columns":["height","leaf width","weight","soil","species"],"named":true,"label":4,"features":[{"column":0},{"column":1},{"column":2},{"column":3,"categories":["clay","sand"]}],"shape":[4],"pixels":false}"#;
const PAIR_TABLE: &str =
    r#""table":{"columns":["x","target"],"named":true,"label":1,"features":[{"column":0}],"shape":[1],"pixels":false}"#;

fn schema(table: &str, classes: &[String]) -> String {
    format!("{{{OPTIONS},{table},\"classes\":{}}}", serde_json::to_string(classes).unwrap())
}

#[track_caller]
fn assert_resumes(text: &str, schema: &str, fingerprint: &str) {
    let known: Schema = serde_json::from_str(schema).unwrap();
    let files = Files { train: vec![file("data.csv", text)], ..Files::default() };
    let loaded = load(files, &Options::default(), Some(&known), &Expected::default()).unwrap();
    assert_eq!((loaded.fingerprint.as_str(), loaded.dataset.task), (fingerprint, Task::Classes));
    assert_eq!(serde_json::to_string(&loaded.schema).unwrap(), schema);
}

#[test]
fn a_table_has_the_schema_and_fingerprint_that_it_had() {
    let loaded = table_with(PLANTS, &Options::default()).unwrap();
    assert_eq!(serde_json::to_string(&loaded.schema).unwrap(), schema(PLANTS_TABLE, &loaded.dataset.classes));
    assert_eq!(loaded.fingerprint, "824923b9fbe7aa7b");
}

#[test]
fn a_row_of_totals_that_was_trained_on_stays() {
    let classes = ["fern", "ivy", "moss", "Total"].map(String::from);
    assert_resumes(
        &format!("{PLANTS}23,6.125,11913.25,sand,Total\n"),
        &schema(PLANTS_TABLE, &classes),
        "8a4de1b29b653c46",
    );
}

#[test]
fn a_quantity_that_was_read_as_classes_stays_so() {
    let text = lines("x,target", 60, |row| format!("{},{}", 1_700_000_000 + 7 * row, 100 + row / 2 * 3));
    let classes: Vec<String> = (0..30).map(|class| (100 + class * 3).to_string()).collect();
    assert_eq!(table_with(text.as_str(), &Options::default()).unwrap().dataset.task, Task::Numbers);
    assert_resumes(&text, &schema(PAIR_TABLE, &classes), "541fd735dbc2b179");
}
