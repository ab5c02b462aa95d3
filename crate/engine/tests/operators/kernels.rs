//! What the cases with fixed sizes cannot show: any sizes, randomness, extremes and augmentation.

use serde_json::{Value, json};
use weightroom_core::dataset::{Inputs, Targets};
use weightroom_core::random::Random;
use weightroom_core::state::State;
use weightroom_engine::{Batch, Cpu, Crop, Learning, Network, Pick, on_cpu, predict_on_cpu};
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::{Model, expand};

use crate::{EXAMPLES, faults_under_mse, model_of, random, state_of, step, step_from};

fn between(random: &mut Random, low: usize, high: usize) -> usize {
    low + random.below((high - low + 1) as u32) as usize
}

fn random_layer(random: &mut Random, name: String, flat: bool) -> Value {
    let padding = [json!(null), json!(null), json!("same"), json!(1)][between(random, 0, 3)].clone();
    let stride = [json!(null), json!(null), json!(1), json!(2), json!([1, 3])][between(random, 0, 4)].clone();
    let (bias, size) = (random.below(4) > 0, between(random, 1, 3));
    let width = if random.below(6) == 0 { between(random, 30, 40) } else { between(random, 1, 9) };
    let kernel = [between(random, 1, 4), between(random, 1, 4)];
    match between(random, 0, 10) {
        0..=3 if flat => json!({ "type": "dense", "name": name, "units": width, "bias": bias }),
        0..=3 => {
            json!({ "type": "conv2d", "name": name, "filters": width, "kernel": kernel, "stride": stride, "bias": bias, "padding": padding })
        }
        4 | 5 => json!({ "type": "maxpool2d", "size": size, "stride": stride, "padding": padding }),
        6 => json!({ "type": "avgpool2d", "size": size, "stride": stride, "padding": padding }),
        7 | 8 => json!({ "type": "relu" }),
        _ => json!({ "type": (["tanh", "sigmoid"][between(random, 0, 1)]) }),
    }
}

#[test]
fn random_chains_match_their_definitions() {
    for seed in 0..40 {
        let random = &mut Random::new(seed, "chain", 0);
        let input = [between(random, 1, 3), between(random, 3, 7), between(random, 3, 7)];
        let (image_layers, flat_layers) = (between(random, 1, 4), between(random, 0, 2));
        let mut layers = Vec::new();
        for position in 0..=image_layers + flat_layers {
            let layer = random_layer(random, format!("l{position}"), position > image_layers);
            layers.push(if position == image_layers { json!({ "type": "flatten" }) } else { layer });
            if expand(&model_of(&json!({ "input": input, "layers": layers }))).is_err() {
                layers.pop();
            }
        }
        layers.push(json!({ "type": "dense", "name": "head", "units": between(random, 1, 6) }));
        let case = json!({ "input": input, "layers": layers });
        let faults = faults_under_mse(&case);
        assert!(faults.is_empty(), "{case}: {faults:?}");
    }
}

fn plain_model(input: &[usize], layers: Value) -> Model {
    serde_json::from_value(json!({ "input": input, "layers": layers })).unwrap()
}

/// Which of the values of an image were kept in any example, by the gradient of the variable that scales it.
fn kept_by(dropout: Value) -> Vec<bool> {
    let model = model_of(&json!({ "input": [100, 10, 20], "layers": [dropout] }));
    let objective = Objective { loss: Loss::Mse, positions: 1, width: 20_000, classes_first: false };
    let (_, gradients) =
        step(&model, &objective, &vec![1.0; EXAMPLES * 20_000], &Targets::Values(vec![9.0; EXAMPLES * 20_000]));
    gradients["gain.weight"].iter().map(|&gradient| gradient != 0.0).collect()
}

#[test]
fn dropout_drops_its_rate_and_differs_between_examples() {
    let never_kept = kept_by(json!({ "type": "dropout", "rate": 0.5 })).iter().filter(|kept| !**kept).count();
    assert!((2_350..2_650).contains(&never_kept), "{never_kept} of 20,000 were dropped from all three examples");
}

#[test]
fn dropout_with_shared_axes_drops_whole_channels() {
    let kept = kept_by(json!({ "type": "dropout", "rate": 0.7, "shared": [1, 2] }));
    assert!(kept.chunks(200).all(|channel| channel.iter().all(|&value| value == channel[0])));
    assert!(kept.contains(&true) && kept.contains(&false));
}

#[test]
fn dropout_keeps_the_mean() {
    let layers = json!([
        { "type": "dropout", "name": "dropped", "rate": 0.25 },
        { "type": "variable", "name": "v", "shape": [1] },
        { "type": "add", "inputs": ["dropped", "v"] },
    ]);
    let model = plain_model(&[20_000], layers);
    let objective = Objective { loss: Loss::Mae, positions: 1, width: 20_000, classes_first: false };
    let offset = random("v.weight", 1)[0];
    let (mean, _) =
        step(&model, &objective, &vec![1.0; EXAMPLES * 20_000], &Targets::Values(vec![offset; EXAMPLES * 20_000]));
    assert!((mean - 1.0).abs() < 0.01, "{mean}");
}

