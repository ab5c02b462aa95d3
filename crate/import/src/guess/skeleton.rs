//! The orders and layouts in which the layers' shapes fit together.

use std::rc::Rc;

use weightroom_core::Result;
use weightroom_core::dataset::Dataset;
use weightroom_core::shapes::{count, spell};
use weightroom_graph::Part;

use super::inventory::Inventory;
use super::obstacles;
use super::sequence::Stem;
use super::unit::{Size, Unit, UnitKind};
use crate::described::Obstacle;
use crate::layout::Convention;
use crate::names::words;
use crate::wrong_data;

const MAX_SKELETONS: usize = 32;
/// Many layers of one shape have more orders than can be listed. The likeliest are found first.
const MAX_STEPS: usize = 5_000;
/// Of the ways to swap two neighbouring biases that have no names, this many are tried.
const MAX_SWAPS: usize = 8;

/// Every layer that has variables, in order.
#[derive(Clone, Debug)]
pub struct Skeleton {
    /// What comes before the units. It is empty unless the model reads sequences.
    pub stem: Rc<Stem>,
    pub units: Rc<[Unit]>,
    pub convention: Convention,
    pub rarity: f64,
}

impl Skeleton {
    /// The first layer with a kernel, and how many channels or features it takes.
    pub fn entrance(&self, inventory: &Inventory) -> (&Unit, usize) {
        let first = self.units.iter().find(|unit| unit.kind != UnitKind::Norm).unwrap_or(&self.units[0]);
        (first, first.size(inventory.source, self.convention).inputs)
    }
}

/// Those that take examples of shape `input`, the likeliest first.
pub fn skeletons(inventory: &Inventory, input: &[usize], data: &Dataset) -> Result<Vec<Skeleton>> {
    let mut found = Vec::new();
    for stem in inventory.sequence.stems(input, inventory.framework).into_iter().map(Rc::new) {
        let takes_stem = |kind: UnitKind, size: Size| match (kind, &stem.output[..]) {
            (UnitKind::Conv, output) => output.len() == 3 && size.inputs == output[0],
            (_, &[_, features]) if !stem.layers.is_empty() => size.inputs == features,
            (_, output) => size.inputs == count(output),
        };
        for skeleton in Search::run(inventory, &takes_stem).found {
            found.push(Skeleton { stem: stem.clone(), rarity: skeleton.rarity + stem.rarity, ..skeleton });
        }
    }
    if found.is_empty() {
        let skeleton = likeliest(inventory)?;
        let (first, inputs) = skeleton.entrance(inventory);
        let wanted = match (inventory.sequence.wanted(), first.kind) {
            (Some(wanted), _) => format!("{wanted}, which it brings to {inputs} features"),
            (None, UnitKind::Conv) => format!("{inputs}-channel images"),
            (None, _) => format!("{inputs} features"),
        };
        let mut error = wrong_data(&format!("{wanted} (at \"{}\")", first.name), data);
        if inventory.sequence.wanted().is_some() {
            error.message +=
                &format!(" If it is, the model is no plain chain. {}", inventory.framework.how_to_describe());
        }
        return Err(error);
    }
    found.sort_by(|a, b| a.rarity.total_cmp(&b.rarity));
    found.truncate(MAX_SKELETONS);
    Ok(found)
}

/// The likeliest chain of the units, whatever its input, or why they form none.
pub fn likeliest(inventory: &Inventory) -> Result<Skeleton> {
    let Search { found, obstacle, .. } = Search::run(inventory, &|_, _| true);
    let obstacles = Vec::from_iter(obstacle.map(|(_, obstacle)| obstacle));
    found.into_iter().next().ok_or_else(|| obstacles::refusal(inventory.source, &obstacles))
}

struct Search<'a> {
    inventory: &'a Inventory<'a>,
    found: Vec<Skeleton>,
    /// From the attempt that got furthest: how far that was, and what stopped it.
    obstacle: Option<(usize, Obstacle)>,
    steps: usize,
}

