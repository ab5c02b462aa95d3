//! The loops that turn a decoded picture into a model's input. Sizes are rows and columns.

use resize::Pixel::RGB8;
pub use resize::Result;
use resize::Type;
use resize::px::RGB;

#[derive(Clone, Copy)]
pub enum Filter {
    Nearest,
    Bilinear,
    Bicubic,
}

/// Row by row.
pub struct Image {
    pixels: Vec<RGB<u8>>,
    size: [usize; 2],
}

impl Image {
    /// The middle `kept` of a picture of red, green, blue and alpha. What is transparent is white.
    pub fn from_rgba(rgba: &[u8], size: [usize; 2], kept: [usize; 2]) -> Self {
        let mut pixels = Vec::with_capacity(kept[0] * kept[1]);
        for row in middle(rgba.as_chunks().0, size, kept) {
            pixels.extend(row.iter().map(on_white));
        }
        Self { pixels, size: kept }
    }

    pub fn resized(&self, size: [usize; 2], filter: Filter) -> Result<Self> {
        let kernel = match filter {
            Filter::Bilinear => Type::Triangle,
            Filter::Bicubic => Type::Catrom,
            // The library's own takes the pixel after the centre, and not the one under it.
            Filter::Nearest => return Ok(self.nearest(size)),
        };
        let mut pixels = vec![RGB::new(0, 0, 0); size[0] * size[1]];
        resize::new(self.size[1], self.size[0], size[1], size[0], RGB8, kernel)?.resize(&self.pixels, &mut pixels)?;
        Ok(Self { pixels, size })
    }

    fn nearest(&self, size: [usize; 2]) -> Self {
        let under = |axis: usize, at: usize| ((at as f64 + 0.5) * self.size[axis] as f64 / size[axis] as f64) as usize;
        let pixel = |at: usize| self.pixels[under(0, at / size[1]) * self.size[1] + under(1, at % size[1])];
        Self { pixels: (0..size[0] * size[1]).map(pixel).collect(), size }
    }

    /// The middle `kept`, as one grey plane, or as a red, a green and a blue one.
    pub fn planes(&self, channels: usize, kept: [usize; 2]) -> Vec<u8> {
        let planes: &[fn(&RGB<u8>) -> u8] =
            if channels == 1 { &[grey] } else { &[|pixel| pixel.r, |pixel| pixel.g, |pixel| pixel.b] };
        let mut bytes = Vec::with_capacity(channels * kept[0] * kept[1]);
        for plane in planes {
            for row in middle(&self.pixels, self.size, kept) {
                bytes.extend(row.iter().map(plane));
            }
        }
        bytes
    }
}

/// The middle `kept` rows and columns. An odd margin is rounded as Python rounds, to the even side.
fn middle<T>(pixels: &[T], size: [usize; 2], kept: [usize; 2]) -> impl Iterator<Item = &[T]> {
    let [top, left] = [0, 1].map(|axis| ((size[axis] - kept[axis]) as f64 / 2.0).round_ties_even() as usize);
    pixels.chunks(size[1]).skip(top).take(kept[0]).map(move |row| &row[left..left + kept[1]])
}

fn on_white(&[red, green, blue, alpha]: &[u8; 4]) -> RGB<u8> {
    if alpha == u8::MAX {
        return RGB::new(red, green, blue);
    }
    let blend = |colour: u8| 255 - ((u32::from(255 - colour) * u32::from(alpha) + 127) / 255) as u8;
    RGB::new(blend(red), blend(green), blend(blue))
}

/// ITU-R 601 luma, as Pillow has it.
fn grey(pixel: &RGB<u8>) -> u8 {
    ((299 * u32::from(pixel.r) + 587 * u32::from(pixel.g) + 114 * u32::from(pixel.b) + 500) / 1000) as u8
}
