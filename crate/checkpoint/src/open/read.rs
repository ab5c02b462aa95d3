//! Hands a file to its reader, and joins checkpoints that come as several whole files.

use std::collections::BTreeSet;

use serde_json::Value;
use weightroom_core::{Error, Result};

use super::diagnose::{diagnose, is_manifest};
use super::finish::report_cuts;
use crate::containers::archive::Archive;
use crate::containers::{json, table, tar, zip};
use crate::errors::{damaged, incomplete};
use crate::formats::{ARCHIVES, FILES, tfjs};
use crate::index::Index;
use crate::pile::names::{self, Shard};
use crate::pile::{Context, Kind, Wanted};
use crate::{limits, roles};

pub enum Content {
    Checkpoint(Box<Index>),
    /// An archive of other files.
    Folder(Archive),
    Other,
}

/// The current file, with all its shards if it is one or lists them.
pub fn read(context: &mut Context) -> Result<Content> {
    let item = &context.pile.items[context.current];
    if item.kind == Kind::Json {
        return read_json(context);
    }
    let name = names::split_copy(names::file_name(&item.path)).0;
    let shard = Shard::parse(&name).filter(|shard| shard.count > 1 && !shard.before.ends_with(".data-"));
    let Some(shard) = shard else { return read_one(context) };
    limits::check(shard.count, limits::SHARDS, "the number of shards")?;
    // Most writers count from 1, and some from 0.
    let from_zero = context.claim_if_present(&shard.sibling(0));
    let is_tensorflow = context.files.tail(&item.data, 8)? == table::MAGIC;
    let to_count = context.claim_if_present(&shard.sibling(shard.count)) || !(from_zero || is_tensorflow);
    let numbers = u64::from(!from_zero && to_count)..shard.count + u64::from(to_count);
    let mut index = join(context, numbers.map(|number| shard.sibling(number)).collect())?;
    index.name = shard.before.trim_end_matches(['-', '_', '.']).into();
    Ok(Content::Checkpoint(Box::new(index)))
}

fn read_one(context: &mut Context) -> Result<Content> {
    let item = &context.pile.items[context.current];
    let archive = match item.kind {
        Kind::Format(row) => return Ok(Content::Checkpoint(Box::new((FILES[row].read)(context, &item.data)?))),
        Kind::Zip => zip::read(context.files, &item.data)?,
        Kind::Tar => tar::read(context.files, &item.data)?,
        _ => return Ok(Content::Other),
    };
    if archive.truncated {
        let end = if item.kind == Kind::Zip { "directory at the end of its zip" } else { "end of its tar" };
        context.warn(incomplete(format!("the {end} is missing, so only what comes before the cut is listed")));
    }
    let Some(format) = ARCHIVES.iter().find(|format| (format.recognises)(&archive)) else {
        return Ok(Content::Folder(archive));
    };
    let index = (format.read)(context, &archive)?;
    if archive.lacks_checksums {
        let name = names::file_name(&item.path);
        let message = format!("{name} was saved without checksums, so damage to its values cannot be noticed.");
        context.warn(Error::new("no-checksums", message));
    }
    Ok(Content::Checkpoint(Box::new(index)))
}

fn read_json(context: &mut Context) -> Result<Content> {
    let data = &context.pile.items[context.current].data;
    let mentions = |bytes: &[u8], word: &[u8]| bytes.windows(word.len()).any(|window| window == word);
    // Tokenizers and other large JSON files are common in model folders, and are not worth parsing.
    let ends = [context.files.head(data, 1 << 16)?, context.files.tail(data, 1 << 16)?].concat();
    let words = ["\"weight_map\"", "\"weightsManifest\"", "\"modelTopology\"", "\"paths\"", "\"weights\""];
    let expected = is_manifest(&names::plain(context.path()));
    if !expected && !words.iter().any(|word| mentions(&ends, word.as_bytes())) {
        return Ok(Content::Other);
    }
    let document = json::parse(&context.files.header(data)?)?;
    let index = if let Some(map) = document["weight_map"].as_object() {
        // Keras gives each layer a list of files, and the others each variable one file.
        let files_of = |value| if Value::is_array(value) { json::items(value) } else { std::slice::from_ref(value) };
        let shards: BTreeSet<String> = map.values().flat_map(files_of).map(json::plain).collect();
        limits::check(shards.len() as u64, limits::SHARDS, "the number of shards")?;
        let mut index = join(context, shards.into_iter().collect())?;
        let listed = index.positions();
        let lost = map.keys().find(|name| index.format != "hdf5" && !listed.contains_key(name.as_str()));
        if let Some(name) = lost.filter(|_| context.missing.is_empty() && context.problems.is_empty()) {
            context.warn(damaged(format!("it lists {name}, which none of its shards holds")));
        }
        index.name = names::file_name(context.path()).split('.').next().unwrap_or_default().into();
        index
    } else if !tfjs::groups(&document).is_empty() {
        tfjs::read(context, &document)?
    } else {
        return Ok(Content::Other);
    };
    Ok(Content::Checkpoint(Box::new(index)))
}

/// A shard that is missing or broken is reported, and the others still list.
fn join(context: &mut Context, shards: Vec<String>) -> Result<Index> {
    let (primary, mut joined) = (context.current, None::<Index>);
    for name in shards {
        let Some(found) = context.claim(&name, Wanted::default()) else { continue };
        context.current = found;
        match read_one(context) {
            Ok(Content::Checkpoint(mut shard)) => {
                report_cuts(context, &shard, context.path());
                let whole = joined.get_or_insert_with(|| Index::new(&shard.format));
                shard.variables.drain(..).try_for_each(|variable| whole.push(variable))?;
                whole.values.append(&mut shard.values);
                shard.metadata.into_iter().for_each(|(key, value)| _ = whole.metadata.entry(key).or_insert(value));
            }
            Ok(_) => context.warn(diagnose(context.files, &context.pile.items[found])),
            Err(error) => context.warn(error),
        }
        context.current = primary;
    }
    let mut joined =
        joined.ok_or_else(|| Error::new("not-a-checkpoint", format!("{} lists no shards.", context.path())))?;
    if matches!(joined.format.as_str(), "safetensors" | "hdf5") {
        roles::from_names(&mut joined.variables, false);
    }
    Ok(joined)
}
