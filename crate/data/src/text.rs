//! Decodes text, and decides when two spellings mean the same.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use unicode_normalization::UnicodeNormalization;
use weightroom_core::Result;

use crate::invalid;

/// The detector is slow, so it sees this much beyond the first byte that is not ASCII.
const DETECTOR_BYTES: usize = 1 << 20;
/// The detector takes its prior from a domain. This one makes it Windows-1252, which a few accents cannot overturn.
const WESTERN_DOMAIN: &[u8] = b"fr";
const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip file, which needs unpacking, or an Excel workbook"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"PAR1", "a Parquet file"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x89PNG", "a picture"),
    (b"\xff\xd8\xff", "a picture"),
];

/// The text of a table, in whatever encoding a browser would read it.
pub fn decode(name: &str, bytes: Vec<u8>, notes: &mut Vec<String>) -> Result<String> {
    let refuse = |what: &str| invalid(format!("{name} is {what}. Save the data as CSV, TSV, IDX or .npz."));
    if let Some((_, what)) = OTHER_FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(refuse(what));
    }
    let sample = &bytes[..bytes.len().min(Encoding::ascii_valid_up_to(&bytes) + DETECTOR_BYTES)];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(sample, sample.len() == bytes.len());
    let (text, encoding, is_damaged) = detector.guess(Some(WESTERN_DOMAIN), Utf8Detection::Allow).decode(&bytes);
    if ![UTF_8, UTF_16LE, UTF_16BE].contains(&encoding) {
        let encoding = encoding.name();
        notes
            .push(format!("{name} is not UTF-8, and was read as {encoding}. If letters look wrong, save it as UTF-8."));
    }
    if is_damaged {
        notes.push(format!("{name} has bytes that are not {}, and each is read as \"\u{fffd}\".", encoding.name()));
    }
    // Zero bytes are padding, and never part of a cell.
    let mut text = text.replace('\0', "");
    let start = &text.as_bytes()[..text.len().min(4096)];
    let controls = start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count();
    if controls * 16 > start.len() {
        return Err(refuse("neither text nor a data file that can be read here"));
    }
    // Ctrl-Z ends files from DOS.
    text.truncate(text.trim_end_matches('\u{1a}').len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    match text.trim_start().as_bytes() {
        [] => Err(invalid(format!("{name} is empty. Export the data again."))),
        [b'{', ..] | [b'[', b'{' | b'[' | b'\n' | b'\r', ..] => Err(refuse("JSON")),
        [b'<', b'!' | b'?' | b'h', ..] => Err(refuse("a web page or XML")),
        _ => Ok(text),
    }
}

/// Full-width forms as ASCII, no invisible characters, and single spaces.
pub fn tidy(text: &str) -> String {
    let visible = |letter: char| match letter {
        '\u{ff01}'..='\u{ff5e}' => char::from_u32(letter as u32 - 0xfee0),
        '\0' | '\u{ad}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}' => None,
        _ => Some(letter),
    };
    text.chars().filter_map(visible).collect::<String>().split_whitespace().collect::<Vec<_>>().join(" ")
}

/// Equal for column names that differ only in case, spacing or how accents are stored.
pub fn name_key(name: &str) -> String {
    tidy(name).replace('_', " ").trim().chars().flat_map(char::to_lowercase).nfd().collect()
}

/// As [`name_key`] for a cell, where a final full stop is ignored too. Single letters keep their case, since "a" and
/// "A" are two classes of handwriting.
pub fn value_key(value: &str) -> String {
    let value = tidy(value);
    let value = value.strip_suffix('.').filter(|rest| !rest.is_empty()).unwrap_or(&value);
    if value.chars().count() == 1 { value.chars().nfd().collect() } else { name_key(value) }
}

/// The lower-case runs of letters and digits in a name, with `camelCase` taken apart.
pub fn words(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in name.chars() {
        if after_lower && letter.is_ascii_uppercase() {
            spaced.push(' ');
        }
        spaced.push(if letter.is_alphanumeric() { letter.to_ascii_lowercase() } else { ' ' });
        after_lower = letter.is_ascii_lowercase();
    }
    spaced.split_whitespace().map(String::from).collect()
}

/// A cell or a name in quotes, short enough for a message.
pub fn quote(text: &str) -> String {
    match text.char_indices().nth(40) {
        Some((end, _)) => format!("\"{}…\"", &text[..end]),
        None => format!("\"{text}\""),
    }
}

/// The first few of `names`, quoted.
pub fn list<T: AsRef<str>>(names: &[T]) -> String {
    const SHOWN: usize = 8;
    let shown = names.iter().take(SHOWN).map(|name| quote(name.as_ref())).collect::<Vec<_>>().join(", ");
    if names.len() > SHOWN { format!("{shown} and {} more", names.len() - SHOWN) } else { shown }
}

/// "1 row" or "3 rows".
pub fn plural(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// With six significant digits at most.
pub fn short_number(value: f32) -> String {
    format!("{value:.5e}").parse::<f64>().unwrap_or(value.into()).to_string()
}

/// The first few of `words`, with commas between them.
pub fn first_few(words: impl Iterator<Item = String>) -> String {
    const SHOWN: usize = 8;
    let mut words: Vec<String> = words.take(SHOWN + 1).collect();
    if let Some(last) = words.get_mut(SHOWN) {
        *last = "…".into();
    }
    words.join(", ")
}
