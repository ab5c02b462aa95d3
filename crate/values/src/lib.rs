//! Element types and the loops over their values. This crate is compiled for speed, and the readers for size.

pub mod affine;
pub mod blend;
pub mod checksum;
pub mod convert;
pub mod decode;
mod distance;
mod dtype;
mod histogram;
mod lanes;
#[cfg(feature = "pixels")]
pub mod pixels;
pub mod profile;
mod quantised;
mod tally;

pub use distance::Distance;
pub use dtype::{DType, Nibble};
pub use histogram::Histogram;
pub use quantised::Quantised;
pub use tally::{Moments, Tally};
