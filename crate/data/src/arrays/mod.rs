//! Examples from arrays: IDX files, and NumPy's .npz and .npy.

pub mod idx;
mod pairs;

use weightroom_core::Result;
use weightroom_core::dataset::Inputs;
use weightroom_core::shapes::{count, spell};
use weightroom_values::{DType, decode};

use crate::classes::Labels;
use crate::{Examples, File, Options, Parts, invalid, sets};
use pairs::{Member, Pair};

/// Flat rows this long, of a square length and in a pixel's range, are taken for images.
const SMALLEST_FLAT_IMAGE: usize = 16 * 16;

pub fn read(lists: [Vec<File>; 3], options: &Options) -> Result<Parts> {
    let mut notes = Vec::new();
    let [train, dev, test] = lists.map(|files| pairs::find(files, options.label.as_deref(), &mut notes));
    let routed = sets::route([train?, dev?, test?], &mut notes);
    let first = routed[sets::TRAIN].first().ok_or_else(|| invalid("The training files hold no examples."))?;
    let form = Form::of(&first.inputs, options, &mut notes)?;
    let label_source = first.labels.title.clone();

    let mut labels = Labels::default();
    let mut sets = [const { None::<Examples> }; 3];
    for (set, pairs) in sets.iter_mut().zip(routed) {
        for Pair { inputs, labels: answers } in pairs {
            let ids = read_labels(&answers, &inputs, &mut labels)?;
            match (&mut *set, form.read(inputs)?) {
                (None, inputs) => *set = Some(Examples { inputs, labels: ids }),
                (Some(all), more) => {
                    all.labels.extend(ids);
                    match (&mut all.inputs, more) {
                        (Inputs::Pixels(all), Inputs::Pixels(more)) => all.extend(more),
                        (Inputs::Floats(all), Inputs::Floats(more)) => all.extend(more),
                        _ => unreachable!("one form reads every array"),
                    }
                }
            }
        }
    }
    Ok(Parts { sets, shape: form.shape, labels, label_source, table: None, notes })
}

/// How the first training array stores an example. The others have to agree.
struct Form {
    title: String,
    stored: Vec<usize>,
    shape: Vec<usize>,
    channels_last: bool,
    pixels: bool,
}

impl Form {
    fn of(member: &Member, options: &Options, notes: &mut Vec<String>) -> Result<Self> {
        let Member { title, array, .. } = member;
        let stored = array.shape[1..].to_vec();
        let (in_range, bytes) = match array.dtype.as_str() {
            "u8" => (true, true),
            _ => {
                let (mut in_range, mut whole, mut bright) = (true, true, false);
                for value in numbers(member)? {
                    in_range &= (0.0..=255.0).contains(&value);
                    whole &= value.fract() == 0.0;
                    bright |= value > 127.0;
                }
                (in_range, in_range && whole && bright)
            }
        };
        let is_colour = |channels| matches!(channels, 1 | 3);
        let (shape, channels_last) = match (stored.as_slice(), options.shape.as_deref()) {
            (&[rows, columns, channels], Some(shape)) if shape == [channels, rows, columns] => (shape.to_vec(), true),
            (_, Some(shape)) if count(shape) == count(&stored) => (shape.to_vec(), false),
            ([], None) => (vec![1], false),
            (&[length], None) if in_range && length >= SMALLEST_FLAT_IMAGE && length.isqrt().pow(2) == length => {
                (vec![1, length.isqrt(), length.isqrt()], false)
            }
            ([_], None) => (stored.clone(), false),
            (&[rows, columns], None) => (vec![1, rows, columns], false),
            (&[first, _, last], None) if !is_colour(last) && (is_colour(first) || first < last) => {
                (stored.clone(), false)
            }
            (&[rows, columns, channels], None) => (vec![channels, rows, columns], true),
            (_, wanted) => {
                let wanted = wanted.map_or("a row of features or an image".into(), spell);
                return Err(invalid(format!("{title} has examples of {}, which is not {wanted}.", spell(&stored))));
            }
        };
        if count(&array.shape) == 0 {
            return Err(invalid(format!("{title} is empty: its shape is {}.", spell(&array.shape))));
        }
        let pixels = bytes && shape.len() == 3;
        if shape != stored {
            notes.push(format!("Examples of {} are read as {}, channels first.", spell(&stored), spell(&shape)));
        }
        notes.extend(pixels.then(|| "The values are pixels, and are divided by 255.".into()));
        Ok(Self { title: title.clone(), stored, shape, channels_last, pixels })
    }

