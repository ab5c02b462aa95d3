//! A whole file inside gzip, zlib or LZ4, as joblib, burn and `tar` write them.

use std::io::Read;

use miniz_oxide::inflate::stream::{InflateState, inflate};
use miniz_oxide::{DataFormat, MZError, MZFlush, MZStatus};
use weightroom_core::Result;
use weightroom_values::checksum::{Hasher, Kind};

use crate::bytes::{Cursor, Data, Encoding, Files, little_endian};
use crate::errors::{damaged, incomplete, unsupported};
use crate::limits;

const STEP: usize = 1 << 18;
const UNPACKED: &str = "its size when decompressed";

#[derive(Clone, Copy, PartialEq)]
pub enum Codec {
    Gzip,
    Zlib,
    Lz4,
}

impl Codec {
    pub fn of(head: &[u8]) -> Option<Self> {
        match head {
            [0x1f, 0x8b, 8, ..] => Some(Self::Gzip),
            [0x78, 0x01 | 0x5e | 0x9c | 0xda, ..] => Some(Self::Zlib),
            [0x04, 0x22, 0x4d, 0x18, ..] => Some(Self::Lz4),
            _ => None,
        }
    }

    /// Up to `most` bytes from the start of what the file holds, and none if it does not decode.
    pub fn head(self, files: &Files, file: &Data, most: usize) -> Vec<u8> {
        let mut head = Vec::new();
        if self == Self::Lz4 {
            _ = lz4_reader(files, file).take(most as u64).read_to_end(&mut head);
        } else if let Ok(input) = self.deflated(files, file).and_then(|deflated| files.head(&deflated, 1 << 16)) {
            head.resize(most, 0);
            let result = inflate(&mut InflateState::new_boxed(DataFormat::Raw), &input, &mut head, MZFlush::None);
            head.truncate(result.bytes_written);
        }
        head
    }

    /// What the file holds. None of the three says reliably how much that is, so this decodes it once.
    pub fn unpack(self, files: &Files, file: &Data) -> Result<Data> {
        if self == Self::Lz4 {
            let size = lz4(files, file)?.len() as u64;
            return Ok(Data::Decoded { of: Box::new(file.clone()), encoding: Encoding::Lz4, size });
        }
        let deflated = self.deflated(files, file)?;
        let size = match self {
            // The inflater checks zlib's checksum by itself.
            Self::Zlib => measure(files, file, DataFormat::Zlib, &mut |_| {})?.size,
            _ => measure_gzip(files, &deflated)?,
        };
        Ok(Data::Inflated { of: Box::new(deflated), size })
    }

    /// All that follows the header.
    fn deflated(self, files: &Files, file: &Data) -> Result<Data> {
        const HEADER_CRC: u8 = 2;
        const EXTRA: u8 = 4;
        const NAME: u8 = 8;
        const COMMENT: u8 = 16;
        if self == Self::Zlib {
            return Ok(file.after(2));
        }
        let mut cursor = Cursor::new(files, file);
        let flags = cursor.take(10)?[3];
        if flags & EXTRA != 0 {
            let length = cursor.number(2)?;
            cursor.skip(length)?;
        }
        for _ in [NAME, COMMENT].into_iter().filter(|flag| flags & flag != 0) {
            while cursor.byte()? != 0 {
                limits::check(cursor.position(), STEP as u64, "the size of its gzip header")?;
            }
        }
        if flags & HEADER_CRC != 0 {
            cursor.skip(2)?;
        }
        Ok(file.after(cursor.position()))
    }
}

struct Measured {
    consumed: u64,
    size: u64,
}

fn measure(files: &Files, stream: &Data, format: DataFormat, visit: &mut dyn FnMut(&[u8])) -> Result<Measured> {
    let mut state = InflateState::new_boxed(format);
    let mut out = vec![0; STEP];
    let mut measured = Measured { consumed: 0, size: 0 };
    loop {
        let input = files.bytes(stream, measured.consumed, (stream.size() - measured.consumed).min(STEP as u64))?;
        let result = inflate(&mut state, &input, &mut out, MZFlush::None);
        visit(&out[..result.bytes_written]);
        measured.consumed += result.bytes_consumed as u64;
        measured.size += result.bytes_written as u64;
        limits::check(measured.size, limits::UNPACKED_BYTES, UNPACKED)?;
        match result.status {
            Ok(MZStatus::StreamEnd) => return Ok(measured),
            Ok(_) | Err(MZError::Buf) if result.bytes_consumed + result.bytes_written > 0 => {}
            Ok(_) | Err(MZError::Buf) => return Err(incomplete("its compressed data stops short")),
            Err(_) => return Err(damaged("its compressed data does not inflate")),
        }
    }
}

fn measure_gzip(files: &Files, deflated: &Data) -> Result<u64> {
    const TRAILER: u64 = 8;
    let mut hasher = Hasher::new(Kind::Zip);
    let Measured { consumed, size } = measure(files, deflated, DataFormat::Raw, &mut |bytes| hasher.update(bytes))?;
    if little_endian(&files.bytes(deflated, consumed, TRAILER)?[..4]) as u32 != hasher.value() {
        return Err(damaged("its compressed data fails its checksum"));
    }
    match Codec::of(&files.head(&deflated.after(consumed + TRAILER), 4)?) {
        Some(Codec::Gzip) => Err(unsupported("it is several gzip streams in a row")),
        _ => Ok(size),
    }
}

struct Input<'a>(Cursor<'a>);

impl Read for Input<'_> {
    fn read(&mut self, out: &mut [u8]) -> std::io::Result<usize> {
        let count = (self.0.data.size() - self.0.position()).min(out.len() as u64);
        out[..count as usize].copy_from_slice(Cursor::take(&mut self.0, count).map_err(std::io::Error::other)?);
        Ok(count as usize)
    }
}

fn lz4_reader<'a>(files: &'a Files, file: &'a Data) -> impl Read + 'a {
    lz4_flex::frame::FrameDecoder::new(Input(Cursor::new(files, file)))
}

pub fn lz4(files: &Files, file: &Data) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match lz4_reader(files, file).take(limits::DECODED_BYTES + 1).read_to_end(&mut bytes) {
        Ok(size) => limits::check(size as u64, limits::DECODED_BYTES, UNPACKED).map(|()| bytes),
        Err(error) if error.kind() == std::io::ErrorKind::UnexpectedEof => {
            Err(incomplete("its compressed data stops short"))
        }
        Err(_) => Err(damaged("its compressed data does not decode")),
    }
}
