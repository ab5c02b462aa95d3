//! A PyTorch optimizer's `state_dict`. It does not name its class, which shows in the keys of its parameter groups.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::optimizer::{LayerSettings, Optimizer, OptimizerName};
use weightroom_core::state::Source;

use super::{Recorded, STEP, is_slot, keras::UNKNOWN_UPDATES, pytorch_schedule, steps, tidy};

const MAX_GROUPS: usize = 4096;
/// Keys that only one kind of optimizer has.
const FOREIGN_KEYS: [(&str, &str); 8] = [
    ("trust_clip", "Lamb"),
    ("trust_coeff", "LARS"),
    ("lr_decay", "Adagrad"),
    ("rho", "Adadelta"),
    ("etas.0", "Rprop"),
    ("lambd", "ASGD"),
    ("beta2_decay", "Adafactor"),
    ("ns_steps", "Muon"),
];
/// The keys that are applied, that a scheduler adds, or that do not bear on the updates.
const KNOWN_KEYS: [&str; 22] = [
    "lr",
    "weight_decay",
    "params",
    "param_names",
    "name",
    "betas.0",
    "betas.1",
    "eps",
    "momentum",
    "nesterov",
    "alpha",
    "decoupled_weight_decay",
    "correct_bias",
    "foreach",
    "fused",
    "capturable",
    "differentiable",
    "initial_lr",
    "max_lr",
    "min_lr",
    "max_momentum",
    "base_momentum",
];
/// These hold for all weights here, whatever their group.
const SHARED_KEYS: [&str; 6] = ["betas.0", "betas.1", "eps", "momentum", "nesterov", "alpha"];
/// AdamW's default. Few people give plain Adam as much.
const USUAL_DECOUPLED_DECAY: f64 = 0.01;

/// The plain values whose names start with `prefix`.
pub struct Fields<'a> {
    pub source: &'a Source,
    pub prefix: String,
}

impl<'a> Fields<'a> {
    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.source.values.get(&format!("{}{key}", self.prefix)).map(String::as_str)
    }

    pub fn has(&self, key: &str) -> bool {
        self.text(key).is_some()
    }

    /// A rate may also be a tensor.
    pub fn number(&self, key: &str) -> Option<f64> {
        let tensor = || {
            self.source.variables.iter().find(|it| it.name.strip_prefix(&self.prefix) == Some(key))?.scalar.map(tidy)
        };
        self.text(key).map_or_else(tensor, |text| text.parse().ok())
    }

    fn is_on(&self, key: &str) -> bool {
        let is_off = |text: &str| ["false", "none"].contains(&text.to_lowercase().as_str()) || text.parse() == Ok(0.0);
        self.text(key).is_some_and(|text| !is_off(text))
    }

    pub fn keys(&self) -> impl Iterator<Item = &'a str> {
        self.source.values.range(self.prefix.clone()..).map_while(|(name, _)| name.strip_prefix(&self.prefix))
    }

    /// Where the file has the key among its values.
    fn position(&self, key: &str) -> Option<usize> {
        self.source.value_order.iter().position(|name| name.strip_prefix(&self.prefix) == Some(key))
    }
}

