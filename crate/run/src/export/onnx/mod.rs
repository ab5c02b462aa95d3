//! Writes a graph as ONNX, with the scaling of its inputs and outputs inside.

mod proto;
mod recurrence;
pub mod source_graph;
mod writer;

use prost::Message;
use serde_json::json;
use weightroom_core::dataset::feature_axis;
use weightroom_core::model::Normalize;
use weightroom_core::state::State;
use weightroom_core::{Error, Result};
use weightroom_graph::objective::{Ending, Outputs};
use weightroom_graph::op::{Op, Pooling, Reduction};
use weightroom_graph::resampling::Resampling;
use weightroom_graph::window::Window;
use weightroom_graph::{Graph, Model, NodeId, Part};

use super::Ports;
use super::snippets::{Element, Signature};
use crate::{Run, Saved};
use proto::{Attribute, Entry, FLOAT, INT64, OperatorSet, ValueInfo, signed};
use writer::Writer;

/// The first with Gelu.
const OPSET: i64 = 20;
const IR_VERSION: i64 = 9;
const INPUT: &str = "input";
const OUTPUT: &str = "output";

#[derive(Clone, Default)]
struct Value {
    name: String,
    /// Whether it has a leading batch axis.
    batched: bool,
}

struct Translation<'a> {
    graph: &'a Graph,
    state: &'a State,
    to: Writer,
    /// By node.
    values: Vec<Value>,
}

pub fn write(Saved { model, run, state }: &Saved, graph: &Graph, ports: &Ports) -> Result<Vec<u8>> {
    let mut translation = Translation { graph, state, to: Writer::default(), values: Vec::new() };
    let input = translation.input(model, ports);
    translation.values.push(Value { name: input, batched: true });
    for (id, is_needed) in graph.needed_for(&[graph.output()]).into_iter().enumerate().skip(1) {
        let value = if is_needed { translation.node(id)? } else { Value::default() };
        translation.values.push(value);
    }
    let output = translation.outputs(model, ports);

    let Writer { nodes, initializers, .. } = translation.to;
    let input = ValueInfo::batch(INPUT, if ports.takes_tokens { INT64 } else { FLOAT }, &ports.input);
    let file = proto::Model {
        ir_version: IR_VERSION,
        producer_name: "Weightroom".into(),
        graph: proto::Graph {
            node: nodes,
            name: "model".into(),
            initializer: initializers,
            input: vec![input],
            output,
        },
        opset_import: vec![OperatorSet { version: OPSET }],
        metadata_props: metadata(run, ports),
    };
    Ok(file.encode_to_vec())
}

/// Of what [`write`] gives.
pub fn signature(ports: &Ports) -> Signature {
    Signature {
        input: INPUT.into(),
        element: if ports.takes_tokens { Element::Int64 } else { Element::Float32 },
        shape: [&[1], &ports.input[..]].concat(),
        output: OUTPUT.into(),
    }
}

/// What is known of the names of the outputs and inputs, and of how pictures are prepared.
pub fn metadata(run: &Run, ports: &Ports) -> Vec<Entry> {
    let picture = run.data.schema.as_ref().and_then(|schema| schema.picture).or(run.data.expected.picture);
    let all = [("classes", json!(ports.outputs)), ("features", json!(ports.features)), ("picture", json!(picture))];
    let known = all.into_iter().filter(|(_, value)| !value.is_null() && *value != json!([]));
    known.map(|(key, value)| Entry { key: key.into(), value: value.to_string() }).collect()
}

fn sliding(window: &Window) -> Vec<Attribute> {
    vec![
        Attribute::ints("kernel_shape", &window.size),
        Attribute::ints("strides", &window.stride),
        Attribute::ints("dilations", &window.dilation),
        Attribute::ints("pads", &[window.before, window.after].concat()),
    ]
}

