//! Writes safetensors, plain or packed with all that the format has no place for.

use std::collections::{BTreeMap, HashSet};

use weightroom_core::Result;
use weightroom_core::metadata::{MEANINGS, PACKED};
use weightroom_core::safetensors::{Entry, header};

use super::writer::{Output, Writer};
use super::{Format, pytorch};
use crate::bytes::{Data, Files, strings};
use crate::errors::explain;
use crate::formats::packed::{Disguised, Packed};
use crate::formats::safetensors::METADATA;
use crate::index::{Index, Meaning, Variable};
use crate::view::strings_checked;
use crate::{DType, limits, text};

pub fn write(writer: &mut Writer, name: &str, index: &Index, variables: &[Variable]) -> Result<()> {
    writer.begin(&format!("{name}.safetensors"), 0)?;
    if let Some(original) = &index.original {
        return write_original(writer, original, index);
    }
    // Loaders that map the file need each tensor aligned, which putting wider types first always gives.
    let mut ordered: Vec<&Variable> = variables.iter().collect();
    let mut offset = 0;
    let aligned = ordered.iter().all(|variable| {
        offset += variable.data.size();
        offset.is_multiple_of(variable.dtype.width() as u64)
    });
    if !aligned {
        text::sort(&mut ordered, |a, b| b.dtype.width().cmp(&a.dtype.width()));
    }
    write_tensors(writer, &ordered, &index.metadata)
}

/// The same bytes: the header as it is, then the tensors, which tile the rest.
fn write_original(writer: &mut Writer, original: &Data, index: &Index) -> Result<()> {
    let body: u64 = index.variables.iter().map(|variable| variable.data.size()).sum();
    let head = original.part(0, original.size() - body);
    writer.bytes(&writer.files.bytes(&head, 0, head.size())?)?;
    index.variables.iter().try_for_each(|variable| writer.tensor(variable, &variable.data, None))
}

fn write_tensors(writer: &mut Writer, variables: &[&Variable], metadata: &BTreeMap<String, String>) -> Result<()> {
    let dtypes: Vec<String> = variables.iter().map(|variable| variable.dtype.name().to_ascii_uppercase()).collect();
    let entries = variables.iter().zip(&dtypes);
    let head = header(
        entries.map(|(Variable { name, shape, data, .. }, dtype)| Entry { name, dtype, shape, bytes: data.size() }),
        metadata,
    );
    limits::check(head.len() as u64, 100_000_000, "the size of its header")
        .map_err(|error| explain("This safetensors file", error))?;
    writer.bytes(&head)?;
    variables.iter().try_for_each(|variable| writer.tensor(variable, &variable.data, None))
}

/// One file from which `open` gives back the same checkpoint. docs/storage.md describes it.
pub fn pack(files: &Files, index: &Index, output: &mut dyn Output) -> Result<()> {
    index.variables.iter().find_map(Variable::damage).map_or(Ok(()), Err)?;
    let mut writer = Writer::new(files, Some(output), &index.variables);
    writer.begin("packed.safetensors", 0)?;
    if let Some(original) = index.original.as_ref().filter(|_| index.descriptions.is_empty()) {
        write_original(&mut writer, original, index)?;
        return writer.finish();
    }
    let names: HashSet<&str> = index.variables.iter().map(|variable| variable.name.as_str()).collect();
    let (mut variables, mut disguised) = (index.variables.clone(), Vec::new());
    for variable in &mut variables {
        let Variable { name, dtype, shape, .. } = variable.clone();
        if dtype == DType::String {
            let mut bytes = Vec::new();
            strings_checked(files, variable)?.iter().for_each(|item| strings::put_prefixed(&mut bytes, item));
            variable.data = Data::Inline(bytes);
        }
        if name == METADATA || dtype.width() == 0 || !Format::Safetensors.holds(dtype) {
            while variable.name == METADATA || (variable.name != name && names.contains(variable.name.as_str())) {
                variable.name.push('_');
            }
            (variable.dtype, variable.shape) = (DType::U8, vec![variable.data.size()]);
            disguised.push(Disguised { key: variable.name.clone(), name, dtype, shape });
        }
    }
    let mut packed = Packed::of(files, index, disguised, &mut variables)?;
    for (at, first) in pytorch::ties(&index.variables).into_iter().enumerate().filter(|(at, first)| at != first) {
        packed.ties.push([first, at].map(|position| index.variables[position].name.clone()));
    }
    let meaning = |variable: &Variable| format!("{}:{}", text::quoted(&variable.name), json(&variable.meaning));
    let mut metadata = index.metadata.clone();
    metadata.insert(PACKED.into(), serde_json::to_string(&packed).expect("plain data"));
    metadata.insert(MEANINGS.into(), format!("{{{}}}", text::joined(index.variables.iter().map(meaning), ",")));
    write_tensors(&mut writer, &variables.iter().collect::<Vec<_>>(), &metadata)?;
    writer.finish()
}

/// Without what is false, null or empty, which most of it is.
fn json(meaning: &Meaning) -> String {
    let mut fields = serde_json::json!(meaning);
    let usual = serde_json::json!(Meaning::default());
    if let Some(fields) = fields.as_object_mut() {
        fields.retain(|key, value| key == "role" || *value != usual[key]);
    }
    fields.to_string()
}
