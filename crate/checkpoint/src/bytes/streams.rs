//! Encodings that cannot be entered in the middle. Reading onwards is cheap; going back starts again from a mark.

use std::cell::RefCell;

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush};
use weightroom_core::Result;

use super::{Cursor, Data, Encoding, Files, little_endian};
use crate::containers::{compressed, hdf5, msgpack};
use crate::errors::damaged;
use crate::limits;

/// Up to this size a stream is decoded whole, which gives random access.
const SMALL: u64 = 1 << 20;
const STREAMS_KEPT: usize = 3;
const STEP: u64 = 1 << 20;
/// A cursor reads ahead, and so comes back a little way. That must not start a long stream again.
const LOOK_BACK: usize = 1 << 16;
/// A mark holds 43 kB.
const MOST_MARKS: u64 = 128;
const WINDOWS_KEPT: usize = 8;

/// Decoded bytes.
#[derive(Default)]
struct Window {
    start: u64,
    bytes: Vec<u8>,
}

impl Window {
    fn end(&self) -> u64 {
        self.start + self.bytes.len() as u64
    }

    fn holds(&self, offset: u64) -> bool {
        (self.start..self.end()).contains(&offset)
    }
}

#[derive(Clone, Default)]
struct Decoder {
    /// How much of the encoded form has been used.
    consumed: u64,
    inflater: Option<Box<InflateState>>,
}

#[derive(Default)]
struct Stream {
    /// It ends where the decoder is.
    window: Window,
    decoder: Decoder,
    /// The decoder as it was at some earlier positions, in their order.
    marks: Vec<(u64, Decoder)>,
    /// The windows that were left for a mark, the latest used last. HDF5, and a zip inside a zip, keep coming back.
    earlier: Vec<Window>,
}

impl Stream {
    fn window_at(&mut self, offset: u64) -> Option<&Window> {
        if self.window.holds(offset) {
            return Some(&self.window);
        }
        let position = self.earlier.iter().position(|window| window.holds(offset))?;
        self.earlier[position..].rotate_left(1);
        self.earlier.last()
    }

    /// Goes to the last mark before `offset`, unless decoding onwards from here is shorter.
    fn approach(&mut self, offset: u64) {
        let mark = self.marks.iter().rfind(|(position, _)| *position <= offset);
        let start = mark.map_or(0, |(position, _)| *position);
        if (start..=offset).contains(&self.window.end()) {
            return;
        }
        self.decoder = mark.map(|(_, decoder)| decoder.clone()).unwrap_or_default();
        if self.earlier.len() == WINDOWS_KEPT {
            self.earlier.remove(0);
        }
        self.earlier.push(std::mem::replace(&mut self.window, Window { start, bytes: Vec::new() }));
    }

    /// Adds the next bytes of a stream of `size` in all.
    fn extend(&mut self, next: Vec<u8>, size: u64) {
        let is_kept_whole = size <= 16 * SMALL;
        if !is_kept_whole {
            let dropped = self.window.bytes.len().saturating_sub(LOOK_BACK);
            self.window.bytes.drain(..dropped);
            self.window.start += dropped as u64;
        }
        self.window.bytes.extend(next);

        let last_mark = self.marks.last().map_or(0, |(position, _)| *position);
        if !is_kept_whole && self.window.end() >= last_mark + STEP.max(size / MOST_MARKS) {
            self.marks.push((self.window.end(), self.decoder.clone()));
        }
    }
}

#[derive(Default)]
pub struct Streams(RefCell<Vec<(Data, Stream)>>);

impl Streams {
    fn take(&self, data: &Data) -> Option<Stream> {
        let mut kept = self.0.borrow_mut();
        let position = kept.iter().position(|(key, _)| key == data)?;
        Some(kept.remove(position).1)
    }

    fn keep(&self, data: &Data, stream: Stream) {
        let mut kept = self.0.borrow_mut();
        kept.retain(|(_, stream)| stream.window.bytes.len() as u64 <= 16 * SMALL);
        if kept.len() == STREAMS_KEPT {
            kept.remove(0);
        }
        kept.push((data.clone(), stream));
    }
}

impl Files {
    pub(super) fn read_decoded(&self, data: &Data, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        let mut stream = self.streams.take(data).unwrap_or_default();
        while !out.is_empty() {
            if let Some(window) = stream.window_at(offset) {
                let (now, later) = out.split_at_mut((window.end() - offset).min(out.len() as u64) as usize);
                now.copy_from_slice(&window.bytes[(offset - window.start) as usize..][..now.len()]);
                offset += now.len() as u64;
                out = later;
                continue;
            }
            stream.approach(offset);
            // The window grows with the position, so that a look at a header decodes little.
            let wanted = (offset + out.len() as u64).clamp(4096, STEP).next_multiple_of(8);
            let left = data.size().saturating_sub(stream.window.end());
            let next = self.decode_next(data, &mut stream.decoder, wanted.min(left))?;
            if next.is_empty() {
                return Err(damaged("its compressed data is shorter than it says"));
            }
            stream.extend(next, data.size());
        }
        self.streams.keep(data, stream);
        Ok(())
    }

