//! Works out what an array of labels holds, and reads it.

use weightroom_core::Result;
use weightroom_core::dataset::{Targets, Task};
use weightroom_core::shapes::{count, spell};
use weightroom_values::DType;

use super::pairs::{Member, Pair};
use super::{alike, channels_at_end, channels_first, floats, numbers, resumed};
use crate::classes::{Labels, MAX_OUTPUTS, numerals};
use crate::input::Request;
use crate::invalid;
use crate::parts::Parts;
use crate::schema::ArrayForm;
use crate::task::{self, Tally};

enum Reading {
    /// Each input is its own target.
    Nothing,
    /// One class an example, as a number, a text or a one-hot row.
    Class(Labels),
    /// An output number for each position.
    Positions {
        classes: usize,
        is_limit: bool,
    },
    Values {
        channels_last: bool,
        pixels: bool,
    },
}

pub struct TargetReader {
    task: Task,
    reading: Reading,
    /// Of one example's labels in the first training array.
    stored: Vec<usize>,
    shape: Vec<usize>,
    chosen_names: Option<Vec<String>>,
}

impl TargetReader {
    pub fn new(
        first: &Pair,
        form: &ArrayForm,
        asked: Option<Task>,
        request: &Request,
        notes: &mut Vec<String>,
    ) -> Result<Self> {
        let chosen_names = request.options.classes.clone();
        let Some(member) = first.labels.as_ref().filter(|_| asked != Some(Task::Input)) else {
            let (stored, shape) = (Vec::new(), Vec::new());
            return Ok(Self { task: Task::Input, reading: Reading::Nothing, stored, shape, chosen_names });
        };
        let stored = example_shape(member, &first.inputs)?;
        let task = match asked {
            Some(task) => task,
            None => guess_task(member, &stored, &first.inputs, request)?,
        };
        if asked.is_none() && task != Task::Classes {
            notes.push(task::note(&member.title, task));
        }
        let is_single = count(&stored) == 1;
        let (reading, shape) = match task {
            Task::Input => (Reading::Nothing, Vec::new()),
            Task::Classes if !is_single && has_positions(member, &stored, request)? => {
                let outputs = classes_at_a_position(&stored, request);
                let known = resumed(request).map_or(0, |known| known.classes.len());
                let classes = outputs.unwrap_or(known);
                (Reading::Positions { classes, is_limit: outputs.is_some() }, vec![count(&stored)])
            }
            Task::Classes => (Reading::Class(Labels::new(asked.is_some())), Vec::new()),
            Task::Labels if is_single && !are_chances(member) => (Reading::Class(Labels::new(true)), Vec::new()),
            Task::Labels if is_single && request.outputs() > Some(1) => (Reading::Class(Labels::new(true)), Vec::new()),
            Task::Labels | Task::Numbers => {
                let (shape, channels_last) = value_shape(&stored, form, request);
                let is_bright = |value: f64| value > 127.0;
                let pixels =
                    form.pixels && shape.len() == 3 && member.array.dtype == "u8" && numbers(member)?.any(is_bright);
                if pixels {
                    notes.push(format!("{} holds pixels too, which are divided by 255.", member.title));
                }
                (Reading::Values { channels_last, pixels }, shape)
            }
        };
        Ok(Self { task, reading, stored, shape, chosen_names })
    }

