//! Optimizer state comes along, in our layouts.

use serde_json::{Value, json};
use weightroom_core::optimizer::{Clipping, LayerSettings, OptimizerName};
use weightroom_core::schedule::Schedule;
use weightroom_core::state::{Source, SourceVariable};
use weightroom_import::Imported;

use crate::exports::{arrays, exported};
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
    let optimizer = imported.settings.optimizer.unwrap();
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
    assert_eq!(imported.settings.optimizer.map(|it| (it.name, it.learning_rate)), Some((OptimizerName::Sgd, 0.25)));
}

#[test]
fn other_optimizers_start_afresh_and_say_so() {
    let planted = Planted::new(IMAGE, CNN);
    let imported = planted.assert_recovered(&with_slots(planted.scoped(), &[("RMSProp_1", "momentum", |x| x)], &[]));
    assert!(imported.settings.optimizer.is_none() && has_warning(&imported, "starts afresh"));
    assert!(imported.state.values().all(|variable| variable.moments.is_empty()));
}

const ADAM: [Slot; 2] = [("m", "first-moment", |x| x / 2.0), ("v", "second-moment", |x| x * x)];
const MOMENTUM: [Slot; 1] = [("m", "momentum", |x| x)];

/// After 200 steps.
fn import_keras(class: &str, config: Value, slots: &[Slot]) -> (Imported, Source) {
    let planted = Planted::new(&[5], "dense:4");
    let training = json!({ "optimizer_config": { "class_name": class, "config": config } }).to_string();
    let source =
        Source { format: "keras".into(), metadata: [("training_config".into(), training)].into(), ..planted.scoped() };
    let source = with_slots(source, slots, &[("optimizer/iterations", 200.0)]);
    (planted.import(&source).unwrap(), source)
}

#[test]
fn tensorflows_own_momentum_is_no_velocity_even_in_an_object_checkpoint() {
    let planted = Planted::new(&[5], "dense:4");
    let source = planted.tensorflow(|_, layer, word| format!("{layer}/{word}/.ATTRIBUTES/VARIABLE_VALUE"));
    assert_moment(&planted.import(&with_slots(source, &MOMENTUM, &[])).unwrap(), "momentum_buffer", |x| x);
}

#[test]
fn nesterov_and_clipping_are_applied_and_other_options_named() {
    let config = json!({ "name": "sgd", "learning_rate": 0.5, "momentum": 0.8, "nesterov": true, "global_clipnorm": 0.02, "use_ema": true, "weight_decay": 0.1 });
    let (imported, _) = import_keras("SGD", config, &MOMENTUM);
    let optimizer = imported.settings.optimizer.unwrap();
    assert_eq!((optimizer.momentum, optimizer.nesterov, optimizer.weight_decay), (Some(0.8), Some(true), None));
    assert_eq!(imported.settings.clipping, Some(Clipping::GlobalNorm { limit: 0.02 }));
    assert!(has_warning(&imported, "use_ema") && has_warning(&imported, "weight_decay"));
}

#[test]
fn rmsprop_comes_with_its_slots_and_goes_back() {
    let slots: [Slot; 2] = [("velocity", "second-moment", |x| x * x), ("momentum", "momentum", |x| x)];
    let (imported, source) =
        import_keras("RMSprop", json!({ "learning_rate": 0.25, "rho": 0.8, "momentum": 0.5 }), &slots);
    let optimizer = imported.settings.optimizer.unwrap();
    assert_eq!(
        (optimizer.name, optimizer.alpha, optimizer.epsilon_under_root),
        (OptimizerName::Rmsprop, Some(0.8), Some(true))
    );
    assert_moment(&imported, "square_avg", |x| x * x);
    assert_moment(&imported, "momentum_buffer", |x| 4.0 * x);
    assert_eq!(exported(&imported, 0), arrays(&source));
}

#[test]
fn lamb_is_named_and_its_slots_go_back_untouched() {
    let (imported, source) = import_keras("Lamb", json!({ "learning_rate": 0.01 }), &ADAM);
    assert!(imported.settings.optimizer.is_none() && has_warning(&imported, "Lamb"));
    assert_eq!(exported(&imported, 0), arrays(&source));
}

#[test]
fn slots_that_are_known_only_by_position_may_be_those_of_lamb() {
    let planted = Planted::new(&[5], "dense:4");
    let mut source = with_slots(Source { format: "keras".into(), ..planted.scoped() }, &ADAM, &[]);
    assert!(!has_warning(&planted.import(&source).unwrap(), "Lamb"));

    for (position, slot) in source.variables.iter_mut().filter(|variable| variable.role == "slot").enumerate() {
        slot.name = format!("optimizer/vars/{}", position + 2);
    }
    assert!(has_warning(&planted.import(&source).unwrap(), "Lamb"));
}