#[test]
fn augmentation_moves_mirrors_and_enlarges_each_channel() {
    let model = plain_model(&[2, 2, 3], json!([{ "type": "identity" }]));
    let network = Network::<Cpu>::new(&model, &State::new(), Learning::NOTHING, &Default::default()).unwrap();
    let inputs = Inputs::Floats((1..=12).map(|value| value as f32).collect());
    let seen =
        |pick: Pick| on_cpu(network.outputs(Batch::Examples { inputs: &inputs, stored: &(), picks: &[pick] })).unwrap();
    assert_eq!(seen(Pick { shift: [1, -1], ..Pick::default() }), [0., 0., 0., 2., 3., 0., 0., 0., 0., 8., 9., 0.]);
    assert_eq!(seen(Pick { shift: [0, 9], ..Pick::default() }), [0.0; 12]);
    assert_eq!(seen(Pick { flip: true, ..Pick::default() }), [3., 2., 1., 6., 5., 4., 9., 8., 7., 12., 11., 10.]);
    let corner = seen(Pick { crop: Crop { start: [0.0, 0.5], lost: 0.5 }, ..Pick::default() });
    assert_eq!(corner[..6], [2.25, 2.75, 3.0, 3.0, 3.5, 3.75]);
}

#[test]
fn smooth_activations_hold_at_extremes_and_let_nan_through() {
    let limits = [
        ("tanh", [-1.0, 1.0]),
        ("sigmoid", [0.0, 1.0]),
        ("gelu", [0.0, 1e30]),
        ("gelutanh", [0.0, 1e30]),
        ("elu", [-1.0, 1e30]),
    ];
    for (activation, expected) in limits {
        let model = plain_model(&[3], json!([{ "type": activation }]));
        let found = predict_on_cpu(&model, &State::new(), &[-1e30, 1e30, f32::NAN]).unwrap();
        assert!(
            (0..2).all(|at| (found[at] - expected[at]).abs() <= 1e-6) && found[2].is_nan(),
            "{activation}: {found:?}"
        );
    }
}

#[test]
fn a_dense_layer_gives_the_same_sums_whether_or_not_it_skips_zeros() {
    for (features, units) in [(70, 1), (3, 7), (33, 10), (64, 16), (9, 21), (20, 40)] {
        let model = plain_model(&[features], json!([{ "type": "dense", "name": "fc", "units": units }]));
        let state = state_of(&expand(&model).unwrap());
        // The first rows decide which kernel runs.
        let outputs = [0.0, 1.0].map(|lead| {
            let inputs = [vec![lead; 4 * features], random("inputs", 5 * features)].concat();
            predict_on_cpu(&model, &state, &inputs).unwrap().split_off(4 * units)
        });
        assert_eq!(outputs[0], outputs[1]);
    }
}

/// A 3x3 window over 16 channels or more goes by Winograd. In a 4x3 window whose last row is zeros, it does not.
#[test]
fn winograd_agrees_with_the_plain_sums_across_blocks_and_lots() {
    let results = [3, 4].map(|rows| {
        let padding = json!({ "before": [1, 1], "after": [rows - 2, 1] });
        let layer = json!({ "type": "conv2d", "name": "c", "filters": 68, "kernel": [rows, 3], "padding": padding });
        let model = model_of(&json!({ "input": [72, 19, 17], "layers": [layer] }));
        let mut state = state_of(&expand(&model).unwrap());
        let weights = random("weights", 68 * 72 * 9);
        let windows = weights.chunks(9).flat_map(|window| window.iter().copied().chain([0.0; 3]).take(rows * 3));
        state.get_mut("c.weight").unwrap().value.values = windows.collect();

        let objective = Objective { loss: Loss::Mse, positions: 1, width: 68 * 19 * 17, classes_first: false };
        let targets = Targets::Values(random("targets", EXAMPLES * objective.width));
        let (_, mut gradients) =
            step_from(&state, &model, &objective, &random("inputs", EXAMPLES * 72 * 19 * 17), &targets);
        let of_weights = gradients["c.weight"].chunks(rows * 3).flat_map(|window| &window[..9]).copied().collect();
        [of_weights, gradients.remove("c.bias").unwrap(), gradients.remove("gain.weight").unwrap()]
    });
    for (found, expected) in results[0].iter().zip(&results[1]) {
        assert_ne!(found, expected, "both took the same way");
        let largest = expected.iter().fold(0.0f32, |largest, value| largest.max(value.abs()));
        let gap = found.iter().zip(expected).fold(0.0f32, |gap, (found, expected)| gap.max((found - expected).abs()));
        assert!(gap < 5e-5 * largest, "{gap} of {largest}");
    }
}
