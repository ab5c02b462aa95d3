//! Finds blocks: layers whose names begin alike, and otherwise the stretches in which a branch is open.

use std::ops::Range;

use super::Block;
use super::flow::Flow;
use super::repeats::Repeats;

/// A block of no more layers than this is read at a glance, and is not divided further.
const SHORT_BLOCK: usize = 12;
const MAX_DEPTH: usize = 4;

pub fn find(flow: &Flow) -> Vec<Block> {
    let mut finder = Finder { flow, repeats: Repeats::new(flow), unnamed: 0 };
    finder.within(0..flow.len(), 0)
}

struct Finder<'a> {
    flow: &'a Flow<'a>,
    repeats: Repeats<'a>,
    /// How many blocks have been given a number for want of a name.
    unnamed: usize,
}

impl Finder<'_> {
    fn within(&mut self, layers: Range<usize>, depth: usize) -> Vec<Block> {
        let mut blocks = Vec::new();
        let mut position = layers.start;
        for named in self.by_name(layers.clone()) {
            blocks.extend(self.by_structure(position..named.start, &layers));
            position = named.end;
            blocks.push(named);
        }
        blocks.extend(self.by_structure(position..layers.end, &layers));

        for block in blocks.iter_mut().filter(|block| block.len() > SHORT_BLOCK && depth + 1 < MAX_DEPTH) {
            block.blocks = self.within(block.start..block.end, depth + 1);
            if let [only] = &mut block.blocks[..]
                && only.repeats > 1
                && only.len() == block.end - block.start
            {
                block.repeats = only.repeats;
                block.blocks = std::mem::take(&mut only.blocks);
            }
        }
        self.repeats.gather(layers, blocks)
    }

    /// Only the names of layers that learn count. Importers make up the others.
    fn names(&self, layers: Range<usize>) -> Vec<(usize, &str)> {
        layers.filter(|&layer| self.flow.learns(layer)).map(|layer| (layer, self.flow.name(layer))).collect()
    }

    fn by_name(&self, layers: Range<usize>) -> Vec<Block> {
        let names = self.names(layers.clone());
        let shared = common_scope(&names).len();
        let next_scope = |name| scopes(name).find(|scope| scope.len() > shared);
        let mut blocks: Vec<Block> = Vec::new();
        for run in
            names.chunk_by(|(_, one), (_, other)| next_scope(one).is_some() && next_scope(one) == next_scope(other))
        {
            if let [(first, name), .., (last, _)] = *run {
                let earliest = blocks.last().map_or(layers.start, |before| before.end);
                let start = self.flow.start_around(first).max(earliest);
                let end = self.flow.end_around(last).min(layers.end);
                // Names such as `a.x` and `a/y` have the same next scope, but nothing in common up to its separator.
                let title = common_scope(run).max(next_scope(name).unwrap_or_default());
                blocks.push(Block::new(title.into(), start, end));
            }
        }
        blocks
    }

    /// The blocks in `gap`, which is a part of `parent` that no named block covers.
    fn by_structure(&mut self, gap: Range<usize>, parent: &Range<usize>) -> Vec<Block> {
        let cuts: Vec<usize> = (gap.start..=gap.end).filter(|&point| self.flow.is_cut(point)).collect();
        let mut blocks = Vec::new();
        for pair in cuts.windows(2) {
            let start = pair[0];
            let has_branch = pair[1] > start + 1;
            if !has_branch || self.names(start..pair[1]).is_empty() {
                continue;
            }
            let end = self.flow.past_activations(pair[1]).min(gap.end);
            if (start..end) != *parent {
                self.unnamed += 1;
                blocks.push(Block::new(format!("Block {}", self.unnamed), start, end));
            }
        }
        blocks
    }
}

/// The beginnings of a name that may stand for a block, shortest first: `layer1` and `layer1.0` of `layer1.0.conv1`.
/// An underscore counts after a number, as in Keras's `block2_conv1`, so that `dense_1` and `dense_2` form no block.
fn scopes(name: &str) -> impl Iterator<Item = &str> {
    let ends_scope = move |&(at, separator): &(usize, &str)| {
        at > 0 && (separator != "_" || name[..at].ends_with(|last: char| last.is_ascii_digit()))
    };
    name.match_indices(['.', '/', '_']).filter(ends_scope).map(|(at, _)| &name[..at])
}

/// The longest scope that all the names have.
fn common_scope<'a>(names: &[(usize, &'a str)]) -> &'a str {
    let Some(((_, first), others)) = names.split_first() else { return "" };
    let agreeing = |other: &str| first.bytes().zip(other.bytes()).take_while(|(one, other)| one == other).count();
    let length = others.iter().map(|(_, other)| agreeing(other)).min().unwrap_or(first.len());
    scopes(first).take_while(|scope| scope.len() < length).last().unwrap_or_default()
}
