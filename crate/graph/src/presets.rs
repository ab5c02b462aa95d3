//! The built-in models.

use serde::{Deserialize, Serialize};
use weightroom_core::Result;

use crate::{Kind, Layer, invalid};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum Preset {
    Softmax,
    Mlp,
    Cnn,
    Convnet,
    Best,
    /// For sequences of [steps, features].
    Lstm,
}

impl Preset {
    pub fn parse(name: &str) -> Result<Self> {
        let known = "softmax, mlp, cnn, convnet, best, lstm";
        let unknown = |_| invalid(format!("There is no preset \"{name}\". Use {known}, or a list of layers."));
        serde_json::from_value(name.into()).map_err(unknown)
    }

    /// Its layers, of which the last has `outputs` units.
    pub fn layers(self, outputs: usize) -> Vec<Layer> {
        let dense = |name, units| Layer::named(name, Kind::dense(units));
        let block = |name, filters, kernel| {
            vec![Layer::named(name, Kind::conv2d(filters, kernel)), Kind::Relu.into(), Kind::maxpool2d(2).into()]
        };
        let linear = vec![Kind::Flatten.into(), dense("fc1", outputs)];
        let hidden = vec![Kind::Flatten.into(), dense("fc1", 128), Kind::Relu.into(), dense("fc2", outputs)];
        match self {
            Self::Softmax => linear,
            Self::Mlp => hidden,
            Self::Cnn => [block("conv1", 8, 5), block("conv2", 16, 5), linear].concat(),
            Self::Convnet => [block("conv1", 32, 3), block("conv2", 64, 3), linear].concat(),
            Self::Best => [block("conv1", 8, 5), block("conv2", 24, 5), hidden].concat(),
            Self::Lstm => {
                let lstm = Kind::Lstm(crate::layers::Recurrent { units: 32, ..Default::default() });
                vec![Layer::named("lstm", lstm), dense("fc1", outputs)]
            }
        }
    }
}
