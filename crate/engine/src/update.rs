//! The optimizers' update rules as PyTorch defines them.

use weightroom_core::optimizer::{Clipping, Optimizer, OptimizerName};

use crate::device::Kernel;
use crate::launch::{Launch, Shader};

/// What differs between the two variables of a block.
#[derive(Clone, Copy, Debug, Default)]
pub struct Rates {
    /// With the schedule applied.
    pub learning_rate: f64,
    pub weight_decay: f64,
    /// Updates so far, this one included.
    pub steps: u64,
}

/// One step for one block, in place. It takes the gradient and the squared norms, and changes the parameters and two
/// moments, of which it may use fewer.
pub struct Update<'a> {
    pub optimizer: &'a Optimizer,
    pub clipping: Clipping,
    /// Where the block's second variable begins.
    pub split: usize,
    pub rates: [Rates; 2],
    /// Where each variable's squared norm is, if clipping goes by norms.
    pub norms: [usize; 2],
}

/// The numbers that one variable's update uses.
#[derive(Clone, Copy)]
struct Factors {
    /// The learning rate, over Adam's first bias correction.
    rate: f32,
    /// One over the root of Adam's second bias correction.
    correction: f32,
    /// Weight decay that is added to the gradient.
    decay: f32,
    /// AdamW's factor on the weight; otherwise 1.
    shrink: f32,
}

/// The numbers that both variables use.
#[derive(Clone, Copy)]
struct Shared {
    /// The momentum, or one minus Adam's first beta.
    first: f32,
    /// The share of the mean square that each step replaces.
    second: f32,
    /// Epsilon under the root, and beside it.
    epsilons: [f32; 2],
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Rule {
    Plain,
    Momentum,
    Nesterov,
    Adam,
    Rmsprop,
    RmspropMomentum,
}

impl Update<'_> {
    fn rule(&self) -> Rule {
        let has_momentum = self.optimizer.momentum() != 0.0;
        match self.optimizer.name {
            OptimizerName::Sgd if self.optimizer.nesterov == Some(true) => Rule::Nesterov,
            OptimizerName::Sgd if has_momentum => Rule::Momentum,
            OptimizerName::Sgd => Rule::Plain,
            OptimizerName::Adam | OptimizerName::Adamw => Rule::Adam,
            OptimizerName::Rmsprop if has_momentum => Rule::RmspropMomentum,
            OptimizerName::Rmsprop => Rule::Rmsprop,
        }
    }

    fn factors(&self, part: usize) -> Factors {
        let Rates { learning_rate, weight_decay, steps } = self.rates[part];
        let mut factors =
            Factors { rate: learning_rate as f32, correction: 1.0, decay: weight_decay as f32, shrink: 1.0 };
        if self.rule() == Rule::Adam {
            let [first, second] = self.optimizer.betas().map(|beta| 1.0 - beta.powf(steps as f64));
            factors.rate = (learning_rate / first) as f32;
            factors.correction = (1.0 / second.sqrt()) as f32;
        }
        if self.optimizer.name == OptimizerName::Adamw {
            factors.decay = 0.0;
            factors.shrink = (1.0 - learning_rate * weight_decay) as f32;
        }
        factors
    }

    fn shared(&self) -> Shared {
        let optimizer = self.optimizer;
        // A zero would turn the spare columns into 0 / 0.
        let epsilon = optimizer.epsilon().max(1e-30) as f32;
        if self.rule() == Rule::Adam {
            let [first, second] = optimizer.betas().map(|beta| (1.0 - beta) as f32);
            return Shared { first, second, epsilons: [0.0, epsilon] };
        }
        let epsilons = if optimizer.epsilon_under_root == Some(true) { [epsilon, 0.0] } else { [0.0, epsilon] };
        Shared { first: optimizer.momentum() as f32, second: (1.0 - optimizer.alpha()) as f32, epsilons }
    }

    fn clipped(&self, gradient: &[f32], norms: &[f32], part: usize) -> Option<Vec<f32>> {
        let limit = self.clipping.limit()? as f32;
        if matches!(self.clipping, Clipping::Value { .. }) {
            return Some(gradient.iter().map(|value| value.clamp(-limit, limit)).collect());
        }
        let factor = limit / (norms[self.norms[part]].sqrt() + 1e-6);
        (factor < 1.0).then(|| gradient.iter().map(|value| value * factor).collect())
    }

