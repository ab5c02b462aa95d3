//! Works out which columns are the label, and what task they set.

use weightroom_core::Result;
use weightroom_core::dataset::Task;
use weightroom_core::shapes::count;

use super::number::{parse, yes_or_no};
use super::profile::Table;
use super::time;
use crate::classes::look_like_classes;
use crate::input::Request;
use crate::task::{self, Tally};
use crate::text::{name_key, words};
use crate::{ambiguous, sets};

const LABEL_NAMES: [&[&str]; 2] = [
    &["label", "labels", "class", "target", "class label"],
    &["y", "species", "variety", "outcome", "diagnosis", "survived", "digit", "category", "output", "result"],
];
/// A column whose name has one of these words holds classes, if its numbers repeat at all.
const CLASS_WORDS: [&str; 9] = ["label", "labels", "class", "species", "variety", "digit", "category", "id", "code"];
/// A last column whose name has one of these words is a quantity to predict.
const QUANTITY_WORDS: [&str; 14] = [
    "y", "target", "output", "result", "outcome", "price", "cost", "charges", "value", "sales", "salary", "medv",
    "demand", "yield",
];

/// 0 for a name that nearly always means the label, and 1 for one that often does.
pub fn label_rank(name: &str) -> Option<usize> {
    let key = name_key(name);
    LABEL_NAMES.iter().position(|names| names.contains(&key.as_str()))
}

/// The label columns and the task. `chosen` are the user's, if any.
pub fn choose(
    table: &Table,
    chosen: Vec<usize>,
    usable: &[usize],
    is_series: bool,
    request: &Request,
    notes: &mut Vec<String>,
) -> Result<(Vec<usize>, Task)> {
    let guesser = Guesser { table, usable };
    let asked = request.task(None);
    let is_autoencoder =
        request.options.task.is_none() && request.gives_its_input() && request.outputs() == Some(usable.len());
    if asked == Some(Task::Input) || (is_autoencoder && chosen.is_empty() && !is_series) {
        let labels = if chosen.is_empty() { guesser.named_classes() } else { chosen };
        if !labels.is_empty() && !is_series {
            notes.push(format!("{} is a label, and so no part of the input.", table.names(&labels)));
        }
        return Ok((labels, Task::Input));
    }
    let labels = match chosen.is_empty() {
        true => guesser.labels(asked, is_series, request, notes)?,
        false => chosen,
    };
    if let [label] = labels[..]
        && let Some(group) = guesser.one_hot_group(label)
    {
        notes.push(format!(
            "Exactly one of {} is 1 in each row, so the others give the label away. Choose them all as the label, or \
             leave the others out.",
            table.names(&group)
        ));
    }
    let task = asked.unwrap_or_else(|| guess_task(table, &labels, is_series, request));
    if asked.is_none() && (task != Task::Classes || labels.len() > 1) {
        notes.push(task::note(&table.names(&labels), task));
    }
    Ok((labels, task))
}

fn guess_task(table: &Table, labels: &[usize], is_series: bool, request: &Request) -> Task {
    let &[label] = labels else {
        return match labels.iter().all(|&label| table.profiles[label].is_yes_or_no()) {
            true if is_one_hot(table, labels) => Task::Classes,
            true => Task::Labels,
            false => Task::Numbers,
        };
    };
    if !table.profiles[label].is_numeric_label() {
        return if request.outputs() == Some(1) { Task::Labels } else { Task::Classes };
    }
    let decimal = table.decimal_mark(label, request.options.decimal).unwrap_or('.');
    let tally: Tally = table.records().filter_map(|record| parse(record.cell(label), decimal)).collect();
    let is_named_so = has_word(&table.sheet.columns[label], &CLASS_WORDS) || request.options.classes.is_some();
    if is_series && !is_named_so && tally.distinct() > 2 {
        return Task::Numbers;
    }
    tally.task(request.outputs(), is_named_so)
}

fn has_word(name: &str, wanted: &[&str]) -> bool {
    words(name).iter().any(|word| wanted.contains(&word.as_str()))
}

