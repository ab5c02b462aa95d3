//! Decides what each column of the training table is for, and the shape of an example.

use weightroom_core::Result;
use weightroom_core::dataset::Task;
use weightroom_core::shapes::{count, spell};

use super::label::{self, label_rank};
use super::profile::{Profile, Table};
use super::sheet::default_name;
use super::{features, time};
use crate::input::Request;
use crate::schema::{Feature, TableSchema};
use crate::text::{list, name_key, plural, quote, words};
use crate::{Missing, Options, invalid};

const ROW_NUMBER_WORDS: [&str; 8] = ["id", "index", "idx", "row", "no", "nr", "number", "unnamed"];
/// Rows of numbered columns are taken for images from this many pixels a side.
const SMALLEST_SIDE: usize = 16;

/// By name, or as "column 3".
pub fn find(columns: &[String], name: &str) -> Option<usize> {
    let key = name_key(name);
    let by_position = || (0..columns.len()).find(|&column| default_name(column) == key);
    columns.iter().position(|column| name_key(column) == key).or_else(by_position)
}

/// The column that `option` names.
pub fn require(table: &Table, name: &str, option: &str) -> Result<usize> {
    let columns = &table.sheet.columns;
    find(columns, name).ok_or_else(|| {
        let file = &table.sheet.file;
        invalid(format!("{file} has no column {} ({option}). Its columns are {}.", quote(name), list(columns)))
    })
}

pub fn plan(table: &Table, request: &Request, notes: &mut Vec<String>) -> Result<(TableSchema, Task)> {
    let options = &request.options;
    let sheet = &table.sheet;
    let window = window(table, request, notes);
    if sheet.columns.len() < 2 && window.is_none() {
        return Err(invalid(format!(
            "{} has only one column, and training needs a label and at least one feature. Separate the columns with \
             commas, semicolons or tabs, or read the column as a series (window).",
            sheet.file
        )));
    }
    let mut chosen = Vec::new();
    for name in options.labels() {
        let column = require(table, name, "label")?;
        if !chosen.contains(&column) {
            chosen.push(column);
        }
    }
    let ignored = options.ignore.iter().flatten().map(|name| require(table, name, "ignore"));
    let ignored = ignored.collect::<Result<Vec<_>>>()?;
    let time = window.and_then(|_| time::find_column(table, &[&chosen[..], &ignored].concat()));
    let left_out: Vec<usize> = ignored.into_iter().chain(time).collect();
    let mut usable = usable_columns(table, options, &chosen, &left_out, notes);
    let (labels, task) = label::choose(table, chosen, &usable, window.is_some(), request, notes)?;
    // A series is predicted from its own past.
    if window.is_none() {
        usable.retain(|column| !labels.contains(column));
    }

    let mut schema = TableSchema {
        columns: sheet.columns.clone(),
        named: sheet.named,
        label: labels.first().copied(),
        more_labels: labels.iter().skip(1).copied().collect(),
        features: features::plan(table, &usable, request, notes)?,
        window,
        time,
        ..TableSchema::default()
    };
    if schema.features.is_empty() {
        let labels =
            if labels.is_empty() { String::new() } else { format!(" besides the label, {}", table.names(&labels)) };
        return Err(invalid(format!("{} has no column to learn from{labels}.", sheet.file)));
    }
    choose_shape(&mut schema, table, request, notes)?;
    if !schema.is_consistent() {
        return Err(invalid(format!("{}: an example of {} is too large for a tab.", sheet.file, spell(&schema.shape))));
    }
    Ok((schema, task))
}

/// The user's, or the steps of a model that takes sequences which are longer than a row.
fn window(table: &Table, request: &Request, notes: &mut Vec<String>) -> Option<usize> {
    match (request.options.window, request.expected.input.as_deref()) {
        (None, Some(&[steps, features])) if request.options.shape.is_none() => {
            let is_series = table.sheet.columns.len() < steps.saturating_mul(features) && !features::has_list(table);
            if is_series {
                notes.push(format!("The model takes {steps} steps, so the table is read as a series."));
            }
            is_series.then_some(steps)
        }
        (window, _) => window,
    }
}

/// Those that can be a label or a feature.
fn usable_columns(
    table: &Table,
    options: &Options,
    labels: &[usize],
    left_out: &[usize],
    notes: &mut Vec<String>,
) -> Vec<usize> {
    let mut usable = Vec::new();
    for (column, name) in table.sheet.columns.iter().enumerate() {
        if left_out.contains(&column) {
            continue;
        }
        if labels.contains(&column) || label_rank(name) == Some(0) {
            usable.push(column);
        } else if table.profiles[column].is_empty() {
            notes.push(format!("{} has no values, and is left out.", quote(name)));
        } else if options.ignore.is_none() && numbers_rows(table, column) {
            notes.push(format!("{} only numbers the rows, and is left out.", quote(name)));
        } else {
            usable.push(column);
        }
    }
    usable
}

