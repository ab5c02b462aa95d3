//! Blending checkpoints of one model, and the difference between two. Like every edit, these read nothing.

use std::collections::HashSet;

use serde::Deserialize;
use weightroom_core::{Error, Result};

use crate::bytes::{Data, Term};
use crate::errors::invalid;
use crate::index::{Index, Role, Variable};
use crate::{DType, text};

#[derive(Default, Deserialize)]
#[serde(default)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct AverageOptions {
    /// One for each part. They are divided by their sum. Default: equal.
    pub weights: Option<Vec<f64>>,
}

/// A variable's values as real numbers: a complex one's are its halves.
fn real_values(variable: &Variable) -> Result<(DType, Data)> {
    if let Some(values) = variable.dequantised() {
        return Ok((DType::F32, values));
    }
    variable.elements().map(|(dtype, data)| (dtype.component(), data))
}

fn is_blended(variable: &Variable) -> bool {
    let is_real = variable.dtype.is_float() || variable.dtype.is_complex() || variable.dequantised().is_some();
    is_real && matches!(variable.role(), Role::Weight | Role::Buffer)
}

/// The sum of each variable times its weight, over `divisor`. It has the last variable's name and meaning.
fn blended(variables: &[&Variable], weights: &[f64], divisor: f64, to: DType) -> Result<Variable> {
    let last = variables[variables.len() - 1];
    let mut parts = Vec::new();
    let mut terms = Vec::new();
    for (variable, weight) in variables.iter().zip(weights) {
        let (dtype, data) = real_values(variable)?;
        parts.push(data);
        terms.push(Term { dtype, weight: weight.to_bits() });
    }
    let count = last.count() * if to.is_complex() { 2 } else { 1 };
    let data = Data::Blended { parts, terms, divisor: divisor.to_bits(), to: to.component(), count };
    let mut variable = Variable { dtype: to, data, ..last.clone() };
    variable.meaning.quantisation = None;
    Ok(variable)
}

fn mismatch(cause: String) -> Error {
    let remedy = "Only checkpoints of one model can be averaged: select or rename variables so that they agree.";
    Error::new("mismatch", format!("{cause}. {remedy}"))
}

/// Refuses `part` unless it has the variables of `last`, and no others.
fn check_alike(part: &Index, last: &Index) -> Result<()> {
    for (having, lacking) in [(last, part), (part, last)] {
        let known = lacking.positions();
        let names = having.variables.iter().map(|variable| variable.name.as_str());
        let missing: Vec<&str> = names.filter(|name| !known.contains_key(name)).collect();
        if !missing.is_empty() {
            let missing = text::some_of(&missing);
            return Err(mismatch(format!("{} has what {} lacks: {missing}", having.name, lacking.name)));
        }
    }
    let positions = part.positions();
    for ours in last.variables.iter().filter(|variable| variable.role() != Role::Metadata) {
        let theirs = &part.variables[positions[ours.name.as_str()]];
        let is_same_kind =
            is_blended(theirs) == is_blended(ours) && theirs.dtype.is_complex() == ours.dtype.is_complex();
        if theirs.shape != ours.shape || !is_same_kind {
            let [first, second] = [theirs, ours].map(Variable::signature);
            return Err(mismatch(format!("{} is {first} in {} but {second} in {}", ours.name, part.name, last.name)));
        }
    }
    Ok(())
}

/// `base` with these variables, which may be in the files of any of `parts`.
fn drawing_on(parts: &[Index], base: &Index, variables: Vec<Variable>, description: String) -> Index {
    let mut source = Index { edits: Vec::new(), ..base.clone() };
    let mut seen = HashSet::new();
    source.files = parts.iter().flat_map(|part| &part.files).filter(|file| seen.insert(file.id)).cloned().collect();
    source.problems = parts.iter().flat_map(|part| &part.problems).cloned().collect();
    super::edited(&source, variables, description)
}

/// Integers, counters and plain values come from the last part. Optimizer state is dropped.
pub fn average(parts: &[Index], options: &AverageOptions) -> Result<Index> {
    let weights = options.weights.clone().unwrap_or_else(|| vec![1.0; parts.len()]);
    let total: f64 = weights.iter().sum();
    if parts.is_empty() {
        return Err(invalid("Give average at least one checkpoint."));
    }
    if weights.len() != parts.len() || !total.is_finite() || total == 0.0 {
        return Err(invalid("Give one weight for each checkpoint. They must not add up to zero."));
    }
    let parts: Vec<Index> = parts.iter().map(super::strip).collect();
    let last = &parts[parts.len() - 1];
    parts.iter().try_for_each(|part| check_alike(part, last))?;
    let positions: Vec<_> = parts.iter().map(Index::positions).collect();
    let mut variables = last.variables.clone();
    for variable in variables.iter_mut().filter(|variable| is_blended(variable)) {
        let of_part = |at: usize| &parts[at].variables[positions[at][variable.name.as_str()]];
        let sides: Vec<&Variable> = (0..parts.len()).map(of_part).collect();
        let is_written = matches!(variable.dtype, DType::F16 | DType::Bf16 | DType::F64) || variable.dtype.is_complex();
        let to = if is_written { variable.dtype } else { DType::F32 };
        *variable = blended(&sides, &weights, total, to)?;
    }
    let mut description = format!("Averaged {}", text::joined(parts.iter().map(|part| &part.name), ", "));
    if options.weights.is_some() {
        description += &format!(" with the weights {}", text::joined(weights.iter().map(|it| format!("{it:?}")), ", "));
    }
    Ok(Index { name: "average".into(), ..drawing_on(&parts, last, variables, description) })
}

/// A checkpoint of one variable: the second part's `name` less the first's, as f64.
pub fn difference(parts: &[Index; 2], name: &str) -> Result<Index> {
    let [before, after] = [parts[0].get(name)?, parts[1].get(name)?];
    if before.shape != after.shape || before.dtype.is_complex() != after.dtype.is_complex() {
        let [first, second] = [before, after].map(Variable::signature);
        return Err(Error::new("mismatch", format!("{name} is {first} on one side and {second} on the other.")));
    }
    let to = if after.dtype.is_complex() { DType::C128 } else { DType::F64 };
    let variable = blended(&[before, after], &[-1.0, 1.0], 1.0, to)?;
    Ok(drawing_on(parts, &parts[1], vec![variable], format!("Subtracted {}", parts[0].name)))
}
