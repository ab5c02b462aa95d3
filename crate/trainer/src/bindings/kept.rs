//! Where a snapshot keeps its bytes. Large tensors go to the browser as Blobs, so that the worker, the page and an
//! autosave all share one copy, outside wasm's memory.

use std::rc::Rc;

use js_sys::{Array, Uint8Array};
use web_sys::{Blob, FileReaderSync};
use weightroom_core::{Error, Result};
use weightroom_run::file::{Bytes, RunFile};

/// Making a Blob takes a message to another process, which a small tensor is not worth.
const SMALLEST_BLOB: usize = 1 << 20;

#[derive(Clone)]
pub enum Kept {
    Here(Rc<[u8]>),
    InBlob(Blob),
}

fn blob_of(parts: &Array) -> Blob {
    Blob::new_with_u8_array_sequence(parts).expect("a Blob of arrays and Blobs")
}

impl Bytes for Kept {
    fn keep(bytes: &[u8]) -> Self {
        if bytes.len() < SMALLEST_BLOB {
            return Self::Here(bytes.into());
        }
        // SAFETY: nothing allocates in wasm's memory before the Blob has copied the view.
        let view = unsafe { Uint8Array::view(bytes) };
        Self::InBlob(blob_of(&Array::of1(&view)))
    }

    fn read(&self) -> Result<Vec<u8>> {
        let blob = match self {
            Self::Here(bytes) => return Ok(bytes.to_vec()),
            Self::InBlob(blob) => blob,
        };
        // The code makes the page start a new worker, from its own snapshot.
        let lost = |_| Error::new("internal", "The browser had no room to keep the model's snapshot.");
        let buffer = FileReaderSync::new().and_then(|reader| reader.read_as_array_buffer(blob)).map_err(lost)?;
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
