//! Examples from CSV and TSV files. Each is read twice, to profile and then to convert it, so no cell is ever stored.

mod columns;
mod number;
mod profile;
mod records;
mod sheet;

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::Result;
use weightroom_core::dataset::Inputs;

use crate::classes::Labels;
use crate::schema::{Feature, TableSchema};
use crate::text::{list, name_key, quote, value_key};
use crate::{Content, Examples, File, Missing, Options, Parts, invalid, sets};
use number::is_missing;
use profile::{Profile, decimal_mark};
use records::Record;
use sheet::Sheet;

pub fn read(lists: [Vec<File>; 3], options: &Options, known: Option<&TableSchema>) -> Result<Parts> {
    let mut notes = Vec::new();
    let named = |file: File| (file.name.clone(), sets::named_in(&file.name), file);
    let routed = sets::route(lists.map(|files| files.into_iter().map(named).collect()), &mut notes);

    let mut schema = known.filter(|known| still_applies(known, options)).cloned();
    let mut labels = Labels::default();
    let mut sets = [const { None::<Examples> }; 3];
    for (set, files) in routed.into_iter().enumerate() {
        for File { name, content } in files {
            let Content::Bytes(bytes) = content else { continue };
            let sheet = Sheet::open(name, bytes, options, &mut notes)?;
            let profiles = profile::profile(&sheet)?;
            let schema = match &mut schema {
                Some(schema) => schema,
                none => none.insert(columns::plan(&sheet, &profiles, options, &mut notes)?),
            };
            let places = match_columns(&sheet, schema, &mut notes)?;
            let has_labels = |&column: &usize| profiles[column].numbers + profiles[column].texts > 0;
            let Some(label) = places[schema.label].filter(has_labels) else {
                let fact = format!("{} has no labels in a column {}", sheet.file, quote(&schema.columns[schema.label]));
                if set != sets::TEST {
                    return Err(invalid(format!("{fact}. Add them, or choose another label column (label).")));
                }
                notes.push(format!("{fact}, so it cannot be scored and is left out."));
                continue;
            };
            let inputs = if schema.pixels { Inputs::Pixels(Vec::new()) } else { Inputs::Floats(Vec::new()) };
            let examples = sets[set].get_or_insert(Examples { inputs, labels: Vec::new() });
            Reader::new(&sheet, &profiles, schema, &places, label, options)?.read(examples, &mut labels, &mut notes)?;
        }
    }
    let schema = schema.ok_or_else(|| invalid("The training files hold no table."))?;
    let label_source = schema.columns[schema.label].clone();
    Ok(Parts { sets, shape: schema.shape.clone(), labels, label_source, table: Some(schema), notes })
}

/// Whether a saved run's columns agree with what the options now ask for.
fn still_applies(known: &TableSchema, options: &Options) -> bool {
    let find = |name: &String| columns::find(&known.columns, name);
    let is_feature = |column| known.features.iter().any(|feature| feature.column == column);
    known.is_consistent()
        && options.label.as_ref().is_none_or(|label| find(label) == Some(known.label))
        && options.shape.as_ref().is_none_or(|shape| *shape == known.shape)
        && !options.ignore.iter().flatten().filter_map(find).any(is_feature)
}

