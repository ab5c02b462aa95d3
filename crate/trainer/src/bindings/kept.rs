//! Where a snapshot keeps its bytes. Large tensors go to the browser as Blobs, so that the worker, the page and an
//! autosave all share one copy, outside wasm's memory.

use std::rc::Rc;

use js_sys::{Array, ArrayBuffer, Uint8Array};
use wasm_bindgen::JsValue;
use web_sys::{Blob, FileReaderSync};
use weightroom_core::{Error, Result};
use weightroom_run::file::{Bytes, RunFile};

/// Making a Blob takes a message to another process, which a small tensor is not worth.
const SMALLEST_BLOB: usize = 1 << 20;
/// This process keeps a copy of a new Blob until the browser has taken it, so a large one is waited for.
const LARGE_BLOB: usize = 8 << 20;

#[derive(Clone)]
pub enum Kept {
    Here(Rc<[u8]>),
    InBlob(Blob),
}

fn blob_of(parts: &Array) -> Blob {
    Blob::new_with_u8_array_sequence(parts).expect("a Blob of arrays and Blobs")
}

fn read_blob(blob: &Blob) -> std::result::Result<ArrayBuffer, JsValue> {
    FileReaderSync::new()?.read_as_array_buffer(blob)
}

impl Bytes for Kept {
    fn keep(bytes: &[u8]) -> Self {
        if bytes.len() < SMALLEST_BLOB {
            return Self::Here(bytes.into());
        }
        // SAFETY: nothing allocates in wasm's memory before the Blob has copied the view.
        let view = unsafe { Uint8Array::view(bytes) };
        let blob = blob_of(&Array::of1(&view));
        if bytes.len() >= LARGE_BLOB {
            // Reading a byte waits for it. If the browser had no room, whoever needs the bytes is told.
            let _ = blob.slice_with_i32_and_i32(0, 1).and_then(|first| read_blob(&first));
        }
        Self::InBlob(blob)
    }

    fn read(&self) -> Result<Vec<u8>> {
        let blob = match self {
            Self::Here(bytes) => return Ok(bytes.to_vec()),
            Self::InBlob(blob) => blob,
        };
        // The code makes the page start a new worker, from its own snapshot.
        let lost = |_| Error::new("internal", "The browser had no room to keep the model's snapshot.");
        let buffer = read_blob(blob).map_err(lost)?;
        Ok(Uint8Array::new(&buffer).to_vec())
    }
}

pub fn to_blob(file: &RunFile<Kept>) -> Blob {
    let (header, tensors) = file.parts();
    let parts = Array::of1(&Uint8Array::from(&header[..]));
    for tensor in tensors {
        match tensor {
            Kept::Here(bytes) => parts.push(&Uint8Array::from(&bytes[..])),
            Kept::InBlob(blob) => parts.push(blob),
        };
    }
    blob_of(&parts)
}
