//! Operators that only move, pick or repeat values.

use weightroom_core::shapes::count;
use weightroom_graph::Kind;
use weightroom_graph::layers::{Along, Pad, Recurrent, Resize, Slice, Take};
use weightroom_graph::resampling::PadMode;

use super::arrange::place;
use super::flow::{Batch, axis_of, merged, regrouped};
use super::table::distinct_ranges;
use super::{Constant, Flow, StepId, Trace, Traced, Value, check_shape, lengths, misfit, position, tidy, unless};
use crate::view::Move;

/// Python's `start:end:step`.
#[derive(Clone, Copy, Debug)]
pub struct Span {
    pub start: Option<i64>,
    pub end: Option<i64>,
    pub step: i64,
}

/// The shape that NumPy gives two operands.
pub fn broadcast(left: &[usize], right: &[usize]) -> Traced<Vec<usize>> {
    let rank = left.len().max(right.len());
    let length = |shape: &[usize], axis: usize| (axis + shape.len()).checked_sub(rank).map_or(1, |axis| shape[axis]);
    let joined = |axis: usize| match (length(left, axis), length(right, axis)) {
        (1, other) | (other, 1) => Ok(other),
        (first, second) if first == second => Ok(first),
        _ => Err(misfit(left, right)),
    };
    let shape = (0..rank).map(joined).collect::<Traced<Vec<usize>>>()?;
    check_shape(&shape)?;
    Ok(shape)
}

