//! Tables that once lost rows, leaked their label, or were refused for a false reason.

use serde_json::json;

use crate::{PLANTS, assert_refused, has_note, lines, options, resume, rows, table, table_with};

const PETS: [&str; 3] = ["cat", "dog", "fox"];

/// Thirty pets, with a column `extra`.
fn pets(extra: impl Fn(usize) -> String) -> String {
    lines("a,extra,label", 30, |row| format!("{}.25,{},{}", row * 7 % 11, extra(row), PETS[row % 3]))
}

#[test]
fn stray_quotes_do_not_join_rows() {
    for (first, second) in [(3, 20), (3, 4)] {
        let text = pets(|row| if row == first || row == second { "\"".into() } else { format!("note {row}") });
        assert_refused(table(text), "invalid-data", &["row 5, column 2", "joins rows"]);
    }
    let address = pets(|row| format!("\"Flat {row}, High Street,\nLeeds, West Yorkshire, UK\""));
    assert_eq!(table(address).unwrap().summary.sizes.train, 30);
}

#[test]
fn rows_of_totals_are_skipped() {
    let clean = table(PLANTS).unwrap();
    for last in ["23,6.125,11913.25,,Total", "TOTAL:,,11913,,", "23,6.125,11913.25,,", "3.83,1.02,1985.5,Mean,"] {
        let text = format!("{PLANTS}{last}\n");
        let loaded = table(text.as_str()).unwrap();
        assert_eq!(loaded.fingerprint, clean.fingerprint, "{last}");
        assert!(has_note(&loaded, "row 8 holds totals"));
        assert_eq!(resume(&loaded, &text).fingerprint, clean.fingerprint);
    }
    let subtotal = PLANTS.replace("3.5,1.5", "5.75,1.875,5947.75,Subtotal,\n3.5,1.5");
    assert_eq!(table(subtotal).unwrap().fingerprint, clean.fingerprint);
}

#[test]
fn a_category_can_be_named_like_a_total() {
    let loaded = table(pets(|row| ["partial", "total"][row % 2].into())).unwrap();
    assert_eq!(loaded.summary.sizes.train, 30);
    assert_eq!(table(format!("{PLANTS}9,3,100,sand,average\n")).unwrap().dataset.classes[0], "average");
}

#[test]
fn a_unix_time_keeps_its_seconds() {
    let text = pets(|row| (1_700_000_000 + 7 * row).to_string());
    let loaded = table(text.as_str()).unwrap();
    assert_eq!(rows(&loaded, &loaded.dataset.train)[2][1], 14.0);
    assert_eq!(loaded.summary.features[1].name, "extra - 1700000000");
    assert_eq!(resume(&loaded, &text).fingerprint, loaded.fingerprint);
}

#[test]
fn na_is_a_class_among_codes() {
    let text = |classes: [&str; 3]| lines("a,label", 30, |row| format!("{row}.5,{}", classes[row % 3]));
    let loaded = table(text(["NA", "EU", "AS"])).unwrap();
    assert_eq!(loaded.dataset.classes, ["AS", "EU", "NA"]);
    assert_eq!(resume(&loaded, &text(["NA", "EU", "AS"])).fingerprint, loaded.fingerprint);
    assert_refused(table(text(["NA", "cat", "dog"])), "invalid-data", &["row 2", "missing value"]);
    let listed = options(json!({ "classes": ["AS", "EU"], "missing": "drop" }));
    assert_eq!(table_with(text(["NA", "EU", "AS"]), &listed).unwrap().summary.sizes.train, 20);
}

#[test]
fn addresses_dates_and_codes_are_left_out() {
    let forms: [fn(usize) -> String; 5] = [
        |row| format!("{}{}", if row % 4 == 0 { "" } else { "PC " }, 1000 + row),
        |row| format!("{row} High Street"),
        |row| format!("{} Jan 2024", row + 1),
        |row| format!("{} Mar", row + 1),
        |row| format!("{}-Feb-24", row + 1),
    ];
    for form in forms {
        let loaded = table(pets(form)).unwrap();
        assert!(loaded.dataset.shape == [1] && has_note(&loaded, "\"extra\" is text that seldom repeats"));
    }
}

