//! The options of each kind of layer.

use super::FieldKind::{Choice, Extent, Flag, List, Padding, Pairs, Real, Text, Whole};
use super::{FieldDefault, FieldKind, LayerField};
use crate::layers::{BATCHNORM_EPSILON, BATCHNORM_MOMENTUM};

const fn field(key: &'static str, label: &'static str, kind: FieldKind) -> LayerField {
    LayerField { key, label, kind, choices: &[], default: None, advanced: false }
}

const fn flag(key: &'static str, label: &'static str, default: bool) -> LayerField {
    LayerField { default: Some(FieldDefault::Flag(default)), ..field(key, label, Flag) }
}

const fn choice(key: &'static str, label: &'static str, choices: &'static [&'static str]) -> LayerField {
    LayerField { choices, ..field(key, label, Choice) }
}

impl LayerField {
    const fn or(self, default: f64) -> Self {
        Self { default: Some(FieldDefault::Number(default)), ..self }
    }

    const fn or_words(self, default: &'static str) -> Self {
        Self { default: Some(FieldDefault::Words(default)), ..self }
    }

    const fn advanced(self) -> Self {
        Self { advanced: true, ..self }
    }
}

type Fields = &'static [LayerField];

const UNITS: LayerField = field("units", "Units", Whole);
const BIAS: LayerField = flag("bias", "Bias", true);
const WEIGHT: LayerField = flag("scale", "Weight", true).advanced();
const EPSILON: LayerField = field("epsilon", "Epsilon", Real).or(BATCHNORM_EPSILON);
const PADDING: LayerField = LayerField { choices: &["same", "causal"], ..field("padding", "Padding", Padding).or(0.0) };
const DILATION: LayerField = field("dilation", "Dilation", Extent).or(1.0).advanced();
const CHANNELS_LAST: LayerField = flag("channelsLast", "Channels last", false).advanced();
const KEEP_AXES: LayerField = flag("keepAxes", "Keep the axes", false);
const MASKED: LayerField = flag("masked", "Takes a mask", false).advanced();
const AXIS: LayerField = field("axis", "Axis", Whole);

pub const DENSE: Fields = &[UNITS, BIAS, flag("lastAxis", "On the last axis", false).advanced()];

pub const FILTERS: Fields = &[field("filters", "Filters", Whole)];
pub const KERNEL: Fields = &[
    field("kernel", "Kernel", Extent),
    field("stride", "Stride", Extent).or(1.0),
    PADDING,
    BIAS,
    DILATION,
    CHANNELS_LAST,
];
pub const GROUPS: Fields = &[field("groups", "Groups", Whole).or(1.0).advanced()];
pub const OUTPUT_PADDING: Fields = &[field("outputPadding", "Output padding", Extent).or(0.0).advanced()];
pub const MULTIPLIER: Fields = &[field("multiplier", "Multiplier", Whole).or(1.0).advanced()];

pub const SIZE: Fields = &[field("size", "Size", Extent)];
pub const POOL: Fields = &[
    field("stride", "Stride", Extent).or_words("size"),
    PADDING,
    DILATION,
    flag("ceil", "Round up", false).advanced(),
    CHANNELS_LAST,
];
pub const COUNT_PADDING: Fields = &[field("countPadding", "Count the padding", Flag).or_words("as usual").advanced()];
pub const GLOBAL_POOL: Fields = &[KEEP_AXES.advanced(), CHANNELS_LAST];
pub const REDUCE: Fields = &[field("axes", "Axes", List), KEEP_AXES];

pub const BATCHNORM: Fields = &[
    EPSILON,
    field("momentum", "Momentum", Real).or(BATCHNORM_MOMENTUM),
    AXIS.or(0.0).advanced(),
    WEIGHT,
    BIAS.advanced(),
    flag("cumulative", "Mean of all batches", false).advanced(),
    flag("biased", "Biased variance", false).advanced(),
];
const LAST_AXES: LayerField = field("axes", "Last axes", Whole).or(1.0);
pub const LAYERNORM: Fields = &[LAST_AXES, EPSILON, WEIGHT, BIAS.advanced()];
pub const RMSNORM: Fields = &[LAST_AXES, EPSILON, WEIGHT, flag("bias", "Bias", false).advanced()];
pub const GROUPNORM: Fields = &[field("groups", "Groups", Whole), EPSILON, WEIGHT, BIAS.advanced()];
pub const DROPOUT: Fields =
    &[field("rate", "Rate", Real), field("shared", "Axes dropped whole", List).or_words("none").advanced()];

