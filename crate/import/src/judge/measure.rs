//! Runs one plan, and turns its outputs and batch-norm statistics into a cost.
//!
//! Plain loss misleads: a wrong plan that merely sharpens the logits of a briefly trained model lowers it. So the loss
//! is taken at the best temperature, and the distance of that temperature from 1 is charged separately.

use weightroom_core::Result;
use weightroom_core::dataset::Targets;
use weightroom_core::spread::Spread;
use weightroom_core::state::State;
use weightroom_graph::objective::{Loss, Objective, Outputs};
use weightroom_graph::op::Op;
use weightroom_graph::{Graph, Model, Node};

use super::Score;
use super::answers::{Answers, WORST_LOSS, mean};
use super::watch::Watched;
use crate::Forward;
use crate::plan::Plan;

/// A briefly trained model is often too unsure of itself, and seldom much too sure.
const SHARPENING_WEIGHT: f64 = 0.15;
const SOFTENING_WEIGHT: f64 = 0.6;
/// A model with more loss than this may be far too unsure, so sharpening it costs less.
const UNFINISHED_LOSS: f64 = 0.5;
const STATISTICS_WEIGHT: f64 = 0.3;
/// What writing one value costs, in multiplications.
const WRITING_EFFORT: u64 = 12;
/// What finding the best temperature costs for one output.
const SCORING_EFFORT: u64 = 200;

pub struct Trial {
    pub plan: Plan,
    pub graph: Graph,
    pub objective: Objective,
    /// Multiplications for one example.
    pub effort: u64,
    /// A row for each position of each example so far.
    outputs: Vec<f32>,
    /// Summed over the examples so far.
    moments: Vec<f64>,
    /// One for each round that it has run.
    pub outcomes: Vec<Outcome>,
}

pub struct Outcome {
    /// A logarithm, so 0.05 more is about 5% more loss.
    pub cost: f64,
    /// Of each example, at the best temperature.
    pub losses: Vec<f64>,
    /// The mean loss as the plan is, in the same units.
    pub plain_loss: f64,
    /// The mean loss of guessing, in the same units.
    pub chance: f64,
}

impl Outcome {
    pub fn loss(&self) -> f64 {
        mean(&self.losses)
    }

    /// The standard error of the difference between two costs.
    pub fn doubt(&self, other: &Self) -> f64 {
        let examples = self.losses.len() as f64;
        let [own, others] = [self, other].map(|outcome| smoothed(outcome.loss(), examples));
        let differences = self.losses.iter().zip(&other.losses).map(|(a, b)| (a / own - b / others, 1.0));
        // A few examples may hold none of the hard ones.
        Spread::of(differences).std / examples.sqrt() + 6.0 / examples
    }
}

/// Keeps a few easy examples from looking like a loss of zero.
fn smoothed(loss: f64, examples: f64) -> f64 {
    loss + 2.0 / examples
}

impl Trial {
    pub fn new(plan: Plan, graph: Graph, objective: Objective) -> Self {
        let effort = effort(&graph);
        Self { plan, graph, objective, effort, outputs: Vec::new(), moments: Vec::new(), outcomes: Vec::new() }
    }

    pub fn examples(&self) -> usize {
        self.outputs.len() / self.objective.values()
    }

    /// The largest output of each row so far. A single output chooses between two classes.
    pub fn chosen_outputs(&self) -> impl Iterator<Item = usize> {
        self.outputs.chunks(self.objective.width).map(|row| match row {
            [logit] => usize::from(*logit > 0.0),
            _ => (0..row.len()).fold(0, |best, at| if row[at] > row[best] { at } else { best }),
        })
    }

    /// Runs the next round. `targets` covers the earlier rounds too.
    pub fn extend(
        &mut self,
        batches: impl Iterator<Item = Vec<f32>>,
        targets: &Targets,
        state: &State,
        forward: &mut Forward,
    ) -> Result<()> {
        let watched = Watched::new(&self.plan.model, &self.graph);
        self.moments.resize(watched.moments(), 0.0);
        for batch in batches {
            for example in forward(&watched.model, state, &batch)?.chunks(watched.outputs + watched.moments()) {
                let (outputs, moments) = example.split_at(watched.outputs);
                add_rows(&mut self.outputs, outputs, self.objective, &self.plan.model);
                self.moments.iter_mut().zip(moments).for_each(|(sum, &moment)| *sum += f64::from(moment));
            }
        }

        let answers = Answers { objective: self.objective, outputs: &self.outputs, targets };
        let mut outcome = match self.objective.loss.outputs() {
            Outputs::Classes | Outputs::YesOrNo => of_logits(&answers),
            Outputs::Numbers => of_numbers(&answers),
        };
        let means: Vec<f64> = self.moments.iter().map(|sum| sum / self.examples() as f64).collect();
        outcome.cost += STATISTICS_WEIGHT * watched.cost(&means, state);
        if !outcome.cost.is_finite() {
            outcome.cost = WORST_LOSS;
        }
        self.outcomes.push(outcome);
        Ok(())
    }

