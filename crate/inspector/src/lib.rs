//! Describes a checkpoint's model, and exports a run's, without the engine's download. Each takes a `Source` of
//! source.ts.

use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, options, source, to_js};

/// Gives a `ModelSummary`.
#[wasm_bindgen]
pub fn describe(checkpoint: JsValue, choices: JsValue) -> Outcome<JsValue> {
    let choices = options::start(&choices)?.choices();
    Ok(to_js(&weightroom_run::describe::describe(&source::source(&checkpoint)?, &choices)?))
}
