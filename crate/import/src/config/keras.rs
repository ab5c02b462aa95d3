//! Turns the layers of a Keras 2, Keras 3 or TensorFlow.js config into ours.

use serde_json::Value;
use weightroom_core::Result;
use weightroom_core::model::{Layer, Normalize, Padding, Pool};
use weightroom_core::shapes::count;

use super::keras_graph::{Node, nodes};
use super::{Config, GLOBAL, square};
use crate::in_the_way;
use crate::layout::Convention;
use crate::scaling::uniform;

/// These do nothing outside training.
const NOISE: [&str; 4] = ["Random", "Gaussian", "AlphaDropout", "ActivityRegularization"];

pub fn read(model: &Value) -> Result<Option<Config>> {
    let Some(nodes) = nodes(model)? else { return Ok(None) };
    let channels_last = nodes.iter().all(|node| node.settings["data_format"] != "channels_first");
    let config = Config { convention: Convention { channels_last, ..Convention::TENSORFLOW }, ..Config::default() };
    let mut reader = Reader { config, padding: None, is_image: true };
    let shapes = nodes.first().map(|first| {
        [&first.settings["batch_shape"], &first.settings["batch_input_shape"], &first.build["input_shape"]]
    });
    if let Some(shape) =
        shapes.into_iter().flatten().chain([&model["build_config"]["input_shape"]]).find_map(Value::as_array)
    {
        reader.set_input(shape.get(1..).unwrap_or_default());
    }
    // An obstacle of its own kind says more than the Reshape before it would.
    let mut faults =
        nodes.iter().filter_map(|node| reader.add(node).err().map(|error| (node.class == "Reshape", error)));
    match (faults.by_ref().min_by_key(|fault| fault.0), reader.padding) {
        (Some((_, error)), _) => Err(error),
        (_, Some((name, _))) => {
            Err(in_the_way(&name, "pads something other than the input of an unpadded convolution"))
        }
        _ => Ok(Some(reader.config.finish())),
    }
}

struct Reader {
    config: Config,
    /// A ZeroPadding2D that waits for its convolution.
    padding: Option<(String, usize)>,
    is_image: bool,
}

fn numbers(value: &Value) -> Vec<f64> {
    match value {
        Value::Array(items) => items.iter().flat_map(numbers).collect(),
        Value::Object(_) => numbers(&value["config"]["value"]),
        _ => value.as_f64().into_iter().collect(),
    }
}

impl Reader {
    fn set_input(&mut self, shape: &[Value]) {
        self.is_image = shape.len() > 1;
        self.config.input = shape.iter().map(square).collect::<Option<Vec<_>>>().map(|shape| match shape[..] {
            [rows, columns] => vec![1, rows, columns],
            [rows, columns, channels] if self.config.convention.channels_last => vec![channels, rows, columns],
            [_, _, _] => shape,
            _ => vec![count(&shape)],
        });
    }

