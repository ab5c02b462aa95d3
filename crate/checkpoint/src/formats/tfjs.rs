//! TensorFlow.js: a JSON manifest, and weight files that are joined and then cut.

use serde_json::Value;
use weightroom_core::Result;
use weightroom_core::keras::{MODEL_CONFIG, TRAINING_CONFIG};
use weightroom_values::DType;

use crate::bytes::{Cursor, Data, Files, TextLayout};
use crate::containers::json;
use crate::description::DescriptionKind;
use crate::errors::damaged;
use crate::index::{Index, Variable};
use crate::pile::{Context, Wanted};
use crate::{limits, roles};

/// The groups of a model.json or of a bare manifest.
pub fn groups(document: &Value) -> &[Value] {
    let groups = json::items(document.get("weightsManifest").unwrap_or(document));
    if groups.iter().all(|group| group["paths"].is_array() && group["weights"].is_array()) { groups } else { &[] }
}

pub fn read(context: &mut Context, document: &Value) -> Result<Index> {
    let (mut index, mut in_optimizer) = (Index::new("tfjs"), Vec::new());
    for group in groups(document) {
        let paths = json::items(&group["paths"]);
        limits::check(paths.len() as u64, limits::SLICES, "the number of weight files in a group")?;
        let mut shards: Vec<Data> =
            paths.iter().map(|path| context.companion(&json::plain(path), Wanted::default())).collect();
        let weights = json::items(&group["weights"]);
        if let Some(renamed) = find_renamed(context, weights, paths, &shards) {
            shards = renamed;
        }
        let (mut variables, needed) = cut(context.files, weights, &Data::joined(shards.clone()))?;
        let present = Data::Joined(shards.clone());
        if needed > present.size() || present.absence().is_some() {
            // A short file shifts all that follows it. Only the last is meant to be shorter than the others.
            let full = shards.iter().map(Data::size).filter(|&size| size != u64::MAX).max().unwrap_or(0);
            let trusted = shards.iter().take_while(|shard| shard.size() == full && full % 1024 == 0).count();
            let missing = shards.iter().skip(trusted).find(|shard| shard.absence().is_some()).cloned();
            shards.truncate(trusted + 1);
            shards.extend(missing);
            variables = cut(context.files, weights, &Data::joined(shards))?.0;
        } else if needed < present.size() {
            context.warn(damaged("its weight files hold more than it lists, so they may belong to another model"));
        }
        in_optimizer.extend(weights.iter().map(|weight| weight["group"] == "optimizer"));
        variables.into_iter().try_for_each(|variable| index.push(variable))?;
    }
    roles::from_names(&mut index.variables, false);
    roles::claim_for_optimizer(&mut index.variables, &in_optimizer);
    if document["modelTopology"]["node"].is_array() {
        index.descriptions.push(context.description(DescriptionKind::TfjsGraph, context.data().clone()));
    }
    let keys = [(MODEL_CONFIG, "modelTopology"), (TRAINING_CONFIG, "trainingConfig"), ("format", "format")];
    for (key, field) in keys.into_iter().chain(["generatedBy", "convertedBy"].map(|key| (key, key))) {
        index
            .metadata
            .extend(document.get(field).filter(|value| !value.is_null()).map(|value| (key.into(), json::plain(value))));
    }
    Ok(index)
}

/// The group's files with a stray in the place of the one that is missing, if a stray has just the size for that.
fn find_renamed(context: &mut Context, weights: &[Value], paths: &[Value], shards: &[Data]) -> Option<Vec<Data>> {
    let missing: Vec<usize> = (0..shards.len()).filter(|&at| shards[at].absence().is_some()).collect();
    let [missing] = missing[..] else { return None };
    let name = json::plain(&paths[missing]);
    let (_, needed) = cut(context.files, weights, &shards[missing]).ok()?;
    let present: u64 = shards.iter().filter(|shard| shard.absence().is_none()).map(Data::size).sum();
    let mut shards = shards.to_vec();
    shards[missing] = context.renamed_companion(&name, needed.checked_sub(present)?)?;
    Some(shards)
}

/// The variables of one group, and how many bytes they take.
fn cut(files: &Files, weights: &[Value], joined: &Data) -> Result<(Vec<Variable>, u64)> {
    let (mut variables, mut offset) = (Vec::new(), 0u64);
    for weight in weights {
        let malformed = || damaged("an entry of its weights manifest is malformed");
        let name = weight["name"].as_str().ok_or_else(malformed)?;
        let shape =
            weight["shape"].as_array().and_then(|shape| shape.iter().map(Value::as_u64).collect::<Option<Vec<_>>>());
        let shape = shape.ok_or_else(malformed)?;
        let (count, quantization) = (Variable::count_of(&shape)?, &weight["quantization"]);
        let dtype = named(&weight["dtype"]).ok_or_else(malformed)?;
        let stored =
            if quantization.is_null() { dtype } else { named(&quantization["dtype"]).ok_or_else(malformed)? };
        let size = match stored.bytes(count) {
            Some(size) => size,
            None => strings_size(files, joined, offset, count)?,
        };
        let mut data = joined.part(offset, size);
        offset = offset.saturating_add(size).min(limits::ELEMENTS * 16);
        if stored != dtype {
            let affine = quantization["scale"].as_f64().zip(quantization["min"].as_f64());
            let valid = stored == DType::F16 || (matches!(stored, DType::U8 | DType::U16) && affine.is_some());
            if !valid || !matches!(dtype, DType::F32 | DType::I32) {
                return Err(malformed());
            }
            let affine = affine.filter(|_| stored != DType::F16).map(|(scale, min)| [scale.to_bits(), min.to_bits()]);
            data = Data::Converted { of: Box::new(data), from: stored, to: dtype, count, affine };
        } else if dtype == DType::String {
            data = data.text(TextLayout::Prefixed);
        }
        variables.push(Variable::new(name.into(), dtype, shape, data)?);
    }
    Ok((variables, offset))
}

fn named(dtype: &Value) -> Option<DType> {
    Some(match dtype.as_str()? {
        "float32" => DType::F32,
        "float16" => DType::F16,
        "int32" => DType::I32,
        "uint16" => DType::U16,
        "uint8" => DType::U8,
        "bool" => DType::Bool,
        "complex64" => DType::C64,
        "string" => DType::String,
        _ => return None,
    })
}

fn strings_size(files: &Files, joined: &Data, offset: u64, count: u64) -> Result<u64> {
    limits::check(count, limits::OBJECTS, "the number of strings")?;
    let mut cursor = Cursor::new(files, joined);
    cursor.seek(offset)?;
    for _ in 0..count {
        let length = cursor.number(4)?;
        cursor.skip(length)?;
    }
    Ok(cursor.position() - offset)
}
