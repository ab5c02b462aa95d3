//! No way of packing a checkpoint makes its file be read once for each variable.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use weightroom_checkpoint::bytes::{FileId, Files, Host, Memory};
use weightroom_checkpoint::view;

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

#[test]
fn many_variables_under_one_checksum_are_read_without_reading_the_file_for_each() {
    let disk = open("mnist-keras-cnn");
    let (index, names) = (disk.first(), names(disk.first()));
    let archive = folder("mnist-keras-cnn").remove(0).1;
    let size = archive.len();
    let host = Arc::new(Metered(Memory(vec![archive]), AtomicUsize::new(0)));

    let mut found = vec![Vec::new(); names.len()];
    view::read_many(&Files::new(host.clone()), index, &names, &mut |position, _, chunk| {
        found[position].extend_from_slice(chunk);
        Ok(())
    })
    .unwrap();
    let one_by_one: Vec<_> = names.iter().map(|name| disk.values(index, name).unwrap().remove(0)).collect();
    assert_eq!(found, one_by_one);
    assert!(names.len() > 4 && host.1.load(Ordering::Relaxed) <= 3 * size);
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
    let host = Arc::new(Metered(Memory(vec![archive]), AtomicUsize::new(0)));

    let read_in = |order: Vec<&str>| {
        let mut found = vec![Vec::new(); order.len()];
        view::read_many(&Files::new(host.clone()), disk.first(), &order, &mut |position, _, chunk| {
            found[position].extend_from_slice(chunk);
            Ok(())
        })
        .unwrap();
        (found, host.1.swap(0, Ordering::Relaxed))
    };
    let (forwards, once) = read_in(labels.iter().map(String::as_str).collect());
    let (mut backwards, read) = read_in(labels.iter().rev().map(String::as_str).collect());
    backwards.reverse();
    assert_eq!(forwards[39][..4], 39f32.to_le_bytes());
    assert!(forwards == backwards);
    assert!(read < 4 * once, "{read} bytes against {once}");
}
