//! The CPU kernels against burn's plain operations, on random models. tests/browser/trainer/backends.spec.ts compares
//! the WGSL kernels with these.

use burn::backend::flex::FlexTensor;
use burn::backend::ops::{ActivationOps, FloatTensorOps};
use burn::backend::{Flex, TensorData};
use weightroom_core::dataset::Inputs;
use weightroom_core::model::{Layer, Model, Normalize, Padding, Pool};
use weightroom_core::random::Random;
use weightroom_core::settings::{Optimizer, OptimizerName, Settings};
use weightroom_core::shapes::{self, count};
use weightroom_core::state::State;
use weightroom_engine::Kernels;
use weightroom_engine::ops::{Activation, Dropout, Gather, Linear, Pick};
use weightroom_trainer::network::{Network, Step};
use weightroom_trainer::start::on_cpu;
use weightroom_trainer::variables;

use crate::plain_burn;

fn between(random: &mut Random, low: usize, high: usize) -> usize {
    low + random.below((high - low + 1) as u32) as usize
}

fn random_layer(random: &mut Random, name: String, flat: bool) -> Layer {
    let padding = [None, None, Some(Padding::Same), Some(Padding::Each(1))][between(random, 0, 3)];
    let stride = [None, None, None, Some(1), Some(2), Some(3)][between(random, 0, 5)];
    let (bias, size) = (Some(random.below(4) > 0), between(random, 1, 3));
    let width = if random.below(4) == 0 { between(random, 30, 70) } else { between(random, 1, 13) };
    match between(random, 0, 11) {
        0..=3 if flat => Layer::Dense { name, units: width, bias },
        0..=3 => Layer::Conv2d { name, filters: width, kernel: between(random, 1, 5), stride, bias, padding },
        4 | 5 => Layer::Maxpool2d(Pool { size, stride, padding }),
        6 => Layer::Avgpool2d(Pool { size, stride, padding }),
        7 => Layer::batchnorm(&name),
        8 | 9 => Layer::Relu,
        _ => [Layer::Tanh, Layer::Sigmoid, Layer::Gelu][between(random, 0, 2)].clone(),
    }
}

fn random_model(random: &mut Random) -> Model {
    let input = vec![between(random, 1, 4), between(random, 3, 12), between(random, 3, 12)];
    let mut spread = |centre: f64| (0..input[0]).map(|_| centre + 0.3 * f64::from(random.signed_unit())).collect();
    let normalize = Some(Normalize { mean: spread(0.0), std: spread(1.0) }).filter(|_| input[1] % 3 == 0);
    let mut model = Model { layers: Vec::new(), input: Some(input), normalize };
    let (image_layers, flat_layers) = (between(random, 0, 7), between(random, 0, 4));
    for position in 0..=image_layers + flat_layers {
        let layer = random_layer(random, format!("l{position}"), position > image_layers);
        model.layers.push(if position == image_layers { Layer::Flatten } else { layer });
        if shapes::infer(&model).is_err() {
            model.layers.pop();
        }
    }
    if random.below(8) > 0 || model.layers.iter().all(|layer| layer.name().is_none()) {
        model.layers.push(Layer::dense("head", between(random, 2, 11)));
    }
    model
}

#[track_caller]
fn assert_close(found: &[f32], expected: &[f32], what: &str) {
    assert_eq!(found.len(), expected.len(), "{what}");
    let scale = expected.iter().fold(1.0f32, |scale, value| scale.max(value.abs()));
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!((found - expected).abs() <= 3e-4 * scale, "{what}: {found} at {at}, expected {expected}");
    }
}

#[test]
fn random_models_match_plain_burn() {
    let mut kinds = std::collections::BTreeSet::new();
    for seed in 0..300 {
        let random = &mut Random::new(seed, "model", 0);
        let model = random_model(random);
        kinds.extend(model.layers.iter().map(Layer::kind));
        let (mut state, _) = variables::fit(&model, State::new(), &Settings { seed, ..Settings::default() }).unwrap();
        for (_, variable) in state.iter_mut().filter(|(_, variable)| variable.value.shape.len() == 1) {
            variable.value.values.iter_mut().for_each(|value| *value += 0.3 * random.signed_unit());
        }
        let batch = between(random, 4, 9);
        let mut value = |_| if random.below(3) == 0 { 0.0 } else { random.signed_unit() };
        let values: Vec<f32> = (0..batch * count(model.input.as_ref().unwrap())).map(&mut value).collect();
        let classes = shapes::infer(&model).unwrap().pop().unwrap().output[0];
        let labels: Vec<u32> = (0..batch).map(|_| random.below(classes as u32)).collect();
        let mut learning: Vec<&str> = model.layers.iter().filter_map(Layer::name).collect();
        if learning.len() > 1 && random.below(2) == 0 {
            learning.remove(between(random, 0, learning.len() - 1));
        }

        let what = |part: &str| format!("{part} of seed {seed}, {model:?}");
        let mut network = Network::<Flex>::new(&model, &state, &[], &Default::default()).unwrap();
        let logits = on_cpu(network.predict(values.clone())).unwrap();
        assert_close(&logits, &plain_burn::run(&model, &state, &values, &labels, &[]).logits, &what("logits"));

        let expected = plain_burn::run(&model, &state, &values, &labels, &learning);
        let picks: Vec<Pick> = (0..batch as u32).map(|example| Pick { example, shift: [0, 0] }).collect();
        let optimizer = &Optimizer::new(OptimizerName::Sgd, 1.0);
        let step = Step { picks: &picks, labels: &labels, optimizer, rate: 1.0, key: 0, slot: 3 };
        network.step((&Inputs::Floats(values), &()), &step, |layer| learning.contains(&layer));
        assert_close(&on_cpu(network.losses()).unwrap()[3..4], &[expected.loss], &what("loss"));
        for (name, variable) in on_cpu(network.state()).unwrap() {
            assert_close(&variable.value.values, &expected.after[&name], &what(&name));
        }
    }
    assert_eq!(kinds.len(), 10, "every kind of layer but dropout: {kinds:?}");
}

