//! WebAssembly bindings over the checkpoint crate. Errors are thrown as `{ code, message }`.

mod edit;
mod export;
mod host;
mod open;
mod view;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use weightroom_checkpoint::bytes::Files;
use weightroom_core::Error;

/// A checkpoint, for as long as the worker holds it.
#[wasm_bindgen]
pub struct Index(weightroom_checkpoint::Index);

#[wasm_bindgen]
impl Index {
    #[wasm_bindgen(constructor)]
    pub fn from_bytes(bytes: &[u8]) -> Self {
        Self(weightroom_checkpoint::Index::from_bytes(bytes))
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    pub fn outline(&self) -> String {
        weightroom_checkpoint::view::outline(&self.0)
    }

    #[wasm_bindgen(js_name = setName)]
    pub fn set_name(&mut self, name: String) {
        self.0.name = name;
    }

    fn files(&self) -> Files {
        let files = host::files();
        files.watch(&self.0);
        files
    }
}

pub struct Thrown(Error);

type Outcome<T> = Result<T, Thrown>;

impl From<Error> for Thrown {
    fn from(error: Error) -> Self {
        Self(error)
    }
}

impl From<Thrown> for JsValue {
    fn from(Thrown(error): Thrown) -> Self {
        to_js(&error)
    }
}

/// Unlike JSON, this keeps NaN and the infinities.
fn to_js(value: &impl Serialize) -> JsValue {
    value.serialize(&serde_wasm_bindgen::Serializer::json_compatible()).expect("plain data")
}

/// For long lists, which cross far faster as one string.
fn to_json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("plain data")
}

/// `what` begins the message, as in "The query".
fn from_json<T: DeserializeOwned>(json: &str, what: &str) -> Result<T, Error> {
    serde_json::from_slice(json.as_bytes()).map_err(|error| {
        let reason = error.to_string().replace("usize", "a whole number").replace("u64", "a whole number");
        let reason = reason.split(" at line ").next().unwrap_or_default();
        Error::new("invalid-argument", format!("{what} is not valid: {reason}."))
    })
}
