//! The kinds of layer. Each has its options, and a function that emits its operators. Names, layouts and defaults are
//! PyTorch's.

mod activation;
mod attention;
mod convolution;
mod dense;
mod dropout;
mod embedding;
mod merge;
mod normalization;
mod pooling;
mod recurrent;
mod resizing;
mod shaping;
mod tables;

use serde::{Deserialize, Serialize};

pub use activation::{Along, Clip, Elu, HardSigmoid, LeakyRelu, Power, Prelu, Scale};
pub use attention::Attention;
pub use convolution::{Conv, Depthwise};
pub use dense::Dense;
pub use dropout::Dropout;
pub use embedding::Embedding;
pub use normalization::{BATCHNORM_EPSILON, BATCHNORM_MOMENTUM, Batchnorm, Groupnorm, Layernorm};
pub use pooling::{AdaptivePool, GlobalPool, Pool, Reduce};
pub use recurrent::{CellActivation, Recurrent};
pub use resizing::{Pad, Resize};
pub use shaping::{Permute, Reshape, Slice, Take};
pub use tables::{Constant, Table, Unknown};

use crate::Fault;
use crate::builder::{Builder, Built};
use crate::function::{Arithmetic, Function};
use crate::graph::NodeId;
use crate::limits::MAX_VALUES;
use crate::op::{CellKind, Pooling, Reduction};
use crate::window::Axes::{One, Two};

