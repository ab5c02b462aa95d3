//! How two checkpoints differ, variable by variable.

use serde::Serialize;
use weightroom_core::Result;
use weightroom_values::Distance;

use super::scan::{scan_checked, strings_checked};
use crate::bytes::{Data, Files};
use crate::index::{Index, Role, Variable};
use crate::{DType, text};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Difference {
    pub name: String,
    pub role: Role,
    #[cfg_attr(feature = "types", ts(type = r#""same" | "changed" | "shape" | "only-a" | "only-b""#))]
    pub status: &'static str,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub max_abs_diff: Option<f64>,
    /// The norm of the difference over the larger of the two norms.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub relative_diff: Option<f64>,
    /// "f32 4x5" on each side that has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub a: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub b: Option<String>,
    /// Such as "3 values are NaN on one side only", a failed checksum, or why it could not be read.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
}

const ORDER: [&str; 5] = ["changed", "shape", "only-a", "only-b", "same"];

/// The largest change first. Fails only if a file has changed; any other trouble is noted on its row.
pub fn compare(files: &Files, a: &Index, b: &Index) -> Result<Vec<Difference>> {
    let (in_a, in_b) = (a.positions(), b.positions());
    let other = |variable: &Variable| in_b.get(variable.name.as_str()).map(|&at| &b.variables[at]);
    let compared =
        a.variables.iter().filter(|variable| other(variable).is_some_and(|other| other.shape == variable.shape));
    files.expect(compared.map(|variable| variable.data.size()).fold(0, u64::saturating_add));
    let mut rows = Vec::new();
    for left in &a.variables {
        let (name, right) = (left.name.clone(), other(left));
        let mut row = Difference {
            name,
            role: left.role(),
            a: Some(left.signature()),
            b: right.map(Variable::signature),
            ..Default::default()
        };
        row.status = match right.map(|right| (right.shape == left.shape).then(|| measure(files, left, right, &mut row)))
        {
            None => "only-a",
            Some(None) => "shape",
            Some(Some(Ok(same))) => {
                if same {
                    "same"
                } else {
                    "changed"
                }
            }
            Some(Some(Err(error))) if error.code == "file-changed" => return Err(error),
            Some(Some(Err(error))) => {
                row.note = Some(error.message);
                "changed"
            }
        };
        rows.push(row);
    }
    for right in b.variables.iter().filter(|variable| !in_a.contains_key(variable.name.as_str())) {
        rows.push(Difference {
            name: right.name.clone(),
            role: right.role(),
            status: "only-b",
            b: Some(right.signature()),
            ..Default::default()
        });
    }
    let rank = |row: &Difference| ORDER.iter().position(|status| *status == row.status);
    let change = |row: &Difference| row.max_abs_diff.unwrap_or(f64::INFINITY);
    text::sort(&mut rows, |a, b| {
        rank(a).cmp(&rank(b)).then(change(b).total_cmp(&change(a))).then_with(|| text::natural(&a.name, &b.name))
    });
    Ok(rows)
}

/// Whether the two, which have one shape, are the same type and bytes. Fills in how far apart they are.
fn measure(files: &Files, a: &Variable, b: &Variable, row: &mut Difference) -> Result<bool> {
    if a.dtype == DType::String && b.dtype == DType::String {
        return Ok(strings_checked(files, a)? == strings_checked(files, b)?);
    }
    let bytes_only = |variable: &Variable| (DType::U8, variable.data.clone());
    let (left, right, numeric) = match (a.elements(), b.elements()) {
        (Ok(left), Ok(right)) if a.dtype.is_complex() == b.dtype.is_complex() => (left, right, true),
        _ if a.dtype == b.dtype && a.data.size() == b.data.size() => (bytes_only(a), bytes_only(b), false),
        _ => return Ok(false),
    };
    let distance = distance(files, a, &left, b, &right)?;
    if numeric {
        row.max_abs_diff = Some(distance.largest);
        row.relative_diff = if distance.unlike > 0 { Some(f64::INFINITY) } else { distance.relative() };
    }
    row.note = match () {
        () if files.intact(&right.1, 0)? == Some(false) => {
            Some(format!("{} fails its checksum in the second checkpoint.", b.name))
        }
        () if distance.unlike > 0 => {
            Some(format!("NaN or infinite on one side only: {}.", text::counted(distance.unlike, "value")))
        }
        () if a.dtype != b.dtype && distance.largest == 0.0 => {
            Some("The values are equal; only the dtype differs.".into())
        }
        () => None,
    };
    Ok(a.dtype == b.dtype && !distance.bytes_differ)
}

