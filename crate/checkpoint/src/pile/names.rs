//! File names, and the accidents that happen to them.

use crate::text;

/// What browsers and editors append.
const APPENDED: [&str; 5] = [".crdownload", ".part", ".download", ".partial", ".txt"];

pub fn file_name(path: &str) -> &str {
    path.rsplit('/').next().unwrap_or_default()
}

/// With its slash; empty for a loose file.
pub fn folder(path: &str) -> &str {
    &path[..path.len() - file_name(path).len()]
}

/// The name of the folder that holds a file; empty for a loose file.
pub fn folder_name(path: &str) -> &str {
    file_name(folder(path).trim_end_matches('/'))
}

/// A name without the ending that a compressor added.
pub fn uncompressed(name: &str) -> &str {
    let shortened = [".gz", ".z", ".lz4"].into_iter().find_map(|ending| name.strip_suffix(ending));
    shortened.filter(|name| !name.is_empty()).unwrap_or(name)
}

/// The file name without its extension.
pub fn stem(path: &str) -> &str {
    let name = uncompressed(file_name(path));
    let stem = name.strip_suffix(".weights.h5").or(name.rsplit_once('.').map(|(stem, _)| stem));
    stem.filter(|stem| !stem.is_empty()).unwrap_or(name)
}

/// The folder of a file, spelt in one way: `a`, whether the path is `a/w`, `./a/w` or `/a//w`.
pub fn place(path: &str) -> String {
    beside(path, "")
}

/// `relative`, taken from the folder of `path`.
pub fn beside(path: &str, relative: &str) -> String {
    let mut parts = Vec::new();
    for part in folder(path).split('/').chain(relative.split(['/', '\\'])) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// A name without a browser's " (1)", and that number.
pub fn split_copy(name: &str) -> (String, &str) {
    let found = name.rmatch_indices('(').find_map(|(at, _)| {
        let (number, rest) = name[at + 1..].split_once(')')?;
        (text::is_number(number) && (rest.is_empty() || rest.starts_with('.')))
            .then(|| ([name[..at].trim_end(), rest].concat(), number))
    });
    found.unwrap_or((name.into(), ""))
}

fn without_appended(name: &str) -> &str {
    let appended = |ending: &&str| name.to_ascii_lowercase().ends_with(ending);
    APPENDED.into_iter().find(appended).map_or(name, |ending| &name[..name.len() - ending.len()])
}

/// What follows the last dot, in lower case and without accidents.
pub fn extension(path: &str) -> String {
    uncompressed(&plain(path)).rsplit_once('.').map_or("", |(_, extension)| extension).into()
}

/// The same for every accident of one name.
pub fn plain(path: &str) -> String {
    split_copy(without_appended(file_name(path))).0.to_lowercase()
}

/// What an operating system or Git keeps for itself.
pub fn is_hidden(path: &str) -> bool {
    let name = file_name(path);
    name.starts_with("._") || name == ".DS_Store" || path.contains("__MACOSX/") || path.contains(".git/")
}

pub fn is_unfinished(path: &str) -> bool {
    APPENDED[..4].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending))
}

/// What comes before `.index` or `.data-00000-of-00001`.
pub fn bundle_prefix(name: &str) -> String {
    stem(&split_copy(without_appended(name)).0).into()
}

/// A SavedModel's bundle is always `variables/variables`, so its folder names it.
pub fn bundle_name(path: &str) -> String {
    let model = folder(path).strip_suffix("/variables/").filter(|_| stem(path) == "variables");
    model.map_or(stem(path), file_name).into()
}

/// The parts of `model-00002-of-00005.safetensors`.
pub struct Shard<'a> {
    pub before: &'a str,
    pub count: u64,
    pub after: &'a str,
    digits: [usize; 2],
}

impl<'a> Shard<'a> {
    pub fn parse(name: &'a str) -> Option<Self> {
        let at = name.to_ascii_lowercase().rfind("-of-")?;
        let (left, right) = (&name[..at], &name[at + 4..]);
        let (before, after) = (
            left.trim_end_matches(|c: char| c.is_ascii_digit()),
            right.trim_start_matches(|c: char| c.is_ascii_digit()),
        );
        let (number, count) = (&left[before.len()..], &right[..right.len() - after.len()]);
        let digits = [number.len(), count.len()];
        ((3..=6).contains(&count.len()) && !number.is_empty()).then_some(Self {
            before,
            count: count.parse().ok()?,
            after,
            digits,
        })
    }

    pub fn sibling(&self, number: u64) -> String {
        format!(
            "{}{number:0a$}-of-{:0b$}{}",
            self.before,
            self.count,
            self.after,
            a = self.digits[0],
            b = self.digits[1]
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn accidents_leave_the_plain_name() {
        for name in [
            "run/model.ckpt (1).index",
            "MODEL.CKPT.INDEX",
            "model(2).ckpt.index",
            "model.ckpt.index (12)",
            "model.ckpt.index.txt",
        ] {
            assert_eq!(plain(name), "model.ckpt.index");
        }
        assert_eq!(beside("a/b/model.json", "./../w.bin"), "a/w.bin");
    }
}
