//! Reads, explains, edits and writes checkpoints.
//!
//! A checkpoint is an [`Index`]: named variables whose bytes are somewhere. [`open`] makes one from files, [`view`]
//! reads through it in bounded chunks, [`edit`] makes another without copying, and [`export`] writes it out.

pub mod bytes;
mod containers;
mod description;
pub mod edit;
mod errors;
pub mod export;
mod formats;
mod index;
pub mod limits;
pub mod open;
mod pile;
mod roles;
mod text;
pub mod view;

pub use description::{Attachment, Description, DescriptionKind};
pub use index::{Index, Meaning, PlainValue, Problem, Quantisation, Role, Slot, SlotKind, Variable};
pub use weightroom_values::DType;
