//! Optimizer state comes along, in our layouts.

use weightroom_core::settings::OptimizerName;
use weightroom_core::state::{Source, SourceVariable};
use weightroom_import::Imported;

use crate::planted::Planted;
use crate::{CNN, IMAGE, has_warning, variable};

type Slot = (&'static str, &'static str, fn(f32) -> f32);

/// Gives each weight slots whose values are a function of its own, so that a wrong layout shows.
fn with_slots(mut source: Source, slots: &[Slot], scalars: &[(&str, f32)]) -> Source {
    for owner in source.variables.clone() {
        source.variables.extend(slots.iter().map(|(ending, kind, function)| SourceVariable {
            name: format!("{}/{ending}", owner.name),
            values: owner.values.iter().copied().map(function).collect(),
            role: "slot".into(),
            slot: Some(kind.to_string()),
            owner: Some(owner.name.clone()),
            ..owner.clone()
        }));
    }
    let scalar =
        |&(name, value): &(&str, f32)| SourceVariable { role: "optimizer".into(), ..variable(name, &[], vec![value]) };
    source.variables.extend(scalars.iter().map(scalar));
    source
}

/// After 20 steps.
pub fn with_tf1_adam(source: Source) -> Source {
    let slots: [Slot; 2] = [("Adam", "first-moment", |x| x / 2.0), ("Adam_1", "second-moment", |x| x * x)];
    with_slots(source, &slots, &[("beta1_power", 0.8f32.powi(21)), ("beta2_power", 0.999f32.powi(21))])
}

fn assert_moment(imported: &Imported, name: &str, function: fn(f32) -> f32) {
    for variable in imported.state.values() {
        assert!(variable.value.values.iter().copied().map(function).eq(variable.moments[name].iter().copied()));
    }
}

#[test]
fn tf1_adam_gives_its_moments_betas_and_step_count() {
    let planted = Planted::new(IMAGE, CNN);
    let imported = planted.assert_recovered(&with_tf1_adam(planted.scoped()));
    assert_moment(&imported, "exp_avg", |x| x / 2.0);
    assert_moment(&imported, "exp_avg_sq", |x| x * x);
    assert!(imported.state.values().all(|variable| variable.steps == 20));
    let optimizer = imported.optimizer.unwrap();
    assert_eq!((optimizer.name, optimizer.betas, imported.step), (OptimizerName::Adam, Some([0.8, 0.999]), 20));
    assert!((optimizer.epsilon.unwrap() * (1.0 - 0.999f64.powi(21)).sqrt() - 1e-8).abs() < 1e-15);
}

#[test]
fn a_keras_velocity_is_divided_by_minus_the_rate() {
    let planted = Planted::new(IMAGE, CNN);
    let source = Source { format: "keras".into(), ..planted.scoped() };
    let source = with_slots(source, &[("m", "momentum", |x| x)], &[("SGD/learning_rate", 0.25)]);
    let imported = planted.assert_recovered(&source);
    assert_moment(&imported, "momentum_buffer", |x| -4.0 * x);
    assert_eq!(imported.optimizer.map(|it| (it.name, it.learning_rate)), Some((OptimizerName::Sgd, 0.25)));
}

#[test]
fn other_optimizers_start_afresh_and_say_so() {
    let planted = Planted::new(IMAGE, CNN);
    let imported = planted.assert_recovered(&with_slots(planted.scoped(), &[("RMSProp_1", "momentum", |x| x)], &[]));
    assert!(imported.optimizer.is_none() && has_warning(&imported, "starts afresh"));
    assert!(imported.state.values().all(|variable| variable.moments.is_empty()));
}
