//! Copies variables from any checkpoint into a model, by name.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use weightroom_core::state::{Source, SourceVariable, Variable, slot_name};
use weightroom_core::{Error, Result};
use weightroom_graph::{Part, VariableSpec, expand};
use weightroom_import::relayout::{self, Difference, WeightLayout};

use crate::Saved;
use crate::variables;

/// PyTorch's name for each slot, and its kind in a checkpoint of any format.
const MOMENTS: [(&str, &str); 4] = [
    ("exp_avg", "first-moment"),
    ("exp_avg_sq", "second-moment"),
    ("momentum_buffer", "momentum"),
    ("square_avg", "mean-square"),
];
/// Comparing names is quadratic, and a checkpoint can hold very many of one shape.
const MAX_COMPARED: usize = 500;

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields, rename = "RestoreOptions"))]
pub struct Options {
    /// Rejects, changing nothing, unless everything matches.
    pub strict: Option<bool>,
    /// Reports without changing anything.
    pub dry_run: Option<bool>,
    /// That of the source's variables which have the model's own names. By default they are taken as they are. "auto"
    /// rejects with `ambiguous-layout` if the layout matters and the shapes do not show it.
    pub layout: Option<WeightLayout>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields, rename = "RestoreReport"))]
pub struct Report {
    pub restored: Vec<String>,
    pub missing: Vec<String>,
    pub unused: Vec<String>,
    pub mismatched: Vec<String>,
    /// Both shapes of each of `mismatched`.
    pub shapes: Vec<Mismatch>,
    /// For a missing variable, an unused one with a similar name, and with its shape in either layout.
    pub suggestions: Vec<Suggestion>,
    /// Those of `restored` that were brought from TensorFlow's layout to ours.
    pub converted: Vec<String>,
    /// Those of `restored` that fit in either layout, and were taken as they are without a sign that this is right.
    pub ambiguous: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Mismatch {
    pub name: String,
    pub model: Vec<usize>,
    pub source: Vec<usize>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Suggestion {
    pub missing: String,
    pub unused: String,
}

/// A source's variables, by name and by the weight that they are a slot of.
pub struct Lookup<'a> {
    by_name: BTreeMap<&'a str, &'a SourceVariable>,
    slots: BTreeMap<(&'a str, &'a str), &'a SourceVariable>,
}

impl<'a> Lookup<'a> {
    pub fn new(source: &'a Source) -> Self {
        let all = || source.variables.iter();
        Self {
            by_name: all().map(|variable| (variable.name.as_str(), variable)).collect(),
            slots: all().filter_map(|slot| Some(((slot.owner.as_deref()?, slot.slot.as_deref()?), slot))).collect(),
        }
    }

    fn slot(&self, owner: &str, (name, kind): (&str, &str)) -> Option<&SourceVariable> {
        self.by_name.get(slot_name(owner, name).as_str()).or(self.slots.get(&(owner, kind))).copied()
    }

