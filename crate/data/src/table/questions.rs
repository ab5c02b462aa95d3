//! Reads new rows, which have no labels, as a run's training table was read.

use weightroom_core::Result;

use super::cells::InputReader;
use super::profile::Table;
use super::records::Record;
use super::sheet::Sheet;
use super::{match_columns, series, take_room};
use crate::predict::Rows;
use crate::schema::TableSchema;
use crate::text::plural;
use crate::{MAX_BYTES, Missing, Options, Skipped, invalid, sets};

/// From a file whose columns match by name, or else by position, with or without the labels. `saved` are the options
/// of the training files, which can have been written in another way.
pub fn read_file(name: String, bytes: Vec<u8>, schema: &TableSchema, saved: &Options) -> Result<Rows> {
    let mut notes = Vec::new();
    let sheet = Sheet::open(name, bytes, &Options::default(), &mut notes)?;
    let table = Table::profile(sheet, &|_| false, &mut notes)?;
    take_room(&table, schema, MAX_BYTES)?;
    let places = match by_position(&table.sheet, schema) {
        Some(places) => places,
        None => match_columns(&table.sheet, schema, &mut notes)?,
    };
    let records: Vec<Record> = table.records().collect();
    let mut order: Vec<usize> = (0..records.len()).collect();
    if schema.window.is_some() {
        order = series::in_time_order(&table, schema.time.and_then(|time| places[time]), order, &mut notes)?;
    }
    let records: Vec<&Record> = order.iter().map(|&row| &records[row]).collect();
    read(&table, &records, schema, &places, saved, notes)
}

/// From a cell for each of the schema's features, in their order.
pub fn read_typed(rows: &[Vec<String>], schema: &TableSchema, saved: &Options) -> Result<Rows> {
    let width = schema.features.len();
    if let Some((row, cells)) = rows.iter().enumerate().find(|(_, cells)| cells.len() != width) {
        let (row, cells) = (row + 1, plural(cells.len(), "cell"));
        return Err(invalid(format!("Row {row} has {cells}, but the model takes {width}. Give one for each field.")));
    }
    let names = schema.features.iter().map(|feature| schema.columns[feature.column].clone()).collect();
    let records: Vec<Record> = rows
        .iter()
        .zip(1..)
        .map(|(cells, row)| Record {
            row,
            cells: cells.iter().map(|cell| cell.trim().into()).collect(),
            ..Record::default()
        })
        .collect();
    let table = Table::of_records(Sheet::blank("Your input".into(), names), &records);
    let places = places_of(schema, schema.features.iter().map(|feature| feature.column));
    // A row that someone typed is to be corrected, not dropped.
    let saved = Options { missing: None, ..saved.clone() };
    read(&table, &records.iter().collect::<Vec<_>>(), schema, &places, &saved, Vec::new())
}

/// Where either has no header: the training columns without the labels, or the features alone.
fn by_position(sheet: &Sheet, schema: &TableSchema) -> Option<Vec<Option<usize>>> {
    if sheet.named && schema.named {
        return None;
    }
    let labels = if schema.window.is_some() { Vec::new() } else { schema.labels() };
    let unlabelled: Vec<usize> = (0..schema.columns.len()).filter(|column| !labels.contains(column)).collect();
    let mut features: Vec<usize> = schema.features.iter().map(|feature| feature.column).collect();
    features.sort_unstable();
    let columns = [unlabelled, features].into_iter().find(|columns| columns.len() == sheet.columns.len())?;
    Some(places_of(schema, columns.into_iter()))
}

/// The place of each of the schema's columns in a table that has `columns`.
fn places_of(schema: &TableSchema, columns: impl Iterator<Item = usize>) -> Vec<Option<usize>> {
    let mut places = vec![None; schema.columns.len()];
    for (place, column) in columns.enumerate() {
        places[column] = Some(place);
    }
    places
}

fn read(
    table: &Table,
    records: &[&Record],
    schema: &TableSchema,
    places: &[Option<usize>],
    saved: &Options,
    notes: Vec<String>,
) -> Result<Rows> {
    let file = &table.sheet.file;
    let missing = match saved.missing {
        _ if !schema.fill.is_empty() => Missing::Mean,
        Some(Missing::Drop) => Missing::Drop,
        _ => Missing::Error,
    };
    // The training files' decimal mark settles only what this table leaves open.
    let mut reader = InputReader::new(table, schema, places, None, missing)
        .or_else(|_| InputReader::new(table, schema, places, saved.decimal, missing))?;
    reader.remedy = "The model needs a value there.";
    let mut rows = Rows { columns: table.sheet.columns.clone(), notes, ..Rows::default() };
    let mut whole = Vec::new();
    let mut steps = Vec::new();
    for record in records {
        let mut values = Vec::new();
        if reader.read(record, &mut values)? {
            sets::fill(&mut values, &schema.fill);
            steps.push(Some(whole.len()));
            whole.push((record, values));
        } else {
            steps.push(None);
            rows.skipped
                .push(Skipped { file: format!("{file}, row {}", record.row), reason: "A value is missing.".into() });
        }
    }
    reader.report(&mut rows.notes);

    let window = schema.window.unwrap_or(1);
    if steps.len() < window {
        let found = plural(steps.len(), "row");
        return Err(invalid(format!("{file} has {found}, but the model predicts from {window}. Give more rows.")));
    }
    let full = if schema.pixels { 255.0 } else { 1.0 };
    for run in series::runs(&steps, window) {
        rows.inputs.extend(run.iter().flat_map(|&step| &whole[step].1).map(|value| value / full));
        let (last, _) = whole[run[window - 1]];
        rows.cells.push((0..rows.columns.len()).map(|column| last.cell(column).into()).collect());
    }
    if schema.window.is_some() {
        rows.notes.push("Each answer predicts the next row of the series.".into());
    }
    Ok(rows)
}
