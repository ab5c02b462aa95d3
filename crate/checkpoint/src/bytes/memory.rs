//! Files held in memory, for tests, fuzzing and use outside a browser.

use std::sync::Arc;

use weightroom_core::Result;

use super::{FileId, Files, Host};
use crate::errors::incomplete;

/// A file's id is its position.
#[derive(Clone, Default)]
pub struct Memory(pub Vec<Vec<u8>>);

impl Memory {
    pub fn files(self) -> Files {
        Files::new(Arc::new(self))
    }
}

impl Host for Memory {
    fn size(&self, file: FileId) -> u64 {
        self.0[file as usize].len() as u64
    }

    fn read(&self, file: FileId, offset: u64, out: &mut [u8]) -> Result<()> {
        let range = self.0[file as usize].get(offset as usize..).and_then(|rest| rest.get(..out.len()));
        out.copy_from_slice(range.ok_or_else(|| incomplete("it ends early"))?);
        Ok(())
    }
}
