//! What a trainer is asked to start from, read before its data is.

use wasm_bindgen::prelude::*;
use weightroom_bridge::{Outcome, field, options, source, to_js};
use weightroom_core::dataset::Expected;
use weightroom_core::state::Source;
use weightroom_core::{Error, Result};
use weightroom_import::{Choices, Described};
use weightroom_run::start::{self, Options};

#[wasm_bindgen]
pub struct Request {
    #[wasm_bindgen(skip)]
    pub options: Options,
    #[wasm_bindgen(skip)]
    pub source: Option<Source>,
    #[wasm_bindgen(skip)]
    pub expected: Expected,
    #[wasm_bindgen(skip)]
    pub inspector: Inspector,
}

/// The inspector's `Reader.described`, for the same source. The front ends are a third of a trainer's code, and only an
/// import needs them, so they stay in that module.
pub struct Inspector(js_sys::Function);

impl Inspector {
    pub fn describe(&self, choices: &Choices) -> Result<Option<Described>> {
        let choices = serde_json::to_string(choices).expect("plain data");
        let answer = self.0.call1(&JsValue::NULL, &choices.into()).map_err(|thrown| {
            let text = |name| field(&thrown, name).as_string();
            // A trap has no code. The few codes that do come live as long as the worker.
            Error::new(text("code").map_or("internal", |code| code.leak()), text("message").unwrap_or_default())
        })?;
        serde_json::from_str(&answer.as_string().unwrap_or_default())
            .map_err(|error| Error::unreadable("internal", "The description", error))
    }
}

#[wasm_bindgen]
impl Request {
    /// `from` is a `Source` of source.ts, or undefined.
    #[wasm_bindgen(constructor)]
    pub fn new(options: JsValue, from: JsValue, describe: js_sys::Function) -> Outcome<Self> {
        let options = options::start(&options)?;
        let source = (!from.is_undefined()).then(|| source::source(&from)).transpose()?;
        let inspector = Inspector(describe);
        let expected = start::expected(&options, source.as_ref(), &|_, choices| inspector.describe(choices))?;
        Ok(Self { options, source, expected, inspector })
    }

    /// What the data reader should know of the model.
    #[wasm_bindgen(js_name = expected)]
    pub fn expected_for_js(&self) -> JsValue {
        to_js(&self.expected)
    }
}
