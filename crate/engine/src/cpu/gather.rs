//! Makes a batch from stored examples.

use weightroom_core::dataset::Inputs;

use super::simd;
use crate::ops::{Gather, PIXEL_SCALE, Pick};

pub fn batch(op: &Gather, inputs: &Inputs, affine: &[f32], picks: &[Pick]) -> Vec<f32> {
    let (length, pixels) = (op.values(), op.rows * op.columns);
    let (scales, offsets) = affine.split_at(op.channels);
    let is_identity = scales.iter().all(|&scale| scale == 1.0) && offsets.iter().all(|&offset| offset == 0.0);
    if let Inputs::Pixels(bytes) = inputs {
        prefetch(bytes, length, picks);
    }
    let mut batch = Vec::with_capacity(picks.len() * length);
    let mut scratch = vec![0.0; length];
    for (index, pick) in picks.iter().enumerate() {
        let range = pick.example as usize * length..(pick.example as usize + 1) * length;
        match inputs {
            Inputs::Pixels(bytes) => batch.extend(bytes[range].iter().map(|&byte| f32::from(byte) * PIXEL_SCALE)),
            Inputs::Floats(values) => batch.extend_from_slice(&values[range]),
        }
        let example = &mut batch[index * length..];
        if pick.shift != [0, 0] {
            scratch.copy_from_slice(example);
            shift(op, pick.shift, &scratch, example);
        }
        if !is_identity {
            for ((plane, scale), offset) in example.chunks_exact_mut(pixels).zip(scales).zip(offsets) {
                plane.iter_mut().for_each(|value| *value = (*value + offset) * scale);
            }
        }
        if op.channels > 1 && pixels > 1 {
            scratch.copy_from_slice(example);
            simd::transpose([op.channels, pixels], (&scratch, pixels), (example, op.channels));
        }
    }
    batch
}

/// Shuffled examples are far apart in memory, and wasm has no prefetch instruction. Reading a byte of each cache line
/// in a loop that does nothing else lets the misses overlap.
fn prefetch(bytes: &[u8], length: usize, picks: &[Pick]) {
    let lines = picks.iter().flat_map(|pick| bytes[pick.example as usize * length..][..length].iter().step_by(64));
    std::hint::black_box(lines.fold(0, |all, byte| all | byte));
}

fn shift(op: &Gather, [down, right]: [i8; 2], from: &[f32], to: &mut [f32]) {
    to.fill(0.0);
    let kept = op.columns.saturating_sub(right.unsigned_abs().into());
    let (from_column, to_column) = if right < 0 { (op.columns - kept, 0) } else { (0, op.columns - kept) };
    for (line, row) in to.chunks_exact_mut(op.columns).enumerate() {
        let source_row = (line % op.rows).wrapping_add_signed(-isize::from(down));
        if source_row < op.rows {
            let start = (line - line % op.rows + source_row) * op.columns + from_column;
            row[to_column..][..kept].copy_from_slice(&from[start..][..kept]);
        }
    }
}
