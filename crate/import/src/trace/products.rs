//! Products of matrices, lookups in tables, and recurrent layers.

use std::cmp::Reverse;

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{Dense, Embedding};
use weightroom_graph::op::Reduction;

use super::flow::{Batch, axis_of, length_of, merged};
use super::moves::broadcast;
use super::{Constant, Element, Fault, Flow, Trace, Traced, Value, check_shape, misfit, position, unless};

/// Stands for the first axis under an einsum's ellipsis. It is above every letter.
const FIRST_UNNAMED: u8 = 128;

impl Trace<'_> {
    /// As NumPy's `matmul`.
    pub fn matmul(&mut self, left: &Value, right: &Value) -> Traced {
        let (left_shape, right_shape) = (left.shape(), right.shape());
        let inner = right_shape.len().checked_sub(2).map_or(right_shape.first(), |axis| right_shape.get(axis));
        if inner.is_none() || left_shape.last() != inner {
            return Err(misfit(&left_shape, &right_shape));
        }
        if right.rank() == 1 {
            let column = self.unsqueeze(right, &[1])?;
            let product = self.matmul(left, &column)?;
            return self.squeeze(&product, Some(&[-1]));
        }
        let is_weight = |value: &Value| value.rank() == 2 && !self.depends_on_input(value);
        let (left_is_weight, right_is_weight) = (is_weight(left), is_weight(right));
        if right_is_weight && (self.depends_on_input(left) || self.learning(left).is_none() || left.rank() > 2) {
            return self.dense(left, right);
        }
        if left.rank() == 1 {
            let row = self.unsqueeze(left, &[0])?;
            let product = self.matmul(&row, right)?;
            return self.squeeze(&product, Some(&[-2]));
        }
        if left_is_weight && self.depends_on_input(right) {
            let rows = self.move_axis(right, -1, -2)?;
            let weight = self.move_axis(left, -1, -2)?;
            let product = self.dense(&rows, &weight)?;
            return self.move_axis(&product, -1, -2);
        }
        self.stacked_product(left, right)
    }

    /// `weight` is [inputs, units].
    fn dense(&mut self, value: &Value, weight: &Value) -> Traced {
        let last = value.rank() - 1;
        let mut flow = self.flow(value)?.moved_along(&[last])?;
        let units = weight.shape()[1];
        let mut weight = self.transpose(weight, &[1, 0])?;

        // An image that the source flattens channels last is flattened as we have it, and the weight is reordered.
        let factors = flow.axes[last].clone();
        if factors.len() > 1 && factors.iter().all(|factor| factor.stride != 0) && self.learning(&weight).is_some() {
            let mut order: Vec<usize> = (0..factors.len()).collect();
            order.sort_unstable_by_key(|&index| Reverse(factors[index].stride));
            let split: Vec<usize> = factors.iter().map(|factor| factor.length).chain([units]).collect();
            weight = self.transpose(&weight, &[1, 0])?;
            weight = self.reshape(&weight, &split)?;
            weight = self.transpose(&weight, &[&[factors.len()], &order[..]].concat())?;
            weight = self.reshape(&weight, &[units, length_of(&factors)])?;
            flow.axes[last] = merged(&Vec::from_iter(order.iter().map(|&index| factors[index])));
        }

        let mut frame = self.frame(&flow, &[last]);
        frame.retain(|&axis| axis != last && !flow.axes[axis].is_empty());
        frame.push(last);
        let input = self.arrange(&flow, &frame)?;
        let slots = vec![self.slot("weight", &weight)?];
        let kind = Kind::Dense(Dense { units, bias: Some(false), last_axis: unless(false, frame.len() > 2) });
        let step = self.layer_with(kind, &[input], slots)?;
        self.checked(self.framed(step, &frame, &flow))
    }

    fn stacked_product(&mut self, left: &Value, right: &Value) -> Traced {
        let rank = left.rank().max(right.rank());
        let [rows, columns] = [rank - 2, rank - 1];
        let (flows, batch) = match (left, right) {
            // The examples are rows, which each meet the same matrices.
            (Value::Flow(flow @ Flow { batch: Some(batch), .. }), _)
                if batch.axis + 2 == left.rank() && !self.depends_on_input(right) =>
            {
                let one_example = flow.clone().with_batch(None).into();
                (self.align(&[one_example, right.clone()])?.0, Some(Batch { axis: rows, ..*batch }))
            }
            _ => match self.align(&[left.clone(), right.clone()])? {
                (_, Some(batch)) if batch.axis >= rows && batch.size > 1 => return Err(Fault::MixesExamples),
                aligned => aligned,
            },
        };
        let stack = broadcast(&flows[0].lengths()[..rows], &flows[1].lengths()[..rows])?;
        let varies = |&axis: &usize| axis >= rows || flows.iter().any(|flow| flow.varies_along(axis));
        let frame: Vec<usize> = (0..rank).filter(varies).collect();
        let inputs = [self.arrange(&flows[0], &frame)?, self.arrange(&flows[1], &frame)?];
        let step = self.layer(Kind::Matmul, &inputs)?;
        let mut axes: Vec<_> = stack.iter().map(|&length| axis_of(length, 0)).collect();
        axes.resize(columns + 1, Vec::new());
        self.checked(self.framed(step, &frame, &Flow { axes, ..flows[0].clone() }).with_batch(batch))
    }

    /// Of one or two operands.
    pub fn einsum(&mut self, equation: &str, operands: &[Value]) -> Traced {
        let (labels, result) =
            parse_einsum(equation, operands).ok_or_else(|| format!("has the equation \"{equation}\""))?;
        let mut terms = Vec::new();
        for (index, (operand, own)) in operands.iter().zip(&labels).enumerate() {
            let is_kept =
                |label: &u8| result.contains(label) || labels.get(1 - index).is_some_and(|other| other.contains(label));
            let summed: Vec<usize> = (0..own.len()).filter(|&axis| !is_kept(&own[axis])).collect();
            let value = self.reduce(operand, &summed, Reduction::Sum, false)?;
            terms.push((value, own.iter().copied().filter(is_kept).collect::<Vec<u8>>()));
        }
        let (value, own) = match &terms[..] {
            [left, right] => self.contract(left, right, &result)?,
            _ => terms.remove(0),
        };
        self.transpose(&value, &axes_of(&result, &own))
    }

    /// The product of two labelled values, summed over the labels that `result` lacks.
    fn contract(
        &mut self,
        left: &(Value, Vec<u8>),
        right: &(Value, Vec<u8>),
        result: &[u8],
    ) -> Traced<(Value, Vec<u8>)> {
        let (shared, rows): (Vec<u8>, Vec<u8>) = left.1.iter().partition(|label| right.1.contains(label));
        let (stack, inner): (Vec<u8>, Vec<u8>) = shared.iter().partition(|label| result.contains(label));
        let columns: Vec<u8> = right.1.iter().copied().filter(|label| !left.1.contains(label)).collect();
        let lengths = |(value, own): &(Value, Vec<u8>), labels: &[u8]| -> Vec<usize> {
            axes_of(labels, own).into_iter().map(|axis| value.shape()[axis]).collect()
        };
        let mut as_matrices = |term: &(Value, Vec<u8>), first: &[u8], second: &[u8], joins_first: bool| {
            let ordered = self.transpose(&term.0, &axes_of(&[&stack, first, second].concat(), &term.1))?;
            let first = if joins_first { vec![count(&lengths(term, first))] } else { lengths(term, first) };
            self.reshape(&ordered, &[lengths(term, &stack), first, vec![count(&lengths(term, second))]].concat())
        };
        let left_matrices = as_matrices(left, &rows, &inner, !stack.is_empty())?;
        let right_matrices = as_matrices(right, &inner, &columns, true)?;
        let product = self.matmul(&left_matrices, &right_matrices)?;
        let shape = [&product.shape()[..stack.len()], &lengths(left, &rows), &lengths(right, &columns)].concat();
        Ok((self.reshape(&product, &shape)?, [stack, rows, columns].concat()))
    }

    /// Replaces `axis` by the axes of `indices`.
    pub fn gather(&mut self, table: &Value, indices: &Value, axis: usize) -> Traced {
        let old = table.shape();
        let shaped = |inner: &[usize]| [&old[..axis], inner, &old[axis + 1..]].concat();
        let shape = shaped(&indices.shape());
        check_shape(&shape)?;
        let Some(mut fixed) = self.constant(indices) else {
            return self.embedding(table, indices, axis);
        };
        if fixed.shape.is_empty() {
            return self.index(table, axis, fixed.values[0] as i64);
        }
        // Positions that were copied for each example are looked up once.
        self.spend(fixed.values.len())?;
        if fixed.shape.len() > 1 && fixed.repeats_along(0) {
            fixed = fixed.taken(0, &[0]);
        }
        let positions = fixed.integers().into_iter().map(|index| position(index, old[axis]));
        let taken = self.take(table, axis, &positions.collect::<Traced<Vec<usize>>>()?)?;
        let taken = self.reshape(&taken, &shaped(&fixed.shape))?;
        self.expand(&taken, &shape)
    }

    fn embedding(&mut self, table: &Value, ids: &Value, axis: usize) -> Traced {
        if self.depends_on_input(table) || axis != 0 {
            return Err("picks values at positions that depend on the input".into());
        }
        let shape = table.shape();
        let mut flow = self.flow(ids)?;
        flow.step = self.steps[flow.step].truncates.unwrap_or(flow.step);
        let mut frame = self.frame(&flow, &[]);
        if frame.is_empty() {
            flow.axes.push(Vec::new());
            frame.push(flow.axes.len() - 1);
        }
        let input = self.arrange(&flow, &frame)?;
        let slots = vec![self.slot("weight", table)?];
        let kind = Kind::Embedding(Embedding { tokens: shape[0], width: count(&shape[1..]), padding_token: None });
        let step = self.layer_with(kind, &[input], slots)?;
        frame.push(flow.axes.len());
        flow.axes.push(Vec::new());
        let rows = self.checked(self.framed(step, &frame, &Flow { element: table.element(), ..flow }))?;
        self.reshape(&rows, &[&ids.shape()[..], &shape[1..]].concat())
    }

    /// Sums along `axis` up to each position, as a product with a triangle of ones.
    pub fn running_sum(&mut self, value: &Value, axis: usize, is_exclusive: bool, is_reversed: bool) -> Traced {
        let length = value.shape()[axis];
        let counts = |from: usize, to: usize| if from == to { !is_exclusive } else { (from < to) != is_reversed };
        let rows = self.move_axis(value, axis as i64, -1)?;
        let sums = match self.constant(&rows) {
            Some(rows) => {
                self.spend(rows.values.len().saturating_mul(length) / 8)?;
                let sum =
                    |row: &[f64], to: usize| (0..length).filter(|&from| counts(from, to)).map(|from| row[from]).sum();
                let sums =
                    (0..rows.values.len()).map(|at| sum(&rows.values[at - at % length..], at % length)).collect();
                Constant::new(rows.shape, sums, rows.element).into()
            }
            None => {
                self.spend(length.saturating_mul(length))?;
                let ones = (0..length * length).map(|at| f64::from(counts(at / length, at % length))).collect();
                self.matmul(&rows, &Constant::new(vec![length, length], ones, Element::Real).into())?
            }
        };
        self.move_axis(&sums, -1, axis as i64)
    }

    /// `operands` are the sequence, [steps, batch, features], and any initial states, [directions, batch, state]. The
    /// result is [steps, batch, width], with one step if the layer gives only its last.
    pub fn recurrent(&mut self, kind: &Kind, operands: &[Value], variables: &[(String, Value)]) -> Traced {
        if operands.iter().any(|operand| operand.rank() != 3 || operand.shape()[1] != operands[0].shape()[1]) {
            return Err("needs a sequence and states of three axes, with one batch".into());
        }
        self.for_each_row(operands, 1, &|trace, rows| {
            let inputs = rows.iter().map(|row| trace.arrange(row, &[0, 2])).collect::<Traced<Vec<_>>>()?;
            let slots = variables.iter().map(|(suffix, value)| trace.slot(suffix, value)).collect::<Traced<_>>()?;
            let step = trace.layer_with(kind.clone(), &inputs, slots)?;
            let frame = &[0, 2][2 - trace.steps[step].shape.len()..];
            Ok(trace.framed(step, frame, &Flow::whole(step, &[1, 1, 1])))
        })
    }
}

