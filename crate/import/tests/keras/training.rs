//! Repeats the runs that Keras and PyTorch recorded in tests/fixtures/graphs, and compares losses and weights.
//!
//! The generators in tests/frameworks make more. GRAPH_CASES names a folder of those to run instead.

use std::fs;
use std::panic::catch_unwind;
use std::path::{Path, PathBuf};

use serde::Deserialize;
use weightroom_core::dataset::Inputs;
use weightroom_core::dataset::Targets;
use weightroom_core::optimizer::{Optimizer, OptimizerName};
use weightroom_core::settings::Settings;
use weightroom_core::shapes::count;
use weightroom_core::state::{Source, SourceVariable, State, Variable};
use weightroom_engine::{Batch, Cpu, Learning, Network, Pick, on_cpu, predict_on_cpu};
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::{Model, Part, expand};
use weightroom_import::view::{Move, View};
use weightroom_import::{Choices, Described, Fill, describe};

use crate::files::{fixture, open};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Run {
    files: Vec<String>,
    loss: Loss,
    batch_size: usize,
    learning_rate: f64,
    /// Empty for a model that only predicted.
    losses: Vec<f32>,
}

fn state_of(described: &Described, source: &Source) -> State {
    let mut state = State::new();
    for spec in expand(&described.model).unwrap().variables {
        let values = match described.fills.get(&spec.name) {
            Some(Fill::Source { variable, view }) => {
                view.apply(&source.variables[*variable].shape, &source.variables[*variable].values).unwrap()
            }
            _ if spec.part == Part::NumBatchesTracked => vec![0.0],
            other => panic!("{} is filled by {other:?}", spec.name),
        };
        state.insert(spec.name, Variable::new(spec.shape, values));
    }
    state
}

/// As the engine takes them.
fn inputs_of(model: &Model, x: &SourceVariable) -> Vec<f32> {
    let order = (model.channels_last == Some(true)).then(|| Move::Permute(vec![0, 3, 1, 2]));
    View(order.into_iter().collect()).apply(&x.shape, &x.values).unwrap()
}

fn largest_difference(left: &[f32], right: &[f32]) -> f32 {
    assert_eq!(left.len(), right.len());
    left.iter().zip(right).map(|(left, right)| (left - right).abs()).max_by(f32::total_cmp).unwrap()
}

fn train(described: &Described, state: &State, run: &Run, x: &SourceVariable, y: &SourceVariable) -> State {
    let mut model = described.model.clone();
    model.set_loss(run.loss);
    let graph = expand(&model).unwrap();
    let learning = Learning { learns: &|layer| described.frozen.iter().all(|frozen| frozen != layer), slots: &[] };
    let mut network = Network::<Cpu>::new(&model, state, learning, &Default::default()).unwrap();
    let settings = Settings { optimizer: Optimizer::new(OptimizerName::Sgd, run.learning_rate), ..Settings::default() };
    let inputs = Inputs::Floats(inputs_of(&model, x));
    let batches = y.values.chunks(run.batch_size * count(&y.shape[1..]));
    for (step, (targets, expected)) in batches.zip(&run.losses).enumerate() {
        let picks = Pick::all(step * run.batch_size..(step + 1) * run.batch_size);
        let targets = match run.loss {
            Loss::CrossEntropy => Targets::Classes(targets.iter().map(|&class| class as u32).collect()),
            _ => Targets::Values(targets.to_vec()),
        };
        let prediction = network.forward(Batch::Examples { inputs: &inputs, stored: &(), picks: &picks }, 0);
        let gradients = network.gradients(prediction, &Objective::without_data(&model, &graph), &targets, 0);
        network.apply(gradients, &settings, 1.0);
        let loss = on_cpu(network.losses(1)).unwrap()[0];
        assert!((loss - expected).abs() < 2e-4 * expected.max(1.0), "loss {loss} at step {step}, not {expected}");
    }
    let mut trained = state.clone();
    on_cpu(network.read_learning(|learned| trained.extend(learned))).unwrap();
    trained
}

fn repeat(folder: &Path) {
    let run: Run = serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap();
    let source = open(run.files.iter().map(|file| folder.join(file)));
    let data = open([folder.join("data.npz")]);
    let array = |name: &str| data.variables.iter().find(|variable| variable.name == name);
    let x = array("x").unwrap();

    let is_keras = source.metadata.contains_key("model_config");
    let choices = Choices { input: (!is_keras).then(|| x.shape[1..].to_vec()), ..Choices::default() };
    let mut described = describe(&source, &choices).unwrap().expect("a description");
    assert_eq!(described.obstacles, []);
    if described.family.is_some() {
        described.model.normalize = None;
    } else if !run.losses.is_empty() {
        assert_eq!(described.warnings, [""; 0]);
    }
    let state = state_of(&described, &source);
    if let Some(expected) = array("outputs") {
        let outputs = predict_on_cpu(&described.model, &state, &inputs_of(&described.model, x)).unwrap();
        let size = largest_difference(&expected.values, &vec![0.0; outputs.len()]);
        let error = largest_difference(&outputs, &expected.values);
        assert!(error < 1e-4 * size, "outputs of up to {size} are off by {error}");
    }
    if run.losses.is_empty() {
        return assert!(array("outputs").is_some());
    }

    let ours = train(&described, &state, &run, x, array("y").unwrap());
    let theirs = state_of(&described, &open(run.files.iter().map(|file| folder.join("trained").join(file))));
    for (name, theirs) in theirs.iter().filter(|(name, _)| !name.ends_with("num_batches_tracked")) {
        let moved = largest_difference(&state[name].value.values, &theirs.value.values);
        let error = largest_difference(&ours[name].value.values, &theirs.value.values);
        assert!(error <= 2e-6 + 0.002 * moved, "{name} is off by {error}, and should move {moved}");
    }
}

#[test]
fn models_train_as_their_frameworks_trained_them() {
    let folder = std::env::var_os("GRAPH_CASES").map_or_else(|| fixture("graphs"), PathBuf::from);
    let is_ours = |case: &PathBuf| {
        let name = case.file_name().unwrap().to_str().unwrap();
        ["keras", "weights", "modules"].iter().any(|start| name.starts_with(start))
    };
    let mut cases: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).filter(is_ours).collect();
    assert!(!cases.is_empty());
    cases.sort();
    cases.retain(|case| catch_unwind(|| repeat(case)).inspect_err(|_| println!("in {case:?}")).is_err());
    assert_eq!(cases.len(), 0, "these cases failed");
}
