//! From a drop of files, in any order, to checkpoints and problems.

mod beside;
mod context;
mod diagnose;
mod leftovers;
pub(crate) mod names;
mod read;
mod sniff;

use std::collections::{HashMap, HashSet};

use weightroom_core::Error;

pub(crate) use self::context::{Context, Wanted};
use self::context::{Item, Pile};
use self::read::Content;
use self::sniff::Kind;
use crate::bytes::{Absence, Data, FileId, Files};
use crate::errors::{explain, incomplete};
use crate::index::{Index, Origin, Problem};
use crate::text;

/// A zip of more files than this is a data set, not a zipped checkpoint.
const ZIPPED_FILES: usize = 1000;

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
}

struct Opening<'a> {
    files: &'a Files,
    pile: Pile,
    opened: Opened,
    /// The path of each checkpoint's main file.
    paths: Vec<String>,
    /// Failures of files that may only be strays, reported if nothing else comes of the drop.
    quiet: Vec<Problem>,
}

pub fn open(files: &Files, inputs: Vec<Input>) -> Opened {
    let mut opening =
        Opening { files, pile: Pile::default(), opened: Opened::default(), paths: Vec::new(), quiet: Vec::new() };
    files.expect(2 * inputs.len() as u64);
    for Input { id, path } in inputs {
        opening.add(id, path.replace('\\', "/"), files.whole(id));
        files.advance(1);
    }
    let dropped = opening.pile.items.len();
    opening.read_from(0);
    opening.read_from(dropped);
    opening.order();
    leftovers::report(files, &opening.pile, opening.quiet, &mut opening.opened);
    opening.opened
}

impl Opening<'_> {
    fn add(&mut self, id: FileId, path: String, data: Data) {
        match sniff::sniff(self.files, &data) {
            Ok(kind) => self.pile.add(Item { id, path, data, kind, claimed: false }),
            Err(error) => self.opened.unopened.push(Problem::new(&path, explain(names::file_name(&path), error))),
        }
    }

    fn read_from(&mut self, first: usize) {
        let items = &self.pile.items[first..];
        // Raw values can start like anything, so files that others name are read only after those.
        let rank = |at: usize| (diagnose::is_data_shard(&names::plain(&items[at].path)), items[at].kind);
        let ranks: Vec<_> = (0..items.len()).map(rank).collect();
        let order = text::order_by(items.len(), &|a, b| {
            ranks[a].cmp(&ranks[b]).then_with(|| items[a].path.cmp(&items[b].path))
        });
        for at in order {
            if !self.pile.items[first + at].claimed && !ranks[at].0 && ranks[at].1 < Kind::State {
                self.read(first + at, first == 0);
            }
            self.files.advance(1);
        }
    }

    fn read(&mut self, at: usize, may_unzip: bool) {
        let mut context = Context::new(self.files, &self.pile, at);
        let (content, path) = (read::read(&mut context), context.path().to_string());
        let (mut checkpoint, mut members) = (None, Vec::new());
        match content {
            Ok(Content::Checkpoint(index)) => checkpoint = finish(&mut context, *index),
            Ok(Content::Bundle(archive)) if may_unzip && archive.members.len() <= ZIPPED_FILES => {
                members = archive.members
            }
            Ok(_) if context.problems.is_empty() => return,
            Ok(_) => {}
            Err(error) => {
                // A missing or truncated file is the cause, and whatever it then broke only a symptom.
                if context.missing.is_empty() && context.problems.iter().all(|problem| problem.code == "damaged") {
                    context.warn(error);
                }
                report_missing(&mut context);
            }
        }
        let Context { used, attached, missing, mut problems, .. } = context;
        let incomplete = !missing.is_empty() || (used.len() > 1 && !problems.is_empty() && checkpoint.is_none());
        let stray = problems.iter().all(|problem| leftovers::may_pass_over(&self.pile.items[at], problem));
        for &at in used.iter().chain(&attached) {
            self.pile.items[at].claimed = true;
            self.opened.waiting.extend(incomplete.then_some(self.pile.items[at].id));
        }
        match checkpoint {
            Some(index) => {
                self.opened.checkpoints.push(Index { problems, ..index });
                self.paths.push(path.clone());
            }
            None if stray => self.quiet.append(&mut problems),
            None => self.opened.unopened.append(&mut problems),
        }
        for member in members.into_iter().filter(|member| !member.name.ends_with('/')) {
            self.add(self.pile.items[at].id, format!("{path}/{}", member.name), member.data);
        }
    }

    /// The latest step first: the one that a `checkpoint` file names, then by the numbers in otherwise equal paths.
    fn order(&mut self) {
        let states = self.pile.items.iter().filter(|item| item.kind == Kind::State);
        let latest =
            states.filter_map(|item| Some(names::beside(&item.path, &diagnose::latest_prefix(self.files, item)?)));
        let latest: HashSet<String> = latest.collect();
        let mut uses: HashMap<String, usize> = HashMap::new();
        self.opened.checkpoints.iter().for_each(|index| *uses.entry(index.name.clone()).or_default() += 1);
        let mut keyed = Vec::new();
        for (mut index, path) in self.opened.checkpoints.drain(..).zip(&self.paths) {
            if uses[&index.name] > 1 {
                let folder = names::folder_name(path);
                index.name =
                    if folder.is_empty() { names::file_name(path).into() } else { format!("{folder}/{}", index.name) };
            }
            let named = latest.contains(path) || latest.contains(&names::beside(path, &names::bundle_prefix(path)));
            keyed.push(((!named, path.replace(|letter: char| letter.is_ascii_digit(), "")), path, index));
        }
        text::sort(&mut keyed, |a, b| a.0.cmp(&b.0).then_with(|| text::natural(b.1, a.1)));
        self.opened.checkpoints = keyed.into_iter().map(|(_, _, index)| index).collect();
    }
}

