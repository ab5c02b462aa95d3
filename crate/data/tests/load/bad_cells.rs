//! What cannot be read is reported by file, row and column.

use weightroom_data::{Missing, Options};

use crate::{PLANTS, assert_refused, has_note, lines, rows, table, table_with, unsplit, with_dev};

const PLACE: &str = "plants.csv, row 3, column 2 (\"leaf width\")";

fn with_cell(cell: &str) -> String {
    PLANTS.replace("8.0,0.5,", &format!("8.0,{cell},"))
}

#[test]
fn a_bad_number() {
    let faults = [
        ("about 3", "is not a number"),
        ("#DIV/0!", "is not a number"),
        ("inf", "is not a number"),
        ("1.2.3", "is not a number"),
        ("1e60", "too large"),
        ("\"0,5\"", "decimal mark"),
        ("NaN", "missing value"),
        ("", "empty"),
        ("\"0.5", "quote"),
    ];
    for (cell, fault) in faults {
        assert_refused(table(with_cell(cell)), "invalid-data", &[PLACE, fault]);
    }
}

#[test]
fn rows_are_numbered_as_a_spreadsheet_does() {
    let text = format!("Plant survey\n\n{}", with_cell("x")).replace('\n', "\r\n");
    assert_refused(table(text), "invalid-data", &["row 5, column 2"]);
}

#[test]
fn a_fault_in_the_dev_file_names_that_file() {
    assert_refused(with_dev(PLANTS, &with_cell("x")), "invalid-data", &["dev.csv, row 3, column 2"]);
    let slip = PLANTS.replacen("moss", "mos", 1);
    assert_refused(with_dev(PLANTS, &slip), "invalid-data", &["dev.csv, row 3, column 5", "\"mos\" does not occur"]);
}

#[test]
fn a_row_of_another_length() {
    assert_refused(table(with_cell("0,5")), "invalid-data", &["row 3", "6 cells", "decimal comma"]);
    assert_refused(table(PLANTS.replace(",sand,ivy\n3", "\n3")), "invalid-data", &["row 4, column 4", "3 cells"]);
}

#[test]
fn a_number_that_reads_in_two_ways() {
    let text = "mass;label\n1,234;a\n2,500;b\n";
    assert_refused(table(text), "ambiguous-data", &["row 2, column 1 (\"mass\")", "1234", "1.234", "(decimal)"]);
    for (decimal, value) in [(',', 1.234), ('.', 1234.0)] {
        let loaded = table_with(text, &Options { decimal: Some(decimal), ..unsplit() }).unwrap();
        assert_eq!(rows(&loaded, &loaded.dataset.train)[0], [value]);
    }
}

#[test]
fn missing_values_can_be_dropped_or_filled() {
    let read = |missing| table_with(with_cell("NA"), &Options { missing: Some(missing), ..unsplit() }).unwrap();
    let dropped = read(Missing::Drop);
    assert_eq!(dropped.dataset.train.targets.classes(), [0, 1, 0, 2, 1]);
    assert!(has_note(&dropped, "rows left out for a missing value: 1"));
    let filled = read(Missing::Mean);
    assert_eq!(rows(&filled, &filled.dataset.train)[1][1], (1.25 + 0.125 + 1.5 + 0.75 + 2.0) / 5.0);
}

#[test]
fn bad_labels() {
    assert_refused(table(PLANTS.replacen("moss", "", 1)), "invalid-data", &["row 3, column 5", "empty"]);
    let slip = lines("x,label", 99, |row| format!("{row}.5,{}", row % 3)) + "2.5,0.5\n";
    assert_refused(table(slip), "invalid-data", &["row 101, column 2", "not a whole number", "(task)"]);
    assert_refused(table("x,label\n1,a\n2,a\n"), "invalid-data", &["two classes"]);
}

#[test]
fn numbers_with_units() {
    let text = "mass,label\n1.5 kg,a\n2.5 kg,b\n3.5 kg,a\n";
    assert_refused(table(text), "invalid-data", &["row 2, column 1", "units"]);
}

#[test]
fn files_that_hold_no_table() {
    let files: [(&[u8], &str); 8] = [
        (b"", "is empty"),
        (b"a,b,label\n", "no rows"),
        (b"one\ntwo\n", "only one column"),
        (b"a,A,label\n1,2,x\n", "both named"),
        (b"{\"rows\": []}", "JSON"),
        (b"<!doctype html>", "web page"),
        (b"\x89PNG\r\n", "picture"),
        (b"\x1f\x8b\x08\0\0\0\0\0", "gzip"),
    ];
    for (bytes, fault) in files {
        let message = table(bytes).unwrap_err().message;
        assert!(message.starts_with("plants.csv") && message.contains(fault), "{message}");
    }
}
