//! MobileNet V2 and V3, as torchvision and timm name them.

use weightroom_graph::Kind;
use weightroom_graph::layers::HardSigmoid;

use super::Recognised;
use super::network::{Built, Network, global_pool};
use super::weights::Weights;
use crate::draft::Place;

pub const TORCHVISION_V2_ANCHOR: &str = "features.1.conv.0.0.weight";
pub const TORCHVISION_V3_ANCHOR: &str = "features.1.block.0.0.weight";
pub const TIMM_ANCHOR: &str = "blocks.0.0.conv_dw.weight";
const DROPOUT: f64 = 0.2;

/// What the weights do not show about a version. Blocks count from 0.
struct Version {
    name: &'static str,
    blocks: usize,
    /// The blocks that have a stride of 2.
    strided: [usize; 4],
    /// V3's first block that has hard swish and not ReLU. V2 has ReLU6 throughout.
    first_hard_swish: Option<usize>,
}

const V2: Version = Version { name: "MobileNet V2", blocks: 17, strided: [1, 3, 6, 13], first_hard_swish: None };
const V3_SIZES: [Version; 2] = [
    Version { name: "MobileNet V3 Large", blocks: 15, strided: [1, 3, 6, 12], first_hard_swish: Some(6) },
    Version { name: "MobileNet V3 Small", blocks: 11, strided: [0, 1, 3, 8], first_hard_swish: Some(3) },
];

impl Version {
    fn activation(&self, block: usize) -> Kind {
        match self.first_hard_swish {
            None => Kind::Relu6,
            Some(first) if block < first => Kind::Relu,
            Some(_) => Kind::HardSwish,
        }
    }

    /// That of the layers before and after the blocks.
    fn outer_activation(&self) -> Kind {
        self.activation(self.blocks)
    }
}

