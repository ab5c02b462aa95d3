//! Whether a data file was saved with an index. Names do not tell, since every run writes the same ones.

use weightroom_core::Error;

use crate::bytes::{Data, Files};
use crate::errors::incomplete;
use crate::pile::WRONG_PAIR;
use crate::text;

const SAMPLES: usize = 16;
const LARGEST_SAMPLE: u64 = 1 << 20;

#[derive(PartialEq)]
pub enum Pairing {
    /// Checksums hold.
    Proven,
    /// Nothing speaks against it. One failed checksum among several is damage to that variable.
    Plausible,
    /// It ends before any tensor that could be verified, as a cut file and another model's file both may.
    TooShort,
    Doubtful,
    Wrong,
}

/// Verifies a sample of `tensors`, which is what the index would make of a file. That should have `needed` bytes.
pub fn judge(files: &Files, tensors: impl Iterator<Item = Data>, size: u64, needed: u64) -> Pairing {
    let is_sample = |data: &Data| {
        matches!(data, Data::Checked { .. }) && data.absence().is_none() && (1..=LARGEST_SAMPLE).contains(&data.size())
    };
    let candidates: Vec<Data> = tensors.filter(is_sample).collect();
    let sample = candidates.iter().step_by(candidates.len().div_ceil(SAMPLES).max(1));
    let verdicts: Vec<bool> = sample.filter_map(|data| files.intact(data, LARGEST_SAMPLE).ok()?).collect();
    let failed = verdicts.iter().filter(|&&holds| !holds).count();
    match failed {
        0 if verdicts.is_empty() && size > needed => Pairing::Doubtful,
        0 if verdicts.is_empty() && size < needed => Pairing::TooShort,
        0 if verdicts.is_empty() => Pairing::Plausible,
        0 => Pairing::Proven,
        _ if size != needed => Pairing::Wrong,
        1 if verdicts.len() == 1 => Pairing::Doubtful,
        1 => Pairing::Plausible,
        _ if failed == verdicts.len() => Pairing::Wrong,
        _ => Pairing::Doubtful,
    }
}

pub fn too_short(index: &str, size: u64, needed: u64) -> Error {
    incomplete(format!(
        "it has {} of the {} bytes that {index} describes. If the two are from different checkpoints, add the right \
         half, and it takes the wrong one's place",
        text::grouped(size),
        text::grouped(needed)
    ))
}

pub fn mismatch(pairing: &Pairing, index: &str, data: &str, size: u64, needed: u64) -> Error {
    let verdict = if *pairing == Pairing::Wrong { "were not" } else { "do not seem to have been" };
    let evidence = match size == needed {
        true => "values fail the index's checksums, as those of another step or run would".into(),
        false => format!(
            "the index describes {} bytes, and the data file has {}",
            text::grouped(needed),
            text::grouped(size)
        ),
    };
    let remedy = "Add the right half, and it takes the wrong one's place. If they do belong together, one is damaged.";
    Error::new(WRONG_PAIR, format!("{index} and {data} {verdict} saved together: {evidence}. {remedy}"))
}
