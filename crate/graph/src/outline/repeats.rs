//! Gathers neighbouring parts of the same form into one block.

use std::ops::Range;

use super::Block;
use super::flow::Flow;

/// A repeated part has at most this many blocks and single layers.
const MAX_PERIOD: usize = 12;
/// Single layers that repeat are left as they are unless they fill this many rows.
const LONG_CHAIN: usize = 12;

pub struct Repeats<'a> {
    flow: &'a Flow<'a>,
}

/// A block, or a layer outside any.
enum Item {
    Block(Block),
    Layer(usize),
}

impl Item {
    fn layers(&self) -> Range<usize> {
        match self {
            Self::Block(block) => block.start..block.end,
            Self::Layer(layer) => *layer..layer + 1,
        }
    }

    fn block(&self) -> Option<&Block> {
        match self {
            Self::Block(block) => Some(block),
            Self::Layer(_) => None,
        }
    }
}

fn span(items: &[Item]) -> Range<usize> {
    items[0].layers().start..items[items.len() - 1].layers().end
}

fn blocks_of(items: &[Item]) -> Vec<Block> {
    items.iter().filter_map(Item::block).cloned().collect()
}

impl<'a> Repeats<'a> {
    pub fn new(flow: &'a Flow<'a>) -> Self {
        Self { flow }
    }

    /// `blocks` lie within `layers`, in order.
    pub fn gather(&self, layers: Range<usize>, blocks: Vec<Block>) -> Vec<Block> {
        let mut items = Vec::new();
        let mut position = layers.start;
        for block in blocks {
            items.extend((position..block.start).map(Item::Layer));
            position = block.end;
            items.push(Item::Block(block));
        }
        items.extend((position..layers.end).map(Item::Layer));

        let mut gathered = Vec::new();
        let mut rest = &items[..];
        while let Some(first) = rest.first() {
            match (1..=MAX_PERIOD).find_map(|period| self.repeated(rest, period)) {
                Some((block, taken)) => {
                    gathered.push(block);
                    rest = &rest[taken..];
                }
                None => {
                    gathered.extend(first.block().cloned());
                    rest = &rest[1..];
                }
            }
        }
        gathered
    }

    /// The block that `items` begin with if their first `period` come again, and how many items it takes.
    fn repeated(&self, items: &[Item], period: usize) -> Option<(Block, usize)> {
        let first = items.get(..period)?;
        if first[0].block().is_none() && !self.flow.learns(span(first).start) {
            return None;
        }
        let copies = items.chunks_exact(period).skip(1).take_while(|part| self.have_one_form(span(first), span(part)));
        let repeats = 1 + copies.count();
        let items = &items[..repeats * period];
        let has_blocks = first.iter().any(|item| item.block().is_some());
        if repeats == 1 || !has_blocks && items.len() < LONG_CHAIN {
            return None;
        }
        let parts = match has_blocks {
            true if period > 1 => items.chunks(period).map(|part| self.around(part, blocks_of(part))).collect(),
            _ => blocks_of(items),
        };
        Some((Block { repeats, ..self.around(items, parts) }, items.len()))
    }

    /// A block of `items`, which is called after the first and the last of them that have a name.
    fn around(&self, items: &[Item], blocks: Vec<Block>) -> Block {
        let mut titles = items.iter().filter_map(|item| match item {
            Item::Block(block) => Some(block.title.as_str()),
            Item::Layer(layer) => self.flow.learns(*layer).then(|| self.flow.name(*layer)),
        });
        let first = titles.next().unwrap_or_default();
        let title = titles.next_back().map_or(first.into(), |last| format!("{first} to {last}"));
        let Range { start, end } = span(items);
        Block { blocks, ..Block::new(title, start, end) }
    }

    /// Whether the layers have the same options and outputs, and are wired alike among themselves.
    fn have_one_form(&self, first: Range<usize>, second: Range<usize>) -> bool {
        let Flow { model, graph, .. } = self.flow;
        let wiring = |layer: usize, start: usize| {
            graph.layers[layer].sources.iter().map(move |source| source.and_then(|source| source.checked_sub(start)))
        };
        let are_alike = |(one, other): (usize, usize)| {
            graph.layers[one].output == graph.layers[other].output
                && model.layers[one].kind == model.layers[other].kind
                && wiring(one, first.start).eq(wiring(other, second.start))
        };
        first.len() == second.len() && first.clone().zip(second.clone()).all(are_alike)
    }
}
