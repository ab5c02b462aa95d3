//! Opens the input as a drop of files, and does everything with what it holds.

#![no_main]

#[path = "../../../crate/checkpoint/tests/suite/disk.rs"]
mod disk;

use disk::{Disk, Folder};

/// This comes before each file's path, and a newline after it.
const SEPARATOR: &[u8] = b"\n--file--";

fn folder_from(mut input: &[u8]) -> Folder {
    let mut folder = Folder::new();
    while !input.is_empty() {
        let start = input.windows(SEPARATOR.len()).rposition(|window| window == SEPARATOR);
        let mut file = input[start.map_or(0, |start| start + SEPARATOR.len())..].splitn(2, |&byte| byte == b'\n');
        folder.push((String::from_utf8_lossy(file.next().unwrap()).into(), file.next().unwrap_or_default().into()));
        input = &input[..start.unwrap_or(0)];
    }
    folder
}

libfuzzer_sys::fuzz_target!(|input: &[u8]| Disk::open(folder_from(input)).exercise());
