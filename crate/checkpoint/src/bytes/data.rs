//! A recipe for a run of bytes. Readers compose these and read nothing; `Files` follows them.

use serde::{Deserialize, Serialize};
use weightroom_core::Error;
use weightroom_values::checksum::Kind;
use weightroom_values::{DType, Nibble};

use crate::errors::incomplete;

/// Chosen by the host.
pub type FileId = u32;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Span {
    pub file: FileId,
    pub offset: u64,
    pub size: u64,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Term {
    pub dtype: DType,
    /// The bits of an f64.
    pub weight: u64,
}

/// A box within a larger tensor, stored in C order.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Slice {
    pub start: Vec<u64>,
    pub shape: Vec<u64>,
    pub data: Data,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum TextLayout {
    /// All the lengths, their checksum, then all the bytes; with the CRC of the whole.
    TensorFlow(u32),
    /// Each string after its length as a u32.
    Prefixed,
    /// Each padded with zeros to this many bytes, of UTF-32 if `wide`.
    Padded { width: u64, wide: bool },
}

/// How bytes are stored when they cannot be entered in the middle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Encoding {
    Snappy,
    Lz4,
    /// Protobuf's varints, each cut to `width` bytes.
    Varints {
        width: u8,
    },
    /// MessagePack's numbers, each cut to `width` bytes.
    MessagePack {
        width: u8,
    },
    /// UTF-8 text with one letter for each byte.
    Latin1,
    /// Two values to a byte, the low half first, each widened to an f32.
    Nibbles(Nibble),
    /// Four values to three bytes, each widened to an f32.
    Float6(super::Float6),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Absence {
    CutOff,
    /// The name of a file that was not given.
    File(String),
}

impl Absence {
    pub fn error(&self) -> Error {
        match self {
            Self::CutOff => incomplete("its bytes lie past the end of the file"),
            Self::File(name) => {
                Error::new("missing-file", format!("These values are in {name}, which is missing. Add that file."))
            }
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Data {
    File(Span),
    Inline(Vec<u8>),
    Absent {
        why: Absence,
        size: u64,
    },
    Part {
        of: Box<Data>,
        offset: u64,
        size: u64,
    },
    Joined(Vec<Data>),
    /// A zip member as stored. Its local header says where it starts, and is not read until needed.
    Member {
        archive: Box<Data>,
        header: u64,
        size: u64,
    },
    Inflated {
        of: Box<Data>,
        size: u64,
    },
    /// A dataset that only the HDF5 library can put together.
    Hdf5 {
        file: Box<Data>,
        path: String,
        size: u64,
    },
    Decoded {
        of: Box<Data>,
        encoding: Encoding,
        size: u64,
    },
    Checked {
        of: Box<Data>,
        kind: Kind,
        crc: u32,
    },
    Swapped {
        of: Box<Data>,
        width: u8,
    },
    /// Strides count elements.
    Strided {
        of: Box<Data>,
        width: u8,
        shape: Vec<u64>,
        strides: Vec<u64>,
    },
    Sliced {
        width: u8,
        shape: Vec<u64>,
        slices: Vec<Slice>,
    },
    /// `affine` holds the bits of a scale and an offset.
    Converted {
        of: Box<Data>,
        from: DType,
        to: DType,
        count: u64,
        affine: Option<[u64; 2]>,
    },
    /// Integers as f32. Each run of elements takes the next of `channels`: the bits of a scale, and a zero point.
    Dequantised {
        of: Box<Data>,
        from: DType,
        channels: Vec<(u64, i64)>,
        run: u64,
    },
    /// Integers as f32. Each run of elements has the next of `zero_points` taken off: the bits of an f32.
    Shifted {
        of: Box<Data>,
        from: DType,
        zero_points: Vec<u32>,
        run: u64,
    },
    /// The sum of the parts, each times its term's weight, over the f64 that has the bits `divisor`.
    Blended {
        parts: Vec<Data>,
        terms: Vec<Term>,
        divisor: u64,
        to: DType,
        count: u64,
    },
    /// Zeros, but for some values. The parts are those values and their coordinates, which are i64s.
    Scattered {
        parts: Box<[Data; 2]>,
        width: u8,
        shape: Vec<u64>,
    },
    Text {
        of: Box<Data>,
        layout: TextLayout,
    },
}

impl Data {
    pub fn size(&self) -> u64 {
        use Data::*;
        match self {
            File(span) => span.size,
            Inline(bytes) => bytes.len() as u64,
            Absent { size, .. } | Part { size, .. } | Member { size, .. } | Inflated { size, .. } => *size,
            Hdf5 { size, .. } | Decoded { size, .. } => *size,
            Checked { of, .. } | Swapped { of, .. } | Text { of, .. } => of.size(),
            Sliced { width: 0, .. } | Joined(_) => self.inner().fold(0, |sum, part| sum.saturating_add(part.size())),
            Strided { width, shape, .. } | Sliced { width, shape, .. } | Scattered { width, shape, .. } => {
                shape.iter().product::<u64>() * u64::from(*width)
            }
            Dequantised { of, from, .. } | Shifted { of, from, .. } => of.size() / from.width() as u64 * 4,
            Converted { to, count, .. } | Blended { to, count, .. } => count * to.width() as u64,
        }
    }

    /// What this is made from.
    pub fn inner(&self) -> impl Iterator<Item = &Data> {
        use Data::*;
        let (parts, slices): (&[Data], &[Slice]) = match self {
            File(_) | Inline(_) | Absent { .. } => (&[], &[]),
            Joined(parts) | Blended { parts, .. } => (parts, &[]),
            Scattered { parts, .. } => (&parts[..], &[]),
            Sliced { slices, .. } => (&[], slices),
            Member { archive: of, .. }
            | Hdf5 { file: of, .. }
            | Part { of, .. }
            | Inflated { of, .. }
            | Decoded { of, .. }
            | Checked { of, .. }
            | Swapped { of, .. }
            | Strided { of, .. }
            | Converted { of, .. }
            | Dequantised { of, .. }
            | Shifted { of, .. }
            | Text { of, .. } => (std::slice::from_ref(of), &[]),
        };
        parts.iter().chain(slices.iter().map(|slice| &slice.data))
    }

    pub fn absence(&self) -> Option<&Absence> {
        match self {
            Self::Absent { why, size } => (*size > 0).then_some(why),
            _ => self.inner().find_map(Self::absence),
        }
    }

    pub fn first_span(&self) -> Option<Span> {
        match self {
            Self::File(span) => Some(*span),
            _ => self.inner().find_map(Self::first_span),
        }
    }

    pub fn has_checksum(&self) -> bool {
        matches!(self, Self::Checked { .. } | Self::Text { layout: TextLayout::TensorFlow(_), .. })
            || self.inner().any(Self::has_checksum)
    }

    /// A file that was not given, of unknown size.
    pub fn missing(name: &str) -> Self {
        Self::Absent { why: Absence::File(name.into()), size: u64::MAX }
    }

    /// A range that does not fit is absent, so a truncated file still lists.
    pub fn part(&self, offset: u64, size: u64) -> Self {
        let whole = self.size();
        match self {
            _ if size == 0 => Self::Inline(Vec::new()),
            Self::Absent { why, .. } => Self::Absent { why: why.clone(), size },
            _ if offset.checked_add(size).is_none_or(|end| end > whole) => Self::Absent { why: Absence::CutOff, size },
            _ if size == whole => self.clone(),
            Self::File(span) => Self::File(Span { offset: span.offset + offset, size, ..*span }),
            Self::Inline(bytes) => Self::Inline(bytes[offset as usize..][..size as usize].to_vec()),
            Self::Part { of, offset: base, .. } => Self::Part { of: of.clone(), offset: base + offset, size },
            Self::Joined(parts) => {
                Self::joined(overlaps(parts, offset, size).map(|(part, at, size)| part.part(at, size)).collect())
            }
            _ => Self::Part { of: Box::new(self.clone()), offset, size },
        }
    }

    /// Everything from `offset` on.
    pub fn after(&self, offset: u64) -> Self {
        self.part(offset, self.size().saturating_sub(offset))
    }

    pub fn joined(mut parts: Vec<Self>) -> Self {
        if parts.len() == 1 { parts.remove(0) } else { Self::Joined(parts) }
    }

    pub fn checked(self, kind: Kind, crc: u32) -> Self {
        Self::Checked { of: Box::new(self), kind, crc }
    }

    /// From big-endian elements.
    pub fn swapped(self, dtype: DType) -> Self {
        match dtype.component().width() {
            0 | 1 => self,
            width => Self::Swapped { of: Box::new(self), width: width as u8 },
        }
    }

    pub fn converted(self, from: DType, to: DType, count: u64) -> Self {
        Self::Converted { of: Box::new(self), from, to, count, affine: None }
    }

    pub fn text(self, layout: TextLayout) -> Self {
        Self::Text { of: Box::new(self), layout }
    }
}

/// The parts that a range of their concatenation touches, each with an offset and a size within it.
pub fn overlaps(parts: &[Data], offset: u64, size: u64) -> impl Iterator<Item = (&Data, u64, u64)> {
    let mut next = 0u64;
    parts.iter().filter_map(move |part| {
        let start = next;
        next = next.saturating_add(part.size());
        let (from, to) = (offset.max(start), (offset + size).min(next));
        (from < to).then(|| (part, from - start, to - from))
    })
}
