//! Runs one plan, and turns its logits and batch-norm statistics into a cost.
//!
//! Plain loss misleads: a wrong plan that merely sharpens the logits of a briefly trained model lowers it. So the loss
//! is taken at the best temperature, and the distance of that temperature from 1 is charged separately.

use weightroom_core::Result;
use weightroom_core::model::{BATCHNORM_EPSILON, Layer, Model};
use weightroom_core::shapes::{Part, count, infer};
use weightroom_core::spread::Spread;
use weightroom_core::state::State;

use super::Score;
use crate::Forward;
use crate::plan::{OTHER_ACTIVATIONS, Plan, Probe, is_activation};

/// Examples in one forward pass.
const BATCH: usize = 64;
/// A briefly trained model is often too unsure of itself, and seldom much too sure.
const SHARPENING_WEIGHT: f64 = 0.15;
const SOFTENING_WEIGHT: f64 = 0.6;
/// A model with more loss than this may be far too unsure, so sharpening it costs less.
const UNFINISHED_LOSS: f64 = 0.5;
const STATISTICS_WEIGHT: f64 = 0.3;
/// Running statistics differ from those of the data by about this much even in the true model.
const STATISTICS_FLOOR: f64 = 0.01;
/// Stands in for the loss of logits that are not finite.
const WORST_LOSS: f64 = 1e9;

#[derive(Default)]
pub struct Trial {
    logits: Vec<f32>,
    labels: Vec<usize>,
    /// For each batch norm and channel, the sums of the input and of its square, as shares of one example.
    sums: Vec<Vec<(f64, f64)>>,
    /// One for each round that it has run.
    pub outcomes: Vec<Outcome>,
}

pub struct Outcome {
    /// A logarithm, so 0.05 more is about 5% more loss.
    pub cost: f64,
    /// Of each example, at the best temperature.
    pub losses: Vec<f64>,
}

impl Outcome {
    pub fn loss(&self) -> f64 {
        self.losses.iter().sum::<f64>() / self.losses.len() as f64
    }

