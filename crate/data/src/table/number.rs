//! Numbers as people write them: either decimal mark, grouped thousands, currencies, and minus signs of all kinds.

use crate::text::tidy;

const MISSING: [&str; 13] = ["", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "nil", "?", "-", "."];
const CURRENCIES: [char; 5] = ['$', '€', '£', '¥', '₹'];

pub fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|marker| cell.eq_ignore_ascii_case(marker))
}

/// For 1 and 0, true and false, and yes and no.
pub fn yes_or_no(cell: &str) -> Option<bool> {
    match parse(cell, '.').or_else(|| parse(cell, ',')) {
        Some(value) => (value == 0.0 || value == 1.0).then_some(value == 1.0),
        None => word_for_yes_or_no(cell),
    }
}

pub fn word_for_yes_or_no(cell: &str) -> Option<bool> {
    let is_one_of = |words: [&str; 4]| words.iter().any(|word| cell.eq_ignore_ascii_case(word));
    let is_yes = is_one_of(["yes", "y", "true", "t"]);
    (is_yes || is_one_of(["no", "n", "false", "f"])).then_some(is_yes)
}

/// The numbers in a cell such as "1 2 3" or "[1, 2, 3]".
pub fn items(cell: &str) -> impl Iterator<Item = &str> {
    cell.split([' ', ',', '[', ']', '\n', '\r']).filter(|item| !item.is_empty())
}

/// A short run of digits, which is nearly every cell of a pixel table.
pub fn digits(cell: &str) -> Option<f64> {
    let add = |total: u32, byte: u8| byte.is_ascii_digit().then(|| total * 10 + u32::from(byte - b'0'));
    (1..=9).contains(&cell.len()).then(|| cell.bytes().try_fold(0, add)).flatten().map(f64::from)
}

pub fn is_number(cell: &str) -> bool {
    parse(cell, '.').or_else(|| parse(cell, ',')).is_some()
}

/// `None` unless the whole cell is a finite number with `decimal` as its decimal mark.
pub fn parse(cell: &str, decimal: char) -> Option<f64> {
    if let Some(value) = digits(cell) {
        return Some(value);
    }
    if cell.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'.' | b'-' | b'+' | b'e' | b'E'))
        && decimal == '.'
        && let Ok(value) = cell.parse::<f64>()
    {
        return value.is_finite().then_some(value);
    }
    // Tidying is slow, and most cells that get here are words.
    if cell.bytes().any(|byte| byte.is_ascii_alphabetic() && !byte.eq_ignore_ascii_case(&b'e')) {
        return None;
    }
    let cell = tidy(cell).replace(['−', '–'], "-").replace(CURRENCIES, "");
    // Spreadsheets write '12 and ="12" to keep a cell as text.
    let cell = cell.trim_start_matches(['\'', '=']).trim_matches('"').trim();
    let (cell, unit) = cell.strip_suffix('%').map_or((cell, 1.0), |rest| (rest, 100.0));
    let negative = (cell.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')))
        .or_else(|| cell.strip_prefix('-'))
        .or_else(|| cell.strip_suffix('-'));
    let size = magnitude(negative.or_else(|| cell.strip_prefix('+')).unwrap_or(cell).trim(), decimal)? / unit;
    Some(if negative.is_some() { -size } else { size })
}

fn magnitude(text: &str, decimal: char) -> Option<f64> {
    let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = mantissa.split_once(decimal).unwrap_or((mantissa, "0"));
    let groups: Vec<&str> = whole.split(['.', ',', ' ', '\'', '’']).collect();
    let grouped = match groups[..] {
        [first, .., _] => {
            (1..=3).contains(&first.len()) && !first.starts_with('0') && groups[1..].iter().all(|it| it.len() == 3)
        }
        _ => !mantissa.is_empty(),
    };
    let all_digits = groups.iter().chain([&fraction]).all(|group| group.bytes().all(|byte| byte.is_ascii_digit()));
    let value: f64 = (grouped && all_digits && !fraction.is_empty())
        .then(|| format!("{}.{fraction}e{exponent}", groups.concat()).parse().ok())??;
    value.is_finite().then_some(value)
}
