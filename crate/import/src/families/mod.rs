//! The front end for bare weights of the well-known families, which their names and shapes give away.

mod hub;
mod mobilenet;
mod network;
mod resnet;
mod vgg;
mod weights;

use std::collections::BTreeSet;

use weightroom_core::Result;
use weightroom_core::dataset::PictureRecipe;
use weightroom_core::model::Normalize;
use weightroom_core::shapes::spell;
use weightroom_core::state::Source;
use weightroom_graph::layers::Batchnorm;
use weightroom_graph::{Kind, Model, Part, expand};

use self::hub::Hub;
use self::network::{Built, Network, obstacle};
use self::weights::{Weights, is_state};
use crate::draft::Draft;
use crate::torch_modules::activation;
use crate::view::View;
use crate::{Choices, Described, Fill, Obstacle};

const IMAGENET_SIDE: usize = 224;
const IMAGENET_CROP: f64 = 0.875;
const IMAGENET_MEAN: [f64; 3] = [0.485, 0.456, 0.406];
const IMAGENET_STD: [f64; 3] = [0.229, 0.224, 0.225];
const CIFAR_SIDE: usize = 32;
const REMEDY: &str =
    "Export the model with torch.onnx.export(model, example, \"model.onnx\", optimize=False), and open that";

type Recognise = fn(&Weights) -> Option<Recognised>;

/// Each family has a variable that shows where its names begin.
const FAMILIES: [(&str, Recognise); 5] = [
    (resnet::ANCHOR, resnet::recognise),
    (mobilenet::TORCHVISION_V2_ANCHOR, mobilenet::recognise),
    (mobilenet::TORCHVISION_V3_ANCHOR, mobilenet::recognise),
    (mobilenet::TIMM_ANCHOR, mobilenet::recognise),
    (vgg::ANCHOR, vgg::recognise),
];

struct Recognised {
    name: String,
    /// What timm's names for the models that `build` makes start with, before their first digit.
    architectures: &'static [&'static str],
    /// The first convolution.
    stem: &'static str,
    is_for_imagenet: bool,
    /// What the names cannot show, as a list that follows "It is taken to have".
    assumed: &'static str,
    build: fn(&mut Network) -> Built,
}

pub fn describe(source: &Source, choices: &Choices) -> Result<Option<Described>> {
    let recognise = |(anchor, recognise): (&str, Recognise)| {
        let weights = Weights::find(source, anchor)?;
        Some((recognise(&weights)?, weights))
    };
    let Some((family, weights)) = FAMILIES.into_iter().find_map(recognise) else { return Ok(None) };
    let Some(&[_, channels, _, _]) = weights.weight(family.stem) else { return Ok(None) };
    let hub = Hub::new(source);
    let mut described = preprocessing(&family, &hub, channels);
    if let Some(input) = choices.input.as_ref().filter(|input| input.len() == 3 && input[0] == channels) {
        described.model.input = Some(input.clone());
    }

    // timm marks the models that it took from TensorFlow.
    let is_ported = hub.get("architecture").is_some_and(|name: &str| name.starts_with("tf_"));
    let mut net = Network {
        weights: &weights,
        draft: Draft::new(described.model.input.as_deref().unwrap_or_default())?,
        norm: Batchnorm { epsilon: is_ported.then_some(1e-3), ..Batchnorm::default() },
        pads_same: is_ported,
        new_head: None,
        warnings: Vec::new(),
    };
    described.obstacles = contradictions(&family, &hub);
    match (family.build)(&mut net) {
        Ok(output) => {
            described.model.layers = net.draft.finish(output);
            described.classes = hub.classes(net.channels(output));
            described.warnings.append(&mut net.warnings);
            bind(&mut described, &weights, &family, net.new_head.as_deref())?;
            described.obstacles.extend(other_activations(&described.model, &weights));
        }
        Err(Obstacle { name, fault }) => {
            let fault = format!("{}, in what looks like a {}. {REMEDY}", fault.trim_end_matches('.'), family.name);
            described.obstacles.push(Obstacle { name, fault });
        }
    }
    if hub.get::<&str>("architecture").is_none() {
        let Recognised { name, assumed, .. } = &family;
        let warning =
            format!("The weights have the names of a {name}. It is taken to have {assumed}, which names do not show.");
        described.warnings.insert(0, warning);
    }
    Ok(Some(Described { family: Some(family.name), ..described }))
}

