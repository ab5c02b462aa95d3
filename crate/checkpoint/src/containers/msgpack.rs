//! MessagePack as a tree. Binary data and lists of numbers stay in the file.

use rmp::Marker;
use weightroom_core::Result;
use weightroom_values::DType;

use crate::bytes::{Cursor, Data, Encoding};
use crate::errors::damaged;
use crate::limits;

pub enum Node {
    /// Nil, a number, a boolean or text, as it is shown.
    Plain(String),
    Binary(Data),
    /// With its type.
    Extension(u8, Data),
    Numbers(Numbers),
    List(Vec<Node>),
    Map(Vec<(String, Node)>),
}

/// A list of nothing but numbers or booleans.
pub struct Numbers {
    pub count: u64,
    /// The type that the first is stored in, where any integer counts as an i64.
    pub dtype: DType,
    encoded: Data,
}

#[derive(Clone, Copy)]
enum Number {
    Bool(bool),
    Integer(i128),
    F32(f32),
    F64(f64),
}

impl Node {
    pub fn get(&self, key: &str) -> Option<&Node> {
        let Self::Map(entries) = self else { return None };
        entries.iter().find(|(name, _)| name == key).map(|(_, node)| node)
    }

    pub fn text(&self) -> Option<&str> {
        if let Self::Plain(text) = self { Some(text) } else { None }
    }

    /// A list of lengths.
    pub fn shape(&self, cursor: &Cursor) -> Option<Vec<u64>> {
        match self {
            Self::List(items) if items.is_empty() => Some(Vec::new()),
            Self::Numbers(numbers) if numbers.count <= 2 * limits::RANK => {
                numbers.first(cursor, numbers.count).ok()?.iter().map(|length| length.parse().ok()).collect()
            }
            _ => None,
        }
    }
}

impl Numbers {
    /// As elements of `dtype`. An integer gives its low bytes, which is also how burn stores 16-bit floats.
    pub fn data(&self, dtype: DType) -> Data {
        let width = dtype.width() as u8;
        let size = self.count * u64::from(width);
        Data::Decoded { of: Box::new(self.encoded.clone()), encoding: Encoding::MessagePack { width }, size }
    }

    /// The first few as text. `cursor` is any over the same files.
    pub fn first(&self, cursor: &Cursor, most: u64) -> Result<Vec<String>> {
        let mut cursor = cursor.over(&self.encoded);
        (0..self.count.min(most)).map(|_| expect_number(&mut cursor).map(Number::text)).collect()
    }
}

impl Number {
    fn text(self) -> String {
        match self {
            Self::Bool(flag) => flag.to_string(),
            Self::Integer(integer) => integer.to_string(),
            Self::F32(float) => format!("{float:?}"),
            Self::F64(float) => format!("{float:?}"),
        }
    }

    fn dtype(self) -> DType {
        match self {
            Self::Bool(_) => DType::Bool,
            Self::Integer(_) => DType::I64,
            Self::F32(_) => DType::F32,
            Self::F64(_) => DType::F64,
        }
    }
}

/// The bytes of the next number of a list, little-endian.
pub fn element(cursor: &mut Cursor) -> Result<[u8; 8]> {
    let bits = match expect_number(cursor)? {
        Number::Bool(flag) => flag.into(),
        Number::Integer(integer) => integer as u64,
        Number::F32(float) => float.to_bits().into(),
        Number::F64(float) => float.to_bits(),
    };
    Ok(u64::to_le_bytes(bits))
}

fn big_endian(cursor: &mut Cursor, width: u64) -> Result<u64> {
    Ok(cursor.number(width)?.swap_bytes() >> (64 - 8 * width))
}

fn expect_number(cursor: &mut Cursor) -> Result<Number> {
    let marker = Marker::from_u8(cursor.byte()?);
    number(cursor, marker)?.ok_or_else(|| damaged("its MessagePack is malformed"))
}

