//! Every element type that a checkpoint can hold.

use std::fmt;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::Quantised;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum DType {
    F64,
    F32,
    F16,
    Bf16,
    F8E4M3,
    F8E5M2,
    /// With no negative zero and no infinity, as on AMD's and Graphcore's processors.
    F8E4M3Fnuz,
    F8E5M2Fnuz,
    /// A power of two, as a block's scale.
    F8E8M0,
    I64,
    I32,
    I16,
    I8,
    U64,
    U32,
    U16,
    U8,
    Bool,
    C32,
    C64,
    C128,
    String,
    Quantised(Quantised),
    /// A type that lists but does not decode. Holds its name, padded with zeros.
    Opaque([u8; 16]),
}

/// A number of four bits.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Nibble {
    /// E2M1.
    Float,
    Signed,
    Unsigned,
}

impl Nibble {
    pub fn value(self, bits: u8) -> f32 {
        let magnitude = [0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 4.0, 6.0][usize::from(bits & 7)];
        match self {
            Self::Float if bits >= 8 => -magnitude,
            Self::Float => magnitude,
            Self::Signed if bits >= 8 => f32::from(bits) - 16.0,
            Self::Signed | Self::Unsigned => f32::from(bits),
        }
    }
}

/// Each plain type with its name and its width in bytes.
const PLAIN: [(DType, &str, usize); 22] = [
    (DType::F32, "f32", 4),
    (DType::F16, "f16", 2),
    (DType::Bf16, "bf16", 2),
    (DType::F64, "f64", 8),
    (DType::F8E4M3, "f8_e4m3", 1),
    (DType::F8E5M2, "f8_e5m2", 1),
    (DType::F8E4M3Fnuz, "f8_e4m3fnuz", 1),
    (DType::F8E5M2Fnuz, "f8_e5m2fnuz", 1),
    (DType::F8E8M0, "f8_e8m0", 1),
    (DType::I64, "i64", 8),
    (DType::I32, "i32", 4),
    (DType::I16, "i16", 2),
    (DType::I8, "i8", 1),
    (DType::U64, "u64", 8),
    (DType::U32, "u32", 4),
    (DType::U16, "u16", 2),
    (DType::U8, "u8", 1),
    (DType::Bool, "bool", 1),
    (DType::C32, "c32", 4),
    (DType::C64, "c64", 8),
    (DType::C128, "c128", 16),
    (DType::String, "string", 0),
];

impl DType {
    /// An unknown name gives an opaque type.
    pub fn parse(name: &str) -> Self {
        let plain = PLAIN.iter().find(|entry| entry.1 == name).map(|entry| entry.0);
        plain.or_else(|| Quantised::named(name).map(Self::Quantised)).unwrap_or_else(|| Self::opaque(name))
    }

    pub fn opaque(name: &str) -> Self {
        let mut padded = [0; 16];
        let letters = name.bytes().filter(|byte| byte.is_ascii_alphanumeric() || *byte == b'_');
        padded.iter_mut().zip(letters).for_each(|(place, letter)| *place = letter.to_ascii_lowercase());
        Self::Opaque(padded)
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Quantised(kind) => kind.name(),
            Self::Opaque(padded) => str::from_utf8(padded).unwrap_or_default().trim_end_matches('\0'),
            _ => PLAIN.iter().find(|entry| entry.0 == *self).map_or("", |entry| entry.1),
        }
    }

    /// Bytes for one element; 0 for strings, quantised and opaque types, whose elements have no width of their own.
    pub fn width(self) -> usize {
        PLAIN.iter().find(|entry| entry.0 == self).map_or(0, |entry| entry.2)
    }

    /// Bytes for `count` elements, where the type fixes that.
    pub fn bytes(self, count: u64) -> Option<u64> {
        match self {
            Self::String | Self::Opaque(_) => None,
            Self::Quantised(kind) => kind.bytes(count),
            _ => count.checked_mul(self.width() as u64),
        }
    }

    /// Real floating-point values, quantised ones included.
    pub fn is_float(self) -> bool {
        use DType::*;
        matches!(self, F64 | F32 | F16 | Bf16 | F8E4M3 | F8E5M2 | F8E4M3Fnuz | F8E5M2Fnuz | F8E8M0 | Quantised(_))
    }

    /// For the opaque types that pack two numbers into a byte.
    pub fn nibble(self) -> Option<Nibble> {
        match self.name() {
            "f4" | "f4_e2m1" => Some(Nibble::Float),
            "i4" => Some(Nibble::Signed),
            "u4" => Some(Nibble::Unsigned),
            _ => None,
        }
    }

    pub fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64 | Self::C128)
    }

    /// The type of each half of a complex number; any other type itself.
    pub fn component(self) -> Self {
        match self {
            Self::C32 => Self::F16,
            Self::C64 => Self::F32,
            Self::C128 => Self::F64,
            other => other,
        }
    }
}

impl fmt::Display for DType {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.name())
    }
}

impl Serialize for DType {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl<'de> Deserialize<'de> for DType {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::parse(&String::deserialize(deserializer)?))
    }
}
