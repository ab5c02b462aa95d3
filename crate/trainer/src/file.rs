//! A run as one safetensors file. docs/storage.md describes it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use weightroom_core::metadata::{self, Checksums};
use weightroom_core::model::Model;
use weightroom_core::safetensors::{self, Entry};
use weightroom_core::settings::OptimizerName;
use weightroom_core::shapes::Part;
use weightroom_core::state::{Source, State, slot_name};
use weightroom_core::{Error, Result};

use crate::restore::Lookup;
use crate::run::{Run, Saved};
use crate::variables;

pub type Metadata = BTreeMap<String, String>;

struct Tensor<'a> {
    name: String,
    dtype: &'static str,
    shape: Vec<u64>,
    bytes: Cow<'a, [u8]>,
}

fn floats<'a>(name: String, shape: &[usize], values: &'a [f32]) -> Tensor<'a> {
    let shape = shape.iter().map(|&length| length as u64).collect();
    Tensor { name, dtype: "F32", shape, bytes: bytemuck::cast_slice(values).into() }
}

fn scalar(name: String, dtype: &'static str, bytes: &[u8]) -> Tensor<'static> {
    Tensor { name, dtype, shape: Vec::new(), bytes: bytes.to_vec().into() }
}

fn tensors(Saved { model, run, state }: &Saved) -> Result<Vec<Tensor<'_>>> {
    let (mut counters, mut values, mut slots) = (Vec::new(), Vec::new(), Vec::new());
    for (layer, spec) in variables::specs(model)? {
        let variable = &state[&spec.name];
        if spec.part == Part::NumBatchesTracked {
            counters.push(scalar(spec.name, "I64", &variable.steps.to_le_bytes()));
            continue;
        }
        // As in PyTorch, a weight that has always been frozen has no optimizer state.
        let has_learned = variable.steps > 0 || variable.moments.values().flatten().any(|&value| value != 0.0);
        if spec.part.is_trained() && (run.learns(layer) || has_learned) {
            let moments = variable.moments.iter();
            slots.extend(moments.map(|(slot, values)| floats(slot_name(&spec.name, slot), &spec.shape, values)));
            if run.settings.optimizer.name != OptimizerName::Sgd {
                slots.push(scalar(slot_name(&spec.name, "step"), "F32", &(variable.steps as f32).to_le_bytes()));
            }
        }
        values.push(floats(spec.name, &spec.shape, &variable.value.values));
    }
    // The widest type comes first, so that every tensor is aligned.
    Ok([counters, values, slots].into_iter().flatten().collect())
}

fn metadata_checksum(model: &str, run: &str) -> u32 {
    crc32c::crc32c_append(crc32c::crc32c(model.as_bytes()), run.as_bytes())
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data with string keys")
}

pub fn write(saved: &Saved) -> Result<Vec<u8>> {
    let tensors = tensors(saved)?;
    let (model, run) = (json(&saved.model), json(&saved.run));
    let checksums = Checksums {
        metadata: metadata_checksum(&model, &run),
        variables: tensors.iter().map(|tensor| (tensor.name.clone(), crc32c::crc32c(&tensor.bytes))).collect(),
    };
    let metadata = Metadata::from([
        (metadata::FORMAT.into(), metadata::FORMAT_VERSION.to_string()),
        (metadata::MODEL.into(), model),
        (metadata::RUN.into(), run),
        (metadata::CHECKSUM.into(), json(&checksums)),
    ]);
    let entries = tensors.iter().map(|Tensor { name, dtype, shape, bytes }| Entry {
        name,
        dtype,
        shape,
        bytes: bytes.len() as u64,
    });
    let mut file = safetensors::header(entries, &metadata);
    file.reserve_exact(tensors.iter().map(|tensor| tensor.bytes.len()).sum());
    tensors.iter().for_each(|tensor| file.extend_from_slice(&tensor.bytes));
    Ok(file)
}

fn damaged(what: impl std::fmt::Display) -> Error {
    let remedy = "Use another copy, or export its weights and train from those.";
    Error::new("damaged-run", format!("This checkpoint cannot be resumed, because {what}. {remedy}"))
}

fn parse<T: DeserializeOwned>(metadata: &Metadata, key: &str) -> Result<Option<T>> {
    metadata::check_version(metadata)?;
    let parsed = metadata.get(key).map(|text| serde_json::from_str(text)).transpose();
    parsed.map_err(|error| damaged(format!("its {key} is damaged ({error})")))
}

/// `None` if there is no resume state, as after an edit.
pub fn read_run(metadata: &Metadata) -> Result<Option<Run>> {
    let Some(run) = parse(metadata, metadata::RUN)? else { return Ok(None) };
    let model = metadata.get(metadata::MODEL).map_or("", String::as_str);
    let expected = parse::<Checksums>(metadata, metadata::CHECKSUM)?.map(|checksums| checksums.metadata);
    if expected != Some(metadata_checksum(model, &metadata[metadata::RUN])) {
        return Err(damaged("its settings do not match their checksum"));
    }
    Ok(Some(run))
}

/// `None` if the checkpoint does not describe a Weightroom model. The reader has verified the variables' checksums.
pub fn read_model(source: &Source) -> Result<Option<(Model, State)>> {
    let Some(model) = parse::<Model>(&source.metadata, metadata::MODEL)? else { return Ok(None) };
    let lookup = Lookup::new(source);
    let mut state = State::new();
    for (_, spec) in variables::specs(&model)? {
        let variable =
            lookup.variable(&spec).ok_or_else(|| damaged(format!("{} is missing or has another shape", spec.name)))?;
        state.insert(spec.name, variable);
    }
    Ok(Some((model, state)))
}
