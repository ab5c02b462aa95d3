//! Checkpoints that come in from the page.

use serde::Deserialize;
use wasm_bindgen::prelude::*;
use weightroom_core::Result;
use weightroom_core::shapes::count;
use weightroom_core::state::{Description, Source, SourceVariable};
use weightroom_values::{DType, decode};

use crate::{bytes_field, field, from_js, items};

/// A variable that f32 cannot hold is also kept as it was stored, up to this size, so that it can go back unchanged.
const MAX_EXACT_BYTES: usize = 4 << 20;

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
    let fits_f32 = element == DType::F32 || element.width() < 4;
    let exact = if fits_f32 || bytes.len() > MAX_EXACT_BYTES { Vec::new() } else { bytes };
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
        exact,
        scalar,
    })
}

fn description(value: &JsValue) -> Result<Description> {
    let bytes = bytes_field(value, "bytes").unwrap_or_default();
    Ok(Description { kind: read(field(value, "kind"))?, name: read(field(value, "name"))?, bytes })
}

/// From a `Source` of source.ts.
pub fn source(source: &JsValue) -> Result<Source> {
    let values: Vec<PlainValue> = read(field(source, "values"))?;
    Ok(Source {
        name: read(field(source, "name"))?,
        format: read(field(source, "format"))?,
        metadata: read(field(source, "metadata"))?,
        variables: items(&field(source, "variables")).into_iter().map(variable).collect::<Result<_>>()?,
        descriptions: items(&field(source, "descriptions")).iter().map(description).collect::<Result<_>>()?,
        value_order: values.iter().map(|value| value.name.clone()).collect(),
        values: values.into_iter().map(|PlainValue { name, value }| (name, value)).collect(),
        nesting: read(field(source, "nesting"))?,
    })
}
