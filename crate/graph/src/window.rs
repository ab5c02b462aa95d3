//! A window that slides over an image, for convolutions and pooling.

use serde::{Deserialize, Serialize};

use crate::Fault;
use crate::limits::MAX_ACTIVATION;

/// Any larger stride, padding or kernel is a mistake, and could overflow.
const MAX_EXTENT: usize = 32_768;

/// One number for every axis, or [rows, columns].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(untagged, expecting = "a whole number, or two for the rows and the columns")]
pub enum Extent {
    All(usize),
    Each([usize; 2]),
}

impl Default for Extent {
    fn default() -> Self {
        Self::All(1)
    }
}

impl From<usize> for Extent {
    fn from(all: usize) -> Self {
        Self::All(all)
    }
}

impl From<[usize; 2]> for Extent {
    fn from([rows, columns]: [usize; 2]) -> Self {
        if rows == columns { Self::All(rows) } else { Self::Each([rows, columns]) }
    }
}

/// How many axes a layer slides over. A series is handled as an image of one row.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Axes {
    One,
    Two,
}

impl Extent {
    /// `idle` is the value for the single row of a series.
    pub fn pair(self, axes: Axes, idle: usize) -> Result<[usize; 2], Fault> {
        match (self, axes) {
            (Self::All(all), Axes::One) => Ok([idle, all]),
            (Self::All(all), Axes::Two) => Ok([all, all]),
            (Self::Each(each), Axes::Two) => Ok(each),
            (Self::Each(_), Axes::One) => {
                Err("slides along one axis, but has an option for two. Give one number.".into())
            }
        }
    }
}

/// "same" pads as TensorFlow does, with the odd row or column at the end. "causal" pads only at the start, so that no
/// output sees a later input. A number, or [rows, columns], pads both ends alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase", expecting = "\"same\", \"causal\", a number, or { before, after }")]
pub enum Padding {
    Same,
    Causal,
    #[serde(untagged)]
    Each(Extent),
    #[serde(untagged)]
    Uneven {
        before: Extent,
        after: Extent,
    },
}

/// What a layer says about its window.
#[derive(Clone, Copy, Debug)]
pub struct Sliding {
    pub axes: Axes,
    pub size: Extent,
    pub stride: Extent,
    pub dilation: Extent,
    pub padding: Option<Padding>,
    /// Also keeps a last window that hangs over the end, as PyTorch's `ceil_mode` does.
    pub ceil: bool,
}

/// Pairs are [rows, columns].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Window {
    pub size: [usize; 2],
    pub stride: [usize; 2],
    pub dilation: [usize; 2],
    /// Padding above and to the left.
    pub before: [usize; 2],
    /// Padding below and to the right. The last window may stop short of its end, or reach past it.
    pub after: [usize; 2],
    pub input: [usize; 2],
    pub output: [usize; 2],
}

impl Sliding {
    pub fn square(size: usize, stride: usize, padding: Option<Padding>) -> Self {
        Self { axes: Axes::Two, size: size.into(), stride: stride.into(), dilation: 1.into(), padding, ceil: false }
    }

    /// The size, stride and dilation.
    pub fn steps(&self) -> Result<[[usize; 2]; 3], Fault> {
        let checked = |field: &str, extent: Extent| {
            let pair = extent.pair(self.axes, 1)?;
            if pair.contains(&0) {
                return Err(format!("has {field} 0. Use 1 or more."));
            }
            if pair.iter().any(|&value| value > MAX_EXTENT) {
                return Err(format!("has a {field} far larger than its input. Use less."));
            }
            Ok(pair)
        };
        Ok([checked("size", self.size)?, checked("stride", self.stride)?, checked("dilation", self.dilation)?])
    }

    /// The padding before and after. `same` gives the total that "same" needs along an axis.
    pub fn padding(&self, span: [usize; 2], same: impl Fn(usize) -> usize) -> Result<[[usize; 2]; 2], Fault> {
        let ends = match self.padding {
            None => [[0, 0], [0, 0]],
            Some(Padding::Same) => [[0, 1].map(|axis| same(axis) / 2), [0, 1].map(|axis| same(axis).div_ceil(2))],
            Some(Padding::Causal) => [span.map(|span| span - 1), [0, 0]],
            Some(Padding::Each(each)) => [each.pair(self.axes, 0)?; 2],
            Some(Padding::Uneven { before, after }) => [before.pair(self.axes, 0)?, after.pair(self.axes, 0)?],
        };
        if ends.as_flattened().iter().any(|&end| end > MAX_EXTENT) {
            return Err("has padding far larger than its input. Use less.".into());
        }
        Ok(ends)
    }

    pub fn over(&self, input: [usize; 2]) -> Result<Window, Fault> {
        let [size, stride, dilation] = self.steps()?;
        let span = [0, 1].map(|axis| (size[axis] - 1) * dilation[axis] + 1);
        let same = |axis: usize| {
            let last_start = (input[axis].div_ceil(stride[axis]) - 1) * stride[axis];
            (last_start + span[axis]).saturating_sub(input[axis])
        };
        let [before, after] = self.padding(span, same)?;
        let mut window = Window { size, stride, dilation, before, after, input, output: [0, 0] };
        for axis in [0, 1] {
            let Some(room) = (before[axis] + input[axis] + after[axis]).checked_sub(span[axis]) else {
                let [wanted, given] = [span, input].map(|pair| self.spell(pair));
                return Err(format!(
                    "has a {wanted} window, larger than its {given} input. Use a smaller one, or padding."
                ));
            };
            let mut steps = room / stride[axis];
            let next_starts_inside = (steps + 1) * stride[axis] < before[axis] + input[axis];
            if self.ceil && room % stride[axis] != 0 && next_starts_inside {
                steps += 1;
            }
            window.output[axis] = steps + 1;
        }
        if window.reach(0).saturating_mul(window.reach(1)) > MAX_ACTIVATION {
            return Err("has padding far larger than its input. Use less.".into());
        }
        Ok(window)
    }

    fn spell(&self, [rows, columns]: [usize; 2]) -> String {
        match self.axes {
            Axes::One => format!("{columns}-step"),
            Axes::Two => format!("{rows}x{columns}"),
        }
    }
}

impl Window {
    /// One tap on one pixel, which makes a convolution a dense layer.
    pub const POINT: Self = Self {
        size: [1, 1],
        stride: [1, 1],
        dilation: [1, 1],
        before: [0, 0],
        after: [0, 0],
        input: [1, 1],
        output: [1, 1],
    };

    pub fn taps(&self) -> usize {
        self.size[0] * self.size[1]
    }

    pub fn input_pixels(&self) -> usize {
        self.input[0] * self.input[1]
    }

    pub fn output_pixels(&self) -> usize {
        self.output[0] * self.output[1]
    }

    /// How far along `axis` the padded input or the last window extends.
    pub fn reach(&self, axis: usize) -> usize {
        let last_tap = (self.output[axis] - 1) * self.stride[axis] + (self.size[axis] - 1) * self.dilation[axis];
        (last_tap + 1).max(self.before[axis] + self.input[axis])
    }

    /// The input position that `tap` of the window at `output` reads. `None` in the padding.
    #[inline]
    pub fn source(&self, axis: usize, output: usize, tap: usize) -> Option<usize> {
        let padded = output * self.stride[axis] + tap * self.dilation[axis];
        padded.checked_sub(self.before[axis]).filter(|&position| position < self.input[axis])
    }
}
