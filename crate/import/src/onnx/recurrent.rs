//! LSTM, GRU and RNN.

use weightroom_graph::Kind;
use weightroom_graph::layers::{CellActivation, Recurrent};
use weightroom_graph::op::CellKind;

use super::call::Call;
use crate::trace::{Trace, Traced, Value, unless};

const SEQUENCE_LENGTHS: usize = 4;
const INITIAL_STATES: usize = 5;
const PEEPHOLES: usize = 7;

/// Where each of PyTorch's gates stands among ONNX's.
fn gate_order(cell: CellKind) -> &'static [usize] {
    match cell {
        CellKind::Simple => &[0],
        CellKind::Gru => &[1, 0, 2],
        CellKind::Lstm => &[0, 2, 3, 1],
    }
}

pub fn recurrent(call: &mut Call, cell: CellKind) -> Traced {
    let is_batch_first = call.flag("layout");
    let steps_first =
        |trace: &mut Trace, value: &Value| trace.transpose(value, if is_batch_first { &[1, 0, 2] } else { &[0, 1, 2] });
    let sequence = call.input(0)?;
    let sequence = steps_first(call.trace, &sequence)?;
    let [steps, batch, _] = sequence.shape()[..] else { unreachable!("it was transposed as three axes") };
    let mut options = options(call, cell, steps)?;
    let directions = if options.bidirectional.is_some() { 2 } else { 1 };
    let variables = variables(call, cell, directions, &mut options)?;

    let mut operands = vec![sequence];
    let mut states = Vec::new();
    for index in INITIAL_STATES..INITIAL_STATES + cell.states() {
        states.push(match call.optional(index) {
            Some(state) => steps_first(call.trace, &state)?,
            None => call.trace.expand(&0.0.into(), &[directions, batch, options.units])?,
        });
    }
    if states.iter().any(|state| call.trace.uniform(state) != Some(0.0)) {
        operands.push(call.trace.concat(&states, 2)?);
        options.initial_state = Some(true);
    }

    // Each output gets a layer of its own. Those that nothing reads are dropped, and the others share their variables.
    let units = options.units;
    let mut run = |sequences: bool, cells: bool, shape: &[usize]| {
        let options = Recurrent { sequences: unless(false, sequences), cells: unless(false, cells), ..options.clone() };
        let kind = match cell {
            CellKind::Simple => Kind::Rnn(options),
            CellKind::Gru => Kind::Gru(options),
            CellKind::Lstm => Kind::Lstm(options),
        };
        let output = call.trace.recurrent(&kind, &operands, &variables)?;
        call.trace.reshape(&output, shape)
    };
    let all = run(true, false, &[steps, batch, directions, units])?;
    let mut last = vec![run(false, false, &[batch, directions, units])?];
    if cell == CellKind::Lstm {
        let both = run(false, true, &[batch, directions, 2, units])?;
        last.push(call.trace.index(&both, 2, 1)?);
    }
    for state in last {
        call.more.push(call.trace.transpose(&state, if is_batch_first { &[0, 1, 2] } else { &[1, 0, 2] })?);
    }
    call.trace.transpose(&all, if is_batch_first { &[1, 0, 2, 3] } else { &[0, 2, 1, 3] })
}

fn options(call: &mut Call, cell: CellKind, steps: usize) -> Traced<Recurrent> {
    let is_all = |call: &mut Call, index: usize, number: f64| {
        call.optional(index).is_none_or(|value| call.trace.uniform(&value) == Some(number))
    };
    if !is_all(call, SEQUENCE_LENGTHS, steps as f64) {
        return Err("takes sequences of different lengths. Export the model without packed sequences".into());
    }
    if !is_all(call, PEEPHOLES, 0.0) {
        return call.refuse("option", "peepholes");
    }
    if call.flag("input_forget") {
        return call.refuse("option", "input_forget");
    }
    call.attribute("hidden_size");
    let direction = call.text("direction", "forward");
    let [gate_activation, activation] = activations(call, cell)?;
    Ok(Recurrent {
        units: call.input(2)?.shape().last().copied().unwrap_or(0),
        bidirectional: unless(false, direction == "bidirectional"),
        reverse: unless(false, direction == "reverse"),
        activation: unless(CellActivation::Tanh, activation),
        gate_activation: unless(CellActivation::Sigmoid, gate_activation),
        reset_after: unless(true, cell != CellKind::Gru || call.flag("linear_before_reset")),
        ..Recurrent::default()
    })
}

