//! Finds the ReLUs and max-pools that can run inside the dense layer or convolution before them.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_graph::function::Function;
use weightroom_graph::op::{Op, Pooling};
use weightroom_graph::window::Window;
use weightroom_graph::{Graph, NodeId};

/// The kernels keep a position within a pooling cell for each output, and a list of terms for each position.
const MAX_FUSED_POOL: usize = 8;

#[derive(Clone, Copy, Debug, Default)]
pub struct Fusion {
    pub relu: bool,
    /// The side of the pooling cell.
    pub pool: Option<usize>,
}

#[derive(Default)]
pub struct Fusions {
    /// By the node of the dense layer or convolution.
    pub into: BTreeMap<NodeId, Fusion>,
    /// Nodes whose work is already done, and which pass their input on.
    pub absorbed: BTreeSet<NodeId>,
}

/// `readers` lists, for each node, those that read it.
pub fn find(graph: &Graph, readers: &[Vec<NodeId>]) -> Fusions {
    let only_reader = |id: NodeId| match readers[id][..] {
        [reader] if id != graph.output() => Some(reader),
        _ => None,
    };
    let mut fusions = Fusions::default();
    for (id, node) in graph.nodes.iter().enumerate() {
        let is_convolution = matches!(node.op, Op::Convolution { groups: 1, .. });
        if !is_convolution && node.op != Op::Dense {
            continue;
        }
        let mut fusion = Fusion::default();
        let mut is_squashed = false;
        for next in std::iter::successors(only_reader(id), |&last| only_reader(last)) {
            match &graph.nodes[next].op {
                Op::Map(Function::Relu) if !is_squashed => fusion.relu = true,
                Op::Pool { window, pooling: Pooling::Max }
                    if is_convolution && fusion.pool.is_none() && tiles(window) =>
                {
                    fusion.pool = Some(window.size[0]);
                }
                // These only ever rise, so max-pooling can come first and leave them fewer values.
                Op::Map(Function::Tanh | Function::Sigmoid) => {
                    is_squashed = true;
                    continue;
                }
                _ => break,
            }
            fusions.absorbed.insert(next);
        }
        fusions.into.insert(id, fusion);
    }
    fusions
}

/// Whether the windows are small squares that cover the image without overlap or padding.
fn tiles(window: &Window) -> bool {
    let side = window.size[0];
    side <= MAX_FUSED_POOL
        && [window.size, window.stride] == [[side; 2]; 2]
        && [window.dilation, window.before] == [[1, 1], [0, 0]]
        && window.output == window.input.map(|length| length / side)
}
