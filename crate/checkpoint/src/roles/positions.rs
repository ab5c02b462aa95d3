//! Owners from position alone. An owner is given only where every assignment that fits the shapes agrees.

use std::collections::{HashMap, HashSet};

use super::link;
use crate::index::Variable;

/// For each position, its owner if that is settled.
pub type Owners = Vec<Option<usize>>;

/// Search steps for one checkpoint; past this, owners stay unsettled.
const BUDGET: usize = 3_000_000;

/// Matches `wanted` to a subsequence of `chain`; `None` fits any shape. Gives nothing if no match exists.
pub fn in_order(wanted: &[Option<&[u64]>], chain: &[usize], variables: &[Variable]) -> Option<Owners> {
    let greedy = |wanted: &mut dyn Iterator<Item = &Option<&[u64]>>, chain: &mut dyn Iterator<Item = &usize>| {
        let mut chain = chain.copied();
        let found = wanted.map(|shape| chain.find(|&at| shape.is_none_or(|shape| variables[at].shape == shape)));
        found.collect::<Option<Vec<usize>>>()
    };
    let earliest = greedy(&mut wanted.iter(), &mut chain.iter())?;
    let latest = greedy(&mut wanted.iter().rev(), &mut chain.iter().rev())?;
    Some(earliest.iter().zip(latest.iter().rev()).map(|(first, last)| (first == last).then_some(*first)).collect())
}

/// Owners that their shape alone settles.
pub fn by_shape(wanted: &[Option<&[u64]>], candidates: &[usize], variables: &[Variable]) -> Owners {
    let mut only: HashMap<&[u64], Option<usize>> = HashMap::new();
    for &at in candidates {
        only.entry(&variables[at].shape).and_modify(|owner| *owner = None).or_insert(Some(at));
    }
    wanted.iter().map(|shape| *only.get((*shape)?)?).collect()
}

pub fn agreed(options: &[Owners]) -> Option<Owners> {
    let first = options.first()?;
    Some((0..first.len()).map(|at| first[at].filter(|_| options.iter().all(|other| other[at] == first[at]))).collect())
}

/// Layers whose order among themselves is known. A layer is its trainable variables.
pub type Chain = Vec<Vec<usize>>;

/// Matches `wanted` to whole layers, taken from any interleaving of `chains`, with frozen layers left out.
pub fn interleaved(wanted: &[Option<&[u64]>], chains: &[Chain], variables: &[Variable]) -> Option<Owners> {
    let all: Vec<usize> = chains.iter().flatten().flatten().copied().collect();
    let spare = all.len().checked_sub(wanted.len())?;
    // At each position, the states reached: how far along each chain is, and how many variables that has passed.
    let mut states: Vec<HashMap<Vec<u32>, (usize, usize)>> = vec![HashMap::new(); wanted.len() + 1];
    states[0].insert(vec![0; chains.len()], (0, 0));
    let (mut moves, mut count, mut spent) = (Vec::new(), 1, 0);
    for position in 0..wanted.len() {
        for (state, (from, passed)) in std::mem::take(&mut states[position]) {
            for (number, chain) in chains.iter().enumerate() {
                let mut passed = passed;
                for (step, layer) in chain.iter().enumerate().skip(state[number] as usize) {
                    spent += 1;
                    if passed > position + spare {
                        break;
                    }
                    passed += layer.len();
                    let shapes = layer.iter().map(|&at| Some(variables[at].shape.as_slice()));
                    if wanted.get(position..position + layer.len()).is_some_and(|next| shapes.eq(next.iter().copied()))
                    {
                        let mut next = state.clone();
                        next[number] = step as u32 + 1;
                        let (to, _) = *states[position + layer.len()].entry(next).or_insert((count, passed));
                        count += usize::from(to == count);
                        moves.push((from, to, position, layer));
                        spent += 4 + chains.len();
                    }
                    if spent > BUDGET {
                        return Some(by_shape(wanted, &all, variables));
                    }
                }
            }
        }
    }
    let mut alive: HashSet<usize> = states[wanted.len()].values().map(|state| state.0).collect();
    let mut candidates = vec![None::<Option<usize>>; wanted.len()];
    for (from, to, position, layer) in moves.into_iter().rev() {
        if alive.contains(&to) {
            alive.insert(from);
            for (seen, &owner) in candidates[position..].iter_mut().zip(layer) {
                *seen = Some(Some(owner).filter(|_| seen.is_none_or(|earlier| earlier == Some(owner))));
            }
        }
    }
    alive.contains(&0).then(|| candidates.into_iter().map(Option::flatten).collect())
}

