//! Finds the column that says when each row of a series happened, and puts the rows in that order.

use weightroom_core::Result;

use super::number::parse;
use super::profile::Table;
use crate::ambiguous;
use crate::text::{quote, words};

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
/// Names of a column of numbers that can be the time.
const TIME_WORDS: [&str; 12] =
    ["time", "timestamp", "date", "datetime", "t", "step", "year", "month", "week", "day", "hour", "period"];
const SECONDS_A_DAY: f64 = 86_400.0;

/// How to read a column of times.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Format {
    Number,
    YearFirst,
    DayFirst,
    MonthFirst,
}

const DATE_FORMATS: [Format; 3] = [Format::YearFirst, Format::DayFirst, Format::MonthFirst];

/// From 1 to 12, for an English month's name or its first three letters or more.
pub fn month(word: &str) -> Option<u32> {
    let word = word.to_ascii_lowercase();
    MONTHS.iter().zip(1..).find(|(name, _)| word.len() >= 3 && name.starts_with(&word)).map(|(_, number)| number)
}

/// The first column of dates, or of numbers that are named like a time and go one way. It is none of `taken`.
pub fn find_column(table: &Table, taken: &[usize]) -> Option<usize> {
    let is_time = |&column: &usize| {
        let times =
            |format| table.sample().map(|record| moment(record.cell(column), format)).collect::<Option<Vec<_>>>();
        if table.profiles[column].texts > 0 {
            let dates = table.sample().filter(|record| is_date(record.cell(column))).count();
            return dates * 2 > table.sample().count();
        }
        let is_named_so = words(&table.sheet.columns[column]).iter().any(|word| TIME_WORDS.contains(&word.as_str()));
        let is_stamp = words(&table.sheet.columns[column]).iter().any(|word| ["timestamp", "date"].contains(&&**word));
        let varies = table.profiles[column].min < table.profiles[column].max;
        is_named_so && varies && times(Format::Number).is_some_and(|times| is_stamp || goes_one_way(&times))
    };
    let columns = table.profiles.len();
    (0..columns).filter(|column| columns > 1 && !taken.contains(column)).find(is_time)
}

fn is_date(cell: &str) -> bool {
    DATE_FORMATS.iter().any(|&format| moment(cell, format).is_some())
}

fn goes_one_way(times: &[f64]) -> bool {
    times.is_sorted() || times.iter().rev().is_sorted()
}

/// A number for each row that grows with its time.
pub fn moments(table: &Table, column: usize) -> Result<Vec<f64>> {
    let formats = if table.profiles[column].texts > 0 { &DATE_FORMATS[..] } else { &[Format::Number] };
    let read = |&format: &Format| table.records().map(|record| moment(record.cell(column), format)).collect();
    let mut readings: Vec<Vec<f64>> = formats.iter().filter_map(read).collect();
    readings.dedup();
    if let Some(position) = readings.iter().position(|times| goes_one_way(times) || readings.len() == 1) {
        return Ok(readings.swap_remove(position));
    }
    let is_unread = |cell: &str| formats.iter().all(|&format| moment(cell, format).is_none());
    let fault = match table.records().find(|record| is_unread(record.cell(column))) {
        Some(record) => {
            format!("{}: {} is not a date", table.sheet.place(record.row, column), quote(record.cell(column)))
        }
        None => format!(
            "{}: the dates in {} do not say whether the day or the month comes first",
            table.sheet.file,
            table.names(&[column])
        ),
    };
    Err(ambiguous(format!(
        "{fault}, so the rows cannot be put in order. Write dates as 2024-01-31, or sort the rows by time and leave \
         the column out (ignore)."
    )))
}

fn moment(cell: &str, format: Format) -> Option<f64> {
    if format == Format::Number {
        return parse(cell, '.').or_else(|| parse(cell, ','));
    }
    let letters = || cell.split(|letter: char| !letter.is_ascii_alphabetic());
    let runs: Vec<&str> = cell.split(|letter: char| !letter.is_ascii_digit()).filter(|run| !run.is_empty()).collect();
    let named_month = letters().find_map(month);
    let date_runs = runs.len().min(if named_month.is_some() { 2 } else { 3 });
    let (date, clock) = runs.split_at(date_runs);
    let is_year = |run: &str| run.len() == 4;
    let (year, month, day) = match (format, named_month, date) {
        (Format::YearFirst, Some(_), &[year]) if is_year(year) => (year, None, "1"),
        (Format::YearFirst, Some(_), &[year, day]) if is_year(year) => (year, None, day),
        (Format::YearFirst, None, &[year, month]) if is_year(year) && cell.contains(['-', '/']) => {
            (year, Some(month), "1")
        }
        (Format::YearFirst, None, &[year, month, day]) if is_year(year) => (year, Some(month), day),
        (Format::DayFirst, Some(_), &[day, year]) => (year, None, day),
        (Format::DayFirst, None, &[month, year]) if is_year(year) && cell.contains(['-', '/']) => {
            (year, Some(month), "1")
        }
        (Format::DayFirst, None, &[day, month, year]) | (Format::MonthFirst, None, &[month, day, year]) => {
            (year, Some(month), day)
        }
        _ => return None,
    };
    let month = named_month.or_else(|| month?.parse().ok()).filter(|month| (1..=12).contains(month))?;
    let day = day.parse::<u32>().ok().filter(|day| (1..=31).contains(day))?;
    // As POSIX reads a year of two digits.
    let year = match (year.len(), year.parse::<u32>().ok()?) {
        (2, year @ ..69) => 2000 + year,
        (2, year) => 1900 + year,
        (4, year) => year,
        _ => return None,
    };
    let is_clock_alone = clock.is_empty() && cell.contains(':');
    let says = |word: &str| letters().any(|run| run.eq_ignore_ascii_case(word));
    let part = |index: usize| clock.get(index).and_then(|run| run.parse::<f64>().ok()).unwrap_or_default();
    let hour = match (says("am"), says("pm")) {
        (false, false) => part(0),
        (_, is_afternoon) => part(0) % 12.0 + if is_afternoon { 12.0 } else { 0.0 },
    };
    // Only the order matters, so every month can have 31 days.
    let days = f64::from((year * 12 + month) * 31 + day);
    (!is_clock_alone).then_some(days * SECONDS_A_DAY + hour * 3600.0 + part(1) * 60.0 + part(2))
}
