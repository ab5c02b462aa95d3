//! What is written reads back the same.

use proptest::prelude::*;
use serde_json::json;
use weightroom_checkpoint::export::{self, Format, Options};
use weightroom_checkpoint::{DType, Index, Role, edit};
use weightroom_core::metadata;
use weightroom_values::checksum::{self, Kind};

use crate::disk::{Disk, FORMATS};
use crate::fixtures::{cases, essential, file, floats, names, open, safetensors, seeded};

/// Exports what `format` can hold of `index`, and compares.
fn assert_survives(disk: &Disk, index: &Index, format: Format, options: &Options) -> Option<Disk> {
    let blockers = export::plan(&disk.files(), index, format, options).unwrap().blockers;
    // An .npz gives these other names.
    let leaves_folder = |name: &str| name.starts_with(['/', '\\']) || name.split(['/', '\\']).any(|part| part == "..");
    let held = names(index)
        .into_iter()
        .filter(|name| format != Format::Npz || !leaves_folder(name))
        .filter(|name| blockers.iter().all(|problem| problem.variable.as_deref() != Some(name)));
    let held: Vec<String> = held.map(String::from).collect();
    let index = &edit::select(index, &held).ok().filter(|_| !held.is_empty())?;
    let written = disk.export(index, format, options).unwrap();
    let planned = export::plan(&disk.files(), index, format, options).unwrap().files;
    assert!(
        planned
            .iter()
            .map(|file| (&file.name, file.bytes as usize))
            .eq(written.iter().map(|file| (&file.0, file.1.len())))
    );

    let (back, dequantised) = (Disk::open(written), edit::cast(index, DType::F32));
    assert!(back.problems().is_empty(), "{:?}", back.problems());
    for variable in index.variables.iter().filter(|variable| variable.role() != Role::Metadata) {
        let (source, name) =
            (if matches!(variable.dtype, DType::Quantised(_)) { &dequantised } else { index }, &variable.name);
        assert_eq!(back.first().get(name).unwrap().signature(), source.get(name).unwrap().signature());
        assert_eq!(back.values(back.first(), name), disk.values(source, name), "{name}");
    }
    Some(back)
}

#[test]
fn every_fixture_survives_every_format() {
    for case in cases() {
        let disk = open(&case);
        for format in FORMATS {
            println!("{case} as {format:?}");
            assert_survives(&disk, disk.first(), format, &Options::default());
        }
    }
}

#[test]
fn a_rebuilt_object_graph_keeps_paths_roles_and_owners() {
    for case in ["tf2-keras3-adam", "tf2-keras2-adam", "tf2-keras2-legacy-adam", "tf2-110-in-lists"] {
        let disk = open(case);
        let back = assert_survives(&disk, disk.first(), Format::TfBundle, &Options { zip: true, ..Default::default() })
            .unwrap();
        for variable in &disk.first().variables {
            let meanings = [&variable.meaning, &back.first().get(&variable.name).unwrap().meaning].map(|meaning| {
                let paths: std::collections::BTreeSet<_> = meaning.paths.iter().collect();
                (meaning.role, &meaning.owner, &meaning.slot, paths)
            });
            assert_eq!(meanings[0], meanings[1], "{}", variable.name);
        }
    }
}

#[test]
fn packing_keeps_everything() {
    for case in cases() {
        let disk = open(&case);
        let back = Disk::open(disk.pack(disk.first()).unwrap());
        let described = |disk: &Disk| {
            let Index { format, metadata, values, nesting, variables, .. } = disk.first();
            let variables =
                variables.iter().map(|it| (&it.name, it.signature(), &it.meaning, disk.values(disk.first(), &it.name)));
            format!("{format} {metadata:?} {values:?} {nesting:?} {:?}", variables.collect::<Vec<_>>())
        };
        assert!(described(&back) == described(&disk), "{case}");
    }
}

#[test]
fn an_unedited_safetensors_file_packs_and_exports_to_its_own_bytes() {
    let (disk, bytes) = (open("safetensors-every-dtype"), essential("safetensors-every-dtype").remove(0).1);
    assert_eq!(disk.pack(disk.first()).unwrap()[0].1, bytes);
    assert_eq!(disk.export(disk.first(), Format::Safetensors, &Options::default()).unwrap()[0].1, bytes);
}

