//! Gives each variable a place in a block. A weight and its bias that only one operator reads are stored as its kernel
//! wants them. Any other variable is stored plainly, and packed by operators in every pass.

use weightroom_graph::op::Op;
use weightroom_graph::resampling::Resampling;
use weightroom_graph::{NodeId, Part};

use super::Lowering;
use crate::device::Device;
use crate::operators::concat::Concat;
use crate::operators::resample::Resample;
use crate::packing::Packing;
use crate::program::{BlockId, BlockPlan, Origin, ValueId};

impl<B: Device> Lowering<'_, B> {
    /// Whether the node is a variable, or a reshape of one.
    pub(super) fn may_be_packed(&self, node: NodeId) -> bool {
        let node = &self.graph.nodes[node];
        match node.op {
            Op::Variable(_) => true,
            Op::Reshape => matches!(self.graph.nodes[node.inputs[0]].op, Op::Variable(_)),
            _ => false,
        }
    }

    /// The variable behind a node, if nothing else reads it.
    fn private_variable(&self, id: NodeId) -> Option<usize> {
        let node = &self.graph.nodes[id];
        match node.op {
            _ if self.readers[id].len() != 1 || id == self.graph.output() => None,
            Op::Variable(variable) => {
                Some(variable).filter(|&variable| self.graph.variables[variable].part.is_trained())
            }
            Op::Reshape if self.may_be_packed(id) => self.private_variable(node.inputs[0]),
            _ => None,
        }
    }

    fn add_block(&mut self, plan: BlockPlan) -> BlockId {
        self.program.blocks.push(plan);
        self.program.blocks.len() - 1
    }

    pub(super) fn read_block(&mut self, block: BlockId) -> ValueId {
        self.add_value(Origin::Block(block), self.program.blocks[block].packing.length(), false)
    }

    pub(super) fn plain_block(&mut self, variable: usize) -> BlockId {
        let packing = Packing::Plain(self.graph.variables[variable].count());
        self.add_block(BlockPlan { first: variable, second: None, counter: None, packing })
    }

    /// A batch norm's running statistics, which every call of the layer shares.
    pub(super) fn statistics_block(&mut self, nodes: &[NodeId]) -> BlockId {
        let [mean, variance, counter] = [0, 1, 2].map(|index| match self.graph.nodes[nodes[index]].op {
            Op::Variable(variable) => variable,
            _ => unreachable!("running statistics are variables"),
        });
        let packing = Packing::Pair(self.graph.variables[mean].count());
        let plan = BlockPlan { first: mean, second: Some(variance), counter: Some(counter), packing };
        self.program.blocks.iter().position(|other| *other == plan).unwrap_or_else(|| self.add_block(plan))
    }

    /// A weight and perhaps its bias, as one value.
    pub(super) fn packed(&mut self, weight: NodeId, bias: Option<NodeId>, packing: Packing) -> ValueId {
        match self.stored_packed(weight, bias, packing) {
            Some(plan) => {
                let block = self.add_block(plan);
                self.read_block(block)
            }
            None => self.packed_by_operators(weight, bias, packing),
        }
    }

    fn stored_packed(&self, weight: NodeId, bias: Option<NodeId>, packing: Packing) -> Option<BlockPlan> {
        let first = self.private_variable(weight)?;
        let Some(bias) = bias else { return Some(BlockPlan { first, second: None, counter: None, packing }) };
        let second = self.private_variable(bias)?;
        // A block is frozen as a whole.
        let has_one_owner = self.graph.variables[first].layer == self.graph.variables[second].layer;
        has_one_owner.then_some(BlockPlan { first, second: Some(second), counter: None, packing })
    }

    fn packed_by_operators(&mut self, weight: NodeId, bias: Option<NodeId>, packing: Packing) -> ValueId {
        let mut first = self.natural(weight);
        let rows = self.shape(weight)[0];
        let second = match bias {
            Some(bias) => self.natural(bias),
            None => self.constant(vec![0.0; rows]),
        };
        let Packing::Linear { filters, channels, pixels, width } = packing else {
            return self.emit(Concat([rows, rows]), &[first, second], packing.length());
        };
        let weights = filters * channels * pixels;
        first = self.transposed(first, &[filters, channels, pixels], &[0, 1, 2], &[2, 1, 0]);
        let joined = self.emit(Concat([weights, filters]), &[first, second], weights + filters);
        if width == filters {
            return joined;
        }
        let widening = Resampling::picking((0..width).map(|column| (column < filters).then_some(column)));
        self.emit(Resample::new(widening, filters, 1), &[joined], packing.length())
    }

    /// A variable that the output does not depend on must still be saved.
    pub(super) fn keep_idle_variables(&mut self) {
        for (variable, spec) in self.graph.variables.iter().enumerate() {
            let holds = |plan: &BlockPlan| [Some(plan.first), plan.second, plan.counter].contains(&Some(variable));
            if self.program.blocks.iter().any(holds) {
                continue;
            }
            if spec.part == Part::RunningMean {
                // A batch norm declares its three statistics in a row.
                let packing = Packing::Pair(spec.count());
                self.add_block(BlockPlan {
                    first: variable,
                    second: Some(variable + 1),
                    counter: Some(variable + 2),
                    packing,
                });
            } else {
                self.plain_block(variable);
            }
        }
    }
}
