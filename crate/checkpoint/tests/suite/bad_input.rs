//! Accidents either just work, or get a message with the cause and the remedy.

use weightroom_checkpoint::export::Options;
use weightroom_checkpoint::{edit, view};

use crate::disk::{Disk, FORMATS, Folder};
use crate::fixtures::{ONE_OF_EACH, essential, file, floats, folder, further_cases, names, open};

const LFS: &str =
    "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a214614ab2935c943f9e0ff69d22e\nsize 12345\n";
const PAGE: &str = "\n<!DOCTYPE html>\n<html lang=\"en\"><title>Sign in</title></html>";

fn keeping(case: &str, keep: impl Fn(&str) -> bool) -> Folder {
    folder(case).into_iter().filter(|(path, _)| keep(path)).collect()
}

fn renamed(folder: Folder, rename: impl Fn(&str) -> String) -> Folder {
    folder.into_iter().map(|(path, bytes)| (rename(&path), bytes)).collect()
}

/// The files give this one problem, alone and beside a good checkpoint, which still opens.
#[track_caller]
fn assert_problem(files: Folder, code: &str, mentions: &str) {
    let good = floats("elsewhere/good.safetensors", &[("good", &[1], &[1.0])]);
    for disk in [Disk::open(files.clone()), Disk::open([files, good].concat())] {
        let [problem] = disk.problems()[..] else { panic!("not one problem: {:?}", disk.problems()) };
        assert!(problem.code == code && problem.message.contains(mentions), "{problem:?}");
    }
}

#[track_caller]
fn assert_opens_as(case: &str, files: Folder) {
    let (disk, original) = (Disk::open(files), open(case));
    assert!(disk.problems().is_empty() && disk.opened.checkpoints.len() == 1, "{case}: {:?}", disk.problems());
    assert_eq!(disk.first().variables.len(), original.first().variables.len(), "{case}");
    for (found, wanted) in disk.first().variables.iter().zip(&original.first().variables) {
        assert_eq!(disk.values(disk.first(), &found.name), original.values(original.first(), &wanted.name), "{case}");
    }
}

#[test]
fn half_of_a_pair_names_the_other_half() {
    let only = |case, ending: &str| keeping(case, |path| path.ends_with(ending));
    assert_problem(only("tf1-adam", ".index"), "missing-file", "my_nn_model.ckpt.data-00000-of-00001");
    assert_problem(only("tf1-adam", "00001"), "missing-file", "my_nn_model.ckpt.index");
    assert_problem(only("tf1-adam", ".meta"), "missing-file", "my_nn_model.ckpt.index");
    assert_problem(only("tf1-adam", "checkpoint"), "missing-file", "my_nn_model.ckpt.index");
    assert_problem(only("tf2-saved-model", "saved_model.pb"), "missing-file", "variables.index");
    assert_problem(only("tfjs-layers", ".json"), "missing-file", "model.weights.bin");
    assert_problem(only("tfjs-layers", ".bin"), "missing-file", "model.json");
    assert_problem(only("onnx-external-data", ".onnx"), "missing-file", "model.onnx.data");
    assert_problem(only("onnx-external-data", ".data"), "missing-file", "model.onnx");
    assert_problem(only("safetensors-sharded", ".json"), "missing-file", "model-00003-of-00003.safetensors");
}

#[test]
fn a_missing_shard_is_named_and_the_rest_still_reads() {
    for (case, shard) in [("tf1-multi-shard", "data-00002-of-00004"), ("safetensors-sharded", "00002-of-00003")] {
        let files = keeping(case, |path| !path.contains(shard));
        assert_problem(files.clone(), "missing-file", shard);
        let (disk, original) = (Disk::open(files), open(case));
        let read = |name: &&str| disk.values(disk.first(), name).ok().map(|values| (name.to_string(), values));
        let intact: Vec<_> = names(disk.first()).iter().filter_map(read).collect();
        assert!((1..original.first().variables.len()).contains(&intact.len()) && !disk.opened.waiting.is_empty());
        assert!(intact.into_iter().all(|(name, values)| original.values(original.first(), &name) == Ok(values)));
    }
}

#[test]
fn pointers_pages_and_empty_files_are_called_what_they_are() {
    for (content, code, mentions) in
        [(LFS, "lfs-pointer", "git lfs pull"), (PAGE, "web-page", "HTML"), ("", "empty", "empty")]
    {
        for name in ["model.safetensors", "pytorch_model.bin", "model.ckpt.index", "MODEL.H5"] {
            assert_problem(file(name, content), code, mentions);
        }
        assert_eq!(Disk::open(file("weights", content)).problems()[0].code, code);
        for case in ["tf1-softmax-mnist", "tfjs-layers", "onnx-external-data", "safetensors-sharded"] {
            for at in 0..essential(case).len() {
                let mut files = essential(case);
                files[at].1 = content.into();
                let disk = Disk::open(files);
                assert!(
                    matches!(disk.problems()[..], [only] if only.code == code),
                    "{case} {at}: {:?}",
                    disk.problems()
                );
            }
        }
    }
}

