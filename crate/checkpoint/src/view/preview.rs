//! Pictures of part of a tensor: a heatmap, a grid of exact values, and tiles.

use serde::Deserialize;
use weightroom_core::Result;
use weightroom_values::decode;

use super::explain::{pictures, usual_axes};
use super::scan::strings_checked;
use crate::bytes::Files;
use crate::bytes::gather::{Axis, c_strides, dot, gather, unravel};
use crate::errors::invalid;
use crate::index::{Index, Variable};
use crate::{DType, text};

/// A heatmap of more elements than this reads only some of them.
const EXACT: u64 = 4 << 20;
const LARGEST_SIDE: u64 = 2048;
const LARGEST_GRID: u64 = 100_000;
const MOST_TILES: u64 = 4096;

/// A two-dimensional part of a tensor.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Window {
    /// With neither axis given, those of `Description`. With only one, a single row or column.
    pub row_axis: Option<usize>,
    pub column_axis: Option<usize>,
    /// A full index: the window's corner on the two axes, and the fixed position on the others. Default: zeros.
    pub start: Option<Vec<u64>>,
    /// Cut to the tensor. Default: the rest of the axis for a heatmap, 20 by 10 for a grid.
    pub rows: Option<u64>,
    pub columns: Option<u64>,
    /// For a heatmap: at most this many cells each way, 256 by default.
    pub height: Option<u64>,
    pub width: Option<u64>,
}

#[derive(Debug, Default)]
pub struct Heatmap {
    /// Rows, then columns.
    pub size: [u64; 2],
    pub steps: [u64; 2],
    pub values: Vec<f32>,
    pub sampled: bool,
}

#[derive(Debug)]
pub struct Tiles {
    pub size: [u64; 2],
    pub values: Vec<f32>,
    pub labels: Vec<String>,
}

/// A window cut to its tensor: its first element, and for rows and columns a count and a stride.
struct Plane {
    first: u64,
    counts: [u64; 2],
    strides: [u64; 2],
}

impl Plane {
    fn new(variable: &Variable, window: &Window, usual: [u64; 2]) -> Result<Self> {
        let shape = &variable.shape;
        let axes = match (window.row_axis, window.column_axis) {
            (None, None) => usual_axes(shape).into(),
            (rows, columns) => [rows, columns],
        };
        let start = window.start.clone().unwrap_or_else(|| vec![0; shape.len()]);
        if axes.iter().flatten().any(|&axis| axis >= shape.len()) || (axes[0].is_some() && axes[0] == axes[1]) {
            return Err(invalid(format!("Choose two different axes of {}, which has {}.", variable.name, shape.len())));
        } else if variable.count() == 0 {
            return Ok(Self { first: 0, counts: [0; 2], strides: [0; 2] });
        } else if start.len() != shape.len() || start.iter().zip(shape).any(|(position, length)| position >= length) {
            let (start, shape) = (text::joined(start, ", "), text::shape(shape));
            return Err(invalid(format!("[{start}] is not an index of {}, which is {shape}.", variable.name)));
        }
        let (strides, asked) = (c_strides(shape), [window.rows, window.columns]);
        let count = |side: usize| {
            axes[side].map_or(1, |axis| (shape[axis] - start[axis]).min(asked[side].unwrap_or(usual[side])))
        };
        Ok(Self {
            first: dot(&start, &strides),
            counts: [count(0), count(1)],
            strides: axes.map(|axis| axis.map_or(0, |axis| strides[axis])),
        })
    }

    fn read(&self, files: &Files, variable: &Variable) -> Result<(DType, Vec<u8>)> {
        variable.damage().map_or(Ok(()), Err)?;
        let ((dtype, data), [rows, columns]) = (variable.elements()?, self.counts);
        let mut bytes = vec![0; (rows * columns) as usize * dtype.width()];
        let axes = [
            Axis { count: rows, source: self.strides[0], target: columns },
            Axis { count: columns, source: self.strides[1], target: 1 },
        ];
        gather(files, &data, dtype.width(), self.first, &axes, &mut bytes).map_err(|error| variable.explain(error))?;
        Ok((dtype, bytes))
    }
}

