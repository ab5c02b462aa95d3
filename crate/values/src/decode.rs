//! Little-endian elements as numbers and as exact text.

use half::{bf16, f16};

use crate::DType;

/// Values to decode at a time, so that they stay in the processor's cache.
pub const BLOCK: usize = 2048;

#[inline(always)]
fn each<const N: usize>(bytes: &[u8], out: &mut [f64], value: impl Fn([u8; N]) -> f64) {
    let count = out.len().min(bytes.len() / N);
    let (places, last_places) = out[..count].as_chunks_mut();
    let (elements, last_elements) = bytes.as_chunks::<N>().0[..count].as_chunks();
    // Four at a time, since the viewer's build unrolls nothing.
    for (places, [a, b, c, d]) in places.iter_mut().zip(elements) {
        *places = [value(*a), value(*b), value(*c), value(*d)];
    }
    last_places.iter_mut().zip(last_elements).for_each(|(place, element)| *place = value(*element));
}

/// Without branches, unlike `half`'s, so that it vectorises.
#[inline(always)]
fn f32_from_f16(bits: u16) -> f32 {
    let (sign, magnitude) = (u32::from(bits & 0x8000) << 16, u32::from(bits & 0x7fff));
    let widened = match magnitude {
        0..0x400 => (magnitude as i32 as f32 / 16_777_216.0).to_bits(),
        0x400..0x7c00 => (magnitude << 13) + (112 << 23),
        _ => (magnitude << 13) | 0x7f80_0000,
    };
    f32::from_bits(sign | widened)
}

/// Moving the bits into an f16 gives the value over 256. The type has no infinity, and one NaN for each sign.
fn f32_from_e4m3(bits: u8) -> f32 {
    match bits & 0x7f {
        0x7f => f32::NAN,
        magnitude => f32_from_f16(u16::from(bits & 0x80) << 8 | u16::from(magnitude) << 7) * 256.0,
    }
}

fn two_to(power: i32) -> f64 {
    f64::from_bits(((1023 + power) as u64) << 52)
}

/// These types spend negative zero on their one NaN, and have a bias one higher than usual.
fn from_fnuz(bits: u8, mantissa_bits: i32) -> f64 {
    let bias = 1 << (6 - mantissa_bits);
    let exponent = i32::from(bits & 0x7f) >> mantissa_bits;
    let mantissa = i32::from(bits) & ((1 << mantissa_bits) - 1);
    let significand = if exponent == 0 { mantissa } else { mantissa + (1 << mantissa_bits) };
    let magnitude = f64::from(significand) * two_to(exponent.max(1) - bias - mantissa_bits);
    match bits {
        0x80 => f64::NAN,
        0x81.. => -magnitude,
        _ => magnitude,
    }
}

/// Fills `out` from as many elements. A complex number gives its magnitude.
pub fn numbers(dtype: DType, bytes: &[u8], out: &mut [f64]) {
    match dtype {
        DType::F64 => each(bytes, out, f64::from_le_bytes),
        DType::F32 => each(bytes, out, |raw| f32::from_le_bytes(raw).into()),
        DType::F16 => each(bytes, out, |raw| f32_from_f16(u16::from_le_bytes(raw)).into()),
        DType::Bf16 => each(bytes, out, |raw| f32::from_bits(u32::from(u16::from_le_bytes(raw)) << 16).into()),
        DType::F8E4M3 => each(bytes, out, |[raw]| f32_from_e4m3(raw).into()),
        DType::F8E5M2 => each(bytes, out, |[raw]| f32_from_f16(u16::from(raw) << 8).into()),
        DType::F8E4M3Fnuz => each(bytes, out, |[raw]| from_fnuz(raw, 3)),
        DType::F8E5M2Fnuz => each(bytes, out, |[raw]| from_fnuz(raw, 2)),
        DType::F8E8M0 => each(bytes, out, |[raw]| if raw == 0xff { f64::NAN } else { two_to(i32::from(raw) - 127) }),
        DType::I64 => each(bytes, out, |raw| i64::from_le_bytes(raw) as f64),
        DType::I32 => each(bytes, out, |raw| i32::from_le_bytes(raw).into()),
        DType::I16 => each(bytes, out, |raw| i16::from_le_bytes(raw).into()),
        DType::I8 => each(bytes, out, |raw| i8::from_le_bytes(raw).into()),
        DType::U64 => each(bytes, out, |raw| u64::from_le_bytes(raw) as f64),
        DType::U32 => each(bytes, out, |raw| u32::from_le_bytes(raw).into()),
        DType::U16 => each(bytes, out, |raw| u16::from_le_bytes(raw).into()),
        DType::U8 => each(bytes, out, |[raw]| raw.into()),
        DType::Bool => each(bytes, out, |[raw]| raw.min(1).into()),
        DType::C32 | DType::C64 | DType::C128 => {
            for (place, element) in out.iter_mut().zip(bytes.chunks_exact(dtype.width())) {
                let mut parts = [0.0; 2];
                numbers(dtype.component(), element, &mut parts);
                *place = if parts.iter().any(|part| part.is_nan()) { f64::NAN } else { parts[0].hypot(parts[1]) };
            }
        }
        DType::String | DType::Quantised(_) | DType::Opaque(_) => out.fill(f64::NAN),
    }
}

