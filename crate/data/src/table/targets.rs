//! Turns the label cells of a row into its class or its values.

use weightroom_core::Result;
use weightroom_core::dataset::{Targets, Task};

use super::cells::{no_value, not_a_number};
use super::number::{self, is_missing, yes_or_no};
use super::profile::Table;
use super::records::Record;
use super::sheet::Sheet;
use crate::classes::{Labels, MAX_EXACT, Order};
use crate::input::Request;
use crate::parts::Parts;
use crate::schema::TableSchema;
use crate::text::{list, quote};
use crate::yes_no::TAG_SEPARATORS;
use crate::{Missing, invalid};

/// Among words, these can be classes.
const WORDS_FOR_NOTHING: [&str; 3] = ["none", "nil", "-"];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reading {
    /// Each row is its own target.
    Nothing,
    /// One column names the class, or lists tags.
    Name,
    /// The column that says yes is the class.
    OneHot,
    YesOrNo,
    Numbers,
}

/// A label column in the file that is being read.
struct Column {
    position: usize,
    /// `None` for classes that are words.
    decimal: Option<char>,
}

pub struct TargetReader {
    reading: Reading,
    /// Positions in the schema.
    label_columns: Vec<usize>,
    names: Vec<String>,
    columns: Vec<Column>,
    labels: Labels,
    /// Spellings of a missing value that are classes here.
    real_classes: Vec<String>,
    /// An empty cell is a list of no tags.
    takes_tags: bool,
    missing: Missing,
}

impl TargetReader {
    /// `table` is the first training table, which has every label column.
    pub fn new(table: &Table, schema: &TableSchema, places: &[Option<usize>], task: Task, request: &Request) -> Self {
        let label_columns = if task == Task::Input { Vec::new() } else { schema.labels() };
        let names: Vec<String> = label_columns.iter().map(|&label| schema.columns[label].clone()).collect();
        let first = label_columns.first().and_then(|&label| places[label]);
        let is_single = label_columns.len() == 1;
        let is_zero_or_one = |column: usize| table.profiles[column].is_yes_or_no() && table.profiles[column].texts == 0;
        let reading = match task {
            Task::Input => Reading::Nothing,
            Task::Numbers => Reading::Numbers,
            Task::Classes if is_single => Reading::Name,
            Task::Classes => Reading::OneHot,
            Task::Labels if !is_single => Reading::YesOrNo,
            Task::Labels if first.is_some_and(is_zero_or_one) && request.outputs() <= Some(1) => Reading::YesOrNo,
            Task::Labels => Reading::Name,
        };
        let mut labels = Labels::new(request.options.task.is_some() || task == Task::Labels);
        if reading == Reading::OneHot {
            labels.own_order = names.clone();
        }
        let order = Order::of(request);
        let mut real_classes = order.chosen.unwrap_or(order.known);
        if real_classes.is_empty() && reading == Reading::Name && first.is_some_and(|column| has_codes(table, column)) {
            real_classes.push("NA".into());
        }
        real_classes.retain(|class| is_missing(class));
        let takes_tags = task == Task::Labels && first.is_some_and(|column| has_tags(table, column));
        let missing = request.options.missing.unwrap_or(Missing::Error);
        Self { reading, label_columns, names, columns: Vec::new(), labels, real_classes, takes_tags, missing }
    }

    pub fn gives_ids(&self) -> bool {
        matches!(self.reading, Reading::Name | Reading::OneHot)
    }

    /// Gets ready for the rows of `table`.
    pub fn open(&mut self, table: &Table, places: &[Option<usize>], decimal: Option<char>) -> Result<()> {
        self.columns.clear();
        for position in self.label_columns.iter().filter_map(|&label| places[label]) {
            let has_words = self.takes_tags || !table.profiles[position].is_numeric_label();
            let is_number = self.reading == Reading::Numbers || !has_words;
            let decimal = if is_number { Some(table.decimal_mark(position, decimal)?) } else { None };
            self.columns.push(Column { position, decimal });
        }
        Ok(())
    }

