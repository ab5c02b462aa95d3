//! Checks a device against the CPU. A shader that a driver gets wrong gives wrong numbers, not an error.

use weightroom_core::dataset::{Inputs, Targets};
use weightroom_core::random::Random;
use weightroom_core::shapes::count;
use weightroom_core::state::State;
use weightroom_core::{Error, Result};
use weightroom_engine::{Batch, Cpu, Device, Learning, Network, Pick};
use weightroom_graph::objective::{Loss, Objective};
use weightroom_graph::{Model, expand};
use weightroom_run::{Saved, variables};

/// A model with large inputs gets fewer, since the CPU has to run it too.
const EXAMPLES: std::ops::RangeInclusive<usize> = 2..=8;
const INPUT_VALUES: usize = 1 << 16;
/// Rounding can tip a ReLU or a pooling tie the other way, which moves a few gradients by much more than it.
const TOLERANCE: f64 = 0.05;

struct Trial<'a> {
    model: Model,
    state: &'a State,
    learning: Learning<'a>,
    objective: Objective,
    inputs: Inputs,
    picks: Vec<Pick>,
    targets: Targets,
}

impl Trial<'_> {
    /// The loss and the gradients of one batch; or, where nothing learns, zero and the outputs.
    async fn run<B: Device>(&self, device: &B::Device) -> Result<(f32, Vec<f32>)> {
        let mut network = Network::<B>::new(&self.model, self.state, self.learning, device)?;
        let stored = B::store(&self.inputs, device);
        let batch = Batch::Examples { inputs: &self.inputs, stored: &stored, picks: &self.picks };
        if !network.can_learn() {
            return Ok((0.0, network.outputs(batch).await?));
        }
        let prediction = network.forward(batch, 0);
        let gradients = network.gradients(prediction, &self.objective, &self.targets, 0);
        let gradients = network.read_gradients(&gradients).await?;
        Ok((network.losses().await?[0], gradients.into_values().flatten().collect()))
    }
}

/// Runs the model on random examples. It must be valid, and gets any variables that it lacks.
pub async fn agrees_with_cpu<B: Device>(saved: &mut Saved, device: &B::Device) -> Result<()> {
    let model = Model { normalize: None, denormalize: None, ..saved.model.clone() };
    let graph = expand(&model)?;
    variables::fit(&graph, &mut saved.state, &saved.run.settings);
    let objective = Objective::without_data(&model, &graph);
    let length = count(graph.input_shape());
    let examples = (INPUT_VALUES / length).clamp(*EXAMPLES.start(), *EXAMPLES.end());

    let mut random = Random::new(0, "probe", 0);
    let mut below =
        |count: usize, limit: usize| Vec::from_iter((0..examples * count).map(|_| random.below(limit as u32)));
    let floats = |numbers: Vec<u32>| numbers.into_iter().map(|number| number as f32).collect();
    let inputs = match graph.vocabulary() {
        Some(tokens) => Inputs::Floats(floats(below(length, tokens))),
        None => Inputs::Pixels(below(length, 256).into_iter().map(|byte| byte as u8).collect()),
    };
    let targets = match objective.loss {
        Loss::CrossEntropy => Targets::Classes(below(objective.positions, objective.width)),
        _ => Targets::Values(floats(below(objective.values(), 2))),
    };
    let learning = Learning { learns: &|layer| saved.run.learns(layer), slots: &[] };
    let picks = (0..examples as u32).map(Pick::plain).collect();
    let trial = Trial { model, state: &saved.state, learning, objective, inputs, picks, targets };

    let (expected_loss, expected) = trial.run::<Cpu>(&Default::default()).await?;
    let (loss, found) = trial.run::<B>(device).await?;
    let size: f64 = expected.iter().map(|&value| f64::from(value).powi(2)).sum();
    let gap: f64 = found.iter().zip(&expected).map(|(found, expected)| f64::from(found - expected).powi(2)).sum();
    let agrees =
        (loss - expected_loss).abs() <= 1e-3 * expected_loss.max(1.0) && gap.sqrt() <= TOLERANCE * size.sqrt() + 1e-6;
    // Random inputs can be outside what a model is defined for, and then there is nothing to compare.
    if agrees || !size.is_finite() {
        return Ok(());
    }
    let message = format!(
        "This GPU disagrees with the CPU on a first training step (loss {loss}, expected {expected_loss}), so its \
         results cannot be trusted. Train on the CPU, or update the graphics driver."
    );
    Err(Error::new("webgpu-unavailable", message))
}
