//! Writes small ONNX graphs.

use weightroom_core::state::{Description, DescriptionKind, Source, SourceVariable};
use weightroom_import::{Choices, Described, describe};

/// A length that the graph leaves open.
pub const OPEN: i64 = -1;

fn varint(mut number: u64) -> Vec<u8> {
    let mut bytes = Vec::new();
    while number > 127 {
        bytes.push(number as u8 | 128);
        number >>= 7;
    }
    bytes.push(number as u8);
    bytes
}

fn integer(field: u64, number: i64) -> Vec<u8> {
    [varint(field << 3), varint(number as u64)].concat()
}

fn integers(field: u64, numbers: &[i64]) -> Vec<u8> {
    numbers.iter().flat_map(|&number| integer(field, number)).collect()
}

pub fn bytes(field: u64, content: impl AsRef<[u8]>) -> Vec<u8> {
    [&varint(field << 3 | 2), &varint(content.as_ref().len() as u64), content.as_ref()].concat()
}

/// An attribute, whose one number serves both as `i` and as `ints`.
pub fn attribute(name: &str, numbers: &[i64]) -> Vec<u8> {
    bytes(5, [bytes(1, name), integers(3, &numbers[..numbers.len().min(1)]), integers(8, numbers)].concat())
}

#[derive(Clone, Default)]
pub struct Graph {
    fields: Vec<u8>,
    variables: Vec<SourceVariable>,
    tensors: usize,
}

impl Graph {
    /// With an input of floats called `x`.
    pub fn new(shape: &[i64]) -> Self {
        let mut graph = Self::default();
        graph.input("x", shape);
        graph
    }

    fn value_info(&mut self, field: u64, name: &str, shape: &[i64]) {
        let dimension = |&length: &i64| bytes(1, if length == OPEN { bytes(2, "open") } else { integer(1, length) });
        let tensor_type = [integer(1, 1), bytes(2, Vec::from_iter(shape.iter().flat_map(dimension)))].concat();
        self.fields.extend(bytes(field, [bytes(1, name), bytes(2, bytes(1, tensor_type))].concat()));
    }

    pub fn input(&mut self, name: &str, shape: &[i64]) {
        self.value_info(11, name, shape);
    }

    pub fn note_shape(&mut self, name: &str, shape: &[i64]) {
        self.value_info(13, name, shape);
    }

    pub fn output(&mut self, name: &str) -> &mut Self {
        self.fields.extend(bytes(12, bytes(1, name)));
        self
    }

    fn new_name(&mut self, stem: &str) -> String {
        self.tensors += 1;
        format!("{stem}{}", self.tensors)
    }

    /// A node that gives `input` another name.
    pub fn copy(&mut self, input: &str, name: &str) {
        self.fields.extend(bytes(1, [bytes(1, input), bytes(2, name), bytes(4, "Identity")].concat()));
    }

    /// The name of its output, which starts with the operator's.
    pub fn node(&mut self, operator: &str, inputs: &[&str], attributes: &[Vec<u8>]) -> String {
        let name = self.new_name(operator);
        let inputs = inputs.iter().flat_map(|input| bytes(1, input)).collect();
        self.fields.extend(bytes(1, [inputs, bytes(2, &name), bytes(4, operator), attributes.concat()].concat()));
        name
    }

    pub fn whole_numbers(&mut self, shape: &[i64], numbers: &[i64]) -> String {
        let name = self.new_name("numbers");
        self.fields
            .extend(bytes(5, [integers(1, shape), integer(2, 7), integers(7, numbers), bytes(8, &name)].concat()));
        name
    }

    pub fn list(&mut self, numbers: &[i64]) -> String {
        self.whole_numbers(&[numbers.len() as i64], numbers)
    }

    /// An initializer of floats, whose values are among the source's variables.
    pub fn stored(&mut self, name: &str, shape: &[i64], value_at: impl Fn(usize) -> f32) -> String {
        self.fields.extend(bytes(5, [integers(1, shape), integer(2, 1), bytes(8, name)].concat()));
        let shape: Vec<usize> = shape.iter().map(|&length| length as usize).collect();
        let values = (0..shape.iter().product()).map(value_at).collect();
        self.variables.push(SourceVariable { name: name.into(), shape, values, ..SourceVariable::default() });
        name.into()
    }

    pub fn weight(&mut self, name: &str, shape: &[i64]) -> String {
        self.stored(name, shape, |at| (at as f32 + 0.5).sin())
    }

    pub fn source(&self) -> Source {
        let model = [bytes(7, &self.fields), bytes(8, integer(2, 18))].concat();
        let description = Description { kind: DescriptionKind::Onnx, name: "model.onnx".into(), bytes: model };
        Source { variables: self.variables.clone(), descriptions: vec![description], ..Source::default() }
    }

    pub fn describe(&self) -> Described {
        describe(&self.source(), &Choices::default()).unwrap().unwrap()
    }
}
