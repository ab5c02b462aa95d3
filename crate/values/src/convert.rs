//! Changing the representation of elements: casts that round to nearest even, and byte order.

use half::{bf16, f16};

use crate::{DType, decode};

/// Narrows so that a second rounding, to fewer bits, gives what a single one would have.
#[inline(always)]
fn round_to_odd(value: f64) -> f32 {
    let nearest = value as f32;
    if f64::from(nearest) == value || !nearest.is_finite() {
        return nearest;
    }
    let towards_zero = nearest.to_bits() - u32::from(f64::from(nearest).abs() > value.abs());
    f32::from_bits(towards_zero | 1)
}

#[inline(always)]
fn each<const N: usize>(values: &[f64], out: &mut [u8], element: impl Fn(f64) -> [u8; N]) {
    for (place, value) in out.as_chunks_mut::<N>().0.iter_mut().zip(values) {
        *place = element(*value);
    }
}

/// Writes `values` as f64, f16, bf16, i32 or, for any other `to`, f32.
pub fn encode(values: &[f64], to: DType, out: &mut [u8]) {
    match to {
        DType::F64 => each(values, out, f64::to_le_bytes),
        DType::F16 => each(values, out, |value| f16::from_f32(round_to_odd(value)).to_le_bytes()),
        DType::Bf16 => each(values, out, |value| bf16::from_f32(round_to_odd(value)).to_le_bytes()),
        DType::I32 => each(values, out, |value| ((value + 0.5).floor() as i32).to_le_bytes()),
        _ => each(values, out, |value| (value as f32).to_le_bytes()),
    }
}

/// Converts elements, passing each block of values through `adjust` on the way.
pub fn cast(from: DType, bytes: &[u8], to: DType, out: &mut [u8], adjust: &dyn Fn(&mut [f64])) {
    let mut places = out.chunks_mut(decode::BLOCK * to.width());
    decode::blocks(from, bytes, &mut |values| {
        adjust(values);
        encode(values, to, places.next().unwrap_or_default());
    });
}

/// How many finite values a cast to `to` makes infinite, and how many others it makes zero.
pub fn losses(values: &[f64], to: DType) -> (u64, u64) {
    // Halfway past the largest value, and half of the smallest: ties go to infinity and to zero.
    let (limit, floor) = match to {
        DType::F16 => (65520.0, 2f64.powi(-25)),
        DType::Bf16 => (2f64.powi(128) - 2f64.powi(119), 2f64.powi(-134)),
        _ => (2f64.powi(128) - 2f64.powi(103), 2f64.powi(-150)),
    };
    let overflows = values.iter().filter(|value| (limit..f64::INFINITY).contains(&value.abs())).count();
    let underflows = values.iter().filter(|value| **value != 0.0 && value.abs() <= floor).count();
    (overflows as u64, underflows as u64)
}

pub fn swap_bytes(bytes: &mut [u8], width: usize) {
    bytes.chunks_exact_mut(width.max(1)).for_each(<[u8]>::reverse);
}

#[cfg(test)]
mod tests {
    use super::*;

    fn round_trip(value: f64, to: DType) -> f64 {
        let (mut bytes, mut back) = (vec![0; to.width()], [0.0]);
        encode(&[value], to, &mut bytes);
        decode::numbers(to, &bytes, &mut back);
        back[0]
    }

    #[test]
    fn ties_go_to_even_and_f64_is_rounded_once() {
        assert_eq!(round_trip(2049.0, DType::F16), 2048.0);
        assert_eq!(round_trip(2051.0, DType::F16), 2052.0);
        assert_eq!(round_trip(2049.0 + 1e-9, DType::F16), 2050.0);
        assert_eq!(round_trip(257.0, DType::Bf16), 256.0);
        assert_eq!(round_trip(-259.0 + 1e-9, DType::Bf16), -258.0);
        assert!(round_trip(f64::NAN, DType::Bf16).is_nan());
    }

    #[test]
    fn losses_agree_with_the_cast_at_every_boundary() {
        let powers = [-25, -134, -150].map(|exponent| 2f64.powi(exponent));
        let limits = [65520.0, 2f64.powi(128) - 2f64.powi(119), 2f64.powi(128) - 2f64.powi(103)];
        for to in [DType::F16, DType::Bf16, DType::F32] {
            for value in powers.iter().chain(&limits).flat_map(|edge| [edge.next_down(), *edge, edge.next_up()]) {
                let after = round_trip(value, to);
                assert_eq!(losses(&[value], to), (after.is_infinite().into(), (after == 0.0).into()), "{value} {to}");
            }
        }
    }
}