/// How an optimizer lists its slots: blocks, each of which goes through all the weights with these slots for each.
pub struct Layout {
    pub optimizer: &'static str,
    pub blocks: &'static [&'static [&'static str]],
}

pub type Solve<'a> = dyn Fn(&[Option<&[u64]>], &[Variable]) -> Option<Owners> + 'a;

/// Makes `slots` slots, with what all the layouts that fit agree on.
pub fn assign(variables: &mut [Variable], slots: &[usize], layouts: &[&Layout], optimizer: &str, solve: &Solve) {
    let (mut options, mut fitting) = (Vec::new(), Vec::new());
    for layout in layouts {
        let per_weight: usize = layout.blocks.iter().map(|block| block.len()).sum();
        let weights = slots.len() / per_weight;
        let in_block =
            |block: &'static [&str]| (0..weights).flat_map(move |weight| block.iter().map(move |name| (weight, *name)));
        let places: Vec<(usize, &str)> = layout.blocks.iter().flat_map(|block| in_block(block)).collect();
        let mut wanted = vec![None; weights];
        let consistent = places.iter().zip(slots).all(|(&(weight, name), &slot)| {
            // Without AMSGrad, old Keras keeps a placeholder for each weight.
            *wanted[weight].get_or_insert(variables[slot].shape.as_slice()) == variables[slot].shape
                || (name == "vhat" && variables[slot].shape == [1])
        });
        if let Some(owners) = (consistent && places.len() == slots.len()).then(|| solve(&wanted, variables)).flatten() {
            options.push(places.iter().map(|&(weight, _)| owners[weight]).collect());
            fitting.push((layout.optimizer, places));
        }
    }
    let owners = agreed(&options).unwrap_or_else(|| vec![None; slots.len()]);
    for (at, &slot) in slots.iter().enumerate() {
        let (usual, name) = if let [(usual, places)] = fitting.as_slice() { (*usual, places[at].1) } else { ("", "") };
        link(variables, slot, owners[at], name, if optimizer.is_empty() { usual } else { optimizer });
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DType;
    use crate::bytes::Data;

    fn vectors(lengths: &[u64]) -> Vec<Variable> {
        let vector = |&length: &u64| {
            Variable::new(String::new(), DType::U8, vec![length], Data::Inline(vec![0; length as usize]))
        };
        lengths.iter().map(vector).map(Result::unwrap).collect()
    }

    #[test]
    fn a_frozen_twin_leaves_the_owner_open() {
        let variables = vectors(&[3, 5, 5, 4]);
        let owners = in_order(&[Some(&[3]), Some(&[5]), Some(&[4])], &[0, 1, 2, 3], &variables);
        assert_eq!(owners, Some(vec![Some(0), None, Some(3)]));
        assert_eq!(in_order(&[Some(&[4]), Some(&[3])], &[0, 1, 2, 3], &variables), None);
    }

    #[test]
    fn counters_order_layers_of_one_class_but_not_of_two() {
        let (variables, wanted) = (vectors(&[5, 5, 4]), [Some(&[5][..]), Some(&[4]), Some(&[5])]);
        let one_class = [vec![vec![0], vec![1]], vec![vec![2]]];
        assert_eq!(interleaved(&wanted, &one_class, &variables), Some(vec![Some(0), Some(2), Some(1)]));
        let two_classes = [vec![vec![0]], vec![vec![1]], vec![vec![2]]];
        assert_eq!(interleaved(&wanted, &two_classes, &variables), Some(vec![None, Some(2), None]));
    }
}
