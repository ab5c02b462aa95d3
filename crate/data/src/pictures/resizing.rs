//! Resizes and crops a picture as torchvision and timm do for evaluation.

use resize::Pixel::Gray8;
use resize::Type;
use resize::px::Gray;
use weightroom_core::Result;
use weightroom_core::dataset::{Interpolation, PictureRecipe};
use weightroom_core::shapes::spell;
use weightroom_values::pixels::{Filter, Image};

use crate::fingerprint::mix;
use crate::invalid;

const MAX_SIDE: usize = 2048;
const THUMBNAIL_SIDE: usize = 64;
/// A picture can be shrunk in any way to this multiple of its resized size, and the result hardly changes.
const WORKING_MULTIPLE: usize = 3;
/// A picture longer than this many crops loses its ends before it is resized, where it could otherwise grow vast.
const MOST_CROPS: usize = 4;

/// As a canvas has it: upright, row by row, with red, green, blue and alpha.
pub struct Picture<'a> {
    pub rgba: &'a [u8],
    pub width: usize,
    pub height: usize,
}

#[derive(Clone, Copy)]
pub struct Resizer {
    channels: usize,
    pub(crate) recipe: PictureRecipe,
}

impl Resizer {
    pub(crate) fn new(channels: usize, recipe: PictureRecipe) -> Result<Self> {
        let resizer = Self { channels, recipe };
        if !matches!(channels, 1 | 3) || !recipe.size.iter().all(|side| (1..=MAX_SIDE).contains(side)) {
            return Err(invalid(format!(
                "Pictures have 1 or 3 channels and up to {MAX_SIDE} pixels a side, so they cannot be {} (shape).",
                spell(&resizer.shape())
            )));
        }
        if !(0.25..=1.0).contains(&recipe.crop_fraction) {
            return Err(invalid("The share of a picture that is kept must be from 0.25 to 1 (cropFraction)."));
        }
        Ok(resizer)
    }

    pub fn shape(&self) -> [usize; 3] {
        [self.channels, self.recipe.size[0], self.recipe.size[1]]
    }

    pub(crate) fn describe(&self) -> String {
        let [rows, columns] = self.before_crop();
        let size = spell(&self.recipe.size);
        match (self.recipe.stretch, [rows, columns] == self.recipe.size) {
            (true, true) => format!("Pictures are stretched to {size}."),
            (true, false) => format!("Pictures are stretched to {rows}x{columns}, and the middle {size} is kept."),
            (false, true) => format!("Pictures are resized to {size}, and lose the ends of their longer side."),
            (false, false) => format!("Pictures are resized to cover {rows}x{columns}, and the middle {size} is kept."),
        }
    }

    pub(crate) fn hash(&self) -> u64 {
        let PictureRecipe { size: [rows, _], crop_fraction, interpolation, stretch } = self.recipe;
        [rows as u64, crop_fraction.to_bits(), interpolation as u64, stretch.into()].into_iter().fold(0, mix)
    }

    /// The rows and columns that a resized picture has at least.
    fn before_crop(&self) -> [usize; 2] {
        // The margin keeps 224 / (224 / 232) from coming out as 231.
        self.recipe.size.map(|side| (side as f64 / self.recipe.crop_fraction + 1e-6) as usize)
    }

    /// The rows and columns of a picture after resizing and before cropping.
    fn resized(&self, [height, width]: [usize; 2]) -> [usize; 2] {
        let [rows, columns] = self.before_crop();
        let scaled = |side: usize, to: usize, from: usize| (side as f64 * to as f64 / from as f64) as usize;
        if self.recipe.stretch {
            [rows, columns]
        } else if scaled(width, rows, height) >= columns {
            [rows, scaled(width, rows, height)]
        } else {
            [scaled(height, columns, width).max(rows), columns]
        }
    }

    /// The width and height at which to give a picture. A browser shrinks a large photo much faster than this code.
    pub fn working_size(&self, width: usize, height: usize) -> [usize; 2] {
        let resized = self.resized([height.max(1), width.max(1)]);
        let [rows, columns] = resized.map(|side| side.saturating_mul(WORKING_MULTIPLE));
        let is_large = columns.saturating_mul(2) <= width && rows.saturating_mul(2) <= height;
        if is_large && self.recipe.interpolation != Interpolation::Nearest { [columns, rows] } else { [width, height] }
    }

    /// Channels first. What is transparent is white.
    pub fn resize(&self, picture: &Picture) -> Result<Vec<u8>> {
        let &Picture { rgba, width, height } = picture;
        if rgba.is_empty() || Some(rgba.len()) != width.checked_mul(height).and_then(|pixels| pixels.checked_mul(4)) {
            return Err(invalid(format!("A picture of {width}x{height} cannot have {} bytes.", rgba.len())));
        }
        let filter = match self.recipe.interpolation {
            Interpolation::Nearest => Filter::Nearest,
            Interpolation::Bilinear => Filter::Bilinear,
            Interpolation::Bicubic => Filter::Bicubic,
        };
        let kept = self.kept_of([height, width]);
        let resized = Image::from_rgba(rgba, [height, width], kept)
            .resized(self.resized(kept), filter)
            .map_err(|error| invalid(format!("A picture of {width}x{height} could not be resized ({error}).")))?;
        Ok(resized.planes(self.channels, self.recipe.size))
    }

    /// The rows and columns of a picture that are resized.
    fn kept_of(&self, size: [usize; 2]) -> [usize; 2] {
        let resized = self.resized(size);
        let needed = self.before_crop();
        [0, 1].map(|axis| {
            let share = (MOST_CROPS * needed[axis]) as f64 / resized[axis] as f64;
            ((size[axis] as f64 * share).ceil() as usize).clamp(1, size[axis])
        })
    }
}

/// The shape in which a preview shows pictures of `shape`.
pub fn thumbnail_shape(shape: &[usize]) -> Vec<usize> {
    let longer = shape[1].max(shape[2]).max(THUMBNAIL_SIDE);
    vec![shape[0], (shape[1] * THUMBNAIL_SIDE).div_ceil(longer), (shape[2] * THUMBNAIL_SIDE).div_ceil(longer)]
}

/// A picture of the shape `from` in the shape `to`, as pixel / 255.
pub fn thumbnail(pixels: &[u8], from: &[usize], to: &[usize]) -> Vec<f32> {
    let shrink = |plane: &[u8]| {
        let plane: Vec<Gray<u8>> = plane.iter().map(|&byte| Gray::new(byte)).collect();
        let mut small = vec![Gray::new(0); to[1] * to[2]];
        resize::new(from[2], from[1], to[2], to[1], Gray8, Type::Triangle)
            .and_then(|mut resizer| resizer.resize(&plane, &mut small))
            .expect("both sizes are of pictures that exist");
        small
    };
    pixels.chunks(from[1] * from[2]).flat_map(shrink).map(|pixel| f32::from(pixel.value()) / 255.0).collect()
}
