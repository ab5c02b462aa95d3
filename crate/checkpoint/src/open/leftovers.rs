//! Decides which of the files that did not open are worth a message, and which are strays.

use std::collections::HashSet;

use weightroom_core::Error;

use super::diagnose::{diagnose, is_data_shard, is_tensorflow_extra, looks_like_model};
use super::{Missing, Opened, finish, unreadable};
use crate::bytes::Files;
use crate::errors::explain;
use crate::formats::{Evidence, FILES};
use crate::index::{Index, Problem};
use crate::pile::{Item, Kind, Pile, names};
use crate::text;

/// A smaller member of an archive, or one of text, is taken to hold no weights.
const NOTABLE_BYTES: u64 = 4096;
const STRAYS_LISTED: usize = 5;

/// Whether a failure to read `item` may only mean that it was never meant to be a checkpoint.
pub fn may_pass_over(item: &Item, problem: &Problem) -> bool {
    let has_signature = match item.kind {
        Kind::Json => false,
        Kind::Format(row) => FILES[row].evidence != Evidence::Likeness,
        _ => true,
    };
    let is_serious = match problem.code.as_str() {
        "incomplete" | "missing-file" | "file-changed" => true,
        "damaged" | "limit" => has_signature,
        _ => false,
    };
    !is_serious && !looks_like_model(item) && problem.file == item.path
}

/// Tells the first checkpoint from each archive of the members that may hold values and did not open.
pub fn report_members(files: &Files, pile: &Pile, dropped: usize, checkpoints: &mut [Index]) {
    let is_notable = |item: &&Item| {
        let is_binary = || {
            files
                .head(&item.data, 512)
                .is_ok_and(|head| head.contains(&0) || text::lossy(&head).matches('\u{fffd}').count() > 1)
        };
        let is_known = names::is_hidden(&item.path) || is_tensorflow_extra(item) || looks_like_model(item);
        !item.claimed && !is_known && item.data.size() >= NOTABLE_BYTES && is_binary()
    };
    for members in pile.items[dropped..].chunk_by(|a, b| a.id == b.id) {
        let id = members[0].id;
        let Some(archive) = pile.items.iter().find(|item| item.id == id) else { continue };
        let Some(first) = checkpoints.iter_mut().find(|index| index.files.iter().any(|file| file.id == id)) else {
            continue;
        };
        let part = |item: &Item| (item.path[archive.path.len() + 1..].to_string(), item.data.size());
        let parts: Vec<(String, u64)> = members.iter().filter(is_notable).map(part).collect();
        first
            .problems
            .extend(finish::unlisted(&archive.path, &parts).map(|notice| Problem::new(&archive.path, notice)));
    }
}

/// A bundle's data file names nothing, but its own name gives that of its index.
pub fn name_missing(dropped: &[Item], opened: &mut Opened) {
    for item in dropped.iter().filter(|item| !item.claimed && is_data_shard(&names::plain(&item.path))) {
        let name = format!("{}.index", names::bundle_prefix(names::file_name(&item.path)));
        opened.missing.push(Missing { of: item.id, name });
    }
}

/// `passed_over` are reported only if nothing else has come of the drop.
pub fn report(files: &Files, pile: &Pile, passed_over: Vec<Problem>, opened: &mut Opened) {
    let is_index = |item: &&Item| {
        let is_table = matches!(item.kind, Kind::Format(row) if FILES[row].extensions.contains(&"index"));
        is_table || names::plain(&item.path).ends_with(".index")
    };
    let is_data = |item: &&Item| is_data_shard(&names::plain(&item.path));
    let unread = pile.items.iter().filter(|item| !item.claimed && looks_like_model(item) && !is_data(item));
    let broken = opened.unopened.iter().map(|problem| &problem.file).chain(unread.map(|item| &item.path));
    let broken: HashSet<String> = broken.filter_map(|path| describes(path)).collect();
    let bundles = pile.items.iter().filter(|item| is_index(item) || is_data(item));
    let bundle_folders: HashSet<&str> = bundles.map(|item| names::folder(&item.path)).collect();

    let mut strays = Vec::new();
    let mut recognised = Vec::new();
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
            let head = files.head(&item.data, 256).unwrap_or_default();
            let list = if unreadable::identify(&item.path, &head).is_some() { &mut recognised } else { &mut strays };
            list.push(problem);
        }
    }
    if opened.checkpoints.is_empty() && opened.unopened.is_empty() {
        // A file that can be called what it is says more than the rest.
        recognised.truncate(STRAYS_LISTED);
        let most_telling = [recognised, passed_over, strays].into_iter().find(|problems| !problems.is_empty());
        opened.unopened = summarised(most_telling.unwrap_or_default());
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
