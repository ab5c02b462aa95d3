//! Turns labels as written into numbered classes.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::{Error, Result};

use crate::input::Request;
use crate::text::{list, quote, tidy, value_key};
use crate::{Schema, invalid};

pub const MAX_CLASSES: usize = 10_000;
/// A vocabulary can be this large.
pub const MAX_OUTPUTS: usize = 1 << 20;
/// With more classes than this, most of them must occur more than once.
pub const FEW_CLASSES: usize = 20;
/// Beyond this, an f64 no longer holds every whole number.
pub const MAX_EXACT: f64 = 9e15;

/// Every spelling of a label that occurs.
#[derive(Default)]
pub struct Labels {
    ids: BTreeMap<String, u32>,
    pub spellings: Vec<Spelling>,
    /// The order that the data itself gives its classes, as one-hot columns do.
    pub own_order: Vec<String>,
    /// The user or the model asked for classes, however seldom each occurs.
    are_wanted: bool,
}

pub struct Spelling {
    pub text: String,
    count: usize,
    /// Where it first occurs, for messages.
    pub place: String,
}

/// What can settle the order of the classes, strongest first.
pub struct Order {
    pub chosen: Option<Vec<String>>,
    pub known: Vec<String>,
    /// Whole labels below the model's number of outputs are output numbers.
    pub outputs: Option<usize>,
}

pub struct Numbering {
    pub classes: Vec<String>,
    /// For each label id.
    pub class_of: Vec<u32>,
}

impl Order {
    pub fn of(request: &Request) -> Self {
        Self {
            chosen: request.options.classes.clone(),
            known: request.known.map(Schema::all_classes).unwrap_or_default(),
            outputs: request.outputs().filter(|outputs| (2..=MAX_OUTPUTS).contains(outputs)),
        }
    }
}

