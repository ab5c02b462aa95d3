//! Tells how far training had come in each of a run's checkpoints.

use weightroom_core::metadata;
use weightroom_values::decode;

use crate::bytes::Files;
use crate::containers::json;
use crate::formats::object_graph::stem;
use crate::index::{Index, Role};

/// What a count of training is called, with its unit. The finest come first.
const COUNTS: [(&str, Unit); 9] = [
    ("global_step", Unit::Step),
    ("step", Unit::Step),
    ("steps", Unit::Step),
    ("iteration", Unit::Step),
    ("iterations", Unit::Step),
    ("iter", Unit::Step),
    ("iter_num", Unit::Step),
    ("epoch", Unit::Epoch),
    ("epochs", Unit::Epoch),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "TimelineUnit"))]
pub enum Unit {
    Step,
    Epoch,
    /// A number of unknown meaning, or a place in the list.
    Checkpoint,
}

pub struct Steps {
    /// One for each part.
    pub numbers: Vec<u64>,
    pub unit: Unit,
    /// Follows "Ordered by".
    pub basis: String,
}

/// One way of counting has to serve all the parts, and to tell some of them apart.
pub fn find(files: &Files, parts: &[Index]) -> Steps {
    let varying = |number_of: &dyn Fn(&Index) -> Option<u64>| {
        let numbers: Vec<u64> = parts.iter().map(number_of).collect::<Option<_>>()?;
        numbers.iter().any(|&number| number != numbers[0]).then_some(numbers)
    };
    if let Some(numbers) = varying(&step_of_run) {
        return Steps { numbers, unit: Unit::Step, basis: "the step that each was saved at".into() };
    }
    for (name, unit) in COUNTS {
        if let Some(numbers) = varying(&|part| recorded(files, part, name)) {
            return Steps { numbers, unit, basis: format!("the value of {name} in each") };
        }
    }
    // Of `epoch=0-step=100`, the first number that no two share.
    let most = parts.first().map_or(0, |part| numbers_in_name(part).len());
    let mut by_name = (0..most).filter_map(|at| varying(&|part| numbers_in_name(part).get(at).copied()));
    let is_distinct = |numbers: &Vec<u64>| (1..numbers.len()).all(|at| !numbers[..at].contains(&numbers[at]));
    match by_name.find(is_distinct) {
        Some(numbers) => {
            Steps { numbers, unit: unit_in_name(&parts[0].name), basis: "the number in each one's name".into() }
        }
        None => Steps {
            numbers: (1..=parts.len() as u64).collect(),
            unit: Unit::Checkpoint,
            basis: "their place in the list, since they record no step".into(),
        },
    }
}

fn unit_in_name(name: &str) -> Unit {
    match (name.contains("step"), name.contains("epoch")) {
        (true, false) => Unit::Step,
        (false, true) => Unit::Epoch,
        _ => Unit::Checkpoint,
    }
}

fn step_of_run(part: &Index) -> Option<u64> {
    json::parse(part.metadata.get(metadata::RUN)?.as_bytes()).ok()?["step"].as_u64()
}

/// A plain value, an entry of the metadata or a variable of one element, with that as the last part of its name.
fn recorded(files: &Files, part: &Index, wanted: &str) -> Option<u64> {
    let is_wanted = |name: &str| stem(name).trim_end_matches(":0").rsplit(['.', '/']).next() == Some(wanted);
    let plain = part.values.iter().find(|value| is_wanted(&value.name)).map(|value| &value.value);
    if let Some(text) = plain.or(part.metadata.get(wanted)) {
        return text.parse().ok();
    }
    let mut singles = part.variables.iter().filter(|it| it.count() == 1 && it.role() != Role::Weight);
    let (dtype, data) = singles.find(|it| is_wanted(&it.name) || is_wanted(it.label()))?.elements().ok()?;
    let mut number = None;
    decode::blocks(dtype, &files.bytes(&data, 0, data.size()).ok()?, &mut |block| number = block.first().copied());
    number.map(|number| number as u64)
}

/// Those of its name, and then those of the folders that it came in.
fn numbers_in_name(part: &Index) -> Vec<u64> {
    let names = [part.name.as_str(), part.files.first().map_or("", |file| &file.path)];
    let runs = names.iter().flat_map(|name| name.split(|letter: char| !letter.is_ascii_digit()));
    runs.filter_map(|run| run.parse().ok()).collect()
}
