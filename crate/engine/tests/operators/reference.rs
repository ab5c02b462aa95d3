//! Each operator by its definition: one output at a time, in f64, with no layouts, fusion or backward rules.

use weightroom_core::shapes::{count, strides};
use weightroom_graph::function::{Arithmetic, Function};
use weightroom_graph::op::{Cell, CellKind, Op, Pooling, Reduction};
use weightroom_graph::{Graph, Node};

#[derive(Clone)]
struct Array {
    shape: Vec<usize>,
    values: Vec<f64>,
}

fn indices(shape: &[usize]) -> impl Iterator<Item = Vec<usize>> {
    let strides = strides(shape);
    (0..count(shape)).map(move |at| strides.iter().zip(shape).map(|(stride, length)| at / stride % length).collect())
}

impl Array {
    /// An axis of length 1 is repeated.
    fn at(&self, index: &[usize]) -> f64 {
        self.values[index.iter().zip(&self.shape).fold(0, |at, (index, length)| at * length + index % length)]
    }

    /// The values that differ from `index` only along `axis`.
    fn line(&self, index: &[usize], axis: usize) -> Vec<f64> {
        (0..self.shape[axis]).map(|position| self.at(&with(index, axis, position))).collect()
    }
}

fn with(index: &[usize], axis: usize, position: usize) -> Vec<usize> {
    let mut index = index.to_vec();
    index[axis] = position;
    index
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.collect();
    values.iter().sum::<f64>() / values.len() as f64
}

/// The outputs of a training batch, one example after another.
pub fn outputs(graph: &Graph, variables: &[Vec<f64>], examples: &[Vec<f64>]) -> Vec<f64> {
    let mut arrays: Vec<Vec<Array>> = Vec::new();
    for node in &graph.nodes {
        let of_example = |example: usize| {
            let inputs: Vec<&Array> = node.inputs.iter().map(|&input| &arrays[input][example]).collect();
            let values = match &node.op {
                Op::Input => examples[example].clone(),
                Op::Variable(variable) => variables[*variable].clone(),
                Op::Constant(values) => values.iter().map(|&value| value.into()).collect(),
                Op::Reshape => inputs[0].values.clone(),
                Op::Recurrence(cell) => recur(cell, &inputs),
                _ => indices(&node.shape).map(|index| value(node, &inputs, &arrays[node.inputs[0]], &index)).collect(),
            };
            Array { shape: node.shape.clone(), values }
        };
        arrays.push((0..examples.len()).map(of_example).collect());
    }
    arrays[graph.output()].iter().flat_map(|array| array.values.clone()).collect()
}

/// `batch` is the first input, for every example.
fn value(node: &Node, inputs: &[&Array], batch: &[Array], index: &[usize]) -> f64 {
    let (x, last) = (inputs[0], index.len().saturating_sub(1));
    let bias = |unit: usize| inputs.get(2).map_or(0.0, |bias| bias.values[unit]);
    match &node.op {
        Op::Map(function) => apply(*function, x.at(index)),
        Op::Zip(arithmetic) => combine(*arithmetic, x.at(index), inputs[1].at(index)),
        Op::Dense => dot(&x.line(index, last), &inputs[1].line(&[index[last], 0], 1)) + bias(index[last]),
        Op::MatMul => dot(&x.line(index, last), &inputs[1].line(index, last - 1)),
        Op::Convolution { window, groups } => {
            let weight = inputs[1];
            let first_channel = index[0] / (node.shape[0] / groups) * weight.shape[1];
            let term = |tap: Vec<usize>| {
                let pixel =
                    [first_channel + tap[0], window.source(0, index[1], tap[1])?, window.source(1, index[2], tap[2])?];
                Some(x.at(&pixel) * weight.at(&[index[0], tap[0], tap[1], tap[2]]))
            };
            indices(&weight.shape[1..]).filter_map(term).sum::<f64>() + bias(index[0])
        }
        Op::Pool { window, pooling } => {
            let read = |tap: &[usize]| {
                Some(x.at(&[index[0], window.source(0, index[1], tap[0])?, window.source(1, index[2], tap[1])?]))
            };
            let within_padding = |tap: &Vec<usize>| {
                let position = |axis: usize| index[axis + 1] * window.stride[axis] + tap[axis] * window.dilation[axis];
                (0..2).all(|axis| position(axis) < window.before[axis] + window.input[axis] + window.after[axis])
            };
            let taps = indices(&window.size).filter(within_padding).map(|tap| read(&tap));
            match pooling {
                Pooling::Max => taps.flatten().fold(f64::MIN, f64::max),
                Pooling::Mean => mean(taps.map(Option::unwrap_or_default)),
                Pooling::MeanInside => mean(taps.flatten()),
            }
        }
        Op::BatchNorm(options) => {
            let channel = index[options.axis];
            let others = with(&x.shape, options.axis, 1);
            let places = || indices(&others).map(|place| with(&place, options.axis, channel));
            let all: Vec<f64> = batch.iter().flat_map(|example| places().map(|place| example.at(&place))).collect();
            standardized(x.at(index), &all, true, options.epsilon) * inputs[1].values[channel] + bias(channel)
        }
        Op::Standardize { epsilon, centred } => standardized(x.at(index), &x.line(index, last), *centred, *epsilon),
        Op::Softmax { log } => {
            let logarithm = x.at(index) - x.line(index, last).iter().map(|value| value.exp()).sum::<f64>().ln();
            if *log { logarithm } else { logarithm.exp() }
        }
        Op::Reduce { axes, reduction } => {
            let belongs =
                |place: &Vec<usize>| (0..place.len()).all(|axis| axes.contains(&axis) || place[axis] == index[axis]);
            let values = indices(&x.shape).filter(belongs).map(|place| x.at(&place));
            match reduction {
                Reduction::Sum => values.sum(),
                Reduction::Mean => mean(values),
                Reduction::Max => values.fold(f64::MIN, f64::max),
            }
        }
        Op::Permute(order) => {
            let source = (0..index.len()).map(|axis| index[order.iter().position(|&old| old == axis).unwrap()]);
            x.at(&source.collect::<Vec<_>>())
        }
        Op::Resample { axis, resampling } => resampling.0[index[*axis]]
            .iter()
            .map(|tap| f64::from(tap.weight) * x.at(&with(index, *axis, tap.source)))
            .sum(),
        Op::Concat { axis } => match index[*axis].checked_sub(x.shape[*axis]) {
            Some(position) => inputs[1].at(&with(index, *axis, position)),
            None => x.at(index),
        },
        Op::Embedding { .. } => inputs[1].at(&[x.at(&index[..last]) as usize, index[last]]),
        other => panic!("{other:?} has no definition here"),
    }
}

