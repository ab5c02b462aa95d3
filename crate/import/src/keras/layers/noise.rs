//! Layers that act only in training.

use weightroom_graph::Kind;
use weightroom_graph::layers::Dropout;

use super::shaping::centre_crop;
use crate::keras::tensor::Translated;
use crate::keras::translator::{Call, Translator};

const SKIPPED: [&str; 8] = [
    "GaussianNoise",
    "GaussianDropout",
    "AlphaDropout",
    "ActivityRegularization",
    "AugMix",
    "CutMix",
    "MixUp",
    "RandAugment",
];

pub fn acts_only_in_training(class: &str) -> bool {
    // RandomFourierFeatures is a projection.
    SKIPPED.contains(&class) || class.starts_with("Random") && class != "RandomFourierFeatures"
}

pub fn skip(to: &mut Translator, call: &Call) -> Translated {
    call.config.read_all();
    to.notes.add(call.config.name, format!("({}) acts only in training, and is left out", call.config.class));
    call.input().cloned()
}

pub fn random_crop(to: &mut Translator, call: &Call) -> Translated {
    to.notes.add(call.config.name, "crops at random in training. Here it always keeps the middle");
    centre_crop(to, call)
}

pub fn dropout(to: &mut Translator, call: &Call) -> Translated {
    let config = call.config;
    let mut input = call.input()?.clone();
    let rate = config.number("rate").unwrap_or(0.0);
    let noise_shape = config.get("noise_shape").as_array().and_then(|lengths| lengths.get(1..));
    let shared: Vec<usize> = match noise_shape {
        _ if config.class.starts_with("Spatial") => {
            let channel_axis = if config.is_channels_first() { 0 } else { input.rank().saturating_sub(1) };
            (0..input.rank()).filter(|&axis| axis != channel_axis).collect()
        }
        Some(lengths) if lengths.len() == input.rank() => {
            (0..input.rank()).filter(|&axis| lengths[axis] == 1).collect()
        }
        Some(_) => return Err(config.unusable("noise_shape")),
        None => Vec::new(),
    };
    if call.site.is_inference {
        return Ok(input);
    }
    if !shared.is_empty() && input.flattened.is_some() {
        input = to.as_in_keras(&input)?;
    }
    let shared: Vec<i32> = shared.into_iter().map(|axis| input.our_axis(axis) as i32).collect();
    to.map(Kind::Dropout(Dropout { rate, shared: Some(shared).filter(|axes| !axes.is_empty()) }), &input)
}
