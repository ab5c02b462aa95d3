//! The records of an uncompressed zip that is written in one pass.

use weightroom_values::checksum::{Hasher, Kind};

use super::writer::record;
use crate::containers::zip::{CENTRAL, DEFERRED, DESCRIPTOR, END, END_64, LOCAL, LOCATOR_64, SEE_ZIP64};

const UTF8_NAMES: u64 = 0x800;
const VERSION: u64 = 45;
/// 1 January 1980, so that equal content gives equal files.
const DATE: u64 = 0x21;
/// Members start on this boundary, which lets PyTorch map them.
const ALIGNMENT: u64 = 64;

struct Member {
    name: String,
    header: u64,
    start: u64,
    wide: bool,
    hasher: Hasher,
}

#[derive(Default)]
pub struct Zip {
    current: Option<Member>,
    directory: Vec<u8>,
    count: u64,
}

/// Whether a member of this name would be unzipped above or outside the folder, on any system.
pub fn leaves_its_folder(name: &str) -> bool {
    let has_drive = matches!(name.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    has_drive || name.starts_with(['/', '\\']) || name.split(['/', '\\']).any(|part| part == "..")
}

/// The fields that local and central headers share.
fn common(crc: u64, size: u64, name: &str, extra: usize) -> Vec<u8> {
    let (name, extra) = (name.len() as u64, extra as u64);
    record(
        b"",
        &[
            (VERSION, 2),
            (DEFERRED | UTF8_NAMES, 2),
            (0, 4),
            (DATE, 2),
            (crc, 4),
            (size, 4),
            (size, 4),
            (name, 2),
            (extra, 2),
        ],
    )
}

impl Zip {
    pub fn hash(&mut self, bytes: &[u8]) {
        self.current.iter_mut().for_each(|member| member.hasher.update(bytes));
    }

    /// What goes between the last member's bytes, which end at `position`, and the next one's.
    pub fn next_member(&mut self, name: &str, most: u64, position: u64) -> Vec<u8> {
        let descriptor = self.end_member(position);
        let (header, wide) = (position + descriptor.len() as u64, most >= SEE_ZIP64);
        let mut extra = if wide { record(b"", &[(1, 2), (16, 2), (0, 8), (0, 8)]) } else { Vec::new() };
        let unpadded = header + (34 + name.len() + extra.len()) as u64;
        let start = unpadded.next_multiple_of(ALIGNMENT);
        extra.extend(record(b"FB", &[(start - unpadded, 2)]));
        extra.resize(extra.len() + (start - unpadded) as usize, 0);
        self.current = Some(Member { name: name.into(), header, start, wide, hasher: Hasher::new(Kind::Zip) });
        [&descriptor, LOCAL, &common(0, if wide { SEE_ZIP64 } else { 0 }, name, extra.len()), name.as_bytes(), &extra]
            .concat()
    }

    fn end_member(&mut self, position: u64) -> Vec<u8> {
        let Some(Member { name, header, start, wide, hasher }) = self.current.take() else { return Vec::new() };
        let (crc, size) = (u64::from(hasher.value()), position - start);
        let large: Vec<_> =
            [size, size, header].into_iter().filter(|&value| value >= SEE_ZIP64).map(|value| (value, 8)).collect();
        let extra = if large.is_empty() {
            Vec::new()
        } else {
            record(&record(b"", &[(1, 2), (8 * large.len() as u64, 2)]), &large)
        };
        self.directory.extend(record(CENTRAL, &[(VERSION, 2)]));
        self.directory.extend(common(crc, size.min(SEE_ZIP64), &name, extra.len()));
        self.directory.extend(record(b"", &[(0, 6), (0, 4), (header.min(SEE_ZIP64), 4)]));
        self.directory.extend([name.as_bytes(), &extra].concat());
        self.count += 1;
        let width = if wide { 8 } else { 4 };
        record(DESCRIPTOR, &[(crc, 4), (size, width), (size, width)])
    }

    pub fn finish(mut self, position: u64) -> Vec<u8> {
        let mut bytes = self.end_member(position);
        let (start, size, count) = (position + bytes.len() as u64, self.directory.len() as u64, self.count);
        bytes.extend(self.directory);
        if count >= 0xffff || start.max(size) >= SEE_ZIP64 {
            bytes.extend(record(
                END_64,
                &[(44, 8), (VERSION, 2), (VERSION, 2), (0, 8), (count, 8), (count, 8), (size, 8), (start, 8)],
            ));
            bytes.extend(record(LOCATOR_64, &[(0, 4), (start + size, 8), (1, 4)]));
        }
        let count = count.min(0xffff);
        bytes.extend(record(
            END,
            &[(0, 4), (count, 2), (count, 2), (size.min(SEE_ZIP64), 4), (start.min(SEE_ZIP64), 4), (0, 2)],
        ));
        bytes
    }
}
