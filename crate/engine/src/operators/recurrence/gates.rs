//! The arithmetic of one step of a cell, for each device.

use weightroom_graph::function::Function;
use weightroom_graph::op::{Cell, CellKind};

use super::Recurrence;
use crate::cpu::simd;
use crate::operators::map::{apply, apply_slope, slope_follows_from_value};

/// One example's gates at one step, before and after their activations.
pub struct Gates {
    cell: Cell,
    sums: Vec<f32>,
    values: Vec<f32>,
    /// An LSTM's new cell, the same after its activation, and its gradient.
    scratch: Vec<f32>,
}

impl Gates {
    pub fn new(op: &Recurrence) -> Self {
        Self {
            cell: op.cell,
            sums: vec![0.0; op.gates()],
            values: vec![0.0; op.gates()],
            scratch: vec![0.0; 3 * op.cell.units],
        }
    }

    fn function(&self, gate: usize) -> Function {
        let is_candidate = gate == 2 || self.cell.kind == CellKind::Simple;
        if is_candidate { self.cell.activation } else { self.cell.gate_activation }
    }

    pub fn activate(&mut self, projected: &[f32], product: &[f32]) {
        let units = self.cell.units;
        for gate in 0..self.cell.kind.gates() {
            let range = gate * units..(gate + 1) * units;
            let sums = &mut self.sums[range.clone()];
            sums.copy_from_slice(&projected[range.clone()]);
            if self.cell.kind == CellKind::Gru && gate == 2 {
                simd::add_products(sums, &product[range.clone()], &self.values);
            } else {
                simd::add(sums, &product[range.clone()]);
            }
            self.values[range.clone()].copy_from_slice(sums);
            apply(self.function(gate), &mut self.values[range]);
        }
    }

    pub fn values(&self, gate: usize) -> &[f32] {
        &self.values[gate * self.cell.units..][..self.cell.units]
    }

    /// Turns the gradient of a gate's values, among `gradients`, into that of its sums.
    fn take_back(&self, gate: usize, gradients: &mut [f32]) {
        let range = gate * self.cell.units..(gate + 1) * self.cell.units;
        let kept = if slope_follows_from_value(self.function(gate)) { &self.values } else { &self.sums };
        apply_slope(self.function(gate), &kept[range.clone()], &mut gradients[range]);
    }

    /// An LSTM's: what the forget gate keeps of the old one, and what the input gate lets in.
    fn new_cell(&self, old: &[f32], cell: &mut [f32]) {
        simd::multiply(cell, self.values(1), old);
        simd::add_products(cell, self.values(0), self.values(2));
    }

    pub fn advance(&self, state: &[f32], next: &mut [f32]) {
        let units = self.cell.units;
        match self.cell.kind {
            CellKind::Simple => next.copy_from_slice(&self.values),
            CellKind::Gru => {
                let gates = self.values(1).iter().zip(self.values(2));
                for ((next, state), (update, candidate)) in next.iter_mut().zip(state).zip(gates) {
                    *next = candidate + update * (state - candidate);
                }
            }
            CellKind::Lstm => {
                let (output, cell) = next.split_at_mut(units);
                self.new_cell(&state[units..], cell);
                output.copy_from_slice(cell);
                apply(self.cell.activation, output);
                output.iter_mut().zip(self.values(3)).for_each(|(output, gate)| *output *= gate);
            }
        }
    }

    /// From the next state's gradient to those of the gates' sums and of the state.
    pub fn retreat(&mut self, [product, state, carried]: [&[f32]; 3], of_sums: &mut [f32], of_state: &mut [f32]) {
        let units = self.cell.units;
        match self.cell.kind {
            CellKind::Simple => {
                of_sums.copy_from_slice(carried);
                self.take_back(0, of_sums);
            }
            CellKind::Gru => {
                let (updates, candidates) = (self.values(1), self.values(2));
                for unit in 0..units {
                    of_sums[units + unit] = carried[unit] * (state[unit] - candidates[unit]);
                    of_sums[2 * units + unit] = carried[unit] * (1.0 - updates[unit]);
                }
                simd::multiply(of_state, carried, updates);
                self.take_back(2, of_sums);
                let (of_reset, rest) = of_sums.split_at_mut(units);
                simd::multiply(of_reset, &rest[units..], &product[2 * units..]);
                (0..2).for_each(|gate| self.take_back(gate, of_sums));
            }
            CellKind::Lstm => {
                let mut scratch = std::mem::take(&mut self.scratch);
                let (cell, rest) = scratch.split_at_mut(units);
                let (activated, of_cell) = rest.split_at_mut(units);
                let activation = self.cell.activation;
                self.new_cell(&state[units..], cell);
                activated.copy_from_slice(cell);
                apply(activation, activated);
                simd::multiply(of_cell, carried, self.values(3));
                apply_slope(activation, if slope_follows_from_value(activation) { activated } else { cell }, of_cell);
                simd::add(of_cell, &carried[units..]);

                let factors: [[&[f32]; 2]; 4] = [
                    [of_cell, self.values(2)],
                    [of_cell, &state[units..]],
                    [of_cell, self.values(0)],
                    [carried, activated],
                ];
                for (of_gate, [left, right]) in of_sums.chunks_exact_mut(units).zip(factors) {
                    simd::multiply(of_gate, left, right);
                }
                simd::multiply(&mut of_state[units..], of_cell, self.values(1));
                (0..4).for_each(|gate| self.take_back(gate, of_sums));
                self.scratch = scratch;
            }
        }
    }
}

/// A thread takes one unit of one example. `GATES` tells the cells apart: 1 is simple, 3 a GRU and 4 an LSTM.
pub const GATES: &str = "
// Where the unit's first value lies in each array.
struct Unit { projected: u32, product: u32, state: u32, output: u32, skips: bool }

fn locate(thread: u32) -> Unit {
    let example = thread / info.units;
    let unit = thread % info.units;
    let row = example * info.steps + info.step;
    let start = row * (GATES * info.units + MASKED);
    let skips = MASKED == 1u && projected[start + GATES * info.units * MASKED] == 0.0;
    let state_start = example * STATES * info.units;
    return Unit(start + unit, example * GATES * info.units + unit, state_start + unit, row * STATES * info.units + unit, skips);
}

// Each gate's value and slope.
fn activate(at: Unit) -> array<vec2f, 4> {
    var gates = array<vec2f, 4>();
    for (var gate = 0u; gate < GATES; gate++) {
        let reset = select(1.0, gates[0].x, GATES == 3u && gate == 2u);
        let sum = projected[at.projected + gate * info.units] + reset * product[at.product + gate * info.units];
        if gate == 2u || GATES == 1u {
            gates[gate] = evaluate(ACTIVATION, info.activation, sum);
        } else {
            gates[gate] = evaluate(GATE, info.gate, sum);
        }
    }
    return gates;
}";
