//! A table read as windows of rows.

use serde_json::json;
use weightroom_core::dataset::Task;
use weightroom_data::Loaded;

use crate::{assert_refused, has_note, lines, options, resume, rows, table_with};

/// Twenty days across the end of January, in the order of `day`.
fn days(date: fn(usize, usize) -> String, day: fn(usize) -> usize) -> String {
    lines("date,rain,sales", 20, |row| {
        let day = day(row);
        let date = if day < 10 { date(1, 22 + day) } else { date(2, day - 9) };
        format!("{date},{}.5,{}", day % 3, 100 + day)
    })
}

fn iso(month: usize, day: usize) -> String {
    format!("2024-{month:02}-{day:02}")
}

fn series(text: &str) -> Loaded {
    table_with(text, &options(json!({ "window": 3 }))).unwrap()
}

#[test]
fn each_window_predicts_the_next_row() {
    let text = days(iso, |row| row);
    let loaded = series(&text);
    assert_eq!((&loaded.dataset.shape, loaded.dataset.task), (&vec![3, 2], Task::Numbers));
    assert_eq!(rows(&loaded, &loaded.dataset.train)[1], [1.5, 101.0, 2.5, 102.0, 0.5, 103.0]);
    assert!(loaded.dataset.train.targets.values().iter().copied().eq((103..120).map(|sales| sales as f32)));
    assert_eq!(loaded.dataset.scaling.as_ref().unwrap().mean[1], 109.0);
    assert_eq!(resume(&loaded, &text).dataset, loaded.dataset);
}

#[test]
fn the_split_goes_by_time() {
    let split = options(json!({ "window": 3, "devFraction": 0.2, "testFraction": 0.1 }));
    let dataset = table_with(days(iso, |row| 19 - row), &split).unwrap().dataset;
    assert_eq!(dataset.train.targets.values().last(), Some(&114.0));
    assert_eq!(dataset.dev.targets.values(), [115.0, 116.0, 117.0]);
    assert_eq!(dataset.test.targets.values(), [118.0, 119.0]);
}

#[test]
fn rows_are_put_in_order_whatever_the_dates_look_like() {
    let clean = series(&days(iso, |row| row));
    let dates: [fn(usize, usize) -> String; 6] = [
        iso,
        |month, day| format!("{day}.{month}.2024"),
        |month, day| format!("{month}/{day}/24 3:15 PM"),
        |month, day| format!("{day} {} 2024", ["Jan", "February"][month - 1]),
        |month, day| format!("2024-{month:02}-{day:02}T10:00:00Z"),
        |month, day| format!("2024{month:02}{day:02}"),
    ];
    let orders: [fn(usize) -> usize; 3] = [|row| row, |row| 19 - row, |row| row * 7 % 20];
    for (date, order) in dates.into_iter().flat_map(|date| orders.map(|order| (date, order))) {
        assert_eq!(series(&days(date, order)).fingerprint, clean.fingerprint, "{} from {}", date(1, 22), order(1));
    }
}

#[test]
fn dates_that_cannot_be_ordered_are_named() {
    let read = |text: String| table_with(text, &options(json!({ "window": 3 })));
    let unclear = lines("date,sales", 9, |row| format!("{}/{}/2024,{row}.5", row * 5 % 9 + 1, row * 2 % 9 + 1));
    assert_refused(read(unclear), "ambiguous-data", &["day or the month"]);
    assert_refused(read(days(iso, |row| row).replace("2024-01-25", "soon")), "ambiguous-data", &["row 5", "\"soon\""]);
}

#[test]
fn no_window_spans_a_dropped_row() {
    let text = days(iso, |row| row).replace(",110", ",");
    let loaded = table_with(text, &options(json!({ "window": 3, "missing": "drop" }))).unwrap();
    assert_eq!(loaded.dataset.train.targets.values()[6..8], [109.0, 114.0]);
}

#[test]
fn one_column_is_a_series() {
    let loaded = series(&lines("sales", 6, |row| format!("{row}.5")));
    assert_eq!((&loaded.dataset.shape, loaded.dataset.train.targets.values()), (&vec![3, 1], &[3.5, 4.5, 5.5][..]));
    assert!(has_note(&loaded, "first row is taken for the earliest"));
    let short = table_with(lines("sales", 3, |row| format!("{row}.5")), &options(json!({ "window": 3 })));
    assert_refused(short, "invalid-data", &["4 rows", "(window)"]);
}

#[test]
fn dates_beside_one_quantity_are_pointed_to_a_series() {
    let months =
        lines("Month,Passengers", 36, |row| format!("{}-{:02},{}", 1949 + row / 12, row % 12 + 1, 100 + 3 * row));
    assert!(table_with(months.as_str(), &options(json!({}))).err().unwrap().message.contains("as a series (window)"));
    let loaded = table_with(months.as_str(), &options(json!({ "window": 3 }))).unwrap();
    assert_eq!((loaded.dataset.task, loaded.summary.label.as_str()), (Task::Numbers, "Passengers"));
}
