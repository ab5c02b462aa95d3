//! How one of our variables is made from one of the source's, by steps that only move values and so can be undone.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};
use weightroom_core::shapes::{count, strides};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Move {
    Reshape(Vec<usize>),
    /// Axis `i` of the result is axis `order[i]` before.
    Permute(Vec<usize>),
    /// Takes these ranges of one axis, as start and end, and joins them. It splits a variable, or reorders its gates.
    Take {
        axis: usize,
        ranges: Vec<[usize; 2]>,
    },
}

/// It is saved with a run. No moves leave the variable as it is.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct View(pub Vec<Move>);

impl View {
    pub fn then(mut self, next: Move) -> Self {
        self.0.push(next);
        self
    }

    /// The shape that it makes of a `source` shape. `None` if a move does not fit.
    pub fn shape(&self, source: &[usize]) -> Option<Vec<usize>> {
        self.0.iter().try_fold(source.to_vec(), |shape, step| step.shape(&shape))
    }

    /// Our values, from those of a source variable, or of one of its slots. `None` if a move does not fit.
    pub fn apply<T: Copy>(&self, source: &[usize], values: &[T]) -> Option<Vec<T>> {
        let mut shape = source.to_vec();
        let mut values = (values.len() == count(source)).then_some(Cow::Borrowed(values))?;
        for step in &self.0 {
            let next = step.shape(&shape)?;
            if !matches!(step, Move::Reshape(_)) && !values.is_empty() {
                values = Cow::Owned(step.apply(&shape, &values));
            }
            shape = next;
        }
        Some(values.into_owned())
    }

    /// Whether every value stays where it is.
    pub fn only_reshapes(&self) -> bool {
        self.0.iter().all(|step| matches!(step, Move::Reshape(_)))
    }

    /// The source shape and the view that give `wanted`, where a layer has grown or shrunk since it came from `source`.
    /// `None` if an axis that changed was split, joined or cut on the way.
    pub fn resized(&self, source: &[usize], wanted: &[usize]) -> Option<(Vec<usize>, Self)> {
        let mut shapes = vec![source.to_vec()];
        for step in &self.0 {
            shapes.push(step.shape(shapes.last()?)?);
        }
        let old = shapes.last().filter(|old| old.len() == wanted.len())?;
        let mut new_source = source.to_vec();
        let mut view = self.clone();
        for changed in (0..wanted.len()).filter(|&axis| old[axis] != wanted[axis]) {
            let mut axis = changed;
            for (step, shapes) in view.0.iter_mut().zip(shapes.windows(2)).rev() {
                if let Move::Reshape(shape) = step {
                    shape[axis] = wanted[changed];
                }
                axis = step.axis_before(axis, &shapes[0], &shapes[1])?;
            }
            new_source[axis] = wanted[changed];
        }
        (view.shape(&new_source)? == wanted).then_some((new_source, view))
    }

    /// Writes `ours` back to their places among `values`, those of the source's variable. `None` if they do not fit.
    pub fn write_back<T: Copy>(&self, source: &[usize], ours: &[T], values: &mut [T]) -> Option<()> {
        let places: Vec<u32> = (0..values.len() as u32).collect();
        let places = self.apply(source, &places).filter(|places| places.len() == ours.len())?;
        for (place, &value) in places.into_iter().zip(ours) {
            values[place as usize] = value;
        }
        Some(())
    }
}

impl Move {
    fn shape(&self, shape: &[usize]) -> Option<Vec<usize>> {
        match self {
            Self::Reshape(new) => (count(new) == count(shape)).then(|| new.clone()),
            Self::Permute(order) => {
                let is_whole = order.len() == shape.len() && (0..shape.len()).all(|axis| order.contains(&axis));
                is_whole.then(|| order.iter().map(|&axis| shape[axis]).collect())
            }
            Self::Take { axis, ranges } => {
                let length = *shape.get(*axis)?;
                let mut new = shape.to_vec();
                new[*axis] = ranges.iter().map(|[start, end]| end.saturating_sub(*start)).sum();
                ranges.iter().all(|&[start, end]| start < end && end <= length).then_some(new)
            }
        }
    }

    /// The axis of `before` that becomes `axis` of `after`, if it does so whole.
    fn axis_before(&self, axis: usize, before: &[usize], after: &[usize]) -> Option<usize> {
        match self {
            Self::Reshape(_) => {
                let is_same =
                    |&old: &usize| before[old] == after[axis] && count(&before[..old]) == count(&after[..axis]);
                (0..before.len()).find(is_same)
            }
            Self::Permute(order) => Some(order[axis]),
            Self::Take { axis: taken, .. } => (*taken != axis).then_some(axis),
        }
    }

    fn apply<T: Copy>(&self, shape: &[usize], values: &[T]) -> Vec<T> {
        let mut moved = Vec::new();
        match self {
            Self::Reshape(_) => moved.extend_from_slice(values),
            Self::Permute(order) => {
                let strides = strides(shape);
                let axes: Vec<[usize; 2]> = order.iter().map(|&axis| [shape[axis], strides[axis]]).collect();
                moved.reserve_exact(values.len());
                copy_strided(values, &axes, &mut moved);
            }
            Self::Take { axis, ranges } => {
                let inner = count(&shape[axis + 1..]);
                for block in values.chunks(shape[*axis] * inner) {
                    for [start, end] in ranges {
                        moved.extend_from_slice(&block[start * inner..end * inner]);
                    }
                }
            }
        }
        moved
    }
}

/// Each of `axes` is a length and a stride.
fn copy_strided<T: Copy>(values: &[T], axes: &[[usize; 2]], to: &mut Vec<T>) {
    match axes {
        [] => to.extend(values.first()),
        [[length, stride]] => to.extend((0..*length).map(|index| values[index * stride])),
        [[length, stride], inner @ ..] => {
            (0..*length).for_each(|index| copy_strided(&values[index * stride..], inner, to));
        }
    }
}