/// Calls `visit` with the numbers in `bytes`, a block at a time.
pub fn blocks(dtype: DType, bytes: &[u8], visit: &mut dyn FnMut(&mut [f64])) {
    let width = dtype.width().max(1);
    let mut block = vec![0.0; BLOCK.min(bytes.len() / width)];
    for part in bytes.chunks(BLOCK * width) {
        let values = &mut block[..part.len() / width];
        numbers(dtype, part, values);
        visit(values);
    }
}

/// One element of an integer type, exactly.
pub fn integer(dtype: DType, element: &[u8]) -> Option<i128> {
    let unused = 128 - 8 * element.len().clamp(1, 8) as u32;
    let unsigned = element.iter().rev().fold(0, |value, &byte| value << 8 | i128::from(byte));
    match dtype {
        DType::U64 | DType::U32 | DType::U16 | DType::U8 => Some(unsigned),
        DType::I64 | DType::I32 | DType::I16 | DType::I8 => Some(unsigned << unused >> unused),
        _ => None,
    }
}

/// `value` with the fewest digits that `narrow` rounds back to it.
fn shortest(value: f64, narrow: fn(f32) -> f32) -> String {
    // Integers print in full: the largest f16 is 65504, although 65500 reads back the same.
    if !value.is_finite() || (value.fract() == 0.0 && value.abs() < 1e7) {
        return format!("{value:?}");
    }
    let units = std::iter::successors(Some(1e38), |unit| Some(unit / 10.0)).take(90);
    let mut rounded = units.map(|unit| ((value / unit).round() * unit) as f32);
    format!("{:?}", rounded.find(|&candidate| f64::from(narrow(candidate)) == value).unwrap_or(value as f32))
}

/// The shortest text that reads back as the same element.
pub fn text(dtype: DType, element: &[u8]) -> String {
    if dtype.is_complex() {
        let (real, imaginary) = element.split_at(element.len() / 2);
        let imaginary = text(dtype.component(), imaginary);
        let sign = if imaginary.starts_with('-') { "" } else { "+" };
        return format!("{}{sign}{imaginary}j", text(dtype.component(), real));
    }
    if let Some(integer) = integer(dtype, element) {
        return integer.to_string();
    }
    let mut value = [0.0];
    numbers(dtype, element, &mut value);
    let [value] = value;
    match dtype {
        DType::Bool => (value != 0.0).to_string(),
        DType::F32 => format!("{:?}", value as f32),
        DType::F16 => shortest(value, |candidate| f16::from_f32(candidate).to_f32()),
        DType::Bf16 => shortest(value, |candidate| bf16::from_f32(candidate).to_f32()),
        _ => format!("{value:?}"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_f16_decodes_as_the_half_crate_decodes_it() {
        for bits in 0..=u16::MAX {
            let (ours, theirs) = (f32_from_f16(bits), f16::from_bits(bits).to_f32());
            assert!(ours.to_bits() == theirs.to_bits() || (ours.is_nan() && theirs.is_nan()), "{bits:#x}");
        }
    }

    #[test]
    fn the_text_of_a_narrow_float_reads_back_the_same() {
        for bits in (0..0x7c00u16).step_by(7) {
            let parsed = |dtype| text(dtype, &bits.to_le_bytes()).parse::<f32>().unwrap();
            assert_eq!(f16::from_f32(parsed(DType::F16)).to_bits(), bits);
            assert_eq!(bf16::from_f32(parsed(DType::Bf16)).to_bits(), bits);
        }
    }

    #[test]
    fn text_is_exact_and_short() {
        assert_eq!(text(DType::F32, &0.1f32.to_le_bytes()), "0.1");
        assert_eq!(text(DType::F16, &f16::from_f32(0.1).to_le_bytes()), "0.1");
        assert_eq!(text(DType::F16, &f16::MAX.to_le_bytes()), "65504.0");
        assert_eq!(text(DType::I64, &(i64::MIN + 1).to_le_bytes()), "-9223372036854775807");
        assert_eq!(text(DType::U64, &u64::MAX.to_le_bytes()), "18446744073709551615");
        assert_eq!(text(DType::F8E4M3, &[0x7e]), "448.0");
        assert_eq!(text(DType::C64, &[1f32.to_le_bytes(), (-2f32).to_le_bytes()].concat()), "1.0-2.0j");
    }
}
