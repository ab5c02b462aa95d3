//! Describes a checkpoint's model, and exports a run's, without the engine's download. Each takes a `Source` of
//! source.ts.

use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, from_js, options, set_field, source, to_js};
use weightroom_core::state::Source;
use weightroom_run::export::{self, OnnxContent, OnnxExport};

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

    /// A `Drawing`, for the page.
    pub fn drawing(&self) -> Outcome<JsValue> {
        let own = weightroom_run::file::read_model(&self.0.metadata)?;
        Ok(to_js(&weightroom_import::drawing::draw(&self.0, own)?))
    }

    /// For a trainer. It takes `Choices` and gives an `Option<Described>`, both as JSON.
    pub fn described(&self, choices: &str) -> Outcome<String> {
        let choices = serde_json::from_str(choices).expect("the trainer's own JSON");
        Ok(serde_json::to_string(&weightroom_import::describe(&self.0, &choices)?).expect("plain data"))
    }
}

/// An `OnnxExport` of exports.ts.
#[wasm_bindgen]
pub fn onnx(checkpoint: JsValue, file_name: &str) -> Outcome<JsValue> {
    let saved = export::read(&source::source(&checkpoint)?)?;
    let OnnxExport { content, snippets, notes } = export::to_onnx(&saved, file_name)?;
    let result = js_sys::Object::new().into();
    set_field(&result, "isSource", matches!(content, OnnxContent::Source(_)));
    let (OnnxContent::File(bytes) | OnnxContent::Source(bytes)) = content;
    set_field(&result, "bytes", bytes);
    if let Some(snippets) = snippets {
        set_field(&result, "snippet", snippets.python);
        set_field(&result, "webSnippet", snippets.javascript);
    }
    set_field(&result, "notes", to_js(&notes));
    Ok(result)
}

/// Python source for an `nn.Module` of the run's model. It needs only the metadata.
#[wasm_bindgen(js_name = pytorchModule)]
pub fn pytorch_module(metadata: JsValue) -> Outcome<String> {
    Ok(export::to_pytorch_module(&from_js(metadata, "invalid-argument", "The checkpoint's metadata")?)?)
}
