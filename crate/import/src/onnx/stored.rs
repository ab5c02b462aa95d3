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

pub struct Stored<'a> {
    source: &'a Source,
    /// Positions in the source's variables.
    positions: BTreeMap<&'a str, usize>,
    /// Whether each tensor of the PyTorch module is a parameter. Empty if the file does not say.
    is_parameter: BTreeMap<&'a str, bool>,
    origins: BTreeMap<&'a str, &'a str>,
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
        let mut stored =
            Self { source, positions: BTreeMap::new(), is_parameter: BTreeMap::new(), origins: BTreeMap::new() };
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
                match quoted(origins).find(|origin| self.is_parameter.get(origin) == Some(&true)) {
                    Some(parameter) => {
                        trace.aliases.insert(index, parameter.into());
                        Learning::Learns
                    }
                    None => Learning::Fixed,
                }
            }
        };
        trace.variable(index, learning)
    }
}
