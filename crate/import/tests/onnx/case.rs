//! Repeats what a framework did with a model, from a folder that tests/frameworks/graphs wrote.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use weightroom_checkpoint::bytes::{Files, Memory};
use weightroom_checkpoint::open::{self, Input};
use weightroom_checkpoint::{DType, view};
use weightroom_core::dataset::Inputs;
use weightroom_core::dataset::Targets;
use weightroom_core::optimizer::{Optimizer, OptimizerName};
use weightroom_core::settings::Settings;
use weightroom_core::shapes::count;
use weightroom_core::state::{Description, Source, SourceVariable, State, Variable};
use weightroom_engine::{Batch, Cpu, Learning, Network, Pick, on_cpu, predict_on_cpu};
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::{Model, expand};
use weightroom_import::view::{Move, View};
use weightroom_import::{Choices, Described, Fill, describe};

#[derive(Debug)]
pub enum Failure {
    Refused(String),
    Wrong(String),
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Expected {
    files: Vec<String>,
    /// Without it, `y` is what the model gives for `x`.
    #[serde(flatten)]
    training: Option<Training>,
    /// False where the trained file would name its tensors differently.
    compares_weights: Option<bool>,
    /// Relative, of an output.
    tolerance: Option<f32>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Training {
    loss: Loss,
    batch_size: usize,
    learning_rate: f64,
    losses: Vec<f32>,
}

pub fn open(folder: &Path, names: &[impl AsRef<str>]) -> Source {
    let contents = names.iter().map(|name| fs::read(folder.join(name.as_ref())).unwrap()).collect();
    let files = Files::new(Arc::new(Memory(contents)));
    let inputs = (0..).zip(names).map(|(id, name)| Input { id, path: name.as_ref().into() }).collect();
    let index = open::open(&files, inputs).checkpoints.remove(0);
    let mut source = Source { format: index.format.clone(), ..Source::default() };
    for variable in index.variables.iter().filter(|variable| variable.dtype.width() > 0) {
        let mut bytes = Vec::new();
        view::read(&files, &index, &variable.name, &mut |_, chunk| {
            bytes.extend(chunk);
            Ok(())
        })
        .unwrap();
        let shape = variable.shape.iter().map(|&length| length as usize).collect();
        let (name, dtype, values) =
            (variable.name.clone(), variable.dtype.name().into(), floats(variable.dtype, &bytes));
        source.variables.push(SourceVariable { name, dtype, shape, values, ..SourceVariable::default() });
    }
    for description in &index.descriptions {
        let kind = serde_json::from_value(serde_json::to_value(description.kind).unwrap()).unwrap();
        source.descriptions.push(Description {
            kind,
            name: description.name.clone(),
            bytes: description.read(&files).unwrap(),
        });
    }
    source
}

fn floats(dtype: DType, bytes: &[u8]) -> Vec<f32> {
    let mut numbers = vec![0.0; bytes.len() / dtype.width()];
    weightroom_values::decode::numbers(dtype, bytes, &mut numbers);
    numbers.into_iter().map(|number| number as f32).collect()
}

fn expected(folder: &Path) -> Expected {
    serde_json::from_slice(&fs::read(folder.join("expected.json")).unwrap()).unwrap()
}

pub fn source_of(folder: &Path) -> Source {
    open(folder, &expected(folder).files)
}

/// With the data's shape for any length that the file leaves open.
pub fn described(folder: &Path, source: &Source) -> Result<Described, Failure> {
    let refused = |error: weightroom_core::Error| Failure::Refused(error.message);
    let first = describe(source, &Choices::default()).map_err(refused)?.expect("a graph");
    if !first.takes_any_size {
        return Ok(first);
    }
    let input = Some(examples(folder, &first.model)[0].shape[1..].to_vec());
    Ok(describe(source, &Choices { input, ..Choices::default() }).map_err(refused)?.expect("a graph"))
}

/// `x`, in the model's layout, and `y`.
fn examples(folder: &Path, model: &Model) -> [SourceVariable; 2] {
    let data = open(folder, &["data.npz"]);
    let [mut x, y] = ["x", "y"].map(|name| data.variables.iter().find(|array| array.name == name).unwrap().clone());
    if model.channels_last == Some(true) {
        let channels_first = View(vec![Move::Permute(vec![0, 3, 1, 2])]);
        x.values = channels_first.apply(&x.shape, &x.values).unwrap();
        x.shape = channels_first.shape(&x.shape).unwrap();
    }
    [x, y]
}

pub fn state_of(described: &Described, source: &Source) -> State {
    let graph = expand(&described.model).unwrap();
    assert!(described.fills.keys().all(|name| graph.variables.iter().any(|spec| spec.name == *name)));
    let mut state = State::new();
    for spec in graph.variables {
        let values = match described.fills.get(&spec.name) {
            Some(Fill::Source { variable, view }) => {
                let SourceVariable { shape, values, .. } = &source.variables[*variable];
                assert_eq!(view.shape(shape).as_ref(), Some(&spec.shape), "{}", spec.name);
                view.apply(shape, values).unwrap()
            }
            Some(Fill::Values(values)) => values.clone(),
            None if spec.name.ends_with("num_batches_tracked") => vec![0.0],
            None => panic!("{} has no values", spec.name),
        };
        state.insert(spec.name, Variable::new(spec.shape, values));
    }
    state
}

pub fn check(folder: &Path) -> Result<(), Failure> {
    let expected = expected(folder);
    let source = open(folder, &expected.files);
    let described = described(folder, &source)?;
    if let Some(refusal) = described.refusal() {
        return Err(Failure::Refused(refusal.message));
    }
    let state = state_of(&described, &source);
    let [x, y] = examples(folder, &described.model);
    let Some(training) = &expected.training else {
        let outputs =
            predict_on_cpu(&described.model, &state, &x.values).map_err(|error| Failure::Refused(error.message))?;
        return compare_outputs(&described.model, &outputs, &y, expected.tolerance.unwrap_or(1e-4));
    };
    let learned = train(&described, &state, training, &x, &y)?;
    if !expected.compares_weights.unwrap_or(true) {
        return Ok(());
    }
    compare_weights(&described, &source, &learned, &open(&folder.join("trained"), &expected.files))
}

fn compare_outputs(model: &Model, outputs: &[f32], y: &SourceVariable, tolerance: f32) -> Result<(), Failure> {
    let shape = expand(model).unwrap().output_shape().to_vec();
    if shape != y.shape[1..] && (shape != [1] || y.shape.len() > 1) {
        return Err(Failure::Wrong(format!("the output is {shape:?}, not {:?}", &y.shape[1..])));
    }
    let largest =
        y.values.iter().filter(|value| value.is_finite()).fold(0.0, |largest, value| value.abs().max(largest));
    let agrees = |(got, right): &(&f32, &f32)| match right.is_finite() {
        true => (*got - *right).abs() <= tolerance * (right.abs() + 0.1 * largest) + 1e-7,
        false => got.is_nan() && right.is_nan() || *got * right.signum() >= f32::MAX,
    };
    match outputs.iter().zip(&y.values).find(|pair| !agrees(pair)) {
        Some((got, right)) => Err(Failure::Wrong(format!("an output is {got}, not {right}"))),
        None => Ok(()),
    }
}

/// The variables that learn, after the same steps.
fn train(
    described: &Described,
    state: &State,
    training: &Training,
    x: &SourceVariable,
    y: &SourceVariable,
) -> Result<State, Failure> {
    let mut model = described.model.clone();
    model.set_loss(training.loss);
    let objective = Objective::without_data(&model, &expand(&model).unwrap());
    let learning = Learning { learns: &|layer| !described.frozen.iter().any(|frozen| frozen == layer), slots: &[] };
    let mut network = Network::<Cpu>::new(&model, state, learning, &Default::default())
        .map_err(|error| Failure::Refused(error.message))?;
    let settings =
        Settings { optimizer: Optimizer::new(OptimizerName::Sgd, training.learning_rate), ..Settings::default() };
    let inputs = Inputs::Floats(x.values.clone());
    let batches = y.values.chunks(training.batch_size * count(&y.shape[1..]));
    for (step, (targets, &right)) in batches.zip(&training.losses).enumerate() {
        let picks = Pick::all(step * training.batch_size..(step + 1) * training.batch_size);
        let targets = match training.loss {
            Loss::CrossEntropy => Targets::Classes(targets.iter().map(|&class| class as u32).collect()),
            _ => Targets::Values(targets.to_vec()),
        };
        let prediction = network.forward(Batch::Examples { inputs: &inputs, stored: &(), picks: &picks }, 0);
        let gradients = network.gradients(prediction, &objective, &targets, 0);
        network.apply(gradients, &settings, 1.0);
        let loss = on_cpu(network.losses(1)).unwrap()[0];
        if (loss - right).abs() > 2e-4 * right.max(1.0) || loss.is_nan() {
            return Err(Failure::Wrong(format!("the loss at step {step} is {loss}, not {right}")));
        }
    }
    let mut learned = State::new();
    on_cpu(network.read_learning(|state| learned.extend(state))).unwrap();
    Ok(learned)
}

/// Each of the source's variables must land within 2% of how far the framework moved it.
fn compare_weights(described: &Described, start: &Source, learned: &State, theirs: &Source) -> Result<(), Failure> {
    let mut ours = start.variables.clone();
    for (name, fill) in &described.fills {
        if let (Fill::Source { variable, view }, Some(learned)) = (fill, learned.get(name)) {
            let SourceVariable { shape, values, .. } = &mut ours[*variable];
            view.write_back(shape, &learned.value.values, values).unwrap();
        }
    }
    let theirs: BTreeMap<&str, &[f32]> = theirs.variables.iter().map(|it| (&it.name[..], &it.values[..])).collect();
    for (ours, start) in ours.iter().zip(&start.variables).filter(|(ours, _)| ours.dtype.starts_with('f')) {
        let right = theirs
            .get(&ours.name[..])
            .ok_or_else(|| Failure::Wrong(format!("the trained file lacks {}", ours.name)))?;
        let distance = |values: &[f32]| values.iter().zip(*right).map(|(a, b)| (a - b).abs()).fold(0.0, f32::max);
        let (off, moved) = (distance(&ours.values), distance(&start.values));
        if off > 1e-5 + 0.02 * moved {
            return Err(Failure::Wrong(format!("{} is off by {off}, and should move {moved}", ours.name)));
        }
    }
    Ok(())
}
