//! From files to indexes.

use wasm_bindgen::prelude::*;
use weightroom_checkpoint::bytes::FileId;
use weightroom_checkpoint::open::{self, Input};

use crate::{Index, host, to_json};

#[wasm_bindgen]
pub struct Opened(open::Opened);

#[wasm_bindgen]
impl Opened {
    #[wasm_bindgen(constructor)]
    pub fn open(ids: Vec<FileId>, paths: Vec<String>) -> Self {
        let inputs = ids.into_iter().zip(paths).map(|(id, path)| Input { id, path });
        Self(open::open(&host::files(), inputs.collect()))
    }

    #[wasm_bindgen(js_name = takeCheckpoints)]
    pub fn take_checkpoints(&mut self) -> Vec<Index> {
        self.0.checkpoints.drain(..).map(Index).collect()
    }

    pub fn unopened(&self) -> String {
        to_json(&self.0.unopened)
    }

    /// The companions that were asked for and not found.
    pub fn missing(&self) -> String {
        to_json(&self.0.missing)
    }

    pub fn waiting(&self) -> Vec<FileId> {
        self.0.waiting.clone()
    }
}
