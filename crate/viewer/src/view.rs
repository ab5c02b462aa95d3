//! Looking at a checkpoint.

use js_sys::{Float32Array, Function, Object, Reflect, Uint8Array};
use serde::Serialize;
use wasm_bindgen::prelude::*;
use weightroom_checkpoint::view;

use crate::{Index, Outcome, from_json, to_js, to_json};

#[derive(Serialize)]
struct Picture {
    height: u64,
    width: u64,
    min: Option<f32>,
    max: Option<f32>,
}

/// The fields that a heatmap and tiles share.
fn picture([height, width]: [u64; 2], values: &[f32]) -> JsValue {
    let finite = || values.iter().copied().filter(|value| value.is_finite());
    let picture = to_js(&Picture { height, width, min: finite().reduce(f32::min), max: finite().reduce(f32::max) });
    set(&picture, "values", Float32Array::from(values).into());
    picture
}

fn set(object: &JsValue, name: &str, value: JsValue) {
    Reflect::set(object, &name.into(), &value).expect("an object of our own");
}

#[wasm_bindgen]
impl Index {
    /// Fills arrays outside this module's memory, which would never shrink again.
    #[wasm_bindgen(js_name = readMany)]
    pub fn read_many(&self, names: Vec<String>) -> Outcome<Vec<Uint8Array>> {
        let names: Vec<&str> = names.iter().map(String::as_str).collect();
        let mut arrays: Vec<Uint8Array> = names.iter().map(|_| Uint8Array::new_with_length(0)).collect();
        view::read_many(&self.files(), &self.0, &names, &mut |position, offset, chunk| {
            // Only now is the size known to be within the limit, and the variable to be there.
            if offset == 0 {
                arrays[position] = Uint8Array::new_with_length(self.0.get(names[position])?.data.size() as u32);
            }
            arrays[position].subarray(offset as u32, offset as u32 + chunk.len() as u32).copy_from(chunk);
            Ok(())
        })?;
        Ok(arrays)
    }

    #[wasm_bindgen(js_name = readStrings)]
    pub fn read_strings(&self, name: &str) -> Outcome<Vec<Uint8Array>> {
        Ok(view::read_strings(&self.files(), &self.0, name)?.iter().map(|item| item.as_slice().into()).collect())
    }

    pub fn descriptions(&self) -> Outcome<Vec<JsValue>> {
        let mut descriptions = Vec::new();
        for description in &self.0.descriptions {
            let object = JsValue::from(Object::new());
            set(&object, "kind", to_js(&description.kind));
            set(&object, "name", description.name.as_str().into());
            set(&object, "bytes", Uint8Array::from(description.read(&self.files())?.as_slice()).into());
            descriptions.push(object);
        }
        Ok(descriptions)
    }

    pub fn stats(&self, name: &str, allow_damaged: bool) -> Outcome<JsValue> {
        Ok(to_js(&view::stats(&self.files(), &self.0, name, allow_damaged)?))
    }

    pub fn verify(&self) -> String {
        to_json(&view::verify(&self.files(), &self.0))
    }

    pub fn examine(&self) -> String {
        to_json(&view::examine(&self.files(), &self.0))
    }

    pub fn overview(&self) -> String {
        to_json(&view::overview(&self.files(), &self.0))
    }

    /// `matches` tests a name against the query's regular expression.
    pub fn list(&self, query: &str, matches: &Function) -> Outcome<String> {
        let matches = |name: &str| matches.call1(&JsValue::NULL, &name.into()).is_ok_and(|found| found.is_truthy());
        Ok(to_json(&view::list(&self.0, &from_json(query, "The query")?, &matches)))
    }

    pub fn describe(&self, name: &str) -> Outcome<String> {
        Ok(to_json(&view::describe(&self.0, name)?))
    }

    pub fn heatmap(&self, name: &str, window: &str) -> Outcome<JsValue> {
        let heatmap = view::heatmap(&self.files(), &self.0, name, &from_json(window, "The window")?)?;
        let result = picture(heatmap.size, &heatmap.values);
        set(&result, "rowStep", to_js(&heatmap.steps[0]));
        set(&result, "columnStep", to_js(&heatmap.steps[1]));
        set(&result, "sampled", heatmap.sampled.into());
        Ok(result)
    }

    pub fn grid(&self, name: &str, window: &str) -> Outcome<String> {
        Ok(to_json(&view::grid(&self.files(), &self.0, name, &from_json(window, "The window")?)?))
    }

    pub fn tiles(&self, name: &str, start: f64, count: f64) -> Outcome<JsValue> {
        let tiles = view::tiles(&self.files(), &self.0, name, start as u64, count as u64)?;
        let result = picture(tiles.size, &tiles.values);
        set(&result, "labels", to_js(&tiles.labels));
        Ok(result)
    }

    pub fn prefixes(&self, other: &Index) -> String {
        to_json(&view::prefixes(&self.0, &other.0))
    }

    pub fn compare(&self, other: &Index) -> Outcome<JsValue> {
        let files = self.files();
        files.watch(&other.0);
        Ok(to_js(&view::compare(&files, &self.0, &other.0)?))
    }
}