/// Where each of the schema's columns is in `sheet`. Every feature is there.
fn match_columns(sheet: &Sheet, schema: &TableSchema, notes: &mut Vec<String>) -> Result<Vec<Option<usize>>> {
    let (file, width, wanted) = (&sheet.file, sheet.columns.len(), schema.columns.len());
    if !(sheet.named && schema.named) {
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

/// How a cell of one column is read.
enum Cell {
    Number {
        decimal: char,
    },
    /// The keys of all categories, and how many of the last have an input.
    Category {
        keys: Vec<String>,
        inputs: usize,
    },
}

/// Converts the rows of one file.
struct Reader<'a> {
    sheet: &'a Sheet,
    features: Vec<(usize, Cell)>,
    label: usize,
    /// `None` for labels that are words.
    label_decimal: Option<char>,
    pixels: bool,
    missing: Missing,
    filled: usize,
    unseen: BTreeSet<String>,
}

impl<'a> Reader<'a> {
    fn new(
        sheet: &'a Sheet,
        profiles: &[Profile],
        schema: &TableSchema,
        places: &[Option<usize>],
        label: usize,
        options: &Options,
    ) -> Result<Self> {
        let decimal = |column| options.decimal.map_or_else(|| decimal_mark(sheet, profiles, column), Ok);
        let cell = |feature: &Feature| {
            let column = places[feature.column].unwrap_or_default();
            let keys: Vec<_> = feature.categories.iter().map(|category| value_key(category)).collect();
            Ok(match keys.is_empty() {
                true => (column, Cell::Number { decimal: decimal(column)? }),
                false => (column, Cell::Category { keys, inputs: feature.encoded().len() }),
            })
        };
        // A few words among numbers are slips, but "1, 2, 3+" are classes.
        let numeric_labels = profiles[label].numbers > 4 * profiles[label].texts;
        Ok(Self {
            sheet,
            features: schema.features.iter().map(cell).collect::<Result<_>>()?,
            label,
            label_decimal: numeric_labels.then(|| decimal(label)).transpose()?,
            pixels: schema.pixels,
            missing: options.missing.unwrap_or(Missing::Error),
            filled: 0,
            unseen: BTreeSet::new(),
        })
    }

    fn read(mut self, examples: &mut Examples, labels: &mut Labels, notes: &mut Vec<String>) -> Result<()> {
        let sheet = self.sheet;
        let (mut values, mut dropped) = (Vec::new(), 0);
        for record in sheet.rows() {
            let record = record?;
            values.clear();
            let label = if self.read_inputs(&record, &mut values)? { self.read_label(&record, labels)? } else { None };
            match (label, &mut examples.inputs) {
                (None, _) => dropped += 1,
                (_, Inputs::Pixels(all)) => all.extend(values.iter().map(|&value| value as u8)),
                (_, Inputs::Floats(all)) => all.extend(&values),
            }
            examples.labels.extend(label);
        }
        let (file, filled) = (&sheet.file, self.filled);
        notes.extend((dropped > 0).then(|| format!("{file}: rows left out for a missing value: {dropped}.")));
        notes.extend((filled > 0).then(|| format!("{file}: missing cells given the training set's mean: {filled}.")));
        if !self.unseen.is_empty() {
            let unseen = list(&Vec::from_iter(self.unseen));
            notes
                .push(format!("{file}: the training data never has {unseen}, so none of its categories is set there."));
        }
        Ok(())
    }

    /// False if the row is to be dropped. A cell to be filled in later is NaN.
    fn read_inputs(&mut self, record: &Record, values: &mut Vec<f32>) -> Result<bool> {
        for (column, kind) in &self.features {
            let cell = record.cell(*column);
            let place = || self.sheet.place(record.row, *column);
            let inputs = match kind {
                Cell::Number { decimal } => match number::parse(cell, *decimal).map(|value| value as f32) {
                    Some(value) if self.pixels && f32::from(value as u8) != value => {
                        return Err(invalid(format!("{}: {} is not a pixel from 0 to 255.", place(), quote(cell))));
                    }
                    Some(value) if value.is_finite() => {
                        values.push(value);
                        continue;
                    }
                    _ if is_missing(cell) => 1,
                    _ => return Err(not_a_number(&place(), cell, *decimal)),
                },
                Cell::Category { inputs, .. } if cell.is_empty() => *inputs,
                Cell::Category { keys, inputs } => {
                    let key = value_key(cell);
                    if !keys.contains(&key) {
                        self.unseen.insert(cell.into());
                    }
                    values.extend(keys[keys.len() - inputs..].iter().map(|other| f32::from(*other == key)));
                    continue;
                }
            };
            match self.missing {
                Missing::Drop => return Ok(false),
                Missing::Mean if !self.pixels => values.extend(std::iter::repeat_n(f32::NAN, inputs)),
                _ => return Err(no_value(&place(), cell, "drop such rows or use the column's mean")),
            }
            self.filled += 1;
        }
        Ok(true)
    }

    fn read_label(&self, record: &Record, labels: &mut Labels) -> Result<Option<u32>> {
        let cell = record.cell(self.label);
        let place = || self.sheet.place(record.row, self.label);
        // Among words, "none" and "-" can be classes.
        let is_class =
            self.label_decimal.is_none() && ["none", "nil", "-"].iter().any(|it| cell.eq_ignore_ascii_case(it));
        match self.label_decimal {
            _ if is_missing(cell) && !is_class => match self.missing {
                Missing::Error => Err(no_value(&place(), cell, "drop such rows")),
                Missing::Drop | Missing::Mean => Ok(None),
            },
            Some(decimal) => {
                let value = number::parse(cell, decimal).ok_or_else(|| not_a_number(&place(), cell, decimal))?;
                labels.id_of_number(value, &place).map(Some)
            }
            None => labels.id(cell, &place).map(Some),
        }
    }
}

fn no_value(place: &str, cell: &str, choices: &str) -> weightroom_core::Error {
    let fault =
        if cell.is_empty() { "the cell is empty".into() } else { format!("{} is a missing value", quote(cell)) };
    invalid(format!("{place}: {fault}. Fill it in, or {choices} (missing)."))
}

fn not_a_number(place: &str, cell: &str, decimal: char) -> weightroom_core::Error {
    let fault = match number::parse(cell, decimal) {
        Some(_) => "is too large for a 32-bit number".into(),
        None if number::is_number(cell) => format!("does not have the column's decimal mark, \"{decimal}\""),
        None => "is not a number, unlike the rest of the column".into(),
    };
    invalid(format!("{place}: {} {fault}. Correct the cell, or leave the column out (ignore).", quote(cell)))
}
