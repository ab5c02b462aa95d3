//! Recognises the rows of totals and means that spreadsheets put under their data.

use std::borrow::Cow;

use super::number::{is_number, parse};
use super::profile::Profile;
use super::records::Record;
use super::sheet::Sheet;

/// A sum, a mean and a deviation, say.
pub const MOST_AT_END: usize = 4;
/// With fewer rows above it, a row can be their sum by chance, or the only one of a class named "average".
const FEWEST_ROWS: usize = 4;
const SUM_WORDS: [&str; 10] =
    ["total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "totaal", "somme", "suma"];
const MEAN_WORDS: [&str; 4] = ["mean", "average", "avg", "mittelwert"];
const SUBTOTAL_WORDS: [&str; 4] = ["subtotal", "sub-total", "sub total", "zwischensumme"];

fn is_one_of(words: &[&str], cell: &str) -> bool {
    let cell = cell.strip_suffix(':').unwrap_or(cell);
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

pub fn is_total_word(cell: &str) -> bool {
    is_one_of(&SUM_WORDS, cell) || is_one_of(&MEAN_WORDS, cell)
}

pub fn is_subtotal(record: &Record) -> bool {
    record.filled().any(|cell| cell.len() > 7 && is_one_of(&SUBTOTAL_WORDS, cell))
}

/// Of a row near the end. `profiles` are of the `rows` above it.
pub fn is_total(record: &Record, profiles: &[Profile], rows: usize) -> bool {
    let cells = || record.cells.iter().zip(profiles);
    // A word that the column has had before is one of its categories.
    let says = |words: &[&str]| cells().any(|(cell, profile)| is_one_of(words, cell) && !profile.has_total_word);
    let sums = matching(record, profiles, |profile| profile.sum);
    let means = matching(record, profiles, |profile| profile.sum / profile.numbers as f64);
    let is_sum = says(&SUM_WORDS) || (sums >= 2 && is_all_sums(record, profiles, sums));
    let is_mean = says(&MEAN_WORDS) && means > 0;
    rows >= FEWEST_ROWS && (is_sum || is_mean)
}

/// Whether every number in the row is a sum, and some sum is far beyond its column's values.
fn is_all_sums(record: &Record, profiles: &[Profile], sums: usize) -> bool {
    let numbers = record.filled().filter(|cell| is_number(cell)).count();
    sums == numbers && profiles.iter().any(|profile| profile.sum > 2.0 * profile.max.abs())
}

/// How many cells are, but for rounding, this figure of their column.
fn matching(record: &Record, profiles: &[Profile], figure: fn(&Profile) -> f64) -> usize {
    let matches = |(cell, profile): &(&Cow<str>, &Profile)| {
        let figure = figure(profile);
        let is_close = |value: f64| (value - figure).abs() <= 0.01 * figure.abs();
        profile.numbers > 0 && ['.', ','].iter().filter_map(|&mark| parse(cell, mark)).any(is_close)
    };
    record.cells.iter().zip(profiles).filter(matches).count()
}

pub fn leave_out(sheet: &mut Sheet, rows: Vec<usize>, notes: &mut Vec<String>) {
    match rows[..] {
        [] => {}
        [row] => notes.push(format!("{}: row {row} holds totals, and is skipped.", sheet.file)),
        [first, .., last] => notes.push(format!(
            "{}: {} rows, from row {first} to row {last}, hold totals and are skipped.",
            sheet.file,
            rows.len()
        )),
    }
    sheet.skip_totals(rows);
}