    fn add(&mut self, node: &Node) -> Result<()> {
        let Node { class, settings, .. } = *node;
        let refuse = |fault: &str| Err(in_the_way(node.name, fault));
        let number = |key: &str| {
            square(&settings[key])
                .ok_or_else(|| in_the_way(node.name, &format!("has a {key} that is not square: {}", settings[key])))
        };
        let is_same = settings["padding"] == "same";
        let is_first = self.config.layers.iter().all(|layer| *layer == Layer::Flatten);
        // Nested models can repeat a name.
        let is_taken = self.config.layers.iter().any(|layer| layer.name() == Some(node.name));
        let name = if is_taken { node.path.clone() } else { node.name.into() };
        let layer = match class {
            "InputLayer" | "Identity" => return Ok(()),
            "Dense" if self.is_image && (self.config.input.is_some() || !is_first) => {
                return refuse("is a dense layer applied to each row or pixel of an image");
            }
            "Dense" => {
                self.is_image = false;
                Layer::Dense { name, units: number("units")?, bias: None }
            }
            "Conv2D" | "Convolution2D" => {
                if ["groups", "dilation_rate"]
                    .iter()
                    .any(|key| !settings[key].is_null() && square(&settings[key]) != Some(1))
                {
                    return refuse("is a grouped or dilated convolution");
                }
                let padding = if is_same {
                    Some(Padding::Same)
                } else {
                    self.padding.take().map(|(_, each)| Padding::Each(each))
                };
                let stride = Some(number("strides")?).filter(|&stride| stride != 1);
                Layer::Conv2d {
                    name,
                    filters: number("filters")?,
                    kernel: number("kernel_size")?,
                    stride,
                    bias: None,
                    padding,
                }
            }
            "BatchNormalization" | "BatchNormalizationV1" => {
                let channel_axis = if self.is_image && self.config.convention.channels_last { 3.0 } else { 1.0 };
                let is_last_axis = numbers(&settings["axis"]) == [-1.0] && (!self.is_image || channel_axis == 3.0);
                if !is_last_axis && numbers(&settings["axis"]) != [channel_axis] {
                    return refuse("normalises along an axis other than the channels");
                }
                if settings["center"] == false || settings["scale"] == false {
                    self.config.warnings.push(format!(
                        "\"{name}\" has no scale or no offset. Here it has both, and training moves them."
                    ));
                }
                let momentum = settings["momentum"].as_f64().map(|kept| ((1.0 - kept) * 1e9).round() / 1e9);
                Layer::Batchnorm { name, epsilon: settings["epsilon"].as_f64(), momentum }
            }
            "MaxPooling2D" | "MaxPool2D" | "AveragePooling2D" | "AvgPool2D" => {
                let size = number("pool_size")?;
                let stride = if settings["strides"].is_null() {
                    None
                } else {
                    Some(number("strides")?).filter(|&it| it != size)
                };
                let pool = Pool { size, stride, padding: is_same.then_some(Padding::Same) };
                if class.starts_with("Max") { Layer::Maxpool2d(pool) } else { Layer::Avgpool2d(pool) }
            }
            "GlobalAveragePooling2D" | "GlobalMaxPooling2D" => {
                self.config.push(if class.contains("Max") {
                    Layer::Maxpool2d(GLOBAL)
                } else {
                    Layer::Avgpool2d(GLOBAL)
                })?;
                Layer::Flatten
            }
            "Flatten" => {
                // Only when told that channels come first does it move them to the end.
                self.config.convention.channels_last |= settings["data_format"] == "channels_first";
                Layer::Flatten
            }
            "Reshape" => match settings["target_shape"].as_array().map_or(&[][..], Vec::as_slice) {
                [_] => Layer::Flatten,
                shape if self.config.layers.is_empty() => {
                    self.set_input(shape);
                    return Ok(());
                }
                _ => return refuse("reshapes the values inside the model"),
            },
            "ZeroPadding2D" => {
                self.padding = Some((name, number("padding")?));
                return Ok(());
            }
            "Dropout" | "SpatialDropout2D" => {
                self.config.warnings.extend(
                    (class != "Dropout")
                        .then(|| format!("\"{name}\" drops whole channels. Here it drops single values.")),
                );
                Layer::Dropout { rate: settings["rate"].as_f64().unwrap_or_default() }
            }
            "Rescaling" | "Normalization" if is_first && settings["invert"] != true => {
                self.config.scalings.push(scaling(node));
                return Ok(());
            }
            "ReLU"
                if settings["max_value"].is_null()
                    && ["negative_slope", "threshold"]
                        .iter()
                        .all(|key| numbers(&settings[key]).iter().all(|&it| it == 0.0)) =>
            {
                Layer::Relu
            }
            "ReLU" => return refuse("is a ReLU with a slope, a threshold or a maximum"),
            "Softmax" => return self.activate(node, &"softmax".into()),
            "Activation" => return self.activate(node, &settings["activation"]),
            _ if NOISE.iter().any(|start| class.starts_with(start)) => {
                self.config.warnings.push(format!("\"{name}\" ({class}) acts only in training, and is left out."));
                return Ok(());
            }
            _ => return refuse(&format!("is a layer of type {class}")),
        };
        if let Some((name, _)) = &self.padding {
            return Err(in_the_way(name, "pads something other than the input of an unpadded convolution"));
        }
        self.is_image &= layer != Layer::Flatten;
        if let Some(name) = layer.name() {
            self.config.scopes.push(vec![node.path.clone(), node.name.into()]);
            self.config.frozen.extend((!node.trainable).then(|| name.into()));
            let is_penalty = |key: &String| key.ends_with("_regularizer") || key.ends_with("_constraint");
            if settings.as_object().into_iter().flatten().any(|(key, value)| is_penalty(key) && !value.is_null()) {
                self.config.warnings.push(format!("The regularizer or constraint of \"{name}\" is not applied here."));
            }
        }
        self.config.push(layer)?;
        self.activate(node, &settings["activation"])
    }

    fn activate(&mut self, node: &Node, activation: &Value) -> Result<()> {
        let name = activation.as_str().or(activation["config"].as_str()).or(activation["class_name"].as_str());
        match name.unwrap_or("linear").to_lowercase().as_str() {
            "linear" => Ok(()),
            "softmax" | "softmax_v2" | "log_softmax" | "log_softmax_v2" | "logsoftmax" => {
                self.config.softmax = Some(node.name.into());
                Ok(())
            }
            "relu"
                if activation["config"]["max_value"].is_null()
                    && numbers(&activation["config"]["negative_slope"]).iter().all(|&it| it == 0.0) =>
            {
                self.config.push(Layer::Relu)
            }
            "tanh" => self.config.push(Layer::Tanh),
            "sigmoid" => self.config.push(Layer::Sigmoid),
            "gelu" => self.config.push(Layer::Gelu),
            other => Err(in_the_way(node.name, &format!("has the activation {other}"))),
        }
    }
}

/// `None` for a Normalization that was adapted to data, and keeps its statistics with the weights.
fn scaling(node: &Node) -> Option<Normalize> {
    let values = |key: &str| numbers(&node.settings[key]);
    if node.class == "Normalization" {
        let std = values("variance").into_iter().map(|variance| variance.sqrt().max(1e-7)).collect();
        return Some(Normalize { mean: values("mean"), std }).filter(|it| !it.mean.is_empty());
    }
    let scale = Normalize { mean: vec![0.0], std: values("scale").into_iter().map(f64::recip).collect() };
    let offset = Normalize { mean: values("offset").into_iter().map(|offset| -offset).collect(), ..uniform(0.0, 1.0) };
    Some(crate::scaling::compose(&scale, &offset))
}
