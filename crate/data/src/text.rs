//! Decodes text, and decides when two spellings mean the same.

use unicode_normalization::UnicodeNormalization;
use weightroom_core::Result;

use crate::invalid;

/// Bytes 0x80 to 0x9f; the rest of Windows-1252 is Latin-1.
const WINDOWS_1252: &str = "€\u{81}‚ƒ„…†‡ˆ‰Š‹Œ\u{8d}Ž\u{8f}\u{90}‘’“”•–—˜™š›œ\u{9d}žŸ";
const OTHER_FORMATS: [(&[u8], &str); 6] = [
    (b"PK\x03\x04", "a zip file, which needs unpacking, or an Excel workbook"),
    (b"\xd0\xcf\x11\xe0", "an Excel workbook"),
    (b"PAR1", "a Parquet file"),
    (b"\x89HDF", "an HDF5 file"),
    (b"\x89PNG", "a picture"),
    (b"\xff\xd8\xff", "a picture"),
];

/// UTF-8, UTF-16 or UTF-32, with or without a byte-order mark; failing those, Windows-1252.
pub fn decode(name: &str, bytes: Vec<u8>, notes: &mut Vec<String>) -> Result<String> {
    let refuse = |what: &str| invalid(format!("{name} is {what}. Save the data as CSV, TSV, IDX or .npz."));
    if let Some((_, what)) = OTHER_FORMATS.iter().find(|(magic, _)| bytes.starts_with(magic)) {
        return Err(refuse(what));
    }
    let mut text = match bytes[..] {
        [0xff, 0xfe, 0, 0, ..] => utf32(&bytes, u32::from_le_bytes),
        [0, 0, 0xfe, 0xff, ..] => utf32(&bytes, u32::from_be_bytes),
        [0xff, 0xfe, ..] | [1..=255, 0, 1..=255, 0, ..] => utf16(&bytes, u16::from_le_bytes),
        [0xfe, 0xff, ..] | [0, 1..=255, 0, 1..=255, ..] => utf16(&bytes, u16::from_be_bytes),
        _ => String::from_utf8(bytes).unwrap_or_else(|error| {
            notes.push(format!("{name} is not UTF-8, and was read as Windows-1252."));
            let letter = |&byte: &u8| WINDOWS_1252.chars().nth(byte.wrapping_sub(0x80).into()).unwrap_or(byte.into());
            error.as_bytes().iter().map(letter).collect()
        }),
    };
    let start = &text.as_bytes()[..text.len().min(4096)];
    if start.iter().filter(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace()).count() * 16 > start.len() {
        return Err(refuse("neither text nor a data file that can be read here"));
    }
    // Ctrl-Z ends files from DOS.
    text.truncate(text.trim_end_matches(['\u{1a}', '\0']).len());
    text.drain(..text.len() - text.trim_start_matches('\u{feff}').len());
    match text.trim_start().as_bytes() {
        [] => Err(invalid(format!("{name} is empty. Export the data again."))),
        [b'{', ..] | [b'[', b'{' | b'[' | b'\n' | b'\r', ..] => Err(refuse("JSON")),
        [b'<', b'!' | b'?' | b'h', ..] => Err(refuse("a web page or XML")),
        _ => Ok(text),
    }
}

fn utf16(bytes: &[u8], unit: fn([u8; 2]) -> u16) -> String {
    let units = bytes.as_chunks().0.iter().copied().map(unit);
    char::decode_utf16(units).map(|letter| letter.unwrap_or(char::REPLACEMENT_CHARACTER)).collect()
}

fn utf32(bytes: &[u8], unit: fn([u8; 4]) -> u32) -> String {
    let letter = |&bytes| char::from_u32(unit(bytes)).unwrap_or(char::REPLACEMENT_CHARACTER);
    bytes.as_chunks().0.iter().map(letter).collect()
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
        spaced.extend((after_lower && letter.is_ascii_uppercase()).then_some(' '));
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
