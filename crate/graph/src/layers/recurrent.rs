//! LSTM, GRU and simple recurrent layers, stacked and two-way.

use serde::{Deserialize, Serialize};
use serde_with::skip_serializing_none;
use weightroom_core::shapes::spell;

use super::positive;
use crate::Fault;
use crate::builder::{Builder, Built};
use crate::function::{Arithmetic, Function};
use crate::graph::NodeId;
use crate::op::{Cell, CellKind, Op};
use crate::variable::{Initial, Part};

const MAX_STACK: usize = 64;

/// Takes [steps, features]. Its variables are those of PyTorch's layers, from `weight_ih_l0` to `bias_hh_l0_reverse`.
#[skip_serializing_none]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
#[serde(rename_all = "camelCase")]
pub struct Recurrent {
    pub units: usize,
    /// How many are stacked. Default: 1.
    pub layers: Option<usize>,
    /// Also runs backwards, and gives both results side by side.
    pub bidirectional: Option<bool>,
    /// Runs from the last step to the first. The outputs stay in the order of the inputs.
    pub reverse: Option<bool>,
    /// Gives [steps, units] and not only the last output of each direction.
    pub sequences: Option<bool>,
    /// An LSTM gives its cell after each direction's output, which doubles its width.
    pub cells: Option<bool>,
    /// Default: "tanh".
    pub activation: Option<CellActivation>,
    /// Default: "sigmoid".
    pub gate_activation: Option<CellActivation>,
    /// Default: true.
    pub bias: Option<bool>,
    /// Whether the recurrent product has a bias of its own, as in PyTorch. Default: `bias`.
    pub recurrent_bias: Option<bool>,
    /// A GRU's reset gate scales the recurrent product, as in PyTorch, and not the state before it. Default: true.
    pub reset_after: Option<bool>,
    /// Takes one more input, [steps], whose zeros mark steps to skip. A skipped step repeats the output before it.
    pub masked: Option<bool>,
    /// Takes one more input, after any mask: the initial state of each layer and direction, as a row. An LSTM's row is
    /// its output and then its cell.
    pub initial_state: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum CellActivation {
    Tanh,
    Sigmoid,
    Relu,
    Linear,
    /// With a slope of 1/6, as in PyTorch and Keras 3.
    HardSigmoid,
    /// With a slope of 1/5, as in Keras 2 and ONNX.
    SteepHardSigmoid,
}

impl CellActivation {
    fn function(self) -> Function {
        match self {
            Self::Tanh => Function::Tanh,
            Self::Sigmoid => Function::Sigmoid,
            Self::Relu => Function::Relu,
            Self::Linear => Function::Affine { factor: 1.0, offset: 0.0 },
            Self::HardSigmoid => Function::HardSigmoid { slope: 1.0 / 6.0, offset: 0.5 },
            Self::SteepHardSigmoid => Function::HardSigmoid { slope: 0.2, offset: 0.5 },
        }
    }
}

/// One run over the sequence.
struct Pass {
    /// What the names of its variables end with, such as `l0_reverse`.
    ending: String,
    backwards: bool,
    initial: NodeId,
    mask: NodeId,
}

impl Recurrent {
    pub(super) fn expand(&self, to: &mut Builder, inputs: &[NodeId], kind: CellKind) -> Built {
        let cell = Cell {
            kind,
            units: positive("units", self.units)?,
            activation: self.activation.unwrap_or(CellActivation::Tanh).function(),
            gate_activation: self.gate_activation.unwrap_or(CellActivation::Sigmoid).function(),
        };
        let layers = positive("layers", self.layers.unwrap_or(1))?;
        if layers > MAX_STACK {
            return Err(format!("stacks more than {MAX_STACK} layers. Use fewer."));
        }
        let directions = if self.bidirectional == Some(true) { 2 } else { 1 };
        let state = kind.states() * cell.units;
        let [mut sequence, mask, initials] = self.inputs(to, inputs, [layers * directions, state])?;
        let steps = to.shape(sequence)[0];

        for layer in 0..layers {
            let is_top = layer + 1 == layers;
            let mut outputs = Vec::new();
            for direction in 0..directions {
                let initial = to.pick(initials, 0, [layer * directions + direction])?;
                let pass = Pass {
                    ending: format!("l{layer}{}", ["", "_reverse"][direction]),
                    backwards: (direction == 1) != (self.reverse == Some(true)),
                    initial: to.reshape(initial, &[state])?,
                    mask,
                };
                let mut output = self.run(to, cell, sequence, &pass)?;
                if is_top && self.sequences != Some(true) {
                    output = to.pick(output, 0, [steps - 1])?;
                } else if pass.backwards {
                    output = to.pick(output, 0, (0..steps).rev())?;
                }
                let width = if is_top && self.cells == Some(true) { state } else { cell.units };
                outputs.push(to.pick(output, 1, 0..width)?);
            }
            sequence = to.concat(&outputs, 1)?;
        }
        if self.sequences == Some(true) {
            return Ok(sequence);
        }
        let width = to.shape(sequence)[1];
        to.reshape(sequence, &[width])
    }

