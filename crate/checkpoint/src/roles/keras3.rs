//! Keras 3 files, where a variable is `<class and counter>/vars/<number>` and a slot has only its position.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;
use weightroom_core::keras::{snake_case, with_counter};

use super::positions::{self, Chain, Layout};
use super::{is_adam_like, optimizer_in};
use crate::containers::hdf5::Contents;
use crate::containers::json;
use crate::index::{Role, Variable};
use crate::text;

const ADAM: [Layout; 2] = [
    Layout { optimizer: "Adam", blocks: &[&["m", "v"]] },
    Layout { optimizer: "Adam", blocks: &[&["m", "v"], &["vhat"]] },
];
const SGD: [Layout; 1] = [Layout { optimizer: "", blocks: &[&["momentum"]] }];
const RMSPROP: [Layout; 3] = [
    Layout { optimizer: "", blocks: &[&["velocity"]] },
    Layout { optimizer: "", blocks: &[&["velocity"], &[""]] },
    Layout { optimizer: "", blocks: &[&["velocity"], &["momentum"], &["mg"]] },
];
const OTHERS: [Layout; 4] = [
    Layout { optimizer: "", blocks: &[&[""]] },
    Layout { optimizer: "", blocks: &[&[""], &[""]] },
    Layout { optimizer: "", blocks: &[&[""], &["m", "v"]] },
    Layout { optimizer: "", blocks: &[&[""], &[""], &[""]] },
];
/// The inner layers of attention and of bidirectional layers, in the order that they are built.
const BUILT_IN_ORDER: [&str; 6] =
    ["query_dense", "key_dense", "value_dense", "output_dense", "forward_layer", "backward_layer"];

struct Layer {
    path: String,
    members: Vec<usize>,
    /// Its place in the model's configuration, and whether it is trained.
    configured: Option<(usize, bool)>,
}

/// Returns the model's variables in the best order known.
pub fn assign(variables: &mut [Variable], contents: &Contents, config: &Value) -> Vec<usize> {
    let mut grouped: BTreeMap<String, BTreeMap<u32, usize>> = BTreeMap::new();
    for (at, variable) in variables.iter().enumerate() {
        let Some((group, number)) = variable.name.rsplit_once('/') else { continue };
        if let (Some(path), Ok(number)) =
            (group.strip_suffix("/vars").or((group == "vars").then_some("")), number.parse())
        {
            grouped.entry(path.into()).or_default().insert(number, at);
        }
    }
    let mut configured = HashMap::new();
    read_config(config, "", true, &mut configured);
    let (mut layers, mut optimizers) = (Vec::new(), Vec::new());
    for (path, members) in grouped {
        let (members, normal) = (members.into_values().collect(), normalised(&path));
        let mut enclosing =
            std::iter::successors(Some(normal.as_str()), |path| path.rsplit_once('/').map(|split| split.0));
        let configured = enclosing.find_map(|path| configured.get(path).copied());
        let list = if path.ends_with("optimizer") { &mut optimizers } else { &mut layers };
        list.push(Layer { path, members, configured });
    }
    let rank = |layer: &Layer| layer.configured.map_or(usize::MAX, |(rank, _)| rank);
    text::sort(&mut layers, |a, b| {
        rank(a).cmp(&rank(b)).then_with(|| text::natural(&ordered(&a.path), &ordered(&b.path)))
    });
    describe(variables, &layers, contents);

    let chains = chains(variables, &layers);
    for Layer { path, members, .. } in optimizers {
        let is_scalar = |at: &&usize| variables[**at].shape.is_empty();
        // A later scalar, such as Nadam's product, is the optimizer's own unless it could be a scalar weight's slot.
        let (settings, slots): (Vec<usize>, Vec<usize>) = if chains.iter().flatten().flatten().any(|at| is_scalar(&at))
        {
            let (settings, slots) = members.split_at(members.iter().take(2).take_while(is_scalar).count());
            (settings.into(), slots.into())
        } else {
            members.iter().partition(is_scalar)
        };
        for (number, &at) in settings.iter().enumerate() {
            variables[at].meaning.role = Role::Optimizer;
            let name = ["iterations", "learning_rate"].get(number).filter(|_| path == "optimizer");
            variables[at].meaning.label = name.map(|name| format!("{path}/{name}"));
        }
        let class = config["compile_config"]["optimizer"]["class_name"].as_str();
        let optimizer = optimizer_in(class.or(recorded_name(contents, &path)).unwrap_or_default());
        let usual: Vec<&Layout> = match optimizer {
            "SGD" | "Lion" => SGD.iter().collect(),
            "RMSProp" => RMSPROP.iter().collect(),
            "Adadelta" | "Ftrl" => vec![&Layout { optimizer: "", blocks: &[&["", ""]] }],
            _ if is_adam_like(optimizer) => ADAM.iter().chain(&OTHERS[2..3]).collect(),
            _ => ADAM.iter().chain(&OTHERS).collect(),
        };
        let solve =
            |wanted: &[Option<&[u64]>], variables: &[Variable]| positions::interleaved(wanted, &chains, variables);
        positions::assign(variables, &slots, &usual, optimizer, &solve);
    }
    layers.into_iter().flat_map(|layer| layer.members).collect()
}

fn recorded_name<'a>(contents: &'a Contents, path: &str) -> Option<&'a str> {
    contents.attribute(&format!("{path}/vars"), "name").first().map(String::as_str)
}