impl<'a> Search<'a> {
    fn run(inventory: &'a Inventory<'a>, can_start: &dyn Fn(UnitKind, Size) -> bool) -> Self {
        let mut search = Self { inventory, found: Vec::new(), obstacle: None, steps: 0 };
        let usual = !inventory.framework.is_like_pytorch();
        let has = |kind| inventory.units.iter().any(|unit| unit.kind == kind);
        // The frameworks' own layers have one layout; only hand-written ones can have either.
        let is_standard =
            !usual || inventory.names.iter().any(|name| name.position.is_some() || name.has_word(&["kernel"]));
        for (flip_conv, flip_dense) in [(false, false), (false, true), (true, true), (true, false)] {
            let is_new = (!flip_conv || has(UnitKind::Conv)) && (!flip_dense || has(UnitKind::Dense));
            if !is_new || (is_standard && (flip_conv || flip_dense) && !search.found.is_empty()) {
                continue;
            }
            let conv_out_last = usual != flip_conv;
            let convention =
                Convention { dense_out_last: usual != flip_dense, conv_out_last, channels_last: conv_out_last };
            for (swaps, kernels) in search.with_biases(convention).into_iter().enumerate() {
                let rarity = f64::from(u8::from(flip_dense != flip_conv)) + if swaps > 0 { 3.0 } else { 0.0 };
                search.steps = 0;
                search.chain(&mut Vec::new(), kernels, convention, rarity, can_start);
            }
        }
        search.found.sort_by(|a, b| a.rarity.total_cmp(&b.rarity));
        search
    }

    fn blame(&mut self, progress: usize, name: &str, fault: String) {
        if self.obstacle.as_ref().is_none_or(|(furthest, ..)| progress > *furthest) {
            self.obstacle = Some((progress, Obstacle { name: name.into(), fault }));
        }
    }

    /// The layers with kernels, given the loose biases in order, and then with neighbours of one length swapped.
    fn with_biases(&mut self, convention: Convention) -> Vec<Vec<Unit>> {
        let inventory = self.inventory;
        let mut kernels: Vec<Unit> =
            inventory.units.iter().filter(|unit| unit.kind != UnitKind::Norm).cloned().collect();
        let outputs = |unit: &Unit| unit.size(inventory.source, convention).outputs;
        let length = |vector: usize| count(inventory.shape(vector));
        let mut paired = Vec::new();
        for (at, &vector) in inventory.loose.iter().enumerate() {
            let open: Vec<usize> = (0..kernels.len())
                .filter(|&at| kernels[at].parts.len() == 1 && outputs(&kernels[at]) == length(vector))
                .collect();
            let enough =
                inventory.loose[at..].iter().filter(|&&other| length(other) == length(vector)).count() >= open.len();
            let just_before = open.iter().rfind(|&&at| !enough && kernels[at].rank < inventory.ranks[vector]);
            let Some(&owner) = just_before.or(open.first()) else {
                let fault = format!("({}) is not the bias of any layer", spell(inventory.shape(vector)));
                self.blame(0, &inventory.source.variables[vector].name, fault);
                return Vec::new();
            };
            kernels[owner].parts.push((Part::Bias, vector));
            paired.push(owner);
        }
        if let Some(unit) =
            kernels.iter().find(|unit| unit.part(Part::Bias).is_some_and(|bias| length(bias) != outputs(unit)))
        {
            self.blame(
                0,
                &unit.scope,
                "has a bias that does not fit its weight, as in a transposed convolution".into(),
            );
            return Vec::new();
        }
        let swap = |pair: &[usize]| {
            let mut swapped = kernels.clone();
            swapped[pair[0]].parts[1] = kernels[pair[1]].parts[1];
            swapped[pair[1]].parts[1] = kernels[pair[0]].parts[1];
            (outputs(&kernels[pair[0]]) == outputs(&kernels[pair[1]])).then_some(swapped)
        };
        [kernels.clone()].into_iter().chain(paired.windows(2).filter_map(swap).take(MAX_SWAPS)).collect()
    }

