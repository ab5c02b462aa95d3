//! Tensor values in a repeated protobuf field, as TensorFlow and ONNX keep them.

use weightroom_core::Result;
use weightroom_values::DType;

use crate::bytes::{self, Cursor, Data, TextLayout, strings};
use crate::containers::protobuf::Field;
use crate::errors::damaged;
use crate::limits;

#[derive(Clone, Copy, PartialEq)]
pub enum Encoding {
    Raw,
    Varints,
    Strings,
}

/// One packed field stays where it is. Strings and unpacked items are collected.
#[derive(Default)]
pub struct Repeated {
    encoding: Option<Encoding>,
    first: Option<Field>,
    collected: Vec<u8>,
}

impl Repeated {
    pub fn add(&mut self, cursor: &mut Cursor, field: Field, encoding: Encoding) -> Result<()> {
        if self.encoding.replace(encoding).is_none() && encoding != Encoding::Strings {
            self.first = Some(field);
            return Ok(());
        }
        for field in self.first.take().into_iter().chain([field]) {
            cursor.seek(field.start)?;
            match encoding {
                Encoding::Strings => strings::put_prefixed(&mut self.collected, field.bytes(cursor)?),
                _ => self.collected.extend(field.bytes(cursor)?),
            }
        }
        limits::check(self.collected.len() as u64, limits::DECODED_BYTES, "the size of an unpacked tensor")
    }

    pub fn stored_bytes(&self) -> u64 {
        self.first.map_or(self.collected.len() as u64, |field| field.end - field.start)
    }

    /// TensorFlow may store fewer values than a constant has. The last then repeats, and none at all means zeros.
    pub fn finish_padded(self, cursor: &mut Cursor, dtype: DType, count: u64) -> Result<Data> {
        let width = dtype.width() as u64;
        if width == 0 {
            return self.finish(cursor, dtype, count);
        }
        let stored = match self.encoding {
            Some(Encoding::Varints) => self.count_varints(cursor)?,
            _ => self.stored_bytes() / width,
        };
        let data = self.finish(cursor, dtype, stored.min(count))?;
        if stored >= count {
            return Ok(data);
        }
        limits::check(count * width, limits::DECODED_BYTES, "the size of a constant that repeats one value")?;
        let last = match stored {
            0 => Data::Inline(vec![0; width as usize]),
            _ => data.after((stored - 1) * width),
        };
        let repeats =
            Data::Strided { of: Box::new(last), width: width as u8, shape: vec![count - stored], strides: vec![0] };
        Ok(Data::Joined(vec![data, repeats]))
    }

    fn count_varints(&self, cursor: &mut Cursor) -> Result<u64> {
        let bytes = match self.first {
            Some(field) => {
                cursor.seek(field.start)?;
                field.bytes(cursor)?
            }
            None => &self.collected,
        };
        Ok(bytes.iter().filter(|&&byte| byte < 0x80).count() as u64)
    }

    pub fn finish(self, cursor: &Cursor, dtype: DType, count: u64) -> Result<Data> {
        let data = self.first.map_or(Data::Inline(self.collected), |field| field.data(cursor));
        let width = dtype.width() as u64;
        match self.encoding {
            Some(Encoding::Strings) | None if dtype == DType::String => Ok(data.text(TextLayout::Prefixed)),
            // Types of less than a byte are packed into bytes first.
            Some(Encoding::Varints) if dtype.nibble().is_some() && count.div_ceil(2) <= data.size() => {
                let encoding = bytes::Encoding::Varints { width: 1 };
                Ok(Data::Decoded { of: Box::new(data), encoding, size: count.div_ceil(2) })
            }
            _ if matches!(dtype, DType::Opaque(_)) => Ok(data),
            Some(Encoding::Varints) if (1..=8).contains(&width) && count <= data.size() => {
                let encoding = bytes::Encoding::Varints { width: width as u8 };
                Ok(Data::Decoded { of: Box::new(data), encoding, size: count * width })
            }
            Some(Encoding::Raw) | None if dtype.bytes(count) == Some(data.size()) => Ok(data),
            _ => Err(damaged("the values of a tensor do not fit its type and shape")),
        }
    }
}
