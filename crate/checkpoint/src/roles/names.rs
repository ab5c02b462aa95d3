//! Roles from naming conventions, each confirmed by a shape or a dtype.

use std::collections::{HashMap, HashSet};

use super::{OPTIMIZERS, make_slot, optimizer_in};
use crate::DType;
use crate::formats::object_graph::{self, stem};
use crate::index::{Role, SlotKind, Variable};
use crate::text;

pub const AVERAGE: &str = "ExponentialMovingAverage";
const SLOT_WORDS: [&str; 12] = [
    AVERAGE,
    "AdamWeightDecayOptimizer",
    "adam_m",
    "adam_v",
    "m",
    "v",
    "vhat",
    "momentum",
    "rms",
    "mg",
    "accumulator",
    "accum_grad",
];
const COUNTERS: [&str; 9] =
    ["global_step", "save_counter", "step", "steps", "epoch", "epochs", "iteration", "train_step", "n_averaged"];
const SETTINGS: [&str; 11] = [
    "beta1_power",
    "beta2_power",
    "beta_1",
    "beta_2",
    "learning_rate",
    "lr",
    "iterations",
    "iter",
    "decay",
    "current_loss_scale",
    "good_steps",
];
const SCORES: [&str; 8] =
    ["loss", "val_loss", "best_loss", "accuracy", "best_acc", "best_acc1", "best_score", "best_model_score"];
const BUFFERS: [&str; 10] = [
    "moving_mean",
    "moving_variance",
    "moving_stddev",
    "running_mean",
    "running_var",
    "num_batches_tracked",
    "inv_freq",
    "masked_bias",
    "position_ids",
    "weight_u",
];

/// The variables that a slot could belong to, by name.
pub struct Owners(HashMap<String, usize>);

impl Owners {
    pub fn new(variables: &[Variable]) -> Self {
        Self(variables.iter().map(|variable| variable.name.clone()).zip(0..).collect())
    }

    pub fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        self.0.retain(|_, position| keep(*position));
    }

    fn exactly(&self, name: &str, shape: &[u64], variables: &[Variable]) -> Option<String> {
        self.0.get(name).filter(|&&position| variables[position].shape == shape).map(|_| name.into())
    }

    /// A slot made inside a scope has that scope before its owner's name.
    pub fn ending(&self, name: &str, shape: &[u64], variables: &[Variable]) -> Option<String> {
        let endings = std::iter::successors(Some(name), |name| name.split_once('/').map(|(_, rest)| rest));
        endings.take(8).find_map(|ending| self.exactly(ending, shape, variables))
    }
}

/// Changes only variables that still count as weights.
pub fn assign(variables: &mut [Variable], tensorflow: bool) {
    let owners = Owners::new(variables);
    suffixed_slots(variables, &owners, tensorflow);
    ownerless_slots(variables, &owners);
    for position in 0..variables.len() {
        if variables[position].role() != Role::Weight {
            continue;
        }
        match run_slot(&variables[position], &owners, variables) {
            Some((owner, word)) => drop(make_slot(&mut variables[position], owner, &word, "")),
            None => variables[position].meaning.role = plain_role(&variables[position]),
        }
    }
    // A step count has the optimizer of the slots beside it.
    let optimizer =
        variables.iter().filter_map(|variable| variable.meaning.slot.as_ref()).find(|slot| !slot.optimizer.is_empty());
    let optimizer = optimizer.map(|slot| slot.optimizer.clone()).unwrap_or_default();
    for slot in variables.iter_mut().filter_map(|variable| variable.meaning.slot.as_mut()) {
        if slot.kind == SlotKind::Step && slot.optimizer.is_empty() {
            slot.optimizer = optimizer.clone();
        }
    }
}

/// `optimizer.<variable>.<slot>`, as training runs have it, perhaps under a scope.
fn run_slot(variable: &Variable, owners: &Owners, variables: &[Variable]) -> Option<(Option<String>, String)> {
    let (scope, rest) = variable.name.split_once("optimizer.")?;
    let (owner, word) = rest.rsplit_once('.')?;
    let fits =
        |owner: &String| owners.0.get(owner).is_some_and(|&at| word == "step" || variables[at].shape == variable.shape);
    let owner = [format!("{scope}{owner}"), owner.into()].into_iter().find(fits);
    let known = matches!(word, "exp_avg" | "exp_avg_sq" | "momentum_buffer" | "step");
    (owner.is_some() || known).then(|| (owner, word.into()))
}

