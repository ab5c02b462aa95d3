//! Cuts text into rows of cells.
//!
//! The csv crate is not used because it lets an unclosed quote swallow the rest of a file, misses a quote that follows
//! a space, and does not count the blank rows that a spreadsheet's row numbers include.

use std::borrow::Cow;

#[derive(Clone, Debug, Default)]
pub struct Record<'a> {
    /// As a spreadsheet numbers it.
    pub row: usize,
    /// Trimmed and unquoted.
    pub cells: Vec<Cow<'a, str>>,
    /// The first cell that opens a quote and does not close it.
    pub open_quote: Option<usize>,
    /// The row as the file has it, if a quoted cell takes it over several lines.
    pub lines: Option<&'a str>,
}

impl Record<'_> {
    pub fn filled(&self) -> impl Iterator<Item = &str> {
        self.cells.iter().map(|cell| &**cell).filter(|cell| !cell.is_empty())
    }

    pub fn cell(&self, column: usize) -> &str {
        self.cells.get(column).map_or("", |cell| cell)
    }
}

/// Skips blank rows, one-cell `#` comments and Markdown fences.
pub struct Records<'a> {
    rest: &'a str,
    delimiter: u8,
    row: usize,
    width: usize,
}

impl<'a> Records<'a> {
    pub fn new(text: &'a str, delimiter: u8) -> Self {
        Self { rest: text, delimiter, row: 0, width: 0 }
    }

    fn ends_cell(&self, byte: u8) -> bool {
        byte == self.delimiter || byte == b'\n' || byte == b'\r'
    }

    /// The inside of the quoted cell that `rest` starts with, and what follows it.
    fn quoted(&self) -> Option<(Cow<'a, str>, &'a str)> {
        let inside = &self.rest[1..];
        let mut end = inside.find('"')?;
        while inside[end + 1..].starts_with('"') {
            end += 2 + inside[end + 2..].find('"')?;
        }
        let after = &inside[end + 1..];
        let after = if self.delimiter == b' ' { after } else { after.trim_start_matches(' ') };
        let cell = inside[..end].trim();
        let cell = if cell.contains('"') { Cow::Owned(cell.replace("\"\"", "\"")) } else { Cow::Borrowed(cell) };
        after.bytes().next().is_none_or(|byte| self.ends_cell(byte)).then_some((cell, after))
    }

    fn record(&mut self) -> Record<'a> {
        self.row += 1;
        let mut record = Record { row: self.row, cells: Vec::with_capacity(self.width), ..Record::default() };
        let start = self.rest;
        let mut spans_lines = false;
        loop {
            self.rest = self.rest.trim_start_matches(' ');
            let opens = self.rest.starts_with('"');
            let (cell, after) = opens.then(|| self.quoted()).flatten().unwrap_or_else(|| {
                let end = self.rest.bytes().position(|byte| self.ends_cell(byte)).unwrap_or(self.rest.len());
                let (cell, after) = self.rest.split_at(end);
                if opens && cell.matches('"').count() % 2 == 1 {
                    record.open_quote.get_or_insert(record.cells.len());
                }
                (Cow::Borrowed(cell.trim()), after)
            });
            spans_lines |= opens && self.rest[..self.rest.len() - after.len()].contains(['\n', '\r']);
            record.cells.push(cell);
            self.rest = after.strip_prefix("\r\n").or(after.get(1..)).unwrap_or_default();
            if after.as_bytes().first() != Some(&self.delimiter) {
                self.width = record.cells.len();
                record.lines = spans_lines.then(|| &start[..start.len() - after.len()]);
                return record;
            }
        }
    }
}

impl<'a> Iterator for Records<'a> {
    type Item = Record<'a>;

    fn next(&mut self) -> Option<Record<'a>> {
        while !self.rest.is_empty() {
            let record = self.record();
            let is_remark = record.cells.len() == 1 && ["#", "```"].iter().any(|mark| record.cell(0).starts_with(mark));
            if !is_remark && record.filled().next().is_some() {
                return Some(record);
            }
        }
        None
    }
}