    /// Adds the row's targets, unless the row is to be dropped.
    pub fn read(&mut self, sheet: &Sheet, record: &Record, targets: &mut Targets) -> Result<bool> {
        if let Some(column) = self.columns.iter().find(|column| self.lacks_label(column, record)) {
            let could_be_class = self.reading == Reading::Name && !record.cell(column.position).is_empty();
            let remedy = match could_be_class && column.decimal.is_none() {
                true => "Fill it in, or drop such rows (missing). If it is a class, list the classes (classes).",
                false => "Fill it in, or drop such rows (missing).",
            };
            return match self.missing {
                Missing::Drop | Missing::Mean => Ok(false),
                Missing::Error => {
                    Err(no_value(&sheet.place(record.row, column.position), record.cell(column.position), remedy))
                }
            };
        }
        match targets {
            Targets::Values(values) => values.extend(self.values(sheet, record)?),
            Targets::Classes(ids) if self.reading == Reading::OneHot => ids.push(self.hot_column(sheet, record)?),
            Targets::Classes(ids) => ids.push(self.name(sheet, record)?),
        }
        Ok(true)
    }

    pub fn finish(self, parts: &mut Parts) {
        if !self.gives_ids() {
            parts.target_shape = vec![self.names.len()];
            parts.schema.classes = self.names;
            return;
        }
        if self.labels.spellings.iter().any(|spelling| spelling.text == "NA") {
            let remedy = "If it marks a missing label, list the real classes (classes).";
            parts.notes.push(format!("The label \"NA\" is taken for a class. {remedy}"));
        }
        parts.labels = Some(self.labels);
    }

    fn lacks_label(&self, column: &Column, record: &Record) -> bool {
        let cell = record.cell(column.position);
        let is_class = || {
            self.real_classes.iter().any(|class| class == cell)
                || WORDS_FOR_NOTHING.iter().any(|word| cell.eq_ignore_ascii_case(word))
                || (self.takes_tags && cell.is_empty())
        };
        is_missing(cell) && !(self.reading == Reading::Name && column.decimal.is_none() && is_class())
    }

    fn name(&mut self, sheet: &Sheet, record: &Record) -> Result<u32> {
        let Column { position, decimal } = self.columns[0];
        let cell = record.cell(position);
        let place = || sheet.place(record.row, position);
        let Some(decimal) = decimal else { return self.labels.id(cell, &place) };
        match number::parse(cell, decimal) {
            None => Err(not_a_number(&place(), cell, decimal, "Correct the cell.")),
            // Its digits tell it from its neighbours, where its value would not.
            Some(value) if value > MAX_EXACT && cell.bytes().all(|byte| byte.is_ascii_digit()) => {
                self.labels.id(cell, &place)
            }
            Some(value) => self.labels.id_of_number(value, &place),
        }
    }

    fn hot_column(&mut self, sheet: &Sheet, record: &Record) -> Result<u32> {
        let values = self.values(sheet, record)?;
        let place = || format!("{}, row {}", sheet.file, record.row);
        let hot: Vec<&String> =
            self.names.iter().zip(values).filter(|(_, value)| *value == 1.0).map(|(name, _)| name).collect();
        let [class] = hot[..] else {
            return Err(invalid(format!(
                "{}: {} of {} say yes, where a class needs exactly one. Correct the row, or choose yes-or-no labels \
                 (task).",
                place(),
                hot.len(),
                list(&self.names)
            )));
        };
        self.labels.id(class, &place)
    }

    fn values(&self, sheet: &Sheet, record: &Record) -> Result<Vec<f32>> {
        let value = |column: &Column| {
            let cell = record.cell(column.position);
            let place = || sheet.place(record.row, column.position);
            if self.reading != Reading::Numbers {
                let fault = "is neither yes (1, true) nor no (0, false). Correct it, or choose another task (task)";
                let unclear = || invalid(format!("{}: {} {fault}.", place(), quote(cell)));
                return yes_or_no(cell).map(f32::from).ok_or_else(unclear);
            }
            let decimal = column.decimal.unwrap_or('.');
            let value = number::parse(cell, decimal).map(|value| value as f32).filter(|value| value.is_finite());
            value.ok_or_else(|| {
                not_a_number(&place(), cell, decimal, "Correct the cell, or choose another task (task).")
            })
        };
        self.columns.iter().map(value).collect()
    }
}

/// Whether the labels are codes of two capitals, among which NA is North America or Namibia.
fn has_codes(table: &Table, column: usize) -> bool {
    let is_code = |cell: &str| cell.len() == 2 && cell.bytes().all(|byte| byte.is_ascii_uppercase());
    table.sample().all(|record| is_code(record.cell(column)) || is_missing(record.cell(column)))
}

fn has_tags(table: &Table, column: usize) -> bool {
    table.sample().any(|record| record.cell(column).contains(TAG_SEPARATORS))
}
