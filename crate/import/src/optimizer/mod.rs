//! Carries the optimizer's state over, with the settings that continue it. What cannot be applied is named.

mod keras;
mod keras_schedule;
mod pytorch;
mod pytorch_schedule;

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::optimizer::{Clipping, LayerSettings, Optimizer, OptimizerName};
use weightroom_core::schedule::{FLOOR, Schedule};
use weightroom_core::settings::Settings;
use weightroom_core::state::{Source, SourceVariable, State};
use weightroom_graph::{Graph, VariableSpec};

use crate::described::Fill;
use crate::names::{Name, words};
use crate::plan::Plan;

/// The name of the slot that counts a weight's updates.
pub const STEP: &str = "step";

/// The settings that the file records. Each is `None` where it has none that can be applied.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RecordedSettings {
    pub optimizer: Option<Optimizer>,
    pub schedule: Option<Schedule>,
    pub clipping: Option<Clipping>,
    pub layer_settings: Option<BTreeMap<String, LayerSettings>>,
}

/// What the source's momentum is, in terms of ours.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum MomentumUnit {
    #[default]
    Gradient,
    /// Ours times minus the learning rate, as in Keras's SGD.
    Velocity,
    /// Ours times the learning rate, as in the RMSprop of Keras and TensorFlow.
    Descent,
}

impl MomentumUnit {
    /// What our slot `name` is multiplied by in the source.
    pub fn factor(self, name: &str, rate: f64) -> f64 {
        match self {
            Self::Velocity if name == "momentum_buffer" => -rate,
            Self::Descent if name == "momentum_buffer" => rate,
            _ => 1.0,
        }
    }
}

/// All that a source says of its optimizer, in our terms.
#[derive(Debug, Default)]
pub struct Recorded {
    settings: RecordedSettings,
    /// Its name, if it is of a kind that we lack.
    foreign: Option<String>,
    rate_is_default: bool,
    step: Option<u64>,
    /// How many updates its moments have had, unless each weight counts its own.
    updates: u64,
    unit: MomentumUnit,
    /// What the names of its slots start with, where a file has several optimizers.
    slot_prefix: String,
    /// The rates and decays that differ from the optimizer's, by the names of the source's variables.
    own_settings: BTreeMap<String, LayerSettings>,
    /// The weights that it was given, where the file shows that.
    given_weights: Option<Vec<String>>,
    warnings: Vec<String>,
}

pub struct Carried {
    pub settings: RecordedSettings,
    pub step: u64,
    /// A sentence for the report.
    pub account: String,
    pub unit: MomentumUnit,
    /// For each of the source's variables, its slots that we keep up to date, by our names. All are positions.
    pub slots: BTreeMap<usize, BTreeMap<&'static str, usize>>,
}

/// `in_graph` is the optimizer that the source's graph holds. A schedule is not continued for a `new_task`.
pub fn read(source: &Source, in_graph: Option<Optimizer>, new_task: bool) -> Recorded {
    let mut recorded = pytorch::read(source).unwrap_or_else(|| keras::read(source, in_graph));
    let settings = recorded.settings.clone();
    let is_valid = |settings: Settings| settings.validate().is_ok();
    if settings.optimizer.is_some_and(|optimizer| !is_valid(Settings { optimizer, ..Settings::default() })) {
        recorded.settings.optimizer = None;
        recorded.warn("The file's optimizer has settings that are out of range, so it is not used.");
    }
    if settings.clipping.is_some_and(|clipping| !is_valid(Settings { clipping, ..Settings::default() })) {
        recorded.settings.clipping = None;
        recorded.warn("The file's limit for gradients is out of range, so they are not clipped.");
    }
    let Some(schedule) = settings.schedule else { return recorded };
    let reason = match recorded.settings.optimizer {
        None => "it belongs to an optimizer that is not used",
        Some(_) if !schedule.is_valid() => "its settings are out of range",
        Some(_) if new_task => "it was made for the old task. The rate is the one that it began with",
        Some(_) => {
            if schedule.factor(recorded.step.unwrap_or_default()) <= FLOOR {
                recorded.warn(
                    "The file's schedule has run down to a thousandth of its rate or less. Set another to learn more.",
                );
            }
            return recorded;
        }
    };
    recorded.settings.schedule = None;
    recorded.warn(format!("The file's schedule for the learning rate is not applied: {reason}."));
    recorded
}

impl Recorded {
    fn warn(&mut self, warning: impl Into<String>) {
        self.warnings.push(warning.into());
    }

    /// `options` are settings, such as `amsgrad`, that the source used.
    fn warn_of_unused(&mut self, options: &[String]) {
        if !options.is_empty() {
            self.warn(format!("The source's optimizer used {}, which is not done here.", options.join(", ")));
        }
    }

    pub fn updates(&self) -> u64 {
        self.updates
    }

