//! One row for each kind of layer.

use super::LayerPlace::{BeforeFlattening, BeforeHead, End, Start};
use super::fields::*;
use super::{LayerField, LayerKindInfo, LayerPlace};
use crate::Layer;

#[derive(Clone, Copy)]
pub struct Row {
    pub type_name: &'static str,
    pub title: &'static str,
    /// For the names of layers that have variables.
    stem: Option<&'static str>,
    /// The options that a new layer starts with, as JSON.
    start: &'static str,
    fields: &'static [&'static [LayerField]],
    least_inputs: usize,
    most_inputs: Option<usize>,
    place: LayerPlace,
    offered: bool,
}

const fn row(type_name: &'static str, title: &'static str) -> Row {
    Row {
        type_name,
        title,
        stem: None,
        start: "{}",
        fields: &[],
        least_inputs: 1,
        most_inputs: Some(1),
        place: BeforeHead,
        offered: true,
    }
}

impl Row {
    const fn named(self, stem: &'static str) -> Self {
        Self { stem: Some(stem), ..self }
    }

    const fn starting(self, start: &'static str) -> Self {
        Self { start, ..self }
    }

    const fn with(self, fields: &'static [&'static [LayerField]]) -> Self {
        Self { fields, ..self }
    }

    const fn reading(self, least_inputs: usize, most_inputs: Option<usize>) -> Self {
        Self { least_inputs, most_inputs, ..self }
    }

    const fn at(self, place: LayerPlace) -> Self {
        Self { place, ..self }
    }

    const fn imported_only(self) -> Self {
        Self { offered: false, ..self }
    }

    pub fn info(&self, group: &'static str) -> LayerKindInfo {
        let mut options: serde_json::Value = serde_json::from_str(self.start).expect("the table holds JSON");
        options["type"] = self.type_name.into();
        options["name"] = self.stem.into();
        let layer: Layer = serde_json::from_value(options).expect("the table holds whole layers");
        LayerKindInfo {
            type_name: self.type_name,
            title: self.title,
            group,
            layer,
            least_inputs: self.least_inputs,
            most_inputs: self.most_inputs,
            place: self.place,
            offered: self.offered,
            fields: self.fields.concat(),
        }
    }
}

const fn convolution(type_name: &'static str, title: &'static str) -> Row {
    let start = r#"{"filters": 16, "kernel": 3, "padding": "same"}"#;
    row(type_name, title).named("conv").starting(start).with(&[FILTERS, KERNEL, GROUPS]).at(BeforeFlattening)
}

const fn transposed(type_name: &'static str, title: &'static str) -> Row {
    let start = r#"{"filters": 16, "kernel": 2, "stride": 2}"#;
    convolution(type_name, title).starting(start).with(&[FILTERS, KERNEL, GROUPS, OUTPUT_PADDING])
}

