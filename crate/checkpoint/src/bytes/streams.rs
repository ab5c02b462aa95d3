//! Encodings that cannot be entered in the middle. Reading onwards is cheap; going back starts again.

use std::cell::RefCell;

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZFlush};
use weightroom_core::Result;

use super::{Cursor, Data, Files, little_endian};
use crate::containers::hdf5;
use crate::errors::damaged;
use crate::limits;

/// Up to this size a stream is decoded whole, which gives random access.
const SMALL: u64 = 1 << 20;
const STREAMS_KEPT: usize = 3;
const STEP: u64 = 1 << 20;

#[derive(Default)]
struct Stream {
    /// The decoded bytes from `start` on.
    window: Vec<u8>,
    start: u64,
    /// How much of the encoded form has been used.
    consumed: u64,
    inflater: Option<Box<InflateState>>,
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
        kept.retain(|(_, stream)| stream.window.len() as u64 <= 16 * SMALL);
        if kept.len() == STREAMS_KEPT {
            kept.remove(0);
        }
        kept.push((data.clone(), stream));
    }
}

impl Files {
    pub(super) fn read_decoded(&self, data: &Data, mut offset: u64, mut out: &mut [u8]) -> Result<()> {
        let mut stream = self.streams.take(data).filter(|stream| stream.start <= offset).unwrap_or_default();
        while !out.is_empty() {
            let end = stream.start + stream.window.len() as u64;
            if offset >= end {
                // The window grows with the position, so that a look at a header decodes little.
                let size = (data.size() - end).min((offset + out.len() as u64).clamp(4096, STEP).next_multiple_of(8));
                let next = self.decode_next(data, &mut stream, size)?;
                if next.is_empty() {
                    return Err(damaged("its compressed data is shorter than it says"));
                } else if data.size() <= 16 * SMALL && !stream.window.is_empty() {
                    stream.window.extend(next);
                } else {
                    (stream.start, stream.window) = (end, next);
                }
                continue;
            }
            let (now, later) = out.split_at_mut((end - offset).min(out.len() as u64) as usize);
            now.copy_from_slice(&stream.window[(offset - stream.start) as usize..][..now.len()]);
            (offset, out) = (offset + now.len() as u64, later);
        }
        self.streams.keep(data, stream);
        Ok(())
    }

    /// The next `size` bytes, or all of them for an encoding that only decodes whole.
    fn decode_next(&self, data: &Data, stream: &mut Stream, size: u64) -> Result<Vec<u8>> {
        match data {
            Data::Inflated { of, .. } => self.inflate(of, stream, size as usize),
            Data::Varints { of, width, .. } => {
                let (mut cursor, mut out) = (Cursor::new(self, of), Vec::new());
                cursor.seek(stream.consumed)?;
                while (out.len() as u64) < size {
                    let value = cursor.varint().map_err(|_| damaged("it holds fewer values than its shape needs"))?;
                    out.extend(&value.to_le_bytes()[..usize::from(*width)]);
                }
                stream.consumed = cursor.position();
                Ok(out)
            }
            _ if std::mem::replace(&mut stream.consumed, 1) > 0 => Ok(Vec::new()),
            Data::Snappy { of, size } => {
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

    fn inflate(&self, deflated: &Data, stream: &mut Stream, size: usize) -> Result<Vec<u8>> {
        let state = stream.inflater.get_or_insert_with(|| InflateState::new_boxed(DataFormat::Raw));
        let (mut out, mut filled) = (vec![0; size], 0);
        while filled < size {
            let wanted = (deflated.size() - stream.consumed).min((size - filled).max(4096) as u64);
            let input = self.bytes(deflated, stream.consumed, wanted)?;
            let result = inflate(state, &input, &mut out[filled..], MZFlush::None);
            stream.consumed += result.bytes_consumed as u64;
            filled += result.bytes_written;
            if filled < size && (result.status.is_err() || result.bytes_consumed + result.bytes_written == 0) {
                return Err(damaged("its compressed data does not inflate"));
            }
        }
        Ok(out)
    }
}
