//! What a trainer is asked to start from, read before its data is.

use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, options, source, to_js};
use weightroom_core::dataset::Expected;
use weightroom_core::state::Source;
use weightroom_run::start::{self, Options};

#[wasm_bindgen]
pub struct Request {
    #[wasm_bindgen(skip)]
    pub options: Options,
    #[wasm_bindgen(skip)]
    pub source: Option<Source>,
    #[wasm_bindgen(skip)]
    pub expected: Expected,
}

#[wasm_bindgen]
impl Request {
    /// `from` is a `Source` of source.ts, or undefined.
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue, from: JsValue) -> Outcome<Self> {
        let options = options::start(&options)?;
        let source = (!from.is_undefined()).then(|| source::source(&from)).transpose()?;
        Ok(Self { expected: start::expected(&options, source.as_ref())?, options, source })
    }

    /// What the data reader should know of the model.
    #[wasm_bindgen(js_name = expected)]
    pub fn expected_for_js(&self) -> JsValue {
        to_js(&self.expected)
    }
}
