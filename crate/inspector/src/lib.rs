//! Describes a checkpoint's model, and exports a run's, without the engine's download. Each takes a `Source` of
//! source.ts.

use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, from_js, options, set_field, source, to_js};
use weightroom_core::state::Source;
use weightroom_run::export::{self, OnnxExport};

/// Reads one checkpoint's description of its model.
#[wasm_bindgen]
pub struct Reader(Source);

#[wasm_bindgen]
impl Reader {
    #[wasm_bindgen(constructor)]
    pub fn new(checkpoint: JsValue) -> Outcome<Self> {
        Ok(Self(source::source(&checkpoint)?))
    }

    /// A `ModelSummary`, for the page.
    pub fn summary(&self, options: JsValue) -> Outcome<JsValue> {
        Ok(to_js(&weightroom_run::describe::describe(&self.0, &options::choices(&options)?)?))
    }

    /// For a trainer. It takes `Choices` and gives an `Option<Described>`, both as JSON.
    pub fn described(&self, choices: &str) -> Outcome<String> {
        let choices = serde_json::from_str(choices).expect("the trainer's own JSON");
        Ok(serde_json::to_string(&weightroom_import::describe(&self.0, &choices)?).expect("plain data"))
    }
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
