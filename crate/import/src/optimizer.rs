//! Carries Adam's or momentum's state over, with the settings that continue it.

use serde_json::Value;
use weightroom_core::settings::{Optimizer, OptimizerName, Settings};
use weightroom_core::state::{Source, SourceVariable, State};

use crate::config::json;
use crate::names::{Framework, Name, words};
use crate::plan::Binding;

/// What the source calls each kind of slot, and what we do.
const MOMENTS: [(&str, &str); 3] =
    [("first-moment", "exp_avg"), ("second-moment", "exp_avg_sq"), ("momentum", "momentum_buffer")];
/// These have slots like Adam's or momentum's, which mean something else.
const LOOKALIKES: [&str; 5] = ["rmsprop", "adamax", "adadelta", "adagrad", "lion"];

pub struct Carried {
    pub optimizer: Option<Optimizer>,
    pub step: u64,
    /// A sentence for the report.
    pub account: String,
    /// The source's slots are ours times this.
    pub factor: f64,
}

/// Our name for a slot of the source.
pub fn moment_name(slot: &SourceVariable) -> Option<&'static str> {
    MOMENTS.iter().find(|(kind, _)| slot.slot.as_deref() == Some(kind)).map(|(_, name)| *name)
}

pub fn slots<'a>(source: &'a Source, owner: &'a SourceVariable) -> impl Iterator<Item = &'a SourceVariable> {
    source.variables.iter().filter(|slot| slot.role == "slot" && slot.owner.as_ref() == Some(&owner.name))
}

/// Whether a scalar counts training steps.
pub fn counts_steps(variable: &SourceVariable) -> bool {
    let name = Name::parse(&variable.name);
    let last = words(&name.path).pop().unwrap_or_default();
    ["optimizer", "counter"].contains(&variable.role.as_str())
        && (["step", "iter", "iteration", "iterations"].contains(&last.as_str()) || name.position == Some(0))
}

/// Which of Adam's betas a TF1 variable is a power of.
pub fn beta_of_power(variable: &SourceVariable) -> Option<usize> {
    ["beta1_power", "beta2_power"].iter().position(|power| variable.name.contains(power))
}

