//! Runs of models with branches, shared layers, a frozen base, and numbers as targets.

use serde_json::json;
use weightroom_core::dataset::{Dataset, Examples, Inputs, Targets, Task};
use weightroom_core::model::Normalize;
use weightroom_core::optimizer::{Clipping, LayerSettings, Optimizer, OptimizerName};
use weightroom_core::settings::Settings;
use weightroom_engine::{Cpu, on_cpu};
use weightroom_graph::Model;
use weightroom_graph::objective::Loss;
use weightroom_run::edits;
use weightroom_trainer::{Split, Trainer};

use crate::support::{data, file_of, model, reload, saved, source, train, trainer_on, try_trainer};

fn branching() -> Model {
    model(json!([
        { "type": "conv2d", "name": "stem", "filters": 2, "kernel": 3, "padding": 1 },
        { "type": "batchnorm", "name": "norm" },
        { "type": "conv2d", "filters": 2, "kernel": 3, "padding": 1, "shares": "stem", "name": "again" },
        { "type": "add", "inputs": ["norm", "again"] },
        { "type": "reshape", "shape": [12, 6] },
        { "type": "dropout", "rate": 0.2 },
        { "type": "attention", "name": "attention", "heads": 2, "causal": true, "dropout": 0.1 },
        { "type": "gru", "name": "gru", "units": 4, "bidirectional": true },
        { "type": "dense", "name": "fc", "units": 3 },
    ]))
}

fn with_frozen_base(settings: Settings) -> Trainer<Cpu> {
    let mut trainer = try_trainer(branching(), Settings { batch_size: 8, ..settings }).unwrap();
    on_cpu(trainer.edit(|saved, _| edits::freeze(saved, &["stem".into(), "norm".into()]))).unwrap();
    trainer
}

#[test]
fn a_graph_resumes_exactly_with_augmentation_and_clipping() {
    let settings = Settings {
        optimizer: Optimizer { momentum: Some(0.5), ..Optimizer::new(OptimizerName::Rmsprop, 0.01) },
        clipping: Clipping::GlobalNorm { limit: 0.1 },
        layer_settings: [("gru".into(), LayerSettings { learning_rate: Some(0.1), weight_decay: None })].into(),
        batch_size: 8,
        flip: true,
        crop: 0.2,
        ..Settings::default()
    };
    let [mut whole, mut parts] = [0, 1].map(|_| try_trainer(branching(), settings.clone()).unwrap());
    train(&mut whole, 9);
    train(&mut parts, 4);
    parts = reload(&mut parts);
    train(&mut parts, 5);
    assert!(file_of(&mut parts) == file_of(&mut whole));
    assert_eq!(saved(&mut whole).state["norm.num_batches_tracked"].steps, 9);
}

#[test]
fn cached_features_change_no_bit() {
    let mut cached = with_frozen_base(Settings::default());
    // A crop this small moves no pixel, but it does turn the cache off.
    let mut uncached = with_frozen_base(Settings { crop: 1e-30, ..Settings::default() });
    assert!(cached.progress().caches_features && !uncached.progress().caches_features);
    train(&mut cached, 8);
    cached = reload(&mut cached);
    train(&mut cached, 7);
    train(&mut uncached, 15);
    assert!(saved(&mut cached).state == saved(&mut uncached).state);
}

#[test]
fn only_what_learns_has_slots() {
    let mut trainer = with_frozen_base(Settings::default());
    train(&mut trainer, 2);
    let names: Vec<String> =
        source(&file_of(&mut trainer)).variables.into_iter().map(|variable| variable.name).collect();
    assert!(names.contains(&"optimizer.gru.weight_hh_l0_reverse.exp_avg".into()));
    assert!(!names.iter().any(|name| name.starts_with("optimizer.stem") || name.starts_with("optimizer.norm")));
}

/// Prices of 200,000 plus 50,000 for each unit of the one feature.
fn prices() -> Dataset {
    let set = |count: usize| {
        let sizes: Vec<f32> = (0..count).map(|at| (at % 9) as f32 / 4.0 - 1.0).collect();
        let targets = Targets::Values(sizes.iter().map(|size| 2e5 + 5e4 * size).collect());
        Examples { inputs: Inputs::Floats(sizes), targets, count }
    };
    let (train, dev, test) = (set(18), set(9), set(0));
    Dataset {
        shape: vec![1],
        task: Task::Numbers,
        target_shape: vec![1],
        classes: vec!["price".into()],
        train,
        dev,
        test,
        ..data()
    }
}

#[test]
fn numbers_are_learned_scaled_and_reported_in_their_own_units() {
    let model = Model {
        input: Some(vec![1]),
        loss: Some(Loss::Mse),
        denormalize: Some(Normalize { mean: vec![2e5], std: vec![3e4] }),
        ..model(json!([{ "type": "dense", "name": "fc", "units": 1 }]))
    };
    let settings = Settings { optimizer: Optimizer::new(OptimizerName::Sgd, 0.3), ..Settings::default() };
    let mut trainer = trainer_on(prices(), model, settings).unwrap();
    let before = on_cpu(trainer.analyse(Split::Dev)).unwrap();
    let column = &before.regression.as_ref().unwrap().columns[0];
    assert!(
        (column.baseline_rmse - 32_274.9).abs() < 0.1 && (column.baseline_mae - 27_777.8).abs() < 0.1,
        "{column:?}"
    );
    assert!((before.score.loss / column.rmse.powi(2) - 1.0).abs() < 1e-5 && before.score.accuracy.is_nan());
    assert!((column.r2 - (1.0 - (column.rmse / column.baseline_rmse).powi(2))).abs() < 1e-9);

    let first = on_cpu(trainer.advance(1)).unwrap();
    assert!((f64::from(first.loss) / before.score.loss - 1.0).abs() < 1e-4, "the batch holds the dev set twice");
    assert!(on_cpu(trainer.snapshot()).unwrap().sound, "a loss of {} has not exploded here", first.loss);
    train(&mut trainer, 60);
    assert!((on_cpu(trainer.predict(vec![2.0])).unwrap()[0] - 3e5).abs() < 10.0);
    on_cpu(trainer.record_dev()).unwrap();
    assert!(reload(&mut trainer).progress().score.unwrap().r2.unwrap() > 0.9999);
}