impl Trace<'_> {
    pub fn reshape(&mut self, value: &Value, shape: &[usize]) -> Traced {
        check_shape(shape)?;
        if count(shape) != count(&value.shape()) {
            return Err(misfit(&value.shape(), shape));
        }
        let flow = match value {
            Value::Constant(constant) => return Ok(Constant { shape: shape.to_vec(), ..constant.clone() }.into()),
            Value::Flow(flow) => flow,
        };
        let batch = flow.batch_in(shape)?;
        let mut lengths = shape.to_vec();
        if let Some(batch) = batch {
            lengths[batch.axis] /= batch.size;
        }
        if let Some(axes) = regrouped(&flow.axes.concat(), &lengths) {
            return Ok(Flow { axes, batch, ..*flow }.into());
        }
        let frame: Vec<usize> = (0..flow.axes.len()).filter(|&axis| !flow.axes[axis].is_empty()).collect();
        let step = self.arrange(flow, &frame)?;
        Ok(Flow { batch, element: flow.element, ..Flow::whole(step, &lengths) }.into())
    }

    /// One of `wanted` may be -1, for whatever is left.
    pub fn reshape_to_fit(&mut self, value: &Value, wanted: &[i64]) -> Traced {
        let open = wanted.iter().position(|&length| length == -1);
        let mut known = wanted.to_vec();
        if let Some(open) = open {
            known[open] = 1;
        }
        let mut shape = lengths(&known)?;
        if let Some(open) = open {
            shape[open] = count(&value.shape()) / count(&shape).max(1);
        }
        self.reshape(value, &shape)
    }

    /// `axes` are those of the result.
    pub fn unsqueeze(&mut self, value: &Value, axes: &[i64]) -> Traced {
        let rank = value.rank() + axes.len();
        check_shape(&vec![1; rank])?;
        let axes = axes.iter().map(|&axis| position(axis, rank)).collect::<Traced<Vec<usize>>>()?;
        let mut old = value.shape().into_iter();
        let shape: Option<Vec<usize>> =
            (0..rank).map(|axis| if axes.contains(&axis) { Some(1) } else { old.next() }).collect();
        self.reshape(value, &shape.ok_or("names an axis twice")?)
    }

    /// Without `axes`, it drops all those of length 1.
    pub fn squeeze(&mut self, value: &Value, axes: Option<&[i64]>) -> Traced {
        let old = value.shape();
        let dropped = match axes {
            Some(axes) => axes.iter().map(|&axis| value.axis(axis)).collect::<Traced<Vec<usize>>>()?,
            None => (0..old.len()).filter(|&axis| old[axis] == 1).collect(),
        };
        self.without_axes(value, &dropped)
    }

    pub(super) fn without_axes(&mut self, value: &Value, dropped: &[usize]) -> Traced {
        let kept = value.shape().into_iter().enumerate().filter(|(axis, _)| !dropped.contains(axis));
        self.reshape(value, &Vec::from_iter(kept.map(|(_, length)| length)))
    }

    pub fn transpose(&mut self, value: &Value, order: &[usize]) -> Traced {
        let rank = value.rank();
        if order.len() != rank || !(0..rank).all(|axis| order.contains(&axis)) {
            return Err(format!("expects {} axes, but gets {rank}", order.len()).into());
        }
        Ok(match value {
            Value::Constant(constant) => {
                self.spend(constant.values.len())?;
                constant.permuted(order).into()
            }
            Value::Flow(flow) => flow.permuted(order).into(),
        })
    }

    pub fn move_axis(&mut self, value: &Value, from: i64, to: i64) -> Traced {
        let from = value.axis(from)?;
        let mut order: Vec<usize> = (0..value.rank()).filter(|&axis| axis != from).collect();
        order.insert(value.axis(to)?, from);
        self.transpose(value, &order)
    }

    /// Broadcasts it against `shape`.
    pub fn expand(&mut self, value: &Value, shape: &[usize]) -> Traced {
        let shape = broadcast(&value.shape(), shape)?;
        if shape == value.shape() {
            return Ok(value.clone());
        }
        if count(&shape) == 0 {
            return Ok(Constant::new(shape, Vec::new(), value.element()).into());
        }
        if let Value::Constant(constant) = value {
            self.spend(count(&shape))?;
            return Ok(constant.expanded(&shape).into());
        }
        let own = [vec![1; shape.len() - value.rank()], value.shape()].concat();
        let widened = self.reshape(value, &own)?;
        let mut flow = self.flow(&widened)?;
        for axis in (0..shape.len()).filter(|&axis| own[axis] == 1) {
            if self.copies_are_examples && flow.batch.is_none() && shape[axis] == self.batch_size {
                flow.batch = Some(Batch { size: self.batch_size, axis, inner: 1 });
            } else {
                flow.axes[axis] = axis_of(shape[axis], 0);
            }
        }
        let batch = flow.batch;
        Ok(flow.with_batch(batch).into())
    }

    pub fn tile(&mut self, value: &Value, repeats: &[usize]) -> Traced {
        if repeats.len() != value.rank() {
            return Err(misfit(&value.shape(), repeats));
        }
        let mut value = value.clone();
        for (axis, &times) in repeats.iter().enumerate().filter(|&(_, &times)| times != 1) {
            let mut shape = value.shape();
            value = self.unsqueeze(&value, &[axis as i64])?;
            let mut repeated = value.shape();
            repeated[axis] = times;
            value = self.expand(&value, &repeated)?;
            shape[axis] *= times;
            value = self.reshape(&value, &shape)?;
        }
        Ok(value)
    }

    pub fn slice(&mut self, value: &Value, axis: usize, span: Span) -> Traced {
        let narrowed = |number: i64| number.clamp(i32::MIN.into(), i32::MAX.into()) as i32;
        let Span { start, end, step } = span;
        let slice = Slice { axis: 0, start: start.map(narrowed), end: end.map(narrowed), step: Some(narrowed(step)) };
        let length = value.shape()[axis];
        self.spend(length)?;
        self.take(value, axis, &slice.positions(length).ok_or("has a step of 0")?)
    }

    pub fn split(&mut self, value: &Value, axis: usize, sizes: &[usize]) -> Traced<Vec<Value>> {
        let length = value.shape()[axis];
        if sizes.iter().fold(0, |total: usize, &size| total.saturating_add(size)) != length {
            return Err(format!("splits an axis of length {length} into parts that do not add up to it").into());
        }
        self.spend(length + 16 * sizes.len())?;
        let mut parts = Vec::new();
        let mut start = 0;
        for size in sizes {
            parts.push(self.take(value, axis, &Vec::from_iter(start..start + size))?);
            start += size;
        }
        Ok(parts)
    }

    /// Takes one position, and drops the axis.
    pub fn index(&mut self, value: &Value, axis: usize, index: i64) -> Traced {
        let taken = self.picked(value, axis, &[position(index, value.shape()[axis])?], true)?;
        self.without_axes(&taken, &[axis])
    }

    /// `positions` must be in range.
    pub fn take(&mut self, value: &Value, axis: usize, positions: &[usize]) -> Traced {
        self.picked(value, axis, positions, false)
    }

    /// With `drops_axis`, the layer's output lacks the axis, though the result still has it.
    fn picked(&mut self, value: &Value, axis: usize, positions: &[usize], drops_axis: bool) -> Traced {
        let mut shape = value.shape();
        if positions.iter().copied().eq(0..shape[axis]) {
            return Ok(value.clone());
        }
        shape[axis] = positions.len();
        check_shape(&shape)?;
        let mut flow = match value {
            Value::Constant(constant) => {
                self.spend(count(&shape))?;
                return Ok(constant.taken(axis, positions).into());
            }
            Value::Flow(_) if positions.is_empty() => {
                return Ok(Constant::new(shape, Vec::new(), value.element()).into());
            }
            Value::Flow(flow) => flow.clone().moved_along(&[axis])?,
        };
        if !flow.varies_along(axis) {
            flow.axes[axis] = axis_of(positions.len(), 0);
            return Ok(flow.into());
        }
        let mut frame = self.frame(&flow, &[axis]);
        let input = self.arrange(&flow, &frame)?;
        let step = self.picking(input, place(&frame, axis) as usize, positions, drops_axis && frame.len() > 1)?;
        if self.steps[step].shape.len() < frame.len() {
            frame.retain(|&other| other != axis);
            flow.axes[axis].clear();
        }
        Ok(self.framed(step, &frame, &flow).into())
    }

    fn picking(&mut self, mut input: StepId, axis: usize, positions: &[usize], drops_axis: bool) -> Traced<StepId> {
        let mut positions = positions.to_vec();
        while let Some((part, start)) = self.part_of_concat(input, axis, &positions)? {
            positions.iter_mut().for_each(|position| *position -= start);
            input = part;
        }
        if positions.iter().copied().eq(0..self.steps[input].shape[axis]) {
            return Ok(input);
        }
        if let Some(ranges) = distinct_ranges(&positions)
            && let Some(table) = self.moved_table(input, Move::Take { axis, ranges })?
        {
            return Ok(table);
        }
        let is_last = positions == [self.steps[input].shape[axis] - 1];
        if let Some(kind) = last_step_of(&self.steps[input].kind).filter(|_| axis == 0 && is_last) {
            let (inputs, slots) = (self.steps[input].inputs.clone(), self.steps[input].slots.clone());
            return self.layer_with(kind, &inputs, slots);
        }

        let first = positions[0] as i32;
        let step = positions.get(1).map_or(1, |&second| second as i32 - first);
        let is_even = positions.windows(2).all(|pair| pair[1] as i32 - pair[0] as i32 == step);
        let kind = if step != 0 && is_even && !drops_axis {
            let end = positions[positions.len() - 1] as i32 + step.signum();
            Kind::Slice(Slice { axis: axis as i32, start: Some(first), end: unless(-1, end), step: unless(1, step) })
        } else {
            let positions =
                if is_last { vec![-1] } else { positions.iter().map(|&position| position as i32).collect() };
            Kind::Take(Take { axis: axis as i32, positions, drop_axis: unless(false, drops_axis) })
        };
        self.layer(kind, &[input])
    }

    /// The input of the concatenation at `step` that holds all of `positions`, and where it starts.
    fn part_of_concat(&mut self, step: StepId, axis: usize, positions: &[usize]) -> Traced<Option<(StepId, usize)>> {
        self.spend(positions.len())?;
        // Axes of length 1 may have come or gone since.
        let stride = count(&self.steps[step].shape[axis + 1..]);
        let mut shape = self.steps[step].shape.clone();
        let is_reshape = matches!(self.steps[step].kind, Kind::Reshape(_) | Kind::Flatten);
        let concat = &self.steps[if is_reshape { self.steps[step].inputs[0] } else { step }];
        let Kind::Concat(along) = &concat.kind else { return Ok(None) };
        let along = along.axis.unwrap_or(0) as usize;
        if concat.shape[along] != shape[axis] || count(&concat.shape[along + 1..]) != stride {
            return Ok(None);
        }
        let mut start = 0;
        for &part in &concat.inputs {
            let end = start + self.steps[part].shape[along];
            if positions.iter().all(|position| (start..end).contains(position)) {
                shape[axis] = end - start;
                return Ok(Some((self.reshaped(part, &shape)?, start)));
            }
            start = end;
        }
        Ok(None)
    }

    pub fn concat(&mut self, parts: &[Value], axis: usize) -> Traced {
        let mut shape = parts.first().ok_or("joins nothing")?.shape();
        shape[axis] = 0;
        for part in parts {
            let own = part.shape();
            if own.len() != shape.len() || (0..own.len()).any(|other| other != axis && own[other] != shape[other]) {
                return Err(misfit(&parts[0].shape(), &own));
            }
            shape[axis] = shape[axis].saturating_add(own[axis]);
        }
        check_shape(&shape)?;
        let filled: Vec<Value> = parts.iter().filter(|part| part.shape()[axis] > 0).cloned().collect();
        if let [only] = &filled[..] {
            return Ok(only.clone());
        }
        if let Some(constants) = self.constants(&filled) {
            self.spend(count(&shape))?;
            return Ok(Constant::joined(&constants, axis, shape).into());
        }

        let (flows, batch) = self.align(&filled)?;
        let element = filled.iter().map(Value::element).fold(flows[0].element, Ord::max);
        let like = Flow { batch, element, ..flows[0].clone() }.moved_along(&[axis])?;
        let frame = self.common_frame(&flows, &[axis]);
        let inputs = flows.iter().map(|flow| self.arrange(flow, &frame)).collect::<Traced<Vec<StepId>>>()?;
        let along = place(&frame, axis);
        let step = match self.joined_table(&inputs, along as usize)? {
            Some(table) => table,
            None => self.layer(Kind::Concat(Along { axis: unless(0, along) }), &inputs)?,
        };
        Ok(self.framed(step, &frame, &like).into())
    }

    pub(super) fn constants(&mut self, values: &[Value]) -> Option<Vec<Constant>> {
        if values.iter().any(|value| self.learning(value).is_none()) {
            return None;
        }
        values.iter().map(|value| self.constant(value)).collect()
    }

    /// `amounts` has [before, after] for each axis. A negative amount crops.
    pub fn pad(&mut self, value: &Value, amounts: &[[i64; 2]], mode: PadMode, fill: f64) -> Traced {
        if amounts.len() != value.rank() || amounts.as_flattened().iter().any(|&amount| i32::try_from(amount).is_err())
        {
            return Err("has padding that does not fit its input".into());
        }
        // What is cropped is not there to be mirrored or wrapped.
        let signs = |sign: i64| amounts.as_flattened().iter().any(|amount| amount.signum() == sign);
        if mode != PadMode::Constant && signs(-1) && signs(1) {
            let only =
                |bound: fn(i64, i64) -> i64| Vec::from_iter(amounts.iter().map(|ends| ends.map(|end| bound(end, 0))));
            let cropped = self.pad(value, &only(i64::min), mode, fill)?;
            return self.pad(&cropped, &only(i64::max), mode, fill);
        }
        let padded: Vec<usize> = (0..amounts.len()).filter(|&axis| amounts[axis] != [0, 0]).collect();
        self.along_last_axes(value, &padded, &|axes| {
            let amounts = axes.iter().map(|&axis| amounts[axis].map(|amount| amount as i32)).collect();
            let fill = if mode == PadMode::Constant { tidy(fill) } else { 0.0 };
            Kind::Pad(Pad { amounts, mode: unless(PadMode::Constant, mode), value: unless(0.0, fill) })
        })
    }

    /// `options` has a scale or a size for each axis.
    pub fn resize(&mut self, value: &Value, options: &Resize) -> Traced {
        let shape = value.shape();
        let Resize { scales, size, .. } = options;
        if scales.as_ref().map(Vec::len).or(size.as_ref().map(Vec::len)) != Some(shape.len()) {
            return Err("needs a scale or a size for each axis".into());
        }
        let changes = |&axis: &usize| {
            scales.as_ref().is_some_and(|scales| scales[axis] != 1.0)
                || size.as_ref().is_some_and(|size| size[axis] != shape[axis])
        };
        let resized: Vec<usize> = (0..shape.len()).filter(changes).collect();
        let own = self.flow(value)?.lengths();
        self.along_last_axes(value, &resized, &|axes| {
            let scales = scales.as_ref().map(|scales| axes.iter().map(|&axis| scales[axis]).collect());
            let length = |size: &[usize], axis: usize| if resized.contains(&axis) { size[axis] } else { own[axis] };
            let size = size.as_ref().map(|size| axes.iter().map(|&axis| length(size, axis)).collect());
            Kind::Resize(Resize { scales, size, ..*options })
        })
    }

    /// For a layer with an option for each of its last axes. `kind` gets those axes, which include all of `changed`.
    fn along_last_axes(&mut self, value: &Value, changed: &[usize], kind: &dyn Fn(&[usize]) -> Kind) -> Traced {
        if changed.is_empty() {
            return Ok(value.clone());
        }
        let flow = self.flow(value)?.moved_along(changed)?;
        let frame = self.frame(&flow, changed);
        let first = frame.iter().position(|axis| changed.contains(axis)).unwrap_or(0);
        let input = self.arrange(&flow, &frame)?;
        let step = self.layer(kind(&frame[first..]), &[input])?;
        self.checked(self.framed(step, &frame, &flow))
    }

    /// For a layer's result, which may have grown.
    pub(super) fn checked(&self, mut flow: Flow) -> Traced {
        let size = flow.batch.map_or(1, |batch| batch.size);
        check_shape(&[count(&flow.lengths()), size])?;
        flow.axes.iter_mut().for_each(|axis| *axis = merged(axis));
        Ok(flow.into())
    }
}

/// The recurrent layer that gives only the last step of what `kind` gives.
fn last_step_of(kind: &Kind) -> Option<Kind> {
    let mut kind = kind.clone();
    let (Kind::Rnn(options) | Kind::Gru(options) | Kind::Lstm(options)) = &mut kind else { return None };
    let Recurrent { sequences: Some(true), bidirectional: None, reverse: None, .. } = options else { return None };
    options.sequences = None;
    Some(kind)
}
