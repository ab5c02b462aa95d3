//! Protobuf's wire format. Fields are visited in place, so that a tensor inside a message is never copied.

use weightroom_core::Result;

use crate::bytes::{Cursor, Data, put_varint};
use crate::errors::damaged;
use crate::limits;

#[derive(Clone, Copy)]
pub struct Field {
    pub number: u64,
    pub wire: u8,
    /// Where its tag lies.
    pub tag_start: u64,
    /// A number's value, or the length of anything else.
    pub value: u64,
    /// Where the payload lies.
    pub start: u64,
    pub end: u64,
}

const VARINT: u8 = 0;
const FIXED_64: u8 = 1;
const DELIMITED: u8 = 2;
const FIXED_32: u8 = 5;

pub type Visit<'a> = dyn FnMut(&mut Cursor, Field) -> Result<()> + 'a;

/// Visits each field from the cursor to `end`, with the cursor at the field's payload.
pub fn fields(cursor: &mut Cursor, end: u64, visit: &mut Visit) -> Result<()> {
    while cursor.position() < end {
        let field = next_field(cursor, end)?;
        visit(cursor, field)?;
        cursor.seek(field.end)?;
    }
    Ok(())
}

/// Leaves the cursor at the payload, which must end by `bound`.
fn next_field(cursor: &mut Cursor, bound: u64) -> Result<Field> {
    let tag_start = cursor.position();
    let tag = cursor.varint()?;
    let wire = tag as u8 & 7;
    let mut start = cursor.position();
    let value = match wire {
        VARINT | DELIMITED if tag >= 8 => cursor.varint()?,
        FIXED_64 => cursor.number(8)?,
        FIXED_32 => cursor.number(4)?,
        _ => return Err(damaged("a protobuf field in it has no valid type")),
    };
    let mut end = cursor.position();
    if wire == DELIMITED {
        start = end;
        end = end.saturating_add(value);
    }
    if end > bound {
        return Err(damaged("a protobuf field in it is longer than its message"));
    }
    cursor.seek(start)?;
    Ok(Field { number: tag >> 3, wire, tag_start, value, start, end })
}

/// What becomes of a field in a copy of its message.
pub enum Edit {
    Keep,
    Drop,
    /// With this payload.
    Replace(Data),
}

impl From<Option<Data>> for Edit {
    fn from(replacement: Option<Data>) -> Self {
        replacement.map_or(Self::Keep, Self::Replace)
    }
}

pub type Rewrite<'a> = dyn FnMut(&mut Cursor, Field) -> Result<Edit> + 'a;

/// A whole field with this payload.
pub fn delimited(number: u64, payload: Data) -> Data {
    let mut header = Vec::new();
    put_varint(&mut header, number << 3 | u64::from(DELIMITED));
    put_varint(&mut header, payload.size());
    Data::Joined(vec![Data::Inline(header), payload])
}

/// If `bytes` start with the delimited field `number`, the length of its payload and all from there on.
pub fn split_header(bytes: &[u8], number: u64) -> Option<(usize, &[u8])> {
    let rest = bytes.strip_prefix(&[(number << 3) as u8 | DELIMITED])?;
    let (length, payload) = rest.split_at(rest.iter().take(5).position(|&byte| byte < 0x80)? + 1);
    let length = length.iter().rev().fold(0u64, |value, byte| value << 7 | u64::from(byte & 0x7f));
    Some((usize::try_from(length).ok()?, payload))
}

/// Like [`Field::rewrite`] for a whole file. A field that is cut short is still visited before the walk fails.
pub fn rewrite_file(cursor: &mut Cursor, edit: &mut Rewrite) -> Result<Data> {
    let rewritten = Field::whole(cursor.data).rewrite_within(cursor, u64::MAX, edit)?;
    Ok(rewritten.unwrap_or_else(|| cursor.data.clone()))
}

impl Field {
    /// All of `data` as one message.
    pub fn whole(data: &Data) -> Self {
        Self { number: 0, wire: DELIMITED, tag_start: 0, value: data.size(), start: 0, end: data.size() }
    }

    pub fn fields(self, cursor: &mut Cursor, visit: &mut Visit) -> Result<()> {
        cursor.seek(self.start)?;
        fields(cursor, self.end, visit)
    }

    /// Visits the fields that have this number.
    pub fn each(self, cursor: &mut Cursor, number: u64, visit: &mut Visit) -> Result<()> {
        self.fields(cursor, &mut |cursor, field| if field.number == number { visit(cursor, field) } else { Ok(()) })
    }

    /// Visits the fields that a path of numbers leads to.
    pub fn each_at(self, cursor: &mut Cursor, path: &[u64], visit: &mut Visit) -> Result<()> {
        match path {
            [] => visit(cursor, self),
            [number, rest @ ..] => self.each(cursor, *number, &mut |cursor, field| field.each_at(cursor, rest, visit)),
        }
    }

    /// A recipe for this message with its fields edited, or nothing if all are kept. No payload is read.
    pub fn rewrite(self, cursor: &mut Cursor, edit: &mut Rewrite) -> Result<Option<Data>> {
        self.rewrite_within(cursor, self.end, edit)
    }

    /// Edits the fields that a path of numbers leads to.
    pub fn rewrite_at(self, cursor: &mut Cursor, path: &[u64], edit: &mut Rewrite) -> Result<Edit> {
        let [number, rest @ ..] = path else { return edit(cursor, self) };
        let rewritten = self.rewrite(cursor, &mut |cursor, field| {
            if field.number == *number { field.rewrite_at(cursor, rest, edit) } else { Ok(Edit::Keep) }
        })?;
        Ok(rewritten.into())
    }

    fn rewrite_within(self, cursor: &mut Cursor, bound: u64, edit: &mut Rewrite) -> Result<Option<Data>> {
        let mut parts = Vec::new();
        let mut kept_from = self.start;
        cursor.seek(self.start)?;
        while cursor.position() < self.end {
            let field = next_field(cursor, bound)?;
            let edited = edit(cursor, field)?;
            cursor.seek(field.end)?;
            if matches!(edited, Edit::Keep) {
                continue;
            }
            if field.tag_start > kept_from {
                parts.push(cursor.data.part(kept_from, field.tag_start - kept_from));
            }
            if let Edit::Replace(payload) = edited {
                parts.push(delimited(field.number, payload));
            }
            kept_from = field.end;
            limits::check(parts.len() as u64, 2 * limits::VARIABLES, "the number of parts of its graph")?;
        }
        if kept_from == self.start {
            return Ok(None);
        }
        parts.push(cursor.data.part(kept_from, self.end - kept_from));
        Ok(Some(Data::joined(parts)))
    }

    /// The text of a field of this message, which is empty if there is none.
    pub fn text_of(self, cursor: &mut Cursor, number: u64) -> Result<String> {
        cursor.seek(self.start)?;
        while cursor.position() < self.end {
            let field = next_field(cursor, self.end)?;
            if field.number == number {
                return field.text(cursor);
            }
            cursor.seek(field.end)?;
        }
        Ok(String::new())
    }

    /// An entry of a map from strings to strings.
    pub fn text_pair(self, cursor: &mut Cursor) -> Result<(String, String)> {
        const KEY: u64 = 1;
        const VALUE: u64 = 2;
        Ok((self.text_of(cursor, KEY)?, self.text_of(cursor, VALUE)?))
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
        put_varint(&mut self.0, field << 3 | u64::from(FIXED_32));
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
