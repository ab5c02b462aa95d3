//! Puts a model's outputs into words, and into a CSV file.

use serde::Serialize;
use weightroom_core::Result;
use weightroom_core::dataset::Task;

use super::{Encoder, Rows};
use crate::summary::holding;
use crate::text::{first_few, short_number};
use crate::{Schema, Skipped, invalid};

/// With more classes, a CSV file has the chance of the likeliest alone.
const MOST_CLASS_COLUMNS: usize = 100;

#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Answer {
    /// The likeliest class, the labels that hold, or the first numbers as text.
    pub label: String,
    /// The chance that `label` is right, by the model. Absent for numbers.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub confidence: Option<f32>,
    /// A chance for each class or label, or each number in its own units. Where there is a class for each position,
    /// these are the numbers of the likeliest classes.
    pub values: Vec<f32>,
}

/// A model's answers to new examples.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct Predictions {
    pub task: Task,
    /// The name of each of an answer's values.
    pub outputs: Vec<String>,
    /// The names of `cells`: a table's columns, or "file" for pictures.
    pub columns: Vec<String>,
    /// For each answer, the row or file that it is for.
    pub cells: Vec<Vec<String>>,
    pub answers: Vec<Answer>,
    /// Rows and pictures that have no answer.
    pub skipped: Vec<Skipped>,
    pub notes: Vec<String>,
    /// The cells with their answers, as a file to download.
    pub csv: String,
}

impl Encoder {
    /// `outputs` has those of every row in turn: logits for classes and labels, and numbers in their own units.
    pub fn answers(&self, rows: Rows, outputs: &[f32]) -> Result<Predictions> {
        let Rows { columns, cells, skipped, notes, .. } = rows;
        let width = outputs.len().checked_div(cells.len()).unwrap_or_default();
        if width * cells.len() != outputs.len() || (width == 0 && !cells.is_empty()) {
            return Err(invalid(format!("{} outputs cannot be those of {} examples.", outputs.len(), cells.len())));
        }
        let task = self.schema.task;
        let layout = self.class_layout(width);
        let schema = Schema { classes: self.output_names(layout.classes), ..self.schema.clone() };
        let answer = |outputs: &[f32]| match task {
            Task::Classes if layout.positions > 1 => classes_answer(&schema.classes, outputs, layout),
            Task::Classes => class_answer(&schema.classes, outputs),
            Task::Labels => labels_answer(&schema, outputs),
            Task::Numbers | Task::Input => {
                let label = first_few(outputs.iter().map(|&value| short_number(value)));
                Answer { label, confidence: None, values: outputs.to_vec() }
            }
        };
        let answers = outputs.chunks(width.max(1)).map(answer).collect();
        let outputs = match layout.positions {
            1 => schema.classes,
            positions => (1..=positions).map(|position| format!("position {position}")).collect(),
        };
        let mut predictions =
            Predictions { task, outputs, columns, cells, answers, skipped, notes, csv: String::new() };
        predictions.csv = csv(&predictions, layout.positions > 1);
        Ok(predictions)
    }

    /// Classes come last in a sequence, and first in an image.
    fn class_layout(&self, width: usize) -> Layout {
        let (classes, are_first) = match (self.schema.task, self.expected.output.as_deref()) {
            (Task::Classes, Some(&[_, classes])) => (classes, false),
            (Task::Classes, Some(&[classes, _, _, ..])) => (classes, true),
            _ => (width, false),
        };
        match width.checked_rem(classes) {
            Some(0) if width > 0 => Layout { classes, positions: width / classes, are_first },
            _ => Layout { classes: width, positions: 1, are_first },
        }
    }

    /// A model can have more outputs than its data had classes.
    fn output_names(&self, count: usize) -> Vec<String> {
        let unnamed = |index: usize| match self.schema.task {
            Task::Classes if self.schema.classes.is_empty() => index.to_string(),
            Task::Classes => format!("output {index}"),
            Task::Labels | Task::Numbers | Task::Input => format!("output {}", index + 1),
        };
        (0..count).map(|index| self.schema.classes.get(index).cloned().unwrap_or_else(|| unnamed(index))).collect()
    }
}

