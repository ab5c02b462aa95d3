//! What every checkpoint gets after its reader is done: a name, its files, and an account of what is not listed.

use std::collections::HashSet;

use weightroom_core::Error;

use super::{beside, diagnose};
use crate::bytes::Absence;
use crate::errors::incomplete;
use crate::index::{Index, Origin, Problem};
use crate::pile::{Context, WRONG_PAIR, names};
use crate::text;

/// Completes an index, or gives nothing if it is not worth showing.
pub fn finish(context: &mut Context, mut index: Index) -> Option<Index> {
    let items = &context.pile.items;
    let smallest = context.used[1..].iter().min_by_key(|&&at| items[at].data.size());
    report_cuts(context, &index, smallest.map_or(context.path(), |&at| &items[at].path));
    report_missing(context);
    number_duplicates(context, &mut index);
    if !is_worth_showing(context, &index) {
        return None;
    }
    if index.name.is_empty() {
        index.name = names::stem(context.path()).into();
    }
    beside::add_descriptions(context, &mut index);
    if let Some(notice) = unlisted(context.path(), &context.unlisted) {
        context.warn(notice);
    }
    let mut seen = HashSet::new();
    let own = context.used.iter().chain(&context.attached).map(|&at| &items[at]);
    for item in own.filter(|item| seen.insert(item.id)) {
        match context.files.fingerprint(item.id) {
            Ok(fingerprint) => index.files.push(Origin { id: item.id, path: item.path.clone(), fingerprint }),
            Err(error) => context.problems.push(Problem::new(&item.path, error)),
        }
    }
    Some(index)
}

fn is_worth_showing(context: &mut Context, index: &Index) -> bool {
    let mut stored = index.variables.iter().filter(|variable| variable.data.size() > 0).peekable();
    if stored.peek().is_some() && stored.all(|variable| matches!(variable.data.absence(), Some(Absence::File(_)))) {
        return false;
    }
    if !index.variables.is_empty() {
        return true;
    }
    if !context.problems.is_empty() {
        return false;
    }
    let name = names::file_name(context.path());
    if !context.unlisted.is_empty() {
        let (size, parts) = summary(&context.unlisted);
        let message = format!(
            "{name} holds {size} ({parts}), and none of it as tensors in a form that Weightroom reads. Load it with \
             the library that wrote it, and save its arrays as safetensors or .npz."
        );
        context.warn(Error::new("not-a-checkpoint", message));
        return false;
    }
    let is_promised = diagnose::looks_like_model(&context.pile.items[context.current]);
    let may_be_empty = match index.format.as_str() {
        "safetensors" => true,
        "onnx" | "tflite" | "tf-graph" | "pickle" | "flax" => false,
        _ => is_promised,
    };
    if !may_be_empty {
        let message = format!("{name} holds no stored tensors. Open the file that has the weights.");
        context.warn(Error::new("not-a-checkpoint", message));
    }
    may_be_empty
}

fn number_duplicates(context: &mut Context, index: &mut Index) {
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
}

/// The total size of some parts, and the first few of their names.
fn summary(parts: &[(String, u64)]) -> (String, String) {
    let bytes = parts.iter().fold(0u64, |sum, (_, bytes)| sum.saturating_add(*bytes));
    let mut seen = HashSet::new();
    let names: Vec<&String> = parts.iter().map(|(what, _)| what).filter(|what| seen.insert(*what)).collect();
    (text::size(bytes), text::some_of(&names))
}

/// The notice about the parts of a file that no variable uses, each given with its size in bytes.
pub fn unlisted(path: &str, parts: &[(String, u64)]) -> Option<Error> {
    let (size, names) = summary(parts);
    let file = names::file_name(path);
    let message = format!("{file} holds {size} that no variable uses: {names}. Keep this file if you need that.");
    (!parts.is_empty()).then(|| Error::new("unlisted", message))
}

pub fn report_missing(context: &mut Context) {
    let name = names::file_name(context.path());
    let missing = text::some_of(&context.missing);
    let message = match context.missing.len() {
        0 => return,
        1 => format!("{name} needs {missing}, which is missing. Add that file; it should be in the same folder."),
        _ => format!("{name} needs {missing}, which are missing. Add those files; they should be in the same folder."),
    };
    context.warn(Error::new("missing-file", message));
}

/// Says how much of a truncated checkpoint is left. `subject` is the file or files that should hold the rest.
pub fn report_cuts(context: &mut Context, index: &Index, subject: &str) {
    let all = index.variables.len() as u64;
    let cut =
        index.variables.iter().filter(|variable| variable.data.absence() == Some(&Absence::CutOff)).count() as u64;
    if cut == 0 {
        return;
    }
    if !context.problems.iter().any(|problem| matches!(problem.code.as_str(), "incomplete" | "empty" | WRONG_PAIR)) {
        context.report(subject, incomplete("some variables lie past its end"));
    }
    let intact = match all - cut {
        0 => "none is".into(),
        1 => "1 is".into(),
        intact => format!("{} are", text::grouped(intact)),
    };
    let last = context.problems.iter().rposition(|problem| problem.code == "incomplete");
    if let Some(last) = last.filter(|&last| context.tallied.insert(last)) {
        let tally = format!(" Of its {}, {intact} intact.", text::counted(all, "variable"));
        context.problems[last].message.push_str(&tally);
    }
}
