//! A model at two levels. [`Layer`]s are what people see, freeze and edit. [`expand`] turns them into a [`Graph`] of
//! operators, which the engine runs. Both are plain data.
//!
//! Every shape here is that of one example. The engine adds the batch.

mod builder;
pub mod catalog;
mod expand;
pub mod function;
mod graph;
pub mod head;
pub mod layers;
pub mod limits;
mod model;
pub mod objective;
pub mod op;
pub mod outline;
pub mod presets;
pub mod pytorch;
pub mod resampling;
mod variable;
pub mod window;

pub use expand::{Expansion, expand};
pub use graph::{Graph, LayerNodes, Node, NodeId};
pub use layers::Kind;
pub use model::{INPUT, Layer, Model};
pub use variable::{Initial, Part, VariableSpec};

/// Why a layer cannot work, worded to follow its label, as in "needs an image".
pub type Fault = String;

fn invalid(message: impl Into<String>) -> weightroom_core::Error {
    weightroom_core::Error::new("invalid-model", message)
}
