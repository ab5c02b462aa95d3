//! The general-purpose encodings that checkpoint formats are built on.

pub mod hdf5;
pub mod json;
pub mod pickle;
pub mod protobuf;
pub mod table;
pub mod zip;