/// Adds the slots to `state`.
pub fn carry(
    source: &Source,
    framework: Framework,
    bindings: &[Binding],
    state: &mut State,
    warnings: &mut Vec<String>,
) -> Carried {
    let recorded = Recorded::new(source);
    let mut carried =
        Carried { optimizer: None, step: recorded.steps().unwrap_or_default(), account: String::new(), factor: 1.0 };
    let pairs = || {
        bindings.iter().filter(|it| it.part.is_trained()).filter_map(|it| Some((it, &source.variables[it.variable?])))
    };
    let all: Vec<&SourceVariable> = pairs().flat_map(|(_, owner)| slots(source, owner)).collect();
    let has = |name: &str| all.iter().any(|slot| moment_name(slot) == Some(name));
    let title = |slot: &SourceVariable| slot.label.clone().unwrap_or_else(|| slot.name.clone());
    let spoken: Vec<String> = all.iter().flat_map(|slot| words(&title(slot))).chain(words(recorded.class())).collect();
    // Slots that are known only by position can be mistaken for Adam's, whose second moment is never negative.
    let is_lookalike = spoken.iter().any(|word| LOOKALIKES.contains(&word.as_str()))
        || all.iter().any(|slot| moment_name(slot) == Some("exp_avg_sq") && slot.values.iter().any(|&it| it < 0.0));

    let (optimizer, updates) = match (has("exp_avg"), has("exp_avg_sq"), has("momentum_buffer")) {
        (true, true, _) if !is_lookalike => recorded.adam(framework),
        (false, false, true) if !is_lookalike => (recorded.momentum(), carried.step),
        _ => (Optimizer::new(OptimizerName::Sgd, 0.0), 0),
    };
    if (Settings { optimizer, ..Settings::default() }).validate().is_err() {
        carried.account = match source.variables.iter().find(|variable| variable.role == "slot") {
            None => "The file has no optimizer state, so the optimizer starts afresh.".into(),
            Some(slot) => format!(
                "The optimizer starts afresh: state such as \"{}\" is not that of Adam or momentum, or cannot be matched to its weights or settings.",
                title(slot)
            ),
        };
        warnings
            .extend(source.variables.iter().any(|variable| variable.role == "slot").then(|| carried.account.clone()));
        return carried;
    }
    // Keras keeps a velocity, which is already multiplied by the rate.
    if optimizer.name == OptimizerName::Sgd && framework == Framework::Keras {
        carried.factor = -optimizer.learning_rate;
    }

    let (mut weights, mut left) = (0, Vec::new());
    for (binding, owner) in pairs() {
        let Some(variable) = state.get_mut(&binding.name) else { continue };
        variable.steps = updates;
        for slot in slots(source, owner) {
            let is_sound = slot.values.len() == owner.values.len() && slot.values.iter().all(|value| value.is_finite());
            match moment_name(slot).filter(|name| optimizer.moments().contains(name) && is_sound) {
                Some(name) => drop(variable.moments.insert(name.into(), convert(binding, name, slot, carried.factor))),
                None if slot.slot.as_deref() == Some("step") => variable.steps = slot.scalar.unwrap_or_default() as u64,
                None => left.push(title(slot)),
            }
        }
        if variable.moments.len() < optimizer.moments().len() {
            (variable.moments, variable.steps) = Default::default();
        }
        weights += usize::from(!variable.moments.is_empty());
        carried.step = if recorded.steps().is_some() { carried.step } else { carried.step.max(variable.steps) };
    }
    warnings.extend(
        left.first().map(|slot| format!("{} slots such as \"{slot}\" have no use here, and are left out.", left.len())),
    );
    let variant = ["nesterov", "amsgrad"].into_iter().find(|flag| recorded.is_set(flag));
    let variant = variant.or(spoken.iter().any(|word| word == "nadam").then_some("Nadam"));
    warnings.extend(variant.map(|variant| format!("The source's optimizer used {variant}, which is not done here.")));

    let kind = if optimizer.name == OptimizerName::Sgd { "The momentum" } else { "Adam's state" };
    let whence = if recorded.rate().is_some() { "from the file" } else { "a default, since the file has none" };
    let rate = optimizer.learning_rate;
    carried.account = format!(
        "{kind} is carried over for {weights} variables, at step {}. The learning rate, {rate}, is {whence}.",
        carried.step
    );
    carried.optimizer = Some(optimizer);
    carried
}

fn convert(binding: &Binding, name: &str, slot: &SourceVariable, factor: f64) -> Vec<f32> {
    let mut values = binding.convert(&slot.values);
    values.iter_mut().for_each(|value| *value = (f64::from(*value) / factor) as f32);
    if binding.single_logit {
        // The added row's gradient is the opposite of the real one's.
        let middle = values.len() / 2;
        let (added, real) = values.split_at_mut(middle);
        added.iter_mut().zip(real).for_each(|(added, real)| *added = if name == "exp_avg_sq" { *real } else { -*real });
    }
    values
}

/// The optimizer's settings, wherever the framework put them.
struct Recorded<'a> {
    source: &'a Source,
    /// Keras's and TensorFlow.js's, or null.
    config: Value,
}

impl<'a> Recorded<'a> {
    fn new(source: &'a Source) -> Self {
        let [training, model] = ["training_config", "model_config"].map(|key| json(source, key).unwrap_or_default());
        let places = [&training["optimizer_config"], &training["optimizer"], &model["compile_config"]["optimizer"]];
        Self { source, config: places.into_iter().find(|place| !place.is_null()).cloned().unwrap_or_default() }
    }

    fn class(&self) -> &str {
        self.config["class_name"].as_str().or(self.config.as_str()).unwrap_or_default()
    }

    fn plain(&self, key: &str) -> Option<&str> {
        let ending = format!("param_groups.0.{key}");
        self.source.values.iter().find(|(name, _)| name.ends_with(&ending)).map(|(_, value)| value.as_str())
    }

    fn is_set(&self, key: &str) -> bool {
        self.config["config"][key] == true || self.plain(key).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }

