//! Finds a layer whose values are far larger or smaller than those of the layers around it.

use super::{Finding, FindingKind, median, rounded};
use crate::index::Variable;
use crate::text;
use crate::view::model::is_embedding;

/// How many layers on each side a layer is compared with.
const NEIGHBOURS: usize = 3;
/// How many times larger or smaller than theirs its typical value is.
const FAR: f64 = 30.0;
const DAMAGINGLY_FAR: f64 = 150.0;

/// A variable with its typical magnitude.
type Scale<'a> = (&'a Variable, f64);

/// `scales` are in the model's order.
pub fn findings(scales: Vec<Scale>) -> Vec<Finding> {
    let is_matrix = |(variable, _): &Scale| variable.shape.iter().filter(|&&length| length > 1).count() > 1;
    let (matrices, vectors): (Vec<Scale>, Vec<Scale>) = scales.into_iter().filter(|it| it.1 > 0.0).partition(is_matrix);
    let mut findings: Vec<Finding> =
        (0..matrices.len()).filter_map(|at| compare_with_neighbours(&matrices, at)).collect();
    findings.extend(largest_norm(vectors));
    findings
}

/// Biases and a norm's scales differ widely in sound models, so only a scale that dwarfs every other one counts.
fn largest_norm(mut vectors: Vec<Scale>) -> Option<Finding> {
    let is_scale = |label: &str| ["weight", "gamma", "gamma:0"].iter().any(|word| label.ends_with(word));
    vectors.retain(|(variable, _)| variable.count() > 1 && is_scale(variable.label()));
    text::sort(&mut vectors, |a, b| b.1.total_cmp(&a.1));
    let [(variable, typical), (_, next), _, ..] = vectors[..] else { return None };
    let times = typical / next;
    let message = format!(
        "has scales of around {}, which is {} times larger than in any other norm. That swamps the next layer. Check how \
         it was initialised, scaled or merged.",
        rounded(typical),
        rounded(times),
    );
    (times >= FAR).then(|| Finding::new(variable, FindingKind::Scale, times >= DAMAGINGLY_FAR, message))
}

fn compare_with_neighbours(scales: &[Scale], at: usize) -> Option<Finding> {
    let (variable, typical) = scales[at];
    let start = at.saturating_sub(NEIGHBOURS).min(scales.len().saturating_sub(2 * NEIGHBOURS + 1));
    let window = (start..scales.len()).take(2 * NEIGHBOURS + 1);
    let neighbours: Vec<f64> = window.filter(|&other| other != at).map(|other| scales[other].1).collect();
    let usual = median(&neighbours);
    let distance = |other: f64| (typical / other).max(other / typical);
    // Of two layers, or of two against two, there is no telling which is the odd one.
    let far_from = neighbours.iter().filter(|&&other| distance(other) >= FAR).count();
    let is_only_pair = neighbours.len() == 1;
    if far_from * 2 <= neighbours.len() || (is_only_pair && typical < usual) {
        return None;
    }
    let is_damage = distance(usual) >= DAMAGINGLY_FAR;
    // T5's tokens and Whisper's positions are some fifty times the size of their other weights.
    if is_embedding(variable) && !is_damage {
        return None;
    }
    let (direction, effect) = if typical > usual { ("larger", "swamps") } else { ("smaller", "starves") };
    let message = format!(
        "has values of around {}, which is {} times {direction} than in the layers around it. Unless a norm follows, that \
         {effect} the next layer. Check how it was initialised, scaled or merged.",
        rounded(typical),
        rounded(distance(usual)),
    );
    Some(Finding::new(variable, FindingKind::Scale, is_damage, message))
}
