//! The start of a chain that reads sequences: an embedding, recurrent layers, and a way to sum up their steps.

use std::collections::BTreeSet;

use weightroom_core::shapes::count;
use weightroom_core::state::Source;
use weightroom_graph::layers::{CellActivation, Embedding, GlobalPool, Recurrent, Reduce, Reshape, Take};
use weightroom_graph::{Kind, Layer, Model, Part, expand};

use super::recurrent::{self, RecurrentUnit};
use crate::described::Fill;
use crate::names::{Framework, Name};
use crate::plan::Fills;
use crate::view::View;

/// Of a simple cell with ReLU in place of tanh.
const RELU_CELL_RARITY: f64 = 2.0;

#[derive(Clone, Debug, Default)]
pub struct Sequence {
    pub embedding: Option<EmbeddingUnit>,
    recurrent: Vec<RecurrentUnit>,
    /// All of theirs, as positions in the source.
    pub variables: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct EmbeddingUnit {
    name: String,
    pub variable: usize,
    options: Embedding,
}

/// One way for the layers of a [`Sequence`] to give what the rest of the chain takes.
#[derive(Clone, Debug, Default)]
pub struct Stem {
    pub layers: Vec<Layer>,
    pub fills: Fills,
    pub output: Vec<usize>,
    pub title: String,
    pub rarity: f64,
}

/// What the rest of the chain gets of the steps.
#[derive(Clone, Copy, PartialEq)]
enum Summary {
    LastState,
    /// It differs from the last state in the direction that runs backwards.
    LastStep,
    Mean,
    Max,
    Sum,
    Flat,
    EveryStep,
}

impl Summary {
    fn title(self) -> &'static str {
        match self {
            Self::LastState => "the last state",
            Self::LastStep => "the outputs at the last step",
            Self::Mean => "the mean over the steps",
            Self::Max => "the maximum over the steps",
            Self::Sum => "the sum over the steps",
            Self::Flat => "all steps, flattened",
            Self::EveryStep => "an answer at every step",
        }
    }

    fn layer(self) -> Option<Kind> {
        let over_steps = GlobalPool { channels_last: Some(true), keep_axes: None };
        match self {
            Self::LastState | Self::EveryStep => None,
            Self::LastStep => Some(Kind::Take(Take { axis: 0, positions: vec![-1], drop_axis: Some(true) })),
            Self::Mean => Some(Kind::GlobalAvgpool(over_steps)),
            Self::Max => Some(Kind::GlobalMaxpool(over_steps)),
            Self::Sum => Some(Kind::ReduceSum(Reduce { axes: vec![0], keep_axes: None })),
            Self::Flat => Some(Kind::Flatten),
        }
    }
}

impl Sequence {
    /// Takes its variables out of `arrays`. With `may_be_embedding`, an embedding need not be called one.
    pub fn take(source: &Source, names: &[Name], arrays: &mut Vec<usize>, may_be_embedding: bool) -> Self {
        let recurrent = recurrent::find(source, names, arrays);
        let mut variables: Vec<usize> =
            recurrent.iter().flat_map(|unit| &unit.fills).filter_map(|(_, fill)| fill.variable()).collect();
        arrays.retain(|at| !variables.contains(at));

        let is_bias = |&at: &usize| names[at].part == Some(Part::Bias) || names[at].position == Some(1);
        let biased: BTreeSet<&Vec<String>> =
            arrays.iter().copied().filter(is_bias).map(|at| &names[at].layer).collect();
        let table = |&variable: &usize| match source.variables[variable].shape[..] {
            [tokens, width] if !biased.contains(&names[variable].layer) && !is_bias(&variable) => {
                let options = Embedding { tokens, width, padding_token: None };
                let scope = names[variable].scope.trim_end_matches("/embeddings");
                Some(EmbeddingUnit { name: scope.rsplit('/').next().unwrap_or_default().into(), variable, options })
            }
            _ => None,
        };
        let is_called_one =
            |unit: &EmbeddingUnit| names[unit.variable].has_word(&["embedding", "embeddings", "embed", "emb"]);
        let feeds_cell = |unit: &EmbeddingUnit| recurrent.iter().any(|cell| cell.inputs == unit.options.width);
        let tables = || arrays.iter().filter_map(table);
        let embedding = tables()
            .find(is_called_one)
            .or_else(|| tables().next().filter(|unit| may_be_embedding || feeds_cell(unit)));
        if let Some(embedding) = &embedding {
            arrays.retain(|&at| at != embedding.variable);
            variables.push(embedding.variable);
        }
        Self { embedding, recurrent, variables }
    }

