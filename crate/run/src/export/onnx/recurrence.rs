//! A recurrent cell as a Scan. ONNX's own LSTM and GRU can neither skip masked steps nor give every step's cell.

use weightroom_graph::op::{Cell, CellKind};

use super::proto::{Attribute, FLOAT, Graph, ValueInfo};
use super::writer::Writer;

/// The inputs are those of `Op::Recurrence`. All but the weight and the bias have a batch axis.
pub fn scan(to: &mut Writer, cell: &Cell, [projected, weight, bias, initial, mask]: [&str; 5]) -> String {
    let state_width = cell.kind.states() * cell.units;
    let [state, step, counts, next, output] =
        ["state", "step", "counts", "next", "output"].map(|stem| to.new_name(stem));

    let outer = std::mem::take(&mut to.nodes);
    let last_output = to.slice(&state, 1, 0..cell.units);
    let product = to.node("Gemm", &[&last_output, weight, bias], vec![Attribute::int("transB", 1)]);
    let moved = advance(to, cell, &step, &product, &state);
    let kept = to.choose(&counts, &moved, &state);
    to.node_to("Identity", &[&kept], Vec::new(), &[&next]);
    to.node_to("Identity", &[&kept], Vec::new(), &[&output]);
    let port = |name: &str, width: usize| ValueInfo::batch(name, FLOAT, &[width]);
    let body = Graph {
        node: std::mem::replace(&mut to.nodes, outer),
        name: to.new_name("cell"),
        initializer: Vec::new(),
        input: vec![port(&state, state_width), port(&step, cell.kind.gates() * cell.units), port(&counts, 1)],
        output: vec![port(&next, state_width), port(&output, state_width)],
    };

    let mask = to.with_integers("Unsqueeze", mask, &[2]);
    let attributes = vec![
        Attribute::graph("body", body),
        Attribute::int("num_scan_inputs", 2),
        Attribute::ints("scan_input_axes", &[1, 1]),
        Attribute::ints("scan_output_axes", &[1]),
    ];
    let [last, all] = ["last", "states"].map(|stem| to.new_name(stem));
    to.node_to("Scan", &[initial, projected, &mask], attributes, &[&last, &all]);
    all
}

/// The next state.
fn advance(to: &mut Writer, cell: &Cell, step: &str, product: &str, state: &str) -> String {
    let part =
        |to: &mut Writer, value: &str, index: usize| to.slice(value, 1, index * cell.units..(index + 1) * cell.units);
    let sums = to.plain("Add", &[step, product]);
    let gate = |to: &mut Writer, index: usize| {
        let sum = part(to, &sums, index);
        to.map(cell.gate_activation, &sum)
    };
    match cell.kind {
        CellKind::Simple => to.map(cell.activation, &sums),
        CellKind::Gru => {
            let [reset, update] = [0, 1].map(|index| gate(to, index));
            let [from_input, from_state] = [step, product].map(|value| part(to, value, 2));
            let remembered = to.plain("Mul", &[&reset, &from_state]);
            let sum = to.plain("Add", &[&from_input, &remembered]);
            let candidate = to.map(cell.activation, &sum);
            let difference = to.plain("Sub", &[state, &candidate]);
            let kept = to.plain("Mul", &[&update, &difference]);
            to.plain("Add", &[&candidate, &kept])
        }
        CellKind::Lstm => {
            let [input, forget, output] = [0, 1, 3].map(|index| gate(to, index));
            let sum = part(to, &sums, 2);
            let candidate = to.map(cell.activation, &sum);
            let old_cell = part(to, state, 1);
            let kept = to.plain("Mul", &[&forget, &old_cell]);
            let added = to.plain("Mul", &[&input, &candidate]);
            let new_cell = to.plain("Add", &[&kept, &added]);
            let squashed = to.map(cell.activation, &new_cell);
            let new_output = to.plain("Mul", &[&output, &squashed]);
            to.node("Concat", &[&new_output, &new_cell], vec![Attribute::int("axis", 1)])
        }
    }
}
