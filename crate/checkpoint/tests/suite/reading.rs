//! Every fixture reads as its own framework read it.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use weightroom_checkpoint::{DType, Index, Role, SlotKind, Variable, edit, view};

use crate::archives::{gzip, tar, zip};
use crate::disk::{Disk, Folder};
use crate::fixtures::{cases, expected, file, floats, folder, further_cases, names, open};

fn sha256(disk: &Disk, index: &Index, name: &str) -> String {
    format!("{:x}", Sha256::digest(&disk.values(index, name).unwrap()[0]))
}

fn check_values(disk: &Disk, name: &str, want: &Value) {
    let index = disk.first();
    if want["dtype"] == "string" {
        let items: Vec<_> = disk.values(index, name).unwrap().iter().map(|item| BASE64_STANDARD.encode(item)).collect();
        return assert_eq!(json!(items), want["strings_base64"], "{name}");
    }
    assert_eq!(sha256(disk, index, name), want["sha256"], "{name}");
    if let Some(hash) = want["dequantized_sha256"].as_str() {
        assert_eq!(sha256(disk, &edit::cast(index, DType::F32), name), hash, "{name}");
    }
    if let Some(hash) = want["dequantised_sha256"].as_str() {
        let variable = index.get(name).unwrap();
        let real = Variable::new(name.into(), DType::F32, variable.shape.clone(), variable.dequantised().unwrap());
        assert_eq!(sha256(disk, &Index { variables: vec![real.unwrap()], ..Index::default() }, name), hash, "{name}");
    }
    let stats = json!(view::stats(&disk.files(), index, name, false).unwrap());
    assert_eq!([&stats["nan"], &stats["inf"]], [&want["nan"], &want["inf"]], "{name}");
    let scale = ["min", "max"].iter().filter_map(|end| want[end].as_f64()).fold(0.0, |most, end| end.abs().max(most));
    for figure in ["min", "max", "mean", "std"] {
        match (stats[figure].as_f64(), want[figure].as_f64()) {
            (Some(found), Some(wanted)) => assert!((found - wanted).abs() <= 1e-9 * scale, "{figure} of {name}"),
            (found, wanted) => assert_eq!(found, wanted, "{figure} of {name}"),
        }
    }
}

#[test]
fn names_types_roles_and_values_match() {
    for case in [cases(), further_cases()].concat() {
        println!("{case}");
        let (disk, want) = (open(&case), expected(&case));
        let (index, variables) = (disk.first(), want["variables"].as_array().unwrap());
        let codes: Vec<&str> = disk.problems().iter().map(|problem| problem.code.as_str()).collect();
        assert_eq!(&json!(codes), want.get("problems").unwrap_or(&json!([])), "{:?}", disk.problems());
        assert_eq!(
            (index.format.as_str(), index.variables.len()),
            (want["format"].as_str().unwrap(), variables.len()),
            "{:?}",
            names(index)
        );
        for want in variables {
            let name = want["name"].as_str().unwrap();
            let variable = index.get(name).unwrap();
            let (role, owner) = (variable.role(), &variable.meaning.owner);
            let found = json!({ "dtype": variable.dtype, "shape": variable.shape, "role": role, "owner": owner });
            for field in ["dtype", "shape", "role", "owner"].into_iter().filter(|field| !want[field].is_null()) {
                assert_eq!(found[field], want[field], "{field} of {name}");
            }
            check_values(&disk, name, want);
        }
        let found = view::verify(&disk.files(), index);
        assert!(found.iter().all(|problem| problem.code == "not-finite" || index.problems.contains(problem)));
    }
}

#[test]
fn six_bit_floats_unpack_in_order() {
    let case = "safetensors-six-bit-floats";
    let disk = open(case);
    for want in expected(case)["variables"].as_array().unwrap() {
        let window = view::Window { columns: Some(64), ..Default::default() };
        let cells = view::grid(&disk.files(), disk.first(), want["name"].as_str().unwrap(), &window).unwrap();
        let values: Vec<f64> = cells.concat().iter().map(|cell| cell.parse().unwrap()).collect();
        assert_eq!(json!(values), want["values"]);
    }
}

