//! One question to a model: examples are added, their inputs are taken out, and the model's outputs are put back.

use wasm_bindgen::prelude::*;
use weightroom_core::Result;
use weightroom_core::dataset::Expected;
use weightroom_data::{Picture, Rows, Schema, Skipped};

use super::data_file;
use crate::bindings::{Outcome, from_js, to_js};

#[wasm_bindgen]
pub struct Encoder {
    encoder: weightroom_data::Encoder,
    rows: Rows,
    outputs: Vec<f32>,
}

impl Encoder {
    pub fn new(schema: Option<&Schema>, expected: &Expected) -> Result<Self> {
        let encoder = weightroom_data::Encoder::new(schema, expected)?;
        Ok(Self { encoder, rows: Rows::default(), outputs: Vec::new() })
    }
}

#[wasm_bindgen]
impl Encoder {
    pub fn form(&self) -> JsValue {
        to_js(&self.encoder.form())
    }

    /// Each of `rows` has a text for each of the form's fields.
    #[wasm_bindgen(js_name = addCells)]
    pub fn add_cells(&mut self, rows: JsValue) -> Outcome<()> {
        let rows: Vec<Vec<String>> = from_js(rows, "invalid-argument", "A row")?;
        self.rows.append(self.encoder.cells(&rows)?);
        Ok(())
    }

    /// A table or arrays, as data-files.ts reads them.
    #[wasm_bindgen(js_name = addFile)]
    pub fn add_file(&mut self, file: JsValue) -> Outcome<()> {
        self.rows.append(self.encoder.file(data_file(file)?)?);
        Ok(())
    }

    /// The width and height at which to draw a picture.
    #[wasm_bindgen(js_name = workingSize)]
    pub fn working_size(&self, width: usize, height: usize) -> Outcome<Vec<usize>> {
        Ok(self.encoder.resizer()?.working_size(width, height).into())
    }

    #[wasm_bindgen(js_name = addPicture)]
    pub fn add_picture(&mut self, path: String, rgba: &[u8], width: usize, height: usize) -> Outcome<()> {
        let inputs = self.encoder.picture(&Picture { rgba, width, height })?;
        self.rows.append(Rows { inputs, columns: vec!["file".into()], cells: vec![vec![path]], ..Rows::default() });
        Ok(())
    }

    pub fn skip(&mut self, file: String, reason: String) {
        self.rows.skipped.push(Skipped { file, reason });
    }

    /// Those of the examples that were added since the last call.
    #[wasm_bindgen(js_name = takeInputs)]
    pub fn take_inputs(&mut self) -> Vec<f32> {
        std::mem::take(&mut self.rows.inputs)
    }

    #[wasm_bindgen(js_name = addOutputs)]
    pub fn add_outputs(&mut self, outputs: &[f32]) {
        self.outputs.extend(outputs);
    }

    /// The `Predictions` for every example.
    pub fn answers(&mut self) -> Outcome<JsValue> {
        let outputs = std::mem::take(&mut self.outputs);
        Ok(to_js(&self.encoder.answers(std::mem::take(&mut self.rows), &outputs)?))
    }
}
