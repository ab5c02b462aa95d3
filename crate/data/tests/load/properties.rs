//! Seeded property tests.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};
use weightroom_core::dataset::{Expected, Task};
use weightroom_data::{Content, Encoder, File, Files, Options, load};

use crate::arrays::{bytes, idx};
use crate::{PLANTS, expected, file, load_train, rows, table, table_with};

#[derive(Clone, Debug)]
struct Dialect {
    delimiter: &'static str,
    decimal: &'static str,
    ending: &'static str,
    title: &'static str,
    header: bool,
    quoted: bool,
    utf16: bool,
}

fn dialects() -> impl Strategy<Value = Dialect> {
    let marks = select(vec![(",", "."), (";", "."), (";", ","), ("\t", "."), ("\t", ","), (",", ",")]);
    let endings = select(vec!["\n", "\r\n", "\r", "\r\n\r\n"]);
    let titles = select(vec!["", "\u{feff}", "Readings\n", "\u{feff}Readings of 3 May\n\n"]);
    (marks, endings, titles, any::<[bool; 3]>()).prop_map(|((delimiter, decimal), ending, title, flags)| {
        let [header, quoted, utf16] = flags;
        Dialect { delimiter, decimal, ending, title, header, quoted: quoted || delimiter == decimal, utf16 }
    })
}

/// The values are hundredths, and the labels alternate.
fn write(values: &[Vec<i32>], dialect: &Dialect) -> Vec<u8> {
    let names = (0..values[0].len()).map(|column| format!("x{column}")).chain(["label".into()]).collect();
    let cells = values.iter().zip(["yes", "no"].into_iter().cycle()).map(|(row, label)| {
        let numbers = row.iter().map(|&value| format!("{:.2}", f64::from(value) / 100.0).replace('.', dialect.decimal));
        numbers.chain([label.into()]).collect::<Vec<String>>()
    });
    let mut text = dialect.title.to_string();
    for row in dialect.header.then_some(names).into_iter().chain(cells) {
        let row: Vec<_> =
            row.into_iter().map(|cell| if dialect.quoted { format!("\"{cell}\"") } else { cell }).collect();
        text += &(row.join(dialect.delimiter) + dialect.ending);
    }
    if dialect.utf16 { text.encode_utf16().flat_map(u16::to_le_bytes).collect() } else { text.into_bytes() }
}

fn damage(mut bytes: Vec<u8>, changes: &[(Index, u8)], keep: Index) -> Vec<u8> {
    changes.iter().for_each(|(at, byte)| *at.get_mut(&mut bytes) = *byte);
    bytes.truncate(bytes.len() - keep.index(bytes.len()) / 8);
    bytes
}

/// An object with some of these keys, each with one of its values.
fn some_of(choices: Value) -> impl Strategy<Value = Value> {
    let choices = choices.as_object().unwrap().clone();
    vec(proptest::option::weighted(0.3, any::<Index>()), choices.len()).prop_map(move |picks| {
        let chosen = choices.iter().zip(picks);
        chosen.filter_map(|((key, values), pick)| Some((key.clone(), pick?.get(values.as_array()?).clone()))).collect()
    })
}

fn any_options() -> impl Strategy<Value = Value> {
    some_of(json!({
        "label": ["soil", "height", [], ["height", "weight"], ["soil", "species"]],
        "task": ["classes", "labels", "numbers", "input"],
        "window": [1, 2, 5, 4_000_000_000u32],
        "missing": ["drop", "mean"],
        "ignore": [["height"], ["height", "leaf width", "weight", "soil"]],
        "shape": [[4], [2, 2], [1, 2, 2], [1, 1, 2, 2]],
        "classes": [[], ["sand", "clay"], ["a", "b", "c"]],
        "encode": [{ "soil": "number" }, { "height": "one-hot" }, { "soil": [] }],
        "scaling": ["none", "minmax"],
    }))
}

fn any_model() -> impl Strategy<Value = Value> {
    let shapes = json!([[], [0], [1], [2], [4], [2, 2], [4, 3], [1, 2, 2]]);
    let tasks = ["classes", "labels", "numbers"];
    some_of(json!({ "input": shapes, "output": shapes, "task": tasks, "tokens": [true], "channelsLast": [true] }))
}

