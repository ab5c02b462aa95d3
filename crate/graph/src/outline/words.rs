//! A layer in a few words.

use crate::layers::{Conv, Depthwise, Recurrent};
use crate::window::Axes::{self, One, Two};
use crate::window::Extent;
use crate::{Kind, Layer, catalog};

pub fn describe(layer: &Layer) -> String {
    let mut words = describe_kind(&layer.kind);
    if let Some(other) = &layer.shares {
        words += &format!(", shares {other}");
    }
    for source in layer.tied.iter().flat_map(|tied| tied.values()) {
        words += &format!(", tied to {source}");
    }
    words
}

/// A kind without an arm of its own is told by its title.
fn describe_kind(kind: &Kind) -> String {
    let type_name = kind.type_name();
    let title = catalog::title(&type_name);
    match kind {
        Kind::Conv1d(conv) => convolution("1D conv", conv, One),
        Kind::Conv2d(conv) => convolution("Conv", conv, Two),
        Kind::ConvTranspose1d(conv) => convolution("1D transposed conv", conv, One),
        Kind::ConvTranspose2d(conv) => convolution("Transposed conv", conv, Two),
        Kind::Depthwise1d(conv) => depthwise("1D depthwise conv", conv, One),
        Kind::Depthwise2d(conv) => depthwise("Depthwise conv", conv, Two),
        Kind::Separable1d(conv) => depthwise("1D separable conv", conv, One),
        Kind::Separable2d(conv) => depthwise("Separable conv", conv, Two),
        Kind::Maxpool1d(pool) | Kind::Avgpool1d(pool) => format!("{title} {}", window(pool.size, One)),
        Kind::Maxpool2d(pool) | Kind::Avgpool2d(pool) => format!("{title} {}", window(pool.size, Two)),
        Kind::Groupnorm(norm) => format!("{title}, {}", counted(norm.groups, "group")),
        Kind::Dropout(dropout) => format!("{title} {}", dropout.rate as f32),
        Kind::Embedding(embedding) => format!("{title}, {}", counted(embedding.tokens, "token")),
        Kind::Rnn(options) | Kind::Gru(options) | Kind::Lstm(options) => recurrent(title, options),
        Kind::Attention(attention) => {
            let causal = if attention.causal == Some(true) { ", causal" } else { "" };
            format!("{title}, {}{causal}", counted(attention.heads, "head"))
        }
        Kind::Unknown(unknown) => format!("{} (not supported)", unknown.operator),
        _ => title.into(),
    }
}

fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn window(size: Extent, axes: Axes) -> String {
    match (size, axes) {
        (Extent::All(all), One) => all.to_string(),
        (Extent::All(all), Two) => format!("{all}×{all}"),
        (Extent::Each([rows, columns]), _) => format!("{rows}×{columns}"),
    }
}

fn convolution(title: &str, conv: &Conv, axes: Axes) -> String {
    let mut words = format!("{title} {}", window(conv.kernel, axes));
    for (option, extent) in [("stride", conv.stride), ("dilation", conv.dilation)] {
        if let Some(extent) = extent.filter(|&extent| extent != Extent::All(1)) {
            words += &format!(", {option} {}", window(extent, One));
        }
    }
    if let Some(groups) = conv.groups.filter(|&groups| groups > 1) {
        words += &format!(", {groups} groups");
    }
    words
}

fn depthwise(title: &str, options: &Depthwise, axes: Axes) -> String {
    let Depthwise { kernel, stride, dilation, .. } = *options;
    convolution(title, &Conv { kernel, stride, dilation, ..Conv::default() }, axes)
}

fn recurrent(title: &str, options: &Recurrent) -> String {
    let mut words = title.to_string();
    if let Some(layers) = options.layers.filter(|&layers| layers > 1) {
        words += &format!(", {layers} stacked");
    }
    if options.bidirectional == Some(true) {
        words += ", two-way";
    }
    words
}
