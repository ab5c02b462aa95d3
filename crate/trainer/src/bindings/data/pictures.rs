//! A data set of pictures, which the worker decodes and hands over one at a time.

use wasm_bindgen::prelude::*;
use weightroom_data::{Picture, PictureReader};

use super::{Data, Reading};
use crate::bindings::{Outcome, from_js};

#[wasm_bindgen]
pub struct Pictures(PictureReader);

#[wasm_bindgen]
impl Pictures {
    /// `paths` has a list for each of train, dev and test, and `strays` counts the files that are not pictures.
    #[wasm_bindgen(constructor)]
    pub fn new(paths: JsValue, strays: usize, options: JsValue, context: JsValue) -> Outcome<Self> {
        let Reading { options, known, expected } = Reading::new(options, &context)?;
        let paths = from_js(paths, "invalid-data", "A picture's path")?;
        Ok(Self(PictureReader::new(paths, strays, &options, known.as_ref(), &expected)?))
    }

    /// The pictures to decode, in turn, as positions among all the paths.
    pub fn order(&self) -> Vec<usize> {
        self.0.order()
    }

    /// The width and height at which to draw a picture.
    #[wasm_bindgen(js_name = workingSize)]
    pub fn working_size(&self, width: usize, height: usize) -> Vec<usize> {
        self.0.resizer().working_size(width, height).into()
    }

    /// `position` is in `order`, and `file` is what the pixels were decoded from.
    pub fn add(&mut self, position: usize, file: &[u8], rgba: &[u8], width: usize, height: usize) -> Outcome<()> {
        Ok(self.0.add(position, file, &Picture { rgba, width, height })?)
    }

    pub fn skip(&mut self, position: usize, reason: String) -> Outcome<()> {
        Ok(self.0.skip(position, reason)?)
    }

    /// Whether enough has been added for `firstLook`.
    #[wasm_bindgen(js_name = hasSample)]
    pub fn has_sample(&self) -> bool {
        self.0.has_sample()
    }

    /// For its summary alone, which counts the pictures that were not read too.
    #[wasm_bindgen(js_name = firstLook)]
    pub fn first_look(self) -> Outcome<Data> {
        Ok(Data::own(self.0.first_look()?))
    }

    pub fn finish(self) -> Outcome<Data> {
        Ok(Data::own(self.0.finish()?))
    }
}
