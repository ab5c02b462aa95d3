//! The safetensors file that carries variables back, with all that their source's format had around them.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::{Map, json};
use weightroom_core::Result;
use weightroom_core::keras::{MODEL_CONFIG, TRAINING_CONFIG};
use weightroom_core::metadata::{MEANINGS, PACKED, PACKED_VERSION};
use weightroom_core::safetensors::{Entry, header};
use weightroom_graph::Model;
use weightroom_values::{DType, convert};

use super::damaged;
use crate::names::Name;
use crate::origin::{Packaging, Stored, whole_layers};

pub enum Content<'a> {
    /// Made only when they are written, so that a large model is not held once more. Each is multiplied by `factor`.
    Floats {
        values: Box<dyn Fn() -> Cow<'a, [f32]> + 'a>,
        factor: f64,
    },
    Numbers(Vec<f64>),
    Bytes(Vec<u8>),
}

struct Tensor<'a> {
    stored: Stored,
    owner: Option<String>,
    /// Its position in the source, or that of the variable that it follows in the model.
    place: Option<usize>,
    content: Content<'a>,
}

pub struct Packed<'a> {
    packaging: Option<&'a Packaging>,
    places: BTreeMap<&'a str, usize>,
    tensors: Vec<Tensor<'a>>,
    last_place: Option<usize>,
}

/// The type that a variable of `dtype` goes back as. Types that cannot be written become f32.
pub fn stored_type(dtype: &str) -> DType {
    match DType::parse(dtype) {
        dtype @ (DType::F16 | DType::Bf16 | DType::F64) => dtype,
        dtype if dtype.is_float() || dtype.is_complex() || dtype.width() == 0 => DType::F32,
        integer => integer,
    }
}

/// `dtype` is one that [`stored_type`] gives.
pub fn encode(values: impl Iterator<Item = f64>, dtype: DType, to: &mut Vec<u8>) {
    let width = dtype.width();
    for value in values {
        let mut bytes = [0; 8];
        match dtype {
            DType::F64 => bytes = value.to_le_bytes(),
            DType::F32 => bytes[..4].copy_from_slice(&(value as f32).to_le_bytes()),
            DType::F16 | DType::Bf16 => convert::encode(&[value], dtype, &mut bytes),
            _ => bytes = (value as i64).to_le_bytes(),
        }
        to.extend_from_slice(&bytes[..width]);
    }
}

impl<'a> Packed<'a> {
    pub fn new(packaging: Option<&'a Packaging>) -> Self {
        let places = packaging.into_iter().flat_map(|source| &source.order).map(String::as_str).zip(0..).collect();
        Self { packaging, places, tensors: Vec::new(), last_place: None }
    }

    /// Call it in the model's order.
    pub fn add(&mut self, stored: Stored, owner: Option<&str>, content: Content<'a>) {
        let place = self.places.get(stored.name.as_str()).copied().or(self.last_place);
        if owner.is_none() {
            self.last_place = place;
        }
        self.tensors.push(Tensor { stored, owner: owner.map(String::from), place, content });
    }

    pub fn finish(mut self, model: &Model) -> Result<Vec<u8>> {
        self.tensors.sort_by_key(|tensor| tensor.place);
        let layout = |Tensor { stored, .. }: &Tensor| {
            let dtype = stored_type(&stored.dtype);
            let shape: Vec<u64> = stored.shape.iter().map(|&length| length as u64).collect();
            let bytes = shape.iter().fold(dtype.width() as u64, |bytes, &length| bytes.saturating_mul(length));
            (dtype.name().to_uppercase(), shape, bytes)
        };
        let layouts: Vec<_> = self.tensors.iter().map(layout).collect();
        let entries = self.tensors.iter().zip(&layouts);
        let entries = entries.map(|(tensor, (dtype, shape, bytes))| Entry {
            name: &tensor.stored.name,
            dtype,
            shape,
            bytes: *bytes,
        });
        let mut file = header(entries, &self.metadata(model));
        let total = layouts.iter().fold(0u64, |total, (.., bytes)| total.saturating_add(*bytes));
        file.try_reserve_exact(total.try_into().map_err(|_| damaged())?).map_err(|_| damaged())?;

        for (Tensor { stored, content, .. }, (.., bytes)) in self.tensors.into_iter().zip(layouts) {
            let start = file.len();
            let dtype = stored_type(&stored.dtype);
            match content {
                Content::Floats { values, factor } => {
                    encode(values().iter().map(|&value| f64::from(value) * factor), dtype, &mut file)
                }
                Content::Numbers(values) => encode(values.into_iter(), dtype, &mut file),
                Content::Bytes(bytes) => file.extend(bytes),
            }
            if (file.len() - start) as u64 != bytes {
                return Err(damaged());
            }
        }
        Ok(file)
    }

    fn metadata(&self, model: &Model) -> BTreeMap<String, String> {
        let meaning = |Tensor { stored, owner, .. }: &Tensor| {
            let mut meaning = json!({ "role": stored.role, "owner": owner, "paths": stored.paths });
            if let Some(kind) = &stored.slot {
                meaning["slot"] =
                    json!({ "kind": kind, "name": Name::parse(&stored.name).path.rsplit(['/', '.']).next() });
            }
            (stored.name.clone(), meaning)
        };
        let meanings: Map<_, _> = self.tensors.iter().map(meaning).collect();
        let mut metadata = BTreeMap::from([(MEANINGS.into(), json!(meanings).to_string())]);
        let Some(packaging) = self.packaging else { return metadata };

        let mut packed = json!({ "version": PACKED_VERSION, "format": packaging.format, "nesting": packaging.nesting });
        metadata.extend(packaging.metadata.clone());
        if packaging.described != whole_layers(model) {
            metadata.remove(MODEL_CONFIG);
            metadata.remove(TRAINING_CONFIG);
        } else if let Some(graph) = &packaging.graph {
            packed["description"] = json!(graph);
        }
        metadata.insert(PACKED.into(), packed.to_string());
        metadata
    }
}