    fn chain(
        &mut self,
        chain: &mut Vec<Unit>,
        rest: Vec<Unit>,
        convention: Convention,
        rarity: f64,
        can_start: &dyn Fn(UnitKind, Size) -> bool,
    ) {
        let source = self.inventory.source;
        if rest.is_empty() {
            let inverted =
                chain.windows(2).filter(|pair| pair[0].kind == pair[1].kind && pair[0].rank > pair[1].rank).count();
            let norms: Vec<&Unit> = self.inventory.units.iter().filter(|unit| unit.kind == UnitKind::Norm).collect();
            return self.place_norms(chain, &norms, convention, rarity + inverted as f64);
        }
        self.steps += 1;
        let convs_left = rest.iter().any(|unit| unit.kind == UnitKind::Conv);
        for (at, unit) in rest.iter().enumerate().filter(|(_, unit)| (unit.kind == UnitKind::Conv) == convs_left) {
            let size = unit.size(source, convention);
            let given = chain.last().map(|last| (last.kind, last.size(source, convention).outputs));
            if given.is_none() && !can_start(unit.kind, size) {
                continue;
            }
            if let Some(fault) = misfit(unit.kind, size, given) {
                self.blame(1 + chain.len(), &unit.scope, fault.into());
            } else if self.steps < MAX_STEPS {
                let mut rest = rest.clone();
                chain.push(rest.remove(at));
                self.chain(chain, rest, convention, rarity, can_start);
                chain.pop();
            }
        }
    }

    /// Puts each of `norms` after a layer whose outputs it fits, or else before one whose inputs it fits.
    fn place_norms(&mut self, chain: &mut Vec<Unit>, norms: &[&Unit], convention: Convention, rarity: f64) {
        let Some((&norm, later)) = norms.split_first() else {
            return self.found.push(Skeleton {
                stem: Rc::default(),
                units: chain.as_slice().into(),
                convention,
                rarity,
            });
        };
        self.steps += 1;
        let inventory = self.inventory;
        let size = |unit: &Unit| unit.size(inventory.source, convention);
        let channels = size(norm).inputs;
        let mut places = Vec::new();
        for at in 0..=chain.len() {
            let before = chain[..at].last();
            let after = chain.get(at);
            let follows = before.filter(|unit| unit.kind != UnitKind::Norm && size(unit).outputs == channels);
            let precedes = after.is_some_and(|unit| size(unit).inputs == channels)
                && chain[..at]
                    .iter()
                    .rfind(|unit| unit.kind != UnitKind::Norm)
                    .is_none_or(|unit| size(unit).outputs != channels);
            if after.is_none_or(|unit| unit.kind != UnitKind::Norm) && (follows.is_some() || precedes) {
                let inverted = chain[at..].iter().any(|unit| unit.kind == UnitKind::Norm);
                let strange = follows.map_or(1.0, |unit| if self.are_related(unit, norm) { 0.0 } else { 0.5 });
                places.push((at, strange + if inverted { 2.0 } else { 0.0 } + if after.is_none() { 1.0 } else { 0.0 }));
            }
        }
        if places.is_empty() {
            self.blame(usize::MAX, &norm.scope, "is a batch norm that fits after none of the layers".into());
        }
        places.sort_by(|a, b| f64::total_cmp(&a.1, &b.1));
        for (tried, (at, strange)) in places.into_iter().enumerate() {
            if tried == 0 || self.steps < MAX_STEPS {
                chain.insert(at, norm.clone());
                self.place_norms(chain, later, convention, rarity + strange);
                chain.remove(at);
            }
        }
    }

    /// As conv2 and bn2 are, or two layers that the file lists one after the other.
    fn are_related(&self, kernel: &Unit, norm: &Unit) -> bool {
        let number = |unit: &Unit| words(&unit.scope).into_iter().rfind(|word| word.starts_with('0'));
        let is_next =
            self.inventory.units.iter().find(|unit| unit.rank > kernel.rank).is_some_and(|next| next.rank == norm.rank);
        is_next || norm.scope.starts_with(&kernel.scope) || number(kernel) == number(norm)
    }
}

/// Why a layer cannot follow one of a kind that gives so many outputs.
fn misfit(kind: UnitKind, size: Size, given: Option<(UnitKind, usize)>) -> Option<&'static str> {
    match given {
        _ if size.kernel[0] != size.kernel[1] => Some("has a kernel that is not square"),
        Some((_, 2..)) if kind == UnitKind::Conv && size.inputs == 1 => {
            Some("is a depthwise convolution, or starts a second branch")
        }
        Some((UnitKind::Conv, channels)) if kind == UnitKind::Dense && size.inputs.is_multiple_of(channels) => None,
        Some((_, outputs)) if outputs != size.inputs => Some(
            "does not follow on from the other layers, so it belongs to a residual or other branch, or to a second model",
        ),
        _ => None,
    }
}
