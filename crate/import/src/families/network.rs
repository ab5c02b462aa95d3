//! Builds a convolutional network from modules whose sizes the weights give.

use weightroom_graph::layers::{Batchnorm, Conv, Dense, GlobalPool};
use weightroom_graph::window::Padding;
use weightroom_graph::{Fault, Kind};

use super::weights::Weights;
use crate::Obstacle;
use crate::draft::{Draft, Place};

pub type Built = Result<Place, Obstacle>;

pub struct Network<'a> {
    pub weights: &'a Weights<'a>,
    pub draft: Draft,
    /// The options of every batch norm.
    pub norm: Batchnorm,
    /// Convolutions pad as TensorFlow does.
    pub pads_same: bool,
    /// The name of a last layer that the checkpoint lacks.
    pub new_head: Option<String>,
    pub warnings: Vec<String>,
}

pub fn obstacle(name: &str, fault: impl Into<Fault>) -> Obstacle {
    Obstacle { name: name.into(), fault: fault.into() }
}

impl Network<'_> {
    pub fn channels(&self, place: Place) -> usize {
        self.draft.shape(place)[0]
    }

    pub fn layer(&mut self, name: &str, kind: Kind, inputs: &[Place]) -> Built {
        self.draft.push(name, kind, inputs, None).map_err(|fault| obstacle(name, fault))
    }

    /// A layer without variables, which is named within `block` in case another layer refers to it.
    pub fn step(&mut self, block: &str, kind: Kind, inputs: &[Place]) -> Built {
        self.layer(&format!("{block}.{}", kind.type_name()), kind, inputs)
    }

    fn bias(&self, module: &str) -> Option<bool> {
        self.weights.shape(module, "bias").is_none().then_some(false)
    }

    /// Padded so that only its stride shrinks the image.
    pub fn conv(&mut self, module: &str, input: Place, stride: usize) -> Built {
        let Some(&[filters, channels @ (1..), rows, columns]) = self.weights.weight(module) else {
            return Err(obstacle(module, "is missing, or is not a 2D convolution"));
        };
        let padding = match [rows / 2, columns / 2] {
            [0, 0] => None,
            _ if self.pads_same => Some(Padding::Same),
            each => Some(Padding::Each(each.into())),
        };
        let mut conv = Conv {
            filters,
            kernel: [rows, columns].into(),
            stride: (stride != 1).then_some(stride.into()),
            bias: self.bias(module),
            padding,
            groups: Some(self.channels(input) / channels).filter(|&groups| groups > 1),
            ..Conv::default()
        };
        if let Some(pickled) = self.weights.modules.get(module) {
            let recorded = |fault| obstacle(module, fault);
            conv.stride = pickled.extent_unless("stride", 1.into()).map_err(recorded)?;
            conv.dilation = pickled.extent_unless("dilation", 1.into()).map_err(recorded)?;
            if pickled.torch_class().is_some() {
                conv.padding = pickled.padding().map_err(recorded)?;
            }
            if pickled.get("padding_mode").is_some_and(|mode: &str| mode != "zeros") {
                return Err(recorded(pickled.unusable("padding_mode")));
            }
        }
        self.layer(module, Kind::Conv2d(conv), &[input])
    }

    pub fn batch_norm(&mut self, module: &str, input: Place) -> Built {
        if self.weights.shape(module, "running_var").is_none() {
            return Err(obstacle(module, "is missing, or is not a batch norm"));
        }
        let mut norm = self.norm.clone();
        if let Some(pickled) = self.weights.modules.get(module) {
            norm.epsilon = pickled.get("eps");
            norm.momentum = pickled.get("momentum");
        }
        self.layer(module, Kind::Batchnorm(norm), &[input])
    }

    /// A convolution, its batch norm, and perhaps an activation.
    pub fn unit(&mut self, [conv, norm]: [&str; 2], input: Place, stride: usize, activation: Option<&Kind>) -> Built {
        let convolved = self.conv(conv, input, stride)?;
        let normalised = self.batch_norm(norm, convolved)?;
        activation.map_or(Ok(normalised), |kind| self.step(norm, kind.clone(), &[normalised]))
    }

    /// Squeeze-and-excite: weighs each channel by what two convolutions make of the channels' means.
    pub fn excite(&mut self, module: &str, [reduce, expand]: [&str; 2], gate: Kind, input: Place) -> Built {
        let mut value = self.step(module, global_pool(true), &[input])?;
        value = self.conv(&format!("{module}.{reduce}"), value, 1)?;
        value = self.step(module, Kind::Relu, &[value])?;
        value = self.conv(&format!("{module}.{expand}"), value, 1)?;
        value = self.step(module, gate, &[value])?;
        self.step(module, Kind::Multiply, &[input, value])
    }

    pub fn dense(&mut self, module: &str, input: Place) -> Built {
        let Some(&[units, _]) = self.weights.weight(module) else {
            return Err(obstacle(module, "is missing, or is not a dense layer"));
        };
        self.layer(module, Kind::Dense(Dense { units, bias: self.bias(module), last_axis: None }), &[input])
    }

    /// The last dense layer. People often replace it by a Sequential, or remove it.
    pub fn head(&mut self, module: &str, input: Place) -> Built {
        if self.weights.weight(module).is_some() {
            return self.dense(module, input);
        }
        let numbers = self.weights.numbered(module, 2);
        if numbers.is_empty() {
            self.warnings.push(format!("The checkpoint has no last layer \"{module}\", so a new one starts afresh."));
            self.new_head = Some(module.into());
            return self.layer(module, Kind::dense(2), &[input]);
        }
        let mut value = input;
        let mut next = 0;
        for &number in &numbers {
            if next > 0 && number > next {
                value = self.step(module, Kind::Relu, &[value])?;
            }
            value = self.dense(&format!("{module}.{number}"), value)?;
            next = number + 1;
        }
        self.warnings.push(format!(
            "\"{module}\" is a Sequential, and names do not show its layers that have no weights. It is taken to have \
             a ReLU in each gap between dense layers, and no dropout."
        ));
        Ok(value)
    }
}

pub fn global_pool(keep_axes: bool) -> Kind {
    Kind::GlobalAvgpool(GlobalPool { keep_axes: keep_axes.then_some(true), channels_last: None })
}
