//! The graph that a model was imported from, which goes back out as it came, apart from its metadata.

use prost::Message;
use prost::encoding::{DecodeContext, decode_key, skip_field};

use super::proto::{self, Entry, ValueInfo};
use crate::export::snippets::{Element, Signature};

/// The parts of a `ModelProto` that say how to call it.
#[derive(Message)]
struct Outline {
    #[prost(message, required, tag = "7")]
    graph: GraphOutline,
}

#[derive(Message)]
struct GraphOutline {
    #[prost(message, repeated, tag = "5")]
    initializer: Vec<proto::Tensor>,
    #[prost(message, repeated, tag = "11")]
    input: Vec<ValueInfo>,
    #[prost(message, repeated, tag = "12")]
    output: Vec<ValueInfo>,
}

/// A `ModelProto` with nothing else. Protobuf joins messages that follow each other.
#[derive(Message)]
struct Properties {
    #[prost(message, repeated, tag = "14")]
    metadata_props: Vec<Entry>,
}

/// `None` unless the graph has one input and one output. `example` gives the lengths that the graph leaves open.
pub fn signature(model: &[u8], example: &[usize]) -> Option<Signature> {
    let GraphOutline { initializer, mut input, output } = Outline::decode(model).ok()?.graph;
    input.retain(|input| initializer.iter().all(|tensor| tensor.name != input.name));
    let ([input], [output]) = (&input[..], &output[..]) else { return None };

    let element = match input.element_type() {
        proto::FLOAT => Element::Float32,
        proto::DOUBLE => Element::Float64,
        proto::UINT8 => Element::Uint8,
        proto::INT32 => Element::Int32,
        proto::INT64 => Element::Int64,
        _ => return None,
    };
    let usual = [&[1], example].concat();
    let lengths = input.lengths().enumerate().map(|(axis, length)| length.or(usual.get(axis).copied()));
    let shape = lengths.collect::<Option<_>>()?;
    Some(Signature { input: input.name.clone(), element, shape, output: output.name.clone() })
}

/// `entries` take the place of any with the same keys. `None` if the model is not protobuf.
pub fn with_metadata(model: &[u8], entries: Vec<Entry>) -> Option<Vec<u8>> {
    let is_replaced = |old: &Entry| entries.iter().any(|new| new.key == old.key);
    let mut kept = Vec::new();
    let mut rest = model;
    while !rest.is_empty() {
        let start = rest;
        let (number, wire_type) = decode_key(&mut rest).ok()?;
        skip_field(wire_type, number, &mut rest, DecodeContext::default()).ok()?;
        let field = &start[..start.len() - rest.len()];
        if !Properties::decode(field).ok()?.metadata_props.iter().any(is_replaced) {
            kept.extend(field);
        }
    }
    kept.extend(Properties { metadata_props: entries }.encode_to_vec());
    Some(kept)
}
