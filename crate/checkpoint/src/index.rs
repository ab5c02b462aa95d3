//! A checkpoint as plain data: its variables, what they mean, and where their bytes are.

use std::collections::{BTreeMap, HashMap};

use serde::{Deserialize, Serialize};
use weightroom_core::{Error, Result};
use weightroom_values::{DType, checksum};

use crate::bytes::{Data, Encoding, FileId, Float6};
use crate::description::{Attachment, Description, DescriptionKind};
use crate::errors::{damaged, explain, unsupported};
use crate::{limits, text};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub enum Role {
    #[default]
    Weight,
    Buffer,
    Slot,
    Optimizer,
    Counter,
    Metadata,
}

impl Role {
    pub fn is_optimizer_state(self) -> bool {
        matches!(self, Self::Slot | Self::Optimizer)
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub enum SlotKind {
    FirstMoment,
    SecondMoment,
    Momentum,
    Step,
    #[default]
    Other,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Slot {
    pub kind: SlotKind,
    /// As the framework calls it: `Adam_1`, `m`, `exp_avg`.
    pub name: String,
    /// Such as "Adam"; empty when the file does not say.
    pub optimizer: String,
    /// In TF2, the object paths of the optimizer that refers to this slot.
    pub holders: Vec<String>,
}

/// All that is known about a variable besides its values. Packed checkpoints store this as JSON.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Meaning {
    pub role: Role,
    pub owner: Option<String>,
    pub slot: Option<Slot>,
    /// TF2 object paths, escaped as in keys, shortest first.
    pub paths: Vec<String>,
    /// The name that a TF2 object graph records.
    pub full_name: Option<String>,
    pub label: Option<String>,
    pub note: Option<String>,
    pub quantisation: Option<Quantisation>,
    /// It was a NumPy array inside a pickle.
    pub numpy: bool,
    pub torch: TorchTraits,
    /// It is a slot whose weight an edit has left out.
    pub orphaned: bool,
}

/// What PyTorch records about a tensor besides its values.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct TorchTraits {
    /// It loads as an `nn.Parameter`.
    pub parameter: bool,
    pub requires_grad: bool,
    /// PyTorch does these two to the stored values as it uses them.
    pub conjugated: bool,
    pub negated: bool,
    /// An earlier tensor has another part of its storage, or the same part in another shape.
    pub view: bool,
}

/// The names and shapes of a model's variables, in brief.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Roster {
    pub count: u64,
    /// A sum, so that their order does not matter.
    checksum: u32,
}

impl Roster {
    pub fn of(variables: &[Variable]) -> Self {
        let mut roster = Self::default();
        for variable in variables.iter().filter(|it| !it.role().is_optimizer_state() && it.role() != Role::Metadata) {
            let entry = format!("{} {}", variable.name, text::shape(&variable.shape));
            roster.checksum = roster.checksum.wrapping_add(checksum::of(checksum::Kind::Castagnoli, entry.as_bytes()));
            roster.count += 1;
        }
        roster
    }
}

/// What stored integers stand for: (integer - zero point) × scale.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Quantisation {
    /// One for the whole tensor, or one for each position along `axis`.
    pub scales: Vec<f64>,
    pub zero_points: Vec<f64>,
    /// The zero points are f32s and not integers, as for PyTorch's embeddings.
    pub float_zero_points: bool,
    pub axis: Option<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Variable {
    pub name: String,
    pub dtype: DType,
    pub shape: Vec<u64>,
    pub data: Data,
    pub meaning: Meaning,
}

impl Variable {
    /// Refuses what is past the limits, and data of the wrong size.
    pub fn new(name: String, dtype: DType, shape: Vec<u64>, data: Data) -> Result<Self> {
        limits::check(name.len() as u64, limits::NAME_BYTES, "the length of a name")?;
        match dtype.bytes(Self::count_of(&shape)?) {
            Some(bytes) if bytes != data.size() => Err(damaged(format!(
                "{name} is {dtype} {}, which takes {bytes} bytes, but {} are stored",
                text::shape(&shape),
                data.size()
            ))),
            _ => Ok(Self { name, dtype, shape, data, meaning: Meaning::default() }),
        }
    }

    /// The number of elements. Once this has passed, no product of the lengths overflows.
    pub fn count_of(shape: &[u64]) -> Result<u64> {
        limits::check(shape.len() as u64, limits::RANK, "a tensor's rank")?;
        let bound = shape.iter().fold(1u64, |total, &length| total.saturating_mul(length.max(1)));
        limits::check(bound, limits::ELEMENTS, "a tensor's number of elements")?;
        Ok(shape.iter().product())
    }

