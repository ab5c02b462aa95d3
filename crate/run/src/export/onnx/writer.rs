//! Adds nodes and constants to an ONNX graph, and names their results.

use weightroom_graph::function::{Arithmetic, Function};

use super::proto::{Attribute, BOOL, FLOAT, INT64, Node, Tensor, signed};

#[derive(Default)]
pub struct Writer {
    pub nodes: Vec<Node>,
    pub initializers: Vec<Tensor>,
    names: usize,
}

impl Writer {
    /// No variable has such a name, since theirs end in a word.
    pub fn new_name(&mut self, stem: &str) -> String {
        self.names += 1;
        format!("{stem}#{}", self.names)
    }

    pub fn node_to(&mut self, op: &str, inputs: &[&str], attribute: Vec<Attribute>, outputs: &[&str]) {
        let [input, output] = [inputs, outputs].map(|names| names.iter().map(|&name| name.into()).collect());
        self.nodes.push(Node { input, output, op_type: op.into(), attribute });
    }

    pub fn node(&mut self, op: &str, inputs: &[&str], attributes: Vec<Attribute>) -> String {
        let name = self.new_name(op);
        self.node_to(op, inputs, attributes, &[&name]);
        name
    }

    pub fn plain(&mut self, op: &str, inputs: &[&str]) -> String {
        self.node(op, inputs, Vec::new())
    }

    pub fn named_floats(&mut self, name: String, shape: &[usize], values: &[f32]) -> String {
        let raw_data = bytemuck::cast_slice(values).to_vec();
        self.initializers.push(Tensor { dims: signed(shape), data_type: FLOAT, name: name.clone(), raw_data });
        name
    }

    pub fn floats(&mut self, shape: &[usize], values: &[f32]) -> String {
        let name = self.new_name("constant");
        self.named_floats(name, shape, values)
    }

    pub fn scalar(&mut self, value: f32) -> String {
        self.floats(&[], &[value])
    }

    pub fn integers(&mut self, values: &[i64]) -> String {
        let (name, raw_data) = (self.new_name("constant"), bytemuck::cast_slice(values).to_vec());
        self.initializers.push(Tensor {
            dims: vec![values.len() as i64],
            data_type: INT64,
            name: name.clone(),
            raw_data,
        });
        name
    }

    /// An operator of a value and a number.
    pub fn with_scalar(&mut self, op: &str, value: &str, scalar: f32) -> String {
        let scalar = self.scalar(scalar);
        self.plain(op, &[value, &scalar])
    }

    /// An operator whose second input is a list of integers.
    pub fn with_integers(&mut self, op: &str, value: &str, integers: &[i64]) -> String {
        let integers = self.integers(integers);
        self.plain(op, &[value, &integers])
    }

    pub fn cast(&mut self, value: &str, to: i32) -> String {
        self.node("Cast", &[value], vec![Attribute::int("to", to.into())])
    }

    pub fn transpose(&mut self, value: &str, order: &[usize]) -> String {
        self.node("Transpose", &[value], vec![Attribute::ints("perm", order)])
    }

    pub fn slice(&mut self, value: &str, axis: usize, range: std::ops::Range<usize>) -> String {
        let [start, end, axis] = [range.start, range.end, axis].map(|number| self.integers(&[number as i64]));
        self.plain("Slice", &[value, &start, &end, &axis])
    }

    /// `then` where `condition` is not zero.
    pub fn choose(&mut self, condition: &str, then: &str, otherwise: &str) -> String {
        let condition = self.cast(condition, BOOL);
        self.plain("Where", &[&condition, then, otherwise])
    }

    pub fn map(&mut self, function: Function, x: &str) -> String {
        let float = Attribute::float;
        match function {
            Function::Relu => self.plain("Relu", &[x]),
            Function::Tanh => self.plain("Tanh", &[x]),
            Function::Sigmoid => self.plain("Sigmoid", &[x]),
            Function::Gelu => self.plain("Gelu", &[x]),
            Function::GeluTanh => self.node("Gelu", &[x], vec![Attribute::text("approximate", "tanh")]),
            Function::Silu => {
                let gate = self.plain("Sigmoid", &[x]);
                self.plain("Mul", &[x, &gate])
            }
            Function::Softplus => self.plain("Softplus", &[x]),
            Function::LeakyRelu { slope } => self.node("LeakyRelu", &[x], vec![float("alpha", slope)]),
            Function::Elu { alpha, scale: 1.0 } => self.node("Elu", &[x], vec![float("alpha", alpha)]),
            Function::Elu { alpha, scale } => {
                self.node("Selu", &[x], vec![float("alpha", alpha), float("gamma", scale)])
            }
            Function::HardSigmoid { slope, offset } => {
                self.node("HardSigmoid", &[x], vec![float("alpha", slope), float("beta", offset)])
            }
            Function::Clip { min, max } => {
                let [min, max] = [min, max].map(|bound| self.scalar(bound));
                self.plain("Clip", &[x, &min, &max])
            }
            Function::Affine { factor, offset } => {
                let scaled = self.with_scalar("Mul", x, factor);
                if offset == 0.0 { scaled } else { self.with_scalar("Add", &scaled, offset) }
            }
            Function::Power { exponent } => self.with_scalar("Pow", x, exponent),
            Function::Exp => self.plain("Exp", &[x]),
            Function::Log => self.plain("Log", &[x]),
            Function::Abs => self.plain("Abs", &[x]),
            Function::Erf => self.plain("Erf", &[x]),
            Function::Sin => self.plain("Sin", &[x]),
            Function::Cos => self.plain("Cos", &[x]),
            Function::Floor => self.plain("Floor", &[x]),
            Function::Detach => x.into(),
        }
    }

    pub fn zip(&mut self, arithmetic: Arithmetic, left: &str, right: &str) -> String {
        let op = match arithmetic {
            Arithmetic::Add => "Add",
            Arithmetic::Subtract => "Sub",
            Arithmetic::Multiply => "Mul",
            Arithmetic::Divide => "Div",
            Arithmetic::Maximum => "Max",
            Arithmetic::Minimum => "Min",
            Arithmetic::Prelu => "PRelu",
            Arithmetic::Equal | Arithmetic::Greater => {
                let holds =
                    self.plain(if arithmetic == Arithmetic::Equal { "Equal" } else { "Greater" }, &[left, right]);
                return self.cast(&holds, FLOAT);
            }
            Arithmetic::Mask => {
                let zero = self.scalar(0.0);
                return self.choose(right, left, &zero);
            }
        };
        self.plain(op, &[left, right])
    }
}
