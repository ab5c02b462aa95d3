//! Works out a trainable model from another framework's checkpoint, and writes it back under that framework's names.
//!
//! A front end reads the file's own description of its model, and gives a [`Described`]. That description (`stated`),
//! a model that the user has `given`, or a `guess` from bare weights proposes plans, and the `judge` ranks them on the
//! user's data. The [`Origin`] remembers the way back, which [`export`] takes.

mod described;
mod draft;
pub mod drawing;
mod export;
mod families;
mod given;
mod guess;
mod import;
mod judge;
mod keras;
mod layout;
mod names;
mod objective;
pub mod onnx;
mod optimizer;
mod origin;
mod plan;
pub mod relayout;
mod report;
mod scaling;
mod stated;
pub mod tensorflow;
mod torch_modules;
mod trace;
pub mod view;

use weightroom_core::dataset::{Dataset, Expected};
use weightroom_core::shapes::spell;
use weightroom_core::state::Source;
use weightroom_core::{Error, Result};

pub use described::{Choices, Described, Fill, Obstacle};
pub use export::{export, translate};
pub use import::{Forward, Hints, Imported, import};
pub use judge::ClassOrder;
pub use layout::Convention;
pub use objective::LossBasis;
pub use optimizer::RecordedSettings;
pub use origin::Origin;
pub use report::{Assumption, Basis, Candidate, Report};

/// Stands for [`describe`], so that a program can import without holding the front ends itself.
pub type Describe<'a> = dyn Fn(&Source, &Choices) -> Result<Option<Described>> + 'a;

/// Gives `None` for a source that is not of its kind.
type FrontEnd = fn(&Source, &Choices) -> Result<Option<Described>>;

/// The first that knows a source describes it, so exact descriptions come before what is known by its names alone.
const FRONT_ENDS: &[FrontEnd] =
    &[onnx::describe, tensorflow::describe, keras::describe, torch_modules::describe, families::describe];

/// The model that the source's files describe, or `None` for bare weights. Only small variables need their values.
pub fn describe(source: &Source, choices: &Choices) -> Result<Option<Described>> {
    let mut described = FRONT_ENDS.iter().find_map(|front_end| front_end(source, choices).transpose()).transpose()?;
    if let Some(described) = &mut described {
        described.cut_before_obstacles(source);
    }
    Ok(described)
}

/// Why the source cannot be trained, as far as can be told without data and without the values of large variables.
pub fn obstacles(source: &Source, choices: &Choices) -> Option<Error> {
    match describe(source, choices) {
        Ok(Some(described)) => described.refusal(),
        Ok(None) => guess::check(source).err(),
        Err(error) => Some(error),
    }
}

/// What the data reader should know of the source's model. Bare weights show only whether it takes token ids.
pub fn expected(source: &Source, choices: &Choices, describe: &Describe) -> Expected {
    match describe(source, choices) {
        Ok(Some(described)) => described.expected(),
        _ => Expected { tokens: guess::takes_tokens(source), ..Expected::default() },
    }
}

fn unsupported(message: impl Into<String>) -> Error {
    Error::new("unsupported-model", message)
}

fn mismatch(message: impl Into<String>) -> Error {
    Error::new("data-mismatch", message)
}

fn wrong_data(wanted: &str, data: &Dataset) -> Error {
    let found = spell_input(&data.shape);
    mismatch(format!("The model takes {wanted}, but the data has {found}. Choose data of the kind it was made for."))
}

fn spell_input(shape: &[usize]) -> String {
    match shape {
        [] => "no examples to show their shape".into(),
        [features] => format!("{features} features"),
        [steps, features] => format!("sequences of {steps} steps with {features} features"),
        [_, _, _] => format!("{} images (channels first)", spell(shape)),
        _ => format!("{} values", spell(shape)),
    }
}
