//! Examples from CSV and TSV files. Each is read to profile it and again to convert it, so no cell is ever stored.

mod cells;
mod columns;
mod features;
mod label;
mod number;
mod profile;
mod questions;
mod records;
mod series;
mod sheet;
mod targets;
mod time;
mod totals;

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::dataset::{Examples, Inputs, Task};
use weightroom_core::shapes::count;

use crate::input::Request;
use crate::parts::{Parts, no_examples};
use crate::schema::TableSchema;
use crate::text::{list, name_key, quote, value_key};
use crate::{Content, File, MAX_BYTES, Missing, Options, Schema, invalid, sets};
use cells::InputReader;
use profile::Table;
pub use questions::{read_file, read_typed};
use records::Record;
use sheet::Sheet;
use targets::TargetReader;

pub fn read(lists: [Vec<File>; 3], request: &Request) -> Result<Parts> {
    let options = &request.options;
    let mut parts = Parts::default();
    let named = |file: File| (file.name.clone(), sets::named_in(&file.name), file);
    let routed = sets::route(lists.map(|files| files.into_iter().map(named).collect()), &mut parts.notes);

    let resumed = request.known.filter(|known| still_applies(known, options));
    let mut plan = resumed.and_then(|known| Some((known.table.clone()?, known.task)));
    let mut targets = None;
    let mut bytes_left = MAX_BYTES;
    for (set, files) in routed.into_iter().enumerate() {
        for File { name, content } in files {
            let Content::Bytes(bytes) = content else { continue };
            let sheet = Sheet::open(name, bytes, options, &mut parts.notes)?;
            let table = Table::profile(sheet, &|record| was_trained_on(record, resumed), &mut parts.notes)?;
            let (schema, task) = match &mut plan {
                Some(plan) => plan,
                none => none.insert(columns::plan(&table, request, &mut parts.notes)?),
            };
            schema.skips_totals |= table.sheet.has_totals();
            let places = match_columns(&table.sheet, schema, &mut parts.notes)?;
            if let Some(absent) = absent_label(&table, schema, &places).filter(|_| *task != Task::Input) {
                let fact = format!("{} has no labels in a column {}", table.sheet.file, quote(absent));
                if set != sets::TEST {
                    return Err(invalid(format!("{fact}. Add them, or choose another label column (label).")));
                }
                parts.notes.push(format!("{fact}, so it cannot be scored and is left out."));
                continue;
            }
            bytes_left = take_room(&table, schema, bytes_left)?;
            let targets = targets.get_or_insert_with(|| TargetReader::new(&table, schema, &places, *task, request));
            let examples = read_examples(&table, schema, &places, targets, options, &mut parts.notes)?;
            sets::append(&mut parts.sets[set], examples);
        }
    }
    let ((schema, task), targets) = plan.zip(targets).ok_or_else(|| invalid("The training files hold no table."))?;
    if task != Task::Input {
        parts.label_names = schema.labels().iter().map(|&label| schema.columns[label].clone()).collect();
    }
    targets.finish(&mut parts);
    parts.shape = schema.shape.clone();
    parts.schema.task = task;
    parts.schema.table = Some(schema);
    Ok(parts)
}

/// Whether a saved run's columns agree with what the options now ask for.
fn still_applies(known: &Schema, options: &Options) -> bool {
    let Some(table) = known.table.as_ref().filter(|table| table.is_consistent()) else { return false };
    let find = |name: &String| columns::find(&table.columns, name);
    let is_feature = |column| table.features.iter().any(|feature| feature.column == column);
    let labels = options.labels();
    (table.label.is_some() || known.task == Task::Input)
        && (labels.is_empty() || labels.iter().map(find).eq(table.labels().into_iter().map(Some)))
        && options.task.is_none_or(|task| task == known.task)
        && options.shape.as_ref().is_none_or(|shape| *shape == table.shape)
        && options.window.is_none_or(|window| Some(window) == table.window)
        && options.encode == known.options.encode
        && !options.ignore.iter().flatten().filter_map(find).any(is_feature)
}

/// Whether a saved run took this row of totals for an example, as the first release did. It needs the row to resume.
fn was_trained_on(totals: &Record, resumed: Option<&Schema>) -> bool {
    let Some((known, table)) = resumed.and_then(|known| Some((known, known.table.as_ref()?))) else { return false };
    let is_class = |label: usize| known.classes.iter().any(|class| value_key(class) == value_key(totals.cell(label)));
    !table.skips_totals && known.task == Task::Classes && table.label.is_some_and(is_class)
}

