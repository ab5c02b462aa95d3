//! Fills a model that the user wrote or edited.

use std::rc::Rc;

use weightroom_core::Result;
use weightroom_core::model::{Layer, Model};
use weightroom_core::shapes::{count, spell};

use crate::config::Config;
use crate::guess::skeleton::{Skeleton, skeletons};
use crate::inventory::Inventory;
use crate::judge::Judge;
use crate::layout::Convention;
use crate::names::Framework;
use crate::plan::{Kind, Plan, Probe, Unit};
use crate::{unsupported, wrong_data};

/// Layers are matched by name. If no name matches, they are matched in order.
pub fn choose(
    model: &Model,
    config: Option<&Config>,
    inventory: &Inventory,
    judge: &mut Judge,
    warnings: &mut Vec<String>,
) -> Result<Plan> {
    let input = model.input.clone().unwrap_or_else(|| judge.data.shape.clone());
    if count(&input) != count(&judge.data.shape) {
        return Err(wrong_data(&format!("{} inputs", spell(&input)), judge.data));
    }
    let only = |units: &[Unit], convention| vec![Skeleton { units: units.into(), convention, rarity: 0.0 }];
    let skeletons = match config {
        Some(config) => only(&config.units, config.convention),
        None => match skeletons(inventory, &input, judge.data) {
            // The model may say what shapes could not, or take only a part of the checkpoint.
            Err(error) if error.code == "unsupported-model" && inventory.loose.is_empty() => {
                let is_pytorch = inventory.framework == Framework::Pytorch;
                only(&inventory.units, if is_pytorch { Convention::default() } else { Convention::TENSORFLOW })
            }
            found => found?,
        },
    };
    let model = Model { input: Some(input), ..model.clone() };
    let mut plans = Vec::new();
    for Skeleton { units, convention, rarity } in skeletons {
        for (units, by_order) in [(units.clone(), 0.0), (in_order(&units, &model), 1.0)] {
            let flipped = Convention { channels_last: !convention.channels_last, ..convention };
            for (convention, rare) in [(convention, 0.0), (flipped, 3.0)] {
                let (model, units, rarity) = (model.clone(), units.clone(), rarity + rare + by_order);
                let plan = Plan { model, units, convention, scaling: "as given", probe: Probe::None, rarity };
                let bindings = plan.bind(inventory.source)?;
                // Two ways to say the same thing are one candidate.
                if plans.iter().all(|(_, others)| *others != bindings) {
                    plans.push((plan, bindings));
                }
            }
        }
    }
    let most = plans.iter().map(|(_, bindings)| bindings.len()).max().unwrap_or_default();
    plans.retain(|(_, bindings)| bindings.len() == most && most > 0);
    let Some((first, bindings)) = plans.first() else {
        return Err(unsupported(
            "No layer of the given model has the shape of one in the checkpoint. Leave the model out to have it worked out.",
        ));
    };
    let is_used = |variable: usize| bindings.iter().any(|binding| binding.variable == Some(variable));
    for (_, variable) in first.units.iter().flat_map(|unit| &unit.parts).filter(|(_, variable)| !is_used(*variable)) {
        warnings.push(format!("The given model has no place for \"{}\".", inventory.source.variables[*variable].name));
    }
    for name in model.layers.iter().filter_map(Layer::name).filter(|name| bindings.iter().all(|it| it.layer != *name)) {
        warnings.push(format!("The checkpoint has nothing that fits \"{name}\", so that layer starts afresh."));
    }
    judge.pick(plans.into_iter().map(|(plan, _)| plan).collect())
}

/// `units` under the names of the model's layers of the same kinds. Unchanged if the model has any of their names.
fn in_order(units: &Rc<[Unit]>, model: &Model) -> Rc<[Unit]> {
    let named = || model.layers.iter().filter(|layer| layer.name().is_some());
    let is_complete = named().map(Kind::of).eq(units.iter().map(|unit| Some(unit.kind)));
    if !is_complete && named().any(|layer| units.iter().any(|unit| Some(unit.name.as_str()) == layer.name())) {
        return units.clone();
    }
    let mut layers = named();
    let rename = |unit: &Unit| {
        let layer = layers.find(|layer| Kind::of(layer) == Some(unit.kind));
        Unit { name: layer.and_then(Layer::name).unwrap_or_default().into(), ..unit.clone() }
    };
    units.iter().map(rename).collect()
}
