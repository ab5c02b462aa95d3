//! How the checkpoints of one run change from step to step, and where the run first went wrong.

mod steps;

use std::collections::HashMap;

use serde::Serialize;
use weightroom_core::{Error, Result};

use self::steps::Unit;
use super::compare::distance;
use super::health::{Examination, FindingKind, Severity, examine_within, examined_size, rounded};
use super::model;
use crate::bytes::Files;
use crate::errors::invalid;
use crate::index::{Index, Role, Variable};
use crate::text;

/// How many times larger or smaller a layer's norm has to become to count as trouble.
const JUMP: f64 = 10.0;
/// Trained layers hardly ever have a root mean square above this.
const LARGE: f64 = 1.0;

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Timeline {
    /// The earliest first.
    pub steps: Vec<TimelineStep>,
    /// What each step's `number` counts.
    pub unit: Unit,
    /// How they were put in order, as a sentence.
    pub basis: String,
    /// The weights and buffers of real numbers, in the model's order.
    pub tracks: Vec<Track>,
    /// The position in `steps` of the first at which something is wrong.
    #[serde(rename = "firstTrouble", skip_serializing_if = "Option::is_none")]
    pub first_trouble: Option<usize>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct TimelineStep {
    /// A position in the checkpoints as they were given.
    pub part: usize,
    pub number: u64,
    /// The gravest first.
    pub troubles: Vec<Trouble>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Trouble {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub variable: Option<String>,
    pub message: String,
    /// Of the first element that it is about.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub index: Option<Vec<u64>>,
}

/// One variable through the run.
#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Track {
    pub name: String,
    pub label: String,
    pub role: Role,
    /// One for each step: null where the variable is missing, has another shape or cannot be read.
    pub points: Vec<Option<TrackPoint>>,
}

#[derive(Debug, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct TrackPoint {
    /// The Euclidean norm of the finite values.
    pub norm: f64,
    /// The norm of the change since the step before, over the larger of the two norms. Null if there is no value
    /// before, or if an element has become NaN or infinite.
    pub movement: Option<f64>,
    /// Equal bins of a sample, which span `range`.
    pub histogram: Vec<u32>,
    pub range: [f64; 2],
}

/// Holds no more than a chunk of two checkpoints at a time. Fails if a file has changed.
pub fn timeline(files: &Files, parts: &[Index]) -> Result<Timeline> {
    if parts.len() < 2 {
        return Err(invalid("A timeline needs at least two checkpoints."));
    }
    let steps::Steps { numbers, unit, basis } = steps::find(files, parts);
    let order = text::order_by(parts.len(), &|a, b| numbers[a].cmp(&numbers[b]));
    let last = &parts[order[order.len() - 1]];
    let followed: Vec<&Variable> = model::in_order(files, last).into_iter().filter(|it| is_followed(it)).collect();
    let versions: Vec<Vec<Option<&Variable>>> =
        order.iter().map(|&part| versions_in(&parts[part], last, &followed)).collect::<Result<_>>()?;

    let compared = versions[1..].iter().flatten().flatten().map(|variable| variable.data.size());
    files.expect(parts.iter().map(examined_size).chain(compared).fold(0, u64::saturating_add));
    let mut tracks: Vec<Track> = followed.iter().map(|variable| Track::new(variable)).collect();
    let mut examinations = Vec::new();
    for (step, &part) in order.iter().enumerate() {
        let mut examination = examine_within(files, &parts[part]);
        if let Some(changed) = examination.problems.iter().find(|problem| problem.code == "file-changed") {
            return Err(Error::new("file-changed", changed.message.clone()));
        }
        let figures = std::mem::take(&mut examination.figures);
        let positions: HashMap<&str, usize> = figures.iter().map(|it| it.name.as_str()).zip(0..).collect();
        for (at, track) in tracks.iter_mut().enumerate() {
            let point = versions[step][at].and_then(|variable| {
                let own = &figures[*positions.get(variable.name.as_str())?];
                let before = step.checked_sub(1).and_then(|before| versions[before][at]);
                let movement = before.and_then(|before| movement(files, variable, before));
                Some(TrackPoint { norm: own.norm, movement, histogram: own.histogram.clone(), range: own.range })
            });
            track.points.push(point);
        }
        examinations.push(examination);
    }

    let mut steps = Vec::new();
    for (step, &part) in order.iter().enumerate() {
        let mut troubles = damage(&examinations, step);
        troubles.extend(tracks.iter().zip(&followed).filter_map(|(track, variable)| track.jump(variable, step)));
        steps.push(TimelineStep { part, number: numbers[part], troubles });
    }
    let first_trouble = steps.iter().position(|step| !step.troubles.is_empty());
    Ok(Timeline { steps, unit, basis: format!("Ordered by {basis}."), tracks, first_trouble })
}

