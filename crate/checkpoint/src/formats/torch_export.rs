//! The archives of `torch.export.save` (.pt2). From PyTorch 2.9 the weights are raw bytes that JSON describes, and
//! before that they are what `torch.save` makes of a `state_dict`.

use std::collections::HashMap;

use serde_json::Value;
use weightroom_core::Result;
use weightroom_values::DType;

use super::Sample;
use super::pytorch::{self, CONTAINER};
use super::torch_objects::below;
use super::torch_tensors::{Storage, Storages, View};
use crate::bytes::{Absence, Data};
use crate::containers::archive::{Archive, Member};
use crate::containers::json;
use crate::errors::{damaged, incomplete, unsupported};
use crate::index::{Index, Role, Variable};
use crate::pile::{Context, names};
use crate::{limits, roles, text};

const MARKER: &str = "archive_format";
const OLD_STATE_DICT: &str = "serialized_state_dict.";
const OLD_CONSTANTS: &str = "serialized_constants.";

/// By their number in the schema's `ScalarType`.
#[rustfmt::skip]
const DTYPES: [(u64, DType); 21] = [
    (1, DType::U8), (2, DType::I8), (3, DType::I16), (4, DType::I32), (5, DType::I64), (6, DType::F16), (7, DType::F32),
    (8, DType::F64), (9, DType::C32), (10, DType::C64), (11, DType::C128), (12, DType::Bool), (13, DType::Bf16),
    (28, DType::U16), (29, DType::F8E4M3), (30, DType::F8E5M2), (31, DType::F8E4M3Fnuz), (32, DType::F8E5M2Fnuz),
    (33, DType::F8E8M0), (34, DType::U32), (35, DType::U64),
];

pub fn is_archive(archive: &Archive) -> bool {
    let is_sign = |name: &str| {
        let file = names::file_name(name);
        file == MARKER || file.starts_with(OLD_STATE_DICT) || (archive.truncated && name.contains("/data/weights/"))
    };
    archive.names().any(is_sign)
}

pub fn marks_folder(file: &Sample) -> bool {
    file.head == b"pt2" && names::file_name(file.path) == MARKER
}

pub fn read_folder(context: &mut Context, _marker: &Data) -> Result<Index> {
    let belongs = |name: &str| name.starts_with("data/") || name.starts_with("models/") || is_bookkeeping(name);
    let archive = context.folder_as_archive(&belongs);
    let mut index = read(context, &archive)?;
    index.name = names::folder_name(context.path()).into();
    Ok(index)
}

fn is_bookkeeping(name: &str) -> bool {
    [MARKER, "archive_version", "serialized_exported_program.json"].contains(&name)
        || name.starts_with("models/")
        || pytorch::is_bookkeeping(name)
}