    pub fn count(&self) -> u64 {
        self.shape.iter().product()
    }

    pub fn role(&self) -> Role {
        self.meaning.role
    }

    pub fn label(&self) -> &str {
        self.meaning.label.as_deref().unwrap_or(&self.name)
    }

    /// "f32 4x5".
    pub fn signature(&self) -> String {
        format!("{} {}", self.dtype, text::shape(&self.shape))
    }

    /// Why the bytes are not there to read.
    pub fn damage(&self) -> Option<Error> {
        self.data.absence().map(|absence| self.explain(absence.error()))
    }

    pub fn explain(&self, error: Error) -> Error {
        explain(&self.name, error)
    }

    /// Also says so in its note.
    pub(crate) fn set_quantisation(&mut self, quantisation: Quantisation) -> Result<()> {
        let Quantisation { scales, zero_points, axis, .. } = &quantisation;
        let meaning = match (axis, &scales[..], &zero_points[..]) {
            (None, [scale], [zero_point]) => format!("with the scale {scale} and the zero point {zero_point}"),
            _ => {
                let least = scales.iter().copied().fold(f64::INFINITY, f64::min);
                let most = scales.iter().copied().fold(f64::NEG_INFINITY, f64::max);
                format!("with a scale for each position along axis {}, from {least} to {most}", axis.unwrap_or(0))
            }
        };
        let are_finite = scales.iter().chain(zero_points).all(|number| number.is_finite());
        self.meaning.quantisation = Some(quantisation);
        if !are_finite || self.dequantised().is_none() {
            return Err(damaged(format!("the scales of {} do not fit it", self.name)));
        }
        self.meaning.note =
            Some(format!("Quantised: each stored integer stands for (integer - zero point) × scale, {meaning}."));
        Ok(())
    }

    /// The f32 values that the integers of a variable with a [`Quantisation`] stand for.
    pub fn dequantised(&self) -> Option<Data> {
        let Quantisation { scales, zero_points, float_zero_points, axis } = self.meaning.quantisation.as_ref()?;
        let (channels, run) = match axis.map(|axis| self.shape.get(usize::try_from(axis).ok()?..)) {
            Some(Some([channels, inner @ ..])) => (*channels, inner.iter().product()),
            Some(_) => return None,
            None => (1, self.count()),
        };
        let is_integer = matches!(self.dtype, DType::I8 | DType::U8 | DType::I16 | DType::I32 | DType::I64);
        if !is_integer || scales.len() as u64 != channels || zero_points.len() != scales.len() {
            return None;
        }
        let integers = Box::new(self.data.clone());
        let scales = scales.iter().map(|scale| scale.to_bits());
        if !float_zero_points {
            let channels = scales.zip(zero_points.iter().map(|&zero_point| zero_point as i64)).collect();
            return Some(Data::Dequantised { of: integers, from: self.dtype, channels, run });
        }
        // In two steps, since PyTorch rounds the difference to f32 before it scales.
        let zero_points = zero_points.iter().map(|&zero_point| (zero_point as f32).to_bits()).collect();
        let shifted = Data::Shifted { of: integers, from: self.dtype, zero_points, run };
        let channels = scales.map(|scale| (scale, 0)).collect();
        Some(Data::Dequantised { of: Box::new(shifted), from: DType::F32, channels, run })
    }

