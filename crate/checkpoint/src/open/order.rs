//! Which of a drop's checkpoints comes first, and how those of one name are told apart.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use super::diagnose;
use crate::bytes::Files;
use crate::index::{Index, Role};
use crate::pile::{Kind, Pile, names};
use crate::text;

/// A checkpoint with the path of its main file, and of the archive that this was in.
pub struct Found {
    pub index: Index,
    pub path: String,
    pub archive: Option<String>,
}

/// Compared field by field, and the least comes first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    /// No `checkpoint` file names it as the latest step.
    is_unnamed: bool,
    lacks_weights: bool,
    /// In an archive the largest model comes first.
    archive_or_series: String,
    weights: Reverse<u64>,
    /// The path without its digits, which the steps of one run share.
    series: String,
}

/// Models before the rest, and of one run's steps the latest first.
pub fn order(files: &Files, pile: &Pile, mut found: Vec<Found>) -> Vec<Index> {
    tell_apart(&mut found);
    let states = pile.items.iter().filter(|item| item.kind == Kind::State);
    let latest: HashSet<String> =
        states.filter_map(|item| Some(names::beside(&item.path, &diagnose::latest_prefix(files, item)?))).collect();
    let rank = |Found { index, path, archive }: &Found| {
        let weights = index.variables.iter().filter(|variable| variable.role() == Role::Weight);
        let weights = weights.map(|variable| variable.count()).fold(0, u64::saturating_add);
        let series = path.replace(|letter: char| letter.is_ascii_digit(), "");
        Rank {
            is_unnamed: !latest.contains(path) && !latest.contains(&names::beside(path, &names::bundle_prefix(path))),
            lacks_weights: weights == 0,
            archive_or_series: archive.clone().unwrap_or_else(|| series.clone()),
            weights: Reverse(if archive.is_some() { weights } else { 0 }),
            series,
        }
    };
    let mut ranked: Vec<(Rank, Found)> = found.into_iter().map(|found| (rank(&found), found)).collect();
    text::sort(&mut ranked, |a, b| a.0.cmp(&b.0).then_with(|| text::natural(&b.1.path, &a.1.path)));
    ranked.into_iter().map(|(_, found)| found.index).collect()
}

fn tell_apart(found: &mut [Found]) {
    let mut uses: HashMap<String, usize> = HashMap::new();
    for Found { index, .. } in found.iter() {
        *uses.entry(index.name.clone()).or_default() += 1;
    }
    for Found { index, path, .. } in found.iter_mut().filter(|found| uses[&found.index.name] > 1) {
        index.name = match names::folder_name(path) {
            "" => names::file_name(path).into(),
            folder => format!("{folder}/{}", index.name),
        };
    }
}
