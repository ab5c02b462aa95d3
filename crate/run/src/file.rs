//! A run as one safetensors file. docs/storage.md describes it.

use std::collections::BTreeMap;
use std::rc::Rc;

use serde::de::DeserializeOwned;
use weightroom_core::metadata::{self, Checksums};
use weightroom_core::safetensors::{self, Entry};
use weightroom_core::state::{Source, State, Variable, slot_name};
use weightroom_core::{Error, Result};
use weightroom_graph::{Model, Part, VariableSpec, expand};

use crate::restore::Lookup;
use crate::{Run, Saved};

pub type Metadata = BTreeMap<String, String>;

/// A tensor's bytes, wherever they are kept. Copying one must be cheap.
pub trait Bytes: Clone {
    fn keep(bytes: &[u8]) -> Self;
    fn read(&self) -> Result<Vec<u8>>;
}

impl Bytes for Rc<[u8]> {
    fn keep(bytes: &[u8]) -> Self {
        bytes.into()
    }

    fn read(&self) -> Result<Vec<u8>> {
        Ok(self.to_vec())
    }
}

#[derive(Clone)]
struct Tensor<B> {
    bytes: B,
    length: usize,
    checksum: u32,
}

impl<B: Bytes> Tensor<B> {
    fn new(bytes: &[u8]) -> Self {
        Self { bytes: B::keep(bytes), length: bytes.len(), checksum: crc32c::crc32c(bytes) }
    }

    fn floats(&self) -> Result<Vec<f32>> {
        Ok(bytemuck::pod_collect_to_vec(&self.bytes.read()?))
    }
}

#[derive(Clone)]
struct StoredVariable<B> {
    value: Tensor<B>,
    /// By slot name, with `step` last.
    slots: Vec<(&'static str, Tensor<B>)>,
    steps: u64,
}

/// A run's file, tensor by tensor. A snapshot replaces only the variables that have changed, and shares the rest.
#[derive(Clone)]
pub struct RunFile<B> {
    pub model: Rc<Model>,
    pub run: Run,
    specs: Rc<[VariableSpec]>,
    variables: BTreeMap<String, StoredVariable<B>>,
}

impl<B: Bytes> RunFile<B> {
    /// The state must have each of the model's variables.
    pub fn new(Saved { model, run, state }: Saved) -> Result<Self> {
        let mut file =
            Self { specs: expand(&model)?.variables.into(), model: model.into(), run, variables: BTreeMap::new() };
        file.replace(state);
        Ok(file)
    }

    /// Stores these variables in place of what it had for them.
    pub fn replace(&mut self, mut state: State) {
        for spec in self.specs.iter() {
            if let Some(variable) = state.remove(&spec.name) {
                self.variables.insert(spec.name.clone(), store(spec, &variable, &self.run));
            }
        }
    }

    pub fn saved(&self) -> Result<Saved> {
        let mut state = State::new();
        for spec in self.specs.iter() {
            let stored = &self.variables[&spec.name];
            let values =
                if spec.part == Part::NumBatchesTracked { vec![stored.steps as f32] } else { stored.value.floats()? };
            let mut variable = Variable { steps: stored.steps, ..Variable::new(spec.shape.clone(), values) };
            for (slot, tensor) in stored.slots.iter().filter(|(slot, _)| *slot != STEP) {
                variable.moments.insert((*slot).into(), tensor.floats()?);
            }
            // Slots that have never moved would triple the memory of a pretrained model that is about to be frozen.
            if is_untouched(&variable) {
                variable.moments.clear();
            }
            state.insert(spec.name.clone(), variable);
        }
        Ok(Saved { model: Model::clone(&self.model), run: self.run.clone(), state })
    }

    /// The header, and what follows it.
    pub fn parts(&self) -> (Vec<u8>, Vec<&B>) {
        let (mut counters, mut values, mut slots) = (Vec::new(), Vec::new(), Vec::new());
        for spec in self.specs.iter() {
            let stored = &self.variables[&spec.name];
            let shape: Vec<u64> = spec.shape.iter().map(|&length| length as u64).collect();
            for (slot, tensor) in &stored.slots {
                let shape = if *slot == STEP { Vec::new() } else { shape.clone() };
                slots.push((slot_name(&spec.name, slot), "F32", shape, tensor));
            }
            if spec.part == Part::NumBatchesTracked {
                counters.push((spec.name.clone(), "I64", shape, &stored.value));
            } else {
                values.push((spec.name.clone(), "F32", shape, &stored.value));
            }
        }
        // The widest type comes first, so that every tensor is aligned.
        let tensors = [counters, values, slots].concat();

        let (model, run) = (json(&*self.model), json(&self.run));
        let checksums = Checksums {
            metadata: metadata_checksum(&model, &run),
            variables: tensors.iter().map(|(name, .., tensor)| (name.clone(), tensor.checksum)).collect(),
        };
        let metadata = Metadata::from([
            (metadata::FORMAT.into(), metadata::FORMAT_VERSION.to_string()),
            (metadata::MODEL.into(), model),
            (metadata::RUN.into(), run),
            (metadata::CHECKSUM.into(), json(&checksums)),
        ]);
        let entries = tensors.iter().map(|(name, dtype, shape, tensor)| Entry {
            name,
            dtype,
            shape,
            bytes: tensor.length as u64,
        });
        (safetensors::header(entries, &metadata), tensors.iter().map(|(.., tensor)| &tensor.bytes).collect())
    }
}

const STEP: &str = "step";

/// Whether its slots are as an optimizer starts them.
fn is_untouched(variable: &Variable) -> bool {
    variable.steps == 0 && variable.moments.values().flatten().all(|&value| value == 0.0)
}

fn store<B: Bytes>(spec: &VariableSpec, variable: &Variable, run: &Run) -> StoredVariable<B> {
    let floats = |values: &[f32]| Tensor::new(bytemuck::cast_slice(values));
    let steps = variable.steps;
    if spec.part == Part::NumBatchesTracked {
        return StoredVariable { value: Tensor::new(&steps.to_le_bytes()), slots: Vec::new(), steps };
    }
    let mut slots = Vec::new();
    // As in PyTorch, a weight that has always been frozen has no optimizer state.
    if spec.part.is_trained() && (run.learns(&spec.layer) || !is_untouched(variable)) {
        let optimizer = &run.settings.optimizer;
        for &slot in optimizer.moments() {
            let tensor =
                variable.moments.get(slot).map_or_else(|| floats(&vec![0.0; spec.count()]), |values| floats(values));
            slots.push((slot, tensor));
        }
        if optimizer.counts_steps() {
            slots.push((STEP, floats(&[steps as f32])));
        }
    }
    StoredVariable { value: floats(&variable.value.values), slots, steps }
}

fn metadata_checksum(model: &str, run: &str) -> u32 {
    crc32c::crc32c_append(crc32c::crc32c(model.as_bytes()), run.as_bytes())
}

fn json(value: &impl serde::Serialize) -> String {
    serde_json::to_string(value).expect("plain data with string keys")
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

/// `None` if the checkpoint does not describe a Weightroom model.
pub fn read_model(metadata: &Metadata) -> Result<Option<Model>> {
    parse(metadata, metadata::MODEL)
}

/// The reader has verified the variables' checksums.
pub fn read_state(model: &Model, source: &Source) -> Result<State> {
    let lookup = Lookup::new(source);
    let read = |spec: VariableSpec| match lookup.variable(&spec) {
        Some(variable) => Ok((spec.name, variable)),
        None => Err(damaged(format!("{} is missing or has another shape", spec.name))),
    };
    expand(model)?.variables.into_iter().map(read).collect()
}
