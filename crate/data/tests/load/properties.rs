//! Seeded property tests.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::RngSeed;
use weightroom_data::Options;

use crate::arrays::idx;
use crate::{PLANTS, file, load_train, rows, table, table_with};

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
    fn damaged_idx_files_are_usable_or_refused(changes in vec((any::<Index>(), 0..16u8), 0..3), keep in any::<Index>()) {
        let images = file("images", damage(idx(8, &[2, 2, 2], &[9; 8]), &changes, keep));
        match load_train(vec![images, file("labels", idx(8, &[2], &[0, 1]))], &Options::default()) {
            Ok(loaded) => prop_assert_eq!(rows(&loaded, &loaded.dataset.train).len(), 2),
            Err(error) => prop_assert!(error.message.contains("images"), "{}", error),
        }
    }
}
