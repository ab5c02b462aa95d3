//! Works out a trainable model from another framework's checkpoint, and writes it back under that framework's names.
//!
//! Variables are grouped into layers (`inventory`). The file's `config`, a `guess` from shapes, or a `given` model
//! proposes plans, and the `judge` ranks them on the user's data.

mod config;
mod export;
mod given;
mod guess;
mod inventory;
mod judge;
mod layout;
mod names;
mod optimizer;
mod origin;
mod packed;
mod plan;
mod report;
mod scaling;

use weightroom_core::dataset::Dataset;
use weightroom_core::model::{Layer, Model};
use weightroom_core::settings::Optimizer;
use weightroom_core::state::{Source, State};
use weightroom_core::{Error, Result};

pub use export::export;
pub use origin::Origin;
pub use report::{Basis, Report};

use inventory::Inventory;
use judge::Judge;
use origin::Packaging;

/// Runs a model on whole examples without training it. The model may end anywhere, and the state may hold more.
pub type Forward<'a> = dyn FnMut(&Model, &State, &[f32]) -> Result<Vec<f32>> + 'a;

#[derive(Clone, Copy, Debug, Default)]
pub struct Hints<'a> {
    /// Used in place of the file's config or a guess.
    pub model: Option<&'a Model>,
    /// Allows a new last layer when the data has more classes than the model has outputs.
    pub new_head: bool,
}

#[derive(Clone, Debug)]
pub struct Imported {
    pub model: Model,
    /// Lacks the variables of layers that the source does not have.
    pub state: State,
    /// The optimizer whose slots are in `state`.
    pub optimizer: Option<Optimizer>,
    pub step: u64,
    /// The classes in the order of the model's outputs, where that is not the data's.
    pub classes: Option<Vec<String>>,
    /// Layers that the file marks as not trainable.
    pub frozen: Vec<String>,
    pub origin: Origin,
    pub report: Report,
}

pub fn import(source: &Source, data: &Dataset, hints: Hints, forward: &mut Forward) -> Result<Imported> {
    let mut warnings = Vec::new();
    // The config comes first, because it names an obstacle better than the variables do.
    let described = config::read(source).or_else(|error| hints.model.map(|_| None).ok_or(error))?;
    let inventory = Inventory::new(source, &mut warnings)?;
    let described = described.and_then(|config| config.bind(&inventory, &mut warnings));
    let frozen = described.as_ref().map_or_else(Vec::new, |config| config.frozen.clone());

    let mut judge = Judge::new(source, data, forward);
    let (basis, mut plan) = match (hints.model, &described) {
        (Some(model), _) => {
            (Basis::Given, given::choose(model, described.as_ref(), &inventory, &mut judge, &mut warnings)?)
        }
        (None, Some(config)) => (Basis::Config, config.choose(&inventory, &mut judge)?),
        (None, None) => (Basis::Guessed, guess::choose(&inventory, &mut judge, &mut warnings)?),
    };
    let outputs = plan.outputs();
    if outputs < data.classes.len() {
        warnings.push(replace_head(&mut plan, data.classes.len(), hints.new_head)?);
    }

    let bindings = plan.bind(source)?;
    let mut state = plan::state(source, &bindings);
    let carried = optimizer::carry(source, inventory.framework, &bindings, &mut state, &mut warnings);
    let mut origin = Origin::new(&inventory, &plan, &bindings, &carried, &mut warnings);
    let is_described = basis == Basis::Config && outputs == plan.outputs();
    origin.packaging = Some(Packaging::new(source, if is_described { &plan.model.layers } else { &[] }));
    let report = Report::new(basis, &inventory, &plan, &bindings, &judge, carried.account, warnings);
    let classes = judge::numbered_classes(data, plan.outputs());
    let frozen = frozen.into_iter().filter(|name| plan.units.iter().any(|unit| unit.name == *name)).collect();
    let (optimizer, step) = (carried.optimizer, carried.step);
    Ok(Imported { model: plan.model, state, optimizer, step, classes, frozen, origin, report })
}

/// Returns the warning to give.
fn replace_head(plan: &mut plan::Plan, classes: usize, allowed: bool) -> Result<String> {
    let fact = format!("The data has {classes} classes, but the model tells only {} apart", plan.outputs());
    let head = plan.model.layers.iter_mut().rfind(|layer| layer.name().is_some());
    match head {
        Some(Layer::Dense { name, units, .. }) if allowed => {
            *units = classes;
            plan.units = plan.units.iter().filter(|unit| unit.name != *name).cloned().collect();
            Ok(format!("{fact}, so its last layer, \"{name}\", starts afresh, and no assumption could be tested."))
        }
        Some(Layer::Dense { .. }) => Err(Error::new(
            "too-few-outputs",
            format!("{fact}. Replace its last layer (newHead), or check the label column."),
        )),
        _ => Err(mismatch(format!("{fact}. Give a model that ends with a dense layer of {classes} units."))),
    }
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new("unsupported-model", message)
}

/// `fault` follows the layer's name, as in "is an LSTM".
fn in_the_way(layer: &str, fault: &str) -> Error {
    unsupported(format!(
        "This model cannot be trained here: \"{layer}\" {fault}. Weightroom trains a single chain of dense, 2D \
         convolution, batch norm, pooling and dropout layers, with ReLU, tanh, sigmoid or GELU."
    ))
}

fn mismatch(message: impl Into<String>) -> Error {
    Error::new("data-mismatch", message)
}

fn wrong_data(wanted: &str, data: &Dataset) -> Error {
    let found = match data.shape[..] {
        [features] => format!("{features} features"),
        _ => format!("{} images (channels first)", weightroom_core::shapes::spell(&data.shape)),
    };
    mismatch(format!("The model takes {wanted}, but the data has {found}. Choose data of the kind it was made for."))
}
