//! A first pass over a table, to learn what each column holds and which decimal mark it uses.

use std::collections::{BTreeSet, VecDeque};

use weightroom_core::Result;

use super::number::{digits, is_missing, parse, word_for_yes_or_no};
use super::records::Record;
use super::sheet::Sheet;
use super::totals;
use crate::ambiguous;
use crate::text::{list, quote, value_key};

/// What a column is for is judged from this many rows.
const SAMPLE_ROWS: usize = 2_000;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub numbers: usize,
    /// Cells that are neither numbers nor missing.
    pub texts: usize,
    pub has_fractions: bool,
    /// Numbers that a pixel's byte cannot hold.
    pub non_bytes: usize,
    /// Some number changes when it is rounded to 32 bits.
    pub has_inexact: bool,
    /// Zero if there are no numbers.
    pub min: f64,
    pub max: f64,
    pub sum: f64,
    /// Numbers that are one more than the one above.
    pub increments: usize,
    /// Cells that say yes, and cells that say no.
    pub yes: usize,
    no: usize,
    /// Some cell is a word such as "total".
    pub has_total_word: bool,
    last: f64,
    /// Cells that are numbers only with a decimal point.
    points: usize,
    /// Likewise with a decimal comma.
    commas: usize,
    /// The first cell such as 1,234, with its row.
    doubt: Option<(usize, String)>,
}

impl Profile {
    pub fn is_empty(&self) -> bool {
        self.numbers + self.texts == 0
    }

    pub fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.numbers >= self.texts
    }

    /// A few words among numbers are slips, but "1, 2, 3+" are classes.
    pub fn is_numeric_label(&self) -> bool {
        self.numbers > 4 * self.texts
    }

    pub fn is_yes_or_no(&self) -> bool {
        !self.is_empty() && self.yes + self.no == self.numbers + self.texts
    }

    fn add(&mut self, row: usize, cell: &str) {
        let Some(value) = digits(cell).or_else(|| self.vote(row, cell)) else {
            self.texts += usize::from(!is_missing(cell));
            let answer = word_for_yes_or_no(cell);
            self.yes += usize::from(answer == Some(true));
            self.no += usize::from(answer == Some(false));
            self.has_total_word |= totals::is_total_word(cell);
            return;
        };
        let is_first = self.numbers == 0;
        self.min = if is_first { value } else { self.min.min(value) };
        self.max = if is_first { value } else { self.max.max(value) };
        self.increments += usize::from(!is_first && value == self.last + 1.0);
        self.numbers += 1;
        self.yes += usize::from(value == 1.0);
        self.no += usize::from(value == 0.0);
        self.non_bytes += usize::from(f64::from(value as u8) != value);
        self.has_fractions |= value.fract() != 0.0;
        self.has_inexact |= f64::from(value as f32) != value;
        self.sum += value;
        self.last = value;
    }

    /// The cell's number with either decimal mark, noting which it needs.
    fn vote(&mut self, row: usize, cell: &str) -> Option<f64> {
        // This spares a long column of plain decimals the slow second reading.
        let is_settled = self.points > 100 && !cell.contains(',');
        let with_point = parse(cell, '.');
        let with_comma = if is_settled { None } else { parse(cell, ',') };
        match (with_point, with_comma) {
            (Some(_), None) => self.points += 1,
            (None, Some(_)) => self.commas += 1,
            (Some(point), Some(comma)) if point != comma && self.doubt.is_none() => {
                self.doubt = Some((row, cell.into()))
            }
            _ => {}
        }
        with_point.or(with_comma)
    }
}

/// A sheet with what is known of its columns.
pub struct Table {
    pub sheet: Sheet,
    pub profiles: Vec<Profile>,
    pub rows: usize,
}

impl Table {
    /// Takes rows of totals out of the sheet, except those that it `keeps`.
    pub fn profile(mut sheet: Sheet, keeps: &dyn Fn(&Record) -> bool, notes: &mut Vec<String>) -> Result<Self> {
        let mut profiles = vec![Profile::default(); sheet.columns.len()];
        let mut rows = 0;
        let mut totals = Vec::new();
        let mut take = |record: Record, is_near_end: bool| {
            let is_totals = totals::is_subtotal(&record) || (is_near_end && totals::is_total(&record, &profiles, rows));
            if is_totals && !keeps(&record) {
                totals.push(record.row);
                return;
            }
            profiles.iter_mut().zip(&record.cells).for_each(|(profile, cell)| profile.add(record.row, cell));
            rows += 1;
        };
        let mut last_rows = VecDeque::new();
        for record in sheet.rows() {
            last_rows.push_back(record?);
            if last_rows.len() > totals::MOST_AT_END
                && let Some(record) = last_rows.pop_front()
            {
                take(record, false);
            }
        }
        last_rows.into_iter().for_each(|record| take(record, true));
        totals::leave_out(&mut sheet, totals, notes);
        Ok(Self { sheet, profiles, rows })
    }

    /// Of cells that the user typed, every one of which counts.
    pub fn of_records(sheet: Sheet, records: &[Record]) -> Self {
        let mut profiles = vec![Profile::default(); sheet.columns.len()];
        for record in records {
            profiles.iter_mut().zip(&record.cells).for_each(|(profile, cell)| profile.add(record.row, cell));
        }
        Self { sheet, profiles, rows: records.len() }
    }

    /// Every row. Profiling has found them all sound.
    pub fn records(&self) -> impl Iterator<Item = Record<'_>> {
        self.sheet.rows().flatten()
    }

    /// The first rows.
    pub fn sample(&self) -> impl Iterator<Item = Record<'_>> {
        self.records().take(SAMPLE_ROWS)
    }

    /// How many different values a column has in the sample, and the rows of that sample.
    pub fn distinct(&self, column: usize) -> (usize, usize) {
        let keys: BTreeSet<String> = self.sample().map(|record| value_key(record.cell(column))).collect();
        (keys.len(), self.rows.min(SAMPLE_ROWS))
    }

    /// The names of `columns`, for a message.
    pub fn names(&self, columns: &[usize]) -> String {
        list(&columns.iter().map(|&column| &self.sheet.columns[column]).collect::<Vec<_>>())
    }

    /// The `chosen` mark, else the one that the column's own cells call for, else the one that the other columns do.
    pub fn decimal_mark(&self, column: usize, chosen: Option<char>) -> Result<char> {
        if let Some(mark) = chosen {
            return Ok(mark);
        }
        let Profile { points, commas, doubt, .. } = &self.profiles[column];
        let Some((row, cell)) = doubt.as_ref().filter(|_| points + commas == 0) else {
            return Ok(if commas > points { ',' } else { '.' });
        };
        let numeric = || self.profiles.iter().filter(|other| other.is_numeric());
        match (numeric().any(|other| other.points > 0), numeric().any(|other| other.commas > 0)) {
            (true, false) => Ok('.'),
            (false, true) => Ok(','),
            // Only semicolons hint at a place where a point groups thousands.
            _ if !cell.contains(',') && self.sheet.delimiter != b';' => Ok('.'),
            _ => {
                let [point, comma] = ['.', ','].map(|mark| parse(cell, mark).unwrap_or_default());
                Err(ambiguous(format!(
                    "{}: {} is {point} with a decimal point, but {comma} with a decimal comma, and the rest of the \
                     file does not settle it. Choose the decimal mark (decimal).",
                    self.sheet.place(*row, column),
                    quote(cell)
                )))
            }
        }
    }
}
