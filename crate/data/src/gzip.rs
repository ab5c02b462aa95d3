//! Takes gzip off a file that has it.

use std::borrow::Cow;
use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;
use weightroom_core::Result;

use crate::{MAX_BYTES, invalid};

/// Deflate cannot shrink anything further than this.
const MAX_RATIO: usize = 1032;

pub fn inflate<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    let ([0x1f, 0x8b, ..], Some(trailer)) = (bytes, bytes.last_chunk()) else { return Ok(Cow::Borrowed(bytes)) };
    let damaged = |error: io::Error| {
        invalid(format!("{name} is a gzip file that is damaged or cut short ({error}). Download or copy it again."))
    };
    // The trailer is wrong for a file that is cut short, over 4 GiB, or several files joined. What it does not
    // account for is counted without being kept.
    let stated = u32::from_le_bytes(*trailer) as usize;
    let is_plausible = stated <= MAX_BYTES.min(bytes.len().saturating_mul(MAX_RATIO));
    let mut decoder = MultiGzDecoder::new(bytes);
    let start = read(&mut decoder, if is_plausible { stated } else { 0 }).map_err(damaged)?;
    let room = (MAX_BYTES - start.len()) as u64;
    let rest = io::copy(&mut decoder.take(room + 1), &mut io::sink()).map_err(damaged)?;
    if rest == 0 {
        return Ok(Cow::Owned(start));
    }
    if rest > room {
        return Err(invalid(format!("{name} unpacks to over 1 GiB, too much for a tab. Use a part of it.")));
    }
    let length = start.len() + rest as usize;
    drop(start);
    read(&mut MultiGzDecoder::new(bytes), length).map(Cow::Owned).map_err(damaged)
}

fn read(decoder: &mut impl Read, length: usize) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::with_capacity(length);
    decoder.take(length as u64).read_to_end(&mut bytes)?;
    Ok(bytes)
}
