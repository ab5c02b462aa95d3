//! The safetensors file that carries variables back, with all that their source's format had around them.

use std::collections::BTreeMap;

use serde_json::{Map, json};
use weightroom_core::metadata::{MEANINGS, PACKED, PACKED_VERSION};
use weightroom_core::model::Model;
use weightroom_core::safetensors::{Entry, header};
use weightroom_values::{DType, convert};

use crate::names::Name;
use crate::origin::{Packaging, Stored};

struct Tensor {
    stored: Stored,
    owner: Option<String>,
    /// Its position in the source, or that of the variable that it follows in the model.
    place: Option<usize>,
    /// As safetensors spells it.
    dtype: String,
    shape: Vec<u64>,
    data: Vec<u8>,
}

pub struct Packed<'a> {
    packaging: Option<&'a Packaging>,
    tensors: Vec<Tensor>,
    last_place: Option<usize>,
}

impl<'a> Packed<'a> {
    pub fn new(packaging: Option<&'a Packaging>) -> Self {
        Self { packaging, tensors: Vec::new(), last_place: None }
    }

    /// Call it in the model's order.
    pub fn add(&mut self, stored: &Stored, owner: Option<&str>, shape: &[usize], values: &[f64]) {
        let dtype = match DType::parse(&stored.dtype) {
            dtype @ (DType::F16 | DType::Bf16 | DType::F64) => dtype,
            dtype if dtype.is_float() || dtype.is_complex() || dtype.width() == 0 => DType::F32,
            integer => integer,
        };
        let mut data = Vec::with_capacity(values.len() * dtype.width());
        for &value in values {
            let mut bytes = if dtype == DType::F64 { value.to_le_bytes() } else { (value as i64).to_le_bytes() };
            if dtype.is_float() && dtype != DType::F64 {
                convert::encode(&[value], dtype, &mut bytes);
            }
            data.extend(&bytes[..dtype.width()]);
        }
        let position = self.packaging.and_then(|source| source.order.iter().position(|name| *name == stored.name));
        let place = position.or(self.last_place);
        if owner.is_none() {
            self.last_place = place;
        }
        let (shape, dtype) = (shape.iter().map(|&length| length as u64).collect(), dtype.name().to_uppercase());
        let tensor = Tensor { stored: stored.clone(), owner: owner.map(String::from), place, dtype, shape, data };
        self.tensors.insert(self.tensors.partition_point(|other| other.place <= place), tensor);
    }

    /// `scopes` has each old scope with its new one.
    pub fn move_scopes(&mut self, scopes: &BTreeMap<String, String>) {
        for name in self.tensors.iter_mut().flat_map(|it| it.owner.iter_mut().chain([&mut it.stored.name])) {
            let scope = Name::parse(name).scope;
            if let Some(moved) = scopes.get(&scope) {
                name.replace_range(..scope.len(), moved);
            }
        }
    }

    pub fn finish(self, model: &Model) -> Vec<u8> {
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
        if let Some(Packaging { format, metadata: kept, nesting, described, .. }) = self.packaging {
            let packed = json!({ "version": PACKED_VERSION, "format": format, "nesting": nesting });
            metadata.insert(PACKED.into(), packed.to_string());
            let still_holds = |key: &str| !key.ends_with("config") || *described == model.layers;
            metadata.extend(kept.clone().into_iter().filter(|(key, _)| still_holds(key)));
        }
        let entries = self.tensors.iter().map(|Tensor { stored, dtype, shape, data, .. }| Entry {
            name: &stored.name,
            dtype,
            shape,
            bytes: data.len() as u64,
        });
        let mut file = header(entries, &metadata);
        self.tensors.iter().for_each(|tensor| file.extend(&tensor.data));
        file
    }
}
