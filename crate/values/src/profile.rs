//! What one pass over a tensor tells about its health: its extremes, a sample, and a summary of each row and column.

use crate::decode::BLOCK;
use crate::lanes;

/// How many of the largest magnitudes are kept.
const LARGEST: usize = 8;
const SAMPLE: u64 = 2048;

/// The rows or the columns of a matrix. Two that are equal in both figures are, for all practical purposes, equal.
#[derive(Default)]
pub struct Units {
    /// The sum of each one's squares.
    pub squares: Vec<f64>,
    /// The sum of its values, each times a factor that depends on its position.
    pub signatures: Vec<f64>,
}

impl Units {
    fn new(count: u64) -> Self {
        Self { squares: vec![0.0; count as usize], signatures: vec![0.0; count as usize] }
    }
}

/// How to see a tensor as a matrix, and which of its sides to summarise.
#[derive(Clone, Copy, Default)]
pub struct Matrix {
    pub width: u64,
    pub rows: bool,
    pub columns: bool,
}

/// NaN and infinities are counted, and otherwise stand as zeros.
#[derive(Default)]
pub struct Profile {
    pub count: u64,
    pub zeros: u64,
    pub nan: u64,
    pub inf: u64,
    pub first_nan: Option<u64>,
    pub first_inf: Option<u64>,
    pub first_negative: Option<u64>,
    pub min: f64,
    /// Values with their positions, the largest magnitude first.
    pub largest: Vec<(f64, u64)>,
    /// Evenly spaced through the tensor.
    pub sample: Vec<f64>,
    pub rows: Units,
    pub columns: Units,
    matrix: Matrix,
    stride: u64,
    /// The two sums are of distances from this, so that a large mean costs no accuracy.
    origin: f64,
    sum: f64,
    squares: f64,
    factors: Vec<f64>,
}

/// Irregular, and between 1 and 2.
fn factor(position: u64) -> f64 {
    let mixed = (position + 1).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let mixed = (mixed ^ mixed >> 32).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    f64::from_bits(1f64.to_bits() | mixed >> 12)
}

impl Profile {
    /// For a tensor of `count` values.
    pub fn new(count: u64, matrix: Matrix) -> Self {
        let mut profile = Self { matrix, stride: (count / SAMPLE) | 1, ..Self::default() };
        if matrix.rows {
            profile.rows = Units::new(count / matrix.width);
            profile.factors = (0..matrix.width.min(BLOCK as u64)).map(factor).collect();
        }
        if matrix.columns {
            profile.columns = Units::new(matrix.width);
        }
        profile
    }

    /// Takes the next block of values, and may overwrite it.
    pub fn add(&mut self, block: &mut [f64]) {
        if self.count == 0 {
            self.clear_specials(block);
            self.origin = lanes::sum(block) / block.len() as f64;
        }
        let mut survey = lanes::survey(block, self.origin);
        if !survey.sum.is_finite() {
            self.clear_specials(block);
            survey = lanes::survey(block, self.origin);
        }
        self.sum += survey.sum;
        self.squares += survey.squares;
        self.zeros += survey.zeros;
        self.note_extremes(block, survey.min, survey.max);
        let skipped = (self.count.next_multiple_of(self.stride) - self.count).min(block.len() as u64);
        self.sample.extend(block[skipped as usize..].iter().step_by(self.stride.min(BLOCK as u64) as usize));
        if self.matrix.rows || self.matrix.columns {
            self.add_to_units(block);
        }
        self.count += block.len() as u64;
    }

    fn clear_specials(&mut self, block: &mut [f64]) {
        for (position, value) in (self.count..).zip(block).filter(|(_, value)| !value.is_finite()) {
            if value.is_nan() {
                self.nan += 1;
                self.first_nan.get_or_insert(position);
            } else {
                self.inf += 1;
                self.first_inf.get_or_insert(position);
            }
            *value = 0.0;
        }
    }