#[test]
fn a_path_may_start_in_any_way() {
    let cases = ["tf1-adam", "tf2-saved-model", "safetensors-sharded", "onnx-external-data", "tfjs-layers"];
    for case in cases.into_iter().chain(["pytorch-distributed", "pytorch-unzipped", "keras2-json-beside"]) {
        let plain = open(case);
        for start in ["/", "./", "/runs/a/", "./runs/", "../runs/", "runs//a/./", "C:\\runs\\"] {
            let files = folder(case).into_iter().map(|(path, bytes)| (format!("{start}{path}"), bytes));
            let disk = Disk::open(files.collect());
            assert!(disk.problems().is_empty(), "{start}{case}: {:?}", disk.problems());
            assert_eq!(disk.first().variables, plain.first().variables, "{start}{case}");
            assert_eq!(disk.first().descriptions, plain.first().descriptions, "{start}{case}");
        }
    }
}

#[test]
fn every_step_of_a_folder_opens_with_the_latest_first() {
    let disk = open("tf1-estimator-folder");
    assert_eq!(disk.first().name, "model.ckpt-100");
    let earlier = expected("tf1-estimator-folder")["other_checkpoints"].as_object().unwrap().len();
    assert_eq!(disk.opened.checkpoints.len(), earlier + 1);
}

#[test]
fn adam_has_both_moments_of_every_weight_in_every_framework() {
    let cases = ["tf1-adam", "tf2-keras2-adam", "tf2-keras2-legacy-adam", "tf2-keras3-adam", "keras2-full-h5"];
    for case in cases.into_iter().chain(["keras3-archive", "keras3-weights-h5", "pytorch-training", "tfjs-layers-adam"])
    {
        let disk = open(case);
        let count = |kind| {
            let slots = disk.first().variables.iter().filter_map(|variable| variable.meaning.slot.as_ref());
            slots.filter(|slot| slot.kind == kind && slot.optimizer == "Adam").count()
        };
        let weights = disk.first().variables.iter().filter(|variable| variable.role() == Role::Weight).count();
        assert_eq!([count(SlotKind::FirstMoment), count(SlotKind::SecondMoment)], [weights; 2], "{case}");
    }
}

#[test]
fn plain_values_and_model_descriptions_are_kept() {
    assert!(open("pytorch-training").first().values.iter().any(|value| value.name == "epoch"));
    assert!(open("pytorch-whole-module").first().metadata["torch_modules"].contains("torch.nn.modules.conv.Conv2d"));
    for case in ["keras3-archive", "keras2-full-h5", "tfjs-layers"] {
        assert!(open(case).first().metadata["model_config"].contains("Sequential"), "{case}");
    }
    let case = "safetensors-every-dtype";
    assert_eq!(json!(open(case).first().metadata), expected(case)["metadata"]);
}

#[test]
fn a_scalar_among_positional_slots_does_not_unsettle_them() {
    let (scalar, pair): (&[u64], &[u64]) = (&[], &[2]);
    let nadam = [scalar, scalar, pair, pair, scalar];
    let names: Vec<String> = (0..nadam.len()).map(|number| format!("optimizer/vars/{number}")).collect();
    let mut tensors = vec![("layers/dense/vars/0", pair, &[0.0; 2][..]), ("loss", scalar, &[0.0])];
    tensors.extend(names.iter().zip(nadam).map(|(name, shape)| (name.as_str(), shape, &[0.0; 2][..=shape.len()])));
    let disk = Disk::open(floats("a.safetensors", &tensors));
    let meaning = |name| &disk.first().get(name).unwrap().meaning;
    assert_eq!(meaning("optimizer/vars/3").owner.as_deref(), Some("layers/dense/vars/0"));
    assert_eq!([meaning("optimizer/vars/4").role, meaning("loss").role], [Role::Optimizer, Role::Metadata]);
}

#[test]
fn an_hdf5_dataset_without_a_value_is_empty() {
    let bytes = include_bytes!("../../../../tests/fixtures/empty-dataset.h5");
    let disk = Disk::open([("model.h5".into(), bytes.to_vec())].into());
    assert_eq!(disk.first().get("nothing").unwrap().shape, [0]);
    assert_eq!(disk.values(disk.first(), "nothing").unwrap(), [[0u8; 0]]);
    assert!(disk.problems().is_empty(), "{:?}", disk.problems());
}

