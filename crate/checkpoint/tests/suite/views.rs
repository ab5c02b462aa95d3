//! Summaries, listings, pictures and comparisons.

use serde_json::{Value, from_value, json};
use weightroom_checkpoint::{Index, view};

use crate::disk::Disk;
use crate::fixtures::{floats, open};

/// Each row, indented by its depth.
fn rows(index: &Index, query: Value) -> Vec<String> {
    let rows = view::list(index, &from_value(query).unwrap(), &|_| false).rows;
    rows.iter().map(|row| " ".repeat(row.depth) + row.text).collect()
}

#[test]
fn the_summary_and_the_explanation_are_in_words() {
    let disk = open("tf1-adam");
    let outline: Value = serde_json::from_str(&view::outline(disk.first())).unwrap();
    assert_eq!(
        outline["summary"]["text"],
        "6 weights, 12 Adam slots, 2 optimizer values; optimizer state is 2/3 of the bytes."
    );
    assert_eq!(
        view::describe(disk.first(), "weights/W1/Adam").unwrap().explanation,
        "Adam's running mean of this weight's gradient: needed to continue training, not to predict."
    );
}

#[test]
fn the_tree_nests_filters_and_sorts() {
    let disk = open("tf1-adam");
    assert_eq!(rows(disk.first(), json!({ "filter": "w1" })), ["weights/W1", " Adam", " Adam_1"]);
    assert_eq!(rows(disk.first(), json!({ "filter": "*/b?" })), ["biases", " b1", " b2", " b3"]);
    let largest = json!({ "roles": ["weight"], "sort": "bytes", "descending": true, "flat": true });
    assert_eq!(rows(disk.first(), largest)[..2], ["weights/W1", "weights/W2"]);
}

#[test]
fn a_leading_slash_makes_no_group() {
    let disk = Disk::open(floats("a.safetensors", &[("/a/x", &[], &[1.0]), ("/b", &[], &[1.0])]));
    assert_eq!(rows(disk.first(), json!({})), ["/a/x", "/b"]);
}

#[test]
fn windows_show_the_values_at_their_index() {
    let values: Vec<f32> = (0..24u8).map(f32::from).collect();
    let disk = Disk::open(floats("a.safetensors", &[("w", &[2, 3, 4], &values)]));
    let window = from_value(json!({ "rowAxis": 2, "columnAxis": 0, "start": [0, 1, 2] })).unwrap();
    assert_eq!(view::grid(&disk.files(), disk.first(), "w", &window).unwrap(), [["6.0", "18.0"], ["7.0", "19.0"]]);
    let heatmap =
        view::heatmap(&disk.files(), disk.first(), "w", &from_value(json!({ "height": 1, "width": 2 })).unwrap());
    assert_eq!(heatmap.unwrap().values, [4.5, 6.5]);
}

#[test]
fn kernels_and_rows_of_784_are_tiles() {
    let tiles = |case, name| view::describe(open(case).first(), name).unwrap().tiles.map(|it| (it.count, it.height));
    assert_eq!(tiles("pytorch-training", "model.features.0.weight"), Some((3, 3)));
    assert_eq!(tiles("keras3-archive", "layers/conv2d/vars/0"), Some((3, 3)));
    assert_eq!(tiles("tf1-adam", "weights/W1"), None);
    let values: Vec<f32> = (0..1568u16).map(f32::from).collect();
    let disk = Disk::open(floats("a.safetensors", &[("w", &[784, 2], &values)]));
    let second = view::tiles(&disk.files(), disk.first(), "w", 1, 5).unwrap();
    assert_eq!(
        (second.size, &second.values[..3], second.labels),
        ([28, 28], &[1.0, 3.0, 5.0][..], vec!["[:, 1]".into()])
    );
}

#[test]
fn checking_finds_the_first_nan() {
    let disk = Disk::open(floats("a.safetensors", &[("w", &[2, 2], &[0.0, 1.0, f32::NAN, f32::NAN])]));
    assert!(view::verify(&disk.files(), disk.first())[0].message.starts_with("w has 2 NaNs (the first at [1, 0])."));
}

#[test]
fn a_comparison_puts_the_largest_change_first() {
    let a = floats(
        "a.safetensors",
        &[
            ("same", &[], &[1.0]),
            ("little", &[], &[1.0]),
            ("much", &[], &[1.0]),
            ("shape", &[], &[1.0]),
            ("a", &[], &[1.0]),
        ],
    );
    let b = floats(
        "b.safetensors",
        &[
            ("same", &[], &[1.0]),
            ("little", &[], &[1.5]),
            ("much", &[], &[4.0]),
            ("shape", &[1], &[1.0]),
            ("b", &[], &[1.0]),
        ],
    );
    let disk = Disk::open([a, b].concat());
    let rows = view::compare(&disk.files(), disk.first(), &disk.opened.checkpoints[1]).unwrap();
    let statuses: Vec<_> = rows.iter().map(|row| format!("{} {}", row.name, row.status)).collect();
    assert_eq!(statuses, ["much changed", "little changed", "shape shape", "a only-a", "b only-b", "same same"]);
    assert_eq!((rows[0].max_abs_diff, rows[0].relative_diff), (Some(3.0), Some(0.75)));
}
