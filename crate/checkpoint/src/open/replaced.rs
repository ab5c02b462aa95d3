//! A later drop comes with the files that were waiting. Those that it replaces must not be complained about.

use std::collections::HashSet;

use super::Opened;
use crate::bytes::{FileId, Files};
use crate::index::Index;
use crate::pile::{Item, Pile, RENAMED_FILE, WRONG_PAIR};

/// Whether another file could put this checkpoint right.
fn is_waiting(index: &Index) -> bool {
    let mut codes = index.problems.iter().map(|problem| problem.code.as_str());
    codes.any(|code| matches!(code, "missing-file" | "incomplete" | WRONG_PAIR | RENAMED_FILE))
}

/// Forgets each file that a whole checkpoint has a replacement for, and returns the position of every checkpoint that
/// is then left with no reason to be shown.
pub fn forget(files: &Files, pile: &mut Pile, opened: &mut Opened) -> HashSet<usize> {
    let whole = opened.checkpoints.iter().filter(|index| !is_waiting(index));
    let settled: HashSet<FileId> = whole.flat_map(|index| &index.files).map(|file| file.id).collect();
    // One drop never has a path twice. A loose file that comes again inside its folder is known by its content.
    let replaces = |new: &Item, old: &Item| {
        let is_copy = || {
            !old.path.contains('/')
                && new.data.size() == old.data.size()
                && files.fingerprint(new.id).is_ok_and(|fingerprint| files.fingerprint(old.id) == Ok(fingerprint))
        };
        settled.contains(&new.id) && (new.path == old.path || is_copy())
    };
    let is_replaced = |old: &Item| {
        !settled.contains(&old.id)
            && pile.namesakes(&old.path).iter().take(64).any(|&at| replaces(&pile.items[at], old))
    };
    let replaced: Vec<usize> = (0..pile.items.len()).filter(|&at| is_replaced(&pile.items[at])).collect();
    let mut ids = HashSet::new();
    for at in replaced {
        let item = &mut pile.items[at];
        item.claimed = true;
        ids.insert(item.id);
        opened.unopened.retain(|problem| problem.file != item.path);
    }
    if !ids.is_empty() {
        opened.waiting.retain(|id| !ids.contains(id) && !settled.contains(id));
    }
    let has_replaced = |index: &Index| index.files.iter().any(|file| ids.contains(&file.id));
    (0..opened.checkpoints.len()).filter(|&at| has_replaced(&opened.checkpoints[at])).collect()
}
