use serde_json::json;
use weightroom_core::optimizer::{Optimizer, OptimizerName};
use weightroom_core::schedule::Schedule;
use weightroom_core::settings::Settings;

use crate::support::{every_kind_of_state, model, try_trainer};

#[test]
fn an_impossible_model_is_refused_by_its_layer() {
    let (flatten, head) = (json!({ "type": "flatten" }), json!({ "type": "dense", "name": "fc", "units": 3 }));
    let conv =
        |kernel, stride| json!({ "type": "conv2d", "name": "c", "filters": 2, "kernel": kernel, "stride": stride });
    let cases = [
        (json!([conv(7, 1), flatten, head]), "\"c\" (conv2d) has a 7x7 window"),
        (json!([conv(3, 0), flatten, head]), "\"c\" (conv2d) has stride 0"),
        (json!([flatten, conv(1, 1), head]), "\"c\" (conv2d) needs an image"),
        (json!([head]), "\"fc\" (dense) gets a 2x6x6 image"),
        (json!([flatten, head, head]), "\"fc\" (dense) has the name of an earlier layer"),
        (json!([{ "type": "maxpool2d", "size": 9 }, flatten, head]), "Layer 1 (maxpool2d)"),
        (json!([flatten, { "type": "dropout", "rate": 1 }, head]), "Layer 2 (dropout)"),
        (json!([flatten, { "type": "dense", "name": "fc", "units": 2 }]), "\"fc\" (dense) gives 2 outputs"),
        (json!([flatten, { "type": "dense", "name": "fc", "units": 1_000_000_000 }]), "too many for a tab"),
        (json!([conv(3, 1)]), "\"c\" (conv2d) leaves the model with a 2x4x4 image"),
        (json!([{ "type": "add", "inputs": ["input", "later"] }, flatten, head]), "no earlier layer has that name"),
        (json!([conv(3, 1), { "type": "add", "inputs": ["input", "c"] }]), "cannot combine 2x6x6 with 2x4x4"),
        (json!([{ "type": "lstm", "name": "r", "units": 3 }]), "needs a sequence"),
        (json!([flatten, { "type": "dense", "units": 3 }]), "Layer 2 (dense) needs a name"),
        (json!([flatten, head, { "type": "dense", "units": 3, "shares": "fc" }]), "needs a 3x3 variable"),
        (json!([flatten, { "type": "dense", "name": "fc", "units": 500_000 }]), "would learn"),
        (json!([flatten]), "nothing to train"),
    ];
    for (layers, words) in cases {
        let error = try_trainer(model(layers), Settings::default()).err().expect(words);
        assert!(error.code == "invalid-model" && error.message.contains(words), "{error}");
    }
}

#[test]
fn an_impossible_setting_is_refused() {
    let rate = |rate| Settings { optimizer: Optimizer::new(OptimizerName::Sgd, rate), ..Settings::default() };
    let cases = [
        rate(0.0),
        rate(f64::NAN),
        rate(f64::INFINITY),
        Settings { batch_size: 0, ..Settings::default() },
        Settings { patience: 2, ..Settings::default() },
        Settings { schedule: Schedule::Step { every: 0, factor: 0.5 }, ..Settings::default() },
    ];
    for settings in cases {
        assert_eq!(try_trainer(every_kind_of_state(), settings).err().map(|error| error.code), Some("invalid-setting"));
    }
    let flat = model(json!([{ "type": "flatten" }, { "type": "batchnorm", "name": "bn" }]));
    let error = try_trainer(flat, Settings { batch_size: 1, ..Settings::default() }).err().unwrap();
    assert!(error.message.contains("\"bn\""), "{error}");
}
