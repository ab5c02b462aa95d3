//! The two CRCs that checkpoints use.

use std::hint::black_box;
use std::sync::OnceLock;

use crc::{CRC_32_ISCSI, CRC_32_ISO_HDLC, Crc, Digest, Table};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Kind {
    /// CRC-32C, of TensorFlow and of training runs.
    Castagnoli,
    Zip,
}

#[derive(Clone)]
pub struct Hasher(Digest<'static, u32, Table<16>>);

impl Hasher {
    pub fn new(kind: Kind) -> Self {
        static TABLES: [OnceLock<Box<Crc<u32, Table<16>>>>; 2] = [OnceLock::new(), OnceLock::new()];
        let algorithm = if kind == Kind::Zip { &CRC_32_ISO_HDLC } else { &CRC_32_ISCSI };
        // Built on first use: as constants, the tables would add 32 kB to the download.
        Self(TABLES[kind as usize].get_or_init(|| Box::new(Crc::<u32, Table<16>>::new(black_box(algorithm)))).digest())
    }

    #[inline(never)]
    pub fn update(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    pub fn value(&self) -> u32 {
        self.0.clone().finalize()
    }
}

pub fn of(kind: Kind, bytes: &[u8]) -> u32 {
    let mut hasher = Hasher::new(kind);
    hasher.update(bytes);
    hasher.value()
}

const MASK: u32 = 0xa282_ead8;

/// TensorFlow stores its CRCs masked.
pub fn mask(crc: u32) -> u32 {
    crc.rotate_right(15).wrapping_add(MASK)
}

pub fn unmask(masked: u32) -> u32 {
    masked.wrapping_sub(MASK).rotate_left(15)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn gives_the_standard_check_values() {
        assert_eq!(of(Kind::Castagnoli, b"123456789"), 0xe306_9283);
        assert_eq!(of(Kind::Zip, b"123456789"), 0xcbf4_3926);
        assert_eq!(unmask(mask(0x1234_5678)), 0x1234_5678);
    }
}
