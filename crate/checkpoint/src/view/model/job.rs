//! What a weight does, told from its name and its shape.

use super::layout::{Layouts, split};
use super::mentions;
use crate::index::{Role, Variable};
use crate::text::{counted, grouped, joined};

pub(super) const RECURRENT: [&str; 3] = ["lstm", "gru", "rnn"];

/// Whether it is a table that is looked up by token or by position.
pub fn is_embedding(variable: &Variable) -> bool {
    let (layer, own) = split(variable);
    let names = format!("{} {own}", layer.rsplit(['.', '/']).next().unwrap_or_default()).to_ascii_lowercase();
    let is_named = ["embed", "embd", "wte", "wpe", "shared"].iter().any(|word| names.contains(word));
    variable.shape.len() == 2 && is_named && !names.contains("proj")
}

impl Layouts<'_> {
    /// Such as "64 filters of 7×7 over 3 channels". Nothing where the name and the shape leave it open.
    pub fn job(&self, variable: &Variable) -> Option<String> {
        if variable.role() != Role::Weight || variable.count() == 0 {
            return None;
        }
        match variable.shape[..] {
            [length] => vector(variable, length),
            [rows, columns] => self.matrix(variable, rows, columns),
            [_, _, _] | [_, _, _, _] | [_, _, _, _, _] => self.convolution(variable),
            _ => None,
        }
    }

    fn matrix(&self, variable: &Variable, rows: u64, columns: u64) -> Option<String> {
        if is_embedding(variable) && self.bias_of(variable).is_none() {
            let entry = match () {
                () if mentions(variable, &["pos", "wpe"]) => "position",
                () if mentions(variable, &["type"]) => "token type",
                () if mentions(variable, &["tok", "word", "wte", "shared"]) => "token",
                () => "id",
            };
            return Some(format!("{} of {}, one for each {entry}", counted(rows, "vector"), grouped(columns)));
        }
        let (inputs, outputs) = if self.has_outputs_last(variable)? { (rows, columns) } else { (columns, rows) };
        Some(if mentions(variable, &["weight_hh", "recurrent_kernel"]) {
            format!("a state of {} to {}", grouped(inputs), counted(outputs, "gate value"))
        } else if mentions(variable, &["weight_ih", "_cell/kernel"]) {
            format!("{} to {}", counted(inputs, "input"), counted(outputs, "gate value"))
        } else {
            format!("{} to {}", counted(inputs, "input"), counted(outputs, "output"))
        })
    }

    fn convolution(&self, variable: &Variable) -> Option<String> {
        let shape = &variable.shape[..];
        let rank = shape.len();
        let is_named = ["weight", "kernel", "filter"].iter().any(|word| split(variable).1.contains(word));
        // Attention's heads and tables of positions have three axes too.
        if !(mentions(variable, &["conv"]) || (is_named && rank > 3)) || (rank == 3 && mentions(variable, &RECURRENT)) {
            return None;
        }
        let outputs_last = self.has_outputs_last(variable)?;
        let (mut filters, mut channels, window) = match (self.format, outputs_last) {
            // A depthwise kernel has a 1 where the others have their filters.
            ("tflite", _) if shape[0] == 1 => return None,
            ("tflite", _) => (shape[0], shape[rank - 1], &shape[1..rank - 1]),
            (_, true) => (shape[rank - 1], shape[rank - 2], &shape[..rank - 2]),
            (_, false) => (shape[0], shape[1], &shape[2..]),
        };
        let window = joined(window, "×");
        if outputs_last && mentions(variable, &["depthwise"]) {
            return Some(format!(
                "{} of {window} for each of {}",
                counted(filters, "filter"),
                counted(channels, "channel")
            ));
        }
        // A transposed convolution has its two counts the other way round.
        if self.bias_of(variable).map_or(mentions(variable, &["transpose", "deconv"]), |bias| bias == channels) {
            std::mem::swap(&mut filters, &mut channels);
        }
        Some(format!("{} of {window} over {}", counted(filters, "filter"), counted(channels, "channel")))
    }
}

fn vector(variable: &Variable, length: u64) -> Option<String> {
    match split(variable).1 {
        "weight" | "gamma" | "scale" => Some(format!("a scale for each of {}", counted(length, "channel"))),
        "bias" | "biases" | "beta" if length == 1 => Some("an offset for 1 output".into()),
        "bias" | "biases" | "beta" => Some(format!("an offset for each of {}", counted(length, "output"))),
        _ => None,
    }
}
