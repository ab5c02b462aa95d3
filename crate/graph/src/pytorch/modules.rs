//! Layers that have variables, and so become modules. Convolutions are in `windows`.

use super::python::{Call, extent, float, joined, tuple};
use super::{INPUTS, Lines, Script, Step, helpers};
use crate::Kind;
use crate::layers::{
    Attention, Batchnorm, CellActivation, Dense, Embedding, Groupnorm, Layernorm, Prelu, Recurrent, Table,
};

fn features(shape: &[usize]) -> usize {
    shape.last().copied().unwrap_or(1)
}

/// The variables of a norm that its options leave out.
fn left_out(scale: Option<bool>, bias: Option<bool>) -> Vec<&'static str> {
    [("weight", scale), ("bias", bias)]
        .into_iter()
        .filter(|(_, has)| *has == Some(false))
        .map(|(name, _)| name)
        .collect()
}

pub fn dense(to: &mut Script, step: &Step, dense: &Dense) -> Lines {
    let input = step.input();
    let module =
        Call::new("nn.Linear", [features(input.shape), dense.units]).flag("bias", dense.bias != Some(false), true);
    Ok(vec![to.call(step, module, &[], &input.text)?])
}

pub fn embedding(to: &mut Script, step: &Step, table: &Embedding) -> Lines {
    let module = Call::new("nn.Embedding", [table.tokens, table.width]).keyword("padding_idx", table.padding_token);
    Ok(vec![to.call(step, module, &[], &format!("{}.long()", step.input().text))?])
}

pub fn table(to: &mut Script, step: &Step, table: &Table) -> Lines {
    to.helpers.insert(helpers::TABLE);
    let module = Call::new("Table", [tuple(&table.shape)]).flag("fixed", table.fixed == Some(true), false);
    Ok(vec![to.call(step, module, &[], &format!("len({INPUTS})"))?])
}

/// Runs a module that wants its channels first on the given axis of one example.
fn along(to: &mut Script, step: &Step, module: Call, lacks: &[&str], axis: usize) -> Lines {
    let input = &step.input().text;
    if axis == 0 {
        return Ok(vec![to.call(step, module, lacks, input)?]);
    }
    let axis = axis + 1;
    Ok(vec![format!("{}.movedim(1, {axis})", to.call(step, module, lacks, &format!("{input}.movedim({axis}, 1)"))?)])
}

pub fn batch_norm(to: &mut Script, step: &Step, norm: &Batchnorm) -> Lines {
    let shape = step.input().shape;
    let axis = norm.axis.unwrap_or(0).rem_euclid(shape.len() as i32) as usize;
    let class = match shape.len() {
        1 | 2 => "nn.BatchNorm1d",
        3 => "nn.BatchNorm2d",
        4 => "nn.BatchNorm3d",
        _ => return Err("gets more than four axes".into()),
    };
    let momentum = if norm.cumulative == Some(true) { Some("None".into()) } else { norm.momentum.map(float) };
    let module = Call::new(class, [shape[axis]]).keyword("eps", norm.epsilon.map(float)).keyword("momentum", momentum);
    along(to, step, module, &left_out(norm.scale, norm.bias), axis)
}

pub fn layer_norm(to: &mut Script, step: &Step, norm: &Layernorm) -> Lines {
    let input = step.input();
    let normalised = &input.shape[input.shape.len() - norm.axes.unwrap_or(1)..];
    let lengths = if let [only] = normalised { only.to_string() } else { tuple(normalised) };
    let epsilon = float(norm.epsilon.unwrap_or(crate::layers::BATCHNORM_EPSILON));
    let is_rms = matches!(step.layer.kind, Kind::Rmsnorm(_));
    if is_rms && norm.bias == Some(true) {
        return Err("has a bias".into());
    }
    let lacks = left_out(norm.scale, norm.bias.filter(|_| !is_rms));
    if lacks.len() == if is_rms { 1 } else { 2 } {
        let function = if is_rms { "F.rms_norm" } else { "F.layer_norm" };
        return Ok(vec![format!("{function}({}, {}, eps={epsilon})", input.text, tuple(normalised))]);
    }
    let module = Call::new(if is_rms { "nn.RMSNorm" } else { "nn.LayerNorm" }, [lengths]).keyword("eps", Some(epsilon));
    along(to, step, module, &lacks, 0)
}

pub fn group_norm(to: &mut Script, step: &Step, norm: &Groupnorm) -> Lines {
    let input = step.input();
    let epsilon = norm.epsilon.map(float);
    let lacks = left_out(norm.scale, norm.bias);
    if lacks.len() == 2 {
        let function = Call::new("F.group_norm", [input.text.clone(), norm.groups.to_string()]);
        return Ok(vec![function.keyword("eps", epsilon).to_string()]);
    }
    along(to, step, Call::new("nn.GroupNorm", [norm.groups, input.shape[0]]).keyword("eps", epsilon), &lacks, 0)
}

