//! Reads JavaScript's values, for the trainer's and the inspector's bindings. Errors are thrown as `{ code, message }`.

pub mod options;
pub mod source;

use serde::Serialize;
use serde::de::DeserializeOwned;
use wasm_bindgen::prelude::*;
use weightroom_core::Error;

pub struct Thrown(Error);

pub type Outcome<T> = Result<T, Thrown>;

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

pub fn to_js(value: &impl Serialize) -> JsValue {
    value.serialize(&serde_wasm_bindgen::Serializer::new().serialize_maps_as_objects(true)).expect("plain data")
}

/// `what` begins the message, as in "The optimizer".
pub fn from_js<T: DeserializeOwned>(value: JsValue, code: &'static str, what: &str) -> Result<T, Error> {
    serde_wasm_bindgen::from_value(value).map_err(|error| Error::unreadable(code, what, error))
}

pub fn field(object: &JsValue, name: &str) -> JsValue {
    js_sys::Reflect::get(object, &name.into()).unwrap_or(JsValue::UNDEFINED)
}

pub fn set_field(object: &JsValue, name: &str, value: impl Into<JsValue>) {
    js_sys::Reflect::set(object, &name.into(), &value.into()).expect("an object of our own");
}

/// Copies a `Uint8Array` in one go, where serde would take it a number at a time.
pub fn bytes_field(object: &JsValue, name: &str) -> Option<Vec<u8>> {
    field(object, name).dyn_ref::<js_sys::Uint8Array>().map(js_sys::Uint8Array::to_vec)
}

pub fn items(list: &JsValue) -> Vec<JsValue> {
    list.dyn_ref::<js_sys::Array>().map_or_else(Vec::new, js_sys::Array::to_vec)
}