#[test]
fn plain_values_of_every_format_are_shown() {
    for (case, name, value) in [
        ("pickle-protocol-0", "loss", "0.25"),
        ("pickle-protocol-5", "loss", "0.25"),
        ("pickle-python-2-gzip", "rate", "0.5"),
        ("flax-train-state", "step", "3"),
        ("burn-bpk", "epoch", "3"),
        ("tf-frozen-graph", "factor", "0.5"),
        ("tf-frozen-graph", "shape", "[-1, 1]"),
        ("pytorch-distributed", "optimizer.param_groups.0.lr", "0.001"),
        ("pytorch-unusual-children", "linear.scale", "1.0"),
        ("pytorch-quantised", "0._packed_params._packed_params.0.q_zero_point", "0"),
    ] {
        let disk = open(case);
        let found = disk.first().values.iter().find(|found| found.name == name);
        assert_eq!(found.map(|found| found.value.as_str()), Some(value), "{case}: {:?}", disk.first().values);
    }
}

#[test]
fn slots_whose_weight_is_not_in_the_file_are_still_slots() {
    let tensor = |name| (name, &[1][..], &[0.0][..]);
    let disk = Disk::open(floats("a.safetensors", &["W/Adam", "W/Adam_1", "people/Momentum"].map(tensor)));
    let roles: Vec<Role> = disk.first().variables.iter().map(|variable| variable.role()).collect();
    assert_eq!(roles, [Role::Slot, Role::Slot, Role::Weight]);
    assert_eq!(disk.first().variables[1].meaning.slot.as_ref().unwrap().kind, SlotKind::SecondMoment);
}

#[test]
fn of_several_checkpoints_in_an_archive_the_model_comes_first() {
    let members = [
        floats("actor.optimizer.pth", &[("state.0.exp_avg", &[3], &[0.0; 3])]),
        floats("entropy.pth", &[("log_coefficient", &[1], &[0.0])]),
        floats("policy.pth", &[("actor.weight", &[3], &[0.0; 3])]),
    ];
    for archive in [zip(&members.concat()), tar(&members.concat())] {
        let disk = Disk::open(file("agent.zip", archive));
        let order: Vec<&str> = disk.opened.checkpoints.iter().map(|index| index.name.as_str()).collect();
        assert_eq!(order, ["policy", "entropy", "actor.optimizer"]);
    }
}

#[test]
fn a_folder_opens_from_inside_a_zip_or_a_compressed_tar() {
    for case in ["tf1-adam", "pytorch-unzipped", "pytorch-distributed", "keras3-unzipped", "onnx-external-data"] {
        let long = "a-folder-with-a-long-name/".repeat(5);
        let inside: Folder = folder(case).into_iter().map(|(path, bytes)| (format!("{long}{path}"), bytes)).collect();
        let original = open(case);
        for archive in [zip(&inside), gzip(&tar(&inside))] {
            let disk = Disk::open(file("download", archive));
            assert!(disk.problems().is_empty(), "{case}: {:?}", disk.problems());
            assert_eq!(names(disk.first()), names(original.first()));
            for name in names(disk.first()) {
                assert_eq!(disk.values(disk.first(), name), original.values(original.first(), name));
            }
        }
    }
}

#[test]
fn a_graph_that_is_not_frozen_gives_way_to_its_checkpoint() {
    let disk = Disk::open([folder("tf-unfrozen-graph"), folder("tf-every-dtype")].concat());
    assert_eq!((disk.opened.checkpoints.len(), disk.first().format.as_str()), (1, "tf-bundle"));
    assert!(disk.problems().is_empty(), "{:?}", disk.problems());
}

#[test]
fn an_exported_program_opens_in_each_of_its_layouts() {
    let saved = folder("pytorch-state-dict").remove(0).1;
    let before_2_8 = [file("serialized_exported_program.json", "{}"), file("serialized_state_dict.pt", saved.clone())];
    let in_2_8 = [file("m/archive_format", "pt2"), file("m/data/weights/model.pt", saved)];
    for files in [file("m.pt2", zip(&before_2_8.concat())), file("m.pt2", zip(&in_2_8.concat())), in_2_8.concat()] {
        let disk = Disk::open(files);
        assert!(disk.problems().is_empty() && disk.opened.checkpoints.len() == 1, "{:?}", disk.problems());
        assert_eq!(names(disk.first()), names(open("pytorch-state-dict").first()));
    }
}
