//! Cuts the rows of a series into windows.

use weightroom_core::Result;
use weightroom_core::dataset::{Examples, Targets};

use super::profile::Table;
use super::time;
use crate::{invalid, sets};

/// Sorts `rows`, which has an item for each row of the table, by the column `time`.
pub fn in_time_order<T: Copy>(
    table: &Table,
    time: Option<usize>,
    rows: Vec<T>,
    notes: &mut Vec<String>,
) -> Result<Vec<T>> {
    let file = &table.sheet.file;
    let Some(column) = time else {
        notes.push(format!("{file} has no column of dates or times, so its first row is taken for the earliest."));
        return Ok(rows);
    };
    let name = table.names(&[column]);
    let moments = time::moments(table, column)?;
    let mut order: Vec<usize> = (0..rows.len()).collect();
    if moments.is_sorted() {
        notes.push(format!("{name} is the time, and is not given to the model."));
    } else if moments.iter().rev().is_sorted() {
        notes.push(format!("{file} has its latest row first by {name}, and is read from the bottom up."));
        order.reverse();
    } else {
        notes.push(format!("{file} is not in the order of {name}, and was sorted by it."));
        order.sort_by(|&first, &second| moments[first].total_cmp(&moments[second]));
    }
    let repeats = order.windows(2).filter(|pair| moments[pair[0]] == moments[pair[1]]).count();
    if repeats * 10 > rows.len() {
        notes.push(format!(
            "{file}: {repeats} rows have the same {name} as another. If it holds several series, give each a file."
        ));
    }
    Ok(order.into_iter().map(|row| rows[row]).collect())
}

/// Each run of `length` steps that has no dropped row in it. A step is a row's place among those that were kept.
pub fn runs(steps: &[Option<usize>], length: usize) -> impl Iterator<Item = Vec<usize>> {
    steps.windows(length).filter_map(|run| run.iter().copied().collect())
}

/// An example for each run of `window` rows, with the targets of the row after it.
pub fn windows(file: &str, rows: &Examples, steps: &[Option<usize>], window: usize) -> Result<Examples> {
    let mut past = Vec::new();
    let mut next = Vec::new();
    for run in runs(steps, window + 1) {
        past.extend(&run[..window]);
        next.push(run[window]);
    }
    if next.is_empty() {
        return Err(invalid(format!(
            "{file} has no {} rows together without a missing value, which a window and the row after it need. Give more \
             rows, or a shorter window (window).",
            window + 1
        )));
    }
    let inputs_alone =
        Examples { inputs: rows.inputs.clone(), targets: Targets::Values(Vec::new()), count: rows.count };
    let Examples { inputs, .. } = sets::select(&inputs_alone, &past);
    let Examples { targets, .. } = sets::select(rows, &next);
    Ok(Examples { inputs, targets, count: next.len() })
}