/// Reads two variables of one shape side by side, each in the form given after it.
pub(super) fn distance(
    files: &Files,
    a: &Variable,
    (left_type, left): &(DType, Data),
    b: &Variable,
    (right_type, right): &(DType, Data),
) -> Result<Distance> {
    b.damage().map_or(Ok(()), Err)?;
    let mut distance = Distance::default();
    let widths = [left_type.width(), right_type.width()];
    scan_checked(files, a, left, &mut |offset, chunk| {
        for (number, chunk) in (0..).zip(chunk.chunks(widths[0] << 20)) {
            let first = offset / widths[0] as u64 + (number << 20);
            let other = files.bytes(right, first * widths[1] as u64, (chunk.len() / widths[0] * widths[1]) as u64)?;
            distance.add([*left_type, *right_type], [chunk, &other]);
        }
        Ok(())
    })?;
    Ok(distance)
}

/// What the names of two checkpoints start with, after which they agree.
#[derive(Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Prefixes {
    pub a: String,
    pub b: String,
    /// How many names match once `a` is renamed to `b`.
    pub matches: usize,
}

/// The change of prefix that lines up the most names, if it lines up more than agree already.
pub fn prefixes(a: &Index, b: &Index) -> Option<Prefixes> {
    /// Of the weights of `a`, this many are each tried against all of `b`.
    const PROBES: usize = 4;
    const MOST_CANDIDATES: usize = 64;
    let in_b = b.positions();
    let count = |from: &str, to: &str| {
        let renamed = a.variables.iter().filter_map(|it| Some(format!("{to}{}", it.name.strip_prefix(from)?)));
        renamed.filter(|name| in_b.contains_key(name.as_str())).count()
    };
    let weights: Vec<&Variable> = a.variables.iter().filter(|variable| variable.role() == Role::Weight).collect();
    let mut candidates: Vec<[&str; 2]> = Vec::new();
    for probe in weights.iter().step_by(weights.len() / PROBES + 1) {
        let alike = b.variables.iter().filter(|other| other.shape == probe.shape);
        let mut found: Vec<[&str; 2]> =
            alike.filter_map(|other| before_common_ending(&probe.name, &other.name)).collect();
        // The longer the common ending, the likelier that the two are one variable.
        text::sort(&mut found, |x, y| x[0].len().cmp(&y[0].len()));
        candidates.extend(found.into_iter().take(MOST_CANDIDATES / PROBES));
    }
    let scored = candidates.into_iter().rev().map(|[a, b]| Prefixes { a: a.into(), b: b.into(), matches: count(a, b) });
    scored.max_by_key(|found| found.matches).filter(|best| best.matches > count("", "").max(1))
}

/// What each name has before the longest run of whole parts that both end with.
fn before_common_ending<'a>(a: &'a str, b: &'a str) -> Option<[&'a str; 2]> {
    let parts = |name: &'a str| name.split_inclusive(['.', '/']).rev();
    let length: usize = parts(a).zip(parts(b)).take_while(|(a, b)| a == b).map(|(part, _)| part.len()).sum();
    (length > 0).then(|| [&a[..a.len() - length], &b[..b.len() - length]])
}
