//! A plain forward pass, in place of the trainer's.

use weightroom_core::Result;
use weightroom_core::model::{BATCHNORM_EPSILON, Layer, Model};
use weightroom_core::shapes::{LayerShape, Window, count, infer};
use weightroom_core::state::State;

pub fn forward(model: &Model, state: &State, inputs: &[f32]) -> Result<Vec<f32>> {
    let shapes = infer(model)?;
    let mut outputs = Vec::new();
    for example in inputs.chunks(count(&shapes[0].input)) {
        let mut values = example.to_vec();
        if let Some(normalize) = &model.normalize {
            let at = |all: &[f64], channel: usize| all[channel % all.len()] as f32;
            by_channel(&mut values, &shapes[0], |c, x| (x - at(&normalize.mean, c)) / at(&normalize.std, c));
        }
        outputs
            .extend(model.layers.iter().zip(&shapes).fold(values, |x, (layer, shape)| apply(layer, shape, state, x)));
    }
    Ok(outputs)
}

fn by_channel(values: &mut [f32], shape: &LayerShape, change: impl Fn(usize, f32) -> f32) {
    for (channel, plane) in values.chunks_mut(count(&shape.input[1..])).enumerate() {
        plane.iter_mut().for_each(|value| *value = change(channel, *value));
    }
}

/// Under each output position, the plane's values row by row, with `outside` for padding.
fn patch(plane: &[f32], window: Window, at: usize, outside: f32) -> impl Iterator<Item = f32> {
    let Window { size, stride, before, input, output } = window;
    let range = move |position: usize, axis: usize| {
        (0..size).map(move |tap| (position * stride + tap).wrapping_sub(before[axis]))
    };
    range(at / output[1], 0).flat_map(move |row| {
        range(at % output[1], 1).map(move |column| {
            if row < input[0] && column < input[1] { plane[row * input[1] + column] } else { outside }
        })
    })
}

fn apply(layer: &Layer, shape: &LayerShape, state: &State, mut values: Vec<f32>) -> Vec<f32> {
    let part = |index: usize| shape.variables.get(index).map(|spec| &state[&spec.name].value.values[..]);
    let (planes, area) = (values.chunks(count(&shape.input[1..])), count(&shape.output[1..]));
    match (layer, shape.window) {
        (Layer::Dense { .. } | Layer::Conv2d { .. }, window) => {
            let mut outputs = vec![0.0; count(&shape.output)];
            let mut inputs = values.clone();
            for at in 0..area {
                if let Some(window) = window {
                    inputs.clear();
                    planes.clone().for_each(|plane| patch(plane, window, at, 0.0).for_each(|value| inputs.push(value)));
                }
                for (unit, weights) in part(0).unwrap().chunks(inputs.len()).enumerate() {
                    let sum: f32 = weights.iter().zip(&inputs).map(|(weight, input)| weight * input).sum();
                    outputs[unit * area + at] = sum + part(1).map_or(0.0, |bias| bias[unit]);
                }
            }
            return outputs;
        }
        (Layer::Maxpool2d(_), Some(window)) => {
            return planes
                .flat_map(|plane| (0..area).map(move |at| patch(plane, window, at, f32::MIN).fold(f32::MIN, f32::max)))
                .collect();
        }
        (_, Some(window)) => {
            let mean = |plane, at| patch(plane, window, at, 0.0).sum::<f32>() / window.size.pow(2) as f32;
            return planes.flat_map(|plane| (0..area).map(move |at| mean(plane, at))).collect();
        }
        (Layer::Batchnorm { epsilon, .. }, _) => {
            let [scale, offset, mean, variance] = [0, 1, 2, 3].map(|index| part(index).unwrap());
            let epsilon = epsilon.unwrap_or(BATCHNORM_EPSILON) as f32;
            by_channel(&mut values, shape, |c, x| {
                (x - mean[c]) / (variance[c] + epsilon).sqrt() * scale[c] + offset[c]
            });
        }
        (Layer::Relu, _) => by_channel(&mut values, shape, |_, x| x.max(0.0)),
        (Layer::Tanh, _) => by_channel(&mut values, shape, |_, x| x.tanh()),
        (Layer::Sigmoid, _) => by_channel(&mut values, shape, |_, x| 1.0 / (1.0 + (-x).exp())),
        (Layer::Gelu, _) => {
            by_channel(&mut values, shape, |_, x| x / (1.0 + (-1.5958 * x - 0.07135 * x * x * x).exp()))
        }
        _ => {}
    }
    values
}
