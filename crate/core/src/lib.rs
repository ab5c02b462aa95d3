//! Types that every other crate shares.

pub mod dataset;
pub mod error;
pub mod keras;
pub mod metadata;
pub mod model;
pub mod optimizer;
pub mod random;
pub mod safetensors;
pub mod schedule;
pub mod settings;
pub mod shapes;
pub mod spread;
pub mod state;

pub use error::{Error, Result};