    pub fn read(&mut self, pair: &Pair) -> Result<Targets> {
        let member = match (&pair.labels, &self.reading) {
            (_, Reading::Nothing) => return Ok(Targets::Values(Vec::new())),
            (Some(member), _) => member,
            (None, _) => return Err(invalid(format!("{} has no labels. Add them as y.", pair.inputs.title))),
        };
        let stored = example_shape(member, &pair.inputs)?;
        if !alike(&stored, &self.stored) && !matches!(self.reading, Reading::Class(_)) {
            let (title, found, wanted) = (&member.title, spell(&stored), spell(&self.stored));
            return Err(invalid(format!(
                "{title} has labels of {found}, but the training labels are {wanted}. Every set needs the same shape."
            )));
        }
        match &mut self.reading {
            Reading::Nothing => Ok(Targets::Values(Vec::new())),
            Reading::Class(labels) => read_classes(member, count(&stored), labels).map(Targets::Classes),
            Reading::Positions { classes, is_limit } => {
                let limit = if *is_limit { *classes } else { MAX_OUTPUTS } as f64;
                let is_class = |value: f64| value.fract() == 0.0 && (0.0..limit).contains(&value);
                let check = |value| (!is_class(value)).then_some("the number of one of the model's classes, from 0 up");
                let ids: Vec<u32> = floats(member, check)?.into_iter().map(|value| value as u32).collect();
                *classes = ids.iter().map(|&id| id as usize + 1).fold(*classes, usize::max);
                Ok(Targets::Classes(ids))
            }
            Reading::Values { channels_last, pixels } => {
                let full = if *pixels { 255.0 } else { 1.0 };
                let is_bounded = self.task == Task::Labels;
                let check =
                    |value: f64| (is_bounded && !(0.0..=full).contains(&value)).then_some("from 0 (no) to 1 (yes)");
                let mut values = floats(member, check)?;
                if *pixels {
                    values.iter_mut().for_each(|value| *value /= 255.0);
                }
                if *channels_last {
                    channels_first(&mut values, &self.shape);
                }
                Ok(Targets::Values(values))
            }
        }
    }

    pub fn finish(self, parts: &mut Parts) {
        let names = |count: usize, unnamed: Vec<String>| {
            self.chosen_names.filter(|names| names.len() == count).unwrap_or(unnamed)
        };
        match (self.reading, self.shape.as_slice()) {
            (Reading::Class(labels), _) => parts.labels = Some(labels),
            (Reading::Positions { classes, .. }, _) => parts.schema.classes = names(classes, numerals(classes)),
            (Reading::Values { .. }, &[outputs]) => {
                parts.schema.classes = names(outputs, (1..=outputs).map(|number| format!("output {number}")).collect());
            }
            (Reading::Values { .. } | Reading::Nothing, _) => {}
        }
        parts.schema.task = self.task;
        parts.target_shape = self.shape;
    }
}

/// The shape of one example's labels. One label each can come as a list, a row or a column.
fn example_shape(member: &Member, inputs: &Member) -> Result<Vec<usize>> {
    let examples = inputs.array.shape[0];
    match member.array.shape.as_slice() {
        shape if count(shape) == examples => Ok(Vec::new()),
        [rows, rest @ ..] if *rows == examples && count(rest) > 0 => Ok(rest.to_vec()),
        shape => Err(invalid(format!(
            "{} has {examples} examples ({}), but the labels in {} are {}. They must belong together, with the \
             examples along the first axis.",
            inputs.title,
            spell(&inputs.array.shape),
            member.title,
            spell(shape)
        ))),
    }
}

fn guess_task(member: &Member, stored: &[usize], inputs: &Member, request: &Request) -> Result<Task> {
    let array = &member.array;
    if array.dtype == "string" {
        return Ok(if request.outputs() == Some(1) { Task::Labels } else { Task::Classes });
    }
    let holds_integers = !DType::parse(&array.dtype).is_float();
    if count(stored) == 1 {
        return Ok(numbers(member)?.collect::<Tally>().task(request.outputs(), holds_integers));
    }
    let are_yes_or_no = numbers(member)?.all(|value| value == 0.0 || value == 1.0);
    Ok(if classes_at_a_position(stored, request).is_some() {
        Task::Classes
    } else if array.shape == inputs.array.shape && array.bytes == inputs.array.bytes {
        Task::Input
    } else if is_one_hot(member, stored)? {
        Task::Classes
    } else if are_yes_or_no {
        Task::Labels
    } else if holds_integers && request.outputs().is_none() && array.shape == inputs.array.shape && stored.len() == 1 {
        // The next token at each position.
        Task::Classes
    } else {
        Task::Numbers
    })
}

