//! GGUF's block-quantised types.

use anamnesis::{F32Out, GgufType, dequantize_gguf};

/// GGUF's number for each type, and its name.
const TYPES: [(u32, &str, GgufType); 25] = [
    (2, "q4_0", GgufType::Q4_0),
    (3, "q4_1", GgufType::Q4_1),
    (6, "q5_0", GgufType::Q5_0),
    (7, "q5_1", GgufType::Q5_1),
    (8, "q8_0", GgufType::Q8_0),
    (9, "q8_1", GgufType::Q8_1),
    (10, "q2_k", GgufType::Q2_K),
    (11, "q3_k", GgufType::Q3_K),
    (12, "q4_k", GgufType::Q4_K),
    (13, "q5_k", GgufType::Q5_K),
    (14, "q6_k", GgufType::Q6_K),
    (15, "q8_k", GgufType::Q8_K),
    (16, "iq2_xxs", GgufType::IQ2_XXS),
    (17, "iq2_xs", GgufType::IQ2_XS),
    (18, "iq3_xxs", GgufType::IQ3_XXS),
    (19, "iq1_s", GgufType::IQ1_S),
    (20, "iq4_nl", GgufType::IQ4_NL),
    (21, "iq3_s", GgufType::IQ3_S),
    (22, "iq2_s", GgufType::IQ2_S),
    (23, "iq4_xs", GgufType::IQ4_XS),
    (29, "iq1_m", GgufType::IQ1_M),
    (34, "tq1_0", GgufType::TQ1_0),
    (35, "tq2_0", GgufType::TQ2_0),
    (39, "mxfp4", GgufType::MXFP4),
    (40, "nvfp4", GgufType::NVFP4),
];

/// A position in the table of types.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Quantised(u8);

impl Quantised {
    pub fn numbered(number: u32) -> Option<Self> {
        TYPES.iter().position(|entry| entry.0 == number).map(|position| Self(position as u8))
    }

    pub fn named(name: &str) -> Option<Self> {
        TYPES.iter().position(|entry| entry.1 == name).map(|position| Self(position as u8))
    }

    pub fn name(self) -> &'static str {
        TYPES[usize::from(self.0)].1
    }

    fn kind(self) -> GgufType {
        TYPES[usize::from(self.0)].2
    }

    /// Values in one block.
    pub fn block(self) -> u64 {
        self.kind().block_size() as u64
    }

    /// `None` unless `count` fills whole blocks.
    pub fn bytes(self, count: u64) -> Option<u64> {
        let blocks = count.is_multiple_of(self.block()).then(|| count / self.block())?;
        blocks.checked_mul(self.kind().type_size()? as u64)
    }

    /// The f32 bytes of whole blocks.
    pub fn dequantise(self, blocks: &[u8]) -> Option<Vec<u8>> {
        let count = blocks.len() / self.kind().type_size()? * self.kind().block_size();
        dequantize_gguf::<F32Out>(blocks, self.kind(), count).ok()
    }
}