const fn depthwise(type_name: &'static str, title: &'static str) -> Row {
    convolution(type_name, title).starting(r#"{"kernel": 3, "padding": "same"}"#).with(&[KERNEL, MULTIPLIER])
}

const fn separable(type_name: &'static str, title: &'static str) -> Row {
    convolution(type_name, title).with(&[FILTERS, KERNEL, MULTIPLIER])
}

const fn pool(type_name: &'static str, title: &'static str) -> Row {
    row(type_name, title).starting(r#"{"size": 2}"#).with(&[SIZE, POOL]).at(BeforeFlattening)
}

const fn reduce(type_name: &'static str, title: &'static str) -> Row {
    row(type_name, title).starting(r#"{"axes": [0]}"#).with(&[REDUCE]).at(BeforeFlattening)
}

const fn recurrent(type_name: &'static str, title: &'static str) -> Row {
    let start = r#"{"units": 32}"#;
    row(type_name, title).named(type_name).starting(start).with(&[RECURRENT]).reading(1, Some(3)).at(BeforeFlattening)
}

const fn of_several(type_name: &'static str, title: &'static str) -> Row {
    row(type_name, title).reading(2, None)
}

const fn of_two(type_name: &'static str, title: &'static str) -> Row {
    row(type_name, title).reading(2, Some(2))
}

const COMMON: &[Row] = &[
    row("dense", "Dense").named("fc").starting(r#"{"units": 64}"#).with(&[DENSE]).at(End),
    convolution("conv2d", "Convolution"),
    row("batchnorm", "Batch norm").named("bn").with(&[BATCHNORM]),
    pool("maxpool2d", "Max pool"),
    pool("avgpool2d", "Average pool").with(&[SIZE, POOL, COUNT_PADDING]),
    row("dropout", "Dropout").starting(r#"{"rate": 0.2}"#).with(&[DROPOUT]),
    row("flatten", "Flatten"),
    row("relu", "ReLU"),
    row("gelu", "GELU"),
    row("tanh", "Tanh"),
    row("sigmoid", "Sigmoid"),
];

const CONVOLUTIONS: &[Row] = &[
    depthwise("depthwise2d", "Depthwise convolution"),
    separable("separable2d", "Separable convolution"),
    transposed("convtranspose2d", "Transposed convolution"),
    convolution("conv1d", "1D convolution"),
    depthwise("depthwise1d", "1D depthwise convolution"),
    separable("separable1d", "1D separable convolution"),
    transposed("convtranspose1d", "1D transposed convolution"),
];

const POOLING: &[Row] = &[
    row("globalavgpool", "Global average pool").with(&[GLOBAL_POOL]).at(BeforeFlattening),
    row("globalmaxpool", "Global max pool").with(&[GLOBAL_POOL]).at(BeforeFlattening),
    pool("adaptiveavgpool", "Adaptive average pool").with(&[SIZE]),
    pool("maxpool1d", "1D max pool"),
    pool("avgpool1d", "1D average pool").with(&[SIZE, POOL, COUNT_PADDING]),
    reduce("reducesum", "Sum over axes"),
    reduce("reducemean", "Mean over axes"),
    reduce("reducemax", "Maximum over axes"),
];

const NORMS: &[Row] = &[
    row("layernorm", "Layer norm").named("norm").with(&[LAYERNORM]),
    row("rmsnorm", "RMS norm").named("norm").with(&[RMSNORM]),
    row("groupnorm", "Group norm").named("norm").starting(r#"{"groups": 1}"#).with(&[GROUPNORM]),
];

const SEQUENCES: &[Row] = &[
    row("embedding", "Embedding")
        .named("embedding")
        .starting(r#"{"tokens": 1000, "width": 32}"#)
        .with(&[EMBEDDING])
        .at(Start),
    recurrent("lstm", "LSTM").with(&[RECURRENT, LSTM]),
    recurrent("gru", "GRU").with(&[RECURRENT, GRU]),
    recurrent("rnn", "Simple RNN"),
    row("attention", "Attention")
        .named("attention")
        .starting(r#"{"heads": 1}"#)
        .with(&[ATTENTION])
        .reading(1, Some(4))
        .at(BeforeFlattening),
];

const ACTIVATIONS: &[Row] = &[
    row("relu6", "ReLU6"),
    row("leakyrelu", "Leaky ReLU").with(&[LEAKY_RELU]),
    row("prelu", "PReLU").named("prelu").with(&[PRELU]),
    row("elu", "ELU").with(&[ELU]),
    row("selu", "SELU"),
    row("gelutanh", "GELU by tanh"),
    row("silu", "SiLU"),
    row("mish", "Mish"),
    row("hardsigmoid", "Hard sigmoid").with(&[HARD_SIGMOID]),
    row("hardswish", "Hard swish"),
    row("softplus", "Softplus"),
    row("softsign", "Softsign"),
    row("softmax", "Softmax").with(&[SOFTMAX]),
    row("logsoftmax", "Log softmax").with(&[SOFTMAX]),
];

const JOINS: &[Row] = &[
    of_several("add", "Add"),
    of_several("concat", "Concatenate").with(&[CONCAT]),
    of_several("multiply", "Multiply"),
    of_two("subtract", "Subtract"),
    of_two("divide", "Divide"),
    of_several("average", "Average"),
    of_several("maximum", "Maximum"),
    of_several("minimum", "Minimum"),
    of_two("matmul", "Matrix product"),
    of_two("equal", "Equal"),
    of_two("greater", "Greater"),
    row("where", "Where").reading(3, Some(3)),
];

const SHAPING: &[Row] = &[
    row("reshape", "Reshape").starting(r#"{"shape": [-1]}"#).with(&[SHAPE]),
    row("permute", "Permute").starting(r#"{"order": [1, 0]}"#).with(&[PERMUTE]).at(BeforeFlattening),
    row("repeat", "Repeat").starting(r#"{"shape": [1]}"#).with(&[SHAPE]),
    row("slice", "Slice").starting(r#"{"axis": 0}"#).with(&[SLICE]),
    row("take", "Take").starting(r#"{"axis": 0, "positions": [-1], "dropAxis": true}"#).with(&[TAKE]),
    row("pad", "Pad").starting(r#"{"amounts": [[1, 1], [1, 1]]}"#).with(&[PAD]).at(BeforeFlattening),
    row("resize", "Resize").starting(r#"{"scales": [2, 2]}"#).with(&[RESIZE]).at(BeforeFlattening),
];

const FUNCTIONS: &[Row] = &[
    row("scale", "Scale").with(&[SCALE]),
    row("clip", "Clip").starting(r#"{"min": -1, "max": 1}"#).with(&[CLIP]),
    row("power", "Power").starting(r#"{"exponent": 2}"#).with(&[POWER]),
    row("exp", "Exp"),
    row("log", "Log"),
    row("abs", "Absolute value"),
    row("erf", "Erf"),
    row("sin", "Sine"),
    row("cos", "Cosine"),
    row("floor", "Floor"),
    row("detach", "Stop gradient"),
    row("identity", "Identity"),
];

const TABLES: &[Row] = &[
    row("variable", "Variable").named("table").starting(r#"{"shape": [1]}"#).with(&[SHAPE, FIXED]).reading(0, Some(0)),
    row("constant", "Constant").starting(r#"{"shape": [1], "values": [1]}"#).with(&[SHAPE, VALUES]).reading(0, Some(0)),
    row("unknown", "Unknown operator")
        .starting(r#"{"operator": "", "shape": [1]}"#)
        .with(&[OPERATOR, SHAPE])
        .reading(0, None)
        .imported_only(),
];

pub const GROUPS_OF_KINDS: &[(&str, &[Row])] = &[
    ("Common", COMMON),
    ("Convolutions", CONVOLUTIONS),
    ("Pooling", POOLING),
    ("Norms", NORMS),
    ("Sequences", SEQUENCES),
    ("Activations", ACTIVATIONS),
    ("Joining branches", JOINS),
    ("Shapes", SHAPING),
    ("Functions", FUNCTIONS),
    ("Values", TABLES),
];
