//! Operators that both front ends have, and that are made of the others.

use std::ops::RangeInclusive;

use weightroom_graph::Kind;
use weightroom_graph::op::Reduction;

use super::{Constant, Element, Trace, Traced, Value, check_shape};

/// What a reduction makes of the values along its axes.
#[derive(Clone, Copy)]
pub enum Summary {
    Plain(Reduction),
    Min,
    Product,
    L1,
    L2,
    SumOfSquares,
    LogSumExp,
}

/// Squares of pixels that are traded for channels.
#[derive(Clone, Copy)]
pub struct Blocks {
    pub size: usize,
    /// A channel's pixels are neighbours among the deep channels, as in PyTorch. In TensorFlow a pixel's channels are.
    pub channels_first: bool,
}

impl Trace<'_> {
    pub fn summarise(&mut self, value: &Value, axes: &[usize], summary: Summary, keep_axes: bool) -> Traced {
        match summary {
            Summary::Plain(reduction) => self.reduce(value, axes, reduction, keep_axes),
            Summary::Product => self.product(value, axes, keep_axes),
            Summary::Min => {
                let negated = self.scale(value, -1.0, 0.0)?;
                let largest = self.reduce(&negated, axes, Reduction::Max, keep_axes)?;
                Ok(self.scale(&largest, -1.0, 0.0)?.with_element(value.element()))
            }
            Summary::L1 => {
                let sizes = self.map(Kind::Abs, value)?;
                self.reduce(&sizes, axes, Reduction::Sum, keep_axes)
            }
            Summary::SumOfSquares => {
                let squares = self.power(value, 2.0)?;
                self.reduce(&squares, axes, Reduction::Sum, keep_axes)
            }
            Summary::L2 => {
                // The root's slope is infinite at zero, where PyTorch's norm has a slope of zero.
                let sum = self.summarise(value, axes, Summary::SumOfSquares, keep_axes)?;
                let sum = self.clip(&sum, f32::MIN_POSITIVE.into(), f64::INFINITY)?;
                self.power(&sum, 0.5)
            }
            Summary::LogSumExp => {
                let largest = self.reduce(value, axes, Reduction::Max, true)?;
                let largest = self.map(Kind::Detach, &largest)?;
                let lowered = self.zip(Kind::Subtract, value, &largest)?;
                let powers = self.map(Kind::Exp, &lowered)?;
                let sum = self.reduce(&powers, axes, Reduction::Sum, true)?;
                let logarithm = self.map(Kind::Log, &sum)?;
                let result = self.zip(Kind::Add, &logarithm, &largest)?;
                if keep_axes { Ok(result) } else { self.without_axes(&result, axes) }
            }
        }
    }

    pub fn range(&mut self, start: &Value, end: &Value, step: &Value) -> Traced {
        let element = start.element();
        let (start, end, step) = (self.number(start)?, self.number(end)?, self.number(step)?);
        let length = ((end - start) / step).ceil() as usize;
        check_shape(&[length])?;
        self.spend(length)?;
        Ok(Constant::new(vec![length], (0..length).map(|index| start + index as f64 * step).collect(), element).into())
    }

    /// With the sign of the dividend if it `truncates`, and otherwise with that of the divisor.
    pub fn remainder(&mut self, dividend: &Value, divisor: &Value, truncates: bool) -> Traced {
        let remainder = |row: &[f64]| match row[0] % row[1] {
            rest if !truncates && rest * row[1] < 0.0 => rest + row[1],
            rest => rest,
        };
        let folded = self.fold(&[dividend.clone(), divisor.clone()], dividend.element(), &remainder)?;
        folded.ok_or_else(|| "takes a remainder, which is supported only for constants".into())
    }

    /// Keeps the places of each matrix where the column minus the row is within `kept`, and zeroes the others.
    pub fn band(&mut self, value: &Value, kept: RangeInclusive<f64>) -> Traced {
        let shape = value.shape();
        let &[rows, columns] = shape.last_chunk().ok_or("needs a matrix")?;
        self.spend(rows * columns)?;
        let is_kept = |at: usize| f64::from(kept.contains(&((at % columns) as f64 - (at / columns) as f64)));
        let mask = Constant::new(vec![rows, columns], (0..rows * columns).map(is_kept).collect(), Element::Truth);
        self.choose(&mask.into(), value, &Value::from(0.0).with_element(value.element()))
    }

    /// Divides by `(factor * sum + offset) ^ exponent`, where the sum is of the squares of `size` channels around each.
    pub fn local_response_norm(
        &mut self,
        value: &Value,
        axis: i64,
        size: usize,
        [factor, offset]: [f64; 2],
        exponent: f64,
    ) -> Traced {
        let channels = value.shape()[value.axis(axis)?];
        self.spend(channels.saturating_mul(channels))?;
        let is_near = |from: usize, to: usize| from + (size - 1) / 2 >= to && from <= to + size / 2;
        let near = (0..channels * channels).map(|at| f64::from(is_near(at / channels, at % channels))).collect();
        let squares = self.power(value, 2.0)?;
        let squares = self.move_axis(&squares, axis, -1)?;
        let sums = self.matmul(&squares, &Constant::new(vec![channels, channels], near, Element::Real).into())?;
        let sums = self.move_axis(&sums, -1, axis)?;
        let base = self.scale(&sums, factor, offset)?;
        let damping = self.power(&base, -exponent)?;
        self.zip(Kind::Multiply, value, &damping)
    }

    /// Takes [batch, channels, rows, columns].
    pub fn depth_to_space(&mut self, value: &Value, Blocks { size, channels_first }: Blocks) -> Traced {
        let ([batch, depth, rows, columns], 1..=1024) = (image(value)?, size) else { return Err(BLOCK_SIZE.into()) };
        let channels = depth / (size * size);
        let (split, order) = match channels_first {
            true => ([batch, channels, size, size, rows, columns], [0, 1, 4, 2, 5, 3]),
            false => ([batch, size, size, channels, rows, columns], [0, 3, 4, 1, 5, 2]),
        };
        let split = self.reshape(value, &split)?;
        let moved = self.transpose(&split, &order)?;
        self.reshape(&moved, &[batch, channels, rows * size, columns * size])
    }

    pub fn space_to_depth(&mut self, value: &Value, Blocks { size, channels_first }: Blocks) -> Traced {
        let ([batch, channels, rows, columns], 1..=1024) = (image(value)?, size) else { return Err(BLOCK_SIZE.into()) };
        let split = self.reshape(value, &[batch, channels, rows / size, size, columns / size, size])?;
        let moved = self.transpose(&split, if channels_first { &[0, 1, 3, 5, 2, 4] } else { &[0, 3, 5, 1, 2, 4] })?;
        self.reshape(&moved, &[batch, channels * size * size, rows / size, columns / size])
    }
}

const BLOCK_SIZE: &str = "has a block size that does not fit its input";

fn image(value: &Value) -> Traced<[usize; 4]> {
    value.shape().try_into().map_err(|_| "needs a batch of images".into())
}