    fn note_extremes(&mut self, block: &[f64], min: f64, max: f64) {
        if min < 0.0 && self.first_negative.is_none() {
            self.first_negative = block.iter().position(|value| *value < 0.0).map(|at| self.count + at as u64);
        }
        self.min = self.min.min(min);
        let smallest_kept = |largest: &[(f64, u64)]| largest.get(LARGEST - 1).map_or(0.0, |entry| entry.0.abs());
        let mut bar = smallest_kept(&self.largest);
        if max.max(-min) <= bar {
            return;
        }
        for (position, &value) in (self.count..).zip(block) {
            if value.abs() > bar {
                let place = self.largest.partition_point(|entry| entry.0.abs() >= value.abs());
                self.largest.insert(place, (value, position));
                self.largest.truncate(LARGEST);
                bar = smallest_kept(&self.largest);
            }
        }
    }

    /// A piece at a time, each within one row and one turn of the factors.
    fn add_to_units(&mut self, mut block: &[f64]) {
        let Matrix { width, rows, columns } = self.matrix;
        let mut row = self.count / width;
        let mut column = self.count % width;
        while !block.is_empty() {
            let within_turn = (column % BLOCK as u64) as usize;
            let length = (width - column).min(block.len().min(BLOCK - within_turn) as u64) as usize;
            let (piece, rest) = block.split_at(length);
            if rows {
                let turn = factor(column / BLOCK as u64);
                let (squares, signature) = lanes::squares_and_dot(piece, &self.factors[within_turn..]);
                self.rows.squares[row as usize] += squares;
                self.rows.signatures[row as usize] += turn * signature;
            }
            if columns {
                let Units { squares, signatures } = &mut self.columns;
                let start = column as usize;
                lanes::accumulate(piece, factor(row), &mut signatures[start..], &mut squares[start..]);
            }
            block = rest;
            column += length as u64;
            if column == width {
                row += 1;
                column = 0;
            }
        }
    }

    pub fn std(&self) -> f64 {
        let count = self.count.max(1) as f64;
        (self.squares / count - (self.sum / count).powi(2)).max(0.0).sqrt()
    }

    /// The Euclidean norm.
    pub fn norm(&self) -> f64 {
        let count = self.count.max(1) as f64;
        self.std().hypot(self.origin + self.sum / count) * count.sqrt()
    }

    pub fn largest_magnitude(&self) -> f64 {
        self.largest.first().map_or(0.0, |entry| entry.0.abs())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn agrees_with_plain_loops_however_the_values_are_cut() {
        let (height, width) = (5, BLOCK + 3);
        let mut values: Vec<f64> = (0..(height * width) as u64).map(|at| factor(at) - 1.25).collect();
        values.copy_within(..width, 3 * width);
        values[width + 7] = -9.0;
        values[2 * width - 1] = 0.0;
        values[4 * width + 20] = 0.0;
        for length in [BLOCK, 100, 1] {
            let mut profile =
                Profile::new(values.len() as u64, Matrix { width: width as u64, rows: true, columns: true });
            values.clone().chunks_mut(length).for_each(|block| profile.add(block));

            let mean = values.iter().sum::<f64>() / values.len() as f64;
            let variance = values.iter().map(|value| (value - mean).powi(2)).sum::<f64>() / values.len() as f64;
            let last_column: f64 = values.chunks(width).map(|row| row[width - 1].powi(2)).sum();
            let signatures = &profile.rows.signatures;
            assert!((profile.std() - variance.sqrt()).abs() < 1e-9);
            assert!((profile.norm() - values.iter().map(|value| value * value).sum::<f64>().sqrt()).abs() < 1e-9);
            assert!((profile.columns.squares[width - 1] - last_column).abs() < 1e-9);
            assert!((signatures[0] - signatures[3]).abs() < 1e-9 && (signatures[0] - signatures[2]).abs() > 1e-3);
            assert_eq!((profile.zeros, profile.min), (2, -9.0));
            assert_eq!(profile.largest[0], (-9.0, width as u64 + 7));
            assert_eq!(profile.sample, values.iter().copied().step_by(5).collect::<Vec<_>>());
        }
    }
}
