//! Takes gzip off a file that has it.

use std::borrow::Cow;
use std::io::Read;

use flate2::bufread::MultiGzDecoder;
use weightroom_core::Result;

use crate::invalid;

/// The examples and a copy of them have to fit in wasm's 4 GiB.
const MAX_BYTES: usize = 1 << 30;
/// Deflate cannot shrink anything further than this.
const MAX_RATIO: usize = 1032;

pub fn inflate<'a>(name: &str, bytes: &'a [u8]) -> Result<Cow<'a, [u8]>> {
    let ([0x1f, 0x8b, ..], Some(trailer)) = (bytes, bytes.last_chunk()) else { return Ok(Cow::Borrowed(bytes)) };
    let stated = u32::from_le_bytes(*trailer) as usize;
    let plausible = stated <= MAX_BYTES.min(bytes.len().saturating_mul(MAX_RATIO));
    let mut inflated = Vec::with_capacity(if plausible { stated } else { 0 });
    MultiGzDecoder::new(bytes).take(MAX_BYTES as u64).read_to_end(&mut inflated).map_err(|error| {
        invalid(format!("{name} is a gzip file that is damaged or cut short ({error}). Download or copy it again."))
    })?;
    if inflated.len() == MAX_BYTES {
        return Err(invalid(format!("{name} unpacks to over 1 GiB, too much for a tab. Use a part of it.")));
    }
    Ok(Cow::Owned(inflated))
}