    /// The next `size` bytes, or all of them for an encoding that only decodes whole.
    fn decode_next(&self, data: &Data, decoder: &mut Decoder, size: u64) -> Result<Vec<u8>> {
        match data {
            Data::Inflated { of, .. } => self.inflate(of, decoder, size as usize),
            Data::Decoded { of, encoding, .. } if !matches!(encoding, Encoding::Snappy | Encoding::Lz4) => {
                let mut cursor = Cursor::new(self, of);
                let mut out = Vec::new();
                cursor.seek(decoder.consumed)?;
                while (out.len() as u64) < size {
                    decode_item(&mut cursor, *encoding, &mut out).map_err(|error| match error.code {
                        "incomplete" => damaged("it holds fewer values than its shape needs"),
                        _ => error,
                    })?;
                }
                decoder.consumed = cursor.position();
                Ok(out)
            }
            _ if std::mem::replace(&mut decoder.consumed, 1) > 0 => Ok(Vec::new()),
            Data::Decoded { of, encoding: Encoding::Lz4, .. } => compressed::lz4(self, of),
            Data::Decoded { of, size, .. } => {
                limits::check(of.size().max(*size), limits::DECODED_BYTES, "the size of a compressed block")?;
                let mut out = vec![0; *size as usize];
                let decoded = snap::raw::Decoder::new().decompress(&self.bytes(of, 0, of.size())?, &mut out);
                decoded.map(|_| out).map_err(|_| damaged("a Snappy block does not decompress"))
            }
            Data::Hdf5 { file, path, size } => {
                limits::check(*size, limits::DECODED_BYTES, "the size of a chunked dataset")?;
                hdf5::read_whole(self, file, path)
            }
            Data::Scattered { parts, width, shape } => {
                let largest = data.size().max(parts[0].size()).max(parts[1].size());
                limits::check(largest, limits::DECODED_BYTES, "the size of a sparse tensor")?;
                self.scatter(parts, usize::from(*width), shape)
            }
            _ => Ok(Vec::new()),
        }
    }

    fn scatter(&self, [values, coordinates]: &[Data; 2], width: usize, shape: &[u64]) -> Result<Vec<u8>> {
        let values = self.bytes(values, 0, values.size())?;
        let coordinates = self.bytes(coordinates, 0, coordinates.size())?;
        let mut coordinates = coordinates.chunks(8).map(little_endian);
        let mut dense = vec![0; shape.iter().product::<u64>() as usize * width];
        for value in values.chunks(width) {
            let mut position = 0;
            for &length in shape {
                let coordinate = coordinates.next().filter(|&coordinate| coordinate < length);
                position = position * length + coordinate.ok_or_else(|| damaged("a value lies outside its tensor"))?;
            }
            dense[position as usize * width..][..width].copy_from_slice(value);
        }
        Ok(dense)
    }

    fn inflate(&self, deflated: &Data, decoder: &mut Decoder, size: usize) -> Result<Vec<u8>> {
        let state = decoder.inflater.get_or_insert_with(|| InflateState::new_boxed(DataFormat::Raw));
        let (mut out, mut filled) = (vec![0; size], 0);
        while filled < size {
            let wanted = (deflated.size() - decoder.consumed).min((size - filled).max(4096) as u64);
            let input = self.bytes(deflated, decoder.consumed, wanted)?;
            let result = inflate(state, &input, &mut out[filled..], MZFlush::None);
            decoder.consumed += result.bytes_consumed as u64;
            filled += result.bytes_written;
            if filled < size && (result.status.is_err() || result.bytes_consumed + result.bytes_written == 0) {
                return Err(damaged("its compressed data does not inflate"));
            }
        }
        Ok(out)
    }
}

fn decode_item(cursor: &mut Cursor, encoding: Encoding, out: &mut Vec<u8>) -> Result<()> {
    match encoding {
        Encoding::Varints { width } => out.extend(&cursor.varint()?.to_le_bytes()[..usize::from(width)]),
        Encoding::MessagePack { width } => out.extend(&msgpack::element(cursor)?[..usize::from(width)]),
        Encoding::Latin1 => match cursor.byte()? {
            ascii @ 0..0x80 => out.push(ascii),
            lead => out.push(lead << 6 | cursor.byte()? & 0x3f),
        },
        Encoding::Nibbles(nibble) => {
            let byte = cursor.byte()?;
            out.extend([byte & 0xf, byte >> 4].into_iter().flat_map(|bits| nibble.value(bits).to_le_bytes()));
        }
        Encoding::Float6(kind) => {
            let group = [cursor.byte()?, cursor.byte()?, cursor.byte()?];
            out.extend(kind.unpack(group).into_iter().flat_map(f32::to_le_bytes));
        }
        Encoding::Snappy | Encoding::Lz4 => return Err(damaged("its compressed data does not decode")),
    }
    Ok(())
}
