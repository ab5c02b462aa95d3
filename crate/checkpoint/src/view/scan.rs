//! Passes over whole tensors: reading, statistics and checking.

use serde::Serialize;
use weightroom_core::{Error, Result};
use weightroom_values::{Histogram, Tally, decode};

use crate::bytes::gather::unravel;
use crate::bytes::{Data, Files, strings};
use crate::errors::{FETCH_AGAIN, invalid};
use crate::index::{Index, Problem, Variable};
use crate::{DType, limits, text};

type Visit<'a> = dyn FnMut(u64, &[u8]) -> Result<()> + 'a;

/// Over the finite values; null for strings, complex numbers, and tensors with no finite value.
#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Stats {
    pub min: Option<f64>,
    pub max: Option<f64>,
    pub mean: Option<f64>,
    pub std: Option<f64>,
    pub nan: u64,
    pub inf: u64,
    pub count: u64,
    pub zeros: u64,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "types", ts(optional))]
    pub first_nan: Option<Vec<u64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "types", ts(optional))]
    pub first_inf: Option<Vec<u64>>,
    /// Equal bins that span `start` to `end`.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "types", ts(optional, type = "{ start: number; end: number; counts: number[] }"))]
    pub histogram: Option<Histogram>,
    /// `bad`, given only with `allowDamaged`: the bytes are damaged and these figures with them. Show `problem`.
    #[cfg_attr(feature = "types", ts(type = r#""ok" | "bad" | "none""#))]
    pub checksum: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "types", ts(optional))]
    pub problem: Option<Problem>,
}

pub(super) fn checksum_failure(variable: &Variable) -> Error {
    let message = format!(
        "{} fails its checksum: the file is damaged, so these values cannot be trusted. {FETCH_AGAIN}",
        variable.name
    );
    Error::new("checksum", message)
}

/// How much more is read to complete a checksum that covers several variables, as a storage's or a .keras file's.
fn usual_budget(files: &Files) -> u64 {
    files.expected().saturating_mul(4).max(64 << 20)
}

/// Whether the checksum holds, if there is one.
pub(super) fn scan(
    files: &Files,
    variable: &Variable,
    data: &Data,
    budget: u64,
    visit: &mut Visit,
) -> Result<Option<bool>> {
    variable.damage().map_or(Ok(()), Err)?;
    files.scan(data, visit).and_then(|()| files.intact(data, budget)).map_err(|error| variable.explain(error))
}

/// Hands over all of `data`, which is some form of `variable`, and then fails if its checksum did.
pub fn scan_checked(files: &Files, variable: &Variable, data: &Data, visit: &mut Visit) -> Result<()> {
    match scan(files, variable, data, usual_budget(files), visit)? {
        Some(false) => Err(checksum_failure(variable)),
        _ => Ok(()),
    }
}

pub fn strings_checked(files: &Files, variable: &Variable) -> Result<Vec<Vec<u8>>> {
    let strings = strings::read(files, &variable.data, variable.count()).map_err(|error| variable.explain(error))?;
    if strings.intact == Some(false) { Err(checksum_failure(variable)) } else { Ok(strings.items) }
}

pub fn read(files: &Files, index: &Index, name: &str, visit: &mut Visit) -> Result<()> {
    read_many(files, index, &[name], &mut |_, offset, chunk| visit(offset, chunk))
}

/// Takes the position of a variable among those that were asked for, and then what [`Visit`] does.
type VisitEach<'a> = dyn FnMut(usize, u64, &[u8]) -> Result<()> + 'a;

/// Reading them one by one would verify a checksum that they share, and inflate their archive, once for each.
pub fn read_many(files: &Files, index: &Index, names: &[&str], visit: &mut VisitEach) -> Result<()> {
    let variables: Vec<&Variable> = names.iter().map(|name| readable(index, name)).collect::<Result<_>>()?;
    files.expect(variables.iter().map(|variable| variable.data.size()).sum());
    for (position, variable) in variables.into_iter().enumerate() {
        scan_checked(files, variable, &variable.data, &mut |offset, chunk| visit(position, offset, chunk))?;
    }
    Ok(())
}

fn readable<'a>(index: &'a Index, name: &str) -> Result<&'a Variable> {
    let variable = index.get(name)?;
    if variable.dtype == DType::String {
        return Err(invalid(format!("{name} holds strings. Use readStrings.")));
    } else if variable.data.size() > limits::READ_BYTES {
        let size = text::size(variable.data.size());
        return Err(Error::new(
            "limit",
            format!("{name} is {size}, too large for one array. Use stats, grid or export."),
        ));
    }
    Ok(variable)
}