fn any_file() -> impl Strategy<Value = File> {
    let shapes =
        || select(vec![vec![6], vec![6, 1], vec![6, 2], vec![6, 4], vec![6, 2, 2], vec![6, 2, 2, 1], vec![0, 4]]);
    let arrays = (shapes(), shapes(), 1..4u8).prop_map(|(x, y, classes)| {
        let filled = |name, shape: &[usize], limit| bytes(name, shape, (0..limit).cycle().take(shape.iter().product()));
        File { name: "data.npz".into(), content: Content::Arrays(vec![filled("x", &x, 7), filled("y", &y, classes)]) }
    });
    let tables = select(vec![PLANTS.to_string(), PLANTS.replace("3345", "")]).prop_map(|text| file("plants.csv", text));
    prop_oneof![arrays, tables]
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 400,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Default::default()
    })]

    #[test]
    fn every_dialect_gives_the_values_that_were_written(
        values in (1..5usize).prop_flat_map(|width| vec(vec(-500_000..500_000, width), 4..12)),
        dialect in dialects(),
    ) {
        let loaded = table(write(&values, &dialect)).unwrap();
        let expected: Vec<f32> = values.concat().into_iter().map(|value| (f64::from(value) / 100.0) as f32).collect();
        prop_assert_eq!(rows(&loaded, &loaded.dataset.train).concat(), expected);
        prop_assert!(loaded.dataset.train.targets.classes().iter().zip([1, 0].iter().cycle()).all(|(a, b)| a == b));
    }

    #[test]
    fn a_damaged_table_is_usable_or_refused_by_name(
        changes in vec((any::<Index>(), prop_oneof![select(b",;\t\n\r\"-. 0e#".to_vec()), any::<u8>()]), 0..12),
        keep in any::<Index>(),
    ) {
        match table_with(damage(PLANTS.into(), &changes, keep), &Options::default()) {
            Ok(loaded) => prop_assert!(rows(&loaded, &loaded.dataset.train).concat().iter().all(|it| it.is_finite())),
            Err(error) => prop_assert!(error.message.contains("plants.csv"), "{}", error),
        }
    }

    #[test]
    fn whatever_is_read_is_whole_and_resumes(file in any_file(), options in any_options(), model in any_model()) {
        let files = Files { train: vec![file.clone()], ..Files::default() };
        let model = expected(model);
        let Ok(loaded) = load(files.clone(), &serde_json::from_value(options).unwrap(), None, &model) else { return Ok(()) };
        let dataset = &loaded.dataset;
        for set in [&dataset.train, &dataset.dev, &dataset.test] {
            let targets = if dataset.task == Task::Classes { set.targets.classes().len() } else { set.targets.values().len() };
            prop_assert_eq!(targets, set.count * dataset.target_shape.iter().product::<usize>());
            prop_assert!(set.targets.classes().iter().all(|&class| (class as usize) < dataset.classes.len()));
            prop_assert!(rows(&loaded, set).concat().iter().all(|value| value.is_finite()));
        }
        let again = load(files, &Options::default(), Some(&loaded.schema), &model).unwrap();
        prop_assert_eq!((&again.dataset, &again.schema), (dataset, &loaded.schema));
        let model = Expected { input: Some(dataset.shape.clone()), ..model };
        let asked = Encoder::new(Some(&loaded.schema), &model).unwrap().file(file).unwrap();
        prop_assert_eq!(asked.inputs.len(), asked.cells.len() * dataset.shape.iter().product::<usize>());
    }

    #[test]
    fn damaged_idx_files_are_usable_or_refused(changes in vec((any::<Index>(), 0..16u8), 0..3), keep in any::<Index>()) {
        let images = file("images", damage(idx(8, &[2, 2, 2], &[9; 8]), &changes, keep));
        match load_train(vec![images, file("labels", idx(8, &[2], &[0, 1]))], &Options::default()) {
            Ok(loaded) => prop_assert_eq!(rows(&loaded, &loaded.dataset.train).len(), 2),
            Err(error) => prop_assert!(error.message.contains("images"), "{}", error),
        }
    }
}