    fn read(&self, member: Member) -> Result<Inputs> {
        let Member { title, array, .. } = &member;
        let squeezed = |shape: &[usize]| shape.iter().copied().filter(|&length| length != 1).collect::<Vec<_>>();
        if squeezed(&array.shape[1..]) != squeezed(&self.stored) {
            return Err(invalid(format!(
                "{title} has examples of {}, but {} has {}. Every set needs the same shape.",
                spell(&array.shape[1..]),
                self.title,
                spell(&self.stored)
            )));
        }
        let values = numbers(&member)?;
        if self.pixels && array.dtype == "u8" {
            drop(values);
            return Ok(Inputs::Pixels(self.channels_first(member.array.bytes)));
        }
        if array.dtype == "u8" && self.shape.len() == 3 {
            return Err(invalid(format!("{title} holds bytes, but {} does not. Scale every set alike.", self.title)));
        }
        let mut floats = Vec::with_capacity(count(&array.shape));
        for (at, value) in values.enumerate() {
            let fault = match self.pixels {
                true if value.fract() != 0.0 || !(0.0..=255.0).contains(&value) => {
                    "a pixel from 0 to 255 as in training"
                }
                false if !(value as f32).is_finite() => "a finite number",
                _ => {
                    floats.push(value as f32);
                    continue;
                }
            };
            let (row, column) = (at / count(&self.shape), at % count(&self.shape));
            return Err(invalid(format!(
                "{title}, example {row}, value {column}: {value} is not {fault}. Correct it."
            )));
        }
        Ok(match self.pixels {
            true => Inputs::Pixels(self.channels_first(floats.into_iter().map(|value| value as u8).collect())),
            false => Inputs::Floats(self.channels_first(floats)),
        })
    }

    fn channels_first<T: Copy>(&self, mut values: Vec<T>) -> Vec<T> {
        let channels = self.shape[0];
        if self.channels_last && channels > 1 {
            for example in values.chunks_exact_mut(count(&self.shape)) {
                let stored = example.to_vec();
                let planes = (0..channels).flat_map(|channel| stored.iter().skip(channel).step_by(channels));
                example.iter_mut().zip(planes).for_each(|(value, stored)| *value = *stored);
            }
        }
        values
    }
}

/// From a list, a single row or column, or one-hot rows.
fn read_labels(member: &Member, inputs: &Member, labels: &mut Labels) -> Result<Vec<u32>> {
    let Member { title, array, .. } = member;
    let examples = inputs.array.shape[0];
    let place = |row: usize| move || format!("{title}, example {row}");
    match array.shape[..] {
        _ if array.dtype == "string" && array.strings.len() == examples => {
            array.strings.iter().enumerate().map(|(row, text)| labels.id(text, &place(row))).collect()
        }
        _ if count(&array.shape) == examples => {
            numbers(member)?.enumerate().map(|(row, value)| labels.id_of_number(value, &place(row))).collect()
        }
        [rows, classes] if rows == examples && classes > 1 => {
            let values: Vec<f64> = numbers(member)?.collect();
            let id = |(row, scores): (usize, &[f64])| {
                let hot = scores.iter().position(|&score| score == 1.0);
                match hot.filter(|_| scores.iter().filter(|&&score| score != 0.0).count() == 1) {
                    Some(class) => labels.id_of_number(class as f64, &place(row)),
                    None => Err(invalid(format!(
                        "{}: the label is not one-hot. Give each example one class.",
                        place(row)()
                    ))),
                }
            };
            values.chunks_exact(classes).enumerate().map(id).collect()
        }
        _ => Err(invalid(format!(
            "{} has {examples} examples ({}), but the labels in {title} are {}. They must belong together, with the \
             examples along the first axis.",
            inputs.title,
            spell(&inputs.array.shape),
            spell(&array.shape)
        ))),
    }
}

fn numbers(member: &Member) -> Result<impl Iterator<Item = f64>> {
    const BLOCK: usize = 4096;
    let Member { title, array, .. } = member;
    let dtype = DType::parse(&array.dtype);
    let width = dtype.width();
    if width == 0 || dtype.is_complex() {
        return Err(invalid(format!("{title} holds {dtype} values, where real numbers are needed.")));
    }
    if array.bytes.len() != count(&array.shape).saturating_mul(width) {
        return Err(invalid(format!("{title} does not have the {} values that it should.", spell(&array.shape))));
    }
    Ok(array.bytes.chunks(BLOCK * width).flat_map(move |bytes| {
        let mut block = vec![0.0; bytes.len() / width];
        decode::numbers(dtype, bytes, &mut block);
        block
    }))
}
