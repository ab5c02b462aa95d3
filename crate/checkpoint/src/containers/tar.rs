//! Lists a tar without touching its members.

use weightroom_core::Result;

use super::archive::{Archive, Member};
use crate::bytes::{Data, Files};
use crate::errors::damaged;
use crate::{limits, text};

const BLOCK: u64 = 512;
const NAME: std::ops::Range<usize> = 0..100;
const SIZE: std::ops::Range<usize> = 124..136;
const CHECKSUM: std::ops::Range<usize> = 148..156;
const TYPE: usize = 156;
const MAGIC: std::ops::Range<usize> = 257..263;
const PREFIX: std::ops::Range<usize> = 345..500;

pub fn starts(head: &[u8]) -> bool {
    head.get(MAGIC).is_some_and(|magic| magic.starts_with(b"ustar"))
}

pub fn read(files: &Files, file: &Data) -> Result<Archive> {
    let mut archive = Archive::default();
    let mut offset = 0u64;
    // What a special member says of the one after it.
    let mut long_name = None;
    let mut long_size = None;
    for count in 0.. {
        limits::check(count, limits::VARIABLES, "the number of members in the tar")?;
        if offset.saturating_add(BLOCK) > file.size() {
            archive.truncated = true;
            break;
        }
        let header = files.bytes(file, offset, BLOCK)?;
        if header.iter().all(|&byte| byte == 0) {
            break;
        }
        let size = number(&header[SIZE]).filter(|_| is_intact(&header));
        let size = size.ok_or_else(|| damaged("a header in the tar is malformed"))?;
        let size = long_size.take().unwrap_or(size);
        limits::check(size, limits::ELEMENTS, "the size of a member")?;
        let data = file.part(offset + BLOCK, size.min(file.size() - offset - BLOCK));
        match header[TYPE] {
            b'L' => long_name = Some(terminated(&files.head(&data, limits::NAME_BYTES)?)),
            b'x' => {
                let records = text::lossy(&files.head(&data, 16 * limits::NAME_BYTES)?);
                long_name = pax_value(&records, "path").map(String::from);
                long_size = pax_value(&records, "size").and_then(|size| size.parse().ok());
            }
            b'0' | b'7' | 0 => {
                let name = long_name.take().unwrap_or_else(|| short_name(&header));
                archive.members.push(Member { name: name.trim_start_matches("./").into(), data });
            }
            _ => long_name = None,
        }
        offset += BLOCK + size.next_multiple_of(BLOCK);
    }
    Ok(archive)
}

/// The checksum adds up the header's bytes, with spaces in its own place.
fn is_intact(header: &[u8]) -> bool {
    let bytes = header.iter().enumerate().map(|(at, &byte)| if CHECKSUM.contains(&at) { b' ' } else { byte });
    cfg!(fuzzing) || number(&header[CHECKSUM]) == Some(bytes.map(u64::from).sum())
}

/// Octal, or big-endian binary after a marker.
fn number(field: &[u8]) -> Option<u64> {
    match field {
        [0x80, binary @ ..] => binary.last_chunk().copied().map(u64::from_be_bytes),
        _ => u64::from_str_radix(terminated(field).trim(), 8).ok(),
    }
}

fn terminated(field: &[u8]) -> String {
    text::lossy(field.split(|&byte| byte == 0).next().unwrap_or_default())
}

fn short_name(header: &[u8]) -> String {
    // GNU's variant has another magic, and keeps times where the prefix would be.
    let prefix = if header[MAGIC] == *b"ustar\0" { terminated(&header[PREFIX]) } else { String::new() };
    let name = terminated(&header[NAME]);
    if prefix.is_empty() { name } else { format!("{prefix}/{name}") }
}

/// Each record is `length key=value` and a newline.
fn pax_value<'a>(records: &'a str, key: &str) -> Option<&'a str> {
    records.lines().find_map(|record| record.split_once(' ')?.1.strip_prefix(key)?.strip_prefix('='))
}