    /// On the first `examples`.
    pub fn score(&self, examples: usize, targets: &Targets) -> Score {
        let outputs = &self.outputs[..examples * self.objective.values()];
        let answers = Answers { objective: self.objective, outputs, targets };
        Score { loss: mean(&answers.losses(self.objective.loss, 1.0)), accuracy: answers.accuracy(), examples }
    }
}

/// Adds one example's outputs, position by position and in the targets' units.
fn add_rows(rows: &mut Vec<f32>, outputs: &[f32], objective: Objective, model: &Model) {
    let Objective { positions, width, classes_first, .. } = objective;
    for position in 0..positions {
        for at in 0..width {
            let output = outputs[if classes_first { at * positions + position } else { position * width + at }];
            let (mean, std) = model.denormalize.as_ref().map_or((0.0, 1.0), |scaling| scaling.at(at));
            rows.push(output * std as f32 + mean as f32);
        }
    }
}

fn of_logits(answers: &Answers) -> Outcome {
    let losses = |log_scale: f64| answers.losses(answers.objective.loss, log_scale.exp() as f32);
    let cost = |log_scale: f64| {
        let losses = losses(log_scale);
        let loss = mean(&losses);
        let sharpening = SHARPENING_WEIGHT * (1.0 + (loss / UNFINISHED_LOSS).powi(4)).recip().max(0.2);
        let weight = if log_scale > 0.0 { sharpening } else { SOFTENING_WEIGHT };
        smoothed(loss, losses.len() as f64).ln() + weight * (log_scale.hypot(0.5) - 0.5)
    };
    let log_scale = minimise(cost, -8.0, 4.0);
    Outcome {
        cost: cost(log_scale),
        losses: losses(log_scale),
        plain_loss: mean(&losses(0.0)),
        chance: answers.chance(answers.objective.loss).max(1e-9),
    }
}

/// Squared errors, as shares of the targets' variance.
fn of_numbers(answers: &Answers) -> Outcome {
    let variance = answers.chance(Loss::Mse).max(1e-12);
    let losses: Vec<f64> = answers.losses(Loss::Mse, 1.0).into_iter().map(|loss| loss / variance).collect();
    let plain_loss = mean(&losses);
    Outcome { cost: smoothed(plain_loss, losses.len() as f64).ln(), losses, plain_loss, chance: 1.0 }
}

/// Roughly the multiplications that running and scoring one example takes.
pub fn effort(graph: &Graph) -> u64 {
    let size = |shape: &[usize]| shape.iter().map(|&length| length as u64).product::<u64>();
    let of_node = |node: &Node| {
        let shape_of = |input: usize| &graph.nodes[node.inputs[input]].shape;
        let per_value = match node.op {
            Op::Dense | Op::Convolution { .. } => size(&shape_of(1)[1..]),
            Op::MatMul => shape_of(0).last().map_or(0, |&inner| inner as u64),
            Op::Recurrence(cell) => (cell.kind.gates() * cell.units) as u64,
            _ => 0,
        };
        size(&node.shape) * (per_value + WRITING_EFFORT)
    };
    let running: u64 = graph.nodes.iter().skip(1).filter(|node| node.per_example).map(of_node).sum();
    1 + running + SCORING_EFFORT * size(graph.output_shape())
}

/// Golden-section search.
fn minimise(function: impl Fn(f64) -> f64, mut low: f64, mut high: f64) -> f64 {
    const SHARE: f64 = 0.381_966;
    let mut best = low + (high - low) * (1.0 - SHARE);
    let mut least = function(best);
    while high - low > 0.1 {
        let next = if best - low > high - best { best - (best - low) * SHARE } else { best + (high - best) * SHARE };
        let value = function(next);
        let mut worse = next;
        if value < least {
            worse = best;
            best = next;
            least = value;
        }
        if worse < best {
            low = worse;
        } else {
            high = worse;
        }
    }
    best
}
