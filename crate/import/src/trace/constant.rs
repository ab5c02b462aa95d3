//! Tensors that are known before any example is: sizes, axes, masks.

use std::rc::Rc;

use weightroom_core::shapes::{count, strides};

/// What a tensor holds. Each kind includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Element {
    Truth,
    Whole,
    Real,
}

impl Element {
    /// What a cast to this kind makes of a number.
    pub fn cast(self, number: f64) -> f64 {
        match self {
            Self::Truth => f64::from(number != 0.0),
            Self::Whole => number.trunc(),
            Self::Real => f64::from(number as f32),
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Constant {
    pub shape: Vec<usize>,
    /// In C order.
    pub values: Rc<Vec<f64>>,
    pub element: Element,
}

impl Constant {
    pub fn new(shape: Vec<usize>, values: Vec<f64>, element: Element) -> Self {
        debug_assert_eq!(count(&shape), values.len());
        Self { shape, values: Rc::new(values), element }
    }

    pub fn list(numbers: &[usize]) -> Self {
        Self::new(vec![numbers.len()], numbers.iter().map(|&number| number as f64).collect(), Element::Whole)
    }

    pub fn integers(&self) -> Vec<i64> {
        self.values.iter().map(|&value| value as i64).collect()
    }

    /// The value that it has everywhere.
    pub fn uniform(&self) -> Option<f64> {
        let first = *self.values.first()?;
        self.values.iter().all(|&value| value == first).then_some(first)
    }

    /// Whether nothing changes along `axis`.
    pub fn repeats_along(&self, axis: usize) -> bool {
        let inner = count(&self.shape[axis + 1..]);
        let is_repeated = |block: &[f64]| block[inner..] == block[..block.len() - inner];
        !self.values.is_empty() && self.values.chunks(self.shape[axis] * inner).all(is_repeated)
    }

    pub fn permuted(&self, order: &[usize]) -> Self {
        let strides = strides(&self.shape);
        self.strided(order.iter().map(|&axis| (self.shape[axis], strides[axis])).collect())
    }

    /// `shape` must be one that it broadcasts to.
    pub fn expanded(&self, shape: &[usize]) -> Self {
        let own = [vec![1; shape.len() - self.shape.len()], self.shape.clone()].concat();
        let strides = strides(&own);
        self.strided(
            (0..shape.len()).map(|axis| (shape[axis], if own[axis] == 1 { 0 } else { strides[axis] })).collect(),
        )
    }

    /// Each of `axes` is a length and a stride.
    pub(super) fn strided(&self, axes: Vec<(usize, usize)>) -> Self {
        let shape: Vec<usize> = axes.iter().map(|&(length, _)| length).collect();
        let value_at = |mut index: usize| {
            let mut place = 0;
            for &(length, stride) in axes.iter().rev() {
                place += index % length * stride;
                index /= length;
            }
            self.values[place]
        };
        let values = (0..count(&shape)).map(value_at).collect();
        Self::new(shape, values, self.element)
    }

    pub fn taken(&self, axis: usize, positions: &[usize]) -> Self {
        let inner = count(&self.shape[axis + 1..]);
        let mut values = Vec::new();
        for block in self.values.chunks((self.shape[axis] * inner).max(1)) {
            for position in positions {
                values.extend_from_slice(&block[position * inner..][..inner]);
            }
        }
        let mut shape = self.shape.clone();
        shape[axis] = positions.len();
        Self::new(shape, values, self.element)
    }

    /// `shape` is that of the result.
    pub fn joined(parts: &[Self], axis: usize, shape: Vec<usize>) -> Self {
        let mut values = Vec::new();
        let blocks = if count(&shape) == 0 { 0 } else { count(&shape[..axis]) };
        for block in 0..blocks {
            for part in parts {
                let length = count(&part.shape[axis..]);
                values.extend_from_slice(&part.values[block * length..][..length]);
            }
        }
        Self::new(shape, values, parts.iter().map(|part| part.element).max().unwrap_or(Element::Real))
    }
}