/// Where each of the schema's columns is in `sheet`. Every feature is there.
fn match_columns(sheet: &Sheet, schema: &TableSchema, notes: &mut Vec<String>) -> Result<Vec<Option<usize>>> {
    let file = &sheet.file;
    if !(sheet.named && schema.named) {
        let [width, wanted] = [sheet.columns.len(), schema.columns.len()];
        if width != wanted {
            return Err(invalid(format!(
                "{file} has {width} columns, but the training data has {wanted}. Give both a header, or the same columns."
            )));
        }
        return Ok((0..width).map(Some).collect());
    }
    let mut unused: BTreeMap<_, _> = sheet.columns.iter().map(|name| name_key(name)).zip(0..).collect();
    let places: Vec<_> = schema.columns.iter().map(|name| unused.remove(&name_key(name))).collect();
    let absent = schema.features.iter().filter(|feature| places[feature.column].is_none());
    let absent: Vec<_> = absent.map(|feature| &schema.columns[feature.column]).collect();
    if !absent.is_empty() {
        return Err(invalid(format!(
            "{file} has no column {}, which the training data has. Its columns are {}. Add or rename the column.",
            list(&absent),
            list(&sheet.columns)
        )));
    }
    if !unused.is_empty() {
        let names: Vec<_> = unused.values().map(|&column| &sheet.columns[column]).collect();
        notes.push(format!("{file}: {} is not in the training data, and is left out.", list(&names)));
    }
    Ok(places)
}

/// The name of a label column that this table lacks, or has nothing in.
fn absent_label<'a>(table: &Table, schema: &'a TableSchema, places: &[Option<usize>]) -> Option<&'a str> {
    let is_absent = |&label: &usize| places[label].is_none_or(|column| table.profiles[column].is_empty());
    schema.labels().into_iter().find(is_absent).map(|label| schema.columns[label].as_str())
}

/// What is left of `bytes_left` after this table's inputs.
fn take_room(table: &Table, schema: &TableSchema, bytes_left: usize) -> Result<usize> {
    let inputs = count(&schema.shape);
    let value_bytes = if schema.pixels { 1 } else { size_of::<f32>() };
    let bytes = table.rows.saturating_mul(inputs).saturating_mul(value_bytes);
    bytes_left.checked_sub(bytes).ok_or_else(|| {
        let wide = schema.features.iter().filter(|feature| feature.one_hot().len() > 2);
        let wide: Vec<_> = wide.map(|feature| &schema.columns[feature.column]).collect();
        let remedy = match (wide.is_empty(), schema.window) {
            (false, _) => format!(
                "The text columns {} have an input for each value: give each as one number (encode), or leave it out \
                 (ignore)",
                list(&wide)
            ),
            (true, Some(_)) => "Use a shorter window (window), or fewer rows".into(),
            (true, None) => "Use fewer rows or columns".into(),
        };
        let size = format!("{} rows of {inputs} inputs", table.rows);
        invalid(format!("{}: {size} take the data over 1 GiB, too much for a tab. {remedy}.", table.sheet.file))
    })
}

fn read_examples(
    table: &Table,
    schema: &TableSchema,
    places: &[Option<usize>],
    targets: &mut TargetReader,
    options: &Options,
    notes: &mut Vec<String>,
) -> Result<Examples> {
    let sheet = &table.sheet;
    let missing = options.missing.unwrap_or(Missing::Error);
    let mut inputs = InputReader::new(table, schema, places, options.decimal, missing)?;
    targets.open(table, places, options.decimal)?;
    let mut examples = no_examples(schema.pixels, targets.gives_ids());
    let mut values = Vec::new();
    // For each row of the table, its place among the examples.
    let mut kept = Vec::new();
    for record in sheet.rows() {
        let record = record?;
        values.clear();
        let is_whole = inputs.read(&record, &mut values)? && targets.read(sheet, &record, &mut examples.targets)?;
        kept.push(is_whole.then_some(examples.count));
        if is_whole {
            match &mut examples.inputs {
                Inputs::Pixels(all) => all.extend(values.iter().map(|&value| value as u8)),
                Inputs::Floats(all) => all.extend(&values),
            }
            examples.count += 1;
        }
    }
    let dropped = kept.len() - examples.count;
    if dropped > 0 {
        notes.push(format!("{}: rows left out for a missing value: {dropped}.", sheet.file));
    }
    inputs.report(notes);
    let Some(window) = schema.window else { return Ok(examples) };
    let steps = series::in_time_order(table, schema.time.and_then(|time| places[time]), kept, notes)?;
    series::windows(&sheet.file, &examples, &steps, window)
}
