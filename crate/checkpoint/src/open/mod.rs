//! From a drop of files, in any order, to checkpoints and problems.

mod beside;
mod diagnose;
mod finish;
mod leftovers;
mod order;
mod read;
mod replaced;
mod sniff;
mod unreadable;

use serde::Serialize;

use self::order::Found;
use self::read::Content;
use crate::bytes::{Data, FileId, Files};
use crate::containers::archive::Archive;
use crate::errors::explain;
use crate::index::{Index, Problem};
use crate::pile::{Context, Item, Pile, RENAMED_FILE, WRONG_PAIR, names};
use crate::text;

/// An archive of more files than this is a data set, not a packed checkpoint.
const ARCHIVED_FILES: usize = 5000;

pub struct Input {
    pub id: FileId,
    pub path: String,
}

#[derive(Default)]
pub struct Opened {
    pub checkpoints: Vec<Index>,
    /// Problems that belong to no checkpoint.
    pub unopened: Vec<Problem>,
    /// Files that a later drop could complete.
    pub waiting: Vec<FileId>,
    /// The companions that were asked for and not found, for a caller that can fetch them.
    pub missing: Vec<Missing>,
}

#[derive(Debug, Serialize)]
pub struct Missing {
    /// The file that needs it.
    pub of: FileId,
    /// From that file's folder.
    pub name: String,
}

struct Opening<'a> {
    files: &'a Files,
    pile: Pile,
    /// How many of the pile's files were dropped. The rest are members of archives.
    dropped: usize,
    opened: Opened,
    /// The main file of each checkpoint.
    mains: Vec<usize>,
    /// Failures of files that may only be strays, reported if nothing else comes of the drop.
    quiet: Vec<Problem>,
}

pub fn open(files: &Files, inputs: Vec<Input>) -> Opened {
    let mut opening = Opening {
        files,
        pile: Pile::default(),
        dropped: 0,
        opened: Opened::default(),
        mains: Vec::new(),
        quiet: Vec::new(),
    };
    files.expect(2 * inputs.len() as u64);
    for Input { id, path } in inputs {
        opening.add(id, path.replace('\\', "/"), files.whole(id));
        files.advance(1);
    }
    opening.dropped = opening.pile.items.len();
    opening.read_from(0);
    opening.read_from(opening.dropped);

    let Opening { mut pile, dropped, mut opened, mains, quiet, .. } = opening;
    let outdated = replaced::forget(files, &mut pile, &mut opened);
    let mut found = Vec::new();
    for (position, (index, main)) in opened.checkpoints.drain(..).zip(mains).enumerate() {
        let Item { id, path, .. } = &pile.items[main];
        let archive = if main < dropped { None } else { pile.items.iter().find(|item| item.id == *id) };
        if !outdated.contains(&position) {
            found.push(Found { index, path: path.clone(), archive: archive.map(|item| item.path.clone()) });
        }
    }
    opened.checkpoints = order::order(files, &pile, found);
    leftovers::report_members(files, &pile, dropped, &mut opened.checkpoints);
    leftovers::name_missing(&pile.items[..dropped], &mut opened);
    leftovers::report(files, &pile, quiet, &mut opened);
    opened
}

impl Opening<'_> {
    fn add(&mut self, id: FileId, path: String, data: Data) {
        match sniff::identify(self.files, &path, data) {
            Ok((kind, data)) => self.pile.add(Item { id, path, data, kind, claimed: false }),
            Err(error) => self.opened.unopened.push(Problem::new(&path, explain(names::file_name(&path), error))),
        }
    }

    fn read_from(&mut self, first: usize) {
        let items = &self.pile.items[first..];
        // A loose file may pair with any folder's, so those in folders choose first.
        let rank =
            |item: &Item| (diagnose::holds_bare_values(&item.path), item.kind, names::place(&item.path).is_empty());
        let ranks: Vec<_> = items.iter().map(rank).collect();
        let order = text::order_by(items.len(), &|a, b| {
            ranks[a].cmp(&ranks[b]).then_with(|| items[a].path.cmp(&items[b].path))
        });
        for at in order {
            let (is_bare, kind, _) = ranks[at];
            if !self.pile.items[first + at].claimed && !is_bare && kind.is_readable() {
                self.read(first + at);
            }
            self.files.advance(1);
        }
    }

    fn read(&mut self, at: usize) {
        let mut context = Context::new(self.files, &self.pile, at);
        let mut checkpoint = None;
        let mut folder = Archive::default();
        match read::read(&mut context) {
            Ok(Content::Checkpoint(index)) => checkpoint = finish::finish(&mut context, *index),
            Ok(Content::Folder(archive)) if at < self.dropped && archive.members.len() <= ARCHIVED_FILES => {
                folder = archive;
            }
            Ok(_) if context.problems.is_empty() => return,
            Ok(_) => {}
            Err(error) => {
                // A missing or truncated file is the cause, and whatever it then broke only a symptom.
                if context.missing.is_empty() && context.problems.iter().all(|problem| problem.code == "damaged") {
                    context.warn(error);
                }
                finish::report_missing(&mut context);
            }
        }
        let Context { used, attached, missing, mut problems, .. } = context;
        let has_wrong_file = problems.iter().any(|problem| matches!(problem.code.as_str(), WRONG_PAIR | RENAMED_FILE));
        let has_broken_file =
            used.len() > 1 && problems.iter().any(|problem| checkpoint.is_none() || problem.code == "incomplete");
        let waits = !missing.is_empty() || has_wrong_file || has_broken_file;
        let is_stray = problems.iter().all(|problem| leftovers::may_pass_over(&self.pile.items[at], problem));
        for &at in used.iter().chain(&attached) {
            self.pile.items[at].claimed = true;
            if waits {
                self.opened.waiting.push(self.pile.items[at].id);
            }
        }
        if at < self.dropped {
            let of = self.pile.items[at].id;
            self.opened.missing.extend(missing.into_iter().map(|name| Missing { of, name }));
        }
        match checkpoint {
            Some(index) => {
                self.opened.checkpoints.push(Index { problems, ..index });
                self.mains.push(at);
            }
            None if is_stray => self.quiet.append(&mut problems),
            None => self.opened.unopened.append(&mut problems),
        }
        let Item { id, path, .. } = &self.pile.items[at];
        let (id, path) = (*id, path.clone());
        for member in folder.members.into_iter().filter(|member| !member.name.ends_with('/')) {
            self.add(id, format!("{path}/{}", member.name), member.data);
        }
    }
}
