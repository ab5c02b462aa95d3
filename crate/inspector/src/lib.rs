//! Describes a checkpoint's model, and exports a run's, without the engine's download. Each takes a `Source` of
//! source.ts.

use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, from_js, options, set_field, source, to_js};
use weightroom_run::export::{self, OnnxExport};

/// Gives a `ModelSummary`.
#[wasm_bindgen]
pub fn describe(checkpoint: JsValue, choices: JsValue) -> Outcome<JsValue> {
    let choices = options::start(&choices)?.choices();
    Ok(to_js(&weightroom_run::describe::describe(&source::source(&checkpoint)?, &choices)?))
}

/// `{ bytes, snippet, webSnippet, notes }`.
#[wasm_bindgen]
pub fn onnx(checkpoint: JsValue, file_name: &str) -> Outcome<JsValue> {
    let saved = export::read(&source::source(&checkpoint)?)?;
    let OnnxExport { bytes, snippet, web_snippet, notes } = export::to_onnx(&saved, file_name)?;
    let result = js_sys::Object::new().into();
    set_field(&result, "bytes", bytes);
    set_field(&result, "snippet", snippet);
    set_field(&result, "webSnippet", web_snippet);
    set_field(&result, "notes", to_js(&notes));
    Ok(result)
}

/// The run under its source's names, as a safetensors file. Undefined unless it was imported and scales nothing, so
/// that its source's own graph can stand for it.
#[wasm_bindgen(js_name = unscaledSource)]
pub fn unscaled_source(checkpoint: JsValue) -> Outcome<Option<Vec<u8>>> {
    let saved = export::read(&source::source(&checkpoint)?)?;
    let scales = saved.model.normalize.is_some() || saved.model.denormalize.is_some();
    Ok((saved.run.origin.is_some() && !scales).then(|| export::to_source(&saved)).transpose()?)
}

/// Python source for an `nn.Module` of the run's model. It needs only the metadata.
#[wasm_bindgen(js_name = pytorchModule)]
pub fn pytorch_module(metadata: JsValue) -> Outcome<String> {
    Ok(export::to_pytorch_module(&from_js(metadata, "invalid-argument", "The checkpoint's metadata")?)?)
}
