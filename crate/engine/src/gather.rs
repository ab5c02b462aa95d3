//! Makes a batch from stored examples: augmented, normalised, and with an image's channels last.

use weightroom_core::dataset::{Inputs, feature_axis};
use weightroom_core::model::Normalize;
use weightroom_core::shapes::count;

use crate::cpu::simd;
use crate::launch::{Launch, Shader};

const PIXEL_SCALE: f32 = 1.0 / 255.0;

/// One example of a batch, and what is done to it if it is an image.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Pick {
    pub example: u32,
    /// Moves the image down and right, filling with zeros.
    pub shift: [i8; 2],
    /// Mirrors it left to right.
    pub flip: bool,
    pub crop: Crop,
}

/// The part of an image that is enlarged to the whole, in shares of its height and width.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Crop {
    pub start: [f32; 2],
    /// What is lost along each axis. 0 keeps everything.
    pub lost: f32,
}

impl Pick {
    /// Each of some examples, as it is.
    pub fn all(examples: std::ops::Range<usize>) -> Vec<Self> {
        examples.map(|example| Self::plain(example as u32)).collect()
    }

    pub fn plain(example: u32) -> Self {
        Self { example, ..Self::default() }
    }
}

#[derive(Clone, Debug)]
pub struct Gather {
    /// Channels, rows and columns. Anything but an image is one row.
    image: [usize; 3],
    /// For each feature or channel, what is added and what that is then multiplied by.
    affine: Vec<[f32; 2]>,
    /// How many stored values in a row belong to one feature.
    run: usize,
}

impl Gather {
    pub fn new(shape: &[usize], normalize: Option<&Normalize>) -> Self {
        let image = shape.try_into().unwrap_or([1, 1, count(shape)]);
        let Some(normalize) = normalize else { return Self { image, affine: Vec::new(), run: 1 } };
        let features = normalize.mean.len().max(normalize.std.len());
        let affine =
            (0..features).map(|index| normalize.at(index)).map(|(mean, std)| [-mean as f32, (1.0 / std) as f32]);
        let run = if features == 1 { count(shape) } else { count(&shape[feature_axis(shape) + 1..]) };
        Self { image, affine: affine.collect(), run }
    }

    pub fn values(&self) -> usize {
        count(&self.image)
    }

    pub fn on_cpu(&self, inputs: &Inputs, picks: &[Pick]) -> Vec<f32> {
        let (length, channels) = (self.values(), self.image[0]);
        let pixels = length / channels;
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
            if pick.crop.lost > 0.0 {
                scratch.copy_from_slice(example);
                self.enlarge(pick.crop, &scratch, example);
            }
            if pick.flip {
                example.chunks_exact_mut(self.image[2]).for_each(<[f32]>::reverse);
            }
            if pick.shift != [0, 0] {
                scratch.copy_from_slice(example);
                self.shift(pick.shift, &scratch, example);
            }
            for (values, [offset, scale]) in example.chunks_exact_mut(self.run).zip(self.affine.iter().cycle()) {
                values.iter_mut().for_each(|value| *value = (*value + offset) * scale);
            }
            if channels > 1 && pixels > 1 {
                scratch.copy_from_slice(example);
                simd::transpose([channels, pixels], (&scratch, pixels), (example, channels));
            }
        }
        batch
    }

    fn shift(&self, [down, right]: [i8; 2], from: &[f32], to: &mut [f32]) {
        let [_, rows, columns] = self.image;
        to.fill(0.0);
        let kept = columns.saturating_sub(right.unsigned_abs().into());
        let (from_column, to_column) = if right < 0 { (columns - kept, 0) } else { (0, columns - kept) };
        for (line, row) in to.chunks_exact_mut(columns).enumerate() {
            let source_row = (line % rows).wrapping_add_signed(-isize::from(down));
            if source_row < rows {
                let start = (line - line % rows + source_row) * columns + from_column;
                row[to_column..][..kept].copy_from_slice(&from[start..][..kept]);
            }
        }
    }

    /// By linear interpolation.
    fn enlarge(&self, crop: Crop, from: &[f32], to: &mut [f32]) {
        let [_, rows, columns] = self.image;
        // The two neighbours of each position, and how far it is towards the second.
        let between = |length: usize, start: f32| -> Vec<(usize, usize, f32)> {
            let position = |index: usize| start * length as f32 + (index as f32 + 0.5) * (1.0 - crop.lost) - 0.5;
            let positions = (0..length).map(|index| position(index).clamp(0.0, (length - 1) as f32));
            positions.map(|position| (position as usize, position.ceil() as usize, position.fract())).collect()
        };
        let (downs, rights) = (between(rows, crop.start[0]), between(columns, crop.start[1]));
        let mix = |first: f32, second: f32, share: f32| first + share * (second - first);
        for (plane, to) in from.chunks_exact(rows * columns).zip(to.chunks_exact_mut(rows * columns)) {
            for (&(above, below, down), to) in downs.iter().zip(to.chunks_exact_mut(columns)) {
                for (&(left, right, across), value) in rights.iter().zip(to) {
                    let in_row = |row: usize| mix(plane[row * columns + left], plane[row * columns + right], across);
                    *value = mix(in_row(above), in_row(below), down);
                }
            }
        }
    }

    #[cfg_attr(not(feature = "webgpu"), allow(dead_code))]
    pub fn on_gpu(&self, inputs: &Inputs, picks: &[Pick]) -> Launch {
        let words = |&Pick { example, shift, flip, crop }: &Pick| {
            let [top, left, lost] = [crop.start[0], crop.start[1], crop.lost].map(f32::to_bits);
            [example, shift[0] as u32, shift[1] as u32, flip.into(), top, left, lost]
        };
        let affine = self.affine.as_flattened().iter().map(|value| value.to_bits());
        Launch::threads(SHADER, picks.len() * self.values())
            .constant("CHANNELS", self.image[0])
            .constant("ROWS", self.image[1])
            .constant("COLUMNS", self.image[2])
            .constant("FEATURES", self.affine.len())
            .constant("FEATURE_RUN", self.run)
            .constant("BYTES", matches!(inputs, Inputs::Pixels(_)).into())
            .table(affine.chain(picks.iter().flat_map(words)))
    }
}