/// The module names of an inverted residual block. A unit is a convolution and its batch norm.
struct Block {
    name: String,
    expand: Option<[String; 2]>,
    depthwise: [String; 2],
    /// The module, and its two convolutions.
    excite: Option<(String, [&'static str; 2])>,
    project: [String; 2],
}

struct Layout {
    version: &'static Version,
    stem: [String; 2],
    blocks: Vec<Block>,
    last: [String; 2],
}

fn unit(module: &str, names: [&str; 2]) -> [String; 2] {
    names.map(|name| format!("{module}.{name}"))
}

fn names(unit: &[String; 2]) -> [&str; 2] {
    [&unit[0], &unit[1]]
}

fn torchvision_v2_block(weights: &Weights, name: &str) -> Block {
    let conv = format!("{name}.conv");
    let (expand, depthwise, project) = match weights.has(&format!("{conv}.3")) {
        true => (Some(["0.0", "0.1"]), ["1.0", "1.1"], ["2", "3"]),
        false => (None, ["0.0", "0.1"], ["1", "2"]),
    };
    let expand = expand.map(|names| unit(&conv, names));
    Block { name: name.into(), expand, depthwise: unit(&conv, depthwise), excite: None, project: unit(&conv, project) }
}

fn torchvision_v3_block(weights: &Weights, name: &str) -> Option<Block> {
    let mut parts = weights.series(&format!("{name}.block."), 0);
    let as_unit = |module: String| unit(&module, ["0", "1"]);
    let project = as_unit(parts.pop()?);
    let excite = parts.pop_if(|module| weights.has(&format!("{module}.fc1"))).map(|module| (module, ["fc1", "fc2"]));
    let depthwise = as_unit(parts.pop()?);
    Some(Block { name: name.into(), expand: parts.pop().map(as_unit), depthwise, excite, project })
}

fn torchvision(weights: &Weights) -> Option<Layout> {
    let features = weights.series("features.", 0);
    let [stem, inner @ .., last] = &features[..] else { return None };
    let (version, blocks) = if weights.has("features.1.conv") {
        (
            Some(&V2).filter(|_| inner.len() == V2.blocks)?,
            inner.iter().map(|name| torchvision_v2_block(weights, name)).collect(),
        )
    } else {
        let version = V3_SIZES.iter().find(|version| version.blocks == inner.len())?;
        (version, inner.iter().map(|name| torchvision_v3_block(weights, name)).collect::<Option<_>>()?)
    };
    Some(Layout { version, stem: unit(stem, ["0", "1"]), blocks, last: unit(last, ["0", "1"]) })
}

fn timm_block(weights: &Weights, name: &str) -> Block {
    let (expand, depthwise, project) = match weights.has(&format!("{name}.conv_pwl")) {
        true => (Some(["conv_pw", "bn1"]), ["conv_dw", "bn2"], ["conv_pwl", "bn3"]),
        false => (None, ["conv_dw", "bn1"], ["conv_pw", "bn2"]),
    };
    let excite = Some(format!("{name}.se")).filter(|module| weights.has(module));
    Block {
        name: name.into(),
        expand: expand.map(|names| unit(name, names)),
        depthwise: unit(name, depthwise),
        excite: excite.map(|module| (module, ["conv_reduce", "conv_expand"])),
        project: unit(name, project),
    }
}

/// EfficientNet and others have the same names in timm, but other depths, kernels or gates.
fn timm(weights: &Weights) -> Option<Layout> {
    let stages = weights.series("blocks.", 0);
    let mut modules: Vec<String> = stages.iter().flat_map(|stage| weights.series(&format!("{stage}."), 0)).collect();
    let last = modules.pop_if(|module| weights.has(&format!("{module}.conv")));
    let blocks: Vec<Block> = modules.iter().map(|name| timm_block(weights, name)).collect();
    let is_excited = blocks.iter().any(|block| block.excite.is_some());
    let is_3x3 = blocks.iter().all(|block| matches!(weights.weight(&block.depthwise[0]), Some([_, _, 3, 3])));
    let (version, last) = match last {
        Some(last) if is_excited => {
            (V3_SIZES.iter().find(|version| version.blocks == blocks.len())?, unit(&last, ["conv", "bn1"]))
        }
        None if !is_excited && is_3x3 && blocks.len() == V2.blocks => (&V2, ["conv_head".into(), "bn2".into()]),
        _ => return None,
    };
    let begins_stages = version.strided.iter().all(|&block| blocks[block].name.ends_with(".0"));
    begins_stages.then_some(Layout { version, stem: ["conv_stem".into(), "bn1".into()], blocks, last })
}

fn layout(weights: &Weights) -> Option<Layout> {
    if weights.has("conv_stem") { timm(weights) } else { torchvision(weights) }
}

pub fn recognise(weights: &Weights) -> Option<Recognised> {
    Some(Recognised {
        name: layout(weights)?.version.name.into(),
        architectures: &["mobilenetv", "tf_mobilenetv", "mobilenet_v"],
        stem: if weights.has("conv_stem") { "conv_stem" } else { "features.0.0" },
        is_for_imagenet: true,
        assumed: "its usual strides, padding and activations, and no dilation",
        build,
    })
}

fn build(net: &mut Network) -> Built {
    let Layout { version, stem, blocks, last } = layout(net.weights).expect("it was recognised");
    let is_timm = net.weights.has("conv_stem");
    let is_v3 = version.first_hard_swish.is_some();
    if is_v3 && !is_timm {
        net.norm.epsilon = Some(1e-3);
        net.norm.momentum = Some(0.01);
    }
    let mut value = net.unit(names(&stem), Place::Input, 2, Some(&version.outer_activation()))?;
    for (position, names) in blocks.iter().enumerate() {
        let stride = if version.strided.contains(&position) { 2 } else { 1 };
        value = block(net, names, value, stride, &version.activation(position))?;
    }
    value = net.unit(names(&last), value, 1, Some(&version.outer_activation()))?;
    value = net.layer("avgpool", global_pool(is_timm && is_v3), &[value])?;

    if is_timm {
        if is_v3 {
            value = net.conv("conv_head", value, 1)?;
            value = net.step("conv_head", Kind::HardSwish, &[value])?;
            value = net.step("conv_head", Kind::Flatten, &[value])?;
        }
        return net.head("classifier", value);
    }
    let is_usual = net.weights.numbered("classifier", 2) == if is_v3 { &[0, 3][..] } else { &[1] };
    if !is_usual {
        return net.head("classifier", value);
    }
    if is_v3 {
        value = net.dense("classifier.0", value)?;
        value = net.step("classifier", Kind::HardSwish, &[value])?;
    }
    value = net.step("classifier", Kind::dropout(DROPOUT), &[value])?;
    net.dense(if is_v3 { "classifier.3" } else { "classifier.1" }, value)
}

fn block(net: &mut Network, block: &Block, input: Place, stride: usize, activation: &Kind) -> Built {
    let mut value = input;
    if let Some(expand) = &block.expand {
        value = net.unit(names(expand), value, 1, Some(activation))?;
    }
    value = net.unit(names(&block.depthwise), value, stride, Some(activation))?;
    if let Some((module, convolutions)) = &block.excite {
        value = net.excite(module, *convolutions, Kind::HardSigmoid(HardSigmoid::default()), value)?;
    }
    value = net.unit(names(&block.project), value, 1, None)?;
    if stride == 1 && net.channels(value) == net.channels(input) {
        value = net.step(&block.name, Kind::Add, &[value, input])?;
    }
    Ok(value)
}
