//! No change to a file makes anything panic, and none that a checksum covers passes for the saved values.

use std::cell::Cell;

use proptest::prelude::*;
use proptest::sample::Index as Place;
use proptest::test_runner::TestRunner;
use weightroom_checkpoint::view;
use weightroom_values::checksum::{self, Kind};

use crate::disk::{Disk, Folder};
use crate::fixtures::{ONE_OF_EACH, essential, further_cases, names, open, seeded};

/// Where to write, and what.
fn changes() -> impl Strategy<Value = Vec<(Place, Place, Vec<u8>)>> {
    let bytes =
        prop_oneof![any::<u8>().prop_map(|byte| vec![byte]), Just(vec![0; 4]), Just(vec![0xff; 8]), Just(vec![b'9'])];
    prop::collection::vec((any::<Place>(), any::<Place>(), bytes), 1..4)
}

fn changed(mut files: Folder, changes: Vec<(Place, Place, Vec<u8>)>) -> Folder {
    for (file, at, bytes) in changes {
        let content = &mut file.get_mut(&mut files).1;
        let at = at.index(content.len());
        content[at..].iter_mut().zip(bytes).for_each(|(place, byte)| *place = byte);
    }
    files
}

#[test]
fn changed_bytes_and_cuts_never_panic() {
    for case in ONE_OF_EACH.into_iter().chain(["pytorch-whole-module"]) {
        let whole = essential(case);
        let outcome =
            TestRunner::new(seeded(32)).run(&(changes(), any::<Option<(Place, Place)>>()), |(changes, cut)| {
                let mut files = changed(whole.clone(), changes);
                if let Some((file, length)) = cut {
                    let content = &mut file.get_mut(&mut files).1;
                    content.truncate(length.index(content.len()));
                }
                Disk::open(files).exercise();
                Ok(())
            });
        outcome.unwrap_or_else(|failure| panic!("{case}: {failure}"));
    }
}

#[test]
fn a_changed_index_with_a_matching_checksum_never_panics() {
    for case in ["tf1-partitioned", "tf-every-dtype"] {
        let (data, index) = (essential(case).remove(0), essential(case).remove(1));
        let crc = |block: &[u8]| checksum::mask(checksum::of(Kind::Castagnoli, block)).to_le_bytes();
        let end = (1..index.1.len()).find(|&end| index.1[end..].starts_with(&crc(&index.1[..end]))).unwrap();
        let outcome = TestRunner::new(seeded(100)).run(&changes(), |changes| {
            let block = changed(vec![(String::new(), index.1[..end].into())], changes).remove(0).1;
            let resealed = [&block, &crc(&block)[..], &index.1[end + 4..]].concat();
            Disk::open(vec![data.clone(), (index.0.clone(), resealed)]).exercise();
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{case}: {failure}"));
    }
}

#[test]
fn where_there_are_checksums_a_read_is_right_or_fails() {
    for case in ["tf-every-dtype", "tf2-size-sharded", "tf1-v1-single-file", "pytorch-views", "npz-compressed"] {
        let (whole, original) = (essential(case), open(case));
        let outcome = TestRunner::new(seeded(64)).run(&changes(), |changes| {
            let disk = Disk::open(changed(whole.clone(), changes));
            for (index, name) in
                disk.opened.checkpoints.iter().flat_map(|index| names(index).into_iter().map(move |name| (index, name)))
            {
                if let (Ok(found), Ok(saved)) = (disk.values(index, name), original.values(original.first(), name)) {
                    prop_assert_eq!(found, saved, "{}", name);
                }
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{case}: {failure}"));
    }
}

/// A mutation test proves little if its files never get past the first check, or always do.
#[test]
fn changed_files_of_each_further_format_both_open_and_fail() {
    const ROUNDS: u32 = 40;
    // The Keras cases add no parser.
    for case in further_cases().into_iter().filter(|case| !case.starts_with("keras")) {
        let whole: Folder = essential(&case).into_iter().filter(|(_, bytes)| !bytes.is_empty()).collect();
        let opened = Cell::new(0);
        let noticed = Cell::new(0);
        let outcome = TestRunner::new(seeded(ROUNDS)).run(&changes(), |changes| {
            let disk = Disk::open(changed(whole.clone(), changes));
            disk.exercise();
            let checked = disk.opened.checkpoints.iter().flat_map(|index| view::verify(&disk.files(), index));
            let is_noticed = !disk.opened.unopened.is_empty() || checked.count() > 0;
            opened.set(opened.get() + u32::from(!disk.opened.checkpoints.is_empty()));
            noticed.set(noticed.get() + u32::from(is_noticed));
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{case}: {failure}"));
        println!("{case}: {} opened, {} noticed", opened.get(), noticed.get());
        // One checksum covers the whole of these.
        let is_sealed = case.ends_with("zlib") || case.ends_with("gzip");
        assert!((opened.get() >= 2 || is_sealed) && noticed.get() >= 2, "{case}");
    }
}
