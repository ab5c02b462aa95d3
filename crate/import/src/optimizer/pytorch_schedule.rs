//! The `state_dict` of a PyTorch scheduler. It counts its own calls, which may come at each step or at each epoch.

use weightroom_core::schedule::{FLOOR, Schedule};
use weightroom_core::state::Source;

use super::Recorded;
use super::pytorch::Fields;

/// A schedule is taken only if it gives the rate that the optimizer has, within this share.
const AGREEMENT: f64 = 0.02;

/// Each group's rate: before the schedule if that could be read, and otherwise as it is now.
pub fn read(source: &Source, groups: &[Fields], recorded: &mut Recorded) -> Vec<Option<f64>> {
    let rates = |key: &str| groups.iter().map(|group| group.number(key).filter(|&rate| rate > 0.0)).collect::<Vec<_>>();
    let now = rates("lr");
    let first = rates("initial_lr");
    let prefix = source
        .values
        .keys()
        .filter_map(|name| name.strip_suffix("last_epoch"))
        .filter(|prefix| !prefix.is_empty())
        .min_by_key(|prefix| prefix.len());
    let scheduler = prefix.map(|prefix| Fields { source, prefix: prefix.into() });
    if scheduler.is_none() && first[0].is_none() {
        return now;
    }

    let step = recorded.step.unwrap_or_default();
    let agrees = |schedule: &Schedule| {
        let factor = schedule.factor(step);
        let mut shares = now.iter().zip(&first).map(|(now, first)| Some(now.unwrap_or_default() / (*first)?));
        shares.all(|share| {
            share.is_some_and(|share| (share - factor).abs() <= AGREEMENT * factor || share.max(factor) <= FLOOR)
        })
    };
    let schedule = scheduler.as_ref().and_then(|scheduler| in_steps(scheduler, step, first[0]?));
    if let Some(schedule) = schedule.filter(Schedule::is_valid).filter(agrees) {
        recorded.settings.schedule = Some(schedule);
        return first;
    }
    let name = scheduler.as_ref().map_or("whose state it lacks", class);
    recorded.warn(format!(
        "The file's learning rate follows a scheduler ({name}), which cannot be continued here. The rate stays where it is now."
    ));
    now
}

fn class(scheduler: &Fields) -> &'static str {
    const TELLING_KEYS: [(&str, &str); 10] = [
        ("step_size", "StepLR"),
        ("T_max", "CosineAnnealingLR"),
        ("T_0", "CosineAnnealingWarmRestarts"),
        ("power", "PolynomialLR"),
        ("start_factor", "LinearLR"),
        ("patience", "ReduceLROnPlateau"),
        ("total_steps", "OneCycleLR"),
        ("total_size", "CyclicLR"),
        ("milestones", "MultiStepLR"),
        ("gamma", "ExponentialLR"),
    ];
    let has = |wanted: &str| scheduler.keys().any(|key| key.split('.').next() == Some(wanted));
    TELLING_KEYS.iter().find(|(key, _)| has(key)).map_or("of another kind", |(_, class)| class)
}

/// `None` for a kind that we lack, or if the file does not show how many steps come between its calls.
fn in_steps(scheduler: &Fields, step: u64, first_rate: f64) -> Option<Schedule> {
    let calls = scheduler.number("last_epoch").filter(|&calls| calls > 0.0)?;
    let steps_per_call = Some((step as f64 / calls).round()).filter(|&steps| steps >= 1.0)?;
    let steps = |calls: f64| (calls * steps_per_call) as u64;
    let number = |key: &str| scheduler.number(key);
    match class(scheduler) {
        "StepLR" => Some(Schedule::Step { every: steps(number("step_size")?), factor: number("gamma")? }),
        "ExponentialLR" => Some(Schedule::Step { every: steps(1.0), factor: number("gamma")? }),
        "CosineAnnealingLR" => {
            let floor = Some(number("eta_min")? / first_rate).filter(|&floor| floor > 0.0);
            Some(Schedule::Cosine { steps: steps(number("T_max")?), warmup: 0, floor })
        }
        "PolynomialLR" => {
            Some(Schedule::Polynomial { steps: steps(number("total_iters")?), power: number("power")?, floor: None })
        }
        "LinearLR" if number("start_factor")? == 1.0 => {
            Some(Schedule::Polynomial { steps: steps(number("total_iters")?), power: 1.0, floor: number("end_factor") })
        }
        "MultiStepLR" => {
            // A `Counter` of how often each milestone is listed.
            let milestone = |key: &str| Some((steps(key.strip_prefix("milestones.")?.parse().ok()?), number(key)?));
            let mut milestones: Vec<(u64, f64)> = scheduler.keys().filter_map(milestone).collect();
            milestones.sort_by_key(|(boundary, _)| *boundary);
            let gamma = number("gamma")?;
            let mut factor = 1.0;
            let mut factors = Vec::new();
            for (_, times) in &milestones {
                factor *= gamma.powf(*times);
                factors.push(factor);
            }
            Some(Schedule::Piecewise {
                boundaries: milestones.iter().map(|(boundary, _)| *boundary).collect(),
                factors,
            })
        }
        _ => None,
    }
}
