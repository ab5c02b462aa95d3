//! Compares each case of tests/fixtures/operators.json with the operators' definitions: the loss, and the gradient of
//! every variable against a central difference in f64. The browser tests run the same cases on WebGPU.

mod kernels;
mod reference;

use std::collections::BTreeMap;

use serde_json::{Value, json};
use weightroom_core::dataset::{Inputs, Targets};
use weightroom_core::random::Random;
use weightroom_core::shapes::count;
use weightroom_core::state::{State, Variable};
use weightroom_engine::{Batch, Cpu, Learning, Network, Pick, on_cpu};
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::{Graph, Model, Part, expand};

const EXAMPLES: usize = 3;
/// A variable with more values than this is checked at so many places, spread over it.
const PLACES: usize = 24;

fn random(purpose: &str, length: usize) -> Vec<f32> {
    let mut random = Random::new(1, purpose, 0);
    (0..length).map(|_| random.signed_unit()).collect()
}

fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().map(|&value| value.into()).collect()
}

/// The case's layers after `start`, the input times a variable, whose gradient shows that of the input.
fn model_of(case: &Value) -> Model {
    let mut layers = vec![
        json!({ "type": "variable", "name": "gain", "shape": case["input"] }),
        json!({ "type": "multiply", "name": "start", "inputs": ["input", "gain"] }),
    ];
    layers.extend(case["layers"].as_array().unwrap().iter().cloned());
    serde_json::from_value(json!({ "input": case["input"], "layers": layers })).unwrap()
}

fn state_of(graph: &Graph) -> State {
    let values = |spec: &weightroom_graph::VariableSpec| match spec.part {
        Part::Weight | Part::Bias => random(&spec.name, spec.count()),
        _ => spec.initial_values(0),
    };
    graph.variables.iter().map(|spec| (spec.name.clone(), Variable::new(spec.shape.clone(), values(spec)))).collect()
}

/// The engine's loss and gradients for one batch.
type Step = (f32, BTreeMap<String, Vec<f32>>);

fn step(model: &Model, objective: &Objective, inputs: &[f32], targets: &Targets) -> Step {
    step_from(&state_of(&expand(model).unwrap()), model, objective, inputs, targets)
}

fn step_from(state: &State, model: &Model, objective: &Objective, inputs: &[f32], targets: &Targets) -> Step {
    let learning = Learning { learns: &|_| true, slots: &[] };
    let mut network = Network::<Cpu>::new(model, state, learning, &Default::default()).unwrap();
    let picks = Pick::all(0..EXAMPLES);
    let prediction =
        network.forward(Batch::Examples { inputs: &Inputs::Floats(inputs.to_vec()), stored: &(), picks: &picks }, 0);
    let gradients = network.gradients(prediction, objective, targets, 0);
    (on_cpu(network.losses(1)).unwrap()[0], on_cpu(network.read_gradients(&gradients)).unwrap())
}

/// What differs from the definitions. `loss_of` is the loss of a batch's outputs.
fn faults(model: &Model, objective: &Objective, targets: &Targets, loss_of: impl Fn(&[f64]) -> f64) -> Vec<String> {
    let graph = expand(model).unwrap();
    let inputs = random("inputs", EXAMPLES * count(graph.input_shape()));
    let (loss, gradients) = step(model, objective, &inputs, targets);

    let state = state_of(&graph);
    let variables: Vec<Vec<f64>> =
        graph.variables.iter().map(|spec| widened(&state[&spec.name].value.values)).collect();
    let examples: Vec<Vec<f64>> = inputs.chunks(inputs.len() / EXAMPLES).map(widened).collect();
    let loss_at = |variables: &[Vec<f64>]| loss_of(&reference::outputs(&graph, variables, &examples));
    let mut faults = Vec::new();
    let expected = loss_at(&variables);
    if (f64::from(loss) - expected).abs() > 1e-5 * expected.max(1.0) || loss.is_nan() {
        faults.push(format!("the loss is {loss}, not {expected}"));
    }
    let largest = gradients.values().flatten().fold(0.0f32, |largest, value| largest.max(value.abs()));
    assert!(largest > 0.0);
    for (index, spec) in graph.variables.iter().enumerate().filter(|(_, spec)| spec.part.is_trained()) {
        for at in (0..spec.count()).step_by(spec.count().div_ceil(PLACES) | 1) {
            let nudged = |by: f64| {
                let mut variables = variables.clone();
                variables[index][at] += by;
                loss_at(&variables)
            };
            let expected = (nudged(1e-7) - nudged(-1e-7)) / 2e-7;
            let found = gradients.get(&spec.name).map_or(0.0, |gradient| gradient[at]);
            if (f64::from(found) - expected).abs() > 2e-5 * f64::from(largest) || found.is_nan() {
                faults.push(format!("the gradient of {}[{at}] is {found}, not {expected}", spec.name));
                break;
            }
        }
    }
    faults
}

