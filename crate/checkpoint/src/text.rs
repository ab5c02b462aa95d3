//! Small pieces of wording, and the order that people expect names in.

use std::cmp::Ordering;
use std::fmt::Display;

pub use weightroom_core::keras::split_counter;

/// "1,234".
pub fn grouped(number: u64) -> String {
    match number {
        0..1000 => number.to_string(),
        _ => format!("{},{:03}", grouped(number / 1000), number % 1000),
    }
}

/// "1 weight", "6 weights".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// "80 B", "1.54 MB".
pub fn size(bytes: u64) -> String {
    let unit = (bytes.max(1).ilog10() / 3).min(4);
    let (amount, name) = (bytes as f64 / 1000u64.pow(unit) as f64, ["B", "kB", "MB", "GB", "TB"][unit as usize]);
    let scale = [100.0, 10.0].into_iter().find(|scale| amount * scale < 1000.0).unwrap_or(1.0);
    format!("{} {name}", (amount * scale).round() / scale)
}

pub fn joined(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(separator)
}

/// "4x5", "scalar".
pub fn shape(shape: &[u64]) -> String {
    if shape.is_empty() { "scalar".into() } else { joined(shape, "x") }
}

/// "a, b, c and 4 more".
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    const SHOWN: usize = 5;
    let shown = joined(names.iter().take(SHOWN).map(AsRef::as_ref), ", ");
    if names.len() > SHOWN { format!("{shown} and {} more", grouped((names.len() - SHOWN) as u64)) } else { shown }
}

/// "[1, 2]", or "[1, 2, ... 90 in all]" if there are more than are shown.
pub fn abridged_list(shown: &[String], count: u64) -> String {
    match count > shown.len() as u64 {
        true => format!("[{}, ... {count} in all]", shown.join(", ")),
        false => format!("[{}]", shown.join(", ")),
    }
}

/// A string literal that Python and JSON both read.
pub fn quoted(text: &str) -> String {
    serde_json::Value::from(text).to_string()
}

pub fn lossy(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes).into_owned()
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}

/// Runs of digits compare as numbers, and case only breaks ties.
pub fn natural(a: &str, b: &str) -> Ordering {
    fn number(text: &[u8]) -> (&[u8], &[u8]) {
        let (digits, rest) = text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count());
        (&digits[digits.iter().take_while(|&&digit| digit == b'0').count()..], rest)
    }
    let (mut left, mut right) = (a.as_bytes(), b.as_bytes());
    while let (Some(x), Some(y)) = (left.first(), right.first()) {
        let order;
        if x.is_ascii_digit() && y.is_ascii_digit() {
            let (x, y);
            ((x, left), (y, right)) = (number(left), number(right));
            order = x.len().cmp(&y.len()).then_with(|| x.cmp(y));
        } else {
            order = x.to_ascii_lowercase().cmp(&y.to_ascii_lowercase());
            (left, right) = (&left[1..], &right[1..]);
        }
        if order.is_ne() {
            return order;
        }
    }
    left.len().cmp(&right.len()).then_with(|| a.cmp(b))
}

/// The positions `0..count`, stably sorted. Every sort goes through here, since each copy of `sort_by` costs 4 kB.
pub fn order_by(count: usize, compare: &dyn Fn(usize, usize) -> Ordering) -> Vec<usize> {
    let mut order: Vec<usize> = (0..count).collect();
    order.sort_by(|&a, &b| compare(a, b));
    order
}

pub fn sort<T>(items: &mut Vec<T>, compare: impl Fn(&T, &T) -> Ordering) {
    let order = order_by(items.len(), &|a, b| compare(&items[a], &items[b]));
    if !order.is_sorted() {
        let mut unsorted: Vec<Option<T>> = items.drain(..).map(Some).collect();
        items.extend(order.into_iter().filter_map(|position| unsorted[position].take()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_in_names_sort_as_numbers() {
        let mut names = vec!["fc10.w", "fc2.w", "Fc3", "fc2", "conv", "fc02"];
        sort(&mut names, |a, b| natural(a, b));
        assert_eq!(names, ["conv", "fc02", "fc2", "fc2.w", "Fc3", "fc10.w"]);
    }

    #[test]
    fn sizes_and_counts_read_well() {
        assert_eq!([size(80), size(1540), size(548_000_000)], ["80 B", "1.54 kB", "548 MB"]);
        assert_eq!(counted(100_005, "weight"), "100,005 weights");
    }
}
