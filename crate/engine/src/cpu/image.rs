//! A zero-padded copy of one example, so that the convolution's loops need no edge cases.

use std::ops::Range;

use crate::ops::{LANES, Linear};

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
        let [rows, columns] = [0, 1].map(|axis| {
            let reach = (window.output[axis] - 1) * window.stride + window.size;
            reach.max(window.before[axis] + window.input[axis])
        });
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

    /// Appends the example's `rows` rows, without their padding.
    pub fn append_to(&self, output: &mut Vec<f32>, rows: usize) {
        (0..rows).for_each(|row| output.extend_from_slice(&self.values[self.row(row)]));
    }

    /// Where each window begins, cell by cell. Windows that pooling leaves over are not listed.
    pub fn sites(&self, op: &Linear) -> Vec<usize> {
        let [rows, columns] = op.cells();
        let mut sites = Vec::with_capacity(rows * columns * op.pool * op.pool);
        for cell in 0..rows * columns {
            for within in 0..op.pool * op.pool {
                let row = cell / columns * op.pool + within / op.pool;
                let column = cell % columns * op.pool + within % op.pool;
                sites.push((row * self.pitch + column * op.channels) * op.window.stride);
            }
        }
        sites
    }
}
