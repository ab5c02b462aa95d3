//! Decides which of the files that did not open are worth a message, and which are strays.

use std::collections::HashSet;

use weightroom_core::Error;

use super::context::{Item, Pile};
use super::diagnose::{diagnose, is_data_shard, is_tensorflow_extra, looks_like_model};
use super::sniff::Kind;
use super::{Opened, names};
use crate::bytes::Files;
use crate::errors::explain;
use crate::index::Problem;

const STRAYS_LISTED: usize = 5;

/// Whether a failure to read `item` may only mean that it was never meant to be a checkpoint.
pub fn may_pass_over(item: &Item, problem: &Problem) -> bool {
    let has_signature = !matches!(item.kind, Kind::Json | Kind::Onnx | Kind::TfGraph | Kind::Pickle);
    let is_serious = match problem.code.as_str() {
        "incomplete" | "missing-file" | "file-changed" => true,
        "damaged" | "limit" => has_signature,
        _ => false,
    };
    !is_serious && !looks_like_model(item) && problem.file == item.path
}

/// `passed_over` are reported only if nothing else has come of the drop.
pub fn report(files: &Files, pile: &Pile, passed_over: Vec<Problem>, opened: &mut Opened) {
    let is_index = |item: &&Item| item.kind == Kind::Table || names::plain(&item.path).ends_with(".index");
    let is_data = |item: &&Item| is_data_shard(&names::plain(&item.path));
    let unread = pile.items.iter().filter(|item| !item.claimed && looks_like_model(item) && !is_data(item));
    let broken = opened.unopened.iter().map(|problem| &problem.file).chain(unread.map(|item| &item.path));
    let broken: HashSet<String> = broken.filter_map(|path| describes(path)).collect();
    let bundles = pile.items.iter().filter(|item| is_index(item) || is_data(item));
    let bundle_folders: HashSet<&str> = bundles.map(|item| names::folder(&item.path)).collect();

    let mut strays = Vec::new();
    for item in pile.items.iter().filter(|item| !item.claimed) {
        let error = explain(names::file_name(&item.path), diagnose(files, item));
        let (waits, problem) = (error.code == "missing-file", Problem::new(&item.path, error));
        let beside_bundle = || bundle_folders.iter().any(|folder| folder.starts_with(names::folder(&item.path)));
        let pairing = if is_data(&item) { bundle_key(&item.path) } else { names::folder(&item.path).into() };
        // The file that it needs is here but broken, and has a message of its own.
        if waits && broken.contains(&pairing) {
            opened.waiting.push(item.id);
        } else if looks_like_model(item) || (waits && !(is_tensorflow_extra(item) && beside_bundle())) {
            opened.waiting.extend(waits.then_some(item.id));
            opened.unopened.push(problem);
        } else {
            strays.push(problem);
        }
    }
    if opened.checkpoints.is_empty() && opened.unopened.is_empty() {
        opened.unopened = summarised(if passed_over.is_empty() { strays } else { passed_over });
    }
    let mut seen = HashSet::new();
    opened.waiting.retain(|id| seen.insert(*id));
}

fn bundle_key(path: &str) -> String {
    names::bundle_prefix(path).to_lowercase()
}

/// For a file that gives other files their names and shapes: their common prefix, or their folder.
fn describes(path: &str) -> Option<String> {
    match names::plain(path).rsplit('.').next()? {
        "index" => Some(bundle_key(path)),
        "json" | "onnx" => Some(names::folder(path).into()),
        _ => None,
    }
}

fn summarised(mut problems: Vec<Problem>) -> Vec<Problem> {
    // A pointer says more than any number of other strays.
    if problems.iter().any(|problem| problem.code == "lfs-pointer") {
        problems.retain(|problem| problem.code == "lfs-pointer");
    } else if problems.len() > STRAYS_LISTED {
        let count = problems.len();
        let message = format!("None of these {count} files is a checkpoint. Open the folder that holds the weights.");
        let folder = problems[0].file.split('/').next().unwrap_or_default();
        return vec![Problem::new(folder, Error::new("not-a-checkpoint", message))];
    }
    problems
}
