//! Checks a device against the CPU. A shader that a driver gets wrong gives wrong numbers, not an error.

use burn::backend::Flex;
use weightroom_core::dataset::Inputs;
use weightroom_core::model::Model;
use weightroom_core::random::Random;
use weightroom_core::settings::{Optimizer, OptimizerName, Settings};
use weightroom_core::shapes::count;
use weightroom_core::state::State;
use weightroom_core::{Error, Result};
use weightroom_engine::Kernels;
use weightroom_engine::ops::Pick;

use crate::network::{Network, Step};
use crate::variables;

const EXAMPLES: usize = 8;
/// Rounding can tip a ReLU or a pooling tie the other way, which moves a few gradients by much more than it.
const TOLERANCE: f64 = 0.05;

/// One step of `model`, from new weights on random examples: the loss, and how far each value moved.
async fn first_step<B: Kernels>(model: &Model, start: &State, device: &B::Device) -> Result<(f32, Vec<f64>)> {
    let mut random = Random::new(0, "probe", 0);
    let length = EXAMPLES * count(model.input.as_deref().unwrap_or_default());
    let inputs = Inputs::Pixels((0..length).map(|_| random.below(256) as u8).collect());
    let picks: Vec<Pick> = (0..EXAMPLES as u32).map(|example| Pick { example, shift: [0, 0] }).collect();
    let optimizer = Optimizer::new(OptimizerName::Sgd, 1.0);
    let step = Step { picks: &picks, labels: &[0; EXAMPLES], optimizer: &optimizer, rate: 1.0, key: 0, slot: 0 };

    let mut network = Network::<B>::new(model, start, &[], device)?;
    network.step((&inputs, &B::store(&inputs, device)?), &step, |_| true);
    let (loss, end) = (network.losses().await?[0], network.state().await?);
    let values = |state: &State| state.values().flat_map(|variable| variable.value.values.clone()).collect::<Vec<_>>();
    Ok((loss, values(&end).into_iter().zip(values(start)).map(|(end, start)| f64::from(end - start)).collect()))
}

/// `model` must be valid.
pub async fn agrees_with_cpu<B: Kernels>(model: &Model, device: &B::Device) -> Result<()> {
    let model = Model { normalize: None, ..model.clone() };
    let (start, _) = variables::fit(&model, State::new(), &Settings::default())?;
    let (loss, moves) = first_step::<B>(&model, &start, device).await?;
    let (expected_loss, expected_moves) = first_step::<Flex>(&model, &start, &Default::default()).await?;

    let size: f64 = expected_moves.iter().map(|value| value * value).sum();
    let gap: f64 = moves.iter().zip(&expected_moves).map(|(found, expected)| (found - expected).powi(2)).sum();
    if (loss - expected_loss).abs() <= 1e-3 * expected_loss.max(1.0) && gap.sqrt() <= TOLERANCE * size.sqrt() + 1e-6 {
        return Ok(());
    }
    let message = format!(
        "This GPU disagrees with the CPU on a first training step (loss {loss}, expected {expected_loss}), so its \
         results cannot be trusted. Train on the CPU, or update the graphics driver."
    );
    Err(Error::new("webgpu-unavailable", message))
}
