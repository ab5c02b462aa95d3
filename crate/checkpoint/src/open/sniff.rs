//! What a file is, by its content.

use weightroom_core::Result;

use crate::bytes::{Data, Files};
use crate::containers::compressed::Codec;
use crate::containers::{tar, zip};
use crate::formats::{Evidence, FILES, Sample};
use crate::pile::Kind;

const HEAD: u64 = 1024;

/// A compressed checkpoint gives what it holds, and any other file itself.
pub fn identify(files: &Files, path: &str, data: Data) -> Result<(Kind, Data)> {
    let head = files.head(&data, HEAD)?;
    let kind = sniff(&Sample { files, path, data: &data, head: &head });
    let Some(codec) = Codec::of(&head).filter(|_| kind == Kind::Unknown) else { return Ok((kind, data)) };
    // Only the start is decoded until it is known to be worth it.
    let head = codec.head(files, &data, HEAD as usize);
    match sniff(&Sample { files, path, data: &Data::Inline(head.clone()), head: &head }) {
        inner @ (Kind::Format(_) | Kind::Zip | Kind::Tar) => Ok((inner, codec.unpack(files, &data)?)),
        // Too little came out to tell, which may be because the file is cut short. zlib's two bytes prove nothing.
        _ if head.len() < HEAD as usize && codec != Codec::Zlib => codec.unpack(files, &data).map(|_| (kind, data)),
        _ => Ok((kind, data)),
    }
}

fn sniff(file: &Sample) -> Kind {
    let head = file.head;
    let text = head.strip_prefix(b"\xef\xbb\xbf").unwrap_or(head).trim_ascii_start();
    let lower = text[..text.len().min(32)].to_ascii_lowercase();
    let tags = ["<!doctype", "<html", "<head", "<body", "<?xml", "<!--", "<meta"];
    let row = |evidence| FILES.iter().position(|format| format.evidence == evidence && (format.recognises)(file));
    match head {
        [] => Kind::Empty,
        _ if head.starts_with(zip::LOCAL) || head.starts_with(zip::END) => Kind::Zip,
        _ if tar::starts(head) => Kind::Tar,
        _ if let Some(row) = row(Evidence::Signature) => Kind::Format(row),
        _ if text.starts_with(b"version https://git-lfs") => Kind::LfsPointer,
        _ if text.starts_with(b"model_checkpoint_path") || text.starts_with(b"all_model_checkpoint_paths") => {
            Kind::State
        }
        _ if let Some(row) = row(Evidence::Layout).or_else(|| row(Evidence::Likeness)) => Kind::Format(row),
        _ if tags.iter().any(|tag| lower.starts_with(tag.as_bytes())) => Kind::WebPage,
        _ if text.starts_with(b"{") || text.starts_with(b"[") => Kind::Json,
        _ => Kind::Unknown,
    }
}
