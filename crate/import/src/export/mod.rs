//! Writes a model's variables under the names, types and layouts of the checkpoint that it came from, and reads such
//! a checkpoint again.

mod naming;
mod packed;
mod placement;
mod translate;

use std::borrow::Cow;
use std::collections::BTreeSet;

use base64::prelude::{BASE64_STANDARD, Engine};
use weightroom_core::settings::Settings;
use weightroom_core::shapes::count;
use weightroom_core::state::{State, Variable};
use weightroom_core::{Error, Result};
use weightroom_graph::{Model, Part, VariableSpec, expand};

use crate::optimizer::STEP;
use crate::origin::{Origin, Other, Stored, checksum};
use crate::plan::neutral;
use packed::{Content, Packed};
pub use packed::{encode, stored_type};
use placement::{Placement, Placements};
pub use translate::translate;

/// A safetensors file. Slots and counters are brought up to `step`.
pub fn export(origin: &Origin, model: &Model, state: &State, settings: &Settings, step: u64) -> Result<Vec<u8>> {
    let graph = expand(model)?;
    let is_needless = |spec: &VariableSpec, has_sibling: bool| {
        let Some(variable) = state.get(&spec.name) else { return true };
        let values = &variable.value.values;
        let is_as_described = origin.unstored.get(&spec.name).is_some_and(|&sum| sum == checksum(values));
        is_as_described || (has_sibling && values.iter().all(|&value| value == neutral(spec.part)))
    };
    let Placements { placements, is_intact } = Placements::new(origin, model, &graph, &is_needless);
    let share = origin.schedule.as_ref().filter(|own| **own == settings.schedule).map_or(1.0, |own| own.factor(step));
    let rate = settings.optimizer.learning_rate * share;

    let mut file = Packed::new(origin.packaging.as_ref());
    for placement in &placements {
        let variables: Option<Vec<&Variable>> = placement.parts.iter().map(|(spec, _)| state.get(&spec.name)).collect();
        let Some(variables) = variables else { continue };
        add_variable(&mut file, origin, placement, variables, rate)?;
    }
    let taken: BTreeSet<&str> = placements.iter().map(|placement| placement.stored.name.as_str()).collect();
    // Slots that were not trained on fit only the layers that they came with.
    let is_wanted =
        |other: &&Other| !taken.contains(other.stored.name.as_str()) && (is_intact || other.stored.role != "slot");
    for other in origin.others.iter().filter(is_wanted) {
        file.add(other.stored.clone(), other.owner.as_deref(), content_of(other, step.saturating_sub(origin.step))?);
    }
    file.finish(model)
}

/// With its slots. `variables` are those of the placement's parts.
fn add_variable<'a>(
    file: &mut Packed<'a>,
    origin: &Origin,
    placement: &'a Placement,
    variables: Vec<&'a Variable>,
    rate: f64,
) -> Result<()> {
    let stored = &placement.stored;
    let steps = variables.iter().map(|variable| variable.steps).max().unwrap_or_default() as f64;
    if placement.parts[0].0.part == Part::NumBatchesTracked {
        file.add(stored.clone(), None, Content::Numbers(vec![steps]));
        return Ok(());
    }
    let rest = origin.partly_used.get(&stored.name).map(|text| decoded(text)).transpose()?;
    let rest: Vec<f32> = rest.unwrap_or_default().as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
    let parts: Vec<&[f32]> = variables.iter().map(|variable| &variable.value.values[..]).collect();
    let values = move || placement.join(&parts, &rest, |first, second| second - first);
    file.add(stored.clone(), None, Content::Floats { values: Box::new(values), factor: 1.0 });

    for (name, slot) in &placement.slots {
        if name == STEP {
            file.add(slot.clone(), Some(&stored.name), Content::Numbers(vec![steps]));
            continue;
        }
        let parts: Vec<&[f32]> =
            variables.iter().map(|variable| variable.moments.get(name).map_or(&[][..], Vec::as_slice)).collect();
        let values = Box::new(move || placement.join(&parts, &[], |_, second| second));
        let content = Content::Floats { values, factor: origin.momentum_unit().factor(name, rate) };
        file.add(Stored { shape: stored.shape.clone(), ..slot.clone() }, Some(&stored.name), content);
    }
    Ok(())
}

impl Placement<'_> {
    /// The source's variable, from the values of each part, on top of the `rest` of it. What is absent is zeros. `fold`
    /// makes one logit's value of the two that format version 1 trained.
    fn join<'a>(&self, parts: &[&'a [f32]], rest: &[f32], fold: fn(f32, f32) -> f32) -> Cow<'a, [f32]> {
        let length = count(&self.stored.shape);
        if let ([only], [(_, view)]) = (parts, &self.parts[..])
            && view.only_reshapes()
            && only.len() == length
        {
            return Cow::Borrowed(only);
        }
        let mut joined = if rest.len() == length { rest.to_vec() } else { vec![0.0; length] };
        for (&values, (_, view)) in parts.iter().zip(&self.parts).filter(|(values, _)| !values.is_empty()) {
            let mut values = Cow::Borrowed(values);
            if self.single_logit {
                let (first, second) = values.split_at(values.len() / 2);
                values = first.iter().zip(second).map(|(&first, &second)| fold(first, second)).collect();
            }
            view.write_back(&self.stored.shape, &values, &mut joined);
        }
        Cow::Owned(joined)
    }
}

/// After so many more steps.
fn content_of<'a>(other: &Other, steps: u64) -> Result<Content<'a>> {
    if let Some(bytes) = &other.bytes {
        return Ok(Content::Bytes(decoded(bytes)?));
    }
    let counted = if other.counts_steps { steps as f64 } else { 0.0 };
    let power = other.beta.map_or(1.0, |beta| beta.powf(steps as f64));
    Ok(Content::Numbers(other.values.iter().map(|value| (value + counted) * power).collect()))
}

fn decoded(base64: &str) -> Result<Vec<u8>> {
    BASE64_STANDARD.decode(base64).map_err(|_| damaged())
}

fn damaged() -> Error {
    Error::new("damaged", "This run's record of its source is damaged. Its own checkpoint can still be exported.")
}