fn is_followed(variable: &Variable) -> bool {
    let is_real = variable.dtype.is_float() || matches!(variable.dtype, crate::DType::Quantised(_));
    is_real && matches!(variable.role(), Role::Weight | Role::Buffer)
}

/// Each of the variables that are followed, as `part` has it.
fn versions_in<'a>(part: &'a Index, last: &Index, followed: &[&Variable]) -> Result<Vec<Option<&'a Variable>>> {
    let positions = part.positions();
    let version = |wanted: &&Variable| {
        let found = &part.variables[*positions.get(wanted.name.as_str())?];
        (found.shape == wanted.shape).then_some(found)
    };
    let versions: Vec<_> = followed.iter().map(version).collect();
    if versions.iter().all(Option::is_none) {
        let message = format!(
            "{} and {} have no weight of the same name and shape. Choose checkpoints of one run.",
            part.name, last.name
        );
        return Err(Error::new("mismatch", message));
    }
    Ok(versions)
}

/// What cannot be read is among the problems of its own step.
fn movement(files: &Files, now: &Variable, before: &Variable) -> Option<f64> {
    let distance = distance(files, now, &now.elements().ok()?, before, &before.elements().ok()?).ok()?;
    distance.relative().filter(|_| distance.unlike == 0)
}

/// The variables that cannot be read, and the damage in the others.
fn damage(examinations: &[Examination], step: usize) -> Vec<Trouble> {
    let examination = &examinations[step];
    let mut troubles = Vec::new();
    for problem in examination.problems.iter().filter(|problem| problem.variable.is_some()) {
        troubles.push(Trouble { variable: problem.variable.clone(), message: problem.message.clone(), index: None });
    }
    for finding in examination.findings.iter().filter(|finding| finding.severity == Severity::Damage) {
        // Layers may start at zero, constant or tiny, and grow out of it.
        let may_be_a_start =
            matches!(finding.kind, FindingKind::DeadUnits | FindingKind::DuplicateUnits | FindingKind::Scale);
        let is_in = |step: usize| {
            examinations[step].findings.iter().any(|it| it.kind == finding.kind && it.variable == finding.variable)
        };
        let is_outgrown = may_be_a_start && is_in(0) && !is_in(examinations.len() - 1);
        if !is_outgrown {
            let variable = Some(finding.variable.clone());
            troubles.push(Trouble { variable, message: finding.message.clone(), index: finding.index.clone() });
        }
    }
    troubles
}

impl Track {
    fn new(variable: &Variable) -> Self {
        Self { name: variable.name.clone(), label: variable.label().into(), role: variable.role(), points: Vec::new() }
    }

    /// A norm that leaps or collapses in one step, or that has crept up to a size that no sound layer has.
    fn jump(&self, variable: &Variable, step: usize) -> Option<Trouble> {
        // Biases start at zero, and statistics settle quickly.
        if self.role != Role::Weight || variable.shape.len() < 2 {
            return None;
        }
        let norm_at = |step: usize| Some(self.points[step].as_ref()?.norm);
        let now = norm_at(step)?;
        let before = norm_at(step.checked_sub(1)?)?;
        let least = (0..step).filter_map(norm_at).filter(|norm| *norm > 0.0).reduce(f64::min)?;
        let is_large = now / (variable.count() as f64).sqrt() > LARGE;
        let growing = "Training may be diverging: go back to an earlier checkpoint, and lower the learning rate.";
        // From its first values, a layer may well grow tenfold.
        let (earlier, advice) = if step > 1 && before > 0.0 && now > before * JUMP {
            (before, growing)
        } else if is_large && now > least * JUMP {
            (least, growing)
        } else if now * JUMP < before {
            (before, "It was reset, overwritten or lost to NaN: compare it with the checkpoint before.")
        } else {
            return None;
        };
        let message =
            format!("The norm of {} has gone from {} to {}. {advice}", self.label, rounded(earlier), rounded(now));
        Some(Trouble { variable: Some(self.name.clone()), message, index: None })
    }
}
