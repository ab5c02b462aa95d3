//! Which column is the label, how columns match between files, and rows of pixels.

use weightroom_core::dataset::{Expected, Inputs};
use weightroom_data::{Files, Options, load};

use crate::{PLANTS, assert_refused, file, has_note, map_lines, rows, table, table_with, unsplit, with_dev};

fn reversed(text: &str) -> String {
    map_lines(text, |line| line.rsplit(',').collect::<Vec<_>>().join(","))
}

/// Picture `row` has `(row + pixel) % 256` in each pixel.
fn pixel_rows(labelled: bool) -> String {
    let line = |row: usize| {
        let pixels = (0..784).map(|pixel| ((row + pixel) % 256).to_string());
        labelled.then(|| (row % 3).to_string()).into_iter().chain(pixels).collect::<Vec<_>>().join(",") + "\n"
    };
    (0..9).map(line).collect()
}

fn pixel_names(name: fn(usize) -> String) -> String {
    (0..784).map(name).collect::<Vec<_>>().join(",")
}

#[test]
fn columns_match_by_name_in_any_order_and_case() {
    let dev = reversed(PLANTS).replace("leaf width", "Leaf_Width").replace("species", " SPECIES");
    let loaded = with_dev(PLANTS, &dev).unwrap();
    assert_eq!(loaded.dataset.dev, loaded.dataset.train);
}

#[test]
fn an_absent_column_is_named_and_an_extra_one_noted() {
    assert_refused(with_dev(PLANTS, &PLANTS.replace("weight", "mass")), "invalid-data", &["dev.csv", "\"weight\""]);
    let loaded = with_dev(PLANTS, &map_lines(PLANTS, |line| format!("{line},{}", &line[..3]))).unwrap();
    assert_eq!(loaded.dataset.dev, loaded.dataset.train);
    assert!(has_note(&loaded, "\"hei\" is not in the training data"));
}

#[test]
fn a_saved_schema_keeps_the_order_of_columns_and_classes() {
    let first = table(PLANTS).unwrap();
    let again = |text: String| {
        let files = Files { train: vec![file("copy.csv", text)], ..Files::default() };
        load(files, &Options::default(), Some(&first.schema), &Expected::default()).unwrap()
    };
    assert_eq!(again(reversed(PLANTS)).fingerprint, first.fingerprint);
    assert_ne!(again(PLANTS.replace("2.5,", "2.6,")).fingerprint, first.fingerprint);
    assert_eq!(again(PLANTS.replace("fern", "ivy")).dataset.classes, first.dataset.classes);
}

#[test]
fn the_label_is_found_or_asked_for() {
    let label = |text: &str| table(text).unwrap().summary.label;
    assert_eq!(label("a,Target,b\n0.5,1,2\n1.5,0,3\n"), "Target");
    assert_eq!(label("kind,a,b\nx,0.5,2.5\ny,1.5,3.5\nx,2.5,1.5\ny,0.5,0.5\n"), "kind");
    assert_refused(table("a,b\n0.5,2.5\n1.5,3.5\n"), "ambiguous-data", &["\"a\", \"b\"", "(label)"]);
    assert_refused(table("label,class,a\n0,1,2\n1,0,3\n"), "ambiguous-data", &["could each be the label"]);
}

#[test]
fn the_label_and_ignored_columns_can_be_chosen() {
    let options = |label: &str| Options { label: Some(label.into()), ignore: Some(vec!["WEIGHT".into()]), ..unsplit() };
    let loaded = table_with(PLANTS, &options("Soil")).unwrap();
    assert_eq!(loaded.dataset.classes, ["clay", "sand"]);
    assert_eq!(rows(&loaded, &loaded.dataset.train)[0], [2.5, 1.25, 1.0, 0.0, 0.0]);
    assert_refused(table_with(PLANTS, &options("colour")), "invalid-data", &["no column \"colour\"", "\"height\""]);
}

#[test]
fn numbered_classes_are_in_order_of_value() {
    let classes = |labels: [u32; 3]| {
        let lines = labels.map(|label| format!("0.5,{label}\n")).concat();
        table(format!("x,label\n{lines}")).unwrap().dataset.classes
    };
    assert_eq!(classes([10, 9, 2]), ["2", "9", "10"]);
    assert_eq!(classes([3, 0, 1]), ["0", "1", "2", "3"]);
}

#[test]
fn rows_of_pixels_are_images() {
    let headers = [
        format!("label,{}\n", pixel_names(|at| format!("pixel{at}"))),
        format!("label,{}\n", pixel_names(|at| format!("{}x{}", at / 28 + 1, at % 28 + 1))),
        String::new(),
    ];
    for header in headers {
        let dataset = table(header + &pixel_rows(true)).unwrap().dataset;
        assert_eq!((dataset.shape, dataset.scaling), (vec![1, 28, 28], None));
        assert_eq!(dataset.train.targets.classes(), [0, 1, 2].repeat(3));
        let expected = (0..9).flat_map(|row| (0..784).map(move |pixel| (row + pixel) as u8));
        assert_eq!(dataset.train.inputs, Inputs::Pixels(expected.collect()));
    }
}

#[test]
fn a_test_file_without_labels_is_left_out() {
    let names = pixel_names(|at| format!("pixel{at}"));
    let train = file("train.csv", format!("label,{names}\n{}", pixel_rows(true)));
    let test = file("test.csv", format!("{names}\n{}", pixel_rows(false)));
    let loaded =
        load(Files { train: vec![train, test], ..Files::default() }, &Options::default(), None, &Expected::default())
            .unwrap();
    assert!(has_note(&loaded, "test.csv has no labels"));
    assert_eq!((loaded.summary.sizes.train, loaded.summary.sizes.dev, loaded.summary.sizes.test), (7, 1, 1));
}

#[test]
fn one_pixel_out_of_range_is_a_bad_cell() {
    let text = format!("label,{}\n{}", pixel_names(|at| format!("pixel{at}")), pixel_rows(true));
    let slip = text.replacen("\n1,1,2,", "\n1,1,2000,", 1);
    assert_refused(table(slip), "invalid-data", &["row 3, column 3 (\"pixel1\")", "0 to 255"]);
}