/// `None` if the source has no parameter groups.
pub fn read(source: &Source) -> Option<Recorded> {
    let mut recorded = Recorded { step: steps(source), ..Recorded::default() };
    let prefix = choose_optimizer(source, &mut recorded)?;
    let group = |number: usize| Fields { source, prefix: format!("{prefix}param_groups.{number}.") };
    let groups: Vec<Fields> = (0..MAX_GROUPS).map(group).take_while(|group| group.keys().next().is_some()).collect();
    recorded.slot_prefix = format!("{prefix}state.");
    let slots = || source.variables.iter().filter(|slot| is_slot(slot, &recorded.slot_prefix));
    let counted = slots().filter(|slot| slot.slot.as_deref() == Some(STEP)).filter_map(|slot| slot.scalar);
    // Before 1.12, each weight's count was a plain number.
    let state = Fields { source, prefix: recorded.slot_prefix.clone() };
    let plain = state.keys().filter(|key| key.ends_with(".step")).filter_map(|key| state.number(key));
    let updates = counted.chain(plain).map(|updates| updates as u64).max();
    let words: BTreeSet<&str> = slots().filter_map(|slot| slot.name.rsplit('.').next()).collect();
    recorded.step = recorded.step.or(updates);

    let mut optimizer = match kind(&groups, &words, &mut recorded) {
        Ok(name) => settings(&groups[0], name),
        Err(foreign) => return Some(Recorded { foreign: Some(foreign.into()), ..recorded }),
    };
    recorded.updates = updates.or(recorded.step).unwrap_or(if optimizer.counts_steps() { UNKNOWN_UPDATES } else { 0 });
    let rates = pytorch_schedule::read(source, &groups, &mut recorded);
    recorded.rate_is_default = rates[0].is_none();
    optimizer.learning_rate = rates[0].unwrap_or(optimizer.learning_rate);
    recorded.settings.optimizer = Some(optimizer);

    read_groups(&groups, &rates, &optimizer, &mut recorded);
    let mut unused: BTreeSet<String> = BTreeSet::new();
    for group in &groups {
        unused.extend(group.keys().filter(|key| !KNOWN_KEYS.contains(key) && group.is_on(key)).map(String::from));
        let differing = SHARED_KEYS.iter().filter(|key| group.text(key) != groups[0].text(key));
        unused.extend(differing.map(|key| format!("another {key} in each parameter group")));
    }
    if unused.remove("momentum_decay") {
        unused.insert("NAdam".into());
    }
    recorded.warn_of_unused(&Vec::from_iter(unused));
    Some(recorded)
}

/// What the names of one optimizer's values start with.
fn choose_optimizer<'a>(source: &'a Source, recorded: &mut Recorded) -> Option<&'a str> {
    let prefixes: BTreeSet<&str> =
        source.values.keys().filter_map(|name| Some(name.split_once("param_groups.0.")?.0)).collect();
    let owned_slots =
        |prefix: &&str| source.variables.iter().filter(|slot| is_slot(slot, prefix) && slot.owner.is_some()).count();
    let chosen = prefixes.iter().copied().take(16).max_by_key(owned_slots)?;
    if prefixes.len() > 1 {
        recorded.warn(format!(
            "The file has {} optimizers, and only \"{}\" is used.",
            prefixes.len(),
            chosen.trim_end_matches('.')
        ));
    }
    Some(chosen)
}

/// Or else the name of a kind that we lack. `slots` has the last words of the names of its slots.
fn kind(groups: &[Fields], slots: &BTreeSet<&str>, recorded: &mut Recorded) -> Result<OptimizerName, &'static str> {
    let group = &groups[0];
    if let Some((_, name)) = FOREIGN_KEYS.iter().find(|(key, _)| group.has(key)) {
        return Err(name);
    }
    if !group.has("betas.0") {
        return match (group.has("alpha"), group.has("momentum")) {
            (true, _) => Ok(OptimizerName::Rmsprop),
            (false, true) => Ok(OptimizerName::Sgd),
            (false, false) => Err("of a kind that its settings do not show"),
        };
    }
    if slots.contains("exp_inf") {
        return Err("Adamax");
    }
    if !group.has("eps") {
        return Err("Lion");
    }
    if !["amsgrad", "correct_bias", "momentum_decay"].iter().any(|key| group.has(key)) {
        recorded.warn("The source's optimizer has Adam's state, but may be a relative such as RAdam or Lamb. Here it goes on as Adam.");
    }
    Ok(if is_decoupled(groups, recorded) { OptimizerName::Adamw } else { OptimizerName::Adam })
}

