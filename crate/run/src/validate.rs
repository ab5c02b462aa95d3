//! Refuses whatever would make a step impossible or wrong, before the engine sees it.

use weightroom_core::dataset::{Dataset, Inputs};
use weightroom_core::settings::Settings;
use weightroom_core::shapes::{count, spell};
use weightroom_core::{Error, Result};
use weightroom_graph::limits::MAX_LEARNING_VALUES;
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::op::Op;
use weightroom_graph::{Graph, Model, VariableSpec};

use crate::Run;
use crate::edits::unknown_layer;

/// A set smaller than a batch is one batch.
pub fn batch_size(settings: &Settings, examples: usize) -> usize {
    settings.batch_size.min(examples)
}

fn invalid_setting(message: impl Into<String>) -> Error {
    Error::new("invalid-setting", message)
}

/// How the model's outputs meet the data's targets. `data` is `None` for a run that only predicts.
pub fn validate(model: &Model, graph: &Graph, run: &Run, data: Option<&Dataset>) -> Result<Objective> {
    check_settings(graph, &run.settings)?;
    check_learning(graph, run)?;
    let Some(data) = data else { return Ok(Objective::without_data(model, graph)) };
    check_inputs(graph, data)?;
    if !graph.variables.iter().any(|spec| spec.part.is_trained()) {
        return Err(Error::new("invalid-model", "The model has nothing to train. Add a dense or conv2d layer."));
    }
    let objective = Objective::new(model, graph, data)?;
    check_targets(objective.loss, data)?;
    check_batch_norms(model, graph, run, batch_size(&run.settings, data.train.count))?;
    Ok(objective)
}

fn check_settings(graph: &Graph, settings: &Settings) -> Result<()> {
    settings.validate()?;
    if settings.augments() && graph.input_shape().len() != 3 {
        return Err(invalid_setting(
            "Only images can be shifted, flipped or cropped, and this model's input is not one. Set shift and crop to 0, and flip to false.",
        ));
    }
    let is_known = |name: &&String| graph.variables.iter().any(|spec| spec.layer == **name || spec.name == **name);
    match settings.layer_settings.keys().find(|name| !is_known(name)) {
        Some(name) => Err(unknown_layer(graph, name, "give a rate or a decay")),
        None => Ok(()),
    }
}

fn check_learning(graph: &Graph, run: &Run) -> Result<()> {
    let learning = graph.variables.iter().filter(|spec| spec.part.is_trained() && run.learns(&spec.layer));
    let values: usize = learning.clone().map(VariableSpec::count).sum();
    let Some(largest) = learning.max_by_key(|spec| spec.count()).filter(|_| values > MAX_LEARNING_VALUES) else {
        return Ok(());
    };
    let message = format!(
        "{values} values would learn, too many for a tab, whose limit is {MAX_LEARNING_VALUES}. Freeze or shrink some \
         layers; the largest is \"{}\".",
        largest.layer
    );
    Err(Error::new("invalid-model", message))
}

fn check_inputs(graph: &Graph, data: &Dataset) -> Result<()> {
    let input = graph.input_shape();
    if count(input) != count(&data.shape) || (input.len() == data.shape.len() && input != data.shape) {
        let [wanted, given] = [input, &data.shape].map(spell);
        let message = format!("The model takes inputs of {wanted}, but the data has {given}. Give data that fits it.");
        return Err(Error::new("data-mismatch", message));
    }
    for set in [&data.train, &data.dev, &data.test].into_iter().filter(|_| graph.vocabulary().is_some()) {
        let fault = match &set.inputs {
            Inputs::Floats(values) => token_fault(graph, values),
            Inputs::Pixels(_) => Some("The model takes token ids, but the data has pixels.".into()),
        };
        if let Some(fault) = fault {
            return Err(Error::new("data-mismatch", format!("{fault} Give data that fits it.")));
        }
    }
    Ok(())
}

/// What is wrong with `inputs`, if the model takes token ids.
pub fn token_fault(graph: &Graph, inputs: &[f32]) -> Option<String> {
    let tokens = graph.vocabulary()?;
    let at = inputs.iter().position(|&id| id.fract() != 0.0 || !(0.0..tokens as f32).contains(&id))?;
    let example = at / count(graph.input_shape());
    Some(format!("The model takes token ids from 0 to {}, but example {example} holds {}.", tokens - 1, inputs[at]))
}

fn check_targets(loss: Loss, data: &Dataset) -> Result<()> {
    let takes_shares = matches!(loss, Loss::CrossEntropy | Loss::BinaryCrossEntropy);
    match data.train.targets.values().iter().find(|value| takes_shares && !(0.0..=1.0).contains(*value)) {
        Some(value) => Err(invalid_setting(format!(
            "The loss {} needs targets from 0 to 1, but the data has {value}. Use mse, mae or huber for numbers.",
            loss.name()
        ))),
        None => Ok(()),
    }
}

fn check_batch_norms(model: &Model, graph: &Graph, run: &Run, batch: usize) -> Result<()> {
    for (position, (layer, nodes)) in model.layers.iter().zip(&graph.layers).enumerate() {
        let sees_one_value = graph.nodes[nodes.nodes.clone()].iter().any(|node| match node.op {
            Op::BatchNorm(options) => batch == 1 && count(&node.shape) == node.shape[options.axis],
            _ => false,
        });
        if sees_one_value && layer.name().is_some_and(|name| run.learns(name)) {
            let label = layer.label(position);
            return Err(invalid_setting(format!(
                "{label} cannot learn from one value at a time. Use a batch size of 2 or more."
            )));
        }
    }
    Ok(())
}
