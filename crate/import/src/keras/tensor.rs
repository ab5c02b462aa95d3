//! A value of the Keras model, and how ours holds it. Axes are moved only when a layer needs them elsewhere.

use serde_json::Value;
use weightroom_core::shapes::{count, spell};
use weightroom_graph::layers::{Constant, Permute, Reshape};
use weightroom_graph::{Fault, Kind};

use super::config::{numbers, shape_of};
use super::translator::Translator;
use crate::draft::Place;

/// The order of an image that Keras holds channels last.
pub const IMAGE: [usize; 3] = [2, 0, 1];

pub type Translated = Result<Tensor, Fault>;

#[derive(Clone, Debug)]
pub struct Tensor {
    pub place: Place,
    /// Of one example, as Keras has it.
    pub shape: Vec<usize>,
    /// Our axis `i` is Keras's axis `order[i]`.
    pub order: Vec<usize>,
    /// Set for a vector that was flattened from our order of axes, so that Keras has its values in another.
    pub flattened: Option<Box<Tensor>>,
    /// One for each step that counts, and zero for padding.
    pub mask: Option<Place>,
}

impl Tensor {
    pub fn rank(&self) -> usize {
        self.shape.len()
    }

    /// An axis of one example, from one as Keras counts them, where 0 is the batch.
    pub fn axis(&self, axis: i32) -> Result<usize, Fault> {
        example_axis(axis, self.rank())
    }

    /// Our axis for Keras's axis of one example.
    pub fn our_axis(&self, axis: usize) -> usize {
        self.order.iter().position(|&held| held == axis).expect("an axis of the tensor")
    }

    pub fn features(&self) -> usize {
        self.shape.last().copied().unwrap_or(1)
    }

    pub fn expect_rank(&self, rank: usize) -> Result<(), Fault> {
        if self.rank() != rank {
            return Err(format!("gets {} values, where only {rank} axes are supported", spell(&self.shape)));
        }
        Ok(())
    }

    /// Axis `i` of the result is axis `axes[i]` of this. No value moves.
    pub fn permuted(&self, axes: &[usize]) -> Self {
        let new_axis = |old: &usize| axes.iter().position(|axis| axis == old).expect("every axis");
        let order = self.order.iter().map(new_axis).collect();
        Self { shape: permuted(&self.shape, axes), order, mask: None, ..self.clone() }
    }

    pub fn with_mask(self, mask: Option<Place>) -> Self {
        Self { mask, ..self }
    }
}

pub fn example_axis(axis: i32, rank: usize) -> Result<usize, Fault> {
    let axis = if axis < 0 { i64::from(axis) + rank as i64 } else { i64::from(axis) - 1 };
    usize::try_from(axis).ok().filter(|&axis| axis < rank).ok_or_else(|| "works across the examples of a batch".into())
}

pub fn in_order(rank: usize) -> Vec<usize> {
    (0..rank).collect()
}

pub fn permuted(values: &[usize], order: &[usize]) -> Vec<usize> {
    order.iter().map(|&axis| values[axis]).collect()
}

pub fn reshape(shape: &[usize]) -> Kind {
    Kind::Reshape(Reshape { shape: shape.iter().map(|&length| length as i32).collect() })
}

