//! Opens the input as a drop of files, and does everything with what it holds.

#![no_main]

#[path = "../../../crate/checkpoint/tests/suite/disk.rs"]
mod disk;

libfuzzer_sys::fuzz_target!(|input: &[u8]| disk::Disk::open(disk::folder_from_fuzz_input(input)).exercise());
