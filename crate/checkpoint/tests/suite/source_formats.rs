//! Exports that keep what the source's own code loads by: Keras's listings, TensorFlow.js's layers, PyTorch's nesting.

use weightroom_checkpoint::export::{self, Format, Options, Plan};
use weightroom_checkpoint::{Index, edit};

use crate::disk::Disk;
use crate::fixtures::{file, floats, names, open};

fn nested() -> Options {
    Options { nested: true, ..Default::default() }
}

fn plan(disk: &Disk, index: &Index, format: Format) -> Plan {
    export::plan(&disk.files(), index, format, &nested()).unwrap()
}

fn reopened(disk: &Disk, index: &Index, format: Format) -> Index {
    let back = Disk::open(disk.export(index, format, &nested()).unwrap());
    assert!(back.problems().is_empty(), "{:?}", back.problems());
    back.first().clone()
}

fn in_order(index: &Index) -> Vec<String> {
    index.variables.iter().map(|it| format!("{} {:?} {:?}", it.name, it.role(), it.meaning.owner)).collect()
}

#[test]
fn order_roles_and_configuration_survive() {
    for (case, format, file) in [
        ("keras3-archive-frozen", Format::Keras, "back.keras"),
        ("keras3-weights-h5", Format::Keras, "back.weights.h5"),
        ("keras2-full-h5", Format::Keras, "back.h5"),
        ("keras2-weights-h5", Format::Keras, "back.h5"),
        ("tfjs-layers-adam", Format::Tfjs, "back.json"),
    ] {
        let disk = open(case);
        let source = Index { name: "back".into(), ..disk.first().clone() };
        let back = reopened(&disk, &source, format);
        assert_eq!(plan(&disk, &source, format).files[0].name, file);
        assert_eq!(in_order(&back), in_order(&source), "{case}");
        for key in ["model_config", "training_config"] {
            assert_eq!(back.metadata.get(key), source.metadata.get(key), "{case}");
        }
    }
}

#[test]
fn a_file_name_has_its_extension_once() {
    let disk = open("keras3-weights-h5");
    assert!(!disk.first().name.contains("weights"), "{}", disk.first().name);
    for (format, file) in [
        (Format::Keras, "a.weights.h5"),
        (Format::Safetensors, "a.safetensors"),
        (Format::Pytorch, "a.pt"),
        (Format::Pytorch, "best.pth"),
    ] {
        let source = Index { name: file.into(), ..disk.first().clone() };
        assert_eq!(plan(&disk, &source, format).files[0].name, file);
    }
}

#[test]
fn long_listings_and_layer_names_with_slashes_keep_their_order() {
    let layers: Vec<String> = (0..2000).rev().map(|at| format!("a_block_with_a_long_name_{at}/convolución")).collect();
    let paths: Vec<String> = layers.iter().map(|layer| format!("{layer}/{layer}/kernel:0")).collect();
    let tensors: Vec<_> = paths.iter().map(|path| (path.as_str(), &[1][..], &[0.5][..])).collect();
    let disk = Disk::open(floats("a.safetensors", &tensors));
    let mut source = disk.first().clone();
    source.metadata.insert("model_config".into(), format!("{:?}", "é".repeat(50_000)));
    let back = reopened(&disk, &source, Format::Keras);
    assert!(back.variables.iter().map(|variable| &variable.name).eq(&paths));
    assert_eq!(back.variables[0].label(), format!("{}/kernel", layers[0]));
    assert_eq!(back.metadata["model_config"], source.metadata["model_config"]);
}

#[test]
fn hdf5_refuses_a_name_that_is_not_a_path_of_its_own() {
    let tensors = ["a", "a/b", "c//d", "/e", "f/./g", "h/i"].map(|name| (name, &[1][..], &[0.5][..]));
    let disk = Disk::open(floats("a.safetensors", &tensors));
    let refused: Vec<_> =
        plan(&disk, disk.first(), Format::Keras).blockers.into_iter().flat_map(|it| it.variable).collect();
    assert_eq!(refused, ["a/b", "c//d", "/e", "f/./g"]);
}

#[test]
fn a_training_checkpoint_keeps_its_containers_and_plain_values() {
    for case in ["pytorch-training", "pytorch-legacy-training", "pytorch-lightning-shaped", "pytorch-named-groups"] {
        let disk = open(case);
        let (source, back) = (disk.first(), reopened(&disk, disk.first(), Format::Pytorch));
        assert_eq!((&back.nesting, &back.values), (&source.nesting, &source.values), "{case}");
        assert_eq!(in_order(&back), in_order(source), "{case}");
        let flat = Disk::open(disk.export(source, Format::Pytorch, &Options::default()).unwrap());
        assert_eq!((&flat.first().nesting, names(flat.first())), (&None, names(source)), "{case}");
    }
}

#[test]
fn nesting_follows_edits() {
    let disk = open("pytorch-training");
    let stripped = edit::strip(disk.first());
    let back = reopened(&disk, &stripped, Format::Pytorch);
    assert_eq!(names(&back), names(&stripped));
    assert!(back.nesting.unwrap().contains(r#"["state",{"dict":[],"#));
    assert!(plan(&disk, &stripped, Format::Pytorch).snippet.contains(r#"load_state_dict(checkpoint["model"])"#));

    let rename = |from, to| edit::rename(&stripped, &edit::Rule::Prefix { from, to }).unwrap();
    assert!(!plan(&disk, &rename("model.", ""), Format::Pytorch).can_nest);
    // A tensor in the place of a plain value would replace it, or be replaced.
    assert!(!plan(&disk, &rename(&stripped.variables[0].name, "epoch"), Format::Pytorch).can_nest);
    for case in ["pytorch-state-dict", "pytorch-whole-module"] {
        assert_eq!(open(case).first().nesting, None);
    }
}

#[test]
fn infinities_survive_and_objects_are_named_as_left_out() {
    let disk = Disk::open(floats("a.safetensors", &[("net.w", &[1], &[0.5])]));
    let best = f64::INFINITY.to_bits();
    let entries =
        format!(r#"["net",{{"dict":[],"tensors":true}}],["best",{{"f64":{best}}}],["args",{{}}],[-3,[null,true]]"#);
    let source = Index { nesting: Some(format!(r#"{{"dict":[{entries}]}}"#)), ..disk.first().clone() };
    assert!(plan(&disk, &source, Format::Pytorch).notes.contains(&"Python objects are left out: args.".into()));
    let written = disk.export(&source, Format::Pytorch, &nested()).unwrap().remove(0).1;
    let values = Disk::open(file("a.pt", written)).first().values.clone();
    let values: Vec<_> = values.iter().map(|it| format!("{}={}", it.name, it.value)).collect();
    assert_eq!(values, ["best=inf", "-3.0=None", "-3.1=True"]);
}
