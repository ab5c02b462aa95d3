//! Takes gzip off a file that has it.

use std::borrow::Cow;
use std::io::{self, Read};

use flate2::bufread::MultiGzDecoder;
use weightroom_core::Result;

use crate::{MAX_BYTES, invalid};

/// Deflate cannot shrink anything further than this.
const MAX_RATIO: usize = 1032;

pub fn inflate<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    inflate_within(name, bytes, MAX_BYTES)
}

fn inflate_within<'a>(name: &str, bytes: &'a [u8], limit: usize) -> Result<Cow<'a, [u8]>> {
    let ([0x1f, 0x8b, ..], Some(trailer)) = (bytes, bytes.last_chunk()) else { return Ok(Cow::Borrowed(bytes)) };
    let damaged = |error: io::Error| {
        invalid(format!("{name} is a gzip file that is damaged or cut short ({error}). Download or copy it again."))
    };
    // The trailer is wrong for a file that is cut short, over 4 GiB, or several files joined. What it does not
    // account for is counted without being kept.
    let stated = u32::from_le_bytes(*trailer) as usize;
    let is_plausible = stated <= limit.min(bytes.len().saturating_mul(MAX_RATIO));
    let mut decoder = MultiGzDecoder::new(bytes);
    let start = read(&mut decoder, if is_plausible { stated } else { 0 }).map_err(damaged)?;
    let room = (limit - start.len()) as u64;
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

#[cfg(test)]
mod tests {
    use flate2::Compression;
    use flate2::read::GzEncoder;

    use super::*;

    #[test]
    fn a_file_beyond_the_limit_is_not_called_damaged() {
        let mut packed = Vec::new();
        GzEncoder::new(&[b'0'; 1000][..], Compression::fast()).read_to_end(&mut packed).unwrap();
        assert_eq!(inflate_within("a.gz", &packed, 1000).unwrap().len(), 1000);
        for (bytes, limit) in [(packed.clone(), 999), (packed.repeat(3), 2999)] {
            assert!(inflate_within("a.gz", &bytes, limit).unwrap_err().message.contains("too much for a tab"));
        }
    }
}