    /// What our slot `name` is multiplied by in the source.
    pub fn factor(&self, name: &str) -> f64 {
        let rate = self.settings.optimizer.map_or(1.0, |optimizer| optimizer.learning_rate);
        let share =
            self.settings.schedule.as_ref().map_or(1.0, |schedule| schedule.factor(self.step.unwrap_or_default()));
        self.unit.factor(name, rate * share)
    }

    /// For each of the source's variables, its slots that have a use here, by our names. All are positions.
    pub fn slots(&self, source: &Source) -> BTreeMap<usize, BTreeMap<&'static str, usize>> {
        let mut slots: BTreeMap<usize, BTreeMap<&'static str, usize>> = BTreeMap::new();
        let Some(optimizer) = self.settings.optimizer else { return slots };
        let positions: BTreeMap<&str, usize> =
            source.variables.iter().map(|variable| variable.name.as_str()).zip(0..).collect();
        for (at, slot) in source.variables.iter().enumerate().filter(|(_, slot)| is_slot(slot, &self.slot_prefix)) {
            let Some(&owner) = slot.owner.as_deref().and_then(|owner| positions.get(owner)) else { continue };
            let is_sound =
                slot.shape == source.variables[owner].shape && slot.values.iter().all(|value| value.is_finite());
            if let Some(name) = our_name(slot, &optimizer).filter(|&name| name == STEP || is_sound) {
                slots.entry(owner).or_default().entry(name).or_insert(at);
            }
        }
        slots.retain(|_, own| optimizer.moments().iter().all(|name| own.contains_key(name)));
        slots
    }

    /// Adds the slots to `state`.
    pub fn carry(
        mut self,
        source: &Source,
        plan: &Plan,
        graph: &Graph,
        state: &mut State,
        warnings: &mut Vec<String>,
    ) -> Carried {
        let mut slots = self.slots(source);
        let owners: BTreeSet<usize> =
            plan.fills.values().chain(plan.replaced.values()).filter_map(Fill::variable).collect();
        slots.retain(|owner, _| owners.contains(owner));

        let mut carried = 0;
        for spec in graph.variables.iter().filter(|spec| spec.part.is_trained()) {
            let Some(Fill::Source { variable: owner, view }) = plan.fills.get(&spec.name) else { continue };
            let (Some(own), Some(variable)) = (slots.get(owner), state.get_mut(&spec.name)) else { continue };
            variable.steps = self.updates;
            for (&name, &slot) in own {
                let slot = &source.variables[slot];
                if name == STEP {
                    variable.steps = slot.scalar.unwrap_or_default() as u64;
                } else if let Some(values) = view.apply(&slot.shape, &slot.values) {
                    variable.moments.insert(name.into(), divided(values, self.factor(name)));
                }
            }
            carried += 1;
        }
        let trained = graph.variables.iter().filter(|spec| spec.part.is_trained());
        let most_updates = trained.filter_map(|spec| state.get(&spec.name)).map(|variable| variable.steps).max();
        let counts_its_own = slots.values().any(|own| own.contains_key(STEP)) || self.updates < keras::UNKNOWN_UPDATES;
        let step = self.step.or(most_updates.filter(|_| counts_its_own)).unwrap_or_default();

        self.settings.layer_settings = self.layer_settings(source, plan, graph);
        self.warn_of_idle_layers(source, plan, graph);
        let used: BTreeSet<usize> = slots.values().flat_map(BTreeMap::values).copied().collect();
        let names: BTreeSet<&String> = owners.iter().map(|&owner| &source.variables[owner].name).collect();
        let is_ours =
            |slot: &SourceVariable| is_slot(slot, "") && slot.owner.as_ref().is_none_or(|owner| names.contains(owner));
        let unused = source.variables.iter().enumerate().filter(|(at, slot)| is_ours(slot) && !used.contains(at));
        let unused: Vec<&SourceVariable> = unused.map(|(_, slot)| slot).collect();
        let account = self.account(carried, step, &unused);
        warnings.append(&mut self.warnings);
        Carried { settings: self.settings, step, account, unit: self.unit, slots }
    }

    /// Says what became of the optimizer, and warns if any of it is lost.
    fn account(&mut self, carried: usize, step: u64, unused: &[&SourceVariable]) -> String {
        let Some(optimizer) = self.settings.optimizer else {
            let account = match (&self.foreign, unused.first()) {
                (Some(name), _) => format!(
                    "The optimizer starts afresh: the source's is {name}, which is not offered here, so its state and \
                     its learning rate are not used."
                ),
                (None, Some(slot)) => format!(
                    "The optimizer starts afresh: state such as \"{}\" is not that of Adam, RMSprop or momentum, or \
                     cannot be matched to its weights or settings.",
                    title(slot)
                ),
                (None, None) => return "The file has no optimizer state, so the optimizer starts afresh.".into(),
            };
            self.warn(account.clone());
            return account;
        };
        if let Some(slot) = unused.first() {
            let count = unused.len();
            self.warn(format!(
                "{count} slots such as \"{}\" have no use here, or no known weight, and are not trained on.",
                title(slot)
            ));
        }
        let name = match optimizer.name {
            OptimizerName::Sgd => "SGD",
            OptimizerName::Adam => "Adam",
            OptimizerName::Adamw => "AdamW",
            OptimizerName::Rmsprop => "RMSprop",
        };
        let state = match (carried, optimizer.name) {
            _ if carried == 0 || optimizer.moments().is_empty() => {
                format!("The optimizer is {name}, as in the file, with no state to carry over.")
            }
            (_, OptimizerName::Sgd) => format!("The momentum is carried over for {carried} variables, at step {step}."),
            _ => format!("{name}'s state is carried over for {carried} variables, at step {step}."),
        };
        let rate = optimizer.learning_rate;
        let whence = match &self.settings.schedule {
            Some(schedule) => {
                format!("from the file, whose schedule has brought it to {:.2e}", rate * schedule.factor(step))
            }
            None if self.rate_is_default => "a default, since the file has none".into(),
            None => "from the file".into(),
        };
        format!("{state} The learning rate, {rate}, is {whence}.")
    }

    /// By layer, or by variable where a layer's variables differ.
    fn layer_settings(&self, source: &Source, plan: &Plan, graph: &Graph) -> Option<BTreeMap<String, LayerSettings>> {
        self.settings.optimizer?;
        let own = |spec: &VariableSpec| self.own_settings.get(&source_of(spec, plan, source)?.name).copied();
        let trained: Vec<&VariableSpec> = graph.variables.iter().filter(|spec| spec.part.is_trained()).collect();
        let mut settings = BTreeMap::new();
        for layer in trained.chunk_by(|a, b| a.layer == b.layer) {
            match own(layer[0]) {
                Some(shared) if layer.iter().all(|spec| own(spec) == Some(shared)) => {
                    settings.insert(layer[0].layer.clone(), shared);
                }
                _ => settings.extend(layer.iter().filter_map(|spec| Some((spec.name.clone(), own(spec)?)))),
            }
        }
        (!settings.is_empty()).then_some(settings)
    }

    fn warn_of_idle_layers(&mut self, source: &Source, plan: &Plan, graph: &Graph) {
        let Some(given) = &self.given_weights else { return };
        let was_idle =
            |spec: &&VariableSpec| source_of(spec, plan, source).is_some_and(|stored| !given.contains(&stored.name));
        let mut idle: Vec<&str> = graph
            .variables
            .iter()
            .filter(|spec| spec.part.is_trained())
            .filter(was_idle)
            .map(|spec| spec.layer.as_str())
            .collect();
        idle.dedup();
        if let Some(first) = idle.first() {
            let count = idle.len();
            self.warn(format!("The source's optimizer left out {count} of the layers, such as \"{first}\". Here they learn, unless you freeze them."));
        }
    }
}

