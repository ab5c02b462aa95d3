//! What the names and shapes of bare weights show to be more than a chain that can be guessed.

use std::collections::BTreeSet;

use weightroom_core::shapes::{count, spell};
use weightroom_core::state::Source;
use weightroom_core::{Error, Result};
use weightroom_graph::Part;
use weightroom_graph::limits::MAX_VALUES;

use crate::described::{Obstacle, clauses};
use crate::names::{Framework, Name};
use crate::unsupported;

const EMBEDDING: &[&str] = &["embedding", "embeddings", "embed"];
/// Words in a variable's name. The embedding and the recurrent layers that a chain may have are taken out before.
const TELLING_WORDS: [(&[&str], &str); 8] = [
    (&["lstm"], "is an LSTM of an unusual form"),
    (&["gru", "rnn", "recurrent", "hh", "ih", "bidirectional"], "is a recurrent layer of an unusual form"),
    (EMBEDDING, "is a second embedding"),
    (&["attention", "attn"], "is an attention layer"),
    (&["depthwise", "separable"], "is a depthwise convolution"),
    (&["transpose", "deconv"], "is a transposed convolution"),
    (&["shortcut"], "is part of a residual branch"),
    (&["parametrizations"], "has a reparametrised weight"),
];

pub fn refusal(source: &Source, obstacles: &[Obstacle]) -> Error {
    unsupported(format!(
        "This checkpoint has only weights, and they form no chain of layers that can be guessed: {}. {}",
        clauses(obstacles),
        Framework::of(source).how_to_describe()
    ))
}

pub fn check_size(source: &Source, arrays: &[usize]) -> Result<()> {
    let variables = || arrays.iter().map(|&at| &source.variables[at]);
    let total = variables().map(|variable| count(&variable.shape)).fold(0, usize::saturating_add);
    if total > MAX_VALUES {
        return Err(unsupported(format!("This model has {total} values, and a tab can hold up to {MAX_VALUES}.")));
    }
    match variables().find(|variable| variable.shape.contains(&0)) {
        Some(empty) => {
            Err(unsupported(format!("\"{}\" has no values. Use another checkpoint of this model.", empty.name)))
        }
        None => Ok(()),
    }
}

pub fn in_variables(source: &Source, names: &[Name], arrays: &[usize]) -> Vec<Obstacle> {
    let biased: BTreeSet<&str> =
        names.iter().filter(|name| name.part == Some(Part::Bias)).map(|name| name.scope.as_str()).collect();
    let mut obstacles = Vec::new();
    for &at in arrays {
        let name = &names[at];
        let shape = &source.variables[at].shape;
        // A dense layer may be called "embedding"; a real embedding has no bias.
        let is_telling =
            |words: &[&str]| name.has_word(words) && !(words == EMBEDDING && biased.contains(name.scope.as_str()));
        if let Some((words, fault)) = TELLING_WORDS.iter().find(|(words, _)| is_telling(words)) {
            let mut enclosing = name.scope.match_indices(['/', '.']).map(|(end, _)| &name.scope[..end]);
            let layer = enclosing.find(|scope| Name::parse(scope).has_word(words)).unwrap_or(&name.scope);
            obstacles.push(Obstacle { name: layer.into(), fault: (*fault).into() });
        } else if !is_vector(shape) && !matches!(shape.len(), 2 | 4) {
            let fault = format!("has a {} weight, as a 1D or 3D convolution or attention does", spell(shape));
            obstacles.push(Obstacle { name: name.scope.clone(), fault });
        }
    }
    obstacles
}

pub fn is_vector(shape: &[usize]) -> bool {
    shape.iter().filter(|&&length| length != 1).count() <= 1
}
