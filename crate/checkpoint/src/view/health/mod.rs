//! One pass that checks the file and looks for signs of a damaged model. docs/health.md gives the rules.

mod scale;
mod units;
mod values;

use serde::Serialize;
use weightroom_core::Result;
use weightroom_values::decode;
use weightroom_values::profile::Profile;

use super::model::{self, Layouts};
use super::scan::{checksum_failure, problems_of_files, scan, strings_checked};
use crate::bytes::gather::unravel;
use crate::bytes::{Data, Files};
use crate::index::{Index, Problem, Role, Variable};
use crate::{DType, text};

const BINS: usize = 24;
/// A mask holds only zeros and one negative number, of at least this size.
const LEAST_MASK: f64 = 100.0;

/// The gravest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub enum FindingKind {
    NotFinite,
    NegativeVariance,
    Scale,
    Outlier,
    DeadUnits,
    DuplicateUnits,
    F16Range,
}

/// `damage` is hardly ever seen in a sound model. A `remark` is, now and then.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub enum Severity {
    Damage,
    Remark,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Finding {
    pub variable: String,
    pub kind: FindingKind,
    pub severity: Severity,
    /// What was found and where, why it matters, and what to try.
    pub message: String,
    /// Of the first element that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Vec<u64>>,
}

/// NaN and infinities count as zeros in `std`, `norm` and `histogram`.
#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Figures {
    pub name: String,
    pub std: f64,
    /// The Euclidean norm.
    pub norm: f64,
    /// The largest finite magnitude.
    pub largest: f64,
    pub largest_at: Vec<u64>,
    /// From 0 to 1.
    pub zero_share: f64,
    /// The median magnitude of the values that are not zero. Like `histogram`, it is of a sample of about 2,000.
    pub typical: f64,
    /// Equal bins from the sample's least value to its greatest.
    pub histogram: Vec<u32>,
    /// Those two values.
    pub range: [f64; 2],
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Examination {
    /// What is wrong with the files, as from `verify` but without NaN and infinities.
    pub problems: Vec<Problem>,
    /// The gravest first.
    pub findings: Vec<Finding>,
    /// For each variable of real numbers that could be read, in the model's order.
    pub figures: Vec<Figures>,
}

impl Finding {
    /// `message` follows the variable's name.
    fn new(variable: &Variable, kind: FindingKind, is_damage: bool, message: String) -> Self {
        Self {
            variable: variable.name.clone(),
            kind,
            severity: if is_damage { Severity::Damage } else { Severity::Remark },
            message: format!("{} {message}", variable.label()),
            index: None,
        }
    }

    fn at(self, variable: &Variable, position: u64) -> Self {
        Self { index: Some(unravel(position, &variable.shape)), ..self }
    }
}

/// "[3, 0, 1]".
fn place(variable: &Variable, position: u64) -> String {
    format!("[{}]", text::joined(unravel(position, &variable.shape), ", "))
}

/// To three digits.
pub(super) fn rounded(value: f64) -> String {
    let short = format!("{value:.2e}");
    format!("{:?}", short.parse().unwrap_or(value)).trim_end_matches(".0").into()
}

fn median(values: &[f64]) -> f64 {
    let order = text::order_by(values.len(), &|a, b| values[a].total_cmp(&values[b]));
    order.get(order.len() / 2).map_or(0.0, |&middle| values[middle])
}

/// Whether either of a variable's names has one of these in it.
fn mentions(variable: &Variable, words: &[&str]) -> bool {
    let names = format!("{} {}", variable.name, variable.label()).to_lowercase();
    words.iter().any(|word| names.contains(word))
}

/// Whether its values are learned real numbers, which is what most rules are about.
fn is_learned(variable: &Variable) -> bool {
    variable.role() == Role::Weight && (variable.dtype.is_float() || variable.meaning.quantisation.is_some())
}

/// Whether it is an attention mask or a table of positions, which files seldom tell from their weights.
fn is_fixed_table(index: &Index, variable: &Variable, figures: &Figures) -> bool {
    let is_mask = figures.range[1] == 0.0 && figures.typical == figures.largest && figures.largest >= LEAST_MASK;
    // Exporters work such tables out in advance, and give them an axis for the batch.
    let is_broadcast = matches!(variable.shape[..], [1, _, _, ..]) && index.format == "onnx";
    is_mask || (is_broadcast && !mentions(variable, &["weight", "kernel", "conv", "lstm", "gru", "rnn"]))
}

