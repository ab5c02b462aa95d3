//! Works out a trainable model from another framework's checkpoint, and writes it back under that framework's names.
//!
//! A front end reads the file's own description of its model, and gives a [`Described`].

mod described;
mod draft;
mod families;
mod keras;
mod torch_modules;
pub mod onnx;
mod trace;
pub mod view;

use weightroom_core::state::Source;
use weightroom_core::{Error, Result};

pub use described::{Choices, Described, Fill, Obstacle};

/// Gives `None` for a source that is not of its kind.
type FrontEnd = fn(&Source, &Choices) -> Result<Option<Described>>;

/// The first that knows a source describes it, so exact descriptions come before what is known by its names alone.
const FRONT_ENDS: &[FrontEnd] = &[
    onnx::describe,
    // tensorflow

    keras::describe,
    torch_modules::describe,
    families::describe,
];

/// The model that the source's files describe, or `None` for bare weights. Only small variables need their values.
pub fn describe(source: &Source, choices: &Choices) -> Result<Option<Described>> {
    FRONT_ENDS.iter().find_map(|front_end| front_end(source, choices).transpose()).transpose()
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new("unsupported-model", message)
}
