//! The optimizers of Keras, TensorFlow and TensorFlow.js: from a config, from variables, or from their slots alone.

use serde_json::Value;
use weightroom_core::keras::{MODEL_CONFIG, TRAINING_CONFIG};
use weightroom_core::optimizer::{Clipping, Optimizer, OptimizerName};
use weightroom_core::schedule::Schedule;
use weightroom_core::state::{Source, SourceVariable};

use super::{MomentumUnit, Recorded, beta_of_power, counts_steps, is_slot, keras_schedule, steps, tidy, title};
use crate::names::{Framework, Name, words};

/// Moments with no step count are taken to be past their bias correction.
pub const UNKNOWN_UPDATES: u64 = 100_000;
/// Their slots look like those of ours, and mean something else.
const LOOKALIKES: [&str; 9] = ["Adamax", "Adadelta", "Adagrad", "Adafactor", "Ftrl", "Lamb", "LARS", "Lion", "Muon"];
/// The keys of a config that are applied, or that do not bear on the updates.
const KNOWN_KEYS: [&str; 25] = [
    "name",
    "learning_rate",
    "learningRate",
    "lr",
    "decay",
    "momentum",
    "nesterov",
    "use_nesterov",
    "useNesterov",
    "rho",
    "beta_1",
    "beta_2",
    "beta1",
    "beta2",
    "epsilon",
    "weight_decay",
    "clipnorm",
    "global_clipnorm",
    "clipvalue",
    "ema_momentum",
    "ema_overwrite_frequency",
    "jit_compile",
    "is_legacy_optimizer",
    "loss_scale_factor",
    "schedule_decay",
];

pub fn read(source: &Source, in_graph: Option<Optimizer>) -> Recorded {
    let file = File::new(source, in_graph);
    let mut recorded = Recorded { step: steps(source), ..Recorded::default() };
    recorded.updates = recorded.step.unwrap_or_default();
    recorded.settings.clipping = file.clipping(&mut recorded);
    let name = match file.kind() {
        Ok(name) => name,
        Err(foreign) => {
            recorded.foreign = foreign;
            return recorded;
        }
    };

    let usual_rate = if name == OptimizerName::Sgd { 0.01 } else { 1e-3 };
    let rate = file.rate_and_schedule(name, &mut recorded);
    recorded.rate_is_default = rate.is_none();
    let plain = Optimizer::new(name, rate.unwrap_or(usual_rate));
    let mut optimizer = match name {
        OptimizerName::Sgd => file.sgd(plain, &mut recorded),
        OptimizerName::Adam | OptimizerName::Adamw => file.adam(plain, &mut recorded),
        OptimizerName::Rmsprop => file.rmsprop(plain, &mut recorded),
    };
    if name == OptimizerName::Adam && file.is_unnamed() {
        recorded.warn(
            "The file does not name its optimizer. Its slots are taken for Adam's, but those of AdamW, Nadam and Lamb \
             look the same.",
        );
    }
    let mut unused = file.unknown_options();
    if let Err(option) = file.add_weight_decay(&mut optimizer) {
        unused.push(option);
    }
    recorded.warn_of_unused(&unused);
    recorded.settings.optimizer = Some(optimizer);
    recorded
}

/// The optimizer's settings, wherever the framework put them.
struct File<'a> {
    source: &'a Source,
    framework: Framework,
    /// Keras's or TensorFlow.js's, with any package's name. Empty if there is no config.
    class: String,
    config: Value,
    in_graph: Option<Optimizer>,
}

impl<'a> File<'a> {
    fn new(source: &'a Source, in_graph: Option<Optimizer>) -> Self {
        let json =
            |key| source.metadata.get(key).and_then(|text| serde_json::from_str(text).ok()).unwrap_or(Value::Null);
        let [training, model] = [TRAINING_CONFIG, MODEL_CONFIG].map(json);
        let places = [&training["optimizer_config"], &training["optimizer"], &model["compile_config"]["optimizer"]];
        let mut described = places.into_iter().find(|place| !place.is_null()).unwrap_or(&Value::Null);
        // Mixed precision wraps the optimizer.
        if let Some(inner) = described["config"].get("inner_optimizer") {
            described = inner;
        }
        let class = described["class_name"].as_str().or(described.as_str()).unwrap_or_default().into();
        Self { source, framework: Framework::of(source), class, config: described["config"].clone(), in_graph }
    }

