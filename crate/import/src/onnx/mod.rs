//! The front end for ONNX graphs.

mod attention;
mod call;
mod elementwise;
mod layers;
mod operators;
mod proto;
mod recurrent;
mod shaping;
mod stored;
mod tables;
mod walk;
pub(crate) mod wiring;

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::state::{DescriptionKind, Source};

use crate::described::{Choices, Described};
use crate::trace::{self, Element, Input, Trace, Traced, Value};
use crate::unsupported;
use proto::{Dimension, Graph, Model, ValueInfo};
use stored::Stored;
use walk::{Scope, Walker};

/// The names of the operators that can be trained.
pub fn operators() -> Vec<&'static str> {
    operators::OPERATORS.iter().map(|&(name, _)| name).chain(["If", "SequenceAt"]).collect()
}

pub fn describe(source: &Source, choices: &Choices) -> Result<Option<Described>> {
    let Some(description) = source.descriptions.iter().find(|description| description.kind == DescriptionKind::Onnx)
    else {
        return Ok(None);
    };
    let model: Model = trace::decode(description)?;
    let graph = &model.graph;
    let standard = model.opset_import.iter().find(|set| matches!(&set.domain[..], "" | "ai.onnx"));
    let opset = standard.map_or(i64::MAX, |set| set.version);
    let outputs: Vec<String> = graph.output.iter().map(|output| output.name.clone()).collect();
    let output = &graph.output[trace::chosen_output(&outputs, choices)?].name;

    let mut notes = BTreeMap::new();
    notes.extend(graph.value_info.iter().chain(&graph.output).map(|info| (&info.name[..], info)));
    let walker = Walker { model: &model, opset, stored: Stored::new(source, graph), notes };
    let (weights, mut others) = inputs(graph, output, &walker.stored);
    if others.is_empty() {
        return Err(unsupported(format!("The output \"{output}\" depends on no input, so there is nothing to train.")));
    }
    let main = others.remove(others.iter().position(|input| assumed(input, graph).is_none()).unwrap_or(0));
    let input = Input {
        name: main.name.clone(),
        shape: main.dimensions().map(|dimensions| dimensions.iter().map(Dimension::length).collect()),
        element: main.element().unwrap_or(Element::Real),
    };

    let described = trace::describe(source, choices, &input, &|trace, example| {
        let mut scope = Scope::default();
        let feed = |trace: &mut Trace, info: &'_ ValueInfo, value: Traced| {
            value.map_err(|fault| trace.obstruct(&info.name, fault)).ok()
        };
        for info in &weights {
            let value = walker.stored.variable(trace, &info.name);
            scope.values.insert(&info.name, feed(trace, info, value));
        }
        for info in &others {
            let value = stand_in(trace, info, graph, (main, &example.shape()));
            scope.values.insert(&info.name, feed(trace, info, value));
        }
        scope.values.insert(&main.name, feed(trace, main, main.element().map(|_| example)));
        walker.graph(trace, graph, &[output], &mut scope).remove(0)
    });
    // As an export from here names them.
    let classes = source.metadata.get("classes").and_then(|names| serde_json::from_str(names).ok()).unwrap_or_default();
    Ok(Some(Described { outputs, classes, ..described }))
}

/// The inputs that `output` needs and the graph has no values for: those that are among the weights, and the others.
fn inputs<'a>(graph: &'a Graph, output: &'a str, stored: &Stored) -> (Vec<&'a ValueInfo>, Vec<&'a ValueInfo>) {
    let (_, mut names) = walk::needed(&graph.node, &[output]);
    for tensor in &graph.initializer {
        names.remove(&tensor.name[..]);
    }
    graph
        .input
        .iter()
        .filter(|input| names.remove(&input.name[..]))
        .partition(|input| stored.position(&input.name).is_some())
}

/// The value that an input has everywhere when it is not used, and what to call that.
fn assumed(input: &ValueInfo, graph: &Graph) -> Option<(f64, &'static str)> {
    let name = input.name.to_lowercase();
    let is_state = |node: &proto::Node| {
        matches!(&node.op_type[..], "LSTM" | "GRU" | "RNN")
            && node.input.iter().skip(5).any(|state| *state == input.name)
    };
    if name.contains("attention_mask") || name.contains("input_mask") {
        Some((1.0, "ones, so that no token is hidden, not even padding"))
    } else if name.contains("token_type") || name.contains("segment_id") {
        Some((0.0, "zeros, as for a single sentence"))
    } else if ["h0", "c0", "h_0", "c_0", "hx"].contains(&&name[..]) || graph.node.iter().take(100_000).any(is_state) {
        Some((0.0, "zeros, so that each example starts afresh"))
    } else {
        None
    }
}

/// For an input other than `main`, which comes with the shape that it is given.
fn stand_in(trace: &mut Trace, input: &ValueInfo, graph: &Graph, (main, given): (&ValueInfo, &[usize])) -> Traced {
    trace.spend(graph.node.len())?;
    let fault = || format!("is a second input, beside \"{}\", and only models with one can be trained", main.name);
    let (number, meaning) = assumed(input, graph).ok_or_else(fault)?;
    let length = |(axis, dimension): (usize, &Dimension)| {
        let is_same = |other: &Dimension| !other.dim_param.is_empty() && other.dim_param == dimension.dim_param;
        let named = main.dimensions().and_then(|dimensions| dimensions.iter().position(is_same));
        let is_alike = input.dimensions().map(<[_]>::len) == Some(given.len()) && given.len() == 2;
        dimension
            .length()
            .unwrap_or_else(|| given.get(named.unwrap_or(if is_alike { axis } else { 0 })).copied().unwrap_or(1))
    };
    let shape: Vec<usize> =
        input.dimensions().map_or(given.to_vec(), |dimensions| dimensions.iter().enumerate().map(length).collect());
    trace.warn(format!("The model's input \"{}\" is taken to be all {meaning}.", input.name));
    let value = trace.cast(&Value::from(number), input.element()?)?;
    trace.expand(&value, &shape)
}
