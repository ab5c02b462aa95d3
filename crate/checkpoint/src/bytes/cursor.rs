//! Reads a header front to back without knowing its length.

use weightroom_core::Result;

use super::{Data, Files};
use crate::errors::{damaged, incomplete};
use crate::limits;

const BUFFER: u64 = 4096;

pub struct Cursor<'a> {
    pub files: &'a Files,
    pub data: &'a Data,
    size: u64,
    position: u64,
    buffer: Vec<u8>,
    buffered_from: u64,
}

pub fn little_endian(bytes: &[u8]) -> u64 {
    bytes.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
}

pub fn put_varint(out: &mut Vec<u8>, mut value: u64) {
    while value >= 0x80 {
        out.push(value as u8 | 0x80);
        value >>= 7;
    }
    out.push(value as u8);
}

impl<'a> Cursor<'a> {
    pub fn new(files: &'a Files, data: &'a Data) -> Self {
        Self { files, data, size: data.size(), position: 0, buffer: Vec::new(), buffered_from: 0 }
    }

    /// A cursor over other data of the same files.
    pub fn over<'b>(&self, data: &'b Data) -> Cursor<'b>
    where
        'a: 'b,
    {
        Cursor::new(self.files, data)
    }

    /// Where the next bytes lie, without reading them.
    pub fn pass_over(&mut self, count: u64) -> Result<Data> {
        let start = self.position;
        self.skip(count)?;
        Ok(self.data.part(start, count))
    }

    pub fn position(&self) -> u64 {
        self.position
    }

    pub fn seek(&mut self, position: u64) -> Result<()> {
        if position > self.size {
            return Err(incomplete("it ends in the middle of a record"));
        }
        self.position = position;
        Ok(())
    }

    pub fn skip(&mut self, count: u64) -> Result<()> {
        self.seek(self.position.saturating_add(count))
    }

    pub fn take(&mut self, count: u64) -> Result<&[u8]> {
        let start = self.position;
        self.skip(count)?;
        if start < self.buffered_from || self.position > self.buffered_from + self.buffer.len() as u64 {
            limits::check(count, limits::HEADER_BYTES, "the size of one record")?;
            self.buffer = self.files.bytes(self.data, start, count.max(BUFFER).min(self.size - start))?;
            self.buffered_from = start;
        }
        Ok(&self.buffer[(start - self.buffered_from) as usize..][..count as usize])
    }

    /// An unsigned little-endian number of `width` bytes.
    pub fn number(&mut self, width: u64) -> Result<u64> {
        self.take(width).map(little_endian)
    }

    pub fn byte(&mut self) -> Result<u8> {
        Ok(self.take(1)?[0])
    }

    pub fn varint(&mut self) -> Result<u64> {
        let mut value = 0;
        for shift in (0..70).step_by(7) {
            let byte = self.byte()?;
            value |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Ok(value);
            }
        }
        Err(damaged("a number in it never ends"))
    }

    pub fn text(&mut self, count: u64) -> Result<String> {
        self.take(count).map(crate::text::lossy)
    }
}
