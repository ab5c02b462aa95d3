//! Names new variables as the source names its own.

use std::collections::{BTreeMap, BTreeSet};

use weightroom_core::keras::{split_counter, with_counter};
use weightroom_graph::{Kind, Layer, Part, VariableSpec};

use super::placement::Placement;
use crate::names::{Name, TF2_ENDING};
use crate::origin::{Mapped, Origin, Stored};

pub struct Namer<'a> {
    origin: &'a Origin,
    taken_scopes: BTreeSet<String>,
    /// Those of the new layers, by our names.
    new_scopes: BTreeMap<String, String>,
    /// Keras 3 files name a layer by its class, and a variable by its position.
    pub is_positional: bool,
    ending: &'static str,
}

impl<'a> Namer<'a> {
    pub fn new(origin: &'a Origin) -> Self {
        let names = || origin.variables.values().map(|mapped| mapped.stored.name.as_str());
        let unused = origin.others.iter().map(|other| other.stored.name.as_str());
        Self {
            origin,
            taken_scopes: names().chain(unused).map(|name| Name::parse(name).scope).collect(),
            new_scopes: BTreeMap::new(),
            is_positional: names().any(|name| Name::parse(name).position.is_some()),
            ending: [TF2_ENDING, ":0"]
                .into_iter()
                .find(|ending| names().any(|name| name.ends_with(ending)))
                .unwrap_or_default(),
        }
    }

    /// `specs` are all the variables of the layer, and `sibling` is one of them that the source has.
    pub fn variable(
        &mut self,
        layer: &Layer,
        specs: &[VariableSpec],
        spec: &VariableSpec,
        sibling: Option<&Mapped>,
    ) -> Mapped {
        let scope =
            sibling.map_or_else(|| self.scope(layer, &spec.layer), |sibling| Name::parse(&sibling.stored.name).scope);
        let suffix = &spec.name[spec.layer.len() + 1..];
        let name = match keras_leaf(&layer.kind, suffix) {
            _ if self.origin.framework.is_like_pytorch() => format!("{scope}.{suffix}"),
            Some(_) if self.is_positional => {
                format!("{scope}/vars/{}", specs.iter().take_while(|other| *other != spec).count())
            }
            leaf => format!("{scope}/{}{}", leaf.unwrap_or(suffix), self.ending),
        };

        let like = |ending: &str| {
            self.origin.variables.iter().find(|(ours, _)| ours.ends_with(ending)).map(|(_, mapped)| mapped)
        };
        let same_part = like(if spec.part == Part::Bias { ".bias" } else { ".weight" });
        let example = same_part.or(like(".weight")).cloned().unwrap_or_default();
        let is_dense_bias = spec.part == Part::Bias && matches!(layer.kind, Kind::Dense(_)) && same_part.is_some();
        let stored = Stored {
            dtype: if spec.part == Part::NumBatchesTracked { "i64".into() } else { example.stored.dtype.clone() },
            shape: if is_dense_bias { example.stored.shape.clone() } else { Vec::new() },
            role: if spec.part.is_trained() { "weight" } else { "buffer" }.into(),
            name,
            ..Stored::default()
        };
        // A slot can be named only where its name is made from its weight's, and needs no place in an object graph.
        let slot = |(ours, slot): (&String, &Stored)| {
            let ending = slot.name.strip_prefix(&example.stored.name).filter(|_| spec.part.is_trained())?;
            Some((ours.clone(), Stored { name: format!("{}{ending}", stored.name), ..slot.clone() }))
        };
        Mapped { slots: example.slots.iter().filter_map(slot).collect(), stored, ..Mapped::default() }
    }

    fn scope(&mut self, layer: &Layer, name: &str) -> String {
        if let Some(scope) = self.new_scopes.get(name) {
            return scope.clone();
        }
        let stem = if self.is_positional { keras_class(&layer.kind) } else { name.into() };
        // Under "weights/" go only weights.
        let prefix = if self.origin.prefix == "weights/" { "" } else { &self.origin.prefix };
        let mut scopes = (0..).map(|counter| with_counter(&format!("{prefix}{stem}"), counter));
        let scope = scopes.find(|scope| self.taken_scopes.insert(scope.clone())).unwrap_or_default();
        self.new_scopes.insert(name.into(), scope.clone());
        scope
    }
}

