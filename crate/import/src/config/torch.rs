//! Reads the layers of a pickled PyTorch module. Only `nn.Sequential` says in which order they run.

use serde_json::Value;
use weightroom_core::Result;
use weightroom_core::model::{Layer, Padding, Pool};

use super::{Config, GLOBAL, square};
use crate::in_the_way;

/// `None` if a class of the user's own decides how the layers connect.
pub fn read(modules: &Value) -> Result<Option<Config>> {
    let mut config = Config::default();
    let mut is_sequential = true;
    let modules = modules.as_array().map_or(&[][..], Vec::as_slice);
    for module in modules {
        let (name, class) = (module["name"].as_str().unwrap_or_default(), module["class"].as_str().unwrap_or_default());
        match class.rsplit('.').next().filter(|_| class.starts_with("torch.nn.")) {
            Some("Sequential" | "Identity") => {}
            Some("Softmax" | "LogSoftmax") => config.softmax = Some(name.into()).filter(|_| is_sequential),
            Some(class)
                if !["ModuleList", "ModuleDict", "DataParallel"].contains(&class) && !class.ends_with("Loss") =>
            {
                let layer = layer(name, class, &module["attributes"])?;
                config.scopes.extend(layer.name().map(|_| vec![name.into()]));
                config.push(layer)?;
            }
            _ => is_sequential = false,
        }
    }
    Ok((is_sequential && !modules.is_empty()).then(|| config.finish()))
}

fn layer(name: &str, class: &str, settings: &Value) -> Result<Layer> {
    let number = |key: &str| {
        square(&settings[key])
            .ok_or_else(|| in_the_way(name, &format!("has a {key} that is not square: {}", settings[key])))
    };
    let is_default = |key: &str, default: usize| settings[key].is_null() || square(&settings[key]) == Some(default);
    let padding = || match settings["padding"].as_str() {
        Some(word) => Ok((word == "same").then_some(Padding::Same)),
        None => number("padding").map(|each| (each > 0).then_some(Padding::Each(each))),
    };
    let refuse = |fault: &str| Err(in_the_way(name, fault));
    let own = if name.is_empty() { "layer".into() } else { name.to_string() };
    Ok(match class {
        "Linear" => Layer::Dense { name: own, units: number("out_features")?, bias: None },
        "Conv2d" if !is_default("groups", 1) || !is_default("dilation", 1) => {
            return refuse("is a grouped or dilated convolution");
        }
        "Conv2d" if settings["padding_mode"].as_str().is_some_and(|mode| mode != "zeros") => {
            return refuse("pads with something other than zeros");
        }
        "Conv2d" => {
            let (filters, kernel, stride) = (number("out_channels")?, number("kernel_size")?, number("stride")?);
            Layer::Conv2d {
                name: own,
                filters,
                kernel,
                stride: (stride != 1).then_some(stride),
                bias: None,
                padding: padding()?,
            }
        }
        "BatchNorm1d" | "BatchNorm2d" => {
            Layer::Batchnorm { name: own, epsilon: settings["eps"].as_f64(), momentum: settings["momentum"].as_f64() }
        }
        "MaxPool2d" | "AvgPool2d" => {
            let (size, stride, mut padding) = (number("kernel_size")?, number("stride")?, padding()?);
            let rounds_up = settings["ceil_mode"] == true;
            if (rounds_up && (size, stride, padding) != (2, 2, None))
                || !is_default("dilation", 1)
                || (settings["count_include_pad"] == false && padding.is_some())
            {
                return refuse("pools with dilation, rounding up or uncounted padding");
            }
            padding = padding.or(rounds_up.then_some(Padding::Same));
            let pool = Pool { size, stride: (stride != size).then_some(stride), padding };
            if class == "MaxPool2d" { Layer::Maxpool2d(pool) } else { Layer::Avgpool2d(pool) }
        }
        "AdaptiveAvgPool2d" if is_default("output_size", 1) => Layer::Avgpool2d(GLOBAL),
        "AdaptiveMaxPool2d" if is_default("output_size", 1) => Layer::Maxpool2d(GLOBAL),
        "Dropout" | "Dropout2d" => Layer::Dropout { rate: settings["p"].as_f64().unwrap_or_default() },
        "Flatten" => Layer::Flatten,
        "ReLU" => Layer::Relu,
        "Tanh" => Layer::Tanh,
        "Sigmoid" => Layer::Sigmoid,
        "GELU" if settings["approximate"] != "tanh" => Layer::Gelu,
        "GELU" => return refuse("is GELU's tanh approximation"),
        _ => return refuse(&format!("is a layer of type {class}")),
    })
}
