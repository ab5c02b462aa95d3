//! Finds which arrays are inputs, and the labels that go with each.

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
    pub labels: Member,
}

/// Each pair with its title and the set that its name speaks of.
pub fn find(
    files: Vec<File>,
    label: Option<&str>,
    notes: &mut Vec<String>,
) -> Result<Vec<(String, Option<usize>, Pair)>> {
    let is_loose = |file: &File| matches!(&file.content, Content::Arrays(arrays) if arrays.len() == 1);
    let one_loose_pair = files.iter().filter(|file| is_loose(file)).count() == 2;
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
        if let Some(pair) = take_pair(&mut members, label) {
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

fn take_pair(members: &mut Vec<Member>, label: Option<&str>) -> Option<Pair> {
    let says = |member: &Member, wanted: &[&str]| words(&member.name).iter().any(|word| wanted.contains(&&**word));
    let inputs = (0..members.len()).filter(|&at| members.len() > 1 && !members[at].array.shape.is_empty()).max_by_key(
        |&at| {
            let (member, shape) = (&members[at], &members[at].array.shape);
            (
                shape.len() > 1,
                !says(member, &LABEL_WORDS),
                says(member, &INPUT_WORDS),
                !is_one_hot(&member.array),
                count(shape),
            )
        },
    )?;
    let examples = members[inputs].array.shape[0];
    let labels = (0..members.len()).filter(|&at| at != inputs).max_by_key(|&at| {
        let member = &members[at];
        let chosen = label.is_some_and(|label| name_key(label) == name_key(&member.name));
        let fits = member.array.shape.contains(&examples);
        (chosen, fits, says(member, &LABEL_WORDS), usize::MAX - count(&member.array.shape))
    })?;
    let labels_member = members.remove(labels);
    Some(Pair { inputs: members.remove(inputs - usize::from(labels < inputs)), labels: labels_member })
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
         missing file, or name arrays as in x_train and y_train.",
        described.join(", ")
    ))
}
