//! Decides how an array stores its examples, and reads them.

use weightroom_core::Result;
use weightroom_core::dataset::Inputs;
use weightroom_core::shapes::{count, spell};

use super::pairs::Member;
use super::{alike, channels_at_end, channels_first, floats, numbers, resumed};
use crate::input::Request;
use crate::invalid;
use crate::schema::ArrayForm;

/// Flat rows this long, of a square length and in a pixel's range, are taken for images.
const SMALLEST_FLAT_IMAGE: usize = 16 * 16;

/// That of the first training array. The others have to agree.
pub struct Form {
    pub layout: ArrayForm,
    /// The array alone would have been read in another way.
    pub is_the_models: bool,
    title: String,
    holds_bytes: bool,
}

/// What an array's values could be.
#[derive(Clone, Copy)]
struct Range {
    is_within_a_byte: bool,
    are_pixels: bool,
}

impl Form {
    pub fn of(member: &Member, request: &Request, notes: &mut Vec<String>) -> Result<Self> {
        let Member { title, array, .. } = member;
        let stored = &array.shape[1..];
        if count(&array.shape) == 0 {
            return Err(invalid(format!("{title} is empty: its shape is {}.", spell(&array.shape))));
        }
        let range = Range::of(member)?;
        let chosen = request.options.shape.as_deref();
        let guess = guess(stored, chosen, range);
        let models = match resumed(request) {
            Some(known) => known.arrays.clone().filter(|form| fits(form, stored, chosen)),
            None => as_the_model_takes_it(stored, request, range, guess.as_ref()),
        };
        let is_the_models = models.is_some() && models != guess;
        let Some(layout) = models.or(guess) else {
            let wanted = chosen.map_or("a row of features or an image. Give their shape (shape)".into(), spell);
            return Err(invalid(format!("{title} has examples of {}, which is not {wanted}.", spell(stored))));
        };
        if layout.shape != stored {
            let order = if layout.shape.len() >= 3 { ", channels first" } else { "" };
            notes.push(format!("Examples of {} are read as {}{order}.", spell(stored), spell(&layout.shape)));
        }
        if layout.pixels {
            notes.push("The values are pixels, and are divided by 255.".into());
        } else if range.are_pixels && layout.shape.len() == 3 {
            notes.push("Nothing is scaled, so the model is given pixels from 0 to 255.".into());
        }
        Ok(Self { layout, is_the_models, title: title.clone(), holds_bytes: range.are_pixels })
    }

    pub fn read(&self, member: Member) -> Result<Inputs> {
        let Member { title, array, .. } = &member;
        let ArrayForm { stored, shape, pixels, .. } = &self.layout;
        if !alike(&array.shape[1..], stored) {
            return Err(invalid(format!(
                "{title} has examples of {}, but {} has {}. Every set needs the same shape.",
                spell(&array.shape[1..]),
                self.title,
                spell(stored)
            )));
        }
        if array.dtype == "u8" && *pixels {
            // This checks the number of bytes.
            drop(numbers(&member)?);
            return Ok(Inputs::Pixels(self.arrange(member.array.bytes)));
        }
        if array.dtype == "u8" && shape.len() == 3 && !self.holds_bytes {
            return Err(invalid(format!("{title} holds bytes, but {} does not. Scale every set alike.", self.title)));
        }
        if !pixels {
            return Ok(Inputs::Floats(self.arrange(floats(&member, |_| None)?)));
        }
        let check = |value: f64| (f64::from(value as u8) != value).then_some("a pixel from 0 to 255 as in training");
        let bytes = floats(&member, check)?.into_iter().map(|value| value as u8).collect();
        Ok(Inputs::Pixels(self.arrange(bytes)))
    }

    fn arrange<T: Copy>(&self, mut values: Vec<T>) -> Vec<T> {
        if self.layout.channels_last {
            channels_first(&mut values, &self.layout.shape);
        }
        values
    }
}

impl Range {
    fn of(member: &Member) -> Result<Self> {
        if member.array.dtype == "u8" {
            return Ok(Self { is_within_a_byte: true, are_pixels: true });
        }
        let mut is_within_a_byte = true;
        let mut are_whole = true;
        let mut is_bright = false;
        for value in numbers(member)? {
            is_within_a_byte &= (0.0..=255.0).contains(&value);
            are_whole &= value.fract() == 0.0;
            is_bright |= value > 127.0;
        }
        Ok(Self { is_within_a_byte, are_pixels: is_within_a_byte && are_whole && is_bright })
    }
}

/// Whether a saved form is of these arrays, and of the shape that was chosen.
fn fits(form: &ArrayForm, stored: &[usize], chosen: Option<&[usize]>) -> bool {
    alike(&form.stored, stored)
        && !form.shape.is_empty()
        && count(&form.shape) == count(stored)
        && chosen.is_none_or(|shape| shape == form.shape)
}

/// From the array alone, and the shape that the user chose.
fn guess(stored: &[usize], chosen: Option<&[usize]>, range: Range) -> Option<ArrayForm> {
    let is_colour = |channels| matches!(channels, 1 | 3);
    let is_square = |length: usize| length >= SMALLEST_FLAT_IMAGE && length.isqrt().pow(2) == length;
    let (shape, channels_last) = match (stored, chosen) {
        (&[rows, columns, channels], Some(shape)) if shape == [channels, rows, columns] => (shape.to_vec(), true),
        (_, Some(shape)) if count(shape) == count(stored) => (shape.to_vec(), false),
        ([], None) => (vec![1], false),
        (&[length], None) if range.is_within_a_byte && is_square(length) => {
            (vec![1, length.isqrt(), length.isqrt()], false)
        }
        ([_], None) => (stored.to_vec(), false),
        (&[rows, columns], None) => (vec![1, rows, columns], false),
        (&[first, _, last], None) if !is_colour(last) && (is_colour(first) || first < last) => (stored.to_vec(), false),
        (&[rows, columns, channels], None) => (vec![channels, rows, columns], true),
        _ => return None,
    };
    let pixels = range.are_pixels && shape.len() == 3;
    Some(ArrayForm { stored: stored.to_vec(), shape, channels_last, pixels })
}

/// `None` unless the examples have the shape of the model's input.
fn as_the_model_takes_it(
    stored: &[usize],
    request: &Request,
    range: Range,
    guess: Option<&ArrayForm>,
) -> Option<ArrayForm> {
    let expected = request.expected;
    let shape = expected.input.as_deref().filter(|shape| !shape.is_empty())?;
    if request.options.shape.as_ref().is_some_and(|chosen| chosen != shape) {
        return None;
    }
    let fits_as_it_is = alike(stored, shape);
    let fits_moved = shape.len() >= 3 && alike(stored, &channels_at_end(shape));
    if !fits_as_it_is && !fits_moved {
        return None;
    }
    let channels_last = fits_moved && (expected.channels_last || !fits_as_it_is);
    let is_unscaled = expected.tokens || request.scales_nothing();
    // A model that takes a picture as a row still shows it as a picture.
    let is_grey_picture = |guess: &ArrayForm| guess.shape.len() == 3 && (guess.pixels || stored.len() == 1);
    if !is_unscaled && shape.len() < 3 && guess.is_some_and(is_grey_picture) {
        return None;
    }
    let pixels = range.are_pixels && shape.len() == 3 && !is_unscaled;
    Some(ArrayForm { stored: stored.to_vec(), shape: shape.to_vec(), channels_last, pixels })
}