#[derive(Clone, Copy)]
struct Layout {
    classes: usize,
    positions: usize,
    are_first: bool,
}

fn softmax(logits: &[f32]) -> Vec<f32> {
    let greatest = logits.iter().copied().fold(f32::NEG_INFINITY, f32::max);
    let powers: Vec<f32> = logits.iter().map(|logit| (logit - greatest).exp()).collect();
    let sum: f32 = powers.iter().sum();
    powers.into_iter().map(|power| power / sum).collect()
}

/// The first of the greatest values.
fn likeliest(values: &[f32]) -> usize {
    (0..values.len()).rev().max_by(|&first, &second| values[first].total_cmp(&values[second])).unwrap_or_default()
}

fn class_answer(classes: &[String], logits: &[f32]) -> Answer {
    let values = softmax(logits);
    let class = likeliest(&values);
    Answer { label: classes[class].clone(), confidence: Some(values[class]), values }
}

fn classes_answer(classes: &[String], logits: &[f32], layout: Layout) -> Answer {
    let class_at = |position: usize| {
        let logit = |class: usize| match layout.are_first {
            true => logits[class * layout.positions + position],
            false => logits[position * layout.classes + class],
        };
        likeliest(&(0..layout.classes).map(logit).collect::<Vec<_>>())
    };
    let chosen: Vec<usize> = (0..layout.positions).map(class_at).collect();
    let label = first_few(chosen.iter().map(|&class| classes[class].clone()));
    Answer { label, confidence: None, values: chosen.into_iter().map(|class| class as f32).collect() }
}

fn labels_answer(schema: &Schema, logits: &[f32]) -> Answer {
    let values: Vec<f32> = logits.iter().map(|logit| 1.0 / (1.0 + (-logit).exp())).collect();
    let confidence = values.iter().map(|&chance| chance.max(1.0 - chance)).product();
    Answer { label: holding(schema, &values), confidence: Some(confidence), values }
}

fn csv(predictions: &Predictions, has_positions: bool) -> String {
    let Predictions { task, outputs, columns, cells, answers, .. } = predictions;
    let has_chances = matches!(task, Task::Classes | Task::Labels) && !has_positions;
    let value_columns = if has_chances && outputs.len() > MOST_CLASS_COLUMNS { 0 } else { outputs.len() };
    let prefix = if has_chances { "chance of" } else { "predicted" };

    let mut header = columns.clone();
    if has_chances {
        header.extend(["prediction".into(), "confidence".into()]);
    }
    header.extend(outputs[..value_columns].iter().map(|name| format!("{prefix} {name}")));
    let mut text = line(&header);
    for (cells, answer) in cells.iter().zip(answers) {
        let mut row = cells.clone();
        if has_chances {
            row.extend([answer.label.clone(), answer.confidence.unwrap_or_default().to_string()]);
        }
        row.extend(answer.values[..value_columns].iter().map(f32::to_string));
        text += &line(&row);
    }
    // Without this mark, Excel reads accents wrongly.
    if text.is_ascii() { text } else { format!("\u{feff}{text}") }
}

fn line(cells: &[String]) -> String {
    cells.iter().map(|cell| escaped(cell)).collect::<Vec<_>>().join(",") + "\r\n"
}

/// Quoted where it has to be, and kept from being run as a spreadsheet's formula.
fn escaped(cell: &str) -> String {
    let is_number = cell.replace(',', ".").parse::<f64>().is_ok_and(f64::is_finite);
    let is_formula = cell.starts_with(['=', '+', '-', '@', '\t', '\r']) && !is_number;
    let cell = if is_formula { format!("'{cell}") } else { cell.into() };
    if cell.contains([',', ';', '"', '\n', '\r', '\t']) { format!("\"{}\"", cell.replace('"', "\"\"")) } else { cell }
}
