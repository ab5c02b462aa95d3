//! Writing a checkpoint to the worker's sink.

use wasm_bindgen::prelude::*;
use weightroom_checkpoint::bytes::{FileId, Span};
use weightroom_checkpoint::export::{self, Format, Output};
use weightroom_core::{Error, Result};

use crate::{Index, Outcome, from_json, to_json};

#[wasm_bindgen(typescript_custom_section)]
const SINK: &str = "export interface Sink {
  begin(name: string): void;
  /** Takes `bytes`, which are valid only during the call, or says why it could not. */
  write(bytes: Uint8Array): string | undefined;
  /** If not, the file's bytes come through `write`. */
  canRefer(file: number): boolean;
  refer(file: number, offset: number, size: number): void;
}";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Sink")]
    pub type Sink;
    #[wasm_bindgen(method, js_name = begin)]
    fn begin_file(this: &Sink, name: &str);
    #[wasm_bindgen(method, js_name = write)]
    fn write_bytes(this: &Sink, bytes: &[u8]) -> Option<String>;
    #[wasm_bindgen(method, js_name = canRefer)]
    fn can_refer_to(this: &Sink, file: FileId) -> bool;
    #[wasm_bindgen(method, js_name = refer)]
    fn refer_to(this: &Sink, file: FileId, offset: f64, size: f64);
}

impl Output for Sink {
    fn begin(&mut self, name: &str) {
        self.begin_file(name);
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.write_bytes(bytes).map_or(Ok(()), |message| Err(Error::new("quota", message)))
    }

    fn can_refer(&self, file: FileId) -> bool {
        self.can_refer_to(file)
    }

    fn refer(&mut self, span: Span) {
        self.refer_to(span.file, span.offset as f64, span.size as f64);
    }
}

#[wasm_bindgen]
impl Index {
    #[wasm_bindgen(js_name = planExport)]
    pub fn plan_export(&self, format: &str, options: &str) -> Outcome<String> {
        let options = from_json(options, "An option of export")?;
        Ok(to_json(&export::plan(&self.files(), &self.0, Format::parse(format)?, &options)?))
    }

    pub fn export(&self, format: &str, options: &str, mut sink: Sink) -> Outcome<()> {
        let options = from_json(options, "An option of export")?;
        Ok(export::export(&self.files(), &self.0, Format::parse(format)?, &options, &mut sink)?)
    }

    pub fn pack(&self, mut sink: Sink) -> Outcome<()> {
        Ok(export::pack(&self.files(), &self.0, &mut sink)?)
    }
}
