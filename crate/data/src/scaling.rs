//! Fits the scaling of inputs and targets on the training set.

use weightroom_core::dataset::{Dataset, Task, feature_axis};
use weightroom_core::model::Normalize;
use weightroom_core::spread::Spread;

use crate::summary::Feature;
use crate::{Scaling, Schema};

/// Images whose values stay within this have been scaled already.
const SCALED_LIMIT: f64 = 8.0;

pub struct Fitted {
    pub scaling: Scaling,
    pub features: Vec<Feature>,
    pub targets: Vec<Feature>,
}

/// Sets the data set's `scaling` and `target_scaling`.
pub fn fit(dataset: &mut Dataset, schema: &Schema, are_tokens: bool) -> Fitted {
    let is_image = dataset.shape.len() >= 3;
    let spreads = dataset.spreads();
    let is_scaled = is_image && spreads.iter().all(|spread| spread.max.max(-spread.min) <= SCALED_LIMIT);
    let scaling = match schema.options.scaling {
        _ if are_tokens => Scaling::None,
        Some(chosen) => chosen,
        None if is_scaled => Scaling::None,
        None => Scaling::Standard,
    };
    let features = match is_image {
        true => describe(spreads, &[], "channel", scaling),
        false => describe(spreads, &schema.input_names(), "feature", scaling),
    };
    dataset.scaling = normalize(&features, scaling);

    let mut targets = Vec::new();
    match dataset.task {
        Task::Classes | Task::Labels => {}
        Task::Input => dataset.target_scaling = dataset.scaling.clone(),
        Task::Numbers => {
            let shape = &dataset.target_shape;
            let spread = |channel| Spread::of_channel(dataset.train.targets.values(), shape, channel);
            let spreads = (0..shape[feature_axis(shape)]).map(spread).collect();
            let scaling = schema.options.scaling.unwrap_or(Scaling::Standard);
            targets = describe(spreads, &dataset.classes, "output", scaling);
            dataset.target_scaling = normalize(&targets, scaling);
        }
    }
    Fitted { scaling, features, targets }
}

/// Without a name for each spread, they go by `noun` and number.
fn describe(spreads: Vec<Spread>, names: &[String], noun: &str, scaling: Scaling) -> Vec<Feature> {
    let has_names = names.len() == spreads.len();
    let feature = |(index, Spread { min, max, mean, std }): (usize, Spread)| {
        let name = if has_names { names[index].clone() } else { format!("{noun} {}", index + 1) };
        let (offset, scale) = match scaling {
            Scaling::Standard => (mean, std),
            Scaling::Minmax => (min, max - min),
            Scaling::None => (0.0, 1.0),
        };
        let scale = if min < max && (scale as f32).is_normal() { scale } else { 1.0 };
        Feature { name, min, max, mean, std, offset, scale }
    };
    spreads.into_iter().enumerate().map(feature).collect()
}

fn normalize(features: &[Feature], scaling: Scaling) -> Option<Normalize> {
    let (mean, std) = features.iter().map(|feature| (feature.offset, feature.scale)).unzip();
    (scaling != Scaling::None).then_some(Normalize { mean, std })
}
