//! Turns a model's layers into kernel launches, fusing those that can run as one.

use weightroom_core::model::{BATCHNORM_EPSILON, BATCHNORM_MOMENTUM, Layer, Model, Padding};
use weightroom_core::shapes::{LayerShape, count};
use weightroom_engine::ops::{Activation, BatchNorm, Gather, Linear, Pooling, Reduction};

use super::layout::Layout;

/// The kernels keep a position within a pooling cell for each output, and a list of terms for each position.
const MAX_FUSED_POOL: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub enum Stage {
    Linear {
        layer: String,
        op: Linear,
        layout: Layout,
    },
    BatchNorm {
        layer: String,
        op: BatchNorm,
    },
    Pool(Pooling),
    Activate(Activation),
    /// `position` is the layer's, so that two dropouts differ.
    Dropout {
        rate: f64,
        position: usize,
    },
    Transpose {
        rows: usize,
    },
}

/// Images are channels last here and channels first in PyTorch, so they flatten in different orders. A dense layer
/// absorbs the difference into the order of its weights; anything else that can tell gets a transposition.
#[derive(Clone, Copy)]
struct Order {
    channels: usize,
    pixels: usize,
}

impl Order {
    fn of(shape: &[usize]) -> Self {
        Self { channels: shape[0], pixels: count(&shape[1..]) }
    }

    fn transposition(self) -> Option<Stage> {
        (self.channels > 1 && self.pixels > 1).then_some(Stage::Transpose { rows: self.pixels })
    }
}

pub fn stages(model: &Model, shapes: &[LayerShape]) -> Vec<Stage> {
    let mut stages = Vec::new();
    let mut order = Order::of(&shapes[0].input);
    for (position, (layer, shape)) in model.layers.iter().zip(shapes).enumerate() {
        let channels = shape.input[0];
        let window = || shape.window.expect("a layer that slides has a window");
        let pool = |reduction| Stage::Pool(Pooling { window: window(), channels, reduction });
        let stage = match layer {
            Layer::Dense { name, units, bias } => {
                let op = Linear::dense(channels, *units, bias.unwrap_or(true));
                Stage::Linear { layer: name.clone(), op, layout: Layout::linear(&op, order.pixels) }
            }
            Layer::Conv2d { name, filters, kernel, bias, .. } => {
                let op = Linear { window: window(), ..Linear::dense(channels, *filters, bias.unwrap_or(true)) };
                Stage::Linear { layer: name.clone(), op, layout: Layout::linear(&op, kernel * kernel) }
            }
            Layer::Batchnorm { name, epsilon, momentum } => {
                stages.extend(order.transposition().filter(|_| shape.input.len() == 1));
                let epsilon = epsilon.unwrap_or(BATCHNORM_EPSILON) as f32;
                let momentum = momentum.unwrap_or(BATCHNORM_MOMENTUM) as f32;
                Stage::BatchNorm { layer: name.clone(), op: BatchNorm { channels, epsilon, momentum } }
            }
            Layer::Maxpool2d(_) => pool(Reduction::Max),
            Layer::Avgpool2d(options) if options.padding == Some(Padding::Same) => pool(Reduction::MeanInside),
            Layer::Avgpool2d(_) => pool(Reduction::Mean),
            Layer::Dropout { rate } if *rate > 0.0 => Stage::Dropout { rate: *rate, position },
            Layer::Relu => Stage::Activate(Activation::Relu),
            Layer::Tanh => Stage::Activate(Activation::Tanh),
            Layer::Sigmoid => Stage::Activate(Activation::Sigmoid),
            Layer::Gelu => Stage::Activate(Activation::Gelu),
            Layer::Dropout { .. } | Layer::Flatten => continue,
        };
        if layer.name().is_some() || shape.window.is_some() {
            order = Order::of(&shape.output);
        }
        let previous = match (&mut stages[..], &stage) {
            // These only ever rise, so max-pooling can come first and leave them fewer values.
            ([.., linear, Stage::Activate(Activation::Tanh | Activation::Sigmoid)], Stage::Pool(_)) => Some(linear),
            (all, _) => all.last_mut(),
        };
        if !fuse(previous, &stage) {
            stages.push(stage);
        }
    }
    stages.extend(order.transposition());
    stages
}

/// ReLU and max-pooling commute, so they fuse in either order.
fn fuse(previous: Option<&mut Stage>, stage: &Stage) -> bool {
    let Some(Stage::Linear { op, .. }) = previous else { return false };
    match stage {
        Stage::Activate(Activation::Relu) => op.relu = true,
        Stage::Pool(Pooling { window, reduction: Reduction::Max, .. })
            if op.pool == 1
                && window.size <= MAX_FUSED_POOL
                && (window.stride, window.before) == (window.size, [0, 0])
                && window.output == window.input.map(|length| length / window.size) =>
        {
            op.pool = window.size;
        }
        _ => return false,
    }
    true
}

/// How to read an example, and the scales and offsets of the model's `normalize`.
pub fn input(model: &Model, shape: &[usize]) -> (Gather, Vec<f32>) {
    let (mean, std) = model.normalize.as_ref().map_or((&[0.0][..], &[1.0][..]), |given| (&given.mean, &given.std));
    let gather = match *shape {
        [channels, rows, columns] => Gather { channels, rows, columns },
        _ if mean.len() == 1 && std.len() == 1 => Gather { channels: 1, rows: 1, columns: shape[0] },
        _ => Gather { channels: shape[0], rows: 1, columns: 1 },
    };
    let scales = std.iter().cycle().take(gather.channels).map(|std| (1.0 / std) as f32);
    let offsets = mean.iter().cycle().take(gather.channels).map(|mean| -mean as f32);
    (gather, scales.chain(offsets).collect())
}
