//! Writes .npy files, and .npz.

use std::collections::HashSet;

use weightroom_core::Result;

use super::file_safe;
use super::writer::Writer;
use crate::formats::numpy::MAGIC;
use crate::formats::object_graph::stem;
use crate::index::Variable;
use crate::{DType, text};

pub fn description(dtype: DType) -> Option<String> {
    let letter = match dtype {
        DType::Bool => "b",
        DType::Bf16 | DType::F8E4M3 | DType::F8E5M2 => return None,
        _ => dtype.name().get(..1).filter(|_| dtype.width() > 0)?,
    };
    Some(format!("{}{letter}{}", if dtype.width() == 1 { '|' } else { '<' }, dtype.width()))
}

fn write_array(writer: &mut Writer, file: &str, variable: &Variable) -> Result<()> {
    let shape = text::joined(&variable.shape, ", ") + if variable.shape.len() == 1 { "," } else { "" };
    let dtype = description(variable.dtype).unwrap_or_default();
    let header = format!("{{'descr': '{dtype}', 'fortran_order': False, 'shape': ({shape}), }}");
    let length = (header.len() + 11).next_multiple_of(64) - 10;
    writer.begin(file, variable.data.size() + length as u64 + 10)?;
    writer.bytes(
        &[MAGIC, &[1, 0], &(length as u16).to_le_bytes(), format!("{header:0$}\n", length - 1).as_bytes()].concat(),
    )?;
    writer.tensor(variable, &variable.data, None)
}

pub fn write_archive(writer: &mut Writer, name: &str, variables: &[Variable]) -> Result<()> {
    writer.begin_zip(&format!("{name}.npz"))?;
    variables.iter().try_for_each(|variable| write_array(writer, &format!("{}.npy", variable.name), variable))
}

/// A file name for each variable, distinct even where case is ignored.
pub fn file_names(variables: &[Variable], extension: &str) -> Vec<String> {
    let mut taken = HashSet::new();
    let name = |variable: &Variable| {
        let mut name = file_safe(stem(&variable.name));
        while !taken.insert(name.to_lowercase()) {
            name = format!("{name}_{}", taken.len());
        }
        format!("{name}.{extension}")
    };
    variables.iter().map(name).collect()
}

pub fn write_arrays(writer: &mut Writer, variables: &[Variable]) -> Result<()> {
    file_names(variables, "npy")
        .iter()
        .zip(variables)
        .try_for_each(|(file, variable)| write_array(writer, file, variable))
}