#[test]
fn dropout_drops_its_rate_and_keeps_the_mean() {
    let drop = |key| {
        let ones = Flex::upload(vec![1.0; 20_000], &Default::default());
        on_cpu(Flex::download(vec![Flex::drop_out(Dropout { rate: 0.25, key }, ones)])).unwrap().concat()
    };
    let (first, second) = (drop(1), drop(2));
    assert!(first.iter().all(|&value| value == 0.0 || value == 4.0 / 3.0));
    let dropped = first.iter().filter(|&&value| value == 0.0).count();
    let by_both = first.iter().zip(&second).filter(|&(a, b)| a + b == 0.0).count();
    assert!((4_800..5_200).contains(&dropped) && (1_100..1_400).contains(&by_both), "{dropped}, {by_both}");
}

#[test]
fn a_shift_moves_each_channel_and_fills_with_zeros() {
    let inputs = Inputs::Floats((1..=12).map(|value| value as f32).collect());
    let affine = Flex::upload(vec![1.0, 1.0, 0.0, 0.0], &Default::default());
    let picks = [[1, -1], [0, 9]].map(|shift| Pick { example: 0, shift });
    let batch = Flex::gather(&Gather { channels: 2, rows: 2, columns: 3 }, (&inputs, &()), &affine, &picks);
    let moved = [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 2.0, 8.0, 3.0, 9.0, 0.0, 0.0];
    assert_eq!(on_cpu(Flex::download(vec![batch])).unwrap().concat(), [moved, [0.0; 12]].concat());
}

#[test]
fn smooth_activations_hold_at_extremes_and_let_nan_through() {
    let inputs = vec![-3e38, -100.0, -12.0, -2.5, -0.3, 0.0, 1e-4, 0.7, 5.0, 100.0, 3e38];
    let tensor = |values: &[f32]| Flex::upload(values.to_vec(), &Default::default());
    let read = |tensor| on_cpu(Flex::download(vec![tensor])).unwrap().concat();
    for op in [Activation::Tanh, Activation::Sigmoid, Activation::Gelu] {
        let plain = match op {
            Activation::Tanh => Flex::float_tanh,
            Activation::Sigmoid => Flex::sigmoid,
            _ => Flex::gelu,
        };
        for (found, expected) in read(Flex::activate(op, tensor(&inputs))).into_iter().zip(read(plain(tensor(&inputs))))
        {
            assert!(
                expected.is_infinite() || (found - expected).abs() <= 1e-6 * expected.abs().max(1.0),
                "{op:?}: {found}, not {expected}"
            );
        }
        let slopes = read(Flex::activate_backward(op, tensor(&inputs), tensor(&[1.0; 11])));
        assert!(slopes.iter().all(|slope| slope.abs() < 1.2) && slopes[0].abs() < 1e-9, "{op:?}: {slopes:?}");
        assert!(read(Flex::activate(op, tensor(&[f32::NAN; 5]))).iter().all(|value| value.is_nan()), "{op:?}");
    }
}

#[test]
fn a_dense_layer_gives_the_same_sums_whether_or_not_it_skips_zeros() {
    let random = &mut Random::new(0, "dense", 0);
    for units in [1, 7, 10, 16, 21, 40] {
        let (op, examples) = (Linear::dense(between(random, 1, 70), units, true), between(random, 1, 9));
        let parameters =
            Flex::upload((0..op.parameters()).map(|_| random.signed_unit()).collect(), &Default::default());
        let full: Vec<f32> = (0..examples * op.channels).map(|_| random.signed_unit()).collect();
        // The first rows decide which kernel runs.
        let outputs = [0.0, 1.0].map(|lead| {
            let values = [vec![lead; 4 * op.channels], full.clone()].concat();
            let input = FlexTensor::from_data(TensorData::new(values, [4 + examples, op.channels]));
            let output = Flex::linear_forward(&op, input, parameters.clone()).output;
            on_cpu(Flex::download(vec![output])).unwrap().concat().split_off(4 * units)
        });
        assert_eq!(outputs[0], outputs[1]);
    }
}
