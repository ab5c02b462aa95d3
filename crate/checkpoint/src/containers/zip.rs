//! Lists a zip without touching its members, and salvages the list when the end of the file is lost.

use weightroom_core::Result;
use weightroom_values::checksum::Kind;

use super::archive::{Archive, Member};
use crate::bytes::{CHUNK, Cursor, Data, Files, little_endian};
use crate::errors::{damaged, unsupported};
use crate::limits;

pub const LOCAL: &[u8] = b"PK\x03\x04";
pub const CENTRAL: &[u8] = b"PK\x01\x02";
pub const DESCRIPTOR: &[u8] = b"PK\x07\x08";
pub const END: &[u8] = b"PK\x05\x06";
pub const END_64: &[u8] = b"PK\x06\x06";
pub const LOCATOR_64: &[u8] = b"PK\x06\x07";
/// In a 32-bit field: the value is in the zip64 extra field.
pub const SEE_ZIP64: u64 = 0xffff_ffff;
/// The flag that says the sizes follow the data.
pub const DEFERRED: u64 = 8;

/// The fields that local and central headers share.
struct Header {
    flags: u64,
    method: u64,
    crc: u32,
    stored: u64,
    size: u64,
    offset: u64,
    name: String,
}

pub fn data_offset(files: &Files, archive: &Data, header: u64) -> Result<u64> {
    let local = files.bytes(archive, header, 30)?;
    if !local.starts_with(LOCAL) {
        return Err(damaged("a member of the zip is not where its directory says"));
    }
    Ok(header + 30 + little_endian(&local[26..28]) + little_endian(&local[28..]))
}

pub fn read(files: &Files, archive: &Data) -> Result<Archive> {
    let Some((count, offset)) = directory(files, archive)? else { return salvage(files, archive) };
    limits::check(count, limits::VARIABLES + 100, "the number of members in the zip")?;
    let (mut cursor, mut members, mut total) = (Cursor::new(files, archive), Vec::new(), 0u64);
    cursor.seek(offset).map_err(|_| damaged("the zip's directory lies outside the file"))?;
    for _ in 0..count {
        if cursor.take(4)? != CENTRAL {
            return Err(damaged("the zip's directory is malformed"));
        }
        cursor.skip(2)?;
        let header = header(&mut cursor, true)?;
        total = total.saturating_add(header.stored);
        if header.offset.saturating_add(header.stored) > offset || total > offset {
            return Err(damaged("the members of the zip overlap or lie outside it"));
        }
        let stored = Data::Member { archive: Box::new(archive.clone()), header: header.offset, size: header.stored };
        members.push(member(header, stored)?);
    }
    Ok(finished(members, false))
}

/// PyTorch can be told not to compute checksums, and then writes zeros in their place.
fn finished(members: Vec<Member>, truncated: bool) -> Archive {
    let mut archive = Archive { members, truncated, lacks_checksums: false };
    let checksums = archive.members.iter().filter_map(|member| match &member.data {
        Data::Checked { of, crc, .. } if of.size() > 0 => Some(*crc),
        _ => None,
    });
    if checksums.max() == Some(0) {
        archive.lacks_checksums = true;
        for member in &mut archive.members {
            if let Data::Checked { of, .. } = &member.data {
                member.data = (**of).clone();
            }
        }
    }
    archive
}

/// The number of members and where their directory starts.
fn directory(files: &Files, archive: &Data) -> Result<Option<(u64, u64)>> {
    let tail = files.tail(archive, 65_536 + 42)?;
    // A zip stored inside a truncated one has an end record too, but something follows its comment.
    let is_end = |at: usize| {
        let comment_end = at + 22 + little_endian(&tail[at + 20..at + 22]) as usize;
        tail[at..].starts_with(END) && tail.get(comment_end..).is_some_and(|rest| !rest.starts_with(b"PK"))
    };
    let Some(at) = (0..tail.len().saturating_sub(21)).rfind(|&at| is_end(at)) else { return Ok(None) };
    if at >= 20 && tail[at - 20..].starts_with(LOCATOR_64) {
        let record = files.bytes(archive, little_endian(&tail[at - 12..at - 4]), 56).unwrap_or_default();
        if !record.starts_with(END_64) {
            return Err(damaged("the zip's directory is malformed"));
        }
        return Ok(Some((little_endian(&record[32..40]), little_endian(&record[48..]))));
    }
    Ok(Some((little_endian(&tail[at + 10..at + 12]), little_endian(&tail[at + 16..at + 20]))))
}

