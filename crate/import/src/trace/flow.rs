//! How a tensor of the source reads the output of a layer.

use weightroom_core::shapes::strides;

use super::{Element, Fault, StepId, Traced};

/// A run of evenly spaced values in a layer's output. A stride of 0 repeats one value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Factor {
    pub length: usize,
    pub stride: usize,
}

/// Where the examples lie in a tensor. They may share an axis with something else, as with attention's heads.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Batch {
    pub size: usize,
    pub axis: usize,
    /// How many places of that axis go by before the next example starts.
    pub inner: usize,
}

/// A tensor that is computed from the input or from variables.
#[derive(Clone, Debug)]
pub struct Flow {
    pub(super) step: StepId,
    /// For each axis of the source, the factors that one example has along it, outermost first. An axis of length 1 has
    /// none. Together they reach each value of the step's output.
    pub(super) axes: Vec<Vec<Factor>>,
    /// `None` if it does not depend on the input. A batch of one looks like any other axis of length 1, so it is also
    /// forgotten wherever its place is in doubt; a file with such a batch has no second example to mix in.
    pub(super) batch: Option<Batch>,
    pub(super) element: Element,
}

impl Flow {
    /// The step's output as it is, or reshaped to `shape`.
    pub(super) fn whole(step: StepId, shape: &[usize]) -> Self {
        let axes = shape.iter().zip(strides(shape)).map(|(&length, stride)| axis_of(length, stride)).collect();
        Self { step, axes, batch: None, element: Element::Real }
    }

    pub(super) fn with_batch_first(mut self, size: usize) -> Self {
        self.axes.insert(0, Vec::new());
        self.with_batch(Some(Batch { size, axis: 0, inner: 1 }))
    }

    pub(super) fn with_batch(self, batch: Option<Batch>) -> Self {
        let is_in_doubt = |batch: &Batch| batch.size == 1 && !self.axes[batch.axis].is_empty();
        Self { batch: batch.filter(|batch| !is_in_doubt(batch)), ..self }
    }

    pub(super) fn shape(&self) -> Vec<usize> {
        let mut shape = self.lengths();
        if let Some(batch) = self.batch {
            shape[batch.axis] *= batch.size;
        }
        shape
    }

    /// The shape of one example, with as many axes as the source's.
    pub(super) fn lengths(&self) -> Vec<usize> {
        self.axes.iter().map(|axis| length_of(axis)).collect()
    }

    /// Whether its values can differ along `axis`.
    pub(super) fn varies_along(&self, axis: usize) -> bool {
        self.axes[axis].iter().any(|factor| factor.stride != 0)
    }

    /// For an operator that moves values along `axes`.
    pub(super) fn moved_along(self, axes: &[usize]) -> Traced<Self> {
        match self.batch {
            Some(batch) if batch.size == 1 && axes.contains(&batch.axis) => Ok(self.with_batch(None)),
            _ => self.combined_along(axes),
        }
    }

    /// For an operator that combines the values along `axes`. Even with a batch of one, that is meant to mix examples.
    pub(super) fn combined_along(self, axes: &[usize]) -> Traced<Self> {
        if self.batch.is_some_and(|batch| axes.contains(&batch.axis)) { Err(Fault::MixesExamples) } else { Ok(self) }
    }

    pub(super) fn permuted(&self, order: &[usize]) -> Self {
        let axes = order.iter().map(|&axis| self.axes[axis].clone()).collect();
        let moved = |batch: Batch| Some(Batch { axis: order.iter().position(|&axis| axis == batch.axis)?, ..batch });
        Self { axes, batch: self.batch.and_then(moved), ..*self }
    }

    /// Where the batch lies after a reshape to `shape`.
    pub(super) fn batch_in(&self, shape: &[usize]) -> Traced<Option<Batch>> {
        let Some(batch) = self.batch else { return Ok(None) };
        if batch.size == 1 {
            let leading_ones = |shape: &[usize]| shape.iter().take_while(|&&length| length == 1).count();
            return Ok(Some(batch).filter(|_| batch.axis == 0 && leading_ones(shape) == leading_ones(&self.shape())));
        }
        let mut inner = batch.inner * self.lengths()[batch.axis + 1..].iter().product::<usize>();
        for (axis, &length) in shape.iter().enumerate().rev() {
            if length.is_multiple_of(inner * batch.size) {
                return Ok(Some(Batch { axis, inner, ..batch }));
            }
            if !inner.is_multiple_of(length) {
                break;
            }
            inner /= length;
        }
        Err(Fault::MixesExamples)
    }
}

pub(super) fn axis_of(length: usize, stride: usize) -> Vec<Factor> {
    if length == 1 { Vec::new() } else { vec![Factor { length, stride }] }
}

pub(super) fn length_of(axis: &[Factor]) -> usize {
    axis.iter().map(|factor| factor.length).product()
}

/// Joins neighbours that continue each other.
pub(super) fn merged(factors: &[Factor]) -> Vec<Factor> {
    let mut merged: Vec<Factor> = Vec::new();
    for &factor in factors {
        match merged.last_mut() {
            Some(outer) if outer.stride == factor.stride * factor.length => {
                *outer = Factor { length: outer.length * factor.length, stride: factor.stride };
            }
            _ => merged.push(factor),
        }
    }
    merged
}

/// Shares the factors out among axes of `lengths`. `None` if an axis would end in the middle of a run.
pub(super) fn regrouped(factors: &[Factor], lengths: &[usize]) -> Option<Vec<Vec<Factor>>> {
    let mut pending = merged(factors);
    pending.reverse();
    let mut axes = Vec::new();
    for &length in lengths {
        let mut axis = Vec::new();
        let mut wanted = length;
        while wanted > 1 {
            let mut factor = pending.pop()?;
            if factor.length > wanted && factor.length.is_multiple_of(wanted) {
                let rest = Factor { length: factor.length / wanted, stride: factor.stride };
                pending.push(rest);
                factor = Factor { length: wanted, stride: rest.stride * rest.length };
            }
            if !wanted.is_multiple_of(factor.length) {
                return None;
            }
            wanted /= factor.length;
            axis.push(factor);
        }
        axes.push(axis);
    }
    Some(axes)
}
