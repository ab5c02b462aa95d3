//! For each of the graph's operators: the layout that it needs, and the engine's operator that does its work.

use weightroom_core::shapes::count;
use weightroom_graph::NodeId;
use weightroom_graph::function::{Arithmetic, Function};
use weightroom_graph::op::{Cell, Op, Reduction};
use weightroom_graph::window::Window;

use super::layout::Layout;
use super::{CHANNELS_LAST, Lowering, Placed};
use crate::device::Device;
use crate::operators::Operator;
use crate::operators::batch_norm::BatchNorm;
use crate::operators::concat::Concat;
use crate::operators::dropout::Dropout;
use crate::operators::embedding::Embedding;
use crate::operators::grouped::Grouped;
use crate::operators::linear::Linear;
use crate::operators::map::Map;
use crate::operators::matmul::MatMul;
use crate::operators::pool::Pool;
use crate::operators::recurrence::Recurrence;
use crate::operators::reduce::Reduce;
use crate::operators::resample::Resample;
use crate::operators::softmax::Softmax;
use crate::operators::standardize::Standardize;
use crate::operators::zip::Zip;
use crate::packing::Packing;
use crate::program::{INPUT, ValueId};

fn in_order(shape: &[usize], order: &[usize]) -> Vec<usize> {
    order.iter().map(|&axis| shape[axis]).collect()
}

/// The part of `order` from `axis` on.
fn from_axis(order: &[usize], axis: usize) -> &[usize] {
    &order[order.iter().position(|&other| other == axis).expect("an order has every axis")..]
}

