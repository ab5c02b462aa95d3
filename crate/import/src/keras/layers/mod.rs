//! The rule for each class of Keras layer.

mod activation;
mod attention;
mod convolution;
mod dense;
mod indexing;
mod masking;
mod merge;
mod noise;
mod normalization;
mod operators;
mod pooling;
mod recurrent;
mod scaling;
mod shaping;

use weightroom_graph::Fault;

use super::config::Config;
use super::tensor::{Tensor, Translated};
use super::translator::{Call, Translator};

pub enum Rule {
    One(fn(&mut Translator, &Call) -> Translated),
    Several(fn(&mut Translator, &Call) -> Result<Vec<Tensor>, Fault>),
}

/// The rule for a layer, or why there is none.
pub fn rule(translator: &mut Translator, config: &Config) -> Result<Rule, Fault> {
    if translator.choices.stand_ins.contains_key(config.name) {
        return Ok(Rule::One(scaling::stand_in));
    }
    if let Some(name) = operators::name(config) {
        return operators::rule(&name).ok_or_else(|| format!("is the operator {name}, which is not supported"));
    }
    match config.class {
        "Lambda" => {
            translator.described.needs_stand_in.push(config.name.into());
            Err("is a Lambda layer, whose code is never run here. If it only scales its input, say by how much".into())
        }
        class if !config.is_built_in() => Err(format!("is of the class {class}, whose code is not in the file")),
        class => of_class(class).ok_or_else(|| format!("is a layer of type {class}, which is not supported")),
    }
}

fn of_class(class: &str) -> Option<Rule> {
    Some(Rule::One(match class {
        "Dense" => dense::dense,
        "EinsumDense" => dense::einsum,
        "Embedding" => dense::embedding,

        "Conv1D" | "Conv2D" | "Convolution1D" | "Convolution2D" => convolution::plain,
        "Conv1DTranspose" | "Conv2DTranspose" => convolution::transposed,
        "DepthwiseConv1D" | "DepthwiseConv2D" => convolution::depthwise,
        "SeparableConv1D" | "SeparableConv2D" => convolution::separable,

        "MaxPooling1D" | "MaxPooling2D" | "MaxPool1D" | "MaxPool2D" => pooling::window,
        "AveragePooling1D" | "AveragePooling2D" | "AvgPool1D" | "AvgPool2D" => pooling::window,
        "GlobalMaxPooling1D" | "GlobalMaxPooling2D" => pooling::global,
        "GlobalAveragePooling1D" | "GlobalAveragePooling2D" => pooling::global,

        "BatchNormalization" | "BatchNormalizationV1" | "SyncBatchNormalization" => normalization::batch,
        "LayerNormalization" | "RMSNormalization" => normalization::layer,
        "GroupNormalization" => normalization::group,
        "UnitNormalization" => normalization::unit,

        "Activation" | "Identity" => activation::named,
        "ReLU" | "LeakyReLU" | "ELU" | "ThresholdedReLU" | "Softmax" => activation::of_layer,
        "PReLU" => activation::prelu,

        "Add" | "Subtract" | "Multiply" | "Average" | "Maximum" | "Minimum" => merge::by_value,
        "Concatenate" => merge::concatenate,
        "Dot" => merge::dot,

        "SimpleRNN" | "GRU" | "LSTM" | "RNN" => return Some(Rule::Several(recurrent::one_way)),
        "Bidirectional" => return Some(Rule::Several(recurrent::two_way)),
        "TimeDistributed" => shaping::time_distributed,
        "Masking" => masking::masking,
        "MultiHeadAttention" => attention::multi_head,
        "Attention" => return Some(Rule::Several(attention::dot_product)),

        "Flatten" => shaping::flatten,
        "Reshape" => shaping::reshape,
        "Permute" => shaping::permute,
        "RepeatVector" => shaping::repeat,
        "ZeroPadding1D" | "ZeroPadding2D" | "Cropping1D" | "Cropping2D" => shaping::pad_or_crop,
        "CenterCrop" => shaping::centre_crop,
        "UpSampling1D" | "UpSampling2D" | "Resizing" => shaping::resize,

        "Rescaling" => scaling::rescaling,
        "Normalization" => scaling::normalization,
        // Layers that keras.applications defines for ConvNeXt and Inception-ResNet.
        "LayerScale" => scaling::learned,
        "CustomScaleLayer" => merge::scaled_sum,

        "Dropout" | "SpatialDropout1D" | "SpatialDropout2D" => noise::dropout,
        "RandomCrop" => noise::random_crop,
        _ if noise::acts_only_in_training(class) => noise::skip,
        _ => return None,
    }))
}
