//! What was read or assumed, in words. `ImportReport` in web/api/trainer/import-types.ts describes it.

use serde::Serialize;
use weightroom_core::model::{Layer, Model, Padding, Pool};

use crate::inventory::Inventory;
use crate::judge::Judge;
use crate::plan::{Binding, Plan, is_activation};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    Config,
    Guessed,
    Given,
}

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub basis: Basis,
    pub framework: &'static str,
    pub assumptions: Vec<Assumption>,
    pub candidates: Vec<Candidate>,
    pub examples: usize,
    pub tried: usize,
    pub optimizer: String,
    pub variables: Vec<Renamed>,
    pub near_chance: bool,
    pub warnings: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Assumption {
    pub topic: &'static str,
    pub choice: String,
}

#[derive(Clone, Debug, Serialize)]
pub struct Candidate {
    pub model: Model,
    pub description: String,
    pub loss: f64,
    pub accuracy: f64,
}

#[derive(Clone, Debug, Serialize)]
pub struct Renamed {
    pub name: String,
    pub source: String,
}

impl Report {
    pub(crate) fn new(
        basis: Basis,
        inventory: &Inventory,
        plan: &Plan,
        bindings: &[Binding],
        judge: &Judge,
        optimizer: String,
        mut warnings: Vec<String>,
    ) -> Self {
        let standings = judge.standings(plan);
        let in_use = describe(plan);
        let candidate = |(place, (rival, score)): (usize, &(&Plan, crate::judge::Score))| {
            let changes = describe(rival).into_iter().filter(|assumption| !in_use.contains(assumption));
            let changes: Vec<_> = changes.map(|Assumption { topic, choice }| format!("{topic}: {choice}")).collect();
            let description = match changes.is_empty() {
                true => if place == 0 { "In use" } else { "Another pairing of weights and biases" }.into(),
                false => changes.join("; "),
            };
            Candidate { model: rival.model.clone(), description, loss: score.loss, accuracy: score.accuracy }
        };
        let near_chance = judge.is_near_chance(plan);
        if let Some((_, score)) = standings.first().filter(|_| near_chance) {
            let kept = if basis == Basis::Given { "" } else { " The commonest choices were kept, untested." };
            warnings.insert(0, format!(
                "The model is near chance on this data ({:.0}% right): it was made for other data, was hardly trained, or has \
                 something that its weights do not show.{kept}",
                100.0 * score.accuracy
            ));
        }
        let is_open = |assumption: &&Assumption| {
            basis == Basis::Guessed || (basis == Basis::Config && assumption.topic == "Input scaling")
        };
        let mut assumptions: Vec<_> = in_use.iter().filter(is_open).cloned().collect();
        if basis == Basis::Guessed {
            assumptions.push(Assumption { topic: "Dropout", choice: "none; weights do not show it".into() });
        }
        if judge.data.classes.iter().any(|class| class.parse::<usize>().is_err()) {
            assumptions.push(Assumption { topic: "Order of the outputs", choice: judge.data.classes.join(", ") });
        }
        let renamed = |binding: &Binding| {
            Some(Renamed {
                name: binding.name.clone(),
                source: inventory.source.variables[binding.variable?].name.clone(),
            })
        };
        Self {
            basis,
            framework: inventory.framework.title(),
            assumptions,
            candidates: standings.iter().enumerate().map(candidate).collect(),
            examples: standings.first().map_or(0, |(_, score)| score.examples),
            tried: judge.tried(),
            optimizer,
            variables: bindings.iter().filter_map(renamed).collect(),
            near_chance,
            warnings,
        }
    }
}

/// Everything about a plan that weights do not record.
fn describe(plan: &Plan) -> Vec<Assumption> {
    let layers = &plan.model.layers;
    let after = |at: usize| {
        layers[at + 1..].iter().take_while(|layer| !matches!(layer, Layer::Dense { .. } | Layer::Conv2d { .. }))
    };
    let (mut convolutions, mut pools, mut activations, mut norms) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    let kernels: Vec<usize> =
        (0..layers.len()).filter(|&at| matches!(layers[at], Layer::Dense { .. } | Layer::Conv2d { .. })).collect();
    for &at in &kernels {
        if let Layer::Conv2d { stride, padding, .. } = &layers[at] {
            convolutions.push(format!("{}, stride {}", spell_padding(*padding), stride.unwrap_or(1)));
            let own: Vec<_> = after(at).filter_map(spell_pool).collect();
            pools.push(if own.is_empty() { "none".into() } else { own.join(" and ") });
        }
        if Some(&at) != kernels.last() {
            let activation = after(at).position(is_activation);
            let is_late = after(at).take(activation.unwrap_or(0)).any(|layer| spell_pool(layer).is_some());
            let name = activation.map_or("none", |place| spell_activation(&layers[at + 1 + place]));
            activations.push(format!("{name}{}", if is_late { " after pooling" } else { "" }));
        }
        if let Some(place) = after(at).position(|layer| matches!(layer, Layer::Batchnorm { .. })) {
            norms.push(match &layers[at + place] {
                layer if is_activation(layer) => "after the activation".into(),
                Layer::Maxpool2d(_) | Layer::Avgpool2d(_) => "after pooling".into(),
                Layer::Flatten => "after flattening".into(),
                _ => "before the activation".into(),
            });
        }
    }
    let has_dense = layers.iter().any(|layer| matches!(layer, Layer::Dense { .. }));
    let mixes_channels =
        !convolutions.is_empty() || plan.model.input.as_ref().is_some_and(|it| it.len() == 3 && it[0] > 1);
    let flatten = if plan.convention.channels_last { "row, column, channel" } else { "channel, row, column" };
    let topics = [
        ("Input scaling", vec![plan.scaling.into()]),
        ("Layer order", vec![layers.iter().filter_map(Layer::name).collect::<Vec<_>>().join(", ")]),
        ("Activation", activations),
        ("Convolutions", convolutions),
        ("Pooling", pools),
        ("Batch norm", norms),
        ("Flatten order", Vec::from_iter((has_dense && mixes_channels).then(|| flatten.into()))),
        (
            "Dense weights",
            Vec::from_iter(
                has_dense.then(|| if plan.convention.dense_out_last { "[in, out]" } else { "[out, in]" }.into()),
            ),
        ),
    ];
    let assumption = |(topic, choices): (&'static str, Vec<String>)| {
        let all_alike = choices.iter().all(|choice| Some(choice) == choices.first());
        Some(Assumption { topic, choice: if all_alike { choices.first()?.clone() } else { choices.join(", then ") } })
    };
    topics.into_iter().filter_map(assumption).collect()
}

fn spell_padding(padding: Option<Padding>) -> String {
    match padding {
        None | Some(Padding::Each(0)) => "no padding".into(),
        Some(Padding::Same) => "\"same\" padding".into(),
        Some(Padding::Each(each)) => format!("padding {each}"),
    }
}

fn spell_pool(layer: &Layer) -> Option<String> {
    let (kind, Pool { size, stride, padding }) = match layer {
        Layer::Maxpool2d(pool) => ("max", pool),
        Layer::Avgpool2d(pool) => ("average", pool),
        _ => return None,
    };
    let stride = stride.map_or_else(String::new, |stride| format!(", stride {stride}"));
    let padding = padding.map_or_else(String::new, |_| format!(", {}", spell_padding(*padding)));
    Some(format!("{kind} {size}x{size}{stride}{padding}"))
}

fn spell_activation(layer: &Layer) -> &'static str {
    match layer {
        Layer::Relu => "ReLU",
        Layer::Gelu => "GELU",
        other => other.kind(),
    }
}