pub fn read(context: &mut Context, archive: &Archive) -> Result<Index> {
    let marker = archive.names().find(|name| names::file_name(name) == MARKER);
    let root =
        marker.map(names::folder).or_else(|| archive.names().find_map(|name| Some(&name[..name.find("data/")?])));
    let root = root.unwrap_or_default();
    let members =
        || archive.members.iter().map(|Member { name, data }| (name.strip_prefix(root).unwrap_or(name), data));
    let is_raw =
        |name: &str| (name.starts_with("data/weights/") || name.starts_with("data/constants/")) && !name.contains('.');
    let mut storages = Storages::new(
        members().filter(|(name, _)| is_raw(name)).map(|(name, data)| (name.into(), data.clone())).collect(),
    );
    storages.big_endian = pytorch::is_big_endian(context.files, archive.get(&format!("{root}byteorder")));
    storages.absence = archive.truncated.then_some(Absence::CutOff);
    let has_several = members().filter(|(name, _)| name.starts_with("models/")).count() > 1;

    let mut index = Index::new("pytorch");
    let mut declared = HashMap::new();
    // Tied weights name one pickle, which is parsed for each.
    let mut parsed_bytes = 0;
    let most_parsed = members().map(|(_, data)| data.size()).sum::<u64>().saturating_mul(64);
    for (name, data) in members().filter(|(name, _)| !is_raw(name) && !is_bookkeeping(name) && !names::is_hidden(name))
    {
        let (folder, file) = (names::folder(name), names::file_name(name));
        let holds_tensors = matches!(folder, "data/weights/" | "data/constants/");
        let model =
            ["_weights_config.json", "_constants_config.json", ".pt"].iter().find_map(|end| file.strip_suffix(end));
        let scope = model.filter(|_| has_several).unwrap_or_default();
        if holds_tensors && file.ends_with("_config.json") {
            let config = json::parse(&context.files.header(data)?)?;
            for (key, entry) in config["config"].as_object().into_iter().flatten() {
                let role = if entry["is_param"] == true { Role::Weight } else { Role::Buffer };
                if entry["use_pickle"] == true {
                    let key = format!("{folder}{}", json::plain(&entry["path_name"]));
                    parsed_bytes += storages.peek(&key).map_or(0, Data::size);
                    limits::check(parsed_bytes, most_parsed, "the size of its pickled weights, with repeats,")?;
                }
                for variable in read_entry(context, &storages, folder, entry, &below(scope, key))? {
                    declared.insert(variable.name.clone(), role);
                    index.push(variable)?;
                }
            }
        } else if (holds_tensors && model.is_some())
            || file.starts_with(OLD_STATE_DICT)
            || file.starts_with(OLD_CONSTANTS)
        {
            if data.size() > 0 {
                let part = pytorch::read_embedded(context, data, scope)?;
                part.variables.into_iter().try_for_each(|variable| index.push(variable))?;
            }
        } else if name.starts_with("data/sample_inputs/") || file.starts_with("serialized_example_inputs.") {
            index.push_value(name, &format!("<{} of example inputs>", text::size(data.size())));
        } else {
            context.unlisted(name, data.size());
        }
    }
    if archive.truncated && index.variables.is_empty() {
        return Err(incomplete("it ends before its list of weights"));
    }
    storages.report_unused(context);
    roles::from_names(&mut index.variables, false);
    for variable in &mut index.variables {
        variable.meaning.role = declared.get(&variable.name).copied().unwrap_or(variable.role());
    }
    index.metadata.insert(CONTAINER.into(), "export".into());
    Ok(index)
}

/// One tensor as a rule, but a pickled object may hold any number.
fn read_entry(
    context: &mut Context,
    storages: &Storages,
    folder: &str,
    entry: &Value,
    name: &str,
) -> Result<Vec<Variable>> {
    let key = format!("{folder}{}", json::plain(&entry["path_name"]));
    if entry["use_pickle"] == true {
        let is_saved =
            storages.peek(&key).is_some_and(|data| context.files.head(data, 2).is_ok_and(|head| head == b"PK"));
        if !is_saved {
            return Ok(Vec::new());
        }
        return Ok(pytorch::read_embedded(context, &storages.take(&key)?, name)?.variables);
    }
    let view =
        view(&entry["tensor_meta"], key).ok_or_else(|| damaged(format!("the description of {name} is malformed")))?;
    // A model that was exported from fake tensors has shapes and no values.
    if storages.peek(&view.storage.key).is_some_and(|data| data.size() == 0) && !view.shape.contains(&0) {
        context.warn_about(name, unsupported("it was saved without its values"));
        return Ok(Vec::new());
    }
    Ok(vec![storages.variable(name, view)?])
}

fn view(meta: &Value, key: String) -> Option<View> {
    let number = |value: &Value| value["as_int"].as_u64();
    let numbers = |field: &str| meta[field].as_array()?.iter().map(number).collect::<Option<Vec<u64>>>();
    let code = meta["dtype"].as_u64()?;
    let known = DTYPES.iter().find(|entry| entry.0 == code);
    let dtype = known.map_or_else(|| DType::opaque(&format!("torch_{code}")), |entry| entry.1);
    // Nothing records the size of a storage, so the member's own size bounds it.
    let storage = Storage { key, dtype, count: u64::MAX, skipped: 0 };
    Some(View {
        storage,
        dtype,
        offset: number(&meta["storage_offset"])?,
        shape: numbers("sizes")?,
        strides: numbers("strides")?,
    })
}
