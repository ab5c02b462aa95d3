//! Where each value of one of our variables lies in another framework's.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use weightroom_core::model::{Layer, Model};
use weightroom_core::shapes::{LayerShape, count};

/// `[channels, rows, columns]`.
pub type Image = [usize; 3];

/// How a source differs from PyTorch, whose layouts we use.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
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
}

/// Of all the variables of one layer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Layout {
    pub out_last: bool,
    /// The image that the source's inputs or outputs are a channels-last flattening of.
    pub inputs: Option<Image>,
    pub outputs: Option<Image>,
}

impl Layout {
    /// For each value of a variable of our `shape`, its position in the source.
    pub fn positions(self, shape: &[usize]) -> impl Iterator<Item = usize> {
        let (outputs, inputs) = (shape.first().copied().unwrap_or(1), shape.get(1).copied().unwrap_or(1));
        let taps = count(shape.get(2..).unwrap_or_default());
        let reorder = |index: usize, length: usize, image: Option<Image>| match image {
            Some(image) if count(&image) == length => {
                index % (length / image[0]) * image[0] + index / (length / image[0])
            }
            _ => index,
        };
        (0..outputs * inputs).flat_map(move |at| {
            let (output, input) =
                (reorder(at / inputs, outputs, self.outputs), reorder(at % inputs, inputs, self.inputs));
            (0..taps).map(move |tap| match self.out_last {
                true => (tap * inputs + input) * outputs + output,
                false => (output * inputs + input) * taps + tap,
            })
        })
    }

    pub fn source_shape(self, shape: &[usize]) -> Vec<usize> {
        match *shape {
            [outputs, inputs] if self.out_last => vec![inputs, outputs],
            [outputs, inputs, rows, columns] if self.out_last => vec![rows, columns, inputs, outputs],
            _ => shape.to_vec(),
        }
    }
}

/// One for each layer.
///
/// `pinned` holds the layers that were imported with reordered inputs. When a new dense layer comes before one of them,
/// the new layer's outputs take that order, so that the old layer's values can stay where they were.
pub fn layouts(
    model: &Model,
    shapes: &[LayerShape],
    convention: Convention,
    pinned: &BTreeMap<String, Image>,
) -> Vec<Layout> {
    let mut order = None;
    let layout = |(index, (layer, shape)): (usize, (&Layer, &LayerShape))| match layer {
        Layer::Conv2d { .. } => Layout { out_last: convention.conv_out_last, ..Layout::default() },
        Layer::Dense { .. } => {
            let next = model.layers[index + 1..].iter().filter_map(Layer::name);
            let reach = model.layers[index + 1..].iter().filter(|layer| layer.name().is_some());
            let reach = reach.take_while(|layer| !matches!(layer, Layer::Dense { .. })).count() + 1;
            let outputs = next.take(reach).find_map(|name| pinned.get(name).copied());
            Layout { out_last: convention.dense_out_last, inputs: std::mem::replace(&mut order, outputs), outputs }
        }
        Layer::Flatten if convention.channels_last && shape.input.len() == 3 => {
            order = Image::try_from(&shape.input[..]).ok().filter(|image| image[0] > 1 && count(&image[1..]) > 1);
            Layout::default()
        }
        _ => Layout { outputs: order, ..Layout::default() },
    };
    model.layers.iter().zip(shapes).enumerate().map(layout).collect()
}
