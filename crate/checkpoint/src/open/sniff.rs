//! What a file is, by its content.

use weightroom_core::Result;

use crate::bytes::{Data, Files};
use crate::containers::{hdf5, table, zip};
use crate::formats::{gguf, numpy, tf_graph};

/// In the order of opening: those that name other files come first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Kind {
    Json,
    Table,
    Onnx,
    TfGraph,
    Safetensors,
    Zip,
    Hdf5,
    Gguf,
    Npy,
    Pickle,
    /// TensorFlow's text file that names the latest step.
    State,
    LfsPointer,
    WebPage,
    Empty,
    Unknown,
}

pub fn sniff(files: &Files, data: &Data) -> Result<Kind> {
    let head = files.head(data, 1024)?;
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&head).trim_ascii_start();
    let lower = text[..text.len().min(32)].to_ascii_lowercase();
    Ok(match head.as_slice() {
        [] => Kind::Empty,
        [_, _, _, _, _, _, _, 0, b'{', ..] => Kind::Safetensors,
        _ if head.starts_with(zip::LOCAL) || head.starts_with(zip::END) => Kind::Zip,
        _ if [0, 512].iter().any(|&at| head.get(at..).is_some_and(|rest| rest.starts_with(hdf5::MAGIC))) => Kind::Hdf5,
        _ if head.starts_with(gguf::MAGIC) => Kind::Gguf,
        _ if head.starts_with(numpy::MAGIC) => Kind::Npy,
        _ if text.starts_with(b"version https://git-lfs") => Kind::LfsPointer,
        _ if text.starts_with(b"model_checkpoint_path") || text.starts_with(b"all_model_checkpoint_paths") => {
            Kind::State
        }
        _ if starts_as_table(&head) || ends_as_table(files, data)? => Kind::Table,
        [0x80, 2..=5, ..] => Kind::Pickle,
        // An IR version, then a producer, a domain, a version, a graph or an opset. A SavedModel has version 1.
        [0x08, 2..=40, 0x12 | 0x1a | 0x22 | 0x28 | 0x32 | 0x3a | 0x42, ..] => Kind::Onnx,
        _ if tf_graph::starts(&head) => Kind::TfGraph,
        _ if ["<!doctype", "<html", "<head", "<body", "<?xml", "<!--", "<meta"]
            .iter()
            .any(|tag| lower.starts_with(tag.as_bytes())) =>
        {
            Kind::WebPage
        }
        _ if text.starts_with(b"{") || text.starts_with(b"[") => Kind::Json,
        _ => Kind::Unknown,
    })
}

/// The empty key and the start of a bundle's or a V1 file's header, which is all that a truncated table has.
fn starts_as_table(head: &[u8]) -> bool {
    let Some(rest) = head.strip_prefix(&[0, 0]) else { return false };
    let value = &rest[rest.iter().position(|&byte| byte < 0x80).map_or(rest.len(), |last| last + 1)..];
    let inner = value.iter().skip(1).position(|&byte| byte < 0x80).and_then(|last| value.get(last + 2..));
    matches!(
        (value.first(), inner),
        (Some(0x08), Some([0x1a, 0x02, 0x08, ..]))
            | (Some(0x0a), Some([0x0a, _, 0x0a, ..] | [0x0a, 0x80..=0xff, _, 0x0a, ..]))
    )
}

fn ends_as_table(files: &Files, data: &Data) -> Result<bool> {
    // Reaching the end of a large compressed member would mean inflating all of it.
    Ok((data.size() < 16 << 20 || files.locate(data)?.is_some()) && files.tail(data, 8)? == table::MAGIC)
}
