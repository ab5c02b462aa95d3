//! Turns labels as written into numbered classes.

use std::collections::BTreeMap;

use weightroom_core::Result;

use crate::sets::TRAIN;
use crate::text::{list, quote, tidy, value_key};
use crate::{Parts, invalid};

pub const MAX_CLASSES: usize = 10_000;
/// With more classes than this, most of them must occur more than once.
const FEW_CLASSES: usize = 20;

/// Every spelling of a label that occurs.
#[derive(Default)]
pub struct Labels {
    ids: BTreeMap<String, u32>,
    spellings: Vec<Spelling>,
}

struct Spelling {
    text: String,
    count: usize,
    /// Where it first occurs, for messages.
    place: String,
}

impl Labels {
    pub fn id(&mut self, text: &str, place: &dyn Fn() -> String) -> Result<u32> {
        let id = match self.ids.get(text) {
            Some(&id) => id,
            None if self.ids.len() == MAX_CLASSES => return Err(not_classes(&place(), MAX_CLASSES)),
            None => {
                self.ids.insert(text.into(), self.spellings.len() as u32);
                self.spellings.push(Spelling { text: tidy(text), count: 0, place: place() });
                self.spellings.len() as u32 - 1
            }
        };
        self.spellings[id as usize].count += 1;
        Ok(id)
    }

    /// 1, 1.0 and 1e0 are one class.
    pub fn id_of_number(&mut self, value: f64, place: &dyn Fn() -> String) -> Result<u32> {
        if value.fract() != 0.0 || value.abs() > 1e15 {
            return Err(invalid(format!(
                "{}: the label {} is not a whole number. Weightroom trains classifiers, not regression: choose the \
                 column that holds the classes (label), or group these values into classes.",
                place(),
                value as f32
            )));
        }
        self.id(&(value as i64).to_string(), place)
    }
}

pub fn look_like_classes(distinct: usize, examples: usize) -> bool {
    distinct <= FEW_CLASSES || distinct * 2 <= examples
}

fn not_classes(place: &str, distinct: usize) -> weightroom_core::Error {
    invalid(format!(
        "{place}: the labels have {distinct} or more different values, so they do not look like classes. Weightroom \
         trains classifiers: choose the column that holds the classes (label)."
    ))
}

/// Replaces label ids with class numbers, and returns the classes. Those that are `known` keep their numbers.
pub fn number(parts: &mut Parts, known: &[String]) -> Result<Vec<String>> {
    let spellings = &parts.labels.spellings;
    let keys: Vec<String> = spellings.iter().map(|spelling| value_key(&spelling.text)).collect();
    let mut commonest: BTreeMap<&str, &Spelling> = BTreeMap::new();
    for (key, spelling) in keys.iter().zip(spellings) {
        let best = commonest.entry(key).or_insert(spelling);
        if best.text != spelling.text {
            parts.notes.push(format!("The labels {} and {} are one class.", quote(&best.text), quote(&spelling.text)));
        }
        if spelling.count > best.count {
            *best = spelling;
        }
    }
    let Some(first) = spellings.first() else { return Ok(Vec::new()) };
    if !look_like_classes(commonest.len(), spellings.iter().map(|spelling| spelling.count).sum()) {
        return Err(not_classes(&first.place, commonest.len()));
    }

    let found = in_order(commonest.values().map(|spelling| spelling.text.clone()).collect());
    let same_task = known.iter().any(|class| commonest.contains_key(value_key(class).as_str()));
    let mut classes = if same_task { known.to_vec() } else { Vec::new() };
    let mut numbers: BTreeMap<String, u32> = classes.iter().map(|class| value_key(class)).zip(0..).collect();
    let settled = classes.len();
    for class in found {
        numbers.entry(value_key(&class)).or_insert_with(|| {
            classes.push(class);
            classes.len() as u32 - 1
        });
    }
    if classes.len() < 2 {
        return Err(invalid(format!(
            "{}: every label is {}, and training needs two classes or more. Choose the column that holds the classes \
             (label).",
            first.place,
            quote(&first.text)
        )));
    }
    let class_of: Vec<u32> = keys.iter().map(|key| numbers[key]).collect();
    for set in parts.sets.iter_mut().flatten() {
        set.labels.iter_mut().for_each(|label| *label = class_of[*label as usize]);
    }

    let mut trained = vec![false; classes.len()];
    parts.sets[TRAIN].iter().flat_map(|train| &train.labels).for_each(|&class| trained[class as usize] = true);
    for (spelling, &class) in spellings.iter().zip(&class_of).filter(|(_, class)| !trained[**class as usize]) {
        let fact =
            format!("{}: the label {} does not occur in the training data", spelling.place, quote(&spelling.text));
        // A new word is most often a slip, and a new number a rare class.
        if class as usize >= settled && spelling.text.parse::<i64>().is_err() {
            let others: Vec<_> = classes.iter().zip(&trained).filter(|pair| *pair.1).map(|pair| pair.0).collect();
            return Err(invalid(format!(
                "{fact}, which has {}. Correct it, or train on that class too.",
                list(&others)
            )));
        }
        parts.notes.push(format!("{fact}, so it cannot be learnt."));
    }
    Ok(classes)
}

/// Numbers by value, and words as given. Labels that count from 0 keep their gaps, so that output k is label k.
fn in_order(names: Vec<String>) -> Vec<String> {
    let Ok(numbers) = names.iter().map(|name| name.parse()).collect::<std::result::Result<Vec<i64>, _>>() else {
        return names;
    };
    let numbers: std::collections::BTreeSet<i64> = numbers.into_iter().collect();
    match (numbers.first(), numbers.last()) {
        _ if numbers.len() < names.len() || names.iter().any(|name| name.len() > 1 && name.starts_with(['0', '+'])) => {
            names
        }
        (Some(0), Some(&last)) if last < 2 * numbers.len() as i64 => (0..=last).map(|n| n.to_string()).collect(),
        _ => numbers.iter().map(i64::to_string).collect(),
    }
}
