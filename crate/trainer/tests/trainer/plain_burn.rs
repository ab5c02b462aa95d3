//! A model in burn's plain, channels-first tensor operations: what the kernels are compared with.

use std::collections::BTreeMap;

use burn::tensor::ops::{AvgPoolOptions, ConvOptions, MaxPoolOptions};
use burn::tensor::{Device, Tensor, TensorData, activation, module};
use weightroom_core::model::{BATCHNORM_EPSILON, BATCHNORM_MOMENTUM, Layer, Model, Padding};
use weightroom_core::shapes::{self, Window, count};
use weightroom_core::state::State;

pub struct Outcome {
    pub logits: Vec<f32>,
    pub loss: f32,
    /// Each variable after one step of SGD at a rate of 1.
    pub after: BTreeMap<String, Vec<f32>>,
}

fn values<const D: usize>(tensor: Tensor<D>) -> Vec<f32> {
    tensor.into_data().iter::<f32>().collect()
}

/// Pads so that a window needs no padding of its own.
fn pad(x: Tensor<4>, window: &Window, value: f32) -> Tensor<4> {
    (0..2).fold(x, |x, axis| {
        let reach = (window.output[axis] - 1) * window.stride + window.size;
        let strip = |length| {
            let mut shape = x.dims();
            shape[2 + axis] = length;
            (length > 0).then(|| Tensor::full(shape, value, &x.device()))
        };
        let after = reach.saturating_sub(window.before[axis] + window.input[axis]);
        Tensor::cat(
            [strip(window.before[axis]), Some(x.clone()), strip(after)].into_iter().flatten().collect(),
            2 + axis,
        )
    })
}

/// Batch normalisation learns in the layers of `learning`, and uses its running statistics in the others.
pub fn run(model: &Model, state: &State, inputs: &[f32], labels: &[u32], learning: &[&str]) -> Outcome {
    let device = Device::flex().autodiff();
    let tensor = |values: &[f32]| Tensor::<1>::from_data(TensorData::new(values.to_vec(), [values.len()]), &device);
    let leaves: BTreeMap<_, _> =
        state.iter().map(|(name, v)| (name.clone(), tensor(&v.value.values).require_grad())).collect();
    let mut after: BTreeMap<_, _> = state.iter().map(|(name, v)| (name.clone(), v.value.values.clone())).collect();
    let batch = labels.len();
    let image = |shape: &[usize]| [batch, shape[0], *shape.get(1).unwrap_or(&1), *shape.get(2).unwrap_or(&1)];
    let per_channel = |x: Tensor<1>| x.reshape([1, -1, 1, 1]);

    let mut x = tensor(inputs).reshape(image(model.input.as_ref().unwrap()));
    if let Some(normalize) = &model.normalize {
        let floats = |values: &[f64]| per_channel(tensor(&values.iter().map(|&v| v as f32).collect::<Vec<_>>()));
        x = (x - floats(&normalize.mean)) / floats(&normalize.std);
    }
    for (layer, shape) in model.layers.iter().zip(shapes::infer(model).unwrap()) {
        let key = |part: &str| format!("{}.{part}", layer.name().unwrap());
        let part = |part: &str| leaves[&key(part)].clone();
        let biased = |y: Tensor<4>| leaves.get(&key("bias")).map_or(y.clone(), |bias| y + per_channel(bias.clone()));
        let window = shape.window.unwrap_or(Window::new([1, 1], 1, 1, None).unwrap());
        let (size, stride) = ([window.size; 2], [window.stride; 2]);
        x = match layer {
            Layer::Dense { units, .. } => {
                let weight = part("weight").reshape([*units, shape.input[0]]);
                biased(x.reshape([batch, shape.input[0]]).matmul(weight.transpose()).reshape(image(&shape.output)))
            }
            Layer::Conv2d { filters, kernel, .. } => {
                let weight = part("weight").reshape([*filters, shape.input[0], *kernel, *kernel]);
                biased(module::conv2d(pad(x, &window, 0.0), weight, None, ConvOptions::new(stride, [0; 2], [1; 2], 1)))
            }
            Layer::Batchnorm { name, .. } => {
                let (mut mean, mut variance) = (per_channel(part("running_mean")), per_channel(part("running_var")));
                if learning.contains(&name.as_str()) {
                    let average = |x: Tensor<4>| x.mean_dim(0).mean_dim(2).mean_dim(3);
                    mean = average(x.clone());
                    variance = average((x.clone() - mean.clone()).powi_scalar(2));
                    let pixels = (batch * count(&shape.input[1..])) as f32;
                    for (part, new) in
                        [("running_mean", mean.clone()), ("running_var", variance.clone() * (pixels / (pixels - 1.0)))]
                    {
                        let pairs = after.get_mut(&key(part)).unwrap().iter_mut().zip(values(new));
                        pairs.for_each(|(old, new)| *old += BATCHNORM_MOMENTUM as f32 * (new - *old));
                    }
                    after.get_mut(&key("num_batches_tracked")).unwrap()[0] += 1.0;
                }
                biased((x - mean) / (variance + BATCHNORM_EPSILON).sqrt() * per_channel(part("weight")))
            }
            Layer::Maxpool2d(_) => {
                module::max_pool2d(pad(x, &window, -1e30), MaxPoolOptions::new(size).with_stride(stride))
            }
            Layer::Avgpool2d(options) => {
                let mean = |x| module::avg_pool2d(pad(x, &window, 0.0), AvgPoolOptions::new(size).with_stride(stride));
                match options.padding {
                    Some(Padding::Same) => mean(x.clone()) / mean(x.ones_like()),
                    _ => mean(x),
                }
            }
            Layer::Relu => activation::relu(x),
            Layer::Tanh => x.tanh(),
            Layer::Sigmoid => activation::sigmoid(x),
            Layer::Gelu => activation::gelu(x),
            Layer::Flatten => x.reshape(image(&shape.output)),
            Layer::Dropout { .. } => unreachable!("burn's dropout draws other numbers, so it has its own test"),
        };
    }

    let logits: Tensor<2> = x.reshape([batch as i32, -1]);
    let classes = logits.dims()[1];
    let answers: Vec<f32> =
        (0..batch * classes).map(|at| f32::from(u8::from(labels[at / classes] as usize == at % classes))).collect();
    let loss =
        -(activation::log_softmax(logits.clone(), 1) * tensor(&answers).reshape([batch, classes])).sum() / batch as f32;
    let gradients = loss.backward();
    for name in learning.iter().flat_map(|layer| [format!("{layer}.weight"), format!("{layer}.bias")]) {
        let Some(leaf) = leaves.get(&name) else { continue };
        let pairs = after.get_mut(&name).unwrap().iter_mut().zip(values(leaf.grad(&gradients).unwrap()));
        pairs.for_each(|(value, gradient)| *value -= gradient);
    }
    Outcome { logits: values(logits), loss: values(loss)[0], after }
}
