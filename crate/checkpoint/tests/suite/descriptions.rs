//! What a checkpoint says of its model, wherever the source kept that.

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use weightroom_checkpoint::{DType, DescriptionKind, edit};

use crate::disk::{Disk, Folder};
use crate::fixtures::{expected, file, floats, folder, open};

fn described(disk: &Disk) -> Vec<(DescriptionKind, &str, Vec<u8>)> {
    let descriptions = disk.first().descriptions.iter();
    descriptions.map(|it| (it.kind, it.name.as_str(), it.read(&disk.files()).unwrap())).collect()
}

fn metadata(disk: &Disk, key: &str) -> Value {
    serde_json::from_str(&disk.first().metadata[key]).unwrap()
}

#[test]
fn a_graph_comes_without_its_weights_and_outlasts_edits_and_packing() {
    for case in ["onnx-weights-everywhere", "tf-frozen-graph"] {
        let source = open(case);
        let packed = Disk::open(source.pack(&edit::cast(&edit::strip(source.first()), DType::F16)).unwrap());
        for disk in [source, packed] {
            let [(kind, name, bytes)] = &described(&disk)[..] else { panic!("{case}") };
            let found = json!([{ "kind": kind, "name": name, "sha256": format!("{:x}", Sha256::digest(bytes)) }]);
            assert_eq!(found, expected(case)["descriptions"], "{case}");
        }
    }
}

#[test]
fn a_meta_graph_is_found_beside_its_step_or_another() {
    let meta = folder("tf1-adam").into_iter().find(|(path, _)| path.ends_with(".meta")).unwrap();
    let wanted = [(DescriptionKind::TensorflowMeta, "my_nn_model.ckpt.meta", meta.1.clone())];
    assert_eq!(described(&open("tf1-adam")), wanted);
    let renamed = |prefix: &str| -> Folder {
        let rename = |path: &str| if path == meta.0 { path.into() } else { path.replace("my_nn_model.ckpt", prefix) };
        folder("tf1-adam").into_iter().map(|(path, bytes)| (rename(&path), bytes)).collect()
    };
    assert_eq!(described(&Disk::open(renamed("my_nn_model.ckpt-500"))), wanted);
    assert_eq!(described(&Disk::open(renamed("unrelated"))), []);
}

#[test]
fn configs_come_only_from_the_folder_of_the_weights() {
    let config = r#"{"model_type": "bert"}"#;
    let weights = floats("a/model.safetensors", &[("w", &[1], &[1.0])]);
    let disk = Disk::open([weights, file("a/config.json", config), file("b/preprocessor_config.json", "{}")].concat());
    let wanted = [(DescriptionKind::Config, "config.json", config.into())];
    assert_eq!(described(&disk), wanted);
    assert_eq!(described(&Disk::open(disk.pack(disk.first()).unwrap())), wanted);
}

#[test]
fn a_tensorflow_js_graph_model_keeps_its_json() {
    let manifest = json!([{ "paths": ["w.bin"], "weights": [{ "name": "w", "shape": [1], "dtype": "float32" }] }]);
    let model = json!({ "modelTopology": { "node": [] }, "weightsManifest": manifest }).to_string();
    let disk = Disk::open([file("model.json", model.clone()), file("w.bin", [0; 4])].concat());
    assert_eq!(described(&disk), [(DescriptionKind::TfjsGraph, "model.json", model.into())]);
    assert_eq!(described(&open("tfjs-layers")), []);
}

#[test]
fn a_keras_config_is_found_wherever_it_lies() {
    for case in ["keras3-unzipped", "keras2-json-beside", "keras2-saved-model"] {
        let config = metadata(&open(case), "model_config");
        assert_eq!(config["class_name"], "Sequential", "{case}");
        assert_eq!(config["config"]["layers"].as_array().unwrap().len(), 3, "{case}");
    }
    let saved = open("keras2-saved-model");
    assert_eq!(metadata(&saved, "training_config")["loss"], "mse");
    assert_eq!(
        metadata(&saved, "model_config")["config"]["layers"][0]["config"]["batch_input_shape"],
        json!([null, 4])
    );
    assert_eq!(open("keras3-unzipped").first().attachments[0].name, "assets/layers/string_lookup/vocabulary.txt");
}

#[test]
fn the_config_of_another_keras_model_is_not_taken() {
    let mut files = folder("keras2-json-beside");
    files[0].1 = String::from_utf8_lossy(&files[0].1).replace("hidden", "other").into();
    assert!(!Disk::open(files).first().metadata.contains_key("model_config"));
}

#[test]
fn a_pickled_module_keeps_its_plain_attributes() {
    let modules = metadata(&open("pytorch-unusual-children"), "torch_modules");
    let of = |name: &str| &modules.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["attributes"];
    assert_eq!(of("norm").get("momentum"), Some(&Value::Null));
    assert_eq!([&of("pool")["divisor_override"], &of("pool")["kernel_size"]], [&json!(5), &json!([2, 3])]);
}

#[test]
fn the_settings_of_a_parameter_group_keep_their_order() {
    let disk = open("pytorch-training");
    let setting = |value: &'_ weightroom_checkpoint::PlainValue| {
        Some(format!("{}={}", value.name.split_once("param_groups.0.")?.1, value.value))
    };
    let settings: Vec<String> = disk.first().values.iter().filter_map(setting).collect();
    assert!(settings[0].starts_with("lr=") && settings.contains(&"foreach=None".into()), "{settings:?}");
    assert!(settings.last().unwrap().starts_with("params=[0,1,"), "{settings:?}");
}
