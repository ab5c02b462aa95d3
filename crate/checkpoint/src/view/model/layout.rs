//! Which way round a layer's weights are stored.

use std::collections::HashMap;

use super::mentions;
use crate::index::{Index, Variable};

const TENSORFLOW_FORMATS: [&str; 6] = ["tf-bundle", "tf-v1", "tf-graph", "keras", "hdf5", "tfjs"];
/// Kernels are nearly always square, and no larger than this.
const LARGEST_KERNEL: u64 = 11;

pub struct Layouts<'a> {
    pub(super) format: &'a str,
    /// The length of each vector that is called a bias, by the label of its layer.
    biases: HashMap<&'a str, u64>,
}

/// A label's layer, and the variable's own name in it.
pub(super) fn split(variable: &Variable) -> (&str, &str) {
    let label = variable.label().trim_end_matches(":0");
    label.rsplit_once(['.', '/']).unwrap_or(("", label))
}

impl<'a> Layouts<'a> {
    pub fn new(index: &'a Index) -> Self {
        let bias = |variable: &'a Variable| match (split(variable), &variable.shape[..]) {
            ((layer, "bias" | "biases"), &[length]) => Some((layer, length)),
            _ => None,
        };
        Self { format: &index.format, biases: index.variables.iter().filter_map(bias).collect() }
    }

    /// The length of the bias beside a layer's main weight.
    pub(super) fn bias_of(&self, variable: &Variable) -> Option<u64> {
        let (layer, own) = split(variable);
        self.biases.get(layer).copied().filter(|_| matches!(own, "weight" | "weights" | "kernel"))
    }

    /// Whether the outputs are along the last axis, as in TensorFlow and Flax, and not the first, as in PyTorch.
    pub fn has_outputs_last(&self, variable: &Variable) -> Option<bool> {
        let is_kernel = |rows: u64, columns: u64| rows == columns && rows <= LARGEST_KERNEL;
        let bias = self.bias_of(variable);
        match variable.shape[..] {
            [a, b, c, d] if is_kernel(a, b) != is_kernel(c, d) => Some(is_kernel(a, b)),
            // GPT-2 has TensorFlow's layout under PyTorch's names.
            [first, last] if first != last && (bias == Some(first) || bias == Some(last)) => Some(bias == Some(last)),
            _ if TENSORFLOW_FORMATS.contains(&self.format) || mentions(variable, &["kernel", "matmul"]) => Some(true),
            _ => (self.format == "tflite" || split(variable).1.contains("weight")).then_some(false),
        }
    }
}
