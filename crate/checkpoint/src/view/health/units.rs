//! Findings about a layer's units: the filters of a convolution, and the rows or columns of a matrix.

use std::collections::HashMap;

use weightroom_values::profile::{Matrix, Profile, Units};

use super::{Finding, FindingKind, is_learned, median, mentions};
use crate::index::Variable;
use crate::text;
use crate::view::model::Layouts;

/// Each takes 16 bytes during the pass.
const MOST_UNITS: u64 = 1 << 20;
/// Shorter units can be equal by chance, and are slow to go through.
const SHORTEST_UNIT: u64 = 4;
/// A unit is dead at this share of the typical one's size.
const DEAD: f64 = 1e-4;
/// Weight decay leaves a few dead units in many sound models.
const REMARKABLE_SHARE: f64 = 0.05;

/// A matrix may be stored either way round whatever its format, as GPT-2's are, so both its sides are looked at.
pub fn matrix_of(layouts: &Layouts, variable: &Variable) -> Matrix {
    let count = variable.count();
    let [first, .., last] = variable.shape[..] else { return Matrix::default() };
    if !is_learned(variable) || count == 0 {
        return Matrix::default();
    }
    let is_plain = variable.shape.len() == 2;
    let outputs_last = layouts.has_outputs_last(variable) == Some(true);
    let width = if outputs_last { last } else { count / first };
    let height = count / width;
    let fits = |units: u64, length: u64| units > 1 && units <= MOST_UNITS && length >= SHORTEST_UNIT;
    Matrix {
        width,
        rows: (is_plain || !outputs_last) && fits(height, width),
        columns: (is_plain || outputs_last) && fits(width, height),
    }
}

/// One side of a variable.
struct Side<'a> {
    variable: &'a Variable,
    units: &'a Units,
    noun: &'static str,
    /// From one unit's first element to the next one's.
    step: u64,
    /// Whether these are surely the layer's outputs. Inputs and tokens that never occur are no fault of the model.
    are_outputs: bool,
}

pub fn findings(layouts: &Layouts, variable: &Variable, profile: &Profile) -> Vec<Finding> {
    // Keras gives the biases of a GRU and of attention two axes.
    if variable.label().trim_end_matches(":0").ends_with("bias") {
        return Vec::new();
    }
    if variable.shape.len() > 1 && profile.largest.is_empty() && profile.count >= SHORTEST_UNIT {
        let message = "is all zeros, so its layer passes nothing on. That is right only for a layer that starts so and has \
                       not been trained yet, such as a new adapter.";
        return vec![Finding::new(variable, FindingKind::DeadUnits, true, message.into())];
    }
    let is_table = mentions(variable, &["embed", "wte", "wpe", "lm_head", "token"]);
    let outputs_last = layouts.has_outputs_last(variable) == Some(true);
    let noun = |of_matrix| if variable.shape.len() > 2 { "filter" } else { of_matrix };
    let width = matrix_of(layouts, variable).width;
    let sides = [
        Side {
            variable,
            units: &profile.rows,
            noun: noun("row"),
            step: width,
            are_outputs: !outputs_last && !is_table,
        },
        Side {
            variable,
            units: &profile.columns,
            noun: noun("column"),
            step: 1,
            are_outputs: outputs_last && !is_table,
        },
    ];
    sides.iter().flat_map(Side::findings).flatten().collect()
}

impl Side<'_> {
    fn findings(&self) -> [Option<Finding>; 2] {
        let squares = &self.units.squares;
        let living: Vec<f64> = squares.iter().copied().filter(|squares| *squares > 0.0).collect();
        // With most units dead, the median is one of them.
        let typical = median(&living).max(living.iter().copied().fold(0.0, f64::max) * DEAD);
        let (dead, alive): (Vec<usize>, Vec<usize>) =
            (0..squares.len()).partition(|&at| squares[at] <= typical * DEAD * DEAD);
        [self.dead(&dead), self.duplicated(&alive)]
    }

    fn is_remarkable(&self, count: usize) -> bool {
        count as f64 >= REMARKABLE_SHARE * self.units.squares.len() as f64
    }

    /// "40 of its 512 filters".
    fn some(&self, count: usize) -> String {
        format!("{} of its {}", text::grouped(count as u64), text::counted(self.units.squares.len() as u64, self.noun))
    }

    fn dead(&self, dead: &[usize]) -> Option<Finding> {
        let zeroed: Vec<usize> = dead.iter().copied().filter(|&at| self.units.squares[at] == 0.0).collect();
        // Decay only brings a unit near to zero. Exact zeros were put there.
        let is_damage = zeroed.len() > 1 && self.are_outputs;
        let (found, state) =
            if is_damage || zeroed.len() == dead.len() { (&zeroed[..], "exactly") } else { (dead, "almost") };
        let is_worth_saying = is_damage || zeroed.len() > 1 || (self.are_outputs && zeroed.len() == 1);
        let are_many = found.len() > 1 && self.is_remarkable(found.len());
        if !is_worth_saying && !are_many {
            return None;
        }
        let advice = match is_damage {
            true => {
                "Unless the model was pruned, they were overwritten or never loaded: compare it with an earlier checkpoint."
            }
            false => {
                "Padding, unused inputs and weight decay all do this. If there are many, try less decay or a lower learning rate."
            }
        };
        let numbers = text::some_of(&found.iter().map(usize::to_string).collect::<Vec<_>>());
        let message =
            format!("has {} at {state} zero ({numbers}), so they contribute nothing. {advice}", self.some(found.len()));
        let finding = Finding::new(self.variable, FindingKind::DeadUnits, is_damage, message);
        Some(finding.at(self.variable, found[0] as u64 * self.step))
    }

    fn duplicated(&self, alive: &[usize]) -> Option<Finding> {
        let Units { squares, signatures } = self.units;
        let mut firsts = HashMap::new();
        let mut copies = Vec::new();
        for &at in alive {
            // Narrowing drops the digits that depend on where the blocks were cut.
            let key = [squares[at].sqrt(), signatures[at]].map(|figure| (figure as f32).to_bits());
            let first = *firsts.entry(key).or_insert(at);
            if first != at {
                copies.push((at, first));
            }
        }
        let &(copy, original) = copies.first().filter(|_| self.are_outputs || self.is_remarkable(copies.len()))?;
        let message = format!(
            "has {} repeating an earlier one ({copy} equals {original}), which wastes them. Check that the layer was \
             initialised at random and copied whole.",
            self.some(copies.len()),
        );
        let is_damage = self.are_outputs && copies.len() > 1;
        let finding = Finding::new(self.variable, FindingKind::DuplicateUnits, is_damage, message);
        Some(finding.at(self.variable, copy as u64 * self.step))
    }
}