    /// The sequence, the mask and the initial states, with stand-ins for those that the layer does without.
    fn inputs(&self, to: &mut Builder, inputs: &[NodeId], states: [usize; 2]) -> Result<[NodeId; 3], Fault> {
        let (is_masked, has_initial) = (self.masked == Some(true), self.initial_state == Some(true));
        let wanted = 1 + usize::from(is_masked) + usize::from(has_initial);
        if inputs.len() != wanted {
            return Err(format!("has {} inputs, but its options call for {wanted}. Change its inputs.", inputs.len()));
        }
        let shape = to.shape(inputs[0]);
        let [steps, _] = shape[..] else {
            return Err(format!(
                "needs a sequence of [steps, features], but gets {} values. Put a reshape or an embedding before it.",
                spell(&shape)
            ));
        };
        let mask = if is_masked { to.reshape(inputs[1], &[steps])? } else { to.filled(&[steps], 1.0)? };
        let initial = if has_initial { to.reshape(inputs[wanted - 1], &states)? } else { to.filled(&states, 0.0)? };
        Ok([inputs[0], mask, initial])
    }

    /// The state after each step, in the order that the steps were taken.
    fn run(&self, to: &mut Builder, cell: Cell, mut sequence: NodeId, pass: &Pass) -> Built {
        let [steps, features] = to.shape(sequence)[..] else { unreachable!("a sequence has two axes") };
        let gates = cell.kind.gates() * cell.units;
        let mut variable = |stem: &str, part: Part, shape: &[usize]| {
            to.variable(&format!("{stem}_{}", pass.ending), part, shape, Initial::FanIn(cell.units))
        };
        let weight = variable("weight_ih", Part::Weight, &[gates, features])?;
        let recurrent_weight = variable("weight_hh", Part::Weight, &[gates, cell.units])?;
        let has_bias = self.bias != Some(false);
        let bias = has_bias.then(|| variable("bias_ih", Part::Bias, &[gates])).transpose()?;
        let recurrent_bias = match self.recurrent_bias.unwrap_or(has_bias) {
            true => variable("bias_hh", Part::Bias, &[gates])?,
            false => to.filled(&[gates], 0.0)?,
        };

        let mut mask = pass.mask;
        if pass.backwards {
            sequence = to.pick(sequence, 0, (0..steps).rev())?;
            mask = to.pick(mask, 0, (0..steps).rev())?;
        }
        let projected = to.dense(sequence, weight, bias)?;
        let inputs = [projected, recurrent_weight, recurrent_bias, pass.initial, mask];
        if cell.kind == CellKind::Gru && self.reset_after == Some(false) {
            return unrolled_gru(to, cell, inputs);
        }
        to.add(Op::Recurrence(cell), &inputs, vec![steps, cell.kind.states() * cell.units])
    }
}

/// A GRU whose reset gate scales the state before the recurrent product. It is rare, so it has no kernel of its own.
fn unrolled_gru(to: &mut Builder, cell: Cell, [projected, weight, bias, initial, mask]: [NodeId; 5]) -> Built {
    let units = cell.units;
    let mut rows = |range: std::ops::Range<usize>| -> Result<[NodeId; 3], Fault> {
        Ok([to.pick(projected, 1, range.clone())?, to.pick(weight, 0, range.clone())?, to.pick(bias, 0, range)?])
    };
    let (of_gates, of_candidate) = (rows(0..2 * units)?, rows(2 * units..3 * units)?);
    let mut state = to.reshape(initial, &[1, units])?;
    let mut states = Vec::new();
    for step in 0..to.shape(projected)[0] {
        let activated =
            |to: &mut Builder, [projected, weight, bias]: [NodeId; 3], state: NodeId, function: Function| {
                let input = to.pick(projected, 0, [step])?;
                let product = to.dense(state, weight, Some(bias))?;
                let sum = to.zip(Arithmetic::Add, input, product)?;
                to.map(function, sum)
            };
        let gates = activated(to, of_gates, state, cell.gate_activation)?;
        let reset = to.pick(gates, 1, 0..units)?;
        let update = to.pick(gates, 1, units..2 * units)?;
        let remembered = to.zip(Arithmetic::Multiply, state, reset)?;
        let candidate = activated(to, of_candidate, remembered, cell.activation)?;

        let share = to.map(Function::Affine { factor: -1.0, offset: 1.0 }, update)?;
        let counts = to.pick(mask, 0, [step])?;
        let share = to.zip(Arithmetic::Mask, share, counts)?;
        let difference = to.zip(Arithmetic::Subtract, candidate, state)?;
        let change = to.zip(Arithmetic::Multiply, difference, share)?;
        state = to.zip(Arithmetic::Add, state, change)?;
        states.push(state);
    }
    to.concat(&states, 0)
}
