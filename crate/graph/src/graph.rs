//! A model as operators.

use std::ops::Range;

use crate::op::Op;
use crate::variable::VariableSpec;

/// A position in [`Graph::nodes`].
pub type NodeId = usize;

#[derive(Clone, Debug, PartialEq)]
pub struct Node {
    pub op: Op,
    /// Earlier nodes.
    pub inputs: Vec<NodeId>,
    pub shape: Vec<usize>,
    /// Whether it depends on the input. If not, one value serves the whole batch.
    pub per_example: bool,
}

/// What one layer expanded into.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerNodes {
    /// The positions of the layers that it reads. `None` is the model's input.
    pub sources: Vec<Option<usize>>,
    /// The shape of its first input; empty if it has none.
    pub input: Vec<usize>,
    pub output: Vec<usize>,
    pub result: NodeId,
    pub nodes: Range<NodeId>,
    /// The variables that it owns, as positions in [`Graph::variables`].
    pub variables: Range<usize>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Graph {
    /// In running order. The first is the input.
    pub nodes: Vec<Node>,
    pub variables: Vec<VariableSpec>,
    /// One for each of the model's layers.
    pub layers: Vec<LayerNodes>,
}

impl Graph {
    pub fn input_shape(&self) -> &[usize] {
        &self.nodes[0].shape
    }

    pub fn output(&self) -> NodeId {
        self.layers.last().map_or(0, |layer| layer.result)
    }

    pub fn output_shape(&self) -> &[usize] {
        &self.nodes[self.output()].shape
    }

    pub fn variables_of(&self, layer: usize) -> &[VariableSpec] {
        &self.variables[self.layers[layer].variables.clone()]
    }

    /// For each node, whether `outputs` are computed from it.
    pub fn needed_for(&self, outputs: &[NodeId]) -> Vec<bool> {
        let mut needed = vec![false; self.nodes.len()];
        for &output in outputs {
            needed[output] = true;
        }
        for (id, node) in self.nodes.iter().enumerate().rev() {
            if needed[id] {
                node.inputs.iter().for_each(|&input| needed[input] = true);
            }
        }
        needed
    }

    /// If the input is token ids, how many the smallest embedding that reads them has.
    pub fn vocabulary(&self) -> Option<usize> {
        let is_input = |mut id: NodeId| {
            while matches!(self.nodes[id].op, Op::Reshape | Op::Permute(_)) {
                id = self.nodes[id].inputs[0];
            }
            id == 0
        };
        let embeddings = self.nodes.iter().filter(|node| matches!(node.op, Op::Embedding { .. }));
        embeddings.filter(|node| is_input(node.inputs[0])).map(|node| self.nodes[node.inputs[1]].shape[0]).min()
    }
}