pub const EMBEDDING: Fields = &[
    field("tokens", "Tokens", Whole),
    field("width", "Width", Whole),
    field("paddingToken", "Padding token", Whole).or_words("none").advanced(),
];
const CELL_ACTIVATIONS: &[&str] = &["tanh", "sigmoid", "relu", "linear", "hardsigmoid", "steephardsigmoid"];
pub const RECURRENT: Fields = &[
    UNITS,
    field("layers", "Stacked", Whole).or(1.0),
    flag("bidirectional", "Two-way", false),
    flag("sequences", "Every step", false),
    choice("activation", "Activation", CELL_ACTIVATIONS).or_words("tanh").advanced(),
    flag("reverse", "Backwards", false).advanced(),
    BIAS.advanced(),
    field("recurrentBias", "Recurrent bias", Flag).or_words("as the bias").advanced(),
    MASKED,
    flag("initialState", "Takes a first state", false).advanced(),
];
const GATES: LayerField = choice("gateActivation", "Gates", CELL_ACTIVATIONS).or_words("sigmoid").advanced();
pub const GRU: Fields = &[GATES, flag("resetAfter", "Reset after the product", true).advanced()];
pub const LSTM: Fields = &[GATES, flag("cells", "Also gives its cell", false).advanced()];
pub const ATTENTION: Fields = &[
    field("heads", "Heads", Whole),
    flag("causal", "Causal", false),
    field("keyWidth", "Key width", Whole).or_words("shared out").advanced(),
    field("valueWidth", "Value width", Whole).or_words("as keys").advanced(),
    UNITS.or_words("as input").advanced(),
    field("dropout", "Dropout", Real).or(0.0).advanced(),
    BIAS.advanced(),
    MASKED,
];

pub const LEAKY_RELU: Fields = &[field("slope", "Slope", Real).or(0.01)];
pub const PRELU: Fields = &[field("shape", "Shape of the slopes", List).or_words("by channel").advanced()];
pub const ELU: Fields = &[field("alpha", "Alpha", Real).or(1.0)];
pub const HARD_SIGMOID: Fields =
    &[field("slope", "Slope", Real).or_words("1/6"), field("offset", "Offset", Real).or(0.5)];
pub const SOFTMAX: Fields = &[AXIS.or(-1.0)];
pub const SCALE: Fields = &[field("factor", "Factor", Real).or(1.0), field("offset", "Offset", Real).or(0.0)];
pub const CLIP: Fields = &[field("min", "Least", Real).or_words("none"), field("max", "Most", Real).or_words("none")];
pub const POWER: Fields = &[field("exponent", "Exponent", Real)];
pub const CONCAT: Fields = &[AXIS.or(0.0)];

pub const SHAPE: Fields = &[field("shape", "Shape", List)];
pub const PERMUTE: Fields = &[field("order", "Order", List)];
pub const SLICE: Fields = &[
    AXIS,
    field("start", "Start", Whole).or_words("first"),
    field("end", "End", Whole).or_words("last"),
    field("step", "Step", Whole).or(1.0),
];
pub const TAKE: Fields = &[AXIS, field("positions", "Positions", List), flag("dropAxis", "Drop the axis", false)];
pub const PAD: Fields = &[
    field("amounts", "Before, after; …", Pairs),
    choice("mode", "Mode", &["constant", "reflect", "symmetric", "edge", "wrap"]).or_words("constant"),
    field("value", "Value", Real).or(0.0).advanced(),
];
const INTERPOLATIONS: &[&str] = &["nearest", "linear", "nearest-after", "closest-earlier", "closest-later"];
pub const RESIZE: Fields = &[
    field("scales", "Scales", List).or_words("by size"),
    field("size", "Size", List).or_words("by scales"),
    choice("interpolation", "Interpolation", INTERPOLATIONS).or_words("nearest"),
    choice("alignment", "Alignment", &["start", "half-pixel", "corners"]).or_words("as usual").advanced(),
];

pub const FIXED: Fields = &[flag("fixed", "Never learns", false)];
pub const VALUES: Fields = &[field("values", "Values", List)];
pub const OPERATOR: Fields = &[field("operator", "Operator", Text)];
