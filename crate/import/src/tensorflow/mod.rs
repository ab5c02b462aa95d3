//! The front end for TensorFlow's graphs: .meta files, frozen .pb files and TensorFlow.js graph models.

mod call;
mod graph;
mod inline;
mod json;
mod layers;
mod operators;
mod outputs;
mod patterns;
mod proto;
mod shaping;
mod training;
mod walk;
pub(crate) mod wiring;

use weightroom_core::Result;
use weightroom_core::state::{Description, DescriptionKind, Source};

use crate::described::{Choices, Described};
use crate::trace::{self, Element, Input};
use crate::unsupported;
use graph::Graph;
use proto::MetaGraph;
use training::Training;
use walk::Walker;

/// The names of the operators that can be trained, besides those of batch norm, dropout and branches.
pub fn operators() -> Vec<&'static str> {
    operators::OPERATORS.iter().flat_map(|&(names, _)| names).copied().collect()
}

/// `None` if it is no TensorFlow graph.
fn decode(description: &Description) -> Option<Result<MetaGraph>> {
    let graph = match description.kind {
        DescriptionKind::TensorflowMeta => return Some(trace::decode(description)),
        DescriptionKind::TensorflowGraph => trace::decode(description),
        DescriptionKind::TfjsGraph => json::graph(&description.bytes).ok_or_else(|| trace::damaged(description)),
        _ => return None,
    };
    Some(graph.map(|graph_def| MetaGraph { graph_def, collection_def: Vec::new() }))
}

/// `None` also for a .meta file that holds variables and no model, so that their layers are guessed.
pub fn describe(source: &Source, choices: &Choices) -> Result<Option<Described>> {
    let Some((description, meta)) = source.descriptions.iter().find_map(|it| Some((it, decode(it)?))) else {
        return Ok(None);
    };
    let meta = meta?;
    let too_large =
        || unsupported(format!("The graph in {} is too large for a tab. Choose a smaller model.", description.name));
    let mut operations = inline::operations(&meta.graph_def).ok_or_else(too_large)?;
    if let Some(described) = describe_graph(&Graph::new(&operations, source), &meta, choices)? {
        return Ok(Some(described));
    }
    if description.kind != DescriptionKind::TensorflowMeta {
        return Err(unsupported(
            "No weights lie between the graph's input and an output, so there is nothing to train.",
        ));
    }
    // A program that only tries a model out feeds it random numbers.
    for operation in operations.iter_mut().filter(|operation| operation.op.starts_with("Random")) {
        operation.op = "Placeholder";
    }
    let described = describe_graph(&Graph::new(&operations, source), &meta, choices)?;
    Ok(described.filter(|described| described.obstacles.is_empty()))
}

/// `None` if nothing in the graph depends both on an input and on weights.
fn describe_graph(graph: &Graph, meta: &MetaGraph, choices: &Choices) -> Result<Option<Described>> {
    let candidates = graph.outputs();
    if candidates.is_empty() {
        return Ok(None);
    }
    let outputs: Vec<String> = candidates.iter().map(|output| graph.name(output.port)).collect();
    let output = &candidates[trace::chosen_output(&outputs, choices)?];
    let training = Training::new(graph, &meta.collection_def);
    let walker = Walker::new(graph, &training, output.port);
    let Some(&feed) = walker.feeds.first() else { return Ok(None) };

    let mut shape = graph.at(feed).noted_shape(feed.output).filter(|shape| !shape.is_empty());
    let element = proto::dtype(graph.at(feed).noted_type(feed.output)).map_or(Element::Real, Element::of);
    // Many courses teach a column for each example.
    let has_columns = element == Element::Real && matches!(shape.as_deref(), Some([Some(2..), None]));
    if has_columns {
        shape.iter_mut().for_each(|shape| shape.reverse());
    }
    let input = Input { name: graph.name(feed), shape, element };
    let mut described = trace::describe(graph.source, choices, &input, &|trace, examples| {
        let examples = if has_columns { trace.transpose(&examples, &[1, 0]).ok()? } else { examples };
        walker.walk(trace, examples)
    });

    described.outputs = outputs;
    described.optimizer = training.optimizer(graph, &mut described.warnings);
    if let Some((loss, node)) = output.loss {
        described.model.loss = Some(loss);
        if graph.is_summed(node) {
            let warning =
                "The graph adds up its loss over a batch. Here it is the mean, so the same rate takes smaller steps.";
            described.warnings.push(warning.into());
        }
    }
    Ok(Some(described))
}
