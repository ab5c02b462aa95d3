//! Where bytes are ([`Data`]) and how to get them ([`Files`]).

mod checks;
mod cursor;
mod data;
mod files;
pub(crate) mod gather;
mod memory;
mod narrow;
mod streams;
pub(crate) mod strings;

pub(crate) use cursor::{Cursor, little_endian, put_varint};
pub use data::{Absence, Data, Encoding, FileId, Slice, Span, Term, TextLayout};
pub use files::{CHUNK, Files, Host};
pub use memory::Memory;
pub use narrow::Float6;
