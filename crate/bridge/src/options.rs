//! Reads the caller's options one by one, so that an error can name the layer or the setting.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use wasm_bindgen::prelude::*;
use weightroom_core::settings::Settings;
use weightroom_core::{Error, Result};
use weightroom_graph::presets::Preset;
use weightroom_graph::{Layer, Model};
use weightroom_import::Choices;
use weightroom_run::SettingsPatch;
use weightroom_run::start::{ModelChoice, Options};

use crate::{field, from_js, items};

/// JSON has no NaN or infinity, and would turn one into null, which means "the default".
fn json(value: JsValue, code: &'static str, what: &str) -> Result<Value> {
    let not_finite = |value: &JsValue| value.as_f64().is_some_and(|number| !number.is_finite());
    let mut pending = vec![(JsValue::from("it"), value.clone())];
    // The count bounds an object that holds itself.
    for _ in 0..1_000_000 {
        let Some((key, item)) = pending.pop() else { return from_js(value, code, what) };
        if not_finite(&item) {
            let key = key.as_string().unwrap_or_default();
            return Err(Error::unreadable(code, what, format!("{key} must be a finite number")));
        }
        if item.is_object() {
            let entries = js_sys::Object::entries(item.unchecked_ref::<js_sys::Object>());
            let pairs = entries.iter().map(JsCast::unchecked_into::<js_sys::Array>);
            pending.extend(pairs.map(|pair| (pair.get(0), pair.get(1))));
        }
    }
    Err(Error::unreadable(code, what, "it is too large"))
}

pub fn setting<T: DeserializeOwned>(options: &JsValue, name: &str) -> Result<Option<T>> {
    from_js(field(options, name), "invalid-setting", &format!("The setting {name}"))
}

pub fn settings(options: &JsValue) -> Result<SettingsPatch> {
    let Ok(Value::Object(known)) = serde_json::to_value(Settings::default()) else {
        unreachable!("settings are an object")
    };
    let read = |(name, _): (String, Value)| {
        let value = json(field(options, &name), "invalid-setting", &format!("The setting {name}"))?;
        Ok((name, value))
    };
    known.into_iter().map(read).collect()
}

fn layer(index: usize, value: JsValue) -> Result<Layer> {
    let type_name = field(&value, "type").as_string().unwrap_or_else(|| "no type".into());
    let label = Layer::label_of(index, &type_name, field(&value, "name").as_string().as_deref());
    let given = json(value, "invalid-model", &label)?;
    let layer = Layer::deserialize(&given).map_err(|error| Error::unreadable("invalid-model", &label, error))?;
    // Ignoring `activation: "relu"` would train another model than the one meant.
    let understood = serde_json::to_value(&layer).expect("plain data");
    let mut options = given.as_object().into_iter().flatten();
    match options.find(|(key, value)| !value.is_null() && understood.get(key).is_none()) {
        Some((key, _)) => Err(Error::new("invalid-model", format!("{label} has no option \"{key}\". Remove it."))),
        None => Ok(layer),
    }
}

pub fn layers(list: &JsValue) -> Result<Vec<Layer>> {
    items(list).into_iter().enumerate().map(|(index, value)| layer(index, value)).collect()
}

fn model(value: &JsValue) -> Result<Option<ModelChoice>> {
    fn part<T: DeserializeOwned>(model: &JsValue, name: &str) -> Result<T> {
        from_js(field(model, name), "invalid-model", &format!("The model's {name}"))
    }
    if value.is_null_or_undefined() {
        return Ok(None);
    }
    if let Some(name) = value.as_string() {
        return Ok(Some(ModelChoice::Preset(Preset::parse(&name)?)));
    }
    Ok(Some(ModelChoice::Custom(Box::new(Model {
        layers: layers(&field(value, "layers"))?,
        input: part(value, "input")?,
        normalize: part(value, "normalize")?,
        denormalize: part(value, "denormalize")?,
        loss: part(value, "loss")?,
        ending: part(value, "ending")?,
        channels_last: part(value, "channelsLast")?,
    }))))
}

pub fn choices(options: &JsValue) -> Result<Choices> {
    let stand_ins = setting(options, "standIns")?.unwrap_or_default();
    let convention = setting(options, "convention")?;
    Ok(Choices { output: setting(options, "output")?, input: None, stand_ins, convention })
}

pub fn start(options: &JsValue) -> Result<Options> {
    Ok(Options {
        model: model(&field(options, "model"))?,
        loss: setting(options, "loss")?,
        settings: settings(options)?,
        allow_new_data: setting(options, "allowNewData")?.unwrap_or_default(),
        new_head: setting(options, "newHead")?.unwrap_or_default(),
        choices: choices(options)?,
    })
}