fn mean_of(outputs: &[f64], targets: &[f32], term: impl Fn(f64, f64) -> f64) -> f64 {
    outputs.iter().zip(targets).map(|(&output, &target)| term(output, target.into())).sum::<f64>()
        / outputs.len() as f64
}

fn faults_under_mse(case: &Value) -> Vec<String> {
    let model = Model { loss: Some(Loss::Mse), ..model_of(case) };
    let objective = Objective::without_data(&model, &expand(&model).unwrap_or_else(|error| panic!("{case}: {error}")));
    let targets = random("targets", EXAMPLES * objective.values());
    let loss_of = |outputs: &[f64]| mean_of(outputs, &targets, |output, target| (output - target).powi(2));
    faults(&model, &objective, &Targets::Values(targets.clone()), loss_of)
}

#[test]
fn every_operator_has_the_output_and_the_gradient_of_its_definition() {
    let cases: BTreeMap<String, Value> =
        serde_json::from_str(include_str!("../../../../tests/fixtures/operators.json")).unwrap();
    let mut all = Vec::new();
    for (name, case) in &cases {
        all.extend(faults_under_mse(case).into_iter().map(|fault| format!("{name}: {fault}")));
    }
    assert!(all.is_empty(), "{all:#?}");
}

#[test]
fn every_loss_has_the_value_and_the_gradient_of_its_definition() {
    let model = model_of(&json!({ "input": [2, 4], "layers": [{ "type": "scale", "factor": 3 }] }));
    let objective = |loss| Objective { loss, positions: 2, width: 4, classes_first: false };
    let shares: Vec<f32> = random("targets", EXAMPLES * 8).iter().map(|value| value.abs()).collect();
    type Term = fn(f64, f64) -> f64;
    let terms: [(Loss, Term); 3] = [
        (Loss::BinaryCrossEntropy, |x, y| y * (-x).exp().ln_1p() + (1.0 - y) * x.exp().ln_1p()),
        (Loss::Mae, |x, y| (x - y).abs()),
        (Loss::Huber, |x, y| if (x - y).abs() < 1.0 { (x - y).powi(2) / 2.0 } else { (x - y).abs() - 0.5 }),
    ];
    for (loss, term) in terms {
        let found = faults(&model, &objective(loss), &Targets::Values(shares.clone()), |outputs| {
            mean_of(outputs, &shares, term)
        });
        assert!(found.is_empty(), "{loss:?}: {found:?}");
    }

    let surprise = |row: &[f64], class: usize| row.iter().map(|logit| logit.exp()).sum::<f64>().ln() - row[class];
    let classes = [3, 0, 1, 1, 2, 0];
    let of_classes = |outputs: &[f64]| {
        outputs.chunks(4).zip(classes).map(|(row, class)| surprise(row, class as usize)).sum::<f64>() / 6.0
    };
    let found = faults(&model, &objective(Loss::CrossEntropy), &Targets::Classes(classes.into()), of_classes);
    assert!(found.is_empty(), "classes: {found:?}");

    let of_shares = |outputs: &[f64]| {
        (0..24).map(|at| f64::from(shares[at]) * surprise(&outputs[at / 4 * 4..][..4], at % 4)).sum::<f64>() / 6.0
    };
    let found = faults(&model, &objective(Loss::CrossEntropy), &Targets::Values(shares.clone()), of_shares);
    assert!(found.is_empty(), "shares: {found:?}");

    let classes = [1, 0, 0, 1, 1, 1, 0, 0, 1, 0, 1, 0];
    let of_pixels = |outputs: &[f64]| {
        let pixel = |at: usize| {
            surprise(&[outputs[at / 4 * 8 + at % 4], outputs[at / 4 * 8 + 4 + at % 4]], classes[at] as usize)
        };
        (0..12).map(pixel).sum::<f64>() / 12.0
    };
    let first = Objective { loss: Loss::CrossEntropy, positions: 4, width: 2, classes_first: true };
    let found = faults(&model, &first, &Targets::Classes(classes.into()), of_pixels);
    assert!(found.is_empty(), "classes first: {found:?}");
}