/// As Keras 3 spells it in a path.
fn keras_class(kind: &Kind) -> String {
    let class = match kind {
        Kind::Batchnorm(_) => "batch_normalization",
        Kind::Layernorm(_) => "layer_normalization",
        Kind::Rmsnorm(_) => "rms_normalization",
        Kind::Groupnorm(_) => "group_normalization",
        Kind::ConvTranspose1d(_) => "conv1d_transpose",
        Kind::ConvTranspose2d(_) => "conv2d_transpose",
        Kind::Depthwise1d(_) => "depthwise_conv1d",
        Kind::Depthwise2d(_) => "depthwise_conv2d",
        Kind::Separable1d(_) => "separable_conv1d",
        Kind::Separable2d(_) => "separable_conv2d",
        Kind::Prelu(_) => "p_re_lu",
        other => return other.type_name(),
    };
    class.into()
}

/// What Keras calls our variable. `None` for those of recurrent and attention layers, which it does not have one for one.
fn keras_leaf(kind: &Kind, suffix: &str) -> Option<&'static str> {
    let is_norm = matches!(kind, Kind::Batchnorm(_) | Kind::Layernorm(_) | Kind::Rmsnorm(_) | Kind::Groupnorm(_));
    Some(match (kind, suffix) {
        (_, "weight") if is_norm => "gamma",
        (_, "bias") if is_norm => "beta",
        (_, "running_mean") => "moving_mean",
        (_, "running_var") => "moving_variance",
        (Kind::Embedding(_), "weight") => "embeddings",
        (Kind::Prelu(_), "weight") => "alpha",
        (Kind::Depthwise1d(_) | Kind::Depthwise2d(_), "weight") | (_, "depthwise.weight") => "depthwise_kernel",
        (_, "pointwise.weight") => "pointwise_kernel",
        (_, "weight") => "kernel",
        (_, "bias" | "pointwise.bias") => "bias",
        _ => return None,
    })
}

/// `layers/lstm_1` for `layers/lstm_1/cell/vars/0`.
fn listed_layer(name: &str) -> Option<&str> {
    let start = name.rfind("layers/")? + "layers/".len();
    Some(&name[..start + name[start..].find('/')?])
}

/// Keras 3 finds a layer of a list by its class and its count, as in `layers/dense_2`, so an edit moves the later ones.
pub fn count_in_order(placements: &mut [Placement], origin: &Origin) {
    let old: BTreeSet<&str> =
        origin.variables.values().filter_map(|mapped| listed_layer(&mapped.stored.name)).collect();
    let unused =
        origin.others.iter().filter_map(|other| listed_layer(&other.stored.name)).filter(|layer| !old.contains(layer));
    let fixed_classes: BTreeSet<&str> = unused.map(|layer| split_counter(layer).0).collect();
    let mut classes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for layer in placements.iter().filter_map(|placement| listed_layer(&placement.stored.name)) {
        let members = classes.entry(split_counter(layer).0).or_default();
        if !members.contains(&layer) {
            members.push(layer);
        }
    }

    let mut moves: BTreeMap<String, String> = BTreeMap::new();
    for (class, members) in classes.into_iter().filter(|(class, _)| !fixed_classes.contains(class)) {
        // Where a model branches, Keras's order need not be ours, and the old layers keep theirs.
        let mut old_members: Vec<&str> = members.iter().copied().filter(|layer| old.contains(layer)).collect();
        old_members.sort_by_key(|layer| std::cmp::Reverse(split_counter(layer).1));
        for (counter, member) in (0..).zip(members) {
            let layer = if old.contains(member) { old_members.pop().unwrap_or(member) } else { member };
            moves.insert(layer.into(), with_counter(class, counter));
        }
    }
    for name in placements.iter_mut().map(|placement| &mut placement.stored.name) {
        if let Some((layer, moved)) = listed_layer(name).and_then(|layer| moves.get_key_value(layer)) {
            name.replace_range(..layer.len(), moved);
        }
    }
}