/// Shuffled examples are far apart in memory, and wasm has no prefetch instruction. Reading a byte of each cache line
/// in a loop that does nothing else lets the misses overlap.
fn prefetch(bytes: &[u8], length: usize, picks: &[Pick]) {
    let mut all = 0;
    for pick in picks {
        for line in bytes[pick.example as usize * length..][..length].chunks(64) {
            all |= line[0];
        }
    }
    std::hint::black_box(all);
}

const SHADER: Shader = Shader {
    name: "gather",
    reads: &["stored: u32"],
    writes: &["batch"],
    source: &["
fn stored_value(plane: u32, row: u32, column: u32) -> f32 {
    let at = (plane * ROWS + row) * COLUMNS + column;
    if BYTES == 1u {
        return f32((stored[at / 4u] >> (at % 4u * 8u)) & 255u) * (1.0 / 255.0);
    }
    return bitcast<f32>(stored[at]);
}

fn table_float(at: u32) -> f32 {
    return bitcast<f32>(info.table[at]);
}

fn enlarged(plane: u32, pixel: vec2u, start: vec2f, lost: f32) -> f32 {
    let size = vec2f(f32(ROWS), f32(COLUMNS));
    let position = clamp(start * size + (vec2f(pixel) + 0.5) * (1.0 - lost) - 0.5, vec2f(), size - 1.0);
    let first = vec2u(position);
    let second = vec2u(ceil(position));
    let above = mix(stored_value(plane, first.x, first.y), stored_value(plane, first.x, second.y), fract(position.y));
    let below = mix(stored_value(plane, second.x, first.y), stored_value(plane, second.x, second.y), fract(position.y));
    return mix(above, below, fract(position.x));
}

// The table has an offset and a scale for each feature, and then seven words for each pick.
fn run(at: u32) {
    let pick = 2u * FEATURES + 7u * (at / (ROWS * COLUMNS * CHANNELS));
    let channel = at % CHANNELS;
    let pixel = vec2u(at / (COLUMNS * CHANNELS) % ROWS, at / CHANNELS % COLUMNS);
    var source = pixel - vec2u(info.table[pick + 1u], info.table[pick + 2u]);
    var value = 0.0;
    if all(source < vec2u(ROWS, COLUMNS)) {
        source.y = select(source.y, COLUMNS - 1u - source.y, info.table[pick + 3u] == 1u);
        let plane = info.table[pick] * CHANNELS + channel;
        let lost = table_float(pick + 6u);
        if lost > 0.0 {
            value = enlarged(plane, source, vec2f(table_float(pick + 4u), table_float(pick + 5u)), lost);
        } else {
            value = stored_value(plane, source.x, source.y);
        }
    }
    if FEATURES > 0u {
        let feature = ((channel * ROWS + pixel.x) * COLUMNS + pixel.y) / FEATURE_RUN % max(FEATURES, 1u);
        value = (value + table_float(2u * feature)) * table_float(2u * feature + 1u);
    }
    batch[at] = value;
}"],
};