fn report_missing(context: &mut Context) {
    let (name, missing) = (names::file_name(context.path()), text::some_of(&context.missing));
    let message = match context.missing.len() {
        0 => return,
        1 => format!("{name} needs {missing}, which is missing. Add that file; it should be in the same folder."),
        _ => format!("{name} needs {missing}, which are missing. Add those files; they should be in the same folder."),
    };
    context.warn(Error::new("missing-file", message));
}

fn report_unlisted(context: &mut Context) {
    if context.unlisted.is_empty() {
        return;
    }
    let bytes = context.unlisted.iter().fold(0u64, |sum, (_, bytes)| sum.saturating_add(*bytes));
    let mut seen = HashSet::new();
    let parts: Vec<&String> = context.unlisted.iter().map(|(what, _)| what).filter(|what| seen.insert(*what)).collect();
    let message = format!(
        "{} holds {} that no variable uses: {}. An export leaves that out, so keep this file if you need it.",
        names::file_name(context.path()),
        text::size(bytes),
        text::some_of(&parts)
    );
    context.warn(Error::new("unlisted", message));
}

/// Says how much of a truncated checkpoint is left. `subject` is the file or files that should hold the rest.
fn report_cuts(context: &mut Context, index: &Index, subject: &str) {
    let cut =
        index.variables.iter().filter(|variable| variable.data.absence() == Some(&Absence::CutOff)).count() as u64;
    let all = index.variables.len() as u64;
    let tally = format!(
        "Of its {}, {} intact.",
        text::counted(all, "variable"),
        match all - cut {
            0 => "none is".into(),
            1 => "1 is".into(),
            intact => format!("{} are", text::grouped(intact)),
        }
    );
    if cut > 0 && !context.problems.iter().any(|problem| matches!(problem.code.as_str(), "incomplete" | "empty")) {
        context.report(subject, incomplete("some variables lie past its end"));
    }
    let last = context.problems.iter_mut().rfind(|problem| problem.code == "incomplete");
    if let Some(problem) = last.filter(|problem| cut > 0 && !problem.message.ends_with("intact.")) {
        problem.message = format!("{} {tally}", problem.message);
    }
}

/// Completes an index, or gives nothing if it is not worth showing.
fn finish(context: &mut Context, mut index: Index) -> Option<Index> {
    let (items, path) = (&context.pile.items, context.path());
    let smallest = context.used[1..].iter().min_by_key(|&&at| items[at].data.size());
    report_cuts(context, &index, smallest.map_or(path, |&at| &items[at].path));
    report_missing(context);
    let mut seen = HashSet::new();
    for variable in &mut index.variables {
        if !seen.insert(variable.name.clone()) {
            let message =
                format!("Two variables are called {}, so the later one is listed with a number.", variable.name);
            context.warn_about(&variable.name, Error::new("duplicate-name", message));
            variable.name = format!("{} ({})", variable.name, seen.len() + 1);
            seen.insert(variable.name.clone());
            index.original = None;
        }
    }
    let stored =
        || index.variables.iter().filter(|variable| variable.data.size() > 0).map(|variable| variable.data.absence());
    if stored().next().is_some() && stored().all(|absence| matches!(absence, Some(Absence::File(_)))) {
        return None;
    }
    let may_be_empty = context.problems.is_empty()
        && (index.format == "safetensors" || diagnose::looks_like_model(&items[context.current]));
    if index.variables.is_empty() && !(may_be_empty && index.format != "onnx") {
        if context.problems.is_empty() {
            let message =
                format!("{} holds no stored tensors. Open the file that has the weights.", names::file_name(path));
            context.warn(Error::new("not-a-checkpoint", message));
        }
        return None;
    }
    if index.name.is_empty() {
        index.name = names::stem(path).into();
    }
    beside::add_descriptions(context, &mut index);
    report_unlisted(context);
    let mut seen = HashSet::new();
    for item in context.used.iter().chain(&context.attached).map(|&at| &items[at]).filter(|item| seen.insert(item.id)) {
        match context.files.fingerprint(item.id) {
            Ok(fingerprint) => index.files.push(Origin { id: item.id, path: item.path.clone(), fingerprint }),
            Err(error) => context.problems.push(Problem::new(&item.path, error)),
        }
    }
    Some(index)
}
