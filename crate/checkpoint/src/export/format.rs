//! The formats that can be written, and what each can hold.

use weightroom_core::Result;

use super::{hdf5, numpy, tfjs};
use crate::errors::invalid;
use crate::formats::{tensorflow, torch_tensors};
use crate::{DType, Index, text};

/// `keras` gives a .keras, .weights.h5 or .h5 file: whichever the names belong in. `onnx` needs a graph.
#[derive(Clone, Copy, Debug, PartialEq)]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ExportFormat", rename_all = "kebab-case"))]
pub enum Format {
    Safetensors,
    TfBundle,
    Pytorch,
    Npz,
    Npy,
    Csv,
    Keras,
    Tfjs,
    Onnx,
}

const FORMATS: [(Format, &str); 9] = [
    (Format::Safetensors, "safetensors"),
    (Format::TfBundle, "tf-bundle"),
    (Format::Pytorch, "pytorch"),
    (Format::Npz, "npz"),
    (Format::Npy, "npy"),
    (Format::Csv, "csv"),
    (Format::Keras, "keras"),
    (Format::Tfjs, "tfjs"),
    (Format::Onnx, "onnx"),
];

/// The types of safetensors that have less than a byte to an element.
const SUB_BYTE: [&str; 3] = ["f4", "f6_e2m3", "f6_e3m2"];

/// A name that is safe as a file's, in a shell and in TensorFlow's globbing.
pub fn file_safe(name: &str) -> String {
    let safe = |letter: char| if letter.is_alphanumeric() || "._-=".contains(letter) { letter } else { '_' };
    // Some tools pass over a member of a zip that has two dots in a row.
    let name = name.chars().map(safe).collect::<String>().replace("..", "._");
    let name = name[..name.floor_char_boundary(180)].trim_matches(['.', '-']);
    if name.is_empty() { "checkpoint".into() } else { name.into() }
}

impl Format {
    pub fn parse(name: &str) -> Result<Self> {
        let known = || text::joined(FORMATS.map(|entry| entry.1), ", ");
        let found = FORMATS.iter().find(|entry| entry.1 == name).map(|entry| entry.0);
        found.ok_or_else(|| invalid(format!("There is no export format called {name}. Choose one of {}.", known())))
    }

    pub(super) fn name(self) -> &'static str {
        FORMATS[self as usize].1
    }

    /// `name` without an ending that the export would add again, and that ending or else the usual one.
    pub(super) fn split_extension<'a>(self, name: &'a str, source: &Index) -> (&'a str, &'static str) {
        let extensions: &[&str] = match self {
            Self::Safetensors => &[".safetensors"],
            Self::Pytorch if source.format == "pytorch" => &[".pt", ".pth", ".bin", ".ckpt", ".tar"],
            // TensorFlow's prefixes end in .ckpt too.
            Self::Pytorch => &[".pt", ".pth", ".bin"],
            Self::Npz => &[".npz"],
            Self::Keras => &[".keras", ".weights.h5", ".h5", ".hdf5", ".weights"],
            Self::Tfjs => &[".json"],
            Self::Onnx => &[".onnx"],
            Self::TfBundle | Self::Npy | Self::Csv => &[],
        };
        let split = extensions.iter().find_map(|&extension| Some((name.strip_suffix(extension)?, extension)));
        split.unwrap_or((name, extensions.first().copied().unwrap_or_default()))
    }

    pub(super) fn holds(self, dtype: DType) -> bool {
        match (self, dtype) {
            // Each variable is compared with what the graph expects.
            (Self::Onnx, _) => true,
            (Self::Safetensors, DType::Opaque(_)) => SUB_BYTE.contains(&dtype.name()),
            (_, DType::Opaque(_)) => false,
            (Self::Csv, _) => true,
            (Self::TfBundle, _) => tensorflow::number_of(dtype).is_some(),
            (_, DType::String) => false,
            (Self::Safetensors, _) => !dtype.is_complex() || dtype == DType::C64,
            (Self::Pytorch, _) => torch_tensors::DTYPES.iter().any(|entry| entry.0 == dtype),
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
            Self::Pytorch | Self::Npy | Self::Csv | Self::Tfjs | Self::Onnx => false,
        }
    }
}