/// From the "version needed" field on.
fn header(cursor: &mut Cursor, central: bool) -> Result<Header> {
    let fixed = cursor.take(if central { 40 } else { 26 })?.to_vec();
    let field = |at: usize, width: usize| fixed.get(at..at + width).map_or(0, little_endian);
    let mut header = Header {
        flags: field(2, 2),
        method: field(4, 2),
        crc: field(10, 4) as u32,
        stored: field(14, 4),
        size: field(18, 4),
        offset: field(36, 4),
        name: cursor.text(field(22, 2))?,
    };
    let mut extra = cursor.take(field(24, 2))?;
    while let Some((head, rest)) = extra.split_at_checked(4) {
        let (body, rest) = rest.split_at((little_endian(&head[2..]) as usize).min(rest.len()));
        if little_endian(&head[..2]) == 1 {
            let wide = [&mut header.size, &mut header.stored, &mut header.offset];
            let wide = wide.into_iter().filter(|value| **value == SEE_ZIP64);
            wide.zip(body.chunks_exact(8)).for_each(|(value, bytes)| *value = little_endian(bytes));
        }
        extra = rest;
    }
    cursor.skip(field(26, 2))?;
    Ok(header)
}

fn member(header: Header, stored: Data) -> Result<Member> {
    let data = match header.method {
        _ if header.flags & 1 != 0 => return Err(unsupported("the zip is encrypted")),
        0 => stored,
        8 => {
            let most = stored.size().saturating_mul(limits::EXPANSION);
            limits::check(header.size, most, "the decompressed size of a member, for its stored size,")?;
            Data::Inflated { of: Box::new(stored), size: header.size }
        }
        other => return Err(unsupported(format!("the zip uses compression method {other}, not deflate"))),
    };
    Ok(Member { name: header.name, data: data.checked(Kind::Zip, header.crc) })
}

fn salvage(files: &Files, archive: &Data) -> Result<Archive> {
    let (mut cursor, mut members) = (Cursor::new(files, archive), Vec::new());
    while cursor.take(4).is_ok_and(|signature| signature == LOCAL) {
        let Ok(mut header) = header(&mut cursor, false) else { break };
        let start = cursor.position();
        let mut next = start.saturating_add(header.stored);
        if header.flags & DEFERRED != 0 {
            next = find_descriptor(files, archive, start, &mut header)?.unwrap_or(u64::MAX);
        }
        // A writer that was stopped leaves zeros where it meant to put the sizes.
        let unwritten = next == start && files.bytes(archive, next, 2).is_ok_and(|bytes| bytes != b"PK");
        if unwritten || cursor.seek(next).is_err() {
            if header.method == 0 {
                members.push(Member { name: header.name, data: archive.after(start) });
            }
            break;
        }
        let stored = archive.part(start, header.stored);
        members.push(member(header, stored)?);
        limits::check(members.len() as u64, limits::VARIABLES + 100, "the number of members in the zip")?;
    }
    Ok(finished(members, true))
}

/// Looks for the record that ends a member, fills in `header` from it, and returns where the next member starts.
fn find_descriptor(files: &Files, archive: &Data, start: u64, header: &mut Header) -> Result<Option<u64>> {
    let (mut from, mut step) = (start, 1024);
    while from < archive.size() {
        let mut window = files.bytes(archive, from, (step + 26).min(archive.size() - from))?;
        let searched = window.len().min(step as usize);
        window.resize(searched + 26, 0);
        for at in (0..searched).filter(|&at| window[at] == b'P' && window[at..].starts_with(DESCRIPTOR)) {
            let (record, distance) = (&window[at..], from + at as u64 - start);
            let width = if record[16..].starts_with(b"PK") || !record[24..].starts_with(b"PK") { 4 } else { 8 };
            if little_endian(&record[8..8 + width]) == distance {
                header.crc = little_endian(&record[4..8]) as u32;
                (header.stored, header.size) = (distance, little_endian(&record[8 + width..8 + 2 * width]));
                return Ok(Some(start + distance + 8 + 2 * width as u64));
            }
        }
        (from, step) = (from + step, (step * 4).min(CHUNK));
    }
    Ok(None)
}