    /// The variable with whatever slots it has, if it is there in the right shape.
    pub fn variable(&self, spec: &VariableSpec) -> Option<Variable> {
        let found = self.by_name.get(spec.name.as_str()).filter(|found| fits(spec, found))?;
        let mut variable = Variable::new(spec.shape.clone(), found.values.clone());
        let counter = match spec.part {
            Part::NumBatchesTracked => Some(*found),
            _ => self.slot(&spec.name, ("step", "step")),
        };
        variable.steps = counter.and_then(|counter| counter.scalar).unwrap_or_default() as u64;
        for slot in MOMENTS {
            let moment = self.slot(&spec.name, slot).filter(|moment| fits(spec, moment));
            variable.moments.extend(moment.map(|moment| (slot.0.into(), moment.values.clone())));
        }
        Some(variable)
    }
}

/// A variable that is not numeric comes without values.
fn fits(spec: &VariableSpec, found: &SourceVariable) -> bool {
    found.shape == spec.shape && !found.values.is_empty()
}

/// A restored variable takes the source's slots. Without any it starts afresh, since its old ones were for other values.
pub fn restore(saved: &mut Saved, source: &Source, options: Options) -> Result<Report> {
    let graph = expand(&saved.model)?;
    let specs = &graph.variables;
    let origin = saved.run.origin.as_ref();
    let differences = relayout::differences(&saved.model, &graph, origin);
    let mut report = Report::default();
    let mut source = in_our_layout(source, &differences, options.layout, &mut report);
    if let Some(origin) = origin {
        source = Cow::Owned(weightroom_import::translate(origin, &saved.model, &source));
    }
    let lookup = Lookup::new(&source);
    let mut found = Vec::new();
    for spec in specs {
        let name = spec.name.clone();
        if let Some(variable) = lookup.variable(spec) {
            found.push((&spec.layer, name.clone(), variable));
            report.restored.push(name);
        } else if let Some(other) = lookup.by_name.get(name.as_str()) {
            report.shapes.push(Mismatch { name: name.clone(), model: spec.shape.clone(), source: other.shape.clone() });
            report.mismatched.push(name);
        } else {
            report.missing.push(name);
        }
    }
    let known: BTreeSet<&str> = specs.iter().map(|spec| spec.name.as_str()).collect();
    let is_unused =
        |v: &&SourceVariable| matches!(v.role.as_str(), "weight" | "buffer") && !known.contains(v.name.as_str());
    let unused: Vec<&SourceVariable> = source.variables.iter().filter(is_unused).collect();
    report.unused = unused.iter().map(|variable| variable.name.clone()).collect();
    let missing = specs.iter().filter(|spec| report.missing.contains(&spec.name));
    report.suggestions = suggest(missing, &unused, &differences);

    if options.strict == Some(true) {
        refuse_unless_complete(&report)?;
    }
    if options.dry_run != Some(true) && !found.is_empty() {
        if let Some(name) = report.ambiguous.first().filter(|_| options.layout == Some(WeightLayout::Auto)) {
            let message = format!(
                "Nothing was restored. {name} fits whether it is laid out as in PyTorch or as in TensorFlow. Say which \
                 it is (layout)."
            );
            return Err(Error::new("ambiguous-layout", message));
        }
        let mut change = String::new();
        for (layer, name, variable) in found {
            let checksum = variables::checksum(&variable);
            if let Some(checksums) = saved.run.frozen.get_mut(layer) {
                checksums.insert(name.clone(), checksum);
            }
            change += &format!("{name}={checksum}");
            saved.run.untrained.remove(layer);
            saved.state.insert(name, variable);
        }
        saved.run.revise(&change);
    }
    Ok(report)
}

/// Notes in `report` what was converted, and what perhaps should have been.
fn in_our_layout<'a>(
    source: &'a Source,
    differences: &[Difference],
    asked: Option<WeightLayout>,
    report: &mut Report,
) -> Cow<'a, Source> {
    let known = asked.filter(|&asked| asked != WeightLayout::Auto).or_else(|| relayout::evident(differences, source));
    let mut source = Cow::Borrowed(source);
    match known {
        Some(WeightLayout::Pytorch) => {}
        Some(WeightLayout::Tensorflow) if asked.is_some() => {
            report.converted = relayout::convert(differences, source.to_mut());
        }
        _ => {
            let unsure = differences.iter().filter(|difference| difference.fits_both_ways(&source));
            report.ambiguous = unsure.map(|difference| difference.spec.name.clone()).collect();
        }
    }
    source
}

/// Pairs each missing variable with an unused one of its shape in either layout, the most alike names first.
fn suggest<'a>(
    missing: impl Iterator<Item = &'a VariableSpec>,
    unused: &[&SourceVariable],
    differences: &[Difference],
) -> Vec<Suggestion> {
    let mut pairs = Vec::new();
    for spec in missing {
        let theirs = differences.iter().find(|difference| difference.spec.name == spec.name);
        let shapes = [&spec.shape, theirs.map_or(&spec.shape, |difference| &difference.shape)];
        for other in unused.iter().filter(|other| shapes.contains(&&other.shape)).take(MAX_COMPARED) {
            let scoped = other.name.ends_with(&spec.name) || spec.name.ends_with(&other.name);
            let likeness = strsim::normalized_levenshtein(&spec.name, &other.name) + f64::from(u8::from(scoped));
            pairs.push((likeness, &spec.name, &other.name));
        }
    }
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut suggestions: Vec<Suggestion> = Vec::new();
    for (_, missing, unused) in pairs.into_iter().take_while(|pair| pair.0 >= 0.25) {
        if suggestions.iter().all(|taken| taken.missing != *missing && taken.unused != *unused) {
            suggestions.push(Suggestion { missing: missing.clone(), unused: unused.clone() });
        }
    }
    suggestions
}

fn refuse_unless_complete(report: &Report) -> Result<()> {
    const LISTED: usize = 6;
    let list = |(what, names): (&str, &Vec<String>)| {
        let more = if names.len() > LISTED { format!(" and {} more", names.len() - LISTED) } else { String::new() };
        (!names.is_empty()).then(|| format!("{what}: {}{more}.", names[..names.len().min(LISTED)].join(", ")))
    };
    let kinds = [("Missing", &report.missing), ("Unused", &report.unused), ("Wrong shape", &report.mismatched)];
    let faults: Vec<String> = kinds.into_iter().filter_map(list).collect();
    if faults.is_empty() {
        return Ok(());
    }
    let remedy = "Rename or select variables until all match, or turn strict off.";
    Err(Error::new("restore-mismatch", format!("Nothing was restored. {} {remedy}", faults.join(" "))))
}