fn numbers_rows(table: &Table, column: usize) -> bool {
    let Table { sheet, profiles, .. } = table;
    let profile = &profiles[column];
    let name = &sheet.columns[column];
    let words = words(name);
    let is_unnamed_first = *name == default_name(0);

    let counts_up = profile.numbers > 2 && profile.increments + 1 == profile.numbers && !profile.has_fractions;
    let is_named_so = name == "#" || words.iter().any(|word| ROW_NUMBER_WORDS.contains(&word.as_str()));
    let is_placed_so = is_unnamed_first && profile.numbers >= 20 && sheet.columns.len() > 2;
    if counts_up && (is_named_so || is_placed_so) {
        return true;
    }
    let is_index = is_unnamed_first && sheet.named && !profile.has_fractions;
    let is_id = words.last().is_some_and(|word| word == "id") || words == ["unnamed", "0"];
    (is_index || is_id) && matches!(table.distinct(column), (values, rows) if values == rows)
}

/// Makes sequences of a series, and images of rows that are pixels.
fn choose_shape(schema: &mut TableSchema, table: &Table, request: &Request, notes: &mut Vec<String>) -> Result<()> {
    let options = &request.options;
    let width = schema.width();
    let inputs = width.saturating_mul(schema.window.unwrap_or(1));
    let pixels = Pixels::of(schema, table);
    let side = width.isqrt();
    schema.shape = match (&options.shape, schema.window, request.expected.input.as_deref()) {
        (Some(shape), ..) if count(shape) == inputs => shape.clone(),
        (Some(shape), ..) => {
            return Err(invalid(format!("The table has {inputs} features, which is not {} (shape).", spell(shape))));
        }
        (None, Some(window), _) => vec![window, width],
        (None, None, _) if side * side == width && pixels.make_an_image(side) && !request.expected.tokens => {
            vec![1, side, side]
        }
        (None, None, Some(shape @ [_, _])) if count(shape) == width => shape.to_vec(),
        (None, None, _) => vec![width],
    };
    if let Some(window) = schema.window {
        notes.push(format!("Each example is a window of {}, which predicts the next row.", plural(window, "row")));
    } else if schema.shape.len() == 3 {
        schema.pixels = pixels.are_bytes && options.missing != Some(Missing::Mean);
        if pixels.are_numbered {
            let columns = &schema.columns;
            schema.features.sort_by_cached_key(|feature| (numbers_in(&columns[feature.column]), feature.column));
        }
        let scaling = if schema.pixels { ", and its pixels are divided by 255" } else { "" };
        notes.push(format!("Each row is a {} image{scaling}.", spell(&schema.shape)));
    }
    Ok(())
}

fn numbers_in(name: &str) -> Vec<u32> {
    name.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok()).collect()
}

/// The signs that a table's features are pixels.
struct Pixels {
    /// They are all "pixel" and a number.
    are_named: bool,
    /// Their names differ only in their numbers.
    are_numbered: bool,
    are_bytes: bool,
    are_in_range: bool,
}

impl Pixels {
    fn of(schema: &TableSchema, table: &Table) -> Self {
        let features = &schema.features;
        if let [Feature { column, length: Some(_), .. }] = features[..] {
            let are_bytes = features::lists_bytes(table, column);
            return Self { are_named: false, are_numbered: true, are_bytes, are_in_range: are_bytes };
        }
        let stem = |feature: &Feature| {
            name_key(&schema.columns[feature.column]).replace(|letter: char| !letter.is_alphabetic(), "")
        };
        let first_stem = stem(&features[0]);
        let profiles = || features.iter().map(|feature| &table.profiles[feature.column]);
        let total = |part: fn(&Profile) -> usize| profiles().map(part).sum::<usize>();
        let are_numbers = features.iter().all(|feature| feature.categories.is_empty() && feature.length.is_none());
        let non_bytes = total(|profile| profile.non_bytes);
        // A few cells that are not bytes are slips to report, and no reason to leave every pixel unscaled.
        let are_bytes = are_numbers
            && non_bytes <= total(|profile| profile.numbers) / 1000
            && total(|profile| usize::from(profile.max > 16.0)) > non_bytes;
        Self {
            are_named: features.iter().all(|feature| ["pixel", "pix", "px"].contains(&stem(feature).as_str())),
            are_numbered: features.iter().all(|feature| stem(feature) == first_stem),
            are_bytes,
            are_in_range: are_bytes || (are_numbers && profiles().all(|it| it.min >= 0.0 && it.max <= 255.0)),
        }
    }

    fn make_an_image(&self, side: usize) -> bool {
        side > 1 && (self.are_named || (self.are_numbered && self.are_in_range && side >= SMALLEST_SIDE))
    }
}