    fn apply(&self, part: usize, weights: &mut [f32], gradient: &[f32], [firsts, seconds]: [&mut [f32]; 2]) {
        let Factors { rate, correction, decay, shrink } = self.factors(part);
        let Shared { first, second, epsilons: [under_root, epsilon] } = self.shared();
        let pairs = weights.iter_mut().zip(gradient).map(|(weight, gradient)| (gradient + decay * *weight, weight));
        let root_mean_square = |square: &mut f32, gradient: f32| {
            *square = flush(*square + second * (gradient * gradient - *square));
            (*square + under_root).sqrt()
        };
        match self.rule() {
            Rule::Plain => pairs.for_each(|(gradient, weight)| *weight = flush(*weight - rate * gradient)),
            rule @ (Rule::Momentum | Rule::Nesterov) => {
                for ((gradient, weight), velocity) in pairs.zip(firsts) {
                    *velocity = flush(first * *velocity + gradient);
                    let direction = if rule == Rule::Nesterov { gradient + first * *velocity } else { *velocity };
                    *weight = flush(*weight - rate * direction);
                }
            }
            Rule::Adam => {
                for (((gradient, weight), mean), square) in pairs.zip(firsts).zip(seconds) {
                    *mean = flush(*mean + first * (gradient - *mean));
                    let size = root_mean_square(square, gradient) * correction + epsilon;
                    *weight = flush(*weight * shrink - rate * *mean / size);
                }
            }
            Rule::Rmsprop => {
                for ((gradient, weight), square) in pairs.zip(firsts) {
                    *weight = flush(*weight - rate * gradient / (root_mean_square(square, gradient) + epsilon));
                }
            }
            Rule::RmspropMomentum => {
                for (((gradient, weight), square), velocity) in pairs.zip(firsts).zip(seconds) {
                    *velocity = flush(first * *velocity + gradient / (root_mean_square(square, gradient) + epsilon));
                    *weight = flush(*weight - rate * *velocity);
                }
            }
        }
    }
}

/// A moment whose weight gets no gradient decays into the denormal numbers, which x86 is very slow at.
#[inline(always)]
fn flush(value: f32) -> f32 {
    if value.abs() < 1e-30 { 0.0 } else { value }
}

impl Kernel for Update<'_> {
    fn on_cpu(&self, inputs: &[&[f32]], outputs: &mut [&mut [f32]]) {
        let [parameters, firsts, seconds] = outputs else { unreachable!("three outputs") };
        for (part, range) in [0..self.split, self.split..parameters.len()].into_iter().enumerate() {
            let gradient = &inputs[0][range.clone()];
            let clipped = self.clipped(gradient, inputs[1], part);
            let moments =
                [&mut **firsts, &mut **seconds].map(|moment| moment.get_mut(range.clone()).unwrap_or_default());
            self.apply(part, &mut parameters[range], clipped.as_deref().unwrap_or(gradient), moments);
        }
    }

    fn on_gpu(&self, lengths: &[usize]) -> Launch {
        let (factors, shared) = ([0, 1].map(|part| self.factors(part)), self.shared());
        Launch::threads(UPDATE, lengths[0])
            .constant("RULE", self.rule() as usize)
            .constant("CLIPS_VALUES", matches!(self.clipping, Clipping::Value { .. }).into())
            .constant(
                "CLIPS_NORMS",
                matches!(self.clipping, Clipping::Norm { .. } | Clipping::GlobalNorm { .. }).into(),
            )
            .number("split", self.split)
            .number("first_norm", self.norms[0])
            .number("second_norm", self.norms[1])
            .float("limit", self.clipping.limit().unwrap_or_default() as f32)
            .floats("rates", factors.map(|factors| factors.rate))
            .floats("corrections", factors.map(|factors| factors.correction))
            .floats("decays", factors.map(|factors| factors.decay))
            .floats("shrinks", factors.map(|factors| factors.shrink))
            .float("first", shared.first)
            .float("second", shared.second)
            .floats("epsilons", shared.epsilons)
    }
}

const UPDATE: Shader = Shader { name: "update", reads: &["gradients", "norms"], writes: &["parameters", "firsts", "seconds"], source: &["
fn moved_square(square: f32, gradient: f32) -> f32 {
    return square + info.second * (gradient * gradient - square);
}

fn size_of(square: f32, part: u32) -> f32 {
    return sqrt(square + info.epsilons[0]) * info.corrections[part] + info.epsilons[1];
}

// The cases are in the order of Rule.
fn direction(at: u32, part: u32, gradient: f32) -> f32 {
    switch RULE {
        case 0u { return gradient; }
        case 1u, 2u {
            firsts[at] = info.first * firsts[at] + gradient;
            return select(firsts[at], gradient + info.first * firsts[at], RULE == 2u);
        }
        case 3u {
            firsts[at] += info.first * (gradient - firsts[at]);
            seconds[at] = moved_square(seconds[at], gradient);
            return firsts[at] / size_of(seconds[at], part);
        }
        case 4u {
            firsts[at] = moved_square(firsts[at], gradient);
            return gradient / size_of(firsts[at], part);
        }
        default {
            firsts[at] = moved_square(firsts[at], gradient);
            seconds[at] = info.first * seconds[at] + gradient / size_of(firsts[at], part);
            return seconds[at];
        }
    }
}

fn run(at: u32) {
    let part = u32(at >= info.split);
    var gradient = gradients[at];
    if CLIPS_VALUES == 1u {
        gradient = select(gradient, sign(gradient) * info.limit, abs(gradient) > info.limit);
    } else if CLIPS_NORMS == 1u {
        gradient *= min(1.0, info.limit / (sqrt(norms[select(info.first_norm, info.second_norm, part == 1u)]) + 1e-6));
    }
    let weight = parameters[at];
    parameters[at] = weight * info.shrinks[part] - info.rates[part] * direction(at, part, gradient + info.decays[part] * weight);
}"] };
