//! TensorFlow's sorted key-value table, which is LevelDB's.

use std::ops::ControlFlow;

use weightroom_core::Result;
use weightroom_values::checksum::{self, Kind};

use crate::bytes::{Cursor, Data, Encoding, Files, little_endian, put_varint};
use crate::errors::{damaged, incomplete};
use crate::limits;

pub const MAGIC: [u8; 8] = 0xdb47_7524_8b80_fb57_u64.to_le_bytes();
const FOOTER: u64 = 48;
/// A compression type and a CRC follow each block.
const TRAILER: u64 = 5;
const BLOCK_BYTES: usize = 256 << 10;
const RESTART_INTERVAL: usize = 16;

/// Takes a key, a cursor at its value, and where the value ends.
pub type Visit<'a, T = ()> = dyn FnMut(&[u8], &mut Cursor, u64) -> Result<T> + 'a;

/// With `verify`, each block's checksum is checked first. Without, values are left unread and carry that checksum.
pub fn entries(files: &Files, table: &Data, verify: bool, visit: &mut Visit) -> Result<()> {
    entries_while(files, table, verify, &mut |key, cursor, end| visit(key, cursor, end).map(ControlFlow::Continue))
}

/// Like [`entries`], until the visitor has seen enough.
pub fn entries_while(files: &Files, table: &Data, verify: bool, visit: &mut Visit<ControlFlow<()>>) -> Result<()> {
    if table.size() < FOOTER || files.tail(table, 8)? != MAGIC {
        return Err(incomplete("its last part, which says where everything is, is missing"));
    }
    let mut footer = Cursor::new(files, table);
    footer.seek(table.size() - FOOTER)?;
    let [_, _, offset, size] = [footer.varint()?, footer.varint()?, footer.varint()?, footer.varint()?];
    let (mut next, mut key_bytes) = (0, 0);
    let index = Data::Inline(files.header(&block(files, table, offset, size)?)?);
    block_entries(files, &index, &mut |_, cursor, _| {
        let (offset, size) = (cursor.varint()?, cursor.varint()?);
        if offset < next {
            return Err(damaged("the blocks of its table overlap"));
        }
        let mut data = block(files, table, offset, size)?;
        next = offset + size + TRAILER;
        if verify {
            let bytes = files.header(&data)?;
            if files.intact(&data, TRAILER)? == Some(false) {
                return Err(damaged("a block of its table fails its checksum"));
            }
            data = Data::Inline(bytes);
        }
        block_entries(files, &data, &mut |key, cursor, end| {
            key_bytes += key.len() as u64;
            limits::check(key_bytes, limits::TEXT_BYTES, "the total length of its names")?;
            visit(key, cursor, end)
        })
    })
    .map(drop)
}

fn block(files: &Files, table: &Data, offset: u64, size: u64) -> Result<Data> {
    if offset.saturating_add(size).saturating_add(TRAILER) > table.size() {
        return Err(damaged("a block of its table lies outside the file"));
    }
    let trailer = files.bytes(table, offset + size, TRAILER)?;
    let crc = checksum::unmask(little_endian(&trailer[1..]) as u32);
    let stored = table.part(offset, size + 1).checked(Kind::Castagnoli, crc).part(0, size);
    match trailer[0] {
        0 => Ok(stored),
        1 => {
            let size = Cursor::new(files, &stored).varint()?;
            limits::check(size, stored.size().saturating_mul(32), "the size of a Snappy block, for its stored size,")?;
            Ok(Data::Decoded { of: Box::new(stored), encoding: Encoding::Snappy, size })
        }
        other => Err(damaged(format!("a block of its table has the unknown compression {other}"))),
    }
}

fn block_entries(files: &Files, block: &Data, visit: &mut Visit<ControlFlow<()>>) -> Result<ControlFlow<()>> {
    let malformed = || damaged("a block of its table is malformed");
    let restarts = little_endian(&files.tail(block, 4)?);
    let end = block.size().checked_sub(4 * restarts + 4).ok_or_else(malformed)?;
    let (mut cursor, mut key) = (Cursor::new(files, block), Vec::new());
    while cursor.position() < end {
        let [shared, fresh, length] = [cursor.varint()?, cursor.varint()?, cursor.varint()?];
        let value_end = cursor.position().saturating_add(fresh).saturating_add(length);
        if shared > key.len() as u64 || value_end > end {
            return Err(malformed());
        }
        key.truncate(shared as usize);
        key.extend(cursor.take(fresh)?);
        if visit(&key, &mut cursor, value_end)?.is_break() {
            return Ok(ControlFlow::Break(()));
        }
        cursor.seek(value_end)?;
    }
    Ok(ControlFlow::Continue(()))
}

#[derive(Default)]
struct Block {
    bytes: Vec<u8>,
    restarts: Vec<u32>,
    count: usize,
}

impl Block {
    fn add(&mut self, key: &[u8], value: &[u8]) {
        if self.count.is_multiple_of(RESTART_INTERVAL) {
            self.restarts.push(self.bytes.len() as u32);
        }
        self.count += 1;
        [0, key.len(), value.len()].into_iter().for_each(|length| put_varint(&mut self.bytes, length as u64));
        self.bytes.extend([key, value].concat());
    }

    /// Appends the block to `table` and returns its handle.
    fn finish(mut self, table: &mut Vec<u8>) -> Vec<u8> {
        self.restarts.resize(self.restarts.len().max(1), 0);
        self.restarts.push(self.restarts.len() as u32);
        self.bytes.extend(self.restarts.iter().flat_map(|restart| restart.to_le_bytes()));
        let mut handle = Vec::new();
        put_varint(&mut handle, table.len() as u64);
        put_varint(&mut handle, self.bytes.len() as u64);
        self.bytes.push(0);
        table.extend(&self.bytes);
        table.extend(checksum::mask(checksum::of(Kind::Castagnoli, &self.bytes)).to_le_bytes());
        handle
    }
}

/// `entries` are in the byte order of their keys.
pub fn write(entries: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let (mut table, mut block, mut index) = (Vec::new(), Block::default(), Block::default());
    for (position, (key, value)) in entries.iter().enumerate() {
        block.add(key.as_bytes(), value);
        if block.bytes.len() >= BLOCK_BYTES || position + 1 == entries.len() {
            index.add(key.as_bytes(), &std::mem::take(&mut block).finish(&mut table));
        }
    }
    let mut footer = [Block::default().finish(&mut table), index.finish(&mut table)].concat();
    footer.resize(FOOTER as usize - MAGIC.len(), 0);
    [table, footer, MAGIC.to_vec()].concat()
}
