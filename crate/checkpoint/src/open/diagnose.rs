//! Says what a file is when it is not a checkpoint, and what to do about it.

use weightroom_core::Error;

use super::context::Item;
use super::names::{self, Shard};
use super::sniff::Kind;
use crate::bytes::Files;
use crate::errors::{FETCH_AGAIN, incomplete};
use crate::text;

const MODEL_EXTENSIONS: [&str; 15] = [
    "safetensors",
    "pt",
    "pth",
    "ckpt",
    "index",
    "h5",
    "hdf5",
    "keras",
    "npy",
    "npz",
    "gguf",
    "onnx",
    "tar",
    "bin",
    "pkl",
];

/// Whether the name promises weights, so that failing to open matters even beside files that did open.
pub fn looks_like_model(item: &Item) -> bool {
    let name = names::plain(&item.path);
    let hidden = name.starts_with("._") || item.path.contains("__MACOSX/") || item.path.contains(".git/");
    let extension = name.rsplit_once('.').map_or("", |(_, extension)| extension);
    // Folders hold all kinds of .bin, .tar and .pkl files, so these count only when they are plainly not what they say.
    let strong =
        &MODEL_EXTENSIONS[..if matches!(item.kind, Kind::LfsPointer | Kind::WebPage | Kind::Empty) { 15 } else { 12 }];
    !hidden && (strong.contains(&extension) || is_data_shard(&name) || names::is_unfinished(&item.path))
}

pub fn is_data_shard(plain_name: &str) -> bool {
    Shard::parse(plain_name).is_some_and(|shard| shard.before.ends_with(".data-"))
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
    let other = |what: &str| Error::new("not-a-checkpoint", format!("{name} {what}"));
    match item.kind {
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
        _ if plain.ends_with(".meta") => {
            needs_bundle(format!("{name} holds TensorFlow's graph and no values."), &names::bundle_prefix(name))
        }
        _ if plain.starts_with("saved_model.pb") => {
            needs_bundle(format!("{name} holds a SavedModel's graph and no variables."), "variables/variables")
        }
        _ if names::is_unfinished(&item.path) => {
            incomplete("its name says that the browser has not finished downloading it")
        }
        _ if looks_like_model(item) && item.data.size() < 48 && !head.is_ascii() => {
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
        _ if plain.contains("-shard") || plain.ends_with("weights.bin") => Error::new(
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
