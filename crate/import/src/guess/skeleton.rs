//! The orders and layouts in which the layers' shapes fit together.

use std::rc::Rc;

use weightroom_core::Result;
use weightroom_core::dataset::Dataset;
use weightroom_core::shapes::{Part, count, spell};

use crate::inventory::Inventory;
use crate::layout::Convention;
use crate::names::{Framework, words};
use crate::plan::{Kind, Size, Unit};
use crate::{in_the_way, wrong_data};

const MAX_SKELETONS: usize = 32;
/// Many layers of one shape have more orders than can be listed. The likeliest are found first.
const MAX_STEPS: usize = 5_000;

/// Every layer that has variables, in order.
#[derive(Clone, Debug)]
pub struct Skeleton {
    pub units: Rc<[Unit]>,
    pub convention: Convention,
    pub rarity: f64,
}

/// Those that take examples of shape `input`, the likeliest first.
pub fn skeletons(inventory: &Inventory, input: &[usize], data: &Dataset) -> Result<Vec<Skeleton>> {
    let takes_data = |kind: Kind, size: Size| match kind {
        Kind::Conv => input.len() == 3 && size.inputs == input[0],
        _ => size.inputs == count(input),
    };
    let mut search = Search { inventory, found: Vec::new(), obstacle: None, steps: 0 };
    search.run(&takes_data);
    if search.found.is_empty() {
        search.obstacle = None;
        search.run(&|_, _| true);
        let Some(skeleton) = search.found.first() else {
            let (_, name, fault) = search.obstacle.unwrap_or_default();
            return Err(in_the_way(&name, &fault));
        };
        let first = skeleton.units.iter().find(|unit| unit.kind != Kind::Norm).unwrap_or(&skeleton.units[0]);
        let inputs = first.size(inventory.source, skeleton.convention).inputs;
        let wanted =
            if first.kind == Kind::Conv { format!("{inputs}-channel images") } else { format!("{inputs} features") };
        return Err(wrong_data(&format!("{wanted} (at \"{}\")", first.name), data));
    }
    search.found.truncate(MAX_SKELETONS);
    Ok(search.found)
}

struct Search<'a> {
    inventory: &'a Inventory<'a>,
    found: Vec<Skeleton>,
    /// From the attempt that got furthest: how far that was, the layer that stopped it, and why.
    obstacle: Option<(usize, String, String)>,
    steps: usize,
}

impl Search<'_> {
    fn run(&mut self, can_start: &dyn Fn(Kind, Size) -> bool) {
        let inventory = self.inventory;
        let usual = inventory.framework != Framework::Pytorch;
        let has = |kind| inventory.units.iter().any(|unit| unit.kind == kind);
        // The frameworks' own layers have one layout; only hand-written ones can have either.
        let is_standard = inventory.framework == Framework::Pytorch
            || inventory.names.iter().any(|name| name.position.is_some() || name.has_word(&["kernel"]));
        for (flip_conv, flip_dense) in [(false, false), (false, true), (true, true), (true, false)] {
            let is_new = (!flip_conv || has(Kind::Conv)) && (!flip_dense || has(Kind::Dense));
            if !is_new || (is_standard && (flip_conv || flip_dense) && !self.found.is_empty()) {
                continue;
            }
            let conv_out_last = usual != flip_conv;
            let convention =
                Convention { dense_out_last: usual != flip_dense, conv_out_last, channels_last: conv_out_last };
            for (swaps, kernels) in self.with_biases(convention).into_iter().enumerate() {
                let rarity = f64::from(u8::from(flip_dense != flip_conv)) + if swaps > 0 { 3.0 } else { 0.0 };
                self.steps = 0;
                self.chain(&mut Vec::new(), kernels, convention, rarity, can_start);
            }
        }
        self.found.sort_by(|a, b| a.rarity.total_cmp(&b.rarity));
    }

    fn blame(&mut self, progress: usize, name: &str, fault: String) {
        if self.obstacle.as_ref().is_none_or(|(furthest, ..)| progress > *furthest) {
            self.obstacle = Some((progress, name.into(), fault));
        }
    }

    /// The layers with kernels, given the loose biases in order, and then with neighbours of one length swapped.
    fn with_biases(&mut self, convention: Convention) -> Vec<Vec<Unit>> {
        let inventory = self.inventory;
        let mut kernels: Vec<Unit> = inventory.units.iter().filter(|unit| unit.kind != Kind::Norm).cloned().collect();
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
            (swapped[pair[0]].parts[1], swapped[pair[1]].parts[1]) =
                (kernels[pair[1]].parts[1], kernels[pair[0]].parts[1]);
            (outputs(&kernels[pair[0]]) == outputs(&kernels[pair[1]])).then_some(swapped)
        };
        [kernels.clone()].into_iter().chain(paired.windows(2).filter_map(swap)).collect()
    }

    fn chain(
        &mut self,
        chain: &mut Vec<Unit>,
        rest: Vec<Unit>,
        convention: Convention,
        rarity: f64,
        can_start: &dyn Fn(Kind, Size) -> bool,
    ) {
        let source = self.inventory.source;
        if rest.is_empty() {
            let inverted =
                chain.windows(2).filter(|pair| pair[0].kind == pair[1].kind && pair[0].rank > pair[1].rank).count();
            let norms: Vec<&Unit> = self.inventory.units.iter().filter(|unit| unit.kind == Kind::Norm).collect();
            return self.place_norms(chain, &norms, convention, rarity + inverted as f64);
        }
        self.steps += 1;
        let convs_left = rest.iter().any(|unit| unit.kind == Kind::Conv);
        for (at, unit) in rest.iter().enumerate().filter(|(_, unit)| (unit.kind == Kind::Conv) == convs_left) {
            let size = unit.size(source, convention);
            let given = chain.last().map(|last| (last.kind, last.size(source, convention).outputs));
            let fault = match given {
                _ if size.kernel[0] != size.kernel[1] => "has a kernel that is not square",
                None if !can_start(unit.kind, size) => continue,
                Some((_, 2..)) if unit.kind == Kind::Conv && size.inputs == 1 && !chain.is_empty() => {
                    "is a depthwise convolution, or starts a second branch"
                }
                Some((Kind::Conv, channels)) if unit.kind == Kind::Dense && size.inputs.is_multiple_of(channels) => "",
                Some((_, outputs)) if outputs != size.inputs => {
                    "does not follow on from the other layers, so it belongs to a residual or other branch, or to a second model"
                }
                _ => "",
            };
            if !fault.is_empty() {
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
            return self.found.push(Skeleton { units: chain.as_slice().into(), convention, rarity });
        };
        self.steps += 1;
        let inventory = self.inventory;
        let size = |unit: &Unit| unit.size(inventory.source, convention);
        let channels = size(norm).inputs;
        let mut places = Vec::new();
        for at in 0..=chain.len() {
            let (before, after) = (chain[..at].last(), chain.get(at));
            let follows = before.filter(|unit| unit.kind != Kind::Norm && size(unit).outputs == channels);
            let precedes = after.is_some_and(|unit| size(unit).inputs == channels)
                && chain[..at]
                    .iter()
                    .rfind(|unit| unit.kind != Kind::Norm)
                    .is_none_or(|unit| size(unit).outputs != channels);
            if after.is_none_or(|unit| unit.kind != Kind::Norm) && (follows.is_some() || precedes) {
                let inverted = chain[at..].iter().any(|unit| unit.kind == Kind::Norm);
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
