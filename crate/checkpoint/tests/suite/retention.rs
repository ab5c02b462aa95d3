//! An unedited export to the source's own format keeps all that the source had, or its plan says what is lost.
//! `npm run test:frameworks` has the real frameworks confirm it.

use weightroom_checkpoint::bytes::Data;
use weightroom_checkpoint::edit::{self, CastOptions, MergeOptions, Names, Rule};
use weightroom_checkpoint::export::{self, Format, Options, Plan};
use weightroom_checkpoint::{DType, Index, Role};
use weightroom_core::metadata;

use crate::disk::Disk;
use crate::fixtures::{floats, names, open, open_together};

pub fn made(case: &str) -> Disk {
    open(&format!("../exporting/{case}"))
}

fn nested() -> Options {
    Options { nested: true, ..Default::default() }
}

fn plan(disk: &Disk, index: &Index, format: Format) -> Plan {
    export::plan(&disk.files(), index, format, &nested()).unwrap()
}

fn reopened(disk: &Disk, index: &Index, format: Format) -> Disk {
    let back = Disk::open(disk.export(index, format, &nested()).unwrap());
    assert!(back.problems().is_empty(), "{:?}", back.problems());
    back
}

/// As opened, and as it comes back from the library.
fn direct_and_stored(disk: Disk) -> [Disk; 2] {
    let stored = Disk::open(disk.pack(disk.first()).unwrap());
    [disk, stored]
}

fn says(notes: &[String], words: &str) -> bool {
    notes.iter().any(|note| note.contains(words))
}

