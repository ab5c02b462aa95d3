//! Decides how each column is given to the model: as a number, a list of numbers, categories, or not at all.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::Result;

use super::columns::require;
use super::number::{self, digits, is_missing, is_number};
use super::profile::{Profile, Table};
use super::time::month;
use crate::input::Request;
use crate::schema::Feature;
use crate::text::{list, quote, tidy, value_key};
use crate::{ColumnEncoding, Encoding, invalid};

/// A column with more values is used only if the user says how.
const MAX_CATEGORIES: usize = 100;
const MAX_CHOSEN_CATEGORIES: usize = 10_000;
/// Fewer numbers in a cell could be a date or a telephone number.
const SHORTEST_LIST: usize = 8;
/// A column needs an origin if 32 bits would tell fewer levels apart between its least and greatest values.
const FEWEST_LEVELS: f64 = 1024.0;

/// The different cells of a column as they are spelled, each with the row where it first occurs.
#[derive(Default)]
struct Spellings {
    first_rows: BTreeMap<String, usize>,
    /// Those that were seen. Reading stops at more spellings than there can be categories.
    cells: usize,
}

pub fn plan(table: &Table, usable: &[usize], request: &Request, notes: &mut Vec<String>) -> Result<Vec<Feature>> {
    if let Some(image) = usable.iter().find_map(|&column| image(table, column)) {
        let others: Vec<usize> = usable.iter().copied().filter(|&other| other != image.column).collect();
        if !others.is_empty() {
            let name = table.names(&[image.column]);
            notes.push(format!("{name} holds a whole image, so {} is left out.", table.names(&others)));
        }
        return Ok(vec![image]);
    }
    let mut encodings = BTreeMap::new();
    for (name, encoding) in request.options.encode.iter().flatten() {
        encodings.insert(require(table, name, "encode")?, encoding);
    }
    let has_text = |column: &usize| table.profiles[*column].texts > 0 || encodings.contains_key(column);
    let mut spellings = spellings(table, usable.iter().copied().filter(has_text));
    // An imported model has its own scaling, for the numbers as they are.
    let may_shift = request.expected.input.is_none() && !request.scales_nothing();
    let mut features = Vec::new();
    for &column in usable {
        let profile = &table.profiles[column];
        let spellings = spellings.remove(&column).unwrap_or_default();
        if let Some(encoding) = encodings.get(&column) {
            features.push(as_chosen(table, column, &spellings, encoding, notes)?);
        } else if let Some(length) = list_length(table, column) {
            features.push(Feature { column, length: Some(length), ..Feature::default() });
        } else if holds_numbers(profile, &spellings) {
            let origin = if may_shift { origin(profile) } else { 0.0 };
            if origin != 0.0 {
                let name = table.names(&[column]);
                notes.push(format!("{name} varies too finely for 32-bit numbers, so {origin} is subtracted first."));
            }
            features.push(Feature { column, origin, ..Feature::default() });
        } else if let Some(categories) = categories(table, column, &spellings, notes)? {
            features.push(Feature { column, categories, ..Feature::default() });
        }
    }
    Ok(features)
}

/// In one pass over the table.
fn spellings(table: &Table, columns: impl Iterator<Item = usize>) -> BTreeMap<usize, Spellings> {
    let columns = columns.filter(|&column| list_length(table, column).is_none());
    let mut all: BTreeMap<usize, Spellings> = columns.map(|column| (column, Spellings::default())).collect();
    if all.is_empty() {
        return all;
    }
    for record in table.records() {
        for (&column, spellings) in &mut all {
            let cell = record.cell(column);
            if cell.is_empty() || spellings.first_rows.len() > MAX_CHOSEN_CATEGORIES {
                continue;
            }
            spellings.cells += 1;
            if !spellings.first_rows.contains_key(cell) {
                spellings.first_rows.insert(cell.into(), record.row);
            }
        }
    }
    all
}

impl Spellings {
    /// Each value as it is first spelled, in the order of their keys.
    fn values(&self) -> Vec<String> {
        let mut first: BTreeMap<String, (usize, &str)> = BTreeMap::new();
        for (cell, &row) in &self.first_rows {
            let earliest = first.entry(value_key(cell)).or_insert((row, cell));
            *earliest = (*earliest).min((row, cell));
        }
        first.into_values().map(|(_, cell)| tidy(cell)).collect()
    }
}

/// Whether the column's words, if it has any, are faults among its numbers.
fn holds_numbers(profile: &Profile, spellings: &Spellings) -> bool {
    let cells = || spellings.first_rows.keys().filter(|cell| !is_missing(cell));
    let numbers = cells().filter(|cell| is_number(cell)).count();
    let words = cells().count() - numbers;
    // Ticket numbers and postcodes, some with letters.
    let are_codes = words > 20 && profile.texts * 10 > profile.numbers && !profile.has_fractions;
    // Measurements with many a "not given".
    let seldom_repeat = numbers > 20 || (numbers >= 3 && numbers * 2 > profile.numbers);
    (profile.is_numeric() && !are_codes) || (words <= 3 && seldom_repeat)
}

fn origin(profile: &Profile) -> f64 {
    let step = profile.max.abs().max(profile.min.abs()) * f64::from(f32::EPSILON);
    let range = profile.max - profile.min;
    if profile.has_inexact && range > 0.0 && range < FEWEST_LEVELS * step { profile.min } else { 0.0 }
}