    /// Gives its layers names that differ, without `prefix`, and returns them.
    pub fn name_layers(&mut self, prefix: &str) -> BTreeSet<String> {
        let mut taken = BTreeSet::new();
        let embedding = self.embedding.iter_mut().map(|unit| &mut unit.name);
        for name in embedding.chain(self.recurrent.iter_mut().map(|unit| &mut unit.name)) {
            *name = name.strip_prefix(prefix).unwrap_or(name).into();
            if name.is_empty() || name.starts_with("optimizer") {
                *name = "sequence".into();
            }
            while !taken.insert(name.clone()) {
                name.push('_');
            }
        }
        taken
    }

    /// What its first layer takes, in words. `None` if it has no layers.
    pub fn wanted(&self) -> Option<String> {
        match (&self.embedding, self.recurrent.first()) {
            (Some(embedding), _) => Some(format!("sequences of token ids below {}", embedding.options.tokens)),
            (None, Some(first)) => Some(format!("sequences with {} features at each step", first.inputs)),
            (None, None) => None,
        }
    }

    pub fn fills(&self) -> Fills {
        let mut fills = Fills::new();
        if let Some(EmbeddingUnit { name, variable, .. }) = &self.embedding {
            fills.insert(Part::Weight.name_in(name), Fill::Source { variable: *variable, view: View::default() });
        }
        for unit in &self.recurrent {
            fills.extend(unit.fills.iter().map(|(suffix, fill)| (format!("{}.{suffix}", unit.name), fill.clone())));
        }
        fills
    }

    /// Those that take examples of shape `input`. Without any layers, that is one stem that does nothing.
    pub fn stems(&self, input: &[usize], framework: Framework) -> Vec<Stem> {
        if self.wanted().is_none() {
            return vec![Stem { output: input.to_vec(), ..Stem::default() }];
        }
        let mut summaries = match self.recurrent.is_empty() {
            true => vec![(Summary::Mean, 0.0), (Summary::Max, 2.0), (Summary::Sum, 3.0)],
            false => vec![(Summary::LastState, 0.0), (Summary::Mean, 2.0), (Summary::Max, 3.0)],
        };
        if self.recurrent.iter().any(|unit| unit.options.bidirectional == Some(true)) {
            summaries.push((Summary::LastStep, if framework.is_like_pytorch() { 0.5 } else { 3.0 }));
        }
        summaries.extend([(Summary::Flat, 1.0), (Summary::EveryStep, 1.0)]);

        let mut stems = Vec::new();
        for (summary, rarity) in summaries {
            stems.extend(self.stem(input, summary, false, rarity));
            if self.recurrent.iter().any(|unit| unit.gates == 1) {
                stems.extend(self.stem(input, summary, true, rarity + RELU_CELL_RARITY));
            }
        }
        stems
    }

    fn stem(&self, input: &[usize], summary: Summary, has_relu: bool, rarity: f64) -> Option<Stem> {
        let mut layers = Vec::new();
        let mut width = match (&self.embedding, input) {
            (Some(unit), [_]) => {
                layers.push(Layer::named(&unit.name, Kind::Embedding(unit.options.clone())));
                unit.options.width
            }
            (None, &[_, features]) => features,
            // A series of single values, or an image that is read row by row.
            (None, [_] | [1, _, _]) => {
                let features = if input.len() == 1 { 1 } else { input[2] };
                layers.push(
                    Kind::Reshape(Reshape { shape: vec![(count(input) / features) as i32, features as i32] }).into(),
                );
                features
            }
            _ => return None,
        };
        let mut left: Vec<&RecurrentUnit> = self.recurrent.iter().collect();
        while !left.is_empty() {
            let unit = left.remove(left.iter().position(|unit| unit.inputs == width)?);
            let options = Recurrent {
                sequences: (!left.is_empty() || summary != Summary::LastState).then_some(true),
                activation: (has_relu && unit.gates == 1).then_some(CellActivation::Relu),
                ..unit.options.clone()
            };
            layers.push(Layer::named(&unit.name, unit.kind(options)));
            width = unit.outputs();
        }
        layers.extend(summary.layer().map(Layer::from));

        let model = Model { layers, input: Some(input.to_vec()), ..Model::default() };
        let output = expand(&model).ok()?.output_shape().to_vec();
        let cell = if has_relu { ", with ReLU in the cell" } else { "" };
        let title = format!("{}{cell}; padding is not masked", summary.title());
        Some(Stem { layers: model.layers, fills: self.fills(), output, title, rarity })
    }
}
