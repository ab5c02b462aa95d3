//! One node, as the function for its operator sees it.

use super::graph::Node;
use crate::trace::{Trace, Traced, Value, lengths, tidy};

pub struct Call<'a, 'b> {
    pub trace: &'a mut Trace<'b>,
    pub node: &'a Node<'a>,
    pub inputs: Vec<Value>,
    /// The outputs after the first.
    pub more: Vec<Value>,
}

impl<'a> Call<'a, '_> {
    pub fn input(&self, index: usize) -> Traced {
        self.inputs.get(index).cloned().ok_or_else(|| format!("lacks input {}", index + 1).into())
    }

    pub fn integers(&mut self, index: usize) -> Traced<Vec<i64>> {
        self.trace.integers(&self.input(index)?)
    }

    pub fn sizes(&mut self, index: usize) -> Traced<Vec<usize>> {
        lengths(&self.integers(index)?)
    }

    pub fn number(&mut self, index: usize) -> Traced<f64> {
        self.trace.number(&self.input(index)?)
    }

    /// The axes of the first input that the input at `index` lists.
    pub fn axes(&mut self, index: usize) -> Traced<Vec<usize>> {
        let value = self.input(0)?;
        self.integers(index)?.into_iter().map(|axis| value.axis(axis)).collect()
    }

    pub fn int(&self, name: &str, default: i64) -> i64 {
        self.node.attribute(name).map_or(default, |attribute| attribute.i)
    }

    pub fn ints(&self, name: &str) -> &'a [i64] {
        self.node.list(name).map_or(&[], |list| &list.i)
    }

    pub fn float(&self, name: &str, default: f64) -> f64 {
        self.node.attribute(name).map_or(default, |attribute| tidy(attribute.f.into()))
    }

    pub fn flag(&self, name: &str) -> bool {
        self.node.attribute(name).is_some_and(|attribute| attribute.b)
    }

    pub fn text(&self, name: &str) -> &'a str {
        self.node.attribute(name).and_then(|attribute| str::from_utf8(&attribute.s).ok()).unwrap_or_default()
    }

    pub fn has_channels_first(&self) -> bool {
        self.text("data_format").starts_with("NC")
    }

    /// Runs `work`, which takes and gives images channels first, on an image in the node's own layout.
    pub fn on_image(&mut self, image: &Value, work: &dyn Fn(&mut Trace, &Value) -> Traced) -> Traced {
        let channels = if self.has_channels_first() { 1 } else { -1 };
        let image = self.trace.move_axis(image, channels, 1)?;
        let result = work(self.trace, &image)?;
        self.trace.move_axis(&result, 1, channels)
    }

    /// Keeps all but the first for later.
    pub fn several(&mut self, outputs: Vec<Value>) -> Traced {
        let mut outputs = outputs.into_iter();
        let first = outputs.next().ok_or("has no outputs")?;
        self.more = outputs.collect();
        Ok(first)
    }

    /// The fault of an option that we lack.
    pub fn refuse<T>(&self, option: &str) -> Traced<T> {
        Err(format!("uses {} with {option}, which cannot be trained here", self.node.op).into())
    }
}
