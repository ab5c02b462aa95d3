//! Gives a layer its input in the order that it needs, with as few reshapes and permutes as can be.
//!
//! A *frame* lists the source's axes that a layer's input or output has, in the layer's order. Along every other axis
//! the values do not vary.

use std::cmp::Reverse;

use weightroom_core::shapes::{count, strides};
use weightroom_graph::Kind;
use weightroom_graph::layers::{Permute, Reshape};

use super::flow::{Batch, Factor, axis_of, length_of, merged};
use super::{Fault, Flow, StepId, Trace, Traced, Value};
use crate::view::Move;

/// One example may hold this many images or sequences, each of which gets layers of its own.
const MAX_ROWS: usize = 64;

impl Trace<'_> {
    /// The frame that takes the least rearranging, among those that have the axes `needed`.
    pub(super) fn frame(&self, flow: &Flow, needed: &[usize]) -> Vec<usize> {
        let rank = flow.axes.len();
        let stored = &self.steps[flow.step].shape;
        let varying: Vec<usize> = (0..rank).filter(|&axis| flow.varies_along(axis)).collect();
        let is_batch = |axis: usize| flow.batch.is_some_and(|batch| batch.axis == axis);
        let mut spare: Vec<usize> = needed.iter().copied().filter(|axis| !varying.contains(axis)).collect();
        let is_idle = |&axis: &usize| flow.axes[axis].is_empty() && !needed.contains(&axis) && !is_batch(axis);
        spare.extend((0..rank).rev().filter(is_idle));
        spare.truncate(stored.iter().filter(|&&length| length == 1).count());
        spare.sort_unstable();

        let mut spare = spare.into_iter();
        let mut frame = Vec::new();
        for (&length, stride) in stored.iter().zip(strides(stored)) {
            if length == 1 {
                frame.extend(spare.next());
            } else if let Some(axis) = flow.axes.iter().position(|axis| *axis == axis_of(length, stride)) {
                frame.push(axis);
            } else {
                // The source reads it in another shape, which may as well be made in the source's order.
                return (0..rank).filter(|axis| varying.contains(axis) || needed.contains(axis)).collect();
            }
        }
        for &axis in needed {
            if !frame.contains(&axis) {
                frame.insert(frame.iter().rposition(|&other| other < axis).map_or(0, |before| before + 1), axis);
            }
        }
        frame
    }

    /// A frame for several flows of one rank. The largest, and of those the latest, has its way.
    pub(super) fn common_frame(&self, flows: &[Flow], needed: &[usize]) -> Vec<usize> {
        let weight = |flow: &&Flow| {
            let step = &self.steps[flow.step];
            (step.per_example, count(&step.shape), flow.step)
        };
        let Some(lead) = flows.iter().max_by_key(weight) else { return Vec::new() };
        let is_needed = |&axis: &usize| needed.contains(&axis) || flows.iter().any(|flow| flow.varies_along(axis));
        let mut frame = self.frame(lead, &Vec::from_iter((0..lead.axes.len()).filter(is_needed)));
        frame.retain(|axis| is_needed(axis) || flows.iter().all(|flow| flow.axes[*axis].is_empty()));
        frame
    }

    /// A step whose output is one example of `flow`, with the axes of `frame`.
    pub(super) fn arrange(&mut self, flow: &Flow, frame: &[usize]) -> Traced<StepId> {
        let mut axes: Vec<Vec<Factor>> = frame.iter().map(|&axis| flow.axes[axis].clone()).collect();
        if axes.is_empty() {
            axes.push(Vec::new());
        }
        let shape: Vec<usize> = axes.iter().map(|axis| length_of(axis)).collect();
        let mut factors = axes.concat();
        factors.retain(|factor| factor.stride != 0);
        if length_of(&factors) == count(&shape) {
            return self.reordered(flow.step, &factors, &shape);
        }

        let single = vec![Factor { length: 1, stride: 0 }];
        let each: Vec<Factor> =
            axes.iter().flat_map(|axis| if axis.is_empty() { &single } else { axis }).copied().collect();
        let thin: Vec<usize> = each.iter().map(|factor| if factor.stride == 0 { 1 } else { factor.length }).collect();
        let thin = self.reordered(flow.step, &factors, &thin)?;
        let repeat = Reshape { shape: each.iter().map(|factor| factor.length as i32).collect() };
        let repeated = self.rearrangement(thin, Kind::Repeat(repeat))?;
        self.reshaped(repeated, &shape)
    }

    /// The step's values in the order of `factors`, as `shape`.
    fn reordered(&mut self, mut step: StepId, factors: &[Factor], shape: &[usize]) -> Traced<StepId> {
        if merged(factors).len() <= 1 {
            return self.reshaped(step, shape);
        }
        let mut order = whole_axes(&self.steps[step].shape, factors);
        if order.is_none() {
            let mut sorted = factors.to_vec();
            sorted.sort_unstable_by_key(|factor| Reverse(factor.stride));
            let split: Vec<usize> = sorted.iter().map(|factor| factor.length).collect();
            step = self.reshaped(step, &split)?;
            order = whole_axes(&split, factors);
        }
        let mut order = order.ok_or("reads values in an order that no permute gives")?;

        // Axes of length 1 go where the result has them, which may save a reshape.
        let stored = &self.steps[step].shape;
        let mut places = (0..shape.len()).filter(|&axis| shape[axis] == 1);
        for axis in (0..stored.len()).filter(|&axis| stored[axis] == 1) {
            order.insert(places.next().unwrap_or(0).min(order.len()), axis);
        }
        let permuted = match self.moved_table(step, Move::Permute(order.clone()))? {
            Some(table) => table,
            None => self.rearrangement(step, Kind::Permute(Permute { order }))?,
        };
        self.reshaped(permuted, shape)
    }

    pub(super) fn reshaped(&mut self, step: StepId, shape: &[usize]) -> Traced<StepId> {
        if self.steps[step].shape == shape {
            return Ok(step);
        }
        if let Some(table) = self.moved_table(step, Move::Reshape(shape.to_vec()))? {
            return Ok(table);
        }
        let kind = match shape {
            [_] => Kind::Flatten,
            _ => Kind::Reshape(Reshape { shape: shape.iter().map(|&length| length as i32).collect() }),
        };
        self.rearrangement(step, kind)
    }

    fn rearrangement(&mut self, step: StepId, kind: Kind) -> Traced<StepId> {
        let earlier = self.steps[step].rearrangements.iter().rev().take(16);
        if let Some(&made) = earlier.into_iter().find(|&&made| self.steps[made].kind == kind) {
            return Ok(made);
        }
        let made = self.layer(kind, &[step])?;
        self.steps[step].rearrangements.push(made);
        Ok(made)
    }

    /// The source's view of a step whose output has the axes of `frame`. The other axes and the batch are as in `like`.
    pub(super) fn framed(&self, mut step: StepId, frame: &[usize], like: &Flow) -> Flow {
        let mut axes = like.axes.clone();
        for (&axis, factors) in frame.iter().zip(Flow::whole(step, &self.steps[step].shape).axes) {
            axes[axis] = factors;
        }
        while matches!(self.steps[step].kind, Kind::Reshape(_) | Kind::Flatten) {
            step = self.steps[step].inputs[0];
        }
        Flow { step, axes, batch: None, element: like.element }.with_batch(like.batch)
    }

    /// One example of each operand, with equally many axes, and where the batch lies in the result.
    pub(super) fn align(&mut self, operands: &[Value]) -> Traced<(Vec<Flow>, Option<Batch>)> {
        let rank = operands.iter().map(Value::rank).max().unwrap_or(0);
        let mut widened = Vec::new();
        let mut batches = Vec::new();
        for operand in operands {
            let mut operand = operand.clone();
            let missing = rank - operand.rank();
            match &mut operand {
                Value::Constant(constant) => constant.shape = [vec![1; missing], constant.shape.clone()].concat(),
                Value::Flow(flow) => {
                    flow.axes = [vec![Vec::new(); missing], flow.axes.clone()].concat();
                    flow.batch = flow.batch.map(|batch| Batch { axis: batch.axis + missing, ..batch });
                    batches.extend(flow.batch);
                }
            }
            widened.push(operand);
        }
        batches.dedup();
        let batch = match batches[..] {
            [only] => Some(only),
            [first, ..] if first.size > 1 => return Err(Fault::MixesExamples),
            _ => None,
        };
        let flows = widened.iter().map(|operand| self.one_example(operand, batch)).collect::<Traced<_>>()?;
        Ok((flows, batch))
    }

    /// An operand that has no batch of its own must be the same for every example.
    fn one_example(&mut self, operand: &Value, batch: Option<Batch>) -> Traced<Flow> {
        let mut shape = operand.shape();
        let has_batch = matches!(operand, Value::Flow(Flow { batch: Some(_), .. }));
        let Some(Batch { size, axis, inner }) =
            batch.filter(|batch| !has_batch && batch.size > 1 && shape[batch.axis] > 1)
        else {
            return Ok(self.flow(operand)?.with_batch(None));
        };
        shape.splice(axis..=axis, [shape[axis] / size / inner, size, inner]);
        let split = self.reshape(operand, &shape)?;
        let mut flow = self.flow(&split)?;
        if flow.varies_along(axis + 1) {
            return Err(Fault::MixesExamples);
        }
        let without_batch = merged(&[&flow.axes[axis][..], &flow.axes[axis + 2]].concat());
        flow.axes.splice(axis..axis + 3, [without_batch]);
        Ok(flow)
    }

    /// For an operator that takes a batch along `axis` of each operand and of its result, where one example may itself
    /// hold several rows, as with the frames of a video. `work` gets one row of one example.
    pub(super) fn for_each_row(
        &mut self,
        operands: &[Value],
        axis: usize,
        work: &dyn Fn(&mut Self, &[Flow]) -> Traced<Flow>,
    ) -> Traced {
        let (flows, batch) = self.align(operands)?;
        if batch.is_some_and(|batch| batch.axis != axis && batch.size > 1) {
            return Err(Fault::MixesExamples);
        }
        let rows = flows[0].lengths()[axis];
        if rows > MAX_ROWS {
            return Err(format!("is applied to {rows} parts of each example, and at most {MAX_ROWS} can be").into());
        }
        let mut results = Vec::new();
        for row in 0..rows {
            let mut parts = Vec::new();
            for flow in &flows {
                let part = self.take(&flow.clone().into(), axis, &[row])?;
                parts.push(self.flow(&part)?);
            }
            results.push(work(self, &parts)?.into());
        }
        let joined = self.concat(&results, axis)?;
        Ok(self.flow(&joined)?.with_batch(batch.filter(|batch| batch.axis == axis)).into())
    }
}

/// The axes of `stored` that make up `factors`, in order. `None` if a factor is only part of an axis.
fn whole_axes(stored: &[usize], factors: &[Factor]) -> Option<Vec<usize>> {
    let strides = strides(stored);
    let mut order = Vec::new();
    for factor in factors {
        let reach = factor.stride..factor.stride * factor.length;
        let axes: Vec<usize> =
            (0..stored.len()).filter(|&axis| stored[axis] > 1 && reach.contains(&strides[axis])).collect();
        let (&first, &last) = axes.first().zip(axes.last())?;
        if strides[last] != reach.start || strides[first] * stored[first] != reach.end {
            return None;
        }
        order.extend(axes);
    }
    Some(order)
}

/// Where `axis` stands in `frame`, as a layer's option.
pub(super) fn place(frame: &[usize], axis: usize) -> i32 {
    frame.iter().position(|&other| other == axis).expect("the frame was made with this axis") as i32
}