fn number(cursor: &mut Cursor, marker: Marker) -> Result<Option<Number>> {
    Ok(Some(match marker {
        Marker::True => Number::Bool(true),
        Marker::False => Number::Bool(false),
        Marker::FixPos(value) => Number::Integer(value.into()),
        Marker::FixNeg(value) => Number::Integer(value.into()),
        Marker::U8 => Number::Integer(big_endian(cursor, 1)?.into()),
        Marker::U16 => Number::Integer(big_endian(cursor, 2)?.into()),
        Marker::U32 => Number::Integer(big_endian(cursor, 4)?.into()),
        Marker::U64 => Number::Integer(big_endian(cursor, 8)?.into()),
        Marker::I8 => Number::Integer((big_endian(cursor, 1)? as i8).into()),
        Marker::I16 => Number::Integer((big_endian(cursor, 2)? as i16).into()),
        Marker::I32 => Number::Integer((big_endian(cursor, 4)? as i32).into()),
        Marker::I64 => Number::Integer((big_endian(cursor, 8)? as i64).into()),
        Marker::F32 => Number::F32(f32::from_bits(big_endian(cursor, 4)? as u32)),
        Marker::F64 => Number::F64(f64::from_bits(big_endian(cursor, 8)?)),
        _ => return Ok(None),
    }))
}

/// How many items or bytes follow a marker that is not a number's.
fn length(cursor: &mut Cursor, marker: Marker) -> Result<u64> {
    use Marker::*;
    match marker {
        FixStr(length) | FixArray(length) | FixMap(length) => Ok(length.into()),
        Str8 | Bin8 | Ext8 => big_endian(cursor, 1),
        Str16 | Bin16 | Ext16 | Array16 | Map16 => big_endian(cursor, 2),
        Str32 | Bin32 | Ext32 | Array32 | Map32 => big_endian(cursor, 4),
        FixExt1 => Ok(1),
        FixExt2 => Ok(2),
        FixExt4 => Ok(4),
        FixExt8 => Ok(8),
        FixExt16 => Ok(16),
        _ => Ok(0),
    }
}

/// Reads one value and leaves the cursor after it.
pub fn read(cursor: &mut Cursor) -> Result<Node> {
    Parser { cursor, nodes: 0, text_bytes: 0 }.node(0)
}

struct Parser<'a, 'b> {
    cursor: &'a mut Cursor<'b>,
    nodes: u64,
    text_bytes: u64,
}

impl Parser<'_, '_> {
    fn node(&mut self, depth: u64) -> Result<Node> {
        use Marker::*;
        self.nodes += 1;
        limits::check(self.nodes, limits::VARIABLES, "the number of objects in its MessagePack")?;
        limits::check(depth, limits::NESTING, "the nesting of its objects")?;
        let marker = Marker::from_u8(self.cursor.byte()?);
        if let Some(number) = number(self.cursor, marker)? {
            return Ok(Node::Plain(number.text()));
        }
        let length = length(self.cursor, marker)?;
        Ok(match marker {
            Null => Node::Plain("None".into()),
            FixStr(_) | Str8 | Str16 | Str32 => {
                self.text_bytes += length;
                limits::check(self.text_bytes, limits::HEADER_BYTES, "the total length of its text")?;
                Node::Plain(self.cursor.text(length)?)
            }
            Bin8 | Bin16 | Bin32 => Node::Binary(self.cursor.pass_over(length)?),
            FixExt1 | FixExt2 | FixExt4 | FixExt8 | FixExt16 | Ext8 | Ext16 | Ext32 => {
                Node::Extension(self.cursor.byte()?, self.cursor.pass_over(length)?)
            }
            FixArray(_) | Array16 | Array32 => match self.numbers(length)? {
                Some(numbers) => Node::Numbers(numbers),
                None => Node::List((0..length).map(|_| self.node(depth + 1)).collect::<Result<_>>()?),
            },
            FixMap(_) | Map16 | Map32 => {
                let mut entries = Vec::new();
                for position in 0..length {
                    let key = self.node(depth + 1)?.text().map_or_else(|| position.to_string(), String::from);
                    entries.push((key, self.node(depth + 1)?));
                }
                Node::Map(entries)
            }
            _ => return Err(damaged("its MessagePack is malformed")),
        })
    }

    /// The next `count` values if they are numbers of one kind. If they are not, the cursor stays.
    fn numbers(&mut self, count: u64) -> Result<Option<Numbers>> {
        let start = self.cursor.position();
        let mut kind = None;
        for _ in 0..count {
            let marker = Marker::from_u8(self.cursor.byte()?);
            let dtype = number(self.cursor, marker)?.map(Number::dtype);
            if dtype.is_none_or(|dtype| dtype != *kind.get_or_insert(dtype)) {
                return self.cursor.seek(start).map(|()| None);
            }
        }
        let encoded = self.cursor.data.part(start, self.cursor.position() - start);
        Ok(kind.map(|dtype| Numbers { count, dtype, encoded }))
    }
}