/// Keras 2 wrote this format too, with another name for the list of layers, and on Windows with backslashes.
fn normalised(path: &str) -> String {
    path.replace('\\', "/").replace("_layer_checkpoint_dependencies", "layers")
}

/// A path that sorts naturally into the order of building, where that is known.
fn ordered(path: &str) -> String {
    let component = |part: &str| match BUILT_IN_ORDER.iter().position(|known| part.trim_start_matches('_') == *known) {
        Some(rank) => format!("part_{rank}"),
        None => format!("{}_{}", text::split_counter(part).0, text::split_counter(part).1),
    };
    text::joined(normalised(path).split('/').map(component), "/")
}

fn read_config(model: &Value, path: &str, trained: bool, found: &mut HashMap<String, (usize, bool)>) {
    let mut counters: HashMap<String, u64> = HashMap::new();
    for layer in json::items(&model["config"]["layers"]) {
        let class = snake_case(layer["class_name"].as_str().filter(|class| class.len() < 100).unwrap_or_default());
        let counter = counters.entry(class.clone()).or_default();
        let path = format!("{path}layers/{}", with_counter(&class, *counter));
        *counter += 1;
        let trained = trained && layer["config"]["trainable"] != false;
        found.insert(path.clone(), (found.len(), trained));
        read_config(layer, &format!("{path}/"), trained, found);
    }
}

/// Marks buffers, and names each variable as its layer does.
fn describe(variables: &mut [Variable], layers: &[Layer], contents: &Contents) {
    let mut uses: HashMap<&str, usize> = HashMap::new();
    layers
        .iter()
        .filter_map(|layer| recorded_name(contents, &layer.path))
        .for_each(|name| *uses.entry(name).or_default() += 1);
    for Layer { path, members, .. } in layers {
        let (name, normal) = (recorded_name(contents, path), normalised(path));
        let class = text::split_counter(normal.rsplit('/').next().unwrap_or_default()).0;
        let alike = members
            .iter()
            .all(|&at| variables[at].shape.len() == 1 && variables[at].shape == variables[members[0]].shape);
        let normalises =
            class == "batch_normalization" || name.is_some_and(|name| name.starts_with("batch_normalization"));
        let parts: &[&str] = match (class, members.len()) {
            (_, 4) if alike => &["gamma", "beta", "moving_mean", "moving_variance"],
            (_, 3) if normalises => &["gamma_or_beta", "moving_mean", "moving_variance"],
            (_, 2) if normalises => &["moving_mean", "moving_variance"],
            ("normalization", 3) => &["mean", "variance", "count"],
            ("layer_normalization" | "group_normalization", 2) => &["gamma", "beta"],
            ("embedding", 1) => &["embeddings"],
            ("cell", _) => &["kernel", "recurrent_kernel", "bias"],
            _ if class.starts_with("separable_conv") => &["depthwise_kernel", "pointwise_kernel", "bias"],
            (_, 1 | 2)
                if class.contains("conv") || class.contains("dense") || variables[members[0]].shape.len() > 1 =>
            {
                &["kernel", "bias"]
            }
            _ => &[],
        };
        let layer = name.filter(|name| uses[name] == 1 && normal.matches('/').count() <= 1).unwrap_or(&normal);
        for (number, &at) in members.iter().enumerate() {
            let (variable, part) =
                (&mut variables[at], parts.get(number).map_or(number.to_string(), |part| part.to_string()));
            let is_state = part.starts_with("moving_")
                || class == "normalization"
                || normal.split('/').any(|part| part.ends_with("metrics"));
            if is_state || !(variable.dtype.is_float() || part == "kernel") {
                variable.meaning.role = Role::Buffer;
            }
            variable.meaning.label = Some(format!("{layer}/{part}").trim_start_matches('/').into());
        }
    }
}

/// The trained layers, in runs whose inner order is known.
fn chains(variables: &[Variable], layers: &[Layer]) -> Vec<Chain> {
    let mut sharing: HashMap<usize, Vec<String>> = HashMap::new();
    let class_path = |layer: &Layer| {
        let (ordered, mut listed) = (ordered(&layer.path), false);
        let parts = ordered.split('/').map(|part| {
            let counted = std::mem::replace(&mut listed, part == "layers_0") || part.starts_with("part_");
            if counted { text::split_counter(part).0 } else { part }
        });
        text::joined(parts, "/")
    };
    let weights = |layer: &Layer| {
        layer.members.iter().copied().filter(|&at| variables[at].role() == Role::Weight).collect::<Vec<_>>()
    };
    let trained: Vec<&Layer> = layers
        .iter()
        .filter(|layer| layer.configured.is_none_or(|(_, trained)| trained) && !weights(layer).is_empty())
        .collect();
    for layer in &trained {
        layer.configured.into_iter().for_each(|(rank, _)| sharing.entry(rank).or_default().push(class_path(layer)));
    }
    let mut chains: BTreeMap<String, Chain> = BTreeMap::new();
    for layer in trained {
        // The configuration orders its own layers, but not the unknown parts of a custom one.
        let in_config = layer.configured.is_some_and(|(rank, _)| sharing[&rank].first() == sharing[&rank].last());
        chains.entry(if in_config { "/".into() } else { class_path(layer) }).or_default().push(weights(layer));
    }
    chains.into_values().collect()
}
