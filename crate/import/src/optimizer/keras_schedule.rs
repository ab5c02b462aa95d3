//! The schedules of `keras.optimizers.schedules`. All count the optimizer's steps.

use serde_json::Value;
use weightroom_core::schedule::Schedule;

/// The rate that the schedule scales, and the schedule. `None` for one that we lack, or cannot follow from `step` on.
pub fn read(described: &Value, step: u64) -> Option<(f64, Schedule)> {
    let config = &described["config"];
    let number = |key: &str| config[key].as_f64();
    let steps = |key: &str| number(key).map(|steps| steps.round() as u64);
    let staircase = config["staircase"] == true;
    let first_rate = number("initial_learning_rate");
    match described["class_name"].as_str()? {
        "ExponentialDecay" => {
            let every = steps("decay_steps")?;
            let factor = number("decay_rate")?;
            Some((
                first_rate?,
                if staircase { Schedule::Step { every, factor } } else { Schedule::Exponential { every, factor } },
            ))
        }
        "InverseTimeDecay" => Some((
            first_rate?,
            Schedule::InverseTime { every: steps("decay_steps")?, decay: number("decay_rate")?, staircase },
        )),
        "PolynomialDecay" if config["cycle"] != true => {
            let floor = Some(number("end_learning_rate")? / first_rate?);
            Some((first_rate?, Schedule::Polynomial { steps: steps("decay_steps")?, power: number("power")?, floor }))
        }
        "CosineDecay" => {
            let peak = number("warmup_target");
            let warmup = peak.and(steps("warmup_steps")).unwrap_or_default();
            let floor = number("alpha").filter(|&alpha| alpha != 0.0);
            let schedule = Schedule::Cosine { steps: warmup.saturating_add(steps("decay_steps")?), warmup, floor };
            // Our warmup rises from zero.
            (step >= warmup || first_rate? == 0.0).then_some((peak.or(first_rate)?, schedule))
        }
        "PiecewiseConstantDecay" => {
            let list = |key: &str| config[key].as_array()?.iter().map(Value::as_f64).collect::<Option<Vec<f64>>>();
            let rates = list("values")?;
            let (&first, later) = rates.split_first()?;
            // Keras keeps the old rate at a boundary itself.
            let boundaries = list("boundaries")?.into_iter().map(|boundary| (boundary + 1.0) as u64).collect();
            Some((first, Schedule::Piecewise { boundaries, factors: later.iter().map(|rate| rate / first).collect() }))
        }
        _ => None,
    }
}
