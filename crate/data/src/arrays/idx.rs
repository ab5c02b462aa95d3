//! The IDX format of MNIST: two zero bytes, a type, a rank, then big-endian lengths and values.

use weightroom_core::Result;
use weightroom_core::shapes::{count, spell};

use crate::{NamedArray, invalid};

fn element(code: u8) -> Option<(&'static str, usize)> {
    Some(match code {
        0x08 => ("u8", 1),
        0x09 => ("i8", 1),
        0x0b => ("i16", 2),
        0x0c => ("i32", 4),
        0x0d => ("f32", 4),
        0x0e => ("f64", 8),
        _ => return None,
    })
}

pub fn recognise(bytes: &[u8]) -> bool {
    matches!(*bytes, [0, 0, code, 1..=4, ..] if element(code).is_some())
}

pub fn read(name: &str, mut bytes: Vec<u8>) -> Result<NamedArray> {
    let damaged = |what: String| invalid(format!("{name} {what}. Download or copy it again."));
    let Some((dtype, size)) = recognise(&bytes).then(|| element(bytes[2])).flatten() else {
        return Err(damaged("is not an IDX file".into()));
    };
    let start = 4 + 4 * usize::from(bytes[3]);
    let lengths = bytes.get(4..start).ok_or_else(|| damaged("is an IDX file cut short in its header".into()))?;
    let shape: Vec<usize> = lengths.as_chunks().0.iter().map(|&length| u32::from_be_bytes(length) as usize).collect();
    let (wanted, found) = (count(&shape).saturating_mul(size), bytes.len() - start);
    if wanted != found {
        let fault = if found < wanted { "is cut short" } else { "is too long" };
        return Err(damaged(format!(
            "{fault}: its {} IDX values take {wanted} bytes, but it has {found}",
            spell(&shape)
        )));
    }
    bytes.drain(..start);
    if size > 1 {
        bytes.chunks_exact_mut(size).for_each(<[u8]>::reverse);
    }
    Ok(NamedArray { name: String::new(), dtype: dtype.into(), shape, bytes, strings: Vec::new() })
}
