//! The loss that a model was compiled with.

use serde_json::Value;
use weightroom_graph::objective::{Ending, Loss};

use super::config::{abridged, function_name};

const LOSSES: [(Loss, &[&str]); 5] = [
    (Loss::CrossEntropy, &["categoricalcrossentropy", "sparsecategoricalcrossentropy", "softmaxcrossentropy"]),
    (Loss::BinaryCrossEntropy, &["binarycrossentropy", "bce", "sigmoidcrossentropy"]),
    (Loss::Mse, &["meansquarederror", "mse"]),
    (Loss::Mae, &["meanabsoluteerror", "mae"]),
    (Loss::Huber, &["huber", "huberloss"]),
];

/// Which of a model's outputs is trained.
pub struct Output<'a> {
    pub position: usize,
    pub name: &'a str,
    pub ending: Option<Ending>,
}

/// `None` if the file records no loss that can be used here.
pub fn read(training: &Value, output: &Output, warnings: &mut Vec<String>) -> Option<Loss> {
    let recorded = for_output(&training["loss"], output);
    let name = function_name(recorded)?;
    let Some(&(loss, _)) = LOSSES.iter().find(|(_, names)| names.contains(&name.as_str())) else {
        let title = recorded.as_str().or(recorded["config"].as_str()).or(recorded["class_name"].as_str())?;
        warnings.push(format!(
            "The model was trained with the loss {title}, which is not available here. The data decides the loss \
             instead, unless you choose one."
        ));
        return None;
    };
    for (key, value) in recorded["config"].as_object().into_iter().flatten() {
        if !is_applied(key, value) {
            warnings.push(format!("The loss has {key} = {}, which is not applied here.", abridged(value)));
        }
    }
    let weight = for_output(&training["loss_weights"], output);
    if weight.as_f64().is_some_and(|weight| weight != 1.0) {
        warnings.push(format!("The loss has a weight of {weight}, which is not applied here."));
    }
    let takes_logits =
        recorded["config"]["from_logits"] == true || name.starts_with("softmax") || name.starts_with("sigmoid");
    Some(fit_to_ending(loss, takes_logits, output.ending, warnings))
}

/// A model with several outputs may have a list of settings, or a dictionary by name.
fn for_output<'a>(setting: &'a Value, output: &Output) -> &'a Value {
    match setting {
        Value::Array(_) => &setting[output.position],
        Value::Object(fields) if !fields.contains_key("class_name") => &setting[output.name],
        _ => setting,
    }
}

fn is_applied(key: &str, value: &Value) -> bool {
    match key {
        "name" | "fn" | "dtype" | "from_logits" => true,
        "reduction" => {
            matches!(value.as_str(), Some("auto" | "sum_over_batch_size" | "mean" | "mean_with_sample_weight"))
        }
        "axis" => value == -1,
        "delta" => value.as_f64() == Some(1.0),
        "ignore_class" => value.is_null(),
        _ => value.is_null() || value == false || value.as_f64() == Some(0.0),
    }
}

/// Our cross-entropies take logits, whereas Keras's take whatever the model gives for probabilities.
fn fit_to_ending(loss: Loss, takes_logits: bool, ending: Option<Ending>, warnings: &mut Vec<String>) -> Loss {
    let (loss, warning) = match (loss, ending) {
        (Loss::BinaryCrossEntropy, Some(Ending::Softmax)) => (
            Loss::CrossEntropy,
            "The model ends in a softmax, and was trained with binary cross-entropy. Here it trains with \
             cross-entropy.",
        ),
        (Loss::CrossEntropy, Some(Ending::Sigmoid)) => (
            loss,
            "The model ends in a sigmoid for each class. Here its logits are trained with softmax cross-entropy \
             instead.",
        ),
        (Loss::CrossEntropy | Loss::BinaryCrossEntropy, None) if !takes_logits => (
            loss,
            "The loss took the model's outputs for probabilities, although the model ends in no softmax or sigmoid. \
             Here they are taken for logits.",
        ),
        _ => return loss,
    };
    warnings.push(warning.into());
    loss
}
