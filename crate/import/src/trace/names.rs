//! What the names of stored tensors say.

use weightroom_core::shapes::count;
use weightroom_core::state::SourceVariable;

use super::Learning;

/// How the frameworks' names for a layer's variables start.
const PARTS: [&str; 10] =
    ["weight", "bias", "kernel", "gamma", "beta", "running_", "moving_", "embeddings", "depthwise_", "pointwise_"];

/// Without what TensorFlow adds to the name of a variable when it is read or frozen.
fn plain(name: &str) -> &str {
    let endings = [":0", "/resource", "/ReadVariableOp", "/read"];
    endings.iter().fold(name, |name, ending| name.strip_suffix(ending).unwrap_or(name))
}

/// The layer that a variable's name points to, as `fc.weight` does to `fc`.
pub(super) fn layer_of(variable: &str) -> Option<&str> {
    let name = plain(variable);
    let in_scope = name.rsplit_once(['.', '/']).filter(|(_, last)| PARTS.iter().any(|part| last.starts_with(part)));
    let layer = in_scope.map(|(scope, _)| scope).or(name.strip_suffix("_weight")).or(name.strip_suffix("_bias"));
    layer.filter(|layer| !layer.is_empty())
}

/// For a layer that is one variable. It must differ from the names of other layers' variables.
pub(super) fn table_of(variable: &str) -> String {
    let name = plain(variable);
    match name.rsplit_once('.') {
        Some((scope, last)) if layer_of(name).is_some() || last == "values" => format!("{scope}_{last}"),
        _ => name.into(),
    }
}

/// Whether its name is one that frameworks give to what learns.
fn is_parameter(variable: &SourceVariable) -> bool {
    let name = &variable.name;
    let last = plain(name).rsplit(['.', '/']).next().unwrap_or_default();
    let was_read = name.contains("/ReadVariableOp") || name.ends_with("/read");
    // TensorFlow names a literal after the argument that it was passed as, such as swish's `beta`.
    let is_literal = variable.shape.is_empty() && name.contains('/');
    was_read || last.starts_with("Variable") || !is_literal && PARTS.iter().any(|part| last.starts_with(part))
}

/// Words in the names of tensors that frameworks store but do not train.
const BUFFERS: [&str; 12] =
    ["mean", "std", "var", "variance", "mask", "pe", "freq", "freqs", "cos", "sin", "eps", "epsilon"];
/// The last words of names that TensorFlow gives a literal operand.
const LITERALS: [&str; 4] = ["x", "y", "Const", "Cast"];
/// Names of single numbers that learn.
const GAINS: [&str; 5] = ["scale", "temperature", "alpha", "gain", "gate"];

/// For a file that does not say which of its tensors learn.
pub fn guess_learning(variable: &SourceVariable) -> Learning {
    let name = plain(&variable.name);
    let last = name.rsplit(['.', '/']).next().unwrap_or_default();
    let has_word = |words: &[&str]| last.split('_').any(|word| words.contains(&word));
    let is_generated =
        name.contains("::") || name.starts_with(['/', '_']) || name.starts_with("val_") || name.starts_with("const");
    let values = &variable.values;
    let is_uniform = values.iter().all(|&value| value == values[0]);
    let is_whole = !values.is_empty() && values.iter().all(|value| value.fract() == 0.0 || value.is_infinite());
    // PyTorch's GPT examples call their causal mask `bias`.
    let is_mask = is_whole && (is_generated || !is_uniform);
    let is_sinusoid = values.starts_with(&[0.0, 1.0, 0.0, 1.0]);

    if has_word(&BUFFERS) || is_mask || is_sinusoid {
        Learning::AsWeight
    } else if is_parameter(variable) {
        Learning::Learns
    } else if count(&variable.shape) == 1 {
        if has_word(&GAINS) && !name.contains('/') { Learning::Likely } else { Learning::AsWeight }
    } else if has_word(&LITERALS) && name.contains('/') || name.starts_with("Const") {
        Learning::AsWeight
    } else {
        Learning::Likely
    }
}