/// A layer whose `name` needs no check for `undefined`, as programs for the first release expect.
#[cfg(feature = "types")]
#[derive(ts_rs::TS)]
#[ts(rename = "NamedLayer")]
pub struct Named<Options> {
    pub name: String,
    #[ts(flatten)]
    pub options: Options,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "LayerKind"))]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum Kind {
    Dense(#[cfg_attr(feature = "types", ts(as = "Named<Dense>"))] Dense),
    Conv1d(Conv),
    Conv2d(#[cfg_attr(feature = "types", ts(as = "Named<Conv>"))] Conv),
    ConvTranspose1d(Conv),
    ConvTranspose2d(Conv),
    Depthwise1d(Depthwise),
    Depthwise2d(Depthwise),
    Separable1d(Depthwise),
    Separable2d(Depthwise),

    Maxpool1d(Pool),
    Maxpool2d(Pool),
    Avgpool1d(Pool),
    Avgpool2d(Pool),
    GlobalAvgpool(GlobalPool),
    GlobalMaxpool(GlobalPool),
    AdaptiveAvgpool(AdaptivePool),
    ReduceSum(Reduce),
    ReduceMean(Reduce),
    ReduceMax(Reduce),

    Batchnorm(#[cfg_attr(feature = "types", ts(as = "Named<Batchnorm>"))] Batchnorm),
    Layernorm(Layernorm),
    Rmsnorm(Layernorm),
    Groupnorm(Groupnorm),
    Dropout(Dropout),

    Embedding(Embedding),
    Rnn(Recurrent),
    Gru(Recurrent),
    Lstm(Recurrent),
    Attention(Attention),

    Relu,
    Relu6,
    LeakyRelu(LeakyRelu),
    Prelu(Prelu),
    Elu(Elu),
    Selu,
    Gelu,
    GeluTanh,
    Silu,
    Mish,
    Tanh,
    Sigmoid,
    HardSigmoid(HardSigmoid),
    HardSwish,
    Softplus,
    Softsign,
    Softmax(Along),
    LogSoftmax(Along),

    Scale(Scale),
    Clip(Clip),
    Power(Power),
    Exp,
    Log,
    Abs,
    Erf,
    Sin,
    Cos,
    Floor,
    Detach,
    Identity,

    Add,
    Subtract,
    Multiply,
    Divide,
    Average,
    Maximum,
    Minimum,
    Equal,
    Greater,
    Where,
    Concat(Along),
    Matmul,

    Flatten,
    Reshape(Reshape),
    Repeat(Reshape),
    Permute(Permute),
    Slice(Slice),
    Take(Take),
    Pad(Pad),
    Resize(Resize),

    Variable(Table),
    Constant(Constant),
    Unknown(Unknown),
}

impl Kind {
    pub fn dense(units: usize) -> Self {
        Self::Dense(Dense { units, ..Dense::default() })
    }

    pub fn conv2d(filters: usize, kernel: usize) -> Self {
        Self::Conv2d(Conv { filters, kernel: kernel.into(), ..Conv::default() })
    }

    pub fn maxpool2d(size: usize) -> Self {
        Self::Maxpool2d(Pool { size: size.into(), ..Pool::default() })
    }

    pub fn dropout(rate: f64) -> Self {
        Self::Dropout(Dropout { rate, shared: None })
    }

    /// The value of `type`, such as `conv2d`.
    pub fn type_name(&self) -> String {
        let fields = serde_json::to_value(self).expect("plain data");
        fields["type"].as_str().expect("the tag").into()
    }

    /// Whether it reads no other layer.
    pub fn is_source(&self) -> bool {
        matches!(self, Self::Variable(_) | Self::Constant(_))
    }

    pub(crate) fn expand(&self, to: &mut Builder, inputs: &[NodeId]) -> Built {
        let input = || exactly(inputs).map(|[only]| only);
        match self {
            Self::Dense(options) => options.expand(to, input()?),
            Self::Conv1d(options) => options.expand(to, input()?, One),
            Self::Conv2d(options) => options.expand(to, input()?, Two),
            Self::ConvTranspose1d(options) => options.expand_transposed(to, input()?, One),
            Self::ConvTranspose2d(options) => options.expand_transposed(to, input()?, Two),
            Self::Depthwise1d(options) => options.expand(to, input()?, One),
            Self::Depthwise2d(options) => options.expand(to, input()?, Two),
            Self::Separable1d(options) => options.expand_separable(to, input()?, One),
            Self::Separable2d(options) => options.expand_separable(to, input()?, Two),

            Self::Maxpool1d(options) => options.expand(to, input()?, One, Pooling::Max),
            Self::Maxpool2d(options) => options.expand(to, input()?, Two, Pooling::Max),
            Self::Avgpool1d(options) => options.expand(to, input()?, One, options.averaging()),
            Self::Avgpool2d(options) => options.expand(to, input()?, Two, options.averaging()),
            Self::GlobalAvgpool(options) => options.expand(to, input()?, Reduction::Mean),
            Self::GlobalMaxpool(options) => options.expand(to, input()?, Reduction::Max),
            Self::AdaptiveAvgpool(options) => options.expand(to, input()?),
            Self::ReduceSum(options) => options.expand(to, input()?, Reduction::Sum),
            Self::ReduceMean(options) => options.expand(to, input()?, Reduction::Mean),
            Self::ReduceMax(options) => options.expand(to, input()?, Reduction::Max),

            Self::Batchnorm(options) => options.expand(to, input()?),
            Self::Layernorm(options) => options.expand(to, input()?),
            Self::Rmsnorm(options) => options.expand_rms(to, input()?),
            Self::Groupnorm(options) => options.expand(to, input()?),
            Self::Dropout(options) => options.expand(to, input()?),

            Self::Embedding(options) => options.expand(to, input()?),
            Self::Rnn(options) => options.expand(to, inputs, CellKind::Simple),
            Self::Gru(options) => options.expand(to, inputs, CellKind::Gru),
            Self::Lstm(options) => options.expand(to, inputs, CellKind::Lstm),
            Self::Attention(options) => options.expand(to, inputs),

            Self::Relu => to.map(Function::Relu, input()?),
            Self::Relu6 => to.map(Function::Clip { min: 0.0, max: 6.0 }, input()?),
            Self::LeakyRelu(options) => to.map(options.function(), input()?),
            Self::Prelu(options) => options.expand(to, input()?),
            Self::Elu(options) => to.map(options.function(), input()?),
            Self::Selu => to.map(activation::SELU, input()?),
            Self::Gelu => to.map(Function::Gelu, input()?),
            Self::GeluTanh => to.map(Function::GeluTanh, input()?),
            Self::Silu => to.map(Function::Silu, input()?),
            Self::Mish => activation::gated(to, input()?, &[Function::Softplus, Function::Tanh]),
            Self::Tanh => to.map(Function::Tanh, input()?),
            Self::Sigmoid => to.map(Function::Sigmoid, input()?),
            Self::HardSigmoid(options) => to.map(options.function(), input()?),
            Self::HardSwish => activation::gated(to, input()?, &[HardSigmoid::default().function()]),
            Self::Softplus => to.map(Function::Softplus, input()?),
            Self::Softsign => activation::softsign(to, input()?),
            Self::Softmax(along) => along.softmax(to, input()?, false),
            Self::LogSoftmax(along) => along.softmax(to, input()?, true),

            Self::Scale(options) => to.map(options.function(), input()?),
            Self::Clip(options) => to.map(options.function(), input()?),
            Self::Power(options) => to.map(options.function(), input()?),
            Self::Exp => to.map(Function::Exp, input()?),
            Self::Log => to.map(Function::Log, input()?),
            Self::Abs => to.map(Function::Abs, input()?),
            Self::Erf => to.map(Function::Erf, input()?),
            Self::Sin => to.map(Function::Sin, input()?),
            Self::Cos => to.map(Function::Cos, input()?),
            Self::Floor => to.map(Function::Floor, input()?),
            Self::Detach => to.map(Function::Detach, input()?),
            Self::Identity => input(),

            Self::Add => merge::fold(to, inputs, Arithmetic::Add),
            Self::Subtract => merge::pair(to, inputs, Arithmetic::Subtract),
            Self::Multiply => merge::fold(to, inputs, Arithmetic::Multiply),
            Self::Divide => merge::pair(to, inputs, Arithmetic::Divide),
            Self::Average => merge::average(to, inputs),
            Self::Maximum => merge::fold(to, inputs, Arithmetic::Maximum),
            Self::Minimum => merge::fold(to, inputs, Arithmetic::Minimum),
            Self::Equal => merge::pair(to, inputs, Arithmetic::Equal),
            Self::Greater => merge::pair(to, inputs, Arithmetic::Greater),
            Self::Where => merge::choose(to, inputs),
            Self::Concat(along) => merge::concat(to, inputs, along),
            Self::Matmul => merge::matmul(to, inputs),

            Self::Flatten => shaping::flatten(to, input()?),
            Self::Reshape(options) => options.expand(to, input()?),
            Self::Repeat(options) => options.expand_repeat(to, input()?),
            Self::Permute(options) => to.permute(input()?, &options.order),
            Self::Slice(options) => options.expand(to, input()?),
            Self::Take(options) => options.expand(to, input()?),
            Self::Pad(options) => options.expand(to, input()?),
            Self::Resize(options) => options.expand(to, input()?),

            Self::Variable(options) => exactly::<0>(inputs).and_then(|_| options.expand(to)),
            Self::Constant(options) => exactly::<0>(inputs).and_then(|_| options.expand(to)),
            Self::Unknown(options) => options.expand(to, inputs),
        }
    }
}

fn exactly<const N: usize>(inputs: &[NodeId]) -> Result<[NodeId; N], Fault> {
    let noun = if N == 1 { "input" } else { "inputs" };
    inputs.try_into().map_err(|_| format!("takes {N} {noun}, but has {}. Change its inputs.", inputs.len()))
}

fn positive(field: &str, value: usize) -> Result<usize, Fault> {
    match value {
        0 => Err(format!("has {field} 0. Use 1 or more.")),
        1..=MAX_VALUES => Ok(value),
        _ => Err(format!("takes the model past {MAX_VALUES} values, too many for a tab. Shrink it.")),
    }
}