    /// The standard error of the difference between two costs.
    pub fn doubt(&self, other: &Self) -> f64 {
        let examples = self.losses.len() as f64;
        let (own, others) = (smoothed(self.loss(), examples), smoothed(other.loss(), examples));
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
    pub fn examples(&self) -> usize {
        self.labels.len()
    }

    /// Runs the next round. `labels` covers the earlier rounds too.
    pub fn extend(
        &mut self,
        plan: &Plan,
        state: &State,
        inputs: &[f32],
        labels: Vec<usize>,
        forward: &mut Forward,
    ) -> Result<()> {
        let width = inputs.len() / (labels.len() - self.examples());
        for batch in inputs.chunks(BATCH * width) {
            let logits = self.run(plan, state, batch.to_vec(), forward)?;
            self.logits.extend(logits);
        }
        self.labels = labels;

        let examples = self.examples() as f64;
        let cost = |log_scale: f64| {
            let loss = self.losses(log_scale.exp()).sum::<f64>() / examples;
            let sharpening = SHARPENING_WEIGHT * (1.0 + (loss / UNFINISHED_LOSS).powi(4)).recip().max(0.2);
            let weight = if log_scale > 0.0 { sharpening } else { SOFTENING_WEIGHT };
            smoothed(loss, examples).ln() + weight * (log_scale.hypot(0.5) - 0.5)
        };
        let log_scale = minimise(cost, -8.0, 4.0);
        let cost = cost(log_scale) + STATISTICS_WEIGHT * self.statistics_cost(plan, state);
        let cost = if cost.is_finite() { cost } else { WORST_LOSS };
        self.outcomes.push(Outcome { cost, losses: self.losses(log_scale.exp()).collect() });
        Ok(())
    }

    /// On the first `dev` examples, or on all if there is no dev set.
    pub fn score(&self, dev: usize) -> Score {
        let examples = if dev == 0 { self.examples() } else { dev.min(self.examples()) };
        let is_right = |(logits, label): &(&[f32], usize)| logits.iter().all(|&logit| logit <= logits[*label]);
        let right = self.rows().take(examples).filter(is_right).count();
        let loss = self.losses(1.0).take(examples).sum::<f64>();
        Score { loss: loss / examples as f64, accuracy: right as f64 / examples as f64, examples }
    }

    fn rows(&self) -> impl Iterator<Item = (&[f32], usize)> {
        self.logits.chunks(self.logits.len() / self.examples()).zip(self.labels.iter().copied())
    }

    fn losses(&self, scale: f64) -> impl Iterator<Item = f64> {
        self.rows().map(move |(logits, label)| {
            let (scale, top) = (scale as f32, logits.iter().copied().fold(f32::MIN, f32::max));
            let total: f32 = logits.iter().map(|logit| ((logit - top) * scale).exp()).sum();
            f64::from(total.ln() + (top - logits[label]) * scale).min(WORST_LOSS)
        })
    }

    /// Stops wherever values have to be looked at or changed: at batch norms, and for the plan's probe.
    fn run(&mut self, plan: &Plan, state: &State, mut values: Vec<f32>, forward: &mut Forward) -> Result<Vec<f32>> {
        let (layers, shapes) = (&plan.model.layers, infer(&plan.model)?);
        let (mut start, mut norms, mut saved) = (0, 0, Vec::new());
        let mut normalize = plan.model.normalize.clone();
        let skips = if let Probe::Skips(skips) = &plan.probe { &skips[..] } else { &[] };
        for end in 0..=layers.len() {
            let is_norm = matches!(layers.get(end), Some(Layer::Batchnorm { .. }));
            let other = match plan.probe {
                Probe::Activation(other) if layers.get(end).is_some_and(is_activation) => {
                    Some(OTHER_ACTIVATIONS[other].1)
                }
                _ => None,
            };
            if end < layers.len()
                && !is_norm
                && other.is_none()
                && skips.iter().all(|&(from, to)| from != end && to != end)
            {
                continue;
            }
            if start < end || normalize.is_some() {
                let part = if start < end { layers[start..end].to_vec() } else { vec![Layer::Dropout { rate: 0.0 }] };
                let input = Some(shapes[start].input.clone());
                values = forward(&Model { layers: part, input, normalize: normalize.take() }, state, &values)?;
            }
            start = end;
            if skips.iter().any(|&(_, to)| to == end) {
                values.iter_mut().zip(&saved).for_each(|(value, saved)| *value += saved);
            }
            if skips.iter().any(|&(from, _)| from == end) {
                saved.clone_from(&values);
            }
            if let Some(activate) = other {
                values.iter_mut().for_each(|value| *value = activate(*value));
                start += 1;
            }
            if is_norm {
                self.tally(norms, &values, &shapes[end].input);
                norms += 1;
            }
        }
        Ok(values)
    }

    fn tally(&mut self, norm: usize, values: &[f32], shape: &[usize]) {
        if self.sums.len() == norm {
            self.sums.push(vec![(0.0, 0.0); shape[0]]);
        }
        let area = count(&shape[1..]);
        for (channel, plane) in (0..shape[0]).cycle().zip(values.chunks(area)) {
            let (sum, squares) = plane.iter().fold((0.0, 0.0), |(sum, squares), x| (sum + x, squares + x * x));
            let totals = &mut self.sums[norm][channel];
            *totals = (totals.0 + f64::from(sum) / area as f64, totals.1 + f64::from(squares) / area as f64);
        }
    }

    /// How far what reaches each batch norm is from its running statistics, as a logarithm. 0 without any.
    fn statistics_cost(&self, plan: &Plan, state: &State) -> f64 {
        let norms = plan.model.layers.iter().filter_map(|layer| match layer {
            Layer::Batchnorm { name, epsilon, .. } => Some((name, epsilon.unwrap_or(BATCHNORM_EPSILON))),
            _ => None,
        });
        let examples = self.examples() as f64;
        let cost = |((name, epsilon), sums): ((&String, f64), &Vec<(f64, f64)>)| {
            let running = |part: Part| state[&part.name_in(name)].value.values.iter().map(|&value| f64::from(value));
            let distance = |(&(sum, squares), (mean, variance)): (&(f64, f64), (f64, f64))| {
                let (seen_mean, variance) = (sum / examples, variance + epsilon);
                let seen_variance = (squares / examples - seen_mean * seen_mean).max(0.0) + epsilon;
                // The logarithm keeps one dead channel from outweighing the rest.
                ((seen_mean - mean).powi(2) / variance + (seen_variance / variance).ln().powi(2) / 2.0).ln_1p()
            };
            let total: f64 =
                sums.iter().zip(running(Part::RunningMean).zip(running(Part::RunningVar))).map(distance).sum();
            (total / sums.len() as f64 + STATISTICS_FLOOR).ln()
        };
        norms.zip(&self.sums).map(cost).sum::<f64>() / (self.sums.len().max(1) as f64).sqrt()
    }
}

/// Golden-section search.
fn minimise(function: impl Fn(f64) -> f64, mut low: f64, mut high: f64) -> f64 {
    const SHARE: f64 = 0.381_966;
    let mut best = low + (high - low) * (1.0 - SHARE);
    let mut least = function(best);
    while high - low > 0.1 {
        let next = if best - low > high - best { best - (best - low) * SHARE } else { best + (high - best) * SHARE };
        let value = function(next);
        let worse = if value < least { std::mem::replace(&mut best, next) } else { next };
        least = least.min(value);
        *(if worse < best { &mut low } else { &mut high }) = worse;
    }
    best
}