fn hot_class(row: &[f64]) -> Option<usize> {
    let is_alone = row.iter().filter(|&&value| value != 0.0).count() == 1;
    row.iter().position(|&value| value == 1.0).filter(|_| is_alone)
}

fn is_one_hot(member: &Member, stored: &[usize]) -> Result<bool> {
    let &[classes] = stored else { return Ok(false) };
    Ok(numbers(member)?.collect::<Vec<_>>().chunks(classes).all(|row| hot_class(row).is_some()))
}

/// Whether labels with several values each are a class for each position, and not one-hot rows.
fn has_positions(member: &Member, stored: &[usize], request: &Request) -> Result<bool> {
    if classes_at_a_position(stored, request).is_some() {
        return Ok(true);
    }
    Ok(request.outputs().is_none() && (stored.len() > 1 || numbers(member)?.any(|value| value > 1.0)))
}

/// How many classes the model chooses from at each position of labels of the shape `stored`.
fn classes_at_a_position(stored: &[usize], request: &Request) -> Option<usize> {
    let outputs = count(request.expected.output.as_deref().filter(|output| output.len() > 1)?);
    Some(outputs / count(stored))
        .filter(|&classes| outputs.is_multiple_of(count(stored)) && (2..=MAX_OUTPUTS).contains(&classes))
}

fn are_chances(member: &Member) -> bool {
    numbers(member).is_ok_and(|mut values| values.all(|value| (0.0..=1.0).contains(&value)))
}

/// The shape of an example's values, and whether their last axis is moved to the front to give it.
fn value_shape(stored: &[usize], form: &ArrayForm, request: &Request) -> (Vec<usize>, bool) {
    let fits_moved = |shape: &[usize]| shape.len() >= 3 && alike(stored, &channels_at_end(shape));
    match (request.expected.output.as_deref(), stored) {
        // An imported model gives its output in its source's layout.
        (Some(output), _) if !output.is_empty() && stored == output => (output.to_vec(), false),
        (Some(output), _) if fits_moved(output) && (form.channels_last || request.expected.channels_last) => {
            (output.to_vec(), true)
        }
        (Some(output), _) if !output.is_empty() && alike(stored, output) => (output.to_vec(), false),
        (_, []) => (vec![1], false),
        _ if stored == form.stored => (form.shape.clone(), form.channels_last),
        (_, &[rows, columns, channels]) if form.channels_last => (vec![channels, rows, columns], true),
        (_, &[rows, columns]) if form.shape.ends_with(stored) && form.shape.len() == 3 => {
            (vec![1, rows, columns], false)
        }
        _ => (stored.to_vec(), false),
    }
}

/// From texts, numbers, or one-hot rows of `width` values.
fn read_classes(member: &Member, width: usize, labels: &mut Labels) -> Result<Vec<u32>> {
    let Member { title, array, .. } = member;
    let place = |row: usize| move || format!("{title}, example {row}");
    if array.dtype == "string" && width == 1 && array.strings.len() == count(&array.shape) {
        return array.strings.iter().enumerate().map(|(row, text)| labels.id(text, &place(row))).collect();
    }
    if width == 1 {
        return numbers(member)?.enumerate().map(|(row, value)| labels.id_of_number(value, &place(row))).collect();
    }
    let values: Vec<f64> = numbers(member)?.collect();
    let id = |(row, values): (usize, &[f64])| match hot_class(values) {
        Some(class) => labels.id_of_number(class as f64, &place(row)),
        None => Err(invalid(format!(
            "{}: the label is not one-hot. Give each example one class, or choose yes-or-no labels (task).",
            place(row)()
        ))),
    };
    values.chunks_exact(width).enumerate().map(id).collect()
}
