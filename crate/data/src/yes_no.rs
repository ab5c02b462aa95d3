//! Makes yes-or-no targets of labels that are written as classes, or as lists of tags such as "comedy|drama".

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::dataset::Targets;

use crate::classes::{Labels, Order};
use crate::input::Request;
use crate::parts::Parts;
use crate::text::{list, quote, value_key};
use crate::{MAX_BYTES, invalid};

pub const TAG_SEPARATORS: [char; 3] = ['|', ';', ','];

pub fn are_tags(labels: &Labels) -> bool {
    labels.spellings.iter().any(|spelling| spelling.text.is_empty() || spelling.text.contains(TAG_SEPARATORS))
}

fn tags(text: &str) -> impl Iterator<Item = &str> {
    text.split(TAG_SEPARATORS).map(str::trim).filter(|tag| !tag.is_empty())
}

/// An output for each tag.
pub fn from_tags(parts: &mut Parts, labels: &Labels, order: &Order) -> Result<()> {
    let mut found = BTreeMap::new();
    for tag in labels.spellings.iter().flat_map(|spelling| tags(&spelling.text)) {
        found.entry(value_key(tag)).or_insert(tag);
    }
    let is_same_task = order.known.iter().any(|tag| found.contains_key(&value_key(tag)));
    let names = match &order.chosen {
        Some(chosen) => chosen.clone(),
        None if is_same_task => order.known.clone(),
        None => found.into_values().map(String::from).collect(),
    };
    let outputs: BTreeMap<String, usize> = names.iter().map(|name| value_key(name)).zip(0..).collect();
    let mut holding = Vec::new();
    for spelling in &labels.spellings {
        let output = |tag: &str| {
            let fault = || format!("{}: the label {} is not among {}", spelling.place, quote(tag), list(&names));
            let unknown = || invalid(format!("{}. Correct it, or list every label (classes).", fault()));
            outputs.get(&value_key(tag)).copied().ok_or_else(unknown)
        };
        holding.push(tags(&spelling.text).map(output).collect::<Result<Vec<_>>>()?);
    }
    parts.notes.push(format!("Each of {} is a yes-or-no label.", list(&names)));
    spread_out(parts, names, &holding)
}

/// One output for two classes, unless the model has two, and otherwise an output for each.
pub fn from_classes(parts: &mut Parts, request: &Request) -> Result<()> {
    let classes = parts.schema.classes.clone();
    let has_two_outputs = match request.known {
        Some(known) if known.classes == classes && known.task == parts.schema.task => true,
        _ => request.outputs() == Some(2),
    };
    match classes.as_slice() {
        [no, yes] if !has_two_outputs => {
            parts.notes.push(format!("The model's one output says yes for {}, and no for {}.", quote(yes), quote(no)));
            parts.schema.negative = Some(no.clone());
            spread_out(parts, vec![yes.clone()], &[vec![], vec![0]])
        }
        _ => {
            let holding: Vec<_> = (0..classes.len()).map(|class| vec![class]).collect();
            spread_out(parts, classes, &holding)
        }
    }
}

/// Replaces each example's id with a 1 for the outputs that `holding` lists for that id, and a 0 for the others.
fn spread_out(parts: &mut Parts, names: Vec<String>, holding: &[Vec<usize>]) -> Result<()> {
    let width = names.len();
    let examples: usize = parts.sets.iter().flatten().map(|set| set.count).sum();
    if width == 0 || examples.saturating_mul(width) > MAX_BYTES / size_of::<f32>() {
        return Err(invalid(format!(
            "{examples} examples with {width} yes-or-no labels each cannot be trained on. Choose another label (label)."
        )));
    }
    for set in parts.sets.iter_mut().flatten() {
        let mut values = vec![0.0; set.count * width];
        for (row, &id) in values.chunks_mut(width).zip(set.targets.classes()) {
            holding[id as usize].iter().for_each(|&output| row[output] = 1.0);
        }
        set.targets = Targets::Values(values);
    }
    parts.target_shape = vec![width];
    parts.schema.classes = names;
    Ok(())
}
