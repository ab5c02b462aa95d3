//! Whatever a file holds that no variable uses is reported, when it opens and by a check.

use weightroom_checkpoint::view;

use crate::archives::zip;
use crate::disk::{Disk, Folder};
use crate::fixtures::{essential, file, floats, folder};

#[track_caller]
fn assert_unlisted(files: Folder, mentions: &str) {
    let disk = Disk::open(files);
    let [problem] = disk.problems()[..] else { panic!("not one problem: {:?}", disk.problems()) };
    assert!(problem.code == "unlisted" && problem.message.contains(mentions), "{problem:?}");
    assert!(view::verify(&disk.files(), disk.first()).contains(problem));
}

#[test]
fn storages_and_members_of_a_pytorch_file() {
    assert_unlisted(folder("pytorch-unusual-children"), "28 B that no variable uses: cache");
    for (name, mentions) in [("best/data/99", "storage 99"), ("best/extra/labels.txt", "extra/labels.txt")] {
        let members = [folder("pytorch-unzipped"), file(name, [1; 40])].concat();
        assert_unlisted(file("best.pt", zip(&members)), mentions);
    }
}

#[test]
fn what_follows_the_last_tensor() {
    let cases = ["npy-plain", "pickle-protocol-4", "flax-train-state", "burn-mpk", "burn-bpk", "gguf-quantised"];
    for case in cases.into_iter().chain(["pytorch-legacy-views", "tf1-softmax-mnist"]) {
        let mut files = essential(case);
        files[0].1.extend([1; 5000]);
        assert_unlisted(files, " kB that no variable uses");
    }
}

#[test]
fn files_appended_to_a_tensorflow_lite_model() {
    let mut files = folder("tflite-f16");
    let mut writer = std::io::Cursor::new(&mut files[0].1);
    writer.set_position(writer.get_ref().len() as u64);
    let mut appended = ::zip::ZipWriter::new(writer);
    appended.start_file("labels.txt", ::zip::write::SimpleFileOptions::default()).unwrap();
    std::io::Write::write_all(&mut appended, b"cat\ndog\n").unwrap();
    appended.finish().unwrap();
    assert_unlisted(files, "labels.txt");
}

#[test]
fn members_of_an_archive_that_did_not_open() {
    let weights = floats("model.safetensors", &[("w", &[1], &[1.0])]);
    let members = [weights, file("README.md", "Words. ".repeat(1000)), file("head.dat", [0, 9].repeat(3000))];
    assert_unlisted(file("release.zip", zip(&members.concat())), "6 kB that no variable uses: head.dat.");
}

#[test]
fn a_pickle_of_nothing_but_bytes_is_not_said_to_hold_nothing() {
    let pickle = [&b"\x80\x03B"[..], &2000u32.to_le_bytes(), &[0; 2000], b"."].concat();
    let disk = Disk::open(file("booster.pkl", pickle));
    assert!(disk.problems()[0].message.contains("holds 2 kB (bytes in its pickle)"), "{:?}", disk.problems());
}

#[test]
fn a_note_inside_an_npz() {
    let members = [folder("npy-plain"), file("notes.txt", "Trained on Tuesday.")].concat();
    assert_unlisted(file("model.npz", zip(&members)), "notes.txt");
}
