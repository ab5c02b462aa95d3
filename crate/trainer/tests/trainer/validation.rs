use serde_json::json;
use weightroom_core::settings::{Optimizer, OptimizerName, Schedule, Settings};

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
        (json!([flatten]), "nothing to train"),
    ];
    for (layers, words) in cases {
        let error = try_trainer(model(layers), Settings::default()).err().expect(words);
        assert!(error.code == "invalid-model" && error.message.contains(words), "{error}");
    }
}

#[test]
fn an_impossible_setting_is_refused() {
    let usual = Settings::default();
    let rate = |rate| Settings { optimizer: Optimizer::new(OptimizerName::Sgd, rate), ..usual };
    let cases = [
        rate(0.0),
        rate(f64::NAN),
        rate(f64::INFINITY),
        Settings { batch_size: 0, ..usual },
        Settings { patience: 2, ..usual },
        Settings { schedule: Schedule::Step { every: 0, factor: 0.5 }, ..usual },
    ];
    for settings in cases {
        assert_eq!(try_trainer(every_kind_of_state(), settings).err().map(|error| error.code), Some("invalid-setting"));
    }
    let flat = model(json!([{ "type": "flatten" }, { "type": "batchnorm", "name": "bn" }]));
    let error = try_trainer(flat, Settings { batch_size: 1, ..usual }).err().unwrap();
    assert!(error.message.contains("\"bn\""), "{error}");
}