#[test]
fn any_cut_of_any_file_is_called_incomplete_and_what_lists_is_right() {
    let mut wrong = Vec::new();
    for case in ONE_OF_EACH {
        let (whole, original) = (essential(case), open(case));
        for (at, (path, bytes)) in whole.iter().enumerate() {
            let spread = (1..24).map(|step| bytes.len() * step / 24);
            // Padding at the very end is no loss.
            let end = bytes.trim_ascii_end().len() - if case == "gguf-quantised" { 32 } else { 1 };
            for length in [1, 3, 7, 8, 9, 20, 47].into_iter().chain(spread).chain([end]).filter(|&length| length <= end)
            {
                let mut files = whole.clone();
                files[at].1.truncate(length);
                let disk = Disk::open(files);
                if !disk.problems().iter().any(|problem| problem.message.contains("incomplete")) {
                    wrong.push(format!("{case} {path} at {length}: {:?}", disk.problems()));
                }
                for index in &disk.opened.checkpoints {
                    for variable in index.variables.iter().filter(|variable| variable.damage().is_none()) {
                        let name = &variable.name;
                        assert_eq!(
                            disk.values(index, name),
                            original.values(original.first(), name),
                            "{path} {length}"
                        );
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn a_cut_that_spares_the_index_lists_what_is_intact() {
    let cases = ["gguf-quantised", "keras3-archive", "keras2-full-h5", "npz-stored", "onnx-initializers", "tf1-adam"];
    for case in cases.into_iter().chain(["pytorch-training", "pytorch-legacy-training", "safetensors-every-dtype"]) {
        let mut files = essential(case);
        let length = files[0].1.len();
        files[0].1.truncate(length * if case.starts_with("pytorch-t") { 6 } else { 9 } / 10);
        let disk = Disk::open(files);
        let intact = names(disk.first()).into_iter().filter(|name| disk.values(disk.first(), name).is_ok()).count();
        assert!((1..open(case).first().variables.len()).contains(&intact), "{case}: {intact}");
        assert_eq!(disk.problems()[0].code, "incomplete", "{case}");
    }
}

#[test]
fn a_download_that_was_allocated_and_never_filled_is_incomplete() {
    assert_problem(file("model.safetensors", vec![0; 5000]), "incomplete", "zeros");
    assert_problem(file("Unconfirmed 1234.crdownload", "half a"), "incomplete", "not finished");
}

#[test]
fn order_case_and_extensions_do_not_matter() {
    for case in ONE_OF_EACH {
        assert_opens_as(case, folder(case).into_iter().rev().collect());
        assert_opens_as(case, renamed(folder(case), str::to_uppercase));
        if essential(case).len() == 1 {
            for name in ["model", "model.txt", "model.zip", "model.json", "model.npy", "model.index", "model.pt.part"] {
                assert_opens_as(case, renamed(essential(case), |_| name.into()));
            }
        }
    }
}

#[test]
fn a_number_that_a_browser_added_to_one_name_does_not_matter() {
    for case in ["tf1-softmax-mnist", "tf1-multi-shard", "tfjs-layers", "onnx-external-data", "safetensors-sharded"] {
        for (path, _) in essential(case) {
            for at in path.match_indices('.').map(|(at, _)| at).chain([path.len()]) {
                let numbered = format!("{} (1){}", &path[..at], &path[at..]);
                assert_opens_as(case, renamed(folder(case), |name| if name == path { &numbered } else { name }.into()));
            }
        }
    }
}

#[test]
fn two_downloads_of_one_name_pair_by_content() {
    let (a, b) = (essential("tf1-graph-v1"), essential("tf1-graph-v2"));
    let names = ["m.data-00000-of-00001", "m (1).index", "m (1).data-00000-of-00001", "m.index"];
    let disk =
        Disk::open(names.into_iter().zip([a, b].concat()).map(|(name, (_, bytes))| (name.into(), bytes)).collect());
    assert_eq!(disk.opened.checkpoints.len(), 2);
    assert!(disk.opened.checkpoints.iter().all(|index| view::verify(&disk.files(), index).is_empty()));
}

#[test]
fn stray_files_are_passed_over() {
    let strays = [
        file(".DS_Store", b"\0\0\0\x01Bud1\0\0\x10\0"),
        file("._model.ckpt.index", b"\0\x05\x16\x07\0\x02\0\0Mac OS X"),
        file(".gitkeep", ""),
        file("README.md", "[![badge](x)](y) A model."),
        file("report.html", PAGE),
        file("config.json", r#"{"weights": "imagenet"}"#),
        file("broken.json", r#"{"a": "#),
        file("history.pkl", b"\x80\x04}\x94."),
        file("events.out.tfevents.1700000000.host", b"\x18\0\0\0\0\0\0\0\xa3\x7fK\""),
    ];
    for case in ONE_OF_EACH {
        assert_opens_as(case, [folder(case), strays.concat()].concat());
    }
    assert_eq!(Disk::open(strays[..7].concat()).problems()[0].code, "not-a-checkpoint");
}

#[test]
fn a_flipped_bit_fails_every_whole_read_of_its_variable() {
    for case in ["tf1-softmax-mnist", "tf1-v1-single-file", "mnist-pytorch-cnn", "npz-stored", "mnist-keras-cnn"] {
        let (original, mut files) = (open(case), essential(case));
        let plain = original.first().variables.iter().filter(|variable| variable.dtype.is_float());
        let name = &plain.max_by_key(|variable| variable.count()).unwrap().name;
        let values = original.values(original.first(), name).unwrap().remove(0);
        let at = files[0].1.windows(values.len()).position(|window| window == values).unwrap();
        files[0].1[at + values.len() / 2] ^= 1;

        let disk = Disk::open(files);
        let (index, files) = (disk.first(), &disk.files());
        assert_eq!(disk.values(index, name).unwrap_err().code, "checksum", "{case}");
        assert_eq!(view::stats(files, index, name, false).unwrap_err().code, "checksum");
        assert_eq!(view::stats(files, index, name, true).unwrap().checksum, "bad");
        let problems = view::verify(files, index);
        assert!(problems.iter().any(|problem| problem.code == "checksum" && problem.variable.as_ref() == Some(name)));
        let one = edit::select(index, std::slice::from_ref(name)).unwrap();
        for format in FORMATS {
            assert_eq!(disk.export(&one, format, &Options::default()).unwrap_err().code, "checksum");
        }
    }
}

#[test]
fn a_cut_file_of_a_further_format_is_incomplete_or_has_lost_nothing() {
    let mut wrong = Vec::new();
    for case in further_cases() {
        let (whole, original) = (folder(&case), open(&case));
        let largest = (0..whole.len()).max_by_key(|&at| whole[at].1.len()).unwrap();
        for step in 1..12 {
            let mut files = whole.clone();
            files[largest].1.truncate(whole[largest].1.len() * step / 12);
            let disk = Disk::open(files);
            let is_whole = disk.opened.checkpoints.first().is_some_and(|index| {
                let same = |name: &&str| disk.values(index, name) == original.values(original.first(), name);
                names(original.first()).iter().all(same)
            });
            if !is_whole && !disk.problems().iter().any(|problem| problem.code == "incomplete") {
                wrong.push(format!("{case} at {step}/12: {:?}", disk.problems()));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn further_formats_are_known_by_their_content() {
    for case in further_cases().iter().filter(|case| folder(case).len() == 1 && open(case).problems().is_empty()) {
        for name in ["model", "model.bin", "model.json", "model.pt"] {
            assert_opens_as(case, renamed(folder(case), |_| name.into()));
        }
    }
}

#[test]
fn a_part_of_a_pytorch_folder_names_the_rest() {
    let only = |case, ending: &str| keeping(case, |path| path.ends_with(ending));
    assert_problem(only("pytorch-distributed", ".metadata"), "missing-file", "__0_0.distcp");
    assert_problem(only("pytorch-distributed", ".distcp"), "missing-file", ".metadata");
    assert_problem(only("pytorch-unzipped", "data.pkl"), "missing-file", "data/0");
    assert_problem(keeping("pytorch-unzipped", |path| !path.ends_with("data/3")), "missing-file", "data/3");
    assert_problem(keeping("pytorch-distributed-shards", |path| !path.contains("__1")), "missing-file", "__1_0.distcp");
}

#[test]
fn a_sound_file_that_is_not_read_is_called_what_it_is() {
    let padded = |start: &[u8]| [start, &[7; 100]].concat();
    for (name, bytes, mentions) in [
        ("model.joblib", padded(b"BZh91AY&SY"), "bzip2"),
        ("model.pt", padded(b"\xfd7zXZ\0"), "xz"),
        ("model.pte", padded(b"\x1c\0\0\0ET12"), "ExecuTorch"),
        ("model.mlmodel", padded(b"\x08\x04\x12\x7f"), "Core ML"),
        ("deploy.caffemodel", padded(b"\x0a\x05LeNet\xa2\x06"), "Caffe"),
        ("inference.pdiparams", vec![0; 100], "PaddlePaddle"),
        ("model.bin", padded(b"\x03f32\x03i32\x40burn_core::record::file::BinFileRecorder"), "bincode"),
        ("history.pkl", b"\x80\x04}\x94.".into(), "no stored tensors"),
    ] {
        let disk = Disk::open(file(name, bytes));
        let [problem] = disk.problems()[..] else { panic!("{name}: {:?}", disk.problems()) };
        assert!(problem.code == "not-a-checkpoint" && problem.message.contains(mentions), "{problem:?}");
        assert!(!problem.message.contains("damaged"), "{problem:?}");
    }
}