pub fn heatmap(files: &Files, index: &Index, name: &str, window: &Window) -> Result<Heatmap> {
    let variable = index.get(name)?;
    let mut plane = Plane::new(variable, window, [u64::MAX; 2])?;
    let most = [window.height, window.width].map(|side| side.unwrap_or(256).clamp(1, LARGEST_SIDE));
    let steps = [0, 1].map(|side| plane.counts[side].div_ceil(most[side]).max(1));
    let size = [0, 1].map(|side| plane.counts[side].div_ceil(steps[side]));
    // Skipping along the outer axis saves the most reading.
    let (mut per_cell, outer) = (steps, usize::from(plane.strides[1] > plane.strides[0]));
    for side in [outer, 1 - outer] {
        if plane.counts[0] * plane.counts[1] > EXACT {
            (plane.counts[side], plane.strides[side], per_cell[side]) =
                (size[side], plane.strides[side] * steps[side], 1);
        }
    }
    let (dtype, bytes) = plane.read(files, variable)?;
    let mut cells = vec![(0.0, 0u32); (size[0] * size[1]) as usize];
    for (row, line) in (0..).zip(bytes.chunks((plane.counts[1] as usize * dtype.width()).max(1))) {
        let (cells, mut column) = (&mut cells[(row / per_cell[0] * size[1]) as usize..], 0);
        decode::blocks(dtype, line, &mut |block| {
            for value in block {
                let (sum, count) = &mut cells[column / per_cell[1] as usize];
                (*sum, *count, column) = (*sum + *value, *count + 1, column + 1);
            }
        });
    }
    let values = cells.into_iter().map(|(sum, count)| narrow(sum / f64::from(count))).collect();
    Ok(Heatmap { size, steps, values, sampled: per_cell != steps })
}

/// A finite value stays finite, so that only real infinities are drawn as such.
fn narrow(value: f64) -> f32 {
    if value.is_finite() { (value as f32).clamp(f32::MIN, f32::MAX) } else { value as f32 }
}

pub fn grid(files: &Files, index: &Index, name: &str, window: &Window) -> Result<Vec<Vec<String>>> {
    let variable = index.get(name)?;
    let plane = Plane::new(variable, window, [20, 10])?;
    let [rows, columns] = plane.counts;
    if rows * columns.max(1) > LARGEST_GRID {
        return Err(invalid(format!("A grid holds at most {LARGEST_GRID} values. Ask for fewer rows or columns.")));
    }
    let table = |cell: &dyn Fn(u64, u64) -> String| {
        (0..rows).map(|row| (0..columns).map(|column| cell(row, column)).collect()).collect()
    };
    if variable.dtype == DType::String {
        let items = strings_checked(files, variable)?;
        return Ok(table(&|row, column| shown(&items[(plane.first + dot(&[row, column], &plane.strides)) as usize])));
    }
    let (dtype, bytes) = plane.read(files, variable)?;
    Ok(table(&|row, column| {
        decode::text(dtype, &bytes[(row * columns + column) as usize * dtype.width()..][..dtype.width()])
    }))
}

/// Text as it is, and other bytes escaped.
fn shown(item: &[u8]) -> String {
    const SHOWN: usize = 2000;
    let start = match str::from_utf8(item) {
        Ok(text) if !text.contains(|letter: char| letter.is_control() && !letter.is_whitespace()) => {
            text[..text.floor_char_boundary(SHOWN)].into()
        }
        _ => item[..item.len().min(SHOWN)].escape_ascii().to_string(),
    };
    if item.len() > SHOWN { format!("{start}... ({} in all)", text::size(item.len() as u64)) } else { start }
}

pub fn tiles(files: &Files, index: &Index, name: &str, start: u64, count: u64) -> Result<Tiles> {
    let variable = index.get(name)?;
    let pictures = pictures(index, variable)
        .ok_or_else(|| invalid(format!("{name} is not made of kernels or 28x28 images. Use its heatmap.")))?;
    let (area, start) = (pictures.height * pictures.width, start.min(pictures.count));
    let count = count.min(MOST_TILES).min(pictures.count - start);
    let strides = if pictures.axes.start == 0 { [1, pictures.count] } else { [area, 1] };
    let (dtype, bytes) = Plane { first: start * strides[0], counts: [count, area], strides }.read(files, variable)?;
    let mut values = Vec::new();
    decode::blocks(dtype, &bytes, &mut |block| values.extend(block.iter().map(|&value| narrow(value))));
    let mut others = variable.shape.clone();
    others[pictures.axes.clone()].fill(1);
    let label = |tile| {
        let place = |(axis, position): (usize, u64)| {
            if pictures.axes.contains(&axis) { ":".into() } else { position.to_string() }
        };
        format!("[{}]", text::joined(unravel(tile, &others).into_iter().enumerate().map(place), ", "))
    };
    Ok(Tiles { size: [pictures.height, pictures.width], values, labels: (start..start + count).map(label).collect() })
}
