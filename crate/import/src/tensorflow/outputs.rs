//! Finds what a graph's model gives: what its loss is given, or else what nothing reads.

use weightroom_graph::objective::Loss;

use super::graph::{Graph, Node, Port};

const FUSED_CROSS_ENTROPY: [&str; 2] = ["SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"];
/// They turn a model's output into an answer, and have no gradient.
const DECIDING: [&str; 5] = ["ArgMax", "TopKV2", "Round", "Cast", "Greater"];
/// How far a loss is followed, in either direction.
const MAX_STEPS: usize = 12;
const MAX_OUTPUTS: usize = 100;

pub struct Output {
    pub port: Port,
    /// With the node where the output meets the labels.
    pub loss: Option<(Loss, usize)>,
}

impl Graph<'_> {
    /// The one that was trained comes first.
    pub fn outputs(&self) -> Vec<Output> {
        let forward =
            || (0..self.nodes.len()).filter(|&node| is_model(&self.nodes[node]) && !self.nodes[node].is_gradient());
        let mut outputs: Vec<Output> =
            forward().filter_map(|node| self.given_to_loss(node)).take(MAX_OUTPUTS).collect();
        let (trained, others) =
            outputs.into_iter().partition(|output| output.loss.is_some_and(|(_, node)| self.has_gradient(node)));
        outputs = trained;
        outputs.extend::<Vec<Output>>(others);
        if outputs.is_empty() {
            let is_last = |&node: &usize| self.nodes[node].readers.is_empty() && !is_side_effect(&self.nodes[node]);
            let last = forward().rev().filter(is_last).take(MAX_OUTPUTS);
            outputs
                .extend(last.map(|node| Output { port: self.before(Port { node, output: 0 }, &DECIDING), loss: None }));
        }
        let mut seen = Vec::new();
        outputs.retain(|output| {
            seen.push(output.port);
            !seen[..seen.len() - 1].contains(&output.port)
        });
        outputs
    }

    fn has_gradient(&self, node: usize) -> bool {
        let scope = format!("/{}_grad/", self.nodes[node].name);
        self.nodes.iter().any(|other| other.name.contains(&scope))
    }

    /// Steps back through any of `ops`.
    fn before(&self, mut port: Port, ops: &[&str]) -> Port {
        for _ in 0..MAX_STEPS {
            let node = self.at(port);
            match node.inputs.iter().find(|&&input| is_model(self.at(input))) {
                Some(&input)
                    if ops.contains(&node.op)
                        && node.inputs.iter().filter(|&&it| is_model(self.at(it))).count() == 1 =>
                {
                    port = input
                }
                _ => break,
            }
        }
        port
    }

    fn is_read_by(&self, node: usize, ops: &[&str]) -> Option<usize> {
        let is_wanted = |&reader: &usize| ops.contains(&self.nodes[reader].op) && !self.nodes[reader].is_gradient();
        self.nodes[node].readers.iter().copied().take(100).find(is_wanted)
    }

    /// If `node` is where a loss starts: one of its operands comes from the model, and the other only from the data.
    fn given_to_loss(&self, node: usize) -> Option<Output> {
        let Node { op, inputs, name, .. } = &self.nodes[node];
        let &[first, second] = &inputs[..] else { return None };
        let (given, labels) = if is_model(self.at(first)) { (first, second) } else { (second, first) };
        let found = |port: Port, loss: Loss| Some(Output { port, loss: Some((loss, node)) });
        if FUSED_CROSS_ENTROPY.contains(op) && given == first {
            // The function around the operator makes rows of the logits.
            let scope = name.rsplit_once('/').map_or(&name[..], |(scope, _)| scope);
            let is_flattened = self.at(given).name.strip_prefix(scope).is_some_and(|rest| rest.starts_with("/Reshape"));
            return found(if is_flattened { *self.at(given).inputs.first()? } else { given }, Loss::CrossEntropy);
        }
        if !self.at(labels).uses_examples || self.at(labels).uses_weights {
            return None;
        }
        match *op {
            "SquaredDifference" => found(given, Loss::Mse),
            "Sub" if self.is_read_by(node, &["Square", "Pow", "L2Loss"]).is_some() => found(given, Loss::Mse),
            "Sub" => {
                let size = self.is_read_by(node, &["Abs"])?;
                found(
                    given,
                    if self.is_read_by(size, &["Minimum", "LessEqual", "Less"]).is_some() {
                        Loss::Huber
                    } else {
                        Loss::Mae
                    },
                )
            }
            // `sigmoid_cross_entropy_with_logits` takes logits times labels from the positive logits.
            "Mul"
                if self.is_read_by(given.node, &["GreaterEqual"]).is_some()
                    && self.is_read_by(node, &["Sub"]).is_some() =>
            {
                found(given, Loss::BinaryCrossEntropy)
            }
            "Mul" if self.at(given).op == "LogSoftmax" => found(given, Loss::CrossEntropy),
            "Mul" => {
                let [steadied] = self.inputs_of(given, &["Log"])?;
                let chances = self.before(steadied, &["Add", "AddV2", "Maximum", "Minimum", "ClipByValue"]);
                match self.at(chances).op {
                    "Softmax" => found(chances, Loss::CrossEntropy),
                    "Sigmoid" => found(chances, Loss::BinaryCrossEntropy),
                    _ => None,
                }
            }
            _ => None,
        }
    }

    /// Whether the loss that starts at `node` adds up over the examples where ours takes the mean.
    pub fn is_summed(&self, mut node: usize) -> bool {
        let mut has_sum = false;
        for _ in 0..MAX_STEPS {
            match self.nodes[node].op {
                "Mean" | "RealDiv" | "Div" | "DivNoNan" => return false,
                "Sum" | "L2Loss" => has_sum = true,
                _ => {}
            }
            let goes_on = |&&reader: &&usize| is_model(&self.nodes[reader]) && !self.nodes[reader].is_gradient();
            let Some(&reader) = self.nodes[node].readers.iter().find(goes_on) else { break };
            node = reader;
        }
        has_sum
    }
}

fn is_model(node: &Node) -> bool {
    node.uses_examples && node.uses_weights
}

fn is_side_effect(node: &Node) -> bool {
    ["Summary", "Assign", "Apply", "Assert"].iter().any(|word| node.op.contains(word))
}
