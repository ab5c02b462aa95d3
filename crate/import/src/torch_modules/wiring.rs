//! The steps of a pickled `nn.Sequential`, to draw. A module of any other class is one step, whatever it holds.

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::state::Source;

use super::modules;
use crate::drawing::{Operation, Wiring};

pub fn read(source: &Source) -> Result<Option<Wiring>> {
    let modules = modules(source);
    if !modules.first().is_some_and(|root| root.is_sequential()) {
        return Ok(None);
    }
    let mut operations = vec![Operation { is_input: true, ..Operation::default() }];
    let mut positions = BTreeMap::new();
    for module in modules.iter().filter(|module| !module.is_sequential()) {
        if step_around(&module.name, &positions).is_none() {
            positions.insert(module.name.as_str(), operations.len());
            operations.push(Operation {
                name: module.name.clone(),
                operator: module.class.rsplit('.').next().unwrap_or_default().into(),
                inputs: vec![operations.len() - 1],
                ..Operation::default()
            });
        }
    }
    for (at, variable) in source.variables.iter().enumerate() {
        if let Some(position) = step_around(&variable.name, &positions) {
            operations[position].variables.push(at);
        }
    }
    Ok(Some(Wiring { outputs: vec![operations.len() - 1], operations }))
}

/// The step that holds the module or the variable of this name.
fn step_around(name: &str, positions: &BTreeMap<&str, usize>) -> Option<usize> {
    name.match_indices('.').find_map(|(end, _)| positions.get(&name[..end]).copied())
}
