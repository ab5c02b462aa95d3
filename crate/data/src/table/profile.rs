//! A first pass over a table, to learn what each column holds and which decimal mark it uses.

use weightroom_core::Result;

use super::number::{digits, is_missing, parse};
use super::sheet::Sheet;
use crate::ambiguous;
use crate::text::quote;

#[derive(Clone, Debug, Default)]
pub struct Profile {
    pub numbers: usize,
    /// Cells that are neither numbers nor missing.
    pub texts: usize,
    pub has_fractions: bool,
    /// Numbers that a pixel's byte cannot hold.
    pub non_bytes: usize,
    /// Of the numbers and zero.
    pub min: f64,
    pub max: f64,
    /// Numbers that are one more than the one above.
    pub increments: usize,
    last: f64,
    /// Cells that are numbers only with a decimal point, and only with a decimal comma.
    votes: [usize; 2],
    /// The first cell such as 1,234, with its row.
    doubt: Option<(usize, String)>,
}

impl Profile {
    pub fn is_numeric(&self) -> bool {
        self.numbers > 0 && self.numbers >= self.texts
    }

    fn add(&mut self, row: usize, cell: &str) {
        let value = match digits(cell) {
            Some(value) => value,
            None => match (parse(cell, '.'), self.parse_with_comma(cell)) {
                (None, None) => return self.texts += usize::from(!is_missing(cell)),
                (Some(point), Some(comma)) => {
                    if point != comma {
                        self.doubt.get_or_insert_with(|| (row, cell.into()));
                    }
                    point
                }
                (point, comma) => {
                    self.votes[usize::from(point.is_none())] += 1;
                    point.or(comma).unwrap_or_default()
                }
            },
        };
        self.increments += usize::from(self.numbers > 0 && value == self.last + 1.0);
        self.numbers += 1;
        self.non_bytes += usize::from(f64::from(value as u8) != value);
        self.has_fractions |= value.fract() != 0.0;
        (self.min, self.max, self.last) = (self.min.min(value), self.max.max(value), value);
    }

    /// Spares a long column of plain decimals the slow second reading.
    fn parse_with_comma(&self, cell: &str) -> Option<f64> {
        if self.votes[0] > 100 && !cell.contains(',') { None } else { parse(cell, ',') }
    }
}

pub fn profile(sheet: &Sheet) -> Result<Vec<Profile>> {
    let mut profiles = vec![Profile::default(); sheet.columns.len()];
    for record in sheet.rows() {
        let record = record?;
        profiles.iter_mut().zip(&record.cells).for_each(|(profile, cell)| profile.add(record.row, cell));
    }
    Ok(profiles)
}

/// The mark that the column's own cells call for, else the one that the rest of the file does.
pub fn decimal_mark(sheet: &Sheet, profiles: &[Profile], column: usize) -> Result<char> {
    let Profile { votes: [points, commas], doubt, .. } = &profiles[column];
    let Some((row, cell)) = doubt.as_ref().filter(|_| points + commas == 0) else {
        return Ok(if commas > points { ',' } else { '.' });
    };
    let elsewhere = [0, 1].map(|mark| profiles.iter().any(|other| other.is_numeric() && other.votes[mark] > 0));
    match elsewhere {
        [true, false] => Ok('.'),
        [false, true] => Ok(','),
        // Only semicolons hint at a place where a point groups thousands.
        _ if !cell.contains(',') && sheet.delimiter != b';' => Ok('.'),
        _ => {
            let [point, comma] = ['.', ','].map(|mark| parse(cell, mark).unwrap_or_default());
            Err(ambiguous(format!(
                "{}: {} is {point} with a decimal point, but {comma} with a decimal comma, and the rest of the file \
                 does not settle it. Choose the decimal mark (decimal).",
                sheet.place(*row, column),
                quote(cell)
            )))
        }
    }
}
