//! Why an export cannot be written.

use std::collections::HashSet;

use weightroom_core::Error;

use super::{Format, Job};
use crate::index::{Problem, Variable};
use crate::{limits, text};

pub fn of(job: &Job) -> Vec<Problem> {
    let Job { index, format, variables, .. } = job;
    if *format == Format::Onnx && job.onnx.is_none() {
        let message =
            format!("{} did not come with an ONNX graph. Choose a format that holds only weights.", index.name);
        return vec![Problem::new(&index.name, Error::new("no-graph", message))];
    }
    let names: HashSet<&str> = variables.iter().map(|variable| variable.name.as_str()).collect();
    let mut seen = HashSet::new();
    let mut blockers = Vec::new();
    for variable in variables {
        let is_repeated = !seen.insert(&variable.name);
        let error = variable
            .damage()
            .or_else(|| refuse_dtype(job, variable))
            .or_else(|| refuse_name(*format, &variable.name, is_repeated, &names))
            .or_else(|| refuse_size(job, variable));
        blockers.extend(error.map(|error| index.problem_with(variable, error)));
    }
    for (name, error) in job.onnx.iter().flat_map(|model| &model.refusals) {
        blockers.push(Problem { variable: Some(name.clone()), ..Problem::new(&index.name, error.clone()) });
    }
    blockers.dedup_by(|a, b| a.message == b.message);
    if variables.is_empty() && !is_copy(job) {
        let error = Error::new("nothing-selected", "There is nothing to export. Select at least one variable.");
        blockers.push(Problem::new(&index.name, error));
    }
    blockers
}

/// An unedited safetensors file goes out byte for byte, whatever it holds.
fn is_copy(job: &Job) -> bool {
    job.format == Format::Safetensors && job.index.original.is_some()
}

fn refuse_dtype(job: &Job, Variable { name, dtype, .. }: &Variable) -> Option<Error> {
    if job.format.holds(*dtype) || is_copy(job) {
        return None;
    }
    let remedy = if dtype.is_float() { "Cast to f32, leave it out" } else { "Leave it out" };
    let target = job.format.name();
    let message = format!("{name} is {dtype}, which {target} cannot hold. {remedy}, or choose another format.");
    Some(Error::new("unsupported-dtype", message))
}

fn refuse_name(format: Format, name: &str, is_repeated: bool, names: &HashSet<&str>) -> Option<Error> {
    if !is_repeated && !format.refuses_name(name, &|other| names.contains(other)) {
        return None;
    }
    let why = match format {
        Format::Keras => ": it must be a path, and lead through no other variable",
        _ => ", or would hold it twice",
    };
    let message = format!("{} cannot hold the name {}{why}. Rename it.", format.name(), text::quoted(name));
    Some(Error::new("unsupported-name", message))
}

fn refuse_size(job: &Job, variable: &Variable) -> Option<Error> {
    if job.format != Format::Csv || (job.variables.len() == 1 && variable.count() <= limits::CSV_CELLS) {
        return None;
    }
    let most = text::grouped(limits::CSV_CELLS);
    Some(Error::new("limit", format!("CSV holds one variable of at most {most} values. Select one, or choose npz.")))
}
