//! Finds the table in a text file: its delimiter, its header, and where its rows begin.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::Result;

use super::label::label_rank;
use super::number::{digits, is_missing, is_number};
use super::records::{Record, Records};
use crate::text::{self, name_key, quote, tidy};
use crate::{Options, ambiguous, invalid};

/// The layout is judged from this many rows.
const SAMPLE_ROWS: usize = 64;

pub struct Sheet {
    pub file: String,
    /// "column 1" and so on where the header has no name, or there is no header.
    pub columns: Vec<String>,
    pub named: bool,
    pub delimiter: u8,
    text: String,
    first_row: usize,
    header: Vec<String>,
    /// The numbers of the rows that hold totals.
    totals: BTreeSet<usize>,
}

pub fn default_name(column: usize) -> String {
    format!("column {}", column + 1)
}

impl Sheet {
    pub fn open(file: String, bytes: Vec<u8>, options: &Options, notes: &mut Vec<String>) -> Result<Self> {
        let text = text::decode(&file, bytes, notes)?;
        let delimiter = options.delimiter.map(|mark| mark as u8).or_else(|| find_delimiter(&text)).unwrap_or(b',');
        let sample: Vec<_> = Records::new(&text, delimiter).take(SAMPLE_ROWS).collect();
        let width = usual_width(&sample);
        let (header, first) = find_start(&sample, width, options.header);
        let Some(first_row) = sample.get(first).map(|record| record.row) else {
            return Err(invalid(format!("{file} has a header but no rows of data. Export the data again.")));
        };
        for (_, record) in sample[..first].iter().enumerate().filter(|(at, _)| Some(*at) != header) {
            let start = quote(record.filled().next().unwrap_or_default());
            notes.push(format!("{file}: row {} ({start}) is not part of the table, and is skipped.", record.row));
        }
        if header.is_none() {
            notes.push(format!("{file} has no header, so its columns go by position."));
        }

        let header: Vec<String> = header.iter().flat_map(|&at| &sample[at].cells).map(|it| it.to_string()).collect();
        let named = !header.is_empty();
        let unnamed = usize::from(header.len() + 1 == width && has_row_numbers(&sample[first..]));
        let name = |column: usize| {
            // NumPy starts a header with "# ".
            let name =
                header.get(column.wrapping_sub(unnamed)).map(|name| tidy(name.strip_prefix("# ").unwrap_or(name)));
            name.filter(|name| !name.is_empty()).unwrap_or_else(|| default_name(column))
        };
        // A delimiter at the end of each row adds no column.
        let used = |record: &Record| record.cells.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let limit = if named { unnamed + header.len() } else { width };
        let in_header = header.iter().rposition(|cell| !cell.is_empty()).map_or(0, |last| last + 1);
        let width = sample[first..].iter().map(used).max().unwrap_or_default().max(in_header).min(limit);
        let columns: Vec<String> = (0..width).map(name).collect();
        if columns.is_empty() {
            return Err(invalid(format!("{file} has no table in it. Export the data again.")));
        }
        let mut seen = BTreeMap::new();
        for (at, name) in columns.iter().enumerate() {
            if let Some(earlier) = seen.insert(name_key(name), at) {
                let (name, first, second) = (quote(name), earlier + 1, at + 1);
                return Err(ambiguous(format!(
                    "{file}: columns {first} and {second} are both named {name}. Rename one."
                )));
            }
        }
        Ok(Self { file, columns, named, delimiter, text, first_row, header, totals: BTreeSet::new() })
    }

    /// One without rows, to name the places of cells that come from elsewhere.
    pub fn blank(file: String, columns: Vec<String>) -> Self {
        let text = String::new();
        Self {
            file,
            columns,
            named: true,
            delimiter: b',',
            text,
            first_row: 0,
            header: Vec::new(),
            totals: BTreeSet::new(),
        }
    }

    pub fn skip_totals(&mut self, rows: Vec<usize>) {
        self.totals.extend(rows);
    }

    pub fn has_totals(&self) -> bool {
        !self.totals.is_empty()
    }

