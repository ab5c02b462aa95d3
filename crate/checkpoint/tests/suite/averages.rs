//! Averages, differences, and lining names up for a comparison.

use weightroom_checkpoint::edit::{self, AverageOptions, Rule};
use weightroom_checkpoint::export::{Format, Options};
use weightroom_checkpoint::{DType, view};

use crate::disk::Disk;
use crate::fixtures::{floats, names, open, open_together};

/// In this order.
fn vectors(all: &[&[(&str, &[f32])]]) -> Disk {
    let file = |(at, tensors): (usize, &&[(&str, &[f32])])| {
        let shapes: Vec<[u64; 1]> = tensors.iter().map(|tensor| [tensor.1.len() as u64]).collect();
        let tensors: Vec<_> = tensors.iter().zip(&shapes).map(|(it, shape)| (it.0, &shape[..], it.1)).collect();
        floats(&format!("{}.safetensors", "z".repeat(at + 1)), &tensors)
    };
    Disk::open(all.iter().enumerate().flat_map(file).collect())
}

#[test]
fn sums_are_in_f64_and_counters_come_from_the_last() {
    let disk = vectors(&[
        &[("w", &[1e8, 1.0]), ("step", &[1.0])],
        &[("w", &[3.0, 2.0]), ("step", &[2.0])],
        &[("step", &[9.0]), ("w", &[-1e8, 6.0])],
    ]);
    let average = |weights| edit::average(&disk.opened.checkpoints, &AverageOptions { weights }).unwrap();
    let bytes = |values: &[f32]| vec![values.iter().flat_map(|value| value.to_le_bytes()).collect::<Vec<u8>>()];
    assert_eq!(disk.values(&average(None), "w").unwrap(), bytes(&[1.0, 3.0]));
    assert_eq!(disk.values(&average(Some(vec![1.0, 2.0, 1.0])), "w").unwrap(), bytes(&[1.5, 2.75]));
    assert_eq!(disk.values(&average(None), "step").unwrap(), bytes(&[9.0]));
    assert_eq!(average(None).files.len(), 3);
}

#[test]
fn optimizer_state_is_dropped_and_every_dtype_averages_with_itself_to_itself() {
    let disk = open_together(&["../exporting/pytorch-run-a", "../exporting/pytorch-run-b"]);
    let average = edit::average(&disk.opened.checkpoints, &AverageOptions::default()).unwrap();
    assert_eq!(names(&average), names(&edit::strip(disk.first())));

    let disk = open("pytorch-every-dtype");
    let average = edit::average(&[disk.first().clone(), disk.first().clone()], &AverageOptions::default()).unwrap();
    for row in view::compare(&disk.files(), disk.first(), &average).unwrap() {
        assert_eq!(row.max_abs_diff.unwrap_or(0.0), 0.0, "{row:?}");
    }
    assert_eq!(average.variables.iter().find(|it| it.name.ends_with("bf16")).unwrap().dtype, DType::Bf16);
}

/// tests/frameworks/make_average_fixture.py wrote the parts and NumPy's results.
#[test]
fn an_exported_average_has_the_bits_of_numpys() {
    let disk = open("../averages");
    let named = |name: &str| disk.opened.checkpoints.iter().find(|index| index.name == name).unwrap();
    let parts = ["part-a", "part-b", "part-c"].map(|name| named(name).clone());
    for (result, weights) in [("equal", None), ("weighted", Some(vec![0.2, 0.3, 1.5]))] {
        let average = edit::average(&parts, &AverageOptions { weights }).unwrap();
        let exported = Disk::open(disk.export(&average, Format::Safetensors, &Options::default()).unwrap());
        assert_eq!(names(exported.first()), names(named(result)));
        for wanted in &named(result).variables {
            let name = &wanted.name;
            assert_eq!(exported.first().get(name).unwrap().signature(), wanted.signature());
            assert_eq!(
                exported.values(exported.first(), name).unwrap(),
                disk.values(named(result), name).unwrap(),
                "{name}"
            );
        }
    }
}

#[test]
fn parts_that_differ_are_refused_by_name() {
    let refusal = |other: &[(&str, &[f32])], weights| {
        let disk = vectors(&[&[("w", &[1.0])], other]);
        edit::average(&disk.opened.checkpoints, &AverageOptions { weights }).unwrap_err()
    };
    assert!(refusal(&[("w", &[1.0]), ("extra", &[1.0])], None).message.starts_with("zz has what z lacks: extra."));
    assert!(refusal(&[("w", &[1.0, 2.0])], None).message.starts_with("w is f32 1 in z but f32 2 in zz."));
    for weights in [vec![1.0], vec![1.0, -1.0]] {
        assert_eq!(refusal(&[("w", &[1.0])], Some(weights)).code, "invalid-argument");
    }
}

#[test]
fn a_difference_is_exact_and_a_new_nan_is_the_largest_change() {
    let disk = vectors(&[&[("v", &[1.0, 1.0]), ("w", &[1.0, 5.0])], &[("v", &[1.0, f32::NAN]), ("w", &[3.0, 4.5])]]);
    let pair: [_; 2] = disk.opened.checkpoints.clone().try_into().unwrap();
    let difference = edit::difference(&pair, "w").unwrap();
    assert_eq!(disk.values(&difference, "w").unwrap(), [[2f64, -0.5].map(f64::to_le_bytes).concat()]);
    let rows = view::compare(&disk.files(), &pair[0], &pair[1]).unwrap();
    assert_eq!((rows[0].name.as_str(), rows[0].relative_diff), ("v", Some(f64::INFINITY)));
}

#[test]
fn names_are_lined_up_across_a_prefix() {
    let disk = open("pytorch-state-dict");
    let under = |to| edit::rename(disk.first(), &Rule::Prefix { from: "", to }).unwrap();
    for (a, b) in [("module.", ""), ("", "run/"), ("state_dict.net.", "ema.")] {
        let found = view::prefixes(&under(a), &under(b)).unwrap();
        assert_eq!((found.a.as_str(), found.b.as_str(), found.matches), (a, b, disk.first().variables.len()));
    }
    assert_eq!(view::prefixes(disk.first(), disk.first()), None);
}
