//! Writes a checkpoint out. Planning runs the same writers without reading, so the size shown is the size written.

mod blockers;
mod csv;
mod format;
mod graph;
mod hdf5;
mod job;
mod keras;
mod nesting;
mod notes;
mod numpy;
mod onnx;
mod pytorch;
mod safetensors;
mod snippet;
mod tf_bundle;
mod tfjs;
mod writer;
mod zip;

use serde::{Deserialize, Serialize};
use weightroom_core::{Error, Result};

pub use self::format::Format;
use self::job::Job;
pub use self::safetensors::pack;
use self::writer::Writer;
pub use self::writer::{Output, Planned};
use crate::bytes::Files;
use crate::edit::Names;
use crate::index::{Index, Problem};
use crate::text;

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ExportOptions", optional_fields))]
pub struct Options {
    /// The file name without its extension. Default: the checkpoint's name.
    pub name: Option<String>,
    /// `tf2` restores through `tf.train.Checkpoint`, `plain` through `Saver`. Default: `tf2` if it has TF2 keys.
    #[cfg_attr(feature = "types", ts(optional, type = r#""plain" | "tf2""#))]
    pub bundle: Option<String>,
    /// For `pytorch`: rebuild the source's dictionaries and plain values, where `canNest`. Default: one flat dictionary.
    pub nested: bool,
    /// Give several files as one zip.
    pub zip: bool,
    /// What the variables are called in the file, where `canLabel`. Default `keys`.
    pub names: Names,
    /// For `onnx`: put the weights in a file beside the model. Default: only above 2 GiB, where they must be.
    pub external_data: bool,
    /// For `pytorch`, of a model that was trained here: add a `model.py` that defines it.
    pub module: bool,
}

#[derive(Debug, Serialize)]
#[serde(rename_all = "camelCase")]
#[cfg_attr(feature = "types", derive(ts_rs::TS), ts(rename = "ExportPlan"))]
pub struct Plan {
    pub files: Vec<Planned>,
    pub bytes: f64,
    /// Python that loads this very export; JavaScript for `tfjs`.
    pub snippet: String,
    /// What the format cannot hold. `export` rejects unless this is empty.
    pub blockers: Vec<Problem>,
    /// What is changed or left out on the way, in words.
    pub notes: Vec<String>,
    /// Those of the notes that say what will not load, or not behave, as the source did.
    pub warnings: Vec<String>,
    /// For `tf-bundle`: the kind that will be written.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[cfg_attr(feature = "types", ts(optional, type = r#""plain" | "tf2""#))]
    pub bundle: Option<&'static str>,
    /// Whether the option `nested` makes a difference.
    pub can_nest: bool,
    /// Whether the option `names` makes a difference.
    pub can_label: bool,
}

pub fn plan(files: &Files, index: &Index, format: Format, options: &Options) -> Result<Plan> {
    let job = Job::new(files, index, format, options)?;
    let blockers = blockers::of(&job);
    let mut writer = Writer::new(files, None, &job.variables);
    if blockers.is_empty() {
        job.write(&mut writer)?;
    }
    let warnings = notes::warnings(&job);
    Ok(Plan {
        bytes: writer.planned.iter().map(|file| file.bytes).sum(),
        files: writer.planned,
        snippet: snippet::loading(&job),
        blockers,
        notes: [warnings.clone(), notes::remarks(&job)].concat(),
        warnings,
        bundle: (format == Format::TfBundle).then_some(if job.tf2 { "tf2" } else { "plain" }),
        can_nest: job.can_nest,
        can_label: job.can_label,
    })
}

pub fn export(files: &Files, index: &Index, format: Format, options: &Options, output: &mut dyn Output) -> Result<()> {
    const CODES: [&str; 7] = [
        "unsupported-dtype",
        "unsupported-name",
        "nothing-selected",
        "limit",
        "missing-file",
        "no-graph",
        "graph-mismatch",
    ];
    let job = Job::new(files, index, format, options)?;
    let blockers = blockers::of(&job);
    let Some((first, others)) = blockers.split_first() else {
        return job.write(&mut Writer::new(files, Some(output), &job.variables));
    };
    let code = CODES.into_iter().find(|code| *code == first.code).unwrap_or("incomplete");
    let names: Vec<&str> = others.iter().filter_map(|problem| problem.variable.as_deref()).collect();
    let mut message = first.message.clone();
    if !names.is_empty() {
        message += &format!(" These cannot be written either: {}.", text::some_of(&names));
    }
    Err(Error::new(code, message))
}