impl<B: Device> Lowering<'_, B> {
    pub(super) fn apply_rule(&mut self, id: NodeId) -> Placed {
        let node = &self.graph.nodes[id];
        let (inputs, shape) = (&node.inputs[..], &node.shape[..]);
        let length = count(shape);
        let ordered = |value: ValueId, order: &[usize]| Placed { value, layout: Layout::new(shape, order) };
        let natural = |value: ValueId| Placed { value, layout: Layout::natural(shape) };
        if self.fusions.absorbed.contains(&id) {
            return self.place(inputs[0]);
        }
        match node.op {
            Op::Input if shape.len() == 3 => ordered(INPUT, &CHANNELS_LAST),
            Op::Input => natural(INPUT),
            Op::Constant(ref values) => natural(self.constant(values.clone())),
            Op::Variable(variable) => {
                let block = self.plain_block(variable);
                natural(self.read_block(block))
            }
            Op::Reshape => self.place(inputs[0]),
            Op::Permute(ref permutation) => {
                let order = self.present_order(inputs[0]);
                let renamed = order.iter().filter_map(|axis| permutation.iter().position(|old| old == axis));
                ordered(self.arranged(inputs[0], &order), &Vec::from_iter(renamed))
            }
            Op::Map(function) => self.value_by_value(Map(function), inputs[0]),
            Op::Dropout { rate, position, ref shared } => self.dropout(Dropout { rate, position }, inputs[0], shared),
            Op::Zip(arithmetic) => self.zip(id, arithmetic),
            Op::Dense => self.dense(id),
            Op::Convolution { window, groups: 1 } => self.convolution(id, window),
            Op::Convolution { window, groups } => ordered(self.grouped(id, window, groups), &CHANNELS_LAST),
            Op::Pool { window, pooling } => {
                let image = self.arranged(inputs[0], &CHANNELS_LAST);
                ordered(self.emit(Pool { window, channels: shape[0], pooling }, &[image], length), &CHANNELS_LAST)
            }
            Op::BatchNorm(options) => {
                let channels = shape[options.axis];
                let order = self.order_ending_with(inputs[0], &[options.axis]);
                let input = self.arranged(inputs[0], &order);
                let parameters = self.packed(inputs[1], Some(inputs[2]), Packing::Pair(channels));
                let block = self.statistics_block(&inputs[3..]);
                let running = self.read_block(block);
                let value = self.emit(BatchNorm { channels, options }, &[input, parameters, running], length);
                self.step_of(value).statistics = Some(block);
                ordered(value, &order)
            }
            Op::Standardize { epsilon, centred } => {
                self.row_by_row(Standardize { width: shape[shape.len() - 1], epsilon, centred }, inputs[0])
            }
            Op::Softmax { log } => self.row_by_row(Softmax { width: shape[shape.len() - 1], log }, inputs[0]),
            Op::MatMul => {
                let factors = [0, 1].map(|side| self.natural(inputs[side]));
                let factors = self.alike(factors);
                let (_, &[rows, columns]) = shape.split_last_chunk().expect("a product has two axes");
                let inner = self.shape(inputs[0])[shape.len() - 1];
                natural(self.emit(MatMul { rows, inner, columns, transposed: [false; 2] }, &factors, length))
            }
            Op::Reduce { ref axes, reduction } => self.reduce(id, axes, reduction),
            Op::Resample { axis, ref resampling } => {
                let order = self.present_order(inputs[0]);
                let input = self.arranged(inputs[0], &order);
                let inner = count(&in_order(shape, &from_axis(&order, axis)[1..]));
                let resample = Resample::new(resampling.clone(), self.shape(inputs[0])[axis], inner);
                ordered(self.emit(resample, &[input], length), &order)
            }
            Op::Concat { axis } => {
                let order = self.present_order(self.leader(inputs));
                let widths = [0, 1].map(|side| count(&in_order(&self.shape(inputs[side]), from_axis(&order, axis))));
                let parts = [0, 1].map(|side| self.arranged(inputs[side], &order));
                let parts = self.alike(parts);
                ordered(self.emit(Concat(widths), &parts, length), &order)
            }
            Op::Embedding { padding } => {
                let [tokens, width] = self.shape(inputs[1])[..] else { unreachable!("a table has two axes") };
                let operands = [0, 1].map(|side| self.natural(inputs[side]));
                natural(self.emit(Embedding { tokens, width, padding }, &operands, length))
            }
            Op::Recurrence(cell) => natural(self.recurrence(id, cell)),
            Op::Unknown(_) => unreachable!("pruning refuses it"),
        }
    }

    /// The input whose layout the others should take, since it would cost most to copy.
    fn leader(&self, inputs: &[NodeId]) -> NodeId {
        let cost = |id: &NodeId| (self.graph.nodes[*id].per_example, count(&self.graph.nodes[*id].shape));
        inputs.iter().rev().copied().max_by_key(cost).expect("an input")
    }

    fn value_by_value(&mut self, operator: impl Operator<B> + 'static, input: NodeId) -> Placed {
        let Placed { value, layout } = self.place(input);
        Placed { value: self.emit(operator, &[value], layout.count()), layout }
    }

    fn row_by_row(&mut self, operator: impl Operator<B> + 'static, input: NodeId) -> Placed {
        let shape = self.shape(input);
        let order = self.order_ending_with(input, &[shape.len() - 1]);
        let rows = self.arranged(input, &order);
        Placed { value: self.emit(operator, &[rows], count(&shape)), layout: Layout::new(&shape, &order) }
    }

    fn dropout(&mut self, dropout: Dropout, input: NodeId, shared: &[usize]) -> Placed {
        if shared.is_empty() {
            let placed = self.value_by_value(dropout, input);
            self.step_of(placed.value).is_random = true;
            return placed;
        }
        // One decision for the whole of an axis: drop from ones that lack it, and multiply.
        let (shape, order) = (self.shape(input), self.present_order(input));
        let decisions: Vec<usize> =
            order.iter().map(|axis| if shared.contains(axis) { 1 } else { shape[*axis] }).collect();
        let ones = self.constant(vec![1.0; count(&decisions)]);
        let value = self.arranged(input, &order);
        let [value, ones] = self.alike([value, ones]);
        let mask = self.emit(dropout, &[ones], count(&decisions));
        self.step_of(mask).is_random = true;
        let multiply = Zip { arithmetic: Arithmetic::Multiply, shapes: [in_order(&shape, &order), decisions] };
        Placed { value: self.emit(multiply, &[value, mask], count(&shape)), layout: Layout::new(&shape, &order) }
    }

    fn zip(&mut self, id: NodeId, arithmetic: Arithmetic) -> Placed {
        let node = &self.graph.nodes[id];
        let order = self.present_order(self.leader(&node.inputs));
        let operands = [0, 1].map(|side| self.arranged(node.inputs[side], &order));
        let shapes = [0, 1].map(|side| in_order(&self.shape(node.inputs[side]), &order));
        let value = self.emit(Zip { arithmetic, shapes }, &operands, count(&node.shape));
        Placed { value, layout: Layout::new(&node.shape, &order) }
    }

    fn dense(&mut self, id: NodeId) -> Placed {
        let node = &self.graph.nodes[id];
        let (input, weight, bias) = (node.inputs[0], node.inputs[1], node.inputs.get(2).copied());
        let [units, features] = self.shape(weight)[..] else { unreachable!("a dense weight has two axes") };
        let op = Linear { relu: self.fusions.into[&id].relu, ..Linear::dense(features, units, bias.is_some()) };

        // An image that was flattened stays channels last, and the order of the weights makes up for it.
        let placed = self.place(input);
        let flattened = placed.layout.pixels_before_channels().filter(|_| placed.layout.count() == features);
        let order = self.order_ending_with(input, &[node.shape.len() - 1]);
        let rows = if flattened.is_some() { placed.value } else { self.arranged(input, &order) };
        let parameters = self.packed(weight, bias, Packing::linear(&op, flattened.unwrap_or(1)));
        Placed {
            value: self.emit(op, &[rows, parameters], count(&node.shape)),
            layout: Layout::new(&node.shape, &order),
        }
    }

    fn convolution(&mut self, id: NodeId, window: Window) -> Placed {
        let node = &self.graph.nodes[id];
        let (fusion, bias) = (self.fusions.into[&id], node.inputs.get(2).copied());
        let (channels, filters) = (self.shape(node.inputs[0])[0], node.shape[0]);
        let mut op = Linear {
            window,
            channels,
            filters,
            bias: bias.is_some(),
            relu: fusion.relu,
            pool: fusion.pool.unwrap_or(1),
        };
        let shape = [filters, op.cells()[0], op.cells()[1]];
        let is_pointwise = window.taps() == 1 && window.stride == [1, 1] && window.input == window.output;
        if is_pointwise && op.pool == 1 {
            // Each pixel is then a row of one large product.
            op.window = Window::POINT;
        }
        let image = self.arranged(node.inputs[0], &CHANNELS_LAST);
        let parameters = self.packed(node.inputs[1], bias, Packing::linear(&op, window.taps()));
        Placed {
            value: self.emit(op, &[image, parameters], count(&shape)),
            layout: Layout::new(&shape, &CHANNELS_LAST),
        }
    }

    fn grouped(&mut self, id: NodeId, window: Window, groups: usize) -> ValueId {
        let node = &self.graph.nodes[id];
        let (filters, length) = (node.shape[0], count(&node.shape));
        let image = self.arranged(node.inputs[0], &CHANNELS_LAST);
        let weight = self.arranged(node.inputs[1], &[2, 3, 1, 0]);
        let op = Grouped { window, channels: self.shape(node.inputs[0])[0], filters, groups };
        let sums = self.emit(op, &[image, weight], length);
        let Some(&bias) = node.inputs.get(2) else { return sums };
        let bias = self.natural(bias);
        let add = Zip { arithmetic: Arithmetic::Add, shapes: [vec![length / filters, filters], vec![1, filters]] };
        self.emit(add, &[sums, bias], length)
    }

    fn reduce(&mut self, id: NodeId, axes: &[usize], reduction: Reduction) -> Placed {
        let node = &self.graph.nodes[id];
        let (input, input_shape) = (node.inputs[0], self.shape(node.inputs[0]));
        let mut order = self.present_order(input);
        let is_reduced = |axis: &usize| axes.contains(axis);
        let stretches = order.chunk_by(|a, b| is_reduced(a) == is_reduced(b)).filter(|stretch| is_reduced(&stretch[0]));
        if stretches.count() > 1 {
            order = self.order_ending_with(input, axes);
        }
        let inner = order.iter().rev().take_while(|axis| !is_reduced(axis)).map(|&axis| input_shape[axis]).product();
        let (length, results) = (count(&in_order(&input_shape, axes)), count(&node.shape));

        let mut value = self.arranged(input, &order);
        value = self.emit(Reduce { length, inner, is_max: reduction == Reduction::Max }, &[value], results);
        if reduction == Reduction::Mean {
            value = self.emit(Map(Function::Affine { factor: 1.0 / length as f32, offset: 0.0 }), &[value], results);
        }
        Placed { value, layout: Layout::new(&node.shape, &order) }
    }

    fn recurrence(&mut self, id: NodeId, cell: Cell) -> ValueId {
        let node = &self.graph.nodes[id];
        let [projected, weight, bias, initial, mask] = node.inputs[..] else { unreachable!("five inputs") };
        let [steps, gates] = self.shape(projected)[..] else { unreachable!("a sequence has two axes") };
        let masked = !matches!(&self.graph.nodes[mask].op, Op::Constant(values) if !values.contains(&0.0));
        let operands = [projected, initial].map(|operand| self.natural(operand));
        let [mut projected, initial] = self.alike(operands);
        if masked {
            let mask = self.natural(mask);
            let parts = self.alike([projected, mask]);
            projected = self.emit(Concat([gates, 1]), &parts, steps * (gates + 1));
        }
        let [projected, initial] = self.alike([projected, initial]);
        let parameters = self.packed(weight, Some(bias), Packing::linear(&Recurrence::product(&cell), 1));
        self.emit(Recurrence { cell, steps, masked }, &[projected, parameters, initial], count(&node.shape))
    }
}
