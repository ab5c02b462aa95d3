//! Tells each picture's set and class from the folders that it is in.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::Result;

use crate::sets::{self, NAMES, TRAIN};
use crate::text::{list, plural, quote, tidy, value_key, words};
use crate::{Skipped, invalid};

pub struct Placed {
    /// Among all the paths, counted through train, dev and test.
    pub index: usize,
    pub path: String,
    pub set: usize,
    pub class: String,
    /// The rest of the path.
    pub within_class: String,
    /// How many of its class come before it in its set.
    pub turn: usize,
}

#[derive(Clone)]
struct Entry<'a> {
    index: usize,
    path: &'a str,
    /// Those that have not been accounted for, outermost first.
    folders: Vec<&'a str>,
    file: &'a str,
}

/// The folder that holds all of `paths`, or else their number.
pub fn name(paths: &[String]) -> String {
    let roots: BTreeSet<_> = paths.iter().map(|path| path.split_once('/').map(|(root, _)| root)).collect();
    match Vec::from_iter(roots)[..] {
        [Some(root)] => root.into(),
        _ => plural(paths.len(), "picture"),
    }
}

/// Numbers by value, and other names by code point, as torchvision and Keras order their folders.
pub fn class_order(placed: &[Placed]) -> Vec<String> {
    let trained = placed.iter().filter(|picture| picture.set == TRAIN);
    let by_key: BTreeMap<String, String> = trained.map(|it| (value_key(&it.class), tidy(&it.class))).collect();
    let names: BTreeSet<String> = by_key.into_values().collect();
    if names.iter().all(|name| name.parse::<i64>().is_ok()) { Vec::new() } else { names.into_iter().collect() }
}

pub fn place(
    lists: [Vec<String>; 3],
    needs_classes: bool,
    notes: &mut Vec<String>,
    skipped: &mut Vec<Skipped>,
) -> Result<Vec<Placed>> {
    let mut indexes = 0..;
    let groups = [0, 1, 2].map(|list| {
        let entries = lists[list].iter().zip(&mut indexes).map(|(path, index)| Entry::new(index, path)).collect();
        by_set(entries, notes)
    });
    let mut placed: Vec<Placed> = Vec::new();
    let mut training_depth = None;
    for (set, groups) in sets::route(groups, notes).into_iter().enumerate() {
        let trained: BTreeSet<String> = placed.iter().map(|picture| value_key(&picture.class)).collect();
        for entries in groups {
            let depth = class_depth(&entries, &trained, training_depth);
            training_depth.get_or_insert(depth);
            let mut loose = Vec::new();
            for Entry { index, path, folders, file } in entries {
                let (class, inner) = match folders.get(depth..) {
                    Some([class, inner @ ..]) if needs_classes => (*class, inner),
                    _ if needs_classes => {
                        loose.push(path);
                        continue;
                    }
                    inner => ("", inner.unwrap_or_default()),
                };
                let within_class = [inner, &[file]].concat().join("/");
                placed.push(Placed { index, path: path.into(), set, class: class.into(), within_class, turn: 0 });
            }
            leave_out_loose(&loose, set, notes, skipped);
        }
        if set == TRAIN {
            check_training(&placed, needs_classes, &lists[TRAIN])?;
        }
    }
    Ok(placed)
}

fn leave_out_loose(paths: &[&str], set: usize, notes: &mut Vec<String>, skipped: &mut Vec<Skipped>) {
    const MOST_LISTED: usize = 20;
    if paths.len() > MOST_LISTED {
        let what = format!("{} pictures of the {} set, such as {},", paths.len(), NAMES[set], quote(paths[0]));
        notes.push(format!("{what} are in no class's folder, and are left out."));
        return;
    }
    skipped
        .extend(paths.iter().map(|&path| Skipped { file: path.into(), reason: "It is in no class's folder.".into() }));
}

