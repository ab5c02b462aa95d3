//! Turns a graph into a program, in four passes: `prune` what the output does not need, `fuse` what can run as one
//! kernel, choose a `layout` for each value while emitting its operator (`rules`), and pack the `parameters`.

mod fuse;
mod layout;
mod parameters;
mod rules;

use weightroom_core::shapes::count;
use weightroom_core::{Error, Result};
use weightroom_graph::op::Op;
use weightroom_graph::{Graph, NodeId};

use crate::device::Device;
use crate::operators::Operator;
use crate::operators::strided::{Spread, Transpose};
use crate::program::{INPUT, Origin, Program, Step, Value, ValueId};
use fuse::Fusions;
use layout::Layout;

/// The axes of an image as the kernels want them.
const CHANNELS_LAST: [usize; 3] = [1, 2, 0];

/// A node's value, and how it lies in memory.
#[derive(Clone, Debug)]
struct Placed {
    value: ValueId,
    layout: Layout,
}

struct Lowering<'a, B: Device> {
    graph: &'a Graph,
    readers: Vec<Vec<NodeId>>,
    fusions: Fusions,
    /// Values that the batch shares are placed when they are first read, since a variable may be packed instead.
    placed: Vec<Option<Placed>>,
    program: Program<B>,
}

pub fn lower<B: Device>(graph: &Graph) -> Result<Program<B>> {
    let needed = prune(graph)?;
    let mut readers = vec![Vec::new(); graph.nodes.len()];
    for (id, node) in graph.nodes.iter().enumerate().filter(|&(id, _)| needed[id]) {
        node.inputs.iter().for_each(|&input| readers[input].push(id));
    }
    let input = Value { origin: Origin::Input, length: count(graph.input_shape()), per_example: true };
    let mut lowering = Lowering {
        graph,
        fusions: fuse::find(graph, &readers),
        readers,
        placed: vec![None; graph.nodes.len()],
        program: Program { values: vec![input], blocks: Vec::new(), output: INPUT },
    };
    for (id, node) in graph.nodes.iter().enumerate() {
        if needed[id] && !lowering.may_be_packed(id) && !matches!(node.op, Op::Constant(_)) {
            lowering.place(id);
        }
    }
    let output = lowering.natural(graph.output());
    lowering.program.output = lowering.for_each_example(output);
    lowering.keep_idle_variables();
    Ok(lowering.program)
}

/// For each node, whether the output needs it.
fn prune(graph: &Graph) -> Result<Vec<bool>> {
    let needed = graph.needed_for(&[graph.output()]);
    let unknown = graph.nodes.iter().zip(&needed).find_map(|(node, needed)| match &node.op {
        Op::Unknown(operator) if *needed => Some(operator),
        _ => None,
    });
    match unknown {
        Some(operator) => {
            let message = format!("The model needs the operator {operator}, which cannot run here. Remove that layer.");
            Err(Error::new("unsupported-model", message))
        }
        None => Ok(needed),
    }
}

impl<B: Device> Lowering<'_, B> {
    fn shape(&self, node: NodeId) -> Vec<usize> {
        self.graph.nodes[node].shape.clone()
    }

    fn place(&mut self, node: NodeId) -> Placed {
        if let Some(placed) = &self.placed[node] {
            return placed.clone();
        }
        let placed = self.apply_rule(node);
        self.placed[node].insert(placed).clone()
    }

    fn add_value(&mut self, origin: Origin<B>, length: usize, per_example: bool) -> ValueId {
        self.program.values.push(Value { origin, length, per_example });
        self.program.values.len() - 1
    }

    fn constant(&mut self, values: Vec<f32>) -> ValueId {
        let length = values.len();
        self.add_value(Origin::Constant(values), length, false)
    }

    fn emit(&mut self, operator: impl Operator<B> + 'static, inputs: &[ValueId], length: usize) -> ValueId {
        let per_example = inputs.iter().any(|&input| self.program.values[input].per_example);
        let step = Step { operator: Box::new(operator), inputs: inputs.into(), statistics: None, is_random: false };
        self.add_value(Origin::Computed(step), length, per_example)
    }

    fn step_of(&mut self, value: ValueId) -> &mut Step<B> {
        match &mut self.program.values[value].origin {
            Origin::Computed(step) => step,
            _ => unreachable!("the value was emitted"),
        }
    }

    /// The order in which the node's axes lie, or else the graph's own.
    fn present_order(&mut self, node: NodeId) -> Vec<usize> {
        let shape = self.shape(node);
        self.place(node).layout.order_of(&shape).unwrap_or_else(|| (0..shape.len()).collect())
    }

    /// The present order, but with `axes` moved to the end.
    fn order_ending_with(&mut self, node: NodeId, axes: &[usize]) -> Vec<usize> {
        let mut order = self.present_order(node);
        order.retain(|axis| !axes.contains(axis));
        order.extend(axes);
        order
    }

    /// The node's value with its axes in `order`, which copies it if they are not.
    fn arranged(&mut self, node: NodeId, order: &[usize]) -> ValueId {
        let shape = self.shape(node);
        let Placed { mut value, layout } = self.place(node);
        if layout == Layout::new(&shape, order) {
            return value;
        }
        let present = match layout.order_of(&shape) {
            Some(present) => present,
            None => {
                value = self.transposed(value, &layout.axes, &layout.order, &Vec::from_iter(0..layout.axes.len()));
                (0..shape.len()).collect()
            }
        };
        self.transposed(value, &shape, &present, order)
    }

    fn natural(&mut self, node: NodeId) -> ValueId {
        self.arranged(node, &Vec::from_iter(0..self.shape(node).len()))
    }

    /// Takes a value whose axes lie in the order `from` to the order `to`.
    fn transposed(&mut self, value: ValueId, shape: &[usize], from: &[usize], to: &[usize]) -> ValueId {
        let in_memory: Vec<usize> = from.iter().map(|&axis| shape[axis]).collect();
        let order: Vec<usize> = to.iter().filter_map(|axis| from.iter().position(|other| other == axis)).collect();
        let Layout { axes, order } = Layout::new(&in_memory, &order);
        if order.len() <= 1 {
            return value;
        }
        self.emit(Transpose { shape: axes, order }, &[value], count(shape))
    }

    fn for_each_example(&mut self, value: ValueId) -> ValueId {
        let Value { length, per_example, .. } = self.program.values[value];
        if per_example {
            return value;
        }
        let spread = self.emit(Spread, &[value], length);
        self.program.values[spread].per_example = true;
        spread
    }

    /// For an operator that needs all its inputs to be for each example, if any is.
    fn alike<const N: usize>(&mut self, values: [ValueId; N]) -> [ValueId; N] {
        if values.iter().any(|&value| self.program.values[value].per_example) {
            return values.map(|value| self.for_each_example(value));
        }
        values
    }
}
