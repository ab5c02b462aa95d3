//! What a reader is given: the other files of the drop, and a place to report problems that are not fatal.

use std::collections::HashSet;

use weightroom_core::Error;

use super::{Item, Kind, Pile, names};
use crate::bytes::{Data, Files};
use crate::containers::archive::{Archive, Member};
use crate::description::{Description, DescriptionKind};
use crate::errors::{explain, incomplete};
use crate::index::Problem;
use crate::text;

/// What is known about a companion besides its name.
#[derive(Clone, Copy, Default)]
pub struct Wanted<'a> {
    pub size: Option<u64>,
    /// Proof by content.
    pub fits: Option<&'a dyn Fn(&Data) -> bool>,
}

pub struct Context<'a> {
    pub files: &'a Files,
    pub pile: &'a Pile,
    /// The file being read.
    pub current: usize,
    /// All the files of this checkpoint so far.
    pub used: Vec<usize>,
    /// Those of its files that hold no values.
    pub attached: Vec<usize>,
    /// What it holds that no variable uses, each with its size in bytes.
    pub unlisted: Vec<(String, u64)>,
    pub missing: Vec<String>,
    pub problems: Vec<Problem>,
    /// The problems that already say how many variables are intact.
    pub tallied: HashSet<usize>,
}

/// The codes of problems that the right file would put right.
pub const WRONG_PAIR: &str = "wrong-pair";
pub const RENAMED_FILE: &str = "renamed-file";

const PROBLEMS_KEPT: usize = 200;

impl<'a> Context<'a> {
    pub fn new(files: &'a Files, pile: &'a Pile, current: usize) -> Self {
        Self {
            files,
            pile,
            current,
            used: vec![current],
            attached: Vec::new(),
            unlisted: Vec::new(),
            missing: Vec::new(),
            problems: Vec::new(),
            tallied: HashSet::new(),
        }
    }