/// How many numbers the cells of a column hold, if they are lists.
pub fn list_length(table: &Table, column: usize) -> Option<usize> {
    let profile = &table.profiles[column];
    if profile.texts <= profile.numbers {
        return None;
    }
    let record = table.sample().find(|record| !is_missing(record.cell(column)))?;
    let items = || number::items(record.cell(column));
    Some(items().count()).filter(|&length| length >= SHORTEST_LIST && items().all(is_number))
}

pub fn has_list(table: &Table) -> bool {
    (0..table.profiles.len()).any(|column| list_length(table, column).is_some())
}

/// Whether a column of lists holds pixels from 0 to 255.
pub fn lists_bytes(table: &Table, column: usize) -> bool {
    let mut greatest = 0.0;
    for record in table.sample().take(100).filter(|record| !is_missing(record.cell(column))) {
        for item in number::items(record.cell(column)) {
            greatest = digits(item).unwrap_or(f64::INFINITY).max(greatest);
        }
    }
    greatest > 16.0 && greatest <= 255.0
}

/// A column that has a square image in each cell.
fn image(table: &Table, column: usize) -> Option<Feature> {
    let length = list_length(table, column).filter(|&length| length >= 256 && length.isqrt().pow(2) == length)?;
    lists_bytes(table, column).then(|| Feature { column, length: Some(length), ..Feature::default() })
}

fn as_chosen(
    table: &Table,
    column: usize,
    spellings: &Spellings,
    chosen: &ColumnEncoding,
    notes: &mut Vec<String>,
) -> Result<Feature> {
    let name = table.names(&[column]);
    let (encoding, categories) = match chosen {
        ColumnEncoding::Listed(values) => (Encoding::Number, values.iter().map(|value| tidy(value)).collect()),
        ColumnEncoding::Sorted(encoding) => (*encoding, as_python_sorts(spellings.values())),
    };
    let keys: BTreeSet<String> = categories.iter().map(|category| value_key(category)).collect();
    if !(1..=MAX_CHOSEN_CATEGORIES).contains(&keys.len()) || keys.len() < categories.len() {
        return Err(invalid(format!(
            "{}: {name} needs from 1 to {MAX_CHOSEN_CATEGORIES} different values, each listed once (encode).",
            table.sheet.file
        )));
    }
    let form = match encoding {
        Encoding::OneHot => "0 or 1 for each of",
        Encoding::Number => "one number, which counts from 0 through",
    };
    notes.push(format!("{name} is given to the model as {form} {}.", list(&categories)));
    Ok(Feature { column, categories, encoding: Some(encoding), ..Feature::default() })
}

/// Numbers by value and words by code point, as scikit-learn's encoders and pandas number them.
fn as_python_sorts(mut values: Vec<String>) -> Vec<String> {
    let number = |value: &String| number::parse(value, '.');
    if values.iter().all(|value| number(value).is_some()) {
        values
            .sort_by(|first, second| number(first).unwrap_or_default().total_cmp(&number(second).unwrap_or_default()));
    } else {
        values.sort();
    }
    values
}

/// The values of a text column, or `None` for free text such as names and dates.
fn categories(
    table: &Table,
    column: usize,
    spellings: &Spellings,
    notes: &mut Vec<String>,
) -> Result<Option<Vec<String>>> {
    let name = table.names(&[column]);
    let values = spellings.values();
    let repeat = values.len() * 2 <= spellings.cells;
    if repeat && values.len() <= MAX_CATEGORIES && !values.is_empty() {
        notes.push(format!("{name} is text, and is given to the model as 0 or 1 for {}.", list(&values)));
        return Ok(Some(values));
    }
    if let Some((cell, row)) = first_measure(spellings) {
        let fault = format!("{}: {} is not a number", table.sheet.place(row, column), quote(cell));
        return Err(invalid(format!("{fault}. Take any units out, or leave the column out (ignore).")));
    }
    notes.push(match repeat && values.len() <= MAX_CHOSEN_CATEGORIES {
        true => format!(
            "{name} has {} different values, more than the {MAX_CATEGORIES} that get an input each, and is left out. \
             To keep it, choose how it is encoded (encode).",
            values.len()
        ),
        false => format!("{name} is text that seldom repeats, and is left out."),
    });
    Ok(None)
}

/// The first cell and its row, if most cells are numbers with one of a few units.
fn first_measure(spellings: &Spellings) -> Option<(&str, usize)> {
    let measures: Vec<_> =
        spellings.first_rows.iter().filter_map(|(cell, &row)| Some((row, cell, unit(cell)?))).collect();
    let units: BTreeSet<&str> = measures.iter().map(|(_, _, unit)| *unit).collect();
    let &(row, cell, _) = measures.iter().min()?;
    (measures.len() * 2 > spellings.first_rows.len() && units.len() <= 4).then_some((cell.as_str(), row))
}

/// What follows the number in "1.5 kg" or "<3". An address or a date has more to it than one short word.
fn unit(cell: &str) -> Option<&str> {
    let number_on = cell.trim_start_matches(['-', '<', '>', '~']);
    let unit = number_on.trim_start_matches(|letter: char| letter.is_ascii_digit() || ['.', ','].contains(&letter));
    let number = &number_on[..number_on.len() - unit.len()];
    let unit = unit.trim();
    let is_one_word = !unit.contains([' ', ':', '-']) && !unit.starts_with('/') && unit.chars().count() <= 7;
    (is_number(number) && !is_number(cell) && (is_one_word || unit.starts_with("sq ")) && month(unit).is_none())
        .then_some(unit)
}
