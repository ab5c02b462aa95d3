//! Simple recurrent layers, GRUs and LSTMs, in one direction or both.

use weightroom_graph::layers::{Along, CellActivation, Dropout, Recurrent, Slice, Take};
use weightroom_graph::op::CellKind;
use weightroom_graph::{Fault, Kind};

use super::dense::transpose;
use super::masking::{clear_masked, mask_of};
use crate::keras::config::{Config, Dialect, function_name};
use crate::keras::network::Argument;
use crate::keras::notes::check_options;
use crate::keras::store::Key;
use crate::keras::tensor::{Tensor, Translated};
use crate::keras::translator::{Binding, Call, Translator};
use crate::view::Move;

/// What a layer says about one direction.
#[derive(Clone, PartialEq)]
struct Direction {
    cell: CellKind,
    options: Recurrent,
    /// The rate at which features are dropped, the same ones at every step.
    dropout: f64,
    gives_sequences: bool,
    gives_states: bool,
    clears_masked: bool,
}

impl Direction {
    /// `name` is that of the outermost layer, for warnings.
    fn read(to: &mut Translator, layer: &Config, name: &str) -> Result<Self, Fault> {
        check_options(layer)?;
        let inner = Config::new(layer.get("cell"));
        let cell = if layer.class == "RNN" { &inner } else { layer };
        let kind = match cell.class.trim_end_matches("Cell") {
            _ if !cell.is_built_in() => return Err(format!("runs a {}, whose code is not in the file", cell.class)),
            "SimpleRNN" => CellKind::Simple,
            "LSTM" => CellKind::Lstm,
            "GRU" => CellKind::Gru,
            _ => return Err(format!("runs a {}, which is not supported", cell.class)),
        };
        let resets_after = kind == CellKind::Gru && cell.flag("reset_after");
        let bias = cell.only_if_false("use_bias");
        let options = Recurrent {
            units: cell.whole("units")?,
            reverse: layer.flag("go_backwards").then_some(true),
            activation: activation(cell, "activation", to.dialect)?.filter(|&it| it != CellActivation::Tanh),
            gate_activation: activation(cell, "recurrent_activation", to.dialect)?
                .filter(|&it| it != CellActivation::Sigmoid),
            bias,
            recurrent_bias: (bias.is_none() && !resets_after).then_some(false),
            reset_after: (kind == CellKind::Gru && !resets_after).then_some(false),
            ..Recurrent::default()
        };
        let direction = Self {
            cell: kind,
            options,
            dropout: cell.number("dropout").unwrap_or(0.0),
            gives_sequences: layer.flag("return_sequences"),
            gives_states: layer.flag("return_state"),
            clears_masked: layer.flag("zero_output_for_mask"),
        };
        to.notes.add_unread(name, layer);
        to.notes.add_unread(name, cell);
        Ok(direction)
    }

    /// `part` names the direction in Keras, and `ending` does here.
    fn bindings(&self, part: &'static str, ending: &str) -> Vec<Binding> {
        let units = self.options.units;
        let gates = units.saturating_mul(self.cell.gates());
        // A GRU's update gate comes first in Keras, and its reset gate here.
        let reorder = (self.cell.gates() == 3)
            .then(|| Move::Take { axis: 0, ranges: [1, 0, 2].map(|gate| [gate * units, (gate + 1) * units]).into() });
        let binding = |stem: &str, key: Key, moves: Vec<Move>| {
            Binding::new(&format!("{stem}_l0{ending}"), key.of(part), moves.into_iter().chain(reorder.clone()))
        };
        let bias_row = |row: usize| match self.cell {
            CellKind::Gru if self.options.reset_after.is_none() => {
                vec![Move::Take { axis: 0, ranges: vec![[row, row + 1]] }, Move::Reshape(vec![gates])]
            }
            _ => Vec::new(),
        };
        vec![
            binding("weight_ih", Key::new(&["kernel"], 0), vec![transpose()]),
            binding("weight_hh", Key::new(&["recurrent_kernel"], 1), vec![transpose()]),
            binding("bias_ih", Key::new(&["bias"], 2), bias_row(0)),
            binding("bias_hh", Key::new(&["bias"], 2), bias_row(1)),
        ]
    }
}

fn activation(cell: &Config, key: &str, dialect: Dialect) -> Result<Option<CellActivation>, Fault> {
    let Some(name) = function_name(cell.get(key)) else { return Ok(None) };
    Ok(Some(match name.as_str() {
        "tanh" => CellActivation::Tanh,
        "sigmoid" => CellActivation::Sigmoid,
        "relu" => CellActivation::Relu,
        "linear" => CellActivation::Linear,
        "hardsigmoid" if dialect == Dialect::Keras3 => CellActivation::HardSigmoid,
        "hardsigmoid" => CellActivation::SteepHardSigmoid,
        _ => return Err(cell.unusable(key)),
    }))
}

/// The results of one direction.
struct Results {
    output: Tensor,
    /// Empty unless the layer returns them.
    states: Vec<Tensor>,
}