    fn slots(&self) -> impl Iterator<Item = &'a SourceVariable> {
        self.source.variables.iter().filter(|variable| is_slot(variable, ""))
    }

    fn has_slots(&self, kind: &str) -> bool {
        self.slots().any(|slot| slot.slot.as_deref() == Some(kind))
    }

    /// Whether the class or a slot's name has `word`.
    fn speaks_of(&self, word: &str) -> bool {
        let has_word = |text: &str| words(text).iter().any(|own| own.eq_ignore_ascii_case(word));
        has_word(&self.class) || self.slots().any(|slot| has_word(title(slot)))
    }

    /// Keras 3 stores slots by position, so in a file of weights alone nothing says whose they are.
    fn is_unnamed(&self) -> bool {
        let is_positional = |slot: &SourceVariable| Name::parse(&slot.name).position.is_some();
        self.class.is_empty() && self.slots().all(is_positional)
    }

    /// Or else the name of a kind that we lack, if the file gives it.
    fn kind(&self) -> Result<OptimizerName, Option<String>> {
        let class = self.class.rsplit('>').next().unwrap_or_default();
        match class.to_lowercase().as_str() {
            "sgd" | "momentum" => return Ok(OptimizerName::Sgd),
            "adam" | "nadam" => return Ok(OptimizerName::Adam),
            "adamw" => return Ok(OptimizerName::Adamw),
            "rmsprop" => return Ok(OptimizerName::Rmsprop),
            "" => {}
            _ => return Err(Some(class.into())),
        }
        if let Some(optimizer) = self.in_graph {
            return Ok(optimizer.name);
        }
        if let Some(lookalike) = LOOKALIKES.into_iter().find(|name| self.speaks_of(name)) {
            return Err(Some(lookalike.into()));
        }
        // Slots that are known only by position can be mistaken for second moments, which are never negative.
        let is_false = |slot: &SourceVariable| {
            slot.slot.as_deref() == Some("second-moment") && slot.values.iter().any(|&it| it < 0.0)
        };
        match ["first-moment", "second-moment", "momentum"].map(|kind| self.has_slots(kind)) {
            _ if self.slots().any(is_false) => Err(None),
            [true, true, _] => Ok(OptimizerName::Adam),
            [false, true, _] => Ok(OptimizerName::Rmsprop),
            [false, false, true] if !self.speaks_of("rmsprop") => Ok(OptimizerName::Sgd),
            _ => Err(None),
        }
    }

    /// Keras's optimizers count their steps, and TensorFlow's own do not, even in a `tf.train.Checkpoint`.
    fn is_keras(&self) -> bool {
        let counts =
            || self.source.variables.iter().any(|variable| variable.role == "optimizer" && counts_steps(variable));
        let is_keras_file = ["keras", "hdf5"].contains(&self.source.format.as_str());
        self.framework == Framework::Keras && (is_keras_file || !self.class.is_empty() || counts())
    }

    /// From a variable if there is one, since a callback may have changed it.
    fn number(&self, keys: &[&str]) -> Option<f64> {
        let stored = |key: &&str| {
            let is_it = |it: &&SourceVariable| it.role == "optimizer" && Name::parse(&it.name).path.ends_with(key);
            self.source.variables.iter().find(is_it)?.scalar
        };
        let stated = |key: &&str| self.config[key].as_f64();
        keys.iter().find_map(stored).or_else(|| keys.iter().find_map(stated)).map(tidy)
    }

    fn decay(&self) -> Option<f64> {
        self.number(&["/decay"]).or(self.config["decay"].as_f64().map(tidy))
    }

    fn rate_and_schedule(&self, name: OptimizerName, recorded: &mut Recorded) -> Option<f64> {
        let described = &self.config["learning_rate"];
        let mut first_rate = None;
        if described.is_object() {
            match keras_schedule::read(described, recorded.step.unwrap_or_default()) {
                Some((rate, schedule)) => {
                    recorded.settings.schedule = Some(schedule);
                    return Some(rate);
                }
                None => {
                    let class = described["class_name"].as_str().unwrap_or("of its own");
                    recorded.warn(format!("The file's schedule, {class}, is not offered here. The learning rate stays constant, so check it."));
                    first_rate = described["config"]["initial_learning_rate"].as_f64();
                }
            }
        }
        // In TensorFlow.js, the `decay` of RMSprop is its alpha.
        if let Some(decay) =
            self.decay().filter(|&decay| decay > 0.0 && (self.is_keras() || name != OptimizerName::Rmsprop))
        {
            recorded.settings.schedule = Some(Schedule::InverseTime { every: 1, decay, staircase: false });
        }
        let rate = self.number(&["optimizer/vars/1", "learning_rate", "lr", "learningRate"]).filter(|&rate| rate > 0.0);
        rate.or(first_rate).or(self.in_graph.map(|optimizer| optimizer.learning_rate))
    }

    fn clipping(&self, recorded: &mut Recorded) -> Option<Clipping> {
        let limit = |key: &str| self.config[key].as_f64().filter(|&limit| limit > 0.0);
        // Before TensorFlow took it over, Keras's `clipnorm` was that of all gradients together.
        let is_joint = self.config.get("lr").is_some() || self.config.get("name").is_none();
        let all = [
            limit("global_clipnorm").map(|limit| Clipping::GlobalNorm { limit }),
            limit("clipnorm")
                .map(|limit| if is_joint { Clipping::GlobalNorm { limit } } else { Clipping::Norm { limit } }),
            limit("clipvalue").map(|limit| Clipping::Value { limit }),
        ];
        let mut all = all.into_iter().flatten();
        let first = all.next();
        if all.next().is_some() {
            recorded.warn("The source clips gradients in two ways. Only their norm is clipped here, and clipvalue is not applied.");
        }
        first
    }

    fn momentum(&self) -> Option<f64> {
        self.number(&["momentum"]).or(self.in_graph.and_then(|optimizer| optimizer.momentum))
    }

    fn sgd(&self, plain: Optimizer, recorded: &mut Recorded) -> Optimizer {
        let momentum =
            self.momentum().or(self.has_slots("momentum").then_some(0.9)).filter(|&momentum| momentum != 0.0);
        let looks_ahead = ["nesterov", "use_nesterov", "useNesterov"].iter().any(|key| self.config[key] == true)
            || self.in_graph.is_some_and(|optimizer| optimizer.nesterov == Some(true));
        if self.is_keras() {
            recorded.unit = MomentumUnit::Velocity;
        }
        Optimizer { momentum, nesterov: (looks_ahead && momentum.is_some()).then_some(true), ..plain }
    }

    fn rmsprop(&self, plain: Optimizer, recorded: &mut Recorded) -> Optimizer {
        let in_graph = self.in_graph.unwrap_or(plain);
        if self.framework == Framework::Pytorch {
            return Optimizer { momentum: self.has_slots("momentum").then_some(0.9), ..plain };
        }
        recorded.unit = MomentumUnit::Descent;
        let momentum = self.momentum().filter(|&momentum| momentum != 0.0);
        let alpha = self.number(&["rho"]).or(self.decay().filter(|_| !self.is_keras())).or(in_graph.alpha);
        let usual_epsilon = if self.framework == Framework::Tensorflow { 1e-10 } else { 1e-7 };
        // Until 2.11, Keras added epsilon after the root, unless there was momentum. Those versions record a `decay`.
        let is_after_root = self.is_keras() && self.decay().is_some() && momentum.is_none();
        Optimizer {
            momentum,
            alpha: Some(alpha.unwrap_or(0.9)),
            epsilon: Some(self.number(&["epsilon"]).or(in_graph.epsilon).unwrap_or(usual_epsilon)),
            epsilon_under_root: (!is_after_root).then_some(true),
            ..plain
        }
    }

    fn adam(&self, plain: Optimizer, recorded: &mut Recorded) -> Optimizer {
        let in_graph = self.in_graph.unwrap_or(plain);
        let mut betas = [
            self.number(&["beta_1", "beta1"]).unwrap_or(in_graph.betas()[0]),
            self.number(&["beta_2", "beta2"]).unwrap_or(in_graph.betas()[1]),
        ];
        recorded.updates = self.updates_from_powers(&mut betas).or(recorded.step).unwrap_or(UNKNOWN_UPDATES);
        let usual_epsilon = if matches!(self.framework, Framework::Keras | Framework::Tfjs) { 1e-7 } else { 1e-8 };
        let mut epsilon = self.number(&["epsilon"]).or(in_graph.epsilon).unwrap_or(usual_epsilon);
        if matches!(self.framework, Framework::Keras | Framework::Tensorflow) && recorded.updates > 0 {
            // They add epsilon before the bias correction. This makes the next update the same.
            epsilon /= (1.0 - betas[1].powf(recorded.updates as f64 + 1.0)).sqrt();
        }
        Optimizer { betas: Some(betas), epsilon: Some(epsilon), ..plain }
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
        let exponent = steps(self.source).filter(|_| !first_agrees).map_or(implied, |steps| steps as f64 + 1.0);
        for (index, beta) in betas.iter_mut().enumerate() {
            *beta = power(index).map_or(*beta, |power| root(power, exponent));
        }
        Some((exponent as u64).saturating_sub(1))
    }

    /// Keras decays weights apart from the gradient, as only AdamW and plain SGD do here. Fails with what is left out.
    fn add_weight_decay(&self, optimizer: &mut Optimizer) -> Result<(), String> {
        let decay = self.number(&["weight_decay"]).filter(|&decay| decay > 0.0);
        if optimizer.name == OptimizerName::Adamw && !self.config.is_null() {
            optimizer.weight_decay = Some(0.0);
        }
        let Some(mut decay) = decay else { return Ok(()) };
        // TensorFlow Addons does not multiply it by the rate.
        if self.class.starts_with("Addons>") {
            decay /= optimizer.learning_rate;
        }
        match optimizer.name {
            OptimizerName::Adam | OptimizerName::Adamw => optimizer.name = OptimizerName::Adamw,
            OptimizerName::Sgd if optimizer.momentum.is_none() => {}
            OptimizerName::Sgd | OptimizerName::Rmsprop => return Err(format!("a decoupled weight_decay of {decay}")),
        }
        optimizer.weight_decay = Some(decay);
        Ok(())
    }

    /// Such as `amsgrad`, `centered` or `use_ema`, where they are on.
    fn unknown_options(&self) -> Vec<String> {
        let is_on = |value: &Value| !(value.is_null() || *value == false || value.as_f64() == Some(0.0));
        let options = self.config.as_object().into_iter().flatten();
        let unknown = options.filter(|(key, value)| !KNOWN_KEYS.contains(&key.as_str()) && is_on(value));
        let mut unknown: Vec<String> = unknown.map(|(key, _)| key.clone()).collect();
        if self.speaks_of("nadam") {
            unknown.push("Nadam".into());
        }
        unknown
    }
}