/// Whether exactly one of `columns` says yes in each row.
fn is_one_hot(table: &Table, columns: &[usize]) -> bool {
    table
        .records()
        .all(|record| columns.iter().filter(|&&column| yes_or_no(record.cell(column)) == Some(true)).count() == 1)
}

struct Guesser<'a> {
    table: &'a Table,
    usable: &'a [usize],
}

impl Guesser<'_> {
    fn labels(
        &self,
        asked: Option<Task>,
        is_series: bool,
        request: &Request,
        notes: &mut Vec<String>,
    ) -> Result<Vec<usize>> {
        let table = self.table;
        let unsure = |why: String| ambiguous(format!("{}: {why}. Choose the label column (label).", table.sheet.file));
        let by_model = self.one_for_each_output(asked, is_series, request);
        match self.ranked(0).collect::<Vec<_>>()[..] {
            [] => {}
            [column] => return Ok(vec![column]),
            ref several => return Err(unsure(format!("{} could each be the label", table.names(several)))),
        }
        let ends_in_classes = || self.usable.last().is_some_and(|&last| self.classes(last).is_some());
        let single = || match asked {
            Some(Task::Numbers) => self.quantity(),
            None if is_series || (request.outputs() == Some(1) && !ends_in_classes()) => self.quantity(),
            _ => self.likeliest(),
        };
        let flags = self.last_flags();
        let labels = match by_model {
            Some(labels) => labels,
            None if asked == Some(Task::Labels) && flags.len() > 1 && request.outputs() != Some(1) => flags.to_vec(),
            None => {
                let label = single().ok_or_else(|| {
                    let why = "no column is named like a label, and neither the first nor the last looks like one";
                    let mut error = unsure(format!("{why}. The columns are {}", table.names(self.usable)));
                    if !is_series && time::find_column(table, &[]).is_some() {
                        error.message += " To predict each row from those before it, read them as a series (window).";
                    }
                    error
                })?;
                self.one_hot_group(label).filter(|_| asked != Some(Task::Numbers)).unwrap_or(vec![label])
            }
        };
        let verb = if labels.len() == 1 { "looks" } else { "look" };
        notes.push(format!("{} {verb} like the label. If that is wrong, choose another column.", table.names(&labels)));
        if labels.len() == 1 && flags.len() > 2 && flags.last() == labels.last() {
            let others = table.names(&flags[..flags.len() - 1]);
            notes.push(format!("{others} also say yes or no, and are features. If they are labels, choose them too."));
        }
        Ok(labels)
    }

    /// The last columns, if the model has several outputs and the columns before them are its inputs.
    fn one_for_each_output(&self, asked: Option<Task>, is_series: bool, request: &Request) -> Option<Vec<usize>> {
        let outputs = request.outputs().filter(|&outputs| outputs > 1 && asked != Some(Task::Classes))?;
        let (inputs, labels) = self.usable.split_at(self.usable.len().checked_sub(outputs)?);
        let are_values =
            labels.iter().all(|&label| self.is_numeric(label) || self.table.profiles[label].is_yes_or_no());
        let fit =
            (is_series && inputs.is_empty()) || request.expected.input.as_deref().map(count) == Some(inputs.len());
        (are_values && (fit || asked == Some(Task::Numbers))).then(|| labels.to_vec())
    }

    fn ranked(&self, rank: usize) -> impl DoubleEndedIterator<Item = usize> {
        self.usable.iter().copied().filter(move |&column| label_rank(&self.table.sheet.columns[column]) == Some(rank))
    }

    fn is_numeric(&self, column: usize) -> bool {
        self.table.profiles[column].is_numeric()
    }

    /// The columns that are named like a label and hold classes.
    fn named_classes(&self) -> Vec<usize> {
        self.ranked(0).chain(self.ranked(1).filter(|&column| self.classes(column).is_some())).collect()
    }

    /// The number of classes, if the column looks like classes.
    fn classes(&self, column: usize) -> Option<usize> {
        let (values, rows) = self.table.distinct(column);
        let repeats = values < rows || rows < 4;
        let fits = values > 1 && repeats && look_like_classes(values, rows);
        (fits && !self.table.profiles[column].has_fractions && !self.names_sets(column)).then_some(values)
    }

    /// Whether the column's numbers are a quantity such as an age, however often they repeat.
    fn is_quantity(&self, column: usize) -> bool {
        let values = self.table.records().filter_map(|record| parse(record.cell(column), '.'));
        let is_named_as_classes = has_word(&self.table.sheet.columns[column], &CLASS_WORDS);
        self.is_numeric(column) && values.collect::<Tally>().task(None, is_named_as_classes) == Task::Numbers
    }

    /// Whether the column says which set each row is in, with words such as "Training" and "PublicTest".
    fn names_sets(&self, column: usize) -> bool {
        !self.is_numeric(column) && self.table.sample().all(|record| sets::named_in(record.cell(column)).is_some())
    }

    /// The numeric column that is likeliest to be predicted.
    fn quantity(&self) -> Option<usize> {
        let by_name = self.ranked(1).rfind(|&column| self.is_numeric(column));
        by_name
            .or_else(|| self.usable.iter().copied().rfind(|&column| self.is_numeric(column)))
            .or_else(|| self.likeliest())
    }

    /// A column of classes if there is one, and otherwise a quantity.
    fn likeliest(&self) -> Option<usize> {
        if let Some(named) = self.ranked(1).rfind(|&column| self.classes(column).is_some()) {
            return Some(named);
        }
        let first = *self.usable.first()?;
        let last = *self.usable.last()?;
        if self.is_numeric(last)
            && has_word(&self.table.sheet.columns[last], &QUANTITY_WORDS)
            && self.classes(last).is_none_or(|classes| classes > 20)
        {
            return Some(last);
        }
        let [first_max, last_max] = [first, last].map(|column| self.table.profiles[column].max);
        let first_classes = self.classes(first).filter(|_| !self.is_quantity(first));
        match (first_classes, self.classes(last)) {
            // The last pixel of a picture is nearly always dark, and so has few values too.
            (Some(_), Some(_)) if self.usable.len() > 256 && last_max > first_max => Some(first),
            (Some(few), Some(many)) if self.is_numeric(last) && many > 2 * few && many > 10 => Some(first),
            (Some(_), Some(_)) if !self.is_numeric(first) && self.is_numeric(last) && last_max > 10.0 => Some(first),
            (_, Some(_)) => Some(last),
            (Some(_), None) => Some(first),
            // Of two columns of numbers, either could be predicted from the other.
            (None, None) => self.only_text().or(Some(last).filter(|_| self.is_numeric(last) && self.usable.len() > 2)),
        }
    }

    fn only_text(&self) -> Option<usize> {
        let mut texts =
            self.usable.iter().filter(|&&column| !self.is_numeric(column) && self.classes(column).is_some());
        texts.next().copied().filter(|_| texts.next().is_none())
    }

    /// The columns at the end that say yes or no.
    fn last_flags(&self) -> &[usize] {
        let flags = self.usable.iter().rev().take_while(|&&column| self.table.profiles[column].is_yes_or_no()).count();
        &self.usable[self.usable.len() - flags..]
    }

    /// Neighbouring columns, `label` among them, of which exactly one says yes in each row.
    fn one_hot_group(&self, label: usize) -> Option<Vec<usize>> {
        let Table { profiles, rows, .. } = self.table;
        let is_flag = |column: usize| profiles[column].is_yes_or_no();
        let position = self.usable.iter().position(|&column| column == label).filter(|_| *rows >= 10)?;
        for start in (0..=position).rev().take_while(|&start| is_flag(self.usable[start])) {
            let mut group = Vec::new();
            let mut yes = 0;
            for &column in self.usable[start..].iter().take_while(|&&column| is_flag(column)) {
                if yes >= *rows {
                    break;
                }
                yes += profiles[column].yes;
                group.push(column);
            }
            if yes == *rows && group.len() > 1 && group.contains(&label) && is_one_hot(self.table, &group) {
                return Some(group);
            }
        }
        None
    }
}
