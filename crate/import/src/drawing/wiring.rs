//! A graph as bare boxes and arrows, whatever its operators do.

use std::collections::BTreeSet;

use weightroom_core::Result;
use weightroom_core::state::Source;
use weightroom_graph::layers::Unknown;
use weightroom_graph::limits::MAX_NODES;
use weightroom_graph::op::Op;
use weightroom_graph::outline::outline;
use weightroom_graph::{Graph, Initial, Kind, Layer, LayerNodes, Model, Node, Part, VariableSpec};

use super::{Drawing, DrawnLayer, no_graph};
use crate::unsupported;

/// They give only a tensor's shape, and what is computed from that is bookkeeping.
const MEASURING: [&str; 4] = ["Shape", "ShapeN", "Size", "Rank"];

#[derive(Default)]
pub struct Operation {
    pub name: String,
    pub operator: String,
    /// Positions of earlier operations.
    pub inputs: Vec<usize>,
    /// Positions in the source's variables.
    pub variables: Vec<usize>,
    /// Examples enter the model here.
    pub is_input: bool,
}

pub struct Wiring {
    /// In running order.
    pub operations: Vec<Operation>,
    /// Positions in `operations`.
    pub outputs: Vec<usize>,
}

/// An operation that examples flow through.
struct Step<'a> {
    operation: &'a Operation,
    /// Positions of earlier steps. `None` is an input of the model.
    sources: Vec<Option<usize>>,
    /// With those that reach it through operations on weights alone. Each belongs to the first step that uses it.
    variables: Vec<usize>,
}

impl Wiring {
    /// For each operation, whether an output is computed from it.
    fn needed(&self) -> Vec<bool> {
        let mut needed = vec![false; self.operations.len()];
        self.outputs.iter().for_each(|&output| needed[output] = true);
        for (at, operation) in self.operations.iter().enumerate().rev() {
            if needed[at] && !MEASURING.contains(&operation.operator.as_str()) {
                operation.inputs.iter().for_each(|&input| needed[input] = true);
            }
        }
        needed
    }

    fn steps(&self) -> Vec<Step<'_>> {
        let mut steps = Vec::new();
        // For each operation that examples reach, what a later step reads when it reads that.
        let mut flows: Vec<Option<Option<usize>>> = Vec::new();
        // The variables that no step has taken from an operation yet.
        let mut waiting: Vec<Vec<usize>> = Vec::new();
        let mut taken = BTreeSet::new();
        for (operation, is_needed) in self.operations.iter().zip(self.needed()) {
            let mut flow = operation.is_input.then_some(None);
            let mut variables = Vec::new();
            if is_needed && !operation.is_input && !MEASURING.contains(&operation.operator.as_str()) {
                let sources: Vec<Option<usize>> = operation.inputs.iter().filter_map(|&input| flows[input]).collect();
                operation.inputs.iter().for_each(|&input| variables.append(&mut waiting[input]));
                variables.extend(operation.variables.iter().filter(|&&variable| taken.insert(variable)));
                if !sources.is_empty() {
                    flow = Some(Some(steps.len()));
                    steps.push(Step { operation, sources, variables: std::mem::take(&mut variables) });
                }
            }
            flows.push(flow);
            waiting.push(variables);
        }
        steps
    }

    /// Of matrices and kernels.
    pub(super) fn count_weights(&self, source: &Source) -> usize {
        let variables = self.steps().into_iter().flat_map(|step| step.variables).map(|at| &source.variables[at]);
        variables.filter(|variable| variable.role == "weight" && variable.shape.len() > 1).count()
    }

    pub(super) fn draw(&self, source: &Source) -> Result<Drawing> {
        let steps = self.steps();
        if steps.is_empty() {
            return Err(no_graph());
        }
        if steps.len() > MAX_NODES {
            return Err(unsupported(format!("The graph has over {MAX_NODES} operations, too many to draw.")));
        }
        let mut model = Model::default();
        let mut names = BTreeSet::new();
        for (at, step) in steps.iter().enumerate() {
            let name = step.name(source);
            let name = if names.insert(name) { name.into() } else { format!("{name} ({})", at + 1) };
            let operator = step.operation.operator.clone();
            model.layers.push(Layer::named(&name, Kind::Unknown(Unknown { operator, shape: Vec::new() })));
        }
        let mut outline = outline(&model, &stand_in(&steps));
        // Nothing here is run, so no operator is worse than another.
        for ((layer, line), step) in model.layers.iter_mut().zip(&mut outline.lines).zip(&steps) {
            layer.kind = Kind::Identity;
            line.words = step.operation.operator.clone();
        }
        let basis = "Drawn operator by operator from the file's graph, without shapes.".into();
        Ok(Drawing { basis, model, outline, layers: steps.iter().map(|step| step.drawn(source)).collect() })
    }
}

impl Step<'_> {
    /// Exporters number their nodes, but mostly keep the names of the weights, which say more.
    fn name<'a>(&'a self, source: &'a Source) -> &'a str {
        let mut variables = self.variables.iter().map(|&at| &source.variables[at].name);
        let module = variables.find_map(|name| name.strip_suffix(".weight"));
        module.unwrap_or(self.operation.name.trim_start_matches('/'))
    }

    fn drawn(&self, source: &Source) -> DrawnLayer {
        let variables = || self.variables.iter().map(|&at| &source.variables[at]);
        let count = |shape: &[usize]| shape.iter().map(|&length| length as u64).fold(1, u64::saturating_mul);
        let weights = variables().filter(|variable| variable.role == "weight");
        DrawnLayer {
            output: Vec::new(),
            parameters: weights.map(|weight| count(&weight.shape)).fold(0, u64::saturating_add),
            variables: variables().map(|variable| variable.name.clone()).collect(),
        }
    }
}

/// As much of a graph as an outline looks at: what each layer reads, and whether it has variables.
fn stand_in(steps: &[Step]) -> Graph {
    let per_example = Node { op: Op::Unknown(String::new()), inputs: Vec::new(), shape: Vec::new(), per_example: true };
    let mut graph = Graph { nodes: vec![per_example], variables: Vec::new(), layers: Vec::new() };
    let any_weight = VariableSpec {
        name: String::new(),
        layer: String::new(),
        part: Part::Weight,
        shape: Vec::new(),
        initial: Initial::Constant(0.0),
    };
    graph.variables.push(any_weight);
    for step in steps {
        graph.layers.push(LayerNodes {
            sources: step.sources.clone(),
            input: Vec::new(),
            output: Vec::new(),
            result: 0,
            nodes: 0..1,
            variables: 0..usize::from(!step.variables.is_empty()),
        });
    }
    graph
}