impl Labels {
    pub fn new(are_wanted: bool) -> Self {
        Self { are_wanted, ..Self::default() }
    }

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
        if value.fract() != 0.0 {
            return Err(invalid(format!(
                "{}: the label {} is not a whole number, so it is no class. Correct it, or predict numbers (task).",
                place(),
                value as f32
            )));
        }
        if value.abs() > MAX_EXACT {
            let fault = "the label is too large to be told from its neighbours";
            return Err(invalid(format!("{}: {fault}. Write it as text, or number the classes from 0.", place())));
        }
        self.id(&(value as i64).to_string(), place)
    }

    /// `trained` has the ids of the training examples.
    pub fn number(&self, trained: &[u32], order: &Order, notes: &mut Vec<String>) -> Result<Numbering> {
        let Some(first) = self.spellings.first() else {
            return Ok(Numbering { classes: Vec::new(), class_of: Vec::new() });
        };
        let found = self.commonest_spellings(notes);
        let (mut classes, mut numbers) = match &order.chosen {
            Some(chosen) => (chosen.iter().map(|class| tidy(class)).collect(), self.chosen_numbers(chosen, &found)?),
            None => {
                let classes = self.settled_classes(order, &found);
                let numbers = numbered(&classes);
                (classes, numbers)
            }
        };
        let settled = classes.len();
        let examples = self.spellings.iter().map(|spelling| spelling.count).sum();
        if settled == 0 && !self.are_wanted && !look_like_classes(found.len(), examples) {
            return Err(not_classes(&first.place, found.len()));
        }
        for class in in_order(found) {
            if !numbers.contains_key(&value_key(&class)) && order.chosen.is_none() {
                numbers.insert(value_key(&class), classes.len() as u32);
                classes.push(class);
            }
        }
        if classes.len() < 2 {
            return Err(invalid(format!(
                "{}: every label is {}, and training needs two classes or more. Choose the column that holds the \
                 classes (label).",
                first.place,
                quote(&first.text)
            )));
        }
        let class_of = self.spellings.iter().map(|spelling| numbers[&value_key(&spelling.text)]).collect();
        let numbering = Numbering { classes, class_of };
        self.check_trained(trained, &numbering, settled, notes)?;
        Ok(numbering)
    }

    /// One for each class, in the order of their keys.
    fn commonest_spellings(&self, notes: &mut Vec<String>) -> Vec<String> {
        let mut commonest: BTreeMap<String, &Spelling> = BTreeMap::new();
        for spelling in &self.spellings {
            let best = commonest.entry(value_key(&spelling.text)).or_insert(spelling);
            if best.text != spelling.text {
                notes.push(format!("The labels {} and {} are one class.", quote(&best.text), quote(&spelling.text)));
            }
            if spelling.count > best.count {
                *best = spelling;
            }
        }
        commonest.into_values().map(|spelling| spelling.text.clone()).collect()
    }

    /// The classes whose numbers do not depend on which labels occur.
    fn settled_classes(&self, order: &Order, found: &[String]) -> Vec<String> {
        let keys: BTreeSet<String> = found.iter().map(|class| value_key(class)).collect();
        if order.known.iter().any(|class| keys.contains(&value_key(class))) {
            return order.known.clone();
        }
        match order.outputs {
            Some(outputs) if are_output_numbers(found, outputs) => numerals(outputs),
            _ => self.own_order.clone(),
        }
    }

    /// The number of each label's key, where the user listed the classes.
    fn chosen_numbers(&self, chosen: &[String], found: &[String]) -> Result<BTreeMap<String, u32>> {
        let numbers = numbered(chosen);
        if numbers.len() < chosen.len() {
            return Err(invalid(format!("{} names a class twice. List each once (classes).", list(chosen))));
        }
        let is_listed = |text: &String| numbers.contains_key(&value_key(text));
        if !found.iter().any(is_listed) && are_output_numbers(found, chosen.len()) {
            // The list gives names to labels that are numbers.
            return Ok(numbered(&numerals(chosen.len())));
        }
        match self.spellings.iter().find(|spelling| !is_listed(&spelling.text)) {
            None => Ok(numbers),
            Some(Spelling { place, text, .. }) => Err(invalid(format!(
                "{place}: the label {} is not among {}. Correct it, or add it to the list (classes).",
                quote(text),
                list(chosen)
            ))),
        }
    }

    /// Reports labels that only the dev or test set has. The first `settled` classes are known to be real.
    fn check_trained(&self, ids: &[u32], numbering: &Numbering, settled: usize, notes: &mut Vec<String>) -> Result<()> {
        let trained: BTreeSet<usize> = ids.iter().map(|&id| numbering.class_of[id as usize] as usize).collect();
        for (spelling, &class) in self.spellings.iter().zip(&numbering.class_of) {
            if trained.contains(&(class as usize)) {
                continue;
            }
            let Spelling { place, text, .. } = spelling;
            let fact = format!("{place}: the label {} does not occur in the training data", quote(text));
            // A new word is most often a slip, and a new number a rare class.
            if class as usize >= settled && text.parse::<i64>().is_err() {
                let others = list(&trained.iter().map(|&class| &numbering.classes[class]).collect::<Vec<_>>());
                return Err(invalid(format!("{fact}, which has {others}. Correct it, or train on that class too.")));
            }
            notes.push(format!("{fact}, so it cannot be learnt."));
        }
        Ok(())
    }
}

pub fn look_like_classes(distinct: usize, examples: usize) -> bool {
    distinct <= FEW_CLASSES || distinct * 2 <= examples
}

/// "0", "1" and so on.
pub fn numerals(count: usize) -> Vec<String> {
    (0..count).map(|number| number.to_string()).collect()
}

fn numbered(classes: &[String]) -> BTreeMap<String, u32> {
    classes.iter().map(|class| value_key(class)).zip(0..).collect()
}

fn are_output_numbers(labels: &[String], outputs: usize) -> bool {
    labels
        .iter()
        .all(|label| label.parse::<usize>().is_ok_and(|number| number < outputs && number.to_string() == *label))
}

fn not_classes(place: &str, distinct: usize) -> Error {
    invalid(format!(
        "{place}: the labels have {distinct} or more different values, so they do not look like classes. Choose the \
         column that holds the classes (label), or predict numbers (task)."
    ))
}

/// Numbers by value, and words as given. Labels that count from 0 keep their gaps, so that output k is label k.
fn in_order(names: Vec<String>) -> Vec<String> {
    let Some(numbers) = names.iter().map(|name| name.parse().ok()).collect::<Option<BTreeSet<i64>>>() else {
        return names;
    };
    let is_padded = |name: &String| name.len() > 1 && name.starts_with(['0', '+']);
    match (numbers.first(), numbers.last()) {
        _ if numbers.len() < names.len() || names.iter().any(is_padded) => names,
        (Some(0), Some(&last)) if last < 2 * numbers.len() as i64 => numerals(last as usize + 1),
        _ => numbers.iter().map(i64::to_string).collect(),
    }
}
