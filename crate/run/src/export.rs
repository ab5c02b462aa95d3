//! A run's model in forms that other programs load.

use weightroom_core::{Error, Result};

use crate::Saved;

/// A safetensors file with the variables under the names and layouts of the checkpoint that they came from.
pub fn to_source(Saved { model, run, state }: &Saved) -> Result<Vec<u8>> {
    let Some(origin) = &run.origin else {
        let message = "This model was made here, so it has no other names to go back to. Use its checkpoint.";
        return Err(Error::new("not-imported", message));
    };
    weightroom_import::export(origin, model, state, &run.settings, run.step)
}
