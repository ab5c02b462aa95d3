//! Says what a file is when it is not a checkpoint, and what to do about it.

use weightroom_core::Error;

use super::unreadable;
use crate::bytes::Files;
use crate::errors::incomplete;
use crate::pile::names::{self, Shard};
use crate::pile::{Item, Kind};
use crate::{formats, text};

const FORMATS: &str = "Weightroom opens TensorFlow, Keras, PyTorch, safetensors, NumPy, pickle, joblib, PaddlePaddle, \
                       Flax, burn, TensorFlow Lite, TensorFlow.js, GGUF and ONNX files.";

/// Whether the name promises weights, so that failing to open matters even beside files that did open.
pub fn looks_like_model(item: &Item) -> bool {
    let name = names::plain(&item.path);
    let extension = names::extension(&item.path);
    // Folders hold all kinds of files with these endings, so they count only when they are plainly not what they say.
    let may_be_model = ["bin", "tar", "pkl", "pb", "joblib"].contains(&extension.as_str()) || is_manifest(&name);
    let promises = formats::is_promised_by(&extension) || (may_be_model && item.failed_download().is_some());
    let is_part = is_data_shard(&name) || extension == "distcp";
    !names::is_hidden(&item.path) && (promises || is_part || names::is_unfinished(&item.path))
}

/// Such a file can start like anything, and is read only through the file that names it.
pub fn holds_bare_values(path: &str) -> bool {
    is_data_shard(&names::plain(path)) || names::extension(path) == "distcp" || is_unzipped_storage(path)
}

fn is_unzipped_storage(path: &str) -> bool {
    matches!(names::folder_name(path), "data" | "constants") && text::is_number(names::file_name(path))
}

/// TensorFlow.js's list of weights, or a list of shards.
pub fn is_manifest(plain_name: &str) -> bool {
    plain_name == "model.json" || plain_name.ends_with("weights_manifest.json") || plain_name.ends_with(".index.json")
}

pub fn is_data_shard(plain_name: &str) -> bool {
    Shard::parse(plain_name).is_some_and(|shard| shard.before.ends_with(".data-"))
}

/// What TensorFlow writes beside a bundle, and reading it does not need.
pub fn is_tensorflow_extra(item: &Item) -> bool {
    let name = names::plain(&item.path);
    item.kind == Kind::State || name.ends_with(".meta") || name.starts_with("saved_model.pb")
}

fn is_tfjs_shard(plain_name: &str) -> bool {
    let name = plain_name.trim_end_matches(".bin");
    let numbered = name.rsplit_once("-shard").is_some_and(|(_, numbers)| numbers.split("of").all(text::is_number));
    numbered || plain_name.ends_with("weights.bin")
}

/// The prefix that TensorFlow's `checkpoint` file names as the latest, without its folders.
pub fn latest_prefix(files: &Files, item: &Item) -> Option<String> {
    let text = text::lossy(&files.head(&item.data, 8192).ok()?);
    let path =
        text.lines().find_map(|line| line.trim_start_matches('\u{feff}').strip_prefix("model_checkpoint_path:"))?;
    path.trim().trim_matches('"').rsplit(['/', '\\']).next().map(String::from)
}

fn needs_bundle(what: String, prefix: &str) -> Error {
    Error::new(
        "missing-file",
        format!("{what} The values are in {prefix}.index and {prefix}.data-00000-of-00001: add those."),
    )
}

pub fn diagnose(files: &Files, item: &Item) -> Error {
    let (name, plain) = (names::file_name(&item.path), names::plain(&item.path));
    let head = files.head(&item.data, 1024).unwrap_or_default();
    let is_text = head.iter().all(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let other = |what: &str| Error::new("not-a-checkpoint", format!("{name} {what}"));
    match item.kind {
        _ if names::is_hidden(&item.path) => other("is a system file. Open the file that holds the weights."),
        _ if let Some(failure) = item.failed_download() => failure,
        Kind::State => needs_bundle(
            format!("{name} is only TensorFlow's note of which step is the latest."),
            &latest_prefix(files, item).unwrap_or_else(|| "NAME".into()),
        ),
        _ if is_data_shard(&plain) => Error::new(
            "missing-file",
            format!(
                "{name} holds values without their names or shapes. Those are in {}.index, which is missing: add that file.",
                names::bundle_prefix(name)
            ),
        ),
        _ if names::extension(&item.path) == "distcp" => Error::new(
            "missing-file",
            format!(
                "{name} holds chunks of a distributed PyTorch checkpoint without their names. Those are in .metadata, \
                 which is missing: add the whole folder, since file managers hide that file."
            ),
        ),
        _ if plain.ends_with(".meta") && head.starts_with(b"\n") => {
            needs_bundle(format!("{name} holds TensorFlow's graph and no values."), &names::bundle_prefix(name))
        }
        _ if plain.starts_with("saved_model.pb") => {
            needs_bundle(format!("{name} holds a SavedModel's graph and no variables."), "variables/variables")
        }
        _ if let Some(known) = unreadable::identify(&item.path, &head) => known,
        _ if names::is_unfinished(&item.path) => {
            incomplete("its name says that the browser has not finished downloading it")
        }
        _ if looks_like_model(item) && item.data.size() < if is_text { 9 } else { 48 } => {
            incomplete("it ends within its first few bytes")
        }
        _ if looks_like_model(item) && head.iter().all(|&byte| byte == 0) => {
            incomplete("it starts with nothing but zeros")
        }
        _ if [&b"PK\x03\x04"[..], b"GGUF"].iter().any(|magic| magic.starts_with(&head)) => {
            incomplete("it ends within its first few bytes")
        }
        _ if plain.ends_with(".onnx.data") || plain.ends_with(".onnx_data") => Error::new(
            "missing-file",
            format!(
                "{name} holds an ONNX model's values without their names. Add {}, which is missing.",
                &plain[..plain.len() - 5]
            ),
        ),
        _ if is_tfjs_shard(&plain) => Error::new(
            "missing-file",
            format!(
                "{name} looks like TensorFlow.js weights, which have no names or shapes. Add its model.json, which is missing."
            ),
        ),
        Kind::Zip | Kind::Tar => other(
            "is an archive inside another, or one of too many files to be a checkpoint. Unpack it and open the weights.",
        ),
        Kind::Json => {
            other("is JSON, but not a TensorFlow.js model or a shard index. Open the file that holds the weights.")
        }
        _ if is_text => other(&format!("is text, and not a checkpoint. {FORMATS}")),
        _ if looks_like_model(item) => {
            other(&format!("is not a checkpoint in a format that Weightroom knows, or its start is damaged. {FORMATS}"))
        }
        _ => other(&format!("is not a checkpoint in a format that Weightroom knows. {FORMATS}")),
    }
}