    pub fn path(&self) -> &'a str {
        &self.pile.items[self.current].path
    }

    pub fn data(&self) -> &'a Data {
        &self.pile.items[self.current].data
    }

    /// A description that comes from the file being read.
    pub fn description(&self, kind: DescriptionKind, data: Data) -> Description {
        Description { kind, name: names::file_name(self.path()).into(), data }
    }

    /// The names of the files in this file's folder.
    pub fn neighbours(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let pile = self.pile;
        let positions = pile.by_folder.get(names::folder(self.path())).into_iter().flatten();
        positions.map(|&at| names::file_name(&pile.items[at].path))
    }

    /// The bytes of a file at exactly this place, taken from this file's folder, without laying claim to it.
    pub fn peek(&self, relative: &str) -> Option<&'a Data> {
        self.find_in_place(relative).map(|at| &self.pile.items[at].data)
    }

    /// Makes a file that [`Self::peek`] finds a part of this checkpoint.
    pub fn attach(&mut self, relative: &str) -> Option<&'a Item> {
        let found = self.find_in_place(relative)?;
        self.attached.push(found);
        Some(&self.pile.items[found])
    }

    /// The files below this file's folder whose paths from there `belong`, as if they were still zipped.
    pub fn folder_as_archive(&mut self, belongs: &dyn Fn(&str) -> bool) -> Archive {
        let mut archive = Archive::default();
        for (at, item) in self.pile.items.iter().enumerate() {
            let Some(name) = item.path.strip_prefix(names::folder(self.path())) else { continue };
            if belongs(name) && !names::is_hidden(name) {
                archive.members.push(Member { name: name.into(), data: item.data.clone() });
                self.attached.push(at);
            }
        }
        archive
    }

    fn find_in_place(&self, relative: &str) -> Option<usize> {
        let path = names::beside(self.path(), relative);
        let named = self.pile.by_name.get(&names::plain(&path))?.iter().copied();
        let path_of = |at: usize| self.pile.items[at].path.as_str();
        let copy = |path| names::split_copy(names::file_name(path)).1;
        let in_place = named.filter(|&at| names::place(path_of(at)) == names::place(&path));
        in_place.max_by_key(|&at| {
            (copy(path_of(at)) == copy(self.path()), names::file_name(path_of(at)) == names::file_name(&path))
        })
    }

    /// Records something in the file that may hold values and that no variable uses.
    pub fn unlisted(&mut self, what: &str, bytes: u64) {
        if bytes > 0 {
            self.unlisted.push((what.chars().take(100).collect(), bytes));
        }
    }

    pub fn warn(&mut self, error: Error) {
        self.report(self.path(), error);
    }

    pub fn warn_about(&mut self, variable: &str, error: Error) {
        let error = explain(&format!("{variable} in {}", names::file_name(self.path())), error);
        if self.problems.len() < PROBLEMS_KEPT {
            self.problems.push(Problem { variable: Some(variable.into()), ..Problem::new(self.path(), error) });
        }
    }

    pub fn report(&mut self, path: &str, error: Error) {
        let problem = Problem::new(path, explain(names::file_name(path), error));
        if self.problems.len() < PROBLEMS_KEPT && !self.problems.contains(&problem) {
            self.problems.push(problem);
        }
    }

    /// The bytes of a file that this one names, which are absent if it was not given.
    pub fn companion(&mut self, name: &str, wanted: Wanted) -> Data {
        let Some(found) = self.claim(name, wanted) else { return Data::missing(name) };
        let Item { path, data, .. } = &self.pile.items[found];
        if let Some(size) = wanted.size.filter(|&size| size > data.size() && data.size() > 0) {
            let (have, need) = (text::grouped(data.size()), text::grouped(size));
            self.report(path, incomplete(format!("it has {have} of its {need} bytes")));
        }
        data.clone()
    }

    /// The file that [`Self::companion`] would give, without laying claim to it.
    pub fn candidate(&self, name: &str, wanted: Wanted) -> Option<&'a Item> {
        self.find(name, wanted).map(|at| &self.pile.items[at])
    }

    /// Takes a file under another name for `name`, if it is the only stray that has exactly this size.
    pub fn renamed_companion(&mut self, name: &str, size: u64) -> Option<Data> {
        let listed = self.missing.iter().position(|missing| missing == name)?;
        let folder = names::place(self.path());
        let is_stray = |at: &&usize| {
            let item = &self.pile.items[**at];
            let is_near = folder.is_empty() || [&folder, ""].contains(&names::place(&item.path).as_str());
            is_near && !item.claimed && !self.used.contains(at) && item.kind != Kind::Empty
        };
        let strays: Vec<&usize> = self.pile.by_size.get(&size)?.iter().filter(is_stray).collect();
        let [&found] = strays[..] else { return None };
        let Item { path, data, .. } = &self.pile.items[found];
        let message = format!(
            "{} needs {name}, which is missing, so {} is used: it has exactly the right size. If that is another \
             model's file, these values are wrong: add {name}.",
            names::file_name(self.path()),
            names::file_name(path)
        );
        self.missing.remove(listed);
        self.used.push(found);
        self.warn(Error::new(RENAMED_FILE, message));
        Some(data.clone())
    }

    /// For a file that belongs here but holds nothing needed.
    pub fn claim_if_present(&mut self, name: &str) -> bool {
        let found = self.find(name, Wanted::default());
        self.used.extend(found);
        found.is_some()
    }

    pub fn claim(&mut self, name: &str, wanted: Wanted) -> Option<usize> {
        let Some(found) = self.find(name, wanted) else {
            self.missing.push(name.into());
            return None;
        };
        self.used.push(found);
        let item = &self.pile.items[found];
        if let Some(failure) = item.failed_download().filter(|_| item.kind != Kind::Empty || wanted.size != Some(0)) {
            self.report(&item.path, failure);
        }
        (!matches!(item.kind, Kind::LfsPointer | Kind::WebPage)).then_some(found)
    }

    /// By name, forgiving accidents but never taking another folder's file; failing that, by content.
    fn find(&self, name: &str, wanted: Wanted) -> Option<usize> {
        let (items, path) = (&self.pile.items, names::beside(self.path(), name));
        let copy = |path| names::split_copy(names::file_name(path)).1;
        let same_folder = |at: usize| names::place(&items[at].path).eq_ignore_ascii_case(&names::place(&path));
        let loose = |at: usize| names::place(&items[at].path).is_empty() || names::place(self.path()).is_empty();
        let fits = |at: usize| wanted.fits.is_some_and(|fits| fits(&items[at].data));
        let whole = |at: usize| wanted.size.is_none_or(|size| items[at].data.size() >= size);

        let named = self.pile.by_name.get(&names::plain(&path)).into_iter().flatten().copied();
        let named: Vec<usize> = named.filter(|&at| same_folder(at) || (loose(at) && !items[at].claimed)).collect();
        let best = named.iter().copied().max_by_key(|&at| {
            let usable = !matches!(items[at].kind, Kind::LfsPointer | Kind::WebPage | Kind::Empty);
            let same_copy = copy(&items[at].path) == copy(self.path());
            (
                named.len() > 1 && fits(at),
                whole(at),
                usable,
                same_folder(at),
                same_copy,
                !items[at].claimed,
                names::place(&items[at].path) == names::place(&path)
                    && names::file_name(&items[at].path) == names::file_name(&path),
            )
        });
        let sized = wanted.size.and_then(|size| self.pile.by_size.get(&size)).into_iter().flatten().copied();
        best.or_else(|| {
            sized.filter(|&at| !items[at].claimed && (same_folder(at) || loose(at))).take(16).find(|&at| fits(at))
        })
    }
}