/// Where each of `labels` stands among `own`.
fn axes_of(labels: &[u8], own: &[u8]) -> Vec<usize> {
    labels.iter().filter_map(|label| own.iter().position(|other| other == label)).collect()
}

/// The labels of each operand's axes, and of the result's. `None` for a diagonal, or more than two operands.
fn parse_einsum(equation: &str, operands: &[Value]) -> Option<(Vec<Vec<u8>>, Vec<u8>)> {
    let equation = Some(equation).filter(|equation| equation.is_ascii() && equation.len() < 100)?;
    let equation = equation.replace(' ', "").replace("...", "*");
    let (terms, result) =
        equation.split_once("->").map_or((&equation[..], None), |(terms, result)| (terms, Some(result)));
    let terms: Vec<&str> = terms.split(',').collect();
    if terms.len() != operands.len() || terms.len() > 2 {
        return None;
    }
    let unnamed = |term: &str, operand: &Value| operand.rank().checked_sub(term.replace('*', "").len());
    let counts: Vec<usize> =
        terms.iter().zip(operands).map(|(term, operand)| unnamed(term, operand)).collect::<Option<_>>()?;
    let most = *counts.iter().max()?;
    let spelled = |term: &str, unnamed: usize| {
        let mut labels = Vec::new();
        for letter in term.bytes() {
            match letter {
                b'*' => labels.extend((most - unnamed..most).map(|index| FIRST_UNNAMED + index as u8)),
                _ => labels.push(letter),
            }
        }
        (0..labels.len()).all(|index| !labels[..index].contains(&labels[index])).then_some(labels)
    };
    let labels: Vec<Vec<u8>> =
        terms.iter().zip(counts).map(|(term, unnamed)| spelled(term, unnamed)).collect::<Option<_>>()?;
    let all = labels.concat();
    let used_once: String = (0..FIRST_UNNAMED)
        .filter(|letter| all.iter().filter(|&other| other == letter).count() == 1)
        .map(char::from)
        .collect();
    let result = spelled(result.unwrap_or(&format!("*{used_once}")), most)?;
    let fits = labels.iter().zip(operands).all(|(own, operand)| own.len() == operand.rank());
    (fits && result.iter().all(|label| all.contains(label))).then_some((labels, result))
}
