//! A zero-padded copy of one example, so that the convolution's loops need no edge cases.

use std::ops::Range;

use weightroom_graph::window::Window;

use super::Linear;
use crate::LANES;

pub struct Runs {
    /// From where the window begins.
    pub starts: Vec<usize>,
    pub length: usize,
}

impl Runs {
    /// The length, rounded up to whole vectors.
    pub fn padded_length(&self) -> usize {
        self.length.next_multiple_of(LANES)
    }
}

pub struct PaddedImage {
    /// Ends with a spare vector, since the last one of a kernel row can reach past it.
    pub values: Vec<f32>,
    /// Values from one row to the next.
    pub pitch: usize,
    /// Where the example's first value lies.
    origin: usize,
    row_length: usize,
}

impl PaddedImage {
    pub fn new(op: &Linear) -> Self {
        let window = &op.window;
        let [rows, columns] = [0, 1].map(|axis| window.reach(axis));
        let pitch = columns * op.channels;
        Self {
            values: vec![0.0; rows * pitch + LANES],
            pitch,
            origin: window.before[0] * pitch + window.before[1] * op.channels,
            row_length: window.input[1] * op.channels,
        }
    }

    fn row(&self, row: usize) -> Range<usize> {
        let start = self.origin + row * self.pitch;
        start..start + self.row_length
    }

    pub fn fill(&mut self, example: &[f32]) {
        if self.pitch == self.row_length {
            return self.values[self.origin..][..example.len()].copy_from_slice(example);
        }
        for (row, values) in example.chunks_exact(self.row_length).enumerate() {
            let range = self.row(row);
            self.values[range].copy_from_slice(values);
        }
    }

    /// Without the padding.
    pub fn copy_to(&self, example: &mut [f32]) {
        for (row, values) in example.chunks_exact_mut(self.row_length).enumerate() {
            values.copy_from_slice(&self.values[self.row(row)]);
        }
    }

    /// A window's taps, as runs of values that lie together: a row of it each or, with dilation, a pixel each.
    pub fn runs(&self, op: &Linear) -> Runs {
        let Window { size, dilation, .. } = op.window;
        let pixels = if dilation[1] == 1 { size[1] } else { 1 };
        let start = |tap: usize| tap / size[1] * dilation[0] * self.pitch + tap % size[1] * dilation[1] * op.channels;
        Runs { starts: (0..op.window.taps()).step_by(pixels).map(start).collect(), length: pixels * op.channels }
    }

    /// Where each window begins, cell by cell. Windows that pooling leaves over are not listed.
    pub fn sites(&self, op: &Linear) -> Vec<usize> {
        let [rows, columns] = op.cells();
        let mut sites = Vec::with_capacity(rows * columns * op.pool * op.pool);
        for cell in 0..rows * columns {
            for within in 0..op.pool * op.pool {
                let row = cell / columns * op.pool + within / op.pool;
                let column = cell % columns * op.pool + within % op.pool;
                sites.push(row * op.window.stride[0] * self.pitch + column * op.window.stride[1] * op.channels);
            }
        }
        sites
    }
}