#[test]
fn words_among_measurements_are_named_however_many() {
    let text = pets(|row| if row % 3 == 0 { format!("{row}.52") } else { "not given".into() });
    assert_refused(table(text), "invalid-data", &["row 3, column 2", "\"not given\" is not a number"]);
    assert_eq!(table(pets(|row| ["1", "2", "3+", "many", "many"][row % 5].into())).unwrap().dataset.shape, [5]);
}

#[test]
fn a_column_of_many_categories_can_be_kept() {
    let text = lines("a,city,label", 303, |row| format!("{row}.5,c{},{}", row % 101, PETS[row % 3]));
    assert!(has_note(&table(text.as_str()).unwrap(), "\"city\" has 101 different values"));
    let kept = |how| table_with(text.as_str(), &options(json!({ "encode": { "city": how } }))).unwrap().dataset.shape;
    assert_eq!((kept("one-hot"), kept("number")), (vec![102], vec![2]));
}

#[test]
fn long_numbers_are_classes_by_their_digits() {
    let classes = ["16777217", "9007199254740992", "9007199254740993"];
    let text = lines("a,label", 9, |row| format!("{row}.5,{}", classes[row % 3]));
    assert_eq!(table(text).unwrap().dataset.classes, classes);
}

#[test]
fn too_many_inputs_are_refused_with_their_columns() {
    let text = lines("code,label", 30_000, |row| format!("c{},{}", row % 9_999, PETS[row % 3]));
    let outcome = table_with(text, &options(json!({ "encode": { "code": "one-hot" } })));
    assert_refused(outcome, "invalid-data", &["30000 rows of 9999 inputs", "\"code\"", "(encode)"]);
}

#[test]
fn one_hot_columns_are_one_label() {
    let hot = |row: usize| (0..4).map(|class| u8::from(class == row % 4).to_string()).collect::<Vec<_>>().join(",");
    let text = lines("x,z,d,c,b,a", 40, |row| format!("{row}.5,{},{}", row / 20, hot(row)));
    let loaded = table(text.as_str()).unwrap();
    assert_eq!((&loaded.dataset.shape, &loaded.summary.label), (&vec![2], &"d, c, b, a".to_string()));
    assert_eq!(loaded.dataset.classes, ["d", "c", "b", "a"]);
    assert_eq!(loaded.dataset.train.targets.classes(), [0, 1, 2, 3].repeat(10));
    assert!(has_note(&table_with(text, &options(json!({ "label": "b" }))).unwrap(), "give the label away"));
}

#[test]
fn a_cell_can_hold_a_whole_image() {
    let pixels = |row: usize| (0..256).map(|pixel| ((row + pixel) % 256).to_string()).collect::<Vec<_>>().join(" ");
    let text = lines("mood,pixels,part", 12, |row| {
        format!("{},{},{}", row % 3, pixels(row), ["Training", "PublicTest"][row % 2])
    });
    let loaded = table(text.as_str()).unwrap();
    assert_eq!((&loaded.dataset.shape, loaded.summary.label.as_str()), (&vec![1, 16, 16], "mood"));
    assert_eq!(rows(&loaded, &loaded.dataset.train)[2][1], 3.0 / 255.0);
    assert_refused(
        table(text.replacen(" 7 8 ", " 8 ", 2).replacen(" 6 8 ", " 6 7 8 ", 1)),
        "invalid-data",
        &["row 3", "255 numbers"],
    );
}

#[test]
fn a_copy_of_the_label_is_pointed_out() {
    assert!(has_note(&table(pets(|row| (row % 3).to_string())).unwrap(), "gives it away: \"extra\""));
    assert!(!has_note(&table(pets(|row| (row % 4).to_string())).unwrap(), "gives it away"));
}
