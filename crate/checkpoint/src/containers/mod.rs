//! The general-purpose encodings that checkpoint formats are built on.

pub mod archive;
pub mod compressed;
pub mod flatbuffer;
pub mod hdf5;
pub mod json;
pub mod msgpack;
pub mod pickle;
pub mod protobuf;
pub mod table;
pub mod tar;
pub mod zip;
