//! Looks for what shapes cannot show and we cannot train: a residual branch, or another activation.

use weightroom_core::model::Layer;
use weightroom_core::shapes::infer;

use crate::plan::{OTHER_ACTIVATIONS, Plan, Probe, is_activation};

/// A branch around one layer is only a change to its weights, which luck can favour.
const SHORT_SKIP_RARITY: f64 = 1.5;
const ACTIVATION_RARITY: f64 = 5.0;

/// `plan` with a branch around one or two layers that keep their input's shape, and with one around each such run.
pub fn with_skips(plan: &Plan) -> Vec<Plan> {
    let (layers, shapes) = (&plan.model.layers, infer(&plan.model).unwrap_or_default());
    let has_kernel = |at: &usize| matches!(layers[*at], Layer::Dense { .. } | Layer::Conv2d { .. });
    let kernels: Vec<usize> = (0..shapes.len()).filter(has_kernel).collect();
    let hidden = &kernels[..kernels.len().saturating_sub(1)];
    let mut probes = Vec::new();
    for (span, after_activation) in [(2, false), (2, true), (1, false), (1, true)] {
        let skip = |run: &[usize]| {
            let is_passed =
                |layer: &Layer| matches!(layer, Layer::Batchnorm { .. }) || (after_activation && is_activation(layer));
            let after = run[span - 1] + 1;
            let to = after + layers[after..].iter().take_while(|layer| is_passed(layer)).count();
            shapes[run[0]..=to].iter().all(|shape| shape.input[1..] == shapes[to].input[1..]).then_some((run[0], to))
        };
        let skips = hidden.windows(span).filter_map(skip).filter(|&(from, to)| shapes[from].input == shapes[to].input);
        let rarity = plan.rarity + if span == 1 { SHORT_SKIP_RARITY } else { 0.0 };
        let probe = |skips| Plan { probe: Probe::Skips(skips), rarity, ..plan.clone() };
        let mut all: Vec<(usize, usize)> = Vec::new();
        for skip in skips {
            probes.push(probe(vec![skip]));
            all.extend(all.last().is_none_or(|last| last.1 <= skip.0).then_some(skip));
        }
        probes.extend((all.len() > 1).then(|| probe(all)));
    }
    probes
}

pub fn with_other_activations(plan: &Plan) -> Vec<Plan> {
    let probe =
        |other| Plan { probe: Probe::Activation(other), rarity: plan.rarity + ACTIVATION_RARITY, ..plan.clone() };
    (0..OTHER_ACTIVATIONS.len()).filter(|_| plan.model.layers.iter().any(is_activation)).map(probe).collect()
}
