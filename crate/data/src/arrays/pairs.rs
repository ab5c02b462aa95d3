//! Finds which arrays are inputs, and the labels that go with each.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::shapes::{count, spell};
use weightroom_values::DType;

use crate::text::{list, name_key, words};
use crate::{Content, File, NamedArray, invalid, sets};

const LABEL_WORDS: [&str; 9] = ["y", "ys", "label", "labels", "target", "targets", "classes", "ytrain", "ytest"];
const INPUT_WORDS: [&str; 8] = ["x", "xs", "image", "images", "data", "features", "input", "inputs"];

/// An array, with the name that messages give it.
pub struct Member {
    pub title: String,
    /// The array's name in a .npz, else the file's.
    name: String,
    pub array: NamedArray,
}

pub struct Pair {
    pub inputs: Member,
    /// Absent only where the inputs can be their own targets.
    pub labels: Option<Member>,
}

/// Each pair with its title and the set that its name speaks of.
pub fn find(
    files: Vec<File>,
    label: Option<&str>,
    needs_labels: bool,
    notes: &mut Vec<String>,
) -> Result<Vec<(String, Option<usize>, Pair)>> {
    let is_loose = |file: &File| matches!(&file.content, Content::Arrays(arrays) if arrays.len() == 1);
    let one_loose_pair = files.iter().filter(|file| is_loose(file)).count() == 2 && needs_labels;
    // Arrays pair up within their archive, and lone arrays with each other.
    let mut groups: BTreeMap<(Option<usize>, Option<usize>), Vec<Member>> = BTreeMap::new();
    for (index, file) in files.into_iter().enumerate() {
        let loose = is_loose(&file);
        let Content::Arrays(arrays) = file.content else { continue };
        if arrays.is_empty() {
            return Err(invalid(format!("{} holds no arrays.", file.name)));
        }
        for array in arrays {
            let (title, name) = match loose {
                true => (file.name.clone(), file.name.clone()),
                false => (format!("{} in {}", array.name, file.name), array.name.clone()),
            };
            let set = sets::named_in(&name).filter(|_| !(loose && one_loose_pair));
            let set = set.or_else(|| sets::named_in(&file.name).filter(|_| !loose));
            groups.entry(((!loose).then_some(index), set)).or_default().push(Member { title, name, array });
        }
    }

    let (mut pairs, mut unused) = (Vec::new(), Vec::new());
    for ((archive, set), mut members) in groups {
        if let Some(pair) = take_pair(&mut members, label, needs_labels) {
            pairs.push((pair.inputs.title.clone(), set.or_else(|| sets::named_in(&pair.inputs.name)), pair));
        }
        if archive.is_none() && !members.is_empty() {
            return Err(unpaired(&members));
        }
        unused.append(&mut members);
    }
    let is_training = |member: &Member| sets::named_in(&member.name) == Some(sets::TRAIN);
    let lost_training = unused.iter().any(is_training) && pairs.iter().all(|pair| pair.1 != Some(sets::TRAIN));
    if !unused.is_empty() && (pairs.is_empty() || lost_training) {
        return Err(unpaired(&unused));
    }
    if !unused.is_empty() {
        notes.push(format!("Not used: {}.", list(&unused.iter().map(|member| &member.name).collect::<Vec<_>>())));
    }
    Ok(pairs)
}

/// The inputs among the arrays of a file of new examples.
pub fn find_inputs(file: &str, arrays: Vec<NamedArray>, notes: &mut Vec<String>) -> Result<Member> {
    let is_alone = arrays.len() == 1;
    let member = |array: NamedArray| {
        let title = if is_alone { file.into() } else { format!("{} in {file}", array.name) };
        Member { title, name: array.name.clone(), array }
    };
    let mut members: Vec<Member> = arrays.into_iter().map(member).collect();
    let inputs = likeliest_inputs(&members).ok_or_else(|| invalid(format!("{file} holds no array of examples.")))?;
    let inputs = members.remove(inputs);
    if !is_alone {
        notes.push(format!("The examples are {}.", inputs.title));
    }
    Ok(inputs)
}

fn says(member: &Member, wanted: &[&str]) -> bool {
    words(&member.name).iter().any(|word| wanted.contains(&word.as_str()))
}

fn likeliest_inputs(members: &[Member]) -> Option<usize> {
    let likelihood = |&index: &usize| {
        let member = &members[index];
        let shape = &member.array.shape;
        let is_named_x = says(member, &["x"]) && !says(member, &LABEL_WORDS);
        // Of two alike, as in `savez(file, x, y)`, the first.
        let place = Reverse(index);
        let by_name = (!says(member, &LABEL_WORDS), says(member, &INPUT_WORDS));
        (shape.len() > 1 || is_named_x, by_name, !is_one_hot(&member.array), count(shape), place)
    };
    (0..members.len()).filter(|&index| !members[index].array.shape.is_empty()).max_by_key(likelihood)
}

fn take_pair(members: &mut Vec<Member>, label: Option<&str>, needs_labels: bool) -> Option<Pair> {
    if needs_labels && members.len() < 2 {
        return None;
    }
    let inputs = members.remove(likeliest_inputs(members)?);
    let examples = inputs.array.shape[0];
    let likelihood = |&index: &usize| {
        let member = &members[index];
        let is_chosen = label.is_some_and(|label| name_key(label) == name_key(&member.name));
        let fits = member.array.shape.contains(&examples);
        (is_chosen, fits, says(member, &LABEL_WORDS), Reverse(count(&member.array.shape)))
    };
    let labels = (0..members.len()).max_by_key(likelihood).map(|index| members.remove(index));
    Some(Pair { inputs, labels })
}

/// Judged by the first rows.
fn is_one_hot(array: &NamedArray) -> bool {
    let ([_, columns @ (2..)], width @ 1..) = (&array.shape[..], DType::parse(&array.dtype).width()) else {
        return false;
    };
    let is_set = |value: &&[u8]| value.iter().any(|&byte| byte != 0);
    array.bytes.chunks(columns.saturating_mul(width)).take(64).all(|row| row.chunks(width).filter(is_set).count() == 1)
}

fn unpaired(members: &[Member]) -> weightroom_core::Error {
    let described: Vec<_> =
        members.iter().take(6).map(|it| format!("{} ({})", it.title, spell(&it.array.shape))).collect();
    invalid(format!(
        "{} cannot be paired as inputs and labels. Each set needs one array of inputs and one of labels: add the \
         missing file, or name arrays as in x_train and y_train. An autoencoder needs no labels (task).",
        described.join(", ")
    ))
}