impl Translation<'_> {
    fn input(&mut self, model: &Model, ports: &Ports) -> String {
        let shape = self.graph.input_shape();
        let mut value = if ports.takes_tokens { self.to.cast(INPUT, FLOAT) } else { INPUT.into() };
        if model.channels_last == Some(true) && shape.len() == 3 {
            value = self.to.transpose(&value, &[0, 3, 1, 2]);
        }
        let Some(normalize) = &model.normalize else { return value };
        let [mean, std] = self.scaling(normalize, shape);
        let centred = self.to.plain("Sub", &[&value, &mean]);
        self.to.plain("Div", &[&centred, &std])
    }

    fn outputs(&mut self, model: &Model, ports: &Ports) -> Vec<ValueInfo> {
        let shape = self.graph.output_shape();
        let mut value = self.batched(self.graph.output());
        if let Some(denormalize) = &model.denormalize {
            let [mean, std] = self.scaling(denormalize, shape);
            let stretched = self.to.plain("Mul", &[&value, &std]);
            value = self.to.plain("Add", &[&stretched, &mean]);
        }
        let ending = match model.ending {
            None => "Identity",
            Some(Ending::Softmax) => "Softmax",
            Some(Ending::LogSoftmax) => "LogSoftmax",
            Some(Ending::Sigmoid) => "Sigmoid",
        };
        let mut endings = vec![(OUTPUT, ending)];
        if ports.adds_probabilities {
            endings.push(("probabilities", if ports.answers == Outputs::Classes { "Softmax" } else { "Sigmoid" }));
        }
        let finish = |(name, op): (&str, &str)| {
            self.to.node_to(op, &[&value], Vec::new(), &[name]);
            ValueInfo::batch(name, FLOAT, shape)
        };
        endings.into_iter().map(finish).collect()
    }

    /// The means and the deviations, shaped to meet values of `shape`.
    fn scaling(&mut self, Normalize { mean, std }: &Normalize, shape: &[usize]) -> [String; 2] {
        [mean, std].map(|numbers| {
            let mut spread = vec![1; shape.len().saturating_sub(feature_axis(shape)).max(1)];
            spread[0] = numbers.len();
            self.to.floats(&spread, &Vec::from_iter(numbers.iter().map(|&number| number as f32)))
        })
    }

    /// The node's value, repeated for each example if the batch shares it.
    fn batched(&mut self, id: NodeId) -> String {
        let Value { name, batched } = self.values[id].clone();
        if batched {
            return name;
        }
        let examples = self.to.node("Shape", &[INPUT], vec![Attribute::int("end", 1)]);
        let ones = self.to.integers(&vec![1; self.graph.nodes[id].shape.len()]);
        let shape = self.to.node("Concat", &[&examples, &ones], vec![Attribute::int("axis", 0)]);
        self.to.plain("Expand", &[&name, &shape])
    }

    fn node(&mut self, id: NodeId) -> Result<Value> {
        let node = &self.graph.nodes[id];
        let inputs: Vec<Value> = node.inputs.iter().map(|&input| self.values[input].clone()).collect();
        let names: Vec<&str> = inputs.iter().map(|input| input.name.as_str()).collect();
        let needs_batch =
            matches!(node.op, Op::Convolution { .. } | Op::Pool { .. } | Op::BatchNorm(_) | Op::Recurrence(_));
        let batched = needs_batch || inputs.iter().any(|input| input.batched);
        // What to add to an axis of one example.
        let offset = usize::from(batched);

        let name = match &node.op {
            Op::Input => unreachable!("only the first node is the input"),
            // Nothing reads the count, and ONNX Runtime warns of an initializer that is not used.
            Op::Variable(variable) if self.graph.variables[*variable].part == Part::NumBatchesTracked => String::new(),
            Op::Variable(variable) => {
                let name = &self.graph.variables[*variable].name;
                self.to.named_floats(name.clone(), &node.shape, &self.state[name].value.values)
            }
            Op::Constant(values) => self.to.floats(&node.shape, values),
            Op::Dense if node.shape.len() + offset == 2 => {
                self.to.node("Gemm", &names, vec![Attribute::int("transB", 1)])
            }
            Op::Dense => {
                let weight = self.to.transpose(names[1], &[1, 0]);
                let product = self.to.plain("MatMul", &[names[0], &weight]);
                names.get(2).map_or(product.clone(), |bias| self.to.plain("Add", &[&product, bias]))
            }
            Op::Convolution { window, groups } => {
                let image = self.batched(node.inputs[0]);
                let mut attributes = sliding(window);
                attributes.push(Attribute::int("group", *groups as i64));
                self.to.node("Conv", &[&[image.as_str()], &names[1..]].concat(), attributes)
            }
            Op::Pool { window, pooling } => self.pool(node.inputs[0], window, *pooling),
            Op::BatchNorm(options) => {
                let mut order: Vec<usize> = (0..=node.shape.len()).collect();
                order.swap(1, options.axis + 1);
                let swapped = |to: &mut Writer, value: String| {
                    if options.axis == 0 { value } else { to.transpose(&value, &order) }
                };
                let input = self.batched(node.inputs[0]);
                let input = swapped(&mut self.to, input);
                let epsilon = vec![Attribute::float("epsilon", options.epsilon)];
                let normalized =
                    self.to.node("BatchNormalization", &[&[input.as_str()], &names[1..5]].concat(), epsilon);
                swapped(&mut self.to, normalized)
            }
            Op::Standardize { epsilon, centred } => self.standardize(names[0], *epsilon, *centred),
            Op::Softmax { log } => self.to.plain(if *log { "LogSoftmax" } else { "Softmax" }, &names),
            Op::Map(function) => self.to.map(*function, names[0]),
            Op::Zip(arithmetic) => self.to.zip(*arithmetic, names[0], names[1]),
            Op::MatMul => self.to.plain("MatMul", &names),
            Op::Reduce { axes, .. } if axes.is_empty() => names[0].into(),
            Op::Reduce { axes, reduction } => {
                let op = match reduction {
                    Reduction::Sum => "ReduceSum",
                    Reduction::Mean => "ReduceMean",
                    Reduction::Max => "ReduceMax",
                };
                self.to.with_integers(op, names[0], &Vec::from_iter(axes.iter().map(|axis| (axis + offset) as i64)))
            }
            Op::Reshape => {
                self.to.with_integers("Reshape", names[0], &[vec![-1; offset], signed(&node.shape)].concat())
            }
            Op::Permute(order) => {
                let order: Vec<usize> = (0..offset).chain(order.iter().map(|axis| axis + offset)).collect();
                self.to.transpose(names[0], &order)
            }
            Op::Resample { axis, resampling } => {
                self.resample(names[0], axis + offset, node.shape.len() - axis, resampling)
            }
            Op::Concat { axis } => {
                let parts =
                    [0, 1].map(|side| if batched { self.batched(node.inputs[side]) } else { names[side].into() });
                self.to.node("Concat", &[&parts[0], &parts[1]], vec![Attribute::int("axis", (axis + offset) as i64)])
            }
            Op::Embedding { .. } => {
                let ids = self.to.cast(names[0], INT64);
                self.to.plain("Gather", &[names[1], &ids])
            }
            Op::Dropout { .. } => names[0].into(),
            Op::Recurrence(cell) => {
                let [projected, initial, mask] = [0, 3, 4].map(|input| self.batched(node.inputs[input]));
                recurrence::scan(&mut self.to, cell, [&projected, names[1], names[2], &initial, &mask])
            }
            Op::Unknown(operator) => {
                let message =
                    format!("The model needs the operator {operator}, which cannot be written. Remove that layer.");
                return Err(Error::new("unsupported-model", message));
            }
        };
        Ok(Value { name, batched })
    }

    fn pool(&mut self, input: NodeId, window: &Window, pooling: Pooling) -> String {
        let image = self.batched(input);
        let hangs_over =
            |axis: usize| window.reach(axis) > window.before[axis] + window.input[axis] + window.after[axis];
        let mut attributes = sliding(window);
        attributes.push(Attribute::int("ceil_mode", (hangs_over(0) || hangs_over(1)).into()));
        if pooling == Pooling::Max {
            return self.to.node("MaxPool", &[&image], attributes);
        }
        attributes.push(Attribute::int("count_include_pad", (pooling == Pooling::Mean).into()));
        self.to.node("AveragePool", &[&image], attributes)
    }

    fn standardize(&mut self, input: &str, epsilon: f32, centred: bool) -> String {
        let mut value = input.to_string();
        if centred {
            let mean = self.to.with_integers("ReduceMean", input, &[-1]);
            value = self.to.plain("Sub", &[input, &mean]);
        }
        let squares = self.to.plain("Mul", &[&value, &value]);
        let mean_square = self.to.with_integers("ReduceMean", &squares, &[-1]);
        let padded = self.to.with_scalar("Add", &mean_square, epsilon);
        let size = self.to.plain("Sqrt", &[&padded]);
        self.to.plain("Div", &[&value, &size])
    }

    /// As a weighted sum of gathers. `axes_left` counts the axis and those after it.
    fn resample(&mut self, input: &str, axis: usize, axes_left: usize, Resampling(positions): &Resampling) -> String {
        let mut terms = Vec::new();
        for tap in 0..positions.iter().map(Vec::len).max().unwrap_or(0).max(1) {
            let taps = || positions.iter().map(|taps| taps.get(tap));
            let sources = self.to.integers(&Vec::from_iter(taps().map(|tap| tap.map_or(0, |tap| tap.source as i64))));
            let mut term = self.to.node("Gather", &[input, &sources], vec![Attribute::int("axis", axis as i64)]);
            let weights: Vec<f32> = taps().map(|tap| tap.map_or(0.0, |tap| tap.weight)).collect();
            if weights.iter().any(|&weight| weight != 1.0) {
                let mut shape = vec![1; axes_left];
                shape[0] = weights.len();
                let weights = self.to.floats(&shape, &weights);
                term = self.to.plain("Mul", &[&term, &weights]);
            }
            terms.push(term);
        }
        terms.into_iter().reduce(|sum, term| self.to.plain("Add", &[&sum, &term])).expect("at least one term")
    }
}
