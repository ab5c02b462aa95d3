//! The formats that can be written, and what each can hold.

use weightroom_core::Result;

use super::{hdf5, numpy, tfjs};
use crate::errors::invalid;
use crate::formats::tensorflow;
use crate::{DType, text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Format {
    Safetensors,
    TfBundle,
    Pytorch,
    Npz,
    Npy,
    Csv,
    Keras,
    Tfjs,
}

const FORMATS: [(Format, &str); 8] = [
    (Format::Safetensors, "safetensors"),
    (Format::TfBundle, "tf-bundle"),
    (Format::Pytorch, "pytorch"),
    (Format::Npz, "npz"),
    (Format::Npy, "npy"),
    (Format::Csv, "csv"),
    (Format::Keras, "keras"),
    (Format::Tfjs, "tfjs"),
];

impl Format {
    pub fn parse(name: &str) -> Result<Self> {
        let known = || text::joined(FORMATS.map(|entry| entry.1), ", ");
        let found = FORMATS.iter().find(|entry| entry.1 == name).map(|entry| entry.0);
        found.ok_or_else(|| invalid(format!("There is no export format called {name}. Choose one of {}.", known())))
    }

    pub(super) fn name(self) -> &'static str {
        FORMATS[self as usize].1
    }

    /// `name` without an ending that the export would add again.
    pub(super) fn without_extension(self, name: &str) -> &str {
        let extensions: &[&str] = match self {
            Self::Safetensors => &[".safetensors"],
            Self::Pytorch => &[".pt"],
            Self::Npz => &[".npz"],
            Self::Keras => &[".keras", ".weights.h5", ".h5", ".weights"],
            Self::Tfjs => &[".json"],
            Self::TfBundle | Self::Npy | Self::Csv => &[],
        };
        extensions.iter().find_map(|extension| name.strip_suffix(extension)).unwrap_or(name)
    }

    pub(super) fn holds(self, dtype: DType) -> bool {
        match (self, dtype) {
            (_, DType::Opaque(_)) => false,
            (Self::Csv, _) => true,
            (Self::TfBundle, _) => tensorflow::number_of(dtype).is_some(),
            (_, DType::String) => false,
            (Self::Safetensors, _) => dtype != DType::C128,
            (Self::Pytorch, _) => true,
            (Self::Npz | Self::Npy, _) => numpy::description(dtype).is_some(),
            (Self::Keras, _) => hdf5::datatype(dtype).is_some(),
            (Self::Tfjs, _) => tfjs::dtype_name(dtype).is_some(),
        }
    }

    pub(super) fn refuses_name(self, name: &str, is_taken: &dyn Fn(&str) -> bool) -> bool {
        match self {
            Self::Safetensors => name == crate::formats::safetensors::METADATA,
            Self::TfBundle => name.is_empty() || name.starts_with('\0'),
            Self::Npz => name.contains('\0'),
            Self::Keras => hdf5::refuses_name(name, is_taken),
            Self::Pytorch | Self::Npy | Self::Csv | Self::Tfjs => false,
        }
    }
}
