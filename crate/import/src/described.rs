//! What every front end gives: a model, and where each of its variables comes from. No data is needed for it.

use std::collections::BTreeMap;

use weightroom_core::dataset::PictureRecipe;
use weightroom_graph::Model;

use crate::view::View;

#[derive(Clone, Debug, Default)]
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

#[derive(Clone, Debug, PartialEq)]
pub enum Fill {
    /// A position in the source's variables. Several of ours may be parts of one.
    Source { variable: usize, view: View },
    /// Values that the description itself holds, such as a mask.
    Values(Vec<f32>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Obstacle {
    /// The layer or node, as the source names it.
    pub name: String,
    /// Follows the name, as in "is a 3D convolution".
    pub fault: String,
}

/// What the user has said about a source, where its files leave something open.
#[derive(Clone, Debug, Default)]
pub struct Choices {
    /// Which of several outputs to train.
    pub output: Option<String>,
    /// One example, in our layout, for a source that leaves a length open. It is the data's, once that is read.
    pub input: Option<Vec<usize>>,
    /// `[factor, offset]` that a layer of code, such as Keras's Lambda, stands for. By the layer's name.
    pub stand_ins: BTreeMap<String, [f64; 2]>,
}
