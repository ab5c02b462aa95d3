//! What a file may ask of us. Each is far above real use; docs/formats.md lists them.

use weightroom_core::{Error, Result};

const MIB: u64 = 1 << 20;

/// A JSON header, a pickle, an index block, an object graph.
pub const HEADER_BYTES: u64 = 100 * MIB;
pub const VARIABLES: u64 = 1_000_000;
pub const NAME_BYTES: u64 = 4096;
/// All the names and object paths of one checkpoint together.
pub const TEXT_BYTES: u64 = 256 * MIB;
pub const RANK: u64 = 32;
/// Elements in one tensor, small enough that its byte count is exact in JavaScript.
pub const ELEMENTS: u64 = 1 << 48;
pub const NESTING: u64 = 64;
/// Objects in a pickle, nodes in an object graph, items in a JSON document.
pub const OBJECTS: u64 = 8_000_000;
pub const SLICES: u64 = 4096;
pub const SHARDS: u64 = 99_999;
/// What has to be held whole: a string tensor, a Snappy block, a chunked HDF5 dataset, a file in LZ4.
pub const DECODED_BYTES: u64 = 256 * MIB;
/// How much larger than its storage a deflated member or an expanded view may be. Deflate itself stops at 1,032.
pub const EXPANSION: u64 = 1100;
/// A whole file in gzip or zlib, which has to be inflated once to be opened.
pub const UNPACKED_BYTES: u64 = 2048 * MIB;
/// Plain values that are shown. Further ones are left out, with a line that says so.
pub const VALUES: usize = 10_000;
/// One call of `read`.
pub const READ_BYTES: u64 = 2047 * MIB;
pub const CSV_CELLS: u64 = 1_000_000;

pub fn check(amount: u64, limit: u64, what: &str) -> Result<()> {
    if amount > limit {
        Err(Error::new("limit", format!("{what} is {amount}, and the limit is {limit}")))
    } else {
        Ok(())
    }
}
