//! Decodes the protobuf of a graph.

use prost::Message;
use prost::encoding::{DecodeContext, WireType, decode_key, decode_varint, skip_field};
use weightroom_core::state::Description;
use weightroom_core::{Error, Result};
use weightroom_values::DType;

use super::Element;

/// An empty message is two bytes in a file and a whole struct once decoded, so they are counted first.
const MAX_MESSAGES: usize = 2_000_000;
/// Prost refuses anything deeper.
const MAX_DEPTH: usize = 100;

pub fn decode<M: Message + Default>(description: &Description) -> Result<M> {
    let name = &description.name;
    let mut messages = 0;
    count_messages(&description.bytes, MAX_DEPTH, &mut messages);
    if messages > MAX_MESSAGES {
        return Err(crate::unsupported(format!("The graph in {name} is too large for a tab. Choose a smaller model.")));
    }
    M::decode(&description.bytes[..]).map_err(|_| damaged(description))
}

pub fn damaged(description: &Description) -> Error {
    crate::unsupported(format!("The graph in {} is damaged. Save or download the model again.", description.name))
}

/// Counts every field that might be a message, since the bytes alone do not tell one from a string.
fn count_messages(mut bytes: &[u8], depth_left: usize, messages: &mut usize) -> Option<()> {
    while !bytes.is_empty() && *messages <= MAX_MESSAGES {
        let (number, wire_type) = decode_key(&mut bytes).ok()?;
        if wire_type == WireType::LengthDelimited {
            let length = usize::try_from(decode_varint(&mut bytes).ok()?).ok()?;
            *messages += 1;
            count_messages(bytes.split_off(..length)?, depth_left.checked_sub(1)?, messages);
        } else {
            skip_field(wire_type, number, &mut bytes, DecodeContext::default()).ok()?;
        }
    }
    Some(())
}

pub fn numbers(dtype: DType, bytes: &[u8]) -> Vec<f64> {
    let mut numbers = vec![0.0; bytes.len() / dtype.width().max(1)];
    weightroom_values::decode::numbers(dtype, bytes, &mut numbers);
    numbers
}

impl Element {
    pub fn of(dtype: DType) -> Self {
        match dtype {
            DType::Bool => Self::Truth,
            _ if dtype.is_float() => Self::Real,
            _ => Self::Whole,
        }
    }
}
