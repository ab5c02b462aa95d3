//! Writes .npy files, and .npz.

use std::collections::HashSet;

use weightroom_core::Result;

use super::format::file_safe;
use super::writer::Writer;
use super::zip;
use crate::formats::numpy::MAGIC;
use crate::formats::object_graph::stem;
use crate::index::Variable;
use crate::{DType, text};

pub fn description(dtype: DType) -> Option<String> {
    use DType::*;
    let letter = match dtype {
        Bool => 'b',
        F16 | F32 | F64 => 'f',
        I8 | I16 | I32 | I64 => 'i',
        U8 | U16 | U32 | U64 => 'u',
        C64 | C128 => 'c',
        _ => return None,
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

/// Renames the variables whose names would lead an unzipping program out of its folder, and says so.
pub fn give_member_names(variables: &mut [Variable]) -> Option<String> {
    let mut taken: HashSet<String> = variables.iter().map(|variable| variable.name.clone()).collect();
    let mut changes = Vec::new();
    for variable in variables.iter_mut().filter(|variable| zip::leaves_its_folder(&variable.name)) {
        let parts = variable.name.split(['/', '\\']).filter(|part| !part.is_empty());
        let mut name = text::joined(parts, "/").replace("..", "__").replacen(':', "_", 1);
        while !taken.insert(name.clone()) {
            name = format!("{name}_{}", taken.len());
        }
        changes.push(format!("{} is written as {name}", variable.name));
        variable.name = name;
    }
    let some = text::some_of(&changes);
    (!changes.is_empty()).then(|| format!("No name may lead out of the folder that the file is unzipped in: {some}."))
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
