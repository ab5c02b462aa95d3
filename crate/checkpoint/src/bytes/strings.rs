//! String tensors, which have no fixed width and so are read whole.

use weightroom_core::Result;
use weightroom_values::checksum::{self, Hasher, Kind};

use super::gather::{c_strides, dot, unravel};
use super::{Cursor, Data, Files, TextLayout, little_endian, put_varint};
use crate::errors::damaged;
use crate::limits;

pub struct Strings {
    pub items: Vec<Vec<u8>>,
    /// Whether the checksum holds, if there is one.
    pub intact: Option<bool>,
}

pub fn read(files: &Files, data: &Data, count: u64) -> Result<Strings> {
    limits::check(data.size(), limits::DECODED_BYTES, "the size of a string tensor")?;
    limits::check(count, limits::OBJECTS, "the number of strings")?;
    if let Some(absence) = data.absence() {
        return Err(absence.error());
    }
    match data {
        Data::Text { of, layout } => {
            let mut strings = parse(&mut Cursor::new(files, of), *layout, count).map_err(|error| match error.code {
                "incomplete" => damaged("its strings are longer than the space they have"),
                _ => error,
            })?;
            strings.intact = strings.intact.or(files.intact(of, data.size())?);
            Ok(strings)
        }
        Data::Sliced { shape, slices, .. } => {
            let (strides, mut whole) =
                (c_strides(shape), Strings { items: vec![Vec::new(); count as usize], intact: None });
            for slice in slices {
                let part = read(files, &slice.data, slice.shape.iter().product())?;
                whole.intact = part.intact.map(|holds| holds && whole.intact != Some(false));
                for (position, item) in (0..).zip(part.items) {
                    let target = dot(&slice.start, &strides) + dot(&unravel(position, &slice.shape), &strides);
                    whole.items[target as usize] = item;
                }
            }
            Ok(whole)
        }
        _ => Err(damaged("its strings have no layout")),
    }
}

fn parse(cursor: &mut Cursor, layout: TextLayout, count: u64) -> Result<Strings> {
    let (mut items, mut intact) = (Vec::new(), None);
    match layout {
        TextLayout::TensorFlow(crc) => {
            let lengths = (0..count).map(|_| cursor.varint()).collect::<Result<Vec<_>>>()?;
            let stored = cursor.number(4)? as u32;
            for length in lengths {
                items.push(cursor.take(length)?.to_vec());
            }
            intact = Some(tensorflow_checksums(&items) == (stored, crc));
        }
        TextLayout::Prefixed => {
            for _ in 0..count {
                let length = cursor.number(4)?;
                items.push(cursor.take(length)?.to_vec());
            }
        }
        TextLayout::Padded { width, wide } => {
            for _ in 0..count {
                let padded = cursor.take(width)?;
                let letter = |code: &[u8]| char::from_u32(little_endian(code) as u32).unwrap_or('\u{fffd}');
                let mut item =
                    if wide { padded.chunks(4).map(letter).collect::<String>().into() } else { padded.to_vec() };
                item.truncate(item.iter().rposition(|&byte| byte != 0).map_or(0, |last| last + 1));
                items.push(item);
            }
        }
    }
    Ok(Strings { items, intact })
}

/// The masked CRC of the lengths, and the plain CRC of the whole. Both hash the lengths as u32s, not as stored.
fn tensorflow_checksums(items: &[Vec<u8>]) -> (u32, u32) {
    let mut hasher = Hasher::new(Kind::Castagnoli);
    items.iter().for_each(|item| hasher.update(&(item.len() as u32).to_le_bytes()));
    let of_lengths = checksum::mask(hasher.value());
    hasher.update(&of_lengths.to_le_bytes());
    items.iter().for_each(|item| hasher.update(item));
    (of_lengths, hasher.value())
}

/// The stored form and its CRC.
pub fn tensorflow_bytes(items: &[Vec<u8>]) -> (Vec<u8>, u32) {
    let (of_lengths, crc) = tensorflow_checksums(items);
    let mut bytes = Vec::new();
    items.iter().for_each(|item| put_varint(&mut bytes, item.len() as u64));
    bytes.extend(of_lengths.to_le_bytes());
    items.iter().for_each(|item| bytes.extend(item));
    (bytes, crc)
}

pub fn put_prefixed(out: &mut Vec<u8>, item: &[u8]) {
    out.extend((item.len() as u32).to_le_bytes());
    out.extend(item);
}
