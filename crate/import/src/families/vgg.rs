//! torchvision's VGG, with or without batch norm.
//!
//! Many other chains have a `features` and a `classifier`, so this takes only those with all of VGG's proportions.

use weightroom_graph::Kind;
use weightroom_graph::layers::AdaptivePool;

use super::Recognised;
use super::network::{Built, Network};
use super::weights::Weights;
use crate::draft::Place;

pub const ANCHOR: &str = "features.0.weight";
/// The convolutions before each pool, in VGG-11, 13, 16 and 19.
const DEPTHS: [[usize; 5]; 4] = [[1, 1, 2, 2, 2], [2, 2, 2, 2, 2], [2, 2, 3, 3, 3], [2, 2, 4, 4, 4]];
const POOLED_SIDE: usize = 7;
const DROPOUT: f64 = 0.5;

fn has_norms(weights: &Weights) -> bool {
    weights.has("features.1")
}

/// The positions in `features` of each stage's convolutions.
fn stages(weights: &Weights) -> Option<Vec<Vec<usize>>> {
    let unit_length = if has_norms(weights) { 3 } else { 2 };
    let convolutions = weights.numbered("features", 4);
    let place = |depths: &[usize; 5]| {
        let mut next = 0;
        let stage = |&depth: &usize| {
            let first = next;
            next += depth * unit_length + 1;
            (0..depth).map(|unit| first + unit * unit_length).collect()
        };
        depths.iter().map(stage).collect::<Vec<Vec<usize>>>()
    };
    DEPTHS.iter().map(place).find(|stages| stages.concat() == convolutions)
}

pub fn recognise(weights: &Weights) -> Option<Recognised> {
    let convolutions = stages(weights)?.concat();
    let shapes: Vec<&[usize]> =
        convolutions.iter().filter_map(|at| weights.weight(&format!("features.{at}"))).collect();
    let pooled = shapes.last()?[0].saturating_mul(POOLED_SIDE * POOLED_SIDE);
    let first_dense = weights.weight(&format!("classifier.{}", weights.numbered("classifier", 2).first()?))?;
    if first_dense[1] != pooled || shapes.iter().any(|shape| shape[2..] != [3, 3]) {
        return None;
    }
    Some(Recognised {
        name: format!("VGG-{}{}", convolutions.len() + 3, if has_norms(weights) { " with batch norm" } else { "" }),
        architectures: &["vgg"],
        stem: "features.0",
        is_for_imagenet: true,
        assumed: "ReLU, and 2x2 max-pooling after each stage",
        build,
    })
}

fn build(net: &mut Network) -> Built {
    let mut value = Place::Input;
    for stage in stages(net.weights).expect("it was recognised") {
        for position in stage {
            value = net.conv(&format!("features.{position}"), value, 1)?;
            if has_norms(net.weights) {
                value = net.batch_norm(&format!("features.{}", position + 1), value)?;
            }
            value = net.step("features", Kind::Relu, &[value])?;
        }
        value = net.step("features", Kind::maxpool2d(2), &[value])?;
    }
    value = net.layer("avgpool", Kind::AdaptiveAvgpool(AdaptivePool { size: POOLED_SIDE.into() }), &[value])?;
    value = net.layer("flatten", Kind::Flatten, &[value])?;
    if !net.weights.numbered("classifier", 2).starts_with(&[0, 3]) || !net.weights.has("classifier.6") {
        return net.head("classifier", value);
    }
    for module in ["classifier.0", "classifier.3"] {
        value = net.dense(module, value)?;
        value = net.step("classifier", Kind::Relu, &[value])?;
        value = net.step("classifier", Kind::dropout(DROPOUT), &[value])?;
    }
    net.head("classifier.6", value)
}
