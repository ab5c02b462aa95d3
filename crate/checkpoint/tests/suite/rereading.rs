//! No way of packing a checkpoint makes its file be read once for each variable.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use weightroom_checkpoint::bytes::{FileId, Files, Host, Memory};
use weightroom_checkpoint::{Index, view};

use crate::archives::gzip;
use crate::disk::Disk;
use crate::fixtures::{file, floats, folder, names, open};

/// Counts the bytes that are read from it.
struct Metered(Memory, AtomicUsize);

impl Host for Metered {
    fn size(&self, file: FileId) -> u64 {
        self.0.size(file)
    }

    fn read(&self, file: FileId, offset: u64, out: &mut [u8]) -> weightroom_core::Result<()> {
        self.1.fetch_add(out.len(), Ordering::Relaxed);
        self.0.read(file, offset, out)
    }
}

/// The bytes of each variable, and how many bytes of the archive were read to get them.
fn read_metered(archive: &[u8], index: &Index, names: &[&str]) -> (Vec<Vec<u8>>, usize) {
    let host = Arc::new(Metered(Memory(vec![archive.to_vec()]), AtomicUsize::new(0)));
    let mut found = vec![Vec::new(); names.len()];
    view::read_many(&Files::new(host.clone()), index, names, &mut |position, _, chunk| {
        found[position].extend_from_slice(chunk);
        Ok(())
    })
    .unwrap();
    (found, host.1.load(Ordering::Relaxed))
}

#[test]
fn many_variables_under_one_checksum_are_read_without_reading_the_file_for_each() {
    let disk = open("mnist-keras-cnn");
    let (index, names) = (disk.first(), names(disk.first()));
    let archive = folder("mnist-keras-cnn").remove(0).1;

    let (found, read) = read_metered(&archive, index, &names);
    let one_by_one: Vec<_> = names.iter().map(|name| disk.values(index, name).unwrap().remove(0)).collect();
    assert_eq!(found, one_by_one);
    assert!(names.len() > 4 && read <= 3 * archive.len());
}

#[test]
fn a_long_compressed_stream_is_read_backwards_from_marks() {
    const LENGTH: usize = 150_000;
    let labels: Vec<String> = (0..40).map(|number| format!("v{number:02}")).collect();
    let values: Vec<Vec<f32>> =
        (0..40).map(|number| (0..LENGTH).map(|at| (number + at / 99) as f32).collect()).collect();
    let tensors: Vec<(&str, &[u64], &[f32])> =
        labels.iter().zip(&values).map(|(label, values)| (&label[..], &[LENGTH as u64][..], &values[..])).collect();
    let archive = gzip(&floats("long.safetensors", &tensors)[0].1);
    let disk = Disk::open(file("long.safetensors.gz", archive.clone()));

    let read_in = |order: Vec<&str>| read_metered(&archive, disk.first(), &order);
    let (forwards, once) = read_in(labels.iter().map(String::as_str).collect());
    let (mut backwards, read) = read_in(labels.iter().rev().map(String::as_str).collect());
    backwards.reverse();
    assert_eq!(forwards[39][..4], 39f32.to_le_bytes());
    assert!(forwards == backwards);
    assert!(read < 4 * once, "{read} bytes against {once}");
}
