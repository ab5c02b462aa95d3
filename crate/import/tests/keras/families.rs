//! Bare weights that are known by their names.

use serde_json::{Value, json};
use weightroom_core::dataset::{Interpolation, PictureRecipe};
use weightroom_core::model::Normalize;
use weightroom_core::state::{Description, DescriptionKind, Source};
use weightroom_graph::expand;
use weightroom_import::{Choices, describe};

use crate::files::{fixture, open};
use crate::{assert_obstacles, assert_warns, described, layers_of, source_of};

fn resnet() -> Source {
    open([fixture("graphs/weights-narrow-resnet/model.pt")])
}

fn with_config(config: Value) -> Source {
    let bytes = config.to_string().into_bytes();
    Source {
        descriptions: vec![Description { kind: DescriptionKind::Config, name: "config.json".into(), bytes }],
        ..resnet()
    }
}

#[test]
fn layers_take_the_names_of_modules_and_assumptions_are_said() {
    let described = described(&resnet());
    assert_eq!(described.family.as_deref(), Some("ResNet-12"));
    let layers = layers_of(&described);
    assert_eq!(layers[4]["name"], "layer1.0.conv1");
    let sum = json!({ "type": "add", "name": "layer2.1.add", "inputs": ["layer2.1.bn2", "layer2.0.relu"] });
    assert!(layers.as_array().unwrap().contains(&sum), "{layers}");
    assert_eq!(described.model.input, Some(vec![3, 224, 224]));
    assert_eq!(described.model.normalize.as_ref().unwrap().mean, [0.485, 0.456, 0.406]);
    assert_warns(&described, &["names do not show", "224x224", "ImageNet's mean"]);
}

#[test]
fn a_config_gives_the_pictures_and_the_classes() {
    let pictures = json!({
        "input_size": [3, 160, 192], "interpolation": "bicubic", "crop_pct": 0.95,
        "mean": [0.5, 0.5, 0.5], "std": [0.25, 0.25, 0.25],
    });
    let timm = json!({ "architecture": "resnet18", "pretrained_cfg": pictures, "label_names": ["a", "b", "c", "d"] });
    let transformers = json!({
        "size": { "height": 160, "width": 192 }, "resample": 3, "crop_pct": 0.95,
        "image_mean": [0.5, 0.5, 0.5], "image_std": [0.25, 0.25, 0.25],
        "id2label": { "0": "a", "1": "b", "2": "c", "3": "d" },
    });
    assert_eq!(described(&with_config(timm.clone())).warnings, [""; 0]);
    for config in [timm, transformers] {
        let described = described(&with_config(config));
        let interpolation = Interpolation::Bicubic;
        assert_eq!(
            described.picture,
            Some(PictureRecipe { size: [160, 192], crop_fraction: 0.95, interpolation, stretch: false })
        );
        assert_eq!(described.model.input, Some(vec![3, 160, 192]));
        assert_eq!(described.model.normalize, Some(Normalize { mean: vec![0.5; 3], std: vec![0.25; 3] }));
        assert_eq!(described.classes, ["a", "b", "c", "d"]);
    }
}

#[test]
fn a_variant_is_refused() {
    let blurred = with_config(json!({ "architecture": "resnetblur18", "model_args": { "output_stride": 8 } }));
    assert_obstacles(&described(&blurred), &[("config.json", "resnetblur18"), ("config.json", "output_stride")]);

    let mut attentive = resnet();
    attentive.variables.extend(source_of(&[("layer2.0.attention.conv.weight", &[1, 1, 3])]).variables);
    assert_obstacles(&described(&attentive), &[("layer2.0.attention.conv.weight", "torch.onnx.export")]);

    let mut group_normed = resnet();
    group_normed.variables.retain(|variable| !variable.name.contains("running"));
    assert_obstacles(&described(&group_normed), &[("bn1", "not a batch norm")]);
}

#[test]
fn a_pickled_model_shows_what_names_cannot() {
    let pickled = |module: Value| Source {
        metadata: [("torch_modules".into(), json!([{ "name": "", "class": "ResNet" }, module]).to_string())].into(),
        ..resnet()
    };
    let attributes = json!({ "stride": [1, 1], "padding": [2, 2], "dilation": [2, 2] });
    let dilated = pickled(json!({ "name": "layer1.0.conv1", "class": "torch.nn.Conv2d", "attributes": attributes }));
    assert_eq!(layers_of(&described(&dilated))[4]["dilation"], 2);
    let smooth = pickled(json!({ "name": "act1", "class": "torch.nn.SiLU" }));
    assert_obstacles(&described(&smooth), &[("act1", "SiLU")]);
}

#[test]
fn the_model_is_found_under_a_prefix_beside_its_average() {
    let mut source = Source::default();
    for prefix in ["model_ema.", "state_dict.module."] {
        for mut variable in resnet().variables {
            variable.name.insert_str(0, prefix);
            source.variables.push(variable);
        }
    }
    let described = described(&source);
    assert_eq!(layers_of(&described), layers_of(&crate::described(&resnet())));
    assert_warns(&described, &["\"model_ema.conv1.weight\" and"]);
}

#[test]
fn a_missing_head_starts_afresh() {
    let mut source = resnet();
    source.variables.retain(|variable| !variable.name.starts_with("fc."));
    let described = described(&source);
    assert_eq!(layers_of(&described).as_array().unwrap().last().unwrap()["name"], "fc");
    assert_warns(&described, &["no last layer \"fc\""]);
}

#[test]
fn without_projections_only_the_well_known_cifar_names_have_shortcuts() {
    let mut source = resnet();
    source.variables.retain(|variable| !variable.name.contains("downsample"));
    for length in source.variables.iter_mut().flat_map(|variable| &mut variable.shape).filter(|length| **length == 64) {
        *length = 4;
    }
    source.variables[0].shape = vec![4, 3, 3, 3];
    assert!(describe(&source, &Choices::default()).unwrap().is_none());

    source.variables.iter_mut().for_each(|variable| variable.name = variable.name.replace("fc.", "linear."));
    let described = described(&source);
    assert_eq!(described.obstacles, []);
    assert_eq!(expand(&described.model).unwrap().input_shape(), [3, 32, 32]);
    assert!(!described.states_scaling);
    assert_warns(&described, &["pad the channels"]);
}

#[test]
fn other_chains_with_features_are_not_taken_for_vgg() {
    let mut source = open([fixture("graphs/weights-narrow-vgg13-bn/model.pt")]);
    assert_eq!(described(&source).family.as_deref(), Some("VGG-13 with batch norm"));
    source.variables.iter_mut().find(|variable| variable.name == "classifier.0.weight").unwrap().shape = vec![8, 2];
    assert!(describe(&source, &Choices::default()).unwrap().is_none());
}