impl Translator<'_> {
    /// What `place` gives, taken to have its axes in `order`.
    pub fn tensor_in(&self, place: Place, order: &[usize]) -> Tensor {
        let mut shape = vec![0; order.len()];
        for (&axis, &length) in order.iter().zip(self.draft.shape(place)) {
            shape[axis] = length;
        }
        Tensor { place, shape, order: order.to_vec(), flattened: None, mask: None }
    }

    /// What `place` gives, taken to be as Keras has it.
    pub fn tensor(&self, place: Place) -> Tensor {
        self.tensor_in(place, &in_order(self.draft.shape(place).len()))
    }

    /// Applies a layer that works value by value.
    pub fn map(&mut self, kind: Kind, input: &Tensor) -> Translated {
        Ok(Tensor { place: self.step(kind, &[input.place])?, ..input.clone() })
    }

    /// Applies a layer to tensors in Keras's own order.
    pub fn apply(&mut self, kind: Kind, inputs: &[&Tensor]) -> Translated {
        let mut places = Vec::new();
        for input in inputs {
            places.push(self.as_in_keras(input)?.place);
        }
        let place = self.step(kind, &places)?;
        Ok(self.tensor(place))
    }

    pub fn as_in_keras(&mut self, tensor: &Tensor) -> Translated {
        self.arrange(tensor, &in_order(tensor.rank()))
    }

    /// The same tensor, held in `order`.
    pub fn arrange(&mut self, tensor: &Tensor, order: &[usize]) -> Translated {
        tensor.expect_rank(order.len())?;
        let mut place = tensor.place;
        if let Some(whole) = &tensor.flattened {
            // If nothing has happened since it was flattened, that step can simply be taken again.
            let unflattened = match self.draft.step(place) {
                Some((Kind::Flatten, source)) if source == whole.place => source,
                _ => self.step(reshape(&permuted(&whole.shape, &whole.order)), &[place])?,
            };
            place = self.apply(Kind::Flatten, &[&Tensor { place: unflattened, ..*whole.clone() }])?.place;
        } else if tensor.order != order {
            let order = order.iter().map(|&axis| tensor.our_axis(axis)).collect();
            place = self.step(Kind::Permute(Permute { order }), &[place])?;
        }
        Ok(self.tensor_in(place, order).with_mask(tensor.mask))
    }

    /// Keeps our order of the values, which the next dense layer's weights can follow at no cost.
    pub fn flatten(&mut self, tensor: &Tensor) -> Translated {
        if tensor.rank() == 1 {
            return Ok(tensor.clone().with_mask(None));
        }
        let place = self.step(Kind::Flatten, &[tensor.place])?;
        let is_in_order = tensor.order.iter().filter(|&&axis| tensor.shape[axis] > 1).is_sorted();
        Ok(Tensor { flattened: (!is_in_order).then(|| Box::new(tensor.clone())), ..self.tensor(place) })
    }

    pub fn reshape(&mut self, tensor: &Tensor, shape: &[usize]) -> Translated {
        if count(shape) != count(&tensor.shape) {
            return Err(format!("cannot make {} values into {}", spell(&tensor.shape), spell(shape)));
        }
        match *shape {
            _ if shape == tensor.shape => Ok(tensor.clone().with_mask(None)),
            [_] => self.flatten(tensor),
            // These images have the same order of values whether their channels come first or last.
            [_, _, 1] | [1, 1, _] => {
                let image = self.apply(reshape(&permuted(shape, &IMAGE)), &[tensor])?;
                Ok(self.tensor_in(image.place, &IMAGE))
            }
            _ => self.apply(reshape(shape), &[tensor]),
        }
    }

    /// Gives tensors equally many axes, as broadcasting does, and all of them the order of the largest.
    pub fn align(&mut self, tensors: &[Tensor]) -> Result<(Vec<Place>, Vec<usize>), Fault> {
        let largest = tensors.iter().rev().max_by_key(|tensor| (tensor.rank(), count(&tensor.shape)));
        let order = largest.ok_or("has no inputs")?.order.clone();
        let mut places = Vec::new();
        for tensor in tensors {
            let mut tensor = tensor.clone();
            if tensor.rank() < order.len() {
                tensor =
                    self.reshape(&tensor, &[vec![1; order.len() - tensor.rank()], tensor.shape.clone()].concat())?;
            }
            places.push(self.arrange(&tensor, &order)?.place);
        }
        Ok((places, order))
    }

    /// Applies a layer that combines tensors value by value.
    pub fn zip(&mut self, kind: Kind, tensors: &[Tensor]) -> Translated {
        let (places, order) = self.align(tensors)?;
        let place = self.step(kind, &places)?;
        Ok(self.tensor_in(place, &order))
    }

    pub fn constant(&mut self, shape: &[usize], values: &[f64]) -> Translated {
        let values = values.iter().map(|&value| value as f32).collect();
        self.apply(Kind::Constant(Constant { shape: shape.to_vec(), values }), &[])
    }

    /// A number, or nested lists of them, that is to be broadcast against one example of `rank` axes.
    pub fn literal(&mut self, value: &Value, rank: usize) -> Translated {
        let values = numbers(value).ok_or("has an operand that is not a number")?;
        let shape = shape_of(value);
        let (batch, example) = shape.split_at(shape.len().saturating_sub(rank));
        if count(batch) != 1 {
            return Err("has a constant that differs between the examples of a batch".into());
        }
        self.constant(example, &values)
    }
}
