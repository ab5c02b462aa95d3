//! The front end for the configs of Keras 2, Keras 3 and TensorFlow.js's layers models.
//!
//! `network` reads how layers connect, `translator` follows those calls, the rules in `layers` add our layers for each,
//! and `store` finds their variables.

mod config;
mod input;
mod layers;
mod loss;
mod network;
mod notes;
mod store;
mod tensor;
mod translator;
pub(crate) mod wiring;

use serde_json::Value;
use weightroom_core::dataset::{Interpolation, PictureRecipe};
use weightroom_core::keras::{MODEL_CONFIG, TRAINING_CONFIG, VERSION, snake_case, split_counter};
use weightroom_core::state::Source;
use weightroom_core::{Error, Result};
use weightroom_graph::objective::Ending;
use weightroom_graph::{Fault, Kind, Model};

use self::config::{Config, Dialect};
use self::input::Input;
use self::network::{Link, Network};
use self::store::Store;
use self::tensor::{IMAGE, Tensor};
use self::translator::{BROKEN, Site, Translator};
use crate::draft::{Draft, Place};
use crate::{Choices, Described, Obstacle};

/// Layers without variables that a guess from shapes would miss.
const UNGUESSABLE: [&str; 12] = [
    "Add",
    "Subtract",
    "Multiply",
    "Average",
    "Maximum",
    "Minimum",
    "Concatenate",
    "Dot",
    "UpSampling2D",
    "Cropping2D",
    "Resizing",
    "Permute",
];

/// `None` also for a subclassed model, whose config lists no layers, and for a chain whose variables are not those
/// that its config describes. Their layers can still be guessed.
pub fn describe(source: &Source, choices: &Choices) -> Result<Option<Described>> {
    let Some(document) = json(source, MODEL_CONFIG) else { return Ok(listed_obstacles(source)) };
    let model = Config::new(document.get(MODEL_CONFIG).unwrap_or(&document));
    let Some(entries) = model.layers().filter(|entries| !entries.is_empty()) else { return Ok(None) };
    let dialect = dialect(source, entries);
    let Some(network) = Network::new(&model, dialect) else {
        let obstacles = vec![Obstacle { name: model.name.into(), fault: BROKEN.into() }];
        return Ok(Some(Described { obstacles, ..Described::default() }));
    };
    let layer_at = |link: &Link| Config::new(&entries[network.nodes[link.node].layer]);
    let outputs = output_names(network.outputs.iter().map(|link| layer_at(link).name));
    let chosen = chosen_output(&outputs, choices)?;
    let output = network.outputs[chosen];

    let needed = network.running_order(&[output]).unwrap_or_default();
    let used: Vec<&Link> = network.inputs.iter().filter(|link| needed.contains(&link.node)).collect();
    let Some(start) = used.first().copied().or(network.inputs.first()) else { return Ok(None) };
    let Some(input) = Input::new(&model, &layer_at(start), choices.input.as_deref()) else { return Ok(None) };

    let mut translator = Translator::new(Store::new(source), Draft::new(&input.shape)?, dialect, choices);
    translator.is_fixed_chain = network.is_chain() && !input.is_open;
    for other in used.iter().skip(1) {
        translator.obstruct(layer_at(other).name, "is a second input, and a model here takes one");
    }
    let first = translator.tensor_in(Place::Input, &input.order);
    let inputs: Vec<_> = network.inputs.iter().map(|link| (link == start).then(|| first.clone())).collect();
    let result = translator.run(&model, &network, &Site::default(), &inputs, &[output]).pop().flatten();
    let last = match result.map(|tensor| end(&mut translator, &tensor, &outputs[chosen])) {
        Some(Ok(place)) => Some(place),
        Some(Err(fault)) => {
            translator.obstruct(&outputs[chosen], fault);
            None
        }
        None => None,
    };
    if translator.described.obstacles.is_empty() {
        if !translator.misfits.is_empty() && (translator.is_fixed_chain || translator.store.is_untouched()) {
            return Ok(None);
        }
        if last.is_none() {
            translator.obstruct(model.name, BROKEN);
        }
    }

    let mut described = finish(translator, &input, last);
    let training = json(source, TRAINING_CONFIG).unwrap_or_else(|| document[TRAINING_CONFIG].clone());
    let trained = loss::Output { position: chosen, name: &outputs[chosen], ending: Ending::of(&described.model) };
    described.model.loss = loss::read(&training, &trained, &mut described.warnings);
    if outputs.len() > 1 {
        let count = outputs.len();
        described
            .warnings
            .push(format!("The model has {count} outputs. Only \"{}\" is trained here.", outputs[chosen]));
    }
    Ok(Some(Described { outputs, ..described }))
}

