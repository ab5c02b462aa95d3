//! Accounts for the options that no rule applies: each is harmless, an obstacle or a warning.

use serde_json::Value;
use weightroom_graph::Fault;

use super::config::Config;

/// A warning names this many layers, and counts the rest.
const NAMED: usize = 3;

/// They say how a layer starts, is stored or is scheduled, and not what it computes.
const HARMLESS: [&str; 22] = [
    "name",
    "trainable",
    "seed",
    "autocast",
    "batch_input_shape",
    "batch_shape",
    "input_length",
    "input_shape",
    "query_shape",
    "key_shape",
    "value_shape",
    "implementation",
    "unroll",
    "use_cudnn",
    "unit_forget_bias",
    "synchronized",
    "fused",
    "flash_attention",
    "softmax_robust_masking",
    "robust_masking",
    "renorm_momentum",
    "lora_alpha",
];

/// With one of these set, a layer predicts something that ours would not.
const UNSUPPORTED: [&str; 9] = [
    "time_major",
    "use_gate",
    "sliding_window",
    "rms_scaling",
    "quantization_config",
    "crop_to_aspect_ratio",
    "pad_to_aspect_ratio",
    "antialias",
    "ragged",
];

fn is_set(value: &Value) -> bool {
    !(value.is_null() || value == false || value.as_f64() == Some(0.0))
}

pub fn check_options(config: &Config) -> Result<(), Fault> {
    let unsupported = UNSUPPORTED.iter().find(|key| is_set(&config.options[key]));
    unsupported.map_or(Ok(()), |key| Err(config.unusable(key)))
}

/// Warnings, each with the layers that it is about.
#[derive(Default)]
pub struct Notes(Vec<(String, Vec<String>)>);

impl Notes {
    /// `note` follows the layer's name, and has no full stop.
    pub fn add(&mut self, layer: &str, note: impl Into<String>) {
        let note = note.into();
        let name = format!("\"{layer}\"");
        match self.0.iter_mut().find(|(known, _)| *known == note) {
            Some((_, names)) if names.contains(&name) => {}
            Some((_, names)) => names.push(name),
            None => self.0.push((note, vec![name])),
        }
    }

    pub fn add_unread(&mut self, layer: &str, config: &Config) {
        for (key, value) in config.unread() {
            if !is_set(value) || HARMLESS.contains(&key) || key.ends_with("_initializer") {
                continue;
            }
            match key {
                "dtype" => self.add_precision(layer, value),
                "stateful" => self.add(layer, "is stateful. Here each example starts from a state of zeros"),
                _ => self.add(layer, format!("has the option {key}, which is not applied here")),
            }
        }
    }

    fn add_precision(&mut self, layer: &str, policy: &Value) {
        let name = policy.as_str().or(policy["config"]["name"].as_str()).unwrap_or_default();
        if name.ends_with("float16") || name.ends_with("float64") {
            self.add(layer, format!("computes in {name}. Here it computes in float32"));
        }
    }

    pub fn sentences(&self) -> Vec<String> {
        let sentence = |(note, names): &(String, Vec<String>)| {
            let (named, unnamed) = names[1..].split_at((names.len() - 1).min(NAMED - 1));
            let likewise = match (named, unnamed.len()) {
                ([], _) => String::new(),
                (_, 0) => format!(" The same goes for {}.", named.join(" and ")),
                (_, more) => format!(" The same goes for {} and {more} more.", named.join(", ")),
            };
            format!("{} {note}.{likewise}", names[0])
        };
        self.0.iter().map(sentence).collect()
    }
}
