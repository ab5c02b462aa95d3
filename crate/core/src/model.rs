//! The description of a sequential model. Defaults are PyTorch's.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Model {
    pub layers: Vec<Layer>,
    /// One example, channels first. `None` stands for the data's shape.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<Vec<usize>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub normalize: Option<Normalize>,
}

/// `(x - mean) / std`, with one value for all, or one for each channel or feature.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Normalize {
    pub mean: Vec<f64>,
    pub std: Vec<f64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Layer {
    Dense {
        name: String,
        units: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bias: Option<bool>,
    },
    Conv2d {
        name: String,
        filters: usize,
        kernel: usize,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        stride: Option<usize>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        bias: Option<bool>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        padding: Option<Padding>,
    },
    Batchnorm {
        name: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        epsilon: Option<f64>,
        /// The share of the running statistics that each batch replaces.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        momentum: Option<f64>,
    },
    Maxpool2d(Pool),
    Avgpool2d(Pool),
    Dropout {
        rate: f64,
    },
    Relu,
    Tanh,
    Sigmoid,
    Gelu,
    Flatten,
}

pub const BATCHNORM_EPSILON: f64 = 1e-5;
pub const BATCHNORM_MOMENTUM: f64 = 0.1;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pool {
    pub size: usize,
    /// Defaults to `size`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub stride: Option<usize>,
    /// An average counts numbered padding as zeros, as PyTorch does, and leaves "same" padding out, as TensorFlow does.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub padding: Option<Padding>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Padding {
    /// As TensorFlow pads: the odd row or column goes at the end.
    Same,
    #[serde(untagged)]
    Each(usize),
}

impl Layer {
    pub fn dense(name: &str, units: usize) -> Self {
        Self::Dense { name: name.into(), units, bias: None }
    }

    pub fn conv2d(name: &str, filters: usize, kernel: usize) -> Self {
        Self::Conv2d { name: name.into(), filters, kernel, stride: None, bias: None, padding: None }
    }

    pub fn batchnorm(name: &str) -> Self {
        Self::Batchnorm { name: name.into(), epsilon: None, momentum: None }
    }

    pub fn maxpool2d(size: usize) -> Self {
        Self::Maxpool2d(Pool { size, stride: None, padding: None })
    }

    /// Only layers with variables have a name.
    pub fn name(&self) -> Option<&str> {
        match self {
            Self::Dense { name, .. } | Self::Conv2d { name, .. } | Self::Batchnorm { name, .. } => Some(name),
            _ => None,
        }
    }

    pub fn kind(&self) -> &'static str {
        match self {
            Self::Dense { .. } => "dense",
            Self::Conv2d { .. } => "conv2d",
            Self::Batchnorm { .. } => "batchnorm",
            Self::Maxpool2d(_) => "maxpool2d",
            Self::Avgpool2d(_) => "avgpool2d",
            Self::Dropout { .. } => "dropout",
            Self::Relu => "relu",
            Self::Tanh => "tanh",
            Self::Sigmoid => "sigmoid",
            Self::Gelu => "gelu",
            Self::Flatten => "flatten",
        }
    }
}

/// How a message refers to the layer at `index`.
pub fn layer_label(index: usize, kind: &str, name: Option<&str>) -> String {
    match name.filter(|name| !name.is_empty()) {
        Some(name) => format!("Layer \"{name}\" ({kind})"),
        None => format!("Layer {} ({kind})", index + 1),
    }
}
