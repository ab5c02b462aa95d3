//! Turns the cells of a row into inputs.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::{Error, Result};

use super::number::{self, is_missing};
use super::profile::Table;
use super::records::Record;
use super::sheet::Sheet;
use crate::schema::{Feature, TableSchema};
use crate::text::{list, quote, value_key};
use crate::{Encoding, Missing, invalid};

struct Column<'a> {
    feature: &'a Feature,
    /// In this file.
    position: usize,
    decimal: char,
    /// The position of each category, by its key.
    by_key: BTreeMap<String, usize>,
    /// The same by the spellings met so far, since making a key is slow.
    by_spelling: BTreeMap<String, usize>,
}

/// Converts the rows of one file.
pub struct InputReader<'a> {
    sheet: &'a Sheet,
    columns: Vec<Column<'a>>,
    pixels: bool,
    missing: Missing,
    /// What the message for a missing cell suggests.
    pub remedy: &'static str,
    filled: usize,
    unseen: BTreeSet<String>,
}

impl<'a> InputReader<'a> {
    pub fn new(
        table: &'a Table,
        schema: &'a TableSchema,
        places: &[Option<usize>],
        decimal: Option<char>,
        missing: Missing,
    ) -> Result<Self> {
        let column = |feature: &'a Feature| {
            let position = places[feature.column].unwrap_or_default();
            let decimal = if feature.categories.is_empty() { table.decimal_mark(position, decimal)? } else { '.' };
            let by_key = feature.categories.iter().map(|category| value_key(category)).zip(0..).collect();
            Ok(Column { feature, position, decimal, by_key, by_spelling: BTreeMap::new() })
        };
        Ok(Self {
            sheet: &table.sheet,
            columns: schema.features.iter().map(column).collect::<Result<_>>()?,
            pixels: schema.pixels,
            missing,
            remedy: "Fill it in, or drop such rows or use the column's mean (missing).",
            filled: 0,
            unseen: BTreeSet::new(),
        })
    }

    /// False if the row is to be dropped. A cell to be filled in later is NaN.
    pub fn read(&mut self, record: &Record, values: &mut Vec<f32>) -> Result<bool> {
        for column in &mut self.columns {
            let cell = record.cell(column.position);
            let position = column.position;
            let place = || self.sheet.place(record.row, position);
            let has_value = match column.feature {
                Feature { length: Some(length), .. } => column.read_list(cell, *length, self.pixels, &place, values)?,
                Feature { categories, .. } if categories.is_empty() => {
                    column.read_number(cell, self.pixels, &place, values)?
                }
                _ => column.read_category(cell, &mut self.unseen, &place, values)?,
            };
            if has_value {
                continue;
            }
            match self.missing {
                Missing::Drop => return Ok(false),
                Missing::Mean if !self.pixels => values.extend(std::iter::repeat_n(f32::NAN, column.feature.inputs())),
                Missing::Mean | Missing::Error => return Err(no_value(&place(), cell, self.remedy)),
            }
            self.filled += 1;
        }
        Ok(true)
    }

    pub fn report(self, notes: &mut Vec<String>) {
        let file = &self.sheet.file;
        if self.filled > 0 {
            notes.push(format!("{file}: missing cells given the training set's mean: {}.", self.filled));
        }
        if !self.unseen.is_empty() {
            let unseen = list(&Vec::from_iter(self.unseen));
            let outcome = "so none of its categories is set there";
            notes.push(format!("{file}: the training data never has {unseen}, {outcome}."));
        }
    }
}

/// Each way of reading adds a cell's inputs to `values`, or returns false for a missing value.
impl Column<'_> {
    fn read_number(&self, cell: &str, pixels: bool, place: &dyn Fn() -> String, values: &mut Vec<f32>) -> Result<bool> {
        match number::parse(cell, self.decimal).map(|value| (value - self.feature.origin) as f32) {
            Some(value) if pixels && f32::from(value as u8) != value => {
                Err(invalid(format!("{}: {} is not a pixel from 0 to 255.", place(), quote(cell))))
            }
            Some(value) if value.is_finite() => {
                values.push(value);
                Ok(true)
            }
            _ if is_missing(cell) => Ok(false),
            _ => Err(not_a_number(&place(), cell, self.decimal, "Correct the cell, or leave the column out (ignore).")),
        }
    }

    fn read_list(
        &self,
        cell: &str,
        length: usize,
        pixels: bool,
        place: &dyn Fn() -> String,
        values: &mut Vec<f32>,
    ) -> Result<bool> {
        if is_missing(cell) {
            return Ok(false);
        }
        let start = values.len();
        for item in number::items(cell) {
            self.read_number(item, pixels, place, values)?;
        }
        match values.len() - start {
            found if found == length => Ok(true),
            found => Err(invalid(format!(
                "{}: the cell holds {found} numbers, but the others hold {length}. Correct or remove the row.",
                place()
            ))),
        }
    }

    fn read_category(
        &mut self,
        cell: &str,
        unseen: &mut BTreeSet<String>,
        place: &dyn Fn() -> String,
        values: &mut Vec<f32>,
    ) -> Result<bool> {
        if cell.is_empty() {
            return Ok(false);
        }
        let category = self.category(cell);
        let categories = &self.feature.categories;
        if self.feature.encoding == Some(Encoding::Number) {
            let Some(number) = category else {
                let fault = format!("{} is not among {}, so it has no number", quote(cell), list(categories));
                return Err(invalid(format!("{}: {fault}. Correct it, or list the values (encode).", place())));
            };
            values.push(number as f32);
            return Ok(true);
        }
        if category.is_none() {
            unseen.insert(cell.into());
        }
        let with_inputs = categories.len() - self.feature.one_hot().len()..categories.len();
        values.extend(with_inputs.map(|other| f32::from(Some(other) == category)));
        Ok(true)
    }

    fn category(&mut self, cell: &str) -> Option<usize> {
        if let Some(&category) = self.by_spelling.get(cell) {
            return Some(category);
        }
        let category = *self.by_key.get(&value_key(cell))?;
        self.by_spelling.insert(cell.into(), category);
        Some(category)
    }
}

pub fn no_value(place: &str, cell: &str, remedy: &str) -> Error {
    let fault =
        if cell.is_empty() { "the cell is empty".into() } else { format!("{} is a missing value", quote(cell)) };
    invalid(format!("{place}: {fault}. {remedy}"))
}

pub fn not_a_number(place: &str, cell: &str, decimal: char, remedy: &str) -> Error {
    let fault = match number::parse(cell, decimal) {
        Some(_) => "is too large for a 32-bit number".into(),
        None if number::is_number(cell) => format!("does not have the column's decimal mark, \"{decimal}\""),
        None => "is not a number, which the column needs".into(),
    };
    invalid(format!("{place}: {} {fault}. {remedy}", quote(cell)))
}
