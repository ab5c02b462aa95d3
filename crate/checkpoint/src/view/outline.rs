//! The part of a checkpoint that callers see as plain data, with its summary in words.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::bytes::FileId;
use crate::edit::{self, StateDict};
use crate::index::{Index, PlainValue, Problem, Role, SlotKind, Variable};
use crate::{DType, DescriptionKind, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Total {
    pub count: u64,
    /// Elements.
    pub values: u64,
    pub bytes: u64,
}

impl Total {
    pub fn of(variable: &Variable) -> Self {
        Self { count: 1, values: variable.count(), bytes: variable.data.size() }
    }

    pub fn add(&mut self, other: Self) {
        self.count += other.count;
        self.values = self.values.saturating_add(other.values);
        self.bytes = self.bytes.saturating_add(other.bytes);
    }
}

#[derive(Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "Variable", optional_fields))]
pub struct Listed<'a> {
    /// The exact key.
    name: &'a str,
    #[cfg_attr(feature = "types", ts(type = "string"))]
    dtype: DType,
    shape: &'a [u64],
    role: Role,
    /// The size of what `read` gives.
    bytes: u64,
    /// For a slot, the name of the weight it belongs to; absent when the file does not settle it.
    #[serde(skip_serializing_if = "Option::is_none")]
    owner: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    slot: Option<SlotKind>,
    /// Every TF2 object path that reaches the variable.
    #[serde(skip_serializing_if = "<[_]>::is_empty")]
    #[cfg_attr(feature = "types", ts(as = "Option<Vec<String>>"))]
    paths: &'a [String],
    /// A readable name, where the key is not one (TF2 and Keras).
    #[serde(skip_serializing_if = "Option::is_none")]
    label: Option<&'a str>,
    /// Why the role or the owner is uncertain.
    #[serde(skip_serializing_if = "Option::is_none")]
    note: Option<&'a str>,
    /// Why the values cannot be read, as in a truncated download.
    #[serde(skip_serializing_if = "Option::is_none")]
    damage: Option<String>,
}

#[derive(Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "StripSummary"))]
pub struct Strip {
    count: u64,
    bytes: u64,
    saves: String,
    costs: &'static str,
}

#[derive(Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Summary {
    /// "6 weights, 12 Adam slots, 2 optimizer values; optimizer state is 2/3 of the bytes."
    text: String,
    total: Total,
    /// Only the roles that occur.
    roles: BTreeMap<Role, Total>,
    /// Present when there is optimizer state to strip.
    #[serde(skip_serializing_if = "Option::is_none")]
    strip: Option<Strip>,
    /// The models that `bareStateDict` can take out, the likeliest first. Empty if there is no prefix or wrapper to drop.
    #[serde(rename = "stateDicts")]
    state_dicts: Vec<StateDict>,
}

#[derive(Serialize)]
struct Outline<'a> {
    name: &'a str,
    format: &'a str,
    metadata: &'a BTreeMap<String, String>,
    variables: Vec<Listed<'a>>,
    values: &'a [PlainValue],
    #[serde(skip_serializing_if = "Option::is_none")]
    nesting: Option<&'a str>,
    summary: Summary,
    files: Vec<FileId>,
    problems: &'a [Problem],
    edits: &'a [String],
    #[serde(rename = "describedBy")]
    described_by: Vec<DescriptionKind>,
}

/// As JSON, which crosses into JavaScript far faster than 100,000 objects do.
pub fn outline(index: &Index) -> String {
    let variables = index.variables.iter().map(|variable| Listed {
        name: &variable.name,
        dtype: variable.dtype,
        shape: &variable.shape,
        role: variable.role(),
        bytes: variable.data.size(),
        owner: variable.meaning.owner.as_deref(),
        slot: variable.meaning.slot.as_ref().map(|slot| slot.kind),
        paths: &variable.meaning.paths,
        label: Some(variable.label()).filter(|label| *label != variable.name),
        note: variable.meaning.note.as_deref(),
        damage: variable.damage().map(|error| error.message),
    });
    let Index { name, format, metadata, values, problems, edits, .. } = index;
    let (variables, files) = (variables.collect(), index.files.iter().map(|file| file.id).collect());
    let (nesting, summary) = (index.nesting.as_deref(), summary(index));
    let described_by = index.descriptions.iter().map(|description| description.kind).collect();
    let outline =
        Outline { name, format, metadata, variables, values, nesting, summary, files, problems, edits, described_by };
    serde_json::to_string(&outline).expect("an outline is plain data")
}

fn summary(index: &Index) -> Summary {
    let (mut total, mut state, mut roles) = (Total::default(), Total::default(), BTreeMap::<Role, Total>::new());
    for variable in &index.variables {
        total.add(Total::of(variable));
        roles.entry(variable.role()).or_default().add(Total::of(variable));
        if variable.role().is_optimizer_state() {
            state.add(Total::of(variable));
        }
    }
    let slots = || index.variables.iter().filter_map(|variable| variable.meaning.slot.as_ref());
    let mut optimizers = slots().map(|slot| slot.optimizer.as_str());
    let optimizer = optimizers.next().filter(|first| optimizers.all(|other| other == *first)).unwrap_or_default();
    let slot = format!("{optimizer} slot");
    let parts = roles.iter().filter_map(|(role, total)| match role {
        Role::Weight => Some(text::counted(total.count, "weight")),
        Role::Buffer => Some(text::counted(total.count, "buffer")),
        Role::Slot => Some(text::counted(total.count, slot.trim_start())),
        Role::Optimizer => Some(text::counted(total.count, "optimizer value")),
        Role::Counter => Some(text::counted(total.count, "counter")),
        Role::Metadata => None,
    });
    let parts =
        Some(text::joined(parts, ", ")).filter(|parts| !parts.is_empty()).unwrap_or_else(|| "No tensors".into());
    let share = share(state.bytes, total.bytes);
    let text = if state.count == 0 {
        format!("{parts}.")
    } else {
        format!("{parts}; optimizer state is {share} of the bytes.")
    };
    let has_averages = slots().any(|slot| slot.name.starts_with("ExponentialMovingAverage"));
    let strip = (state.count > 0).then(|| Strip {
        count: state.count,
        bytes: state.bytes,
        saves: format!("Saves {} of {} ({share}) by dropping {}.", text::size(state.bytes), text::size(total.bytes), text::counted(state.count, "variable")),
        costs: match has_averages {
            true => "Training would continue with a fresh optimizer. The moving averages of the weights go too, so code that predicts with those needs the original.",
            false => "Predictions stay the same, but training would continue with a fresh optimizer instead of resuming exactly.",
        },
    });
    Summary { text, total, roles, strip, state_dicts: edit::state_dicts(index) }
}

/// A simple fraction where one is near, else a percentage.
fn share(part: u64, whole: u64) -> String {
    let share = part as f64 / whole.max(1) as f64;
    let fractions = [(1, 2), (1, 3), (2, 3), (1, 4), (3, 4)];
    match fractions.into_iter().find(|&(above, below)| (share - f64::from(above) / f64::from(below)).abs() < 0.02) {
        Some((above, below)) => format!("{above}/{below}"),
        None if share < 0.01 => "under 1%".into(),
        None => format!("{}%", (share * 100.0).round() as u64),
    }
}