fn numbers_of(variable: &Variable) -> Option<(DType, Data)> {
    variable.dequantised().map(|data| (DType::F32, data)).or_else(|| variable.elements().ok())
}

/// Nothing for what is not numbers, which is still read for its checksum.
fn read_profile(files: &Files, layouts: &Layouts, variable: &Variable) -> Result<Option<Profile>> {
    if variable.dtype == DType::String {
        return strings_checked(files, variable).map(|_| None);
    }
    variable.damage().map_or(Ok(()), Err)?;
    let numbers = numbers_of(variable);
    let mut profile = Profile::new(variable.count(), units::matrix_of(layouts, variable));
    let data = numbers.as_ref().map_or(&variable.data, |(_, data)| data);
    let intact = scan(files, variable, data, u64::MAX, &mut |_, chunk| {
        if let Some((dtype, _)) = numbers {
            decode::blocks(dtype, chunk, &mut |block| profile.add(block));
        }
        Ok(())
    })?;
    if intact == Some(false) {
        return Err(checksum_failure(variable));
    }
    Ok((profile.count > 0).then_some(profile))
}

fn figures_of(variable: &Variable, profile: &Profile) -> Figures {
    let sample = &profile.sample;
    let magnitudes: Vec<f64> = sample.iter().map(|value| value.abs()).filter(|magnitude| *magnitude > 0.0).collect();
    let least = sample.iter().copied().fold(f64::INFINITY, f64::min);
    let greatest = sample.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let mut histogram = vec![0; BINS];
    for value in sample {
        let share = if greatest > least { (value - least) / (greatest - least) } else { 0.5 };
        histogram[((share * BINS as f64) as usize).min(BINS - 1)] += 1;
    }
    let largest = profile.largest_magnitude();
    Figures {
        name: variable.name.clone(),
        // The squares of the largest f64s overflow.
        std: profile.std().min(largest),
        norm: profile.norm().min(f64::MAX),
        largest,
        largest_at: unravel(profile.largest.first().map_or(0, |entry| entry.1), &variable.shape),
        zero_share: (profile.zeros - profile.nan - profile.inf) as f64 / profile.count as f64,
        typical: median(&magnitudes),
        histogram,
        range: [least, greatest],
    }
}

/// How many bytes examining reads.
pub(super) fn examined_size(index: &Index) -> u64 {
    let size = |variable: &Variable| numbers_of(variable).map_or(variable.data.size(), |(_, data)| data.size());
    index.variables.iter().map(size).fold(0, u64::saturating_add)
}

pub fn examine(files: &Files, index: &Index) -> Examination {
    files.expect(examined_size(index));
    examine_within(files, index)
}

/// As one part of a longer piece of work, whose progress it adds to.
pub(super) fn examine_within(files: &Files, index: &Index) -> Examination {
    let mut problems = problems_of_files(files, index);
    let layouts = Layouts::new(index);
    let mut findings = Vec::new();
    let mut figures = Vec::new();
    let mut scales = Vec::new();
    for variable in model::in_order(files, index) {
        let profile = match read_profile(files, &layouts, variable) {
            Ok(Some(profile)) => profile,
            Ok(None) => continue,
            Err(error) if error.code == "file-changed" => {
                if problems.iter().all(|problem| problem.code != error.code) {
                    problems.push(index.problem_with(variable, error));
                }
                break;
            }
            Err(error) => {
                problems.push(index.problem_with(variable, error));
                continue;
            }
        };
        let own = figures_of(variable, &profile);
        findings.extend(values::findings(variable, &profile, own.typical));
        if is_learned(variable) && !is_fixed_table(index, variable, &own) && profile.nan + profile.inf == 0 {
            findings.extend(units::findings(&layouts, variable, &profile));
            scales.push((variable, own.typical));
        }
        if !variable.dtype.is_complex() {
            figures.push(own);
        }
    }
    findings.extend(scale::findings(scales));
    text::sort(&mut findings, |a, b| (a.severity, a.kind).cmp(&(b.severity, b.kind)));
    Examination { problems, findings, figures }
}