/// That of the gates, and that of the candidate and the output.
fn activations(call: &Call, cell: CellKind) -> Traced<[CellActivation; 2]> {
    let mut found = [None, None];
    let names = call.attribute("activations").map_or(&[][..], |attribute| &attribute.strings);
    let roles: &[usize] = match cell {
        CellKind::Simple => &[1],
        CellKind::Gru => &[0, 1],
        CellKind::Lstm => &[0, 1, 1],
    };
    for (name, &role) in names.iter().zip(roles.iter().cycle()) {
        let activation = match &name.to_ascii_lowercase()[..] {
            b"tanh" => CellActivation::Tanh,
            b"sigmoid" => CellActivation::Sigmoid,
            b"relu" => CellActivation::Relu,
            b"hardsigmoid" => CellActivation::SteepHardSigmoid,
            _ => return call.refuse("activation", &String::from_utf8_lossy(name)),
        };
        if *found[role].get_or_insert(activation) != activation {
            return Err("has activations that differ between its directions, or between its cell and its output".into());
        }
    }
    Ok([found[0].unwrap_or(CellActivation::Sigmoid), found[1].unwrap_or(CellActivation::Tanh)])
}

/// Under PyTorch's names and in its order of gates. It sets the options that say which biases there are.
fn variables(
    call: &mut Call,
    cell: CellKind,
    directions: usize,
    options: &mut Recurrent,
) -> Traced<Vec<(String, Value)>> {
    let (units, order) = (options.units, gate_order(cell));
    let rows = units.saturating_mul(order.len());
    let mut stacks = vec![("weight_ih", call.input(1)?), ("weight_hh", call.input(2)?)];
    if stacks.iter().any(|(_, stack)| stack.rank() != 3 || stack.shape()[..2] != [directions, rows]) {
        return Err("has weights that do not fit its gates and directions".into());
    }
    let bias = call.optional(3);
    let bias = call.trace.unless_neutral(bias.as_ref(), 0.0);
    if bias.is_some_and(|bias| bias.shape() != [directions, 2 * rows]) {
        return Err("has a bias that does not fit its gates and directions".into());
    }
    options.bias = unless(true, bias.is_some());
    // Keras has a second bias only in a GRU that resets late. The converter fills the others' with zeros.
    if let Some(bias) =
        bias.filter(|_| call.from_tensorflow && (cell != CellKind::Gru || options.reset_after.is_some()))
    {
        let second = call.trace.take(bias, 1, &Vec::from_iter(rows..2 * rows))?;
        let is_zero = call.trace.stored(&second).is_some_and(|second| second.uniform() == Some(0.0));
        options.recurrent_bias = unless(true, !is_zero);
    }
    stacks.extend(bias.map(|bias| ("bias", bias.clone())));

    call.trace.spend(rows)?;
    let gates: Vec<usize> = order.iter().flat_map(|gate| gate * units..(gate + 1) * units).collect();
    let mut variables = Vec::new();
    for (direction, ending) in ["l0", "l0_reverse"].into_iter().take(directions).enumerate() {
        for (stem, stack) in &stacks {
            let own = call.trace.index(stack, 0, direction as i64)?;
            let mut parts = vec![(*stem, own.clone())];
            if *stem == "bias" {
                parts = ["bias_ih", "bias_hh"].into_iter().zip(call.trace.split(&own, 0, &[rows, rows])?).collect();
                parts.truncate(if options.recurrent_bias.is_some() { 1 } else { 2 });
            }
            for (stem, part) in parts {
                variables.push((format!("{stem}_{ending}"), call.trace.take(&part, 0, &gates)?));
            }
        }
    }
    Ok(variables)
}
