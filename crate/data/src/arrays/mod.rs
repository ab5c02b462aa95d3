//! Examples from arrays: IDX files, and NumPy's .npz and .npy.

mod form;
pub mod idx;
mod pairs;
mod targets;

use weightroom_core::Result;
use weightroom_core::dataset::{Examples, Inputs, Task};
use weightroom_core::shapes::{count, spell};
use weightroom_values::{DType, decode};

use crate::input::Request;
use crate::parts::Parts;
use crate::{File, NamedArray, Schema, invalid, sets};
use form::Form;
use pairs::Member;
use targets::TargetReader;

pub fn read(lists: [Vec<File>; 3], request: &Request) -> Result<Parts> {
    let mut parts = Parts::default();
    let task = request.task(resumed(request));
    let needs_labels = match task {
        Some(Task::Input) => false,
        Some(Task::Classes) => true,
        Some(Task::Numbers | Task::Labels) | None => !request.gives_its_input(),
    };
    let label = request.options.labels().first().map(String::as_str);
    let [train, dev, test] = lists.map(|files| pairs::find(files, label, needs_labels, &mut parts.notes));
    let routed = sets::route([train?, dev?, test?], &mut parts.notes);
    let first = routed[sets::TRAIN].first().ok_or_else(|| invalid("The training files hold no examples."))?;
    let form = Form::of(&first.inputs, request, &mut parts.notes)?;
    let mut reader = TargetReader::new(first, &form.layout, task, request, &mut parts.notes)?;
    parts.label_names = first.labels.iter().map(|labels| labels.title.clone()).collect();

    for (set, pairs) in parts.sets.iter_mut().zip(routed) {
        for pair in pairs {
            let targets = reader.read(&pair)?;

            let count = pair.inputs.array.shape[0];
            sets::append(set, Examples { inputs: form.read(pair.inputs)?, targets, count });
        }
    }
    reader.finish(&mut parts);
    parts.shape = form.layout.shape.clone();
    parts.schema.arrays = form.is_the_models.then_some(form.layout);
    Ok(parts)
}

/// The inputs in a file of new examples, with the shape of one.
pub fn read_inputs(
    file: &str,
    arrays: Vec<NamedArray>,
    request: &Request,
    notes: &mut Vec<String>,
) -> Result<(Inputs, usize, Vec<usize>)> {
    let member = pairs::find_inputs(file, arrays, notes)?;
    let form = Form::of(&member, request, notes)?;
    let count = member.array.shape[0];
    Ok((form.read(member)?, count, form.layout.shape))
}

/// The schema of the saved run, if it was trained on arrays.
fn resumed<'a>(request: &Request<'a>) -> Option<&'a Schema> {
    request.known.filter(|known| known.table.is_none() && known.picture.is_none())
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

/// The values as f32. `check` says what a value should have been, if it is not that.
fn floats(member: &Member, check: impl Fn(f64) -> Option<&'static str>) -> Result<Vec<f32>> {
    let Member { title, array, .. } = member;
    let values = numbers(member)?;
    if count(&array.shape) >= 2 * (crate::MAX_BYTES / size_of::<f32>()) {
        return Err(invalid(format!("{title} takes over 2 GiB as numbers, too much for a tab. Use a part of it.")));
    }
    let mut floats = Vec::with_capacity(count(&array.shape));
    for (index, value) in values.enumerate() {
        let fault = if (value as f32).is_finite() { check(value) } else { Some("a finite number") };
        if let Some(fault) = fault {
            let width = count(&array.shape[1..]);
            let place = format!("{title}, example {}, value {}", index / width, index % width);
            return Err(invalid(format!("{place}: {value} is not {fault}. Correct it.")));
        }
        floats.push(value as f32);
    }
    Ok(floats)
}

/// Moves the last axis of each example to the front, which makes it `shape`.
fn channels_first<T: Copy>(values: &mut [T], shape: &[usize]) {
    let channels = shape[0];
    if channels == 1 {
        return;
    }
    for example in values.chunks_exact_mut(count(shape)) {
        let stored = example.to_vec();
        let planes = (0..channels).flat_map(|channel| stored.iter().skip(channel).step_by(channels));
        example.iter_mut().zip(planes).for_each(|(value, stored)| *value = *stored);
    }
}

/// Whether two shapes differ only in axes of length one.
fn alike(first: &[usize], second: &[usize]) -> bool {
    let is_long = |length: &&usize| **length != 1;
    first.iter().filter(is_long).eq(second.iter().filter(is_long))
}

/// `shape` with its first axis moved to the end.
fn channels_at_end(shape: &[usize]) -> Vec<usize> {
    shape.iter().skip(1).chain(shape.first()).copied().collect()
}