/// The rates are those that Keras gives at steps 200 and 260.
#[test]
fn keras_schedules_go_on() {
    let cases = [
        ("ExponentialDecay", json!({ "decay_steps": 150, "decay_rate": 0.2 }), [0.011696, 0.006144]),
        ("ExponentialDecay", json!({ "decay_steps": 120, "decay_rate": 0.2, "staircase": true }), [0.02, 0.004]),
        ("InverseTimeDecay", json!({ "decay_steps": 150, "decay_rate": 0.5 }), [0.06, 0.053571]),
        ("PolynomialDecay", json!({ "decay_steps": 250, "end_learning_rate": 0.001, "power": 2 }), [0.00496, 0.001]),
        (
            "CosineDecay",
            json!({ "decay_steps": 300, "alpha": 0.1, "warmup_target": 0.5, "warmup_steps": 20 }),
            [0.20547, 0.092971],
        ),
        ("PiecewiseConstantDecay", json!({ "boundaries": [200, 250], "values": [0.1, 0.05, 0.01] }), [0.1, 0.01]),
    ];
    for (class, mut config, rates) in cases {
        config["initial_learning_rate"] = 0.1.into();
        let (imported, _) =
            import_keras("Adam", json!({ "learning_rate": { "class_name": class, "config": config } }), &ADAM);
        assert_eq!((imported.step, imported.schedule_start), (200, 0));
        for (step, rate) in [200, 260].into_iter().zip(rates) {
            let ours = imported.settings.optimizer.unwrap().learning_rate
                * imported.settings.schedule.as_ref().unwrap().factor(step);
            assert!((ours / rate - 1.0).abs() < 1e-4, "{class} gives {ours} at {step}");
        }
    }
    let restarts = json!({ "class_name": "CosineDecayRestarts", "config": { "initial_learning_rate": 0.1 } });
    assert!(has_warning(&import_keras("Adam", json!({ "learning_rate": restarts }), &ADAM).0, "CosineDecayRestarts"));
}

/// `values` are `name=value`, where `0.` and `1.` stand for the groups. Adam has taken 60 steps.
fn import_pytorch(values: &str) -> Imported {
    let planted = Planted::new(&[5], "dense:4 relu dense:4");
    let mut source = planted.pytorch();
    for (number, owner) in source.variables.clone().into_iter().enumerate() {
        for (word, kind) in [("exp_avg", "first-moment"), ("exp_avg_sq", "second-moment"), ("step", "step")] {
            let slot = if word == "step" { variable("", &[], vec![60.0]) } else { owner.clone() };
            let name = format!("optimizer.state.{number}.{word}");
            source.variables.push(SourceVariable {
                name,
                role: "slot".into(),
                slot: Some(kind.into()),
                owner: Some(owner.name.clone()),
                ..slot
            });
        }
    }
    let adam = ["0.betas.0=0.9", "0.betas.1=0.999", "0.eps=1e-08", "0.amsgrad=False", "0.params=[0,1,2,3]"];
    for (name, value) in adam.into_iter().chain(values.split(' ')).map(|pair| pair.split_once('=').unwrap()) {
        let name =
            if name.starts_with(char::is_numeric) { format!("optimizer.param_groups.{name}") } else { name.into() };
        source.value_order.push(name.clone());
        source.values.insert(name, value.into());
    }
    planted.import(&source).unwrap()
}

#[test]
fn an_older_adamw_shows_in_the_order_of_its_keys() {
    let kind = |values: &str| {
        let imported = import_pytorch(values);
        (imported.settings.optimizer.unwrap().name, has_warning(&imported, "Adam's or AdamW's"))
    };
    assert_eq!(kind("0.lr=0.001 0.weight_decay=0.1 0.foreach=None 0.maximize=False"), (OptimizerName::Adamw, false));
    assert_eq!(kind("0.lr=0.001 0.weight_decay=0.1 0.maximize=False 0.foreach=None"), (OptimizerName::Adam, false));
    assert_eq!(kind("0.lr=0.001 0.weight_decay=0.1"), (OptimizerName::Adamw, true));
    assert_eq!(kind("0.lr=0.001 0.weight_decay=0.0001"), (OptimizerName::Adam, true));
}

#[test]
fn parameter_groups_keep_their_own_rates_and_decays() {
    let imported = import_pytorch("0.lr=1e-05 0.params=[0,1,3] 1.lr=0.01 1.weight_decay=0.0001 1.params=[2] 1.eps=0.1");
    let own = LayerSettings { learning_rate: Some(0.01), weight_decay: Some(0.0001) };
    assert_eq!(imported.settings.optimizer.unwrap().learning_rate, 1e-5);
    assert_eq!(imported.settings.layer_settings, Some([("l2.weight".into(), own)].into()));
    assert!(has_warning(&imported, "another eps"));

    assert!(has_warning(&import_pytorch("0.lr=0.1 0.params=[2,3]"), "left out 1 of the layers, such as \"l0\""));
    assert!(has_warning(&import_pytorch("0.lr=0.1 0.amsgrad=True"), "amsgrad"));
    assert!(has_warning(&import_pytorch("0.lr=0.1 0.trust_clip=False"), "Lamb"));
}

#[test]
fn a_pytorch_scheduler_goes_on_in_steps_if_it_gives_the_rate_that_the_optimizer_has() {
    let each_epoch = "0.initial_lr=0.1 scheduler.last_epoch=3 scheduler.gamma=0.5 scheduler.step_size=2";
    let imported = import_pytorch(&format!("0.lr=0.05 {each_epoch}"));
    assert_eq!(imported.settings.schedule, Some(Schedule::Step { every: 40, factor: 0.5 }));
    assert_eq!((imported.settings.optimizer.unwrap().learning_rate, imported.step), (0.1, 60));

    let imported = import_pytorch(&format!("0.lr=0.07 {each_epoch}"));
    assert_eq!((imported.settings.optimizer.unwrap().learning_rate, &imported.settings.schedule), (0.07, &None));
    assert!(has_warning(&imported, "StepLR"));
    assert!(has_warning(&import_pytorch("0.lr=0.07 0.initial_lr=0.1"), "scheduler"));
}

#[test]
fn a_milestone_that_is_listed_twice_lowers_the_rate_twice() {
    let scheduler = "scheduler.last_epoch=3 scheduler.gamma=0.5 scheduler.milestones.10=1 scheduler.milestones.2=2";
    let imported = import_pytorch(&format!("0.lr=0.025 0.initial_lr=0.1 {scheduler}"));
    let expected = Schedule::Piecewise { boundaries: vec![40, 200], factors: vec![0.25, 0.125] };
    assert_eq!(imported.settings.schedule, Some(expected));
}
