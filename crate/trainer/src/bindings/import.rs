//! Checkpoints that come in from the page, and variables that go back under their source's names.

use serde::Deserialize;
use wasm_bindgen::prelude::*;
use weightroom_core::shapes::count;
use weightroom_core::state::{Source, SourceVariable};
use weightroom_core::{Error, Result};
use weightroom_values::{DType, decode};

use super::{bytes_field, field, from_js, items};
use crate::run::Saved;

#[derive(Deserialize)]
struct Listed {
    name: String,
    dtype: String,
    shape: Vec<f64>,
    role: String,
    owner: Option<String>,
    slot: Option<String>,
    label: Option<String>,
    paths: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct PlainValue {
    name: String,
    value: String,
}

fn read<T: serde::de::DeserializeOwned>(value: JsValue) -> Result<T> {
    from_js(value, "invalid-argument", "The checkpoint")
}

fn variable(value: JsValue) -> Result<SourceVariable> {
    let bytes = bytes_field(&value, "data").unwrap_or_default();
    let Listed { name, dtype, shape, role, owner, slot, label, paths } = read(value)?;
    let shape: Vec<usize> = shape.into_iter().map(|length| length as usize).collect();
    let (mut values, mut scalar) = (Vec::new(), None);
    let element = DType::parse(&dtype);
    if !element.is_complex() && element.bytes(count(&shape) as u64) == Some(bytes.len() as u64) {
        values.reserve_exact(count(&shape));
        decode::blocks(element, &bytes, &mut |numbers| {
            scalar = numbers.first().copied().filter(|_| count(&shape) == 1);
            values.extend(numbers.iter().map(|&number| number as f32));
        });
    }
    Ok(SourceVariable {
        name,
        dtype,
        role,
        owner,
        slot,
        label,
        paths: paths.unwrap_or_default(),
        shape,
        values,
        scalar,
    })
}

/// From a `Source` of source.ts.
pub fn source(source: &JsValue) -> Result<Source> {
    let values: Vec<PlainValue> = read(field(source, "values"))?;
    Ok(Source {
        name: read(field(source, "name"))?,
        format: read(field(source, "format"))?,
        metadata: read(field(source, "metadata"))?,
        variables: items(&field(source, "variables")).into_iter().map(variable).collect::<Result<_>>()?,
        values: values.into_iter().map(|PlainValue { name, value }| (name, value)).collect(),
        nesting: read(field(source, "nesting"))?,
    })
}

pub fn export(Saved { model, run, state }: &Saved) -> Result<Vec<u8>> {
    let Some(origin) = &run.origin else {
        let message = "This model was made here, so it has no other names to go back to. Use its checkpoint.";
        return Err(Error::new("not-imported", message));
    };
    weightroom_import::export(origin, model, state, &run.settings.optimizer, run.step)
}