fn json(source: &Source, key: &str) -> Option<Value> {
    let mut value = serde_json::from_str(source.metadata.get(key)?).ok()?;
    config::untag(&mut value);
    Some(value)
}

fn dialect(source: &Source, layers: &[Value]) -> Dialect {
    let version = source.metadata.get(VERSION).map_or("", String::as_str);
    let is_keras3 = |layer: &Value| layer["config"]["batch_shape"].is_array();
    match source.format.as_str() {
        _ if version.starts_with("3.") || layers.iter().any(is_keras3) => Dialect::Keras3,
        "tfjs" => Dialect::Tfjs,
        _ => Dialect::Keras2,
    }
}

/// Each output has its layer's name, with a number if that layer gives several.
fn output_names<'a>(layers: impl Iterator<Item = &'a str>) -> Vec<String> {
    let layers: Vec<&str> = layers.collect();
    let name = |(position, layer): (usize, &&str)| match layers[..position].iter().filter(|it| *it == layer).count() {
        0 => layer.to_string(),
        earlier => format!("{layer}:{earlier}"),
    };
    layers.iter().enumerate().map(name).collect()
}

fn chosen_output(outputs: &[String], choices: &Choices) -> Result<usize> {
    let Some(wanted) = &choices.output else { return Ok(0) };
    outputs.iter().position(|name| name == wanted).ok_or_else(|| {
        let message = format!("The model has no output \"{wanted}\". Choose one of these: {}.", outputs.join(", "));
        Error::new("invalid-argument", message)
    })
}

/// Gives the output in Keras's layout. A final sigmoid stays last, so that the loss can include it.
fn end(translator: &mut Translator, output: &Tensor, name: &str) -> std::result::Result<Place, Fault> {
    if output.mask.is_some() {
        translator.notes.add(name, "marks some steps as padding, which Keras leaves out of the loss. Here they count");
    }
    match translator.draft.step(output.place) {
        Some((Kind::Sigmoid, logits)) => {
            Ok(translator.apply(Kind::Sigmoid, &[&Tensor { place: logits, ..output.clone() }])?.place)
        }
        _ if output.place == Place::Input => Ok(translator.apply(Kind::Identity, &[output])?.place),
        _ => Ok(translator.as_in_keras(output)?.place),
    }
}

fn finish(translator: Translator, input: &Input, output: Option<Place>) -> Described {
    let Translator { draft, notes, normalize, misfits, mut described, .. } = translator;
    let is_image = input.shape.len() == 3;
    described.model = Model {
        layers: output.map_or_else(Vec::new, |output| draft.finish(output)),
        input: (is_image || !input.is_open).then(|| input.shape.clone()),
        normalize,
        channels_last: (input.order == IMAGE).then_some(true),
        ..Model::default()
    };
    described.takes_any_size = is_image && input.is_open;
    if let [1 | 3, rows, columns] = input.shape[..] {
        // As Keras's own loaders resize.
        let interpolation = Interpolation::Bilinear;
        described.picture =
            Some(PictureRecipe { size: [rows, columns], crop_fraction: 1.0, interpolation, stretch: true });
    }
    described.obstacles.extend(misfits);
    described.warnings = notes.sentences();
    described
}

/// A file of weights alone still lists its layers, under their classes or default names: `layers/add_1`.
fn listed_obstacles(source: &Source) -> Option<Described> {
    let obstacle = |name: &str| {
        let stem = split_counter(name.rsplit('/').next()?).0;
        let class = UNGUESSABLE.iter().find(|class| snake_case(class) == stem)?;
        let fault = format!(
            "is a layer of type {class}, and a file of weights alone does not say how that connects. Save the whole \
             model with model.save(\"model.keras\"), or open the text of model.to_json() with the weights, as \
             model.json"
        );
        Some(Obstacle { name: name.into(), fault })
    };
    let listed = json(source, "keras_layers")?;
    let obstacles: Vec<_> = listed.as_array()?.iter().filter_map(Value::as_str).filter_map(obstacle).collect();
    (!obstacles.is_empty()).then(|| Described { obstacles, ..Described::default() })
}
