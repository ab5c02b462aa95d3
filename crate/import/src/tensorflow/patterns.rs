//! Layers that TensorFlow spells with several nodes, and that cannot be followed one node at a time.

use super::graph::{Graph, Port};
use super::training::Training;

const ADD: [&str; 2] = ["Add", "AddV2"];

/// A layer that ends at some node.
pub enum Pattern {
    Dropout(Dropout),
    BatchNorm(BatchNorm),
}

pub struct Dropout {
    pub input: Port,
    /// `None` if it is fed at each step.
    pub rate: Option<f64>,
    /// The shape of its random numbers.
    pub noise: Port,
}

pub struct BatchNorm {
    pub input: Port,
    pub scale: Option<Port>,
    pub bias: Option<Port>,
    /// The running mean and variance. `None` if it uses each batch's own and keeps none.
    pub running: Option<[Port; 2]>,
    pub epsilon: f64,
    /// The share of the running statistics that each batch replaces.
    pub rate: Option<f64>,
    pub is_fused: bool,
    pub channels_first: bool,
    /// The graph trains with the running statistics, and never moves them.
    pub is_held: bool,
}

impl Pattern {
    pub fn at(graph: &Graph, training: &Training, node: usize) -> Option<Self> {
        let port = Port { node, output: 0 };
        let batch_norm = || fused_batch_norm(graph, training, port).or_else(|| batch_norm(graph, training, port));
        dropout(graph, port).map(Self::Dropout).or_else(|| batch_norm().map(Self::BatchNorm))
    }

    pub fn inputs(&self) -> Vec<Port> {
        match self {
            Self::Dropout(dropout) => vec![dropout.input, dropout.noise],
            Self::BatchNorm(norm) => [norm.input]
                .into_iter()
                .chain(norm.scale)
                .chain(norm.bias)
                .chain(norm.running.into_iter().flatten())
                .collect(),
        }
    }
}

/// The shape that uniform random numbers at `port` are asked for in. Older versions stretch them to a range first.
fn noise_shape(graph: &Graph, port: Port) -> Option<Port> {
    let unshifted = graph.inputs_of(port, &ADD).map_or(port, |[numbers, _]| numbers);
    let plain = graph.inputs_of(unshifted, &["Mul"]).map_or(unshifted, |[numbers, _]| numbers);
    let node = graph.at(plain);
    node.inputs.first().copied().filter(|_| node.op.contains("RandomUniform"))
}

/// `x / keep * floor(keep + noise)`, `x * scale * (noise >= rate)`, or `where(noise >= rate, x * scale, 0)`.
fn dropout(graph: &Graph, port: Port) -> Option<Dropout> {
    let selected = graph.inputs_of(port, &["SelectV2", "Select"]).map(|[mask, scaled, _]| [scaled, mask]);
    let [scaled, mask] = selected.or_else(|| graph.inputs_of(port, &["Mul"]))?;
    let [input, _] = graph.inputs_of(scaled, &["Mul", "RealDiv", "Div"])?;
    let stated = |port: Port| graph.at(port).number.filter(|_| !graph.at(port).is_fed);
    if let Some([sum]) = graph.inputs_of(mask, &["Floor"]) {
        let [keep, noise] = graph.inputs_of(sum, &ADD)?;
        return Some(Dropout { input, rate: stated(keep).map(|keep| 1.0 - keep), noise: noise_shape(graph, noise)? });
    }
    let comparison = graph.inputs_of(mask, &["Cast"]).map_or(mask, |[comparison]| comparison);
    let [noise, rate] = graph.inputs_of(comparison, &["GreaterEqual"])?;
    Some(Dropout { input, rate: stated(rate), noise: noise_shape(graph, noise)? })
}

fn is_stored(graph: &Graph, port: Port) -> bool {
    graph.at(port).is_variable() || graph.holder(graph.at(port)).is_some()
}

fn fused_batch_norm(graph: &Graph, training: &Training, port: Port) -> Option<BatchNorm> {
    let [input, scale, bias, mean, variance] =
        graph.inputs_of(port, &["FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"])?;
    let node = graph.at(port);
    let is_training = node.attribute("is_training").is_none_or(|flag| flag.b);
    let averages = [1, 2].map(|output| training.average_of(graph, Port { output, ..port }));
    let (running, rate) = match averages {
        [Some(mean), Some(variance)] if is_training => (Some([mean.variable, variance.variable]), mean.rate),
        _ => {
            let factor = node.attribute("exponential_avg_factor").map(|factor| f64::from(factor.f));
            (
                Some([mean, variance]).filter(|_| !is_training || graph.at(mean).is_variable()),
                factor.filter(|&factor| factor != 1.0),
            )
        }
    };
    Some(BatchNorm {
        input,
        scale: Some(scale),
        bias: Some(bias),
        running,
        epsilon: node.attribute("epsilon").map_or(1e-4, |epsilon| epsilon.f.into()),
        rate,
        is_fused: true,
        channels_first: node.attribute("data_format").is_some_and(|format| format.s.starts_with(b"NC")),
        is_held: !is_training && training.has_step(),
    })
}

/// `tf.nn.batch_normalization`: `x * factor + (bias - mean * factor)`, where `factor = rsqrt(variance + epsilon) * scale`.
fn batch_norm(graph: &Graph, training: &Training, port: Port) -> Option<BatchNorm> {
    let [scaled, shift] = graph.inputs_of(port, &ADD)?;
    let [input, factor] = graph.inputs_of(scaled, &["Mul"])?;
    let (bias, product) =
        graph.inputs_of(shift, &["Sub"]).map_or((None, shift), |[bias, product]| (Some(bias), product));
    let [mut mean, _] = graph.inputs_of(product, &["Mul"]).filter(|[_, same]| *same == factor)?;
    if bias.is_none() {
        [mean] = graph.inputs_of(mean, &["Neg"])?;
    }
    let (inverse, scale) =
        graph.inputs_of(factor, &["Mul"]).map_or((factor, None), |[inverse, scale]| (inverse, Some(scale)));
    let [steadied] = graph.inputs_of(inverse, &["Rsqrt"])?;
    let [variance, epsilon] = graph.inputs_of(steadied, &ADD)?;
    let (running, rate) = match [mean, variance].map(|statistic| training.average_of(graph, statistic)) {
        [Some(mean), Some(variance)] => ([mean.variable, variance.variable], mean.rate),
        _ if is_stored(graph, mean) && is_stored(graph, variance) && !training.has_step() => ([mean, variance], None),
        _ => return None,
    };
    // Statistics of any axis but the last are reshaped to meet the input.
    let channels_first =
        graph.at(mean).op == "Reshape" || bias.or(scale).is_some_and(|port| graph.at(port).op == "Reshape");
    let epsilon = graph.at(epsilon).number?;
    Some(BatchNorm {
        input,
        scale,
        bias,
        running: Some(running),
        epsilon,
        rate,
        is_fused: false,
        channels_first,
        is_held: false,
    })
}