/// The input, and how pictures become one.
fn preprocessing(family: &Recognised, hub: &Hub, channels: usize) -> Described {
    let (side, crop) = if family.is_for_imagenet { (IMAGENET_SIDE, IMAGENET_CROP) } else { (CIFAR_SIDE, 1.0) };
    let size = hub.size().unwrap_or([side, side]);
    let picture = PictureRecipe {
        size,
        crop_fraction: hub.crop_fraction().unwrap_or(crop),
        interpolation: hub.interpolation().unwrap_or_default(),
        stretch: hub.stretches(),
    };
    let mut warnings = Vec::new();
    if hub.size().is_none() {
        warnings
            .push(format!("No config.json states the size of its pictures, so the usual {side}x{side} is assumed."));
    }
    let fits = |normalize: &Normalize| {
        [&normalize.mean, &normalize.std].iter().all(|it| it.len() == 1 || it.len() == channels)
    };
    let mut normalize = hub.normalize().filter(fits);
    if normalize.is_none() && family.is_for_imagenet && channels == IMAGENET_MEAN.len() {
        normalize = Some(Normalize { mean: IMAGENET_MEAN.into(), std: IMAGENET_STD.into() });
        warnings.push(
            "No config.json states how pictures are scaled, so ImageNet's mean and deviation are assumed.".into(),
        );
    }
    Described {
        takes_any_size: true,
        states_scaling: normalize.is_some(),
        picture: matches!(channels, 1 | 3).then_some(picture),
        model: Model { input: Some(vec![channels, size[0], size[1]]), normalize, ..Model::default() },
        warnings,
        ..Described::default()
    }
}

/// What timm's config says that would make the model another than the names suggest.
fn contradictions(family: &Recognised, hub: &Hub) -> Vec<Obstacle> {
    let mut settings = Vec::new();
    if let Some(architecture) = hub.get::<&str>("architecture") {
        let stem = architecture.split(|letter: char| letter.is_ascii_digit()).next().unwrap_or_default();
        if !family.architectures.contains(&stem) {
            settings.push(format!("the architecture {architecture}"));
        }
    }
    if let Some(pool) = hub.get("global_pool").filter(|&pool: &&str| pool != "avg") {
        settings.push(format!("global_pool \"{pool}\""));
    }
    let arguments = hub.get::<serde_json::Map<_, _>>("model_args").unwrap_or_default();
    let shown_by_shapes = ["num_classes", "in_chans", "layers", "channels", "stem_width", "cardinality", "base_width"];
    settings.extend(
        arguments
            .keys()
            .filter(|key| !shown_by_shapes.contains(&key.as_str()))
            .map(|key| format!("the argument {key}")),
    );
    let fault = |setting| format!("names {setting}, which differs from a plain {}. {REMEDY}", family.name);
    settings.into_iter().map(|setting| obstacle("config.json", fault(setting))).collect()
}

/// A pickled model shows its activations, though not where they apply.
fn other_activations(model: &Model, weights: &Weights) -> Vec<Obstacle> {
    let is_used = |kind: &Kind| model.layers.iter().any(|layer| layer.kind == *kind);
    let mut obstacles = Vec::new();
    for (name, module) in &weights.modules {
        let Some(class) = module.torch_class() else { continue };
        if activation(module, class).is_ok_and(|kind| !is_used(&kind)) {
            obstacles.push(obstacle(name, format!("is a {class}, which this family does not have. {REMEDY}")));
        }
    }
    obstacles
}

/// Fills each of the model's variables from the one of its name, and accounts for all others.
fn bind(described: &mut Described, weights: &Weights, family: &Recognised, new_head: Option<&str>) -> Result<()> {
    let variables = &weights.source.variables;
    let mut used = BTreeSet::new();
    for spec in expand(&described.model)?.variables {
        let Some(&variable) = weights.positions.get(spec.name.as_str()) else {
            if spec.part != Part::NumBatchesTracked && new_head != Some(&spec.layer) {
                described.obstacles.push(obstacle(&spec.name, format!("is missing from this {}", family.name)));
            }
            continue;
        };
        if variables[variable].shape != spec.shape {
            let [found, wanted] = [&variables[variable].shape[..], &spec.shape].map(spell);
            described
                .obstacles
                .push(obstacle(&spec.name, format!("is {found}, where a {} has {wanted}. {REMEDY}", family.name)));
        }
        used.insert(variable);
        described.fills.insert(spec.name, Fill::Source { variable, view: View::default() });
    }

    let top = |name: &str| name.split('.').next().map(String::from);
    let blocks: BTreeSet<_> = described.model.layers.iter().filter_map(|layer| top(layer.name()?)).collect();
    let mut outside = Vec::new();
    for (_, variable) in variables.iter().enumerate().filter(|(at, variable)| is_state(variable) && !used.contains(at))
    {
        // Under an empty prefix, a second copy of the model has one more level to its names.
        let is_inside = |name: &str| {
            top(name).is_some_and(|top| blocks.contains(&top))
                || name.ends_with(".weight")
                    && !weights.positions.contains_key(name.split_once('.').map_or("", |it| it.1))
        };
        if variable.name.strip_prefix(weights.prefix).is_some_and(is_inside) {
            described.obstacles.push(obstacle(&variable.name, format!("has no place in a {}. {REMEDY}", family.name)));
        } else if !variable.shape.is_empty() {
            outside.push(&variable.name);
        }
    }
    match outside[..] {
        [] => {}
        [only] => described.warnings.push(format!("\"{only}\" lies outside the {}, and is not used.", family.name)),
        [first, ..] => described.warnings.push(format!(
            "\"{first}\" and {} more variables lie outside the {}, and are not used.",
            outside.len() - 1,
            family.name
        )),
    }
    Ok(())
}
