//! What model a checkpoint holds, as far as its graph, its configuration and its names tell. No values are read.

mod graph;
mod identity;
mod job;
mod layout;
mod order;

use std::collections::HashSet;

use serde::Serialize;

pub(super) use self::job::is_embedding;
pub(super) use self::layout::Layouts;
use crate::bytes::Files;
use crate::containers::json;
use crate::index::{Index, Role, Variable};
use crate::text;

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Overview {
    /// Such as "ResNet-18" or "Convolutional network". Absent if nothing tells.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub title: Option<String>,
    /// Such as "11.7M parameters" and "1,000 classes".
    pub facts: Vec<String>,
    /// How the title is known, in a sentence or two.
    pub basis: String,
    /// The values in its weights. Optimizer state and buffers are left out, and tied weights count once.
    pub parameters: u64,
    /// Every position in `variables`, from the model's input to its output.
    pub order: Vec<usize>,
    pub order_basis: OrderBasis,
    /// Whether `drawModel` has a graph or a known family of models to go by.
    pub is_drawable: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub enum OrderBasis {
    Graph,
    /// The format keeps the order in which the layers were defined.
    File,
    /// A guess, from where layers of such names usually stand.
    Names,
}

pub fn overview(files: &Files, index: &Index) -> Overview {
    let graph = graph::read(files, index);
    let (order, order_basis) = order::find(index, graph.as_ref());
    let weights: Vec<&Variable> =
        order.iter().map(|&at| &index.variables[at]).filter(|variable| variable.role() == Role::Weight).collect();
    let model = identity::Model { index, weights: &weights, graph: graph.as_ref(), order_basis };
    let identity = model.identify(files);

    let parameters = count_parameters(&weights);
    let mut facts = identity.build;
    facts.push(spell_parameters(parameters));
    facts.extend(identity.output);
    let mut basis = identity.basis;
    if identity.title.is_some() && index.has_other_weights(&index.variables) {
        basis += " Its variables have been edited, so they may be only a part of that model.";
    }
    let is_drawable = graph.is_some() || identity.is_known_family || is_sequential(index);
    Overview { title: identity.title, facts, basis, parameters, order, order_basis, is_drawable }
}

/// The variables from the model's input to its output.
pub(super) fn in_order<'a>(files: &Files, index: &'a Index) -> Vec<&'a Variable> {
    let (order, _) = order::find(index, graph::read(files, index).as_ref());
    order.into_iter().map(|at| &index.variables[at]).collect()
}

/// Of pickled PyTorch models, only an `nn.Sequential` says in which order its layers run.
fn is_sequential(index: &Index) -> bool {
    let modules = index.metadata.get("torch_modules").and_then(|text| json::parse(text.as_bytes()).ok());
    modules.is_some_and(|modules| modules[0]["class"] == "torch.nn.modules.container.Sequential")
}

fn count_parameters(weights: &[&Variable]) -> u64 {
    let mut seen = HashSet::new();
    // Tied weights are the same bytes of a file.
    let distinct = weights.iter().filter(|weight| weight.data.first_span().is_none() || seen.insert(&weight.data));
    distinct.map(|weight| weight.count()).fold(0, u64::saturating_add)
}

/// "1,290 parameters", "11.7M parameters".
fn spell_parameters(count: u64) -> String {
    let (amount, unit) = match count {
        ..1_000_000 => return text::counted(count, "parameter"),
        1_000_000..999_500_000 => (count as f64 / 1e6, 'M'),
        _ => (count as f64 / 1e9, 'B'),
    };
    let scale = if amount < 100.0 { 10.0 } else { 1.0 };
    format!("{}{unit} parameters", (amount * scale).round() / scale)
}

/// Whether the variable's label has one of these in it, in any case.
fn mentions(variable: &Variable, words: &[&str]) -> bool {
    let label = variable.label().to_ascii_lowercase();
    words.iter().any(|word| label.contains(word))
}