    /// Each has a cell for every column. A header that comes again, as in files that were joined, is skipped.
    pub fn rows(&self) -> impl Iterator<Item = Result<Record<'_>>> {
        Records::new(&self.text, self.delimiter)
            .filter(|record| record.row >= self.first_row && record.cells != self.header)
            .filter(|record| !self.totals.contains(&record.row))
            .map(|record| self.check(&record).map(|()| record))
    }

    fn check(&self, record: &Record) -> Result<()> {
        let (width, cells) = (self.columns.len(), record.cells.len());
        if let Some(column) = record.open_quote {
            let place = self.place(record.row, column.min(width - 1));
            return Err(invalid(format!("{place}: a quote opens here and is not closed. Close or remove it.")));
        }
        if let Some((column, lines)) = self.swallowed_rows(record) {
            return Err(invalid(format!(
                "{}: a quote opens here and closes {} lines further down, which joins rows into one. Remove both \
                 quotes, or write each as \"\"\"\".",
                self.place(record.row, column),
                lines - 1
            )));
        }
        let (column, remedy) = match record.cells.get(width..) {
            Some(extra) if extra.iter().all(|cell| cell.is_empty()) => return Ok(()),
            Some(_) => (
                width - 1,
                "Remove the extra cells, or put quotes around any that hold the delimiter, as a decimal comma may",
            ),
            None => (cells, "Complete or remove the row"),
        };
        let place = self.place(record.row, column);
        Err(invalid(format!("{place}: the row has {cells} cells, but the table has {width} columns. {remedy}.")))
    }

    /// The column of a stray quote and the lines that it joins, if each of those lines is a row like the first.
    fn swallowed_rows(&self, record: &Record) -> Option<(usize, usize)> {
        let lines = record.lines?.split(['\n', '\r']).filter(|line| !line.trim().is_empty());
        let rows: Vec<Record> = lines.filter_map(|line| Records::new(line, self.delimiter).next()).collect();
        let first = rows.first()?;
        let numbers: Vec<usize> = (0..first.cells.len()).filter(|&column| is_number(first.cell(column))).collect();
        let is_like_first = |row: &Record| {
            let has_its_numbers =
                numbers.iter().all(|&column| is_number(row.cell(column)) || is_missing(row.cell(column)));
            row.cells.len() == record.cells.len() && has_its_numbers
        };
        let are_rows = rows.len() > 1 && record.cells.len() > 1 && rows.iter().all(is_like_first);
        Some((first.open_quote?.min(self.columns.len() - 1), rows.len())).filter(|_| are_rows)
    }

    pub fn place(&self, row: usize, column: usize) -> String {
        match &self.columns[column] {
            name if self.text.is_empty() => format!("{} in row {row}", quote(name)),
            name if *name == default_name(column) => format!("{}, row {row}, {name}", self.file),
            name => format!("{}, row {row}, column {} ({})", self.file, column + 1, quote(name)),
        }
    }
}

/// R writes them with no cell in the header.
fn has_row_numbers(records: &[Record]) -> bool {
    records.len() > 2 && records.iter().zip(1..).all(|(record, row)| digits(record.cell(0)) == Some(f64::from(row)))
}

fn usual_width(records: &[Record]) -> usize {
    let mut counts = BTreeMap::new();
    records.iter().for_each(|record| *counts.entry(record.cells.len()).or_insert(0) += 1);
    counts.into_iter().max_by_key(|&(_, count)| count).map_or(0, |(width, _)| width)
}

/// The delimiter that gives the most rows of one width, and among those the most numbers.
fn find_delimiter(text: &str) -> Option<u8> {
    let score = |delimiter: u8| {
        let records: Vec<_> = Records::new(text, delimiter).take(SAMPLE_ROWS).collect();
        let width = usual_width(&records);
        let rows = records.iter().filter(|record| width > 1 && record.cells.len() == width);
        rows.map(|record| 100 + 100 * record.filled().filter(|cell| is_number(cell)).count() / width).sum::<usize>()
    };
    let best =
        |marks: &[u8]| marks.iter().map(|&mark| (score(mark), mark)).max_by_key(|pair| pair.0).filter(|it| it.0 > 0);
    best(b",|;\t").or_else(|| best(b" ")).map(|(_, mark)| mark)
}

/// The positions in `sample` of the header and of the first row of data.
fn find_start(sample: &[Record], width: usize, has_header: Option<bool>) -> (Option<usize>, usize) {
    // A row of dashes is no header and no data: it stands where units would.
    let is_full = |record: &Record| record.filled().count() * 2 > width && !record.filled().all(is_missing);
    let first_full = sample.iter().position(is_full).unwrap_or_default();
    if has_header == Some(false) {
        return (None, first_full);
    }
    let is_data = |at: usize| {
        let (record, below) = (&sample[at], &sample[at + 1..]);
        let numbers = record.filled().filter(|cell| is_number(cell)).count();
        let recurs = |(column, cell): (usize, &str)| {
            let repeats = |other: &Record| other.cell(column) == cell && other.cells != record.cells;
            !cell.is_empty() && !is_number(cell) && below.iter().any(repeats)
        };
        let has_category = record.cells.iter().map(|cell| &**cell).enumerate().any(recurs);
        if at == first_full && (has_header == Some(true) || (!has_category && names_columns(record, below))) {
            return false;
        }
        numbers == record.filled().count() || (is_full(record) && (numbers > 0 || has_category))
    };
    let first = (0..sample.len()).find(|&at| is_data(at)).unwrap_or(sample.len().min(first_full + 1));
    // Of group names, column names and units, the column names are the ones that all differ.
    let header = (0..first).rev().filter(|&at| is_full(&sample[at])).max_by_key(|&at| {
        let record = &sample[at];
        (record.filled().collect::<BTreeSet<_>>().len(), record.filled().any(|cell| label_rank(cell).is_some()))
    });
    // One row of units may follow the header. More than that is left to be reported as bad data.
    (header, header.map_or(first, |header| first.min(header + 2)))
}

/// Whether a row with numbers in it is a header all the same: "2023,2024,label", or pandas's "0,1,2,3".
fn names_columns(record: &Record, below: &[Record]) -> bool {
    let numbers: Vec<_> = record.filled().filter(|cell| is_number(cell)).map(digits).collect();
    let counts_up = matches!(numbers.first(), Some(Some(0.0 | 1.0)))
        && numbers.windows(2).all(|pair| pair[0].map(|number| number + 1.0) == pair[1]);
    let has_fractions =
        below.iter().take(4).flat_map(Record::filled).any(|it| it.contains(['.', ',']) && is_number(it));
    let is_label_name = |cell: &str| cell.len() > 1 && label_rank(cell) == Some(0);
    record.filled().any(is_label_name) || (counts_up && numbers.len() >= if has_fractions { 3 } else { 8 })
}
