//! What every front end gives: a model, and where each of its variables comes from. No data is needed for it.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use weightroom_core::Error;
use weightroom_core::dataset::{Expected, PictureRecipe, Task};
use weightroom_core::optimizer::Optimizer;
use weightroom_core::state::Source;
use weightroom_graph::objective::{Ending, Outputs};
use weightroom_graph::{Kind, Model, expand, head};

use crate::layout::Convention;
use crate::unsupported;
use crate::view::View;

/// A refusal names this many layers for each fault, and counts the rest.
const NAMED_FOR_EACH_FAULT: usize = 3;
const NAMED_FAULTS: usize = 40;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Described {
    /// With `input` set if the file states it. A final softmax or sigmoid is still its last layer, and `loss` is set
    /// only if the file records one. An operator that we lack is an `unknown` layer, where its shape can be told.
    pub model: Model,
    /// By our variables' names. One that is absent starts from its initial values.
    pub fills: BTreeMap<String, Fill>,
    /// Layers that the file marks as not trainable.
    pub frozen: Vec<String>,
    /// Every output of the source. The model gives the one that was asked for, or else the first.
    pub outputs: Vec<String>,
    /// What lies between the input and that output and cannot be trained here. If there is any, `model` may be partial.
    pub obstacles: Vec<Obstacle>,
    /// The layers of code among the obstacles, for which [`Choices::stand_ins`] may be given.
    pub needs_stand_in: Vec<String>,
    /// The optimizer of a TensorFlow graph, with the constants that it is given, as TensorFlow defines them.
    pub optimizer: Option<Optimizer>,
    /// Set where the model was known by its weights' names, as in "ResNet-18".
    pub family: Option<String>,
    /// `model.input` is only the usual size, and pictures of another size work too.
    pub takes_any_size: bool,
    /// How inputs are scaled is stated, and in `model`, so it is not guessed.
    pub states_scaling: bool,
    pub picture: Option<PictureRecipe>,
    /// The names of the outputs, if the file has them.
    pub classes: Vec<String>,
    /// Whatever was left out or approximated, as sentences.
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Fill {
    /// A position in the source's variables. Several of ours may be parts of one.
    Source { variable: usize, view: View },
    /// Values that the description itself holds, such as a mask.
    Values(#[serde(with = "bits")] Vec<f32>),
}

/// JSON has no infinity, which a mask may hold.
mod bits {
    use serde::{Deserialize, Deserializer, Serializer};

    pub fn serialize<S: Serializer>(values: &[f32], serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(values.iter().map(|value| value.to_bits()))
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Vec<f32>, D::Error> {
        Ok(Vec::<u32>::deserialize(deserializer)?.into_iter().map(f32::from_bits).collect())
    }
}

impl Fill {
    /// The position of the source's variable.
    pub fn variable(&self) -> Option<usize> {
        match self {
            Self::Source { variable, .. } => Some(*variable),
            Self::Values(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Obstacle {
    /// The layer or node, as the source names it.
    pub name: String,
    /// Follows the name, as in "is a 3D convolution".
    pub fault: String,
}

/// What the user has said about a source, where its files leave something open.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Choices {
    /// Which of several outputs to train.
    pub output: Option<String>,
    /// One example, in our layout, for a source that leaves a length open. It is the data's, once that is read.
    pub input: Option<Vec<usize>>,
    /// `[factor, offset]` that a layer of code, such as Keras's Lambda, stands for. By the layer's name.
    pub stand_ins: BTreeMap<String, [f64; 2]>,
    /// How bare weights are laid out, where they would fill a given model in several ways.
    #[serde(skip)]
    pub convention: Option<Convention>,
}

impl Described {
    /// What the data reader should know before it reads.
    pub fn expected(&self) -> Expected {
        let graph = expand(&self.model).ok();
        let task = match self.model.loss.map(|loss| loss.outputs()) {
            Some(Outputs::Classes) => Some(Task::Classes),
            Some(Outputs::Numbers) => Some(Task::Numbers),
            // One such output may be two classes, and several may be labels or an image.
            Some(Outputs::YesOrNo) | None => None,
        };
        let is_softmax = matches!(Ending::of(&self.model), Some(Ending::Softmax | Ending::LogSoftmax));
        Expected {
            input: self.model.input.clone(),
            channels_last: self.model.channels_last == Some(true),
            output: graph.as_ref().map(|graph| graph.output_shape().to_vec()),
            task: task.or(is_softmax.then_some(Task::Classes)),
            tokens: graph.is_some_and(|graph| graph.vocabulary().is_some()),
            picture: self.picture,
        }
    }

    /// Why the model cannot be trained, with every obstacle named.
    pub fn refusal(&self) -> Option<Error> {
        if self.obstacles.is_empty() {
            return None;
        }
        let mut refusal = unsupported(format!("This model cannot be trained here: {}.", clauses(&self.obstacles)));
        if self.outputs.len() > 1 {
            refusal.message += &format!(" Another of its outputs may train: {}.", self.outputs.join(", "));
        }
        Some(refusal)
    }

    /// Ends the model before its obstacles, if all of them only process what its last weights give.
    pub(crate) fn cut_before_obstacles(&mut self, source: &Source) {
        let Some(last) = self.last_before_obstacles(source) else { return };
        self.model.layers.truncate(last + 1);
        let clauses = clauses(&std::mem::take(&mut self.obstacles));
        self.warnings.push(format!("What follows the last weights is left out, and the model ends there: {clauses}."));
    }

    fn last_before_obstacles(&self, source: &Source) -> Option<usize> {
        let layers = &self.model.layers;
        let position = |obstacle: &Obstacle| {
            layers
                .iter()
                .position(|layer| matches!(layer.kind, Kind::Unknown(_)) && layer.name() == Some(&obstacle.name))
        };
        let positions: Option<Vec<usize>> = self.obstacles.iter().map(position).collect();
        let first = positions?.into_iter().min()?;
        let graph = expand(&self.model).ok()?;
        let last = (*graph.layers[first].sources.first()?)?;

        // A front end may stop at an obstacle, and so never reach the weights behind it.
        let is_filled = |at: usize| self.fills.values().any(|fill| fill.variable() == Some(at));
        let mut kernels =
            source.variables.iter().enumerate().filter(|(_, it)| it.role == "weight" && it.shape.len() > 1);
        let has_all_weights = kernels.all(|(at, _)| is_filled(at));
        let is_weightless = |layer: usize| graph.variables_of(layer).iter().all(|spec| !spec.part.is_trained());
        let follows_weights = head::find(&self.model)? <= last && (last + 1..layers.len()).all(is_weightless);
        (has_all_weights && follows_weights).then_some(last)
    }
}

/// Obstacles with the same fault are named together.
pub(crate) fn clauses(obstacles: &[Obstacle]) -> String {
    let mut faults: Vec<(&str, Vec<String>)> = Vec::new();
    let mut seen = BTreeSet::new();
    let mut has_more = false;
    for Obstacle { name, fault } in obstacles.iter().filter(|obstacle| seen.insert((&obstacle.name, &obstacle.fault))) {
        let name = format!("\"{name}\"");
        match faults.iter().position(|(known, _)| known == fault) {
            Some(known) => faults[known].1.push(name),
            None if faults.len() < NAMED_FAULTS => faults.push((fault, vec![name])),
            None => has_more = true,
        }
    }
    let mut clauses: Vec<String> = faults.iter().map(|(fault, names)| clause(fault, names)).collect();
    if has_more {
        clauses.push("and there are more".into());
    }
    clauses.join("; ")
}

fn clause(fault: &str, names: &[String]) -> String {
    let fault = fault.trim_end_matches('.');
    let (named, unnamed) = names.split_at(names.len().min(NAMED_FOR_EACH_FAULT));
    match (named, unnamed.len()) {
        ([only], _) => format!("{only} {fault}"),
        ([first, others @ ..], 0) => format!("{first} {fault} (likewise {})", others.join(" and ")),
        (_, more) => format!("{} {fault} (likewise {} and {more} more)", named[0], named[1..].join(", ")),
    }
}
