//! The training loop, which joins a run to the engine, and the WebAssembly bindings over it.

mod batches;
mod examples;
mod loaded;
pub mod probe;
mod trainer;

#[cfg(target_arch = "wasm32")]
mod bindings;

pub use examples::Split;
pub use trainer::{Snapshot, Trainer};
