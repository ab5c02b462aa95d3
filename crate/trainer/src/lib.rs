//! The training loop, which joins a run to the engine, and the WebAssembly bindings over it.

mod batches;
mod examples;
mod loaded;
#[cfg(feature = "webgpu")]
pub mod measure;
pub mod probe;
mod trainer;
pub mod trial;

#[cfg(target_arch = "wasm32")]
mod bindings;

pub use examples::Split;
pub use trainer::replicas::{Blueprint, Replica, Replicas};
pub use trainer::{Later, Snapshot, Trainer};