pub fn read_strings(files: &Files, index: &Index, name: &str) -> Result<Vec<Vec<u8>>> {
    match index.get(name)? {
        variable if variable.dtype == DType::String => strings_checked(files, variable),
        variable => Err(invalid(format!("{name} holds {} values, not strings. Use read.", variable.dtype))),
    }
}

/// Tallies the values where they are numbers, and in any case reads them for their checksum.
fn tally(
    files: &Files,
    variable: &Variable,
    budget: u64,
    add: fn(&mut Tally, &mut [f64]),
) -> Result<(Tally, Option<bool>)> {
    let mut tally = Tally::default();
    let intact = match variable.elements() {
        Ok((dtype, data)) => scan(files, variable, &data, budget, &mut |_, chunk| {
            decode::blocks(dtype, chunk, &mut |block| add(&mut tally, block));
            Ok(())
        })?,
        Err(_) if variable.dtype == DType::String => {
            strings::read(files, &variable.data, variable.count()).map_err(|error| variable.explain(error))?.intact
        }
        Err(_) => scan(files, variable, &variable.data, budget, &mut |_, _| Ok(()))?,
    };
    Ok((tally, intact))
}

fn scanned_size(variable: &Variable) -> u64 {
    variable.elements().map_or(variable.data.size(), |(_, data)| data.size())
}

/// A failed checksum is an error unless `allow_damaged`.
pub fn stats(files: &Files, index: &Index, name: &str, allow_damaged: bool) -> Result<Stats> {
    let variable = index.get(name)?;
    if let (DType::Opaque(_), Err(error)) = (variable.dtype, variable.elements()) {
        return Err(error);
    }
    files.expect(scanned_size(variable));
    let (mut tally, intact) = tally(files, variable, usual_budget(files), Tally::add)?;
    let failure = (intact == Some(false)).then(|| checksum_failure(variable));
    failure.clone().filter(|_| !allow_damaged).map_or(Ok(()), Err)?;
    let moments = tally.take_moments().filter(|_| !variable.dtype.is_complex());
    Ok(Stats {
        min: moments.as_ref().map(|moments| moments.min),
        max: moments.as_ref().map(|moments| moments.max),
        mean: moments.as_ref().map(|moments| moments.mean),
        std: moments.as_ref().map(|moments| moments.std),
        histogram: moments.map(|moments| moments.histogram),
        nan: tally.nan,
        inf: tally.inf,
        count: variable.count(),
        zeros: tally.zeros,
        first_nan: tally.first_nan.map(|position| unravel(position, &variable.shape)),
        first_inf: tally.first_inf.map(|position| unravel(position, &variable.shape)),
        checksum: intact.map_or("none", |holds| if holds { "ok" } else { "bad" }),
        problem: failure.map(|failure| index.problem_with(variable, failure)),
    })
}

/// What was found on opening, and the files that have changed since.
pub(super) fn problems_of_files(files: &Files, index: &Index) -> Vec<Problem> {
    let mut problems = index.problems.clone();
    for file in &index.files {
        problems.extend(files.confirm(file.id).err().map(|error| Problem::new(&file.path, error)));
    }
    problems
}

/// Everything that is wrong, with what was found on opening first.
pub fn verify(files: &Files, index: &Index) -> Vec<Problem> {
    let mut problems = problems_of_files(files, index);
    files.expect(index.variables.iter().map(scanned_size).fold(0, u64::saturating_add));
    for variable in &index.variables {
        let error = match tally(files, variable, u64::MAX, Tally::add_specials) {
            Err(error) if error.code == "file-changed" => {
                if problems.iter().all(|problem| problem.code != error.code) {
                    problems.push(index.problem_with(variable, error));
                }
                break;
            }
            Err(error) => Some(error),
            Ok((_, Some(false))) => Some(checksum_failure(variable)),
            Ok((tally, _)) => not_finite(variable, &tally),
        };
        problems.extend(error.map(|error| index.problem_with(variable, error)));
    }
    problems
}

fn not_finite(variable: &Variable, tally: &Tally) -> Option<Error> {
    let kinds = [(tally.nan, tally.first_nan, "NaN"), (tally.inf, tally.first_inf, "infinite value")];
    let found = kinds.into_iter().filter_map(|(count, first, noun)| {
        Some(format!(
            "{} (the first at [{}])",
            text::counted(count, noun),
            text::joined(unravel(first?, &variable.shape), ", ")
        ))
    });
    let found = Some(text::joined(found, " and ")).filter(|found| !found.is_empty())?;
    let advice =
        "Unless that is intended, as in a mask, training diverged or a cast overflowed: try an earlier checkpoint.";
    Some(Error::new("not-finite", format!("{} has {found}. {advice}", variable.name)))
}
