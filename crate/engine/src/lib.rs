//! Runs and trains a graph on one of burn's backends.
//!
//! `lower` turns a graph into a program of `operators`. A [`Network`] holds that program with its variables on a
//! [`Device`]. Every tensor is a flat run of f32, one example after another, and the program knows what it means. No
//! kernel uses atomics or depends on timing, so a run repeats bit for bit.

mod block;
mod cpu;
mod device;
mod gather;
#[cfg(feature = "webgpu")]
mod gpu;
mod launch;
mod loss;
mod lower;
mod network;
mod norms;
mod operators;
mod packing;
mod program;
mod tape;
mod update;

pub use cpu::helpers::{Helpers, Mailbox, help, set_helpers};
pub use cpu::{Cpu, on_cpu, predict_on_cpu};
pub use device::Device;
pub use gather::{Crop, Pick};
pub use loss::LOSS_SLOTS;
pub use network::{Batch, Gradients, Learning, Network, Prediction, Stage};

/// Both devices work on vectors of four floats.
const LANES: usize = 4;
