//! Says what a file is when it is not a checkpoint, and what to do about it.

use weightroom_core::Error;

use super::context::Item;
use super::names::{self, Shard};
use super::sniff::Kind;
use crate::bytes::Files;
use crate::errors::{FETCH_AGAIN, incomplete};
use crate::text;

const MODEL_EXTENSIONS: [&str; 12] =
    ["safetensors", "pt", "pth", "ckpt", "index", "h5", "hdf5", "keras", "npy", "npz", "gguf", "onnx"];

fn is_hidden(item: &Item) -> bool {
    names::file_name(&item.path).starts_with("._") || item.path.contains("__MACOSX/") || item.path.contains(".git/")
}

/// Whether the name promises weights, so that failing to open matters even beside files that did open.
pub fn looks_like_model(item: &Item) -> bool {
    let name = names::plain(&item.path);
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    // Folders hold all kinds of .bin, .tar and .pkl files, so these count only when they are plainly not what they say.
    let is_stand_in = matches!(item.kind, Kind::LfsPointer | Kind::WebPage | Kind::Empty);
    let may_be_model = ["bin", "tar", "pkl"].contains(&extension) || is_manifest(&name);
    let promises = MODEL_EXTENSIONS.contains(&extension) || (is_stand_in && may_be_model);
    !is_hidden(item) && (promises || is_data_shard(&name) || names::is_unfinished(&item.path))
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
        _ if is_hidden(item) => other("is a system file. Open the file that holds the weights."),
        Kind::Empty => Error::new(
            "empty",
            format!("{name} is empty (0 bytes), so the download or save is incomplete. {FETCH_AGAIN}"),
        ),
        Kind::LfsPointer => Error::new(
            "lfs-pointer",
            format!(
                "{name} is a Git LFS pointer, not the model itself. Run `git lfs pull`, or use the site's download button."
            ),
        ),
        Kind::WebPage => Error::new(
            "web-page",
            format!(
                "{name} is a web page (HTML), not a model. Download the file again from its direct or \"raw\" link, signing in if need be."
            ),
        ),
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
        _ if plain.ends_with(".meta") && head.starts_with(b"\n") => {
            needs_bundle(format!("{name} holds TensorFlow's graph and no values."), &names::bundle_prefix(name))
        }
        _ if plain.starts_with("saved_model.pb") => {
            needs_bundle(format!("{name} holds a SavedModel's graph and no variables."), "variables/variables")
        }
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
        _ if head.starts_with(b"\x1f\x8b") || head.get(257..262) == Some(b"ustar") => {
            other("is a gzip or tar archive. Unpack it and open what is inside.")
        }
        Kind::Json => {
            other("is JSON, but not a TensorFlow.js model or a shard index. Open the file that holds the weights.")
        }
        _ => other(
            "is not a checkpoint in a format that Weightroom knows, or its start is damaged. It opens TensorFlow, Keras, \
             PyTorch, safetensors, NumPy, TensorFlow.js, GGUF and ONNX files.",
        ),
    }
}