/// `<owner>/<word>`, as TF1 and TensorFlow.js have it.
fn suffixed_slots(variables: &mut [Variable], owners: &Owners, any_word: bool) {
    let mut found = Vec::new();
    for (position, variable) in variables.iter().enumerate().filter(|(_, variable)| variable.role() == Role::Weight) {
        let Some((stem, word)) = variable.name.rsplit_once('/') else { continue };
        let base = text::split_counter(word).0;
        let known = OPTIMIZERS.contains(&base) || SLOT_WORDS.contains(&base);
        let owner = match known {
            true => owners.ending(stem, &variable.shape, variables),
            false => owners.exactly(stem, &variable.shape, variables).filter(|_| any_word),
        };
        found.extend(owner.map(|owner| (position, owner, word.to_string(), known)));
    }
    let trained: HashSet<&str> = found.iter().filter(|slot| slot.2 != AVERAGE).map(|slot| slot.1.as_str()).collect();
    let mut uses: HashMap<&str, usize> = HashMap::new();
    found.iter().for_each(|slot| *uses.entry(text::split_counter(&slot.2).0).or_default() += 1);
    let has_adam = variables.iter().any(|variable| variable.name.ends_with("beta1_power"));
    for (position, owner, word, known) in &found {
        let (variable, base) = (&mut variables[*position], text::split_counter(word).0);
        if trained.contains(variable.name.as_str()) {
            continue;
        } else if *known {
            let scope = variable.name.split_once(owner.as_str()).map_or("", |(scope, _)| optimizer_in(scope));
            make_slot(
                variable,
                Some(owner.clone()),
                word,
                if word.starts_with(char::is_lowercase) { scope } else { "" },
            );
        } else if uses[base] > 1 {
            // An optimizer can be given any name, and its slots then have that.
            let stand_in = if has_adam { word.replacen(base, "Adam", 1) } else { word.clone() };
            make_slot(variable, Some(owner.clone()), &stand_in, "").name = word.clone();
        } else {
            variable.meaning.note = Some(format!("This may be an optimizer's slot of {owner}; the file does not say."));
        }
    }
}

/// `<owner>/Adam` is still a slot when its owner has been left out, if `Adam_1` is there too. An optimizer
/// with one slot must be in use elsewhere in the file.
fn ownerless_slots(variables: &mut [Variable], owners: &Owners) {
    let slots = variables.iter().filter_map(|variable| variable.meaning.slot.as_ref());
    let in_use: HashSet<String> = slots.map(|slot| text::split_counter(&slot.name).0.into()).collect();
    let trained: HashSet<String> = variables.iter().filter_map(|variable| variable.meaning.owner.clone()).collect();
    for position in 0..variables.len() {
        let Variable { name, shape, meaning, .. } = &variables[position];
        let Some((owner, word)) = name.rsplit_once('/').filter(|_| meaning.role == Role::Weight) else { continue };
        let base = text::split_counter(word).0;
        if !(OPTIMIZERS.contains(&base) || base == AVERAGE) || owners.0.contains_key(owner) || trained.contains(name) {
            continue;
        }
        let pair = [format!("{owner}/{base}"), format!("{owner}/{base}_1")];
        let has_one_slot = matches!(base, "Momentum" | "Adagrad" | "ProximalAdagrad" | AVERAGE);
        if (has_one_slot && in_use.contains(base))
            || pair.iter().all(|slot| owners.exactly(slot, shape, variables).is_some())
        {
            let (owner, word) = (owner.to_string(), word.to_string());
            make_slot(&mut variables[position], None, &word, "");
            variables[position].meaning.note = Some(format!("Its weight, {owner}, is not in this file."));
        }
    }
}

fn leaf(name: &str) -> &str {
    let name = stem(name);
    name.strip_suffix(":0").unwrap_or(name).rsplit(['/', '.']).next().unwrap_or_default().trim_start_matches('_')
}

fn plain_role(variable: &Variable) -> Role {
    let (name, meaning) = (&variable.name, &variable.meaning);
    let is_called = |words: &[&str]| {
        let mut leaves = [name].into_iter().chain(&meaning.paths).chain(&meaning.full_name).map(|name| leaf(name));
        leaves.any(|leaf| words.contains(&leaf) || words.contains(&text::split_counter(leaf).0))
    };
    let single = variable.count() == 1 && variable.shape.len() <= 1;
    let trainable = variable.dtype.is_float()
        || variable.dtype.is_complex()
        || (matches!(variable.dtype, DType::Opaque(_)) && variable.dtype.name() != "variant");
    // Quantised models keep their weights as integers.
    let has_weight_name = ["weight", "kernel", "bias"].iter().any(|word| leaf(name).contains(word));
    let quantised = meaning.quantisation.is_some() || (variable.dtype != DType::String && has_weight_name);
    // PaddlePaddle's and Flax's running statistics.
    let is_statistic =
        name.ends_with("._mean") || name.ends_with("._variance") || name.split('/').any(|part| part == "batch_stats");
    let is_metric = name.contains("keras_api/metrics/") || name.starts_with("metrics/");
    let is_mask = name.ends_with("attn.bias") && variable.shape.len() == 4;
    match () {
        () if name.ends_with(object_graph::KEY) || name.ends_with("/.ATTRIBUTES/OBJECT_CONFIG_JSON") => Role::Metadata,
        () if single && is_called(&COUNTERS) => Role::Counter,
        () if single && meaning.paths.is_empty() && is_called(&SCORES) => Role::Metadata,
        () if single && is_called(&SETTINGS) => Role::Optimizer,
        () if is_called(&BUFFERS) || is_statistic || is_metric || is_mask || !(trainable || quantised) => Role::Buffer,
        () => Role::Weight,
    }
}
