//! Training on burn: a model's state, the loop, checkpoints, and the WebAssembly bindings over them.

pub mod batches;
pub mod drawing;
pub mod edits;
pub mod file;
pub mod history;
pub mod network;
pub mod probe;
pub mod restore;
pub mod run;
pub mod scoring;
pub mod start;
pub mod trainer;
pub mod variables;

#[cfg(target_arch = "wasm32")]
mod bindings;
