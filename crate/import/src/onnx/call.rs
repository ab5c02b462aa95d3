//! One node, as the function for its operator sees it.

use std::cell::RefCell;

use super::proto::{Attribute, Node};
use crate::trace::{Trace, Traced, Value, lengths};

/// Attributes that change nothing in f32, or that matter only together with one that is refused.
const HARMLESS: [&str; 8] = [
    "storage_order",
    "stash_type",
    "saturate",
    "round_mode",
    "seed",
    "cubic_coeff_a",
    "extrapolation_value",
    "softmax_precision",
];

pub struct Call<'a, 'b> {
    pub trace: &'a mut Trace<'b>,
    pub node: &'a Node,
    pub opset: i64,
    /// The model was converted from TensorFlow, whose habits it keeps.
    pub from_tensorflow: bool,
    pub inputs: Vec<Option<Value>>,
    pub attributes: Vec<(&'a str, &'a Attribute)>,
    /// The attributes that were asked for.
    pub consulted: RefCell<Vec<&'static str>>,
    /// The outputs after the first.
    pub more: Vec<Value>,
}

impl<'a> Call<'a, '_> {
    pub fn input(&self, index: usize) -> Traced {
        self.optional(index).ok_or_else(|| format!("lacks input {}", index + 1).into())
    }

    pub fn optional(&self, index: usize) -> Option<Value> {
        self.inputs.get(index).cloned().flatten()
    }

    pub fn all_inputs(&self) -> Traced<Vec<Value>> {
        (0..self.inputs.len().max(1)).map(|index| self.input(index)).collect()
    }

    pub fn attribute(&self, name: &'static str) -> Option<&'a Attribute> {
        self.consulted.borrow_mut().push(name);
        self.attributes.iter().find(|(own, _)| *own == name).map(|&(_, attribute)| attribute)
    }

    /// An attribute that nothing asked for, and so would be dropped in silence.
    pub fn unconsulted(&self) -> Option<&str> {
        let consulted = self.consulted.borrow();
        self.attributes.iter().map(|&(name, _)| name).find(|name| !consulted.contains(name) && !HARMLESS.contains(name))
    }

    pub fn int(&self, name: &'static str, default: i64) -> i64 {
        self.attribute(name).map_or(default, |attribute| attribute.i)
    }

    pub fn flag(&self, name: &'static str) -> bool {
        self.int(name, 0) != 0
    }

    pub fn count(&self, name: &'static str, default: i64) -> Traced<usize> {
        Ok(lengths(&[self.int(name, default)])?[0])
    }

    pub fn float(&self, name: &'static str, default: f64) -> f64 {
        self.attribute(name).map_or(default, |attribute| crate::trace::tidy(attribute.f.into()))
    }

    pub fn text(&self, name: &'static str, default: &'a str) -> &'a str {
        self.attribute(name).map_or(default, |attribute| str::from_utf8(&attribute.s).unwrap_or_default())
    }

    pub fn sizes(&self, name: &'static str) -> Traced<Option<Vec<usize>>> {
        self.attribute(name).map(|attribute| lengths(&attribute.ints)).transpose()
    }

    /// The attribute `axis`, of the first input.
    pub fn axis(&self, default: i64) -> Traced<usize> {
        self.input(0)?.axis(self.int("axis", default))
    }

    /// A list that is an input in later operator sets, and an attribute in earlier ones.
    pub fn integers(&mut self, index: usize, name: &'static str) -> Traced<Option<Vec<i64>>> {
        match self.optional(index) {
            Some(value) => self.trace.integers(&value).map(Some),
            None => Ok(self.attribute(name).map(|attribute| attribute.ints.clone())),
        }
    }

    pub fn required_integers(&mut self, index: usize, name: &'static str) -> Traced<Vec<i64>> {
        self.integers(index, name)?.ok_or_else(|| format!("lacks its {name}").into())
    }

    /// The same for one number.
    pub fn number(&mut self, index: usize, name: &'static str, default: f64) -> Traced<f64> {
        match self.optional(index) {
            Some(value) => self.trace.number(&value),
            None => Ok(self.float(name, default)),
        }
    }

    /// Keeps all but the first for later.
    pub fn several(&mut self, outputs: Vec<Value>) -> Traced {
        let mut outputs = outputs.into_iter();
        let first = outputs.next().ok_or("has no outputs")?;
        self.more = outputs.collect();
        Ok(first)
    }

    /// The fault of an attribute whose value we lack.
    pub fn refuse<T>(&self, name: &str, value: &str) -> Traced<T> {
        Err(format!("uses {} with the {name} \"{value}\", which cannot be trained here", self.node.op_type).into())
    }
}