/// Adds our layer, and gives all that it returns, with the mask of its input.
fn run(to: &mut Translator, call: &Call, direction: &Direction, bindings: &[Binding]) -> Translated {
    let mut sequence = to.arrange(call.input()?, &[0, 1])?;
    if direction.dropout > 0.0 && !call.site.is_inference {
        sequence = to.map(Kind::Dropout(Dropout { rate: direction.dropout, shared: Some(vec![0]) }), &sequence)?;
    }
    // Keras 2 lists the initial state among the inputs.
    let named = call.arguments.keywords.get("initial_state").map(Argument::tensors).unwrap_or_default();
    let positional = call.inputs();
    let states: Vec<&Tensor> = positional.iter().skip(1).chain(named).collect();

    let passed_on = mask_of(to, call, &sequence)?;
    // Keras 3 hands a layer the mask of its input only if that is its one tensor.
    let is_withheld = to.dialect == Dialect::Keras3 && !states.is_empty() && call.keyword("mask").is_none();
    let mask = passed_on.filter(|_| !is_withheld);
    let mut inputs = vec![sequence.place];
    inputs.extend(mask);
    match states[..] {
        [] => {}
        [only] => inputs.push(to.as_in_keras(only)?.place),
        _ => inputs.push(to.apply(Kind::Concat(Along::default()), &states)?.place),
    }

    let options = Recurrent {
        sequences: direction.gives_sequences.then_some(true),
        cells: (direction.gives_states && direction.cell == CellKind::Lstm).then_some(true),
        masked: mask.map(|_| true),
        initial_state: (!states.is_empty()).then_some(true),
        ..direction.options.clone()
    };
    let kind = match direction.cell {
        CellKind::Simple => Kind::Rnn(options),
        CellKind::Lstm => Kind::Lstm(options),
        CellKind::Gru => Kind::Gru(options),
    };
    let place = to.weighted(call, kind, &inputs, bindings)?;
    Ok(to.tensor(place).with_mask(passed_on.filter(|_| direction.gives_sequences)))
}

/// Takes one direction's results out of `all`, where the directions lie side by side.
fn split(to: &mut Translator, all: &Tensor, direction: &Direction, index: usize) -> Result<Results, Fault> {
    let units = direction.options.units;
    let blocks = if direction.gives_states { direction.cell.states() } else { 1 };
    let mut parts = Vec::new();
    for block in index * blocks..(index + 1) * blocks {
        let [start, end] = [block, block + 1].map(|block| Some((block * units) as i32));
        let slice = Kind::Slice(Slice { axis: -1, start, end, step: None });
        parts.push(if all.features() == units { all.clone() } else { to.apply(slice, &[all])?.with_mask(all.mask) });
    }
    let output = parts[0].clone();
    if !direction.gives_states {
        return Ok(Results { output, states: Vec::new() });
    }
    if direction.gives_sequences {
        let is_backwards = (index == 1) != (direction.options.reverse == Some(true));
        let last = Take { axis: 0, positions: vec![if is_backwards { 0 } else { -1 }], drop_axis: Some(true) };
        parts = parts.iter().map(|part| to.apply(Kind::Take(last.clone()), &[part])).collect::<Result<_, _>>()?;
    }
    Ok(Results { output, states: parts })
}

fn returned(to: &Translator, tensors: Vec<Tensor>) -> Vec<Tensor> {
    if to.recurrent_layers_keep_masks() {
        return tensors;
    }
    tensors.into_iter().map(|tensor| tensor.with_mask(None)).collect()
}

pub fn one_way(to: &mut Translator, call: &Call) -> Result<Vec<Tensor>, Fault> {
    let direction = Direction::read(to, call.config, call.config.name)?;
    let all = run(to, call, &direction, &direction.bindings("", ""))?;
    let Results { mut output, states } = split(to, &all, &direction, 0)?;
    if direction.clears_masked {
        output = clear_masked(to, output)?;
    }
    // Keras lists the outputs in the order that it made them.
    if direction.gives_sequences && direction.options.reverse == Some(true) {
        let reverse = Kind::Slice(Slice { axis: 0, start: None, end: None, step: Some(-1) });
        output = to.apply(reverse, &[&output])?.with_mask(all.mask);
    }
    Ok(returned(to, [vec![output], states].concat()))
}

pub fn two_way(to: &mut Translator, call: &Call) -> Result<Vec<Tensor>, Fault> {
    let config = call.config;
    let mut direction = Direction::read(to, &Config::new(config.get("layer")), config.name)?;
    if direction.options.reverse.is_some() {
        return Err("wraps a layer that goes backwards, which is not supported".into());
    }
    if !config.get("backward_layer").is_null() {
        let mut backward = Direction::read(to, &Config::new(config.get("backward_layer")), config.name)?;
        backward.options.reverse = None;
        if backward != direction {
            return Err("has a backward layer that differs from its forward layer, which is not supported".into());
        }
    }
    direction.options.bidirectional = Some(true);
    let mut bindings = direction.bindings("forward", "");
    bindings.extend(direction.bindings("backward", "_reverse"));
    let all = run(to, call, &direction, &bindings)?;

    let merge = match config.get("merge_mode").as_str() {
        Some("concat") if !direction.gives_states => {
            let output = clear_masked(to, all)?;
            return Ok(returned(to, vec![output]));
        }
        Some("concat") => Some(Kind::Concat(Along { axis: Some(-1) })),
        Some("sum") => Some(Kind::Add),
        Some("ave") => Some(Kind::Average),
        Some("mul") => Some(Kind::Multiply),
        Some(_) => return Err(config.unusable("merge_mode")),
        None => None,
    };
    let forward = split(to, &all, &direction, 0)?;
    let backward = split(to, &all, &direction, 1)?;
    let outputs = match merge {
        Some(kind) => vec![to.apply(kind, &[&forward.output, &backward.output])?.with_mask(all.mask)],
        None => vec![forward.output, backward.output],
    };
    let outputs: Vec<Tensor> = outputs.into_iter().map(|output| clear_masked(to, output)).collect::<Result<_, _>>()?;
    Ok(returned(to, [outputs, forward.states, backward.states].concat()))
}
