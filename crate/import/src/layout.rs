//! How a framework lays out the variables of a layer, for where no description says so: a guess, or a new layer.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weightroom_core::shapes::count;
use weightroom_graph::{Graph, Kind, Model, Part, VariableSpec};

use crate::view::{Move, View};

/// `[channels, rows, columns]`.
pub type Image = [usize; 3];

/// How a source differs from PyTorch, whose layouts we use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "camelCase")]
pub struct Convention {
    /// Dense kernels are [in, out].
    pub dense_out_last: bool,
    /// Convolution kernels are [h, w, in, out].
    pub conv_out_last: bool,
    /// Images are flattened by row, column and channel.
    pub channels_last: bool,
}

impl Convention {
    pub const TENSORFLOW: Self = Self { dense_out_last: true, conv_out_last: true, channels_last: true };

    pub fn flatten_order(self) -> &'static str {
        if self.channels_last { "row, column, channel" } else { "channel, row, column" }
    }

    pub fn with_other_flatten(self) -> Self {
        Self { channels_last: !self.channels_last, ..self }
    }
}

/// Of all the variables of one layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub out_last: bool,
    /// The image that the source's inputs or outputs are a channels-last flattening of.
    pub inputs: Option<Image>,
    pub outputs: Option<Image>,
    /// The channels that a depthwise kernel filters.
    pub depthwise: Option<usize>,
}

impl Layout {
    pub fn image(self) -> Option<Image> {
        self.inputs.or(self.outputs)
    }

    /// The shape in the source of a variable of our `shape`, and the view that makes ours of it.
    pub fn place(self, spec: &VariableSpec, shape: &[usize]) -> (Vec<usize>, View) {
        match *shape {
            [length] => (vec![length], reordering(&[length], [self.outputs], false)),
            [outputs, inputs] => {
                let stored = if self.out_last { vec![inputs, outputs] } else { vec![outputs, inputs] };
                (stored, reordering(shape, [self.outputs, self.inputs], self.out_last))
            }
            [outputs, inputs, ref taps @ ..] if self.out_last && spec.part == Part::Weight => {
                let stored = [taps, &[inputs, outputs]].concat();
                let order = [taps.len() + 1, taps.len()].into_iter().chain(0..taps.len()).collect();
                match self.depthwise.filter(|_| !spec.name.ends_with("pointwise.weight")) {
                    Some(channels) => {
                        let by_channel = [taps, &[channels, outputs / channels]].concat();
                        (by_channel, View(vec![Move::Reshape(stored), Move::Permute(order)]))
                    }
                    None => (stored, View(vec![Move::Permute(order)])),
                }
            }
            _ => (shape.to_vec(), View::default()),
        }
    }
}

/// Puts the channels first along each axis of `shape` that is a flattened image. The source may hold the axes reversed.
fn reordering<const AXES: usize>(shape: &[usize], images: [Option<Image>; AXES], is_reversed: bool) -> View {
    let channels = |axis: usize| images[axis].filter(|image| count(image) == shape[axis]).map_or(1, |image| image[0]);
    let stored_axis = |axis: usize| if is_reversed { AXES - 1 - axis } else { axis };
    if (0..AXES).all(|axis| channels(axis) == 1) {
        return View(if is_reversed { vec![Move::Permute(vec![1, 0])] } else { Vec::new() });
    }
    let mut split = Vec::new();
    let mut first_parts = [0; AXES];
    for axis in (0..AXES).map(stored_axis) {
        first_parts[axis] = split.len();
        match channels(axis) {
            1 => split.push(shape[axis]),
            channels => split.extend([shape[axis] / channels, channels]),
        }
    }
    let parts = |axis: usize| (first_parts[axis]..first_parts[axis] + 1 + usize::from(channels(axis) > 1)).rev();
    let order = (0..AXES).flat_map(parts).collect();
    View(vec![Move::Reshape(split), Move::Permute(order), Move::Reshape(shape.to_vec())])
}

/// One for each layer.
///
/// `pinned` holds the layers that were imported with reordered inputs. When a new dense layer comes before one of them,
/// the new layer's outputs take that order, so that the old layer's values can stay where they were.
pub fn layouts(model: &Model, graph: &Graph, convention: Convention, pinned: &BTreeMap<String, Image>) -> Vec<Layout> {
    // For each layer, the image that its output is a channels-last flattening of, in the source.
    let mut orders: Vec<Option<Image>> = Vec::new();
    let mut layouts = Vec::new();
    for (index, (layer, nodes)) in model.layers.iter().zip(&graph.layers).enumerate() {
        let before = nodes.sources.first().copied().flatten();
        let mut order = before.and_then(|before| orders[before]);
        let mut layout = Layout::default();
        match &layer.kind {
            Kind::Conv1d(_) | Kind::Conv2d(_) | Kind::ConvTranspose1d(_) | Kind::ConvTranspose2d(_) => {
                layout.out_last = convention.conv_out_last;
            }
            Kind::Depthwise1d(conv) | Kind::Depthwise2d(conv) | Kind::Separable1d(conv) | Kind::Separable2d(conv) => {
                layout.out_last = convention.conv_out_last;
                let channels = if conv.channels_last == Some(true) { nodes.input.last() } else { nodes.input.first() };
                layout.depthwise = channels.copied();
            }
            Kind::Dense(_) => {
                let outputs = order_wanted_after(model, graph, index, pinned);
                layout = Layout { out_last: convention.dense_out_last, inputs: order, outputs, depthwise: None };
                order = outputs;
            }
            Kind::Flatten if convention.channels_last && nodes.input.len() == 3 => {
                let is_reordered = before.is_some_and(|before| matches!(model.layers[before].kind, Kind::Permute(_)));
                let image = Image::try_from(&nodes.input[..]).ok();
                order = image.filter(|image| image[0] > 1 && count(&image[1..]) > 1 && !is_reordered);
            }
            _ => layout.outputs = order,
        }
        orders.push(order.filter(|image| nodes.output == [count(image)]));
        layouts.push(layout);
    }
    layouts
}

/// The order of a pinned layer that reads the dense layer at `index`, with no other dense layer between them.
fn order_wanted_after(model: &Model, graph: &Graph, index: usize, pinned: &BTreeMap<String, Image>) -> Option<Image> {
    let mut reached = vec![Some(index)];
    for (at, layer) in model.layers.iter().enumerate().skip(index + 1) {
        if !graph.layers[at].sources.first().is_some_and(|source| reached.contains(source)) {
            continue;
        }
        if let Some(image) = layer.name().and_then(|name| pinned.get(name)) {
            return Some(*image);
        }
        if !matches!(layer.kind, Kind::Dense(_)) {
            reached.push(Some(at));
        }
    }
    None
}