fn source_of<'a>(spec: &VariableSpec, plan: &Plan, source: &'a Source) -> Option<&'a SourceVariable> {
    source.variables.get(plan.fills.get(&spec.name).or(plan.replaced.get(&spec.name))?.variable()?)
}

pub fn divided(mut values: Vec<f32>, divisor: f64) -> Vec<f32> {
    values.iter_mut().for_each(|value| *value = (f64::from(*value) / divisor) as f32);
    values
}

fn is_slot(variable: &SourceVariable, prefix: &str) -> bool {
    variable.role == "slot" && variable.name.starts_with(prefix)
}

fn title(slot: &SourceVariable) -> &str {
    slot.label.as_deref().unwrap_or(&slot.name)
}

fn our_name(slot: &SourceVariable, optimizer: &Optimizer) -> Option<&'static str> {
    let is_rmsprop = optimizer.name == OptimizerName::Rmsprop;
    // TF1 calls RMSprop's momentum `RMSProp_1`, and Keras 3 gives it only a position.
    let is_unnamed = || slot.name.ends_with("RMSProp_1") || Name::parse(&slot.name).position.is_some();
    let name = match slot.slot.as_deref()? {
        STEP => return Some(STEP),
        "first-moment" => "exp_avg",
        "second-moment" if is_rmsprop => "square_avg",
        "second-moment" => "exp_avg_sq",
        "momentum" => "momentum_buffer",
        _ if is_rmsprop && is_unnamed() => "momentum_buffer",
        _ => return None,
    };
    optimizer.moments().contains(&name).then_some(name)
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

/// The optimizer's own count of steps, or else the training code's.
fn steps(source: &Source) -> Option<u64> {
    let counters = source.variables.iter().filter(|variable| counts_steps(variable));
    let counter = counters.min_by_key(|counter| counter.role != "optimizer").and_then(|counter| counter.scalar);
    let plain = || ["global_step", "step"].iter().find_map(|key| source.values.get(*key)?.parse().ok());
    counter.map(|steps| steps as u64).or_else(plain)
}

/// Most settings were f32, and 0.003 should not become 0.003000000026.
fn tidy(value: f64) -> f64 {
    (value as f32).to_string().parse().unwrap_or(value)
}
