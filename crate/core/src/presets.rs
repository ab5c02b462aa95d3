//! The built-in models.

use crate::model::Layer;
use crate::{Error, Result};

pub const NAMES: [&str; 5] = ["softmax", "mlp", "cnn", "convnet", "best"];

/// The layers of preset `name`, ending in one output for each class.
pub fn layers(name: &str, classes: usize) -> Result<Vec<Layer>> {
    let block = |name, filters, kernel| vec![Layer::conv2d(name, filters, kernel), Layer::Relu, Layer::maxpool2d(2)];
    let linear = vec![Layer::Flatten, Layer::dense("fc1", classes)];
    let hidden = vec![Layer::Flatten, Layer::dense("fc1", 128), Layer::Relu, Layer::dense("fc2", classes)];
    Ok(match name {
        "softmax" => linear,
        "mlp" => hidden,
        "cnn" => [block("conv1", 8, 5), block("conv2", 16, 5), linear].concat(),
        "convnet" => [block("conv1", 32, 3), block("conv2", 64, 3), linear].concat(),
        "best" => [block("conv1", 8, 5), block("conv2", 24, 5), hidden].concat(),
        _ => {
            let message = format!("There is no preset \"{name}\". Use {}, or a list of layers.", NAMES.join(", "));
            return Err(Error::new("invalid-model", message));
        }
    })
}