    /// The same values in a type of fixed width, which for a quantised variable is f32.
    pub fn elements(&self) -> Result<(DType, Data)> {
        match self.dtype {
            DType::Quantised(_) => Ok((DType::F32, self.data.clone().converted(self.dtype, DType::F32, self.count()))),
            dtype if let Some(nibble) = dtype.nibble() => {
                let of = Box::new(self.data.clone());
                Ok((DType::F32, Data::Decoded { of, encoding: Encoding::Nibbles(nibble), size: self.count() * 4 }))
            }
            dtype if let Some(kind) = Float6::of(dtype) => {
                let of = Box::new(self.data.clone());
                Ok((DType::F32, Data::Decoded { of, encoding: Encoding::Float6(kind), size: self.count() * 4 }))
            }
            DType::String | DType::Opaque(_) => {
                Err(self.explain(unsupported(format!("values of type {} do not decode to numbers", self.dtype))))
            }
            dtype => Ok((dtype, self.data.clone())),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(optional_fields))]
pub struct Problem {
    pub file: String,
    pub variable: Option<String>,
    /// Stable; docs/formats.md lists them. `missing-file` means that another drop can mend it.
    pub code: String,
    /// What the file is, what is wrong and what to do.
    pub message: String,
}

impl Problem {
    pub fn new(file: &str, error: Error) -> Self {
        Self { file: file.into(), variable: None, code: error.code.into(), message: error.message }
    }
}

/// A Python number, boolean or string stored beside the tensors, such as `epoch`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "types", derive(ts_rs::TS))]
pub struct PlainValue {
    pub name: String,
    pub value: String,
}

/// A file that a checkpoint was opened from.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub id: FileId,
    pub path: String,
    /// Of its two ends, to notice a changed file in browsers that do not.
    pub fingerprint: u32,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Index {
    pub name: String,
    pub format: String,
    pub metadata: BTreeMap<String, String>,
    pub variables: Vec<Variable>,
    pub values: Vec<PlainValue>,
    /// The containers of a PyTorch file that was not flat, as JSON.
    pub nesting: Option<String>,
    /// The `_metadata` of each PyTorch `state_dict`, by its dotted name, as JSON like that of `nesting`.
    pub module_versions: BTreeMap<String, String>,
    pub descriptions: Vec<Description>,
    pub attachments: Vec<Attachment>,
    /// These are the variables of a SavedModel, whose graph is in a file that is not kept.
    pub from_saved_model: bool,
    /// Once there is an edit: what the model had before, which is what its description needs.
    pub source_weights: Option<Roster>,
    pub files: Vec<Origin>,
    pub problems: Vec<Problem>,
    pub edits: Vec<String>,
    /// TF2's `save_counter`, kept for the next export when a selection leaves it out.
    pub save_counter: Option<Data>,
    /// The whole safetensors file, for as long as this is exactly that file.
    pub original: Option<Data>,
}

impl Index {
    pub fn new(format: &str) -> Self {
        Self { format: format.into(), ..Self::default() }
    }

    pub fn push(&mut self, variable: Variable) -> Result<()> {
        self.variables.push(variable);
        limits::check(self.variables.len() as u64, limits::VARIABLES, "the number of variables")
    }

    pub fn push_value(&mut self, name: &str, value: &str) {
        match self.values.len() {
            ..limits::VALUES => self.values.push(PlainValue { name: name.into(), value: value.into() }),
            limits::VALUES => {
                self.values.push(PlainValue { name: "...".into(), value: "Further values are not shown.".into() });
            }
            _ => {}
        }
    }

    pub fn get(&self, name: &str) -> Result<&Variable> {
        self.variables.iter().find(|variable| variable.name == name).ok_or_else(|| self.unknown(name))
    }

    pub fn unknown(&self, name: &str) -> Error {
        let message = format!("{} has no variable called {}. Use a name from its list.", self.name, text::quoted(name));
        Error::new("unknown-variable", message)
    }

    pub fn description(&self, kind: DescriptionKind) -> Option<&Description> {
        self.descriptions.iter().find(|description| description.kind == kind)
    }

    /// Whether `variables` differ in names or shapes from the model's as it was opened.
    pub fn has_other_weights(&self, variables: &[Variable]) -> bool {
        self.roster() != Roster::of(variables)
    }

    /// Of the model as it was opened.
    pub fn roster(&self) -> Roster {
        self.source_weights.unwrap_or_else(|| Roster::of(&self.variables))
    }

    pub fn positions(&self) -> HashMap<&str, usize> {
        self.variables.iter().enumerate().map(|(position, variable)| (variable.name.as_str(), position)).collect()
    }

    /// A problem with one variable, under the name of the file that holds it.
    pub fn problem_with(&self, variable: &Variable, error: Error) -> Problem {
        let id = variable.data.first_span().map(|span| span.file);
        let file = self.files.iter().find(|file| Some(file.id) == id).or(self.files.first());
        let path = file.map_or(&self.name, |file| &file.path);
        Problem { variable: Some(variable.name.clone()), ..Problem::new(path, error) }
    }

    /// For passing between workers; not a stored format.
    pub fn to_bytes(&self) -> Vec<u8> {
        postcard::to_allocvec(self).expect("an index is plain data")
    }

    pub fn from_bytes(bytes: &[u8]) -> Self {
        postcard::from_bytes(bytes).expect("the bytes came from to_bytes")
    }
}