fn dot(left: &[f64], right: &[f64]) -> f64 {
    left.iter().zip(right).map(|(left, right)| left * right).sum()
}

fn standardized(value: f64, all: &[f64], centred: bool, epsilon: f32) -> f64 {
    let centre = if centred { mean(all.iter().copied()) } else { 0.0 };
    (value - centre) / (mean(all.iter().map(|other| (other - centre).powi(2))) + f64::from(epsilon)).sqrt()
}

fn recur(cell: &Cell, inputs: &[&Array]) -> Vec<f64> {
    let [projected, weight, bias, initial, mask] = inputs else { panic!("five inputs") };
    let units = cell.units;
    let [activate, gate] = [cell.activation, cell.gate_activation].map(|function| move |x| apply(function, x));
    let mut state = initial.values.clone();
    let mut states = Vec::new();
    for step in 0..projected.shape[0] {
        let old = state.clone();
        for unit in (0..units).filter(|_| mask.values[step] != 0.0) {
            let input = |gate: usize| projected.at(&[step, gate * units + unit]);
            let product =
                |gate: usize| dot(&weight.line(&[gate * units + unit, 0], 1), &old) + bias.values[gate * units + unit];
            let sum = |gate: usize| input(gate) + product(gate);
            state[unit] = match cell.kind {
                CellKind::Simple => activate(sum(0)),
                CellKind::Gru => {
                    (1.0 - gate(sum(1))) * activate(input(2) + gate(sum(0)) * product(2)) + gate(sum(1)) * old[unit]
                }
                CellKind::Lstm => {
                    state[units + unit] = gate(sum(1)) * old[units + unit] + gate(sum(0)) * activate(sum(2));
                    gate(sum(3)) * activate(state[units + unit])
                }
            };
        }
        states.extend(&state);
    }
    states
}

fn erf(x: f64) -> f64 {
    let ratios = (1..200).map(|n| 2.0 * x * x / f64::from(2 * n + 1));
    let (series, _) = ratios.fold((x, x), |(sum, term), ratio| (sum + term * ratio, term * ratio));
    std::f64::consts::FRAC_2_SQRT_PI * (-x * x).exp() * series
}

fn apply(function: Function, x: f64) -> f64 {
    let wide = f64::from;
    match function {
        Function::Relu => x.max(0.0),
        Function::Tanh => x.tanh(),
        Function::Sigmoid => 1.0 / (1.0 + (-x).exp()),
        Function::Gelu => 0.5 * x * (1.0 + erf(x / std::f64::consts::SQRT_2)),
        Function::GeluTanh => {
            0.5 * x * (1.0 + (std::f64::consts::FRAC_2_PI.sqrt() * (x + 0.044715 * x.powi(3))).tanh())
        }
        Function::Silu => x / (1.0 + (-x).exp()),
        Function::Softplus => x.exp().ln_1p(),
        Function::LeakyRelu { slope } => x.max(0.0) + wide(slope) * x.min(0.0),
        Function::Elu { alpha, scale } => wide(scale) * (x.max(0.0) + wide(alpha) * x.min(0.0).exp_m1()),
        Function::HardSigmoid { slope, offset } => (wide(slope) * x + wide(offset)).clamp(0.0, 1.0),
        Function::Clip { min, max } => x.clamp(wide(min), wide(max)),
        Function::Affine { factor, offset } => wide(factor) * x + wide(offset),
        Function::Power { exponent } => x.powf(wide(exponent)),
        Function::Exp => x.exp(),
        Function::Log => x.ln(),
        Function::Abs => x.abs(),
        Function::Erf => erf(x),
        Function::Sin => x.sin(),
        Function::Cos => x.cos(),
        Function::Floor => x.floor(),
        Function::Detach => x,
    }
}

fn combine(arithmetic: Arithmetic, left: f64, right: f64) -> f64 {
    match arithmetic {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::Maximum => left.max(right),
        Arithmetic::Minimum => left.min(right),
        Arithmetic::Equal => f64::from(left == right),
        Arithmetic::Greater => f64::from(left > right),
        Arithmetic::Mask => left * f64::from(right != 0.0),
        Arithmetic::Prelu => left.max(0.0) + right * left.min(0.0),
    }
}
