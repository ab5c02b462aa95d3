//! What a .meta graph says about how it was trained: which variables learn, under which names, and by which rule.

use std::collections::{BTreeMap, BTreeSet};

use prost::Message;
use weightroom_core::optimizer::{Optimizer, OptimizerName};

use super::graph::{Graph, Node, Port};
use super::proto::{CollectionEntry, Variable};
use crate::trace::{Learning, tidy};

/// How many of an optimizer's inputs, and of theirs, are searched for a clip.
const MAX_STEPS: usize = 64;

/// A variable that follows a statistic of each batch.
#[derive(Clone, Copy)]
pub struct Average {
    pub variable: Port,
    /// The share of it that each batch replaces.
    pub rate: Option<f64>,
}

#[derive(Default)]
pub struct Training<'a> {
    /// The names of the variables that may learn. `None` if the file does not list them.
    trainable: Option<BTreeSet<String>>,
    /// The variables that something other than an initializer writes to.
    updated: BTreeSet<usize>,
    /// What the saver calls each variable.
    saved_names: BTreeMap<usize, &'a str>,
    /// By the statistic that it follows.
    averages: BTreeMap<Port, Average>,
    /// The first node that applies a gradient.
    step: Option<usize>,
    has_penalties: bool,
}

impl<'a> Training<'a> {
    pub fn new(graph: &Graph<'a>, collections: &[CollectionEntry]) -> Self {
        let collection = |name: &str| collections.iter().find(|entry| entry.key == name).map(|entry| &entry.value);
        let trainable = collection("trainable_variables").map(|listed| {
            let defined = listed.bytes_list.value.iter().filter_map(|bytes| Variable::decode(&bytes[..]).ok());
            let named = listed.node_list.value.iter().map(|name| String::from_utf8_lossy(name).into_owned());
            let mut names = BTreeSet::new();
            names.extend(defined.map(|variable| variable.variable_name).chain(named));
            names
        });
        let mut training =
            Self { trainable, has_penalties: collection("regularization_losses").is_some(), ..Self::default() };
        for (position, node) in graph.nodes.iter().enumerate() {
            let is_update = ["Apply", "Scatter", "AssignSub", "AssignAdd"].iter().any(|word| node.op.contains(word));
            training.updated.extend(node.inputs.first().filter(|_| is_update).map(|variable| variable.node));
            if node.op.contains("Apply") {
                training.step.get_or_insert(position);
            }
            training.has_penalties |=
                node.op == "L2Loss" && !node.inputs.iter().any(|&input| graph.at(input).uses_examples);
            training.note_saved_names(graph, node);
            training.note_average(graph, node);
        }
        training
    }

    fn note_saved_names(&mut self, graph: &Graph<'a>, node: &Node) -> Option<()> {
        let ([_, names, _], variables) =
            node.inputs.split_first_chunk().filter(|_| matches!(node.op, "SaveV2" | "SaveSlices"))?;
        let names = &graph.at(*names).attribute("value")?.tensor.as_ref()?.string_val;
        for (variable, name) in variables.iter().zip(names) {
            if let Some(name) = str::from_utf8(name).ok().filter(|name| graph.stored.contains_key(name)) {
                self.saved_names.entry(variable.node).or_insert(name);
            }
        }
        Some(())
    }

    /// `variable -= (variable - statistic) * rate`
    fn note_average(&mut self, graph: &Graph, node: &Node) -> Option<()> {
        let &[variable, change] = &node.inputs[..] else { return None };
        let [difference, rate] = graph.inputs_of(change, &["Mul"]).filter(|_| node.op.starts_with("AssignSub"))?;
        let [_, statistic] = graph.inputs_of(difference, &["Sub"]).filter(|[own, _]| *own == variable)?;
        self.averages.entry(unshaped(graph, statistic)).or_insert(Average { variable, rate: graph.at(rate).number });
        Some(())
    }

    pub fn average_of(&self, graph: &Graph, statistic: Port) -> Option<Average> {
        self.averages.get(&unshaped(graph, statistic)).copied()
    }

    /// Whether the graph has an optimizer.
    pub fn has_step(&self) -> bool {
        self.step.is_some()
    }

    /// The position in the source's variables of the graph's variable at `node`.
    pub fn position(&self, graph: &Graph, node: usize) -> Option<usize> {
        graph.stored.get(self.saved_names.get(&node).copied().unwrap_or(&graph.nodes[node].name)).copied()
    }

    pub fn learning(&self, graph: &Graph, node: usize) -> Learning {
        let is_listed =
            self.trainable.as_ref().is_none_or(|names| names.contains(&format!("{}:0", graph.nodes[node].name)));
        if is_listed && (self.step.is_none() || self.updated.contains(&node)) {
            Learning::Learns
        } else {
            Learning::Fixed
        }
    }

    pub fn optimizer(&self, graph: &Graph, warnings: &mut Vec<String>) -> Option<Optimizer> {
        if self.has_penalties {
            warnings.push(
                "The graph's loss penalises large weights, which is left out. Set a weight decay instead.".into(),
            );
        }
        let step = &graph.nodes[self.step?];
        let setting = |input: usize| graph.at(*step.inputs.get(input)?).number.map(tidy);
        let rule = step.op.split("Apply").nth(1).unwrap_or_default();
        // A sparse update takes the positions of its rows after the gradient.
        let after_gradient = usize::from(step.op.contains("Sparse"));
        let (name, rate, usual_rate) = match rule {
            "GradientDescent" => (OptimizerName::Sgd, 1, 0.01),
            "Momentum" | "KerasMomentum" => (OptimizerName::Sgd, 2, 0.01),
            "Adam" => (OptimizerName::Adam, 5, 0.001),
            "RMSProp" => (OptimizerName::Rmsprop, 3, 0.001),
            _ => {
                warnings.push(format!(
                    "The graph trains with {rule}, which is not available here. Choose another optimizer."
                ));
                return None;
            }
        };
        let mut optimizer = Optimizer::new(name, setting(rate).unwrap_or(usual_rate));
        match rule {
            "Momentum" | "KerasMomentum" => {
                optimizer.momentum = setting(4 + after_gradient);
                optimizer.nesterov = step.attribute("use_nesterov").is_some_and(|nesterov| nesterov.b).then_some(true);
            }
            "Adam" => {
                optimizer.betas = setting(6).zip(setting(7)).map(Into::into);
                optimizer.epsilon = setting(8);
            }
            "RMSProp" => {
                optimizer.alpha = setting(4);
                optimizer.momentum = setting(5).filter(|&momentum| momentum != 0.0);
                optimizer.epsilon = setting(6);
                optimizer.epsilon_under_root = Some(true);
            }
            _ => {}
        }
        if setting(rate).is_none() {
            warnings.push(format!("The graph's learning rate is fed or follows a schedule, so {usual_rate} stands in for it. Set your own."));
        }
        if is_clipped(graph, step) {
            warnings.push("The graph clips its gradients, which is left out. Set the clipping yourself.".into());
        }
        Some(optimizer)
    }
}

fn unshaped(graph: &Graph, mut port: Port) -> Port {
    while let ("Squeeze" | "Reshape" | "Cast", [before, ..]) = (graph.at(port).op, &graph.at(port).inputs[..]) {
        port = *before;
    }
    port
}

fn is_clipped(graph: &Graph, step: &Node) -> bool {
    let inputs = step.inputs.iter().take(MAX_STEPS).map(|&input| graph.at(input));
    inputs.filter(|input| !input.is_gradient()).any(|input| input.uses_examples && input.name.contains("clip_by_"))
}
