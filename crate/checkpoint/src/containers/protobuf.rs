//! Protobuf's wire format. Fields are visited in place, so that a tensor inside a message is never copied.

use weightroom_core::Result;

use crate::bytes::{Cursor, Data, put_varint};
use crate::errors::damaged;

#[derive(Clone, Copy)]
pub struct Field {
    pub number: u64,
    pub wire: u8,
    /// A number's value, or the length of anything else.
    pub value: u64,
    /// Where the payload lies.
    pub start: u64,
    pub end: u64,
}

const DELIMITED: u8 = 2;

pub type Visit<'a> = dyn FnMut(&mut Cursor, Field) -> Result<()> + 'a;

/// Visits each field from the cursor to `end`, with the cursor at the field's payload.
pub fn fields(cursor: &mut Cursor, end: u64, visit: &mut Visit) -> Result<()> {
    while cursor.position() < end {
        let tag = cursor.varint()?;
        let (wire, mut start) = (tag as u8 & 7, cursor.position());
        let value = match wire {
            0 | DELIMITED if tag >= 8 => cursor.varint()?,
            1 => cursor.number(8)?,
            5 => cursor.number(4)?,
            _ => return Err(damaged("a protobuf field in it has no valid type")),
        };
        let mut stop = cursor.position();
        if wire == DELIMITED {
            (start, stop) = (stop, stop.saturating_add(value));
        }
        if stop > end {
            return Err(damaged("a protobuf field in it is longer than its message"));
        }
        cursor.seek(start)?;
        visit(cursor, Field { number: tag >> 3, wire, value, start, end: stop })?;
        cursor.seek(stop)?;
    }
    Ok(())
}

impl Field {
    pub fn fields(self, cursor: &mut Cursor, visit: &mut Visit) -> Result<()> {
        fields(cursor, self.end, visit)
    }

    pub fn bytes<'a>(self, cursor: &'a mut Cursor) -> Result<&'a [u8]> {
        cursor.take(self.end - self.start)
    }

    pub fn text(self, cursor: &mut Cursor) -> Result<String> {
        cursor.text(self.end - self.start)
    }

    /// The same for a packed field and for one item of an unpacked one.
    pub fn data(self, cursor: &Cursor) -> Data {
        cursor.data.part(self.start, self.end - self.start)
    }
}

#[derive(Default)]
pub struct Message(pub Vec<u8>);

impl Message {
    /// Zero is left out, as protobuf does.
    pub fn number(mut self, field: u64, value: u64) -> Self {
        if value != 0 {
            put_varint(&mut self.0, field << 3);
            put_varint(&mut self.0, value);
        }
        self
    }

    pub fn fixed32(mut self, field: u64, value: u32) -> Self {
        put_varint(&mut self.0, field << 3 | 5);
        self.0.extend(value.to_le_bytes());
        self
    }

    pub fn bytes(mut self, field: u64, bytes: &[u8]) -> Self {
        put_varint(&mut self.0, field << 3 | u64::from(DELIMITED));
        put_varint(&mut self.0, bytes.len() as u64);
        self.0.extend(bytes);
        self
    }

    pub fn message(self, field: u64, inner: Self) -> Self {
        self.bytes(field, &inner.0)
    }
}