/// Before 2.6, AdamW and Adam recorded the same keys.
fn is_decoupled(groups: &[Fields], recorded: &mut Recorded) -> bool {
    let group = &groups[0];
    let decay = groups.iter().filter_map(|group| group.number("weight_decay")).fold(0.0, f64::max);
    if decay == 0.0 {
        return false;
    }
    if group.has("decoupled_weight_decay") {
        return group.is_on("decoupled_weight_decay");
    }
    // That is the AdamW of the transformers library.
    if group.has("correct_bias") {
        return true;
    }
    // From 1.12 on, AdamW lists `foreach` before `maximize`, and Adam after it.
    if let Some((foreach, maximize)) = group.position("foreach").zip(group.position("maximize")) {
        return foreach < maximize;
    }
    let is_decoupled = decay >= USUAL_DECOUPLED_DECAY;
    let [taken, other] = if is_decoupled { ["AdamW", "Adam"] } else { ["Adam", "AdamW"] };
    recorded.warn(format!(
        "The file does not show whether its weight decay of {decay} is Adam's or AdamW's. Its size suggests {taken}. If \
         your code used {other}, change the optimizer before you train."
    ));
    is_decoupled
}

fn settings(group: &Fields, name: OptimizerName) -> Optimizer {
    let momentum = group.number("momentum").filter(|&momentum| momentum != 0.0);
    let decay = group.number("weight_decay").unwrap_or_default();
    Optimizer {
        momentum,
        nesterov: (group.is_on("nesterov") && momentum.is_some()).then_some(true),
        weight_decay: (decay != 0.0 || name == OptimizerName::Adamw).then_some(decay),
        betas: group.number("betas.0").zip(group.number("betas.1")).map(Into::into),
        alpha: group.number("alpha"),
        epsilon: group.number("eps"),
        ..Optimizer::new(name, 1e-3)
    }
}

/// Finds each group's weights, and gives them the group's rate and decay.
fn read_groups(groups: &[Fields], rates: &[Option<f64>], optimizer: &Optimizer, recorded: &mut Recorded) {
    let source = groups[0].source;
    let number_of = |slot: &str| slot.strip_prefix(&recorded.slot_prefix)?.split('.').next()?.parse().ok();
    let owners: BTreeMap<u64, &String> =
        source.variables.iter().filter_map(|slot| Some((number_of(&slot.name)?, slot.owner.as_ref()?))).collect();
    let by_name = |name: &String| {
        let is_it =
            |stored: &&String| stored.strip_suffix(name).is_some_and(|start| start.is_empty() || start.ends_with('.'));
        source.variables.iter().map(|variable| &variable.name).find(is_it)
    };

    let mut given = Some(Vec::new());
    let mut unmatched = 0;
    for (group, rate) in groups.iter().zip(rates) {
        let numbers: Vec<u64> =
            group.text("params").and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
        let names: Vec<String> =
            group.text("param_names").and_then(|list| serde_json::from_str(list).ok()).unwrap_or_default();
        let weight =
            |(at, number): (usize, &u64)| owners.get(number).copied().or_else(|| by_name(names.get(at)?)).cloned();
        let weights: Vec<String> = numbers.iter().enumerate().filter_map(weight).collect();
        let is_whole = group.has("params") && weights.len() == numbers.len();

        let is_usable = |value: &f64| value.is_finite() && *value >= 0.0;
        let rate = rate.or(group.number("lr")).filter(is_usable);
        let own = LayerSettings {
            learning_rate: rate.filter(|&rate| rate != optimizer.learning_rate),
            weight_decay: group
                .number("weight_decay")
                .filter(is_usable)
                .filter(|&decay| decay != optimizer.weight_decay()),
        };
        if own != LayerSettings::default() {
            recorded.own_settings.extend(weights.iter().map(|weight| (weight.clone(), own)));
            unmatched += usize::from(!is_whole);
        }
        given = given.filter(|_| is_whole).map(|given| [given, weights].concat());
    }
    recorded.given_weights = given;
    if unmatched > 0 {
        recorded.warn(format!(
            "The file does not settle which weights belong to {unmatched} of its parameter groups, which have a rate or \
             a decay of their own. Those weights get the first group's; set theirs by layer."
        ));
    }
}
