//! Checks a device against the CPU. A shader that a driver gets wrong gives wrong numbers, not an error.

use weightroom_core::dataset::Dataset;
use weightroom_core::settings::Settings;
use weightroom_core::state::State;
use weightroom_core::{Error, Result};
use weightroom_engine::{Cpu, Device};
use weightroom_graph::{Model, expand};
use weightroom_run::{Saved, variables};

use crate::trial::Trial;

/// A model with large inputs gets fewer, since the CPU has to run it too.
const EXAMPLES: std::ops::RangeInclusive<usize> = 2..=8;
const INPUT_VALUES: usize = 1 << 16;
/// Rounding can tip a ReLU or a pooling tie the other way, which moves a few gradients by much more than it.
pub const TOLERANCE: f64 = 0.05;

/// The distance between two results, as a share of the expected one's size. It is 0 if that is not finite, since random
/// inputs can be outside what a model is defined for, and then there is nothing to compare.
fn gap(expected: &[f32], found: &[f32]) -> f64 {
    let size: f64 = expected.iter().map(|&value| f64::from(value).powi(2)).sum();
    let gap: f64 = found.iter().zip(expected).map(|(found, expected)| f64::from(found - expected).powi(2)).sum();
    match gap.sqrt() / (size.sqrt() + 2e-5) {
        _ if !size.is_finite() => 0.0,
        share if share.is_nan() => f64::INFINITY,
        share => share,
    }
}

/// The gap in a first step's gradients, or a large one if its loss is off.
pub async fn step_gap<B: Device>(trial: &Trial<'_>, examples: usize, device: &B::Device) -> Result<f64> {
    let (expected_loss, expected) = trial.first_step::<Cpu>(examples, &Default::default()).await?;
    let (loss, found) = trial.first_step::<B>(examples, device).await?;
    let loss_agrees = (loss - expected_loss).abs() <= 1e-3 * expected_loss.max(1.0) || !expected_loss.is_finite();
    Ok(if loss_agrees { gap(&expected, &found) } else { gap(&expected, &found).max(1.0) })
}

/// The gap in how far the optimizer moves a small model. Its shaders are the same for any model.
pub async fn optimizer_gap<B: Device>(settings: &Settings, device: &B::Device) -> Result<f64> {
    const MODEL: &str = r#"{ "input": [50], "layers": [{ "type": "dense", "name": "probe", "units": 100 }] }"#;
    let model: Model = serde_json::from_str(MODEL).expect("a valid model");
    let mut plain = Settings { optimizer: settings.optimizer, clipping: settings.clipping, ..Settings::default() };
    plain.optimizer.learning_rate = 0.01;
    let mut state = State::new();
    variables::fit(&expand(&model)?, &mut state, &plain);
    let trial = Trial::new(&model, &state, &plain, &|_| true, None)?;
    // The second step reads the slots that the first wrote.
    let expected = trial.movement::<Cpu>(2, *EXAMPLES.end(), &Default::default()).await?;
    Ok(gap(&expected, &trial.movement::<B>(2, *EXAMPLES.end(), device).await?))
}

fn verdict(gap: f64, what: &str) -> Result<()> {
    if gap <= TOLERANCE {
        return Ok(());
    }
    let message = format!(
        "This GPU disagrees with the CPU on {what}, so its results cannot be trusted. Train on the CPU, or update the \
         graphics driver."
    );
    Err(Error::new("webgpu-unavailable", message))
}

/// Takes a step as the run would, on its first examples. The model must be valid, and gets any variables that it lacks.
pub async fn check_model<B: Device>(saved: &mut Saved, data: Option<&Dataset>, device: &B::Device) -> Result<()> {
    variables::fit(&expand(&saved.model)?, &mut saved.state, &saved.run.settings);
    let learns = |layer: &str| saved.run.learns(layer);
    let trial = Trial::new(&saved.model, &saved.state, &saved.run.settings, &learns, data)?;
    let examples = (INPUT_VALUES / trial.input_length()).clamp(*EXAMPLES.start(), *EXAMPLES.end());
    verdict(step_gap::<B>(&trial, examples, device).await?, "a first training step")
}

pub async fn check_optimizer<B: Device>(settings: &Settings, device: &B::Device) -> Result<()> {
    verdict(optimizer_gap::<B>(settings, device).await?, "a step of the optimizer")
}
