use weightroom_core::metadata;
use weightroom_core::optimizer::{Optimizer, OptimizerName};
use weightroom_core::schedule::Schedule;
use weightroom_core::settings::Settings;
use weightroom_engine::on_cpu;
use weightroom_run::{Saved, file};
use weightroom_trainer::Split;

use crate::support::{file_of, reload, saved, source, train, trainer};

#[test]
fn a_reload_at_any_step_gives_the_same_file() {
    let momentum =
        Optimizer { momentum: Some(0.9), weight_decay: Some(0.01), ..Optimizer::new(OptimizerName::Sgd, 0.02) };
    for optimizer in [Optimizer::new(OptimizerName::Adamw, 0.01), momentum] {
        let schedule = Schedule::Cosine { steps: 18, warmup: 3, floor: None };
        let settings = Settings { optimizer, schedule, shift: 1, dev_every: 4, seed: 7, ..Settings::default() };
        let mut whole = trainer(settings.clone());
        train(&mut whole, 20);
        for first in [0, 1, 6, 8, 13] {
            let mut parts = trainer(settings.clone());
            train(&mut parts, first);
            parts = reload(&mut parts);
            train(&mut parts, 20 - first);
            assert!(file_of(&mut parts) == file_of(&mut whole), "reloaded at step {first}");
        }
    }
}

#[test]
fn changed_or_newer_metadata_is_refused() {
    let good = source(&file_of(&mut trainer(Settings::default()))).metadata;
    let code_with = |key: &str, value: String| {
        let mut changed = good.clone();
        changed.insert(key.into(), value);
        file::read_run(&changed).unwrap_err().code
    };
    assert_eq!(code_with(metadata::RUN, good[metadata::RUN].replacen("\"step\":0", "\"step\":1", 1)), "damaged-run");
    assert_eq!(code_with(metadata::RUN, "{".into()), "damaged-run");
    assert_eq!(code_with(metadata::FORMAT, "3".into()), "newer-version");
}

#[test]
fn diverging_goes_back_to_the_last_sound_snapshot() {
    let mut trainer = trainer(Settings::default());
    train(&mut trainer, 5);
    let reckless = |saved: &mut Saved, _: Option<&_>| {
        saved.run.settings.optimizer = Optimizer::new(OptimizerName::Sgd, 1e30);
        Ok(())
    };
    on_cpu(trainer.edit(reckless)).unwrap();
    let before = saved(&mut trainer);

    train(&mut trainer, 1);
    assert!(!on_cpu(trainer.snapshot()).unwrap().sound);
    let error = on_cpu(trainer.advance(20)).and_then(|_| on_cpu(trainer.snapshot()).map(drop)).unwrap_err();
    assert_eq!(error.code, "diverged");
    assert!(error.message.contains("step 5") && error.message.contains("lower"), "{error}");
    assert_eq!(saved(&mut trainer).state, before.state);
}

#[test]
fn it_learns_and_stops_when_the_dev_loss_stalls() {
    let optimizer = Optimizer::new(OptimizerName::Adam, 0.02);
    let mut trainer = trainer(Settings { optimizer, dev_every: 5, patience: 3, ..Settings::default() });
    let stop = std::iter::repeat_with(|| on_cpu(trainer.advance(100)).unwrap()).take(400).find(|a| a.out_of_patience);
    assert_eq!(stop.unwrap().step, trainer.run().history.best.unwrap().step + 15);
    assert_eq!(on_cpu(trainer.analyse(Split::Dev)).unwrap().score.accuracy, 1.0);
    assert_eq!(on_cpu(trainer.analyse(Split::Test)).unwrap_err().code, "no-examples");
}

#[test]
fn the_history_stays_small_and_keeps_its_steps() {
    let mut history = weightroom_run::history::History::new(100);
    (1..=4_000).for_each(|step| history.add_loss(step as f32));
    let points = history.train();
    assert_eq!((points.len(), points[0].step, points[0].loss), (500, 108, 4.5));
    assert_eq!((points[499].step, points[499].loss), (4_100, 3_996.5));
}

#[test]
fn schedules_have_their_shapes() {
    let step = Schedule::Step { every: 10, factor: 0.5 };
    assert_eq!([0, 9, 10, 25].map(|at| step.factor(at)), [1.0, 1.0, 0.5, 0.25]);
    let cosine = Schedule::Cosine { steps: 104, warmup: 4, floor: None };
    assert_eq!([0, 3, 4, 54, 104, 900].map(|at| cosine.factor(at) as f32), [0.25, 1.0, 1.0, 0.5, 1e-3, 1e-3]);
}