pub fn prelu(to: &mut Script, step: &Step, prelu: &Prelu) -> Lines {
    let shape = step.input().shape;
    let Some(slopes) = &prelu.shape else { return along(to, step, Call::new("nn.PReLU", shape.first()), &[], 0) };
    let varying: Vec<usize> = (0..slopes.len()).filter(|&axis| slopes[axis] > 1).collect();
    match varying[..] {
        _ if shape != step.output => Err("has more slopes than inputs".into()),
        [] => along(to, step, Call::new("nn.PReLU", [1]), &[], 0),
        [axis] => along(to, step, Call::new("nn.PReLU", [slopes[axis]]), &[], axis + shape.len() - slopes.len()),
        _ => Err("has slopes that differ along several axes".into()),
    }
}

/// The first option that PyTorch's recurrent layers lack.
fn foreign_option(kind: &Kind, cell: &Recurrent) -> Option<&'static str> {
    let is_simple = matches!(kind, Kind::Rnn(_));
    let has_usual_activation = match cell.activation {
        None | Some(CellActivation::Tanh) => true,
        Some(activation) => is_simple && activation == CellActivation::Relu,
    };
    let has_bias = cell.bias != Some(false);
    let options = [
        ("activation", !has_usual_activation),
        ("gateActivation", !is_simple && cell.gate_activation.is_some_and(|gate| gate != CellActivation::Sigmoid)),
        ("recurrentBias", cell.recurrent_bias.unwrap_or(has_bias) != has_bias),
        ("resetAfter", matches!(kind, Kind::Gru(_)) && cell.reset_after == Some(false)),
        ("cells", matches!(kind, Kind::Lstm(_)) && cell.cells == Some(true)),
        ("masked", cell.masked == Some(true)),
        ("initialState", cell.initial_state == Some(true)),
    ];
    options.into_iter().find(|(_, is_foreign)| *is_foreign).map(|(name, _)| name)
}

pub fn recurrent(to: &mut Script, step: &Step, class: &str, cell: &Recurrent) -> Lines {
    if let Some(option) = foreign_option(&step.layer.kind, cell) {
        return Err(format!("has an option that {class} lacks ({option})"));
    }
    let input = step.input();
    let is_two_way = cell.bidirectional == Some(true);
    let module = Call::new(class, [features(input.shape), cell.units])
        .keyword("num_layers", cell.layers.filter(|&layers| layers != 1))
        .keyword("nonlinearity", (cell.activation == Some(CellActivation::Relu)).then_some("\"relu\""))
        .flag("bias", cell.bias != Some(false), true)
        .flag("batch_first", true, false)
        .flag("bidirectional", is_two_way, false);
    let flip = if cell.reverse == Some(true) { ".flip(1)" } else { "" };
    let outputs = format!("{}[0]", to.call(step, module, &[], &format!("{}{flip}", input.text))?);
    let units = cell.units;
    Ok(match cell.sequences {
        Some(true) => vec![format!("{outputs}{flip}")],
        _ if is_two_way => vec![outputs, format!("torch.cat([x[:, -1, :{units}], x[:, 0, {units}:]], 1)")],
        _ => vec![format!("{outputs}[:, -1]")],
    })
}

pub fn attention(to: &mut Script, step: &Step, attention: &Attention) -> Lines {
    to.helpers.insert(helpers::ATTENTION);
    let (sequences, mask) = step.inputs.split_at(step.inputs.len() - usize::from(attention.masked == Some(true)));
    let sequences = [0, 1, 2].map(|position| &sequences[position.min(sequences.len() - 1)]);
    let key_width = attention.key_width.unwrap_or(features(sequences[0].shape) / attention.heads);
    let module = Call::new("Attention", [tuple(&sequences.map(|sequence| features(sequence.shape)))])
        .keyword("heads", Some(attention.heads))
        .keyword("key_width", Some(key_width))
        .keyword("value_width", Some(attention.value_width.unwrap_or(key_width)))
        .keyword("units", Some(extent(&step.output[1..])))
        .flag("bias", attention.bias != Some(false), true)
        .flag("causal", attention.causal == Some(true), false)
        .keyword("dropout", attention.dropout.map(float));
    let mask = mask.iter().map(|mask| mask.with_rank(3));
    let arguments = joined(sequences.iter().map(|sequence| sequence.text.clone()).chain(mask));
    Ok(vec![to.call(step, module, &[], &arguments)?])
}
