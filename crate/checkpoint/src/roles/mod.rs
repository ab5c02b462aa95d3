//! Decides what each variable is for, and which weight a slot belongs to. docs/formats.md gives the rules.

mod keras2;
mod keras3;
mod named_slots;
mod names;
mod positions;
mod pytorch;
mod tf2;

use serde_json::Value;

pub use self::pytorch::{Parameter, TorchEvidence, of_pytorch};
use crate::containers::hdf5::Contents;
use crate::index::{Role, Slot, SlotKind, Variable};
use crate::text;

const UNSETTLED: &str = "The file does not settle which weight this belongs to, so no owner is given.";

const OPTIMIZERS: [&str; 15] = [
    "AdamW",
    "Adamax",
    "Nadam",
    "Adam",
    "LAMB",
    "Lion",
    "RMSProp",
    "Adagrad",
    "Adadelta",
    "Adafactor",
    "Ftrl",
    "SGD",
    "Momentum",
    "ProximalAdagrad",
    "LARSOptimizer",
];

/// All that names, shapes and TF2 object paths can tell. With `tensorflow`, a slot's suffix may be any word.
pub fn from_names(variables: &mut [Variable], tensorflow: bool) {
    tf2::assign(variables);
    keras3::assign(variables, &Contents::default(), &Value::Null);
    pytorch::from_names(variables);
    named_slots::assign(variables);
    names::assign(variables, tensorflow);
}

pub fn of_keras(variables: &mut Vec<Variable>, contents: &Contents, config: &Value) {
    let order = keras3::assign(variables, contents, config);
    names::assign(variables, false);
    let order = keras2::assign(variables, contents).unwrap_or(order);
    let mut ranks = vec![usize::MAX; variables.len()];
    order.into_iter().enumerate().for_each(|(rank, position)| ranks[position] = rank);
    let mut ranked: Vec<_> = ranks.into_iter().zip(variables.drain(..)).collect();
    text::sort(&mut ranked, |a, b| a.0.cmp(&b.0));
    variables.extend(ranked.into_iter().map(|(_, variable)| variable));
}

/// For a file that marks which variables are the optimizer's.
pub fn claim_for_optimizer(variables: &mut [Variable], marked: &[bool]) {
    let mut owners = names::Owners::new(variables);
    owners.retain(|position| !marked[position]);
    for position in (0..variables.len()).filter(|&position| marked[position]) {
        let name = variables[position].name.clone();
        let (stem, word) = name.rsplit_once('/').unwrap_or(("", &name));
        match owners.ending(stem, &variables[position].shape, variables) {
            _ if variables[position].role() == Role::Slot => {}
            Some(owner) => drop(make_slot(&mut variables[position], Some(owner), word, "")),
            None => make_optimizer_state(&mut variables[position]),
        }
    }
}

/// For something that is the optimizer's, and no more is known.
fn make_optimizer_state(variable: &mut Variable) {
    if variable.shape.is_empty() {
        variable.meaning.role = Role::Optimizer;
    } else {
        make_slot(variable, None, "", "");
    }
}

/// The optimizer that one of the words in a name mentions.
pub fn optimizer_in(name: &str) -> &'static str {
    // Keras 3 makes this of RMSprop.
    let name = name.replace("rm_sprop", "rmsprop");
    let mut words = name.split(['/', '_', '.']);
    words.find_map(|word| OPTIMIZERS.into_iter().find(|known| known.eq_ignore_ascii_case(word))).unwrap_or_default()
}

fn is_adam_like(optimizer: &str) -> bool {
    matches!(optimizer, "Adam" | "AdamW" | "Adamax" | "Nadam" | "LAMB")
}

pub fn make_slot<'a>(variable: &'a mut Variable, owner: Option<String>, name: &str, optimizer: &str) -> &'a mut Slot {
    let (word, counter) = text::split_counter(name);
    let optimizer = match (optimizer, word) {
        (
            "",
            "m" | "v" | "exp_avg" | "exp_avg_sq" | "max_exp_avg_sq" | "adam_m" | "adam_v" | "AdamWeightDecayOptimizer",
        ) => "Adam",
        ("", "momentum_buffer" | "momentum") => "Momentum",
        ("", _) => optimizer_in(word),
        _ => optimizer,
    };
    let kind = match word {
        "step" => SlotKind::Step,
        "m" | "exp_avg" | "adam_m" | "momentum" | "momentums" if is_adam_like(optimizer) => SlotKind::FirstMoment,
        "m" | "momentum" | "momentums" | "momentum_buffer" | "Momentum" => SlotKind::Momentum,
        "v" | "exp_avg_sq" | "adam_v" | "velocity" | "velocities" | "square_avg" | "rms" => SlotKind::SecondMoment,
        "RMSProp" if counter == 0 => SlotKind::SecondMoment,
        // TF1 numbers an optimizer's slots in the order that it makes them.
        _ if is_adam_like(optimizer) && word.starts_with(char::is_uppercase) && word != names::AVERAGE => {
            if counter % 2 == 0 { SlotKind::FirstMoment } else { SlotKind::SecondMoment }
        }
        _ => SlotKind::Other,
    };
    let meaning = &mut variable.meaning;
    meaning.note = owner.is_none().then(|| UNSETTLED.into());
    (meaning.role, meaning.owner) = (Role::Slot, owner);
    meaning.slot.insert(Slot { kind, name: name.into(), optimizer: optimizer.into(), holders: Vec::new() })
}

/// Like [`make_slot`], with the owner given by its position.
fn link(variables: &mut [Variable], slot: usize, owner: Option<usize>, name: &str, optimizer: &str) {
    let owner = owner.map(|owner| variables[owner].name.clone());
    make_slot(&mut variables[slot], owner, name, optimizer);
}
