//! Everything about a guessed chain that its weights do not record, in words.

use weightroom_graph::window::{Extent, Padding};
use weightroom_graph::{Kind, Layer};

use super::choice::ACTIVATIONS;
use super::sequence::Stem;
use crate::plan::Plan;

pub fn has_kernel(layer: &Layer) -> bool {
    matches!(layer.kind, Kind::Dense(_) | Kind::Conv2d(_))
}

pub fn activation_title(layer: &Layer) -> Option<&'static str> {
    ACTIVATIONS
        .iter()
        .find(|activation| activation.kind.as_ref() == Some(&layer.kind))
        .map(|activation| activation.title)
}

/// `mixes_channels` is whether the order of flattening matters.
pub fn add_assumptions(plan: &mut Plan, stem: &Stem, mixes_channels: bool) {
    let layers = &plan.model.layers;
    let blocks: Vec<&[Layer]> =
        layers.chunk_by(|_, next| !has_kernel(next)).filter(|block| has_kernel(&block[0])).collect();
    let (last, hidden) = blocks.split_last().map_or((&[][..], &[][..]), |(last, hidden)| (*last, hidden));
    let convolutions = || blocks.iter().filter(|block| matches!(block[0].kind, Kind::Conv2d(_)));
    let has_dense = layers.iter().any(|layer| matches!(layer.kind, Kind::Dense(_)));
    let only_if = |holds: bool, choice: &str| if holds { vec![choice.to_string()] } else { Vec::new() };

    let topics = [
        ("Layer order", vec![layers.iter().filter_map(Layer::name).collect::<Vec<_>>().join(", ")]),
        ("Sequence", only_if(!stem.layers.is_empty(), &stem.title)),
        ("Activation", hidden.iter().map(|block| activation(block)).collect()),
        ("Last activation", last.iter().filter_map(activation_title).map(String::from).collect()),
        ("Convolutions", blocks.iter().filter_map(|block| convolution(&block[0])).collect()),
        ("Pooling", convolutions().map(|block| pools(block)).collect()),
        ("Batch norm", blocks.iter().filter_map(|block| place_of_norm(block)).map(String::from).collect()),
        ("Flatten order", only_if(has_dense && mixes_channels, plan.convention.flatten_order())),
        ("Dense weights", only_if(has_dense, if plan.convention.dense_out_last { "[in, out]" } else { "[out, in]" })),
        ("Dropout", vec!["none; weights do not show it".into()]),
    ];
    for (topic, choices) in topics.into_iter().filter(|(_, choices)| !choices.is_empty()) {
        plan.assume(topic, in_turn(&choices));
    }
}

/// Says a choice once if it holds throughout, and counts a long run of one.
fn in_turn(choices: &[String]) -> String {
    let run = |run: &[String]| match run.len() {
        length if length == choices.len() => run[0].clone(),
        length @ 3.. => format!("{} ({length} times)", run[0]),
        _ => run.join(", then "),
    };
    choices.chunk_by(String::eq).map(run).collect::<Vec<_>>().join(", then ")
}

fn activation(block: &[Layer]) -> String {
    let Some(place) = block.iter().position(|layer| activation_title(layer).is_some()) else { return "none".into() };
    let is_late = block[..place].iter().any(|layer| pool(layer).is_some());
    format!("{}{}", activation_title(&block[place]).unwrap_or_default(), if is_late { " after pooling" } else { "" })
}

fn place_of_norm(block: &[Layer]) -> Option<&'static str> {
    let before = &block.windows(2).find(|pair| matches!(pair[1].kind, Kind::Batchnorm(_)))?[0];
    Some(match before.kind {
        Kind::Maxpool2d(_) | Kind::Avgpool2d(_) => "after pooling",
        Kind::Flatten => "after flattening",
        _ if activation_title(before).is_some() => "after the activation",
        _ => "before the activation",
    })
}

fn convolution(layer: &Layer) -> Option<String> {
    let Kind::Conv2d(conv) = &layer.kind else { return None };
    Some(format!("{}, stride {}", padding(conv.padding), side(conv.stride.unwrap_or_default())))
}

fn pools(block: &[Layer]) -> String {
    let pools: Vec<String> = block.iter().filter_map(pool).collect();
    if pools.is_empty() { "none".into() } else { pools.join(" and ") }
}

fn pool(layer: &Layer) -> Option<String> {
    let (kind, pool) = match &layer.kind {
        Kind::Maxpool2d(pool) => ("max", pool),
        Kind::Avgpool2d(pool) => ("average", pool),
        _ => return None,
    };
    let mut words = format!("{kind} {0}x{0}", side(pool.size));
    if let Some(stride) = pool.stride {
        words += &format!(", stride {}", side(stride));
    }
    if pool.padding.is_some() {
        words += &format!(", {}", padding(pool.padding));
    }
    Some(words)
}

fn padding(padding: Option<Padding>) -> String {
    match padding {
        Some(Padding::Same) => "\"same\" padding".into(),
        Some(Padding::Each(each)) if side(each) > 0 => format!("padding {}", side(each)),
        _ => "no padding".into(),
    }
}

/// Guessed windows are square.
fn side(extent: Extent) -> usize {
    let (Extent::All(side) | Extent::Each([side, _])) = extent;
    side
}