fn check_training(placed: &[Placed], needs_classes: bool, paths: &[String]) -> Result<()> {
    let classes: BTreeSet<&str> = placed.iter().map(|picture| picture.class.as_str()).collect();
    let fault = match (paths.first(), Vec::from_iter(classes).as_slice()) {
        (None, _) => "There are no training pictures".into(),
        (Some(path), []) => format!("{path} and the other pictures are not in folders that name their classes"),
        (_, [class]) if needs_classes => format!("Every training picture is in one folder, {}", quote(class)),
        _ => return Ok(()),
    };
    Err(invalid(format!(
        "{fault}. Choose a folder or a zip with a subfolder for each class, as in photos/roses/1.jpg and \
         photos/tulips/2.jpg."
    )))
}

impl<'a> Entry<'a> {
    fn new(index: usize, path: &'a str) -> Self {
        let mut folders: Vec<&str> = path.split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect();
        let file = folders.pop().unwrap_or_default();
        Self { index, path, folders, file }
    }
}

fn names_at<'a>(entries: &[Entry<'a>], depth: usize) -> BTreeSet<&'a str> {
    entries.iter().filter_map(|entry| entry.folders.get(depth).copied()).collect()
}

/// The outermost depth that has more than one folder.
fn first_fork(entries: &[Entry]) -> Option<usize> {
    let deepest = entries.iter().map(|entry| entry.folders.len()).max()?;
    (0..deepest).find(|&depth| names_at(entries, depth).len() > 1)
}

/// The first fork. A set with one class has none, and then goes by the training set, or else by its innermost folder.
fn class_depth(entries: &[Entry], trained: &BTreeSet<String>, training_depth: Option<usize>) -> usize {
    first_fork(entries).unwrap_or_else(|| {
        let deepest = entries.iter().map(|entry| &entry.folders).max_by_key(|folders| folders.len());
        let folders = deepest.map_or(&[][..], Vec::as_slice);
        let known = folders.iter().rposition(|folder| trained.contains(&value_key(folder)));
        known.or(training_depth).unwrap_or(folders.len().saturating_sub(1))
    })
}

/// The entries in groups, each with its name and the set that the name speaks of.
fn by_set<'a>(entries: Vec<Entry<'a>>, notes: &mut Vec<String>) -> Vec<(String, Option<usize>, Vec<Entry<'a>>)> {
    if entries.is_empty() {
        return Vec::new();
    }
    let Some(depth) = set_depth(&entries) else { return vec![("The folder".into(), None, entries)] };
    let mut folders: BTreeMap<&str, Vec<Entry>> = BTreeMap::new();
    for mut entry in entries {
        let folder = if depth < entry.folders.len() { entry.folders.remove(depth) } else { "" };
        folders.entry(folder).or_default().push(entry);
    }
    let (named, others): (Vec<_>, Vec<_>) =
        folders.into_iter().partition(|(folder, _)| sets::named_in(folder).is_some());
    if let Some((_, entries)) = others.first() {
        let total = others.iter().map(|(_, entries)| entries.len()).sum();
        notes.push(format!(
            "Left out for being in no train, val or test folder: {}, such as {}.",
            plural(total, "picture"),
            list(&[entries[0].path])
        ));
    }
    named.into_iter().map(|(folder, entries)| (quote(folder), sets::named_in(folder), entries)).collect()
}

/// The depth of the folders that name sets: above the classes, or within each. A class can be named "train" too.
fn set_depth(entries: &[Entry]) -> Option<usize> {
    let fork = first_fork(entries)?;
    let sets_at = |depth| names_at(entries, depth).into_iter().filter_map(sets::named_in).collect::<BTreeSet<_>>();
    let subfolders = |is_training: bool| -> BTreeSet<&str> {
        let inside = |entry: &&Entry| {
            entry.folders.get(fork).is_some_and(|it| (sets::named_in(it) == Some(TRAIN)) == is_training)
        };
        entries.iter().filter(inside).filter_map(|entry| entry.folders.get(fork + 1).copied()).collect()
    };
    let shares_classes = subfolders(true).intersection(&subfolders(false)).count() > 1;
    let is_plain_set = |name: &&str| words(name).len() == 1 && sets::named_in(name).is_some();
    let inner = names_at(entries, fork + 1);
    if sets_at(fork).len() > 1 || shares_classes {
        Some(fork)
    } else if sets_at(fork + 1).len() > 1 && inner.iter().all(is_plain_set) {
        Some(fork + 1)
    } else {
        None
    }
}
