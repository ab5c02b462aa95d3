//! How two checkpoints differ, variable by variable.

use serde::Serialize;
use weightroom_core::Result;
use weightroom_values::Distance;

use super::scan::{scan_checked, strings_checked};
use crate::bytes::Files;
use crate::index::{Index, Variable};
use crate::{DType, text};

#[derive(Debug, Default, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Difference {
    pub name: String,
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
        let mut row =
            Difference { name, a: Some(left.signature()), b: right.map(Variable::signature), ..Default::default() };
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
    let ((left_type, left), (right_type, right), numeric) = match (a.elements(), b.elements()) {
        (Ok(left), Ok(right)) if a.dtype.is_complex() == b.dtype.is_complex() => (left, right, true),
        _ if a.dtype == b.dtype && a.data.size() == b.data.size() => (bytes_only(a), bytes_only(b), false),
        _ => return Ok(false),
    };
    b.damage().map_or(Ok(()), Err)?;
    let mut distance = Distance::default();
    let widths = [left_type.width(), right_type.width()];
    scan_checked(files, a, &left, &mut |offset, chunk| {
        for (number, chunk) in (0..).zip(chunk.chunks(widths[0] << 20)) {
            let first = offset / widths[0] as u64 + (number << 20);
            let other = files.bytes(&right, first * widths[1] as u64, (chunk.len() / widths[0] * widths[1]) as u64)?;

            distance.add([left_type, right_type], [chunk, &other]);
        }
        Ok(())
    })?;
    if numeric {
        row.max_abs_diff = Some(distance.largest);
        row.relative_diff = distance.relative();
    }
    row.note = match () {
        () if files.intact(&right, 0)? == Some(false) => {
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
