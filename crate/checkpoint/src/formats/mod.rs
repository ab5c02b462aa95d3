//! One reader for each format. A reader lists variables and says where their bytes are; it reads no values.
//!
//! To add a format, write its file and give it a row in [`FILES`], or in [`ARCHIVES`] if it is a zip or a tar.

mod burn_pack;
mod burn_record;
mod constants;
mod flax;
pub mod gguf;
pub mod keras;
pub mod keras_config;
pub mod numpy;
pub mod object_graph;
pub mod onnx;
pub mod onnx_tensor;
pub mod packed;
mod pickles;
pub mod pytorch;
mod repeated;
pub mod safetensors;
mod slices;
pub mod tensorflow;
mod tf_bundle;
mod tf_graph;
mod tf_pairing;
mod tf_v1;
pub mod tfjs;
mod tflite;
mod tflite_sparse;
mod torch_distributed;
mod torch_export;
mod torch_modules;
pub mod torch_nesting;
pub mod torch_objects;
mod torch_rebuild;
mod torch_tar;
pub mod torch_tensors;
mod tree;

use weightroom_core::Result;

use crate::bytes::{Data, Files};
use crate::containers::archive::Archive;
use crate::containers::{hdf5, pickle};
use crate::index::Index;
use crate::pile::Context;

/// What a format is recognised by.
pub struct Sample<'a> {
    pub files: &'a Files,
    pub path: &'a str,
    pub data: &'a Data,
    /// Its first kilobyte.
    pub head: &'a [u8],
}

/// How much recognising a file proves, from the most to the least.
#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    /// It starts with the format's magic number.
    Signature,
    /// It is laid out like the format, as nothing else would be.
    Layout,
    /// It starts as the format does, and so may other files. A failure to read it may mean nothing.
    Likeness,
}

pub struct FileFormat {
    pub evidence: Evidence,
    pub recognises: fn(&Sample) -> bool,
    pub read: fn(&mut Context, &Data) -> Result<Index>,
    /// Endings of names that promise this format, so that a failure is reported even beside files that opened.
    pub extensions: &'static [&'static str],
}

pub struct ArchiveFormat {
    pub recognises: fn(&Archive) -> bool,
    pub read: fn(&mut Context, &Archive) -> Result<Index>,
    pub extensions: &'static [&'static str],
}

/// In the order of opening: those that name other files come first.
pub const FILES: &[FileFormat] = &[
    FileFormat {
        evidence: Evidence::Layout,
        recognises: tensorflow::recognises,
        read: tensorflow::read,
        extensions: &["index", "ckpt"],
    },
    FileFormat { evidence: Evidence::Likeness, recognises: onnx::recognises, read: onnx::read, extensions: &["onnx"] },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: torch_export::marks_folder,
        read: torch_export::read_folder,
        extensions: &[],
    },
    FileFormat {
        evidence: Evidence::Likeness,
        recognises: |file| pickle::starts(file.head),
        read: pickles::read,
        extensions: &["pdparams", "pdopt"],
    },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: |file| safetensors::starts(file.head),
        read: safetensors::read,
        extensions: &["safetensors"],
    },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: |file| hdf5::starts(file.head),
        read: keras::read_hdf5,
        extensions: &["h5", "hdf5"],
    },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: |file| file.head.starts_with(gguf::MAGIC),
        read: gguf::read,
        extensions: &["gguf"],
    },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: |file| file.head.starts_with(numpy::MAGIC),
        read: numpy::read_array,
        extensions: &["npy"],
    },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: |file| tflite::starts(file.head),
        read: tflite::read,
        extensions: &["tflite"],
    },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: |file| file.head.starts_with(burn_pack::MAGIC),
        read: burn_pack::read,
        extensions: &["bpk"],
    },
    FileFormat {
        evidence: Evidence::Signature,
        recognises: |file| burn_record::starts(file.head),
        read: burn_record::read,
        extensions: &["mpk"],
    },
    FileFormat {
        evidence: Evidence::Likeness,
        recognises: |file| flax::starts(file.head),
        read: flax::read,
        extensions: &["msgpack"],
    },
    FileFormat {
        evidence: Evidence::Likeness,
        recognises: |file| tf_graph::starts(file.head),
        read: tf_graph::read,
        extensions: &[],
    },
    FileFormat {
        evidence: Evidence::Likeness,
        recognises: tf_graph::is_frozen_saved_model,
        read: tf_graph::read_saved_model,
        extensions: &[],
    },
];

/// An archive that none of these recognises is taken for a folder of other files.
pub const ARCHIVES: &[ArchiveFormat] = &[
    ArchiveFormat { recognises: pytorch::is_archive, read: pytorch::read_archive, extensions: &["pt", "pth"] },
    ArchiveFormat { recognises: torch_export::is_archive, read: torch_export::read, extensions: &["pt2"] },
    ArchiveFormat { recognises: torch_tar::is_archive, read: torch_tar::read, extensions: &[] },
    ArchiveFormat { recognises: keras::is_archive, read: keras::read_archive, extensions: &["keras"] },
    ArchiveFormat { recognises: numpy::is_archive, read: numpy::read_archive, extensions: &["npz"] },
];

pub fn is_promised_by(extension: &str) -> bool {
    let mut all = FILES.iter().map(|format| format.extensions).chain(ARCHIVES.iter().map(|format| format.extensions));
    all.any(|extensions| extensions.contains(&extension))
}