    /// From a variable if there is one, since a schedule may have changed it.
    fn number(&self, keys: &[&str]) -> Option<f64> {
        let stored = |key: &&str| {
            let is_it = |it: &&SourceVariable| it.role == "optimizer" && Name::parse(&it.name).path.ends_with(key);
            self.source.variables.iter().find(is_it)?.scalar
        };
        let stated = |key: &&str| self.config["config"][key].as_f64().or_else(|| self.plain(key)?.parse().ok());
        // Most were f32, and 0.003 should not become 0.003000000026.
        keys.iter()
            .find_map(stored)
            .or_else(|| keys.iter().find_map(stated))
            .and_then(|it| (it as f32).to_string().parse().ok())
    }

    fn rate(&self) -> Option<f64> {
        let positional = || {
            let rate =
                self.source.variables.iter().any(|it| it.name.ends_with("optimizer/vars/1") && it.shape.is_empty());
            rate.then(|| self.number(&["optimizer/vars/1"])).flatten()
        };
        positional().or_else(|| self.number(&["learning_rate", "lr", "learningRate"])).filter(|&rate| rate > 0.0)
    }

    fn steps(&self) -> Option<u64> {
        let counters = self.source.variables.iter().filter(|variable| counts_steps(variable));
        let plain = || ["global_step", "step"].iter().find_map(|key| self.source.values.get(*key)?.parse().ok());
        counters
            .min_by_key(|counter| counter.role != "optimizer")
            .and_then(|it| it.scalar)
            .map(|it| it as u64)
            .or_else(plain)
    }

    fn momentum(&self) -> Optimizer {
        Optimizer {
            momentum: Some(self.number(&["momentum"]).unwrap_or(0.9)),
            weight_decay: self.plain("weight_decay").and_then(|decay| decay.parse().ok()),
            ..Optimizer::new(OptimizerName::Sgd, self.rate().unwrap_or(0.01))
        }
    }

    /// With the number of updates that its moments have had.
    fn adam(&self, framework: Framework) -> (Optimizer, u64) {
        let mut betas = [
            self.number(&["beta_1", "beta1", "betas.0"]).unwrap_or(0.9),
            self.number(&["beta_2", "beta2", "betas.1"]).unwrap_or(0.999),
        ];
        let updates = self.updates_from_powers(&mut betas).or(self.steps()).unwrap_or(UNKNOWN_UPDATES);
        let is_keras = matches!(framework, Framework::Keras | Framework::Tfjs);
        let mut epsilon = self.number(&["epsilon", "eps"]).unwrap_or(if is_keras { 1e-7 } else { 1e-8 });
        if matches!(framework, Framework::Keras | Framework::Tensorflow) {
            // They add epsilon before the bias correction. This makes the next update the same.
            epsilon /= (1.0 - betas[1].powf(updates as f64 + 1.0)).sqrt();
        }
        let weight_decay = self.number(&["weight_decay"]).filter(|&decay| decay > 0.0);
        let decoupled = weight_decay.is_some() && (is_keras || self.is_set("decoupled_weight_decay"));
        let name = if decoupled { OptimizerName::Adamw } else { OptimizerName::Adam };
        let plain = Optimizer::new(name, self.rate().unwrap_or(1e-3));
        (Optimizer { weight_decay, betas: Some(betas), epsilon: Some(epsilon), ..plain }, updates)
    }

    /// TF1 stores `beta ^ (updates + 1)`. With the usual second beta that gives the updates, and they give the first.
    fn updates_from_powers(&self, betas: &mut [f64; 2]) -> Option<u64> {
        let power = |beta| {
            let power = self.source.variables.iter().find(|variable| beta_of_power(variable) == Some(beta))?.scalar?;
            (power > 1e-30 && power < 1.0).then(|| power.ln())
        };
        let implied = (power(1)? / f64::from(betas[1] as f32).ln()).round();
        let root = |power: f64, exponent: f64| ((power / exponent).exp() * 1e5).round() / 1e5;
        let first_agrees = power(0).is_some_and(|power| root(power, implied) == betas[0]);
        let exponent = self.steps().filter(|_| !first_agrees).map_or(implied, |steps| steps as f64 + 1.0);
        for (index, beta) in betas.iter_mut().enumerate() {
            *beta = power(index).map_or(*beta, |power| root(power, exponent));
        }
        Some((exponent as u64).saturating_sub(1))
    }
}

/// Moments with no step count are taken to be past their bias correction.
const UNKNOWN_UPDATES: u64 = 100_000;
