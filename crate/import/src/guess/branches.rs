//! Looks for what bare weights cannot show: a residual branch.

use std::collections::BTreeSet;

use weightroom_graph::{INPUT, Kind, Layer, expand};

use super::wording::{activation_title, has_kernel};
use crate::plan::Plan;

/// A branch around one layer is only a change to its weights, which luck can favour.
const SHORT_SKIP_RARITY: f64 = 1.5;
/// Models with this many pairs of layers that keep their shape are hardly ever trained without residual branches.
const MANY_PAIRS: usize = 4;

/// The input of the layer at `from` is added to the input of the layer at `to`.
#[derive(Clone, Copy)]
struct Skip {
    from: usize,
    to: usize,
}

/// `plan` with a branch around each run of one or two layers that keeps its input's shape, and around all such runs.
pub fn with_skips(plan: &Plan) -> Vec<Plan> {
    let mut probes = Vec::new();
    for (span, after_activation) in [(2, false), (2, true), (1, false), (1, true)] {
        let rarity = if span == 1 { SHORT_SKIP_RARITY } else { 0.0 };
        let skips = possible_skips(plan, span, after_activation);
        let all = side_by_side(&skips);
        if all.len() > 1 {
            probes.push(with(plan, &all, rarity));
        }
        probes.extend(skips.into_iter().map(|skip| with(plan, &[skip], rarity)));
    }
    probes
}

/// The first layer that a branch could go around, if the chain looks like a residual network: it has many pairs of
/// layers that keep their shape, or several that are named as the blocks of one are, such as `layer1.0.conv1`.
pub fn likely_branch(plan: &Plan) -> Option<&str> {
    let name = |at: usize| plan.model.layers[at].name();
    let block_of = |at: usize| name(at)?.rsplit_once(['.', '/']).map(|(block, _)| block);
    let size_of = |block: &str| {
        (0..plan.model.layers.len())
            .filter(|&at| has_kernel(&plan.model.layers[at]) && block_of(at) == Some(block))
            .count()
    };
    let skips = possible_skips(plan, 2, false);
    let whole_block = |skip: &Skip| {
        let second = (skip.from + 1..skip.to).find(|&at| has_kernel(&plan.model.layers[at]))?;
        block_of(skip.from).filter(|&block| block_of(second) == Some(block) && size_of(block) == 2)
    };
    let blocks: BTreeSet<&str> = skips.iter().filter_map(whole_block).collect();
    if blocks.len() < 2 && side_by_side(&skips).len() < MANY_PAIRS {
        return None;
    }
    name(skips[0].from)
}

fn possible_skips(plan: &Plan, span: usize, after_activation: bool) -> Vec<Skip> {
    let layers = &plan.model.layers;
    let Ok(graph) = expand(&plan.model) else { return Vec::new() };
    let kernels: Vec<usize> = (0..layers.len()).filter(|&at| has_kernel(&layers[at])).collect();
    let hidden = &kernels[..kernels.len().saturating_sub(1)];
    let is_passed = |layer: &&Layer| {
        matches!(layer.kind, Kind::Batchnorm(_)) || (after_activation && activation_title(layer).is_some())
    };
    let skip = |run: &[usize]| {
        let after = run[span - 1] + 1;
        let skip = Skip { from: run[0], to: after + layers[after..].iter().take_while(is_passed).count() };
        let shape = &graph.layers[skip.to].input;
        let keeps_size = graph.layers[skip.from..skip.to].iter().all(|layer| layer.input[1..] == shape[1..]);
        (keeps_size && graph.layers[skip.from].input == *shape).then_some(skip)
    };
    hidden.windows(span).filter_map(skip).collect()
}

/// The earliest that do not overlap.
fn side_by_side(skips: &[Skip]) -> Vec<Skip> {
    let mut chosen: Vec<Skip> = Vec::new();
    for &skip in skips {
        if chosen.last().is_none_or(|last| last.to <= skip.from) {
            chosen.push(skip);
        }
    }
    chosen
}

fn with(plan: &Plan, skips: &[Skip], rarity: f64) -> Plan {
    let mut layers: Vec<Layer> = Vec::new();
    let mut saved = String::new();
    for (at, layer) in plan.model.layers.iter().enumerate() {
        if skips.iter().any(|skip| skip.to == at) {
            let inputs = vec![name_of_last(&mut layers), saved.clone()];
            layers.push(Layer { inputs: Some(inputs), ..Kind::Add.into() });
        }
        if skips.iter().any(|skip| skip.from == at) {
            saved = name_of_last(&mut layers);
        }
        layers.push(layer.clone());
    }
    let mut probe = Plan { rarity: plan.rarity + rarity, ..plan.clone() };
    probe.probed_branch = plan.model.layers[skips[0].from].name.clone();
    probe.model.layers = layers;
    probe
}

fn name_of_last(layers: &mut [Layer]) -> String {
    let count = layers.len();
    layers.last_mut().map_or(INPUT.into(), |last| last.name.get_or_insert_with(|| format!("skipped {count}")).clone())
}
