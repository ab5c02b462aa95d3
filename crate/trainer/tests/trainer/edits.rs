use weightroom_core::optimizer::{Optimizer, OptimizerName};
use weightroom_core::settings::Settings;
use weightroom_engine::on_cpu;
use weightroom_graph::{Kind, Layer};
use weightroom_run::edits;
use weightroom_run::restore::{self, Options, Suggestion};

use crate::support::{every_kind_of_state, file_of, saved, source, train, trainer};

#[test]
fn frozen_layers_keep_their_bits_under_weight_decay() {
    let optimizer = Optimizer { weight_decay: Some(0.5), ..Optimizer::new(OptimizerName::Adamw, 0.01) };
    for frozen in [["conv", "bn"], ["bn", "fc"]] {
        let mut trainer = trainer(Settings { optimizer, ..Settings::default() });
        train(&mut trainer, 3);
        on_cpu(trainer.edit(|saved, _| edits::freeze(saved, &frozen.map(String::from)))).unwrap();
        let before = saved(&mut trainer).state;
        train(&mut trainer, 5);
        let after = saved(&mut trainer);
        for (name, variable) in &after.state {
            assert_eq!(*variable == before[name], frozen.iter().any(|layer| name.starts_with(layer)), "{name}");
        }
        assert_eq!(edits::check_frozen(&after).iter().filter(|check| check.identical).count(), 7);
    }
}

#[test]
fn an_inserted_layer_has_its_own_adam_count() {
    let mut trainer = trainer(Settings::default());
    train(&mut trainer, 4);
    let before = saved(&mut trainer).state;
    let mut model = every_kind_of_state();
    model.layers.insert(5, Layer::named("hidden", Kind::dense(7)));
    on_cpu(trainer.edit(|saved, _| edits::set_model(saved, model))).unwrap();

    let after = saved(&mut trainer);
    assert_eq!(after.run.new_layers, ["hidden", "fc"]);
    assert!(before.iter().all(|(name, variable)| (after.state[name] == *variable) == (name != "fc.weight")));
    train(&mut trainer, 2);
    let state = saved(&mut trainer).state;
    assert_eq!(["conv.weight", "hidden.weight", "fc.weight", "fc.bias"].map(|name| state[name].steps), [6, 2, 2, 6]);
}

#[test]
fn restore_reports_and_strict_changes_nothing() {
    let mut donor = trainer(Settings { seed: 1, ..Settings::default() });
    train(&mut donor, 3);
    let mut source = source(&file_of(&mut donor));
    for variable in &mut source.variables {
        match variable.name.as_str() {
            "fc.weight" => variable.name = "old/fc.weight".into(),
            "fc.bias" => variable.shape = vec![3, 1],
            _ => {}
        }
    }
    let mut trainer = trainer(Settings::default());
    let before = saved(&mut trainer).state;
    let strict = Options { strict: Some(true), ..Options::default() };
    let error = on_cpu(trainer.edit(|saved, _| restore::restore(saved, &source, strict))).unwrap_err();
    assert!(error.message.contains("Missing: fc.weight. Unused: old/fc.weight. Wrong shape: fc.bias."), "{error}");
    assert_eq!(saved(&mut trainer).state, before);

    let report = on_cpu(trainer.edit(|saved, _| restore::restore(saved, &source, Options::default()))).unwrap();
    assert_eq!(report.restored.len(), 7);
    assert_eq!(report.suggestions, [Suggestion { missing: "fc.weight".into(), unused: "old/fc.weight".into() }]);
    let given = saved(&mut donor).state;
    for (name, variable) in saved(&mut trainer).state {
        assert_eq!(variable, if name.starts_with("fc.") { &before } else { &given }[&name], "{name}");
    }
}

#[test]
fn restoring_nan_is_refused() {
    let mut trainer = trainer(Settings::default());
    let before = saved(&mut trainer);
    let mut source = source(&file_of(&mut trainer));
    source.variables.iter_mut().find(|variable| variable.name == "fc.bias").unwrap().values[1] = f32::NAN;
    let error = on_cpu(trainer.edit(|saved, _| restore::restore(saved, &source, Options::default()))).unwrap_err();
    assert_eq!((error.code, saved(&mut trainer).state), ("not-finite", before.state));
}

#[test]
fn a_layer_is_new_until_it_has_trained() {
    let mut trainer = trainer(Settings::default());
    let add = |trainer: &mut weightroom_trainer::Trainer<_>, name: &str| {
        let mut model = trainer.model().clone();
        model.layers.push(Layer::named(name, Kind::dense(3)));
        on_cpu(trainer.edit(|saved, _| edits::set_model(saved, model))).unwrap();
        trainer.run().new_layers.clone()
    };
    add(&mut trainer, "first");
    assert_eq!(add(&mut trainer, "second"), ["first", "second"]);
    train(&mut trainer, 1);
    assert_eq!(add(&mut trainer, "third"), ["third"]);
}

#[test]
fn a_score_belongs_to_the_revision_that_earned_it() {
    let mut trainer = trainer(Settings::default());
    on_cpu(trainer.record_dev()).unwrap();
    assert!(trainer.progress().score.is_some());
    on_cpu(trainer.edit(|saved, data| edits::replace_head(saved, data.unwrap(), None))).unwrap();
    let progress = trainer.progress();
    assert_eq!((progress.score, progress.latest, progress.best), (None, None, None));
    assert_eq!(progress.new_layers, ["fc"]);
}
