//! ResNet and ResNeXt as torchvision and timm name them, and the usual ResNets for CIFAR.

use weightroom_graph::Kind;
use weightroom_graph::layers::{Pad, Pool, Slice};
use weightroom_graph::window::Padding;

use super::Recognised;
use super::network::{Built, Network, global_pool};
use super::weights::Weights;
use crate::draft::Place;

pub const ANCHOR: &str = "layer1.0.conv1.weight";
const RELU: Option<&Kind> = Some(&Kind::Relu);
/// What a block's projection is called.
const SHORTCUTS: [&str; 2] = ["downsample", "shortcut"];

/// The blocks of each stage.
fn stages(weights: &Weights) -> Vec<Vec<String>> {
    weights.series("layer", 1).iter().map(|stage| weights.series(&format!("{stage}."), 0)).collect()
}

fn projection(weights: &Weights, block: &str) -> Option<String> {
    SHORTCUTS.iter().map(|name| format!("{block}.{name}")).find(|module| weights.has(module))
}

/// A 3x3 first convolution is for pictures that are too small to shrink at once.
fn is_for_small_pictures(weights: &Weights) -> bool {
    matches!(weights.weight("conv1"), Some([_, _, 3, 3]))
}

pub fn recognise(weights: &Weights) -> Option<Recognised> {
    let blocks = stages(weights).concat();
    let is_projected = blocks.iter().any(|block| projection(weights, block).is_some());
    // Without projections, names show no shortcuts at all. One well-known version is told by its head's name.
    let is_padded = !is_projected
        && is_for_small_pictures(weights)
        && weights.has("linear")
        && weights.shape("conv1", "bias").is_none();
    if !is_projected && !is_padded {
        return None;
    }
    let convolutions: usize = blocks.iter().map(|block| weights.series(&format!("{block}.conv"), 1).len()).sum();
    let widths = weights.weight("layer1.0.conv1").zip(weights.weight("layer1.0.conv2"));
    let is_grouped = widths.is_some_and(|(first, second)| first.first() != second.get(1));
    let assumed = if is_padded {
        "ReLU, a first convolution of stride 1 without pooling, and shortcuts that take every other pixel and pad the \
         channels with zeros"
    } else if is_for_small_pictures(weights) {
        "ReLU, a first convolution of stride 1 without pooling, and a stride of 2 where each later stage begins"
    } else {
        "ReLU, no dilation or blurring, and a stride of 2 in the first 3x3 convolution of each stage after the first"
    };
    Some(Recognised {
        name: format!("{}-{}", if is_grouped { "ResNeXt" } else { "ResNet" }, convolutions + 2),
        architectures: &["resnet", "resnext", "wide_resnet", "seresnet", "seresnext"],
        stem: if weights.has("conv1.0") { "conv1.0" } else { "conv1" },
        is_for_imagenet: !is_for_small_pictures(weights),
        assumed,
        build,
    })
}

fn build(net: &mut Network) -> Built {
    let mut value = stem(net)?;
    for (stage, blocks) in stages(net.weights).iter().enumerate() {
        for (position, name) in blocks.iter().enumerate() {
            value = block(net, name, value, if stage > 0 && position == 0 { 2 } else { 1 })?;
        }
    }
    value = net.layer("avgpool", global_pool(false), &[value])?;
    net.head(if net.weights.has("linear") { "linear" } else { "fc" }, value)
}

fn stem(net: &mut Network) -> Built {
    let is_small = is_for_small_pictures(net.weights);
    let mut value = Place::Input;
    if net.weights.has("conv1.0") {
        value = net.unit(["conv1.0", "conv1.1"], value, 2, RELU)?;
        value = net.unit(["conv1.3", "conv1.4"], value, 1, RELU)?;
        value = net.unit(["conv1.6", "bn1"], value, 1, RELU)?;
    } else {
        value = net.unit(["conv1", "bn1"], value, if is_small { 1 } else { 2 }, RELU)?;
    }
    let pickled = net.weights.modules.get("maxpool").map(|module| module.torch_class() == Some("MaxPool2d"));
    if !pickled.unwrap_or(!is_small) {
        return Ok(value);
    }
    let pool =
        Pool { size: 3.into(), stride: Some(2.into()), padding: Some(Padding::Each(1.into())), ..Pool::default() };
    net.layer("maxpool", Kind::Maxpool2d(pool), &[value])
}

fn block(net: &mut Network, name: &str, input: Place, stride: usize) -> Built {
    let convolutions = net.weights.series(&format!("{name}.conv"), 1);
    let strided = if convolutions.len() == 3 { 2 } else { 1 };
    let mut value = input;
    for (number, conv) in (1..).zip(&convolutions) {
        let activation = RELU.filter(|_| number < convolutions.len());
        value = net.unit(
            [conv, &format!("{name}.bn{number}")],
            value,
            if number == strided { stride } else { 1 },
            activation,
        )?;
    }
    let excite = format!("{name}.se");
    if net.weights.has(&excite) {
        value = net.excite(&excite, ["fc1", "fc2"], Kind::Sigmoid, value)?;
    }
    let shortcut = match projection(net.weights, name) {
        Some(module) => project(net, &module, input, stride)?,
        None if net.draft.shape(input) == net.draft.shape(value) => input,
        None => subsample(net, name, input, net.channels(value))?,
    };
    let sum = net.step(name, Kind::Add, &[value, shortcut])?;
    net.step(name, Kind::Relu, &[sum])
}

/// A convolution and its batch norm. If they stand one place later, an average pool before them does the striding.
fn project(net: &mut Network, module: &str, mut value: Place, stride: usize) -> Built {
    let [first, second, third] = [0, 1, 2].map(|position| format!("{module}.{position}"));
    if net.weights.has(&first) {
        return net.unit([&first, &second], value, stride, None);
    }
    if stride > 1 {
        let pool = Pool { size: 2.into(), ceil: Some(true), count_padding: Some(false), ..Pool::default() };
        value = net.layer(&first, Kind::Avgpool2d(pool), &[value])?;
    }
    net.unit([&second, &third], value, 1, None)
}

/// The shortcut without weights of the paper's models for CIFAR.
fn subsample(net: &mut Network, block: &str, mut value: Place, channels: usize) -> Built {
    let added = (channels.saturating_sub(net.channels(value)) / 2) as i32;
    for axis in [1, 2] {
        value = net.step(block, Kind::Slice(Slice { axis, start: None, end: None, step: Some(2) }), &[value])?;
    }
    net.step(block, Kind::Pad(Pad { amounts: vec![[added, added], [0, 0], [0, 0]], ..Pad::default() }), &[value])
}
