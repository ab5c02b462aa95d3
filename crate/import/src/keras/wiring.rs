//! A Keras model's layers, to draw. A nested model is one layer.

use std::collections::BTreeMap;

use weightroom_core::Result;
use weightroom_core::keras::MODEL_CONFIG;
use weightroom_core::state::Source;

use super::config::Config;
use super::network::Network;
use super::store::Address;
use super::{dialect, json};
use crate::drawing::{Operation, Wiring};

pub fn read(source: &Source) -> Result<Option<Wiring>> {
    Ok(wiring(source))
}

fn wiring(source: &Source) -> Option<Wiring> {
    let document = json(source, MODEL_CONFIG)?;
    let model = Config::new(document.get(MODEL_CONFIG).unwrap_or(&document));
    let entries = model.layers().filter(|entries| !entries.is_empty())?;
    let network = Network::new(&model, dialect(source, entries))?;
    let layers: Vec<Config> = entries.iter().map(Config::new).collect();
    let variables = variables_by_layer(source, &layers, &Address::default().of_layers(entries));

    let mut positions = BTreeMap::new();
    let mut operations = Vec::new();
    for node in network.running_order(&network.outputs)? {
        let layer = network.nodes[node].layer;
        let is_input = network.nodes[node].arguments.is_none();
        operations.push(Operation {
            name: layers[layer].name.into(),
            operator: layers[layer].class.into(),
            inputs: network.sources(node).iter().filter_map(|link| positions.get(&link.node).copied()).collect(),
            variables: variables[layer].clone(),
            is_input,
        });
        positions.insert(node, operations.len() - 1);
    }
    let outputs = network.outputs.iter().filter_map(|link| positions.get(&link.node).copied()).collect();
    Some(Wiring { operations, outputs })
}

/// A .keras file keeps a variable under its layer's class and count, and other files under the layer's name.
fn variables_by_layer(source: &Source, layers: &[Config], addresses: &[Address]) -> Vec<Vec<usize>> {
    let mut known: BTreeMap<&str, usize> = BTreeMap::new();
    known.extend(layers.iter().map(|layer| layer.name).zip(0..));
    known.extend(addresses.iter().map(|address| address.path.as_str()).zip(0..));
    let mut variables = vec![Vec::new(); layers.len()];
    for (at, variable) in
        source.variables.iter().enumerate().filter(|(_, it)| it.role == "weight" || it.role == "buffer")
    {
        let name = variable.name.as_str();
        let label = variable.label.as_deref().unwrap_or(name);
        let paths = name.match_indices('/').flat_map(|(end, _)| [&name[..=end], &name[..end]]);
        if let Some(&layer) = paths.chain(label.split('/')).find_map(|candidate| known.get(candidate)) {
            variables[layer].push(at);
        }
    }
    variables
}
