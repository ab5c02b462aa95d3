//! The worker's files, as the checkpoint crate reads them.

use std::cell::OnceCell;
use std::sync::Arc;

use wasm_bindgen::prelude::*;
use weightroom_checkpoint::bytes::{FileId, Files, Host};
use weightroom_core::{Error, Result};

#[wasm_bindgen(typescript_custom_section)]
const SOURCES: &str = "export interface Sources {
  size(file: number): number;
  /** Fills `out`, or says why it could not. */
  read(file: number, offset: number, out: Uint8Array): string | undefined;
  progress(done: number, total: number): void;
  panicked(message: string): void;
}";

#[wasm_bindgen]
extern "C" {
    #[wasm_bindgen(typescript_type = "Sources")]
    pub type Sources;
    #[wasm_bindgen(method)]
    fn size(this: &Sources, file: FileId) -> f64;
    #[wasm_bindgen(method)]
    fn read(this: &Sources, file: FileId, offset: f64, out: &mut [u8]) -> Option<String>;
    #[wasm_bindgen(method)]
    fn progress(this: &Sources, done: f64, total: f64);
    #[wasm_bindgen(method)]
    fn panicked(this: &Sources, message: &str);
}

thread_local! {
    /// A `Host` must be `Send`, which no JavaScript object is.
    static CONNECTED: OnceCell<Sources> = const { OnceCell::new() };
}

/// Comes before any other call.
#[wasm_bindgen]
pub fn connect(sources: Sources) {
    CONNECTED.with(|connected| drop(connected.set(sources)));
    std::panic::set_hook(Box::new(|panic| with(|sources| sources.panicked(&panic.to_string()))));
}

fn with<T>(call: impl FnOnce(&Sources) -> T) -> T {
    CONNECTED.with(|connected| call(connected.get().expect("connect comes first")))
}

struct Browser;

impl Host for Browser {
    fn size(&self, file: FileId) -> u64 {
        with(|sources| sources.size(file)) as u64
    }

    fn read(&self, file: FileId, offset: u64, out: &mut [u8]) -> Result<()> {
        let failure = with(|sources| sources.read(file, offset as f64, out));
        failure.map_or(Ok(()), |message| Err(Error::new("file-changed", message)))
    }

    fn progress(&self, done: u64, total: u64) {
        with(|sources| sources.progress(done as f64, total as f64));
    }
}

pub fn files() -> Files {
    Files::new(Arc::new(Browser))
}
