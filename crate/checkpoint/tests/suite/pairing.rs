//! Files that come in several drops: the wrong half of a pair, its replacement, and a renamed file.

use crate::disk::{Disk, Folder};
use crate::fixtures::{essential, file, folder, names, open};

const DATA: &str = "m.data-00000-of-00001";

/// A bundle's data file and index, under the names that every run would give them.
fn halves(case: &str) -> [Folder; 2] {
    let mut files = essential(case);
    [file(DATA, files.remove(0).1), file("m.index", files.remove(0).1)]
}

fn codes(disk: &Disk) -> Vec<&str> {
    disk.problems().iter().map(|problem| problem.code.as_str()).collect()
}

#[track_caller]
fn assert_settled(files: Folder, case: &str) {
    let (disk, original) = (Disk::open(files), open(case));
    assert!(disk.problems().is_empty() && disk.opened.waiting.is_empty(), "{:?}", disk.problems());
    assert_eq!(disk.opened.checkpoints.len(), 1);
    assert_eq!(names(disk.first()), names(original.first()));
    for name in names(disk.first()) {
        assert_eq!(disk.values(disk.first(), name), original.values(original.first(), name));
    }
}

#[test]
fn what_is_missing_is_named_for_a_caller_that_can_fetch_it() {
    let missing = |files: Folder| Disk::open(files).opened.missing.into_iter().map(|it| it.name).collect::<Vec<_>>();
    let [data, index] = halves("tf1-adam");
    assert_eq!(missing(index.clone()), [DATA]);
    assert_eq!(missing(data.clone()), ["m.index"]);
    assert!(missing([data, index].concat()).is_empty());
    let (index, shards): (Folder, Folder) =
        folder("safetensors-sharded").into_iter().partition(|(path, _)| path.ends_with(".json"));
    assert_eq!(missing(index), shards.into_iter().map(|(path, _)| path).collect::<Vec<_>>());
}

#[test]
fn halves_of_different_models_do_not_open_and_the_right_half_settles_it() {
    for (case, other) in [("tf1-adam", "tf2-keras2-adam"), ("tf2-keras2-adam", "tf1-adam")] {
        let ([data, index], [other_data, other_index]) = (halves(case), halves(other));
        let disk = Disk::open([&index[..], &other_data].concat());
        assert_eq!((codes(&disk), disk.opened.checkpoints.len()), (vec!["wrong-pair"], 0));
        assert!(disk.problems()[0].message.starts_with(&format!("m.index and {DATA} were not saved together")));
        assert_eq!(disk.opened.waiting.len(), 2);

        assert_settled([&index[..], &other_data, &data].concat(), case);
        assert_settled([&other_index[..], &data, &index].concat(), case);
    }
}

#[test]
fn a_data_file_too_short_to_judge_may_be_cut_or_wrong() {
    let ([data, index], [_, other_index]) = (halves("tf1-adam"), halves("tf1-softmax-mnist"));
    let short = file(DATA, &data[0].1[..3]);
    let disk = Disk::open([&other_index[..], &short].concat());
    assert!(codes(&disk) == ["incomplete"] && disk.problems()[0].message.contains("different checkpoints"));
    assert_eq!(disk.opened.waiting.len(), 2);
    assert_settled([other_index, short, data, index].concat(), "tf1-adam");
}

#[test]
fn the_data_of_another_step_is_noticed_although_its_size_fits() {
    let files = folder("tf1-estimator-folder");
    let of_steps = |ending: &str| files.iter().filter(|(path, _)| path.ends_with(ending)).collect::<Vec<_>>();
    let (indexes, data) = (of_steps(".index"), of_steps("of-00001"));
    assert_eq!(data[0].1.len(), data[1].1.len());
    let mixed = [file("m.index", indexes[0].1.clone()), file(DATA, data[1].1.clone())].concat();
    assert_eq!(codes(&Disk::open(mixed.clone())), ["wrong-pair"]);

    let disk = Disk::open([mixed, file(DATA, data[0].1.clone())].concat());
    assert_eq!((codes(&disk), disk.opened.checkpoints.len()), (vec![], 1));
}

#[test]
fn a_loose_file_that_comes_again_in_its_folder_is_not_missing_anything() {
    for case in ["tf1-adam", "safetensors-sharded", "tfjs-layers", "onnx-external-data"] {
        let inside: Folder = folder(case).into_iter().map(|(path, bytes)| (format!("run/{path}"), bytes)).collect();
        for (path, bytes) in essential(case) {
            assert_settled([file(path.rsplit('/').next().unwrap(), bytes), inside.clone()].concat(), case);
        }
    }
}

#[test]
fn a_renamed_tensorflow_js_file_is_taken_with_a_notice_if_only_it_fits() {
    let rename = |(path, bytes): (String, Vec<u8>)| (path.replace("model.weights", "download"), bytes);
    let files: Folder = folder("tfjs-layers").into_iter().map(rename).collect();
    let disk = Disk::open(files.clone());
    assert_eq!(codes(&disk), ["renamed-file"]);
    assert!(disk.problems()[0].message.contains("download.bin is used"));
    assert!(disk.first().variables.iter().all(|variable| variable.damage().is_none()));

    let weights = files.iter().find(|(path, _)| path.ends_with(".bin")).unwrap().1.clone();
    assert_eq!(codes(&Disk::open([files.clone(), file("other.bin", weights.clone())].concat())), ["missing-file"]);
    assert_settled([files, file("model.weights.bin", weights)].concat(), "tfjs-layers");
}
