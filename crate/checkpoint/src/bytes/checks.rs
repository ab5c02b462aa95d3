//! Checksums, computed from whatever is read in order, so that verifying seldom costs a second pass.

use std::cell::RefCell;
use std::collections::HashMap;

use weightroom_core::Result;
use weightroom_values::checksum::{Hasher, Kind};

use super::{CHUNK, Data, Files};

/// For each `Data::Checked`, how many of its bytes are hashed so far.
#[derive(Default)]
pub struct Checks(RefCell<HashMap<Data, (u64, Hasher)>>);

impl Checks {
    pub fn observe(&self, checked: &Data, kind: Kind, offset: u64, bytes: &[u8]) {
        let mut all = self.0.borrow_mut();
        if offset == 0 && !all.contains_key(checked) {
            all.insert(checked.clone(), (0, Hasher::new(kind)));
        }
        let Some((hashed, hasher)) = all.get_mut(checked) else { return };
        if (offset..offset + bytes.len() as u64).contains(hashed) {
            hasher.update(&bytes[(*hashed - offset) as usize..]);
            *hashed = offset + bytes.len() as u64;
        }
    }

    fn state(&self, checked: &Data) -> (u64, u32) {
        self.0.borrow().get(checked).map_or((0, 0), |(hashed, hasher)| (*hashed, hasher.value()))
    }
}

impl Files {
    /// Whether the checksums over `data` hold, or `None` if none applies. One that covers more than has been read,
    /// as for a view of a larger storage, counts only if at most `budget` more bytes complete it.
    pub(crate) fn intact(&self, data: &Data, budget: u64) -> Result<Option<bool>> {
        let mut verdict = None;
        if let Data::Checked { crc, .. } = data {
            let (mut hashed, size) = (self.checks.state(data).0, data.size());
            if size - hashed <= budget {
                while hashed < size {
                    hashed += self.bytes(data, hashed, (size - hashed).min(CHUNK))?.len() as u64;
                }
                // A fuzzer would never get past a checksum to the parser behind it.
                verdict = Some(cfg!(fuzzing) || self.checks.state(data).1 == *crc);
            }
        }
        // A container's checksum that fails says nothing about a part whose own checksum holds.
        if verdict.is_none() {
            for inner in data.inner() {
                if let Some(holds) = self.intact(inner, budget)? {
                    verdict = Some(holds && verdict != Some(false));
                }
            }
        }
        Ok(verdict)
    }
}
