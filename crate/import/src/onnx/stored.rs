//! Finds the source's variable for each tensor that the graph stores, and says whether it learns.

use std::collections::BTreeMap;

use weightroom_core::state::Source;

use super::proto::{Graph, Tensor, dtype, property};
use crate::trace::{Element, Learning, Trace, Traced, guess_learning};

/// What PyTorch's newer exporter notes about a graph, and about each tensor that its optimizer computed.
const SIGNATURE: &str = "pkg.torch.export.ExportedProgram.graph_signature";
const FOLDED_FROM: &str = "pkg.onnxscript.optimizer.folded_from";
/// What wrappers put before the names of a model's weights.
const WRAPPERS: [&str; 4] = ["module.", "model.", "_orig_mod.", "state_dict."];

const MERGED_WEIGHTS: &str = "The exporter merged some weights, such as a batch norm into its convolution. The model \
    predicts the same, but may need a lower learning rate. To keep them apart, export with do_constant_folding=False \
    or, with dynamo, optimize=False.";

pub struct Stored<'a> {
    source: &'a Source,
    /// Positions in the source's variables.
    positions: BTreeMap<&'a str, usize>,
    /// Whether each tensor of the PyTorch module is a parameter. Empty if the file does not say.
    is_parameter: BTreeMap<&'a str, bool>,
    origins: BTreeMap<&'a str, &'a str>,
    /// The module had batch norms, and the graph has none.
    lost_batch_norm: bool,
    /// The source's variables still have them, and so come from another file.
    has_running_mean: bool,
}

fn unwrapped(mut name: &str) -> &str {
    while let Some(rest) = WRAPPERS.iter().find_map(|wrapper| name.strip_prefix(wrapper)) {
        name = rest;
    }
    name
}

/// The words between single quotes.
fn quoted(text: &str) -> impl Iterator<Item = &str> {
    text.split('\'').skip(1).step_by(2)
}

impl<'a> Stored<'a> {
    pub fn new(source: &'a Source, graph: &'a Graph) -> Self {
        let mut stored = Self {
            source,
            positions: BTreeMap::new(),
            is_parameter: BTreeMap::new(),
            origins: BTreeMap::new(),
            lost_batch_norm: false,
            has_running_mean: source.variables.iter().any(|variable| variable.name.ends_with(".running_mean")),
        };
        for (index, variable) in source.variables.iter().enumerate() {
            stored.positions.entry(unwrapped(&variable.name)).or_insert(index);
        }
        for (index, variable) in source.variables.iter().enumerate() {
            stored.positions.insert(&variable.name, index);
        }
        for line in property(&graph.metadata_props, SIGNATURE).unwrap_or_default().lines() {
            stored.is_parameter.extend(quoted(line).next().map(|target| (target, line.contains(": PARAMETER "))));
        }
        for info in &graph.value_info {
            stored.origins.extend(property(&info.metadata_props, FOLDED_FROM).map(|origins| (&info.name[..], origins)));
        }
        let had_batch_norm = stored.is_parameter.keys().any(|name| name.ends_with(".running_mean"));
        stored.lost_batch_norm = had_batch_norm
            && !graph.node.iter().any(|node| node.op_type == "BatchNormalization")
            && !graph.initializer.iter().any(|tensor| tensor.name.ends_with(".running_mean"));
        stored
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        self.positions.get(name).or_else(|| self.positions.get(unwrapped(name))).copied()
    }

    /// Whether `tensor`, which is called `name`, holds floats and is one of the source's variables.
    pub fn has(&self, name: &str, tensor: &Tensor) -> bool {
        dtype(tensor.data_type.into()).is_ok_and(|dtype| Element::of(dtype) == Element::Real)
            && self.position(name).is_some()
    }

    pub fn tensor(&self, trace: &mut Trace, name: &str, tensor: &Tensor) -> Traced {
        let shape = tensor.shape()?;
        if !self.has(name, tensor) {
            return Ok(tensor.constant()?.into());
        }
        let value = self.variable(trace, name)?;
        if value.shape() != shape {
            return Err(
                "has another shape in the weights than in the graph. Export the graph from the same model".into()
            );
        }
        Ok(value)
    }

    pub fn variable(&self, trace: &mut Trace, name: &str) -> Traced {
        let index = self.position(name).ok_or("is not among the weights")?;
        let learning = match (self.is_parameter.get(name), self.origins.get(name)) {
            _ if self.is_parameter.is_empty() => guess_learning(&self.source.variables[index]),
            (Some(true), _) => Learning::Learns,
            (Some(false), _) => Learning::Fixed,
            (None, None) => Learning::AsWeight,
            (None, Some(origins)) => {
                let mut parameters = quoted(origins).filter(|origin| self.is_parameter.get(origin) == Some(&true));
                let first = parameters.next();
                trace.aliases.extend(first.map(|parameter| (index, parameter.into())));
                if parameters.next().is_some() {
                    trace.warn(MERGED_WEIGHTS);
                }
                if first.is_some() { Learning::Learns } else { Learning::Fixed }
            }
        };
        if self.lost_batch_norm && self.has_running_mean {
            return Err("is from a graph whose batch norms were merged away, so the weights do not fit it. Export it with optimize=False".into());
        }
        // The older exporter names a convolution's weights after the operator once it has changed them.
        if name.starts_with("onnx::Conv_") || self.lost_batch_norm {
            trace.warn(MERGED_WEIGHTS);
        }
        trace.variable(index, learning)
    }
}