#[test]
fn what_a_format_cannot_hold_is_refused_by_name() {
    let disk = open("tf-every-dtype");
    let error = disk.export(disk.first(), Format::Npz, &Options::default()).unwrap_err();
    assert!(error.code == "unsupported-dtype" && error.message.contains("dtype/bf16"), "{error}");
    let renamed = edit::rename(disk.first(), &edit::Rule::Exact { from: "dtype/f32", to: "__metadata__" }).unwrap();
    let one = edit::select(&renamed, &["__metadata__".into()]).unwrap();
    assert_eq!(disk.export(&one, Format::Safetensors, &Options::default()).unwrap_err().code, "unsupported-name");
    assert_eq!(names(Disk::open(disk.pack(&one).unwrap()).first()), ["__metadata__"]);
}

#[test]
fn csv_has_a_line_for_each_row() {
    let disk = Disk::open(floats("a.safetensors", &[("../w", &[2, 2], &[0.1, -2.0, f32::NAN, 1e-9])]));
    assert_eq!(
        disk.export(disk.first(), Format::Csv, &Options::default()).unwrap(),
        file("__w.csv", "0.1,-2.0\nNaN,1e-9\n")
    );
}

#[test]
fn a_run_is_checked_as_it_is_read_and_an_edit_ends_the_run() {
    let model =
        json!({ "input": [1], "layers": [{ "type": "dense", "name": "fc", "units": 2, "bias": false }] }).to_string();
    let crc = |bytes: &[u8]| checksum::of(Kind::Castagnoli, bytes);
    let checksums =
        json!({ "metadata": crc(format!("{model}{{}}").as_bytes()), "variables": { "fc.weight": crc(&[1; 8]) } });
    let run = |version: &str, data: [u8; 8]| {
        let described = json!({
            metadata::FORMAT: version, metadata::MODEL: model, metadata::RUN: "{}", metadata::CHECKSUM: checksums.to_string(), "note": "x"
        });
        let header = json!({ "__metadata__": described, "fc.weight": { "dtype": "F32", "shape": [2, 1], "data_offsets": [0, 8] } });
        Disk::open(file("run.safetensors", safetensors(&header, &data)))
    };
    let (good, damaged) = (run("1", [1; 8]), run("1", [2; 8]));
    assert!(good.problems().is_empty() && good.values(good.first(), "fc.weight").is_ok());
    assert_eq!(damaged.values(damaged.first(), "fc.weight").unwrap_err().code, "checksum");
    assert_eq!(run("99", [1; 8]).first().problems[0].code, "newer-version");
    let keys = |index: Index| index.metadata.into_keys().collect::<Vec<_>>();
    assert_eq!(keys(edit::strip(good.first())), ["note", metadata::FORMAT, metadata::MODEL]);
    assert_eq!(keys(edit::rename(good.first(), &edit::Rule::Prefix { from: "fc", to: "head" }).unwrap()), ["note"]);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn any_names_types_and_shapes_survive(
        tensors in prop::collection::btree_map(
            "[a-c/. \"'\\\\\né漢]{1,9}",
            (prop::sample::select(&["F64", "F32", "F16", "BF16", "F8_E4M3", "I64", "U32", "I8", "BOOL", "C64"][..]), prop::collection::vec(0..4u64, 0..4)),
            1..6,
        ),
        noise: [u8; 32],
    ) {
        let (mut header, mut size) = (json!({}), 0);
        for (name, (dtype, shape)) in tensors {
            let end = size + DType::parse(&dtype.to_lowercase()).bytes(shape.iter().product()).unwrap();
            header[name] = json!({ "dtype": dtype, "shape": shape, "data_offsets": [size, end] });
            size = end;
        }
        let data: Vec<u8> = (0..size as usize).map(|at| noise[at % 31] ^ at as u8).collect();
        let disk = Disk::open(file("a.safetensors", safetensors(&header, &data)));
        FORMATS.into_iter().for_each(|format| _ = assert_survives(&disk, disk.first(), format, &Options::default()));
    }
}
