//! New rows become the inputs that training had, and outputs become answers.

use serde_json::json;
use weightroom_core::dataset::Expected;
use weightroom_data::{Content, Encoder, File, Loaded, Rows};

use crate::arrays::bytes;
use crate::{PLANTS, expected, file, lines, map_lines, options, rows, saved, table, table_with};

fn encoder(loaded: &Loaded) -> Encoder {
    Encoder::new(Some(&saved(loaded)), &Expected::default()).unwrap()
}

fn typed(rows: &[&[&str]]) -> Vec<Vec<String>> {
    rows.iter().map(|row| row.iter().map(|cell| cell.to_string()).collect()).collect()
}

#[test]
fn a_file_gives_the_inputs_of_training_with_or_without_labels_and_header() {
    let loaded = table(PLANTS).unwrap();
    let unlabelled = map_lines(PLANTS, |line| line.rsplit_once(',').unwrap().0.into());
    let reversed = map_lines(&unlabelled, |line| line.rsplit(',').collect::<Vec<_>>().join(";").replace('.', ","));
    for text in [PLANTS, &unlabelled, &reversed, unlabelled.split_once('\n').unwrap().1] {
        let inputs = encoder(&loaded).file(file("new.csv", text)).unwrap().inputs;
        assert_eq!(inputs, rows(&loaded, &loaded.dataset.train).concat(), "{text}");
    }
    let one_row = encoder(&loaded).file(file("new.csv", "height,leaf width,weight,soil\n1,2,3,clay")).unwrap();
    assert_eq!(one_row.inputs, [1.0, 2.0, 3.0, 0.0]);
    let absent = encoder(&loaded).file(file("new.csv", unlabelled.replace("weight", "mass"))).unwrap_err();
    assert!(absent.message.contains("new.csv has no column \"weight\""), "{absent}");
}

#[test]
fn typed_cells_follow_the_form() {
    let encoder = encoder(&table(PLANTS).unwrap());
    let fields = encoder.form().fields;
    assert_eq!((fields.len(), fields[3].categories.join(" "), fields[0].optional), (4, "clay sand".into(), false));
    assert_eq!(encoder.cells(&typed(&[&["1,5", " 2", "3e2", "Sand"]])).unwrap().inputs, [1.5, 2.0, 300.0, 1.0]);
    let refusal = |row: &[&str]| encoder.cells(&typed(&[row])).unwrap_err().message;
    assert!(refusal(&["1", "", "3", "sand"]).starts_with("\"leaf width\" in row 1: the cell is empty"));
    assert!(refusal(&["1", "2"]).contains("2 cells"));
    assert!(encoder.cells(&typed(&[&["1", "2", "3", "peat"]])).unwrap().notes[0].contains("never has \"peat\""));
}

#[test]
fn an_empty_cell_takes_the_mean_of_training() {
    let loaded = table_with("a,b,label\n1,2,x\n3,,y\n5,6,x\n", &options(json!({ "missing": "mean" }))).unwrap();
    assert_eq!(encoder(&loaded).cells(&typed(&[&["", ""]])).unwrap().inputs, [3.0, 4.0]);
}

#[test]
fn a_series_has_an_answer_for_each_window() {
    let text = lines("date,sales", 6, |row| format!("2024-01-{},{row}.5", 20 - row));
    let encoder = encoder(&table_with(text.as_str(), &options(json!({ "window": 5 }))).unwrap());
    let asked = encoder.file(file("new.csv", text)).unwrap();
    assert_eq!((&asked.inputs[5..], asked.cells[1][0].as_str()), (&[4.5, 3.5, 2.5, 1.5, 0.5][..], "2024-01-20"));
    assert!(encoder.cells(&typed(&[&["1"]])).unwrap_err().message.contains("predicts from 5"));
}

#[test]
fn a_model_without_a_schema_takes_plain_numbers_and_arrays() {
    let encoder = Encoder::new(None, &expected(json!({ "input": [2], "task": "classes" }))).unwrap();
    let asked = encoder.file(file("new.csv", "a,b\n1.5,2\n")).unwrap();
    assert_eq!(asked.inputs, [1.5, 2.0]);
    assert_eq!(encoder.answers(asked, &[0.0, 3.0, 1.0]).unwrap().answers[0].label, "1");
    let arrays = |shape| File { name: "new.npy".into(), content: Content::Arrays(vec![bytes("", shape, 0..6)]) };
    assert_eq!(encoder.file(arrays(&[3, 2])).unwrap().cells.len(), 3);
    assert!(encoder.file(arrays(&[2, 3])).unwrap_err().message.contains("the model takes 2"));
}

fn asked(cells: &[&str]) -> Rows {
    Rows {
        columns: vec!["note".into()],
        cells: cells.iter().map(|cell| vec![cell.to_string()]).collect(),
        ..Rows::default()
    }
}

#[test]
fn answers_have_names_and_chances() {
    let answer = |chosen, outputs: &[f32]| {
        let encoder = encoder(&table_with(PLANTS, &options(chosen)).unwrap());
        let answer = encoder.answers(asked(&[""]), outputs).unwrap().answers.remove(0);
        (answer.label, answer.confidence.map(|chance| (chance * 1000.0).round()))
    };
    assert_eq!(answer(json!({}), &[0.0, 2f32.ln(), 0.0]), ("ivy".into(), Some(500.0)));
    assert_eq!(answer(json!({ "label": "soil", "task": "labels" }), &[-(3f32.ln())]), ("clay".into(), Some(750.0)));
    assert_eq!(answer(json!({ "label": ["height", "weight"] }), &[0.1, 1234.5678]), ("0.1, 1234.57".into(), None));
}

#[test]
fn the_csv_keeps_text_as_text() {
    let encoder = encoder(&table_with(PLANTS, &options(json!({ "label": "weight" }))).unwrap());
    let csv = encoder.answers(asked(&["=1+1", "-2.5", "a \"b\", c"]), &[1.0, -2.5, 3.0]).unwrap().csv;
    assert_eq!(csv, "note,predicted weight\r\n'=1+1,1\r\n-2.5,-2.5\r\n\"a \"\"b\"\", c\",3\r\n");
}