#[test]
fn pytorch_keeps_its_containers_versions_and_tensor_traits() {
    for case in ["pytorch-versions-and-ties", "pytorch-python-values", "pytorch-quantised", "pytorch-run-a"] {
        for disk in direct_and_stored(made(case)) {
            let source = disk.first();
            assert_eq!(plan(&disk, source, Format::Pytorch).warnings, [""; 0], "{case}");
            let back = reopened(&disk, source, Format::Pytorch);
            let described = |index: &Index| {
                let variables: Vec<_> = index.variables.iter().map(|it| (&it.name, it.dtype, &it.meaning)).collect();
                format!("{:?} {:?} {variables:?}", index.nesting, index.module_versions)
            };
            assert_eq!(described(back.first()), described(source), "{case}");
        }
    }
    let values = made("pytorch-python-values");
    let nesting = values.first().nesting.as_ref().unwrap();
    for recorded in [r#"["random",{"tuple":[3,{"tuple":["#, "18446744073709551615", r#"{"global":"torch.bfloat16"}"#] {
        assert!(nesting.contains(recorded), "{recorded}");
    }
    let traits = |name| values.first().get(name).unwrap().meaning.torch;
    assert!(traits("weight").parameter && traits("leaf").requires_grad && traits("conjugate").conjugated);
    assert!(made("pytorch-versions-and-ties").first().module_versions[""].contains(r#"["version",2]"#));
}

#[test]
fn tied_weights_stay_one_tensor() {
    for disk in direct_and_stored(made("pytorch-versions-and-ties")) {
        let back = reopened(&disk, disk.first(), Format::Pytorch);
        let data = |name| &back.first().get(name).unwrap().data;
        assert_eq!(data("head.weight"), data("embedding.weight"));
        assert_ne!(data("norm.weight"), data("norm.running_var"));
    }
}

#[test]
fn what_will_break_in_pytorch_is_a_warning() {
    let warnings = |disk: Disk| plan(&disk, disk.first(), Format::Pytorch).warnings;
    assert!(says(&warnings(open("pytorch-whole-module")), "only its state_dict"));
    assert!(says(&warnings(made("pytorch-parallel-compiled")), "Python objects are left out: args"));
    let disk = made("pytorch-run-a");
    let flat = export::plan(&disk.files(), disk.first(), Format::Pytorch, &Options::default()).unwrap();
    assert!(says(&flat.warnings, "one flat dictionary") && flat.notes.starts_with(&flat.warnings));
}

#[test]
fn what_an_export_does_not_keep_is_a_warning_however_it_is_made() {
    let cases = [
        ("pytorch-whole-module", Format::Pytorch, "only its state_dict"),
        ("pytorch-unusual-children", Format::Pytorch, "only its state_dict"),
        ("pytorch-numpy-arrays", Format::Pytorch, "NumPy arrays become tensors"),
        ("torchscript-frozen", Format::Pytorch, "torch.jit.load"),
        ("pytorch-export", Format::Pytorch, "torch.export.load"),
        ("pytorch-distributed", Format::Pytorch, "torch.distributed"),
        ("npy-dictionary", Format::Npy, "one pickled object"),
        ("tf1-adam", Format::TfBundle, "import_meta_graph"),
        ("tf2-saved-model", Format::TfBundle, "tf.saved_model.load"),
        ("keras2-saved-model", Format::TfBundle, "tf.saved_model.load"),
    ];
    for (case, format, words) in cases {
        for disk in direct_and_stored(open(case)) {
            for index in [disk.first().clone(), edit::strip(disk.first())] {
                for options in [nested(), Options::default()] {
                    let warnings = export::plan(&disk.files(), &index, format, &options).unwrap().warnings;
                    assert!(says(&warnings, words), "{case}: {warnings:?}");
                }
            }
        }
    }
    for disk in direct_and_stored(made("pytorch-parallel-compiled")) {
        assert!(says(&plan(&disk, disk.first(), Format::Pytorch).warnings, "Python objects are left out"));
    }
}

#[test]
fn the_snippet_for_six_bit_floats_needs_no_framework() {
    let disk = open("safetensors-six-bit-floats");
    assert!(plan(&disk, disk.first(), Format::Safetensors).snippet.contains("deserialize(file.read())"));
}

#[test]
fn an_embedding_keeps_its_fractional_zero_points() {
    let name = "0._packed_params._packed_weight";
    let source = open("pytorch-quantised-embedding").first().get(name).unwrap().meaning.quantisation.clone().unwrap();
    assert!(source.float_zero_points && source.zero_points.iter().any(|zero_point| zero_point.fract() != 0.0));
    for disk in direct_and_stored(open("pytorch-quantised-embedding")) {
        let back = reopened(&disk, disk.first(), Format::Pytorch);
        let found = back.first().get(name).unwrap().meaning.quantisation.clone().unwrap();
        let as_f32 = |numbers: &[f64]| numbers.iter().map(|&number| number as f32).collect::<Vec<_>>();
        assert!(found.float_zero_points);
        assert_eq!(as_f32(&found.zero_points), as_f32(&source.zero_points));
        assert_eq!(as_f32(&found.scales), as_f32(&source.scales));
    }
}

#[test]
fn a_stored_checkpoint_cannot_put_a_function_of_its_choice_in_a_pickle() {
    let disk = Disk::open(floats("a.safetensors", &[("w", &[1], &[0.5])]));
    let entries = r#"["a",{"call":"os.getcwd","arguments":[]}],["b",{"global":"torch.load"}]"#;
    let source = Index { nesting: Some(format!(r#"{{"dict":[{entries}],"tensors":true}}"#)), ..disk.first().clone() };
    assert_eq!(plan(&disk, &source, Format::Pytorch).warnings, ["Python objects are left out: a, b."]);
}

#[test]
fn quantised_weights_go_to_other_formats_as_the_values_that_they_stand_for() {
    let disk = made("pytorch-quantised");
    let name = "2._packed_params._packed_params.0";
    let weight = disk.first().get(name).unwrap();
    let scales = &weight.meaning.quantisation.as_ref().unwrap().scales;
    let integers = disk.values(disk.first(), name).unwrap().remove(0);
    let value = |(at, integer): (usize, &u8)| (f32::from(*integer as i8) * scales[at / 6] as f32).to_le_bytes();
    let wanted = [integers.iter().enumerate().flat_map(value).collect::<Vec<u8>>()];

    let back = reopened(&disk, disk.first(), Format::Safetensors);
    assert_eq!(back.values(back.first(), name).unwrap(), wanted);
    assert!(says(&plan(&disk, disk.first(), Format::Safetensors).notes, "Dequantised to f32: 2 variables"));
    assert_eq!(disk.values(&edit::cast(disk.first(), DType::F32), name).unwrap(), wanted);
}

#[test]
fn newer_dtypes_go_back_as_they_were() {
    for (case, format) in [("safetensors-new-dtypes", Format::Safetensors), ("pytorch-complex32", Format::Pytorch)] {
        let disk = made(case);
        // After an edit, the file is no mere copy.
        let source = edit::strip(disk.first());
        let back = reopened(&disk, &source, format);
        for variable in &source.variables {
            assert_eq!(back.first().get(&variable.name).unwrap().signature(), variable.signature());
            assert_eq!(back.values(back.first(), &variable.name), disk.values(&source, &variable.name));
        }
    }
}

#[test]
fn a_keras_archive_keeps_its_assets() {
    for disk in direct_and_stored(made("keras3-vocabulary")) {
        let back = reopened(&disk, &edit::strip(disk.first()), Format::Keras);
        let assets = |disk: &Disk| {
            let attachments = disk.first().attachments.iter();
            attachments.map(|it| (it.name.clone(), it.read(&disk.files()).unwrap())).collect::<Vec<_>>()
        };
        assert_eq!(assets(&back), assets(&disk));
        assert_eq!(assets(&back)[0].0, "assets/layers/string_lookup/vocabulary.txt");
        assert!(says(&plan(&disk, disk.first(), Format::Npz).notes, "vocabulary.txt"));
    }
}

#[test]
fn layers_are_left_out_once_the_weights_no_longer_fit_them() {
    for (case, format, loader) in [
        ("keras3-archive", Format::Keras, "load_model"),
        ("keras2-full-h5", Format::Keras, "load_model"),
        ("tfjs-layers-adam", Format::Tfjs, "loadLayersModel"),
    ] {
        let disk = open(case);
        let stripped = edit::strip(disk.first());
        let all: Vec<String> = stripped.variables.iter().map(|it| it.name.clone()).collect();
        let [one, rest] = [&all[..1], &all[1..]].map(|names| edit::select(&stripped, names).unwrap());
        let stored = Disk::open(disk.pack(&one).unwrap());
        for part in [plan(&disk, &one, format), plan(&stored, stored.first(), format)] {
            assert!(!part.snippet.contains(loader) && says(&part.warnings, "layers are left out"), "{case}");
        }
        let whole = plan(&disk, &edit::merge(&[one, rest], &MergeOptions::default()).unwrap(), format);
        assert!(whole.snippet.contains(loader) && whole.warnings.is_empty(), "{case}");
    }
}

#[test]
fn a_graph_model_keeps_its_graph_and_signature() {
    let disk = made("tfjs-graph");
    let written = disk.export(disk.first(), Format::Tfjs, &nested()).unwrap();
    let model: serde_json::Value = serde_json::from_slice(&written[0].1).unwrap();
    assert_eq!(model["modelTopology"]["node"][2]["op"], "MatMul");
    assert_eq!(model["signature"]["outputs"]["y"]["name"], "y:0");
    assert!(plan(&disk, disk.first(), Format::Tfjs).snippet.contains("loadGraphModel"));
}

#[test]
fn tensorflow_says_what_it_adds_and_what_it_lacks() {
    let disk = open("tf2-110-variables");
    let one = edit::select(disk.first(), &["init3/.ATTRIBUTES/VARIABLE_VALUE".into()]).unwrap();
    assert!(says(&plan(&disk, &one, Format::TfBundle).notes, "two entries: save_counter"));
    assert_eq!(reopened(&disk, &one, Format::TfBundle).first().variables.len(), 3);
    let disk = open("tf2-saved-model");
    assert!(says(&plan(&disk, disk.first(), Format::TfBundle).warnings, "tf.saved_model.load"));
}

#[test]
fn onnx_is_written_around_the_present_values() {
    for case in ["onnx-initializers", "onnx-external-data"] {
        for (disk, external_data) in direct_and_stored(open(case)).into_iter().zip([false, true]) {
            let source = disk.first();
            let options = Options { external_data, ..Default::default() };
            let written = disk.export(source, Format::Onnx, &options).unwrap();
            let planned = export::plan(&disk.files(), source, Format::Onnx, &options).unwrap();
            assert_eq!(planned.bytes as usize, written.iter().map(|file| file.1.len()).sum::<usize>());
            let back = Disk::open(written);
            assert!(back.problems().is_empty() && planned.warnings.is_empty());
            assert_eq!(names(back.first()), names(source));
            for name in names(source) {
                assert_eq!(back.values(back.first(), name), disk.values(source, name), "{name}");
            }
        }
    }
    let disk = open("onnx-initializers");
    let rounded = edit::cast(&edit::cast(disk.first(), DType::Bf16), DType::F32);
    let weight = disk.first().variables.iter().find(|it| it.dtype == DType::F32 && it.count() > 1).unwrap();
    let parts = [disk.first().clone(), edit::select(&rounded, std::slice::from_ref(&weight.name)).unwrap()];
    let merged =
        edit::merge(&parts, &MergeOptions { on_collision: Some("last".into()), ..Default::default() }).unwrap();
    let back = reopened(&disk, &merged, Format::Onnx);
    assert_eq!(back.values(back.first(), &weight.name), disk.values(&rounded, &weight.name));
    assert_ne!(back.values(back.first(), &weight.name), disk.values(disk.first(), &weight.name));
}

#[test]
fn onnx_refuses_variables_that_its_graph_would_not_load() {
    let disk = open("onnx-initializers");
    let source = disk.first();
    let name = &source.variables.iter().find(|it| it.dtype == DType::F32 && it.count() > 1).unwrap().name;
    for edited in [
        edit::remove(source, std::slice::from_ref(name)).unwrap(),
        edit::rename(source, &Rule::Exact { from: name, to: "other" }).unwrap(),
        edit::cast(source, DType::F16),
    ] {
        let error = disk.export(&edited, Format::Onnx, &nested()).unwrap_err();
        assert!(error.code == "graph-mismatch" && error.message.contains(name.as_str()), "{error}");
    }
    let disk = open("pytorch-state-dict");
    assert_eq!(disk.export(disk.first(), Format::Onnx, &nested()).unwrap_err().code, "no-graph");
}

#[test]
fn a_run_says_what_the_format_has_no_place_for() {
    let disk = Disk::open(floats("a.safetensors", &[("fc.weight", &[1], &[0.5])]));
    let mut run = disk.first().clone();
    run.metadata.insert(metadata::MODEL.into(), r#"{"layers":[]}"#.into());
    run.metadata.insert(metadata::RUN.into(), r#"{"data":{"schema":{"classes":["0","1"]}}}"#.into());
    assert!(plan(&disk, &run, Format::Pytorch).warnings.is_empty());
    let model = r#"{"normalize":{"mean":[0.5],"std":[2]},"denormalize":{"mean":[7],"std":[3]}}"#;
    run.metadata.insert(metadata::MODEL.into(), model.into());
    run.metadata.insert(metadata::RUN.into(), r#"{"data":{"schema":{"classes":["cat","dog"]}}}"#.into());
    for words in ["mean [0.5] and std [2]", "mean [7] and std [3]", "cat, dog"] {
        assert!(says(&plan(&disk, &run, Format::Pytorch).warnings, words), "{words}");
    }
    assert!(plan(&disk, &run, Format::Safetensors).warnings.is_empty());
}

#[test]
fn labels_become_the_names_of_another_format_on_request() {
    let disk = open("tf2-keras3-adam");
    let stripped = edit::strip(disk.first());
    let exported = |names| {
        let options = Options { names, ..Default::default() };
        Disk::open(disk.export(&stripped, Format::Safetensors, &options).unwrap())
    };
    let key = &stripped.variables.iter().find(|it| it.label() == "sequential/head/kernel").unwrap().name;
    let [by_key, by_label] = [Names::Keys, Names::Labels].map(exported);
    assert_eq!(by_label.values(by_label.first(), "sequential/head/kernel"), disk.values(&stripped, key));
    assert_eq!(by_key.values(by_key.first(), key), disk.values(&stripped, key));
    assert!(
        plan(&disk, &stripped, Format::Safetensors).can_label && !plan(&disk, &stripped, Format::TfBundle).can_label
    );
}

#[test]
fn no_member_of_an_npz_leaves_its_folder() {
    let tensors = ["../../up", "/abs", "abs", "C:\\a\\b", "a..b"].map(|name| (name, &[1][..], &[0.5][..]));
    let disk = Disk::open(floats("a.safetensors", &tensors));
    let back = reopened(&disk, disk.first(), Format::Npz);
    assert_eq!(names(back.first()), ["C_/a/b", "__/__/up", "a..b", "abs", "abs_6"]);
    assert!(says(&plan(&disk, disk.first(), Format::Npz).notes, "../../up is written as __/__/up"));
}

#[test]
fn two_merged_training_checkpoints_keep_both_models_within_reach() {
    let disk = open_together(&["../exporting/pytorch-run-a", "../exporting/pytorch-run-b"]);
    let merged = |options| edit::merge(&disk.opened.checkpoints, &serde_json::from_str(options).unwrap()).unwrap();
    let scoped = merged(r#"{"scopes":["a.","b/"]}"#);
    let both = plan(&disk, &scoped, Format::Pytorch);
    assert!(both.warnings.is_empty(), "{:?}", both.warnings);
    assert!(both.snippet.contains(r#"(checkpoint["a.model"])"#) && both.snippet.contains(r#"(checkpoint["b/model"])"#));
    assert!(plan(&disk, &scoped, Format::Safetensors).snippet.contains(r#"(state_dict("b/model."))"#));

    let one = plan(&disk, &merged(r#"{"onCollision":"first"}"#), Format::Pytorch);
    assert!(one.snippet.contains(r#"(checkpoint["model"])"#));
    assert!(says(&one.warnings, "left out: epoch, optimizer.param_groups.0.lr."), "{:?}", one.warnings);
}

#[test]
fn a_cast_warns_of_second_moments_that_become_zero_or_leaves_them_alone() {
    let disk = made("pytorch-run-a");
    let preview = |options| edit::preview_cast(&disk.files(), disk.first(), DType::F16, options).unwrap();
    let all = preview(CastOptions::default());
    assert!(all.underflows > 0 && all.warning.unwrap().contains("do not resume training"));
    let options = CastOptions { keep_optimizer_state: true };
    assert_eq!(preview(options).warning, None);
    for variable in edit::cast_with(disk.first(), DType::F16, options).variables.iter().filter(|it| it.dtype.is_float())
    {
        assert_eq!(variable.dtype, if variable.role() == Role::Slot { DType::F32 } else { DType::F16 });
    }
}

#[test]
fn a_large_attachment_is_stored_outside_the_header() {
    let disk = made("keras3-vocabulary");
    let mut source = disk.first().clone();
    source.attachments[0].data = Data::Inline(vec![7; 17 << 20]);
    let packed = disk.pack(&source).unwrap();
    assert!(u64::from_le_bytes(packed[0].1[..8].try_into().unwrap()) < 1 << 20);
    let back = Disk::open(packed);
    assert_eq!(names(back.first()), names(&source));
    assert!(back.first().attachments[0].read(&back.files()).unwrap() == vec![7; 17 << 20]);
}
