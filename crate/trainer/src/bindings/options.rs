//! Reads the caller's options one by one, so that an error can name the layer or the setting.

use wasm_bindgen::prelude::*;
use weightroom_core::model::{Layer, Model, layer_label};
use weightroom_core::{Error, Result};

use super::{field, from_js, items, to_js};
use crate::run::SettingsPatch;
use crate::start::{ModelChoice, Options};

fn setting<T: serde::de::DeserializeOwned>(options: &JsValue, name: &str) -> Result<Option<T>> {
    from_js(field(options, name), "invalid-setting", &format!("The setting {name}"))
}

pub fn settings(options: &JsValue) -> Result<SettingsPatch> {
    Ok(SettingsPatch {
        optimizer: setting(options, "optimizer")?,
        schedule: setting(options, "schedule")?,
        batch_size: setting(options, "batchSize")?,
        seed: setting::<i64>(options, "seed")?.map(|seed| seed.rem_euclid(1 << 53) as u64),
        shuffle: setting(options, "shuffle")?,
        shift: setting(options, "shift")?,
        dev_every: setting(options, "devEvery")?,
        patience: setting(options, "patience")?,
    })
}

fn layer(index: usize, value: JsValue) -> Result<Layer> {
    let kind = field(&value, "type").as_string().unwrap_or_else(|| "no type".into());
    let label = layer_label(index, &kind, field(&value, "name").as_string().as_deref());
    let layer: Layer = from_js(value.clone(), "invalid-model", &label)?;
    // Ignoring `activation: "relu"` would train another model than the one meant.
    let understood = to_js(&layer);
    let keys = js_sys::Object::keys(value.unchecked_ref::<js_sys::Object>());
    let is_unknown = |key: &String| {
        key != "name" && !field(&value, key).is_null_or_undefined() && field(&understood, key).is_undefined()
    };
    match keys.iter().filter_map(|key| key.as_string()).find(is_unknown) {
        Some(key) => Err(Error::new("invalid-model", format!("{label} has no option \"{key}\". Remove it."))),
        None => Ok(layer),
    }
}

pub fn layers(list: &JsValue) -> Result<Vec<Layer>> {
    items(list).into_iter().enumerate().map(|(index, value)| layer(index, value)).collect()
}

fn model(value: &JsValue) -> Result<Option<ModelChoice>> {
    if value.is_null_or_undefined() || value.is_string() {
        return Ok(value.as_string().map(ModelChoice::Preset));
    }
    Ok(Some(ModelChoice::Custom(Model {
        layers: layers(&field(value, "layers"))?,
        input: from_js(field(value, "input"), "invalid-model", "The model's input")?,
        normalize: from_js(field(value, "normalize"), "invalid-model", "The model's normalize")?,
    })))
}

pub fn start(options: &JsValue) -> Result<Options> {
    Ok(Options {
        model: model(&field(options, "model"))?,
        settings: settings(options)?,
        allow_new_data: setting(options, "allowNewData")?.unwrap_or_default(),
        new_head: setting(options, "newHead")?.unwrap_or_default(),
    })
}
