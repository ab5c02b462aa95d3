//! Keras 2's HDF5 files, whose attributes list layers and weights in order.

use std::collections::HashMap;

use super::positions::{self, Layout};
use super::{link, optimizer_in};
use crate::containers::hdf5::Contents;
use crate::formats::keras::{MODEL, OPTIMIZER, TOP_LEVEL};
use crate::index::{Role, Variable};
use crate::text;

const LAYOUTS: [Layout; 3] = [
    Layout { optimizer: "Adam", blocks: &[&["m"], &["v"]] },
    Layout { optimizer: "Adam", blocks: &[&["m"], &["v"], &["vhat"]] },
    Layout { optimizer: "", blocks: &[&[""]] },
];

/// A list too long for one attribute is split into `name0`, `name1` and so on.
fn listed<'a>(contents: &'a Contents, group: &str, name: &str) -> Vec<&'a String> {
    let pieces =
        (0..).map(|piece| contents.attribute(group, &format!("{name}{piece}"))).take_while(|piece| !piece.is_empty());
    contents.attribute(group, name).iter().chain(pieces.flatten()).collect()
}

fn without_output(name: &str) -> &str {
    name.strip_suffix(":0").unwrap_or(name)
}

/// Returns the variables in the file's own order, or nothing if this is another kind of file.
pub fn assign(variables: &mut [Variable], contents: &Contents) -> Option<Vec<usize>> {
    let root = [MODEL, ""].into_iter().find(|root| !listed(contents, root, "layer_names").is_empty())?;
    let mut unseen: HashMap<String, usize> = variables.iter().map(|variable| variable.name.clone()).zip(0..).collect();
    let mut members = |group: &str| -> Vec<(usize, &str)> {
        let names = listed(contents, group, "weight_names").into_iter();
        names.filter_map(|name| Some((unseen.remove(&format!("{group}/{name}"))?, without_output(name)))).collect()
    };
    let layers = listed(contents, root, "layer_names").into_iter().map(String::as_str).chain([TOP_LEVEL]);
    let mut seen = std::collections::HashSet::new();
    let layers = layers.filter(|layer| seen.insert(*layer));
    let weights: Vec<_> = layers.flat_map(|layer| members(format!("{root}/{layer}").trim_start_matches('/'))).collect();
    let state = members(OPTIMIZER);

    let mut by_name: HashMap<&str, Option<usize>> = HashMap::new();
    for &(at, name) in &weights {
        by_name.entry(name).and_modify(|only| *only = None).or_insert(Some(at));
    }
    for &(at, name) in weights.iter().filter(|(_, name)| by_name[name].is_some()) {
        variables[at].meaning.label = Some(name.into());
    }
    let training = contents.attribute("", "training_config").concat();
    let class = training.split("\"class_name\"").skip(1).filter_map(|rest| rest.split('"').nth(1));
    let optimizer = class.map(optimizer_in).find(|name| !name.is_empty()).unwrap_or_default();
    let flattened: HashMap<String, usize> =
        by_name.iter().filter_map(|(name, at)| Some((name.replace('/', "_"), (*at)?))).collect();
    let mut unnamed = Vec::new();
    for &(at, name) in &state {
        let owner = named_owner(name, &by_name).or_else(|| flattened_owner(name, &flattened));
        match owner.filter(|&(owner, _)| variables[owner].shape == variables[at].shape) {
            Some((owner, word)) => link(
                variables,
                at,
                Some(owner),
                word,
                if optimizer.is_empty() { optimizer_in(name) } else { optimizer },
            ),
            None if variables[at].shape.is_empty() => variables[at].meaning.role = Role::Optimizer,
            None => unnamed.push(at),
        }
    }

    // Early releases sorted the trainable weights by name, and later ones keep the model's order.
    let mut trainable: Vec<_> = weights.iter().filter(|&&(at, _)| variables[at].role() == Role::Weight).collect();
    let in_model_order: Vec<usize> = trainable.iter().map(|weight| weight.0).collect();
    text::sort(&mut trainable, |a, b| a.1.cmp(b.1));
    let by_name: Vec<usize> = trainable.iter().map(|weight| weight.0).collect();
    let version = contents.attribute("", "keras_version").concat();
    let may_be_sorted = !version.starts_with("2.") || version.starts_with("2.0.");
    let solve = |wanted: &[Option<&[u64]>], variables: &[Variable]| {
        let orders = [Some(&in_model_order), may_be_sorted.then_some(&by_name)].into_iter().flatten();
        positions::agreed(&orders.filter_map(|order| positions::in_order(wanted, order, variables)).collect::<Vec<_>>())
    };
    let layouts: Vec<&Layout> = match optimizer {
        "Adam" | "Nadam" | "Adamax" => LAYOUTS[..2].iter().collect(),
        "SGD" => vec![&Layout { optimizer: "", blocks: &[&["momentum"]] }],
        _ => LAYOUTS.iter().collect(),
    };
    positions::assign(variables, &unnamed, &layouts, optimizer, &solve);
    Some(weights.iter().chain(&state).map(|&(at, _)| at).collect())
}

/// `Adam/m/<weight>` or `Adam/<weight>/m`: the weight and the slot's word.
fn named_owner<'a>(name: &'a str, weights: &HashMap<&str, Option<usize>>) -> Option<(usize, &'a str)> {
    let starts = [0].into_iter().chain(name.match_indices('/').map(|(at, _)| at + 1)).take(8);
    starts.into_iter().find_map(|start| {
        let (before, rest) = name.split_at(start);
        let word_first = || Some(((*weights.get(rest)?)?, before.rsplit('/').nth(1)?));
        let word_last = || rest.rsplit_once('/').and_then(|(weight, word)| Some(((*weights.get(weight)?)?, word)));
        word_first().or_else(word_last)
    })
}

/// `adam/dense_kernel_momentum`, as Keras 3 writes this format.
fn flattened_owner<'a>(name: &'a str, weights: &HashMap<String, usize>) -> Option<(usize, &'a str)> {
    let leaf = name.rsplit('/').next()?;
    leaf.rmatch_indices('_').take(3).find_map(|(at, _)| Some((*weights.get(&leaf[..at])?, &leaf[at + 1..])))
}
