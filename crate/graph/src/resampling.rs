//! A fixed linear map along one axis. Slicing, padding, reversing, resizing and adaptive pooling are all of this kind.

use serde::{Deserialize, Serialize};

/// One input position's part in an output position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Tap {
    pub source: usize,
    pub weight: f32,
}

/// For each output position, the taps that are added up. A position without any is zero.
#[derive(Clone, Debug, PartialEq)]
pub struct Resampling(pub Vec<Vec<Tap>>);

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "lowercase")]
pub enum PadMode {
    #[default]
    Constant,
    /// Mirrors about the last value.
    Reflect,
    /// Mirrors about the edge, so that the last value comes twice.
    Symmetric,
    Edge,
    Wrap,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ResizeInterpolation"))]
#[serde(rename_all = "kebab-case")]
pub enum Interpolation {
    /// The pixel at or before the position, as PyTorch's "nearest" takes.
    #[default]
    Nearest,
    /// The pixel at or after the position.
    NearestAfter,
    /// The closest pixel, and of two the earlier.
    ClosestEarlier,
    /// The closest pixel, and of two the later.
    ClosestLater,
    Linear,
}

/// Where an output pixel lies on the input.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
#[serde(rename_all = "kebab-case")]
pub enum Alignment {
    /// The first pixels coincide.
    Start,
    /// The outer edges coincide.
    HalfPixel,
    /// The first pixels coincide, and so do the last.
    Corners,
}

impl Resampling {
    /// Copies the given positions. `None` gives a zero.
    pub fn picking(sources: impl IntoIterator<Item = Option<usize>>) -> Self {
        let taps = |source: Option<usize>| source.into_iter().map(|source| Tap { source, weight: 1.0 }).collect();
        Self(sources.into_iter().map(taps).collect())
    }

    /// A negative amount crops.
    pub fn padding(length: usize, before: i64, after: i64, mode: PadMode) -> Self {
        let length = length as i64;
        let source = |position: i64| match mode {
            PadMode::Constant => Some(position).filter(|position| (0..length).contains(position)),
            PadMode::Edge => Some(position.clamp(0, length - 1)),
            PadMode::Wrap => Some(position.rem_euclid(length)),
            PadMode::Reflect => {
                let period = (2 * length - 2).max(1);
                let phase = position.rem_euclid(period);
                Some(phase.min(period - phase))
            }
            PadMode::Symmetric => {
                let phase = position.rem_euclid(2 * length);
                Some(phase.min(2 * length - 1 - phase))
            }
        };
        Self::picking((-before..length + after).map(|position| source(position).map(|source| source as usize)))
    }

    /// `scale` is the output's length over the input's, before any rounding.
    pub fn resizing(input: usize, output: usize, scale: f64, how: Interpolation, alignment: Alignment) -> Self {
        let last = (input - 1) as f64;
        let taps = |index: usize| {
            let position = match alignment {
                Alignment::Start => index as f64 / scale,
                Alignment::HalfPixel => (index as f64 + 0.5) / scale - 0.5,
                Alignment::Corners => index as f64 * last / (output - 1).max(1) as f64,
            };
            // A position that should be whole, or halfway, must not fall on the other side through rounding.
            let position = ((position * 1e9).round() / 1e9).clamp(0.0, last);
            let tap = |source: f64, weight: f64| Tap { source: source as usize, weight: weight as f32 };
            match how {
                Interpolation::Nearest => vec![tap(position.floor(), 1.0)],
                Interpolation::NearestAfter => vec![tap(position.ceil(), 1.0)],
                Interpolation::ClosestEarlier => vec![tap((position - 0.5).ceil(), 1.0)],
                Interpolation::ClosestLater => vec![tap((position + 0.5).floor(), 1.0)],
                Interpolation::Linear => {
                    vec![tap(position.floor(), 1.0 - position.fract()), tap(position.ceil(), position.fract())]
                }
            }
        };
        Self((0..output).map(taps).collect())
    }

    /// The means of `output` stretches that cover the input, as PyTorch's adaptive pooling takes them.
    pub fn averaging(input: usize, output: usize) -> Self {
        let taps = |index: u64| {
            let start = index * input as u64 / output as u64;
            let end = ((index + 1) * input as u64).div_ceil(output as u64);
            let weight = 1.0 / (end - start) as f32;
            (start..end).map(|source| Tap { source: source as usize, weight }).collect()
        };
        Self((0..output as u64).map(taps).collect())
    }

    /// The map that takes a gradient back, to an axis of length `input`.
    pub fn transposed(&self, input: usize) -> Self {
        let mut transposed = vec![Vec::new(); input];
        for (output, taps) in self.0.iter().enumerate() {
            for tap in taps {
                transposed[tap.source].push(Tap { source: output, weight: tap.weight });
            }
        }
        Self(transposed)
    }

    pub fn is_identity(&self, input: usize) -> bool {
        let copies = |(source, taps): (usize, &Vec<Tap>)| taps[..] == [Tap { source, weight: 1.0 }];
        self.0.len() == input && self.0.iter().enumerate().all(copies)
    }
}
